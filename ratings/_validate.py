"""Checks on options and columns, each with a message that names the fix."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ratings._errors import RatingsError
from ratings._scale import Bools, Floats

MAX_RESAMPLES = 100_000
SIDES_RECORDED = "sides_recorded"


@dataclass(frozen=True)
class Inference:
    """The checked options that every rating method shares."""

    cluster: tuple[str, ...]
    joint: bool
    confidence_level: float
    n_resamples: int
    seed: int | None
    rng: np.random.Generator


def check_frame(votes: pd.DataFrame) -> None:
    if not isinstance(votes, pd.DataFrame):
        raise RatingsError(
            f"votes must be a pandas DataFrame with a row per vote, not {type(votes).__name__}.",
            code="not_a_frame",
            given=type(votes).__name__,
        )
    if len(votes) == 0:
        raise RatingsError(
            "There are no votes to rank.",
            code="no_votes",
            advice="Pass a frame with at least one vote.",
        )
    for name in ("model_a", "model_b", "winner"):
        column(votes, name)


def check_inference(
    votes: pd.DataFrame,
    cluster: str | Iterable[str] | None,
    joint: bool,
    confidence_level: float,
    n_resamples: int,
    rng: int | np.random.Generator | None,
) -> Inference:
    if not (is_number(confidence_level) and 0 < confidence_level < 1):
        raise RatingsError(
            f"confidence_level must lie between 0 and 1, such as 0.95, not {confidence_level!r}.",
            code="invalid_option",
            option="confidence_level",
            given=repr(confidence_level),
        )
    if not (isinstance(n_resamples, Integral) and 0 <= n_resamples <= MAX_RESAMPLES) or (
        n_resamples == 1
    ):
        raise RatingsError(
            f"n_resamples must be a whole number from 2 to {MAX_RESAMPLES:,}, "
            f"or 0 for no intervals, not {n_resamples!r}.",
            code="invalid_option",
            option="n_resamples",
            given=repr(n_resamples),
        )
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise RatingsError(
            f"rng must be a whole number of 0 or more, or a numpy Generator, not {rng!r}.",
            code="invalid_option",
            option="rng",
            given=repr(rng),
        ) from None
    if isinstance(cluster, str) and cluster == "auto":
        cluster = [name for name in ("voter", "prompt") if name in votes.columns]
    return Inference(
        cluster=column_names(votes, cluster, "cluster"),
        joint=flag(joint, "joint"),
        confidence_level=float(confidence_level),
        n_resamples=int(n_resamples),
        seed=int(rng) if isinstance(rng, int | np.integer) else None,
        rng=generator,
    )


def check_ties(ties: object) -> None:
    if not isinstance(ties, str) or ties not in ("half", "drop"):
        raise RatingsError(
            f"ties must be 'half' or 'drop', not {ties!r}.",
            code="invalid_option",
            option="ties",
            given=repr(ties),
        )


def check_anchor(anchor: Any) -> tuple[Hashable, float] | None:
    if anchor is None:
        return None
    if not (isinstance(anchor, tuple | list) and len(anchor) == 2 and is_number(anchor[1])):
        raise RatingsError(
            f"anchor must be a model and its rating, such as ('small', 1000), not {anchor!r}.",
            code="invalid_option",
            option="anchor",
            given=repr(anchor),
        )
    return anchor[0], float(anchor[1])


def is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def bounded(name: str, value: object, low: float, high: float, *, whole: bool = False) -> float:
    fits = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if fits and isinstance(value, Real) and low <= float(value) <= high:
        return float(value)
    kind = "a whole number" if whole else "a number"
    raise RatingsError(
        f"{name} must be {kind} from {low:,} to {high:,}, not {value!r}.",
        code="out_of_range",
        option=name,
        given=repr(value),
        low=low,
        high=high,
    )


def flag(value: object, option: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise RatingsError(
            f"{option} must be True or False, not {value!r}.",
            code="invalid_option",
            option=option,
            given=repr(value),
        )
    return bool(value)


def column_names(
    votes: pd.DataFrame, names: str | Iterable[str] | None, option: str
) -> tuple[str, ...]:
    """One name, several or none, as a tuple of columns that exist."""
    if names is None:
        return ()
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise RatingsError(
            f"{option} takes column names. Add the values to the votes as a column.",
            code="not_column_names",
            option=option,
        )
    for name in listed:
        column(votes, name)
    return tuple(dict.fromkeys(listed))


def column(votes: pd.DataFrame, name: str) -> "pd.Series[Any]":
    found = list(votes.columns).count(name)
    if found == 0:
        present = ", ".join(repr(label) for label in votes.columns[:20])
        raise RatingsError(
            f"The votes have no column {name!r}. Their columns are {present}.",
            code="missing_column",
            column=name,
            columns=[str(label) for label in votes.columns],
        )
    if found > 1:
        raise RatingsError(
            f"The votes have {found} columns named {name!r}. Keep one.",
            code="duplicate_column",
            column=name,
            columns=found,
        )
    return votes[name]


def refuse_rows(values: "pd.Series[Any]", bad: Bools, problem: str, fix: str, *, code: str) -> None:
    """Raise if any row is bad, saying how many are and which comes first."""
    if bad.any():
        first = values.iloc[[int(bad.argmax())]]
        raise RatingsError(
            f"Column {values.name!r} has {problem} in {bad.sum():,} of {len(bad):,} rows, "
            f"first {first.tolist()[0]!r:.60} in row {first.index.tolist()[0]!r}. {fix}",
            code=code,
            column=values.name,
            rows=int(bad.sum()),
            total=len(bad),
            first_position=int(bad.argmax()),
        )


def as_floats(values: "pd.Series[Any]") -> Floats:
    """The values as numbers, with NaN for whatever is not one."""
    if not pd.api.types.is_numeric_dtype(values):
        values = pd.to_numeric(values.astype(object), errors="coerce")
    return values.to_numpy(dtype=np.float64, na_value=np.nan)


def numbers(votes: pd.DataFrame, name: str) -> Floats:
    values = column(votes, name)
    floats = as_floats(values)
    refuse_rows(
        values,
        ~np.isfinite(floats),
        "no finite number",
        "Give every vote a number.",
        code="not_a_number",
    )
    return floats


def sides_recorded(votes: pd.DataFrame) -> bool:
    """Whether ``model_a`` is the response that was shown first, in every vote.

    It is, unless ``attrs["sides_recorded"]`` is false, or the column of that name is in any row.
    """
    if not votes.attrs.get(SIDES_RECORDED, True):
        return False
    if SIDES_RECORDED not in votes.columns:
        return True
    return not column(votes, SIDES_RECORDED).isin([False, "false"]).any()
