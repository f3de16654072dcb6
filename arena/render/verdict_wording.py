"""The verdict in words: the pick, how sure it is, and what would make it surer."""

import math
from collections.abc import Sequence

from arena.analysis.first_place import burst_warnings, rivals
from arena.analysis.leaderboard import RankingResult
from arena.analysis.metrics import on_criterion
from arena.analysis.query import label_if_llm_judged, label_with_criterion
from arena.render.criteria import disagreement
from arena.render.leaderboard_rows import with_win_rate
from arena.render.wording import SIMULATED, chance, movers, percent
from arena.text import counted
from ratings import Verdict
from ratings.internal import MIN_MODEL_VOTES

_SMALL_LEAD = "A lead can be real and still be smaller than the margin."
_SELECTED = "The verdict allows for checking again and again, but not for trying many filters."
_NOT_FINAL = "The verdict allows for more votes to come. If these are all, mark them as final."
_SEE_AUDIT = "Nothing is settled while their votes count: see the audit."
_ANY_GAP = 800  # points, which win 99% of votes: a wider bound says nothing


def lead(board: RankingResult) -> list[str]:
    """What is said before the table."""
    sentences = (SIMULATED if board.simulated else "", headline(board), explanation(board))
    return [*dict.fromkeys(filter(None, (*sentences, *movers(board), *disagreement(board))))]


def headline(board: RankingResult) -> str:
    """The model to pick, and its record. Where there can be no verdict, what the table shows."""
    if board.has_no_deciding_criterion and board.criteria:
        return disagreement(board)[0]
    if not (verdict := board.verdict):
        return board.conclusion
    settled = verdict.state != "undecided" or "these_voters" in verdict.sentence.values
    doubt = "" if settled else ", though it is not settled" if board.finished else " for now"
    start = "On the selected votes, pick" if board.filtered else "Pick"
    if board.criterion:
        narrowed = ", in the selected votes" if board.narrowed else ""
        start = f"{on_criterion(board.criterion)}{narrowed}, pick"
    said = f"{start} {verdict.pick}{doubt}. It {_record(board, verdict)}{_favourites(board)}."
    if _rests_on_burst(verdict):
        said = label_with_criterion(verdict.sentence, board.criterion)
    return label_if_llm_judged(f"Simulated: {said}" if board.simulated else said, board.llm_judge)


def explanation(board: RankingResult) -> str:
    """How sure the headline is, and what would make it surer. It is empty without votes."""
    if not board.leaderboard:
        return board.conclusion if board.has_no_deciding_criterion and board.criteria else ""
    if not (verdict := board.verdict):
        needs = "Bradley-Terry ratings" if board.ranking.method == "elo" else "intervals"
        return f"A verdict needs {needs}, so this board has none."
    if _rests_on_burst(verdict):
        parts = [*burst_warnings(verdict), _SEE_AUDIT]
    elif verdict.state == "undecided":
        parts = [_doubt(board, verdict), _obstacle(board, verdict), _next_step(board, verdict)]
    else:
        parts = [_settled(board, verdict.contenders, _scope(board))]
        parts += [_SMALL_LEAD] * _some_are_apart(board, verdict) + [_SELECTED] * board.filtered
    parts += [] if _rests_on_burst(verdict) else _cautions(verdict)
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
        found = f"is within {board.ranking.margin:g} points of {others}{_scope(board)}, at {level}"
    else:
        found = f"is rated highest{_scope(board)}"
        found += f" but is not separated from {_some(close)}" if close else ""
        if verdict.shortfall <= _ANY_GAP:
            found += f"; at {level} it is at most {_shortfall(verdict)} behind the best"
    size = f"{counted(len(board.table), 'model')} from {counted(board.counts.counted, 'vote')}"
    said = f"{board.method_name} ratings of {size}. {verdict.pick} {found}."
    said = label_with_criterion(" ".join([said, *_cautions(verdict)]), board.criterion)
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
        "shortfall_share": board.win_share(verdict.shortfall)
        if math.isfinite(verdict.shortfall)
        else None,
        "state_for_these_voters": these or verdict.state,
        "voters": board.favourites and board.favourites._asdict(),
        "planned_votes": board.planned_votes,
        **({"criterion": board.criterion} if board.criterion else {}),
    }


def _rests_on_burst(verdict: Verdict) -> bool:
    return verdict.sentence.code == "rests_on_burst"


def _cautions(verdict: Verdict) -> list[str]:
    of_the_plan = (note for note in verdict.notes if note.code == "verdict_at_planned_size")
    return [*of_the_plan, *burst_warnings(verdict)]


def _record(board: RankingResult, verdict: Verdict) -> str:
    row = with_win_rate(board.table).to_dict("index")[verdict.pick]
    votes, neither = counted(row["votes"], "vote"), row["ties"] + row["both_bad"]
    if neither == row["votes"]:
        return f"won none and lost none of its {votes}"
    if row["votes"] == 1:
        return "won its only vote"
    won = f"won {percent(row['win_rate'])} of its {votes}"
    return f"{won} (a tie counts half)" if neither else won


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
    if groups := board.table["component"].max():
        return (
            f"The models fall into {groups + 1} groups that never met, so it leads one group only."
        )
    start = "It leads, but" if board.finished else "It leads on the votes so far, but"
    if close := rivals(board.table, verdict):
        ratings = board.table["rating"].round(6).to_dict()
        level = all(ratings[model] == ratings[verdict.pick] for model in close)
        start = f"It is {'level' if level else 'too close to call'} with {_some(close)}, and"
    if these := verdict.sentence.values.get("these_voters"):
        start = _settled(board, these["contenders"], " for these voters")
        start += " For other people like them, whom the table speaks for, it"
    elif board.fixed:
        start = f"For{_scope(board).removeprefix(' for')}, i{start[1:]}"
    if verdict.shortfall > _ANY_GAP:
        return f"{start} could be behind the best by more than the votes can say."
    beaten = f"{start} could be up to {_shortfall(verdict)} behind the best"
    said = (
        f"{beaten}, which would win {chance(board, verdict.shortfall)} of the votes between them."
    )
    if any(note.code == "shortfall_within_margin" for note in verdict.notes):
        said += f" That is within the margin of {board.ranking.margin:g} points."
    return said


def _obstacle(board: RankingResult, verdict: Verdict) -> str:
    """Why some models cannot be ruled out, whatever their record."""
    if verdict.sentence.code == "votes_from_few_clusters":
        models, noun = (verdict.sentence.values[name] for name in ("models", "noun"))
        few = f"Most votes on {_some(models, 'models')} come from one or two {noun}s"
        return f"{few}, too few to judge by."
    votes = board.table["votes"].to_dict()
    thin = [model for model in verdict.contenders if votes[model] < MIN_MODEL_VOTES]
    if not thin or verdict.pick in thin:
        return ""
    have = "has" if len(thin) == 1 else "have"
    return f"{_some(thin, 'models')} {have} under {MIN_MODEL_VOTES} votes, too few to rule out."


def _next_step(board: RankingResult, verdict: Verdict) -> str:
    """More votes are asked for only where they can be cast, and would add to this very board."""
    code, values, needed = verdict.sentence.code, verdict.sentence.values, verdict.votes_needed
    if code == "disconnected_models":
        return "It takes votes between the groups to compare them."
    if board.finished:
        return ""
    if code == "planned_votes_left" and board.votes_left != 0:
        left = min(values["votes"], board.votes_left or values["votes"])
        most = "at most " if board.votes_left else ""  # an invitee's pairs may run out sooner
        return f"The study ends after {most}{counted(left, 'more vote')}, with a sharper test."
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
