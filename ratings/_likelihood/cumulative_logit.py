"""The cumulative logit likelihood of graded votes (Agresti, 1992), and Newton's method for it.

A vote says between which two edges the lead of model a, plus logistic noise, fell. The edges are
the cut points and their negatives, between minus and plus infinity. The parameters are the
design's, then the free cut points, all in log-odds.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit, logit

from ratings._data.design import Design
from ratings._likelihood.newton import nonsingular
from ratings._scale import Floats, Ints

# Where no maximum exists, each step adds about one to some log-odds. Stopping here tells that
# case apart before rounding hides it.
MAX_STEPS = 25
LONGEST_MOVE = 5.0  # in log-odds


def win_share(lead: Floats, tie_band: float) -> Floats:
    """The share of votes that a lead wins, a tie being half. A tie is within ``tie_band`` of 0."""
    return np.asarray((expit(lead - tie_band) + expit(lead + tie_band)) / 2)


def edge_signs(n_strengths: int, *, has_ties: bool) -> Floats:
    """The sign of each free cut point in each edge, as edges by cut points.

    Without ties, the first cut point is fixed at zero.
    """
    signs = np.pad(np.vstack([-np.eye(n_strengths)[::-1], np.eye(n_strengths)]), ((1, 1), (0, 0)))
    return signs if has_ties else signs[:, 1:]


@dataclass(frozen=True)
class CumulativeLogit:
    """The likelihood of some kinds of vote: each is in a ``cell``, between two edges.

    Its methods take ``mass``, the weight of the votes of each kind.
    """

    design: Design
    signs: Floats  # from edge_signs
    cell: Ints
    low: Ints
    high: Ints

    def scores(self, params: Floats) -> tuple[Floats, Floats]:
        """The slopes of one vote's log-likelihood: in the lead, and as cut points by kinds."""
        low, high = self._bounds(params)
        below, above, narrow = expit(low), expit(-high), _narrowness(low, high)
        return below - above, (above + narrow) * self._upper - (below + narrow) * self._lower

    def curvature(self, params: Floats) -> Floats:
        """The information that one vote of each kind holds on the lead."""
        low, high = self._bounds(params)
        return _density(low) + _density(high)

    def information(self, params: Floats, mass: Floats) -> Floats:
        """The Hessian of ``loss``."""
        low, high = self._bounds(params)
        at_low, at_high, narrow = (
            mass * _density(low),
            mass * _density(high),
            _narrowness(low, high),
        )
        lower, upper, width = at_low * self._lower, at_high * self._upper, self._upper - self._lower
        cross = -np.array([self.design.total(self.by_cell(cut)) for cut in lower + upper])
        cuts = lower @ self._lower.T + upper @ self._upper.T
        cuts += (mass * narrow * (1 + narrow) * width) @ width.T
        return np.block(
            [[self.design.gram(self.by_cell(at_low + at_high)), cross.T], [cross, cuts]]
        )

    def loss(self, params: Floats, mass: Floats) -> float:
        """The negative log-likelihood: convex, and infinite for cut points out of order."""
        low, high = self._bounds(params)
        if (low >= high).any():
            return np.inf
        return float(-mass @ (log_expit(high) + log_expit(-low) + np.log(-np.expm1(low - high))))

    def maximise(self, mass: Floats, component: Ints, *, steps: int = MAX_STEPS) -> Floats | None:
        """The maximum-likelihood parameters, centred in each component, or None if they diverge."""
        null_space = self.null_space(component)
        params = np.concatenate([np.zeros(self.design.n_params), self._first_cuts(mass)])
        for _ in range(steps):
            lead, cuts = self.scores(params)
            gradient = np.concatenate([self.design.total(self.by_cell(mass * lead)), cuts @ mass])
            hessian = nonsingular(self.information(params, mass), null_space)
            try:
                step = np.asarray(np.linalg.solve(hessian, gradient), dtype=np.float64)
            except np.linalg.LinAlgError:
                return None
            if not np.isfinite(step).all():
                return None
            if np.abs(step).max() < 1e-6:
                params += step
                return np.asarray(params - null_space @ params)
            params += self._step_size(params, step, mass) * step
        return None

    def null_space(self, component: Ints) -> Floats:
        return np.pad(self.design.null_space(component), (0, self.signs.shape[1]))

    def by_cell(self, values: Floats) -> Floats:
        return np.bincount(self.cell, values, len(self.design.a)).astype(np.float64, copy=False)

    @cached_property
    def _lower(self) -> Floats:
        return self.signs.T[:, self.low]

    @cached_property
    def _upper(self) -> Floats:
        return self.signs.T[:, self.high]

    def _bounds(self, params: Floats) -> tuple[Floats, Floats]:
        """Between what the noise fell, for each kind."""
        size = self.design.n_params
        edges, lead = self.signs @ params[size:], self.design.log_odds(params[:size])[self.cell]
        edges[0], edges[-1] = -np.inf, np.inf
        return edges[self.low] - lead, edges[self.high] - lead

    def _first_cuts(self, mass: Floats) -> Floats:
        """About the cut points that equal models would have. They are always in order."""
        size = len(self.signs)
        grades = np.bincount(self.low, mass * (self.high == self.low + 1), size - 1)
        grades = grades + grades[::-1] + 1e-3
        return np.asarray(logit(grades.cumsum() / grades.sum())[-1 - self.signs.shape[1] : -1])

    def _step_size(self, params: Floats, step: Floats, mass: Floats) -> float:
        """The step length, by backtracking line search."""
        size = min(1.0, LONGEST_MOVE / np.abs(step).max())
        before = self.loss(params, mass)
        allowed = before + 1e-12 * abs(before)  # near the maximum, rounding exceeds the gain
        while size > 1e-12 and not self.loss(params + size * step, mass) <= allowed:
            size /= 2
        return float(size)


def _density(noise: Floats) -> Floats:
    return np.asarray(expit(noise) * expit(-noise))


def _narrowness(low: Floats, high: Floats) -> Floats:
    """The slope of the log-likelihood in a grade's width, which is 0 for an open-ended grade."""
    return np.asarray(np.exp(low - high) / -np.expm1(low - high))
