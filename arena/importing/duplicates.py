"""Duplicate detection, so that a vote which arrives again in another file counts once."""

import json

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.errors import ArenaError
from arena.files.repeats import find_repeats
from arena.importing.older_imports import match_older
from arena.store import content, erasure
from arena.store.engine.database import Connection
from arena.store.frames import vote_rows
from arena.vote_set import VoteSet

_RESULT = ["contestant_a_id", "contestant_b_id", "winner"]
_WHOLE = [*_RESULT, "voter_id", "prompt_id", "count", "time", "llm_judge"]


def find_duplicates(
    connection: Connection,
    name: str,
    votes: VoteSet,
    rows: pd.DataFrame,
    pseudonyms: set[str],
    twins: dict[int, int],
    column: str,
) -> tuple[NDArray[np.int64], set[int]]:
    """The battle that each row repeats, or 0, and the ids of the files that those came in.

    ``rows`` are ``votes`` with the arena's ids, and ``twins`` are prompts that have another id now.
    ``column`` gave their winners. An export of this same arena is refused.
    """
    stored = pd.DataFrame(vote_rows(connection))
    stored["prompt_id"] = stored["prompt_id"].map(twins).fillna(stored["prompt_id"]).astype("int64")
    names = content.source_names(connection)
    _refuse_own_export(name, votes.frame, rows, stored, pseudonyms, names)
    if (other := _on_other_metrics(votes.frame, stored) | _beside(stored, column)).any():
        stored = stored[~other].reset_index(drop=True)
    found = _already_stored(connection, votes, rows, stored)
    sources = set(stored["source_id"].iloc[found[found >= 0]]) - {0}
    return np.append(stored["battle_id"], 0)[found], sources


def is_unread(connection: Connection, source: int, column: str) -> bool:
    """Whether a file that was imported before had this column, and took no winners from it."""
    stored = pd.DataFrame(vote_rows(connection))
    return bool(_beside(stored[stored["source_id"] == source], column).any())


def _beside(stored: pd.DataFrame, column: str) -> "pd.Series[bool]":
    """The votes that have this column as an attribute, and so did not come from it."""
    return _attribute(stored, column) != "" if column else pd.Series(False, stored.index)


def rows_of_file(
    connection: Connection, source: int, frame: pd.DataFrame
) -> NDArray[np.void] | None:
    """The ``vote_rows`` of a file that was imported before, if they are its votes one for one."""
    stored, names = vote_rows(connection), content.contestant_names(connection)
    stored = stored[stored["source_id"] == source]
    same = stored["winner"].tolist() == frame["winner"].cat.codes.tolist() and all(
        [names[n] for n in stored[f"contestant_{side}_id"]] == frame[f"model_{side}"].tolist()
        for side in "ab"
    )
    return stored if same else None


def adds_parts(frame: pd.DataFrame, stored: NDArray[np.void]) -> bool:
    """Whether a file, as it is read now, has voters, prompts or judges that were not stored."""
    ids = any(part in frame and not stored[f"{part}_id"].any() for part in ("voter", "prompt"))
    judges = _attribute(pd.DataFrame(stored), "llm_judge")
    return ids or not (judges.to_numpy() == np.asarray(_judges(frame), object)).all()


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
    connection: Connection, votes: VoteSet, rows: pd.DataFrame, stored: pd.DataFrame
) -> NDArray[np.int64]:
    """For each row, the position of the stored vote that it repeats, or -1."""
    if stored.empty:
        return np.full(len(rows), -1)
    rows = rows.assign(llm_judge=_judges(votes.frame))
    stored = stored.assign(llm_judge=_attribute(stored, "llm_judge"))
    new, old = _hashes(rows, _WHOLE), _hashes(stored, _WHOLE)
    if "metric" in votes.frame and votes.frame["metric"].dtype == "category":
        new, old = _by_metric(new, votes.frame["metric"], old, _attribute(stored, "metric"))
    known = rows[["time"]].assign(
        **{n: rows[f"{n}_id"].replace(0, np.nan) for n in ("voter", "prompt")}
    )
    erased = stored["voter_id"].isin(erasure.forgotten(connection)).to_numpy(copy=True)
    files, start = stored["source_id"].to_numpy(copy=True), 0
    for whole, same in match_older(rows, _older(connection, stored, erased), votes.left_out):
        # The older file is compared as it would be read today, without what is now left out.
        gone = whole.difference(pd.Index(same))
        old.iloc[same] = new.iloc[start : start + len(same)].to_numpy()
        files[gone], erased[gone], erased[same] = -1, True, False
        start += len(same)
    return find_repeats(new, old, files, known, erased)


def _older(connection: Connection, stored: pd.DataFrame, erased: NDArray[np.bool_]) -> pd.DataFrame:
    """The votes that the first release imported. Nothing is known of a forgotten voter's."""
    is_older = stored["source_id"].isin(content.source_ids(connection, content.OLDER_VOTES))
    older = stored[is_older]
    if older.empty:
        return older
    names = {voter.id: voter.outside_id for voter in content.all_voters(connection)}
    voters = older["voter_id"].map(names).astype("str").fillna("")
    older = older.assign(said=older["attributes"].astype("str").fillna("") + voters)
    older.loc[erased[is_older], ["voter_id", "prompt_id", "time"]] = 0, 0, np.nan
    return older


def _judges(frame: pd.DataFrame) -> "pd.Series[str] | str":
    return frame["llm_judge"].astype("str").fillna("") if "llm_judge" in frame else ""


def _on_other_metrics(frame: pd.DataFrame, stored: pd.DataFrame) -> "pd.Series[bool]":
    """The stored votes on a question that the file does not ask, which it cannot repeat."""
    if "metric" not in frame or frame["metric"].dtype != "category":
        return pd.Series(False, stored.index)
    return ~_attribute(stored, "metric").isin(["", *frame["metric"].cat.categories])


def _by_metric(
    new: pd.Series, asked: pd.Series, old: pd.Series, stored: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Hashes that tell a pair's criteria apart. A stored vote that names none may be on any."""
    unnamed = old[stored == ""]

    def told_apart(hashes: pd.Series, metrics: pd.Series) -> pd.Series:
        salt = pd.util.hash_array(metrics.astype("str").fillna("").to_numpy(object))
        return hashes.where(hashes.isin(unnamed), hashes ^ salt)

    return told_apart(new, asked), told_apart(old, stored)


def _attribute(stored: pd.DataFrame, name: str) -> "pd.Series[str]":
    texts = stored["attributes"].astype("str")
    marked = texts[texts.str.contains(f'"{name}"', regex=False)].unique()
    values = {text: str(json.loads(text).get(name, "")) for text in marked}
    return texts.map(values).astype("str").fillna("")


def _hashes(rows: pd.DataFrame, columns: list[str]) -> pd.Series:
    comparable = rows[columns].astype({"winner": "int64"}).fillna({"time": 0.0})
    return pd.util.hash_pandas_object(comparable, index=False)
