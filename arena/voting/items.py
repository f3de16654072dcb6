"""The voters that each item has had, for ``votes_per_item``.

An item is two responses to one prompt. Its counts are read from the database, a little at each
draw, so they hold across processes. Prompts and contestants are named as in ``history``.

Items nearest to their number of voters are shown first, with a new coin toss for the sides. No item
gets a further voter until the pool has no new item for them, unless a pair that was left open for
ten minutes gets its vote after all. An item that as many people skip is given up.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.store import exclusions, items
from arena.store.engine.database import Connection
from arena.voting.history import Cell, VoterHistory

ModelPair = tuple[int, int]


class PoolItem(NamedTuple):
    cell: Cell
    response_ids: tuple[int, int]
    """In the order of the cell's contestants."""


class WaitingItems:
    """The items that have had the same number of voters, and need more."""

    def __init__(self) -> None:
        self.prompts: dict[ModelPair, int] = {}
        """For each pair of contestants, a bit for each prompt that has such an item."""
        self.by_cell: dict[Cell, set[PoolItem]] = {}

    def add(self, item: PoolItem) -> None:
        row, a, b = item.cell
        self.by_cell.setdefault(item.cell, set()).add(item)
        self.prompts[a, b] = self.prompts.get((a, b), 0) | 1 << row

    def remove(self, item: PoolItem) -> None:
        row, a, b = item.cell
        self.by_cell[item.cell].remove(item)
        if not self.by_cell[item.cell]:
            del self.by_cell[item.cell]
            if rest := self.prompts.pop((a, b)) & ~(1 << row):
                self.prompts[a, b] = rest


class ItemCounts:
    """Each item's voters: those who have voted on it, and those who have it open."""

    def __init__(
        self, wanted: int, places: Mapping[int, tuple[int, int]], n_contestants: int
    ) -> None:
        """``places`` has the prompt and the contestant of each response in the pool, by its id."""
        self._wanted, self._places = wanted, places
        self._read = items.LastIds()
        self._set_aside: set[tuple[str, int]] | None = None
        self._held: dict[int, PoolItem] = {}
        self._voters, self._skips = Counter[PoolItem](), Counter[PoolItem]()
        self._waiting = defaultdict[int, WaitingItems](WaitingItems)
        self.by_cell = defaultdict[ModelPair, Counter[int]](Counter)
        """For each pair of contestants, its voters on each prompt that has any."""
        self.prompts_begun = np.zeros((n_contestants, n_contestants), np.intp)
        """The number of such prompts, above the diagonal."""

    def refresh(self, connection: Connection, now: float, hold: float) -> Callable[[], None]:
        """Count what has happened since the last call. Gives a function that takes it back."""
        if self._set_aside is None:  # any change to these brings a new matchmaker
            self._set_aside = {(e.kind, e.target_id) for e in exclusions.by_operator(connection)}
        read, held, latest = self._read, self._held, items.last_ids(connection)
        voters, skips, still_held = Counter[PoolItem](), Counter[PoolItem](), {}
        for battle in items.unvoted(connection, read, held):
            battle_id, _, state, created_at, *_ = battle
            if item := self._item(battle):
                if state == "open" and 0 <= now - created_at < hold:
                    still_held[battle_id] = item
                elif state == "skipped":
                    skips[item] += 1
        voters.update(still_held[new] for new in still_held.keys() - held.keys())
        voters.subtract(held[gone] for gone in held.keys() - still_held.keys())
        if latest.vote > read.vote:
            voters.update(filter(None, map(self._item, items.voted(connection, read))))
        if latest.exclusion > read.exclusion:
            voters.subtract(filter(None, map(self._item, items.undone(connection, read))))

        def apply(sign: int, ids: items.LastIds, holds: dict[int, PoolItem]) -> None:
            self._read, self._held = ids, holds
            for item in voters.keys() | skips.keys():
                self._add(item, sign * voters[item], sign * skips[item])

        apply(1, latest, still_held)
        return lambda: apply(-1, read, held)

    def waiting_for(self, history: VoterHistory) -> tuple[WaitingItems, NDArray[np.intp]] | None:
        """The items nearest to completion of which this voter may see any, and in which pairs."""
        for _, waiting in sorted(self._waiting.items(), reverse=True):
            if pairs := history.pairs_among(waiting.prompts):
                return waiting, np.array(pairs)
        return None

    def _item(self, battle: items.ItemBattle) -> PoolItem | None:
        """None if a response has left the pool, or a vote in this battle would not count."""
        battle_id, voter_id, _, _, first, second = battle
        aside = self._set_aside
        if aside and (("voter", voter_id) in aside or ("battle", battle_id) in aside):
            return None
        if first not in self._places or second not in self._places:
            return None
        (row, a), (_, b) = self._places[first], self._places[second]
        if a < b:
            return PoolItem((row, a, b), (first, second))
        return PoolItem((row, b, a), (second, first))

    def _add(self, item: PoolItem, voters: int, skips: int) -> None:
        if self._is_waiting(item):
            self._waiting[self._voters[item]].remove(item)
        self._voters[item] += voters
        self._skips[item] += skips
        if self._is_waiting(item):
            self._waiting[self._voters[item]].add(item)
        row, a, b = item.cell
        used = self.by_cell[a, b]
        used[row] += voters
        if not used[row]:
            del used[row]
        self.prompts_begun[a, b] = len(used)

    def _is_waiting(self, item: PoolItem) -> bool:
        """One that many have skipped is given up, or every newcomer would be shown it first."""
        return 0 < self._voters[item] < self._wanted and self._skips[item] < self._wanted
