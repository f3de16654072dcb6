"""The sandwich covariance that large data gets, against the bootstrap with full refits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ratings import bradley_terry, elo
from ratings._data.encode import encode
from ratings._inference.bootstrap import refit_covariance
from ratings._inference.clusters import clusterings
from ratings._inference.sandwich import cluster_products, one_step_covariance
from ratings._likelihood.fit import pooled_fit
from tests.test_ratings.frames import assert_same_widths, study


@pytest.mark.parametrize("controls", [[], ["length"]])
def test_one_newton_step_gives_the_widths_of_full_refits(controls):
    frame = study(votes=20_000, voters=100, tastes=(70, 140), length=40)
    frame["length"] = np.sign(frame.length)  # few distinct rows, so that refits are quick
    votes, _ = encode(frame, clusters=["voter", "prompt"], controls=controls)
    fit, (groups, _) = pooled_fit(votes, position=True), clusterings(votes)
    full = refit_covariance(fit, groups, 10_000, np.random.default_rng(0))
    assert_same_widths(one_step_covariance(fit, groups), full)


@pytest.mark.parametrize(
    ("method", "name"), [(bradley_terry, "one_newton_step"), (elo, "diffusion")]
)
def test_a_shortcut_is_named_only_when_taken(method, name):
    large = study(votes=20_001, voters=200)
    assert method(large).settings["shortcut"] == name
    assert method(large, n_resamples=0).settings["shortcut"] is None
    assert method(large[:20_000], n_resamples=2).settings["shortcut"] is None


def test_few_voters_keep_their_full_refits():
    assert bradley_terry(study(votes=21_000, voters=30)).settings["shortcut"] is None


@pytest.mark.parametrize("controls", [[], ["length"]])
@pytest.mark.parametrize("n_ids", [3, 6000, 40_000])
def test_cluster_products_equal_the_plain_matrix_product(n_ids, controls):
    frame = study(models=50, votes=21_000, voters=n_ids)
    frame = frame.assign(voter=frame.voter.mask(frame.prompt < 5), count=1 + frame.prompt % 3)
    votes, _ = encode(frame, clusters=["voter"], controls=controls)
    fit, codes = pooled_fit(votes), votes.clusters["voter"]
    pulls = fit.cells.design.matrix.toarray()[fit.cells.cell] * fit.residual[:, None]
    sums = pd.DataFrame(pulls * votes.count[:, None]).groupby(codes).sum().drop(-1).to_numpy()
    plain = sums.T @ sums + (pulls.T * votes.count * (codes < 0)) @ pulls
    assert_allclose(cluster_products(fit.cells, votes.count, fit.residual, codes), plain, atol=1e-7)
