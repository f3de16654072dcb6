"""Reader for tables of prompts and of responses."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, pairwise, takewhile
from typing import Any

import pandas as pd

from arena.errors import ArenaError
from arena.files import columns
from arena.files.benchmarks import as_plain_table, turn_column
from arena.files.embedded import with_embedded
from arena.files.media_columns import (
    file_column,
    refuse_unnamed_files,
    with_files_named,
    with_unused_media_noted,
)
from arena.files.options import ReadOptions
from arena.files.read import TableInput, read_tables
from arena.files.table import Table
from arena.files.values import attribute, identifiers, model_names, plain_values
from arena.files.votes import holds_votes
from arena.files.wide_tables import guess_models, may_be_wide, named_columns, to_long_form
from arena.text import listed, quoted

PART = "models"
"""``--column models=A,B`` names the columns, and ``--column models=none`` says there are none."""

_SHAPES = (
    "A responses file needs prompt (or prompt_id), model and response; a prompts file needs "
    "prompt; a votes file needs model_a, model_b and winner; a table of voters needs voter."
)


@dataclass(frozen=True)
class PoolFile:
    """The rows of a prompts file, or of a responses file if it has ``models``."""

    table: Table
    roles: dict[str, str]
    """Which column plays each part: prompt, prompt_id, model, response, and their files."""
    prompt_texts: list[str | None]
    prompt_ids: list[str | None]
    models: pd.Categorical | None
    attributes: dict[str, list[Any]]
    later_prompts: list[list[str]]
    """Each row's turns after the first."""
    later_responses: list[list[str]]
    """As many for each row as the file has columns for."""
    chosen: bool = False
    """Whether the user named its columns of models."""
    media_hashes: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of the file that each cell gives, once the files have been read."""

    def with_models_renamed(self, names: Mapping[str, str]) -> "PoolFile":
        if self.models is None:
            return self
        return replace(self, models=pd.Categorical([names.get(one, one) for one in self.models]))

    def digest(self) -> str:
        """The table's digest, which changes too if a file is replaced under the same name."""
        parts = self.table.digest(), *self.media_hashes.values()
        return hashlib.sha256("".join(parts).encode()).hexdigest() if parts[1:] else parts[0]

    def cells(self, role: str) -> list[str]:
        """Each row's cell for a part, which is empty if no column plays it."""
        column = self.roles.get(role)
        return self.table.cells[column].tolist() if column else [""] * len(self.table.cells)

    def hashes(self, role: str) -> list[str | None]:
        """The SHA-256 of each row's ``prompt_file`` or ``response_file``, if it has one."""
        return [self.media_hashes[cell] if cell.strip() else None for cell in self.cells(role)]


def tables_and_models(
    sources: Iterable[TableInput], options: ReadOptions
) -> tuple[list[Table], list[str] | None]:
    """The tables under the user's column names, and the columns of models, if they named them."""
    parts = {columns.column_name(part): column for part, column in options.columns.items()}
    wide = parts.pop(PART, None)
    of_files = [parts.get(part, part) for part in ("prompt_file", "response_file")]
    of_files = named_columns(",".join([*of_files, wide or ""]))
    if "winner" not in parts:  # the files in a table of votes are not read
        sources = [with_embedded(source, of_files) for source in sources]
    tables = read_tables(sources, parts, options.encoding)
    return tables, None if wide is None else named_columns(wide)


def read_pool_files(
    tables: Sequence[Table], wide: list[str] | None = None, shown: Sequence[str] = ()
) -> list[PoolFile]:
    """Read these tables. ``wide`` are the columns that hold a model each; None is to guess.

    A column that is ``shown`` to voters is never guessed to be a model's.
    """
    for name in wide or ():
        if not any(may_be_wide(table) and table.find([name]) for table in tables):
            found = listed((name for table in tables for name in table.cells.columns), limit=15)
            message = (
                f"{quoted(name)} is given as a model's column, but no file has that column beside "
                "a prompt column and without a model column. "
                f"The columns are {found or 'of votes'}."
            )
            raise ArenaError(message, code="unknown_model_column", column=name)
    files = []
    for table in map(with_files_named, tables):
        table.check_cell_sizes(table.cells.columns)
        names = []
        if may_be_wide(table):
            names = guess_models(table, shown) if wide is None else wide
            names = [name for name in names if table.find([name])]
        if names:
            table = to_long_form(table, names, guessed=wide is None)
        files.append(replace(read_pool_file(table), chosen=bool(wide and names)))
    return files


def read_pool_file(table: Table) -> PoolFile:
    """Tell prompts from responses by the columns, and check every row."""
    if holds_votes(table):
        message = f"{table.name} holds votes, not responses. Add it as votes."
        raise ArenaError(message, code="votes_not_responses", file=table.name)
    table = as_plain_table(table)
    roles = _roles(table)
    table = with_unused_media_noted(table, (c for r, c in roles.items() if r != "prompt"))
    texts: list[str | None] = [None] * len(table.cells)
    ids = texts.copy()
    if "prompt" in roles:
        texts = [text if text.strip() else None for text in table.cells[roles["prompt"]]]
    if "prompt_file" in roles:
        files = table.cells["prompt_file"]
        texts = [text or ("" if f.strip() else None) for text, f in zip(texts, files, strict=True)]
    if "prompt_id" in roles:
        ids = plain_values(identifiers(table.cells[roles["prompt_id"]]))
    models = model_names(table, roles["model"]) if "model" in roles else None
    unnamed = [
        text is None and not (models is not None and id_)
        for text, id_ in zip(texts, ids, strict=True)
    ]
    column = roles.get("prompt") or roles.get("prompt_file") or roles["prompt_id"]
    table.refuse(unnamed, column, "is empty", "Fill it in, or remove the row.", code="empty_cell")
    asked, answered = _later_turns(table, "prompt"), _later_turns(table, "response")
    used = {*roles.values(), *asked, *answered}
    others = [name for name in table.cells.columns if name not in used]
    attributes = {name: plain_values(attribute(table, name)) for name in others}
    answers = table.cells[answered].to_numpy().tolist()
    return PoolFile(table, roles, texts, ids, models, attributes, _asked(table, asked), answers)


def _later_turns(table: Table, part: str) -> list[str]:
    return list(takewhile(table.cells.__contains__, (turn_column(part, n) for n in count(2))))


def _asked(table: Table, names: list[str]) -> list[list[str]]:
    """Each row's later prompts. The last turns may be empty, but none before them."""
    blank = {name: (table.cells[name].str.strip() == "").to_numpy() for name in names}
    for earlier, later in pairwise(names):
        fix = "Fill it in, or move the later turns up."
        gap = blank[earlier] & ~blank[later]
        table.refuse(gap, earlier, "is empty before a later turn", fix, code="missing_turn")
    return [[text for text in row if text.strip()] for row in table.cells[names].to_numpy()]


def _roles(table: Table) -> dict[str, str]:
    model, response = table.find(columns.MODEL), table.find(columns.RESPONSE)
    text, id_ = table.find(columns.PROMPT_TEXT), table.find(columns.PROMPT_ID)
    shown, made = file_column(table, "prompt_file"), file_column(table, "response_file")
    if not table.cells.columns.empty:
        if made and not model:
            fix = "Name it with --column model=COLUMN."
            raise table.missing_column("column for the model", ["model"], advice=fix)
        if response == "text" and not text and made:
            text, response = response, None  # what was to be spoken or drawn
        if model and (response or not made):
            refuse_unnamed_files(table, response)
        if model and not (response or made):
            fix = "Name it with --column response=COLUMN. "
            raise table.missing_column(
                "column for the response", ["response"], advice=fix + _SHAPES
            )
        if not model and response and (text or response != "text"):
            fix = (
                f"Name it with --column model=COLUMN, or rename {quoted(response)} if it does "
                "not hold a model's responses."
            )
            raise table.missing_column("column for the model", ["model"], advice=fix)
        if not model:
            text, response = text or response, None
        if not (model and text):
            id_ = id_ or table.find(["id"])
        if not (text or shown or (model and id_)):
            fix = "Name it with --column prompt=COLUMN. "
            raise table.missing_column("column for the prompt", ["prompt"], advice=fix + _SHAPES)
    if table.cells.empty:
        raise table.no_rows()
    roles = {"prompt": text, "prompt_id": id_, "model": model, "response": response}
    roles |= {"prompt_file": shown, "response_file": made}
    return {role: column for role, column in roles.items() if column}
