"""The Bayesian cluster bootstrap of a Bradley-Terry fit."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from ratings._inference.clusters import Clustering
from ratings._inference.covariance import Covariance
from ratings._inference.sandwich import model_floor
from ratings._likelihood.fit import Fit
from ratings._likelihood.newton import refit
from ratings._scale import Floats, Ints

BATCH = 2_000_000  # numbers drawn at a time
REFIT_VOTES, REFIT_CELLS, REFIT_PARAMS = 20_000, 5_000, 80
# Resamples of few clusters move too far for one step to follow closely, so refits are kept longer.
REFIT_CLUSTERS, REFIT_CLUSTERS_ROWS = 40, 200_000


def resampled_counts(
    kind: Ints, count: Floats, codes: Ints | None, n_resamples: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Bayesian bootstrap totals of each kind of vote, in batches of kinds by resamples.

    Each cluster (or each vote, if ``codes`` is None) gets an exponential weight (Rubin, 1981).
    No weight is zero, so no resample loses a model or splits the board.
    """
    codes = np.full(len(kind), -1) if codes is None else codes
    alone, n_kinds = codes < 0, int(kind.max()) + 1
    singles = np.bincount(kind[alone], count[alone], n_kinds)
    members = _members(kind[~alone], count[~alone], codes[~alone], n_kinds)
    batch = max(1, BATCH // max(members.shape))
    for done in range(0, n_resamples, batch):
        size = min(batch, n_resamples - done)
        totals = np.asarray(members @ rng.standard_exponential((members.shape[1], size)))
        if alone.any():  # a sum of exponential weights has a gamma distribution
            totals += rng.standard_gamma(singles[:, None], (n_kinds, size))
        yield totals


def _members(
    kind: Ints, count: Floats, codes: Ints, n_kinds: int
) -> "sparse.csr_array[np.float64]":
    """Vote counts, as kinds by clusters.

    Clusters are ordered by a hash of their votes, so neither their ids nor the order of the rows
    decides which random weight each receives.
    """
    marks = np.random.default_rng(0).integers(1, 2**63, n_kinds, dtype=np.uint64)
    hashes = np.zeros(codes.max(initial=-1) + 1, dtype=np.uint64)
    np.add.at(hashes, codes, marks[kind] * count.astype(np.uint64))
    used = np.flatnonzero(np.bincount(codes))
    place = np.empty(len(hashes), dtype=np.intp)
    place[used[np.argsort(hashes[used])]] = np.arange(len(used))
    return sparse.csr_array((count, (kind, place[codes])), shape=(n_kinds, len(used)))


def is_large(fit: Fit, groups: Sequence[Clustering]) -> bool:
    """Whether refitting every resample is slow enough to use the sandwich in its place."""
    design = fit.cells.design
    if len(design.a) > REFIT_CELLS or design.n_params > REFIT_PARAMS:
        return True
    if any(group.effective < REFIT_CLUSTERS for group in groups):
        return len(fit.votes.a) > REFIT_CLUSTERS_ROWS
    return bool(fit.votes.count.sum() > REFIT_VOTES)


def refit_covariance(
    fit: Fit, groups: Sequence[Clustering], n_resamples: int, rng: np.random.Generator
) -> Covariance:
    """The bootstrap covariance, by single votes and by each clustering, with full refits."""
    cells, votes = fit.cells, fit.votes
    rows = np.column_stack([cells.cell, cells.score, votes.weight])
    kinds, kind = np.unique(rows, axis=0, return_inverse=True)
    cell, score, weight = kinds.T
    to_cells = sparse.csr_array((weight, (cell.astype(np.intp), np.arange(len(kinds)))))

    def spread(codes: Ints | None) -> Floats:
        fits = []
        for batch in resampled_counts(kind.ravel(), votes.count, codes, n_resamples, rng):
            pieces = 1 + batch.shape[1] * cells.design.n_params**2 // 500_000
            for counts in np.array_split(batch, pieces, axis=1):
                wins, total = to_cells @ (counts * score[:, None]), to_cells @ counts
                fits.append(refit(cells.design, wins, total, fit.params, fit.component))
        return np.cov(np.hstack(fits))

    return Covariance(spread(None), [(g, spread(g.codes)) for g in groups], model_floor(fit))
