"""Head-to-head records: what happened when two models met, with no fitting."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.vote_set import VoteSet, people_by_group, vote_counts

CATEGORY = "category"
_MOST_CATEGORIES = 200


@dataclass(frozen=True)
class Record:
    """Wins and losses, from the point of view of the first of two models."""

    wins: int
    losses: int
    ties: int
    both_bad: int

    @property
    def battles(self) -> int:
        return self.wins + self.losses + self.ties + self.both_bad

    @property
    def win_rate(self) -> float:
        """A tie or a both-bad vote counts as half a win."""
        return 0.5 + (self.wins - self.losses) / (2 * self.battles)


def outcome_marks(
    frame: pd.DataFrame, model: str, opponent: str = ""
) -> dict[str, NDArray[np.bool_]]:
    """The votes with each outcome, from the side of ``model``, or else of whoever met ``opponent``.

    The votes must involve whichever is given. With neither, a win is a loss too.
    """
    left = frame["model_a"] == model if model else frame["model_b"] == opponent
    winner = frame["winner"]
    a_won, b_won = winner == "model_a", winner == "model_b"
    won, lost = (a_won & left) | (b_won & ~left), (b_won & left) | (a_won & ~left)
    if not (model or opponent):
        won = lost = a_won | b_won
    marks = {"won": won, "lost": lost, "tie": winner == "tie", "both_bad": winner == "both_bad"}
    return {name: mark.to_numpy() for name, mark in marks.items()}


def record_of(frame: pd.DataFrame, model: str) -> Record:
    """A model's record in votes that all involve it."""
    counts = vote_counts(frame)
    return Record(*(int(counts[mark].sum()) for mark in outcome_marks(frame, model).values()))


def votes_on(frame: pd.DataFrame, model: str) -> pd.DataFrame:
    return frame[(frame["model_a"] == model) | (frame["model_b"] == model)]


@dataclass(frozen=True, eq=False)
class HeadToHead:
    """Votes summed by pair, outcome and category: small enough to keep beside a board.

    Of public votes, it lacks any pair or category that a filter leaves to a few voters.
    """

    _sums: pd.DataFrame

    @classmethod
    def of(cls, votes: VoteSet) -> Self:
        """Only public votes are split by category, as only the site shows the split."""
        frame, keys = votes.frame, ["model_a", "model_b", "winner"]
        if votes.public and votes.filtered and len(frame):
            frame = frame[~_too_few(frame, votes.min_voters)]
        if votes.public and CATEGORY in frame and 0 < frame[CATEGORY].nunique() <= _MOST_CATEGORIES:
            categories = pd.factorize(frame[CATEGORY])[0]
            frame = frame.assign(hidden=_too_few(frame, votes.min_voters, categories))
            keys += [CATEGORY, "hidden"]
        return cls(_summed(frame, keys))

    def record(self, first: str, second: str) -> Record:
        return record_of(self._between(first, second), first)

    def by_category(self, first: str, second: str) -> dict[str, Record]:
        """Votes with no category are under the empty name. A few voters' are left out."""
        if CATEGORY not in self._sums:
            return {}
        rows = self._between(first, second)
        rows = rows[~rows["hidden"]]
        names = rows[CATEGORY].astype("str").fillna("")
        return {str(name): record_of(part, first) for name, part in rows.groupby(names)}

    def grids(self, models: list[str]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Models by models: the row's win rate (NaN if they never met), and the battles."""
        sums, index = self._sums, pd.Index(models)
        a, b = (index.get_indexer(pd.Index(sums[side])) for side in ("model_a", "model_b"))
        known = (a >= 0) & (b >= 0)
        lead = (sums["winner"] == "model_a").astype(int) - (sums["winner"] == "model_b")
        battles, margin = np.zeros((2, len(models), len(models)))
        for grid, values in ((battles, sums["count"]), (margin, sums["count"] * lead)):
            np.add.at(grid, (a[known], b[known]), values.to_numpy()[known])
        battles = battles + battles.T
        return 0.5 + (margin - margin.T) / np.where(battles > 0, 2 * battles, np.nan), battles

    def _between(self, first: str, second: str) -> pd.DataFrame:
        pair = [first, second]
        return self._sums[self._sums["model_a"].isin(pair) & self._sums["model_b"].isin(pair)]


def _summed(frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The ``count`` of each mix of these columns, in the order of its first vote."""
    columns = {key: frame[key].array for key in keys}
    cells = np.zeros(len(frame), np.intp)
    for values in columns.values():
        codes, distinct = pd.factorize(values)
        cells = cells * (len(distinct) + 1) + codes
    cells, mixes = pd.factorize(cells)
    counts, examples = np.zeros((2, len(mixes)), np.int64)
    np.add.at(counts, cells, vote_counts(frame))
    examples[cells] = np.arange(len(frame))
    return pd.DataFrame({key: its[examples] for key, its in columns.items()} | {"count": counts})


def _too_few(
    frame: pd.DataFrame, least: int, part: NDArray[np.intp] | int = 0
) -> NDArray[np.bool_]:
    """The votes on a pair, or on one ``part`` of it, that fewer than ``least`` people cast."""
    sides, models = pd.factorize(pd.concat([frame["model_a"], frame["model_b"]]))
    first, second = np.sort(sides.reshape(2, -1), axis=0)
    cells = pd.factorize((first * len(models) + second) * (_MOST_CATEGORIES + 1) + part)[0]
    people = people_by_group(frame, cells)[cells]
    return np.asarray((people > 0) & (people < least))
