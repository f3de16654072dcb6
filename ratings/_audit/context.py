"""What the checks share: the encoded votes, their fit, and cluster-robust standard errors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from ratings._data.encode import Votes
from ratings._inference.clusters import Clustering, clusterings
from ratings._inference.covariance import Covariance, PooledVariance, StandardErrors
from ratings._inference.pooled_variance import pooled_variances
from ratings._leaderboard import Leaderboard
from ratings._likelihood.fit import pooled_fit
from ratings._scale import POINTS, Floats, Ints


@dataclass(frozen=True)
class AuditContext:
    """The votes, their leaderboard and the test level, as every check receives them."""

    frame: pd.DataFrame  # the votes that count, row for row with ``votes``
    votes: Votes
    board: Leaderboard
    level: float  # the confidence of each single test
    n_resamples: int
    seed: int

    @cached_property
    def groups(self) -> list[Clustering]:
        return clusterings(self.votes)[0]

    @cached_property
    def chance(self) -> Floats:
        """Per row, side A's expected score."""
        strength = self.board.table["rating"].reindex(self.votes.models).to_numpy() / POINTS
        return np.asarray(expit(strength[self.votes.a] - strength[self.votes.b]))

    @property
    def interval(self) -> str:
        return f"{100 * self.level:.4g}% interval"

    def errors(
        self, rows: Ints, sums: Ints, values: Floats, floor: Floats, slopes: Floats | None = None
    ) -> StandardErrors:
        """Cluster-robust standard errors of several totals.

        Each vote of row ``rows[i]`` adds ``values[i]`` to the total ``sums[i]``. The values must
        have a mean of zero. ``floor`` is the least variance of each total.

        Where each total is a model's, ``slopes`` is how far each value moves with that model's lead
        over its opponent. Tastes for models then explain the variance, so it can be pooled.
        """
        count, size = self.votes.count[rows], len(floor)
        clustered: list[tuple[Clustering, Floats]] = []
        for group in self.groups:
            totals = cluster_totals(group.codes[rows], sums, values, count, size)
            clustered.append((group, np.asarray(totals.power(2).sum(axis=0))))
        single = np.bincount(sums, count * values**2, size).astype(np.float64)
        pooled = {} if slopes is None else self._pooled(rows, sums, slopes)
        return Covariance(single, clustered, floor, pooled).errors(lambda variances: variances)

    def _pooled(self, rows: Ints, model: Ints, slopes: Floats) -> dict[str, PooledVariance]:
        """The board's taste variances, with what they add to the variance of each model's total."""
        votes, size = self.votes, len(self.votes.models)
        opponent, pooled = votes.a[rows] + votes.b[rows] - model, {}
        for name, tastes in pooled_variances(pooled_fit(votes), self.groups).items():
            codes = votes.clusters[name][rows]
            mass = votes.count[rows] * slopes * (codes >= 0)
            # A cluster's taste for the model counts for it, and that for the opponent against it.
            liked = np.tile(codes.clip(0), 2) * size + np.concatenate([model, opponent])
            places, shape = (np.tile(model, 2), liked), (size, liked.max() + 1)
            effects = sparse.csr_array((np.concatenate([mass, -mass]), places), shape)
            own = 2 * np.bincount(model, mass * slopes, size)  # already in the single votes' part
            pooled[name] = replace(tastes, loading=effects.power(2).sum(axis=1) - own)
        return pooled


def cluster_totals(
    codes: Ints, sums: Ints, values: Floats, count: Floats, size: int
) -> "sparse.csr_array[np.float64]":
    """Sums as clusters by totals. A row with the code -1 is ``count`` independent votes."""
    alone = codes < 0
    codes = np.where(alone, codes.max() + np.cumsum(alone), codes)
    mass = values * np.where(alone, np.sqrt(count), count)
    return sparse.csr_array((mass, (codes, sums)), shape=(codes.max() + 1, size))
