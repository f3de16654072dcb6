"""Shared by other tools' formats: reading JSON in cells, and building a plain votes table."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from arena.files.containers.json import text_column
from arena.files.table import Table
from arena.text import listed
from ratings.internal import STYLES, Note, style_counts

Fields = dict[str, Any]

_NESTED = r'\s*(?:\{\s*["\'}]|\[\s*[\[{"\'\]])'


def has(table: Table, *names: str) -> bool:
    return all(name in table.cells.columns for name in names)


def contains(table: Table, column: str, text: str) -> bool:
    """Whether the table has this column, with this text somewhere in it."""
    return has(table, column) and bool(table.cells[column].str.contains(text, regex=False).any())


def parse_json(text: str) -> Any:
    """The JSON in a cell, or None. Numbers keep their spelling, so a model 3.10 is not 3.1."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        return None


def json_column(table: Table, column: str, kind: type[list[Any] | Fields]) -> list[Any]:
    """The list or object in each cell. It is empty where the cell is, or the column is absent."""
    if not has(table, column):
        return [kind() for _ in range(len(table.cells))]
    texts = table.cells[column].tolist()
    values = [kind() if text.strip() in ("", "null") else parse_json(text) for text in texts]
    fault = f"is not a JSON {'list' if kind is list else 'object'}"
    fix = "Use the file as its tool wrote it, or remove the column."
    bad = [not isinstance(value, kind) for value in values]
    table.refuse(bad, column, fault, fix, code="invalid_json_cell")
    return values


def field_at(value: Any, *keys: str) -> Any:
    """The value at this path of keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def plain_table(
    table: Table,
    format_name: str,
    rows: Sequence[Mapping[str, Any]],
    *,
    positions: Sequence[int] | None = None,
    used: Iterable[str] = (),
    notes: Iterable[Note] = (),
) -> Table:
    """A votes table: ``rows`` beside those at ``positions``, less used and nested columns."""
    cells = table.cells.drop(columns=list(used), errors="ignore")
    cells = cells if positions is None else cells.iloc[list(positions)]
    added = {
        name: text_column([row.get(name) for row in rows]).array
        for name in dict.fromkeys(name for row in rows for name in row)
    }
    if not len(cells):
        added = dict.fromkeys(("model_a", "model_b", "winner"), text_column([]).array)
    bulky = [name for name in cells.columns if name not in added and _is_nested(name, cells[name])]
    fact = f"{table.name} is read as {format_name}."
    if bulky:
        fact += f" Nested columns that were passed over: {listed(bulky)}."
    note = Note(fact, code="tool_format", file=table.name, format=format_name, skipped=bulky)
    return replace(table, cells=cells.drop(columns=bulky).assign(**added)).with_notes(note, *notes)


def _is_nested(name: str, cells: "pd.Series[str]") -> bool:
    if name in ("model_a", "model_b", "winner", "prompt", "judge"):
        return False
    filled = cells[cells != ""]
    return len(filled) > 0 and bool(filled.str.match(_NESTED).all())


def style_columns(side: str, answers: Iterable[Any]) -> Fields:
    """Style counts for one side, summed over its turns. Without any text there are none."""
    counts = [style_counts(text) for text in answers if isinstance(text, str)]
    totals = map(sum, zip(*counts, strict=True))
    return {f"{name}_{side}": total for name, total in zip(STYLES, totals, strict=False)}


def texts_by_role(role: str, messages: list[Any]) -> list[str]:
    """The text of each of this role's messages, whether it is one string or a list of parts."""
    contents = (
        field_at(message, "content") for message in messages if field_at(message, "role") == role
    )
    return [text_of(content) for content in contents if content is not None]


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    parts = (part if isinstance(part, str) else field_at(part, "text") for part in as_list(content))
    return "\n".join(part for part in parts if isinstance(part, str))
