"""Matchmaking for the pool: draw two contestants, then the prompt that they have met on least.

A pair left open for ten minutes stops counting as covered, though its voter may still vote on it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from cachetools import TTLCache
from numpy.typing import NDArray

from arena.store import battles, settings
from arena.store.battles import Draw, StoredBattle
from arena.store.engine.database import Connection
from arena.voting.history import Cell, VoterHistory, as_bits
from arena.voting.items import ItemCounts, WaitingItems

UNIFORM_SHARE = 0.1
"""This much of the probability is spread over all pairs, so that each keeps some chance."""
HOLD_SECONDS = 600
"""An open pair counts as covered for this long; after that, it goes back to the others."""
HISTORY_BYTES = 64_000_000
"""The memory for recent voters' histories. One that is dropped is read again when it is needed."""


class PairProbabilities:
    """The probability of drawing each pair: the stored targets, or else for even coverage."""

    def __init__(self, contestant_ids: Sequence[int]) -> None:
        self._ids = contestant_ids
        self._computed_from: str | None = None
        self._goal = ""
        self._targets = np.full((len(contestant_ids),) * 2, np.nan)

    def refresh(self, connection: Connection) -> None:
        """Load the stored targets, if they have changed. Nothing is fitted here."""
        if (basis := settings.computed_from(connection)) == self._computed_from:
            return
        self._targets.fill(np.nan)
        if stored := settings.pair_targets(connection):
            place = {id_: i for i, id_ in enumerate(stored.contestant_ids)}
            ours = [i for i, id_ in enumerate(self._ids) if id_ in place]
            theirs = [place[self._ids[i]] for i in ours]
            self._targets[np.ix_(ours, ours)] = np.array(stored.chances)[np.ix_(theirs, theirs)]
            self._goal = stored.goal
        self._computed_from = basis

    @property
    def wanted(self) -> NDArray[np.bool_]:
        """All pairs but those with no chance, such as two contestants that an alias merges."""
        return np.asarray(self._targets != 0)

    def among(
        self, by_pair: NDArray[np.float64], firsts: NDArray[np.intp], seconds: NDArray[np.intp]
    ) -> tuple[str, NDArray[np.float64]]:
        """The policy, and the chance of each candidate given that no other can be drawn."""
        weights = self._targets.take(firsts * len(self._ids) + seconds)
        # A contestant newer than the targets makes the sum NaN, and even coverage favours it.
        if (total := weights.sum()) > 0:
            return self._goal, weights / total
        return "even", even_chances(by_pair, firsts, seconds)


def even_chances(
    by_pair: NDArray[np.float64], firsts: NDArray[np.intp], seconds: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Probabilities that favour the pairs and contestants with the fewest battles.

    ``by_pair`` counts battles above its diagonal, and ``firsts < seconds`` are the candidates.
    """
    by_model = by_pair.sum(axis=0) + by_pair.sum(axis=1)
    met = by_pair.take(firsts * len(by_pair) + seconds)
    played = by_model[firsts] + by_model[seconds]
    lead = (met - (met.min() - 1)) * (played - (played.min() - 1))
    weights: NDArray[np.float64] = 1 / lead**2
    weights *= (1 - UNIFORM_SHARE) / weights.sum()
    return weights + UNIFORM_SHARE / len(weights)


class Matchmaker:
    """Draws pool battles, from counts kept in memory. It is not thread-safe."""

    def __init__(
        self,
        entries: NDArray[np.int64],
        voted: NDArray[np.int64],
        rng: np.random.Generator,
        votes_per_item: int = 1,
    ) -> None:
        """``entries`` and ``voted`` are as :mod:`arena.store.pool` gives them."""
        self._rng = rng
        self._prompt_ids, rows = np.unique(entries[:, 1], return_inverse=True)
        self._contestant_ids, columns = np.unique(entries[:, 2], return_inverse=True)
        self._row = {int(id_): i for i, id_ in enumerate(self._prompt_ids)}
        self._column = {int(id_): i for i, id_ in enumerate(self._contestant_ids)}
        self.probabilities = PairProbabilities(list(self._column))
        self._answered = np.zeros((len(self._row), len(self._column)), dtype=bool, order="F")
        self._answered[rows, columns] = True
        self._answered_bits = [as_bits(column) for column in self._answered.T]
        self._n_shared = _shared_prompts(self._answered)
        self._share_a_prompt = self._n_shared > 0
        self._pairs = _marked(self._share_a_prompt)
        self._histories: TTLCache[int, VoterHistory] = TTLCache(
            HISTORY_BYTES, HOLD_SECONDS, getsizeof=lambda one: min(one.size(), HISTORY_BYTES)
        )
        keys = rows * len(self._column) + columns
        order = np.argsort(keys, kind="stable")
        self._response_keys, self._response_ids = keys[order], entries[order, 0]

        self._by_prompt = np.zeros(len(self._row))
        self._by_pair = np.zeros(self._share_a_prompt.shape)
        self._by_cell: defaultdict[tuple[int, int], Counter[int]] = defaultdict(Counter)
        self._held: dict[int, tuple[float, Cell]] = {}
        for prompt_id, a_id, b_id, votes in voted.tolist():
            if cell := self._cell(prompt_id, a_id, b_id):
                self._add(cell, votes)
        self._changes: list[tuple[Cell, int]] = []
        self._former_holds: dict[int, tuple[float, Cell] | None] = {}
        self._voters_read: list[int] = []
        self._items: ItemCounts | None = None
        if votes_per_item > 1:
            places = zip(rows.tolist(), columns.tolist(), strict=True)
            by_id = dict(zip(entries[:, 0].tolist(), places, strict=True))
            self._items = ItemCounts(votes_per_item, by_id, len(self._column))

    def savepoint(self) -> Callable[[], None]:
        """A function that takes back what is counted from now until the next savepoint."""
        self._changes, self._former_holds, self._voters_read = [], {}, []
        changes, former, voters_read = self._changes, self._former_holds, self._voters_read

        def restore() -> None:
            for voter_id in voters_read:
                self._histories.pop(voter_id, None)
            for cell, change in changes:
                self._add(cell, -change)
            if former:
                holds = [(id_, held) for id_, held in (self._held | former).items() if held]
                self._held = dict(sorted(holds, key=lambda hold: hold[1]))

        return restore

    @property
    def is_empty(self) -> bool:
        return not len(self._pairs[0])

    def offers(self, battle: StoredBattle) -> bool:
        """Whether the battle could still be drawn today."""
        cell = self._cell_of(battle)
        return cell is not None and bool(self._answered[cell[0], list(cell[1:])].all())

    def history(self, connection: Connection, voter_id: int) -> VoterHistory:
        """The history of a voter with no open pool battle. Only its newest battles are read.

        They come from the database, so those that another process drew are among them.
        """
        self._voters_read.append(voter_id)
        history = self._histories.pop(voter_id, None) or VoterHistory(
            self._answered_bits, len(self._row), self._share_a_prompt
        )
        if new := battles.history(connection, voter_id, after=history.last_battle_id):
            history.add((cell, row[4]) for row in new if (cell := self._cell(*row[1:4])))
            history.last_battle_id = max(row[0] for row in new)
        self._histories[voter_id] = history
        return history

    def count_items(self, connection: Connection, now: float) -> Callable[[], None]:
        """Bring any counts of items up to date. Gives a function that takes that back."""
        return self._items.refresh(connection, now, HOLD_SECONDS) if self._items else lambda: None

    def draw(self, history: VoterHistory, now: float) -> Draw | None:
        """A pair that is new to this voter and whose authors they have not been told."""
        self._release_expired(now)
        if self._items and (found := self._items.waiting_for(history)):
            return self._repeat(*found, history)
        firsts, seconds = self._pairs_for(history)
        if not len(firsts):
            return None
        policy, chances = self.probabilities.among(self._by_pair, firsts, seconds)
        chosen = _draw_by(chances, self._rng)
        pair = int(firsts[chosen]), int(seconds[chosen])
        row = self._prompt_for(*pair, history)
        a, b = pair if self._rng.random() < 0.5 else pair[::-1]
        return Draw(
            prompt_id=int(self._prompt_ids[row]),
            contestant_ids=(int(self._contestant_ids[a]), int(self._contestant_ids[b])),
            response_ids=(self._response(row, a), self._response(row, b)),
            policy=policy,
            probability=float(chances[chosen]),
        )

    def opened(self, battle: StoredBattle) -> None:
        if cell := self._cell_of(battle):
            self._former_holds.setdefault(battle.id, None)
            self._held[battle.id] = battle.created_at, cell
            self._count(cell, 1)

    def closed(self, battle: StoredBattle, *, voted: bool) -> None:
        self._release(battle.id)
        if voted and (cell := self._cell_of(battle)):
            self._count(cell, 1)

    def undone(self, battle: StoredBattle) -> None:
        if cell := self._cell_of(battle):
            self._count(cell, -1)

    def _repeat(
        self, waiting: WaitingItems, pairs: NDArray[np.intp], history: VoterHistory
    ) -> Draw:
        """An item that other voters have had, on sides of its own."""
        _, chances = self.probabilities.among(self._by_pair, pairs[:, 0], pairs[:, 1])
        chosen = _draw_by(chances, self._rng)
        a, b = pairs[chosen].tolist()
        row = self._least(history.prompts_left(a, b, waiting.prompts[a, b]), history.by_prompt)
        first, second = min(waiting.by_cell[row, a, b]).response_ids
        if self._rng.random() < 0.5:
            a, b, first, second = b, a, second, first
        return Draw(
            prompt_id=int(self._prompt_ids[row]),
            contestant_ids=(int(self._contestant_ids[a]), int(self._contestant_ids[b])),
            response_ids=(first, second),
            policy="repeat",
            probability=float(chances[chosen]),
        )

    def _pairs_for(self, history: VoterHistory) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The voter's pairs. Where items are counted, those with a prompt yet to begin, if any."""
        if self._items:
            unfinished = history.pairs & (self._items.prompts_begun < self._n_shared)
            unfinished &= self.probabilities.wanted
            if unfinished.any():
                return _marked(unfinished)
        return self._pairs if history.pairs is self._share_a_prompt else _marked(history.pairs)

    def _prompt_for(self, a: int, b: int, history: VoterHistory) -> int:
        """The freshest prompt for this voter; then the least used by this pair; then by all.

        Where items are counted the pair comes first, so that a finished item is not shown again.
        """
        used = (self._items.by_cell if self._items else self._by_cell)[a, b]
        by_pair = np.zeros(len(self._row))
        by_pair[np.fromiter(used, np.intp)] = np.fromiter(used.values(), np.intp)
        order = (by_pair, history.by_prompt) if self._items else (history.by_prompt, by_pair)
        return self._least(history.prompts_left(a, b), *order, self._by_prompt)

    def _least(self, rows: NDArray[np.intp], *tallies: NDArray[np.number]) -> int:
        """One of the rows with the lowest first tally, then the lowest second, and so on."""
        for counts in tallies:
            among = counts[rows]
            rows = rows[among == among.min()]
        return int(rows[self._rng.integers(len(rows))])

    def _response(self, row: int, column: int) -> int:
        key = row * len(self._column) + column
        start, stop = np.searchsorted(self._response_keys, (key, key + 1))
        return int(self._response_ids[self._rng.integers(start, stop)])

    def _cell_of(self, battle: StoredBattle) -> Cell | None:
        return self._cell(battle.prompt_id, battle.contestant_a_id, battle.contestant_b_id)

    def _cell(self, prompt_id: int, a_id: int, b_id: int) -> Cell | None:
        try:
            row, a, b = self._row[prompt_id], self._column[a_id], self._column[b_id]
        except KeyError:
            return None
        return (row, a, b) if a < b else (row, b, a)

    def _release(self, battle_id: int) -> None:
        if held := self._held.pop(battle_id, None):
            self._former_holds.setdefault(battle_id, held)
            self._count(held[1], -1)

    def _count(self, cell: Cell, change: int) -> None:
        self._changes.append((cell, change))
        self._add(cell, change)

    def _add(self, cell: Cell, change: int) -> None:
        row, a, b = cell
        self._by_prompt[row] += change
        self._by_pair[a, b] += change
        self._by_cell[a, b][row] += change

    def _release_expired(self, now: float) -> None:
        """Release the holds that are old, or that date from before the clock went back."""
        while self._held:
            oldest = next(iter(self._held))
            if 0 <= now - self._held[oldest][0] < HOLD_SECONDS:
                return
            self._release(oldest)


def _draw_by(chances: NDArray[np.float64], rng: np.random.Generator) -> int:
    """As ``rng.choice``, whose checks cost more than the draw among thousands of pairs."""
    bounds = chances.cumsum()
    return int(bounds.searchsorted(rng.random() * bounds[-1], side="right"))


def _marked(pairs: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """As ``np.nonzero``, which is several times slower in two dimensions than in one."""
    places = np.flatnonzero(pairs)
    firsts = places // max(1, len(pairs))
    return firsts, places - firsts * len(pairs)


def _shared_prompts(answered: NDArray[np.bool_]) -> NDArray[np.float32]:
    """How many prompts each two contestants have both answered, above the diagonal."""
    ones = answered.astype(np.float32)
    return np.triu(ones.T @ ones, k=1)
