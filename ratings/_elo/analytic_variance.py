"""The variance of Elo ratings by a diffusion approximation, for too many votes to replay.

With votes drawn at random, the ratings follow a mean path, plus noise that each vote adds and that
later votes pull back: an Ornstein-Uhlenbeck process. All in log-odds.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, exprel

from ratings._data.design import CollapsedVotes, Design
from ratings._data.encode import TIE, Votes
from ratings._inference.clusters import Clustering
from ratings._inference.covariance import Covariance, gap_variances
from ratings._inference.sandwich import cluster_products
from ratings._scale import Floats, Ints

STAGES = 20  # the drift and the noise are held constant within each


def diffusion_covariance(
    votes: Votes, cells: CollapsedVotes, step: float, groups: Sequence[Clustering]
) -> Covariance:
    """The large-sample limit of ``replay_covariance``, computed without any replay."""
    single, clustered = _diffusion(votes, cells, step, groups)
    floor = null_covariance(votes, cells, step)
    return Covariance(single, list(zip(groups, clustered, strict=True)), floor)


def null_covariance(votes: Votes, cells: CollapsedVotes, step: float) -> Floats:
    """The covariance if every vote were a fair coin: a floor, as 3-0 reshuffled is still 3-0."""
    values, vectors = np.linalg.eigh(cells.design.gram(cells.sum(votes.count)))
    decisive = (votes.count @ (votes.outcome < TIE) + 2) / (votes.count.sum() + 2)
    variances = decisive * step / 2 * -np.expm1(-np.maximum(values, 0) * step / 2)
    return np.asarray((vectors * variances) @ vectors.T)


def _diffusion(
    votes: Votes, cells: CollapsedVotes, step: float, groups: Sequence[Clustering]
) -> tuple[Floats, list[Floats]]:
    """The covariance under resampling of single votes, and under that of each clustering."""
    design, rate = cells.design, step / STAGES
    total, wins, squares = (cells.sum(votes.count * cells.score**power) for power in range(3))
    mean, single = np.zeros(design.n_models), np.zeros((design.n_models, design.n_models))
    response = np.zeros_like(single)  # of the ratings, to a surplus of wins spread over the run
    for _ in range(STAGES):
        chance, chance_squared = _chances(design, mean, single)
        values, vectors = np.linalg.eigh(design.gram(total * (chance - chance_squared)))
        decay = rate * np.maximum(values, 0)
        kept = (vectors * np.exp(-decay)) @ vectors.T
        gain = (vectors * rate * exprel(-decay)) @ vectors.T
        noise = vectors.T @ design.gram(squares - 2 * wins * chance + total * chance_squared)
        added = step * rate * (noise @ vectors) * exprel(-np.add.outer(decay, decay))
        mean += gain @ design.total(wins - total * chance)
        single = kept @ single @ kept + vectors @ added @ vectors.T
        response = kept @ response + gain
    residual = cells.score - cells.by_row(_chances(design, mean, single)[0])
    extras = (
        group.bootstrap_ratio * _cluster_excess(votes, cells, residual, group.codes)
        for group in groups
    )
    return single, [single + response @ extra @ response.T for extra in extras]


def _cluster_excess(votes: Votes, cells: CollapsedVotes, residual: Floats, codes: Ints) -> Floats:
    """What resampling whole clusters adds to the covariance of the summed residuals."""
    design, count, row_residual = cells.design, votes.count, votes.count * residual
    extra = cluster_products(cells, count, residual, codes)
    extra -= design.gram(cells.sum(row_residual * residual))
    # Every replay has the same length, so a cluster counts only for how it differs from the rest.
    others = np.bincount(codes + 1, count)[codes + 1] - 1
    others[codes < 0] = 0
    mean, shared = (
        design.total(cells.sum(row_residual)) / count.sum(),
        design.total(cells.sum(row_residual * others)),
    )
    overlap = np.outer(shared - mean * (count @ others) / 2, mean)
    return np.asarray(extra - overlap - overlap.T)


def _chances(design: Design, mean: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Each cell's expected score and its square, averaged over the noise in the ratings."""
    nodes, mass = np.polynomial.hermite_e.hermegauss(7)
    spread = np.sqrt(gap_variances(covariance)[design.a, design.b])
    chances = expit(design.log_odds(mean) + nodes[:, None] * spread)
    return mass @ chances / mass.sum(), mass @ chances**2 / mass.sum()
