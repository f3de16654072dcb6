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

FOLDER = Path(__file__).parent
PLACEHOLDER = re.compile(r"\{([a-z_]+)(:,)?\}")
_RIGHT_TO_LEFT = frozenset(
    ["ar", "arz", "ckb", "dv", "fa", "he", "ps", "sd", "syr", "ug", "ur", "yi"]
)
_RIGHT_TO_LEFT_SCRIPTS = frozenset(["Adlm", "Arab", "Hebr", "Nkoo", "Syrc", "Thaa"])


@dataclass(frozen=True)
class Catalogue:
    language: str
    entries: Mapping[str, Entry]
    untranslated: tuple[str, ...] = ()
    """The entries that are in English, as an arena supplies its language without them."""

    @property
    def direction(self) -> str:
        """``ltr`` or ``rtl``, as HTML has it."""
        code, *more = self.language.split("-")
        script = next((part for part in more if len(part) == 4), None)
        is_rtl = script in _RIGHT_TO_LEFT_SCRIPTS if script else code in _RIGHT_TO_LEFT
        return "rtl" if is_rtl else "ltr"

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
            text = value
        else:
            marks = {",": self("numbers.thousands"), ".": self("numbers.decimal")}
            text = format(value, ",.12g" if grouped else ".12g").translate(str.maketrans(marks))
        # Unless it is isolated, a name like "7b-chat (v2)" is shuffled by the words around it.
        seen = text.striptags() if isinstance(text, Markup) else text
        if self.direction == "rtl" and not (seen.isascii() and seen.isalnum()):
            return "\N{FIRST STRONG ISOLATE}" + text + "\N{POP DIRECTIONAL ISOLATE}"
        return text


def shipped_languages() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


@cache
def load_catalogue(language: str = "en") -> Catalogue:
    """The catalogue of a language that is shipped."""
    text = (FOLDER / f"{language}.toml").read_text(encoding="utf-8")
    return Catalogue(language, flattened(tomllib.loads(text)))


def flattened(table: Mapping[str, Any]) -> dict[str, Any]:
    """A TOML table's entries under their whole names, like ``buttons.tie``."""
    entries: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            entries |= {f"{name}.{key}": entry for key, entry in value.items()}
        else:
            entries[name] = value
    return entries
