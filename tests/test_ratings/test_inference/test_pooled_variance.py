from dataclasses import replace

import numpy as np
import pytest

from benchmarks.small_teams import polarised
from ratings import bradley_terry, simulate
from ratings._data.encode import encode
from ratings._inference.clusters import clusterings
from ratings._inference.pooled_variance import pooled_variances
from ratings._inference.sandwich import one_step_covariance
from ratings._likelihood.fit import pooled_fit
from ratings._scale import POINTS


def fitted(votes, **options):
    fit = pooled_fit(encode(votes, clusters=["voter"])[0], **options)
    groups = clusterings(fit.votes)[0]
    return replace(one_step_covariance(fit, groups), pooled=pooled_variances(fit, groups))


@pytest.mark.parametrize("sd", [0, 30, 60])
def test_the_taste_that_was_simulated_is_found(sd):
    """On the fitted scale, which tastes flatten a little."""
    votes = simulate(8, spread=0, n_votes=30_000, n_voters=100, voter_sd=sd, activity_sd=0)
    assert POINTS * np.sqrt(fitted(votes).pooled["voter"].taste) == pytest.approx(0.9 * sd, abs=7)


def test_a_taste_adds_its_variance_over_the_number_of_voters():
    """The closed form for a balanced one-way design: twice over for a gap between two models."""
    votes = simulate(3, spread=0, n_votes=60_000, n_voters=10, activity_sd=0)
    loading = fitted(votes).pooled["voter"].loading
    assert loading[0, 0] + loading[1, 1] - 2 * loading[0, 1] == pytest.approx(2 / 10, rel=0.01)


def test_five_voters_get_narrower_intervals_that_still_hold():
    held, ratios = [], []
    for seed in range(120):
        votes = simulate(6, n_votes=400, n_voters=5, voter_sd=50, activity_sd=0, rng=seed)
        truth, covariance = votes.attrs["truth"], fitted(votes)
        pooled, own = (
            c.parameters(6).margin(0.95) for c in (covariance, replace(covariance, pooled={}))
        )
        rating = bradley_terry(votes, n_resamples=0).table["rating"].sort_index()
        held.append(np.abs(rating - [truth[m] for m in rating.index]) < POINTS * pooled)
        ratios.append(pooled.mean() / own.mean())
    assert 0.93 < np.mean(held) < 0.99
    assert np.mean(ratios) < 0.85


def test_a_polarising_model_keeps_a_wider_interval():
    assert np.mean([polarised(6, 1500, seed)["polarising"] for seed in range(40)]) >= 0.85


def test_effects_and_crowds_are_not_pooled():
    covariance = fitted(simulate(3, n_voters=6, position_bias=40), position=True)
    own = replace(covariance, pooled={})
    assert covariance.parameters(3).se[3] == own.parameters(3).se[3]
    assert not fitted(simulate(3, n_voters=400, activity_sd=0)).pooled
