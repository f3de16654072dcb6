"""Readers for tables of people: voter attributes, Prolific's demographics, and invitees."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from arena.errors import ArenaError
from arena.files import columns
from arena.files.options import MAX_NAME_LENGTH
from arena.files.table import Table
from arena.files.values import (
    PROLIFIC_MISSING,
    PROLIFIC_REVOKED,
    attribute,
    identifiers,
    labels,
    plain_values,
    stray_text_notes,
)
from arena.privacy import personal_columns
from arena.text import listed, quoted
from ratings.internal import Note

_OF_OTHER_FILES = (
    *(*columns.MODEL_A, *columns.MODEL_B, "winner"),
    *(*columns.PROMPT_TEXT, *columns.PROMPT_ID, "response"),
)
PARTICIPANT, SUBMISSION = "participant_id", "submission_id"

_OF_THE_SUBMISSION = re.compile(
    r".*_(?:id|at|code)|status|time_taken|total_(?:approvals|rejections)|approval_rate|url"
    r"|custom_study.*|authenticity.*"
)
_NAMING = re.compile(r"(?:^|_)(?:(?:first|last|full|sur|user)?names?|e?mail|id)(?:_|$)")
_FEWEST_TO_TELL = 5


@dataclass(frozen=True)
class VoterFile:
    table: Table
    attributes: dict[str, dict[str, Any]]
    """By voter id. An empty cell is left out."""
    names: tuple[str, ...]


def holds_voters(table: Table) -> bool:
    return bool(table.find(columns.VOTER)) and not table.find(_OF_OTHER_FILES)


def read_voter_file(table: Table) -> VoterFile:
    column = table.find(columns.VOTER) or ""
    names = tuple(name for name in table.cells.columns if name != column)
    if not names or table.cells.empty:
        message = (
            f"{table.name} says nothing about any voter. "
            "Give it a row for each voter, and a column for each attribute."
        )
        raise ArenaError(message, code="no_voter_attributes", file=table.name)
    ids = identifiers(table.cells[column])
    fix = "Name the voter, or remove the row."
    table.refuse(ids.isna(), column, "is empty", fix, code="empty_cell")
    rows, notes = attribute_rows(table, names)
    by_id: dict[str, dict[str, Any]] = {}
    differs = [by_id.setdefault(id_, row) != row for id_, row in zip(ids, rows, strict=True)]
    fix = "Keep one row for each voter."
    table.refuse(differs, column, "repeats a voter with other attributes", fix, code="voter_twice")
    return VoterFile(table.with_notes(*notes), by_id, names)


def attribute_rows(table: Table, names: Sequence[str]) -> tuple[list[dict[str, Any]], list[Note]]:
    """These columns' values in each row, without the empty ones, and notes on how they read."""
    table.check_cell_sizes(names)
    values = {name: attribute(table, name) for name in names}
    notes = [note for name in names for note in stray_text_notes(table, name, values[name])]
    plain = {name: plain_values(column) for name, column in values.items()}
    rows = [
        {name: column[n] for name, column in plain.items() if column[n] is not None}
        for n in range(len(table.cells))
    ]
    return rows, notes


@dataclass(frozen=True)
class Demographics(VoterFile):
    submissions: dict[str, dict[str, str]]
    """By participant: the id and status of their submission, which only the operator sees."""
    withdrawn: frozenset[str]
    """Those who no longer share their demographics."""


def holds_demographics(table: Table) -> bool:
    return {PARTICIPANT, SUBMISSION, "status"} <= set(table.cells.columns)


def read_demographics(table: Table) -> Demographics:
    cells = table.cells.apply(lambda column: column.str.strip())
    fix = "Download the file again."
    table.refuse(cells[PARTICIPANT] == "", PARTICIPANT, "is empty", fix, code="empty_cell")
    personal = personal_columns(cells)
    names = [n for n in cells.columns if not _OF_THE_SUBMISSION.fullmatch(n) and n not in personal]
    revoked = cells.apply(lambda column: column.str.fullmatch(PROLIFIC_REVOKED, case=False)).any(
        axis=1
    )
    missing = cells.apply(lambda column: column.str.fullmatch(PROLIFIC_MISSING, case=False))
    cells = cells.mask(missing, "")
    rows, notes = attribute_rows(replace(table, cells=cells), names)
    ids, statuses = cells[PARTICIPANT].str.lower().tolist(), cells["status"].tolist()
    # Somebody who returned a submission and began again has two rows. The live one wins.
    order = sorted(range(len(ids)), key=lambda n: statuses[n].upper() != "RETURNED")
    last = {ids[n]: n for n in order}
    return Demographics(
        table.with_notes(*notes),
        {id_: rows[n] for id_, n in last.items()},
        tuple(names),
        {
            id_: {SUBMISSION: cells[SUBMISSION].iloc[n], "status": statuses[n]}
            for id_, n in last.items()
        },
        frozenset(id_ for id_, n in last.items() if revoked.iloc[n]),
    )


@dataclass(frozen=True)
class Invitee:
    name: str
    """What the operator calls them: their id, or else their email, or else their name."""
    private: dict[str, str]
    attributes: dict[str, Any]


def read_invitees(table: Table) -> tuple[list[Invitee], list[Note]]:
    """The people, and notes on how the table was understood."""
    if table.cells.empty:
        message = (
            f"{table.name} lists nobody. Give it a heading, such as name,email,team, "
            "and a row for each person."
        )
        raise ArenaError(message, code="no_rows", file=table.name)
    if any("@" in heading for heading in table.cells.columns):
        message = f"{table.name} starts with a person. Add a heading above, such as email."
        raise ArenaError(message, code="no_header", file=table.name)
    cells = table.cells.apply(lambda column: column.str.strip())
    personal = personal_columns(cells)
    private = [n for n in cells.columns if n in personal or _identifies(n, cells[n])]
    names = _names(replace(table, cells=cells), private)
    shared = [name for name in cells.columns if name not in private]
    rows, notes = attribute_rows(table, shared)
    people = [
        Invitee(name, {column: cells[column].iloc[n] for column in private}, row)
        for n, (name, row) in enumerate(zip(names, rows, strict=True))
    ]
    fact = f"Only you see: {listed(private)}."
    notes += [Note(fact, code="private_columns", columns=private)] if private else []
    fact = f"Attributes, which go with each vote: {listed(shared)}."
    notes += [Note(fact, code="voter_attributes", columns=shared)] if shared else []
    return people, [*table.notes, *notes]


def invitees_named(lines: Sequence[str]) -> list[Invitee]:
    """The people in a typed list, with a name or an email address on each line."""
    names = [  # addresses are in lower case, as a table's are
        " ".join(word.lower() if "@" in word else word for word in line.split())
        for line in lines
        if line.strip()
    ]
    for name, times in Counter(names).items():
        if times > 1 or len(name) > MAX_NAME_LENGTH or "\0" in name:
            fault = "is listed twice. Tell the two apart" if times > 1 else "is no name. Shorten it"
            raise ArenaError(f"{quoted(name)} {fault}.", code="bad_invitee", name=name)
    return [Invitee(name, {}, {}) for name in names]


def _identifies(name: str, cells: "pd.Series[str]") -> bool:
    """Whether a column identifies people: by its heading, or as no two share its text."""
    if name in columns.VOTER or _NAMING.search(name) or cells.str.contains(r"\w@\w+\.\w").any():
        return True
    words = cells[cells.str.contains(r"[^\d\s.,+-]")]
    return len(words) >= _FEWEST_TO_TELL and words.is_unique


def _names(table: Table, private: list[str]) -> list[str]:
    cells = table.cells
    if not private:
        wanted = "column that says who each person is"
        raise table.missing_column(wanted, ["name"], "Add name or email.")
    emails = [name for name in private if cells[name].str.contains("@", regex=False).any()]
    if column := table.find([*columns.VOTER, "id", *emails]):
        names = identifiers(cells[column].str.lower() if column in emails else cells[column])
    else:
        column = private[0]
        names = labels(cells[private].agg(" ".join, axis=1))
    fix = "Fill it in, or remove the row."
    table.refuse(names.isna(), column, "is empty", fix, code="empty_cell")
    fix = "Keep one row for each person, or add an email column to tell them apart."
    table.refuse(pd.Series(names).duplicated(), column, "repeats a person", fix, code="voter_twice")
    return plain_values(names)
