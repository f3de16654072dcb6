"""Votes reader: a table, plain or from another tool, as the frame that ``ratings`` takes."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.domain import OUTCOMES, RECORDED
from arena.errors import ArenaError
from arena.files import columns
from arena.files.addresses import address_columns, hide_addresses
from arena.files.columns import renamed_columns
from arena.files.judges import read_judges, similar_voter_notes, voter_column
from arena.files.long_texts import LONG_PROMPT, kept_cells, with_hashed_prompts
from arena.files.options import THREADS, ReadOptions
from arena.files.other_tools import tool_format
from arena.files.other_tools.conversations import without_failed_answers
from arena.files.outcomes import SKIPPED, Outcomes, read_outcomes
from arena.files.read import TableInput, read_table
from arena.files.reshape import needs_reshaping, reshape
from arena.files.suggestions import with_suggestion
from arena.files.table import Table
from arena.files.times import read_time_column, time_column, zone_column
from arena.files.values import (
    attribute,
    flags,
    identifiers,
    labels,
    model_names,
    numbers,
    read_counts,
    refuse_lookalikes,
    stray_text_notes,
)
from arena.files.vote_texts import derived_columns, read_texts, with_whole_prompts
from arena.text import counted, listed
from arena.vote_set import VoteSet, number_of_votes
from ratings import RatingsError
from ratings.internal import Note, check_model_names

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
_REQUIRED = ("model_a", "model_b", "winner")
_ALWAYS_TEXT = ("source", "mode", "llm_judge")


def holds_votes(table: Table) -> bool:
    """Whether a table has a column for either side of a battle, or is in a known layout."""
    sides = columns.MODEL_A + columns.MODEL_B
    return bool(table.find(sides) or tool_format(table) or needs_reshaping(table))


def read_vote_set(source: TableInput, options: ReadOptions | None = None) -> VoteSet:
    """The votes in a table, in its order, with notes on how it was understood."""
    options = options or ReadOptions()
    table = read_table(source, options.columns, options.encoding)
    # A plain table's responses stay columns like any other, which style control counts if asked.
    texts_apart = options.keep_texts
    if found := tool_format(table):
        table, texts_apart = found.convert(table), True
    table = without_failed_answers(reshape(table, options.winners))
    try:
        return _from_plain(table, options, texts_apart=texts_apart)
    except ArenaError as error:
        in_winner = error.values.get("column") == table.heading(table.find(columns.WINNER) or "")
        if error.code == "missing_column" or (in_winner and error.code != "cell_too_large"):
            raise with_suggestion(error, table, options.winners) from None
        raise


def _from_plain(table: Table, options: ReadOptions, *, texts_apart: bool) -> VoteSet:
    roles, table = _roles(table), with_whole_prompts(table)
    if options.keep_texts and "prompt" in roles:
        table = with_hashed_prompts(table, roles["prompt"])
    optional = {role: column for role, column in roles.items() if role not in _REQUIRED}
    taken = {*roles.values(), LONG_PROMPT, *(columns.TEXTS if texts_apart else ())}
    optional |= {column: column for column in table.cells.columns if column not in taken}
    table.check_cell_sizes(table.cells.columns if options.keep_texts else optional.values())
    with ThreadPoolExecutor(THREADS) as pool:
        others = pool.map(partial(_optional_column, table), optional, optional.values())
        model_a, model_b = _sides(table, roles, options.aliased)
        outcomes = read_outcomes(table, roles["winner"], model_a, model_b, options.winners)
    winner = pd.Categorical.from_codes(outcomes.codes % SKIPPED, categories=pd.Index(OUTCOMES))
    data: dict[str, Any] = {"model_a": model_a, "model_b": model_b, "winner": winner}
    notes = [*table.notes, *outcomes.notes]
    for values, more in others:
        data |= values
        notes += more
    notes += read_judges(table, data, roles, options.llm_judge)
    if not options.keep_texts:
        data |= _under_own_names(table, roles, data)
    notes += _unrecorded_sides(table, data)
    notes += hide_addresses(data, table, options.address_key)
    texts = read_texts(table)
    data |= derived_columns(texts, data, count=texts_apart)
    data |= _strengths(outcomes, data.get("strength"))

    reasons = {"self-battle": model_a.codes == model_b.codes, "skipped": outcomes.codes == SKIPPED}
    if "anony" in data:
        reasons["not blind"] = ~flags(table, "anony", default=True)
    votes = _leave_out(pd.DataFrame(data, copy=False), reasons)
    votes = replace(votes, left_out=dict(Counter(table.left_out) + Counter(votes.left_out)))
    simulated = "simulated" in data and bool(votes.frame["simulated"].any())
    votes = replace(
        votes, notes=(*notes, *_summary(table, roles, votes.frame)), simulated=simulated
    )
    if not (options.keep_texts and texts):
        return votes
    keep = ~np.any([*reasons.values()], axis=0) & (data.get("count", 1) > 0)
    kept = {name: kept_cells(cells, keep) for name, cells in texts.items()}
    return replace(votes, frame=votes.frame.assign(**kept))


def _roles(table: Table) -> dict[str, str]:
    """Which column of the table plays each part."""
    if table.cells.columns.empty:
        message = f"{table.name} holds no votes. Check that it is the right file."
        raise ArenaError(message, code="no_rows", file=table.name)
    # These two have further names, which count only if the column's cells bear them out.
    found = {role: table.find(spellings) for role, spellings in _ROLES}
    found |= {"voter": voter_column(table), "time": time_column(table)}
    roles = {role: column for role, column in found.items() if column}
    if missing := [role for role in _REQUIRED if role not in roles]:
        raise table.missing_column(
            "column for " + " or ".join(filter(None, (", ".join(missing[:-1]), missing[-1]))),
            missing,
            "A votes table needs model_a and model_b (or left and right), and winner, or else "
            "wins_a and wins_b.",
            advice=f"Name each that is missing, as in --column {missing[0]}=COLUMN.",
        )
    return roles


def _under_own_names(table: Table, roles: dict[str, str], data: dict[str, Any]) -> dict[str, Any]:
    """A voter or date column with a rarer name keeps it too, so that it can still be asked for."""
    voter = roles.get("voter", "voter")
    own = {voter: data["voter"]} if voter not in columns.VOTER and "voter" in data else {}
    return own | ({"date": labels(table.cells["date"])} if roles.get("time") == "date" else {})


def _strengths(outcomes: Outcomes, own: NDArray[np.float64] | None) -> dict[str, Any]:
    """The strength of each win: from the table's own column, or else from its winner."""
    known = [values for values in (own, outcomes.strengths) if values is not None]
    if not known:
        return {}
    strengths = np.where(np.isnan(known[0]), known[-1], known[0])
    return {"strength": np.where(outcomes.codes < 2, strengths, np.nan)}


def _sides(
    table: Table, roles: dict[str, str], aliased: frozenset[str]
) -> tuple[pd.Categorical, pd.Categorical]:
    sides = {roles[side]: model_names(table, roles[side]) for side in ("model_a", "model_b")}
    first, second = sides.values()
    try:
        check_model_names(first.categories, second.categories)
    except RatingsError as error:
        raise ArenaError(f"{table.name}: {error}", code=error.code, **error.values) from None
    models = first.categories.union(second.categories)
    refuse_lookalikes(table, sides, aliased.intersection(models))
    return first.set_categories(models), second.set_categories(models)


def _optional_column(table: Table, name: str, column: str) -> tuple[dict[str, Any], list[Note]]:
    """The frame's column called ``name``, if the table's ``column`` gives one, and any notes."""
    cells = table.cells[column]
    if name in ("voter", "prompt", "item"):
        ids = identifiers(cells)
        notes = similar_voter_notes(table, ids) if name == "voter" else []
        return {name: ids} if len(ids.categories) else {}, notes
    if name in ("time", "seconds"):
        times = read_time_column(table, column) if name == "time" else _seconds(cells)
        if times is not None:
            return {name: times}, _zone_notes(table, column) if name == "time" else []
        zones = zone_column(table, column) if name == "time" else None
        unclear = f"{name}, or {table.heading(zones)!r} as its zone" if zones else name
        form = "2025-01-31 14:05, and zones like -08:00" if name == "time" else "12.5"
        fact = (
            f"{table.name}: column {table.heading(column)!r} is unclear as {unclear}, and is kept "
            f"as {name}_text. Write it like {form}."
        )
        note = Note(fact, code="unclear_time", file=table.name, column=column)
        return {f"{name}_text": labels(cells)}, [note]
    if name == "strength":
        strengths = numbers(labels(cells))
        if (np.isin(strengths, (0, 1, 2, 3)) | np.isnan(strengths)).all():
            return {name: np.where(strengths > 0, strengths, np.nan)}, []
        fact = (
            f"{table.name}: {table.heading(column)!r} is not 1 to 3, and is kept as strength_text."
        )
        note = Note(fact, code="unclear_strength", file=table.name, column=column)
        return {"strength_text": attribute(table, column)}, [note]
    if name == "count":
        return {name: read_counts(table, column)}, []
    if name == "simulated":
        return {name: flags(table, column, default=False)}, []
    if name == RECORDED:
        recorded = flags(table, column, default=True).astype(np.int8)
        return {name: pd.Categorical.from_codes(recorded, pd.Index(["false", "true"]))}, []
    if name in _ALWAYS_TEXT:
        return {name: labels(cells)}, []
    values = attribute(table, column)
    return {name: values}, stray_text_notes(table, column, values)


def _zone_notes(table: Table, column: str) -> list[Note]:
    if not (zones := zone_column(table, column)):
        return []
    fact = (
        f"{table.name}: a time that names no zone is read in that of {table.heading(zones)!r}. "
        "If the times are UTC, add (UTC) to their heading."
    )
    return [Note(fact, code="zone_column", file=table.name, column=zones)]


def _seconds(cells: "pd.Series[str]") -> NDArray[np.float64] | None:
    seconds = numbers(labels(cells))
    return None if np.isinf(seconds).any() else seconds


def _leave_out(rows: pd.DataFrame, reasons: dict[str, NDArray[np.bool_]]) -> VoteSet:
    """The votes that count, with no category left over from the rows that do not."""
    votes = VoteSet(rows[rows["count"] > 0] if "count" in rows else rows)
    for reason, applies in reasons.items():
        if applies.any():
            votes = votes.keep_only(~applies[votes.frame.index], reason)
    if len(votes.frame) == len(rows):
        return replace(votes, frame=rows)
    frame = votes.frame.reset_index(drop=True)
    for column in frame.select_dtypes("category").columns.drop(list(_REQUIRED)):
        frame[column] = frame[column].cat.remove_unused_categories()
    models = pd.Index(sorted({*frame["model_a"].unique(), *frame["model_b"].unique()}), dtype="str")
    for side in ("model_a", "model_b"):
        frame[side] = frame[side].cat.set_categories(models)
    return replace(votes, frame=frame)


def _summary(table: Table, roles: dict[str, str], frame: pd.DataFrame) -> list[Note]:
    """Notes on what was read, and a caution if the votes name no voter."""
    sizes = {"vote": number_of_votes(frame), "model": len(frame["model_a"].cat.categories)}
    sizes |= {
        role: len(frame[role].cat.categories) for role in ("voter", "prompt") if role in frame
    }
    votes, *others = (counted(size, noun) for noun, size in sizes.items())
    own = {role: table.heading(name) for role, name in roles.items() if name != role}
    fact = f"{table.name}: {votes} on {', '.join(others)}.{renamed_columns(own)}"
    known = {*roles.values(), *address_columns(table.cells.columns), RECORDED}
    known |= {*columns.TEXTS, "item", "strength"}
    if others := [name for name in table.cells.columns if name not in known and name in frame]:
        fact += f" Other columns: {listed(map(table.heading, others))}."
    advice = "Votes are not weighed unless you give --weights weight." if "weight" in others else ""
    values: dict[str, Any] = {f"{noun}s": size for noun, size in sizes.items()}
    notes = [Note(fact, code="votes_read", advice=advice, file=table.name, columns=roles, **values)]
    by_models = "llm_judge" in frame and frame["llm_judge"].notna().all()
    if not ("voter" in frame or frame.empty or by_models):
        fact = (
            f"{table.name} has no voter column ({', '.join(columns.VOTER)}), so each vote is taken "
            "to come from a different person. If people voted often, the intervals are too narrow."
        )
        advice = "If a column says who voted, name it with --column voter=COLUMN."
        notes.append(Note(fact, code="no_voter_column", advice=advice, file=table.name))
    return notes


def _unrecorded_sides(table: Table, data: dict[str, Any]) -> list[Note]:
    """Mark ``data`` if every pair is in name order. With few votes or models, it may be chance."""
    model_a, model_b = data["model_a"], data["model_b"]
    enough = len(model_a) >= 100 and len(model_a.categories) >= 5
    if RECORDED in data or not (enough and (model_a.codes <= model_b.codes).all()):
        return []
    data[RECORDED] = pd.Categorical.from_codes(np.zeros(len(model_a), np.int8), pd.Index(["false"]))
    fact = f"{table.name}: every pair is in name order, so sides count as not recorded."
    return [Note(fact, code="pairs_in_name_order", file=table.name)]
