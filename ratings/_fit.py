"""The pooled Bradley-Terry fit: plain maximum likelihood wherever it exists."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.special import expit

from ratings._design import Cells, Design, collapse, components, identified, with_features
from ratings._encode import Votes
from ratings._errors import RatingsError
from ratings._newton import maximise, pinned
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._words import listed


@dataclass(frozen=True)
class Fit:
    """``params`` maximise the likelihood of ``cells.score``, into which any prior is folded."""

    votes: Votes
    cells: Cells
    component: Ints
    params: Floats
    notes: tuple[Note, ...]

    @cached_property
    def chance(self) -> Floats:
        """Per cell, model a's expected score."""
        return expit(self.cells.design.log_odds(self.params))

    @cached_property
    def residual(self) -> Floats:
        """Per row, the weighted surprise of one of its votes."""
        return self.votes.weight * (self.cells.score - self.cells.by_row(self.chance))

    @cached_property
    def inverse_hessian(self) -> Floats:
        """Turns a sum of scores into a change of parameters that keeps each component's mean."""
        design, total = self.cells.design, self.cells.sum(self.votes.count * self.votes.weight)
        gauge = design.gauge(self.component)
        hessian = design.gram(total * self.chance * (1 - self.chance))
        return np.asarray(np.linalg.solve(pinned(hessian, gauge), np.eye(len(gauge)) - gauge))


def pooled_fit(votes: Votes, *, position: bool = False) -> Fit:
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
    mass = votes.count * votes.weight
    component = components(cells.design)
    kept = identified(cells.design, cells.sum(mass), component)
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
    cells = with_features(cells, kept)
    params, cells, cautions = _by_tiers(votes, cells, mass, component) or _softened(
        cells, mass, component
    )
    return Fit(votes, cells, component, params, (*notes, *cautions))


def unchained(votes: Votes) -> Bools:
    """Pairs with no chain of wins or ties from either to the other: only a prior orders them."""
    beat = np.zeros((len(votes.models),) * 2)
    score = votes.score
    beat[votes.a[score > 0], votes.b[score > 0]] = beat[votes.b[score < 1], votes.a[score < 1]] = 1
    apart = np.isinf(shortest_path(sparse.csr_array(beat), unweighted=True))
    return np.asarray(apart & apart.T)


def _by_tiers(
    votes: Votes, cells: Cells, mass: Floats, component: Ints
) -> tuple[Floats, Cells, list[Note]] | None:
    """Maximum likelihood within each tier, and a weak prior only on the gaps between tiers.

    A tier is a set of models linked by wins in both directions; exactly the gaps within one have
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
    ladder = Design(n_tiers, tier[design.a[across]], tier[design.b[across]], design.x[:0, across])
    owner = np.empty(n_tiers, dtype=np.intp)
    owner[tier] = component
    wins = _with_one_tie(ladder, wins[across], total[across], cells.sum(votes.count)[across])
    heights = maximise(ladder, wins, total[across], owner, offset=design.log_odds(params)[across])
    if heights is None:
        return None
    params[: design.n_models] += heights[tier]
    params -= design.gauge(component) @ params
    # Votes across tiers now score what the fit expects, so they pull on no gap within a tier.
    expected = expit(design.log_odds(params))[cells.cell]
    score = np.where(across[cells.cell], expected, cells.score)
    return params, replace(cells, score=score), [_one_sided_note(votes, beat)]


def _with_one_tie(ladder: Design, wins: Floats, total: Floats, count: Floats) -> Floats:
    """Wins as if a tier's one-sided record held one more vote, a tie."""
    met = ladder.by_pair(count)
    record = met.sum(axis=0) + met.sum(axis=1)
    votes = np.minimum(record[ladder.a], record[ladder.b])
    return np.asarray((wins * votes + total / 2) / (votes + 1))


def _softened(cells: Cells, mass: Floats, component: Ints) -> tuple[Floats, Cells, list[Note]]:
    """The last resort: one tie for each free parameter, spread over all the votes."""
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
