"""How often a rater picks the response shown first, and the longer one, between equal models."""

import numpy as np
import pandas as pd
from scipy import sparse

from ratings._agreement.items import longer_choices
from ratings._data.columns import column, factorise, sides_recorded
from ratings._data.design import Design, components
from ratings._data.encode import Votes, encode
from ratings._inference.clusters import MIN_CLUSTERS, clusterings
from ratings._inference.covariance import MIN_MODEL_VOTES
from ratings._inference.joint_covariance import joint_covariance
from ratings._likelihood.fit import inverse
from ratings._scale import Floats

BIAS_COLUMNS = (
    "first",
    "first_low",
    "first_high",
    "longer",
    "longer_low",
    "longer_high",
    "flipped",
)
# For each outcome of judging in both orders, how far its votes leant to the first side.
_ORDERS = {"agree": 0.0, "first": 0.5, "second": -0.5, "mixed": 0.0}
_UNKNOWN = np.nan, np.nan, np.nan


def biases(frame: pd.DataFrame, confidence_level: float) -> dict[str, float]:
    """The ``BIAS_COLUMNS`` of one judge's votes, or of people's. A tie counts as half."""
    votes = encode(frame, clusters=[name for name in ("voter", "prompt") if name in frame])[0]
    lean, ones = votes.score - 0.5, np.ones(len(votes.row))
    orders = _orders(frame)[votes.row]
    first, flipped = _UNKNOWN, np.nan
    if (both := pd.Series(orders).isin(list(_ORDERS)).to_numpy()).any():
        towards_first = np.array([_ORDERS[word] for word in orders[both]])
        first = _share(votes.take(both), ones[both], towards_first, confidence_level)
        flipped = float(np.average(orders[both] != "agree", weights=votes.count[both]))
    elif sides_recorded(frame):
        first = _share(votes, *_beyond_models(votes, ones, lean), confidence_level)
    choice, longer = longer_choices(frame, votes), _UNKNOWN
    if (known := choice >= 0).any() and _voters(votes.take(known)) == _voters(votes):
        on_a = np.array([1.0, -1, 0])[choice] * np.sign(votes.b - votes.a)
        some = votes.take(known)
        longer = _share(some, *_beyond_models(some, on_a[known], lean[known]), confidence_level)
    return dict(zip(BIAS_COLUMNS, (*first, *longer, flipped), strict=True))


def _orders(frame: pd.DataFrame) -> "np.ndarray[tuple[int], np.dtype[np.str_]]":
    if "orders" not in frame:
        return np.full(len(frame), "")
    codes, words = factorise(column(frame, "orders"))
    return np.array([*map(str, words), ""])[codes]


def _voters(votes: Votes) -> int:
    """Up to a handful: a figure from fewer, picked out of more, would not speak for people."""
    return min(len(np.unique(votes.clusters.get("voter", 0))), MIN_CLUSTERS)


def _beyond_models(votes: Votes, feature: Floats, lean: Floats) -> tuple[Floats, Floats]:
    """What is left of each after a least-squares fit of the two models' strengths."""
    design = Design(len(votes.models), votes.a, votes.b, np.empty((0, len(votes.a))))
    solve = inverse(design.gram(votes.count), design.null_space(components(design)))

    def left(values: Floats) -> Floats:
        return values - design.log_odds(solve @ design.total(votes.count * values))

    return left(feature), left(lean)


def _share(votes: Votes, feature: Floats, lean: Floats, level: float) -> tuple[float, float, float]:
    """A half plus the slope of ``lean`` on ``feature``, with its clustered interval."""
    if (spread := float(votes.count @ feature**2)) < MIN_MODEL_VOTES:
        return _UNKNOWN
    slope = votes.count @ (feature * lean) / spread
    scores = sparse.csr_array((feature * (lean - slope * feature))[:, None])
    covariance = joint_covariance(
        [(np.eye(1) / spread, scores)], votes.count, clusterings(votes)[0]
    )
    # Votes that never vary show no spread, and leave the doubt of the rule of three.
    margin = max(float(covariance.errors(np.diagonal).margin(level)[0]), 1.5 / spread)
    share, low, high = np.clip(0.5 + slope + np.array([0, -margin, margin]), 0, 1).tolist()
    return share, low, high
