"""Keeping voters anonymous: the filters that readers are offered, and pseudonyms."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.analysis.columns import column_named, nearest
from arena.analysis.metrics import metrics_of, on_commonest_metric
from arena.config.schema import MOST_CRITERIA
from arena.errors import ArenaError
from arena.privacy import hide_held_out, personal_columns
from arena.vote_set import (
    MIN_VOTERS,
    VoteSet,
    number_of_people,
    people_by_group,
    people_up_to,
    vote_counts,
    voter_columns,
)
from ratings.internal import Note

_MOST_VALUES = 200
_LONGEST_VALUE = 80
_STEADY_SHARE = 0.75
_MOST_DECIMALS = 9
_NUMBER = re.compile(r"-?[0-9]*\.?[0-9]+")
_NOT_ATTRIBUTES = re.compile(
    r"model_[ab]|winner|voter|prompt|time|(time|seconds)_text|count|comments?|(.*_)?(id|ip|email)"
    r"|(response|conversation|length|headers|lists|bold)_[ab]|draw_(policy|probability)"
    r"|item|strength(_text)?|prompt_text"
)


@dataclass(frozen=True)
class Facet:
    """A column that readers are offered as a filter."""

    column: str
    values: tuple[str, ...]
    """The choices on offer; an empty one means missing."""
    numeric: bool
    """Filtered by a range."""
    of_voters: bool
    step: float
    """Of a number: its different values are at least this far apart."""


@dataclass(frozen=True)
class Facets:
    by_column: Mapping[str, Facet]
    dated: bool


def find_facets(votes: VoteSet) -> Facets:
    """The attributes that divide public votes, with the values that enough voters have."""
    frame = votes.frame
    facets = {name: facet for name in attributes(frame) if (facet := _facet(votes, name))}
    return Facets(facets, "time" in frame and bool(frame["time"].notna().any()))


def untested_notes(votes: VoteSet, published: pd.DataFrame) -> tuple[Note, ...]:
    """Names the voters' attributes that are withheld for their small groups, but no value."""
    frame = votes.frame
    left_out = frame.columns.difference([*published.columns, *personal_columns(frame)])
    names = [
        name
        for name in left_out
        if _is_attribute(frame, name) and of_voters(frame, name) and not _facet(votes, name)
    ]
    said = (
        f"Not tested, as each group has fewer than {MIN_VOTERS} people, who could be "
        f"recognised: {', '.join(names)}."
    )
    return (Note(said, code="groups_too_small", columns=names),) if names else ()


def attributes(frame: pd.DataFrame) -> list[str]:
    """The columns that divide the votes, leaving out ids, counts and free text."""
    return [name for name in map(str, frame.columns) if _is_attribute(frame, name)]


def names_ids_or_text(column: str) -> bool:
    return bool(_NOT_ATTRIBUTES.fullmatch(column))


def find_attribute(frame: pd.DataFrame, name: str, purpose: str) -> str:
    """As ``find_column``, for readers: a column of ids is refused as if it were not there."""
    column = column_named(frame, name)
    if column and (
        column in ("model_a", "model_b", "winner")
        or _is_attribute(frame, column)
        or (column == "metric" and frame[column].nunique() <= MOST_CRITERIA)
        or frame[column].nunique(dropna=False) == 1
    ):
        return column
    offered = attributes(frame)
    raise ArenaError(
        f"What others read cannot be filtered by {name[:40]!r}: it is not an attribute of these "
        "votes, or it holds ids or free text.",
        code="not_an_attribute",
        advice=f"{nearest(name, offered)} The attributes {purpose} are: "
        f"{', '.join(offered) or 'none'}. arena rank takes any column.".strip(),
        column=name,
    )


def of_voters(frame: pd.DataFrame, name: str) -> bool:
    """Whether a column describes voters.

    A frame does not say, so it does if most voters who have it twice keep to one value. Not all
    need to: one who changes department must not strip the others of their protection.
    Twice means on one criterion, as a single vote may have a row for each.
    """
    if name.startswith("voter_") or "voter" not in frame:
        return name.startswith("voter_")
    voters, values = pd.factorize(frame["voter"])[0], pd.factorize(frame[name])[0]
    known = (voters >= 0) & (values >= 0)
    voters, values = voters[known], values[known]
    last = np.zeros(len(frame), values.dtype)
    last[voters] = values
    repeated, varied = np.bincount(voters) > 1, np.bincount(voters, last[voters] != values) > 0
    if metrics_of(frame):
        answers = pd.DataFrame({"voter": voters, "metric": frame["metric"].array[known]})
        repeated = varied | (np.bincount(voters, answers.duplicated()) > 0)
    return bool(known.any() and varied.sum() <= (1 - _STEADY_SHARE) * repeated.sum())


def rare_voters(frame: pd.DataFrame, names: list[str]) -> NDArray[np.bool_]:
    """The votes of people whose mix of values in these columns too few others share.

    If they are too few even together, the next rarest mix joins them: what no filter lists can be
    told from what some filter does.
    """
    mixes = np.asarray(frame.groupby(names, dropna=False, sort=False).ngroup(), np.intp)
    voters, least = voter_columns(frame), people_up_to(frame, MIN_VOTERS)
    people = people_by_group(voters, mixes)
    rare = (people > 0) & (people < least)
    common = np.flatnonzero(people >= least)
    if len(common) and 0 < number_of_people(voters[rare[mixes]]) < least:
        rare[common[people[common].argmin()]] = True
    return np.asarray(rare[mixes])


def hides_values(votes: VoteSet, name: str) -> bool:
    """Whether readers must not learn which values a column holds."""
    return of_voters(votes.frame, name) or bool(_rare_labels(votes, name).any())


def _rare_labels(votes: VoteSet, name: str) -> NDArray[np.bool_]:
    """The rows whose text in this column too few voters share."""
    codes = pd.factorize(votes.frame[name])[0] + 1
    people = people_by_group(votes.frame, codes)[codes]
    is_text = votes.frame[name].dtype.kind == "O" and not name.endswith(("_a", "_b"))
    return (codes > 0) & (people > 0) & (people < votes.min_voters) & is_text


def without_rare_values(votes: VoteSet) -> pd.DataFrame:
    """The frame, with each label that too few voters share replaced by ``(other)``."""
    frame = votes.frame
    for name in attributes(frame) if votes.min_voters > 1 else ():
        if (rare := _rare_labels(votes, name)).any():
            labels = frame[name].astype("str").mask(rare, "(other)")
            frame = frame.assign(**{name: labels.astype("category")})
    return frame


def pseudonymous(frame: pd.DataFrame) -> pd.DataFrame:
    """The same votes without voters' ids, personal columns, comments or held-out text.

    Voters are numbered in the order of their first vote, which says nothing of their ids.
    With the same seed, the ranking is the same to the last digit.
    """
    comments = [name for name in ("comment", "comments") if name in frame]
    frame = hide_held_out(frame.drop(columns=[*personal_columns(frame), *comments]))
    if "voter" not in frame:
        return frame
    codes, voters = pd.factorize(frame["voter"])
    digits = len(str(len(voters)))
    names = pd.Index([f"voter-{number + 1:0{digits}}" for number in range(len(voters))])
    return frame.assign(voter=pd.Categorical.from_codes(codes, categories=names))


def _is_attribute(frame: pd.DataFrame, name: str) -> bool:
    # What a judge's two orders gave is part of the outcome, so groups by it would always differ.
    if names_ids_or_text(name) or (name == "orders" and "llm_judge" in frame):
        return False
    codes, held = pd.factorize(frame[name])
    if len(held) + (codes < 0).any() < 2:
        return False
    if _is_numeric(held):
        return True
    known = codes >= 0
    # Or a text of one vote would seem shared, by its criteria.
    if name != "metric" and "metric" in frame:
        known[known] = on_commonest_metric(frame.filter(["metric"])[known])
    most = min(_MOST_VALUES, int(vote_counts(frame)[known].sum()) / 2)
    return len(held) <= most and max(len(_label(value)) for value in held) <= _LONGEST_VALUE


def _is_numeric(held: pd.Index) -> bool:
    return held.dtype.kind in "iuf" and len(held) > 2


def _facet(votes: VoteSet, name: str) -> Facet | None:
    codes, held = pd.factorize(votes.frame[name])
    numeric, people = _is_numeric(held), voter_columns(votes.frame)
    choices = {} if numeric else dict(enumerate(map(_label, held)))
    if (codes < 0).any():
        choices[-1] = ""
    values = [value for code, value in choices.items() if not votes.too_few(people[codes == code])]
    personal = of_voters(votes.frame, name)
    if not values and not (numeric and (not personal or number_of_people(people) >= MIN_VOTERS)):
        return None
    values.sort(key=lambda value: (not value, _natural_order(value)))
    return Facet(name, tuple(values), numeric, personal, _step(held) if numeric else math.nan)


def _step(held: pd.Index) -> float:
    """The unit of the last decimal place that these numbers use."""
    numbers = held.to_numpy(float)
    exact = (n for n in range(_MOST_DECIMALS) if (numbers.round(n) == numbers).all())
    return 10.0 ** -next(exact, _MOST_DECIMALS)


def _natural_order(label: str) -> tuple[float, list[str | float]]:
    """A sort key: numbers by value, then text, with any numbers in it by value too."""
    number = float(label) if _NUMBER.fullmatch(label) else math.inf
    parts = re.split(r"([0-9]+)", label.casefold())
    return number, [float(part) if odd % 2 else part for odd, part in enumerate(parts)]


def _label(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
