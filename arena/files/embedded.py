"""Tables that embed images or sounds, as Hugging Face's Parquet does in ``struct<bytes, path>``.

Each file is moved to a spool as it is read, and a short text stands for it in the table.
"""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from arena.errors import ArenaError
from arena.files import columns
from arena.files.media_cells import EMBEDDED, Spool, check_media_size
from arena.files.read import TableInput, read_table
from arena.files.table import Table

_ROWS_AT_ONCE = 4
_BUFFER_BYTES = 1 << 20


def with_embedded(source: TableInput, named: Collection[str]) -> TableInput:
    """The source as a table if it embeds files, and otherwise as it is.

    Bare bytes count as files in the columns that are ``named``.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, named) or source
    if isinstance(source, Table):
        return source
    with suppress(OSError, ValueError, pa.ArrowException):  # reading it will say what is wrong
        if Path(source).is_file():
            with Path(source).open("rb") as file:
                is_parquet = file.read(4) == b"PAR1"
            return (is_parquet and _from_parquet(Path(source), named)) or source
    return source


class _EmbeddedFiles:
    def __init__(self, table_name: str) -> None:
        self._name, self._spool = table_name, Spool()
        self._by_hash: dict[str, Callable[[], bytes]] = {}
        self.readers: dict[str, Callable[[], bytes]] = {}

    def cell(self, value: Any, column: str, row: int) -> str:
        """The text for a value. One that has a path and no bytes is that path."""
        name, data = (value.get("path"), value.get("bytes")) if _is_record(value) else (None, value)
        if hasattr(data, "save"):  # one of Pillow's images
            data.save(file := BytesIO(), "TIFF" if data.mode == "CMYK" else "PNG")
            data = file.getvalue()
        if not isinstance(data, bytes):
            return next((str(one) for one in (name, data) if isinstance(one, str | Path)), "")
        self.check_size(len(data), column, f"row {row}")
        sha256 = hashlib.sha256(data).hexdigest()
        if sha256 not in self._by_hash:
            self._by_hash[sha256] = self._spool.keep(data)
        shown = name if isinstance(name, str) and name.isprintable() else ""
        cell = f"{shown or column}{EMBEDDED}{sha256}"
        self.readers[cell] = self._by_hash[sha256]
        return cell

    def check_size(self, size: int, column: str, place: str) -> None:
        try:
            check_media_size(size)
        except ArenaError as error:
            fact = f"{self._name}: a file in {column!r} on {place} {error.fact}"
            values = error.values | {"file": self._name, "place": place, "path": column}
            raise ArenaError(fact, code=error.code, **values) from None


def _is_record(value: object) -> bool:
    return isinstance(value, dict) and "bytes" in value and value.keys() <= {"bytes", "path"}


def _of_votes(headings: Collection[object]) -> bool:
    return not {*columns.MODEL_A, "winner"}.isdisjoint(
        columns.column_name(str(heading)) for heading in headings
    )


def _from_frame(frame: pd.DataFrame, named: Collection[str]) -> Table | None:
    files, changed, found = _EmbeddedFiles("DataFrame"), frame.copy(deep=False), False
    for position, (heading, values) in enumerate(() if _of_votes(frame.columns) else frame.items()):
        if values.dtype.kind != "O" or isinstance(values.dtype, pd.StringDtype):
            continue
        first = next(iter(values.dropna()), None)
        bare = isinstance(first, bytes) and columns.column_name(str(heading)) in named
        if bare or _is_record(first) or type(first).__module__.startswith("PIL."):
            cells = [files.cell(value, str(heading), row) for row, value in enumerate(values, 1)]
            changed.isetitem(position, pd.array(cells, dtype="str"))
            found = True
    return replace(read_table(changed), embedded=files.readers) if found else None


def _from_parquet(path: Path, named: Collection[str]) -> Table | None:
    import pyarrow.parquet as pq  # late, so that other files do not wait for it

    from arena.files.containers.parquet import read_parquet

    with pq.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
        headings = file.schema_arrow.names
        holding = [field.name for field in file.schema_arrow if _holds_files(field, named)]
        if not holding or _of_votes(headings) or len(set(headings)) < len(headings):
            return None
        with pa.memory_map(str(path)) as mapped:
            cells, notes = read_parquet(mapped.read_buffer(), path.name, holding)
        files = _EmbeddedFiles(path.name)
        try:
            given = {name: list(_cells(file, name, files)) for name in holding}
        except (OSError, ValueError, pa.ArrowException):
            message = f"{path.name} is damaged or cut short. Download or save it again."
            raise ArenaError(message, code="damaged_file", file=path.name) from None
    added = pd.DataFrame(given, pd.RangeIndex(1, len(given[holding[0]]) + 1), dtype="str")
    table = read_table(pd.concat([cells, added], axis=1))
    with path.open("rb") as whole:
        sha256 = hashlib.file_digest(whole, "sha256").hexdigest()
    table = replace(table, name=path.name, sha256=sha256, folder=path.parent)
    return replace(table, embedded=files.readers).with_notes(*notes)


def _holds_files(field: pa.Field, named: Collection[str]) -> bool:
    if pa.types.is_struct(field.type):
        return {part.name for part in field.type} in ({"bytes"}, {"bytes", "path"})
    binary = field.type in (pa.binary(), pa.large_binary())
    return binary and columns.column_name(field.name) in named


def _cells(file: Any, column: str, files: _EmbeddedFiles) -> Iterator[str]:
    row = 0
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        parts = map(group.column, range(group.num_columns))
        own = (p for p in parts if p.path_in_schema in (column, f"{column}.bytes"))
        # Before any is unpacked, as a small table may hold a huge run of zeros.
        size = sum(part.total_uncompressed_size for part in own)
        rows = f"row {row + 1}" + " or after" * (group.num_rows > 1)
        files.check_size(size // max(group.num_rows, 1), column, rows)
        for batch in file.iter_batches(_ROWS_AT_ONCE, [number], [column], use_threads=False):
            for value in batch[0].to_pylist():
                row += 1
                yield files.cell(value, column, row)
