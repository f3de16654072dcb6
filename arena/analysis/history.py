"""Ratings over time for selected votes, with the same adjustments as their leaderboard."""

from dataclasses import dataclass

from arena.analysis.fit import as_arena_errors, fit_arguments
from arena.analysis.leaderboard import counted_votes
from arena.analysis.query import judged_by, label_if_llm_judged
from arena.analysis.reweighting import Population, with_weights
from arena.config import Ranking
from arena.vote_set import MIN_VOTERS, VoteCounts, VoteSet, voter_columns
from ratings import History
from ratings.internal import N_POINTS, Note, fit_history

_MANY_ROWS = 500_000
"""Beyond this, each point takes long enough to keep a page or a report waiting."""
_NOT_ELO = Note("These are Bradley-Terry ratings, not Elo.", code="history_not_elo")
_NOT_ASSISTED = Note("No judge assists these ratings.", code="history_not_assisted")
_ADJUSTED = Note(
    "Weights and style are worked out once, from all the votes.", code="adjusted_from_all_votes"
)
_SPACED = Note(
    f"The votes between two points are by at least {MIN_VOTERS} voters, or by all if there are "
    "fewer, so that no step shows how one person voted.",
    code="steps_of_five_voters",
)


@dataclass(frozen=True)
class HistoryResult:
    """A history with its account of votes and notes. It exists even with nothing to rank."""

    history: History | None
    """``None`` when no vote counts."""
    ranking: Ranking
    counts: VoteCounts
    notes: tuple[Note, ...]
    simulated: bool
    llm_judge: str

    @property
    def conclusion(self) -> str:
        if self.history:
            return label_if_llm_judged(self.history.conclusion, self.llm_judge)
        return f"{self.counts.why_none}, so there is nothing to rank."

    @property
    def has_steps(self) -> bool:
        return self.history is not None and self.history.table["time"].nunique() > 1


def history_of_votes(votes: VoteSet, ranking: Ranking, population: Population) -> HistoryResult:
    """Public votes get no step that rests on fewer than five voters picked out of more."""
    notes = [_NOT_ELO] if ranking.method == "elo" else [_NOT_ASSISTED] * bool(ranking.assist)
    ranking = ranking.effective().model_copy(update={"method": "bt"})
    votes, style, weighting = counted_votes(votes, ranking, population)
    options = with_weights(ranking, weighting)
    found = None
    if votes.counts.counted:
        people = voter_columns(votes.frame)
        moving = votes.frame["winner"].isin(["model_a", "model_b"]).to_numpy()
        moving = moving | (ranking.ties != "drop")
        with as_arena_errors():
            found = fit_history(
                *fit_arguments(votes.frame, options, style),
                n_points=N_POINTS if len(people) <= _MANY_ROWS else N_POINTS // 2,
                too_few=lambda rows: votes.too_few(people.iloc[rows[moving[rows]]]),
            )
        # The last board's own cautions belong to the ranking, apart from those that bear on this.
        own = [note for note in found.notes if note not in found.board.notes]
        apart = [note for note in found.board.notes if note.code == "disconnected_models"]
        notes += [*own, *apart, *[_ADJUSTED] * bool(weighting or ranking.style)]
        notes += [_SPACED] if votes.min_voters > 1 and "voter" in people else []
    said, judges = (*notes, *votes.notes), judged_by(votes.frame)
    return HistoryResult(found, ranking, votes.counts, said, votes.simulated, judges)
