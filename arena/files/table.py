"""``Table``: a file as it was read. Every cell is text, and every row keeps its line number."""

import difflib
import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from arena.errors import ArenaError
from arena.files.columns import column_name
from arena.files.containers.csv import cell_too_large
from arena.files.options import MAX_CELL_BYTES, with_retry
from arena.text import listed, quoted
from ratings.internal import Note


@dataclass(frozen=True)
class Table:
    """Rows of text under normalised column names. An empty cell is ``""``."""

    name: str
    cells: pd.DataFrame
    """Indexed by the number of the line, record or row that each came from."""
    unit: str
    content: bytes = field(repr=False)
    notes: tuple[Note, ...] = ()
    named: frozenset[str] = frozenset()
    """The parts that the user has named a column for, so that none is renamed twice."""
    given: Mapping[str, str] = field(default_factory=dict)
    """What the user gave for each part. A side that no file has a column for is not ``named``."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """How the file itself spells each column's name."""
    delimiter: str = ""
    """The delimiter, if the file was delimited text."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many votes its format has taken out, by reason."""
    personal: frozenset[str] = frozenset()
    """The columns whose questions, in a survey, ask who or where someone is."""
    questions: Mapping[str, str] = field(default_factory=dict)
    """What each column of a survey asks."""
    sha256: str = ""
    """The digest, where ``content`` is no longer the file's own bytes."""
    folder: Path = Path()
    """Where the paths in its cells start from."""
    embedded: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)
    """For each cell that stands for an embedded image or sound, a function that reads it."""

    def digest(self) -> str:
        """The SHA-256 of the file, or of what it holds if it is a gzip archive."""
        return self.sha256 or hashlib.sha256(self.content).hexdigest()

    def without_content(self) -> Self:
        """The table without the file's bytes, which take as much memory as its cells."""
        return replace(self, content=b"", sha256=self.digest())

    def find(self, spellings: Iterable[str]) -> str | None:
        """The first of these columns that the table has."""
        return next((name for name in spellings if name in self.cells.columns), None)

    def heading(self, column: str) -> str:
        """What the file itself calls this column."""
        return self.headings.get(column, column).strip()

    def place(self, row: int) -> str:
        """Where the row at this position is, as in "line 17"."""
        return f"{self.unit} {self.cells.index[row]}"

    def with_notes(self, *notes: Note) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The table with new names for these columns. Messages still give the file's own."""
        headings = {**self.headings, **{new: self.heading(old) for old, new in names.items()}}
        return replace(self, cells=self.cells.rename(columns=names), headings=headings)

    def refuse(self, bad: ArrayLike, column: str, fault: str, fix: str, *, code: str) -> None:
        """Raise an error that names the first bad row, if there is one."""
        rows = np.flatnonzero(bad)
        if len(rows):
            value, place = self.cells[column].iloc[rows[0]], self.place(int(rows[0]))
            column = self.heading(column)
            first = f"first {quoted(value)}" if value.strip() else "first"
            fact = f"{self.name}: column {quoted(column)} {fault} in {len(rows):,} of"
            fact += f" {len(self.cells):,} rows, {first} on {place}. {fix}"
            values = {"column": column, "rows": len(rows), "value": value, "place": place}
            raise ArenaError(fact, code=code, file=self.name, **values)

    def check_cell_sizes(self, columns: Iterable[str]) -> None:
        """Refuse a cell that is too large. A reader calls this for the columns that it keeps."""
        for column in columns:
            sizes = cell_sizes(self.cells[column])
            if sizes.max(initial=0) > MAX_CELL_BYTES:
                raise cell_too_large(self.name, self.place(int(sizes.argmax())))

    def no_rows(self) -> ArenaError:
        message = f"{self.name} has no rows. Check that it is the right file."
        return ArenaError(message, code="no_rows", file=self.name)

    def missing_column(
        self, wanted: str, parts: list[str], fix: str = "", *, advice: str = ""
    ) -> ArenaError:
        """The error for a table that has no column for these parts."""
        found = list(self.cells.columns)
        own = listed(dict.fromkeys(map(self.heading, found)), limit=15)
        fact = f"{self.name} has no {wanted}. Its columns are {own}. {fix}"
        values: dict[str, Any] = {"file": self.name, "parts": parts, "columns": found}
        return ArenaError(fact.rstrip(), code="missing_column", advice=advice, **values)


def no_such_column(tables: list[Table], part: str, more: str) -> ArenaError:
    """The error for a column that the user named and no table has."""
    typed = tables[0].given[part]
    headings = {name: table.heading(name) for table in tables for name in table.cells.columns}
    close = difflib.get_close_matches(column_name(typed), headings, n=1)
    fix = f"Name one of them with --column {part}=COLUMN."
    error = tables[0].missing_column(f"column {quoted(typed)}", [part], more, advice=fix)
    if not close:
        return error
    meant = headings[close[0]]
    return with_retry(error, f"If you meant {quoted(meant)}", {**tables[0].given, part: meant})


def cell_sizes(cells: "pd.Series[str]") -> NDArray[np.int64]:
    return np.asarray(pc.binary_length(pa.array(cells)))
