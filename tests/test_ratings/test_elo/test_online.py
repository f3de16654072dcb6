"""Elo's update rule, and how it depends on the order of the votes."""

import numpy as np
import pytest

from ratings import elo
from tests.test_ratings.frames import POINTS, counts, noted, record, study


def test_elo_follows_its_update_rule():
    second = 32 * (0 - 1 / (1 + 10 ** (-32 / 400)))
    rating = elo(record("A", "B", 1, 1), k=32).table.rating
    assert rating["A"] == pytest.approx(1016 + second)
    assert rating["B"] == pytest.approx(984 - second)


def test_elo_keeps_the_order_noise_that_theory_gives():
    table = elo(study(votes=3000, spread=0), cluster=None, n_resamples=200).table
    stationary = np.sqrt(4 * POINTS / 2 * 5 / 6)
    assert 1 <= ((table.high - table.rating) / 1.96).mean() / stationary < 1.2


def test_undated_votes_are_played_last():
    votes = record("A", "B", 1, 1).assign(time=[None, 5])
    assert elo(votes).table.index[0] == "A"
    assert noted(elo(votes), "missing_times", votes=1)


def test_elo_names_no_winner_that_only_the_order_of_the_rows_made():
    board = elo(counts(("a", "b", "model_a", 600), ("a", "b", "model_b", 400)), n_resamples=100)
    assert list(board.table.index) == ["b", "a"]
    assert board.conclusion.code == "none_ruled_out"
    assert noted(board, "elo_order_reversed")
