"""Elo's update rule, and how it depends on the order of the votes."""

import numpy as np
import pytest

from ratings import bradley_terry, elo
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
    board = elo(record("a", "b", 600, 400), n_resamples=100)
    assert list(board.table.index) == ["b", "a"]
    assert board.conclusion.code == "none_ruled_out"
    assert noted(board, "elo_order_reversed")


@pytest.mark.parametrize("step", [1, -1])
def test_counts_are_interleaved_whichever_row_is_last(step):
    board = elo(counts(("x", "y", "model_a", 30_000), ("x", "y", "model_b", 20_000))[::step])
    rating = board.table.rating
    assert rating["x"] - rating["y"] == pytest.approx(POINTS * np.log(3 / 2), abs=5)
    assert noted(board, "elo_counted_rows")
    assert not noted(board, "elo_order_reversed")


def test_counts_are_interleaved_only_within_their_own_time():
    late = [("x", "y", "model_b", 3000), ("x", "y", "model_a", 1000)]
    votes = counts(*late, ("x", "y", "model_a", 9000)).assign(time=[2, 2, 1])
    rating = elo(votes, n_resamples=0).table.rating
    assert rating["y"] - rating["x"] == pytest.approx(POINTS * np.log(3), abs=5)


def test_single_votes_keep_their_order_beside_a_count():
    votes = record("a", "b", 30, 20).assign(count=1)
    alone = elo(votes, n_resamples=0).table.rating
    votes.loc[len(votes)] = {"model_a": "c", "model_b": "d", "winner": "tie", "count": 7}
    assert elo(votes, n_resamples=0).table.rating["a"] == pytest.approx(alone["a"])


def test_elo_on_chatbot_arenas_counts_agrees_with_bradley_terry(shared_data):
    from arena import read_votes

    votes = read_votes(shared_data / "chatbot_arena" / "counts_2024-08-14.csv")
    online, pooled = (rate(votes, n_resamples=0).table.rating for rate in (elo, bradley_terry))
    assert online.corr(pooled) > 0.98
    assert online.index[0] in pooled.index[:3]
