"""The arena's own LLM judges, their replies and their votes, in the caller's transaction.

A judge is a source of votes. Like an imported vote, one of its own has no token and no voter.
"""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from arena.domain import Outcome, Reply
from arena.errors import ArenaError
from arena.store import content
from arena.store.tables import battles, judge_replies, judges, responses, text_key, turns, votes
from arena.text import quoted

BY_A_JUDGE: ColumnElement[bool] = func.coalesce(battles.c.source_id, 0).in_(
    select(judges.c.source_id)
)
"""The condition that one of these judges voted on a battle."""

UNREADABLE, FAILED = "unreadable", "failed"
"""These two are stored in place of a verdict."""

Showing = tuple[int, int, str]
"""One call: the responses shown first and second, and the criterion, which may be empty."""


@dataclass(frozen=True)
class StoredJudge:
    source_id: int
    """0 until it is saved."""
    section: str
    name: str
    protocol: dict[str, Any]


def all_judges(connection: Connection) -> list[StoredJudge]:
    query = select(*judges.c[*StoredJudge.__dataclass_fields__]).order_by(judges.c.source_id)
    return [StoredJudge(*row) for row in connection.execute(query)]


def refuse_own_names(
    connection: Connection, configured: Iterable[str], names: Iterable[str], fix: str
) -> None:
    """Refuse votes from outside under the name of one of these judges, or of a version of one."""
    own = {*configured, *(one.section for one in all_judges(connection))}
    for name in names:
        if name in own or re.sub(r"-v[0-9]+$", "", name) in own:
            fact = f"{quoted(name)} names a judge of this arena's own, whose votes stay apart, so "
            fact += f"nothing was stored. {fix}"
            raise ArenaError(fact, code="judge_name_taken", judge=name)


def has_voted(connection: Connection, judge: StoredJudge) -> bool:
    own = judge_replies.c.source_id == judge.source_id, judge_replies.c.battle_id.is_not(None)
    return connection.scalar(select(judge_replies.c.battle_id).where(*own).limit(1)) is not None


def save(connection: Connection, judge: StoredJudge) -> int:
    """Store a judge under its name, and give its source's id.

    A new one takes the place of any of that name, which must not have voted.
    """
    number = connection.scalar(select(judges.c.source_id).where(judges.c.name == judge.name))
    if number is None:
        number = content.add_source(connection, judge.name, text_key("judge", judge.name), "judge")
        connection.execute(judges.insert().values(vars(judge) | {"source_id": number}))
        return number
    if not judge.source_id:
        unused = judge_replies.c.source_id == number, judge_replies.c.battle_id.is_(None)
        connection.execute(judge_replies.delete().where(*unused))
    connection.execute(
        judges.update().where(judges.c.source_id == number).values(protocol=judge.protocol)
    )
    return int(number)


def verdicts(connection: Connection, source_id: int) -> dict[Showing, str]:
    """What came of each call: a verdict, ``unreadable`` or ``failed``."""
    query = select(*judge_replies.c["first_id", "second_id", "metric", "verdict"])
    rows = connection.execute(query.where(judge_replies.c.source_id == source_id))
    return {(first, second, metric): verdict for first, second, metric, verdict in rows}


def usual_output(connection: Connection, source_id: int) -> float | None:
    """The mean tokens of a judge's replies."""
    own = judge_replies.c.source_id == source_id, judge_replies.c.output_tokens > 0
    mean = connection.scalar(select(func.avg(judge_replies.c.output_tokens)).where(*own))
    return None if mean is None else float(mean)


def servers(connection: Connection, source_id: int) -> list[str]:
    """Who has served the replies behind a judge's votes."""
    served = judge_replies.c.served_by
    own = judge_replies.c.source_id == source_id, judge_replies.c.battle_id.is_not(None)
    return sorted(connection.scalars(select(served).where(*own, served.is_not(None)).distinct()))


def votes_and_dropouts(
    connection: Connection, names: list[str], ours: list[int], theirs: list[int]
) -> list[tuple[int, int, int]]:
    """Between two sets of contestants: each prompt, these judges' votes, and their failed tries."""
    first, second = responses.alias(), responses.alias()
    a, b = first.c.contestant_id, second.c.contestant_id
    query = (
        select(
            first.c.prompt_id,
            func.count(judge_replies.c.battle_id.distinct()),
            func.count().filter(judge_replies.c.verdict.in_((UNREADABLE, FAILED))),
        )
        .join_from(judge_replies, judges, judges.c.source_id == judge_replies.c.source_id)
        .join(first, first.c.id == judge_replies.c.first_id)
        .join(second, second.c.id == judge_replies.c.second_id)
        .where(judges.c.name.in_(names))
        .where((a.in_(ours) & b.in_(theirs)) | (a.in_(theirs) & b.in_(ours)))
    )
    return [(*row,) for row in connection.execute(query.group_by(first.c.prompt_id))]


def _of(source_id: int, showing: Showing) -> list[ColumnElement[bool]]:
    key = judge_replies.c["source_id", "first_id", "second_id", "metric"]
    return [column == value for column, value in zip(key, (source_id, *showing), strict=True)]


def verdict_on(connection: Connection, source_id: int, showing: Showing) -> str | None:
    query = select(judge_replies.c.verdict).where(*_of(source_id, showing))
    verdict: str | None = connection.scalar(query)
    return verdict


def put_reply(
    connection: Connection, source_id: int, showing: Showing, verdict: str, reply: Reply
) -> None:
    """Store a reply, in place of any earlier one to the same call."""
    values = dict(zip(("first_id", "second_id", "metric"), showing, strict=True))
    kept = "text", "input_tokens", "output_tokens", "cost", "served_by"
    row = values | {name: getattr(reply, name) for name in kept}
    row |= {"source_id": source_id, "verdict": verdict, "created_at": time.time()}
    connection.execute(judge_replies.delete().where(*_of(source_id, showing)))
    connection.execute(judge_replies.insert(), row)


def add_vote(
    connection: Connection,
    source_id: int,
    showing: Showing,
    prompt_id: int,
    winner: Outcome,
    attributes: Mapping[str, str],
) -> None:
    """Store the vote that the replies in both orders make, on the sides of ``showing``."""
    (a, b, metric), now = showing, time.time()
    sides = {
        f"contestant_{side}_id": select(responses.c.contestant_id)
        .where(responses.c.id == response)
        .scalar_subquery()
        for side, response in (("a", a), ("b", b))
    }
    new = battles.insert().values(
        **sides, prompt_id=prompt_id, source_id=source_id, mode="pool", attributes=dict(attributes)
    )
    battle = connection.execute(new.returning(battles.c.id)).scalar_one()
    shown = {"battle_id": battle, "number": 1, "response_a_id": a, "response_b_id": b}
    connection.execute(turns.insert(), shown)
    connection.execute(votes.insert(), {"battle_id": battle, "winner": winner, "time": now})
    for order in (showing, (b, a, metric)):
        own = judge_replies.update().where(*_of(source_id, order))
        connection.execute(own.values(battle_id=battle))
