"""The share of matching votes and Krippendorff's alpha, with their clustered intervals.

A rater's several votes on one item share the weight of one. For a judge's alpha, each person's vote
and the judge's on that item make one unit. The variance is a jackknife over prompts, plus what one
over voters adds to it. With under five voters or prompts, the interval describes those alone.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ratings._agreement.items import ItemVotes
from ratings._data.encode import TIE
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._scale import Floats, Ints

MIN_ITEMS = 5
_MIRRORED = [1, 0, TIE]
_LEAST_LEFT = 0.25  # keeps the jackknife finite where one cluster is in nearly every pair


@dataclass(frozen=True)
class VotePairs:
    """People's votes, each beside the other votes on its item that it is compared with."""

    people: ItemVotes
    others: Floats  # rows by choices
    mutual: bool  # whether the others are these same people, so that each pair appears twice

    @property
    def n_items(self) -> int:
        return _distinct(self.people.item)

    @property
    def n_voters(self) -> int:
        """Votes with no voter count as a person each, but only where they are most of the votes."""
        voter, size = self.people.voter, self.people.size
        unnamed = int(size[voter < 0].sum())
        return _distinct(voter[voter >= 0]) + unnamed * bool(2 * unnamed > size.sum())

    @property
    def n_prompts(self) -> int:
        return _distinct(self.people.prompt)


def coincidences(own: Floats, others: Floats, size: Floats) -> Floats:
    """Krippendorff's coincidence matrix: each value shares a weight of one among its pairs.

    ``own`` and ``others`` are values by categories, and a row stands for ``size`` values.
    """
    return np.asarray((own.T * (size / others.sum(axis=1))) @ others)


def disagreements(matrix: Floats) -> tuple[float, float]:
    """The observed and the expected disagreement. Nominal alpha is one less their ratio."""
    totals, n = matrix.sum(axis=0), matrix.sum()
    return float(1 - matrix.trace() / n), float((n * n - totals @ totals) / (n * (n - 1)))


def matches(pairs: VotePairs, confidence_level: float) -> dict[str, float]:
    """The share of pairs of votes that match, with its interval and its baselines."""
    own, others, size = pairs.people.choice, pairs.others, pairs.people.size
    weight = size * others.sum(axis=1)
    table = (own.T * size) @ others / weight.sum()
    share, decisive = float(table.trace()), table[:TIE, :TIE]
    residual = size * np.einsum("ij,ij->i", own, others) - share * weight
    low, high = _interval(pairs, share, residual, weight, confidence_level)
    ties = table[TIE].sum(), table[:, TIE].sum()
    known = np.flatnonzero(pairs.people.longer >= 0)
    longer = own[known, pairs.people.longer[known]]
    return {
        "agreement": share,
        "low": low,
        "high": high,
        "without_ties": decisive.trace() / decisive.sum() if decisive.any() else math.nan,
        "chance": ties[0] * ties[1] + (1 - ties[0]) * (1 - ties[1]) / 2,
        "longer": float(np.average(longer, weights=weight[known])) if len(known) else math.nan,
    }


def alpha(pairs: VotePairs, confidence_level: float) -> dict[str, float]:
    """Alpha of the items listed both ways round, since neither model is truly the first."""
    own, size = pairs.people.choice, pairs.people.size
    matrix = coincidences(own, pairs.others, size)
    matrix = matrix if pairs.mutual else matrix + matrix.T
    observed, expected = disagreements(matrix + matrix[np.ix_(_MIRRORED, _MIRRORED)])
    if expected < 1e-12:  # nothing but ties
        return {}
    others = pairs.others / pairs.others.sum(axis=1, keepdims=True)
    ties = matrix[TIE].sum() / matrix.sum()
    # The delta method. With a share t of ties, expected disagreement has the slope 1 - 3t.
    by_ties = (1 - 3 * ties) * ((own[:, TIE] + others[:, TIE]) / 2 - ties) * observed / expected
    residual = size * (1 - np.einsum("ij,ij->i", own, others) - observed - by_ties)
    low, high = _interval(pairs, observed, residual, size, confidence_level)
    return {
        "alpha": 1 - observed / expected,
        "alpha_low": max(1 - high / expected, -1),
        "alpha_high": 1 - low / expected,
    }


def _interval(
    pairs: VotePairs, share: float, residual: Floats, weight: Floats, confidence_level: float
) -> tuple[float, float]:
    """Wilson's interval at the effective sample size (Korn and Graubard, 1998)."""
    if (items := pairs.n_items) < MIN_ITEMS:
        return math.nan, math.nan
    variance, df = _variance(pairs, residual / weight.sum(), weight / weight.sum())
    share = min(max(share, 0), 1)
    # Where votes hardly ever differ they cannot show their dependence, and an item counts once.
    n = min((share * (1 - share) + 1 / items) / (variance + 1 / items**2), weight.sum())
    k = float(stdtrit(df, (1 + confidence_level) / 2)) ** 2 / n
    centre, radius = share + k / 2, math.sqrt(k * share * (1 - share) + k * k / 4)
    low, high = (centre - radius) / (1 + k), (centre + radius) / (1 + k)
    return max(min(low, share), 0), min(max(high, share), 1)


def _variance(pairs: VotePairs, residual: Floats, weight: Floats) -> tuple[float, float]:
    """A two-way jackknife variance, and Satterthwaite's degrees of freedom.

    It is that over prompts, plus whatever a voter's votes have in common. Leaving a person out
    takes every pair that they are in, which between people is twice their own rows.
    """
    people = pairs.people
    outer = people.prompt if pairs.n_prompts >= MIN_CLUSTERS else people.item
    by_prompt, _, df = _jackknife(outer, residual, weight)
    named, times = people.voter >= 0, 1 + pairs.mutual
    if _distinct(people.voter[named]) < MIN_CLUSTERS:
        return by_prompt, df
    by_voter, single, voter_df = _jackknife(
        people.voter[named], times * residual[named], times * weight[named]
    )
    variance = by_prompt + max(by_voter - single, 0)
    noise = by_prompt**2 / df + by_voter**2 / voter_df
    return variance, max(variance**2 / noise if noise else 0, min(df, voter_df))


def _jackknife(codes: Ints, residual: Floats, weight: Floats) -> tuple[float, float, float]:
    """The variance over clusters, the part due to single rows, and the degrees of freedom."""
    mass = np.bincount(codes, weight)
    effective = max(float(mass.sum() ** 2 / (mass @ mass)), 2)
    moves = residual / np.maximum(1 - mass, _LEAST_LEFT)[codes]
    sums, factor = np.bincount(codes, moves), 1 - 1 / np.count_nonzero(mass)
    return float(factor * sums @ sums), float(factor * moves @ moves), effective - 1


def _distinct(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes)))
