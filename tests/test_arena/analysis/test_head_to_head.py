import numpy as np
import pytest

from arena.analysis.head_to_head import HeadToHead, Record
from arena.vote_set import VoteSet

from .samples import records


def test_records_add_up_both_sides_and_counts():
    meetings = HeadToHead.of(VoteSet(records(("a", "b", 3, 1), ("b", "a", 2, 4)).assign(count=2)))
    assert meetings.record("a", "b") == Record(14, 6, 0, 0)
    rates, battles = meetings.grids(["b", "a", "c"])
    assert (rates[0, 1], rates[1, 0], battles[0, 1]) == pytest.approx((0.3, 0.7, 20))
    assert np.isnan(rates[0, 2])
