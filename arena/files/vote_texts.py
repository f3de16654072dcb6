"""The prompt and responses in a votes table, and what follows from them: style counts and items."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from arena.files.columns import TEXTS, column_name
from arena.files.long_texts import LONG_PROMPT, as_labels
from arena.files.table import Table
from arena.files.values import labels
from arena.text import comparable
from ratings.internal import STYLES, style_counts

Text = str | list[str]
"""One turn's text, or that of each of several turns."""

_RESPONSES = ("response_a", "response_b")
_INPUTS = ("input", "context")
_SAMPLE = 1_000


def turns_of(cell: object) -> list[str]:
    """The text of each turn in a cell of a votes frame. A missing cell is one empty turn."""
    return cell if isinstance(cell, list) else [cell if isinstance(cell, str) else ""]


def reads_as_text(reference: str) -> bool:
    """Whether what a votes file calls a prompt is plainly its text, and no id."""
    return not reference.isascii() or " " in reference or "\n" in reference


def holds_prompt_texts(cells: pd.Series) -> bool:
    """Whether a column holds prompts, and not their ids."""
    sample = cells.head(_SAMPLE).dropna().tolist()
    return 2 * sum(reads_as_text(str(cell)) for cell in sample) > len(sample)


def with_whole_prompts(table: Table) -> Table:
    """The table with each instruction joined to its input, as the models were given them."""
    names = filter(table.cells.__contains__, ("prompt_text", "prompt", "instruction"))
    asked = next((n for n in names if column_name(table.heading(n)) == "instruction"), None)
    if not (asked and table.find(_INPUTS) and table.find(_RESPONSES)):
        return table
    if own := table.find(("prompt_text", "prompt")):
        sample = table.cells[own].head(100)
        if sample.str.contains(" ").any() and not sample.equals(table.cells[asked].head(100)):
            return table  # it has the whole prompt already
    return replace(table, cells=table.cells.assign(prompt_text=whole_prompts(table, asked)))


def whole_prompts(table: Table, column: str) -> "pd.Series[str]":
    """A column of prompts, each with its input if they are instructions."""
    first, more = table.cells[column], table.find(_INPUTS)
    if not more or column_name(table.heading(column)) != "instruction":
        return first
    rest = table.cells[more]
    both = (first + "\n\n" + rest).where(first.str.strip() != "", rest)
    return both.where(rest.str.strip() != "", first)


def read_texts(table: Table) -> dict[str, pd.Series]:
    """The columns of texts. A cell is a string, or a list with a string for each turn."""
    names = [name for name in (*TEXTS, LONG_PROMPT) if table.find([name])]
    texts: dict[str, pd.Series] = {name: table.cells[name] for name in names}
    if "prompt_text" not in texts:
        return texts
    likely = texts["prompt_text"].str.startswith("[").to_numpy()
    if all(_listed_turns(texts["prompt_text"].iloc[row]) is None for row in np.flatnonzero(likely)):
        return texts
    columns = {n: texts[n].to_numpy(dtype=object, copy=True) for n in TEXTS if n in texts}
    # A response may itself be a JSON list, so all of a row's texts must be.
    for row in np.flatnonzero(likely):
        turns = {name: _listed_turns(cells[row]) for name, cells in columns.items()}
        for name, text in turns.items() if None not in turns.values() else ():
            columns[name][row] = text
    return texts | {name: pd.Series(cells, dtype=object) for name, cells in columns.items()}


def derived_columns(
    texts: dict[str, pd.Series], data: dict[str, Any], *, count: bool
) -> dict[str, Any]:
    """What the texts add to the frame: ``item``, and style counts if ``count`` is set."""
    added: dict[str, Any] = {}
    for side in "ab" if count else "":
        missing = [name for name in STYLES if f"{name}_{side}" not in data]
        if f"response_{side}" in texts and missing:
            counts = _style_counts(texts[f"response_{side}"])
            added |= {f"{name}_{side}": counts[:, STYLES.index(name)] for name in missing}
    if "item" not in data and all(name in texts for name in _RESPONSES):
        items = labels(pd.Series(list(_items(texts, data)), dtype="str"))
        added |= {"item": items} if len(items.categories) else {}
    return added


def _listed_turns(cell: str) -> Text | None:
    """The turns that a cell lists, or None if it is no list of texts."""
    with contextlib.suppress(ValueError, RecursionError):
        turns = json.loads(cell or "[]", strict=False)
        if isinstance(turns, list) and all(isinstance(turn, str | None) for turn in turns):
            turns = [turn or "" for turn in turns]
            return turns if len(turns) > 1 else "".join(turns)
    return None


def _style_counts(responses: pd.Series) -> Any:
    """Rows by styles, summed over the turns. They are whole numbers unless a text is missing."""
    counted = functools.lru_cache(4096)(style_counts)
    rows = [
        [sum(counts) for counts in zip(*map(counted, turns_of(text)), strict=True)]
        if text
        else [np.nan] * len(STYLES)
        for text in responses
    ]
    return np.array(rows).reshape(len(rows), len(STYLES))


def _items(texts: dict[str, pd.Series], data: dict[str, Any]) -> Iterator[str]:
    """A hash of each row's prompt and of each model with its response, whichever side it had."""
    prompts = data.get("prompt", [""] * len(data["model_a"]))
    if LONG_PROMPT in texts:
        prompts = (name or np.nan for name in as_labels(texts[LONG_PROMPT]))
    prompts = texts.get("prompt_text", prompts)
    sides = (zip(data[f"model_{side}"], texts[f"response_{side}"], strict=True) for side in "ab")
    for prompt, *pair in zip(prompts, *sides, strict=True):
        parts = [*prompt] if isinstance(prompt, list) else [prompt]
        for model, text in sorted(pair, key=lambda side: side[0]):
            parts += [model, *turns_of(text)]
        content = "\0".join(comparable(str(part)) for part in parts).encode(errors="replace")
        known = pair[0][1] or pair[1][1]
        yield hashlib.blake2b(content, digest_size=8).hexdigest() if known else ""
