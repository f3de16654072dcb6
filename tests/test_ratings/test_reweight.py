import numpy as np
import pandas as pd
import pytest

from ratings import bradley_terry, reweight
from tests.test_ratings.frames import refused

EVEN = {"role": {"x": 0.5, "y": 0.5}}


def votes(**columns):
    return pd.DataFrame({"model_a": "a", "model_b": "b", "winner": "model_a", **columns})


def test_a_90_10_sample_reaches_50_50_under_the_default_cap():
    frame = votes(role=["x"] * 90 + ["y"] * 10).set_axis([7] * 100)
    weights = reweight(frame, EVEN)
    assert weights.index.equals(frame.index)
    assert weights.tolist() == pytest.approx([5 / 9] * 90 + [5] * 10)
    assert weights.attrs["effective_sample_size"] == pytest.approx(36)
    assert weights.attrs["notes"] == ()


def test_counts_weigh_like_rows_and_give_the_populations_rating():
    frame = votes(role=list("xxyy"), winner=["model_a", "model_b"] * 2, count=[81, 9, 1, 9])
    weights = reweight(frame, EVEN)
    assert weights.attrs["effective_sample_size"] == pytest.approx(36)
    board = bradley_terry(frame.assign(w=weights), weights="w", n_resamples=0)
    assert board.table.rating.tolist() == pytest.approx([1000, 1000])


def test_raking_meets_every_margin_and_keeps_the_odds_ratio():
    frame = votes(role=list("xxyy"), level=[1, 2, 1, 2], count=[40, 10, 20, 30])
    mass = reweight(frame, EVEN | {"level": {"1": 0.3, "2": 0.7}}) * frame["count"]
    assert [mass[0] + mass[1], mass[0] + mass[2]] == pytest.approx([50, 30])
    assert mass[0] * mass[3] / (mass[1] * mass[2]) == pytest.approx(6)


def test_a_cap_that_stops_a_target_says_so():
    weights = reweight(votes(role=["x", "y"], count=[95, 5]), EVEN, cap=4)
    assert weights.max() == pytest.approx(4)
    assert weights.attrs["shares"]["role"] == pytest.approx({"x": 0.8, "y": 0.2})
    (note,) = weights.attrs["notes"]
    assert (note.code, note.values["cap"], note.values["group"]) == ("weights_capped", 4, "y")


def test_targets_that_conflict_are_reported():
    frame = votes(role=["x", "y"], level=[1, 2])
    weights = reweight(frame, EVEN | {"level": {1: 0.3, 2: 0.7}})
    assert weights.attrs["notes"][0].code == "targets_conflict"


def test_missing_keeps_its_share_unless_it_is_given_one():
    frame = votes(role=["x", "y", None], count=[60, 20, 20])
    weights = reweight(frame, EVEN)
    assert weights.attrs["shares"]["role"] == pytest.approx({"x": 0.4, "y": 0.4, "": 0.2})
    assert weights.attrs["notes"][0].code == "missing_values_keep_share"
    assert reweight(frame, {"role": {"x": 0.5, "y": 0.5, None: 0}})[2] == 0


def test_an_enthusiast_weighs_as_much_as_anyone():
    frame = votes(voter=["fan", "fan", "b", "c", None], count=[90, 7, 1, 1, 1])
    mass = reweight(frame, {}, per_voter=True) * frame["count"]
    assert [mass[0] + mass[1], *mass[2:]] == pytest.approx([33, 33, 33, 1])


@pytest.mark.parametrize(
    ("targets", "options", "code", "words"),
    [
        (
            {"role": {"x": 0.4, "y": 0.4, "z": 0.2}},
            {},
            "target_without_votes",
            "No vote has role 'z'",
        ),
        ({"role": {"x": 1}}, {}, "group_without_target", "no share to role 'y'"),
        ({"role": {"x": 0.5, "y": 0.2}}, {}, "shares_do_not_add_up", "add up to 0.7"),
        ({"role": {"x": np.nan, "y": 1}}, {}, "invalid_share", "from 0 to 1"),
        ({"job": {"x": 1}}, {}, "missing_column", "no column 'job'"),
        ({}, {}, "no_targets", "nothing to weigh"),
        ({}, {"per_voter": True}, "missing_column", "no column 'voter'"),
        (EVEN, {"cap": 0.5}, "invalid_option", "1 or more"),
    ],
)
def test_unusable_targets_are_refused(targets, options, code, words):
    with refused(code, words):
        reweight(votes(role=["x", "y"]), targets, **options)
