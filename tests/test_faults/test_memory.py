"""What the server keeps in memory agrees with the database after a commit fails."""

import sqlite3

import numpy as np
import pytest
from sqlalchemy import event

from arena.domain import Answer
from arena.errors import StorageError
from arena.voting.pool import PoolVoting
from tests.pools import stocked


def coverage(voting):
    matchmaker = voting._cached[1]
    by_cell = {pair: kept for pair, votes in matchmaker._by_cell.items() if (kept := +votes)}
    holds = list(matchmaker._held.items())
    return matchmaker._by_pair.tolist(), matchmaker._by_prompt.tolist(), by_cell, holds


def no_room(_connection):
    raise sqlite3.OperationalError("database or disk is full")


def test_a_failed_transaction_leaves_the_matchmakers_counts_as_they_were(folder):
    voting = PoolVoting(stocked(folder), np.random.default_rng(0))
    voted = voting.show("one").token
    waiting = voting.vote("one", voted, Answer("tie")).token
    voting.show("two")
    before = coverage(voting)
    event.listen(folder.db.engine, "commit", no_room)
    for act in (
        lambda: voting.vote("one", waiting, Answer("tie")),
        lambda: voting.vote("one", waiting, Answer("skip")),
        lambda: voting.undo("one", voted),
        lambda: voting.show("three"),
    ):
        with pytest.raises(StorageError, match="disk space"):
            act()
        assert coverage(voting) == before
    event.remove(folder.db.engine, "commit", no_room)
    voting.vote("one", waiting, Answer("tie"))
    assert np.sum(coverage(voting)[0]) == 4  # two votes and two open pairs
