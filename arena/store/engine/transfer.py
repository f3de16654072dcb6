"""Bulk reads and inserts, and copying every row into another database under the same ids."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import JSON, Connection, LargeBinary, MetaData, String, Table, cast, func, select

from arena.errors import StorageError
from arena.store.tables import Row, settings

Ids = NDArray[np.int64]
Batch = tuple[Table, dict[str, Sequence[Any]]]

_ROWS_AT_ONCE = 5_000
_IDS_AT_ONCE = 5_000
_FIRST_SETTINGS = {"signing_key", "edition"}
_ROWS_A_STATEMENT = 1_000


def id_batches(ids: Iterable[int]) -> Iterator[list[int]]:
    """The distinct ids in order, in lists short enough for one statement's ``IN``."""
    wanted = sorted({*map(int, ids)})
    return (wanted[start : start + _IDS_AT_ONCE] for start in range(0, len(wanted), _IDS_AT_ONCE))


def fetch_array(
    connection: Connection, query: Any, kinds: list[tuple[str, str]]
) -> NDArray[np.void]:
    """From the driver's cursor into an array, with no row objects in between."""
    with connection.execute(query) as result:
        cursor: Any = result.cursor
        return np.fromiter(cursor, kinds)


def insert_columns(
    connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]], **fixed: str | bool
) -> None:
    """Insert rows in bulk. JSON comes as text; ``fixed`` values are ours, alike in every row."""
    quote = connection.dialect.identifier_preparer.quote
    into = f"{quote(table.name)} ({', '.join(map(quote, [*columns, *fixed]))})"
    if connection.dialect.name == "postgresql":
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as stream:
            for values in zip(*columns.values(), strict=True):
                stream.write_row((*values, *fixed.values()))
        return
    width = len(columns)
    row = f"({', '.join([*'?' * width, *map(repr, fixed.values())])})"
    cells: list[Any] = [None] * sum(map(len, columns.values()))
    for position, column in enumerate(columns.values()):
        cells[position::width] = column
    for start in range(0, len(cells), _ROWS_A_STATEMENT * width):
        part = tuple(cells[start : start + _ROWS_A_STATEMENT * width])
        rows = ", ".join([row] * (len(part) // width))
        connection.exec_driver_sql(f"INSERT INTO {into} VALUES {rows}", part)


def counts(connection: Connection) -> dict[str, int]:
    return {
        table.name: connection.execute(select(func.count()).select_from(table)).scalar_one()
        for table in Row.metadata.sorted_tables
    }


def is_blank(connection: Connection) -> bool:
    """Whether it is as the migrations left it."""
    keys = set(connection.scalars(select(settings.c.key)))
    return keys <= _FIRST_SETTINGS and sum(counts(connection).values()) == len(keys)


def batches(
    connection: Connection, described: MetaData = Row.metadata, without: Collection[str] = ()
) -> Iterator[Batch]:
    """All rows in batches, each after those that it refers to. JSON stays text."""
    for table in (table for table in described.sorted_tables if table.name not in without):
        columns = [cast(c, String) if isinstance(c.type, JSON) else c for c in table.c]
        query = select(*columns).order_by(*table.primary_key)
        # An image or a sound may be as large as a whole batch of other rows.
        size = 1 if any(isinstance(c.type, LargeBinary) for c in table.c) else _ROWS_AT_ONCE
        with connection.execute(query.execution_options(yield_per=size)) as result:
            for rows in result.partitions():
                yield table, dict(zip(table.c.keys(), zip(*rows, strict=True), strict=True))


def fill(connection: Connection, content: Iterable[Batch], expected: dict[str, int]) -> None:
    """Write into a blank database, inside the caller's transaction."""
    connection.execute(settings.delete())
    for table, columns in content:
        insert_columns(connection, table, columns)
    for name, found in counts(connection).items():
        if found != expected[name]:
            raise StorageError(
                f"The copy of the table '{name}' had {found:,} rows, not {expected[name]:,}, so "
                "nothing was kept. Run `arena check` on the original.",
                code="incomplete_copy",
                table=name,
            )
    if connection.dialect.name == "postgresql":
        _advance_sequences(connection)


def _advance_sequences(connection: Connection) -> None:
    for table in Row.metadata.sorted_tables:
        if "id" in table.c:
            sequence = func.pg_get_serial_sequence(table.name, "id")
            following = func.coalesce(func.max(table.c.id), 0) + 1
            connection.execute(select(func.setval(sequence, following, False)))
