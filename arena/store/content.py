"""Prompts, responses, voters and sources: bulk reads and writes, in the caller's transaction."""

import json
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import JSON, Connection, Table, bindparam, func, select

from arena.domain import SENT_BY_PEOPLE
from arena.store.engine.database import Database
from arena.store.engine.transfer import insert_columns
from arena.store.tables import (
    battles,
    contestants,
    prompts,
    responses,
    sources,
    text_key,
    voters,
    votes,
)
from arena.store.voters import clear_vote_counts
from ratings.internal import STYLES, Note, style_counts

VOTES, OLDER_VOTES = "table of votes", "votes"
"""The kinds of a source of votes. The first release gave the second, and read less from a file."""


_ROWS_AT_ONCE = 50_000
_RECORDS_AT_ONCE = 2_000


@dataclass
class StoredPrompt:
    text_key: str | None = None
    outside_id: str | None = None
    text: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    id: int = 0
    """0 until it is saved."""
    follow_ups: list[str] | None = None
    media_id: int | None = None

    @property
    def turns(self) -> list[str]:
        return [] if self.text is None else [self.text, *(self.follow_ups or ())]


@dataclass
class StoredResponse:
    prompt_id: int
    contestant_id: int
    source_id: int | None
    text: str
    status: str = "pool"
    attributes: dict[str, Any] = field(default_factory=dict)
    id: int = 0
    follow_ups: list[str] | None = None
    media_id: int | None = None

    @property
    def turns(self) -> list[str]:
        return [self.text, *(self.follow_ups or ())]


@dataclass
class StoredVoter:
    outside_id: str | None
    attributes: dict[str, Any] = field(default_factory=dict)
    created_at: float = field(default_factory=time.time)
    id: int = 0


StoredContent = StoredPrompt | StoredResponse | StoredVoter
_TABLES = {StoredPrompt: prompts, StoredResponse: responses, StoredVoter: voters}
_PROMPTS_AFTER = (
    select(*prompts.c[*StoredPrompt.__dataclass_fields__])
    .where(prompts.c.id > bindparam("after"))
    .order_by(prompts.c.id)
)


def source_name(connection: Connection, sha256: str) -> str | None:
    """The name under which these bytes were imported before."""
    name: str | None = connection.scalar(select(sources.c.name).where(sources.c.sha256 == sha256))
    return name


def source_id(connection: Connection, sha256: str, kind: str | None = None) -> int | None:
    query = select(sources.c.id).where(sources.c.sha256 == sha256)
    number: int | None = connection.scalar(query.where(sources.c.kind == kind) if kind else query)
    return number


def cast_here(connection: Connection, source_ids: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which votes people cast under this arena's rules: on its page, or in an application."""
    return np.isin(source_ids, [0, source_id(connection, text_key(SENT_BY_PEOPLE)) or 0])


def update_source(connection: Connection, number: int, **values: Any) -> None:
    connection.execute(sources.update().where(sources.c.id == number).values(**values))


def source_ids(connection: Connection, kind: str) -> list[int]:
    return list(connection.scalars(select(sources.c.id).where(sources.c.kind == kind)))


def source_names(connection: Connection) -> dict[int, str]:
    return {row.id: row.name for row in connection.execute(select(sources.c.id, sources.c.name))}


def add_source(
    connection: Connection, name: str, sha256: str, kind: str, *, simulated: bool = False
) -> int:
    values = {"name": name, "sha256": sha256, "kind": kind, "simulated": simulated}
    new = sources.insert().values(**values, created_at=time.time())
    return int(connection.execute(new.returning(sources.c.id)).scalar_one())


def contestant_ids(connection: Connection, names: Iterable[str] = ()) -> dict[str, int]:
    """The id of every contestant by name, after adding any of these that are new."""
    query = select(contestants.c.name, contestants.c.id).order_by(contestants.c.id)
    known = set(connection.scalars(query))
    if new := [{"name": name} for name in dict.fromkeys(names) if name not in known]:
        connection.execute(contestants.insert(), new)
    return {row.name: row.id for row in connection.execute(query)}


def contestant_names(connection: Connection) -> dict[int, str]:
    return {number: name for name, number in contestant_ids(connection).items()}


def all_prompts(connection: Connection, *, after: int = 0) -> list[StoredPrompt]:
    return [StoredPrompt(*row) for row in connection.execute(_PROMPTS_AFTER, {"after": after})]


def prompt_attributes(connection: Connection, prompt_id: int) -> dict[str, Any]:
    return connection.scalar(select(prompts.c.attributes).where(prompts.c.id == prompt_id)) or {}


def prompt_attribute_names(connection: Connection) -> list[str]:
    """Those of the prompts that have a response in the pool."""
    pooled = select(responses.c.prompt_id).where(responses.c.status == "pool")
    found = connection.scalars(select(prompts.c.attributes).where(prompts.c.id.in_(pooled)))
    return sorted({name for attributes in found for name in attributes or ()})


def conversation_ids(connection: Connection) -> set[int]:
    """The prompts that have more than one turn."""
    return set(connection.scalars(select(prompts.c.id).where(prompts.c.follow_ups.is_not(None))))


def all_responses(connection: Connection, *, imported: bool = False) -> list[StoredResponse]:
    """Those that came with imported votes may be very many, and are added only if asked for."""
    return _all(connection, StoredResponse, *[responses.c.status != "imported"] * (not imported))


def all_voters(connection: Connection) -> list[StoredVoter]:
    return _all(connection, StoredVoter)


def _all(connection: Connection, kind: Any, *conditions: Any) -> list[Any]:
    table = _TABLES[kind]
    query = select(*table.c[*kind.__dataclass_fields__]).where(*conditions).order_by(table.c.id)
    return [kind(*row) for row in connection.execute(query)]


def save(connection: Connection, records: Sequence[StoredContent]) -> None:
    """Store records of one kind: update those that have an id, and give the others one."""
    if not records:
        return
    table = _TABLES[type(records[0])]
    records = list({id(record): record for record in records}.values())
    if stored := [_values(record) | {"which": record.id} for record in records if record.id]:
        connection.execute(table.update().where(table.c.id == bindparam("which")), stored)
    new = [record for record in records if not record.id]
    if len(new) == 1:  # a third of the queries
        new[0].id = connection.execute(table.insert(), _values(new[0])).inserted_primary_key[0]  # type: ignore[index]
    elif new:
        last = _last_id(connection, table)
        for start in range(0, len(new), _RECORDS_AT_ONCE):
            _insert_records(connection, table, new[start : start + _RECORDS_AT_ONCE])
        for record, new_id in zip(new, _new_ids(connection, table, last, len(new)), strict=True):
            record.id = new_id


def _values(record: StoredContent) -> dict[str, Any]:
    values = {name: value for name, value in vars(record).items() if name != "id"}
    if isinstance(record, StoredResponse):
        totals = map(sum, zip(*map(style_counts, record.turns), strict=True))
        values.update(zip(STYLES, totals, strict=True))
    return values


def _insert_records(connection: Connection, table: Table, records: Sequence[StoredContent]) -> None:
    rows = [_values(r) if isinstance(r, StoredResponse) else vars(r) for r in records]
    columns = {}
    for name in rows[0].keys() - {"id"}:
        values = [row[name] for row in rows]
        if values.count(None) < len(values):
            columns[name] = values
            if name == "text":  # SQLite leaves a UTF-8 copy inside each string that it is given
                columns[name] = [text and text.encode().decode() for text in values]
            if isinstance(table.c[name].type, JSON):
                columns[name] = [
                    v if v is None else "{}" if v == {} else json.dumps(v) for v in values
                ]
    insert_columns(connection, table, columns)


def add_votes(
    connection: Connection, rows: pd.DataFrame, stored: Callable[[int], None]
) -> NDArray[np.int64]:
    """Store a battle and its vote for each row. Columns are theirs; attributes are JSON text.

    ``stored`` is told the number of rows so far. Returns the battles' ids.
    """
    added = np.zeros(len(rows), np.int64)
    of_battle = [name for name in rows.columns if name in battles.c]
    # Sorting all the voters once is several times quicker than finding a place for each.
    mostly_new = len(rows) > max(_ROWS_AT_ONCE, _last_id(connection, battles))
    # In PostgreSQL, dropping an index would keep every reader out until the end.
    rebuilt = battles.indexes if mostly_new and connection.dialect.name == "sqlite" else set()
    for index in rebuilt:
        index.drop(connection)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows.iloc[start : start + _ROWS_AT_ONCE]
        last = _last_id(connection, battles)
        _insert(connection, battles, part[of_battle], state="voted", revealed=False)
        ids = _new_ids(connection, battles, last, len(part))
        _insert(connection, votes, part.drop(columns=of_battle).assign(battle_id=ids))
        added[start : start + len(part)] = ids
        stored(start + len(part))
    for index in rebuilt:
        index.create(connection)
    clear_vote_counts(connection)
    return added


def _insert(connection: Connection, table: Table, rows: pd.DataFrame, **fixed: str | bool) -> None:
    columns = {
        name: rows[name].to_numpy(object, na_value=None).tolist()  # type: ignore[call-overload]
        for name in rows.columns
        if rows[name].notna().any()
    }
    insert_columns(connection, table, columns, **fixed)


# The database chooses ids, so that its sequences stay right. There is one writer at a time.
def _last_id(connection: Connection, table: Table) -> int:
    return int(connection.scalar(select(func.max(table.c.id))) or 0)


def _new_ids(connection: Connection, table: Table, last: int, added: int) -> Sequence[int]:
    if _last_id(connection, table) == last + added:
        return range(last + 1, last + added + 1)
    query = select(table.c.id).where(table.c.id > last).order_by(table.c.id)
    return connection.scalars(query).all()


def simulated_ids(connection: Connection) -> list[int]:
    return list(connection.scalars(select(sources.c.id).where(sources.c.simulated)))


def any_simulated(db: Database) -> bool:
    with db.read() as connection:
        return bool(simulated_ids(connection))


def never_stored(connection: Connection, among: Collection[int] | None = None) -> Counter[str]:
    """How many votes the imports left out, by reason."""
    query = select(sources.c.left_out).where(sources.c.left_out.is_not(None))
    query = query if among is None else query.where(sources.c.id.in_(among))
    totals = sum(map(Counter, connection.scalars(query.order_by(sources.c.id))), Counter[str]())
    return Counter({Note(why, code="not_imported", reason=why): n for why, n in totals.items()})
