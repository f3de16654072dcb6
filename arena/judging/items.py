"""The items that a judge may vote on: their order, and their texts as the judge sees them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from cachetools import LRUCache
from numpy.typing import NDArray

from arena.config import Config, Model
from arena.domain import Exchange, estimate_tokens
from arena.files.columns import named_attributes
from arena.llm.blinding import Blinder, configured_name
from arena.store import battle_texts, content, pool
from arena.store.engine.database import Connection
from arena.store.labels import held_out_prompts
from arena.text import counted
from arena.voting.shown_attributes import ShownAttributes
from ratings.internal import Note

Item = tuple[int, int]
"""The ids of two responses to one prompt, the lower first."""

_ITEMS_AT_ONCE = 1_000_000
_TEXTS_KEPT = 2_000


class PoolItems:
    """Each two responses to a prompt that voters may be shown, but for images and sounds."""

    def __init__(self, connection: Connection, config: Config, voted: Collection[int]) -> None:
        """``voted`` are the battles that people have voted on."""
        self._config, self._shown = config, ShownAttributes(connection, config)
        self._names = content.contestant_names(connection)
        self._prompts = {one.id: one for one in content.all_prompts(connection)}
        self._held_out = held_out_prompts(connection)
        offered, media = set(pool.entries(connection)[:, 0]), pool.prompts_with_media(connection)
        # The database learns of these only when a server starts.
        retired = {n for n in self._names if (model := self._settings(n)) and model.retired}
        self._responses: dict[int, content.StoredResponse] = {}
        self._left_out = Counter[str]()
        for one in content.all_responses(connection):
            if one.status == "unblind":
                self._left_out["withheld for naming the model or its maker"] += 1
            elif one.status == "pool" and (one.id not in offered or one.contestant_id in retired):
                self._left_out["as they are retired or set aside"] += 1
            elif one.status == "pool" and one.prompt_id in media:
                self._left_out["with images or sounds, as a judge is sent text only"] += 1
            elif one.status == "pool":
                self._responses[one.id] = one
        self.of_people = self._voted_on(connection, voted)
        """Each item that people have voted on, with the prompt that their votes name."""
        self._masked = LRUCache[str, str](_TEXTS_KEPT)

    @property
    def contestants(self) -> dict[str, Model | None]:
        ids = sorted({one.contestant_id for one in self._responses.values()})
        return {self._names[number]: self._settings(number) for number in ids}

    @property
    def is_empty(self) -> bool:
        answered = {(one.prompt_id, self._model(one.id)) for one in self._responses.values()}
        return len(answered) == len({prompt for prompt, _ in answered})

    def notes(self) -> list[Note]:
        notes = [
            Note(f"Not judged, {why}: {counted(n, 'response')}.", code="not_judged", responses=n)
            for why, n in self._left_out.items()
        ]
        if outside := sum(item not in self for item in self.of_people):
            said = f"Not judged, though people have voted on them: {counted(outside, 'item')}."
            advice = "`arena import --pool` adds a votes file's texts to the pool."
            notes.append(Note(said, code="items_not_judged", advice=advice, items=outside))
        return notes

    def __contains__(self, item: Item) -> bool:
        if not all(one in self._responses for one in item):
            return False
        return self._model(item[0]) != self._model(item[1])

    def first(self, limit: int, done: Collection[Item]) -> tuple[list[Item], int]:
        """The first items that are not ``done``, and how many of those there are in all."""
        best, total, left_out = np.zeros(0, np.int64), 0, _packed(done)
        for batch in self._batches():
            batch = batch[~np.isin(batch, left_out)]
            best, total = self._sorted(np.concatenate([best, batch]))[:limit], total + len(batch)
        return _unpacked(best), total

    def in_order(self, items: Collection[Item]) -> list[Item]:
        return _unpacked(self._sorted(_packed(items)))

    def prompt_id(self, item: Item) -> int:
        return self.of_people.get(item) or self._responses[item[0]].prompt_id

    def is_held_out(self, item: Item) -> bool:
        return self._responses[item[0]].prompt_id in self._held_out

    def is_identical(self, item: Item) -> bool:
        return self._responses[item[0]].turns == self._responses[item[1]].turns

    def tokens(self, item: Item) -> int:
        """About how many its texts have."""
        a, b = (self._responses[one] for one in item)
        texts = *self._prompts[a.prompt_id].turns, *self._attributes(a.prompt_id).values()
        return sum(map(estimate_tokens, (*texts, *a.turns, *b.turns)))

    def texts(self, first: int, second: int) -> tuple[list[Exchange], dict[str, str]]:
        """Two responses in this order and their prompt's shown attributes, without any names."""
        prompt = self._prompts[self._responses[first].prompt_id]
        turns = zip(prompt.turns, self._own_turns(first), self._own_turns(second), strict=False)
        shown = self._attributes(prompt.id).items()
        masked = (map(self._without_names, texts) for texts in turns)
        exchanges = [Exchange(asked, a, b) for asked, a, b in masked]
        return exchanges, {name: self._shown.masked(text) for name, text in shown}

    def _sorted(self, packed: NDArray[np.int64]) -> NDArray[np.int64]:
        """People's items first, and otherwise by a hash.

        So the order is the same for every judge and run, and what follows people's items is a
        random sample wherever it is cut.
        """
        others = ~np.isin(packed, _packed(self.of_people))
        return packed[np.lexsort((pd.util.hash_array(packed), others))]

    def _own_turns(self, response_id: int) -> list[str]:
        """A response may have entered the pool before its model was given further terms."""
        response = self._responses[response_id]
        blinder = Blinder(
            self._names[response.contestant_id], self._settings(response.contestant_id)
        )
        return [blinder.mask(text).text for text in response.turns]

    def _settings(self, contestant_id: int) -> Model | None:
        return self._config.models.get(configured_name(self._names[contestant_id]))

    def _without_names(self, text: str) -> str:
        if text not in self._masked:
            self._masked[text] = self._shown.without_names(text)
        return self._masked[text]

    def _attributes(self, prompt_id: int) -> dict[str, str]:
        return named_attributes(self._prompts[prompt_id].attributes, self._shown.names)

    def _model(self, response_id: int) -> str:
        name = self._names[self._responses[response_id].contestant_id]
        return self._config.aliases.get(name, name)

    def _voted_on(self, connection: Connection, voted: Collection[int]) -> dict[Item, int]:
        if not len(voted):
            return {}
        asked, turns = battle_texts.shown_responses(connection)
        turns = turns[turns["battle"].isin(voted)][["battle", "a", "b"]].merge(asked)
        rows = turns[["a", "b", "prompt"]].drop_duplicates().to_numpy().tolist()
        return {(min(a, b), max(a, b)): prompt for a, b, prompt in rows}

    def _batches(self) -> Iterator[NDArray[np.int64]]:
        """Every item, packed. A large pool has too many to hold at once."""
        by_prompt = defaultdict(list)
        for one in self._responses.values():
            by_prompt[one.prompt_id].append(one.id)
        found, size = [np.zeros(0, np.int64)], 0
        for responses in by_prompt.values():
            ids, models = np.array(responses), np.array([*map(self._model, responses)])
            low, high = np.nonzero(np.triu(models[:, None] != models))
            found.append(ids[low] << 32 | ids[high])
            if (size := size + len(low)) > _ITEMS_AT_ONCE:
                yield np.concatenate(found)
                found, size = found[:1], 0
        yield np.concatenate(found)


def sides(item: Item) -> tuple[int, int]:
    """The item's responses A and B, as by a coin: the lower id is as a rule the same model's."""
    return item[::-1] if hashlib.sha256(repr(item).encode()).digest()[0] % 2 else item


def _unpacked(packed: NDArray[np.int64]) -> list[Item]:
    return [divmod(one, 1 << 32) for one in packed.tolist()]


def _packed(items: Collection[Item]) -> NDArray[np.int64]:
    return np.array([low << 32 | high for low, high in items], np.int64)
