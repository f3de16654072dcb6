"""A likelihood-ratio correction to the standard errors of one-sided records.

As a record nears 100%, its standard error grows faster than its gap (Hauck and Donner, 1977), so
that 60-0 would count for less than 45-5. The likelihood ratio has no such fault.
"""

from dataclasses import replace

import numpy as np

from ratings._data.design import components
from ratings._inference.covariance import gap_variances
from ratings._likelihood.fit import Fit
from ratings._likelihood.newton import maximise, neg_log_likelihood
from ratings._scale import POINTS, Bools, Floats

LARGE_GAP = 300 / POINTS  # a gap that wins 85% of votes
CLEAR_Z = 6  # a gap of this many standard errors needs no correction


def likelihood_ratio_factors(fit: Fit, se: Floats, comparable: Bools) -> Floats:
    """Factors that make each gap's Wald test agree with the likelihood-ratio test.

    They multiply the standard errors, and are below 1 only for models far behind the leader.
    """
    size, cells, design = len(se), fit.cells, fit.cells.design
    leader = int(fit.params[:size].argmax())
    lead, factors = fit.params[leader] - fit.params[:size], np.ones_like(se)
    mass = fit.votes.count * fit.votes.weight
    wins, total = cells.sum(mass * cells.score), cells.sum(mass)
    full_loss = neg_log_likelihood(design.log_odds(fit.params), wins, total)
    variance = gap_variances(fit.inverse_hessian[:size, :size])[leader]
    doubtful = comparable[leader] & (lead > LARGE_GAP) & (lead < CLEAR_Z * se[leader])
    for rival in np.flatnonzero(doubtful):
        a, b = (np.where(side == rival, leader, side) for side in (design.a, design.b))
        merged = replace(design, a=a, b=b)
        if (params := maximise(merged, wins, total, components(merged))) is not None:
            ratio = 2 * (neg_log_likelihood(merged.log_odds(params), wins, total) - full_loss)
            wald = lead[rival] ** 2 / variance[rival]
            factors[leader, rival] = factors[rival, leader] = np.sqrt(wald / max(ratio, wald))
    return factors
