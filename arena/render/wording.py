"""The sentences and number formats that every view of a leaderboard shares."""

import math
from collections.abc import Iterable, Sequence

from arena.analysis.groups import GroupsResult
from arena.analysis.leaderboard import RankingResult
from arena.analysis.query import label_if_llm_judged
from arena.render.notes import unsaid_notes
from arena.text import counted
from arena.text import printable as printable
from ratings import Verdict
from ratings.internal import PEEKING, STYLES

_SMALL_LEAD = "A lead can be real and still be smaller than the margin."
_SELECTED = "The verdict allows for checking again and again, but not for trying many filters."
SIMULATED = "Simulated votes: these results include made-up voters and say nothing of the models."
RANK_RANGE = (
    "The rank range runs from the best to the worst place that the votes allow. "
    "Within it, the model's place is too close to call."
)
SEPARATE = "Ratings and ranks cannot be compared between these separate rankings."
STYLE = (
    "A style effect is what a typical difference between two responses is worth. Style can go "
    "with substance, so neither board is the true one, and a move may be within the rank range."
)
LEVEL = "Letters only tell apart models that share a place."
UNKNOWN = "n/a"
DASH = "\N{EN DASH}"
_MOVERS = 5


def headline(board: RankingResult) -> str:
    """The verdict. Where there can be none, what the table shows."""
    if not (verdict := board.verdict):
        return board.conclusion
    label = f"verdict{' on the selected votes' if board.filtered else ''}"
    if verdict.state == "undecided":
        made_up = " (simulated votes)" if board.simulated else ""
        return label_if_llm_judged(
            f"No {label} yet{made_up}. {_next_step(board, verdict)}", board.llm_judge
        )
    label = f"simulated {label}" if board.simulated else label
    return label_if_llm_judged(f"{label.capitalize()}: {verdict.sentence}", board.llm_judge)


def _next_step(board: RankingResult, verdict: Verdict) -> str:
    """A reader is told to keep voting only where more votes here would add to this very board."""
    if board.collecting and not (board.simulated or board.llm_judge or board.filtered):
        return verdict.sentence
    if verdict.votes_needed:
        return f"It would take about {counted(verdict.votes_needed, 'more vote')}."
    reason: str = verdict.sentence.values.get("reason", verdict.sentence)
    return reason[0].upper() + reason[1:]


def explanation(board: RankingResult) -> str:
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
    if board.filtered and verdict.state != "undecided":
        parts.append(_SELECTED)
    if verdict.limit:  # its sentence gives no number, and its notes do
        parts += [note for note in verdict.notes if note.code != PEEKING.code]
    return " ".join(parts)


def _some_are_apart(board: RankingResult, verdict: Verdict) -> bool:
    close, overlaps = set(verdict.contenders), board.table["overlaps"].to_dict()
    return any(close - {model, *overlaps[model]} for model in close)


def as_record(board: RankingResult) -> dict[str, object] | None:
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


def contestant(name: str, *, retired: bool) -> str:
    return f"{name} (retired)" if retired else name


def points(value: float) -> str:
    """A rating to the nearest point, which is finer than any interval."""
    return str(round(value)) if math.isfinite(value) else UNKNOWN


def signed(value: float) -> str:
    return f"{round(value):+}" if math.isfinite(value) else UNKNOWN


def chance(gap: float) -> str:
    """How often a model that is ``gap`` points ahead is preferred."""
    share = (1 + math.tanh(gap * math.log(10) / 800)) / 2
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"


def move(before: int, after: int) -> str:
    return f"{'up' if after < before else 'down'} {abs(after - before)}" if after != before else ""


def span(first: int | str, last: int | str) -> str:
    return str(first) if first == last else f"{first}{DASH}{last}"


def runs(positions: Iterable[int], labels: Sequence[str]) -> str:
    """The labels at these positions, in order, with each unbroken run written as a span."""
    found: list[list[int]] = []
    for number in sorted(positions):
        if found and number == found[-1][1] + 1:
            found[-1][1] = number
        else:
            found.append([number, number])
    return ", ".join(span(labels[first], labels[last]) for first, last in found)


def interval_heading(board: RankingResult | GroupsResult) -> str:
    return f"{board.ranking.confidence * 100:g}% interval"


def lead(board: RankingResult) -> list[str]:
    """What is said before the table."""
    sentences = (SIMULATED if board.simulated else "", headline(board), explanation(board))
    return [*filter(None, sentences), *movers(board)]


def caption(board: RankingResult) -> str:
    """A conclusion fit for a paper."""
    return headline(board)


def movers(board: RankingResult) -> list[str]:
    """With style control, one sentence on who moves furthest."""
    if not board.without_style:
        return []
    before, after = board.table["rank_without_style"], board.table["rank"]
    steps = (before - after).abs()
    moved = steps[steps > 0].sort_values(ascending=False, kind="stable").index
    if moved.empty:
        return ["With style held level, no model changes place."]
    named = ", ".join(f"{model} #{before[model]} to #{after[model]}" for model in moved[:_MOVERS])
    most = ", furthest" if len(moved) > _MOVERS else ""
    return [f"With style held level, {len(moved)} of {len(steps)} models move{most}: {named}."]


def account(board: RankingResult) -> str:
    """What became of the votes, and how many of those counted chose neither side."""
    if not board.leaderboard:
        return board.counts.sentence
    rates = f"Ties {board.share('ties'):.1%}, both bad {board.share('both_bad'):.1%}."
    weighting = f" {board.weighting.sentence}" if board.weighting else ""
    return f"{board.counts.sentence} {rates}{weighting}"


def summary(board: RankingResult) -> str:
    """The method and the account of votes, on one line."""
    weights = board.settings.get("weights")
    weighted = f", weighted by {weights}" if weights and not board.weighting else ""
    return f"{board.method_name} ratings{weighted}. {account(board)}"


def effects(board: RankingResult) -> list[str]:
    sentences = []
    for name, effect in board.effects.iterrows():
        # A control in small units, such as characters, is worth a fraction of a point.
        fine = name not in STYLES and 0 < effect.abs().max() < 5
        value, low, high = (
            f"{effect[part]:+.2g}" if fine else signed(effect[part])
            for part in ("effect", "low", "high")
        )
        known = math.isfinite(effect["low"]) and math.isfinite(effect["high"])
        interval = f" ({interval_heading(board)} {low} to {high})" if known else ""
        sentences.append(f"Effect of {name}: {value} points{interval}.")
    return [*sentences, STYLE] if board.without_style else sentences


def notes(board: RankingResult) -> list[str]:
    """What is said under the table: fitted effects, then the notes that add something."""
    return [*effects(board), *unsaid_notes(board)]
