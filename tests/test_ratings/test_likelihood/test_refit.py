"""The quick solvers of a bootstrap's resamples, against full fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ratings import bradley_terry
from ratings._data.encode import encode
from ratings._likelihood import refit
from ratings._likelihood.fit import pooled_fit
from ratings._likelihood.newton import maximise
from tests.test_ratings.frames import study


def with_rare_model(votes):
    return votes.assign(model_a=votes.model_a.mask(votes.index < 6, "rare"))


def with_unbeaten_model(votes):
    return with_rare_model(votes).assign(winner=votes.winner.mask(votes.index < 6, "model_a"))


@pytest.mark.parametrize("models", [6, 30])
@pytest.mark.parametrize("n_votes", [400, 1500])
def test_each_resample_is_solved_as_a_full_fit_would_solve_it(models, n_votes):
    frame = study(models=models, votes=n_votes, tastes=(70, 140), length=40)
    votes, _ = encode(frame, clusters=["prompt"], controls=["length"])
    fit = pooled_fit(votes)
    cells, weights = fit.cells, np.random.default_rng(0).exponential(size=(20, 100))
    mass = weights[:, votes.clusters["prompt"]]
    wins, total = (
        np.array([cells.sum(row) for row in rows]) for rows in (mass * cells.score, mass)
    )
    full = [maximise(cells.design, *one, fit.component) for one in zip(wins, total, strict=True)]
    quick = refit.Refitter(fit).solve(cells.design.matrix.T @ wins.T, total.T)
    assert (np.abs(quick.T - full) < 0.1 * np.std(full, axis=0)).all()


@pytest.mark.parametrize(
    ("shape", "change"),
    [
        ({}, lambda votes: votes),
        ({"voters": 5}, lambda votes: votes),
        ({"models": 40}, lambda votes: votes),
        ({"spread": 1500}, lambda votes: votes),
        ({"voters": 8}, with_rare_model),
        ({}, with_unbeaten_model),
        ({}, lambda votes: votes.assign(count=10**12)),
        ({}, lambda votes: votes.assign(weight=np.exp(3 * votes.other))),
        ({}, lambda votes: votes.assign(other=votes.length + 1e-3 * votes.other)),
        ({}, lambda votes: votes.assign(other=np.exp(4 * votes.other))),
    ],
)
def test_the_chord_method_gives_the_widths_of_newtons_within_one_percent(
    shape, change, monkeypatch
):
    votes = study(tastes=(70, 140), length=40, **shape)
    other = np.random.default_rng(1).normal(size=len(votes))
    votes = change(votes.assign(weight=1.0, other=other))

    def widths():
        board = bradley_terry(
            votes, controls=["length", "other"], weights="weight", n_resamples=300
        )
        return np.concatenate([part.high - part.low for part in (board.table, board.effects)])

    quick = widths()
    monkeypatch.setattr(refit, "CHORD_CELLS", len(votes) + 1)
    assert_allclose(quick, widths(), rtol=0.01)
