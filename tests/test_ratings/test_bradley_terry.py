"""The fit against closed forms, published figures and other libraries."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ratings import bradley_terry, elo
from ratings._data.encode import encode
from ratings._inference.clusters import clusterings
from ratings._inference.sandwich import one_step_covariance
from ratings._likelihood.fit import pooled_fit
from tests.test_ratings.frames import POINTS, record, study


@pytest.fixture(scope="module")
def llmfao(shared_data):
    votes = pd.read_csv(shared_data / "llmfao" / "crowd-comparisons.csv")
    votes = votes.rename(columns={"left": "model_a", "right": "model_b", "worker": "voter"})
    golden = pd.read_csv(shared_data / "llmfao" / "llmfao-golden.csv")
    winner = votes.winner.replace({"left": "model_a", "right": "model_b"})
    return votes.assign(winner=winner), golden.set_index(["algorithm", "item"]).score


def assert_ratings(board, expected, atol=0.01):
    assert len(expected) == len(board.table)
    assert_allclose(board.table.rating[expected.index], expected, atol=atol, rtol=0)


def centred(log_odds):
    return 1000 + POINTS * (log_odds - log_odds.mean())


def test_llmfao_matches_the_golden_ratings(llmfao):
    votes, golden = llmfao
    assert_ratings(bradley_terry(votes, n_resamples=0), centred(np.log(golden["bradley_terry"])))
    assert_ratings(elo(votes, n_resamples=0), golden["elo"])


@pytest.mark.parametrize(
    ("position", "published"),
    [
        (False, [1.1077, 0.6839, 1.4364, 1.5814, 1.2476, 1.2945]),
        (True, [1.1438, 0.7047, 1.4754, 1.6196, 1.2813, 1.3271]),
    ],
)
def test_baseball_matches_the_published_fit(shared_data, position, published):
    games = pd.read_csv(shared_data / "baseball" / "baseball.csv")
    games.columns = ["model_a", "model_b", "a", "b"]
    votes = games.melt(["model_a", "model_b"], var_name="winner", value_name="count")
    votes["winner"] = "model_" + votes.winner
    board = bradley_terry(votes, position=position, anchor=("Baltimore", 0))
    assert_allclose(board.table.rating.sort_index() / POINTS, [0, *published], atol=1e-4)
    if position:
        effect, low, high = board.effects.loc["position"] / POINTS
        assert effect == pytest.approx(0.3023, abs=1e-4)
        assert (high - low) / 2 / 1.96 == pytest.approx(0.1309, rel=0.1)


def test_two_models_have_the_closed_form_gap_and_error():
    gap = bradley_terry(record("A", "B", 300, 100)).gap("A", "B")
    assert gap.gap == pytest.approx(400 * np.log10(3))
    assert gap.high - gap.gap == pytest.approx(1.96 * POINTS * np.hypot(300**-0.5, 0.1), rel=0.06)


def test_a_tie_is_half_a_win_or_nothing():
    votes = record("A", "B", 30, 10, ties=12, both_bad=8)
    assert bradley_terry(votes).gap("A", "B").gap == pytest.approx(400 * np.log10(2))
    dropped = bradley_terry(votes, ties="drop")
    assert dropped.gap("A", "B").gap == pytest.approx(400 * np.log10(3))
    assert dropped.table.loc["A", "votes":"both_bad"].tolist() == [60, 30, 10, 12, 8]


def test_choix_agrees():
    import choix

    votes = study(votes=400)
    a, b = (votes[side].str[1:].astype(int) for side in ("model_a", "model_b"))
    pairs = np.where((votes.winner == "model_a").to_numpy()[:, None], np.c_[a, b], np.c_[b, a])
    theirs = pd.Series(choix.ilsr_pairwise(6, pairs.tolist())).rename("m{}".format)
    assert_ratings(bradley_terry(votes, n_resamples=0), centred(theirs))


def test_evalica_agrees_with_ties_and_weights():
    import evalica

    votes = study(votes=400).assign(weight=lambda frame: 1.0 + frame.voter % 3)
    votes.loc[::5, "winner"] = "tie"
    words = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    data = list(votes.model_a), list(votes.model_b), [words[word] for word in votes.winner]
    theirs = evalica.bradley_terry(*data, weights=list(votes.weight), tolerance=1e-10).scores
    assert_ratings(bradley_terry(votes, weights="weight", n_resamples=0), centred(np.log(theirs)))
    assert_ratings(elo(votes, n_resamples=0), evalica.elo(*data).scores)


def test_statsmodels_agrees_on_controls_and_clustered_errors():
    from statsmodels.discrete.discrete_model import Logit

    votes = study(tastes=(70, 0), length=50).assign(length=lambda frame: 300 * frame.length)
    x = pd.get_dummies(votes.model_a, dtype=float) - pd.get_dummies(votes.model_b, dtype=float)
    x = x.drop(columns="m0").assign(position=1.0, length=votes.length)
    clustered = {"groups": votes.voter.to_numpy(), "use_correction": False}
    theirs = Logit(votes.winner == "model_a", x).fit(disp=0, cov_type="cluster", cov_kwds=clustered)
    board = bradley_terry(votes, controls=["length"], position=True, anchor=("m0", 0))
    ours = pd.concat([board.table.rating, board.effects.effect])
    assert_allclose(ours[x.columns] / POINTS, theirs.params, rtol=1e-6)

    encoded, _ = encode(votes, clusters=["voter"], controls=["length"])
    fit = pooled_fit(encoded, position=True)
    ((group, matrix),) = one_step_covariance(fit, clusterings(encoded)[0]).clustered
    matrix = matrix / (group.effective / (group.effective + 1))  # our finite-sample factor
    assert_allclose(np.sqrt(matrix.diagonal()[6:]) / fit.cells.units, theirs.bse[5:], rtol=1e-5)


def test_evalica_agrees_on_the_chatbot_arena_votes(shared_data):
    import evalica

    pairs = pd.read_csv(shared_data / "chatbot_arena" / "counts_2024-08-14.csv")
    pairs = pairs.rename(columns={"model_a": "a", "model_b": "b"})
    pairs = pairs.rename(columns={"wins_a": "model_a", "wins_b": "model_b", "ties": "tie"})
    votes = pairs.melt(["a", "b"], var_name="winner", value_name="count")
    votes = votes.rename(columns={"a": "model_a", "b": "model_b"})
    words = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y}
    winners = [words.get(word, evalica.Winner.Draw) for word in votes.winner]
    data = list(votes.model_a), list(votes.model_b), winners
    theirs = evalica.bradley_terry(*data, weights=list(votes["count"] * 1.0), tolerance=1e-10)
    board = bradley_terry(votes, n_resamples=0)
    assert board.settings["n_votes"] == 1_670_250
    assert_ratings(board, centred(np.log(theirs.scores)))
