"""A forecast of the sample size that an undecided verdict needs, if the gaps stay as estimated.

It is the growth after which every contender would be behind the leader or within the margin, with
the same mix of pairs; aimed pairs usually need fewer. Under a plan, the forecast is instead what is
left of it.

More votes from the same voters and prompts do not shrink the variance that comes from their tastes.
That part counts once it is larger than chance would show in 2% of studies. If it puts the verdict
out of reach, or makes the study over 20 times as large as new clusters would, ``votes_needed`` is
None, ``limit`` names the column, and a note gives the size needed.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from ratings._inference.clusters import Clustering
from ratings._inference.covariance import Covariance, StandardErrors, gap_variances
from ratings._scale import POINTS, Floats, Ints
from ratings._sequential.boundary import Boundary

MAX_GROWTH = 20  # times the growth needed with new clusters; beyond this, ask for new ones
CLUSTER_ALPHA = 0.02  # the level of the test for variance between clusters


@dataclass(frozen=True)
class GrowthNeeded:
    """The factor by which a study must grow: in votes, and in the clusters ``limit`` if set."""

    growth: float
    limit: Clustering | None = None


def growth_needed(
    rating: Floats,
    rivals: Ints,
    covariance: Covariance,
    gaps: StandardErrors,
    margin: float,
    boundary: Boundary,
) -> GrowthNeeded:
    """The growth after which each rival is either behind the leader or within the margin of it."""
    size, leader = len(rating), int(rating.argmax())
    lead, variance = rating[leader] - rating[rivals], gaps.se[leader, rivals] ** 2
    half_width = np.maximum(np.maximum(lead, margin - lead), 1e-3)
    n_models = np.where(lead >= margin - lead, 2, size)  # first place pays no price for them
    wanted = boundary.se_for_radius(half_width, gaps.df[leader, rivals], n_models) ** 2
    with_new = float((variance / wanted).max())

    def gap_variance(matrix: Floats) -> Floats:
        return np.asarray(POINTS**2 * gap_variances(matrix[:size, :size])[leader, rivals])

    single = np.maximum(gap_variance(covariance.single), gap_variance(covariance.floor))
    parts = [
        _between_variance(group, gap_variance(matrix), single)
        for group, matrix in covariance.moderated()
    ]
    between = np.minimum(sum(parts, np.zeros(len(rivals))), variance)
    left = wanted - between
    growth = np.divide(variance - between, left, out=np.full(len(left), np.inf), where=left > 0)
    worst = int(growth.argmax())
    if growth[worst] <= MAX_GROWTH * with_new:
        return GrowthNeeded(float(growth[worst]))
    largest = int(np.argmax([part[worst] for part in parts]))
    return GrowthNeeded(with_new, covariance.clustered[largest][0])


def rounded_up(number: float) -> int:
    """Round up to two significant figures and at least to tens, since it is only a forecast."""
    step = int(10 ** max(1, math.floor(math.log10(max(number, 1))) - 1))
    return step * math.ceil(max(number, 1) / step)


def _between_variance(group: Clustering, clustered: Floats, single: Floats) -> Floats:
    """The between-cluster variance, which only new clusters reduce; 0 unless significant."""
    df = group.effective - 1
    significant = clustered > group.correction * single * chdtri(df, CLUSTER_ALPHA) / df
    return np.where(significant, clustered - single, 0)
