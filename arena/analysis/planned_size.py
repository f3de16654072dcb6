"""The planned size that a verdict is given: from the study, or from whoever asks for it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.vote_set import StudyProgress, VoteSet, number_of_votes
from ratings.internal import Note

_ONE_LOOK = "a study has only one final look."


def planned_size(votes: VoteSet) -> tuple[int | None, list[Note]]:
    """The number of these votes at which the final look is taken, and what to say about it."""
    study, counted = votes.study, number_of_votes(votes.frame)
    planned, notes = _of_the_study(votes), []
    if study.ended_by_closing and planned and planned != _in_full(votes):
        notes.append(_closed(planned, _in_full(votes), counted))
    asked = counted if votes.final else votes.planned_votes
    short = bool(planned and planned < (study.planned_votes or 0) and not votes.filtered)
    if short and not study.ended_by_closing:
        said = (
            f"The study was planned for {_size(study.planned_votes)}. It ended with {planned:,} "
            "that count, when everyone still invited had finished, so its one final look is there."
        )
        notes.append(
            Note(said, code="ended_short", planned_votes=study.planned_votes, votes=planned)
        )
    explained = short and study.configured_votes == planned
    if study.stored and study.configured_votes != study.planned_votes and not explained:
        notes.append(_changed(study))
    if not asked or asked == planned:
        return planned, notes
    if not study.stored:
        return asked, notes
    open_ended = study.planned_votes is None and not study.ended_by_closing
    if votes.final and (open_ended or counted < (planned or 0)):
        if planned:
            said = (
                f"The study is taken as finished at {counted:,} of its {planned:,} planned votes."
            )
            notes.append(Note(said, code="ended_early", planned_votes=planned, votes=counted))
        return counted, notes
    said = (
        f"The verdict keeps to the plan from when voting began "
        f"({_size(planned or study.planned_votes)}), not to {asked:,} votes: {_ONE_LOOK}"
    )
    return planned, [
        *notes,
        Note(said, code="stored_plan_holds", planned_votes=planned, asked=asked),
    ]


def _of_the_study(votes: VoteSet) -> int | None:
    study, frame = votes.study, votes.frame
    if (planned := _in_full(votes)) is None and not study.ended_by_closing:
        return None
    if study.rows_at_end is None:
        return None if votes.filtered else planned
    by_the_end = _number_among(frame, frame.index < study.rows_at_end)
    return min(planned or by_the_end, by_the_end) or None


def _in_full(votes: VoteSet) -> int | None:
    """The planned size, had the study not ended short of it."""
    study, frame = votes.study, votes.frame
    if study.planned_votes is None:
        return None
    return study.planned_votes + _number_among(frame, frame.index.isin(study.prior_imports))


def _number_among(frame: pd.DataFrame, rows: NDArray[np.bool_]) -> int:
    return number_of_votes(frame[frame.columns.intersection(["count"])][rows])


def _closed(at: int, in_full: int | None, counted: int) -> Note:
    size = f"{at:,} of its {in_full:,} planned votes" if in_full else _size(at)
    said = (
        f"The study was closed at {size}, so its final look is there. The error rate "
        "holds only if that moment was not chosen by watching the results."
    )
    if counted > at:
        said += f" Later votes decide only by overwhelming evidence: {_ONE_LOOK}"
    return Note(said, code="look_at_closing", votes=at)


def _changed(study: StudyProgress) -> Note:
    stored, configured = study.planned_votes, study.configured_votes
    ended = study.rows_at_end is not None
    holds = (
        "The final look stays where the study ended" if ended else "The verdict keeps to the first"
    )
    why = ", as a revoked link's quota drops out, though its votes stay" * study.any_revoked
    said = (
        f"Since voting began, the settings or invitations have changed the plan from "
        f"{_size(stored)} to {_size(configured)}{why}. {holds}: {_ONE_LOOK}"
    )
    return Note(said, code="plan_changed", planned_votes=stored, changed_to=configured)


def _size(votes: int | None) -> str:
    return f"{votes:,} votes" if votes else "no set size"
