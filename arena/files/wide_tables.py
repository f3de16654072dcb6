"""Wide tables of responses, with a column for each model: recognising and reshaping them."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import pandas as pd

from arena.errors import ArenaError
from arena.files import columns
from arena.files.media_columns import file_column, holds_media, media_of_models
from arena.files.table import Table
from arena.text import listed, quoted
from ratings.internal import Note

_ABOUT_THE_PROMPT = (
    r"(?:^|_)(?:id|uid|category|subcategory|type|topic|cluster|domain|subject|task|title|tags?|"
    r"language|difficulty|source|dataset|notes?|comments?|description|context|input|system|rubric|"
    r"criteria|reference|expected|gold|ideal|truth|correct|solution|explanation|rationale|hint|"
    r"remarks?|reviewer|feedback|author|date|time|turn|option|choices?|prompt|question|"
    r"do[ck]ument[oe]?s?|articles?|passages?|reasoning|thinking|thoughts?|critique|judge?ment)"
    r"(?:_|$)"
)
_SAMPLE = 200


def named_columns(given: str) -> list[str]:
    """The columns in the value of ``--column models=``."""
    names = [columns.column_name(name) for name in given.split(",") if name.strip()]
    return [] if names == ["none"] else list(dict.fromkeys(names))


def may_be_wide(table: Table) -> bool:
    asks = table.find((*columns.PROMPT_TEXT, *columns.PROMPT_ID, "prompt_file"))
    return bool(asks) and not table.find(columns.MODEL)


def unknown_columns(names: Iterable[str]) -> list[str]:
    """The columns whose names do not say that they hold something other than responses."""
    return [n for n in names if n not in columns.KNOWN and not re.search(_ABOUT_THE_PROMPT, n)]


def guess_models(table: Table, shown: Sequence[str] = ()) -> list[str]:
    """The columns that read like answers, if there are enough of them to compare."""
    beside = {columns.column_name(name) for name in shown}
    unknown = [name for name in unknown_columns(table.cells.columns) if name not in beside]
    if len(files := media_of_models(table, unknown)) > 1 and not _has_responses(table):
        return files
    found = [n for n in unknown if _is_prose(table.cells[n]) and not holds_media(table, n)]
    if len(found) < 2 or _has_responses(table):
        return []
    asked = table.find(columns.PROMPT_TEXT)
    for inner, outer in permutations([*found, *filter(None, [asked])], 2):
        if outer != asked and _is_part_of(table.cells[inner], table.cells[outer]):
            fact = (
                f"{table.name}: column {quoted(outer)} repeats the text of {quoted(inner)}, so it "
                "is unclear whether it holds another model's responses."
            )
            likely = next(name for name in found if name != outer) if inner == asked else inner
            advice = (
                f"If the file has one model, add --column {shlex.quote(f'response={likely}')}. If "
                f"each column is a model, add --column {shlex.quote('models=' + ','.join(found))}."
            )
            values: dict[str, Any] = {"file": table.name, "columns": found}
            raise ArenaError(fact, code="unclear_responses", advice=advice, **values)
    return found


def _has_responses(table: Table) -> bool:
    return bool(table.find(["response"]) or file_column(table, "response_file"))


def _is_part_of(inner: "pd.Series[str]", outer: "pd.Series[str]") -> bool:
    """Whether one column is nearly always within the other, as a trimmed or cleaned copy is."""
    rows = zip(inner.head(_SAMPLE).str.strip(), outer.head(_SAMPLE), strict=True)
    within = [part in whole for part, whole in rows if part and whole]
    return bool(within) and sum(within) >= 0.9 * len(within)


def _is_prose(cells: "pd.Series[str]") -> bool:
    """Whether a column holds prose. Labels repeat, and seldom run to three words."""
    filled = cells[cells.str.strip() != ""]
    wordy = filled.str.contains(r"\S\s+\S+\s+\S|[^\x00-\x7f]{8}")
    return bool(wordy.any()) and wordy.mean() >= 0.25 and filled.nunique() > len(filled) / 2


def to_long_form(table: Table, names: Sequence[str], *, guessed: bool) -> Table:
    """A wide table with a row for each response. An empty cell is an unanswered prompt."""
    models = {name: table.headings.get(name, name).strip() for name in names}
    others = table.cells.drop(columns=list(names))
    part = "response_file" if any(holds_media(table, name) for name in names) else "response"
    others = others.rename(columns={name: f"original_{name}" for name in ("response", part)})
    parts = [others.assign(model=m, **{part: table.cells[name]}) for name, m in models.items()]
    cells = pd.concat(parts).sort_index(kind="stable")
    empty = cells[part].str.strip() == ""
    fact = f"{table.name} has a column for each model: {listed(models.values(), limit=50)}."
    if empty.any():
        fact += f" Empty cells, taken as not answered: {empty.sum():,}."
    advice = ""
    if guessed:
        fact += " That is a guess from their text."
        advice = "To choose, use --column models=FIRST,SECOND; for a file of prompts alone, "
        advice += "--column models=none."
    note = Note(fact, code="wide_table", advice=advice, file=table.name, models=[*models.values()])
    return replace(table, cells=cells[~empty.to_numpy()]).with_notes(note)
