"""Contestants: a model under one protocol. A changed protocol is a new contestant."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from sqlalchemy import Connection, select

from arena.config import Config
from arena.store.engine.database import mark_changed
from arena.store.tables import battles, contestants, responses

FUNCTION = "function"
"""The key of a Python function's fingerprint in a protocol."""


@dataclass(frozen=True)
class StoredContestant:
    id: int
    name: str
    protocol: dict[str, Any] | None
    """Unknown for a model whose responses or votes were only imported."""
    retired: bool

    @property
    def request_settings(self) -> dict[str, Any] | None:
        """The protocol, if it says how a model was asked. A function's does not."""
        return None if FUNCTION in (self.protocol or {}) else self.protocol


def all_contestants(connection: Connection) -> list[StoredContestant]:
    query = select(*contestants.c[*StoredContestant.__dataclass_fields__])
    return [StoredContestant(*row) for row in connection.execute(query.order_by(contestants.c.id))]


def versions(stored: list[StoredContestant], name: str) -> list[StoredContestant]:
    """The contestants that one name in ``arena.toml`` has stood for, oldest first."""
    by_name = {one.name: one for one in stored}
    found = []
    for number in count(1):
        if (one := by_name.get(_numbered(name, number))) is None:
            break
        found.append(one)
    return found


def enrol(connection: Connection, config: Config) -> dict[str, StoredContestant]:
    """The contestant for each of ``config.endpoints``. Earlier protocols of a name are retired."""
    stored, current = all_contestants(connection), {}
    for name, model in config.models.items():
        earlier = versions(stored, name)
        if name in config.endpoints:
            current[name] = _match_or_add(connection, name, model.protocol(name), earlier)
        latest = current.get(name) or current_version(earlier)
        _retire_others(connection, earlier, None if model.retired else latest)
    return current


def enrol_functions(
    connection: Connection, protocols: Mapping[str, dict[str, Any]]
) -> dict[str, StoredContestant]:
    """As ``enrol``, for contestants that ``arena.toml`` cannot describe."""
    stored, current = all_contestants(connection), {}
    for name, protocol in protocols.items():
        earlier = versions(stored, name)
        current[name] = _match_or_add(connection, name, protocol, earlier)
        _retire_others(connection, earlier, current[name])
    return current


def current_version(found: list[StoredContestant]) -> StoredContestant | None:
    """Of one name's ``versions``, the one that competes, or else the last."""
    return next(reversed([one for one in found if not one.retired] or found), None)


def meant_by(stored: list[StoredContestant], typed: str) -> str:
    """The contestant that a user means: by a name its current version, by ``(v1)`` its first."""
    if found := versions(stored, typed):
        current = current_version(found)
        return current.name if current and found[0].retired else typed
    first = typed.removesuffix(" (v1)")
    return first if versions(stored, first) else typed


def _retire_others(
    connection: Connection, found: list[StoredContestant], kept: StoredContestant | None
) -> None:
    for one in found:
        if one.retired != (retired := kept is None or one.id != kept.id):
            _update(connection, one, retired=retired)


def _match_or_add(
    connection: Connection, name: str, protocol: dict[str, Any], earlier: list[StoredContestant]
) -> StoredContestant:
    for one in earlier:
        if one.protocol is None:
            _update(connection, one, protocol=protocol)
        if one.protocol in (None, protocol):
            return StoredContestant(one.id, one.name, protocol, retired=False)
    if earlier and not _has_competed(connection, last := earlier[-1]):  # still being set up
        _update(connection, last, protocol=protocol)
        return StoredContestant(last.id, last.name, protocol, retired=False)
    name = _numbered(name, len(earlier) + 1)
    new = contestants.insert().values(name=name, protocol=protocol, retired=False)
    number = connection.execute(new.returning(contestants.c.id)).scalar_one()
    return StoredContestant(number, name, protocol, retired=False)


def _has_competed(connection: Connection, one: StoredContestant) -> bool:
    answered = select(responses.c.id).where(responses.c.contestant_id == one.id)
    sides = (battles.c.contestant_a_id == one.id) | (battles.c.contestant_b_id == one.id)
    fought = select(battles.c.id).where(sides, battles.c.state != "failed")
    return any(connection.scalar(query.limit(1)) for query in (answered, fought))


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name} (v{number})"


def _update(connection: Connection, one: StoredContestant, **values: object) -> None:
    connection.execute(contestants.update().where(contestants.c.id == one.id).values(values))
    mark_changed(connection)
