"""Validation of options, each with an error that names the fix."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ratings._data.columns import column_names
from ratings._errors import RatingsError, invalid_option

MAX_RESAMPLES = 100_000


@dataclass(frozen=True)
class InferenceOptions:
    """The validated options for intervals, which every rating method shares."""

    cluster: tuple[str, ...]
    joint: bool
    confidence_level: float
    n_resamples: int
    seed: int | None
    rng: np.random.Generator
    rank_ranges: bool = True  # without them, no model is ever surely ahead


def check_inference(
    votes: pd.DataFrame,
    cluster: str | Iterable[str] | None,
    joint: bool,
    confidence_level: float,
    n_resamples: int,
    rng: int | np.random.Generator | None,
) -> InferenceOptions:
    if not (is_number(confidence_level) and 0 < confidence_level < 1):
        raise invalid_option(
            "confidence_level",
            repr(confidence_level),
            f"confidence_level must lie between 0 and 1, such as 0.95, not {confidence_level!r}.",
        )
    if not (isinstance(n_resamples, Integral) and 0 <= n_resamples <= MAX_RESAMPLES) or (
        n_resamples == 1
    ):
        raise invalid_option(
            "n_resamples",
            repr(n_resamples),
            f"n_resamples must be a whole number from 2 to {MAX_RESAMPLES:,}, "
            f"or 0 for no intervals, not {n_resamples!r}.",
        )
    generator = random_generator(rng)
    if isinstance(cluster, str) and cluster == "auto":
        cluster = [name for name in ("voter", "prompt") if name in votes.columns]
    return InferenceOptions(
        cluster=column_names(votes, cluster, "cluster"),
        joint=boolean(joint, "joint"),
        confidence_level=float(confidence_level),
        n_resamples=int(n_resamples),
        seed=int(rng) if isinstance(rng, int | np.integer) else None,
        rng=generator,
    )


def check_ties(ties: object) -> None:
    if not isinstance(ties, str) or ties not in ("half", "drop"):
        raise invalid_option("ties", repr(ties), f"ties must be 'half' or 'drop', not {ties!r}.")


def check_anchor(anchor: Any) -> tuple[Hashable, float] | None:
    if anchor is None:
        return None
    if not (isinstance(anchor, tuple | list) and len(anchor) == 2 and is_number(anchor[1])):
        raise invalid_option(
            "anchor",
            repr(anchor),
            f"anchor must be a model and its rating, such as ('small', 1000), not {anchor!r}.",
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


def boolean(value: object, option: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise invalid_option(option, repr(value), f"{option} must be True or False, not {value!r}.")
    return bool(value)


def random_generator(rng: int | np.random.Generator | None) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise invalid_option(
            "rng",
            repr(rng),
            f"rng must be a whole number of 0 or more, or a numpy Generator, not {rng!r}.",
        ) from None
