"""The stopping rule: a best model, or equivalent ones. Arrays may have leading axes for studies."""

from dataclasses import dataclass

import numpy as np

from ratings._inference.covariance import StandardErrors
from ratings._scale import Bools, Floats, Ints
from ratings._sequential.confidence_sequence import radius


@dataclass(frozen=True)
class StoppingDecision:
    """The outcome of the stopping rule at one look."""

    leader: Ints
    contenders: Bools  # the leader, and every model that is not surely behind it
    decided: Bools
    equivalent: Bools


def stopping_rule(
    rating: Floats, gaps: StandardErrors, comparable: Bools, margin: float, confidence_level: float
) -> StoppingDecision:
    """Apply the stopping rule to these ratings, in points.

    ``gaps`` and ``comparable`` are models by models; nothing is claimed of a pair that is not
    comparable.
    """
    size, leader = rating.shape[-1], rating.argmax(axis=-1)
    lead = rating[..., :, None] - rating[..., None, :]
    leads = np.arange(size) == leader[..., None]
    # Only gaps that could settle something are worth a quantile of Student's t.
    asked = comparable & (leads[..., None] | (np.abs(lead) + gaps.se < margin))
    half_width = np.full(lead.shape, np.inf)
    half_width[asked] = radius(gaps.se[asked], size, confidence_level, gaps.df[asked])
    contenders = ~((lead > half_width) & leads[..., None]).any(axis=-2)
    rivals = contenders[..., :, None] & contenders[..., None, :] & ~np.eye(size, dtype=bool)
    close = ((np.abs(lead) + half_width < margin) | ~rivals).all(axis=(-2, -1))
    decided = contenders.sum(axis=-1) == 1
    return StoppingDecision(np.asarray(leader), contenders, np.asarray(decided), close & ~decided)
