"""Win counts: a row for each pair, with how often each side won."""

from dataclasses import replace

import numpy as np
import pandas as pd

from arena.domain import RECORDED
from arena.files import columns
from arena.files.other_tools.nested import has
from arena.files.table import Table
from arena.files.values import labels, read_counts
from ratings.internal import Note

_OUTCOMES = {"wins_a": "model_a", "wins_b": "model_b", "ties": "tie", "both_bad": "both_bad"}


def is_win_counts(table: Table) -> bool:
    return has(table, "wins_a", "wins_b") and not table.find(columns.WINNER)


def from_win_counts(table: Table) -> Table:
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
    fact = f"{table.name} is read as counts for each pair, from {', '.join(parts)}."
    if not has(table, RECORDED) and not _has_both_orders(table):
        cells[RECORDED] = "false"
        fact += " No pair comes in both orders, so the sides are taken as not recorded."
    note = Note(fact, code="win_counts", file=table.name, columns=parts)
    return replace(table, cells=cells).with_notes(note)


def _has_both_orders(table: Table) -> bool:
    first, second = table.find(columns.MODEL_A), table.find(columns.MODEL_B)
    if not (first and second):
        return False
    pairs = set(zip(labels(table.cells[first]), labels(table.cells[second]), strict=True))
    return any(a != b and (b, a) in pairs for a, b in pairs)
