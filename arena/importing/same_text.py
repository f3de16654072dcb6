"""Prompts with the same text and different documents, as "Summarise this" has in a study."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from arena.files.responses import PoolFile
from arena.store.content import StoredPrompt
from arena.store.tables import text_key
from arena.text import comparable

DOCUMENT_NAME = re.compile(
    r"(?:\w+_)?(?:source|doc|do[ck]ument[oe]?|context|reference|article|passage)s?"
    r"(?:_(?:text|answer))?"
)
_SENTENCE = 80
"""Characters. Under any name, a cell of this length is more than a label."""


def is_document(name: str, cell: object) -> bool:
    if not isinstance(cell, str):
        return False
    return len(cell) > _SENTENCE or (cell.count(" ") > 1 and bool(DOCUMENT_NAME.fullmatch(name)))


def row_id(file: PoolFile, row: int) -> str | None:
    """A row's prompt id, or else its ``id``, which may be the prompt's or the response's."""
    cell = file.attributes["id"][row] if "id" in file.attributes else None
    return file.prompt_ids[row] or (None if cell is None else str(cell))


def _prompt_ids(prompt: StoredPrompt) -> set[str]:
    return {str(id_) for id_ in (prompt.outside_id, prompt.attributes.get("id")) if id_ is not None}


def _comparable(attributes: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
    texts = {n: comparable(str(attributes[n])) for n in names if attributes.get(n) is not None}
    return {name: text for name, text in texts.items() if text}


def key_with_documents(key: str, documents: Mapping[str, Any]) -> str:
    """A ``text_key`` that covers these attributes. Their names follow it, for later imports."""
    texts = _comparable(documents, sorted(documents))
    return " ".join([text_key(key, *texts, *texts.values()), *texts])


def names_in_key(prompt: StoredPrompt) -> list[str]:
    return (prompt.text_key or "").split(" ")[1:]


@dataclass(frozen=True)
class _Cell:
    text: str
    id: str | None
    model: str | None
    """None in a file of prompts."""


def telling_columns(
    rows: Sequence[tuple[PoolFile, int]], stored: Sequence[StoredPrompt], shown: Collection[str]
) -> Iterator[str]:
    """The columns that make several prompts of these rows and stored prompts, all with one text.

    Any that voters are shown does. Another must hold documents, with an id to each. It must also
    be the prompt's rather than a model's, as reasoning is.
    """
    for name in dict.fromkeys(name for file, _ in rows for name in file.attributes):
        given = [(f, row, f.attributes[name][row]) for f, row in rows if name in f.attributes]
        if name not in shown and not any(is_document(name, cell) for _, _, cell in given):
            continue
        cells = [
            _Cell(text, row_id(file, row), None if file.models is None else str(file.models[row]))
            for file, row, cell in given
            if cell is not None and (text := comparable(str(cell)))
        ]
        ids = {cell.id for cell in cells}
        # Under the same id, a document is being corrected.
        earlier = [prompt for prompt in stored if not _prompt_ids(prompt) & ids]
        texts = {text for one in earlier for text in _comparable(one.attributes, [name]).values()}
        if len(texts | {cell.text for cell in cells}) < 2:
            continue
        named = all(map(_prompt_ids, earlier)) or len({cell.text for cell in cells}) > 1
        if name in shown or (named and _are_documents(name, cells)):
            yield name


def _are_documents(name: str, cells: Sequence[_Cell]) -> bool:
    ids = {cell.id for cell in cells}
    if None in ids or len({(cell.id, cell.text) for cell in cells}) > len(ids):
        return False
    models = {cell.model for cell in cells}
    texts = {cell.text for cell in cells}
    if None in models or len({(cell.text, cell.model) for cell in cells}) > len(texts):
        return True  # they come with the prompts, or models share them
    return len(models) == 1 and len(texts) > 1 and bool(DOCUMENT_NAME.fullmatch(name))


class SameText:
    """The prompts with one text, found by the attributes in ``names`` or by an id."""

    def __init__(self, names: Iterable[str], prompts: Iterable[StoredPrompt]) -> None:
        self.names = sorted(names)
        self._prompts: list[StoredPrompt] = []
        self._by_id: dict[str, list[StoredPrompt]] = defaultdict(list)
        self._by_document: dict[tuple[str, str], list[tuple[StoredPrompt, dict[str, str]]]] = {}
        for prompt in prompts:
            self.add(prompt)

    def add(self, prompt: StoredPrompt, id_: str | None = None) -> None:
        self._prompts.append(prompt)
        for one in _prompt_ids(prompt) | ({id_} if id_ else set()):
            self._by_id[one].append(prompt)
        own = _comparable(prompt.attributes, self.names)
        for document in own.items():
            self._by_document.setdefault(document, []).append((prompt, own))

    def documents(self, file: PoolFile, row: int) -> dict[str, Any]:
        cells = {name: file.attributes[name][row] for name in self.names if name in file.attributes}
        return {name: cells[name] for name in _comparable(cells, cells)}

    def matches(self, file: PoolFile, row: int) -> list[StoredPrompt]:
        """The prompts that a row may mean. What either side leaves out is no difference."""
        given = _comparable(self.documents(file, row), self.names)
        named = self._by_id.get(row_id(file, row) or "", [])
        if not given:
            if not named and file.attributes.keys() & self.names:  # this row has no document
                return [one for one in self._prompts if not _comparable(one.attributes, self.names)]
            return named or self._prompts
        for having in sorted((self._by_document.get(one, []) for one in given.items()), key=len):
            found = [p for p, own in having if all(own.get(n, t) == t for n, t in given.items())]
            if found:
                both = [prompt for prompt in named if any(prompt is one for one in found)]
                return both if both and not found[0].media_id else found
        return []
