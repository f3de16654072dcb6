"""Newton's method for the logistic likelihood: one fit, or many reweighted fits at once."""

import numpy as np
from scipy import sparse

from ratings._data.design import Design
from ratings._scale import Floats, Ints

# Where no maximum exists, each step adds about one to the log-odds. Stopping here tells that
# case apart before the probabilities round to 0 and 1.
MAX_STEPS = 32
SAMPLE, CELLS_PER_PARAM = 10, 500  # a rough fit takes one cell in ten, if that leaves enough
DENSE_PARAMS = 16  # up to here, dense products beat sparse ones
SAFE_MOVE = 1.5  # a step that changes no log-odds by more than this always raises the likelihood


def maximise(
    design: Design,
    wins: Floats,
    total: Floats,
    component: Ints,
    *,
    offset: Floats | float = 0.0,
    steps: int = MAX_STEPS,
) -> Floats | None:
    """The maximum-likelihood parameters, centred in each component, or None if they diverge."""
    null_space = design.null_space(component)
    params = _starting_values(design, wins, total, component) if np.isscalar(offset) else None
    params = np.zeros(design.n_params) if params is None else params
    odds = design.log_odds(params) + offset
    for _ in range(steps):
        chance = _logistic(odds)
        expected = total * chance
        hessian = design.gram(expected * (1 - chance))
        try:
            step = np.linalg.solve(nonsingular(hessian, null_space), design.total(wins - expected))
        except np.linalg.LinAlgError:
            return None
        if np.abs(step).max() < 1e-5:
            params += step
            return params - null_space @ params
        move = design.log_odds(np.asarray(step))
        size = _step_size(odds, move, wins, total)
        params += size * step
        odds += size * move
    return None


def _starting_values(design: Design, wins: Floats, total: Floats, component: Ints) -> Floats | None:
    """Starting values from a sample of the cells, if there are so many that it saves time."""
    if len(total) < SAMPLE * CELLS_PER_PARAM * design.n_params:
        return None
    some = np.arange(0, len(total), SAMPLE)
    sample = Design(design.n_models, design.a[some], design.b[some], design.x.take(some, axis=1))
    return maximise(sample, wins[some], total[some], component, steps=10)


def nonsingular(hessian: Floats, null_space: Floats) -> Floats:
    """The Hessian made invertible, with no effect on any difference within a component."""
    return np.asarray(hessian + null_space * (hessian.diagonal().mean() or 1.0))


def refit(design: Design, wins: Floats, total: Floats, start: Floats, component: Ints) -> Floats:
    """Fit many reweighted copies of the votes at once, as parameters by fits.

    ``wins`` and ``total`` are cells by fits.
    """
    size = design.n_params
    matrix, products = (
        table.toarray() if size <= DENSE_PARAMS else table
        for table in (design.matrix, _row_products(design))
    )
    regulariser = design.null_space(component) * total.sum(axis=0).mean() / size + 1e-10 * np.eye(
        size
    )
    params = np.tile(start[:, None], total.shape[1])
    moving = np.arange(total.shape[1])
    for done in range(2 * MAX_STEPS):
        chance = _logistic(np.asarray(matrix @ (params[:, moving] if done else start[:, None])))
        expected = total * chance
        curvature = np.asarray(products @ (expected * (1 - chance)))
        hessians = curvature.T.reshape(-1, size, size) + regulariser
        gradients = np.asarray(matrix.T @ (wins - expected))
        step = np.linalg.solve(hessians, gradients.T[:, :, None])[:, :, 0].T
        largest = np.abs(matrix @ step).max(axis=0)
        params[:, moving] += step * (SAFE_MOVE / np.maximum(largest, SAFE_MOVE))
        far = largest > 0.05  # the error left is about the square of the last step
        if not far.any():
            break
        if not far.all():
            moving, wins, total = moving[far], wins.compress(far, 1), total.compress(far, 1)
    return params


def _logistic(odds: Floats) -> Floats:
    """As scipy's expit, but in place on one array, which is quicker."""
    chance = np.negative(odds)
    with np.errstate(over="ignore"):
        np.exp(chance, out=chance)
    chance += 1
    return np.reciprocal(chance, out=chance)


def _step_size(odds: Floats, move: Floats, wins: Floats, total: Floats) -> float:
    """The step length, by backtracking line search."""
    largest, size = np.abs(move).max(initial=0), 1.0
    if largest > SAFE_MOVE:
        before = neg_log_likelihood(odds, wins, total)
        while (
            size * largest > SAFE_MOVE
            and neg_log_likelihood(odds + size * move, wins, total) > before
        ):
            size /= 2
    return size


def neg_log_likelihood(odds: Floats, wins: Floats, total: Floats) -> float:
    """The negative log-likelihood."""
    softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
    return float(total @ softplus - wins @ odds)


def _row_products(design: Design) -> "sparse.csr_array[np.float64]":
    """Each cell's outer product as a column, so that one product gives every fit's Hessian."""
    cells, size = len(design.a), design.n_params
    columns, values = design.entries(np.arange(cells))
    places = (columns[:, :, None] * size + columns[:, None, :]).ravel()
    products = (values[:, :, None] * values[:, None, :]).ravel()
    owners = np.repeat(np.arange(cells), columns.shape[1] ** 2)
    return sparse.csr_array((products, (places, owners)), shape=(size * size, cells))
