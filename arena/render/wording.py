"""The sentences and number formats that every view of a leaderboard shares."""

import math
from collections.abc import Iterable, Sequence

from arena.analysis.camps import CampsResult
from arena.analysis.groups import GroupsResult
from arena.analysis.history import HistoryResult
from arena.analysis.leaderboard import RankingResult
from arena.analysis.metrics import on_criterion as on_criterion
from arena.render.notes import unsaid_notes
from arena.text import printable as printable
from ratings.internal import STYLES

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


def percent(share: float) -> str:
    """A share, which is 0% or 100% only if it is exactly that."""
    return f"{min(max(share, 0.01), 0.99) if share % 1 else share:.0%}"


def contestant(name: str, *, retired: bool) -> str:
    return f"{name} (retired)" if retired else name


def points(value: float) -> str:
    """A rating to the nearest point, which is finer than any interval."""
    return str(round(value)) if math.isfinite(value) else UNKNOWN


def signed(value: float) -> str:
    return f"{round(value):+}" if math.isfinite(value) else UNKNOWN


def chance(board: RankingResult, gap: float) -> str:
    """How often a model that is ``gap`` points ahead is preferred."""
    share = board.win_share(gap)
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


def interval_heading(board: RankingResult | CampsResult | GroupsResult | HistoryResult) -> str:
    return f"{board.ranking.confidence * 100:g}% interval"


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


def cut_points(board: RankingResult) -> list[str]:
    """For a graded board, one sentence on the leads at which wins grow stronger."""
    if not (cuts := board.cut_points):
        return []
    first, *rest = cuts
    said = f"a model wins half its votes outright at a lead of {points(cuts[first])} points"
    stronger = (
        f"with strength {n}{' or more' * (n < max(cuts))} at {points(cuts[n])}" for n in rest
    )
    return [f"Cut points: {', '.join([said, *stronger])}."]


def notes(board: RankingResult) -> list[str]:
    """What is said under the table: fitted effects, then the notes that add something."""
    return [*effects(board), *cut_points(board), *unsaid_notes(board)]
