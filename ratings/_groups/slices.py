"""The score test of each model in each slice: whether it does better or worse than its rating.

A slice is one group of an attribute. ``score_test`` asks whether any model moves between the
groups. Here the same scores are taken one model and one group at a time, against all the rest.

The variance is that of single votes, plus what voters and prompts each add: the larger of the
slice's own clustered variance and what the model's tastes across all slices imply. A weak model
makes its opponents look strong, so where one model surely moves, the others must also move without
their votes against it. Beyond an attribute's 48 commonest values, the rest are pooled.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit, ndtri

from ratings._groups.attribute import Attribute, infer_unit
from ratings._groups.contrasts import POWER
from ratings._groups.grouped_votes import GroupedVotes
from ratings._inference.clusters import clusterings
from ratings._inference.covariance import MAX_DF, MIN_MODEL_VOTES, StandardErrors
from ratings._likelihood.fit import Fit, pooled_fit
from ratings._scale import POINTS, Bools, Floats, Ints

MIN_UNITS = 3  # prompts, or voters, on each side of a comparison
LEAST_REMAINING = 1 / 3  # of a model's information, for a second test without one opponent
COLUMNS = (
    "model", "attribute", "slice", "cut", "votes", "win_rate", "expected", "points", "detectable",
    "p_value", "p_adjusted",
)  # fmt: skip
_TINY = 1e-12


@dataclass(frozen=True)
class _Sides:
    """Every row of votes twice over, as each of its two models saw it."""

    model: Ints
    opponent: Ints
    count: Floats
    chance: Floats
    residual: Floats
    information: Floats
    clusters: dict[str, tuple[Ints, Ints]]
    """By name: a number for each row's cluster and model (or -1), and each number's model."""


@dataclass(frozen=True)
class _Slicing:
    """The sides as one attribute divides them. Arrays of results are models by slices."""

    sides: _Sides
    group: Ints
    place: Ints
    shape: tuple[int, int]

    def sum(self, values: Floats) -> Floats:
        """The total over votes of a value that is given for one vote of each row."""
        sums = np.bincount(self.place, self.sides.count * values, self.shape[0] * self.shape[1])
        return np.asarray(sums.reshape(self.shape), dtype=np.float64)

    def by_cluster(self, name: str, values: Floats) -> "sparse.csr_array[np.float64]":
        """The same totals with a row for each cluster and model, of the votes that have an id."""
        codes, models = self.sides.clusters[name]
        known = codes >= 0
        entries = (self.sides.count * values)[known], (codes[known], self.group[known])
        return sparse.csr_array(entries, shape=(len(models), self.shape[1]))

    def by_model(self, name: str, cells: "sparse.csr_array[np.float64]", values: Floats) -> Floats:
        """The sum over clusters of a value for each stored entry of ``cells``."""
        models = np.repeat(self.sides.clusters[name][1], np.diff(cells.indptr))
        size = self.shape[0] * self.shape[1]
        sums = np.bincount(models * self.shape[1] + cells.indices, values, size)
        return np.asarray(sums.reshape(self.shape), dtype=np.float64)


def slice_table(grouped: GroupedVotes, attributes: Sequence[Attribute]) -> pd.DataFrame:
    """A row for each model and slice that can be tested, with Bonferroni's correction by model."""
    if not attributes:
        return pd.DataFrame(columns=list(COLUMNS))
    sides = _sides(grouped, pooled_fit(grouped.votes))
    table = pd.concat([_test(grouped, sides, one) for one in attributes], ignore_index=True)
    tests = table.groupby("model")["tests"].transform("sum").to_numpy(float)
    errors = StandardErrors(table["se"].to_numpy(), table["df"].to_numpy())
    table["detectable"] = errors.margin(1 - grouped.alpha / tests) + ndtri(POWER) * errors.se
    table["p_adjusted"] = np.minimum(table["p_value"] * tests, 1)
    return table.sort_values("p_value", kind="stable", ignore_index=True)[list(COLUMNS)]


def _sides(grouped: GroupedVotes, fit: Fit) -> _Sides:
    votes, cells = grouped.votes, fit.cells
    # A cell has its two models in one order, whichever sides they were shown on.
    a, b, chance = (cells.by_row(x) for x in (cells.design.a, cells.design.b, fit.chance))
    model, size = np.concatenate([a, b]).astype(np.intp), len(votes.models)
    residual, clusters = np.where(a == votes.a, votes.score, 1 - votes.score) - chance, {}
    for name, codes in votes.clusters.items():
        ids = np.tile(codes, 2)
        numbers, keys = pd.factorize((ids * size + model)[ids >= 0])
        ids[ids >= 0] = numbers
        clusters[name] = ids, np.asarray(keys, dtype=np.intp) % size
    return _Sides(
        model,
        np.roll(model, len(a)),
        np.tile(votes.count, 2),
        np.concatenate([chance, 1 - chance]),
        np.concatenate([residual, -residual]),
        np.tile(chance * (1 - chance), 2),
        clusters,
    )


def _test(grouped: GroupedVotes, sides: _Sides, attribute: Attribute) -> pd.DataFrame:
    cut = _middle_cut(attribute)
    rows, labels = attribute.groups(cut)
    group, shape = np.tile(rows, 2), (len(grouped.votes.models), len(labels) + 1)
    slicing = _Slicing(sides, group, sides.model * shape[1] + group, shape)
    votes, expected = slicing.sum(np.ones(1)), slicing.sum(sides.chance)
    score, information = slicing.sum(sides.residual), slicing.sum(sides.information)
    tested = _large_enough(grouped, slicing, votes, infer_unit(grouped, attribute))
    errors = _errors(grouped, slicing, score, information)
    p_value = _p_values(slicing, score, information, errors, tested, grouped.alpha)
    slope = _contrast(score, information, _total(score), _total(information))[1]
    model, place = at = np.nonzero(tested)
    # Two slices that make up the whole are one test, seen from either side.
    mirrored = (tested.sum(axis=1) == 2) & (np.count_nonzero(votes, axis=1) == 2)
    rate, usual = (expected + score)[at] / votes[at], expected[at] / votes[at]
    return pd.DataFrame(
        {
            "model": grouped.votes.models[model],
            "attribute": attribute.name,
            "slice": pd.Index(labels)[place],
            "cut": np.nan if cut is None else np.where(place < 2, attribute.tops[cut], np.nan),
            "votes": votes[at].astype(int),
            "win_rate": rate,
            "expected": usual,
            "points": _points(rate, usual, votes[at], information[at]),
            "p_value": p_value[at],
            "se": POINTS * errors.se[at] / np.maximum(slope[at], _TINY),
            "df": errors.df[at],
            "tests": np.where(mirrored, 0.5, 1)[model],
        }
    )


def _middle_cut(attribute: Attribute) -> int | None:
    """Where a number is cut: as near its median as is allowed, so that no cut is searched for."""
    if not (bins := len(attribute.tops)):
        return None
    below = np.bincount(attribute.block, minlength=bins)[:bins].cumsum()
    return int(np.where(attribute.allowed, np.abs(below[:-1] - below[-1] / 2), np.inf).argmin())


def _large_enough(grouped: GroupedVotes, slicing: _Slicing, votes: Floats, unit: str) -> Bools:
    """Whether a model has enough votes, voters and units, both in a slice and outside it."""
    enough = np.minimum(votes, _total(votes) - votes) >= MIN_MODEL_VOTES
    enough[:, -1] = False  # the rows that are in no group
    least = {"voter": grouped.min_voters}
    least[unit] = max(MIN_UNITS, least.get(unit, 0))
    for name in least.keys() & slicing.sides.clusters.keys():
        cells = slicing.by_cluster(name, np.ones(1))
        spread = np.diff(cells.indptr)
        inside = slicing.by_model(name, cells, np.ones(cells.nnz))
        everywhere = np.bincount(slicing.sides.clusters[name][1], minlength=len(votes))[:, None]
        outside = everywhere - slicing.by_model(name, cells, np.repeat(spread == 1, spread) * 1.0)
        # Votes with no id stand for themselves only where they are most of the votes.
        unnamed = slicing.sum((slicing.sides.clusters[name][0] < 0).astype(np.float64))
        enough &= (inside >= least[name]) | (2 * unnamed > votes)
        enough &= (outside >= least[name]) | (
            2 * (_total(unnamed) - unnamed) > _total(votes) - votes
        )
    return np.asarray(enough)


def _errors(
    grouped: GroupedVotes, slicing: _Slicing, score: Floats, information: Floats
) -> StandardErrors:
    """The standard error of each contrast: that of single votes, plus what each clustering adds.

    Residuals are taken about each slice's own level, so that a real difference is not noise.
    """
    sides, share = slicing.sides, information / np.maximum(_total(information), _TINY)
    level = score / np.maximum(information, _TINY)
    residual = sides.residual - sides.information * level.ravel()[slicing.place]
    squares = slicing.sum(residual**2)
    # Ties make the scores underdispersed; the 2 keeps a run of ties uncertain.
    dispersion = (_total(slicing.sum(sides.residual**2)) + 2) / (_total(information) + 2)
    variance = np.maximum(_apart(squares, share), dispersion * _apart(information, share))
    noise = np.zeros_like(variance)
    for clustering in clusterings(grouped.votes)[0]:
        added, doubt = _clustered(slicing, clustering.name, residual, information, share)
        variance, noise = variance + added, noise + doubt
    df = np.clip(variance**2 / np.maximum(noise, _TINY), 1, MAX_DF)
    return StandardErrors(np.sqrt(variance), df)


def _clustered(
    slicing: _Slicing, name: str, residual: Floats, information: Floats, share: Floats
) -> tuple[Floats, Floats]:
    """The variance that one clustering adds to each contrast, and its term in Satterthwaite's sum.

    A slice of a few prompts says little about how prompts vary. So this is the larger of the
    contrast's own clustered variance, and what the model's tastes over all the slices imply.
    """
    known = slicing.sides.clusters[name][0] >= 0
    scores = slicing.by_cluster(name, residual)
    weights = slicing.by_cluster(name, slicing.sides.information)
    own_scores = slicing.sum(known * residual**2)
    own_weights = slicing.sum(known * slicing.sides.information**2)
    squares = slicing.by_model(name, weights, weights.data**2)
    # The part of a slice's variation that is left after its level is fitted: (G - 1) / G.
    effective = information**2 / np.maximum(squares, _TINY)
    left = np.clip(1 - 1 / np.maximum(effective, 1), 0, 1)
    seen = _total(slicing.by_model(name, scores, scores.data**2) - left * own_scores)
    taste = np.maximum(seen, 0) / np.maximum(_total(left * (squares - own_weights)), _TINY)
    loading = _products(slicing, name, weights, share) - _apart(own_weights, share)
    own = _products(slicing, name, scores, share) / np.maximum(left, 0.5)
    added = np.maximum(np.maximum(own - _apart(own_scores, share), taste * loading), 0)
    chance = np.maximum(loading, 0) * _total(own_scores) / np.maximum(_total(squares), _TINY)
    df = np.where(added > taste * loading, effective - 1, _total(left * effective))
    return added, (added + chance) ** 2 / np.maximum(df, 1)


def _products(
    slicing: _Slicing, name: str, cells: "sparse.csr_array[np.float64]", share: Floats
) -> Floats:
    """The sum over clusters of (total in the slice - share * total in all the slices) squared."""
    whole: Floats = np.repeat(cells.sum(axis=1), np.diff(cells.indptr))
    inside, crossed = (slicing.by_model(name, cells, cells.data * x) for x in (cells.data, whole))
    return inside - 2 * share * crossed + share**2 * _total(crossed)


def _p_values(
    slicing: _Slicing,
    score: Floats,
    information: Floats,
    errors: StandardErrors,
    tested: Bools,
    alpha: float,
) -> Floats:
    """Two-sided. Where one model surely moves, the others must move without their votes against it.

    Otherwise a model that is weak at code would make every opponent look strong at it.
    """
    sides, size = slicing.sides, slicing.shape[0]
    contrast, slope = _contrast(score, information, _total(score), _total(information))
    p_value = np.where(tested, errors.p_values(contrast), 1)
    mover = p_value.argmin(axis=0)
    pairs = sides.model * size + sides.opponent
    kept = sides.opponent != mover[slicing.group]

    def without_mover(values: Floats) -> tuple[Floats, Floats]:
        by_pair = np.bincount(pairs, sides.count * values, size**2).reshape(size, size)
        return slicing.sum(kept * values), by_pair.sum(axis=1, keepdims=True) - by_pair[:, mover]

    (inside, whole), (weight, whole_weight) = map(
        without_mover, (sides.residual, sides.information)
    )
    second, second_slope = _contrast(inside, weight, whole, whole_weight)
    remaining = second_slope / np.maximum(slope, _TINY)
    again = (p_value.min(axis=0) * tested.sum(axis=1)[mover] <= alpha) & (
        remaining >= LEAST_REMAINING
    )
    scaled = second * (second * contrast > 0) / np.sqrt(np.maximum(remaining, _TINY))
    return np.where(again, np.maximum(p_value, errors.p_values(scaled)), p_value)


def _contrast(
    score: Floats, information: Floats, whole_score: Floats, whole_information: Floats
) -> tuple[Floats, Floats]:
    """A slice's score beyond its share of the whole, and how fast that grows with a difference."""
    share = information / np.maximum(whole_information, _TINY)
    return score - share * whole_score, information * (1 - share)


def _points(rate: Floats, expected: Floats, votes: Floats, information: Floats) -> Floats:
    """About how far the rating must move to give this win rate. Half a tie keeps it finite."""
    won, usual = (logit((votes * x + 0.25) / (votes + 0.5)) for x in (rate, expected))
    # Against a mix of opponents, the win rate moves more slowly than against their average.
    mix = votes * expected * (1 - expected) / np.maximum(information, _TINY)
    return np.asarray(POINTS * (won - usual) * mix)


def _apart(squares: Floats, share: Floats) -> Floats:
    """The variance of a contrast of independent parts, given theirs by slice."""
    return (1 - share) ** 2 * squares + share**2 * (_total(squares) - squares)


def _total(values: Floats) -> Floats:
    return np.asarray(values.sum(axis=1, keepdims=True))
