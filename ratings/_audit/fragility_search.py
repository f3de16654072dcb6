"""A greedy search for few votes, or few voters, whose removal changes first place.

Influence on the leader's gap to a rival proposes what to remove (Broderick, Giordano and Meager,
2020). Each proposal is confirmed by a refit.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit

from ratings._data.encode import A_WINS, B_WINS, TIE, Votes
from ratings._likelihood.fit import Fit, pooled_fit
from ratings._scale import Floats, Ints

TIE_TOLERANCE = 1e-6  # log-odds within which two models share a place
RIVALS_ESTIMATED, RIVALS_SEARCHED, BUSIEST_TRIED, MAX_ROUNDS = 20, 3, 5, 60


@dataclass(frozen=True)
class Removal:
    """How many of each unit to remove, and who is first afterwards."""

    taken: Floats
    first: int


def kinds_of_vote(votes: Votes) -> tuple[Votes, Ints]:
    """Collapse votes to a row per pair and result, winner as side A; and each vote's row."""
    size, tied = len(votes.models), votes.outcome >= TIE
    swap = np.where(tied, votes.a > votes.b, votes.outcome == B_WINS)
    pair = np.where(swap, votes.b * size + votes.a, votes.a * size + votes.b)
    key = 2 * pair + tied
    seen = np.bincount(key) > 0
    kind = (np.cumsum(seen) - 1)[key]
    pair, tie = np.divmod(np.flatnonzero(seen), 2)
    count = np.bincount(kind, votes.count).astype(np.float64)
    a, b, rows = pair // size, pair % size, np.arange(len(pair))
    outcome = np.where(tie, TIE, A_WINS)
    return Votes(votes.models, a, b, outcome, count, np.ones(len(a)), {}, {}, rows), kind


@dataclass(frozen=True)
class RemovalSearch:
    """The search over units (votes or voters) that can be removed.

    ``units`` says how many votes of each kind a unit holds, and ``supply`` how many of each unit
    there are.
    """

    fit: Fit  # to the kinds of vote
    leader: int
    units: "sparse.csr_array[np.float64]"
    supply: Floats

    def fewest(self) -> Removal | None:
        # Influence understates a unit that holds much of the evidence, so try those outright.
        for unit in np.argsort(-self.units.sum(axis=1), kind="stable")[:BUSIEST_TRIED]:
            if single := self._confirmed((np.arange(len(self.supply)) == unit).astype(float)):
                return single
        found = [removal for rival in self._rivals() if (removal := self._against(rival))]
        return min(found, key=lambda removal: removal.taken.sum(), default=None)

    def _rivals(self) -> list[int]:
        fit, leader, inverse = self.fit, self.leader, self.fit.inverse_hessian
        rivals = np.flatnonzero(fit.component == fit.component[leader])
        rivals = rivals[rivals != leader]
        variance = inverse[leader, leader] + inverse.diagonal() - 2 * inverse[leader]
        distance = (fit.params[leader] - fit.params[rivals]) / np.sqrt(variance[rivals])
        near = rivals[np.argsort(distance, kind="stable")[:RIVALS_ESTIMATED]].tolist()

        def estimate(rival: int) -> float:
            order, amounts, enough = self._proposal(fit, rival, self.supply, 1)
            return float(amounts.sum()) if enough and len(order) else np.inf

        return sorted(near, key=estimate)[:RIVALS_SEARCHED]

    def _proposal(
        self, fit: Fit, rival: int, left: Floats, share: float
    ) -> tuple[Ints, Floats, bool]:
        """Units and amounts, strongest first, to close a share of the gap; and whether they do."""
        kinds, inverse = self.fit.votes, fit.inverse_hessian
        direction = inverse[self.leader] - inverse[rival]
        residual = kinds.score - expit(fit.params[kinds.a] - fit.params[kinds.b])
        influence = self.units @ (residual * (direction[kinds.a] - direction[kinds.b]))
        order = np.flatnonzero((influence > 1e-15) & (left > 0))
        order = order[np.argsort(-influence[order], kind="stable")]
        goal = share * max(fit.params[self.leader] - fit.params[rival], TIE_TOLERANCE)
        closed = influence[order] * left[order]
        needed = np.ceil((goal - (np.cumsum(closed) - closed)) / influence[order])
        amounts = np.clip(needed, 0, left[order])
        return order[amounts > 0], amounts[amounts > 0], bool(closed.sum() >= goal)

    def _against(self, rival: int) -> Removal | None:
        """Close half the gap at a time, since influence changes as votes go."""
        fit, taken = self.fit, np.zeros(len(self.supply))
        for _ in range(MAX_ROUNDS):
            order, amounts, _ = self._proposal(fit, rival, self.supply - taken, 0.5)
            number = int(amounts.sum())
            while number:
                after = self._refit(_with_first(taken, order, amounts, number))
                if after and after.component[rival] == after.component[self.leader]:
                    break
                number //= 2  # that much would leave the two with nothing to compare them by
            if not number or after is None:
                return None
            if self._first(after) is not None:
                return self._trimmed(taken, order, amounts, number)
            fit, taken = after, _with_first(taken, order, amounts, number)
        return None

    def _trimmed(self, taken: Floats, order: Ints, amounts: Floats, enough: int) -> Removal | None:
        """The shortest start of a proposal that still changes the leader, by bisection."""
        too_few = 0
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            if self._confirmed(_with_first(taken, order, amounts, middle)):
                enough = middle
            else:
                too_few = middle
        return self._confirmed(_with_first(taken, order, amounts, enough))

    def _refit(self, taken: Floats) -> Fit | None:
        count = self.fit.votes.count - self.units.T @ taken
        kept = replace(self.fit.votes, count=count).take(count > 0)
        return pooled_fit(kept) if len(kept.count) else None

    def _first(self, fit: Fit) -> int | None:
        """The model that has overtaken the leader, if any."""
        strength = np.where(fit.component == fit.component[self.leader], fit.params, -np.inf)
        return (
            int(strength.argmax())
            if strength.max() > strength[self.leader] + TIE_TOLERANCE
            else None
        )

    def _confirmed(self, taken: Floats) -> Removal | None:
        fit = self._refit(taken)
        first = self._first(fit) if fit else None
        return None if first is None else Removal(taken, first)


def _with_first(taken: Floats, order: Ints, amounts: Floats, number: int) -> Floats:
    """``taken`` plus the first ``number`` of a proposal."""
    more = taken.copy()
    more[order] += np.clip(number - (np.cumsum(amounts) - amounts), 0, amounts)
    return more
