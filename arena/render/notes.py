"""A result's notes, sorted by code into cautions and notes on how a file was read."""

from collections.abc import Iterable

from arena.analysis.leaderboard import RankingResult
from ratings.internal import Note

READING_HEADING = "How the votes were read"

# Not no_voter_column or blindness_unknown: they come from reading too, but limit the result.
_READING = frozenset(
    {
        *("votes_read", "tool_format", "win_counts", "pairs_in_name_order", "own_style_counts"),
        *("files_combined", "zone_column"),
        *("encoding_guessed", "read_as_lines", "sheet_chosen", "unclear_time"),
        *("column_renamed", "column_kept", "unnamed_column", "column_not_text"),
        *("title_skipped", "units_skipped", "totals_skipped", "text_among_numbers"),
        *("ratings_skipped", "tasks_skipped", "events_skipped", "preferences_rounded"),
        *("judges_taken_for_llms", "own_judges_kept", "addresses_hidden", "judges_marked"),
        *("graded_winners", "unused_winners", "unclear_strength", "rater_columns", "pairs_split"),
        *("winner_from_scores", "no_rater_columns", "own_models_kept", "winners_and_losers"),
    }
)


def reading_notes(notes: Iterable[str]) -> list[str]:
    return [note for note in notes if _is_reading(note)]


def other_notes(notes: Iterable[str]) -> list[str]:
    return [note for note in notes if not _is_reading(note)]


def _is_reading(note: str) -> bool:
    return isinstance(note, Note) and note.code in _READING


def below_banner(notes: Iterable[Note]) -> list[Note]:
    """The notes of a page or a report, whose top says if the votes are simulated."""
    return [note for note in notes if note.code != "simulated_votes"]


def unsaid_notes(board: RankingResult) -> list[Note]:
    """The board's notes, without those that another part of every view already says."""
    said = {
        "tie_rates": True,  # the account of votes
        "disconnected_models": True,  # the headings of the separate rankings
        "simulated_votes": board.simulated,  # the warning at the top
        # A page has links to them, and so no advice.
        "criterion_boards": not any(n.advice for n in board.notes if n.code == "criterion_boards"),
        "voter_burst": True,  # the verdict
        "few_votes": board.verdict is not None,  # the verdict says what more votes would do
        "few_clusters": board.finished and bool(board.verdict and board.verdict.best),
    }
    return [note for note in board.notes if not said.get(note.code)]
