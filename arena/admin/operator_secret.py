"""The operator's secret. It lives in the database, so that processes and restarts share it."""

import secrets

from arena.store import settings
from arena.store.engine.database import Database


def stored_secret(db: Database) -> str | None:
    with db.read() as connection:
        secret: str | None = settings.get(connection, settings.OPERATOR_SECRET)
    return secret


def operator_secret(db: Database, *, new: bool = False) -> str:
    """Made when it is first asked for. A ``new`` one signs everybody out."""
    with db.write() as connection:
        secret = None if new else settings.get(connection, settings.OPERATOR_SECRET)
        if secret is None:
            secret = secrets.token_hex(20)
            settings.put(connection, settings.OPERATOR_SECRET, secret)
    return str(secret)
