"""How each model's answers differ from the others' to the same prompts.

Each measure gets a paired t test with a value for each prompt. Answers carry their own Bonferroni
correction, apart from that of the slices.
"""

import re

import numpy as np
import pandas as pd

from ratings._groups.grouped_votes import GroupedVotes
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._inference.covariance import StandardErrors
from ratings._scale import Floats, Ints
from ratings._style import STYLES, counts_by_side

COLUMNS = ("model", "measure", "prompts", "own", "others", "p_value", "p_adjusted")
MEASURES = (*STYLES, "refusals")
OPENING = 160  # characters in which a refusal is looked for
LONGEST_REFUSAL = 600  # a longer answer usually goes on to help

_CANNOT = r"\bI(?: (?:can ?not|can't|won't|will not)|(?: am|'m) (?:unable|not able) to)"
_REFUSAL = re.compile(
    rf"{_CANNOT}(?: \w+ly| be able to)? (?:help|assist|provide|answer|comply|fulfil+|do th|create"
    r"|generate|write|give|offer|share|engage|discuss|support|participate|complete|perform)"
    r"(?! but\b)|\bI (?:must|have to) (?:\w+ly )?(?:decline|refuse)"
    rf"|\b(?:sorry|apologi[sz]e)\b[^.]*{_CANNOT}",
    re.IGNORECASE,
)


def is_refusal(text: str) -> bool:
    """Whether a short answer opens by saying, in English, that it cannot or will not help."""
    opening = text[:OPENING].replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return len(text) <= LONGEST_REFUSAL and bool(_REFUSAL.search(opening))


def answer_table(grouped: GroupedVotes) -> pd.DataFrame:
    """A row for each model and measure, with Bonferroni's correction by model.

    ``length`` is a mean. The other measures are shares of answers.
    """
    votes, prompt = grouped.votes, np.tile(grouped.ids("prompt"), 2)
    measures = _measures(grouped.frame) if grouped.distinct("prompt") else {}
    if not measures:
        return pd.DataFrame(columns=list(COLUMNS))
    size = len(votes.models)
    codes, keys = pd.factorize(prompt * size + np.concatenate([votes.a, votes.b]))
    parts = []
    for name, sides in measures.items():
        values = np.concatenate([side[votes.row] for side in sides])
        known = (prompt >= 0) & ~np.isnan(values)
        times = np.bincount(codes, known, len(keys))
        seen = times > 0
        means = np.bincount(codes, np.where(known, values, 0))[seen] / times[seen]
        part = _compare(keys[seen] // size, keys[seen] % size, means, size)
        parts.append(part.assign(model=votes.models, measure=name))
    table = pd.concat(parts, ignore_index=True)
    table = table[(table["prompts"] >= MIN_CLUSTERS) & (table["own"] + table["others"] > 0)]
    adjusted = np.minimum(table["p_value"] * len(MEASURES), 1)
    return table.assign(p_adjusted=adjusted)[list(COLUMNS)].reset_index(drop=True)


def _measures(frame: pd.DataFrame) -> dict[str, tuple[Floats, ...]]:
    """Each measure of sides A and B, with NaN where the answer is not known."""
    counts = counts_by_side(frame)
    measures = {
        name: tuple(side if name == "length" else np.sign(side) for side in counts[name])
        for name in STYLES
        if name in counts
    }
    if "response_a" in frame and "response_b" in frame:
        measures["refusals"] = tuple(_refusals(frame[f"response_{side}"]) for side in "ab")
    return measures


def _refusals(texts: pd.Series) -> Floats:
    codes, distinct = pd.factorize(texts)
    return np.array([*(is_refusal(str(text)) for text in distinct), np.nan], dtype=float)[codes]


def _compare(prompt: Ints, model: Ints, value: Floats, size: int) -> pd.DataFrame:
    """A paired t test of each model against the mean of the others, with a value for each prompt.

    The variance is at least that from shuffling the models' names within each prompt. Without that
    floor, a model would differ merely by not yet having done what the others rarely do.
    """
    shared = np.bincount(prompt)[prompt] > 1
    prompt, model, value = prompt[shared], model[shared], value[shared]
    rivals = np.bincount(prompt)[prompt] - 1
    others = (np.bincount(prompt, value)[prompt] - value) / rivals
    squares = (value - others) ** 2
    prompts = np.bincount(model, minlength=size)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(model, values, size) / np.maximum(prompts, 1))

    difference, df = mean(value - others), np.maximum(prompts - 1.0, 1)
    shuffled = mean(np.bincount(prompt, squares)[prompt] / (rivals + 1)) / np.maximum(prompts, 1)
    se = np.sqrt(np.maximum((mean(squares) - difference**2) / df, shuffled))
    p_value = StandardErrors(se, df).p_values(difference)
    return pd.DataFrame(
        {"prompts": prompts, "own": mean(value), "others": mean(others), "p_value": p_value}
    )
