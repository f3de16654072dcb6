"""Table reader: a file of any format, or a DataFrame, with the user's names for its columns."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from arena.errors import ArenaError
from arena.files.columns import KNOWN, PARTS, SIDES, column_name, is_list
from arena.files.containers.bytes import decoded, read_bytes, unpacked, without_fence
from arena.files.containers.csv import is_header, read_delimited, read_lines, sniff_header
from arena.files.containers.json import read_json, text_column
from arena.files.containers.pieces import compacted, pieces, spill
from arena.files.options import STANDARD_INPUT, check_encoding, check_shape
from arena.files.other_tools import with_own_columns
from arena.files.table import Table, cell_sizes, no_such_column
from arena.files.total_size import TotalSize, check_total_size
from arena.text import quoted
from ratings.internal import Note

_OF_ONE_MODEL = ("score_a", "score_b", "response_a", "response_b")

TableInput = str | Path | pd.DataFrame | Table


def read_table(
    source: TableInput, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Table:
    """Read a file, recognised by its content, or take a DataFrame.

    ``columns`` gives the file's own name for a part, as in ``{"winner": "pick"}``. ``encoding``
    is that of a text file, and is detected unless given.
    """
    return read_tables([source], columns, encoding)[0]


def read_tables(
    sources: Iterable[TableInput],
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    *,
    distinct_names: bool = False,
) -> list[Table]:
    """Several tables. Each of ``columns`` applies to those that have it, and one of them must.

    With ``distinct_names``, files that share a name are called by their paths.
    """
    given = {column_name(part): _typed(column) for part, column in (columns or {}).items()}
    parts = {part: column_name(column) for part, column in given.items()}
    if unknown := [part for part in parts if part not in PARTS]:
        message = (
            f"--column does not know the part {quoted(unknown[0])}. Write PART=COLUMN, as in "
            f"winner=choice, with one of these parts: {', '.join(PARTS)}."
        )
        raise ArenaError(message, code="unknown_part", part=unknown[0])
    # Columns of scores or responses are often headed by their models' names.
    of_models = {column for part, column in parts.items() if part in _OF_ONE_MODEL}
    parts = {
        p: c for p, c in parts.items() if p != "raters" and not (p in SIDES and c in of_models)
    }
    if len(set(parts.values())) < len(parts):
        message = "--column gives one column two parts. Give each part its own column."
        raise ArenaError(message, code="column_named_twice")
    if encoding is not None:
        check_encoding(encoding)
    several = ",".join(given.get(part, "") for part in ("raters", "winner")).split(",")
    expected = {*parts.values(), *map(column_name, several)} - {""}
    tables = _read_all(list(sources), expected, encoding, distinct_names)
    for part, column in list(parts.items()) if tables else ():
        if not any(part in table.named or table.find([column]) for table in tables):
            by_question = is_list(column) and is_list(given.get("winner", ""))
            if part not in SIDES and not by_question:  # a side may be a model's name
                others = "No other file has it either." if len(tables) > 1 else ""
                raise no_such_column([replace(t, given=given) for t in tables], part, others)
            del parts[part]
    return [_with_parts(table, parts, given) if given else table for table in tables]


def _typed(column: str | Iterable[str]) -> str:
    return column.strip() if isinstance(column, str) else ",".join(column)


def _with_parts(table: Table, parts: dict[str, str], given: dict[str, str]) -> Table:
    """Rename each column that the user named to its part, which every reader looks for first."""
    names = {c: part for part, c in parts.items() if part not in table.named and table.find([c])}
    notes = []
    for column, part in names.items():
        if column != part:
            fact = f"{table.name}: read {quoted(table.heading(column))} as {part}."
            notes.append(Note(fact, code="column_renamed", file=table.name, column=column))
    for part in list(names.values()):
        if table.find([part]) and part not in names:
            names[part] = f"original_{part}"
            while table.find([names[part]]):
                names[part] = f"original_{names[part]}"
            fact = f"{table.name}: its own column {part!r} is kept as {names[part]}."
            notes.append(Note(fact, code="column_kept", file=table.name, column=names[part]))
    return replace(
        table.renamed(names).with_notes(*notes),
        named=table.named | set(parts),
        given={**table.given, **given},
    )


def _read_all(
    sources: list[TableInput], expected: Collection[str], encoding: str | None, distinct_names: bool
) -> list[Table]:
    paths = [Path(source) for source in sources if isinstance(source, str | Path)]
    if paths.count(STANDARD_INPUT) > 1:
        raise ArenaError("Standard input can be read only once. Give - once.", code="stdin_twice")
    check_total_size(paths)
    uses = Counter(path.name for path in set(paths))
    tables, total = [], TotalSize()
    for source in sources:
        if isinstance(source, Table | pd.DataFrame):
            tables.append(
                source if isinstance(source, Table) else with_own_columns(_from_frame(source))
            )
            continue
        path = Path(source)
        name = str(path) if distinct_names and uses[path.name] > 1 else path.name
        table = _read(
            path, "standard input" if path == STANDARD_INPUT else name, expected, encoding
        )
        if len(paths) > 1:  # some sizes are known only now
            texts = sum(int(cell_sizes(cells).sum()) for _, cells in table.cells.items())
            total.add(table.name, max(texts, len(table.content)), table.cells.size)
        tables.append(replace(with_own_columns(table), folder=path.parent))
    return tables


def _read(path: Path, name: str, expected: Collection[str], encoding: str | None) -> Table:
    content = unpacked(read_bytes(path), name)
    # Each reader is imported late, so that other files do not wait for its library.
    if content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1":
        from arena.files.containers.parquet import read_parquet

        cells, notes = read_parquet(content, name)
    elif content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from arena.files.containers.excel import read_workbook

        cells, notes = read_workbook(content, name, expected)
    else:
        text, notes = decoded(content, name, encoding)
        if (file := spill(text)) is None:
            return _normalise(replace(_from_text(text, name, expected, notes), content=content))
        # A hash that is never published stands in for the content, as a key for addresses.
        sha256, stand_in = hashlib.sha256(content).hexdigest(), hashlib.blake2b(content).digest()
        del content, text
        with file:
            if (table := _from_pieces(file, name, expected)) is None:
                file.seek(0)
                table = _normalise(_from_text(file.read(), name, expected, []))
        return replace(table, content=stand_in, sha256=sha256, notes=(*notes, *table.notes))
    return _normalise(Table(name, cells, "row", content, tuple(notes)))


def _from_pieces(file: IO[bytes], name: str, expected: Collection[str]) -> Table | None:
    """The table, if it is plain rows throughout. Anything else shows only in the whole."""
    parts: list[Table] = []
    headings: dict[str, str] = {}
    for piece, lines in pieces(file):
        try:
            part = _normalise(_from_text(piece, name, expected, []))
        except ArenaError:
            return None
        if part.notes or part.unit != "line" or (parts and part.delimiter != parts[0].delimiter):
            return None
        if len(part.cells):
            cells = compacted(part.cells).set_axis(part.cells.index + lines)
            parts.append(replace(part, cells=cells, content=b""))
            headings |= part.headings
            check_shape(name, sum(len(one.cells) for one in parts), len(headings))
    if not parts:
        return None
    names = list(dict.fromkeys(column for part in parts for column in part.cells.columns))
    frames = [part.cells.reindex(columns=names, fill_value="").astype("str") for part in parts]
    return replace(parts[0], cells=pd.concat(frames), headings=headings)


def _from_text(content: bytes, name: str, expected: Collection[str], notes: list[Note]) -> Table:
    data = without_fence(content)
    if not re.search(rb"\S", data):
        raise ArenaError(f"{name} is empty. Check that it was saved.", code="empty_file", file=name)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if re.match(rb'\s*(\{\s*"|\[\s*(\{\s*["}]|\[\s*["\[{0-9]|\]\s*$))', data):
        return Table(name, *read_json(data, name), content, tuple(notes))
    header = sniff_header(data, expected)
    if suffix in (".json", ".jsonl", ".ndjson") and not (header.line == 1 and header.known >= 2):
        return Table(name, *read_json(data, name), content, tuple(notes))
    if suffix == ".txt" and not is_header(header):
        cells, more = read_lines(data, name)
        return Table(name, cells, "line", content, (*notes, *more))
    cells, more = read_delimited(data, header, name)
    return Table(name, cells, "line", content, (*notes, *more), delimiter=header.delimiter)


def _from_frame(frame: pd.DataFrame) -> Table:
    columns = [_as_text(frame.iloc[:, index]) for index in range(frame.shape[1])]
    cells = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(len(frame)))
    cells.columns = pd.Index([str(name) for name in frame.columns])
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    rows = pd.util.hash_pandas_object(cells).to_numpy().tobytes() if columns else b""
    return _normalise(Table("DataFrame", cells, "row", repr(list(cells)).encode() + rows))


def _as_text(values: pd.Series) -> "pd.Series[str]":
    values = values.reset_index(drop=True)
    if values.dtype == object:
        return text_column(
            [
                None if missing else value if isinstance(value, list | dict) else str(value)
                for value, missing in zip(values, values.isna(), strict=True)
            ]
        )
    texts = values.astype("str").fillna("")
    # One missing value turns a column of whole-number ids into floats.
    return texts.str.removesuffix(".0") if values.dtype.kind == "f" and values.hasnans else texts


def _normalise(table: Table) -> Table:
    """Normalise the column names, and drop empty rows and columns without a name."""
    columns: dict[str, pd.Series[str]] = {}
    notes = list(table.notes)
    for index, heading in enumerate(table.cells.columns):
        name, cells = column_name(heading), table.cells.iloc[:, index]
        if not name:
            if (cells != "").any():
                fact = f"{table.name}: column {index + 1} has no name and was passed over."
                notes.append(Note(fact, code="unnamed_column", file=table.name, position=index + 1))
        elif name not in columns:
            columns[name] = cells
        elif ((cells != columns[name]) & (cells != "") & (columns[name] != "")).any():
            message = f"{table.name} has two columns named {quoted(name)}. Rename one."
            raise ArenaError(message, code="duplicate_column", file=table.name, column=name)
        else:
            columns[name] = cells.where(cells != "", columns[name])
    tidy = pd.DataFrame(columns, index=table.cells.index, copy=False)
    if len(tidy) and not columns:
        message = f"{table.name} has no column names. Put them in its first row."
        raise ArenaError(message, code="no_header", file=table.name)
    blank = np.ones(len(tidy), dtype=bool)
    for cells in columns.values():
        if blank.any():
            blank &= ((cells == "") | cells.str.isspace()).to_numpy()
    tidy = tidy[~blank] if blank.any() else tidy
    headings = {column_name(heading): heading for heading in table.cells.columns}
    table = replace(table, cells=tidy, notes=tuple(notes), headings=headings)
    table.check_cell_sizes(KNOWN.intersection(columns))  # any other may yet be dropped
    return table
