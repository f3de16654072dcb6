"""What holds the gate's pass back: comparisons that are missing from the votes, or say nothing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from arena.analysis.query import llm_judges
from arena.analysis.source import VoteSource
from arena.domain import FAILURES
from arena.store import contestants, judges, pool
from arena.store.engine.database import Connection
from arena.text import counted
from arena.vote_set import vote_counts
from ratings.internal import MarginTest, Note, share_of_votes


def doubts(
    source: VoteSource,
    own: pd.DataFrame,
    pair: tuple[str, str],
    test: MarginTest,
    margin: float,
) -> Iterator[Note]:
    """Clauses for the sentence. ``own`` are the votes of ``pair``, whose first is the candidate."""
    # The part of all comparisons that it could lose besides, and still be within the margin.
    spare = 1.0
    if test.state == "pass" and test.overall:
        least, line = (share_of_votes(gap, test.cut_points) for gap in (test.overall.low, -margin))
        spare = float(1 - line / least)
    if source.folder:
        aliases, calls = source.config.aliases, source.calls(open_battles=True)
        failed = [] if calls is None else calls["model"][calls["status"].isin(FAILURES)].unique()
        old = source.unselected().old_judges
        names = [old.get(name, name) for name in llm_judges(own)]
        with source.folder.db.read() as connection:
            stored = contestants.all_contestants(connection)
            ours, theirs = (
                [one.id for one in stored if aliases.get(one.name, one.name) == name]
                for name in pair
            )
            has_failed = pair[0] in (aliases.get(name, name) for name in failed)
            found = [
                *(_unanswered(connection, ours, theirs) if has_failed else ()),
                *_withheld(connection, ours, theirs, spare),
                *_unjudged(connection, names, ours, theirs, spare),
            ]
        yield from found
    if not (test.overall and test.overall.low > 0):
        yield from _by_position(own, spare)


def _answered(connection: Connection, ids: list[int]) -> set[int]:
    return {prompt for number in ids for prompt in pool.taken(connection, number)}


def _unanswered(connection: Connection, ours: list[int], theirs: list[int]) -> Iterator[Note]:
    """A failed answer is never a loss, so a candidate could pass by failing on the hard prompts."""
    missing = _answered(connection, theirs) - _answered(connection, ours)
    if number := len(missing & pool.pool_prompts(connection).keys()):
        fact = f"calls to the candidate failed, and it lacks answers to {counted(number, 'prompt')}"
        fact += "; generate them again, or exclude those prompts"
        yield Note(fact, code="prompts_unanswered", prompts=number)


def _withheld(
    connection: Connection, ours: list[int], theirs: list[int], spare: float
) -> Iterator[Note]:
    """Nor is an answer that names its model, as a refusal often does."""
    asked = _answered(connection, ours) & pool.prompts_of(connection, theirs)
    asked &= pool.pool_prompts(connection).keys()
    if (number := len(asked - pool.prompts_of(connection, ours))) > spare * len(asked):
        fact = f"its answers to {counted(number, 'prompt')} name the model or its maker, so nobody "
        fact += "voted on them; mend that, or exclude those prompts"
        yield Note(fact, code="answers_withheld", prompts=number)


def _unjudged(
    connection: Connection, names: list[str], ours: list[int], theirs: list[int], spare: float
) -> Iterator[Note]:
    """Nor is one that a judge cannot read to its end."""
    if not names:
        return
    asked, voted, lost = pool.pool_prompts(connection), 0, 0
    for prompt, votes, dropouts in judges.votes_and_dropouts(connection, names, ours, theirs):
        if prompt in asked:
            voted, lost = voted + votes, lost + dropouts
    if lost > spare * (voted + lost):
        fact = f"the judge gave no verdict in {lost:,} of {voted + lost:,} tries; "
        fact += "`arena judge` says how to ask again"
        yield Note(fact, code="items_unjudged", count=lost)


def _by_position(own: pd.DataFrame, spare: float) -> Iterator[Note]:
    """A judge that follows the order gives ties, which draw any gap to within the margin.

    Ties on which both orders agree say nothing of how it chooses.
    """
    if "orders" not in own or own.empty:
        return
    by_place = own["orders"].isin(["first", "second"])
    level = own["orders"].isin(["agree"]) & own["winner"].isin(["tie"])
    share, ties = (np.average(marks, weights=vote_counts(own)) for marks in (by_place, level))
    if share > 0.5 or share > max((1 - ties) / 2, spare):
        fact = f"in {share:.0%} of its votes the judge chose by position, which hides any gap"
        yield Note(fact, code="judged_by_position", share=share)
