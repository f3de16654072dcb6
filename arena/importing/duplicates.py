"""Duplicate detection, so that a vote which arrives again in another file counts once."""

import json

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.errors import ArenaError
from arena.store import content, erasure
from arena.store.engine.database import Connection
from arena.store.frames import vote_rows

_RESULT = ["contestant_a_id", "contestant_b_id", "winner"]
_WHOLE = [*_RESULT, "voter_id", "prompt_id", "count", "time", "llm_judge"]
_BEYOND_CHANCE = 20
"""So many votes in a row do not recur by accident."""


def find_duplicates(
    connection: Connection, name: str, frame: pd.DataFrame, rows: pd.DataFrame, pseudonyms: set[str]
) -> tuple[NDArray[np.bool_], set[int]]:
    """Which rows the arena already holds, and the ids of the files that they came in.

    ``rows`` is ``frame`` with the arena's ids. An export of this same arena is refused.
    """
    stored = pd.DataFrame(vote_rows(connection))
    _refuse_own_export(name, frame, rows, stored, pseudonyms, content.source_names(connection))
    return _already_stored(frame, rows, stored, erasure.forgotten(connection))


def _refuse_own_export(
    name: str,
    frame: pd.DataFrame,
    rows: pd.DataFrame,
    stored: pd.DataFrame,
    pseudonyms: set[str],
    sources: dict[int, str],
) -> None:
    """Refuse this arena's export, known by its voters' pseudonyms or by the files it names."""
    own = "voter" in frame and not pseudonyms.isdisjoint(frame["voter"].cat.categories)
    if not own and "source" in frame:
        theirs = frame["source"].astype("str")
        doubtful = theirs.isin(sources.values()) & (rows["voter_id"] == 0)
        if doubtful.any():
            ours = stored.assign(source=stored["source_id"].map(sources).astype("str"))
            key = [*_RESULT, "prompt_id", "source"]
            found = _hashes(rows.assign(source=theirs)[doubtful], key).isin(_hashes(ours, key))
            own = bool(found.all())
    if own:
        advice = "Rank the file with `arena rank`, or import it into a new arena."
        fact = (
            f"{name} holds votes that were exported from this arena, and importing them would "
            "count them twice."
        )
        raise ArenaError(fact, code="own_export", file=name, advice=advice)


def _already_stored(
    frame: pd.DataFrame, rows: pd.DataFrame, stored: pd.DataFrame, forgotten: list[int]
) -> tuple[NDArray[np.bool_], set[int]]:
    """Rows that repeat earlier files from their start, or match a vote in voter and time too."""
    if stored.empty:
        return np.zeros(len(rows), dtype=bool), set()
    new = _hashes(rows.assign(llm_judge=_judges(frame)), _WHOLE)
    old = _hashes(stored.assign(llm_judge=_stored_judges(stored)), _WHOLE)
    start, sources = 0, set()
    erased = stored["voter_id"].isin(forgotten).to_numpy()
    for source, earlier in old.groupby(stored["source_id"]):
        if end := _repeated_until(new, start, earlier, erased[earlier.index]):
            start = end
            sources.add(int(str(source)))
    # Times may be as coarse as a day, so each stored vote accounts for one row only.
    occurrence = new.groupby(new).cumcount().to_numpy()
    held = old.value_counts().reindex(new, fill_value=0).to_numpy()
    dated = (rows["time"].notna() & (rows["voter_id"] > 0)).to_numpy()
    matched = dated & (occurrence < held)
    sources.update(stored["source_id"][old.isin(new[matched])].unique().tolist())
    return np.asarray((np.arange(len(rows)) < start) | matched), sources - {0}


def _repeated_until(
    new: pd.Series, start: int, earlier: pd.Series, erased: NDArray[np.bool_]
) -> int:
    """Where a repeat of an earlier file ends, with or without the rows of forgotten voters."""
    known = earlier[~erased]
    for compared in (~erased, np.ones(len(known), dtype=bool)) if len(known) else ():
        end = start + len(compared)
        telling = _BEYOND_CHANCE <= end < len(new) or end == len(new)
        if telling and np.array_equal(new.iloc[start:end][compared], known):
            return end
    return 0


def _judges(frame: pd.DataFrame) -> "pd.Series[str] | str":
    return frame["llm_judge"].astype("str").fillna("") if "llm_judge" in frame else ""


def _stored_judges(stored: pd.DataFrame) -> "pd.Series[str]":
    texts = stored["attributes"].astype("str")
    marked = texts[texts.str.contains('"llm_judge"', regex=False)].unique()
    judges = {text: str(json.loads(text).get("llm_judge", "")) for text in marked}
    return texts.map(judges).astype("str").fillna("")


def _hashes(rows: pd.DataFrame, columns: list[str]) -> pd.Series:
    comparable = rows[columns].astype({"winner": "int64"}).fillna({"time": 0.0})
    return pd.util.hash_pandas_object(comparable, index=False)
