"""The design matrix of the Bradley-Terry regression, with identical battles collapsed into cells.

The parameters are a strength for each model, then a coefficient for each feature, in log-odds.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ratings._data.encode import Votes
from ratings._scale import Floats, Ints

Scalar = TypeVar("Scalar", bound=np.generic)

POSITION = "position"
SORTED_ROWS = 20_000  # beyond this, looking for equal rows of controls costs more than it saves


@dataclass(frozen=True)
class Design:
    """The design matrix, in compact form.

    In each cell, model ``a`` meets model ``b`` under the features ``x`` (features by cells).
    """

    n_models: int
    a: Ints
    b: Ints
    x: Floats

    @property
    def n_params(self) -> int:
        return self.n_models + len(self.x)

    @cached_property
    def pair(self) -> Ints:
        return self.a * self.n_models + self.b

    @cached_property
    def matrix(self) -> "sparse.csr_array[np.float64]":
        """The design matrix, cells by parameters."""
        columns, values = self.entries(np.arange(len(self.a)))
        starts = np.arange(0, columns.size + 1, columns.shape[1], dtype=np.int32)
        shape = (len(self.a), self.n_params)
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape)

    def entries(self, cells: Ints) -> tuple[NDArray[np.int32], Floats]:
        """Where the design matrix is not zero, and its values there, with a row per cell given."""
        columns = np.empty((len(cells), 2 + len(self.x)), dtype=np.int32)
        columns[:, 0], columns[:, 1] = self.a[cells], self.b[cells]
        columns[:, 2:] = np.arange(self.n_models, self.n_params)
        values = np.empty(columns.shape)
        values[:, :2], values[:, 2:] = (1, -1), self.x.T[cells]
        return columns, values

    def log_odds(self, params: Floats) -> Floats:
        strength, effects = params[: self.n_models], params[self.n_models :]
        odds: Floats = np.subtract.outer(strength, strength).take(self.pair)
        if len(effects):
            odds += effects @ self.x
        return odds

    def total(self, values: Floats) -> Floats:
        """X'v, for a value per cell."""
        return np.concatenate([self.by_model(values), self.x @ values])

    def gram(self, values: Floats) -> Floats:
        """X' diag(v) X, for a value per cell."""
        size = self.n_models
        met = self.by_pair(values)
        met = met + met.T
        gram = np.empty((self.n_params, self.n_params))
        gram[:size, :size] = np.diag(met.sum(axis=1)) - met
        for place, feature in enumerate(self.x):
            weighted, row = values * feature, size + place
            gram[row, :size] = gram[:size, row] = self.by_model(weighted)
            gram[row, row:] = gram[row:, row] = self.x[place:] @ weighted
        return gram

    def by_pair(self, values: Floats) -> Floats:
        """Sums as a models by models table, with ``a`` down the side."""
        sums = np.bincount(self.pair, values, self.n_models**2)
        return sums.astype(np.float64, copy=False).reshape(self.n_models, self.n_models)

    def null_space(self, component: Ints) -> Floats:
        """The projection on the design's null space: the mean strength of each component."""
        same = component[:, None] == component
        return np.pad(same / same.sum(axis=0), (0, len(self.x)))

    def by_model(self, values: Floats) -> Floats:
        sums = self.by_pair(values)
        return np.asarray(sums.sum(axis=1) - sums.sum(axis=0))


@dataclass(frozen=True)
class CollapsedVotes:
    """Votes collapsed into the cells of a design, whatever the order of their rows or sides."""

    design: Design
    cell: Ints  # of each row
    score: Floats  # of each row, for the cell's model a
    features: tuple[str, ...]
    units: Floats  # what each feature was divided by

    @cached_property
    def are_rows(self) -> bool:
        """Whether no row was merged or moved, as with continuous controls on many votes."""
        return len(self.cell) == len(self.design.a) and bool((np.diff(self.cell) == 1).all())

    def by_row(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """From a value per cell to a value per row."""
        return values if self.are_rows else values.take(self.cell)

    def sum(self, values: Floats) -> Floats:
        """From a value per row to a value per cell."""
        if self.are_rows:
            return values.astype(np.float64, copy=False)
        return np.bincount(self.cell, values, len(self.design.a)).astype(np.float64, copy=False)


def collapse(votes: Votes, *, position: bool = False) -> CollapsedVotes:
    """Merge the votes that have the same pair and features into cells."""
    size, flipped = len(votes.models), votes.a > votes.b
    pair = np.minimum(votes.a, votes.b)  # in place from here: fresh memory is the main cost
    pair *= size - 1
    pair += votes.a
    pair += votes.b
    score = votes.score
    np.abs(np.subtract(score, flipped, out=score), out=score)
    features = (*([POSITION] if position else []), *votes.controls)
    if votes.controls:
        x = np.array([*([np.ones(len(pair))] if position else []), *votes.controls.values()])
        x *= 1.0 - 2.0 * flipped
        pair, x, cell = _merge_rows(pair, x)
    else:
        key = 2 * pair + flipped if position else pair
        seen = np.bincount(key) > 0
        cell = (np.cumsum(seen) - 1)[key]
        pair, side = np.divmod(np.flatnonzero(seen), 2 if position else 1)
        x = np.tile(1.0 - 2 * side, (len(features), 1))
    units = np.array([max(feature.max(), -feature.min()) or 1.0 for feature in x])
    x /= units[:, None]
    a = pair // size
    return CollapsedVotes(Design(size, a, pair - a * size, x), cell, score, features, units)


def components(design: Design) -> Ints:
    """Each model's connected component in the comparison graph, from 0, largest first."""
    met = design.by_pair(np.ones(len(design.a)))
    if (met[0] + met[:, 0])[1:].all():  # the first model has met all the others
        return np.zeros(design.n_models, np.intp)
    labels = connected_components(sparse.csr_array(met), directed=False)[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def identified(design: Design, total: Floats, component: Ints) -> list[int]:
    """The identifiable features: those not collinear with the models and earlier features."""
    if not len(design.x):
        return []
    size, gram = design.n_models, design.gram((total > 0).astype(np.float64))
    cross = gram[:size, size:]
    models = (gram + design.null_space(component))[:size, :size]
    left = gram[size:, size:] - cross.T @ np.linalg.solve(models, cross)
    kept = []
    for feature in range(len(left)):
        if left[feature, feature] > 1e-9 * gram[size + feature, size + feature]:
            kept.append(feature)
            left = left - np.outer(left[feature], left[feature]) / left[feature, feature]
    return kept


def with_features(cells: CollapsedVotes, kept: list[int]) -> CollapsedVotes:
    if len(kept) == len(cells.features):
        return cells
    return replace(
        cells,
        design=replace(cells.design, x=cells.design.x[kept]),
        features=tuple(cells.features[feature] for feature in kept),
        units=cells.units[kept],
    )


def _merge_rows(pair: Ints, x: Floats) -> tuple[Ints, Floats, Ints]:
    if len(pair) > SORTED_ROWS:
        return pair, x, np.arange(len(pair))
    rows, cell = np.unique(np.column_stack([pair, x.T]), axis=0, return_inverse=True)
    return rows[:, 0].astype(np.intp), np.ascontiguousarray(rows[:, 1:].T), cell.ravel()
