"""Table writers. What they write is safe to open in a spreadsheet, and never half written."""

import contextlib
import errno
import io
import json
import math
import os
import secrets
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from arena.errors import ArenaError
from arena.files.containers.csv import FORMULA_START

MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767
_EXACT_INTEGERS = 10**15
_ARENA_FILES = ("arena.toml", "arena.db", "arena.db-wal", "arena.db-shm", "arena.db-journal")


class Encoder(Protocol):
    def __call__(self, frame: pd.DataFrame, notes: Sequence[str] = ()) -> bytes: ...


def write_atomically(path: str | Path, data: bytes | Callable[[IO[bytes]], object]) -> None:
    """Write a file whole or not at all. An earlier file of that name survives a failure.

    ``data`` may be a function that writes to the open file, if it is too much to hold.
    """
    target = Path(os.path.realpath(path))
    if target.name.lower() in _ARENA_FILES and os.path.exists(target.with_name("arena.toml")):  # noqa: PTH110
        message = f"{path} is part of an arena, so it was not replaced. Choose another name."
        raise ArenaError(message, code="arena_file_protected", file=str(path))
    replace_atomically(path, data)


def replace_atomically(path: str | Path, data: bytes | Callable[[IO[bytes]], object]) -> None:
    """``write_atomically`` for a path that no user chose, which may be one of an arena's own."""
    write = (lambda file: file.write(data)) if isinstance(data, bytes) else data
    target = Path(os.path.realpath(path))
    draft = target.parent / f".arena-{secrets.token_hex(8)}.tmp"
    try:
        if Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as file:  # a pipe or a device must not be replaced
                write(file)
            return
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            write(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except FileNotFoundError:
        message = f"Cannot write {path}: its folder does not exist. Create it."
        raise ArenaError(message, code="no_such_folder", file=str(path)) from None
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "make room on the disk" if full else "close the program that has this one open"
        message = f"Cannot write {path}: {error.strerror}. Choose another file, or {fix}."
        raise ArenaError(message, code="cannot_write_file", file=str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """UTF-8 CSV without the index. Text that a spreadsheet would run gets an apostrophe first."""
    header = ",".join(_csv_cells(pd.Series(frame.columns, dtype="str")).to_pylist())
    columns = [_csv_cells(frame.iloc[:, index]) for index in range(frame.shape[1])]
    comma = pa.scalar(",", pa.large_string())
    rows = pc.binary_join_element_wise(*columns, comma).to_pylist() if columns else []
    return "\n".join([header, *rows, ""]).encode()


def _csv_cells(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy()
        cells = _csv_cells(pd.Series(values.cat.categories))
        return cells.take(pa.array(codes, mask=codes < 0)).fill_null("")
    if values.dtype.kind in "iufb":
        return pa.array(values, from_pandas=True).cast(pa.large_string()).fill_null("")
    texts = _iso_times(values) if values.dtype.kind == "M" else values
    if texts.dtype == object:
        texts = texts.map(
            lambda v: json.dumps(v, ensure_ascii=False) if isinstance(v, list | tuple | dict) else v
        )
    texts = texts.astype("str").fillna("")
    risky = texts.str.match(FORMULA_START)
    if values.dtype == object:
        risky &= ~values.map(lambda value: isinstance(value, int | float)).astype(bool)
    if risky.any():
        texts = texts.mask(risky, "'" + texts)
    needs_quotes = texts.str.contains(r'[",;\t\r\n]')
    if needs_quotes.any():
        texts = texts.mask(needs_quotes, '"' + texts.str.replace('"', '""', regex=False) + '"')
    return pa.array(texts).cast(pa.large_string())


def _iso_times(moments: pd.Series) -> "pd.Series[str]":
    utc = moments.dt.tz_convert(None) if moments.dt.tz else moments
    texts = pa.array(utc.dt.as_unit("us")).cast(pa.large_string())
    iso = pd.Series(pc.replace_substring(texts, " ", "T"), dtype="str")
    return iso.set_axis(moments.index) + "Z"


def _python_values(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame in Python's own types, with times as ISO text and None for what is missing."""
    times = {str(name): _iso_times(frame[name]) for name in frame if frame[name].dtype.kind == "M"}
    values = frame.assign(**times).astype(object)
    return values.where(values.notna(), None)


def _json_records(frame: pd.DataFrame) -> list[str]:
    encode, names = json.JSONEncoder(ensure_ascii=False).encode, list(frame.columns)
    rows = _python_values(frame).itertuples(index=False, name=None)
    return [encode(dict(zip(names, row, strict=True))) for row in rows]


def _json_bytes(frame: pd.DataFrame) -> bytes:
    return ("[\n" + ",\n".join(_json_records(frame)) + "\n]\n").encode()


def _json_lines_bytes(frame: pd.DataFrame) -> bytes:
    return "".join(record + "\n" for record in _json_records(frame)).encode()


def excel_bytes(
    frame: pd.DataFrame, notes: Sequence[str] = (), more: Mapping[str, pd.DataFrame] | None = None
) -> bytes:
    """The table on the first sheet, then any ``more``, then the notes."""
    import xlsxwriter  # late: only a workbook needs it

    sheets = {"data": frame, **(more or {})}
    sheets |= {"notes": pd.DataFrame({"note": notes})} if notes else {}
    grids = {title: _excel_columns(table) for title, table in sheets.items()}
    file = io.BytesIO()
    try:
        # Inline strings, which this option writes, are the ones that openpyxl reads back intact.
        with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
            # Without the prefix, Excel takes such text for a formula once somebody edits the cell.
            prefixes = dict.fromkeys("=+-@#", book.add_format({"quote_prefix": True}))
            for title, columns in grids.items():
                sheet = book.add_worksheet(title)
                sheet.freeze_panes("A2")
                for row, values in enumerate(zip(*columns, strict=True)):
                    for column, value in enumerate(values):
                        if isinstance(value, str):
                            sheet.write_string(row, column, value, prefixes.get(value[:1]))
                        else:
                            sheet.write(row, column, value)
    except (OSError, xlsxwriter.exceptions.FileCreateError) as error:
        message = f"Cannot build the workbook: {error}. Make room for temporary files."
        raise ArenaError(message, code="cannot_build_workbook") from None
    return file.getvalue()


def _excel_columns(frame: pd.DataFrame) -> list[list[object]]:
    """Each column under its heading. XlsxWriter would silently drop what does not fit."""
    limits = {"rows": MAX_ROWS - 1, "columns": MAX_COLUMNS}
    for size, (what, limit) in zip(frame.shape, limits.items(), strict=True):
        if size > limit:
            raise _too_large(f"There are {size:,} {what}, and Excel holds {limit:,}.", size, limit)
    return [
        [_excel_value(v, str(name), row) for row, v in enumerate([str(name), *values], 1)]
        for name, values in _python_values(frame).items()
    ]


def _excel_value(value: object, column: str, row: int) -> object:
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    if isinstance(value, int) and abs(value) >= _EXACT_INTEGERS:
        return str(value)
    if isinstance(value, str) and (size := len(value.encode("utf-16-le")) // 2) > MAX_CELL_LENGTH:
        fact = f"Column {column[:80]!r} takes {size:,} characters in row {row:,}, and a cell in"
        raise _too_large(f"{fact} Excel holds {MAX_CELL_LENGTH:,}.", size, MAX_CELL_LENGTH)
    return value


def _too_large(fact: str, size: int, limit: int) -> ArenaError:
    fix = "Nothing was written. Choose .parquet, .jsonl or .csv, which have no such limit."
    return ArenaError(f"{fact} {fix}", code="too_large_for_excel", size=size, limit=limit)


def parquet_bytes(frame: pd.DataFrame, notes: Sequence[str] = ()) -> bytes:
    import pyarrow.parquet as pq

    file = pa.BufferOutputStream()
    pq.write_table(parquet_table(frame, notes), file)
    return bytes(file.getvalue())


def parquet_table(frame: pd.DataFrame, notes: Sequence[str]) -> pa.Table:
    """The table in plain types, with the notes as JSON under ``notes`` in its metadata."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    types = [f.type.value_type if pa.types.is_dictionary(f.type) else f.type for f in table.schema]
    metadata = {"notes": json.dumps(list(notes))}
    return table.cast(pa.schema(zip(table.column_names, types, strict=True), metadata))


def encoder_for(path: Path) -> Encoder:
    """The encoder for a file's suffix. Only Excel and Parquet have room for notes."""
    encoders: dict[str, Encoder] = {
        ".csv": lambda frame, notes=(): csv_bytes(frame),
        ".json": lambda frame, notes=(): _json_bytes(frame),
        ".jsonl": lambda frame, notes=(): _json_lines_bytes(frame),
        ".xlsx": excel_bytes,
        ".parquet": parquet_bytes,
    }
    if path.suffix.lower() not in encoders:
        message = (
            f"Cannot tell which format {path} should have. "
            "End its name in .csv, .json, .jsonl, .xlsx or .parquet."
        )
        raise ArenaError(message, code="unknown_suffix", file=str(path))
    return encoders[path.suffix.lower()]
