"""The share of voters who truly prefer one model to another, and the model that divides most.

A voter's own record is mostly noise, so counting records would pull every share towards a half.
Each gap is instead a random-effects meta-analysis over the voters of a camp.

The most divisive model must have a variance of tastes surely over 1.25 times that of every other.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr, softmax, stdtrit

from ratings._camps.residuals import VoterResiduals
from ratings._scale import POINTS, Floats

_EDGES = np.linspace(0, np.sqrt(900 / POINTS), 25) ** 2  # of the grid of a gap's deviations
_SDS = (_EDGES[1:] + _EDGES[:-1]) / 2
_PRIOR = -np.diff(np.exp(-_EDGES * POINTS / 140))  # exponential, with a mean of 140 points
_DRAWS = 1000
_SHAPE_DOUBT = 0.1  # standard deviations by which a gap's median may differ from its mean
_CLEARLY_MORE = 1.25  # a ratio of variances that the curve of the logistic alone does not give


@dataclass(frozen=True)
class _VoterTastes:
    """Voters by models. A score has the variance ``noise + shared * the variance of tastes``."""

    score: Floats
    noise: Floats
    shared: Floats
    met: "sparse.csr_array[np.float64]"  # pairs by voters: the noise that two scores share


def preferences(
    found: VoterResiduals,
    membership: Floats,
    prompt_variance: float,
    alpha: float,
    min_voters: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """A row for each ordered pair of which enough voters saw both models more than once.

    ``membership`` is camps by voters.
    """
    tastes, rows = _voter_tastes(found), []
    names, component = found.votes.models[found.kept], found.component[found.kept]
    # Voters who are hard to place say less about any one camp.
    mean = membership.mean(axis=1)
    certainty = membership.var(axis=1).sum() / (mean @ (1 - mean)) if len(mean) > 1 else 1.0
    weight = membership * certainty
    shares = rng.dirichlet(weight.sum(axis=1) + 0.5, _DRAWS).T
    for a, b in np.transpose(np.triu_indices(len(names), 1)):
        repeated = np.count_nonzero((tastes.shared[:, [a, b]] > 1e-9).all(axis=1))
        if repeated < min_voters or component[a] != component[b]:
            continue
        gap, sd = _gap_draws(found, tastes, weight, a, b, rng)
        gap += rng.normal(0, np.sqrt(prompt_variance), _DRAWS)
        drawn = (shares * ndtr(gap / sd + rng.normal(0, _SHAPE_DOUBT, _DRAWS))).sum(axis=0)
        share, low, high = np.quantile(drawn, [0.5, alpha / 2, 1 - alpha / 2]).clip(0, 1)
        # Whole percentages, so that an interval can reach all voters or none.
        low, high = np.floor(100 * low) / 100, np.ceil(100 * high) / 100
        rows += [(names[a], names[b], share, low, high)]
        rows += [(names[b], names[a], 1 - share, round(1 - high, 2), round(1 - low, 2))]
    return preference_table(rows)


def preference_table(rows: list[tuple[Hashable, Hashable, float, float, float]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["model", "other", "share", "low", "high"])
    return table.set_index(["model", "other"]).sort_index(key=lambda names: names.astype(str))


def most_divisive(found: VoterResiduals, alpha: float, min_voters: int) -> Hashable | None:
    """The model for which tastes vary most, if it beats each other in a two-sided test.

    That needs no correction for the number of models (Hung and Fithian, 2019).
    """
    tastes = _voter_tastes(found)
    tested = np.count_nonzero(tastes.shared > 1e-9, axis=0) >= max(min_voters, 2)
    if tested.sum() < 3:  # two models divide people equally
        return None
    excess, shared = (tastes.score**2 - tastes.noise)[:, tested], tastes.shared[:, tested]
    typical = max(excess.sum() / shared.sum(), 0)
    weight = shared / (tastes.noise[:, tested] + typical * shared + 1e-9) ** 2
    weight /= (weight * shared).sum(axis=0)
    variance = (weight * excess).sum(axis=0)
    influence, top = weight * (excess - variance * shared), int(variance.argmax())
    lead = variance[top] - _CLEARLY_MORE * variance.clip(0)
    error = np.sqrt(((influence[:, [top]] - _CLEARLY_MORE * influence) ** 2).sum(axis=0))
    critical = stdtrit(np.count_nonzero(shared[:, top] > 1e-9) - 1, 1 - alpha / 2)
    name: Hashable = found.votes.models[found.kept[tested][top]]
    return name if np.delete(lead > critical * error, top).all() else None


def _voter_tastes(found: VoterResiduals) -> _VoterTastes:
    votes, size = found.votes, len(found.strength)
    pair = np.minimum(votes.a, votes.b) * size + np.maximum(votes.a, votes.b)
    repeats = pd.factorize(pair * found.n_voters + found.voter)[0]
    together = np.bincount(repeats, found.variance)[repeats]
    noise = found.by_model(found.variance, sign=1)
    # A vote's covariance with itself is in the noise already.
    shared = noise**2 + found.by_model(found.variance * (together - 2 * found.variance), sign=1)
    met = sparse.csr_array((found.variance, (pair, found.voter)), (size**2, found.n_voters))
    return _VoterTastes(found.score(), noise, shared.clip(0), met)


def _gap_draws(
    found: VoterResiduals,
    tastes: _VoterTastes,
    weight: Floats,
    a: int,
    b: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Posterior draws of a gap's mean and of its deviation among voters, as camps by draws."""
    first, second = found.kept[a], found.kept[b]
    saw = (tastes.noise[:, [a, b]] > 0).all(axis=1)
    score, noise, shared = (x[:, [a, b]][saw] for x in (tastes.score, tastes.noise, tastes.shared))
    pair = min(first, second) * len(found.strength) + max(first, second)
    met, information = tastes.met[pair : pair + 1].toarray()[0, saw], found.stretch * noise
    gap = (score / information) @ [1, -1] + found.strength[first] - found.strength[second]
    error = (noise / information**2).sum(axis=1) + 2 * met / information.prod(axis=1)
    precision = 1 / (error + _SDS[:, None] ** 2 * (shared / noise / information).mean(axis=1))
    own = weight[:, saw]
    total = own @ precision.T + 0.1  # camps by deviations; a weak prior keeps the mean finite
    mean = (own * gap) @ precision.T / total
    deviance = own @ (gap**2 * precision - np.log(precision)).T - total * mean**2 + np.log(total)
    posterior = softmax(np.log(_PRIOR) - deviance / 2, axis=1)
    at = np.array([rng.choice(len(_SDS), _DRAWS, p=chances) for chances in posterior])
    mean, total = (np.take_along_axis(values, at, 1) for values in (mean, total))
    return rng.normal(mean, total**-0.5), rng.uniform(_EDGES[at] + 1e-9, _EDGES[at + 1])
