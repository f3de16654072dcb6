"""Tables out: safe to open in a spreadsheet, and never half written."""

import contextlib
import errno
import io
import json
import math
import os
import re
import secrets
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from arena.errors import ArenaError
from arena.files.containers.csv import FORMULA_START

MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767
_WAY_OUT = "Nothing was written. Choose .parquet, .jsonl or .csv, which have no such limit."
# XML cannot hold these, so Excel spells them _x001B_, and guards text that looks like that.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_EXACT_INTEGERS = 10**15


def workbook_bytes(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """A sheet for each table. Times must already be text."""
    for frame in sheets.values():
        _refuse_too_many(frame)
    grids = {title: _columns(frame) for title, frame in sheets.items()}
    book, file = Workbook(write_only=True), io.BytesIO()
    try:
        for title, columns in grids.items():
            sheet = book.create_sheet(title)
            sheet.freeze_panes = "A2"
            for row in zip(*columns, strict=True):
                sheet.append([_text(sheet, v) if isinstance(v, str) else v for v in row])
        book.save(file)
    except OSError as error:  # openpyxl builds each sheet in a temporary file
        raise ArenaError(
            f"Cannot build the workbook: {error.strerror}. Make room for temporary files."
        ) from None
    return file.getvalue()


def _refuse_too_many(frame: pd.DataFrame) -> None:
    for size, most, what in zip(
        frame.shape, (MAX_ROWS - 1, MAX_COLUMNS), ("rows", "columns"), strict=True
    ):
        if size > most:
            raise ArenaError(f"There are {size:,} {what}, and Excel holds {most:,}. {_WAY_OUT}")


def _columns(frame: pd.DataFrame) -> list[list[object]]:
    columns = []
    for name, cells in frame.items():
        values = [str(name), *cells.astype(object).where(cells.notna(), None)]
        columns.append([_value(value, str(name), row) for row, value in enumerate(values, 1)])
    return columns


def _value(value: object, column: str, row: int) -> object:
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    if isinstance(value, int) and abs(value) >= _EXACT_INTEGERS:
        return str(value)
    if not isinstance(value, str):
        return value
    text = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
    if (length := len(text.encode("utf-16-le")) // 2) > MAX_CELL_LENGTH:
        raise ArenaError(
            f"Column {column[:80]!r} takes {length:,} characters in row {row:,}, and a cell in "
            f"Excel holds {MAX_CELL_LENGTH:,}. {_WAY_OUT}"
        )
    return text


def _text(sheet: Any, text: str) -> object:
    if not text.startswith(("=", "+", "-", "@", "#")):
        return text
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl would take it for a formula, or for an error such as #N/A
    cell.quotePrefix = True  # and Excel would, once somebody edits the cell
    return cell


_ARENA_FILES = ("arena.toml", "arena.db", "arena.db-wal", "arena.db-shm", "arena.db-journal")


class Encoder(Protocol):
    def __call__(self, frame: pd.DataFrame, notes: Sequence[str] = ()) -> bytes: ...


def write_atomically(path: str | Path, data: bytes) -> None:
    """Write a file whole or not at all. An earlier file of that name survives a failure."""
    target = Path(os.path.realpath(path))
    if target.name.lower() in _ARENA_FILES and os.path.exists(target.with_name("arena.toml")):  # noqa: PTH110
        raise ArenaError(
            f"{path} is part of an arena, so it was not replaced. Choose another name."
        )
    draft = target.parent / f".arena-{secrets.token_hex(8)}.tmp"
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # a pipe or a device must not be replaced
            return
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except FileNotFoundError:
        raise ArenaError(f"Cannot write {path}: its folder does not exist. Create it.") from None
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "make room on the disk" if full else "close the program that has this one open"
        raise ArenaError(
            f"Cannot write {path}: {error.strerror}. Choose another file, or {fix}."
        ) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """UTF-8 CSV without the index. Text that a spreadsheet would run gets an apostrophe first."""
    header = ",".join(_csv_cells(pd.Series(frame.columns, dtype="str")).to_pylist())
    columns = [_csv_cells(frame.iloc[:, index]) for index in range(frame.shape[1])]
    rows = pc.binary_join_element_wise(*columns, _scalar(",")).to_pylist() if columns else []
    return "\n".join([header, *rows, ""]).encode()


def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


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


def _with_iso_times(frame: pd.DataFrame) -> pd.DataFrame:
    times = {name: _iso_times(frame[name]) for name in frame if frame[name].dtype.kind == "M"}
    return frame.assign(**{str(name): texts for name, texts in times.items()})


def _json_records(frame: pd.DataFrame) -> list[str]:
    plain = _with_iso_times(frame).astype(object)
    encode = json.JSONEncoder(ensure_ascii=False).encode
    rows = plain.where(plain.notna(), None).itertuples(index=False, name=None)
    names = list(frame.columns)
    return [encode(dict(zip(names, row, strict=True))) for row in rows]


def _json_bytes(frame: pd.DataFrame) -> bytes:
    return ("[\n" + ",\n".join(_json_records(frame)) + "\n]\n").encode()


def _json_lines_bytes(frame: pd.DataFrame) -> bytes:
    return "".join(record + "\n" for record in _json_records(frame)).encode()


def excel_bytes(
    frame: pd.DataFrame, notes: Sequence[str] = (), more: Mapping[str, pd.DataFrame] | None = None
) -> bytes:
    """The table on the first sheet, then any ``more``, then the notes."""
    # late: openpyxl is slow to import

    sheets = {name: _with_iso_times(t) for name, t in {"data": frame, **(more or {})}.items()}
    return workbook_bytes(sheets | ({"notes": pd.DataFrame({"note": notes})} if notes else {}))


def parquet_bytes(frame: pd.DataFrame, notes: Sequence[str] = ()) -> bytes:
    """The table in plain types, with the notes as JSON under ``notes`` in its metadata."""
    import pyarrow.parquet as pq

    table = pa.Table.from_pandas(frame, preserve_index=False)
    types = [f.type.value_type if pa.types.is_dictionary(f.type) else f.type for f in table.schema]
    metadata = {"notes": json.dumps(list(notes))}
    file = pa.BufferOutputStream()
    pq.write_table(
        table.cast(pa.schema(zip(table.column_names, types, strict=True), metadata)), file
    )
    return bytes(file.getvalue())


def encoder_for(path: Path) -> Encoder:
    """The format that a file's suffix asks for. Only Excel and Parquet have room for notes."""
    encoders: dict[str, Encoder] = {
        ".csv": lambda frame, notes=(): csv_bytes(frame),
        ".json": lambda frame, notes=(): _json_bytes(frame),
        ".jsonl": lambda frame, notes=(): _json_lines_bytes(frame),
        ".xlsx": excel_bytes,
        ".parquet": parquet_bytes,
    }
    if path.suffix.lower() not in encoders:
        raise ArenaError(
            f"Cannot tell which format {path} should have. "
            "End its name in .csv, .json, .jsonl, .xlsx or .parquet."
        )
    return encoders[path.suffix.lower()]
