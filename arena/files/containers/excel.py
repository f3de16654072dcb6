"""Excel reader: finds the one sheet that holds a table, and reads its cells as text."""

import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from arena.errors import ArenaError
from arena.files import options
from arena.files.containers.header import HEADER_WITHIN_ROWS, drop_units_and_totals, find_header
from ratings.internal import Note

_LAST_ROW = 1_048_576


def read_workbook(
    data: bytes, name: str, expected: Collection[str] = ()
) -> tuple[pd.DataFrame, list[Note]]:
    """The cells under the sheet's headings, indexed by row, and notes on what was passed over."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings(action="ignore"):
            _check_archive(archive, name)
            reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
            reader.read()
            sheet, notes = _choose_sheet(reader.wb.worksheets, name, expected)
            # A sheet that is read row by row does not report formulas or merged cells.
            paths = {found.name: link.target for found, link in reader.parser.find_sheets()}
            xml = archive.read(paths[sheet.title])
            _refuse_uncalculated(xml, name)
            rows = _all_rows(sheet, name)
            _fill_merged(rows, xml)
    except ArenaError:
        raise
    except Exception:  # openpyxl passes on whatever its zip, XML and number parsers raise
        message = (
            f"{name} is damaged or cut short. Open it in a spreadsheet and save it again as .xlsx."
        )
        raise ArenaError(message, code="damaged_file", file=name) from None
    start = find_header(rows[:HEADER_WITHIN_ROWS], expected).position
    if any(map(any, rows[:start])):
        fact = f"{name}: the table starts on row {start + 1}; those above were passed over."
        notes.append(Note(fact, code="title_skipped", file=name, place=f"row {start + 1}"))
    width = max(map(len, rows))
    padded = [row + [""] * (width - len(row)) for row in rows]
    grid = pd.DataFrame(padded, index=range(1, len(rows) + 1), dtype="str")
    headings = grid.iloc[start].tolist()
    cells, more = drop_units_and_totals(grid.iloc[start + 1 :], headings, name, "row")
    return cells.set_axis(headings, axis=1), notes + more


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    members = set(archive.namelist())
    if "xl/workbook.xml" not in members:
        if members & {"content.xml", "xl/workbook.bin"}:
            message = f"{name} is an OpenDocument or .xlsb file. Save it as .xlsx or CSV."
            raise ArenaError(message, code="unsupported_format", file=name)
        message = f"{name} is a zip archive. Unpack it, and name the files in it."
        raise ArenaError(message, code="unsupported_format", file=name)
    size = sum(member.file_size for member in archive.infolist())
    options.check_unpacked(name, size, options.MAX_WORKBOOK_BYTES)


def _choose_sheet(
    sheets: list[Any], name: str, expected: Collection[str]
) -> tuple[Any, list[Note]]:
    headers = {
        sheet: find_header(list(itertools.islice(_rows(sheet), HEADER_WITHIN_ROWS)), expected)
        for sheet in sheets
    }
    filled = [sheet for sheet, header in headers.items() if header.filled]
    if not filled:
        message = f"{name} is empty. Put the table at the top of a sheet, and save it."
        raise ArenaError(message, code="empty_file", file=name)
    shown = [sheet for sheet in filled if sheet.sheet_state == "visible"] or filled
    tables = [sheet for sheet in shown if headers[sheet].known] or shown
    if len(tables) > 1:
        message = (
            f"{name} has several sheets that could be meant: {_titles(tables)}. "
            "Hide the others, or save each as a file of its own."
        )
        raise ArenaError(message, code="several_sheets", file=name, sheets=len(tables))
    others = _titles([sheet for sheet in filled if sheet is not tables[0]])
    fact = f"{name}: read the sheet {_titles(tables)}, and passed over {others}."
    note = Note(fact, code="sheet_chosen", file=name, sheet=tables[0].title)
    return tables[0], [note] if others else []


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title[:40]) for sheet in sheets[:10])


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table short
    for cells in sheet.iter_rows():
        row = ["" if cell.value is None else _text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        yield row


def _all_rows(sheet: Any, name: str) -> list[list[str]]:
    rows, width = [], 0
    for row in itertools.islice(_rows(sheet), _LAST_ROW):
        rows.append(row)
        if row:
            width = max(width, len(row))
            options.check_shape(name, len(rows), width, options.MAX_WORKBOOK_CELLS)
    while not rows[-1]:
        rows.pop()
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return re.sub(r"_x(00[01][0-9A-F]|005F)_", _unescaped, value) if "_x" in value else value
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, int | float):
        return str(value)
    # The model 3.10 and the id 007 are numbers whose zeros only the format remembers.
    if digits := re.fullmatch(r"0+(?:\.(0+))?", cell.number_format or ""):
        shown = f"{value:0{len(digits[0])}.{len(digits[1] or '')}f}"
        if float(shown) == value:
            return shown
    return str(value).removesuffix(".0")


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16) or 0xFFFD)


def _refuse_uncalculated(xml: bytes, name: str) -> None:
    formula = rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
    if b"</f>" in xml and (found := re.search(formula, xml)):
        message = (
            f"{name}: cell {found[1].decode()[:12]} holds a formula that was never calculated. "
            "Open the workbook in a spreadsheet, and save it."
        )
        raise ArenaError(message, code="uncalculated_formula", file=name, cell=found[1].decode())


def _fill_merged(rows: list[list[str]], xml: bytes) -> None:
    """Copy the value of each vertically merged cell into all of its rows."""
    for span in re.findall(rb'<mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"', xml):
        left, top, right, bottom = (int(edge or 0) for edge in range_boundaries(span.decode()))
        if left == right and top <= len(rows) and left <= len(rows[top - 1]):
            for row in filter(None, rows[top:bottom]):
                row.extend([""] * (left - len(row)))
                row[left - 1] = rows[top - 1][left - 1]
