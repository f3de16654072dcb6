"""The effective number of voters and prompts behind each model, which a verdict needs enough of.

The fit follows a dominant voter, so no standard error would show the risk. A model therefore needs
three in effect, by Kish's formula. Even with fewer than five voters in all, the votes must be
shared out: of two voters, neither may cast more than 78%.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ratings._data.encode import Votes
from ratings._inference.clusters import MIN_CLUSTERS, MIN_EFFECTIVE, Clustering
from ratings._scale import Bools, Floats, Ints


@dataclass(frozen=True)
class ClusterSupport:
    """How many clusters of one column the votes rest on, overall and for each model."""

    name: str
    noun: str
    number: int  # of distinct values
    dominated: Bools  # models whose votes come mostly from one or two of them

    @property
    def is_fixed(self) -> bool:
        """Whether the clusters are too few to resample, so the result describes them alone."""
        return self.number < MIN_CLUSTERS


def cluster_supports(votes: Votes) -> list[ClusterSupport]:
    found = []
    if votes.clusters:
        totals = votes.by_model(votes.count * votes.weight)
    for name, codes in votes.clusters.items():
        counts = np.bincount(codes + 1, votes.count)
        if len(counts) > 1:
            number = int(np.count_nonzero(counts[1:]) + counts[0])
            dominated = is_dominated(_effective(votes, codes, totals), number)
            found.append(
                ClusterSupport(name, Clustering(name, codes, number, 0).noun, number, dominated)
            )
    return found


def is_dominated(effective: Floats, number: ArrayLike) -> Bools:
    """Whether the effective number of clusters is too small, out of ``number`` in all.

    The fit follows a dominant voter, whose residuals then look small, so no standard error
    shows how much rests on that one person.
    """
    return np.asarray(effective < np.minimum(MIN_EFFECTIVE, (np.asarray(number) + 1) / 2) - 1e-9)


def _effective(votes: Votes, codes: Ints, totals: Floats) -> Floats:
    """Each model's effective number of clusters (Kish's).

    It is infinite for a model with too many votes for even the largest cluster to dominate.
    """
    mass = votes.count * votes.weight
    # A model can be on both sides of a row.
    largest = 2 * max(np.bincount(codes + 1, mass)[1:].max(), votes.weight.max())
    doubtful = totals < MIN_EFFECTIVE * largest
    rows = np.flatnonzero(doubtful[votes.a] | doubtful[votes.b])
    models, both = np.concatenate([votes.a[rows], votes.b[rows]]), np.tile(rows, 2)
    codes, mass, alone = codes[both], mass[both], codes[both] < 0
    shape = int(codes.max(initial=0)) + 1, len(totals)
    sizes = sparse.csr_array((mass * ~alone, (np.maximum(codes, 0), models)), shape)
    squares = np.bincount(sizes.indices, sizes.data**2, shape[1])
    squares = squares + np.bincount(models, mass * votes.weight[both] * alone, shape[1])
    return np.where(doubtful, totals**2 / np.where(squares > 0, squares, 1), np.inf)
