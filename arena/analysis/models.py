"""Each model's profile: where it is stronger or weaker, and how its answers differ."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from arena.analysis.anonymity import attributes
from arena.analysis.battles import BattleSet
from arena.analysis.columns import without_row_numbers
from arena.analysis.fit import as_arena_errors
from arena.analysis.query import judged_by, label_if_llm_judged
from arena.config import Ranking
from arena.errors import ArenaError
from arena.vote_set import MIN_VOTERS, VoteCounts, VoteSet, number_of_people
from ratings import ModelProfile
from ratings.internal import ModelProfiles, Note, profile_models

MOST_READ = 10_000
"""Battles, the latest, whose responses are read for refusals."""


@dataclass(frozen=True)
class ProfilesResult:
    profiles: ModelProfiles
    counts: VoteCounts
    notes: tuple[Note, ...]
    simulated: bool
    judges: str

    def of(self, model: str) -> ModelProfile:
        with as_arena_errors():
            return self.profiles.of(model)

    def conclusion(self, profile: ModelProfile) -> str:
        return label_if_llm_judged(profile.conclusion, self.judges)

    def differing(self) -> list[ModelProfile]:
        """The models with a difference that stands after allowing for how many models there are."""
        together = self.profiles.together()
        tables = together.slices, together.answers
        found = (t["model"][t["p_adjusted"] <= together.alpha] for t in tables)
        return [together.of(name) for name in dict.fromkeys(n for some in found for n in some)]


def profile_votes(
    votes: VoteSet, texts: BattleSet, ranking: Ranking, offered: Iterable[str] | None = None
) -> ProfilesResult:
    """Test every model in the slices of the columns ``offered``, by default the attributes."""
    counts, frame = votes.counts, without_row_numbers(votes.frame)
    if not counts.counted:
        raise ArenaError(f"{counts.why_none}, so there is no model to describe.", code="no_votes")
    names = attributes(frame) if offered is None else [n for n in offered if n in frame]
    least = max(min(MIN_VOTERS, number_of_people(frame)), votes.min_voters, 1)
    with as_arena_errors():
        profiles = profile_models(_with_responses(frame, texts), names, least, ranking.confidence)
    notes = [*votes.notes, *profiles.notes]
    if ignored := ranking.ignored("groups"):
        said = f"Slices are tested on plain Bradley-Terry ratings. Not used: {', '.join(ignored)}."
        notes.append(Note(said, code="ignored_settings", settings=ignored))
    return ProfilesResult(profiles, counts, tuple(notes), votes.simulated, judged_by(frame))


def _with_responses(frame: pd.DataFrame, texts: BattleSet) -> pd.DataFrame:
    """The votes with no responses but the opening ones that the query of battles gives."""
    columns = frame.columns.intersection(["response_a", "response_b"])
    if "prompt" not in frame or not (len(columns) or "length_a" in frame):
        return frame.drop(columns=columns)
    rows = texts.rows[texts.readable()][-MOST_READ:]
    battles = zip(rows, texts.read(rows), strict=True)
    first = {row: battle.exchanges[0] for row, battle in battles if battle.exchanges}
    first = {row: one for row, one in first.items() if not one.file_a}  # it may well have no text
    responses = {
        name: pd.Series([getattr(one, name) for one in first.values()], list(first), "category")
        for name in ("response_a", "response_b")
    }
    return frame.drop(columns=columns).assign(**(responses if first else {}))
