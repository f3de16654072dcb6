"""Multiway cluster-robust standard errors and their degrees of freedom."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from ratings._inference.clusters import Clustering
from ratings._scale import Floats

MAX_DF = 1e9  # stands for the normal distribution
MIN_MODEL_VOTES = 20  # with fewer votes, a model's variance cannot be estimated from them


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
class Covariance:
    """Covariance matrices of the parameters: unclustered, for each clustering, and model-based."""

    single: Floats  # from resampling single votes
    clustered: Sequence[tuple[Clustering, Floats]]
    floor: Floats  # model-based; a lower bound on the others

    def errors(self, variance_of: Callable[[Floats], Floats]) -> StandardErrors:
        """Multiway cluster-robust standard errors (Cameron, Gelbach and Miller, 2011).

        The variance is voter + prompt - vote, and never below any one term.

        ``variance_of`` picks the variances wanted from a covariance matrix. The degrees of
        freedom are Satterthwaite's.
        """
        single = variance_of(self.single)
        total, least = single, np.maximum(single, variance_of(self.floor))
        noise = np.zeros_like(single)
        for group, matrix in self.clustered:
            term = group.correction * variance_of(matrix)
            total, least = total + term - single, np.maximum(least, term)
            noise += term**2 / (group.effective - 1)
        variance = np.maximum(np.maximum(total, least), 0)
        df = np.divide(variance**2, noise, out=np.full_like(noise, MAX_DF), where=noise > 0)
        fewest = min((group.effective - 1 for group, _ in self.clustered), default=MAX_DF)
        return StandardErrors(np.sqrt(variance), np.clip(df, min(fewest, MAX_DF), MAX_DF))

    def parameters(self) -> StandardErrors:
        return self.errors(np.diagonal)

    def gaps(self, n_models: int) -> StandardErrors:
        """Standard errors of every difference between two models, as models by models."""
        return self.errors(lambda matrix: gap_variances(matrix[:n_models, :n_models]))

    def combined(self) -> Floats:
        """One positive semi-definite matrix: the floor, plus whatever the bootstraps add to it."""
        total = self.single + sum(g.correction * m - self.single for g, m in self.clustered)
        values, vectors = np.linalg.eigh(total - self.floor)
        return np.asarray(self.floor + (vectors * np.maximum(values, 0)) @ vectors.T)

    def shares(self, n_models: int) -> dict[str, float]:
        """The share of the ratings' variance that is due to each kind of cluster."""
        single = self.single.diagonal()[:n_models].sum()
        extra = {
            group.noun: max(matrix.diagonal()[:n_models].sum() * group.correction - single, 0)
            for group, matrix in self.clustered
        }
        whole = max(single, self.floor.diagonal()[:n_models].sum()) + sum(extra.values())
        return {noun: float(part / whole) for noun, part in extra.items()}


def gap_variances(matrix: Floats) -> Floats:
    """The variance of every pairwise difference, from a covariance matrix."""
    own = matrix.diagonal(axis1=-2, axis2=-1)
    return np.maximum(own[..., None] + own[..., None, :] - matrix - matrix.swapaxes(-1, -2), 0)
