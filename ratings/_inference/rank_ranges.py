"""Simultaneous tests behind the rank ranges: step-down max-t (Romano and Wolf, 2005).

Each gap's t statistic becomes the normal score with the same tail probability. It is compared with
the largest standardised error among the claims still open, from 4,000 normal draws (1,000 above 100
models). With ``joint=False`` the maximum is over one model's own gaps. Without intervals, every
range spans the whole component.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ratings._inference.covariance import gap_variances
from ratings._scale import Bools, Floats

Float32s = NDArray[np.float32]

BLOCK = 100_000  # gaps worked out at a time, so that they stay in the processor's cache


def separations(
    scores: Floats,
    covariance: Floats,
    rivals: Bools,
    *,
    joint: bool,
    confidence_level: float,
    rng: np.random.Generator,
) -> tuple[Bools, Bools]:
    """The significant pairwise differences, as the tables ``above`` and ``below``.

    ``above[i, j]`` says that model i is surely better than j, and ``below[i, j]`` surely worse.
    ``scores`` holds the z score of each gap, and ``rivals`` the pairs that can be compared. The
    family-wise error rate is controlled over all pairs if ``joint``, and otherwise a row at a time.
    """
    noise = _noise(covariance, rng)
    spread = np.sqrt(gap_variances(covariance))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=rivals & (spread > 0))
    alpha, scales = 1 - confidence_level, scale.astype(np.float32)
    if joint:
        above = _all_pairs(scores, noise, scales, rivals, alpha)
        return above, above.T
    above, below = np.zeros_like(rivals), np.zeros_like(rivals)
    for model, others in enumerate(rivals):
        gaps = (noise[model] - noise[others]) * scales[model, others, None]
        own = scores[model, others]
        found = _one_model(np.concatenate([own, -own]), np.vstack([gaps, -gaps]), alpha)
        above[model, others], below[model, others] = np.split(found, 2)
    return above, below


def _noise(covariance: Floats, rng: np.random.Generator) -> Float32s:
    """Draws from the normal distribution of the ratings' errors, as models by draws."""
    values, vectors = np.linalg.eigh(covariance)
    # The symmetric root is unique, so rounding in the covariance cannot change the draws.
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    draws = 4000 if len(root) <= 100 else 1000
    return np.asarray(root @ rng.standard_normal((len(root), draws)), dtype=np.float32)


def _all_pairs(
    scores: Floats, noise: Float32s, scale: Float32s, rivals: Bools, alpha: float
) -> Bools:
    """The step-down test over all pairs.

    Each model's largest error per draw is cached, and redone only when its pair is rejected.
    """
    # What Bonferroni's test rejects, this one would too, so those pairs need no draws.
    undecided = rivals & ~(scores > _bonferroni(rivals.sum(), alpha))
    draws, batch = np.ascontiguousarray(noise.T), 1 + BLOCK // len(noise)
    largest = np.zeros_like(noise)
    against = np.zeros(noise.shape, dtype=np.intp)
    stale = np.ones(noise.shape, dtype=bool)
    while True:
        open_scale, places = scale * undecided, np.flatnonzero(stale)
        for start in range(0, len(places), batch):
            model, draw = np.divmod(places[start : start + batch], len(draws))
            gaps = draws.take(draw, axis=0)
            np.subtract(noise[model, draw, None], gaps, out=gaps)
            gaps *= open_scale.take(model, axis=0)
            against[model, draw] = worst = gaps.argmax(axis=1)
            largest[model, draw] = gaps[np.arange(len(gaps)), worst]
        found = undecided & (scores > _critical(largest.max(axis=0), undecided.sum(), alpha))
        if not found.any():
            return rivals & ~undecided
        undecided &= ~found
        stale = np.take_along_axis(found, against, axis=1)


def _one_model(scores: Floats, errors: Float32s, alpha: float) -> Bools:
    """The step-down test over one model's gaps."""
    undecided = np.ones(len(scores), dtype=bool)
    while True:
        largest = errors[undecided].max(axis=0, initial=0)
        found = undecided & (scores > _critical(largest, undecided.sum(), alpha))
        if not found.any():
            return ~undecided
        undecided &= ~found


def _critical(largest: Float32s, n_claims: int | np.integer, alpha: float) -> float:
    """The simulated critical value, kept between that of one two-sided test and Bonferroni's."""
    least, most = -ndtri(alpha / 2), _bonferroni(n_claims, alpha)
    if alpha * len(largest) < 10:  # too few draws lie this far out
        return most
    return float(np.clip(np.quantile(largest, 1 - alpha), least, most))


def _bonferroni(n_claims: int | np.integer, alpha: float) -> float:
    return float(-ndtri(alpha / max(int(n_claims), 2)))
