"""Which columns are worth trying as attributes, and why each of the others is not."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ratings._data.columns import factorise
from ratings._errors import RatingsError
from ratings._groups.attribute import Attribute, infer_unit, read_attribute
from ratings._groups.grouped_votes import GroupedVotes
from ratings._note import Note
from ratings._text import listed

MAX_WORDS = 8  # a typical value with more is free text
CORE = ("model_a", "model_b", "winner", "voter", "prompt", "count", "simulated", "item", "strength")
DRAW = ("draw_policy", "draw_probability")  # how a pair was chosen says nothing of who voted
NOT_ATTRIBUTES = ("id", "time", "timestamp", "tstamp", "seconds", "weight", "weights", "battle")


def candidate_attributes(
    grouped: GroupedVotes, names: Sequence[str] | None = None, *, of_votes: bool = False
) -> tuple[list[Attribute], list[Note]]:
    usable = []
    skipped: dict[str, list[str]] = {}
    for name in grouped.frame.columns if names is None else names:
        if not isinstance(name, str) or _never_an_attribute(grouped.frame, name):
            continue
        found = _candidate(grouped, name, of_votes)
        if not isinstance(found, str):
            usable.append(found)
        elif _varies(grouped.frame, name):
            skipped.setdefault(found, []).append(name)
    return usable, [
        Note(
            f"Not screened ({why}): {listed(names, 12)}.",
            code="columns_not_screened",
            reason=why,
            columns=names,
        )
        for why, names in skipped.items()
    ]


def _never_an_attribute(frame: pd.DataFrame, name: str) -> bool:
    """Whether a column is about the vote or one response, so that no reader will miss it."""
    last = name.lower().rsplit("_", 1)[-1]
    of_one_side = last in ("a", "b") and name[:-1] + ("b" if last == "a" else "a") in frame.columns
    return of_one_side or name in (*CORE, *DRAW, "time", "seconds")


def _varies(frame: pd.DataFrame, name: str) -> bool:
    """A column with one value throughout has no groups to miss."""
    try:
        codes, _ = factorise(frame[name])
    except RatingsError:
        return True
    return bool((codes != codes[:1]).any())


def _candidate(grouped: GroupedVotes, name: str, of_votes: bool) -> Attribute | str:
    """The attribute, or why it is not one."""
    frame, last = grouped.frame, name.lower().rsplit("_", 1)[-1]
    if last in NOT_ATTRIBUTES or pd.api.types.is_datetime64_any_dtype(frame[name]):
        return "ids, times or weights"
    try:
        attribute = read_attribute(grouped, name)
    except RatingsError:
        return "too few or too many groups"
    if attribute.labels and np.median([len(x.split()) for x in attribute.labels]) > MAX_WORDS:
        return "free text"
    unit = infer_unit(grouped, attribute)
    if unit == "vote" and not of_votes and grouped.distinct("voter") and grouped.distinct("prompt"):
        return "not about voters or prompts"
    if unit == "vote" or grouped.distinct(unit) == len(attribute.block):
        # Nothing shows that the column was settled before the vote, so it may restate the result.
        pairs = attribute.block * 4 + grouped.votes.outcome
        if np.count_nonzero(np.bincount(pairs)) == np.count_nonzero(np.bincount(attribute.block)):
            return "outcomes"
        if last in ("winner", "loser", "tie", "left", "right") or name.startswith("winner"):
            return "outcomes"
    return attribute
