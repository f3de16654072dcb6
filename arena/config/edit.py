"""Changing keys in the text of ``arena.toml``, while its comments and other keys stay."""

import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AbstractTable, Item, Whitespace

from arena.errors import ArenaError


def with_changes(text: str, changes: Mapping[str, Any]) -> str:
    """``changes`` has values by key, like ``study.quota``. None removes a key."""
    expected = tomllib.loads(text)
    _apply(expected, changes)
    try:
        document = tomlkit.parse(text)
        comments = Counter(_comments(document))
        _apply(document, changes)
        edited = tomlkit.dumps(document)
        # A comment goes with the key or the table that it follows, though it may be about the next.
        if lost := comments - Counter(_comments(tomlkit.parse(edited))):
            edited = "\n".join([edited.rstrip("\r\n"), "", *lost.elements(), ""])
        if tomllib.loads(edited) == expected:
            return edited
    except (TOMLKitError, tomllib.TOMLDecodeError):
        pass
    raise ArenaError(
        "arena.toml is laid out in a way that cannot be changed safely, so nothing was saved. "
        "Give each of its sections a [heading] of its own, or make the change in the file.",
        code="cannot_edit_settings",
    )


def _apply(document: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        section, _, name = key.rpartition(".")
        if section and section not in document:
            if value is not None:
                document[section] = {name: value}
        else:
            _put(document[section] if section else document, name, value)


def _put(table: MutableMapping[str, Any], name: str, value: Any) -> None:
    """A table is changed in place if its keys can keep their order, and so its comments too."""
    old = table.get(name)
    if value is None:
        table.pop(name, None)
    elif isinstance(old, MutableMapping) and isinstance(value, dict) and _same_order(old, value):
        for key in dict.fromkeys([*old, *value]):
            _put(table[name], key, value.get(key))
    elif isinstance(old, MutableMapping) or old != value:
        table[name] = value


def _same_order(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    return [key for key in dict.fromkeys([*old, *new]) if key in new] == list(new)


def _comments(container: Container) -> Iterator[str]:
    item: Item
    for _, item in container.body:
        if not isinstance(item, Whitespace) and item.as_string() and item.trivia.comment:
            yield item.trivia.comment
        if isinstance(item, AbstractTable):
            yield from _comments(item.value)
