"""Variance components of a gap (vote, voter, prompt), assumed or estimated from a pilot."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType

import numpy as np
import pandas as pd
from scipy.special import expit

from ratings._data.encode import TIE, Votes, encode
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._inference.covariance import gap_variances
from ratings._inference.sandwich import cluster_products
from ratings._likelihood.fit import Fit, pooled_fit
from ratings._scale import POINTS, Floats

DEFAULT_SDS = MappingProxyType({"voter": 50.0, "prompt": 100.0})  # in points; a guess
DEFAULT_TIE_RATE = 0.2
MIN_PILOT_VOTES_PER_MODEL = 15  # with fewer, the estimates are mostly noise


@dataclass(frozen=True)
class ClusterUsage:
    """How the votes so far are spread over voters, or over prompts."""

    clusters: int = 0
    shared: float = 0.0  # ordered pairs of votes in one cluster


@dataclass(frozen=True)
class VarianceComponents:
    """The variance of one gap: ``vote`` over the number of votes, plus random effects.

    The random effects are each voter's and each prompt's own liking for each model.
    """

    vote: float  # in log-odds squared, with pairs drawn evenly
    tie_rate: float
    sds: Mapping[str, float]  # of the random effects, in points
    measured: Mapping[str, float] = field(default_factory=dict)  # share of each SD that is measured
    votes: float = 0.0  # cast so far
    effective_votes: float = 0.0  # as many evenly drawn votes would be as informative
    usage: Mapping[str, ClusterUsage] = field(default_factory=dict)
    leaders: tuple[str, ...] = ()  # the two models whose gap was measured


def assumed_components(
    gap: float, n_models: int, tie_rate: float, ties: str, sds: Mapping[str, float]
) -> VarianceComponents:
    """The components assumed before any vote, with the other models as far again behind.

    The gap is measured directly and through each other model, as conductances add in a circuit.
    """
    near, far = (float(expit(lead) * expit(-lead)) for lead in (gap / POINTS, 2 * gap / POINTS))
    information = (near + (n_models - 2) / (1 / near + 1 / far)) / math.comb(n_models, 2)
    tie_factor = 1 / (1 - tie_rate) if ties == "drop" else 1 - tie_rate
    return VarianceComponents(tie_factor / information, tie_rate, sds)


def _with_votes(components: VarianceComponents, votes: Votes) -> VarianceComponents:
    """Add the votes already cast, taking them to be as informative as any others."""
    usage = {}
    for name, codes in votes.clusters.items():
        sizes = np.bincount(codes + 1, votes.count)[1:]
        usage[name] = ClusterUsage(int(np.count_nonzero(sizes)), float(sizes @ (sizes - 1)))
    total = float(votes.count.sum())
    return replace(components, votes=total, effective_votes=total, usage=usage)


def encode_pilot(frame: pd.DataFrame) -> Votes:
    return encode(frame, clusters=[name for name in DEFAULT_SDS if name in frame])[0]


def estimated_components(
    start: VarianceComponents, votes: Votes, n_models: int, ties: str, free: Sequence[str]
) -> VarianceComponents:
    """The components estimated from pilot votes. Only the SDs named in ``free`` may change."""
    start = _with_votes(start, votes)
    used = votes.take(votes.outcome < TIE) if ties == "drop" else votes
    if used.count.sum() < MIN_PILOT_VOTES_PER_MODEL * len(votes.models):
        return start
    fit = pooled_fit(used)
    linked = np.flatnonzero(fit.component == 0)
    if len(linked) < 2:
        return start
    first, second = linked[np.argsort(-fit.params[linked], kind="stable")[:2]]
    count, strength = used.count, fit.params[linked]
    # Ties make the scores underdispersed; the 2 keeps a run of ties uncertain.
    modelled = fit.cells.sum(count) @ (fit.chance * (1 - fit.chance))
    tie_factor = (count @ fit.residual**2 + 2) / (modelled + 2)
    chance = expit(strength[:, None] - strength)
    even = chance * (1 - chance) / (len(linked) * (len(linked) - 1) / 2)
    inverse = np.linalg.pinv(np.diag(even.sum(axis=1)) - even, rcond=1e-10, hermitian=True)
    per_vote = gap_variances(inverse)[*np.searchsorted(linked, [first, second])]
    per_vote *= tie_factor * (n_models - 1) / (len(linked) - 1) * start.votes / count.sum()
    so_far = tie_factor * gap_variances(fit.inverse_hessian)[first, second]
    sds, measured = dict(start.sds), {}
    for name in free:
        if name in start.usage and start.usage[name].clusters >= MIN_CLUSTERS:
            sds[name], measured[name] = _random_effect_sd(fit, name, sds[name])
    return replace(
        start,
        vote=float(per_vote),
        tie_rate=float(votes.count @ (votes.outcome >= TIE) / start.votes),
        sds=sds,
        measured=measured,
        effective_votes=float(per_vote / so_far),
        leaders=(str(votes.models[first]), str(votes.models[second])),
    )


def _random_effect_sd(fit: Fit, name: str, guess: float) -> tuple[float, float]:
    """A random effect's SD by the method of moments, and the weight that the data had in it.

    A small pilot measures it badly, so it is shrunk towards ``guess`` by their precisions; the
    guess is taken to be out by as much as its own size.
    """
    cells, count, codes = fit.cells, fit.votes.count, fit.votes.clusters[name]
    sizes = np.bincount(codes + 1, count)[1:]
    total, shared = count.sum(), sizes @ (sizes - 1)
    if not shared:
        return guess, 0.0
    hessian = cells.design.gram(cells.sum(count) * fit.chance * (1 - fit.chance))
    free = len(fit.component) - fit.component.max() - 1

    def size(meat: Floats) -> float:
        """The trace relative to the information, so a model with few votes adds little noise."""
        return float(np.sum(fit.inverse_hessian * meat) / np.trace(hessian))

    single = size(cells.design.gram(cells.sum(count * fit.residual**2)))
    effective = max(total**2 / (shared + total), 2)
    # The fit has absorbed one cluster's worth of the variance.
    together = size(cluster_products(cells, count, fit.residual, codes)) / (1 - 1 / effective)
    scale, prior = total**2 / shared, (guess / POINTS) ** 2
    found = (together - single) * scale
    noise = 2 * (single * scale + np.clip(found, 0, prior)) ** 2 / (free * (effective - 1))
    weight = prior**2 / (prior**2 + noise)
    return float(POINTS * np.sqrt(max(prior + weight * (found - prior), 0))), float(weight)
