"""Parquet reader. Every value becomes text, and lists and structures become JSON."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from arena.errors import ArenaError
from arena.files import options
from arena.files.containers.json import text_column
from arena.files.containers.pieces import LARGE_BYTES
from arena.files.options import THREADS
from ratings.internal import Note

_BATCH_BYTES = 50_000_000


def read_parquet(
    data: bytes, name: str, apart: Collection[str] = ()
) -> tuple[pd.DataFrame, list[Note]]:
    """The cells, indexed by row, and notes on columns passed over. Those ``apart`` are not read."""
    try:
        return _cells(_load(data, name, apart), name)
    except RecursionError:
        raise options.too_deep(name) from None
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        message = (
            f"{name} starts as Parquet, but is damaged or cut short. Download or save it again."
        )
        raise ArenaError(message, code="damaged_file", file=name) from None


def _load(data: bytes, name: str, apart: Collection[str]) -> pa.Table:
    plain = pq.ParquetFile(pa.BufferReader(data))
    about = plain.metadata
    options.check_shape(name, about.num_rows, len(plain.schema_arrow))
    options.check_unpacked(name, size := stated_size(plain, apart))
    # Text that could unpack to a great size stays packed until that size is known.
    packed = _may_unpack_large(data, about, apart)  # only those: reading ids packed is slow
    file = pq.ParquetFile(pa.BufferReader(data), metadata=about, read_dictionary=packed)
    unread = {_unread(plain), *apart} - {None}
    wanted = [name for name in plain.schema_arrow.names if name not in unread] if unread else None
    if size > LARGE_BYTES and about.num_rows and not packed:
        table = _in_batches(file, wanted, 1 + about.num_rows * _BATCH_BYTES // size)
    else:
        table = file.read(wanted, use_threads=False)
    chunks = (chunk for column in table.columns for chunk in column.chunks)
    options.check_unpacked(name, sum(map(_unpacked_size, chunks)))
    return table


def _in_batches(file: pq.ParquetFile, wanted: list[str] | None, rows: int) -> pa.Table:
    """Read whole, a column is copied as it grows, and Arrow keeps the room that it has left."""
    batches = []
    for batch in file.iter_batches(rows, columns=wanted, use_threads=False):
        batches.append(batch)
        pa.default_memory_pool().release_unused()
    return pa.Table.from_batches(batches)


def _unread(file: pq.ParquetFile) -> str | None:
    """The column in which LMArena repeats both conversations, and which is half of the file."""
    nested = {field.name for field in file.schema_arrow if pa.types.is_nested(field.type)}
    repeated = {"conversation_a", "conversation_b", "full_conversation"} <= nested
    return "full_conversation" if repeated else None


def stated_size(file: pq.ParquetFile, apart: Collection[str] = ()) -> int:
    """What the file says that the columns which are read unpack to."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    unread = {_unread(file), *apart}
    parts = (group.column(index) for group in groups for index in range(group.num_columns))
    read = (part for part in parts if part.path_in_schema.partition(".")[0] not in unread)
    return sum(part.total_uncompressed_size for part in read)


def _may_unpack_large(data: bytes, about: pq.FileMetaData, apart: Collection[str]) -> list[str]:
    """The columns whose longest repeated text, in every row, would be a large part of the limit."""
    groups = [about.row_group(group) for group in range(about.num_row_groups)]
    paths = []
    for index in range(about.num_columns):
        column, parts = about.schema.column(index), [group.column(index) for group in groups]
        if column.path.partition(".")[0] in apart:
            continue
        encodings = "".join(encoding for part in parts for encoding in part.encodings)
        if column.physical_type != "BYTE_ARRAY" or "DICT" not in encodings or "DELTA" in encodings:
            continue
        file = pq.ParquetFile(pa.BufferReader(data), metadata=about, read_dictionary=[column.path])
        most = sum(
            part.num_values * _longest(file, group, column.path)
            for group, part in enumerate(parts)
            if part.num_values
        )
        if most > options.MAX_FILE_BYTES / about.num_columns:
            paths.append(column.path)
    return paths


def _longest(file: pq.ParquetFile, group: int, path: str) -> int:
    """The longest text. The first row of a group brings the group's whole dictionary with it."""
    first = next(file.iter_batches(1, [group], [path], use_threads=False))
    if first.num_columns == 1 and pa.types.is_dictionary(first[0].type):
        return pc.max(pc.binary_length(first[0].dictionary)).as_py() or options.MAX_CELL_BYTES
    return options.MAX_CELL_BYTES


def _unpacked_size(values: pa.Array) -> int:
    if pa.types.is_dictionary(values.type) and _is_text_or_bytes(values.type.value_type):
        return int(pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0)
    if pa.types.is_struct(values.type):
        return sum(map(_unpacked_size, values.flatten()))
    return _unpacked_size(values.values) if pa.types.is_nested(values.type) else values.nbytes


def _is_text_or_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _cells(table: pa.Table, name: str) -> tuple[pd.DataFrame, list[Note]]:
    headings, columns, notes = [], [], []
    with ThreadPoolExecutor(THREADS) as pool:
        texts = [pool.submit(_as_text, values) for values in table.columns]
    for heading, text in zip(table.column_names, texts, strict=True):
        if heading.startswith("__index_level_"):  # the row numbers that pandas saves
            continue
        try:
            columns.append(text.result())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            fact = f"{name}: column {heading[:60]!r} is not text and was passed over."
            notes.append(Note(fact, code="column_not_text", file=name, column=heading))
        else:
            headings.append(heading)
    cells = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(len(table)), copy=False)
    return cells.set_axis(headings, axis=1).set_axis(pd.RangeIndex(1, len(table) + 1)), notes


def _as_text(values: pa.ChunkedArray) -> "pd.Series[str]":
    if pa.types.is_nested(values.type) or values.type == pa.uuid():
        items = values.to_pylist()
        return text_column(items if values.type != pa.uuid() else [i and str(i) for i in items])
    chunks = [_to_text(chunk) for chunk in values.chunks]
    texts = pa.chunked_array(chunks, pa.large_string())
    return pd.Series(texts.fill_null("") if texts.null_count else texts, dtype="str")


def _to_text(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return _to_text(values.dictionary).take(values.indices)
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    elif pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("us", values.type.tz), safe=False)
    elif pa.types.is_duration(values.type):
        microseconds = values.cast(pa.duration("us"), safe=False).cast(pa.int64())
        values = pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
    texts = values.cast(pa.large_string())
    if not _is_text_or_bytes(values.type):
        return texts
    content = texts.buffers()[2]
    if content is not None and not np.frombuffer(content, np.uint8).all():
        return pc.replace_substring(texts, "\0", "\ufffd")
    return texts
