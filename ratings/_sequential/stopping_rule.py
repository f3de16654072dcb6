"""The stopping rule: a best model, or equivalent ones. Arrays may have leading axes for studies."""

from dataclasses import dataclass

import numpy as np

from ratings._inference.covariance import StandardErrors
from ratings._scale import Bools, Floats, Ints
from ratings._sequential.boundary import Boundary


@dataclass(frozen=True)
class StoppingDecision:
    """The outcome of the stopping rule at one look."""

    leader: Ints
    contenders: Bools  # the leader, and every model that is not surely behind it
    decided: Bools
    equivalent: Bools
    shortfall: Floats  # the most by which any model may be ahead of the leader


def stopping_rule(
    rating: Floats, gaps: StandardErrors, comparable: Bools, margin: float, boundary: Boundary
) -> StoppingDecision:
    """Apply the stopping rule to these ratings, in points.

    ``gaps`` and ``comparable`` are models by models; no model is ruled out by one with which it is
    not comparable. The leader is best if it beats each rival in a test of those two alone (Hung and
    Fithian, 2019). Ruling out only some, and the shortfall (Hsu, 1984), allow for their number.
    """
    size, leader = rating.shape[-1], np.asarray(rating.round(6).argmax(axis=-1))
    lead = rating[..., :, None] - rating[..., None, :]
    others = ~np.eye(size, dtype=bool)
    challenged = (np.arange(size) == leader[..., None])[..., None] & others
    # Only gaps that could settle something are worth a quantile of Student's t.
    asked = challenged | (comparable & others & (np.abs(lead) + gaps.se < margin))
    alone, among_all = np.full((2, *lead.shape), np.inf)
    alone[challenged] = boundary.radius(gaps.se[challenged], gaps.df[challenged], 2)
    among_all[asked] = boundary.radius(gaps.se[asked], gaps.df[asked], size)
    decided = ((comparable & (lead > alone)) | ~challenged).all(axis=(-2, -1))
    behind = challenged & ((comparable & (lead > among_all)) | decided[..., None, None])
    contenders = ~behind.any(axis=-2)
    rivals = contenders[..., :, None] & contenders[..., None, :] & others
    close = ((comparable & (np.abs(lead) + among_all < margin)) | ~rivals).all(axis=(-2, -1))
    bound = np.where(challenged, among_all - lead, 0).max(axis=(-2, -1))
    # Undecided with no positive bound: some rival's standard error cannot be trusted.
    shortfall = np.where(decided, 0, np.where(bound > 0, bound, np.inf))
    return StoppingDecision(leader, contenders, np.asarray(decided), close & ~decided, shortfall)
