"""A likelihood-ratio correction to the standard errors of one-sided records.

As a record nears 100%, its standard error grows faster than its gap (Hauck and Donner, 1977), so
that 60-0 would count for less than 45-5. The likelihood ratio has no such fault.
"""

from dataclasses import replace

import numpy as np

from ratings._inference.covariance import gap_variances
from ratings._likelihood.fit import Fit
from ratings._scale import POINTS, Bools, Floats

LARGE_GAP = 300 / POINTS  # a gap that wins 85% of votes
CLEAR_Z = 6  # a gap of this many standard errors needs no correction


def likelihood_ratio_factors(
    fit: Fit, se: Floats, comparable: Bools, leader: int | None = None
) -> Floats:
    """Factors that make each gap's Wald test agree with the likelihood-ratio test.

    They multiply the standard errors, and are below 1 only for models far behind the ``leader``,
    which by default is the best.
    """
    size, design = len(se), fit.cells.design
    leader = int(fit.params[:size].argmax()) if leader is None else leader
    lead, factors = fit.params[leader] - fit.params[:size], np.ones_like(se)
    variance = gap_variances(fit.influence[:size, :size])[leader]
    doubtful = comparable[leader] & (lead > LARGE_GAP) & (lead < CLEAR_Z * se[leader])
    for rival in np.flatnonzero(doubtful):
        a, b = (np.where(side == rival, leader, side) for side in (design.a, design.b))
        if (merged := fit.least_loss(replace(design, a=a, b=b))) is not None:
            ratio = 2 * (merged - fit.loss)
            wald = lead[rival] ** 2 / variance[rival]
            factors[leader, rival] = factors[rival, leader] = np.sqrt(wald / max(ratio, wald))
    return factors
