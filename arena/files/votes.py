"""A table of votes, plain or foreign, read into the frame that ``ratings`` takes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.domain import OUTCOMES, RECORDED, in_name_order, mark_sides
from arena.errors import ArenaError
from arena.files import columns
from arena.files.options import THREADS, ReadOptions
from arena.files.other_tools import converter
from arena.files.other_tools.win_counts import read_counts
from arena.files.table import Table, read_table
from arena.files.values import (
    attribute,
    flags,
    identifiers,
    labels,
    model_names,
    numbers,
    read_times,
    refuse_lookalikes,
    stray_text,
)
from arena.files.vote_columns import (
    SKIPPED,
    address_columns,
    hide_addresses,
    read_outcomes,
    with_judges,
)
from arena.text import counted, listed
from arena.vote_set import VoteSet, number_of_votes

_ROLES = (
    ("model_a", columns.MODEL_A),
    ("model_b", columns.MODEL_B),
    ("winner", columns.WINNER),
    ("voter", columns.VOTER),
    ("prompt", columns.PROMPT_REFERENCE),
    ("time", columns.TIME),
    ("seconds", ("seconds",)),
    ("count", ("count",)),
    ("simulated", ("simulated",)),
)
_ALWAYS_TEXT = ("source", "mode", "llm_judge")


def holds_votes(table: Table) -> bool:
    """Whether a table has a column for either side of a battle, or is in a known format."""
    return bool(table.find(columns.MODEL_A + columns.MODEL_B) or converter(table))


def read_vote_set(
    path: str | Path | pd.DataFrame | Table, reading: ReadOptions | None = None
) -> VoteSet:
    """The votes in a table, in its order, with notes on how it was understood."""
    reading = reading or ReadOptions()
    table = read_table(path, reading.columns, reading.encoding)
    if convert := converter(table):
        table = convert(table)
    table = with_judges(table, reading.llm_judge)
    roles = _roles(table)
    notes = list(table.notes)
    with ThreadPoolExecutor(THREADS) as pool:
        optional = pool.submit(_optional_columns, table, roles, notes, pool)
        model_a, model_b = _sides(table, roles, reading.aliased)
        outcomes = read_outcomes(table, roles["winner"], model_a, model_b)
        others = optional.result()
    winner = pd.Categorical.from_codes(outcomes % SKIPPED, categories=pd.Index(OUTCOMES))
    data = {"model_a": model_a, "model_b": model_b, "winner": winner}
    data |= others
    if RECORDED not in data and in_name_order(model_a, model_b):
        data[RECORDED] = pd.Categorical.from_codes(
            np.zeros(len(winner), np.int8), pd.Index(["false"])
        )
        notes.append(f"{table.name}: every pair is in name order, so sides count as not recorded.")
    notes += hide_addresses(data, table, reading.address_key)
    frame = pd.DataFrame(data, copy=False)

    reasons = {"self-battle": model_a.codes == model_b.codes, "skipped": outcomes == SKIPPED}
    if "anony" in frame:
        reasons["not blind"] = ~flags(table, "anony", default=True)
    frame, left_out = _leave_out(frame, reasons)
    mark_sides(frame)
    notes += _understood(table, roles, frame)
    simulated = "simulated" in frame and bool(frame["simulated"].any())
    return VoteSet(frame, tuple(notes), left_out, simulated)


def _roles(table: Table) -> dict[str, str]:
    """Which column of the table plays each part."""
    if table.cells.columns.empty:
        raise ArenaError(f"{table.name} holds no votes. Check that it is the right file.")
    roles = {role: found for role, spellings in _ROLES if (found := table.find(spellings))}
    if missing := [role for role in ("model_a", "model_b", "winner") if role not in roles]:
        raise table.lacks(
            "column for " + " or ".join(missing),
            "A votes table needs model_a and model_b (or left and right), and winner, or else "
            f"wins_a and wins_b. Name each that is missing, as in --column {missing[0]}=COLUMN.",
        )
    return roles


def _sides(
    table: Table, roles: dict[str, str], aliased: frozenset[str]
) -> tuple[pd.Categorical, pd.Categorical]:
    sides = {roles[side]: model_names(table, roles[side]) for side in ("model_a", "model_b")}
    first, second = sides.values()
    models = first.categories.union(second.categories)
    refuse_lookalikes(table, sides, aliased.intersection(models))
    return first.set_categories(models), second.set_categories(models)


def _optional_columns(
    table: Table, roles: dict[str, str], notes: list[str], pool: ThreadPoolExecutor
) -> dict[str, Any]:
    data: dict[str, Any] = {}
    named: list[str] = [role for role in ("voter", "prompt") if role in roles]
    coded = pool.map(identifiers, [table.cells[roles[role]] for role in named])
    taken = {*_ALWAYS_TEXT, RECORDED, *roles.values()}
    attributes = {
        c: pool.submit(attribute, table, c) for c in table.cells.columns if c not in taken
    }
    for role, ids in zip(named, coded, strict=True):
        if not ids.isna().all():
            data[role] = ids
    for role, read in (("time", read_times), ("seconds", _seconds)):
        if role not in roles:
            continue
        cells = table.cells[roles[role]]
        if (values := read(cells)) is not None:
            data[role] = values
        else:
            data[f"{role}_text"] = labels(cells)
            notes.append(
                f"{table.name}: column {roles[role]!r} is unclear as {role}, and is kept as "
                f"{role}_text. Write times like 2025-01-31 14:05, and seconds like 12.5."
            )
    if "count" in roles:
        data["count"] = read_counts(table, "count")
    if "simulated" in roles:
        data["simulated"] = flags(table, "simulated", default=False)
    for column in table.cells.columns:
        if column in _ALWAYS_TEXT:
            data[column] = labels(table.cells[column])
        elif column == RECORDED:
            recorded = flags(table, column, default=True).astype(np.int8)
            data[column] = pd.Categorical.from_codes(recorded, pd.Index(["false", "true"]))
        elif column in attributes:
            data[column] = attributes[column].result()
            notes += stray_text(table, column, data[column])
    return data


def _seconds(cells: "pd.Series[str]") -> NDArray[np.float64] | None:
    seconds = numbers(labels(cells))
    return None if np.isinf(seconds).any() else seconds


def _leave_out(
    frame: pd.DataFrame, reasons: dict[str, NDArray[np.bool_]]
) -> tuple[pd.DataFrame, dict[str, int]]:
    counts = frame["count"].to_numpy() if "count" in frame else np.ones(len(frame), np.int64)
    keep, left_out = counts > 0, {}
    for reason, applies in reasons.items():
        if number := int(counts[keep & applies].sum()):
            left_out[reason] = number
        keep &= ~applies
    if keep.all():
        return frame, left_out
    frame = frame[keep].reset_index(drop=True)
    for column in frame.select_dtypes("category").columns.drop(["model_a", "model_b", "winner"]):
        frame[column] = frame[column].cat.remove_unused_categories()
    models = pd.Index(sorted({*frame["model_a"].unique(), *frame["model_b"].unique()}), dtype="str")
    for side in ("model_a", "model_b"):
        frame[side] = frame[side].cat.set_categories(models)
    return frame, left_out


def _understood(table: Table, roles: dict[str, str], frame: pd.DataFrame) -> list[str]:
    votes = counted(number_of_votes(frame), "vote")
    line = f"{table.name}: {votes} on {counted(len(frame['model_a'].cat.categories), 'model')}"
    for role in ("voter", "prompt"):
        if role in frame:
            line += f", {counted(len(frame[role].cat.categories), role)}"
    renamed = [f"{column!r} as {role}" for role, column in roles.items() if column != role]
    line += f". Read {', '.join(renamed)}." if renamed else "."
    known = {*roles.values(), *address_columns(table.cells.columns), RECORDED}
    if others := [column for column in table.cells.columns if column not in known]:
        line += f" Other columns: {listed(others)}."
    if "weight" in others:
        line += " Votes are not weighed unless you give --weights weight."
    by_models = "llm_judge" in frame and frame["llm_judge"].notna().all()
    if "voter" in frame or frame.empty or by_models:
        return [line]
    return [
        line,
        f"{table.name} has no voter column ({', '.join(columns.VOTER)}), so each vote is taken to "
        "come from a different person. If people voted often, the intervals are too narrow.",
    ]
