"""Reshapings: other layouts of votes, as the plain table with two models and a winner in each row.

They are both models in one cell, two fixed models, a winner and a loser, two scores, and a column
for each rater.
"""

import difflib
import fnmatch
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from arena.domain import RECORDED
from arena.errors import ArenaError
from arena.files import columns
from arena.files.column_kinds import (
    WINNER_HINT,
    distinct,
    has_verdicts,
    holds_names,
    likely_sides,
    paired_columns,
)
from arena.files.columns import FIXED_NAME, SIDES, column_name
from arena.files.options import MAX_NAME_LENGTH, with_retry
from arena.files.outcomes import Meaning, meaning, value_key
from arena.files.questions import has_questions, one_row_per_question
from arena.files.table import Table, no_such_column
from arena.files.values import flags, labels, numbers
from arena.files.vote_texts import whole_prompts
from arena.text import listed, quoted
from ratings.internal import Note

_MODEL_STEM = r"(?:model|system|condition|generator|method)(?:_?name)?"
_SCORE_STEM = r"score|rating"
RESPONSE_STEM = r"response|answer|completion|output"
_SEPARATORS = (r"[\s_-](?i:vs\.?|versus)[\s_-]", r"\|", ";", ",", r"\s(?:/|-|\u2013|v)\s", "__")
_SEPARATORS_IN_NAMES = ("_", "/", ":", "-", r"\s")


def reshape(table: Table, winners: Mapping[Any, str]) -> Table:
    """The plain table, by the parts that the user named and the usual names of paired columns."""
    table = one_row_per_question(table)
    plain = _has_sides(table) and "raters" not in table.given
    if "raters" in table.given:
        table = _one_row_per_rater(table)
    elif _has_no_winner(table) and not has_verdicts(table):
        table = _with_paired(table, _SCORE_STEM, ("score_a", "score_b"))
    if table.find(["score_a"]) and table.find(["score_b"]) and _scores_decide(table):
        table = _winner_from_scores(table)
    if winners and _has_no_winner(table):
        table = _winner_by_values(table, winners)
    if table.find(["pair"]) and ("pair" in table.named or _plainly_pairs(table)):
        table = _split_pairs(table)
    table = _with_fixed_models(table)
    if not _has_sides(table):
        table = _with_paired(table, _MODEL_STEM, SIDES)
    if not _has_sides(table) and table.find(["winner"]) and table.find(["loser"]):
        return _winner_against_loser(table)
    return table if plain else _with_paired(table, RESPONSE_STEM, ("response_a", "response_b"))


def needs_reshaping(table: Table) -> bool:
    """Whether the table holds votes in one of the layouts, going by its columns and the user."""
    if table.find(table.named.intersection(("winner", "pair", "score_a"))) or has_questions(table):
        return True
    if "raters" in table.given and _rater_columns(table)[0]:
        return True
    if table.find(["winner"]) and table.find(["loser"]):
        return True
    stems = [stem for stem, *_ in paired_columns(table)]
    scored = any(re.fullmatch(_SCORE_STEM, stem) for stem in stems)
    sided = any(re.fullmatch(_MODEL_STEM, stem) for stem in stems) or "model_a" in table.given
    return (sided or bool(table.find(["pair"]))) and (scored or not _has_no_winner(table))


def _has_sides(table: Table) -> bool:
    return bool(table.find(columns.MODEL_A) and table.find(columns.MODEL_B))


def _has_no_winner(table: Table) -> bool:
    return not table.find(columns.WINNER)


def _plainly_pairs(table: Table) -> bool:
    """Whether the column called pair holds names. With a weaker separator, it may be p_12."""
    parted = (re.search("|".join(_SEPARATORS), cell) for cell in distinct(table, "pair"))
    return not (_has_sides(table) or "model_a" in table.given) and any(parted)


def _scores_decide(table: Table) -> bool:
    """Scores give way to a verdict under any heading, unless the user named them."""
    if "score_a" in table.named:
        return "winner" not in table.named
    return _has_no_winner(table) and not has_verdicts(table)


def _with_paired(table: Table, stem: str, parts: tuple[str, str]) -> Table:
    """Rename the one pair of columns with this stem, unless the table has these parts already."""
    found = {(a, b) for shared, a, b in paired_columns(table) if re.fullmatch(stem, shared)}
    if parts == SIDES:
        found = {pair for pair in found if all(holds_names(table, name) for name in pair)}
    if len(found) != 1 or table.find(parts):
        return table
    pair = found.pop()
    fact = f"{table.name}: read {listed(map(table.heading, pair))} as {' and '.join(parts)}."
    note = Note(fact, code="column_renamed", file=table.name, column=pair[0])
    return table.renamed(dict(zip(pair, parts, strict=True))).with_notes(note)


def _replacing(table: Table, used: Iterable[str], note: Note, **new: Any) -> Table:
    """The table with ``new`` columns in place of those ``used``. Others of their names are kept."""
    table = replace(table, cells=table.cells.drop(columns=list(used)))
    table = table.renamed({name: f"original_{name}" for name in new if table.find([name])})
    added = {name: pd.Series(cells, table.cells.index, dtype="str") for name, cells in new.items()}
    return replace(table, cells=table.cells.assign(**added)).with_notes(note)


def _rater_columns(table: Table) -> tuple[list[str], list[str]]:
    """The columns that the user's names and patterns match, and the names that match none."""
    typed, found, unmatched = table.given["raters"], [], []
    for name in [typed] if table.find([column_name(typed)]) else typed.split(","):
        pattern = column_name(name).replace("[", "[[]")
        matches = fnmatch.filter(table.cells.columns, pattern)
        found += matches
        unmatched += [name.strip()] if pattern and not matches else []
    return list(dict.fromkeys(found)), unmatched


def _one_row_per_rater(table: Table) -> Table:
    raters, unmatched = _rater_columns(table)
    if not raters and _has_sides(table) and not _has_no_winner(table):
        fact = f"{table.name} has none of the raters' columns, and its own winner is read."
        return table.with_notes(Note(fact, code="no_rater_columns", file=table.name))
    if unmatched or not raters:
        raise _no_such_raters(table, raters, unmatched)
    said = table.cells[raters].to_numpy()
    rows, who = np.nonzero(np.char.strip(said.astype("T")) != "")
    headings = np.array([table.heading(name) for name in raters])
    fact = f"{table.name}: each of {listed(headings.tolist())} is read as one voter's votes."
    note = Note(fact, code="rater_columns", file=table.name, columns=headings)
    new = {"winner": said[rows, who], "voter": headings[who]}
    if not table.find(columns.PROMPT_REFERENCE):  # a row's votes are not independent of each other
        if asked := table.find(columns.PROMPT_TEXT):
            new["prompt"] = whole_prompts(table, asked).to_numpy()[rows]
        elif not table.find(["item"]):
            new["item"] = np.char.add(f"{table.digest()[:8]}-", rows.astype(str))
    long = _replacing(replace(table, cells=table.cells.iloc[rows]), raters, note, **new)
    return replace(long, headings={**long.headings, "winner": ", ".join(headings)})


def _no_such_raters(table: Table, raters: list[str], unmatched: list[str]) -> ArenaError:
    error = table.missing_column(f"column {listed(unmatched)}".strip(), ["raters"])
    others = [name for name in table.cells.columns if name not in raters]
    close = [m for n in unmatched for m in difflib.get_close_matches(column_name(n), others, n=1)]
    meant = ",".join(map(table.heading, dict.fromkeys([*raters, *close]))) or "COLUMN,COLUMN"
    return with_retry(error, "If these are the raters", {**table.given, "raters": meant})


def _winner_from_scores(table: Table) -> Table:
    used = ("score_a", "score_b")
    # Both at once, so that one decimal mark holds for the two columns.
    a, b = np.split(numbers(labels(pd.concat([table.cells[name] for name in used]))), 2)
    for name, scores in zip(used, (a, b), strict=True):
        fix = "Write a number, or leave it empty."
        table.refuse(np.isinf(scores), name, "is not a number", fix, code="bad_score")
    winner = np.select([a > b, a < b, a == b], ["model_a", "model_b", "tie"], "skip")
    fact = (
        f"{table.name}: the higher of {' and '.join(quoted(table.heading(n)) for n in used)} wins. "
        "Equal scores are a tie, and a row that lacks one is skipped."
    )
    note = Note(fact, code="winner_from_scores", file=table.name)
    return _replacing(table, used, note, winner=winner)


def _winner_by_values(table: Table, winners: Mapping[Any, str]) -> Table:
    """Take for the winner the one column that holds just the values that the user explained."""
    keys = {*map(value_key, winners), ""}
    held = {
        name: cells.unique()
        for name, cells in table.cells.items()
        if re.search(WINNER_HINT, str(name))
    }
    found = [
        str(name)
        for name, values in held.items()
        if len(values) > 1 and all(value_key(value) in keys for value in values)
    ]
    if len(found) != 1:
        return table
    fact = f"{table.name}: read {quoted(table.heading(found[0]))} as winner, going by its values."
    note = Note(fact, code="winner_by_values", file=table.name, column=found[0])
    return table.renamed({found[0]: "winner"}).with_notes(note)


def _winner_against_loser(table: Table) -> Table:
    """Another column may mark a row as a tie after all: by its name, or by a word for a tie."""
    tied, used = np.zeros(len(table.cells), dtype=bool), []
    for name in table.cells.columns:
        if re.fullmatch(r"(?:is_?)?(?:tied?|draw)", name):
            tied |= flags(table, name, default=False)
        elif name in ("result", "outcome"):
            tied |= table.cells[name].str.strip().str.fullmatch("(?i)tied?|draw").to_numpy()
        else:
            continue
        used.append(name)
    fact = f"{table.name} is read as winners and losers, whose sides are not recorded."
    note = Note(fact, code="winners_and_losers", file=table.name)
    table = table.renamed({"winner": "model_a", "loser": "model_b"})
    winner = np.where(tied, "tie", "model_a")
    return _replacing(table, used, note, winner=winner, **{RECORDED: "false"})


def _split_pairs(table: Table) -> Table:
    pairs = labels(table.cells["pair"])
    split = split_pairs(list(pairs.categories), set(_winner_values(table)))
    unclear = np.array([*(pair is None for pair in split), True]).take(pairs.codes)
    fix = "Put a comma or ' vs ' between the two names."
    table.refuse(unclear, "pair", "does not clearly name two models", fix, code="unclear_pair")
    names = np.array(split, dtype=object).reshape(-1, 2)
    fact = f"{table.name}: column {quoted(table.heading('pair'))} names both models"
    fact += f", such as {' and '.join(map(quoted, names[0]))}." if len(names) else "."
    note = Note(fact, code="pairs_split", file=table.name)
    a, b = names[pairs.codes].T
    table = _replacing(table, ["pair"], note, model_a=a, model_b=b)
    return replace(
        table, headings={**table.headings, **dict.fromkeys(SIDES, table.heading("pair"))}
    )


def split_pairs(cells: list[str], known: set[str]) -> list[tuple[str, str] | None]:
    """The two names in each cell, or None. One separator holds for all. ``known`` are models."""
    cells = [re.sub(r"^[\[(](.*,.*)[\])]$", r"\1", cell) for cell in cells]
    splits = []
    for separator in (*_SEPARATORS, *_SEPARATORS_IN_NAMES):
        if any(re.search(separator, cell) for cell in cells[:100]):
            splits.append(_split_at(separator, cells, known))
            if None not in splits[-1] and separator in _SEPARATORS:
                return splits[-1]
    # Where "vs" parts some cells, a hyphen in all of them is no reason to part the others.
    if any(re.search(_SEPARATORS[0], cell) for cell in cells[:100]):
        return splits[0]
    whole = [split for split in splits if None not in split]
    if len(whole) < 2:
        return min(splits, key=lambda split: split.count(None), default=[None] * len(cells))
    # In north_gpt-4, either mark could part the names. Only the winners can tell which.
    borne_out = [one for one in whole if known.intersection(n for p in one for n in p or ())]
    return borne_out[0] if len(borne_out) == 1 else [None] * len(cells)


def _split_at(separator: str, cells: list[str], known: set[str]) -> list[tuple[str, str] | None]:
    """Where the separator is also inside a name, the names that are known say where to split."""
    options = []
    for cell in cells:
        marks = re.finditer(separator, cell) if len(cell) < 3 * MAX_NAME_LENGTH else ()
        halves = ((cell[: m.start()].strip(" '\""), cell[m.end() :].strip(" '\"")) for m in marks)
        options.append([pair for pair in halves if all(pair)])
    known = known | {name for pairs in options if len(pairs) == 1 for name in pairs[0]}
    fitting = (
        pairs
        if len(pairs) == 1
        else [p for p in pairs if known.issuperset(p)] or [p for p in pairs if known & set(p)]
        for pairs in options
    )
    return [pairs[0] if len(pairs) == 1 else None for pairs in fitting]


def _with_fixed_models(table: Table) -> Table:
    """Give every row the models that the user named in place of columns."""
    table = _with_named_responses(table)
    typed = {side: table.given[side] for side in SIDES if side in table.given.keys() - table.named}
    if not typed:
        return table
    for side in (side for side, text in typed.items() if not text.startswith(FIXED_NAME)):
        _refuse_slip(table, side, both=len(typed) == 2)
    if _has_sides(table):
        fact = f"{table.name} names its own models, which are kept."
        return table.with_notes(Note(fact, code="own_models_kept", file=table.name))
    names = {side: text.removeprefix(FIXED_NAME).strip() for side, text in typed.items()}
    said = " and ".join(f"{side} is {quoted(name)}" for side, name in names.items())
    fact = f"{table.name}: in every row, {said}, taken as a model's name and not a column's."
    note = Note(fact, code="fixed_models", file=table.name, models=names)
    # A model that never changes sides cannot be told from its side.
    return _replacing(table, [], note, **names, **{RECORDED: "false"})


def _with_named_responses(table: Table) -> Table:
    """The user's two columns may be headed by the models, and hold their responses."""
    if not (table.named.issuperset(SIDES) and all(table.find([side]) for side in SIDES)):
        return table
    a, b = (set(distinct(table, side)) for side in SIDES)
    names = {side: table.heading(side) for side in SIDES}
    said = {*map(value_key, _winner_values(table))}
    headed = any(
        value_key(name) in said and meaning(name, {}) == Meaning() for name in names.values()
    )
    # Sentences may be what is ranked, but then they come on both sides, or under paired headings.
    paired = re.search(r"(?:^|[_.])(?:a|1|left|first)(?:[_.]|$)", column_name(names["model_a"]))
    texts = not (a & b or paired or any(holds_names(table, side) for side in SIDES))
    if not (headed or texts) or table.find(["response_a", "response_b"]):
        return table
    given = {side: FIXED_NAME + name for side, name in names.items()}
    table = table.renamed({"model_a": "response_a", "model_b": "response_b"})
    return replace(table, named=table.named - set(SIDES), given={**table.given, **given})


def _winner_values(table: Table) -> list[str]:
    return distinct(table, winner) if (winner := table.find(columns.WINNER)) else []


def _refuse_slip(table: Table, side: str, *, both: bool) -> None:
    """Refuse a side that is no column, unless it is plainly meant as a model's name."""
    typed, others = column_name(table.given[side]), table.given.keys() - SIDES
    elsewhere = [*_winner_values(table), *(table.given[part] for part in others)]
    if both and not _has_sides(table) and typed in map(column_name, elsewhere):
        return
    close = difflib.get_close_matches(typed, table.cells.columns, n=1, cutoff=0.8)
    likely = likely_sides(table)
    if both and not (close or likely or _has_sides(table)):
        return
    fix = f"For one model in every row, write {FIXED_NAME} before its name."
    error = no_such_column([table], side, fix)
    if _has_sides(table):
        raise with_retry(error, "To read its own models", {p: table.given[p] for p in others})
    if likely:
        meant = dict(zip(SIDES, map(table.heading, likely), strict=True))
        raise with_retry(error, "If these name the models", {**table.given, **meant})
    if "retry" in error.values:
        raise error
    raise with_retry(
        error, "If it is a model", {**table.given, side: FIXED_NAME + table.given[side]}
    )
