"""The gaps that a verdict is decided on, and which of them can be trusted."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from ratings._bradley_terry import FittedModel
from ratings._inference.covariance import MIN_MODEL_VOTES, Covariance, StandardErrors
from ratings._likelihood.fit import Fit, unordered_pairs
from ratings._scale import POINTS, Bools, Floats
from ratings._sequential.boundary import Boundary
from ratings._sequential.cluster_support import ClusterSupport, cluster_supports
from ratings._sequential.likelihood_ratio import likelihood_ratio_factors
from ratings._sequential.stopping_rule import StoppingDecision, stopping_rule


@dataclass(frozen=True)
class GapEstimates:
    """The ratings and standard errors in points, and which pairs a verdict may compare."""

    fit: Fit
    covariance: Covariance
    rating: Floats
    gaps: StandardErrors
    model_votes: Floats
    cluster_supports: list[ClusterSupport]
    comparable: Bools

    def names(self, models: Bools) -> list[Hashable]:
        order = np.argsort(-self.rating.round(6), kind="stable")
        return list(self.fit.votes.models[order[models[order]]].tolist())

    def decision(self, margin: float, boundary: Boundary) -> StoppingDecision:
        return stopping_rule(self.rating, self.gaps, self.comparable, margin, boundary)


def gap_estimates(fitted: FittedModel, covariance: Covariance) -> GapEstimates:
    fit = fitted.fit
    votes, size = fit.votes, len(fit.component)
    model_votes, found = votes.by_model(votes.count), cluster_supports(votes)
    gaps = covariance.gaps(size)
    supported = np.logical_and.reduce(
        [model_votes >= MIN_MODEL_VOTES, *(~support.dominated for support in found)]
    )
    linked = fit.component[:, None] == fit.component
    if fit.notes:
        linked &= ~unordered_pairs(votes)
    comparable = supported[:, None] & supported & linked
    factors = 1.0 if fitted.is_large else likelihood_ratio_factors(fit, gaps.se, comparable)
    in_points = StandardErrors(np.where(linked, POINTS * gaps.se * factors, np.inf), gaps.df)
    # Ratings of different components cannot be compared, so the pick comes from the largest.
    rating = POINTS * fitted.params[:size] - 1e6 * fit.component
    return GapEstimates(fit, covariance, rating, in_points, model_votes, found, comparable)
