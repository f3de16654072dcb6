"""Votes from LMArena and FastChat, and from compar:IA, which adds to their columns."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from arena.files import columns
from arena.files.other_tools.nested import (
    Fields,
    as_list,
    contains,
    field_at,
    has,
    json_column,
    parse_json,
    plain_table,
    style_columns,
    text_of,
    texts_by_role,
)
from arena.files.table import Table
from arena.files.values import flags
from arena.text import counted
from ratings.internal import Note

_COUNTS = {
    "length": "sum_assistant_{}_tokens",
    "headers": "header_count_{}",
    "lists": "list_count_{}",
    "bold": "bold_count_{}",
}
_READ = ("conversation_a", "conversation_b", "conv_metadata", "category_tag")
_VOTES = ("leftvote", "rightvote", "tievote", "bothbad_vote")
_HIDDEN = ("", "Model A")
_OUTCOMES = {"winner_model_a": "model_a", "winner_model_b": "model_b", "winner_tie": "tie"}
_TEXTS = ("prompt", "response_a", "response_b")


def is_battles(table: Table) -> bool:
    return has(table, "model_a", "model_b") and (
        contains(table, "conversation_a", "[")
        or any(contains(table, column, "{") for column in ("conv_metadata", "category_tag"))
    )


def from_battles(table: Table) -> Table:
    release = has(table, "conv_metadata") or has(table, "category_tag")
    return with_details(table, "an LMArena release" if release else "FastChat battles")


def with_details(table: Table, format_name: str) -> Table:
    """The table with prompts, style counts and categories in place of its nested columns."""
    rows = [_categories(tags) for tags in json_column(table, "category_tag", dict)]
    has_counts = contains(table, "conv_metadata", "sum_assistant_a_tokens")
    for row, metadata in zip(rows, json_column(table, "conv_metadata", dict), strict=True):
        row |= _style(metadata) if has_counts else {}
    for side in "a" if has_counts else "ab":
        conversations = json_column(table, f"conversation_{side}", list)
        for row, messages in zip(rows, conversations, strict=True):
            # Tokens and characters cannot share a column, so a file's own counts stand alone.
            row |= {} if has_counts else style_columns(side, texts_by_role("assistant", messages))
            if not has(table, "prompt") and (asked := texts_by_role("user", messages)):
                row.setdefault("prompt", asked[0])
    if (ids := table.find(columns.PROMPT_ID)) and any("prompt" in row for row in rows):
        for row, reference in zip(rows, table.cells[ids], strict=True):
            row.setdefault("prompt", reference)
    fact = "Style counts are the file's own, with length in tokens."
    notes = [Note(fact, code="own_style_counts")] if has_counts else []
    return plain_table(table, format_name, rows, used=_READ, notes=notes)


def _style(metadata: Fields) -> Fields:
    return {
        f"{name}_{side}": _total(field_at(metadata, field.format(side)))
        for name, field in _COUNTS.items()
        for side in "ab"
    }


def _total(counts: Any) -> float | None:
    try:
        parts = counts.values() if isinstance(counts, dict) else [counts]
        return None if counts is None else sum(float(part or 0) for part in parts)
    except (TypeError, ValueError):
        return None


def _categories(tags: Fields) -> Fields:
    """``{"math_v0.1": {"math": true}}`` gives category_math. Scores and reasons are not flags."""
    return {
        "category_" + re.sub(r"\W+", "_", name.lower()): flag
        for group, flags in tags.items()
        for name, flag in (flags if isinstance(flags, dict) else {group: flags}).items()
        if isinstance(flag, bool)
    }


def is_fastchat_log(table: Table) -> bool:
    return has(table, "type", "tstamp") and table.find(("states", "state")) is not None


def from_fastchat_log(table: Table) -> Table:
    is_vote = table.cells["type"].str.strip().isin(_VOTES)
    votes = replace(table, cells=table.cells[is_vote])
    states, shown = json_column(votes, "states", list), json_column(votes, "models", list)
    if bad := [len(pair) != 2 for pair in states]:
        column = votes.find(("states",)) or "type"
        fix = "Remove those lines."
        votes.refuse(bad, column, "lacks the two sides of a vote", fix, code="missing_sides")
    rows = [_vote(*parts) for parts in zip(votes.cells["type"], states, shown, strict=True)]
    others = int((~is_vote).sum())
    fact = f"Passed over, as not votes: {counted(others, 'event')}."
    notes = [Note(fact, code="events_skipped", events=others)] if others else []
    # The other columns of a log belong to the events that are not votes.
    used = table.cells.columns.difference(["tstamp", "ip", "voter", "user_id", "llm_judge"])
    return plain_table(votes, "a FastChat log", rows, used=used, notes=notes)


def _vote(kind: str, states: list[Any], shown: list[Any]) -> Fields:
    labels = [str(label or "").strip(" #\n") for label in (*shown, "", "")]
    blind = labels[0] in _HIDDEN
    row: Fields = {"winner": kind, "anony": blind}
    for side, state, label in zip("ab", states, labels, strict=False):
        row[f"model_{side}"] = field_at(state, "model_name") or (None if blind else label)
        offset = str(field_at(state, "offset"))
        start = int(offset[:9]) if offset.isdecimal() else 0
        messages = as_list(field_at(state, "messages"))[start:]
        texts = [text_of(m[1]) if len(as_list(m)) > 1 else "" for m in messages]
        row |= style_columns(side, texts[1::2])
        if texts and side == "a":
            row["prompt"] = texts[0]
    return row


def is_kaggle(table: Table) -> bool:
    return has(table, "winner_model_a", "winner_model_b") and not has(table, "winner")


def from_kaggle(table: Table) -> Table:
    parts = [part for part in _OUTCOMES if has(table, part)]
    marks = np.column_stack([flags(table, part, default=False) for part in parts])
    fix = f"Put 1 in exactly one of {', '.join(_OUTCOMES)}."
    fault = "and its fellows name no single outcome"
    table.refuse(marks.sum(axis=1) != 1, parts[0], fault, fix, code="unknown_winner")
    rows: list[Fields] = [{"winner": _OUTCOMES[parts[mark]]} for mark in marks.argmax(axis=1)]
    texts = {name: table.cells[name].tolist() for name in _TEXTS if has(table, name)}
    for position, row in enumerate(rows):
        for name, turns in _turns({name: texts[name][position] for name in texts}).items():
            row |= {name: turns[0]} if name == "prompt" else style_columns(name[-1], turns)
    return plain_table(table, "Kaggle's one-hot votes", rows, used=[*parts, *_TEXTS])


def _turns(cells: dict[str, str]) -> dict[str, list[Any]]:
    """Each cell's turns. An answer may itself be a JSON list, so all cells must be, or none."""
    lists = {name: parse_json(text) for name, text in cells.items()}
    if all(isinstance(turns, list) and turns for turns in lists.values()):
        return lists
    return {name: [text] for name, text in cells.items()}


def is_comparia(table: Table) -> bool:
    if not has(table, "model_a", "model_b", "choice") or has(table, "winner"):
        return False
    return bool(table.cells["choice"].str.strip().str.lower().isin(("a_better", "b_better")).any())


def from_comparia(table: Table) -> Table:
    choices = table.cells["choice"]
    undecided = choices.str.strip().str.lower().isin(("", "null", "idk"))
    cells = table.cells.assign(choice=choices.mask(undecided, "skip"))
    return with_details(replace(table, cells=cells), "compar:IA votes")
