"""Multiway cluster-robust standard errors and their degrees of freedom.

Starting from the variance over single votes, each clustered column adds its own term and subtracts
that variance. The difference is what only more of its clusters would remove. A vote with no id is a
cluster of its own, and a column with under five clusters, or one vote in each, adds no term. The
board's ``cluster`` setting lists those that did. The floor that the model implies is reduced for
ties, except in the votes of a model with fewer than 20.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from ratings._inference.clusters import Clustering
from ratings._scale import Floats

MAX_DF = 1e9  # stands for the normal distribution
MIN_MODEL_VOTES = 20  # with fewer votes, a model's variance cannot be estimated from them
# The pooled variance weighs as much as this many more clusters. That weight is halved where the
# variance's own estimate is POLARISING times as large, and soon vanishes beyond.
POOLED_DF, POLARISING = 20.0, 1.6


@dataclass(frozen=True)
class StandardErrors:
    """Standard errors with their degrees of freedom, in arrays of one shape."""

    se: Floats
    df: Floats

    def __getitem__(self, place: int | slice | tuple[int, int]) -> "StandardErrors":
        return StandardErrors(self.se[place], self.df[place])

    def margin(self, confidence_level: float) -> Floats:
        return self.se * stdtrit(self.df, (1 + confidence_level) / 2)

    def p_values(self, estimates: Floats) -> Floats:
        """Two-sided, against a true value of zero."""
        t = np.divide(estimates, self.se, out=np.zeros_like(estimates), where=self.se > 0)
        return np.asarray(2 * stdtr(self.df, -np.abs(t)))

    def normal_scores(self, estimates: Floats) -> Floats:
        """Each t statistic as the z score with the same tail, so that all are comparable."""
        return np.asarray(-np.sign(estimates) * ndtri(self.p_values(estimates) / 2))


@dataclass(frozen=True)
class PooledVariance:
    """The variance that one clustering would add if every model divided its clusters alike."""

    taste: Floats | float  # the variance of one cluster's liking for one model, in log-odds
    doubt: Floats | float  # the variance of that estimate
    loading: Floats  # the covariance that a taste variance of one adds, shaped as the others


@dataclass(frozen=True)
class Covariance:
    """Covariance matrices of the parameters: unclustered, for each clustering, and model-based."""

    single: Floats  # from resampling single votes
    clustered: Sequence[tuple[Clustering, Floats]]
    floor: Floats  # model-based; a lower bound on the others
    pooled: Mapping[str, PooledVariance] = field(default_factory=dict)  # by name of clustering
    linear: "Covariance | None" = None  # for a bootstrap with refits, its one-step counterpart

    def errors(self, variance_of: Callable[[Floats], Floats]) -> StandardErrors:
        """Multiway cluster-robust standard errors (Cameron, Gelbach and Miller, 2011).

        The variance is voter + prompt - vote, and never below any one term.

        ``variance_of`` picks the variances wanted from a covariance matrix. The degrees of
        freedom are Satterthwaite's.
        """
        single = variance_of(self.single)
        total, least = single, np.maximum(single, variance_of(self.floor))
        noise, fewest = np.zeros_like(single), np.full_like(single, MAX_DF)
        for group, matrix in self.clustered:
            term, df, unsure = self._term(group, matrix, variance_of)
            total, least = total + term - single, np.maximum(least, term)
            noise += term**2 / df + unsure
            fewest = np.minimum(fewest, group.effective - 1)
        variance = np.maximum(np.maximum(total, least), 0)
        df = np.divide(variance**2, noise, out=np.full_like(noise, MAX_DF), where=noise > 0)
        return StandardErrors(np.sqrt(variance), np.clip(df, fewest, MAX_DF))

    def _term(
        self, group: Clustering, matrix: Floats, variance_of: Callable[[Floats], Floats]
    ) -> tuple[Floats, Floats | float, Floats | float]:
        """One clustering's variance, shrunk towards any pooled one, and its degrees of freedom.

        The last value is what doubt about the pooled one adds to Satterthwaite's sum.
        """
        own, df = group.correction * variance_of(matrix), group.effective - 1
        if (pooled := self.pooled.get(group.name)) is None:
            return own, df, 0.0
        loading = np.maximum(variance_of(pooled.loading), 0)
        expected = variance_of(self.single) + pooled.taste * loading
        # A model that divides people far more than the others do is not assumed to be like them.
        # Refits of a few one-sided clusters stray far with no such cause, so they are not asked.
        linear = self.linear or self
        seen = next(variance_of(one) for g, one in linear.clustered if g.name == group.name)
        usual = np.maximum(variance_of(linear.single) + pooled.taste * loading, 1e-30)
        excess = np.minimum(group.correction * seen / usual / POLARISING, 1e6)
        borrowed = POOLED_DF / (1 + excess**6)  # a smooth step down, at an excess of 1
        share = borrowed / (borrowed + df)
        # Satterthwaite takes half a variance. Half of that again, as ``df`` has allowed for the
        # noise of these same scores.
        unsure = (share * loading) ** 2 * pooled.doubt / 4
        return own + share * (expected - own), df + borrowed, unsure

    def moderated(self) -> list[tuple[Clustering, Floats]]:
        """Each clustering's whole matrix, corrected and shrunk for uses other than intervals.

        A matrix needs one weight for all its entries, so it takes about half the full one.
        """
        found = []
        for group, matrix in self.clustered:
            own, share = group.correction * matrix, POOLED_DF / (POOLED_DF + 2 * group.effective)
            if pooled := self.pooled.get(group.name):
                own = own + share * (self.single + pooled.taste * pooled.loading - own)
            found.append((group, own))
        return found

    def without(self, name: str) -> "Covariance":
        """The covariance for the clusters of this column as they are, not for others like them."""
        return replace(self, clustered=[one for one in self.clustered if one[0].name != name])

    def parameters(self, n_models: int) -> StandardErrors:
        """Of the ratings, then of the effects, about which tastes for models say nothing."""
        ratings, effects = (one.errors(np.diagonal) for one in (self, replace(self, pooled={})))
        is_rating = np.arange(len(ratings.se)) < n_models
        return StandardErrors(
            np.where(is_rating, ratings.se, effects.se), np.where(is_rating, ratings.df, effects.df)
        )

    def gaps(self, n_models: int) -> StandardErrors:
        """Standard errors of every difference between two models, as models by models."""
        return self.errors(lambda matrix: gap_variances(matrix[:n_models, :n_models]))

    def combined(self) -> Floats:
        """One positive semi-definite matrix: the floor, plus whatever the bootstraps add to it."""
        total = self.single + sum(matrix - self.single for _, matrix in self.moderated())
        values, vectors = np.linalg.eigh(total - self.floor)
        return np.asarray(self.floor + (vectors * np.maximum(values, 0)) @ vectors.T)

    def shares(self, n_models: int) -> dict[str, float]:
        """The share of the ratings' variance that is due to each kind of cluster."""
        single = self.single.diagonal()[:n_models].sum()
        extra = {
            group.noun: max(matrix.diagonal()[:n_models].sum() - single, 0)
            for group, matrix in self.moderated()
        }
        whole = max(single, self.floor.diagonal()[:n_models].sum()) + sum(extra.values())
        return {noun: float(part / whole) for noun, part in extra.items()}


def gap_variances(matrix: Floats) -> Floats:
    """The variance of every pairwise difference, from a covariance matrix."""
    own = matrix.diagonal(axis1=-2, axis2=-1)
    return np.maximum(own[..., None] + own[..., None, :] - matrix - matrix.swapaxes(-1, -2), 0)
