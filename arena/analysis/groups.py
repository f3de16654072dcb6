"""Whether groups disagree, with all that a reader must be told beside the answer."""

from dataclasses import dataclass
from typing import Any

import ratings
from arena.analysis.fit import as_arena_errors, read_cluster
from arena.analysis.leaderboard import VoteCounts
from arena.analysis.query import find_column, judged_by, label_if_llm_judged, one_metric
from arena.config import Ranking
from arena.vote_set import VoteSet

_LEAST_RESAMPLES = 1000
_ADJUSTMENTS = (
    "method",
    "ties",
    "position",
    "style",
    "controls",
    "weights",
    "reweight",
    "per_voter",
)


@dataclass(frozen=True)
class GroupsResult:
    """A comparison by one attribute, or a search of them all; neither when no vote counts."""

    comparison: ratings.GroupComparison | None
    search: ratings.GroupSearch | None
    ranking: Ranking
    account: VoteCounts
    conclusion: str
    notes: tuple[str, ...]
    simulated: bool

    @property
    def boards(self) -> dict[str, ratings.Leaderboard]:
        """By group, or by leaf of a tree that splits."""
        if self.comparison:
            return self.comparison.boards
        leaves = self.search.leaves if self.search else []
        return {", ".join(leaf.path): leaf.board for leaf in leaves if leaf.board and leaf.path}


def make_groups(
    votes: VoteSet, ranking: Ranking, by: str | None = None, *, min_voters: int = 1
) -> GroupsResult:
    """Compare the groups of ``by``, none under ``min_voters``; or else screen every attribute."""
    if (by or "").strip().lower() != "metric":
        votes = one_metric(votes)
    account, frame = VoteCounts.of(votes), votes.frame
    if not account.counted:
        conclusion = f"{account.why_none}, so there are no groups to compare."
        return GroupsResult(None, None, ranking, account, conclusion, votes.notes, votes.simulated)
    shared: dict[str, Any] = {
        "confidence_level": ranking.confidence,
        "n_resamples": max(ranking.resamples, _LEAST_RESAMPLES),
        "rng": ranking.seed,
    }
    comparison, search = None, None
    found: ratings.GroupComparison | ratings.GroupSearch
    with as_arena_errors():
        if by is None:
            found = search = ratings.find_groups(frame, **shared)
            account = _narrowed(account, search.tree.votes, "a model on both sides")
        else:
            column, cluster = find_column(frame, by, "to group by"), read_cluster(ranking.cluster)
            found = comparison = ratings.compare_groups(
                frame, column, min_voters=min_voters, cluster=cluster, **shared
            )
            account = _narrowed(account, int(comparison.sizes["votes"].sum()), "in no group shown")
    notes = [*votes.notes, *found.notes]
    if unused := ranking.changed(_ADJUSTMENTS):
        notes.append(f"Groups get plain Bradley-Terry ratings. Not used: {', '.join(unused)}.")
    conclusion = label_if_llm_judged(found.conclusion, judged_by(frame))
    return GroupsResult(
        comparison, search, ranking, account, conclusion, tuple(notes), votes.simulated
    )


def _narrowed(account: VoteCounts, counted: int, reason: str) -> VoteCounts:
    if counted == account.counted:
        return account
    return VoteCounts(
        account.cast, counted, {**account.left_out, reason: account.counted - counted}
    )
