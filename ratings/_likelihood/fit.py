"""The pooled Bradley-Terry fit: plain maximum likelihood wherever it exists.

It exists within a tier: a set of models linked by wins or ties in both directions (Ford, 1957).
With the gaps within tiers held fixed, those between tiers are fitted as if each one-sided record
held one more vote, a tie. Weights are relative, and the table's tallies ignore them. No position
effect is fitted if ``sides_recorded`` is false in any row, or in the frame's ``attrs``.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.special import expit

from ratings._data.design import (
    CollapsedVotes,
    Design,
    collapse,
    components,
    identified,
    with_features,
)
from ratings._data.encode import Votes
from ratings._errors import RatingsError
from ratings._likelihood.newton import maximise, neg_log_likelihood, nonsingular
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._text import listed


@dataclass(frozen=True)
class Fit:
    """A maximum-likelihood fit to ``cells.score``, into which any prior is folded.

    Intervals need only its per-vote scores (``residual`` and ``cut_scores``) and what follows from
    its ``information``, so a subclass with another likelihood gets them too.
    """

    votes: Votes
    cells: CollapsedVotes
    component: Ints
    params: Floats
    notes: tuple[Note, ...]
    cut_points: Mapping[int, float] = field(default_factory=dict)  # by strength, if graded

    @cached_property
    def chance(self) -> Floats:
        """Per cell, model a's expected score."""
        return expit(self.cells.design.log_odds(self.params))

    @cached_property
    def slope(self) -> Floats:
        """Per cell, how much a vote's expected residual grows with the true log-odds."""
        return self.chance * (1 - self.chance)

    @cached_property
    def residual(self) -> Floats:
        """Per row, the weighted residual of one of its votes: observed less expected score."""
        return self.votes.weight * (self.cells.score - self.cells.by_row(self.chance))

    @cached_property
    def cut_scores(self) -> Floats:
        """As ``residual``, for each cut point that was fitted: cut points by rows."""
        return np.empty((0, len(self.votes.row)))

    def information(self, mass: Floats) -> Floats:
        """The Hessian for rows of this weight, over ``params`` and then any fitted cut points."""
        return self.cells.design.gram(self.cells.sum(mass) * self.chance * (1 - self.chance))

    @cached_property
    def inverse_hessian(self) -> Floats:
        """The inverse of the Hessian of ``params``, with any cut points held fixed."""
        size, hessian = len(self.params), self.information(self.votes.count * self.votes.weight)
        return inverse(hessian[:size, :size], self.cells.design.null_space(self.component))

    @cached_property
    def influence(self) -> Floats:
        """How far ``params`` move for a change in the summed scores, cut points' included."""
        return self.inverse_hessian

    @cached_property
    def loss(self) -> float:
        """The negative log-likelihood."""
        return neg_log_likelihood(self.cells.design.log_odds(self.params), *self._record)

    def least_loss(self, design: Design) -> float | None:
        """The ``loss`` of the best fit of another design to the same cells, if there is one."""
        params = maximise(design, *self._record, components(design))
        return (
            None if params is None else neg_log_likelihood(design.log_odds(params), *self._record)
        )

    @cached_property
    def _record(self) -> tuple[Floats, Floats]:
        """Per cell, the weight of model a's wins and of all the votes."""
        mass = self.votes.count * self.votes.weight
        return self.cells.sum(mass * self.cells.score), self.cells.sum(mass)


def inverse(hessian: Floats, null_space: Floats) -> Floats:
    """The generalised inverse of a Hessian that keeps each component's mean strength."""
    return np.asarray(
        np.linalg.solve(nonsingular(hessian, null_space), np.eye(len(null_space)) - null_space)
    )


def pooled_fit(votes: Votes, *, position: bool = False) -> Fit:
    """Fit all the votes together, each by its direction alone."""
    cells, component, notes = identified_cells(votes, position=position)
    return _fitted(votes, cells, component, notes)


def with_scores(fit: Fit, score: Floats) -> Fit:
    """A fit to the same battles with other outcomes: per row, the score of its cell's model a."""
    return _fitted(fit.votes, replace(fit.cells, score=score), fit.component, [])


def _fitted(votes: Votes, cells: CollapsedVotes, component: Ints, notes: list[Note]) -> Fit:
    mass = votes.count * votes.weight
    params, cells, cautions = _by_tiers(votes, cells, mass, component) or _with_prior(
        cells, mass, component
    )
    return Fit(votes, cells, component, params, (*notes, *cautions))


def identified_cells(votes: Votes, *, position: bool) -> tuple[CollapsedVotes, Ints, list[Note]]:
    """The cells and each model's component, without the controls that cannot be identified."""
    constant = [name for name, values in votes.controls.items() if values.min() == values.max()]
    notes = [
        Note(
            f"Dropped the control {name!r}: it is the same in every vote.",
            code="constant_control",
            control=name,
        )
        for name in constant
    ]
    varying = {name: values for name, values in votes.controls.items() if name not in constant}
    cells = collapse(replace(votes, controls=varying), position=position)
    component = components(cells.design)
    kept = identified(cells.design, cells.sum(votes.count * votes.weight), component)
    notes += [
        Note(
            f"Dropped the {name!r} effect: these votes cannot tell it apart from the models "
            "and the other controls.",
            code="collinear_control",
            control=name,
        )
        for feature, name in enumerate(cells.features)
        if feature not in kept
    ]
    return with_features(cells, kept), component, notes


def unordered_pairs(votes: Votes) -> Bools:
    """Pairs with no chain of wins or ties from either to the other: only a prior orders them."""
    beat = np.zeros((len(votes.models),) * 2)
    score = votes.score
    beat[votes.a[score > 0], votes.b[score > 0]] = beat[votes.b[score < 1], votes.a[score < 1]] = 1
    apart = np.isinf(shortest_path(sparse.csr_array(beat), unweighted=True))
    return np.asarray(apart & apart.T)


def _by_tiers(
    votes: Votes, cells: CollapsedVotes, mass: Floats, component: Ints
) -> tuple[Floats, CollapsedVotes, list[Note]] | None:
    """The fit under separation: maximum likelihood within tiers, a weak prior between them.

    A tier is a strongly connected component of the graph of wins; exactly the gaps within one have
    finite estimates (Ford, 1957).
    """
    design, total, wins = cells.design, cells.sum(mass), cells.sum(mass * cells.score)
    beat = design.by_pair(wins) + design.by_pair(total - wins).T > 0
    graph = sparse.csr_array(beat.astype(np.float64))
    n_tiers, labels = connected_components(graph, connection="strong")
    if n_tiers == component.max() + 1:
        params = maximise(design, wins, total, component)
        return None if params is None else (params, cells, [])
    tier = labels.astype(np.intp)
    across = tier[design.a] != tier[design.b]
    if len(identified(design, total * ~across, tier)) < len(design.x):
        return None
    params = maximise(design, wins * ~across, total * ~across, tier)
    if params is None:
        return None
    tier_design = Design(
        n_tiers, tier[design.a[across]], tier[design.b[across]], design.x[:0, across]
    )
    tier_component = np.empty(n_tiers, dtype=np.intp)
    tier_component[tier] = component
    wins = _with_one_tie(tier_design, wins[across], total[across], cells.sum(votes.count)[across])
    tier_strength = maximise(
        tier_design, wins, total[across], tier_component, offset=design.log_odds(params)[across]
    )
    if tier_strength is None:
        return None
    params[: design.n_models] += tier_strength[tier]
    params -= design.null_space(component) @ params
    # Votes across tiers now score what the fit expects, so they move no gap within a tier.
    expected = expit(design.log_odds(params))[cells.cell]
    score = np.where(across[cells.cell], expected, cells.score)
    return params, replace(cells, score=score), [_one_sided_note(votes, beat)]


def _with_one_tie(tier_design: Design, wins: Floats, total: Floats, count: Floats) -> Floats:
    """Wins with the prior added: one pseudo-vote, a tie, in a tier's one-sided record."""
    met = tier_design.by_pair(count)
    record = met.sum(axis=0) + met.sum(axis=1)
    votes = np.minimum(record[tier_design.a], record[tier_design.b])
    return np.asarray((wins * votes + total / 2) / (votes + 1))


def _with_prior(
    cells: CollapsedVotes, mass: Floats, component: Ints
) -> tuple[Floats, CollapsedVotes, list[Note]]:
    """The fallback fit, with a prior of one tie per free parameter, spread over all the votes."""
    ties = cells.design.n_params - component.max() - 1
    score = cells.score + (0.5 - cells.score) * ties / (mass.sum() + ties)
    wins, total = cells.sum(mass * score), cells.sum(mass)
    params = maximise(cells.design, wins, total, component, steps=500)  # a maximum now exists
    if params is None:
        raise RatingsError(
            "The ratings could not be fitted. Look for extreme weights or control values, "
            "or fit with fewer controls.",
            code="fit_failed",
        )
    note = Note(
        "Some results are predicted perfectly, so a weak prior keeps the ratings and effects "
        "finite. Their sizes are rough; collect more votes or use fewer controls.",
        code="perfect_prediction",
    )
    return params, replace(cells, score=score), [note]


def _one_sided_note(votes: Votes, beat: Bools) -> Note:
    won, lost = beat.any(axis=1), beat.any(axis=0)
    unbeaten, winless = (votes.models[np.flatnonzero(at)] for at in (won & ~lost, lost & ~won))
    records = [
        f"{listed(models)} {verb} every vote"
        for models, verb in ((unbeaten, "won"), (winless, "lost"))
        if len(models)
    ]
    cause = "; ".join(records) or "One set of models won every vote against another"
    return Note(
        f"{cause}. A weak prior keeps the gap finite, so its size is only a guess.",
        code="one_sided_record",
        unbeaten=unbeaten,
        winless=winless,
    )
