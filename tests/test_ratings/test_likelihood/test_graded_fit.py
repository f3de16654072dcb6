"""Graded ratings: the cumulative logit model, against a plain fit and published ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import minimize
from scipy.special import expit

from ratings import bradley_terry, verdict
from ratings._inference.sandwich import one_step_covariance
from ratings.internal import fit_bradley_terry
from tests.test_ratings.frames import (
    COLUMNS,
    POINTS,
    noted,
    refused,
    study,
    swap_sides,
    together,
    vote_frames,
)


def graded_study(size=400, cuts=(0.4, 1.0, 2.0)):
    rng = np.random.default_rng(0)
    votes = study(models=3, votes=size, voters=12).drop(columns="prompt")
    a, b = (votes[side].str[1].astype(int) for side in ("model_a", "model_b"))
    lead = 0.8 * (b - a) + 0.3 + 0.5 * votes.length + rng.logistic(size=size)
    strength = np.searchsorted(cuts, lead.abs())
    winner = np.select([strength == 0, lead > 0], ["tie", "model_a"], "model_b")
    return votes.assign(winner=winner, strength=np.where(strength, strength, np.nan))


def grades(*rows):
    return pd.DataFrame(rows, columns=[*COLUMNS, "strength", "count"])


def log_chances(votes, params):
    """For two free strengths, position, length and three cut points, straight from the model."""
    strength = np.array([*params[:2], -sum(params[:2])])
    a, b = (votes[side].str[1].astype(int).to_numpy() for side in ("model_a", "model_b"))
    lead = strength[a] - strength[b] + params[2] + params[3] * votes.length.to_numpy()
    lead, cuts = np.where(votes.winner == "model_b", -lead, lead), np.array([*params[4:], np.inf])
    grade = votes.strength.fillna(0).astype(int).to_numpy()
    win = expit(lead - cuts[np.maximum(grade - 1, 0)]) - (grade > 0) * expit(lead - cuts[grade])
    tie = expit(lead + cuts[0]) - expit(lead - cuts[0])
    return np.log(np.where(votes.winner == "tie", tie, win).clip(1e-300))


def test_estimates_and_their_covariance_equal_those_of_a_plain_fit():
    votes = graded_study()
    votes = votes.assign(strength=votes.strength.mask(votes.index % 7 == 0))
    votes = votes.assign(weight=1 + votes.voter % 3, voter=votes.voter.mask(votes.index < 30))
    weight = (votes.weight / votes.weight.mean()).to_numpy()
    best = minimize(lambda p: -weight @ log_chances(votes, p), [0, 0, 0, 0, 0.5, 1, 2]).x
    options = {"graded": True, "position": True, "controls": "length", "weights": "weight"}
    fitted = fit_bradley_terry(votes, **bradley_terry.__kwdefaults__ | options)
    board = fitted.board
    ours = [*board.table.rating[["m0", "m1"]] - 1000, *board.effects.effect]
    assert_allclose(np.array([*ours, *board.cut_points.values()]) / POINTS, best, atol=1e-4)
    unknown = (votes.strength.isna() & (votes.winner != "tie")).sum()
    assert noted(board, "wins_without_strength", votes=unknown)

    def slopes(function, at):
        return np.array([function(at + h) - function(at - h) for h in 1e-4 * np.eye(7)]) / 2e-4

    def scores(at):
        return weight * slopes(lambda p: log_chances(votes, p), at)

    inverse = np.linalg.inv(slopes(lambda p: scores(p).sum(axis=1), best))
    moves = pd.DataFrame((inverse @ scores(best))[:2].T)
    by_voter = moves.groupby(votes.voter.fillna(-1 - votes.index.to_series())).sum()
    found = one_step_covariance(fitted.fit, fitted.clusterings)
    ((group, clustered),) = found.clustered
    assert_allclose(found.single[:2, :2], moves.T @ moves, rtol=1e-3)
    assert_allclose(clustered[:2, :2] / group.bootstrap_ratio, by_voter.T @ by_voter, rtol=1e-3)


def test_the_published_fit_of_ribbon_is_matched(shared_data):
    board = bradley_terry(pd.read_csv(shared_data / "ribbon" / "votes.csv"), graded=True)
    strengths = (board.table.rating.sort_index() - 1000) / POINTS
    assert_allclose(strengths, [0.1169, -0.1960, 0.8873, -1.0476, 0.2395], atol=1e-4)
    assert_allclose(pd.Series(board.cut_points) / POINTS, [0.3711, 0.8296, 2.3999], atol=1e-4)


def test_the_published_rao_kupper_fit_of_chatbot_arena_is_matched(shared_data):
    table = pd.read_csv(shared_data / "chatbot_arena" / "counts_2024-08-14.csv")
    columns = {"model_a": "wins_a", "model_b": "wins_b", "tie": "ties"}
    votes = together(*(table.assign(winner=won, count=table[n]) for won, n in columns.items()))
    board = bradley_terry(votes, graded=True, n_resamples=0)
    rating, threshold = board.table.rating / POINTS, board.cut_points[1] / POINTS
    lead = (table.model_a.map(rating) - table.model_b.map(rating)).to_numpy()
    won, lost = expit(lead - threshold), expit(-lead - threshold)
    loss = -np.average(np.log([*won, *lost, *(1 - won - lost)]), weights=votes["count"])
    assert_allclose([loss, threshold], [1.0095, 0.4500], atol=1e-4)
    assert noted(board, "no_strengths")


@given(vote_frames(), st.integers(0, 99))
def test_any_votes_get_finite_ratings_that_swapping_sides_does_not_change(votes, seed):
    rng = np.random.default_rng(seed)
    votes = votes.assign(strength=rng.choice([1, 2, 3, np.nan], len(votes)))
    before = bradley_terry(votes, graded=True)
    after = bradley_terry(swap_sides(votes, rng.random(len(votes)) < 0.5), graded=True)
    assert np.isfinite(before.table.rating).all()
    assert_frame_equal(before.table, after.table, atol=1e-4)
    assert before.cut_points == pytest.approx(after.cut_points)


def test_counts_stand_for_rows_and_both_bad_for_a_tie():
    votes = graded_study().drop(columns="length")
    merged = votes.value_counts(dropna=False).reset_index().replace({"winner": {"tie": "both_bad"}})
    one, other = (bradley_terry(v, graded=True, anchor=("m2", 0)).table for v in (votes, merged))
    assert_frame_equal(one[["rating", "low", "high"]], other[["rating", "low", "high"]])
    assert one.rating["m2"] == 0


def test_one_kind_of_win_and_no_ties_is_bradley_terry():
    votes = study(votes=200).assign(strength=2)
    board = bradley_terry(votes, graded=True, n_resamples=50)
    assert_frame_equal(board.table, bradley_terry(votes, n_resamples=50).table, check_exact=True)
    assert board.cut_points == {2: 0}


def test_the_default_board_ignores_strengths():
    votes = graded_study()
    board, plain = (bradley_terry(v, n_resamples=50) for v in (votes, votes.assign(strength="?")))
    assert_frame_equal(board.table, plain.table, check_exact=True)
    assert board.cut_points == {}


def test_an_unused_grade_has_no_cut_point():
    votes = graded_study(cuts=(0.4, 1.5))
    five, gapped = (
        bradley_terry(v, graded=True) for v in (votes, votes.replace({"strength": {2: 3}}))
    )
    assert_frame_equal(five.table, gapped.table)
    assert gapped.cut_points == {1: five.cut_points[1], 3: five.cut_points[2]}
    assert bradley_terry(votes, graded=True, ties="drop").cut_points[1] == 0


def test_win_probabilities_are_shares_of_votes():
    votes = grades(
        ("A", "B", "model_a", 1, 50), ("A", "B", "tie", None, 40), ("A", "B", "model_b", 1, 10)
    )
    chance = bradley_terry(votes, graded=True).win_probabilities()
    assert chance.loc["A", "B"] == pytest.approx(0.7)


@pytest.mark.parametrize(
    "other", [("model_a", 1), ("tie", None)], ids=["every vote won", "none lost"]
)
def test_a_one_sided_record_gets_a_finite_gap_and_a_verdict(other):
    votes = grades(("A", "B", "model_a", 2, 50), ("A", "B", *other, 10))
    board = bradley_terry(votes, graded=True)
    assert noted(board, "one_sided_grades")
    assert 0 < board.gap("A", "B").low < board.gap("A", "B").high < 2000
    assert verdict(votes, graded=True).best == "A"


def test_an_unbeaten_newcomer_and_a_separate_group_leave_the_others_much_as_they_were():
    votes = graded_study().drop(columns="voter").assign(count=1)
    more = grades(("new", "m0", "model_a", 3, 3), ("x", "y", "tie", None, 2))
    before, after = (bradley_terry(v, graded=True) for v in (votes, together(votes, more)))
    assert after.gap("m0", "m2").gap == pytest.approx(before.gap("m0", "m2").gap, rel=0.03)
    assert after.table.index[0] == "new"
    assert noted(after, "disconnected_models", groups=2)


def test_strong_wins_settle_what_directions_leave_open_even_at_a_planned_size():
    wins = [("A", "B", "model_a", 2, 90), ("A", "B", "model_a", 1, 10)]
    votes = grades(*wins, ("A", "B", "model_b", 1, 90), ("A", "B", "model_b", 2, 10))
    votes = votes.loc[votes.index.repeat(votes.pop("count"))].sample(frac=1, random_state=0)
    assert verdict(votes).state == "undecided"
    assert verdict(votes, graded=True).best == "A"
    assert verdict(votes.head(60), graded=True, planned_votes=50).pick == "A"


@pytest.mark.parametrize("strength", [4, -1, 1.5, "much"])
def test_an_unknown_strength_is_refused(strength):
    with refused("unknown_strength", rows=1):
        bradley_terry(grades(("A", "B", "model_a", strength, 1)), graded=True)
