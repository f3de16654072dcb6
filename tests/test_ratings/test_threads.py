"""Work done in threads gives what one thread gives."""

import pytest
from pandas.testing import assert_frame_equal

from ratings import _threads, bradley_terry
from tests.test_ratings.frames import refused, study


@pytest.mark.parametrize("n_votes", [1500, 21_000])
def test_threads_change_no_board(n_votes, monkeypatch):
    votes = study(votes=n_votes, voters=200, tastes=(70, 140), length=40)
    boards = []
    for rows in (0, 10**12):
        monkeypatch.setattr(_threads, "THREADED_ROWS", rows)
        boards.append(bradley_terry(votes, controls="length"))
    assert_frame_equal(boards[0].table, boards[1].table, check_exact=True)


def test_an_error_in_a_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(_threads, "THREADED_ROWS", 0)
    votes = study()
    with refused("nested_values", column="voter"):
        bradley_terry(votes.assign(voter=[[1]] * len(votes)))
