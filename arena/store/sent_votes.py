"""Queries for the votes that an application sends. Each runs inside the caller's transaction."""

import time
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, select

from arena.domain import Answer
from arena.store import content, voters
from arena.store.battles import add_criteria, add_turn
from arena.store.imported_texts import WITH_RESPONSES
from arena.store.live_turns import UNBLIND
from arena.store.tables import battles, receipts, text_key, votes

_RECEIPT = select(*receipts.c["digest", "battle_id"]).where(receipts.c.key == bindparam("key"))
_NEW_RECEIPT, _NEW_BATTLE, _NEW_VOTE = receipts.insert(), battles.insert(), votes.insert()


def receipt(connection: Connection, key: str) -> tuple[str | None, int | None] | None:
    """The digest and the battle of the vote with this key. Both are None once it is erased."""
    row = connection.execute(_RECEIPT, {"key": key}).first()
    return (row.digest, row.battle_id) if row else None


def add_receipt(connection: Connection, key: str, digest: str, battle_id: int) -> None:
    connection.execute(_NEW_RECEIPT, {"key": key, "digest": digest, "battle_id": battle_id})


def source(connection: Connection, name: str) -> int:
    known = content.source_id(connection, text_key(name))
    return known or content.add_source(connection, name, text_key(name), WITH_RESPONSES)


def add(
    connection: Connection,
    battle: Mapping[str, object],
    responses: Sequence[int],
    answer: Answer,
    *,
    blind: bool,
) -> int:
    """Store a battle that was held elsewhere, with its vote. Returns the battle's id."""
    battle = {**battle, "state": "voted" if blind else UNBLIND}
    battle_id: int = connection.execute(_NEW_BATTLE, battle).inserted_primary_key[0]  # type: ignore[index]
    if responses:
        add_turn(connection, battle_id, 1, *responses)
    vote = {"battle_id": battle_id, "winner": answer.choice, "strength": answer.strength}
    vote_id = connection.execute(_NEW_VOTE, vote | {"time": time.time()}).inserted_primary_key[0]  # type: ignore[index]
    add_criteria(connection, battle_id, answer.criteria)
    if blind and isinstance(voter_id := battle["voter_id"], int):
        voters.count_vote(connection, voter_id, vote_id)
    return battle_id
