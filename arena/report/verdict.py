"""The verdict in words, and why it may say more or less than the table under it."""

from arena.analysis.board import Board
from arena.analysis.judges import marked
from arena.phrases import counted
from ratings import Verdict
from ratings.internal import PEEKING

_SMALL_LEAD = "A lead can be real and still be smaller than the margin."
_SELECTED = "The verdict allows for checking again and again, but not for trying many filters."


def headline(board: Board) -> str:
    """The verdict. Where there can be none, what the table shows."""
    if not (verdict := board.verdict):
        return board.conclusion
    label = f"verdict{' on the selected votes' if board.selected else ''}"
    if verdict.state == "undecided":
        made_up = " (simulated votes)" if board.simulated else ""
        return marked(f"No {label} yet{made_up}. {_next_step(board, verdict)}", board.llm_judge)
    label = f"simulated {label}" if board.simulated else label
    return marked(f"{label.capitalize()}: {verdict.sentence}", board.llm_judge)


def _next_step(board: Board, verdict: Verdict) -> str:
    """A reader is told to keep voting only where more votes here would add to this very board."""
    if board.collecting and not (board.simulated or board.llm_judge or board.selected):
        return verdict.sentence
    if verdict.votes_needed:
        return f"It would take about {counted(verdict.votes_needed, 'more vote')}."
    reason = verdict.sentence.removeprefix("Keep voting: ")
    return reason[0].upper() + reason[1:]


def explanation(board: Board) -> str:
    """What the table shows, and how that fits with the verdict. It is empty without votes."""
    if not board.leaderboard:
        return ""
    if not (verdict := board.verdict):
        needs = "Bradley-Terry ratings" if board.ranking.method == "elo" else "intervals"
        return f"A verdict needs {needs}, so this board has none."
    clear_leader = board.table["rank_worst"].iloc[0] == 1 and board.table["component"].max() == 0
    parts = [f"In the table: {board.leaderboard.conclusion}"]
    if verdict.state == "undecided" and clear_leader:
        parts.append(PEEKING)
    elif verdict.state == "equivalent" and _some_are_apart(board, verdict):
        parts.append(_SMALL_LEAD)
    if board.selected and verdict.state != "undecided":
        parts.append(_SELECTED)
    if verdict.limit:  # its sentence gives no number, and its notes do
        parts += [note for note in verdict.notes if note != PEEKING]
    return " ".join(parts)


def _some_are_apart(board: Board, verdict: Verdict) -> bool:
    close, overlaps = set(verdict.contenders), board.table["overlaps"].to_dict()
    return any(close - {model, *overlaps[model]} for model in close)


def as_record(board: Board) -> dict[str, object] | None:
    if not (verdict := board.verdict):
        return None
    return {
        "state": verdict.state,
        "best": verdict.best,
        "contenders": verdict.contenders,
        "votes_needed": verdict.votes_needed,
        "limit": verdict.limit,
        "margin": board.ranking.margin,
        "sentence": headline(board),
        "explanation": explanation(board),
    }
