"""Boundaries for a gap: a confidence sequence that holds at every look, or one final look.

The sequence is the normal mixture of Robbins (1970). Standard errors and gaps are in points.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from ratings._scale import Floats

# Sizes of gap that the sequence is tuned to, each with its share of the error rate: most for
# small gaps, and some for large ones, which should end after few votes.
SCALES = ((40.0, 0.8), (400.0, 0.2))
FINAL_SHARE = 0.9  # of a planned study's error rate; the rest is for all its other looks


@dataclass(frozen=True)
class Boundary:
    """An error rate, spent on one look or spread over every look."""

    alpha: float
    one_look: bool = False

    @classmethod
    def unplanned(cls, confidence_level: float) -> Self:
        return cls(1 - confidence_level)

    @classmethod
    def interim(cls, confidence_level: float) -> Self:
        """For a planned study, before and after its final look."""
        return cls((1 - confidence_level) * (1 - FINAL_SHARE))

    @classmethod
    def final(cls, confidence_level: float) -> Self:
        return cls((1 - confidence_level) * FINAL_SHARE, one_look=True)

    def radius(self, se: ArrayLike, df: ArrayLike, n_models: ArrayLike) -> Floats:
        """The half-width of the interval for a gap, each of ``n_models`` having an equal share."""
        tail = self.alpha / np.asarray(n_models)
        if not self.one_look:
            variance = np.clip(np.square(se), 1e-12, 1e12)
            squares = [
                (1 + variance / scale**2)
                * (np.log1p(scale**2 / variance) - 2 * np.log(2 * tail * share))
                for scale, share in SCALES
            ]
            tail = ndtr(-np.sqrt(np.minimum.reduce(squares)))
        return np.asarray(-stdtrit(np.asarray(df), np.maximum(tail, 1e-100)) * np.asarray(se))

    def se_for_radius(self, wanted: ArrayLike, df: ArrayLike, n_models: ArrayLike) -> Floats:
        """The standard error at which ``radius`` falls to ``wanted``, which must be above 0."""
        target = np.asarray(wanted, dtype=np.float64)
        se = target / 4
        for _ in range(12):  # half steps, since the radius can grow faster than the error does
            se = se * np.sqrt(target / self.radius(se, df, n_models))
        return np.asarray(se)
