"""The graded fit: ratings from how much better each winner was, and from ties as a grade.

An unused strength gets no cut point, and without ties the first is zero. A win with no strength
counts as a win of any strength, and a strong win is still one vote. Where no maximum exists, each
model's record gets one more vote, spread evenly over the grades, and a note says so.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ratings._data.design import CollapsedVotes, Design, components
from ratings._data.encode import B_WINS, TIE, Votes
from ratings._errors import RatingsError
from ratings._likelihood.cumulative_logit import CumulativeLogit, edge_signs, win_share
from ratings._likelihood.fit import Fit, identified_cells, inverse, pooled_fit
from ratings._note import Note
from ratings._scale import Floats, Ints
from ratings._text import counted


@dataclass(frozen=True, kw_only=True)
class GradedFit(Fit):
    """A fit of the cumulative logit model. Any prior is folded into ``shares``."""

    likelihood: CumulativeLogit
    shares: "sparse.csr_array[np.float64]"  # rows by the likelihood's kinds of vote
    with_cuts: Floats  # ``params``, then the free cut points

    @cached_property
    def chance(self) -> Floats:
        return win_share(self.cells.design.log_odds(self.params), min(self.cut_points.values()))

    @cached_property
    def slope(self) -> Floats:
        curvature, by_cell = self.likelihood.curvature(self.with_cuts), self.likelihood.by_cell
        return by_cell(self._mass * curvature) / by_cell(self._mass)

    @cached_property
    def residual(self) -> Floats:
        lead = self.likelihood.scores(self.with_cuts)[0]
        return np.asarray(self.votes.weight * (self.shares @ lead))

    @cached_property
    def cut_scores(self) -> Floats:
        cuts = self.likelihood.scores(self.with_cuts)[1]
        return np.asarray(self.votes.weight * (self.shares @ cuts.T).T)

    @cached_property
    def influence(self) -> Floats:
        hessian = self.information(self.votes.count * self.votes.weight)
        return inverse(hessian, self.likelihood.null_space(self.component))[: len(self.params)]

    def information(self, mass: Floats) -> Floats:
        return self.likelihood.information(self.with_cuts, np.asarray(mass @ self.shares))

    @cached_property
    def loss(self) -> float:
        return self.likelihood.loss(self.with_cuts, self._mass)

    def least_loss(self, design: Design) -> float | None:
        likelihood = replace(self.likelihood, design=design)
        params = likelihood.maximise(self._mass, components(design))
        return None if params is None else likelihood.loss(params, self._mass)

    @cached_property
    def _mass(self) -> Floats:
        return np.asarray((self.votes.count * self.votes.weight) @ self.shares)


def fit_votes(votes: Votes, *, position: bool = False) -> Fit:
    """The graded fit if the votes were encoded with strengths, and otherwise the plain one.

    Only the grades that some vote uses get a cut point, so none lies on a boundary.
    """
    if votes.strength is None:
        return pooled_fit(votes, position=position)
    strengths = np.unique(votes.strength[votes.strength > 0]).tolist() or [1]
    signs = edge_signs(len(strengths), has_ties=bool((votes.outcome >= TIE).any()))
    if not signs.size:  # with one kind of win and no ties, the model is Bradley-Terry
        return replace(pooled_fit(votes, position=position), cut_points={strengths[0]: 0.0})
    cells, component, notes = identified_cells(votes, position=position)
    low, high = _edges(votes, votes.strength, strengths)
    mass = votes.count * votes.weight
    likelihood, shares = _kinds(cells, signs, low[:, None], high[:, None], np.ones((len(low), 1)))
    if (found := likelihood.maximise(np.asarray(mass @ shares), component)) is None:
        likelihood, shares = _with_prior(votes, cells, signs, low, high)
        # A maximum now exists.
        found = likelihood.maximise(np.asarray(mass @ shares), component, steps=500)
        notes.append(_PRIOR)
    if found is None:
        raise RatingsError(
            "The graded ratings could not be fitted. Look for extreme weights or control values, "
            "or count each vote by its direction alone.",
            code="fit_failed",
        )
    params, cuts = np.split(found, [cells.design.n_params])
    return GradedFit(
        votes,
        cells,
        component,
        params,
        tuple(notes),
        dict(zip(strengths, (signs @ cuts)[-1 - len(strengths) : -1].tolist(), strict=True)),
        likelihood=likelihood,
        shares=shares,
        with_cuts=found,
    )


def strength_notes(votes: Votes) -> list[Note]:
    """What a graded fit does with wins that have no strength."""
    if votes.strength is None:
        return []
    if not votes.strength.any():
        fact = "No vote says how much better the winner was, so the only grades are win and tie."
        return [Note(fact, code="no_strengths")]
    if not (unknown := votes.count @ ((votes.outcome < TIE) & (votes.strength == 0))):
        return []
    fact = f"{counted(unknown, 'win')} with no strength counted as a win of any strength."
    return [Note(fact, code="wins_without_strength", votes=int(unknown))]


_PRIOR = Note(
    "Some results are too one-sided to measure, so a weak prior keeps the graded ratings finite. "
    "The sizes of the widest gaps are only a guess.",
    code="one_sided_grades",
)


def _edges(votes: Votes, strength: Ints, used: list[int]) -> tuple[Ints, Ints]:
    """The two edges between which each vote lies, seen from its cell's model a."""
    middle, last, tied = len(used), 2 * len(used) + 1, votes.outcome >= TIE
    low = np.where(tied, middle, middle + 1 + np.searchsorted(used, strength))
    high = np.where(tied | (strength > 0), low + 1, last)
    mirrored = (votes.outcome == B_WINS) != (votes.a > votes.b)
    return np.where(mirrored, last - high, low), np.where(mirrored, last - low, high)


def _kinds(
    cells: CollapsedVotes, signs: Floats, low: Ints, high: Ints, share: Floats
) -> tuple[CumulativeLogit, "sparse.csr_array[np.float64]"]:
    """The likelihood of the distinct kinds of vote, and each row's share in each kind.

    The arrays are rows by the parts into which each row is divided.
    """
    shape = len(cells.design.a), len(signs), len(signs)
    keys = np.ravel_multi_index((cells.cell[:, None], low, high), shape)
    kinds, kind = np.unique(keys.ravel(), return_inverse=True)
    starts = np.arange(0, share.size + 1, share.shape[1])
    shares = sparse.csr_array((share.ravel(), kind, starts), dtype=np.float64)
    return CumulativeLogit(cells.design, signs, *np.unravel_index(kinds, shape)), shares


def _with_prior(
    votes: Votes, cells: CollapsedVotes, signs: Floats, low: Ints, high: Ints
) -> tuple[CumulativeLogit, "sparse.csr_array[np.float64]"]:
    """``_kinds`` as if each model's record held one more vote, spread evenly over the grades."""
    record = votes.by_model(votes.count)
    prior = 1 / (1 + np.minimum(record[votes.a], record[votes.b]))
    # Without ties, the two middle edges coincide.
    grades = np.tile(np.flatnonzero(np.diff(signs, axis=0).any(axis=1)), (len(low), 1))
    spread = np.repeat(prior[:, None] / grades.shape[1], grades.shape[1], axis=1)
    parts = (low, grades), (high, grades + 1), (1 - prior, spread)
    return _kinds(cells, signs, *(np.column_stack(part) for part in parts))
