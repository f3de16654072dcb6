"""The differences between a release's record and today's that would break a user.

New fields and new last columns are always allowed. Otherwise it depends on the part of the record:
data keeps every value, results keep their ratings and counts, and forecasts keep only their fields.
Preference pairs keep every row and may gain more, where a vote's texts can now be told.
"""

import math
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import Any


class Keeps(Enum):
    VALUES = auto()
    RATINGS = auto()
    """The values of ``RATINGS_AND_COUNTS``, and the presence and type of everything else."""
    FIELDS = auto()
    """Presence and type alone. A value may become null, and a list longer or shorter."""


PARTS = {"data": Keeps.VALUES, "results": Keeps.RATINGS, "forecasts": Keeps.FIELDS}

ROW_NAMES = ("model", "name", "group", "other")
RATINGS_AND_COUNTS = {
    *ROW_NAMES,
    *("rating", "rank", "rating_without_style", "rank_without_style", "effect", "difference"),
    *("votes", "n_votes", "voters", "prompts", "wins", "losses", "ties", "both_bad", "component"),
    *("tie_rate", "both_bad_rate", "calls", "weighting", "method", "llm_judge", "format_version"),
}
# Prose, and whatever follows from an interval or a test.
MAY_CHANGE = {"notes", "verdict", "evidence", "tree", "reversals", "cut", "detectable", "shortcut"}
FOUND_BY_TESTS = "groups > groups"
"""The search's groups. A p-value near the level splits one in this run and not in that."""


def differences(released: dict, today: dict) -> Iterator[str]:
    """The first few of each entry, since one fault tends to show in every row."""
    for part, keeps in PARTS.items():
        for name, value in released[part].items():
            yield from islice(_compare(value, today[part][name], keeps, name), 3)


def _compare(old: Any, new: Any, keeps: Keeps, where: str) -> Iterator[str]:
    if keeps is not Keeps.VALUES and (old is None or (keeps is Keeps.FIELDS and new is None)):
        return
    if _type(old, keeps) != _type(new, keeps):
        yield f"{where}: was {old!r:.60}, is {new!r:.60}, of another type"
    elif isinstance(old, dict):
        yield from _compare_fields(old, new, keeps, where)
    elif isinstance(old, list):
        yield from _compare_lists(old, new, keeps, where)
    elif keeps is Keeps.VALUES and not _equal(old, new):
        yield f"{where}: was {old!r:.60}, is {new!r:.60}"


def _type(value: Any, keeps: Keeps) -> type:
    return float if type(value) is int and keeps is not Keeps.VALUES else type(value)


def _equal(old: Any, new: Any) -> bool:
    return math.isclose(old, new, rel_tol=0, abs_tol=1e-4) if type(old) is float else old == new


def _compare_fields(old: dict, new: dict, keeps: Keeps, where: str) -> Iterator[str]:
    for key, value in old.items():
        here = f"{where} > {key}"
        if key not in new:
            yield f"{here}: gone"
        elif key == "columns":
            if new[key][: len(value)] != value:
                yield f"{here}: were {value}, are {new[key]}"
        elif key in MAY_CHANGE:
            yield from _compare(value, new[key], Keeps.FIELDS, here)
        elif key in RATINGS_AND_COUNTS and keeps is Keeps.RATINGS:
            yield from _compare(value, new[key], Keeps.VALUES, here)
        else:
            yield from _compare(value, new[key], keeps, here)


def _compare_lists(old: list, new: list, keeps: Keeps, where: str) -> Iterator[str]:
    rows = keeps is Keeps.RATINGS and old and isinstance(old[0], dict)
    if keeps is Keeps.VALUES and where.startswith("export preferences") and len(new) > len(old):
        remaining = iter(new)
        yield from (f"{where}: {row!r:.60} is gone" for row in old if row not in remaining)
    elif keeps is Keeps.VALUES or (rows and "rating" in old[0]):
        if len(old) != len(new):
            yield f"{where}: had {len(old)} entries, has {len(new)}"
            return
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from _compare(*pair, keeps, f"{where} > {number}")
    elif rows:  # such as findings, whose order follows from tests
        named = {_row_name(row): row for row in new}
        for row in old:
            name = _row_name(row)
            if name in named:
                yield from _compare(row, named[name], keeps, f"{where} > {name}")
            elif where != FOUND_BY_TESTS:
                yield f"{where} > {name}: gone"
    elif old and new:
        yield from _compare(old[0], new[0], Keeps.FIELDS, f"{where} > 0")


def _row_name(row: dict) -> str:
    return ", ".join(str(row[key]) for key in ROW_NAMES if key in row)
