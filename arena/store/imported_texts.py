"""The texts that came with imported votes. Each function runs inside the caller's transaction.

Their responses have the status ``imported`` and their prompts have no ``text_key``, which keeps
both out of the pool.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, bindparam, case, select, union

from arena.store.content import StoredResponse, source_ids
from arena.store.engine.transfer import insert_columns
from arena.store.tables import battles, prompts, responses, sources, text_key, turns, voters
from arena.text import comparable

IMPORTED = "imported"
SHARED = "pool", "unblind", IMPORTED
"""The statuses of the responses that a vote's own may turn out to be."""
WITH_RESPONSES = "votes and responses"
"""The kind of source that is a plain table of votes with columns for the responses."""

ResponseKey = tuple[int, int, str, int | None]
"""A response's identity: its prompt, its contestant, a hash of how it reads, and its media."""

_ROWS_AT_ONCE = 1_000
_ALIKE = select(*responses.c["id", "text", "follow_ups", "status"]).where(
    *(responses.c[name] == bindparam(name) for name in ("prompt_id", "contestant_id", "length")),
    responses.c.media_id.is_(None),
)


def response_key(response: StoredResponse) -> ResponseKey:
    later = filter(None, response.follow_ups or ())
    text = text_key(*map(comparable, (response.text, *later)))
    return response.prompt_id, response.contestant_id, text, response.media_id


def response_ids(connection: Connection, *statuses: str) -> dict[ResponseKey, int]:
    """The id of each text response with one of these statuses. The texts are not held in memory."""
    query = select(*responses.c["id", "prompt_id", "contestant_id", "text", "follow_ups"])
    query = query.where(responses.c.status.in_(statuses), responses.c.media_id.is_(None))
    query = query.order_by(responses.c.id)
    ids: dict[ResponseKey, int] = {}
    with connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as rows:
        for number, prompt, contestant, text, later in rows:
            response = StoredResponse(prompt, contestant, None, text, follow_ups=later)
            ids.setdefault(response_key(response), number)
    return ids


def response_id(connection: Connection, response: StoredResponse) -> int:
    """The id of one text response, or 0 if it is not stored. Only those of its length are read."""
    key, length = response_key(response), sum(len(text.strip()) for text in response.turns)
    alike = {"prompt_id": response.prompt_id, "contestant_id": response.contestant_id}
    for number, text, later, status in connection.execute(_ALIKE, alike | {"length": length}).all():
        if status in SHARED and response_key(replace(response, text=text, follow_ups=later)) == key:
            return int(number)
    return 0


def add_turns(connection: Connection, rows: Sequence[tuple[int, int, int]]) -> None:
    """Store which two responses were judged, from rows of (battle, response A, response B)."""
    if rows:
        names = "battle_id", "response_a_id", "response_b_id"
        columns = dict(zip(names, zip(*rows, strict=True), strict=True))
        insert_columns(connection, turns, {**columns, "number": [1] * len(rows)})


def battles_with_texts(connection: Connection) -> list[int]:
    return list(connection.scalars(select(turns.c.battle_id)))


def forgotten_battles(connection: Connection) -> list[int]:
    """The battles of forgotten voters, which must not get their texts again."""
    query = select(battles.c.id).join(voters).where(voters.c.forgotten_at.is_not(None))
    return list(connection.scalars(query))


def add_items(connection: Connection, items: Mapping[int, str]) -> None:
    """Give these battles their items, unless they have one."""
    change = battles.update().where(battles.c.id == bindparam("battle"), battles.c.item.is_(None))
    if items:
        connection.execute(change, [{"battle": b, "item": item} for b, item in items.items()])


def text_columns(connection: Connection) -> list[Any]:
    """The battle, the prompt and the three texts of each vote from a plain table that had them.

    The prompt's text is given only where the vote names the prompt by an id.
    """
    if not source_ids(connection, WITH_RESPONSES):
        return []
    a, b = responses.alias(), responses.alias()
    by_id = select(prompts.c.id).where(prompts.c.outside_id.is_not(None))
    asked = case((battles.c.prompt_id.in_(by_id), prompts.c.text))
    query = (
        select(battles.c.id, prompts.c.id, asked, a.c.text, b.c.text)
        .select_from(battles.join(sources).join(turns))
        .join(a, a.c.id == turns.c.response_a_id)
        .join(b, b.c.id == turns.c.response_b_id)
        .join(prompts, prompts.c.id == a.c.prompt_id)
        .where(sources.c.kind == WITH_RESPONSES, a.c.follow_ups.is_(None))
    )
    return list(connection.execute(query))


def erase(connection: Connection, voter_id: int) -> list[int]:
    """Erase the texts that only this voter's imported votes have. Returns the prompts left unused.

    The voter is marked as forgotten already.
    """
    own = select(battles.c.id).where(battles.c.voter_id == voter_id, battles.c.token.is_(None))
    theirs, sides = turns.c.battle_id.in_(own), turns.c["response_a_id", "response_b_id"]
    query = select(responses.c.id, responses.c.prompt_id).where(
        responses.c.status == IMPORTED,
        responses.c.id.in_(union(*(select(side).where(theirs) for side in sides))),
    )
    judged = {row.id: row.prompt_id for row in connection.execute(query)}
    connection.execute(turns.delete().where(theirs))
    if not judged:
        return []
    shown = set(connection.scalars(union(*map(select, sides))))
    if unused := [{"response": number} for number in judged.keys() - shown]:
        connection.execute(
            responses.delete().where(responses.c.id == bindparam("response")), unused
        )
    used = union(
        select(responses.c.prompt_id),
        select(prompts.c.id).where(prompts.c.text_key.is_not(None)),
        select(battles.c.prompt_id).outerjoin(voters).where(voters.c.forgotten_at.is_(None)),
    )
    return sorted({*judged.values()} - {*connection.scalars(used)})
