"""The confidence sequence for a gap: an interval that holds at every look together.

The boundary is the normal mixture of Robbins (1970). Standard errors and gaps are in points.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, stdtrit

from ratings._inference.covariance import MAX_DF
from ratings._scale import Floats

# Sizes of gap that the boundary is tuned to, each with its share of the error rate: most for
# small gaps, and some for large ones, which should end after few votes.
SCALES = ((40.0, 0.8), (400.0, 0.2))


def critical_score(se: ArrayLike, n_models: int, confidence_level: float) -> Floats:
    """The critical z value for a gap with this standard error, valid at every look.

    Each model has an equal share of the chance of being wrongly named best. The score is never
    below Bonferroni's for all pairs, which is the most that the table asks.
    """
    alpha, variance = 1 - confidence_level, np.maximum(np.square(se), 1e-12)
    squares = [
        (1 + variance / scale**2)
        * (2 * np.log(n_models / (2 * alpha * share)) + np.log1p(scale**2 / variance))
        for scale, share in SCALES
    ]
    bonferroni = -ndtri(alpha / (n_models * (n_models - 1)))
    return np.asarray(np.maximum(np.sqrt(np.minimum.reduce(squares)), bonferroni))


def radius(se: ArrayLike, n_models: int, confidence_level: float, df: ArrayLike = MAX_DF) -> Floats:
    """The half-width of the confidence sequence for a gap."""
    tail = ndtr(-critical_score(se, n_models, confidence_level))
    return np.asarray(-stdtrit(np.asarray(df), np.maximum(tail, 1e-100)) * np.asarray(se))


def se_for_radius(
    wanted: ArrayLike, n_models: int, confidence_level: float, df: ArrayLike = MAX_DF
) -> Floats:
    """The standard error at which ``radius`` falls to ``wanted``, which must be above 0."""
    target = np.asarray(wanted, dtype=np.float64)
    se = target / 4
    for _ in range(12):  # half steps, since the radius can grow faster than the error does
        se = se * np.sqrt(target / radius(se, n_models, confidence_level, df))
    return np.asarray(se)
