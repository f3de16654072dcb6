"""Converters for the prompts and answers of MT-Bench, Arena-Hard, AlpacaEval and AutoArena."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from arena.errors import ArenaError
from arena.files import columns
from arena.files.containers.json import text_column
from arena.files.shards import TABLE_SUFFIX
from arena.files.table import Table
from arena.text import quoted
from ratings.internal import Note

_BOOKKEEPING = ("answer_id", "ans_id", "tstamp", "metadata")
_RESPONSE = (*columns.RESPONSE, "response_file")
_NAMES_NO_MODEL = r"(?i)(model[ _-]?)?(data|answers?|outputs?|responses?|results?|prompts?)"

Cells = dict[str, str]


def turn_column(part: str, turn: int) -> str:
    """The column for one turn of a prompt or a response."""
    return part if turn == 1 else f"{part}_turn_{turn}"


def as_plain_table(table: Table) -> Table:
    """The table under the usual column names. One in none of these formats is left as it is."""
    has_model, has_response = table.find(columns.MODEL), table.find(_RESPONSE)
    # Beside a prompt's text and a response, a uid may as well be the response's own.
    complete = has_response and table.find(columns.PROMPT_TEXT)
    if table.find(["uid"]) and not (complete or table.find(columns.PROMPT_ID)):
        table = _renamed(table, {"uid": "prompt_id"})
    if not has_response and has_model and _holds_lists(table, "choices"):
        return _flatten(table, "choices", _choices, "answers in MT-Bench's format")
    if not has_response and has_model and _holds_lists(table, "messages"):
        return _flatten(table, "messages", _messages, "answers in Arena-Hard's format")
    if not has_response and not table.find(columns.PROMPT_TEXT) and _holds_lists(table, "turns"):
        return _flatten(table, "turns", _questions, "questions in MT-Bench's format")
    if not has_model and has_response and table.find(["generator"]):
        return _noted(_renamed(table, {"generator": "model"}), "outputs in AlpacaEval's format")
    if not has_model and table.find(["prompt"]) and table.find(["response", "response_file"]):
        return _named_by_file(table)
    return table


def _renamed(table: Table, names: dict[str, str]) -> Table:
    return replace(table, cells=table.cells.rename(columns=names))


def _noted(table: Table, what: str) -> Table:
    return table.with_notes(
        Note(f"{table.name} holds {what}.", code="benchmark_format", file=table.name)
    )


def _holds_lists(table: Table, column: str) -> bool:
    return column in table.cells and bool(table.cells[column].str.match(r'\[\s*["{]').any())


def _named_by_file(table: Table) -> Table:
    """Take the model from the file's name, as AutoArena keeps a file for each model."""
    found = re.fullmatch(f"(?i)(.+?){TABLE_SUFFIX}", table.name)
    if not found or re.fullmatch(_NAMES_NO_MODEL, found[1]):
        fix = "Add one, or name the file after its model, as in my-model.csv."
        raise table.missing_column("column for the model", ["model"], fix)
    fact = f"{table.name} holds no model column, so its name is taken as the model's: "
    fact += f"{quoted(found[1])}. For another, rename the file or add a model column."
    note = Note(fact, code="model_from_file_name", file=table.name, model=found[1])
    return replace(table, cells=table.cells.assign(model=found[1])).with_notes(note)


def _flatten(table: Table, column: str, read: Callable[[Any], list[Cells]], what: str) -> Table:
    """Plain columns in place of a nested one, which may give one row several."""
    rows: list[Cells] = []
    origins: list[int] = []
    for position, cell in enumerate(table.cells[column]):
        try:
            found = read(json.loads(cell, strict=False))
        except (ValueError, LookupError, TypeError, RecursionError):
            found = []
        if not found:
            message = (
                f"{table.name} seems to hold {what}, but {column!r} on {table.place(position)} "
                "lacks the text of a turn. Correct it, or remove the row."
            )
            place = table.place(position)
            raise ArenaError(message, code="missing_turn", file=table.name, place=place)
        rows += found
        origins += [position] * len(found)
    names = dict.fromkeys(name for row in rows for name in row)
    kept = table.cells.drop(columns=[column, *_BOOKKEEPING], errors="ignore").iloc[origins]
    added = {name: text_column([row.get(name) for row in rows]).array for name in names}
    cells: pd.DataFrame = kept.assign(**added)
    return _noted(replace(table, cells=cells), what)


def _turns(part: str, turns: Any) -> Cells:
    if not isinstance(turns, list) or not turns:
        raise TypeError
    return {turn_column(part, turn): _text(value) for turn, value in enumerate(turns, 1)}


def _text(value: Any) -> str:
    """A turn's text. Arena-Hard wraps it as ``content``, and since v2 in ``answer`` too."""
    for key in ("content", "answer"):
        if isinstance(value, dict) and key in value:
            value = value[key]
    if value is not None and not isinstance(value, str):
        raise TypeError
    return value or ""


def _questions(turns: Any) -> list[Cells]:
    return [_turns("prompt", turns)]


def _choices(choices: Any) -> list[Cells]:
    return [_turns("response", choice["turns"]) for choice in choices]


def _messages(messages: Any) -> list[Cells]:
    asked, answered = ([m for m in messages if m["role"] == by] for by in ("user", "assistant"))
    if len(asked) != len(answered):
        raise ValueError
    return [_turns("prompt", asked) | _turns("response", answered)]
