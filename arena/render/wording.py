"""The sentences and number formats that every view of a leaderboard shares."""

import math
from collections.abc import Iterable, Sequence

from arena.analysis.first_place import rivals
from arena.analysis.groups import GroupsResult
from arena.analysis.leaderboard import RankingResult
from arena.analysis.query import label_if_llm_judged
from arena.render.notes import unsaid_notes
from arena.text import counted
from arena.text import printable as printable
from ratings import Verdict
from ratings.internal import STYLES

_SMALL_LEAD = "A lead can be real and still be smaller than the margin."
_SELECTED = "The verdict allows for checking again and again, but not for trying many filters."
_NOT_FINAL = "That allows for more votes to come. If these are all, mark them as final."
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
_ANY_GAP = 800  # points, which win 99% of votes: a wider bound says nothing


def headline(board: RankingResult) -> str:
    """The model to pick, and its record. Where there can be no verdict, what the table shows."""
    if not (verdict := board.verdict):
        return board.conclusion
    settled = verdict.state != "undecided" or "these_voters" in verdict.sentence.values
    doubt = "" if settled else ", though it is not settled" if board.finished else " for now"
    start = "On the selected votes, pick" if board.filtered else "Pick"
    said = f"{start} {verdict.pick}{doubt}. It won {_record(board, verdict)}{_favourites(board)}."
    return label_if_llm_judged(f"Simulated: {said}" if board.simulated else said, board.llm_judge)


def explanation(board: RankingResult) -> str:
    """How sure the headline is, and what would make it surer. It is empty without votes."""
    if not board.leaderboard:
        return ""
    if not (verdict := board.verdict):
        needs = "Bradley-Terry ratings" if board.ranking.method == "elo" else "intervals"
        return f"A verdict needs {needs}, so this board has none."
    if verdict.state == "undecided":
        parts = [_doubt(board, verdict), _next_step(board, verdict)]
    else:
        parts = [_settled(board, verdict.contenders, _scope(board))]
        parts += [_SMALL_LEAD] * _some_are_apart(board, verdict) + [_SELECTED] * board.filtered
    parts += _of_the_plan(verdict)
    return " ".join(filter(None, parts))


def caption(board: RankingResult) -> str:
    """A conclusion fit for a paper: what the votes show, with no advice."""
    if not (verdict := board.verdict):
        return board.conclusion
    level, close = f"{board.ranking.confidence * 100:g}% confidence", rivals(board.table, verdict)
    if verdict.state == "decided":
        found = f"is the best{_scope(board)}, at {level}"
    elif verdict.state == "equivalent":
        others = _some(verdict.contenders[1:])
        found = f"is within {board.ranking.margin:g} points of {others}, at {level}"
    else:
        found = "is rated highest"
        found += f" but is not separated from {_some(close)}" if close else ""
        if verdict.shortfall <= _ANY_GAP:
            found += f"; at {level} it is at most {_shortfall(verdict)} behind the best"
    size = f"{counted(len(board.table), 'model')} from {counted(board.counts.counted, 'vote')}"
    said = f"{board.method_name} ratings of {size}. {verdict.pick} {found}."
    said = " ".join([said, *_of_the_plan(verdict)])
    return label_if_llm_judged(said, board.llm_judge)


def as_record(board: RankingResult) -> dict[str, object] | None:
    if not (verdict := board.verdict):
        return None
    these = verdict.sentence.values.get("these_voters", {}).get("state")
    return {
        "state": verdict.state,
        "best": verdict.best,
        "contenders": verdict.contenders,
        "votes_needed": verdict.votes_needed,
        "limit": verdict.limit,
        "margin": board.ranking.margin,
        "sentence": headline(board),
        "explanation": explanation(board),
        "pick": verdict.pick,
        "shortfall": verdict.shortfall,
        "shortfall_share": _share(verdict.shortfall) if math.isfinite(verdict.shortfall) else None,
        "state_for_these_voters": these or verdict.state,
        "voters": board.favourites and board.favourites._asdict(),
        "planned_votes": board.planned_votes,
    }


def _of_the_plan(verdict: Verdict) -> list[str]:
    return [note for note in verdict.notes if note.code == "verdict_at_planned_size"]


def _record(board: RankingResult, verdict: Verdict) -> str:
    row = board.table.to_dict("index")[verdict.pick]
    rate = (row["wins"] + (row["ties"] + row["both_bad"]) / 2) / row["votes"]
    return f"{percent(rate)} of its {counted(row['votes'], 'vote')}"


def _favourites(board: RankingResult) -> str:
    if not (found := board.favourites):
        return ""
    whom = f"{found.with_ranking:,} voters"
    whom += " with enough votes" if found.with_ranking < found.voters else ""
    if found.first == found.with_ranking:
        return f", and {'both voters' if found.voters == 2 else f'all {whom}'} rate it first"
    return f", and {found.first or 'none'} of the {whom} rate{'s' * (found.first < 2)} it first"


def _scope(board: RankingResult) -> str:
    return f" for these {' and '.join(f'{noun}s' for noun in board.fixed)}" if board.fixed else ""


def _settled(board: RankingResult, contenders: Sequence[object], scope: str) -> str:
    if len(contenders) == 1:
        return f"It is the best{scope}, and that is settled."
    rest = ", and the rest are behind" if len(contenders) < len(board.table) else ""
    within = f"is within {board.ranking.margin:g} points of {_some(contenders[1:])}"
    return f"It {within}{scope}{rest}, so cost or speed may decide."


def _doubt(board: RankingResult, verdict: Verdict) -> str:
    """How far behind the best the pick could be, after what is settled for these voters."""
    start = f"It leads on the votes so far{_scope(board)}, but"
    if close := rivals(board.table, verdict):
        start = f"It is too close to call with {_some(close)}{_scope(board)}, and"
    if board.table["component"].max():
        return "It leads the largest group of models that met, and cannot be set against the rest."
    if these := verdict.sentence.values.get("these_voters"):
        start = "For these voters that is settled."
        if these["state"] == "equivalent":
            start = _settled(board, these["contenders"], " for these voters")
        start += " For other people like them, it"
    if verdict.shortfall > _ANY_GAP:
        return f"{start} could be behind the best by more than the votes can say."
    beaten = f"{start} could be up to {_shortfall(verdict)} behind the best"
    said = f"{beaten}, which would win {chance(verdict.shortfall)} of the votes between them."
    if any(note.code == "shortfall_within_margin" for note in verdict.notes):
        said += f" That is within the margin of {board.ranking.margin:g} points."
    return said


def _next_step(board: RankingResult, verdict: Verdict) -> str:
    """More votes are asked for only where they can be cast, and would add to this very board."""
    code, values, needed = verdict.sentence.code, verdict.sentence.values, verdict.votes_needed
    if code == "votes_from_few_clusters":
        models = _some(values["models"], "models")
        return f"Most votes on {models} come from one or two {values['noun']}s."
    if board.finished:
        return ""
    if code == "planned_votes_left" and board.votes_left != 0:
        left = min(values["votes"], board.votes_left or values["votes"])
        return f"The study ends after {counted(left, 'more vote')}."
    if not board.collecting:
        return _NOT_FINAL if board.from_file and board.planned_votes is None else ""
    if board.votes_left == 0 or board.simulated or board.llm_judge or board.filtered:
        return ""
    if code == "more_clusters_needed":
        return f"To settle it takes more {values['noun']}s, not just more votes."
    if "reason" in values or not needed:
        return f"{values['reason'][0].upper()}{values['reason'][1:]}" if "reason" in values else ""
    if board.votes_left is not None and board.votes_left < needed:
        return f"The {counted(board.votes_left, 'vote')} left to cast may not settle it."
    return f"About {counted(needed, 'more vote')} may settle it."


def _some_are_apart(board: RankingResult, verdict: Verdict) -> bool:
    close, overlaps = set(verdict.contenders), board.table["overlaps"].to_dict()
    return any(close - {model, *overlaps[model]} for model in close)


def _shortfall(verdict: Verdict) -> str:
    return counted(math.ceil(verdict.shortfall), "point")


def _some(models: Sequence[object], many: str = "others") -> str:
    """One or two by name, and more by their number, as the table's rows have them."""
    return " and ".join(map(str, models)) if len(models) <= 2 else f"{len(models):,} {many}"


def percent(share: float) -> str:
    """A share, which is 0% or 100% only if it is exactly that."""
    return f"{min(max(share, 0.01), 0.99) if share % 1 else share:.0%}"


def _share(gap: float) -> float:
    return (1 + math.tanh(gap * math.log(10) / 800)) / 2


def contestant(name: str, *, retired: bool) -> str:
    return f"{name} (retired)" if retired else name


def points(value: float) -> str:
    """A rating to the nearest point, which is finer than any interval."""
    return str(round(value)) if math.isfinite(value) else UNKNOWN


def signed(value: float) -> str:
    return f"{round(value):+}" if math.isfinite(value) else UNKNOWN


def chance(gap: float) -> str:
    """How often a model that is ``gap`` points ahead is preferred."""
    share = _share(gap)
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
