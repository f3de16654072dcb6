"""The catalogue of one language: reading its file, and filling in an entry."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from markupsafe import Markup

Entry = str | list[str]
"""A text, or the texts for a ``count`` of one and of any other number."""

PLACEHOLDER = re.compile(r"\{([a-z_]+)(:,)?\}")


@dataclass(frozen=True)
class Catalogue:
    language: str
    entries: Mapping[str, Entry]

    def __call__(self, name: str, /, **values: object) -> str:
        """An entry with its values. If one of them is ``Markup`` so is the result, escaped."""
        entry = self.entries[name]
        text = entry if isinstance(entry, str) else entry[values["count"] != 1]
        if not values:
            return text
        parts = PLACEHOLDER.split(text)
        for at in range(1, len(parts), 3):
            parts[at : at + 2] = self._value(values[parts[at]], grouped=bool(parts[at + 1])), ""
        is_html = any(isinstance(value, Markup) for value in values.values())
        return (Markup() if is_html else "").join(parts)

    def _value(self, value: object, *, grouped: bool) -> str:
        if isinstance(value, str):
            return value
        number = format(value, ",.12g" if grouped else ".12g")
        marks = {",": self("language.thousands"), ".": self("language.decimal")}
        return number.translate(str.maketrans(marks))


@cache
def load_catalogue(language: str = "en") -> Catalogue:
    """The catalogue of a language that is shipped."""
    text = Path(__file__).with_name(f"{language}.toml").read_text(encoding="utf-8")
    return Catalogue(language, flattened(tomllib.loads(text)))


def flattened(table: Mapping[str, Any]) -> dict[str, Any]:
    """A TOML table's entries under their whole names, like ``buttons.tie``."""
    entries = {}
    for name, value in table.items():
        if isinstance(value, dict):
            entries |= {f"{name}.{key}": entry for key, entry in value.items()}
        else:
            entries[name] = value
    return entries
