"""A row for each pair, with how often each side won."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.domain import RECORDED
from arena.files import columns
from arena.files.options import MAX_COUNT
from arena.files.other_tools.nested import has
from arena.files.table import Table
from arena.files.values import labels, numbers

_OUTCOMES = {"wins_a": "model_a", "wins_b": "model_b", "ties": "tie", "both_bad": "both_bad"}


def recognises(table: Table) -> bool:
    return has(table, "wins_a", "wins_b") and not table.find(columns.WINNER)


def convert(table: Table) -> Table:
    parts = [part for part in _OUTCOMES if has(table, part)]
    filled = {
        part: table.cells[part].mask(table.cells[part].str.strip() == "", "0") for part in parts
    }
    table = replace(table, cells=table.cells.assign(**filled))
    counts = np.column_stack([read_counts(table, part) for part in parts])
    rows, outcomes = np.nonzero(counts)
    cells = table.cells.drop(columns=parts).iloc[rows]
    cells = cells.assign(
        winner=pd.array([_OUTCOMES[part] for part in parts], dtype="str")[outcomes],
        count=pd.array(counts[rows, outcomes].astype(str), dtype="str"),
    )
    note = f"{table.name} is read as counts for each pair, from {', '.join(parts)}."
    if not has(table, RECORDED) and not _has_both_orders(table):
        cells[RECORDED] = "false"
        note += " No pair comes in both orders, so the sides are taken as not recorded."
    return replace(table, cells=cells, notes=(*table.notes, note))


def _has_both_orders(table: Table) -> bool:
    first, second = table.find(columns.MODEL_A), table.find(columns.MODEL_B)
    if not (first and second):
        return False
    pairs = set(zip(labels(table.cells[first]), labels(table.cells[second]), strict=True))
    return any(a != b and (b, a) in pairs for a, b in pairs)


def read_counts(table: Table, column: str) -> NDArray[np.int64]:
    """A column in which every row must hold a number of votes."""
    cells = table.cells[column].str.strip()
    # A count is whole, so 1,250 and 1.250 are both 1250; only 1,000 and 1.000 could also be one.
    grouped = cells.str.fullmatch("[1-9][0-9]{0,2}(?:[,.' \u00a0\u202f][0-9]{3})+")
    unclear = cells.str.fullmatch("[0-9]+[,.]000")
    counts = numbers(labels(cells.mask(grouped, cells.str.replace("[^0-9]", "", regex=True))))
    whole = (counts >= 0) & (counts <= MAX_COUNT) & (counts == np.round(counts))
    fix = f"Write a whole number from 0 to {MAX_COUNT}, in digits alone."
    table.refuse(~whole | unclear.to_numpy(), column, "is not a plain number of votes", fix)
    return counts.astype(np.int64)
