"""Columns of a votes frame, as people name them."""

import difflib
from collections.abc import Sequence

import pandas as pd

from arena.errors import ArenaError
from arena.files.columns import column_name

_ROW_NUMBERS = ("#", "no.", "row_number", "unnamed:_0")


def column_named(frame: pd.DataFrame, name: str) -> str | None:
    return next((spelling for spelling in (name, column_name(name)) if spelling in frame), None)


def find_column(frame: pd.DataFrame, name: str, purpose: str) -> str:
    """The column that a person means by ``name``. The error says what it was wanted for."""
    if column := column_named(frame, name):
        return column
    columns = [str(column) for column in frame.columns]
    raise ArenaError(
        f"The votes have no column {name!r} {purpose}.",
        code="no_such_column",
        advice=f"{nearest(name, columns)} They have: {', '.join(columns)}.".strip(),
        column=name,
    )


def nearest(name: str, known: Sequence[str], cutoff: float = 0.6) -> str:
    """A question to add to a sentence, if ``name`` looks like a slip for one that is known."""
    found = difflib.get_close_matches(name, known, n=1, cutoff=cutoff)
    return f" Did you mean {found[0]!r}?" if found else ""


def without_row_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet's numbering of its rows is not worth searching for differences."""
    return frame.drop(columns=frame.columns.intersection(list(_ROW_NUMBERS)))


def missing_label(column: str) -> str:
    """What an empty cell of this column means."""
    return "people" if column == "llm_judge" else "missing"
