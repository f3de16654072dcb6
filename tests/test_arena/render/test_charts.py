import math

from hypothesis import given
from hypothesis import strategies as st

from arena.render.charts import Axis
from arena.render.leaderboard_rows import LeaderboardRow, LeaderboardSection


@given(st.lists(st.floats(-1e6, 1e6), min_size=1))
def test_the_axis_holds_every_value_and_has_a_few_labels(values):
    axis = Axis.around([*values, math.nan, math.inf])
    assert all(axis.start < value < axis.end for value in values)
    assert 2 <= len(axis.ticks) <= 6


def test_a_value_is_placed_in_proportion():
    assert [Axis(900, 1100).at(value) for value in (950, math.inf)] == ["25.00%", "100.00%"]


def test_a_break_is_drawn_only_where_no_overlap_crosses_it():
    overlaps = {"a": "c", "b": "", "c": "a", "d": "e", "e": "d", "f": ""}
    rows = tuple(
        LeaderboardRow(model, 1, 0, 0, 0, 1, 1, tuple(near), 1) for model, near in overlaps.items()
    )
    assert LeaderboardSection("", rows).clear_breaks() == {3, 5}
