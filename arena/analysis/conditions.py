"""``Condition``: a filter on one column, and the rows that pass it."""

import math
from dataclasses import dataclass

import pandas as pd

from arena.analysis.columns import missing_label
from arena.errors import ArenaError


@dataclass(frozen=True)
class Condition:
    """A filter: ``column`` holds one of ``values`` (empty means missing), or is within bounds."""

    column: str
    values: tuple[str, ...] = ()
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if self.low > self.high:
            message = f"The range of {self.column} runs backwards. Put the smaller number first."
            raise ArenaError(message, code="range_backwards", column=self.column)

    @property
    def bounds(self) -> str:
        """The range in words; empty when there is none."""
        ends = (("at least", self.low), ("at most", self.high))
        return " and ".join(f"{word} {end:.15g}" for word, end in ends if math.isfinite(end))

    def __str__(self) -> str:
        values = sorted({value or missing_label(self.column) for value in self.values})
        return " or ".join([self.bounds, *values] if self.bounds else values)


def passing(cells: pd.Series, condition: Condition) -> "pd.Series[bool]":
    return pd.concat(passing_by_part(cells, condition), axis=1).any(axis=1)


def passing_by_part(cells: pd.Series, condition: Condition) -> dict[str, "pd.Series[bool]"]:
    """The rows that hold each value of a condition, and those within any bounds."""
    present = list(cells.dropna().unique()) if condition.values else []
    parts = {value: _holding(cells, value, present) for value in condition.values}
    if condition.bounds:
        if cells.dtype.kind not in "iuf":
            column = condition.column
            message = f"The votes cannot be filtered by a range of {column!r}: it is not a number."
            raise ArenaError(message, code="not_numeric", column=column)
        parts[condition.bounds] = cells.between(condition.low, condition.high).fillna(False)
    return parts


def _holding(cells: pd.Series, typed: str, present: list[object]) -> "pd.Series[bool]":
    if not typed or (cells.name == "llm_judge" and typed == missing_label("llm_judge")):
        return cells.isna()
    return cells.isin([held for held in present if _equals(held, typed)])


def _equals(held: object, typed: str) -> bool:
    """Text must be equal, so that 3.10 is not 3.1. Numbers and flags may be spelled any way."""
    if pd.api.types.is_bool(held):
        return typed.lower() in (("true", "yes", "1") if held else ("false", "no", "0"))
    if pd.api.types.is_float(held) or pd.api.types.is_integer(held):
        try:
            return bool(held == (int(typed) if typed.isdigit() else float(typed)))
        except ValueError:
            return False
    return str(held) == typed
