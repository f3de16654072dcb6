"""Facts about the whole arena, each a JSON value under a key."""

import json
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from arena.store.tables import settings

CLOSED = "closed"
"""Present while the arena takes no more votes."""

BACKUPS = "backups"
"""A list of the files and folders that backups went to, absolute or from the arena's folder."""

OPERATOR_SECRET = "operator_secret"

_VALUE = select(settings.c.value).where(settings.c.key == bindparam("key"))


def get(connection: Connection, key: str) -> Any:
    found = connection.scalar(_VALUE, {"key": key})
    return None if found is None else json.loads(found)


def put(connection: Connection, key: str, value: object) -> None:
    """``None`` removes the key."""
    connection.execute(settings.delete().where(settings.c.key == key))
    if value is not None:
        connection.execute(settings.insert().values(key=key, value=json.dumps(value)))


_AIM = "aim"
_BASIS = "aim_basis"
"""Apart from the aim, so that a reader need not fetch all the pairs to learn that it has them."""


@dataclass(frozen=True)
class PairTargets:
    goal: str
    contestant_ids: list[int]
    chances: list[list[float]]
    """For each two of the contestants, in either order."""


def computed_from(connection: Connection) -> str | None:
    """Names the votes and the settings from which the aim was last worked out."""
    found: str | None = get(connection, _BASIS)
    return found


def pair_targets(connection: Connection) -> PairTargets | None:
    found = get(connection, _AIM)
    return PairTargets(**found) if found else None


def put_pair_targets(connection: Connection, aim: PairTargets | None, basis: str | None) -> None:
    put(connection, _AIM, aim and vars(aim))
    put(connection, _BASIS, basis)
