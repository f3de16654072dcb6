"""One taste variance for all models, towards which each clustered variance is shrunk.

With few voters or prompts, one gap says little about its own clustered variance. All the models
together say more, so each gap borrows from them, as in a moderated t test (Smyth, 2004).

One variance is fitted for voters and one for prompts, from every cluster's score for every model.
It is the posterior mean under the restricted likelihood, with an exponential prior of mean 100
points on the standard deviation.

A clustered term is shrunk towards what that variance predicts, with a weight of 20 / (1 + (r /
1.6)**6) degrees of freedom against its own G - 1. Here r is the term over the prediction, both
taken by one Newton step. The borrowed degrees of freedom are added to its own, less an allowance
for doubt about the fitted variance. Ratings are not affected, and neither effects nor Elo borrow.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ratings._inference.clusters import Clustering
from ratings._inference.covariance import PooledVariance
from ratings._likelihood.fit import Fit
from ratings._scale import POINTS, Floats, Ints

MANY_CLUSTERS = 200  # from this effective number on, a gap's own estimate is as good
PRIOR_MEAN = 100 / POINTS  # of the exponential prior on the standard deviation of tastes
_EDGES = np.linspace(0, np.sqrt(700 / POINTS), 25) ** 2  # of the grid of standard deviations
_SDS = (_EDGES[1:] + _EDGES[:-1]) / 2
_MOST_CLUSTERS = 400  # the largest are enough to estimate one variance


def pooled_variances(fit: Fit, groups: Sequence[Clustering]) -> dict[str, PooledVariance]:
    """The pooled variance of each clustering that has few enough clusters to gain from one."""
    return {g.name: _pooled(fit, g.codes) for g in groups if g.effective < MANY_CLUSTERS}


def taste_variance(
    score: Floats, information: Floats, noise: Floats, shared: Floats
) -> tuple[Floats, Floats]:
    """An estimate of the variance of tastes, and the variance of that estimate.

    The arrays are clusters by models, after any leading axes. A cluster's ``score`` for a model has
    the variance ``noise + taste * shared``. For each model that is a random-effects meta-analysis,
    whose restricted likelihood allows for the rating having been fitted to the same scores.
    """
    seen, size = information > 0, score.shape[-1]
    likelihood = np.empty((*score.shape[:-2], len(_SDS)))
    for place, variance in enumerate(_SDS**2):
        precision = 1 / np.where(seen, noise + variance * shared, 1)
        leaning = information * precision
        total = np.maximum((information * leaning).sum(axis=-2), 1e-300)
        deviance = (score**2 * precision - np.log(precision)).sum(axis=-2)
        deviance += np.log(total) - (score * leaning).sum(axis=-2) ** 2 / total
        # A cluster's scores sum to zero, so one of the models tells nothing new.
        likelihood[..., place] = -deviance.sum(axis=-1) * (size - 1) / size / 2
    return _posterior(likelihood)


def balanced_taste_variance(
    observed: Floats, single: float, loading: float, df: float
) -> tuple[Floats, Floats]:
    """``taste_variance`` for even clusters, from an estimate of ``single + taste * loading``."""
    variance = single + _SDS**2 * loading
    return _posterior(-df / 2 * (np.log(variance) + observed[..., None] / variance))


def _posterior(likelihood: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of the taste variance, from its log-likelihood on the grid."""
    prior = -np.diff(np.exp(-_EDGES / PRIOR_MEAN))
    posterior = prior * np.exp(likelihood - likelihood.max(axis=-1, keepdims=True))
    posterior /= posterior.sum(axis=-1, keepdims=True)
    mean = posterior @ _SDS**2
    return mean, posterior @ _SDS**4 - mean**2


def _pooled(fit: Fit, codes: Ints) -> PooledVariance:
    votes, cells, design = fit.votes, fit.cells, fit.cells.design
    size, slope = design.n_models, votes.weight * cells.by_row(fit.slope)
    expected = votes.count * votes.weight * slope
    # Ties make the scores underdispersed; the 2 keeps a run of ties uncertain.
    dispersion = (votes.count @ fit.residual**2 + 2) / (expected.sum() + 2)
    count = votes.count * (codes >= 0)
    codes = np.argsort(np.argsort(-np.bincount(codes.clip(0), count), kind="stable"))[codes.clip(0)]
    a, b = cells.by_row(design.a), cells.by_row(design.b)
    rows = np.concatenate([codes * size + a, codes * size + b])
    # Each cluster's information matrix, stacked: what a taste for each model does to its scores.
    both, own, stacked_rows = np.tile(count * slope, 2), count * slope**2, pd.factorize(rows)[0]
    places = np.tile(stacked_rows, 2), np.concatenate([a, b, b, a])
    stacked = sparse.csr_array(
        (np.concatenate([both, -both]), places), shape=(stacked_rows.max() + 1, size)
    )
    kept = min(codes.max() + 1, _MOST_CLUSTERS) * size
    among = rows < kept

    def by_model(for_a: Floats, for_b: Floats) -> Floats:
        sums = np.bincount(rows[among], np.concatenate([for_a, for_b])[among], kept)
        return np.asarray(sums.reshape(-1, size), dtype=np.float64)

    # A vote's covariance with itself is in the variance of single votes already.
    squares = np.zeros(kept)
    squares[rows[among]] = (stacked**2).sum(axis=1)[stacked_rows[among]]
    shared = squares.reshape(-1, size) - 2 * by_model(own, own)
    noise = dispersion * count * votes.weight * slope
    taste, doubt = taste_variance(
        by_model(count * fit.residual, -count * fit.residual),
        by_model(count * slope, count * slope),
        by_model(noise, noise),
        np.maximum(shared, 0),
    )
    meat = (stacked.T @ stacked).toarray() - 2 * design.gram(cells.sum(own))[:size, :size]
    lever = fit.inverse_hessian[:, :size]
    return PooledVariance(taste, doubt, lever @ meat @ lever.T)
