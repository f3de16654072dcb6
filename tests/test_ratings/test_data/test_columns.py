"""Which votes record their sides."""

import numpy as np
import pandas as pd
import pytest

from ratings import audit, bradley_terry
from tests.test_ratings.frames import noted, study


@pytest.mark.parametrize("dtype", [bool, "str", "category"])
def test_one_vote_without_sides_removes_the_position_effect_until_it_is_left_out(dtype):
    recorded = pd.Series(np.arange(100) > 0)
    if dtype is not bool:
        recorded = recorded.map({True: "true", False: "false"}).astype(dtype)
    votes = study(votes=100).assign(sides_recorded=recorded)
    assert bradley_terry(votes, position=True, n_resamples=0).effects.empty
    assert audit(votes, n_resamples=20).findings["position bias"].status == "not checked"
    assert bradley_terry(votes[1:], position=True, n_resamples=0).settings["position"] is True


def test_unrecorded_sides_have_no_position_effect():
    votes = study(votes=100)
    votes.attrs["sides_recorded"] = False
    board = bradley_terry(votes, position=True)
    assert board.effects.empty
    assert board.settings["position"] is False
    assert noted(board, "sides_not_recorded")
