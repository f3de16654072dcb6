"""Groups: whether voters or prompts with different attributes rank the models differently."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

import ratings
from arena.analysis.columns import find_column, missing_label, without_row_numbers
from arena.analysis.fit import as_arena_errors
from arena.analysis.query import VoteQuery, judged_by, label_if_llm_judged
from arena.config import Ranking
from arena.errors import ArenaError
from arena.files.columns import column_name
from arena.vote_set import MIN_VOTERS, VoteCounts, VoteSet
from ratings.internal import Note

_LEAST_RESAMPLES = 1000


@dataclass(frozen=True)
class GroupsResult:
    """A comparison by one attribute, or a search of them all; neither when no vote counts."""

    comparison: ratings.GroupComparison | None
    search: ratings.GroupSearch | None
    ranking: Ranking
    counts: VoteCounts
    conclusion: str
    notes: tuple[Note, ...]
    """Those on the whole, then those on a single group's board."""
    simulated: bool

    @property
    def boards(self) -> dict[str, ratings.Leaderboard]:
        """By group, or by leaf of a tree that splits."""
        if self.comparison:
            return self.comparison.boards
        leaves = self.search.leaves if self.search else []
        return {", ".join(leaf.path): leaf.board for leaf in leaves if leaf.board and leaf.path}


def query_for_groups(query: VoteQuery, by: str | None) -> VoteQuery:
    """Comparing the metrics is the one analysis that needs the votes on all of them."""
    return replace(query, every_metric=(by or "").strip().lower() == "metric")


def group_votes(votes: VoteSet, ranking: Ranking, by: str | None = None) -> GroupsResult:
    """Compare the groups of ``by``, or else screen every attribute."""
    counts, frame = votes.counts, _with_people_named(votes.frame)
    if not counts.counted:
        conclusion = f"{counts.why_none}, so there are no groups to compare."
        return GroupsResult(None, None, ranking, counts, conclusion, votes.notes, votes.simulated)
    without_llms = any(note.code == "llm_votes_left_out" for note in votes.notes)
    if without_llms and column_name(by or "") == "llm_judge":
        fact, advice = "Only people's votes count here.", "To compare judges, add --judges all."
        raise ArenaError(fact, code="too_few_groups", advice=advice, column=by, min_voters=1)
    shared: dict[str, Any] = {
        "confidence_level": ranking.confidence,
        "n_resamples": ranking.with_intervals(_LEAST_RESAMPLES).resamples,
        "rng": ranking.seed,
    }
    comparison, search = None, None
    found: ratings.GroupComparison | ratings.GroupSearch
    with as_arena_errors():
        if by is None:
            frame = without_row_numbers(frame)
            found = search = ratings.find_groups(frame, min_voters=MIN_VOTERS, **shared)
            counts = _with_left_out(counts, search.tree.votes, "a model on both sides")
        else:
            found = comparison = ratings.compare_groups(
                frame,
                find_column(frame, by, "to group by"),
                min_voters=MIN_VOTERS if votes.public else 1,
                cluster=ranking.clusters,
                **shared,
            )
            counts = _with_left_out(
                counts, int(comparison.sizes["votes"].sum()), "in no group shown"
            )
    notes = [*votes.notes, *found.notes]
    if ignored := ranking.ignored("groups"):
        said = f"Groups get plain Bradley-Terry ratings. Not used: {', '.join(ignored)}."
        notes.append(Note(said, code="ignored_settings", settings=ignored))
    conclusion = label_if_llm_judged(found.conclusion, judged_by(votes.frame))
    result = GroupsResult(comparison, search, ranking, counts, conclusion, (), votes.simulated)
    return replace(result, notes=with_board_notes(notes, result.boards))


def _with_people_named(frame: pd.DataFrame) -> pd.DataFrame:
    if "llm_judge" not in frame:
        return frame
    judges = frame["llm_judge"].astype("str").fillna(missing_label("llm_judge"))
    return frame.assign(llm_judge=judges.astype("category"))


def with_board_notes(notes: list[Note], boards: dict[str, ratings.Leaderboard]) -> tuple[Note, ...]:
    """A note that every board has is given once, and any other under its group's name."""
    own = {name: board.notes for name, board in boards.items()}
    shared = [n for n in next(iter(own.values()), ()) if all(n in some for some in own.values())]
    common = dict.fromkeys([*notes, *shared])
    named = (
        Note(f"{name}: {note.fact}", code=note.code, advice=note.advice, **note.values)
        for name, some in own.items()
        for note in some
        if note not in common
    )
    return (*common, *named)


def _with_left_out(counts: VoteCounts, counted: int, reason: str) -> VoteCounts:
    if counted >= counts.counted:  # by metric, a vote is in the group of each of its criteria
        return counts
    return VoteCounts(counts.cast, counted, {**counts.left_out, reason: counts.counted - counted})
