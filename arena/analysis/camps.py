"""Camps: whether voters want different things, judged from their votes alone."""

from dataclasses import dataclass, replace

import ratings
from arena.analysis.fit import as_arena_errors
from arena.analysis.groups import with_board_notes
from arena.config import Ranking
from arena.vote_set import MIN_VOTERS, VoteCounts, VoteSet
from ratings.internal import Note

_UNSAID = ("tie_rates", "few_votes", "few_clusters")
"""Notes on a board's size. One voter's votes may be on several boards, so they would not add up."""


@dataclass(frozen=True)
class CampsResult:
    camps: ratings.Camps | None
    """Without its ``membership``, which nobody is shown. None if no person's vote counts."""
    ranking: Ranking
    counts: VoteCounts
    conclusion: str
    notes: tuple[Note, ...]
    simulated: bool

    @property
    def tested(self) -> bool:
        """Whether there were enough voters to look for camps."""
        return self.camps is not None and self.camps.conclusion.code != "too_few_voters_for_camps"

    @property
    def boards(self) -> dict[str, ratings.Leaderboard]:
        """By camp; empty unless there are several."""
        return self.camps.boards if self.camps and len(self.camps.boards) > 1 else {}


def camps_of_votes(votes: VoteSet, ranking: Ranking) -> CampsResult:
    """Look for camps of at least five among the people who voted. An LLM judge is nobody."""
    if "llm_judge" in votes.frame:
        people = votes.frame["llm_judge"].isna()
        votes = replace(votes, min_voters=0).keep_only(people, "by an LLM judge")
    counts = votes.counts
    if not counts.counted:
        conclusion = f"{counts.why_none}, so there are no camps to find."
        return CampsResult(None, ranking, counts, conclusion, votes.notes, votes.simulated)
    with as_arena_errors():
        found = ratings.find_camps(
            votes.frame,
            min_voters=MIN_VOTERS,
            confidence_level=ranking.confidence,
            n_resamples=ranking.with_intervals(1000).resamples,
            rng=ranking.seed,
        )
    found = replace(found, membership=found.membership.iloc[:0].reset_index(drop=True))
    result = CampsResult(found, ranking, counts, found.conclusion, (), votes.simulated)
    notes = [*votes.notes, *found.notes]
    if result.boards and (ignored := ranking.ignored("groups")):
        said = f"Camps get plain Bradley-Terry ratings. Not used: {', '.join(ignored)}."
        notes.append(Note(said, code="ignored_settings", settings=ignored))
    every = with_board_notes(notes, result.boards)
    return replace(result, notes=tuple(note for note in every if note.code not in _UNSAID))
