"""The Bayesian cluster bootstrap of a Bradley-Terry fit.

Units get exponential weights (Rubin, 1981), so no resample loses a model. The weights follow the
content of the votes, and not their order or ids.

On large data, one Newton step from the full fit stands in for each refit. Its covariance over
endless resamples is the sandwich estimator, which is computed directly and scaled by G / (G + 1) to
follow the refits. ``n_resamples`` then only turns intervals on or off, and the board's ``shortcut``
setting is ``one_newton_step``.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, islice

import numpy as np
from scipy import sparse

from ratings._inference.clusters import Clustering
from ratings._inference.covariance import Covariance
from ratings._inference.sandwich import model_floor
from ratings._likelihood.fit import Fit
from ratings._likelihood.refit import Refitter
from ratings._scale import Floats, Ints
from ratings._threads import map_in_threads

BATCH = 2_000_000  # numbers drawn at a time
BLOCK = 100_000  # numbers refitted at a time, so that they stay in the processor's cache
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
    each = sparse.eye_array(int(kind.max()) + 1, format="csr")
    return _resampled_sums(each, kind, count, codes, n_resamples, rng, at_once=n_resamples)


def _resampled_sums(
    table: "sparse.csr_array[np.float64]",
    kind: Ints,
    count: Floats,
    codes: Ints | None,
    n_resamples: int,
    rng: np.random.Generator,
    *,
    at_once: int,
) -> Iterator[Floats]:
    """``table @ resampled_counts(...)``, at most so many resamples at once."""
    codes = np.full(len(kind), -1) if codes is None else codes
    alone, n_kinds = codes < 0, table.shape[1]
    singles = np.bincount(kind[alone], count[alone], n_kinds).astype(np.float64)
    members = _members(kind[~alone], count[~alone], codes[~alone], n_kinds)
    by_cluster, batch = table @ members, max(1, BATCH // max(members.shape))
    for done in range(0, n_resamples, batch):
        size = min(batch, n_resamples - done)
        terms: list[tuple[sparse.csr_array[np.float64], Floats]] = []
        if not alone.all():
            terms.append((by_cluster, rng.standard_exponential((members.shape[1], size))))
        if alone.any():
            terms.append((table, _summed_weights(singles, size, rng)))
        for start in range(0, size, at_once):
            some = slice(start, start + at_once)
            yield reduce(np.add, [np.asarray(sums @ drawn[:, some]) for sums, drawn in terms])


def _summed_weights(votes: Floats, n_resamples: int, rng: np.random.Generator) -> Floats:
    """Sums of so many exponential weights, which have a gamma distribution, by resamples."""
    if (votes == 1).all():  # the same draws in half the time, as with continuous controls
        return rng.standard_exponential((len(votes), n_resamples))
    return rng.standard_gamma(votes[:, None], (len(votes), n_resamples))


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
    table = sparse.vstack([cells.design.matrix.T @ (to_cells * score), to_cells], format="csr")
    refitter = Refitter(fit)
    at_once = max(BLOCK // max(len(kinds), cells.design.n_params**2), 16)
    batches = chain.from_iterable(
        _resampled_sums(table, kind.ravel(), votes.count, codes, n_resamples, rng, at_once=at_once)
        for codes in (None, *(group.codes for group in groups))
    )

    def refit(sums: Floats) -> Floats:
        return refitter.solve(observed=sums[: len(fit.params)], total=sums[len(fit.params) :])

    # Only this thread draws, so the seed decides all; it keeps a bounded number of batches ahead.
    ahead, work = 1 + 3 * BATCH // (at_once * len(kinds)), n_resamples * len(cells.design.a)
    fits: list[Floats] = []
    while some := list(map_in_threads(refit, islice(batches, ahead), rows=work)):
        fits += some
    single, *clustered = map(np.cov, np.hsplit(np.hstack(fits), 1 + len(groups)))
    return Covariance(single, list(zip(groups, clustered, strict=True)), model_floor(fit))
