"""What the prompts are about, and whether every model met the same ones."""

import re

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ratings._audit.finding import Finding
from ratings._audit.study import MIN_VOTES, Study, checked, needs_columns, too_few, unchecked
from ratings._encode import factorise
from ratings._errors import RatingsError
from ratings._note import Note
from ratings._scale import Ints
from ratings._words import counted, listed

_NOT_OF_PROMPTS = re.compile(
    r".*_[ab]|winner|voter(_.*)?|prompt|time.*|seconds.*|count|source|mode|llm_judge|simulated"
    r"|anony|comments?|(.*_)?(id|ip|email|text)"
)
_NEEDS = needs_columns("This check needs a prompt or a category column.", "prompt", "category")
_MOST_VALUES, _LONGEST_VALUE = 50, 80
_FEW_PROMPTS = 20  # by effective number
_DOMINANT = 0.75  # of the votes, in one category
_MET = 0.7  # of the prompts that even dealing would have given a model
_SKEW = 0.2  # of a model's votes would have to change category


def prompt_mix(study: Study) -> Finding:
    name, count, prompt = "prompt mix", study.votes.count, _prompts(study)
    tables = [_mix(study, *attribute) for attribute in _attributes(study)]
    if not tables and prompt.max() < 0:
        return unchecked(name, _NEEDS)
    if count.sum() < MIN_VOTES:
        return too_few(name)
    sentences, flagged, number, effective = [], False, 0, 0.0
    if prompt.max() >= 0:
        sizes = np.bincount(prompt + 1, count)[1:]
        number, effective = int(np.count_nonzero(sizes)), sizes.sum() ** 2 / (sizes @ sizes)
        flagged = effective < _FEW_PROMPTS and sizes.sum() > 2 * number
        sentences.append(
            f"The votes cover {counted(number, 'prompt')}, which weigh as much as {effective:,.0f} "
            f"used evenly; the busiest has {sizes.max() / count.sum():.1%} of the votes."
        )
    for table in tables[:3]:
        top = table.iloc[0]
        flagged |= top["attribute"] == "category" and top["share"] > _DOMINANT
        sentences.append(f"By {top['attribute']}, {top['value']} leads with {top['share']:.0%}.")
    if flagged:
        sentences.append("The ranking speaks for a narrow set of prompts.")
    evidence = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    note = Note(" ".join(sentences), code="prompt_mix", prompts=number, effective_prompts=effective)
    return checked(name, flagged, note, evidence)


def prompt_coverage(study: Study) -> Finding:
    name, prompt = "prompt coverage", _prompts(study)
    category = factorise(study.frame["category"])[0] if "category" in study.frame else prompt[:0]
    by_category = 0 < category.max(initial=-1) < _MOST_VALUES
    if prompt.max() < 0 and not by_category:
        return unchecked(name, _NEEDS)
    if study.votes.count.sum() < MIN_VOTES:
        return too_few(name)
    parts = [_met(study, prompt)] if prompt.max() >= 0 else []
    parts += [_skew(study, category)] if by_category else []
    uneven = np.any([part.pop("uneven") for part in parts], axis=0)
    table = pd.concat([pd.DataFrame({"model": study.votes.models}), *parts], axis=1)
    sentence = "No model met a much narrower or different set of prompts than the rest."
    if uneven.any():
        sentence = (
            f"{listed(table['model'][uneven])} met a narrower or different set of prompts than "
            "even dealing would give, so part of a gap may come from the prompts."
        )
    note = Note(sentence, code="prompt_coverage", uneven_models=table["model"][uneven])
    table = table.iloc[np.argsort(~uneven, kind="stable")].reset_index(drop=True)
    return checked(name, uneven.any(), note, table)


def _prompts(study: Study) -> Ints:
    return study.votes.clusters.get("prompt", np.full(len(study.frame), -1))


def _attributes(study: Study) -> list[tuple[str, Ints, list[str]]]:
    """``category``, and columns of a few labels that follow the prompt and not the voter."""
    found, prompt = [], _prompts(study)
    voter = study.votes.clusters.get("voter", prompt[:0])
    for name, cells in study.frame.items():
        if _NOT_OF_PROMPTS.fullmatch(str(name)):
            continue
        try:
            codes, distinct = factorise(cells)
        except RatingsError:
            continue
        if not 0 < len(distinct) <= _MOST_VALUES:
            continue
        labels = [*map(str, distinct), "(missing)"]
        if max(map(len, labels)) > _LONGEST_VALUE:
            continue
        of_voters = voter.max(initial=0) > 0 and len(distinct) > 1 and _follows(codes, voter)
        if not of_voters and (
            name == "category"
            or (
                _follows(codes, prompt)
                and 1 < len(distinct) <= len(pd.unique(prompt[codes >= 0])) / 2
            )
        ):
            found.append((str(name), codes, labels))
    return sorted(found, key=lambda attribute: attribute[0] != "category")


def _follows(values: Ints, owner: Ints) -> bool:
    known = (owner >= 0) & (values >= 0)
    last = np.zeros(owner.max() + 1, values.dtype)
    last[owner[known]] = values[known]
    return bool(known.any() and (last[owner[known]] == values[known]).all())


def _mix(study: Study, name: str, codes: Ints, labels: list[str]) -> pd.DataFrame:
    votes = np.bincount(codes % len(labels), study.votes.count, len(labels)).astype(int)
    table = pd.DataFrame(
        {"attribute": name, "value": labels, "votes": votes, "share": votes / votes.sum()}
    )
    return table[votes > 0].sort_values("votes", ascending=False, kind="stable")


def _met(study: Study, prompt: Ints) -> pd.DataFrame:
    """The prompts that each model met, beside the number if its battles fell on them at random."""
    votes, size = study.votes.take(prompt >= 0), len(study.votes.models)
    prompt = prompt[prompt >= 0]
    model = np.concatenate([votes.a, votes.b])
    met = np.bincount(pd.unique(np.tile(prompt, 2) * size + model) % size, minlength=size)
    share = np.bincount(model, minlength=size) / len(prompt)  # a row is dealt once, at any count
    battles, prompts = np.unique(np.bincount(prompt), return_counts=True)
    missed = (1 - share[:, None]) ** battles
    expected, variance = (1 - missed) @ prompts, (missed * (1 - missed)) @ prompts
    uneven = met < np.minimum(_MET * expected, expected - 4 * np.sqrt(variance))
    return pd.DataFrame(
        {"prompts_met": met, "if_dealt_evenly": np.rint(expected).astype(int), "uneven": uneven}
    )


def _skew(study: Study, category: Ints) -> pd.DataFrame:
    """The share of each model's votes that would have to change category to match the whole."""
    votes, size = study.votes, len(study.votes.models)
    category = pd.factorize(category)[0]
    kinds = category.max() + 1
    cells = np.concatenate([votes.a, votes.b]) * kinds + np.tile(category, 2)
    seen = np.bincount(cells, np.tile(votes.count, 2), size * kinds).reshape(size, kinds)
    totals = seen.sum(axis=1)
    expected = np.outer(totals, seen.sum(axis=0)) / seen.sum()
    skew = np.abs(seen - expected).sum(axis=1) / (2 * totals)
    p_values = chdtrc(kinds - 1, ((seen - expected) ** 2 / expected).sum(axis=1))
    uneven = (skew > _SKEW) & (p_values < (1 - study.level) / size)
    return pd.DataFrame({"off_mix_share": skew, "uneven": uneven})
