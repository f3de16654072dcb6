"""``VoteSet``: a votes frame, with the count of those left out and the five-voter rule."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.errors import ArenaError
from arena.text import counted
from ratings.internal import Note

MIN_VOTERS = 5
"""Nothing that readers see may rest on fewer voters than this, picked out of more."""
_FIRST_ROWS = 1_000
_WIDEN = "Widen the filters."

Mask = NDArray[np.bool_] | pd.Series


def too_few_voters(way_out: str = _WIDEN) -> ArenaError:
    """The refusal of a public selection. It does not say whether any voter matches at all."""
    fact = f"Fewer than {MIN_VOTERS} voters match, so this selection is not shown: it could reveal"
    return ArenaError(f"{fact} how one person voted. {way_out}", code="too_few_voters")


@dataclass(frozen=True)
class VoteCounts:
    """The account of a result's votes: how many were cast, counted and left out."""

    cast: int
    counted: int
    left_out: Mapping[str, int]
    """By reason."""

    @property
    def why_none(self) -> str:
        """The start of a sentence, for when no vote counts."""
        return "Every vote was left out" if self.cast else "There are no votes yet"

    @property
    def sentence(self) -> str:
        cast = counted(self.cast, "vote")
        if not self.left_out:
            return f"{cast} counted."
        reasons = ", ".join(f"{number:,} ({reason})" for reason, number in self.left_out.items())
        return f"{self.counted:,} of {cast} counted. Left out: {reasons}."


@dataclass(frozen=True, eq=False)
class StudyProgress:
    """How an arena's votes stand to its planned size. The defaults are those of a file."""

    planned_votes: int | None = None
    configured_votes: int | None = None
    """What the settings and invitations would plan now."""
    stored: bool = False
    """Whether the plan is fixed, as it is once voting has started."""
    imports: NDArray[np.intp] | None = None
    """The source of each imported vote, and 0 for one cast here, by the frame's index."""
    prior_imports: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    """The imported votes that come on top of ``planned_votes``, by the frame's index."""
    rows_at_end: int | None = None
    """The frame's index is below this for the votes cast by the study's end."""
    ended_by_closing: bool = False
    """Whether that end is the operator's first closing, and not everyone's having finished."""
    any_revoked: bool = False
    """Whether ``configured_votes`` leaves out the quota of a revoked invitation."""
    votes_left: int | None = None
    """How many more the arena can take; ``None`` if no limit is known."""
    open_access: bool = True
    """Whether one person could have voted as many: not where each had to be admitted by name."""

    def without_plan(self) -> "StudyProgress":
        """For votes that the study's size and end are not about."""
        return StudyProgress(imports=self.imports, open_access=self.open_access)


@dataclass(frozen=True)
class VoteSet:
    """A votes frame, and what a reader must be told beside any result drawn from it."""

    frame: pd.DataFrame
    """The votes that count, with the columns that ``ratings`` reads."""
    notes: tuple[Note, ...] = ()
    left_out: dict[str, int] = field(default_factory=dict)
    """How many further votes were cast and do not count, by reason."""
    simulated: bool = False
    """Whether any vote came from a simulated voter."""
    collecting: bool = False
    """Whether voters cast any of them in this arena, so that it can be asked for more."""
    filtered: bool = False
    """Whether a reader's filter chose them."""
    public: bool = False
    """Whether they are for readers or for publication."""
    min_voters: int = 0
    """The fewest people to whom public votes may be narrowed: five, or all if there are fewer."""
    battle_ids: NDArray[np.int64] | None = None
    """In an arena, each vote's battle, by the frame's index."""
    filtered_by: tuple[str, ...] = ()
    """The columns that a reader's filter named."""
    study: StudyProgress = field(default_factory=StudyProgress)
    planned_votes: int | None = None
    final: bool = False
    """These two are copied from the ``VoteQuery``."""
    by_criterion: bool = False
    """Whether any was cast on this arena's criteria: as one vote, with a row for each."""
    has_media: bool = False
    """Whether any of the arena's responses is an image or a sound, which has no style."""
    criterion: str = ""
    """The criterion that these votes are on, where there is a choice of them."""
    narrowed: bool = False
    """Whether a reader's filter chose them by more than their criterion."""
    judged: pd.DataFrame | None = None
    """LLM judges' votes that were left out beside people's, for one judge to assist the fit."""
    judges_meant: dict[str, str] = field(default_factory=dict)
    """A judge's name in the frame, by any other that a user may give it."""
    old_judges: dict[str, str] = field(default_factory=dict)
    """The versions that a judge's settings have left behind: stored names by the frame's."""

    def judge_named(self, typed: str) -> str:
        return self.judges_meant.get(typed, typed)

    @property
    def counts(self) -> VoteCounts:
        number = self.number_in(self.frame)
        return VoteCounts(number + sum(self.left_out.values()), number, self.left_out)

    def one_row_each(self, part: pd.DataFrame) -> pd.DataFrame:
        """Each vote's first row among these, which as a rule is on the deciding criterion."""
        return part if (first := self._first_rows(part)) is None else part[first]

    def number_in(self, part: pd.DataFrame) -> int:
        """How many votes some of these rows stand for, however many criteria each is on."""
        first = self._first_rows(part)
        return number_of_votes(part) if first is None else int(vote_counts(part)[first].sum())

    def _first_rows(self, part: pd.DataFrame) -> NDArray[np.bool_] | None:
        """``None`` where every row is a vote's only one."""
        if not self.by_criterion or self.battle_ids is None:
            return None
        return np.asarray(np.diff(self.battle_ids[part.index], prepend=0) != 0)

    def with_note(self, note: Note) -> Self:
        return replace(self, notes=(*self.notes, note))

    def with_battle_ids(self) -> Self:
        """An arena's votes, with the column ``battle_id``."""
        assert self.battle_ids is not None
        return replace(self, frame=self.frame.assign(battle_id=self.battle_ids[self.frame.index]))

    def keep_only(self, keep: Mask, reason: str, way_out: str = _WIDEN) -> Self:
        """The rows marked in ``keep``, with the others counted as left out for ``reason``.

        Refuses with ``way_out`` if public votes fall below ``min_voters``.
        """
        if keep.all():
            return self
        frame = self.frame[keep]
        if self.too_few(frame):
            raise too_few_voters(way_out)
        if not (dropped := self.number_in(self.frame) - self.number_in(frame)):
            return replace(self, frame=frame)
        left_out = self.left_out | {reason: self.left_out.get(reason, 0) + dropped}
        return replace(self, frame=frame, left_out=left_out)

    def too_few(self, part: pd.DataFrame) -> bool:
        """Whether these rows would single out a few of the people who voted."""
        return self.min_voters > 1 and 0 < people_up_to(part, self.min_voters) < self.min_voters


def number_of_votes(frame: pd.DataFrame) -> int:
    """How many votes the rows of a votes frame stand for."""
    return int(frame["count"].sum()) if "count" in frame else len(frame)


def vote_counts(frame: pd.DataFrame) -> NDArray[np.int64]:
    """How many votes each row stands for."""
    return frame["count"].to_numpy() if "count" in frame else np.ones(len(frame), np.int64)


def voter_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns that ``people_by_group`` reads, which are far quicker to slice than all."""
    wanted = ("voter", "count", "llm_judge")
    return frame.take([n for n, name in enumerate(frame.columns) if name in wanted], axis=1)


def number_of_people(frame: pd.DataFrame) -> int:
    return int(people_by_group(frame, np.zeros(len(frame), np.intp)).sum())


def people_up_to(frame: pd.DataFrame, most: int) -> int:
    """The number of people, or ``most`` if there are more. The first rows often settle that."""
    if "voter" in frame and len(frame) > _FIRST_ROWS:
        first = voter_columns(frame).head(_FIRST_ROWS)
        if number_of_people(first[first["voter"].notna()]) >= most:
            return most
    return min(most, number_of_people(frame))


def people_by_group(frame: pd.DataFrame, groups: NDArray[np.intp]) -> NDArray[np.int64]:
    """How many people cast the votes of each group, numbered from 0. An LLM judge is nobody.

    Votes that name no voter count as a person each, but only if they are most of a group's votes:
    a handful must not make up the number of a named few.
    """
    votes = vote_counts(frame)
    votes = votes * pd.isna(frame["llm_judge"].array) if "llm_judge" in frame else votes
    voters = pd.factorize(frame["voter"].array)[0] if "voter" in frame else np.full(len(frame), -1)
    size = int(groups.max(initial=0)) + 1
    named = pd.unique((voters * size + groups)[(voters >= 0) & (votes > 0)]) % size
    unnamed, total = (
        np.bincount(groups, votes * (voters < 0), size),
        np.bincount(groups, votes, size),
    )
    return (np.bincount(named, minlength=size) + unnamed * (2 * unnamed > total)).astype(np.int64)
