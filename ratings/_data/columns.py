"""Reading the columns of a votes frame, with errors that name the row and the fix."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ratings._errors import RatingsError
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._text import listed

SIDES_RECORDED = "sides_recorded"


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


def column_names(
    votes: pd.DataFrame, names: str | Iterable[str] | None, option: str
) -> tuple[str, ...]:
    """One name, several or none, as a tuple of columns that exist."""
    if names is None:
        return ()
    given = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in given):
        raise RatingsError(
            f"{option} takes column names. Add the values to the votes as a column.",
            code="not_column_names",
            option=option,
        )
    for name in given:
        column(votes, name)
    return tuple(dict.fromkeys(given))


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


def factorise(values: "pd.Series[Any]") -> tuple[Ints, "pd.Index[Any]"]:
    """Integer codes and the distinct values; a missing or empty value has the code -1."""
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError):
        raise RatingsError(
            f"Column {values.name!r} holds lists or other nested values. Use text or numbers.",
            code="nested_values",
            column=values.name,
        ) from None
    # Looking a value up among many categories would hash them all; comparing them does not.
    if isinstance(distinct, pd.CategoricalIndex) and not (distinct.categories == "").any():
        return codes, distinct
    if pd.api.types.is_numeric_dtype(distinct.dtype):
        return codes, distinct
    for empty in np.flatnonzero(distinct.isin([""])):
        codes = np.where(codes == empty, -1, codes)
    return codes, distinct


def row_counts(frame: pd.DataFrame) -> Floats:
    if "count" not in frame.columns:
        return np.ones(len(frame))
    count = numbers(frame, "count")
    refuse_rows(
        frame["count"],
        (count < 0) | (count > 1e12) | (count != np.rint(count)),
        "an impossible number of votes",
        "Use whole numbers from 0 to a trillion; fractions belong in a weights column.",
        code="invalid_count",
    )
    return count


def read_times(values: "pd.Series[Any]") -> "pd.Series[Any]":
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.is_datetime64_any_dtype(values):
        return values
    given = factorise(values)[0] >= 0
    seconds = as_floats(values)
    if not np.isnan(seconds[given]).any():
        return pd.Series(seconds)
    dates = pd.to_datetime(values.astype(object), errors="coerce", utc=True, format="ISO8601")
    fix = "Use dates such as 2025-03-31 14:05 throughout, or numbers throughout."
    refuse_rows(
        values, given & dates.isna().to_numpy(), "an unreadable time", fix, code="unreadable_time"
    )
    return dates


def simulated_notes(votes: pd.DataFrame) -> list[Note]:
    if "simulated" in votes.columns and votes["simulated"].isin([True]).to_numpy().any():
        return [
            Note("Simulated votes: this board includes made-up voters.", code="simulated_votes")
        ]
    return []


def metric_names(votes: pd.DataFrame) -> list[str]:
    """The questions that the votes answer. A column of numbers or lists is a measurement."""
    with suppress(RatingsError):
        if not pd.api.types.is_numeric_dtype(values := column(votes, "metric")):
            return sorted(filter(None, map(str, factorise(values)[1])))
    return []


def pooled_notes(votes: pd.DataFrame) -> list[Note]:
    if "metric" not in votes.columns or len(metrics := metric_names(votes)) < 2:
        return []
    said = (
        f"The votes answer {len(metrics):,} different questions: {listed(metrics)}. A rating from "
        "all of them pools those questions and answers none, and counts a pair once for each."
    )
    return [Note(said, code="metrics_pooled", metrics=metrics)]


def by_llm_judge(votes: pd.DataFrame) -> Bools:
    """The rows that name an LLM judge."""
    if "llm_judge" not in votes.columns:
        return np.zeros(len(votes), bool)
    judge = column(votes, "llm_judge")
    return ~(judge.isna() | judge.isin([""])).to_numpy()


def judge_notes(votes: pd.DataFrame) -> list[Note]:
    if "llm_judge" not in votes.columns:
        return []
    names = sorted(filter(None, map(str, column(votes, "llm_judge").dropna().unique())))
    said = f"LLM-judged, with votes by {listed(names)}."
    return [Note(said, code="llm_judged", judges=", ".join(names))] if names else []
