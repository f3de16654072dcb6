"""The sandwich covariance of several estimates from the same rows, and of their combinations."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from ratings._inference.clusters import Clustering
from ratings._inference.covariance import Covariance
from ratings._likelihood.fit import Fit
from ratings._scale import Floats, Ints

Scores = sparse.csr_array


def vote_scores(fit: Fit) -> Scores:
    """The score of one vote of each row, as rows by the columns of ``fit.influence``."""
    by_params = sparse.diags_array(fit.residual) @ fit.cells.design.matrix[fit.cells.cell]
    return sparse.csr_array(sparse.hstack([by_params, sparse.csr_array(fit.cut_scores.T)]))


def joint_covariance(
    parts: Sequence[tuple[Floats, Scores]], count: Floats, groups: Sequence[Clustering]
) -> Covariance:
    """The covariance of estimates laid end to end, each an influence matrix and its rows' scores.

    It has no floor.
    """
    influence = block_diag(*(matrix for matrix, _ in parts))
    scores = sparse.csr_array(sparse.hstack([scores for _, scores in parts]))

    def sandwich(codes: Ints) -> Floats:
        alone = codes < 0
        meat = scores.T @ (sparse.diags_array(count * alone) @ scores)
        members = sparse.csr_array((count * ~alone, (codes.clip(0), np.arange(len(codes)))))
        sums = members @ scores
        return np.asarray(influence @ (meat + sums.T @ sums).toarray() @ influence.T)

    single = sandwich(np.full(len(count), -1))
    clustered = [(group, group.bootstrap_ratio * sandwich(group.codes)) for group in groups]
    return Covariance(single, clustered, np.zeros_like(single))


def mapped(covariance: Covariance, change: Callable[[Floats], Floats]) -> Covariance:
    """The covariance with one change made to each of its matrices."""
    clustered = [(group, change(matrix)) for group, matrix in covariance.clustered]
    pooled = {
        name: replace(own, loading=change(own.loading)) for name, own in covariance.pooled.items()
    }
    return Covariance(change(covariance.single), clustered, change(covariance.floor), pooled)
