"""A ranking, with all that a reader must be told beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.analysis.fit import (
    WEIGHT,
    Population,
    Weighting,
    fit,
    require_style,
    unused_settings,
    weigh,
    with_style,
)
from arena.analysis.query import Where, judged_by, label_if_llm_judged, one_metric, select
from arena.config import Ranking
from arena.text import counted
from arena.vote_set import VoteSet, number_of_votes
from ratings import Leaderboard, Verdict

CATEGORY = "category"
_MOST_CATEGORIES = 200


@dataclass(frozen=True)
class Record:
    """From the point of view of the first of two models."""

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


@dataclass(frozen=True, eq=False)
class HeadToHead:
    """Votes summed by pair, outcome and category: small enough to keep beside a board."""

    _sums: pd.DataFrame

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        keys = ["model_a", "model_b", "winner"]
        if CATEGORY in frame and frame[CATEGORY].nunique() <= _MOST_CATEGORIES:
            keys.append(CATEGORY)
        groups = frame.groupby(keys, observed=True, dropna=False, sort=False)
        sums = groups["count"].sum() if "count" in frame else groups.size()
        return cls(sums.reset_index(name="count"))

    def record(self, first: str, second: str) -> Record:
        return _record(self._between(first, second), first)

    def by_category(self, first: str, second: str) -> dict[str, Record]:
        """Votes with no category are under the empty name."""
        if CATEGORY not in self._sums:
            return {}
        rows = self._between(first, second)
        names = rows[CATEGORY].astype("str").fillna("")
        return {str(name): _record(part, first) for name, part in rows.groupby(names)}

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


def _record(rows: pd.DataFrame, first: str) -> Record:
    left, winner = rows["model_a"] == first, rows["winner"]
    a_won, b_won = winner == "model_a", winner == "model_b"
    won, lost = (a_won & left) | (b_won & ~left), (b_won & left) | (a_won & ~left)
    outcomes = (won, lost, winner == "tie", winner == "both_bad")
    return Record(*(int(rows["count"][outcome].sum()) for outcome in outcomes))


METHODS = MappingProxyType({"bt": "Bradley-Terry", "elo": "Elo"})

_COLUMNS = (
    *("rating", "low", "high", "rank", "rank_best", "rank_worst", "overlaps"),
    *("votes", "wins", "losses", "ties", "both_bad", "component"),
)


@dataclass(frozen=True)
class VoteCounts:
    """What became of every vote."""

    cast: int
    counted: int
    left_out: Mapping[str, int]
    """By reason."""

    @classmethod
    def of(cls, votes: VoteSet) -> Self:
        number = number_of_votes(votes.frame)
        return cls(number + sum(votes.left_out.values()), number, votes.left_out)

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


@dataclass(frozen=True)
class CallStats:
    """One contestant's calls. After ``failure_rate``, all are over its answers, or else NaN."""

    model: str
    calls: int
    failure_rate: float
    truncation_rate: float
    median_first_seconds: float
    median_seconds: float
    mean_input_tokens: float
    mean_output_tokens: float
    estimated: bool
    mean_cost: float


@dataclass(frozen=True)
class RankingResult:
    """Reads like a ``Leaderboard``, and still does when there is nothing to rank."""

    leaderboard: Leaderboard | None
    """``None`` when no vote counts."""
    ranking: Ranking
    account: VoteCounts
    notes: tuple[str, ...]
    simulated: bool
    meetings: HeadToHead
    without_style: Leaderboard | None = None
    """With style control: the ratings that the same votes give without it."""
    weighting: Weighting | None = None
    figures: tuple[CallStats, ...] = ()
    retired: frozenset[str] = frozenset()
    llm_judge: str = ""
    """Who cast the votes, if an LLM cast any."""
    verdict: Verdict | None = None
    """``None`` without votes, without intervals, and for Elo, whose intervals promise nothing."""
    collecting: bool = False
    selected: bool = False
    """Both are as the votes had them."""

    @property
    def method_name(self) -> str:
        return METHODS[self.ranking.method]

    @property
    def conclusion(self) -> str:
        if self.leaderboard:
            return label_if_llm_judged(self.leaderboard.conclusion, self.llm_judge)
        return f"{self.account.why_none}, so there is nothing to rank."

    @property
    def table(self) -> pd.DataFrame:
        if not self.leaderboard:
            return pd.DataFrame(columns=list(_COLUMNS))
        table = self.leaderboard.table
        if (retired := table.index.isin(self.retired)).any():
            table = table.assign(retired=retired)
        if not self.without_style:
            return table
        plain = self.without_style.table[["rating", "rank"]].add_suffix("_without_style")
        return table.join(plain)

    def share(self, outcome: str) -> float | None:
        """The share of counted votes that were ``ties``, or ``both_bad``."""
        if not self.leaderboard:
            return None
        return float(self.leaderboard.table[outcome].sum() / self.leaderboard.table["votes"].sum())

    @property
    def effects(self) -> pd.DataFrame:
        return self.leaderboard.effects if self.leaderboard else pd.DataFrame()

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.leaderboard.settings if self.leaderboard else {}


def rank_votes(
    votes: VoteSet,
    ranking: Ranking,
    where: Where | None = None,
    population: Population | None = None,
) -> RankingResult:
    """Rank the votes that match ``where``."""
    styled, style = ranking.style and ranking.method == "bt", None
    if styled:
        require_style(votes.frame)
    votes = one_metric(select(votes, where or {}))
    if styled and not votes.frame.empty:
        votes, style = with_style(votes)
    weighting, options = None, ranking
    if (ranking.reweight or ranking.per_voter) and ranking.method == "bt" and len(votes.frame):
        votes, weighting = weigh(votes, ranking, population or {})
        options = ranking.model_copy(update={"weights": WEIGHT})
    account = VoteCounts.of(votes)
    leaderboard, verdict = fit(votes.frame, options, style) if account.counted else (None, None)
    plain = None
    if styled and account.counted:
        plain, _ = fit(votes.frame, options.model_copy(update={"resamples": 0}))
    notes = [*votes.notes, *(leaderboard.notes if leaderboard else ())]
    if unused := unused_settings(ranking):
        notes.append(f"Elo does not use these settings: {', '.join(unused)}.")
    meetings = HeadToHead.of(votes.frame)
    board = RankingResult(leaderboard, ranking, account, tuple(notes), votes.simulated, meetings)
    return replace(
        board,
        without_style=plain,
        weighting=weighting,
        llm_judge=judged_by(votes.frame),
        verdict=verdict,
        collecting=votes.collecting,
        selected=votes.filtered,
    )
