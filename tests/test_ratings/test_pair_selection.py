import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from ratings import simulate, suggest_pairs
from tests.test_ratings.frames import record, refused, swap_sides, together, vote_frames

goals = pytest.mark.parametrize("goal", ["ranking", "best"])


def share(pairs, *models):
    """The chance of a pair that holds all these models."""
    holds = [(pairs.model_a == model) | (pairs.model_b == model) for model in models]
    return pairs.probability[np.all(holds, axis=0)].sum()


@goals
def test_with_no_votes_all_pairs_are_alike(goal):
    pairs = suggest_pairs(pd.DataFrame(), models=list("abcd"), goal=goal)
    assert list(pairs.columns) == ["model_a", "model_b", "probability"]
    assert pairs.probability.tolist() == pytest.approx([1 / 6] * 6)


@goals
@settings(max_examples=20, deadline=None, derandomize=True)
@given(vote_frames())
def test_every_pair_keeps_some_chance(goal, votes):
    pairs = suggest_pairs(votes.assign(count=30), models=list("ABCDE"), goal=goal)
    assert len(pairs) == 10
    assert pairs.probability.sum() == pytest.approx(1)
    assert pairs.probability.min() > 0.0099


@goals
def test_a_new_model_gets_most_of_the_votes(goal):
    votes = simulate()
    pairs = suggest_pairs(votes, models=[*votes.attrs["truth"], "new"], goal=goal)
    assert share(pairs, "new") > 0.85


@goals
def test_groups_that_never_met_are_brought_together(goal):
    pairs = suggest_pairs(together(record("A", "B", 90, 40), record("C", "D", 90, 40)), goal=goal)
    assert share(pairs, "A", "B") + share(pairs, "C", "D") < 0.15


@goals
def test_a_retired_model_is_never_suggested_even_if_it_leads(goal):
    pairs = suggest_pairs(simulate(spread=600), models=["m2", "m3", "m6"], goal=goal)
    assert {*pairs.model_a, *pairs.model_b} == {"m2", "m3", "m6"}
    assert pairs.probability.sum() == pytest.approx(1)


def test_the_goal_of_the_best_spends_on_the_race_for_first_place():
    votes = simulate({"a": 1200, "b": 1190, "c": 1000, "d": 1000})
    best, ranking = (suggest_pairs(votes, goal=goal) for goal in ("best", "ranking"))
    assert share(best, "a", "b") > 0.85
    assert share(ranking, "c", "d") > 5 * share(best, "c", "d")


@goals
def test_counts_sides_and_order_make_no_difference(goal):
    votes = simulate(tie_rate=0.2)[["model_a", "model_b", "winner"]]
    counted = swap_sides(votes).value_counts().reset_index()
    pd.testing.assert_frame_equal(
        suggest_pairs(votes, goal=goal), suggest_pairs(counted, goal=goal)
    )


def test_names_come_back_as_they_were_given():
    pairs = suggest_pairs(record(1, 2, 5, 3), models=[1, 2, 3])
    assert {*pairs.model_a, *pairs.model_b} == {1, 2, 3}


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"goal": "fast"}, "invalid_option", "goal"),
        ({"models": "AB"}, "invalid_option", "list of names"),
        ({"models": ["A"]}, "wrong_number_of_models", "1 model"),
    ],
)
def test_a_bad_option_is_named(options, code, cause):
    with refused(code, cause):
        suggest_pairs(record("A", "B", 3), **options)
