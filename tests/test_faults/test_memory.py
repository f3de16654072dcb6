"""What the server keeps in memory agrees with the database after a commit fails."""

import sqlite3

import numpy as np
import pytest
from sqlalchemy import event

from arena.errors import StorageError
from arena.voting.pool import PoolVoting
from tests.pools import stocked


def coverage(booth):
    matchmaker = booth._known[1]
    by_cell = {pair: kept for pair, votes in matchmaker._by_cell.items() if (kept := +votes)}
    holds = list(matchmaker._held.items())
    return matchmaker._by_pair.tolist(), matchmaker._by_prompt.tolist(), by_cell, holds


def no_room(_connection):
    raise sqlite3.OperationalError("database or disk is full")


def test_a_failed_transaction_leaves_the_matchmakers_counts_as_they_were(folder):
    booth = PoolVoting(stocked(folder), np.random.default_rng(0))
    voted = booth.show("one").token
    waiting = booth.vote("one", voted, "tie").token
    booth.show("two")
    before = coverage(booth)
    event.listen(folder.db.engine, "commit", no_room)
    for act in (
        lambda: booth.vote("one", waiting, "tie"),
        lambda: booth.vote("one", waiting, "skip"),
        lambda: booth.undo("one", voted),
        lambda: booth.show("three"),
    ):
        with pytest.raises(StorageError, match="disk space"):
            act()
        assert coverage(booth) == before
    event.remove(folder.db.engine, "commit", no_room)
    booth.vote("one", waiting, "tie")
    assert np.sum(coverage(booth)[0]) == 4  # two votes and two open pairs
