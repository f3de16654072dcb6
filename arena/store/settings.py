"""The settings table: facts about the whole arena, each a JSON value under a key."""

import json
import secrets
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from arena.store.engine.database import Database
from arena.store.tables import settings

CLOSED = "closed"
"""Present while the arena takes no more votes, as it has a verdict."""

CLOSED_BY_OPERATOR = "closed_by_operator"
"""The time at which the operator closed the study, until they reopen it."""

PAUSED = "paused"
"""The time at which the operator paused voting, until they resume it. A pause ends nothing."""

LAST_SAVE = "settings_saved"
"""A new mark for each save of ``arena.toml`` from the browser, which every server follows."""

BACKUPS = "backups"
"""A list of the files and folders that backups went to, absolute or from the arena's folder."""

_OPERATOR_SECRET, API_TOKEN = "operator_secret", "api_token"
"""They live in the database, so that processes and restarts share them."""

_SIGNED_OUT = "operator_signed_out"
"""The sessions that were signed out, each with the time at which its cookie expires anyway."""

_TARGETS = "aim"
_COMPUTED_FROM = "aim_basis"
"""A key of its own, so that a reader can tell that the targets are unchanged without them."""

_VALUE = select(settings.c.value).where(settings.c.key == bindparam("key"))


@dataclass(frozen=True)
class PairTargets:
    """The probabilities with which pairs should be drawn to reach the study's goal."""

    goal: str
    contestant_ids: list[int]
    chances: list[list[float]]
    """For each two of the contestants, in either order."""


def get(connection: Connection, key: str) -> Any:
    found = connection.scalar(_VALUE, {"key": key})
    return None if found is None else json.loads(found)


def put(connection: Connection, key: str, value: object) -> None:
    """``None`` removes the key."""
    connection.execute(settings.delete().where(settings.c.key == key))
    if value is not None:
        connection.execute(settings.insert().values(key=key, value=json.dumps(value)))


def computed_from(connection: Connection) -> str | None:
    """A fingerprint of the votes and settings from which the pair targets were computed."""
    found: str | None = get(connection, _COMPUTED_FROM)
    return found


def pair_targets(connection: Connection) -> PairTargets | None:
    found = get(connection, _TARGETS)
    return PairTargets(**found) if found else None


def put_pair_targets(
    connection: Connection, targets: PairTargets | None, basis: str | None
) -> None:
    put(connection, _TARGETS, targets and vars(targets))
    put(connection, _COMPUTED_FROM, basis)


def stored_secret(db: Database, key: str = _OPERATOR_SECRET) -> str | None:
    with db.read() as connection:
        secret: str | None = get(connection, key)
    return secret


def operator_secret(db: Database, *, new: bool = False) -> str:
    """Made when it is first asked for. A ``new`` one signs everybody out."""
    return _secret(db, _OPERATOR_SECRET, new=new)


def api_token(db: Database, *, new: bool = False) -> str:
    """Made when it is first asked for, which turns the API on."""
    return _secret(db, API_TOKEN, new=new)


def _secret(db: Database, key: str, *, new: bool) -> str:
    with db.write() as connection:
        secret = None if new else get(connection, key)
        if secret is None:
            secret = secrets.token_hex(20)
            put(connection, key, secret)
    return str(secret)


def sign_out(db: Database, session: str, expires_at: float) -> None:
    with db.write() as connection:
        earlier = get(connection, _SIGNED_OUT) or {}
        unexpired = {name: end for name, end in earlier.items() if end > time.time()}
        put(connection, _SIGNED_OUT, unexpired | {session: expires_at})


def is_signed_out(db: Database, session: str) -> bool:
    with db.read() as connection:
        return session in (get(connection, _SIGNED_OUT) or {})
