"""Repeated votes: those that a file shares with earlier ones, and that must count once."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

BEYOND_CHANCE = 20
"""So many votes in a row do not recur by accident."""
IF_NO_REPEATS = "If other people cast them, give the file a column voter."
_DAY = 86_400


def find_repeats(
    new: pd.Series,
    old: pd.Series,
    files: NDArray[np.int64],
    known: pd.DataFrame,
    erased: NDArray[np.bool_],
) -> NDArray[np.int64]:
    """For each new vote, the position of the old one that it repeats, or -1.

    ``new`` and ``old`` are hashes of votes, indexed by position. New votes are repeats if they
    follow earlier ``files`` from their start, or are equal and have a voter and a time.
    ``known`` has their ``voter``, ``prompt`` and ``time``, in seconds, each missing if unknown.
    ``erased`` marks the old votes of forgotten voters, which a file may or may not still hold.
    """
    found = np.full(len(new), -1)
    dated = (known["voter"].notna() & known["time"].notna()).to_numpy()
    if dated.any():
        # Times may be as coarse as a day, so each old vote accounts for one new vote only.
        found[dated] = _occurrences(old).get_indexer(_occurrences(new[dated]))
        # One person may well vote alike twice in a day, unless it is on the same prompt.
        vague = dated & ((known["time"] % _DAY == 0) & known["prompt"].isna()).to_numpy()
        breaks = np.flatnonzero(np.diff(found[vague], prepend=-3, append=-3) != 1)
        if np.diff(breaks).max(initial=0) < BEYOND_CHANCE:
            found[vague] = -1
    start = 0
    for _, earlier in old.groupby(files):
        same = _repeated_from(new, start, earlier, erased[earlier.index])
        found[start : start + len(same)] = same
        start += len(same)
    return found


def _occurrences(hashes: pd.Series) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])


def _repeated_from(
    new: pd.Series, start: int, earlier: pd.Series, erased: NDArray[np.bool_]
) -> pd.Index:
    """The votes of an earlier file that come again at ``start``, with or without erased ones."""
    known = earlier[~erased]
    for votes in (earlier.index, known.index) if len(known) else ():
        end = start + len(votes)
        telling = BEYOND_CHANCE <= end < len(new) or end == len(new)
        if telling and np.array_equal(new.iloc[start:end][votes.isin(known.index)], known):
            return votes
    return earlier.index[:0]
