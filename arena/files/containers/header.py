"""Header detection, and removal of the rows of units and totals that people add to a sheet.

Up to 29 rows of titles, comments or ``sep=;`` may stand above the header.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from arena.files.columns import KNOWN, MODEL_A, MODEL_B, column_name
from arena.files.options import MAX_COLUMNS
from ratings.internal import Note

HEADER_WITHIN_ROWS = 30

# A row of a survey's answers, such as Left and Right, must not pass for its header.
_OF_SURVEYS = ("hitid", "workerid", "responseid", "v10")
_TOTAL = re.compile(r"(?i)(?:grand )?totals?:?")
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|(?:sum|summe|gesamt|totale|average|mean):?")
_FIGURE = re.compile(r"[-+$€£]?[0-9][0-9.,'\s]*[%€]?")
_UNIT = re.compile(r"-|\([^()]{1,12}\)|\[[^\[\]]{1,12}\]")


class HeaderRow(NamedTuple):
    position: int
    known: int
    """How many of its headings are understood."""
    filled: int


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str] = ()) -> HeaderRow:
    """The first row that names columns, or failing that the first with several cells."""
    names = [{column_name(cell) for cell in row[:MAX_COLUMNS]} - {""} for row in rows]
    widest, above = max(map(len, names), default=0), 0
    for position, row in enumerate(names):
        known = {name for name in row if name in KNOWN or name in _OF_SURVEYS or name in expected}
        # One known word may as well be a value, so its row must also look like the table's first.
        leads = len(row) >= min(3, widest) and (len(row) > above or above <= 2)
        if len(known) >= 2 or (leads and known.difference(MODEL_A, MODEL_B)):
            return HeaderRow(position, len(known), len(row))
        above = max(above, len(row))
    position = next((at for at, row in enumerate(names) if len(row) >= min(2, widest)), 0)
    return HeaderRow(position, 0, len(names[position]) if names else 0)


def drop_units_and_totals(
    cells: pd.DataFrame, headings: list[str], name: str, unit: str
) -> tuple[pd.DataFrame, list[Note]]:
    """Drop repeats of the header, a row of units below it, and totals at the foot."""
    first = cells.iloc[:, 0]
    alike = np.flatnonzero(first.isin([headings[0], "\ufeff" + headings[0]]))
    dropped = []
    if len(alike):
        again = cells.iloc[alike]
        dropped += list(again.index[(again.iloc[:, 1:] == headings[1:]).all(axis=1)])
    notes = []
    if len(cells) > 1 and _is_units_row([cell.strip() for cell in cells.iloc[0]]):
        dropped.append(cells.index[0])
        fact = f"{name}: {unit} {cells.index[0]} holds units, and was passed over."
        notes.append(Note(fact, code="units_skipped", file=name, place=f"{unit} {cells.index[0]}"))
    foot = cells.iloc[1:].tail(HEADER_WITHIN_ROWS)
    for number, values in zip(foot.index[::-1], foot.to_numpy()[::-1], strict=True):
        row = [cell.strip() for cell in values]
        if _is_totals_row(row):
            dropped.append(number)
            fact = f"{name}: {unit} {number} holds totals, and was passed over."
            notes.append(Note(fact, code="totals_skipped", file=name, place=f"{unit} {number}"))
        elif any(row):
            break
    return cells.drop(dropped) if dropped else cells, notes


def _is_units_row(row: list[str]) -> bool:
    return not row[0] and any(row) and all(_UNIT.fullmatch(cell) for cell in row if cell)


def _is_totals_row(row: list[str]) -> bool:
    label, *figures = [cell for cell in row if cell] or [""]
    # A full row that starts with "Sum" may be a prompt and its answer.
    labelled = (_TOTAL if all(row) else _SUMMARY).fullmatch(label)
    return bool(labelled and figures) and all(map(_FIGURE.fullmatch, figures))
