"""The cluster-robust (sandwich) covariance of a Bradley-Terry fit, and the model-based one."""

from collections.abc import Sequence

import numpy as np

from ratings._data.design import CollapsedVotes
from ratings._data.encode import TIE
from ratings._inference.clusters import Clustering
from ratings._inference.covariance import MIN_MODEL_VOTES, Covariance
from ratings._likelihood.fit import Fit
from ratings._likelihood.graded_fit import GradedFit
from ratings._scale import Floats, Ints
from ratings._threads import map_in_threads

BLOCK = 250_000  # numbers in a dense block, so that it stays in the processor's cache
MODELS_PER_ROW = 16  # a cluster with fewer rows than models / this is quicker pair by pair


def one_step_covariance(fit: Fit, groups: Sequence[Clustering]) -> Covariance:
    """The sandwich covariance: the bootstrap with one Newton step in place of each refit.

    That step is linear in the weights, so its covariance over endless resamples has a closed
    form, and nothing need be drawn.
    """
    rows = len(fit.residual)  # worked out here, and not once in each thread
    meats = map_in_threads(
        lambda group: group.bootstrap_ratio * score_products(fit, group.codes), groups, rows=rows
    )
    single = _sandwich(fit, score_products(fit, None))
    floor = model_floor(fit)
    clustered = [(group, _sandwich(fit, meat)) for group, meat in zip(groups, meats, strict=True)]
    return Covariance(single, clustered, floor)


def model_floor(fit: Fit) -> Floats:
    """The model-based covariance: a floor, since resampling 3-0 always gives 3-0."""
    votes, cells, design = fit.votes, fit.cells, fit.cells.design
    if isinstance(fit, GradedFit):  # its model allows for ties
        return _sandwich(fit, fit.information(votes.count * votes.weight**2))
    count, variance = cells.sum(votes.count), fit.chance * (1 - fit.chance)
    # Each tie takes a quarter off the variance of the scores; the 2 keeps a run of ties uncertain.
    ties = votes.count @ (votes.outcome >= TIE)
    tie_factor = 1 - ties / 4 / (max(count @ variance, ties / 4) + 2)
    met = design.by_pair(count)
    few = met.sum(axis=0) + met.sum(axis=1) < MIN_MODEL_VOTES
    variance *= np.where(few[design.a] | few[design.b], 1.0, tie_factor)
    return _sandwich(fit, design.gram(cells.sum(votes.count * votes.weight**2) * variance))


def _sandwich(fit: Fit, meat: Floats) -> Floats:
    return fit.influence @ meat @ fit.influence.T


def score_products(fit: Fit, codes: Ints | None) -> Floats:
    """``cluster_products`` of a fit, bordered by any cut points'. No codes means single votes."""
    cells, count, residual, cuts = fit.cells, fit.votes.count, fit.residual, fit.cut_scores
    if codes is None:
        product = cells.design.gram(cells.sum(count * residual**2))
    else:
        product = cluster_products(cells, count, residual, codes)
    if not len(cuts):
        return product
    in_cluster = cuts  # per row, the cut points' scores of the whole cluster that it is in
    if codes is not None:
        sums = np.array([np.bincount(codes + 1, count * cut) for cut in cuts])
        in_cluster = np.where(codes < 0, cuts, sums[:, codes + 1])
    cross = np.array([cells.design.total(cells.sum(count * residual * cut)) for cut in in_cluster])
    return np.block([[product, cross.T], [cross, in_cluster @ (count * cuts).T]])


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
    product[:size, :size] += _model_products(cells, row_score, codes)
    return product


def _model_products(cells: CollapsedVotes, row_score: Floats, codes: Ints) -> Floats:
    """The models' block of S'S, added up over a few clusters at a time."""
    design, size = cells.design, cells.design.n_models
    half = np.zeros((size, size))
    # A row's values lie side by side, so that fetching them out of order waits for memory once.
    packed = np.empty(len(codes), dtype=[("a", np.int32), ("b", np.int32), ("score", np.float64)])
    packed["a"], packed["b"] = (
        cells.by_row(side.astype(np.int32)) for side in (design.a, design.b)
    )
    packed["score"] = row_score

    def scores(some: Ints) -> tuple[Ints, Ints, Floats]:
        found = packed.take(some)
        return found["a"].astype(np.intp), found["b"].astype(np.intp), found["score"].copy()

    rows, sizes = _rows_by_cluster(codes)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    first = int(sizes.searchsorted(1))
    while first < len(sizes):
        each = int(sizes[first])
        if each <= size // MODELS_PER_ROW:
            last = min(first + 1 + BLOCK // 8 // each, int(sizes.searchsorted(each + 1)))
            some = rows[starts[first] : starts[last]].reshape(-1, each).T.copy()
            _add_pairs(half, *scores(some))
        else:
            last = min(first + 1 + BLOCK // size, len(sizes))
            cluster = np.repeat(np.arange(last - first), sizes[first:last])
            _add_block(half, cluster, *scores(rows[starts[first] : starts[last]]))
        first = last
    return half + half.T


def _rows_by_cluster(codes: Ints) -> tuple[Ints, Ints]:
    """The row numbers, cluster after cluster from the smallest up, and those clusters' sizes."""
    sizes = np.bincount(codes)
    order = _stable_order(sizes.copy())
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return _stable_order(place.take(codes)), sizes.take(order)


def _stable_order(keys: Ints) -> Ints:
    """As a stable ``argsort`` of keys below 2**31, but in place and several times quicker."""
    keys <<= 32
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= 2**32 - 1
    return keys


def _add_pairs(half: Floats, a: Ints, b: Ints, row_score: Floats) -> None:
    """Add the products for small clusters of one size, each a column of the arrays.

    Each row is paired with those 0, 1, 2, ... after it.
    """
    flat, a_row, b_row = half.ravel(), a * len(half), b * len(half)
    for lag in range(len(a)):
        first, second = slice(len(a) - lag), slice(lag, None)
        both = (row_score[first] * row_score[second]).ravel()
        if not lag:
            both /= 2
        np.add.at(flat, (a_row[first] + a[second]).ravel(), both)
        np.add.at(flat, (b_row[first] + b[second]).ravel(), both)
        np.subtract.at(flat, (a_row[first] + b[second]).ravel(), both)
        np.subtract.at(flat, (b_row[first] + a[second]).ravel(), both)


def _add_block(half: Floats, cluster: Ints, a: Ints, b: Ints, row_score: Floats) -> None:
    """Add the products for large clusters, as one dense matrix product."""
    block, start = np.zeros((cluster.max() + 1, len(half))), cluster * len(half)
    np.add.at(block.ravel(), start + a, row_score)
    np.subtract.at(block.ravel(), start + b, row_score)
    half += block.T @ block / 2
