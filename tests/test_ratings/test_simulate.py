"""Simulated votes have the truth, and the quirks, that they claim."""

import json

import numpy as np
import pandas as pd
import pytest

from ratings import bradley_terry, simulate, style_features
from ratings._data.columns import simulated_notes
from tests.test_ratings.frames import refused, true_ratings

GROUPS = {"lay": (0.7, {}), "expert": (0.3, {"m3": 300})}
ENDLESS = {"n_votes": 200_000, "n_voters": 50_000, "n_prompts": 50_000, "activity_sd": 0}


def fitted(votes):
    return bradley_terry(votes, n_resamples=0).table.rating.to_dict()


def test_the_frame_is_marked_seeded_and_plain():
    votes = simulate(n_votes=50)
    assert list(votes) == ["model_a", "model_b", "winner", "voter", "prompt", "simulated"]
    assert votes.simulated.all()
    assert simulated_notes(votes)
    assert not simulated_notes(votes.assign(simulated=False))
    assert (votes.model_a != votes.model_b).all()
    assert json.loads(json.dumps(votes.attrs, allow_nan=False)) == votes.attrs
    assert votes.equals(simulate(n_votes=50))
    assert not votes.equals(simulate(n_votes=50, rng=1))


def test_without_quirks_the_truth_is_the_ratings_put_in():
    assert simulate({"a": 100, "b": 0}).attrs["truth"] == pytest.approx({"a": 1050, "b": 950})


def test_tastes_flatten_the_truth():
    truth = list(simulate(voter_sd=70, prompt_sd=140).attrs["truth"].values())
    assert truth == pytest.approx(true_ratings((70, 140)).tolist(), abs=0.01)
    assert truth[0] - truth[-1] < 110


def test_a_huge_study_with_every_quirk_recovers_the_truth():
    quirks = {"tie_rate": 0.3, "position_bias": 80, "length_bias": 60, "groups": GROUPS}
    votes = simulate(3, spread=400, voter_sd=70, prompt_sd=140, **quirks, **ENDLESS)
    assert fitted(votes) == pytest.approx(votes.attrs["truth"], abs=2.5)
    for name, truth in votes.attrs["group_truth"].items():
        assert fitted(votes[votes.group == name]) == pytest.approx(truth, abs=4)
    assert (votes.winner == "tie").mean() == pytest.approx(0.3, abs=0.005)
    assert (votes.group == "expert").mean() == pytest.approx(0.3, abs=0.01)
    assert votes.groupby("voter").group.nunique().max() == 1


def test_many_models_keep_an_exact_truth():
    truth = list(simulate(50, voter_sd=100).attrs["truth"].values())
    assert truth == pytest.approx(true_ratings((100, 0), models=50).tolist(), abs=0.01)


def test_controls_recover_the_biases_put_in():
    votes = simulate(n_votes=40_000, position_bias=30, length_bias=60)
    votes = votes.join(style_features(votes))
    board = bradley_terry(votes, controls="length", position=True, n_resamples=0)
    assert board.effects.effect.to_dict() == pytest.approx({"length": 60, "position": 30}, abs=6)
    assert board.gap("m1", "m6").gap == pytest.approx(130, abs=15)


def test_activity_is_as_uneven_as_asked():
    for sd in (0, 1):
        counts = simulate(n_votes=60_000, n_voters=300, activity_sd=sd).voter.value_counts()
        assert np.log(counts).std() == pytest.approx(sd, abs=0.12)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"models": 1}, "out_of_range", "models must be a whole number from 2"),
        ({"models": ["a", "b"]}, "out_of_range", "models must be"),
        ({"models": {"a": 0, "b": np.nan}}, "out_of_range", "rating of 'b'"),
        ({"models": {"a": 0, "b": 9000}}, "out_of_range", "gap from the best"),
        ({"n_votes": 10**12}, "out_of_range", "n_votes"),
        ({"n_voters": 2.5}, "out_of_range", "whole number"),
        ({"voter_sd": -1}, "out_of_range", "voter_sd"),
        ({"tie_rate": 30}, "out_of_range", "tie_rate"),
        ({"groups": {"lay": 1}}, "invalid_option", "a share and its shifts"),
        ({"groups": {"lay": (0.5, {})}}, "shares_do_not_add_up", "add up to 1"),
        ({"groups": {"lay": (1, {"m9": 5})}}, "unknown_model", "'m9'"),
        ({"rng": "seed"}, "invalid_option", "rng"),
    ],
)
def test_unusable_options_are_refused_with_the_cause(options, code, message):
    with refused(code, message):
        simulate(**options)


@pytest.mark.parametrize(
    ("noun", "tastes"), [("voters", (150, 0)), ("prompts", (0, 300)), ("votes", (0, 0))]
)
def test_collecting_what_the_note_says_narrows_the_board_most(noun, tastes):
    sizes = {"n_voters": 30, "n_prompts": 30, "n_votes": 1000}

    def board(**more):
        votes = simulate(**sizes | more, voter_sd=tastes[0], prompt_sd=tastes[1])
        return bradley_terry(votes, n_resamples=100)

    tables = {name: board(**{name: 4 * size}).table for name, size in sizes.items()}
    widths = pd.Series({name: (table.high - table.low).mean() for name, table in tables.items()})
    note = board().notes[-1]
    assert note.code == ("few_votes" if noun == "votes" else "few_clusters")
    assert f"{note.values.get('noun', 'vote')}s" == noun
    assert widths.idxmin() == f"n_{noun}"


def test_the_note_names_the_option_for_these_prompts_only():
    votes = simulate(n_prompts=12, prompt_sd=300)
    both, alone = (bradley_terry(v, n_resamples=100) for v in (votes, votes.drop(columns="voter")))
    for board, cluster, written in ((both, "voter", '"voter"'), (alone, None, "None")):
        note = board.notes[-1]
        assert note.code == "few_clusters"
        assert note.values == {"noun": "prompt", "cluster": cluster, "clusters": 12}
        assert note.advice == f"For a result about these prompts only, use cluster={written}."
