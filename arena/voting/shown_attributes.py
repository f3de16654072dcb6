"""Shown attributes: what voters see beside a prompt, such as its source, with no model's name."""

import re
from collections.abc import Mapping

from cachetools import LRUCache

from arena.config import Config, Model
from arena.files.columns import column_name, named_attributes
from arena.llm.blinding import MARK, Blinder, configured_name
from arena.store import content
from arena.store.engine.database import Connection

_CHARACTERS_KEPT = 20_000_000


class ShownAttributes:
    """The attributes that voters see beside a prompt.

    They are those that ``show`` names, for the prompts and contestants as they were when it was
    made. Every contestant's name is masked, so the text is the same whichever two compete.
    """

    def __init__(self, connection: Connection, config: Config) -> None:
        contestants = map(configured_name, content.contestant_ids(connection))
        models = {name: Model() for name in contestants} | config.models
        self._columns = {column_name(name) for name in models}
        self._blinders = [(_words(name, one), Blinder(name, one)) for name, one in models.items()]
        # A column that is named for a model holds its response.
        self.names = [n for n in config.voting.show if column_name(n) not in self._columns]
        self._kept = LRUCache[int, dict[str, str]](_CHARACTERS_KEPT, _size)

    def of_prompt(self, connection: Connection, prompt_id: int) -> dict[str, str]:
        if (shown := self._kept.get(prompt_id)) is None:
            stored = content.prompt_attributes(connection, prompt_id)
            texts = named_attributes(stored, self.names)
            shown = {name: self.masked(text) for name, text in texts.items()}
            if _size(shown) <= _CHARACTERS_KEPT:
                self._kept[prompt_id] = shown
        return shown

    def masked(self, text: str) -> str:
        """An attribute's text, which may be nothing but a contestant's name."""
        return MARK if column_name(text) in self._columns else self.without_names(text)

    def without_names(self, text: str) -> str:
        lowered = text.lower()
        for words, blinder in self._blinders:
            if any(word in lowered for word in words):  # far quicker than masking a long document
                text = blinder.mask(text).text
        return text


def _words(name: str, model: Model) -> set[str]:
    """Words of which a text has at least one if it names this model."""
    names = [one.rpartition("/")[2] for one in (name, model.model or name)] + [*model.terms]
    return {word for one in names for word in re.findall(r"[^\W\d_]+|\d+", one.lower())[:1]}


def _size(shown: Mapping[str, str]) -> int:
    return 200 + sum(map(len, shown.values()))
