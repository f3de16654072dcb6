"""The test of whether an LLM judge's board differs from people's, on the items that both saw.

A judge that is only more decisive than people stretches every gap by one factor. So the boards
differ only if no factor within bounds reconciles them, as in Anderson and Rubin's (1949) test.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import fdtrc

from ratings._assist.judged_items import JudgedItems
from ratings._data.encode import Votes, subset
from ratings._inference.clusters import Clustering, clusterings
from ratings._inference.covariance import MIN_MODEL_VOTES, Covariance
from ratings._inference.joint_covariance import joint_covariance, mapped, vote_scores
from ratings._inference.pooled_variance import pooled_variances
from ratings._inference.sandwich import model_floor
from ratings._likelihood.fit import Fit, inverse, pooled_fit, with_scores
from ratings._scale import POINTS, Floats, Ints

STRETCHES = np.geomspace(1 / 4, 8, 176)
TOLERANCE = 5 / POINTS  # a stretch is never quite even, which enough votes would show
MOST_NAMED = 10


@dataclass(frozen=True)
class BoardComparison:
    """How a judge's ratings stand to people's. With under two models to test, that is unknown."""

    correlation: float  # of the two residuals on one item
    untested: list[Hashable]  # models with too few shared votes, or cut off from the rest
    p_value: float = np.nan
    overrated: tuple[Hashable, ...] = ()
    underrated: tuple[Hashable, ...] = ()
    largest_difference: float = np.nan  # in points, the most that any model's interval allows
    best: Hashable | None = None
    people_best: Hashable | None = None
    regret: float = np.nan  # the points by which people put their best ahead of the judge's


def compare_boards(votes: Votes, items: JudgedItems, confidence_level: float) -> BoardComparison:
    """Fit people's votes, and the same battles as the judge decided them, and compare the two."""
    shared, item = subset(votes, items.shared), items.of_vote[items.shared]
    people = pooled_fit(shared)
    judge = with_scores(people, items.score[item])
    enough = shared.by_model(shared.count) >= MIN_MODEL_VOTES
    tested = np.flatnonzero(enough & (people.component == 0))
    untested = votes.models.difference(shared.models[tested], sort=False).tolist()
    if len(tested) < 2:
        return BoardComparison(_correlation(people, judge), untested)
    names, size = shared.models[tested].tolist(), len(tested)
    centre = np.eye(len(people.params))[tested]
    centre -= centre.mean(axis=0)
    both = block_diag(centre, centre)
    covariance = mapped(_covariance(people, judge, item), lambda matrix: both @ matrix @ both.T)
    theirs, its = centre @ people.params, centre @ judge.params
    difference = its / STRETCHES[:, None] - theirs
    usual = centre @ (people.inverse_hessian + judge.inverse_hessian / 4) @ centre.T
    precision = inverse(usual, np.full((size, size), 1 / size))
    p_value, misfit = _test(difference, precision, covariance, size - 1)
    closest = int(misfit.argmin())
    errors = covariance.errors(lambda matrix: _by_stretch(matrix, np.diagonal)[closest])
    reach = np.abs(difference[closest]) + errors.margin(confidence_level)
    odd = list(_odd_models(difference, precision, covariance, 1 - confidence_level))
    return BoardComparison(
        _correlation(people, judge),
        untested,
        p_value,
        tuple(names[model] for model, higher in odd if higher),
        tuple(names[model] for model, higher in odd if not higher),
        POINTS * float(reach.max()) * size / (size - 1),  # against the mean of the others
        names[its.argmax()],
        names[theirs.argmax()],
        POINTS * float(theirs.max() - theirs[its.argmax()]),
    )


def _by_stretch(matrix: Floats, part: Callable[[Floats], Any]) -> Floats:
    """A linear ``part`` of the covariance of the difference, for each stretch in turn."""
    size = len(matrix) // 2
    blocks = matrix[:size, :size], matrix[:size, size:], matrix[size:, size:]
    factors = np.column_stack([STRETCHES**0, -2 / STRETCHES, STRETCHES**-2])
    return np.asarray(np.maximum(factors @ np.array([part(block) for block in blocks]), 1e-12))


def _test(
    difference: Floats, precision: Floats, covariance: Covariance, directions: int
) -> tuple[float, Floats]:
    """The p-value of the stretch that fits best, and each stretch's chi-square.

    ``difference`` is stretches by models. Its sum of squares is scaled by one clustered variance
    for all directions (Rao and Scott, 1981), which a few voters or prompts can estimate.
    """
    errors = covariance.errors(lambda m: _by_stretch(m, lambda block: (precision * block).sum()))
    variance = (errors.se**2 + TOLERANCE**2 * precision.trace()) / directions
    misfit = np.maximum(((difference @ precision) * difference).sum(axis=1), 0) / variance
    least, df = misfit.min(), directions * errors.df[misfit.argmin()]
    # Choosing the stretch uses up one direction, unless it stops at a bound.
    tails = [fdtrc(k, df, least / k) if k else least < 1e-2 for k in (directions - 1, directions)]
    return float(np.mean(tails)), misfit


def _odd_models(
    difference: Floats, precision: Floats, covariance: Covariance, alpha: float
) -> Iterator[tuple[int, bool]]:
    """The fewest models that explain a difference, each with whether the judge rates it higher.

    The one without which the rest fit best is set aside, again and again until they do fit.
    """
    size = len(precision)
    for directions in range(size - 1, max(size - 1 - MOST_NAMED, 0), -1):
        p_value, misfit = _test(difference, precision, covariance, directions)
        if p_value >= alpha:
            return
        pull, own = difference @ precision, precision.diagonal()
        explained = np.divide(pull**2, own, out=np.zeros_like(pull), where=own > 1e-9)
        left = misfit[:, None] * (1 - explained / (pull * difference).sum(axis=1, keepdims=True))
        # Of two explanations that fit alike, that with less of a stretch is the plainer.
        stretch, model = np.divmod((left + 2 * np.log(STRETCHES[:, None]) ** 2).argmin(), size)
        yield int(model), bool(pull[stretch, model] > 0)
        precision = precision - np.outer(precision[model], precision[model]) / own[model]


def _correlation(people: Fit, judge: Fit) -> float:
    count, own, other = people.votes.count, people.residual, judge.residual
    spread = np.sqrt((count @ own**2) * (count @ other**2))
    return float(count @ (own * other) / spread) if spread > 1e-9 else 0.0


def _clusterings(votes: Votes, item: Ints) -> list[Clustering]:
    """Voters and prompts, with items in the place of prompts that are unknown or too few."""
    groups = clusterings(votes)[0]
    if all(group.name != "prompt" for group in groups):
        groups += clusterings(replace(votes, clusters={"item": item}))[0]
    return groups


def _covariance(people: Fit, judge: Fit, item: Ints) -> Covariance:
    """Of people's ratings and then the judge's."""
    groups, size = _clusterings(people.votes, item), len(people.params)
    parts = [(fit.influence, vote_scores(fit)) for fit in (people, judge)]
    joint = joint_covariance(parts, people.votes.count, groups)
    # A one-sided record has no residuals, and is no more certain for that.
    floor = np.concatenate([model_floor(fit).diagonal() for fit in (people, judge)])
    lacking = np.diag(np.maximum(floor - 2 * joint.single.diagonal(), 0))
    voters = pooled_variances(people, [group for group in groups if group.name == "voter"])
    pooled = {
        name: replace(own, loading=block_diag(own.loading, np.zeros((size, size))))
        for name, own in voters.items()
    }
    return replace(mapped(joint, lambda matrix: matrix + lacking), pooled=pooled)
