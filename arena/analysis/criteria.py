"""A leaderboard with every criterion beside it, each ranked on its own votes."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import ratings
from arena.analysis.conditions import Condition
from arena.analysis.leaderboard import CriteriaResult, RankingResult
from arena.analysis.metrics import NO_CRITERION, POOLED, asks_criteria
from arena.analysis.query import VoteQuery, judged_by, select_votes
from arena.analysis.source import VoteSource
from arena.config import Config
from arena.errors import ArenaError
from arena.vote_set import VoteSet
from ratings.internal import Note

MOST_SIDE_BY_SIDE = 20

Rank = Callable[[VoteSet], RankingResult]


def rank_with_criteria(
    source: VoteSource, query: VoteQuery, rank: Rank, *, public: bool = False
) -> RankingResult:
    """The board that ``rank`` makes of the selected votes, with any other criteria beside it.

    Where no criterion decides, the result holds those alone, and no verdict.
    """
    votes = _deciding_votes(source, query, public=public)
    if votes and votes.criterion in ("", POOLED):
        return rank(votes)
    every = select_votes(source, replace(query, every_metric=True), public=public)
    if votes:
        main = rank(votes)
    else:
        empty = rank(replace(every, frame=every.frame.iloc[:0]))
        main = replace(empty, counts=every.counts, llm_judge=judged_by(every.frame))
    names = _criteria(source, every, main.criterion)
    if set(names) <= {main.criterion} or len(names) > MOST_SIDE_BY_SIDE + 1:
        return main
    boards, refusals = {}, {}
    for name in names:
        try:
            boards[name] = (
                main if name == main.criterion else rank(_on(source, query, name, public))
            )
        except ArenaError as error:
            refusals[name] = error
    if refusals and not boards and not votes:
        raise next(iter(refusals.values()))
    return _beside(main, boards, refusals, source.config)


def _beside(
    main: RankingResult,
    boards: Mapping[str, RankingResult],
    refusals: Mapping[str, ArenaError],
    config: Config,
) -> RankingResult:
    notes = [note for note in main.notes if note.code != "overall_metric"]
    for name, error in refusals.items():
        said = f"There is no ranking on {name}. {error.fact}"
        notes.append(Note(said, code="criterion_not_ranked", metric=name, cause=error.code))
    fitted = {name: one.leaderboard for name, one in boards.items() if one.leaderboard}
    if set(fitted) <= {main.criterion}:
        return replace(main, notes=tuple(notes))
    found = CriteriaResult(
        {name: boards[name] for name in fitted},
        {name: one.question for name, one in config.criteria.items()},
        ratings.compare_criteria(fitted),
    )
    said = "Each criterion has a full board of its own."
    notes.append(Note(said, code="criterion_boards", advice="--where metric=NAME shows it."))
    return replace(main, criteria=found, notes=tuple(notes))


def _deciding_votes(source: VoteSource, query: VoteQuery, *, public: bool) -> VoteSet | None:
    """The selected votes, or None if they are on a few criteria of which none decides."""
    try:
        return select_votes(source, query, public=public)
    except ArenaError as error:
        if error.code != "several_metrics" or len(error.values["metrics"]) > MOST_SIDE_BY_SIDE:
            raise
        return None


def _criteria(source: VoteSource, every: VoteSet, deciding: str) -> list[str]:
    """The deciding one first, then as the arena asks them, then as they come."""
    cells = every.frame.get("metric")
    if cells is None or cells.dtype != "category":
        return []
    apart = not deciding or asks_criteria(every, source.config)
    present = [*cells.dropna().unique(), *[NO_CRITERION] * bool(apart and cells.isna().any())]
    order = dict.fromkeys([deciding, *source.config.criteria, *present])
    return [name for name in order if name in present]


def _on(source: VoteSource, query: VoteQuery, name: str, public: bool) -> VoteSet:
    """The votes behind that criterion's own board."""
    others = (one for one in query.conditions if one.column.strip().lower() != "metric")
    chosen = Condition("metric", ("" if name == NO_CRITERION else name,))
    return select_votes(source, replace(query, conditions=(*others, chosen)), public=public)
