"""What the columns of a votes table seem to hold, going by their names and first cells."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from arena.files import columns
from arena.files.options import MAX_NAME_LENGTH
from arena.files.outcomes import Meaning, meaning, model_index
from arena.files.table import Table
from arena.files.values import labels, numbers

SAMPLE_ROWS = 2_000
MOST_CODES = 15
"""The most values that a coding of the winner is expected to have."""
WINNER_HINT = (
    r"win|won|prefer|pref\b|choice|cho[os]|select|pick|better|best|verdict|judg.?ment|decision"
    r"|vote(?!r)|label|result|overall|answer|which"
)
VERDICT_HINT = r"winner|prefer(?:ence|red)?(?![a-z_]*(?:lang|name))|better|best(?!_of)|verdict"
"""Those of the hints that seldom head anything but a vote."""
RATER = rf"(?:{columns.PERSON}|human|expert|label|vote|r|h)(?:[_.]?[0-9]+|[_.][a-z]+)(?:[_.].*)?"

_SIDE_MARKS = (("a", "b"), ("1", "2"), ("left", "right"), ("first", "second"), ("home", "away"))
_NOT_SIDES = rf"respons|answer|output|completion|text|image|audio|video|file|url|^{RATER}$"
_MOST_COMPARED = 50


def paired_columns(table: Table) -> Iterator[tuple[str, str, str]]:
    """Columns that come in twos, such as system_1 and system_2, each after what they share."""
    names = list(table.cells.columns)
    for first, second in _SIDE_MARKS:
        forms = (rf"(.*?)[_.]?({first})()", rf"()({first})[_.](.+)", rf"(.+?)[_.]?({first})(_.+)")
        for match in filter(None, (re.fullmatch(form, name) for form in forms for name in names)):
            other = match[0][: match.start(2)] + second + match[0][match.end(2) :]
            if other in names:
                yield match[1] + match[3], match[0], other


def free_columns(table: Table) -> list[str]:
    """The columns that play no part yet."""
    taken = {*columns.PARTS, *columns.KNOWN, *columns.TIME} - {
        *columns.MODEL,
        *columns.RESPONSE,
        "pair",
    }
    return [name for name in table.cells.columns if name not in taken]


def distinct(table: Table, *names: str, rows: int | None = SAMPLE_ROWS) -> list[str]:
    """The values in these columns, in the order of their first use."""
    values = (value for name in names for value in table.cells[name].iloc[:rows].unique())
    return [value for value in dict.fromkeys(map(str.strip, values)) if value]


def asks_for_verdict(table: Table, column: str) -> bool:
    """Whether a column's heading or question asks which is better, and has a few short answers."""
    asked = f"{column} {table.questions.get(column, '').lower()}"
    if not re.search(VERDICT_HINT, asked):
        return False
    values = distinct(table, column)
    known = any(meaning(value, {}) != Meaning() for value in values[:MOST_CODES])
    return len(values) <= MOST_CODES and (known or holds_names(table, column))


def has_verdicts(table: Table) -> bool:
    """Whether a column that plays no part yet seems to say who won."""
    sides = filter(None, map(table.find, (columns.MODEL_A, columns.MODEL_B)))
    models = model_index(distinct(table, *sides))
    for name in free_columns(table):
        values = distinct(table, name) if re.search(WINNER_HINT, name) else []
        known = values and all(meaning(value, models) != Meaning() for value in values)
        if known or asks_for_verdict(table, name):
            return True
    return False


def holds_numbers(table: Table, column: str) -> bool:
    values = numbers(labels(table.cells[column].head(SAMPLE_ROWS)))
    return bool(np.isfinite(values).any() and not np.isinf(values).any())


def holds_names(table: Table, column: str) -> bool:
    """Whether a column could hold models' names, and not their responses."""
    cells = table.cells[column].head(SAMPLE_ROWS).str.strip()
    short = cells.str.len().le(MAX_NAME_LENGTH).all() and not cells.str.contains("\n").any()
    return bool(short and any(cells) and cells.str.contains(r"(?:\s.*){4}|[.!?]$").mean() < 0.5)


def name_columns(table: Table) -> dict[str, set[str]]:
    """The free columns that could name models, each with its values."""
    names = [name for name in free_columns(table) if not re.search(_NOT_SIDES, name)]
    return {
        name: set(distinct(table, name))
        for name in names[:_MOST_COMPARED]
        if holds_names(table, name) and not holds_numbers(table, name)
        if any(meaning(value, {}) == Meaning() for value in distinct(table, name))
    }


def likely_sides(table: Table) -> tuple[str, str] | None:
    """Two columns that are named alike, or that share their models and seldom agree in a row."""
    held, cells = name_columns(table), table.cells.head(SAMPLE_ROWS)
    pairs = [(a, b) for _, a, b in paired_columns(table) if a in held and b in held]
    pairs += [
        (a, b)
        for a, b in combinations(held, 2)
        if held[a] & held[b] and (cells[a] != cells[b]).mean() > 0.9
    ]
    return pairs[0] if pairs else None
