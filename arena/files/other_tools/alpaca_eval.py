"""AlpacaEval's annotations: a judge's preference between 1 and 2."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from arena.domain import RECORDED
from arena.files.other_tools.nested import Fields, has, plain_table, style_columns
from arena.files.table import Table
from arena.files.values import labels, numbers
from arena.text import counted
from ratings.internal import Note

_RENAMED = {"generator_1": "model_a", "generator_2": "model_b", "instruction": "prompt"}
_OUTPUTS = {"output_1": "a", "output_2": "b"}


def is_alpaca_eval(table: Table) -> bool:
    return has(table, "generator_1", "generator_2", "preference")


def from_alpaca_eval(table: Table) -> Table:
    leaning = numbers(labels(table.cells["preference"]))
    known = np.isnan(leaning) | (leaning == 0) | ((leaning >= 1) & (leaning <= 2))
    fix = "Use 1 to 2, or 0 for a draw."
    table.refuse(~known, "preference", "has an unknown value", fix, code="unknown_winner")
    cases = [np.isnan(leaning), np.isin(leaning, (0, 1.5)), leaning < 1.5]
    winners = np.select(cases, ["skip", "tie", "model_a"], "model_b").tolist()
    rows = [_vote(*one) for one in zip(table.cells.to_dict("records"), winners, strict=True)]
    notes = []
    if fractions := int(((leaning > 1) & (leaning < 2) & (leaning != 1.5)).sum()):
        fact = (
            f"Rounded to a whole vote for the side it leans to: {counted(fractions, 'preference')} "
            "between 1 and 2. The ratings follow AlpacaEval's discrete win rate, not its "
            "weighted one."
        )
        notes.append(Note(fact, code="preferences_rounded", rows=fractions))
    used = [name for name in table.cells.columns if name.startswith("preference")]
    used += [*_RENAMED, *_OUTPUTS, "annotator", "raw_completion"]
    return plain_table(table, "AlpacaEval annotations", rows, used=used, notes=notes)


def _vote(record: dict[Hashable, Any], winner: str) -> Fields:
    row: Fields = {new: record[old] for old, new in _RENAMED.items() if old in record}
    # AlpacaEval shuffles the sides for its judge, and puts them back before it saves.
    row |= {"winner": winner, RECORDED: False}
    annotator = record.get("annotator", "").strip()
    if not annotator.lower().startswith("human"):
        row["llm_judge"] = annotator or "unnamed"
    for name, side in _OUTPUTS.items():
        row |= style_columns(side, [record.get(name)])
    return row
