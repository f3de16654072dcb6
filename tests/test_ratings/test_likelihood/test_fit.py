"""Votes that support little must not be made to say more."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ratings import bradley_terry, elo, style_features
from tests.test_ratings.frames import counts, noted, record, refused, study, together

both_methods = pytest.mark.parametrize("method", [bradley_terry, elo])


@both_methods
def test_three_wins_do_not_make_a_model_best(method):
    board = method(together(record("A", "B", 3), record("B", "C", 1, 1)))
    assert np.isfinite(board.table.loc[:, "rating":"high"]).all(axis=None)
    assert (board.table.low < board.table.rating).all()
    assert (board.table.rating < board.table.high).all()
    assert board.table.rank_worst["A"] == 3
    assert board.conclusion.code == "too_few_votes_to_call"
    assert board.conclusion.values == {"votes": 5}
    assert noted(board, "one_sided_record", unbeaten=["A"]) == (method is bradley_terry)


@pytest.mark.parametrize("wins", [12, 20, 200])
def test_a_long_unbeaten_run_does(wins):
    assert bradley_terry(record("A", "B", wins)).table.rank_worst["A"] == 1


def test_the_prior_moves_no_gap_that_the_votes_determine():
    votes = together(record("B", "C", 30, 10), record("A", "B", 2), record("A", "C", 9))
    assert bradley_terry(votes).gap("B", "C").gap == pytest.approx(400 * np.log10(3), abs=1e-6)


def test_a_thin_bridge_between_well_known_groups_stays_uncertain():
    votes = together(record("A", "B", 90, 90), record("C", "D", 90, 90), record("B", "C", 3))
    board = bradley_terry(votes)
    assert board.gap("A", "D").low < 0
    assert noted(board, "one_sided_record")


@both_methods
def test_groups_that_never_met_are_ranked_apart(method):
    board = method(together(record("A", "B", 80, 20), record("C", "D", 10, 11)))
    table = board.table
    assert table.component.to_dict() == {"A": 0, "B": 0, "C": 1, "D": 1}
    assert table["rank"].tolist() == [1, 2, 1, 2]
    assert table.overlaps.to_dict() == {"A": [], "B": [], "C": ["D"], "D": ["C"]}
    assert noted(board, "disconnected_models", groups=2)
    assert board.conclusion.code == "no_overall_order"
    assert np.isnan(board.win_probabilities().loc["A", "C"])
    with refused("models_not_linked", models=["A", "C"]):
        board.gap("A", "C")


def test_models_are_compared_through_a_common_opponent():
    board = bradley_terry(together(record("A", "B", 20, 10), record("B", "C", 30, 10)))
    assert board.gap("A", "C").gap == pytest.approx(400 * np.log10(6))


def test_plain_text_leaves_only_length_to_control():
    votes = study(votes=200)
    votes = votes.assign(response_a=["word " * (1 + n % 7) for n in votes.index], response_b="Yes.")
    style = style_features(votes)
    board = bradley_terry(votes.assign(**style), controls=list(style), n_resamples=50)
    assert board.effects.index.tolist() == ["length"]
    assert all(
        noted(board, "constant_control", control=name) for name in ("headers", "lists", "bold")
    )
    assert not board.table.isna().any(axis=None)


def test_a_model_with_only_dropped_ties_gets_no_interval():
    board = bradley_terry(together(record("A", "B", 5, 3), record("A", "C", ties=2)), ties="drop")
    assert board.table.component["C"] == 1
    assert board.table.low.isna().tolist() == [False, False, True]


@pytest.mark.parametrize(("share", "code"), [(1, "fixed_clusters"), (0.8, "dominant_cluster")])
@both_methods
def test_one_busy_voter_gives_finite_intervals_and_a_note(method, share, code):
    votes = study(votes=200)
    board = method(votes.assign(voter=votes.voter.mask(votes.index < 200 * share, -1)))
    assert (board.table.high - board.table.low).between(10, 2000).all()
    assert noted(board, code, noun="voter")


@both_methods
def test_both_bad_votes_are_counted_apart_from_ties(method):
    votes = record("A", "B", ties=2, both_bad=10)
    votes.loc[11, "winner"] = "tie (bothbad)"
    table = method(votes).table
    assert table.loc["A", ["rating", "rank", "ties", "both_bad"]].tolist() == [1000, 1, 2, 10]
    assert (table.high > table.low + 1).all()


def test_controls_that_say_nothing_are_dropped():
    votes = study(votes=200, length=50)
    votes = votes.assign(bold=0, twice=2 * votes.length)
    board = bradley_terry(votes, controls=["bold", "length", "twice"], n_resamples=50)
    assert board.effects.index.tolist() == board.settings["controls"] == ["length"]
    assert noted(board, "constant_control", control="bold")
    assert noted(board, "collinear_control", control="twice")
    assert not board.table.isna().any(axis=None)


@pytest.mark.parametrize("options", [{"position": True}, {"controls": "length"}])
def test_an_effect_that_predicts_every_vote_stays_finite(options):
    votes = study(votes=60)
    left = (votes.length > 0) | ("position" in options)
    board = bradley_terry(votes.assign(winner=np.where(left, "model_a", "model_b")), **options)
    assert board.effects.effect.between(100, 2000).all()
    assert np.isfinite(board.effects).all(axis=None)
    assert noted(board, "perfect_prediction")


def test_self_battles_and_weightless_votes_are_left_out():
    votes = together(record("A", "B", 2, 1), record("C", "C", 1), record("A", "D", 1))
    board = bradley_terry(votes.assign(w=[1, 1, 1, 1, 0]), weights="w")
    assert board.table.votes.to_dict() == {"A": 3, "B": 3}
    assert noted(board, "same_model_votes", votes=1)
    assert noted(board, "zero_weight_votes", votes=1)


def test_the_prior_alone_never_puts_a_winless_model_above_another():
    votes = counts(("a", "b", "model_a", 50), ("b", "c", "model_a", 50), ("a", "d", "model_a", 1))
    board = bradley_terry(votes)
    assert board.table.rank_worst["d"] == 4
    assert board.gap("d", "c").p_value == 1
    assert board.gap("a", "c").low > 0


def test_a_fit_started_from_a_sample_ends_at_the_same_maximum():
    votes = study(votes=40_000, length=40).round({"length": 1})
    counts = votes.value_counts(["model_a", "model_b", "winner", "length"]).reset_index()
    rows, cells = (bradley_terry(v, controls="length", n_resamples=0) for v in (votes, counts))
    assert_allclose(rows.table.rating, cells.table.rating, atol=1e-6, rtol=0)
    assert_allclose(rows.effects.effect, cells.effects.effect, atol=1e-6, rtol=0)
