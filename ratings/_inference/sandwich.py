"""The cluster-robust (sandwich) covariance of a Bradley-Terry fit, and the model-based one."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from ratings._data.design import CollapsedVotes
from ratings._data.encode import TIE
from ratings._inference.clusters import Clustering
from ratings._inference.covariance import MIN_MODEL_VOTES, Covariance
from ratings._likelihood.fit import Fit
from ratings._scale import Floats, Ints

BLOCK = 250_000  # numbers in a dense block, so that it stays in the processor's cache
MODELS_PER_ROW = 16  # a cluster with fewer rows than models / this is quicker pair by pair


def one_step_covariance(fit: Fit, groups: Sequence[Clustering]) -> Covariance:
    """The sandwich covariance: the bootstrap with one Newton step in place of each refit.

    That step is linear in the weights, so its covariance over endless resamples has a closed
    form, and nothing need be drawn.
    """
    cells, count = fit.cells, fit.votes.count
    single = _sandwich(fit, cells.design.gram(cells.sum(count * fit.residual**2)))
    meats = (
        g.bootstrap_ratio * cluster_products(cells, count, fit.residual, g.codes) for g in groups
    )
    clustered = [(group, _sandwich(fit, meat)) for group, meat in zip(groups, meats, strict=True)]
    return Covariance(single, clustered, model_floor(fit))


def model_floor(fit: Fit) -> Floats:
    """The model-based covariance: a floor, since resampling 3-0 always gives 3-0."""
    votes, cells, design = fit.votes, fit.cells, fit.cells.design
    count, variance = cells.sum(votes.count), fit.chance * (1 - fit.chance)
    # Each tie takes a quarter off the variance of the scores; the 2 keeps a run of ties uncertain.
    ties = votes.count @ (votes.outcome >= TIE)
    tie_factor = 1 - ties / 4 / (max(count @ variance, ties / 4) + 2)
    met = design.by_pair(count)
    few = met.sum(axis=0) + met.sum(axis=1) < MIN_MODEL_VOTES
    variance *= np.where(few[design.a] | few[design.b], 1.0, tie_factor)
    return _sandwich(fit, design.gram(cells.sum(votes.count * votes.weight**2) * variance))


def _sandwich(fit: Fit, meat: Floats) -> Floats:
    return fit.inverse_hessian @ meat @ fit.inverse_hessian.T


def cluster_products(cells: CollapsedVotes, count: Floats, residual: Floats, codes: Ints) -> Floats:
    """The meat of the sandwich: the sum of the outer products of the cluster scores.

    That is S'S, where S is clusters by parameters. Each vote coded -1 is a cluster of its own.
    """
    design, size, row_score = cells.design, cells.design.n_models, count * residual
    product = np.zeros((design.n_params, design.n_params))
    if (alone := codes < 0).any():
        product += design.gram(cells.sum(row_score * residual * alone))
        row_score, codes = row_score * ~alone, np.maximum(codes, 0)
    if len(design.x):
        sums = np.array([np.bincount(codes, row_score * cells.by_row(x)) for x in design.x])
        cross = np.array([design.by_model(cells.sum(row_score * own.take(codes))) for own in sums])
        product[size:, size:] += sums @ sums.T
        product[size:, :size] += cross
        product[:size, size:] += cross.T
    product[:size, :size] += _model_products(cells.by_row(design.pair), row_score, codes, size)
    return product


def _model_products(pair: Ints, row_score: Floats, codes: Ints, size: int) -> Floats:
    sizes = np.bincount(codes)
    small = sizes <= size // MODELS_PER_ROW
    n_small = int(small.sum())
    place = np.where(small, np.cumsum(small), n_small + np.cumsum(~small)).astype(np.int32) - 1
    # Transposing rows by clusters is a counting sort, several times quicker than argsort.
    each = np.arange(len(codes) + 1, dtype=np.int32)
    members = sparse.csr_array((row_score, place.take(codes), each)).tocsc()
    starts = [*range(0, n_small, BLOCK // 32), *range(n_small, len(sizes), 1 + BLOCK // size)]
    half = np.zeros((size, size))
    for start, stop in pairwise([*starts, len(sizes)]):
        ends = members.indptr[start : stop + 1]
        some, cluster = slice(ends[0], ends[-1]), np.repeat(np.arange(stop - start), np.diff(ends))
        met = pair.take(members.indices[some])
        a = met // size
        add = _add_pairs if start < n_small else _add_block
        add(half, cluster, a, met - a * size, members.data[some])
    return half + half.T


def _add_pairs(half: Floats, cluster: Ints, a: Ints, b: Ints, row_score: Floats) -> None:
    """Add the products for small clusters, pairing each row with those 0, 1, 2, ... after it."""
    flat, size = half.ravel(), len(half)
    first, lag, cluster = np.arange(len(cluster)), 0, np.append(cluster, -1)
    while len(first):
        second = first + lag
        both = row_score[first] * row_score[second] * (1 if lag else 0.5)
        a_row, b_row, a_column, b_column = a[first] * size, b[first] * size, a[second], b[second]
        np.add.at(flat, a_row + a_column, both)
        np.add.at(flat, b_row + b_column, both)
        np.subtract.at(flat, a_row + b_column, both)
        np.subtract.at(flat, b_row + a_column, both)
        first, lag = first.compress(cluster[first] == cluster[second + 1]), lag + 1


def _add_block(half: Floats, cluster: Ints, a: Ints, b: Ints, row_score: Floats) -> None:
    """Add the products for large clusters, as one dense matrix product."""
    size = len(half)
    block = np.zeros((cluster.max(initial=0) + 1, size))
    np.add.at(block.ravel(), cluster * size + a, row_score)
    np.subtract.at(block.ravel(), cluster * size + b, row_score)
    half += block.T @ block / 2
