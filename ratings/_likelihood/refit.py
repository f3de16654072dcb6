"""Refits of many reweighted copies of the votes at once, each starting from the full fit.

From 500 distinct combinations of pair and controls, a refit keeps its first Hessian (the chord
method), unless it then fails to settle in five steps. A test holds the intervals' widths to within
1% of those from Newton's method.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ratings._data.design import Design
from ratings._likelihood.fit import Fit
from ratings._likelihood.newton import MAX_STEPS, SAFE_MOVE, logistic
from ratings._scale import Bools, Floats

DENSE_PARAMS = 16  # up to here, dense products beat sparse ones
CHORD_CELLS = 500  # with fewer cells, Newton's method is quick enough
CHORD_STEPS = 4
# A resample has settled when its last step is this short, in standard errors and in log-odds.
# The second matters where the votes say little, since there the Hessian soon goes out of date.
SETTLED_ERRORS, SETTLED_LOG_ODDS = 0.1, 0.02


class Refitter:
    """A solver for the resamples of one fit.

    Its methods take ``observed``, which is X'wins as parameters by resamples, and ``total``, the
    weight of the votes as cells by resamples. They give parameters by resamples.
    """

    def __init__(self, fit: Fit) -> None:
        design = fit.cells.design
        self._start = fit.params[:, None]
        scale = fit.votes.count @ fit.votes.weight / design.n_params
        ridge = 1e-10 * np.eye(design.n_params)
        self._regulariser = design.null_space(fit.component) * scale + ridge
        errors = np.sqrt(np.abs(fit.inverse_hessian.diagonal()))[:, None]
        self._tolerance = np.minimum(SETTLED_ERRORS * errors, SETTLED_LOG_ODDS)
        # A Hessian is symmetric, so only its upper triangle is worked out.
        row, column = np.triu_indices(design.n_params)
        self._place = np.empty(ridge.shape, dtype=np.intp)
        self._place[row, column] = self._place[column, row] = np.arange(len(row))
        products = _row_products(design)[row * design.n_params + column]

        def table(values: Any, precision: type = np.float64) -> Any:
            dense = design.n_params <= DENSE_PARAMS
            return (values.toarray() if dense else values.tocsr()).astype(precision)

        self._matrix, self._products = table(design.matrix), table(products)
        self._rough_matrix = table(design.matrix, np.float32)
        self._first_expected = table(design.matrix.T * fit.chance, np.float32)
        self._first_curvature = table(products * (fit.chance * (1 - fit.chance)), np.float32)

    def solve(self, observed: Floats, total: Floats) -> Floats:
        """By the chord method where that is quicker and settles, and otherwise by Newton's."""
        if len(total) < CHORD_CELLS:
            return self._newton(observed, total)
        params, settled = self._chord(observed, total)
        if not settled.all():
            params[:, ~settled] = self._newton(observed[:, ~settled], total[:, ~settled])
        return params

    def _chord(self, observed: Floats, total: Floats) -> tuple[Floats, Bools]:
        """Newton's method with each resample's first Hessian kept, and which resamples settled.

        The work on cells is in single precision, which is several times quicker.
        """
        matrix, weight = self._rough_matrix, total.astype(np.float32)
        inverses = np.linalg.inv(self._hessians(self._first_curvature @ weight))
        gradients = observed - self._first_expected @ weight
        params = self._start + np.einsum("rij,jr->ir", inverses, gradients)
        moving, settled = np.arange(total.shape[1]), np.zeros(total.shape[1], dtype=bool)
        for _ in range(CHORD_STEPS):
            expected = logistic(matrix @ params[:, moving].astype(np.float32))
            expected *= weight
            gradients = observed[:, moving] - matrix.T @ expected
            step = np.einsum("rij,jr->ir", inverses[moving], gradients)
            params[:, moving] += step
            settled[moving] = near = (np.abs(step) < self._tolerance).all(axis=0)
            if near.all():
                break
            moving, weight = moving[~near], weight.compress(~near, 1)
        return params, settled

    def _newton(self, observed: Floats, total: Floats) -> Floats:
        matrix, params = self._matrix, np.tile(self._start, total.shape[1])
        moving, weight = np.arange(total.shape[1]), total
        for done in range(2 * MAX_STEPS):
            chance = logistic(matrix @ (params[:, moving] if done else self._start))
            expected = weight * chance
            hessians = self._hessians(self._products @ (expected * (1 - chance)))
            gradients = observed[:, moving] - matrix.T @ expected
            step = np.linalg.solve(hessians, gradients.T[:, :, None])[:, :, 0].T
            largest = np.abs(matrix @ step).max(axis=0)
            params[:, moving] += step * (SAFE_MOVE / np.maximum(largest, SAFE_MOVE))
            far = largest > 0.05  # the error left is about the square of the last step
            if not far.any():
                break
            moving, weight = moving[far], weight.compress(far, 1)
        return params

    def _hessians(self, triangles: Floats) -> Floats:
        """Invertible Hessians, as resamples by parameters by parameters."""
        return triangles.T[:, self._place] + self._regulariser


def _row_products(design: Design) -> "sparse.csr_array[np.float64]":
    """Each cell's outer product as a column, so that one product gives every fit's Hessian."""
    cells, size = len(design.a), design.n_params
    columns, values = design.entries(np.arange(cells))
    places = (columns[:, :, None] * size + columns[:, None, :]).ravel()
    products = (values[:, :, None] * values[:, None, :]).ravel()
    owners = np.repeat(np.arange(cells), columns.shape[1] ** 2)
    return sparse.csr_array((products, (places, owners)), shape=(size * size, cells))
