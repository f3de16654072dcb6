"""Shared by the tools that wrap the user's own columns: which column plays which part."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import pandas as pd

from arena.errors import ArenaError
from arena.files import columns
from arena.files.column_kinds import WINNER_HINT
from arena.files.columns import PARTS, SIDES, column_name
from arena.files.options import with_retry
from arena.files.other_tools.nested import LEFT_OUT, LONGEST_ATTRIBUTE, Fields, column_or_blank, has
from arena.files.outcomes import OUTCOME_NAMES, UNKNOWN, meaning
from arena.files.questions import one_row_per_question
from arena.files.table import Table
from arena.privacy import personal_columns
from arena.text import listed, quoted
from ratings.internal import Note

MODEL_WORDS, RESPONSE_WORDS = ("model", "system"), ("response", "answer", "output", "text")
_SIDE_MARKS = {"a": ("a", "1", "left"), "b": ("b", "2", "right")}
_LOCATION = r"(?:^|[._])(?:latitude|longitude|(?:geo)?location|(?:zip|post|postal)_?code|zip)$"
_MOST_OUTCOMES = 30


def side_column(table: Table, words: Iterable[str], side: str, prefix: str = "") -> str | None:
    """The column called, say, model_a, model1 or left_model."""
    forms = ("{0}_{1}", "{0}{1}", "{1}_{0}")
    names = (
        form.format(word, mark) for word in words for mark in _SIDE_MARKS[side] for form in forms
    )
    return table.find(prefix + name for name in names)


def by_heading(table: Table) -> dict[str, str]:
    """Each column by the letters of its heading, so that Worker ID is still WorkerId."""
    return {re.sub(r"[\W_]", "", table.heading(name).lower()): name for name in table.cells.columns}


def tool_column(table: Table, *headings: str) -> "pd.Series[str]":
    """The first of the tool's own columns that the table has, in lower case, or an empty one."""
    found = by_heading(table)
    return column_or_blank(table, *(found[name] for name in headings if name in found)).str.lower()


def tool_columns(table: Table, pattern: str) -> list[str]:
    """The tool's own columns that play no part, and any that are too long for attributes."""
    own = (name for heading, name in by_heading(table).items() if re.fullmatch(pattern, heading))
    return [*(name for name in own if name not in PARTS), *long_columns(table)]


def outcome_named(table: Table) -> bool:
    """Whether the user has said where the outcomes are."""
    return not table.given.keys().isdisjoint(("winner", "wins_a", "score_a", "raters"))


def may_hold_votes(table: Table) -> bool:
    """False for a survey that was named or made as a table of voters, prompts or responses."""
    of_votes = (*columns.MODEL_A, *columns.WINNER, "pair")
    sided = "model_a" in table.given or side_column(table, MODEL_WORDS, "a", "input.")
    other = table.find((*columns.VOTER, *columns.PROMPT_TEXT, *columns.RESPONSE))
    return bool(not other or sided or outcome_named(table) or table.find(of_votes))


def is_tie_word(text: str) -> bool:
    return meaning(text, {}).outcome in map(OUTCOME_NAMES.index, ("tie", "both_bad"))


def holds_outcomes(table: Table, column: str) -> bool:
    """Whether a column has words for outcomes, and nothing else."""
    cells = column_or_blank(table, column)
    words = cells[cells != ""].unique()
    return 0 < len(words) <= _MOST_OUTCOMES and all(
        meaning(w, {}).outcome != UNKNOWN for w in words
    )


def sole_outcome_column(table: Table, names: Collection[str]) -> str | None:
    """The one of these columns that holds outcomes. Among several, the user must choose."""
    found = [name for name in names if holds_outcomes(table, name)]
    coded = [name for name in names if re.search(WINNER_HINT, name.rpartition(".")[2])]
    if not found and len(coded) > 1 and _numbered_parts(table, coded):
        found = coded
    if len(found) > 1:
        own = [*map(table.heading, found)]
        fact = f"{table.name} has several columns that could hold the votes: {listed(own)}."
        error = ArenaError(fact, code="several_winners", file=table.name, columns=own)
        if parts := _numbered_parts(table, found):
            raise with_retry(error, "To read each with its own pair", {**table.given, **parts})
        raise with_retry(error, f"To read {own[0]!r}", {**table.given, "winner": own[0]})
    return found[0] if found else None


def _numbered_parts(table: Table, answers: list[str]) -> dict[str, str]:
    """The columns of each part, if every answer has its own pair, as choice_2 has model_a_2."""
    found = []
    for answer in map(table.heading, answers):
        number = "".join(re.findall("[0-9]+", answer)[-1:])
        form = rf"(?:input\.)?(.*?)_?(?<![0-9]){number}((?:_?(?:a|b|left|right))?)"
        headings = map(table.heading, table.cells.columns if number else ())
        own = {m[1] + m[2]: h for h in headings if (m := re.fullmatch(form, column_name(h)))}
        alone = replace(table, cells=pd.DataFrame(columns=list(own)))
        names = {f"model_{side}": side_column(alone, MODEL_WORDS, side) for side in "ab"}
        names |= {f"response_{side}": side_column(alone, RESPONSE_WORDS, side) for side in "ab"}
        names["prompt"] = alone.find(columns.PROMPT_TEXT)
        found.append({"winner": answer} | {part: own[n] for part, n in names.items() if n})
    shared = [part for part in found[0] if all(part in one for one in found)]
    parts = {part: ",".join(one[part] for one in found) for part in shared}
    return parts if parts.keys() >= set(SIDES) else {}


def with_parts(table: Table, parts: Mapping[str, str | None]) -> Table:
    """The table with these columns as parts, but for any that the user has named another for."""
    names = {
        name: part
        for part, name in parts.items()
        if name and name not in PARTS and not has(table, part)
    }
    read = ", ".join(f"{quoted(table.heading(name))} as {part}" for name, part in names.items())
    fact = f"{table.name}: read {read}."
    notes = [Note(fact, code="columns_read", file=table.name, columns=names)] if names else []
    return table.renamed(names).with_notes(*notes)


def one_row_per_vote(table: Table, answers: Iterable[str]) -> Table:
    """A row for each question that a person answered, or a note of the ``answers`` not read."""
    if "raters" in table.given and "winner" not in table.given:
        # A row is one person's, so its columns are not different raters.
        given = {part: typed for part, typed in table.given.items() if part != "raters"}
        table = replace(table, given=given | {"winner": table.given["raters"] + ","})
    if has(table, "winner") and not table.find(SIDES):
        own = _numbered_parts(table, ["winner"])
        table = with_parts(table, {part: column_name(name) for part, name in own.items()})
    long = one_row_per_question(table)
    others = [name for name in answers if has(long, name) and name not in PARTS]
    others = [name for name in others if holds_outcomes(long, name)]
    unread = [*map(long.heading, others)]
    if not (unread and has(long, "winner")):
        return long
    fact = f"{table.name}: {listed(unread)} may hold further votes, which were not read."
    every = {"winner": ",".join([long.heading("winner"), *unread])}
    every |= _numbered_parts(long, ["winner", *others])
    flags = " ".join(f"--column {shlex.quote(f'{part}={n}')}" for part, n in every.items())
    advice = f"If each is a question, give {flags}."
    return long.with_notes(Note(fact, code="questions_unread", advice=advice, file=table.name))


def rows_left_out(table: Table, reasons: Iterable[str]) -> list[Fields]:
    """A row for each reason, where a question that went unanswered is one more."""
    blank = (column_or_blank(table, "winner") == "") & has(table, "winner")
    return [
        {LEFT_OUT: reason or ("skipped" if skipped else None)}
        for reason, skipped in zip(reasons, blank, strict=True)
    ]


def long_columns(table: Table) -> list[str]:
    """The columns that play no part, and whose texts are too long for attributes."""
    others = table.cells.columns.difference(list(PARTS))
    return [name for name in others if (table.cells[name].str.len() > LONGEST_ATTRIBUTE).any()]


def without_personal(table: Table) -> Table:
    """The table less the columns that identify people, whatever prefix a tool put on them."""
    found = [
        name
        for name in table.cells.columns.difference([*PARTS, *table.named])
        if name in table.personal
        or re.search(_LOCATION, name)
        or personal_columns(table.cells[[name]].set_axis([name.rpartition(".")[2]], axis=1))
    ]
    own = listed(map(table.heading, found))
    fact = f"{table.name}: these columns may identify people, and are not kept: {own}."
    note = Note(fact, code="personal_columns_dropped", file=table.name, columns=found)
    kept = replace(table, cells=table.cells.drop(columns=found))
    return kept.with_notes(note) if found else table
