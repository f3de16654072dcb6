"""Newton's method for the logistic likelihood."""

import numpy as np

from ratings._data.design import Design
from ratings._scale import Floats, Ints

# Where no maximum exists, each step adds about one to the log-odds. Stopping here tells that
# case apart before the probabilities round to 0 and 1.
MAX_STEPS = 32
SAMPLE, CELLS_PER_PARAM = 10, 500  # a rough fit takes one cell in ten, if that leaves enough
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
        chance = logistic(odds)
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


def logistic(odds: Floats) -> Floats:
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
