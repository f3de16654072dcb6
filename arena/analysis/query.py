"""Keep only the votes whose columns hold given values."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.domain import mark_sides
from arena.errors import ArenaError
from arena.files.columns import column_name
from arena.text import listed
from arena.vote_set import VoteSet, number_of_votes

Where = Mapping[str, Sequence[str]]
"""A vote must match every column, with any one of its values. An empty value means missing."""

_EXAMPLES = 8


def select(votes: VoteSet, where: Where) -> VoteSet:
    """The matching votes, with the others added to the count of those left out."""
    if votes.frame.empty or not where:
        return votes
    whole, votes = votes.frame, replace(votes, filtered=True)
    for name, values in where.items():
        column = find_column(whole, name, "to filter by")
        present, cells = whole[column].dropna().unique(), votes.frame[column]
        keep = cells.isna() & ("" in values)
        for value in values:
            matches = [held for held in present if _matches(held, value)]
            keep |= cells.isin(matches)
            if value and not matches:
                note = f"No vote has {column} {value!r}. {_examples(list(present))}"
                votes = replace(votes, notes=(*votes.notes, note))
        wanted = " or ".join(value or "missing" for value in values)
        votes = keep_only(votes, keep, f"{column} is not {wanted}")
    return votes


def keep_only(votes: VoteSet, keep: "pd.Series[bool] | NDArray[np.bool_]", reason: str) -> VoteSet:
    """The rows marked in ``keep``, with the others left out for ``reason``."""
    if keep.all():
        return votes
    left_out = votes.left_out | {reason: number_of_votes(votes.frame[~keep])}
    frame = votes.frame[keep]
    mark_sides(frame)
    return replace(votes, frame=frame, left_out=left_out)


def find_column(frame: pd.DataFrame, name: str, purpose: str) -> str:
    """The column that a person means by ``name``."""
    columns = [str(column) for column in frame.columns]
    for spelling in (name, column_name(name)):
        if spelling in columns:
            return spelling
    nearest = difflib.get_close_matches(name, columns, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    raise ArenaError(
        f"The votes have no column {name!r} {purpose}. {hint}They have: {', '.join(columns)}."
    )


def _matches(held: object, typed: str) -> bool:
    """Text must be equal, so that 3.10 is not 3.1. Numbers and flags may be spelled any way."""
    if pd.api.types.is_bool(held):
        return typed.lower() in (("true", "yes", "1") if held else ("false", "no", "0"))
    if pd.api.types.is_float(held) or pd.api.types.is_integer(held):
        try:
            return bool(held == (int(typed) if typed.isdigit() else float(typed)))
        except ValueError:
            return False
    return str(held) == typed


def _examples(present: Sequence[object]) -> str:
    if not present:
        return "That column is empty."
    shown = ", ".join(repr(str(value)) for value in present[:_EXAMPLES])
    more = len(present) - _EXAMPLES
    return f"Its values are {shown}" + (f" and {more:,} more." if more > 0 else ".")


@dataclass(frozen=True)
class Condition:
    """One column must hold one of ``values`` (empty means missing), or lie within the bounds."""

    column: str
    values: tuple[str, ...] = ()
    low: float = -math.inf
    high: float = math.inf

    @property
    def bounds(self) -> str:
        """The range in words; empty when there is none."""
        ends = (("at least", self.low), ("at most", self.high))
        return " and ".join(f"{word} {end:.15g}" for word, end in ends if math.isfinite(end))

    def __str__(self) -> str:
        wanted = [self.bounds] if self.bounds else []
        return " or ".join([*wanted, *(value or "missing" for value in self.values)])

    def apply(self, votes: VoteSet) -> VoteSet:
        if not self.bounds:
            return select(votes, {self.column: self.values})
        cells = votes.frame[self.column]
        keep = cells.between(self.low, self.high) | (cells.isna() & ("" in self.values))
        return keep_only(votes, keep, f"{self.column} is not {self}")


@dataclass(frozen=True)
class Selection:
    conditions: tuple[Condition, ...] = ()
    since: date | None = None
    until: date | None = None
    """Both days are included, and run by UTC."""

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise ArenaError(f"The dates run backwards, {self.since} to {self.until}. Swap them.")

    def apply(self, votes: VoteSet) -> VoteSet:
        """The selected votes, with the others added to the count of those left out."""
        if votes.frame.empty:
            return votes
        if self != Selection():
            votes = replace(votes, filtered=True)
        for condition in self.conditions:
            votes = condition.apply(votes)
        if not (self.since or self.until):
            return votes
        if "time" not in votes.frame:
            raise ArenaError("These votes have no time column. Add one, or leave the dates out.")
        votes = keep_only(votes, votes.frame["time"].notna(), "no date")
        for day, word, passes in (
            (self.since, "before", np.greater_equal),
            (self.until, "after", np.less_equal),
        ):
            if day:
                days = votes.frame["time"].to_numpy("M8[us]").astype("M8[D]")
                votes = keep_only(votes, passes(days, np.datetime64(day)), f"{word} {day}")
        return votes


def read_date(text: str | None) -> date | None:
    if not text or not text.strip():
        return None
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ArenaError(f"{text[:40]!r} is not a date. Write it like 2025-01-31.") from None


_HOW = "--judges NAME or --judges all, or set judges under [ranking]"


def llm_judges(frame: pd.DataFrame) -> list[str]:
    """The models that cast any of these votes."""
    return sorted(map(str, frame["llm_judge"].dropna().unique())) if "llm_judge" in frame else []


def by_judges(votes: VoteSet, judges: str | None) -> VoteSet:
    """The votes of ``people``, ``all`` or one judge. By default people's, or a lone judge's."""
    frame, present = votes.frame, llm_judges(votes.frame)
    word = judges.lower() if judges else None
    if word == "all" or frame.empty:
        return votes
    if judges and word != "people":
        if judges not in present:
            known = f"people, all, {listed(present)}" if present else "people: no LLM cast any"
            raise ArenaError(f"No vote is by the LLM judge {judges!r}. For judges, choose {known}.")
        votes = keep_only(votes, frame["llm_judge"].notna(), "cast by people")
        return keep_only(votes, votes.frame["llm_judge"] == judges, "by another LLM judge")
    if not present or (word is None and len(present) == 1 and frame["llm_judge"].notna().all()):
        return votes
    note = f"Votes by an LLM judge ({listed(present)}) are left out. To count them, give {_HOW}."
    votes = keep_only(votes, frame["llm_judge"].isna(), "by an LLM judge")
    return replace(votes, notes=(*votes.notes, note))


def judged_by(frame: pd.DataFrame) -> str:
    """Who cast these votes, in a few words. It is empty if people cast them all."""
    names = ", ".join(llm_judges(frame))
    return f"{names} and people" if names and frame["llm_judge"].isna().any() else names


def label_if_llm_judged(conclusion: str, judges: str) -> str:
    """A conclusion that cannot be quoted as people's if it is not theirs alone."""
    return f"LLM-judged, with votes by {judges}. {conclusion}" if judges else conclusion


def one_metric(votes: VoteSet) -> VoteSet:
    """If the votes have several metrics, those of the overall one, and those that name none."""
    if "metric" not in votes.frame or votes.frame["metric"].dtype != "category":
        return votes
    cells = votes.frame["metric"]
    metrics = sorted(cells.dropna().unique())
    if len(metrics) < 2:
        return votes
    several = f"The votes answer {len(metrics):,} different questions: {listed(metrics)}."
    overall = [metric for metric in metrics if metric.lower().startswith("overall")]
    if len(overall) != 1:
        raise ArenaError(
            f"{several} Choose one with --where metric=NAME, or with the page's filter. "
            "To pool them, rename the column."
        )
    note = f"{several} Only {overall[0]!r} counts here; --where metric=NAME takes another."
    votes = keep_only(votes, cells.isna() | (cells == overall[0]), f"metric is not {overall[0]}")
    return replace(votes, notes=(*votes.notes, note))
