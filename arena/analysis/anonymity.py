"""What a visitor may filter by. No filter on who voted may single out a few people."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from arena.analysis.fit import Population
from arena.analysis.query import Selection, find_column
from arena.errors import ArenaError
from arena.privacy import hide_held_out, personal_columns
from arena.vote_set import VoteSet, number_of_votes

MIN_VOTERS = 5
_MOST_VALUES = 200
_LONGEST_VALUE = 80
_NOT_ATTRIBUTES = re.compile(
    r"model_[ab]|winner|voter|prompt|time|(time|seconds)_text|count|comments?|(.*_)?(id|ip|email)"
    r"|(response|conversation|length|headers|lists|bold)_[ab]|draw_(policy|probability)"
)
_TOO_FEW = (
    f"Fewer than {MIN_VOTERS} voters match, so this selection is not shown: it could reveal how "
    "one person voted. Widen the filters."
)


@dataclass(frozen=True)
class Facet:
    column: str
    values: tuple[str, ...]
    """The choices on offer; an empty one means missing."""
    numeric: bool
    """Filtered by a range."""
    of_voters: bool


@dataclass(frozen=True)
class Facets:
    by_column: Mapping[str, Facet]
    dated: bool

    def about_voters(self, selection: Selection) -> bool:
        return any(self.by_column[item.column].of_voters for item in selection.conditions)

    def apply(self, selection: Selection, votes: VoteSet) -> VoteSet:
        """The selected votes, if a visitor may see them."""
        for condition in selection.conditions:
            facet = self.by_column.get(condition.column)
            if facet is None or (condition.bounds and not facet.numeric):
                raise ArenaError(
                    f"The votes cannot be filtered by {condition.column[:40]!r} in that way. "
                    "Choose from the filters on the page."
                )
            if not set(condition.values) <= set(facet.values):
                # A rare value and an absent one get the same answer, so neither can be guessed.
                if facet.of_voters:
                    raise ArenaError(_TOO_FEW)
                if facet.numeric:
                    raise ArenaError(f"Filter {facet.column} by a range of numbers.")
        selected = selection.apply(votes)
        if self.about_voters(selection) and _voters(selected.frame) < MIN_VOTERS:
            raise ArenaError(_TOO_FEW)
        return selected


def find_facets(frame: pd.DataFrame) -> Facets:
    """The columns that divide the votes, leaving out ids, counts and free text."""
    names = [name for name in map(str, frame.columns) if not _NOT_ATTRIBUTES.fullmatch(name)]
    facets = {name: facet for name in names if (facet := _facet(frame, name))}
    return Facets(facets, "time" in frame and bool(frame["time"].notna().any()))


def check_population(frame: pd.DataFrame, population: Population) -> None:
    """Refuse to show a visitor a reweighted board that would magnify a few people's votes."""
    for name in population if len(frame) else ():
        column = find_column(frame, name, "to reweight by")
        groups = frame[frame.columns.intersection(["voter", "count"])].groupby(
            frame[column], observed=True, dropna="" not in population[name]
        )
        wanted = sum(share > 0 for share in population[name].values())
        sizes = [_voters(group) for _, group in groups] if _of_voters(frame, column) else []
        if len(groups) < wanted or min(sizes, default=MIN_VOTERS) < MIN_VOTERS:
            raise ArenaError(
                f"Reweighting needs at least {MIN_VOTERS} voters in each group of {name}."
            )


def _of_voters(frame: pd.DataFrame, name: str) -> bool:
    return name.startswith("voter_") or _one_per_voter(frame, name)


def _facet(frame: pd.DataFrame, name: str) -> Facet | None:
    cells = frame[name]
    codes, held = pd.factorize(cells)
    if len(held) + (codes < 0).any() < 2:
        return None
    numeric = cells.dtype.kind in "iuf" and len(held) > 2
    labels = {} if numeric else dict(enumerate(held[: _MOST_VALUES + 1]))
    choices = {code: _label(value) for code, value in labels.items()}
    people = frame[frame.columns.intersection(["voter", "count"])]
    if not numeric and (
        len(held) > min(_MOST_VALUES, number_of_votes(people[codes >= 0]) / 2)
        or max(map(len, choices.values())) > _LONGEST_VALUE
    ):
        return None
    if (codes < 0).any():
        choices[-1] = ""
    of_voters = _of_voters(frame, name)
    if of_voters:
        choices = {c: v for c, v in choices.items() if _voters(people[codes == c]) >= MIN_VOTERS}
    if not choices and not (numeric and _voters(people) >= MIN_VOTERS):
        return None
    values = sorted(choices.values(), key=lambda value: (not value, value.casefold()))
    return Facet(name, tuple(values), numeric, of_voters)


def _label(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _one_per_voter(frame: pd.DataFrame, name: str) -> bool:
    """A frame does not say whose an attribute is, so one that no voter varies in is theirs."""
    if "voter" not in frame:
        return False
    voters, values = pd.factorize(frame["voter"])[0], pd.factorize(frame[name])[0]
    known = (voters >= 0) & (values >= 0)
    last = np.zeros(voters.max() + 1, values.dtype)
    last[voters[known]] = values[known]
    return bool(known.any() and (last[voters[known]] == values[known]).all())


def _voters(frame: pd.DataFrame) -> int:
    """Votes that name no voter count as a person each, but never make up a named few's number."""
    named = int(frame["voter"].nunique()) if "voter" in frame else 0
    return named or number_of_votes(frame)


def pseudonymous(frame: pd.DataFrame) -> pd.DataFrame:
    """The same votes without voters' ids, personal columns, comments or held-out text.

    Voters are numbered in the order of their first vote, which says nothing of their ids.
    With the same seed, the ranking is the same to the last digit.
    """
    comments = frame.columns.intersection(["comment", "comments"])
    frame = hide_held_out(frame.drop(columns=[*personal_columns(frame), *comments]))
    if "voter" not in frame:
        return frame
    codes, voters = pd.factorize(frame["voter"])
    digits = len(str(len(voters)))
    names = pd.Index([f"voter-{number + 1:0{digits}}" for number in range(len(voters))])
    return frame.assign(voter=pd.Categorical.from_codes(codes, categories=names))
