"""An arena's choice of language and its own entries: checking them, and the catalogue they make.

A mistake is a ``ValueError``, which the configuration reports under its key.
"""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from arena.words.catalogue import (
    FOLDER,
    PLACEHOLDER,
    Catalogue,
    Entry,
    flattened,
    load_catalogue,
    shipped_languages,
)

_TAG = re.compile(r"([a-z]{2,3})(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?")
_TRADITIONAL_CHINESE = re.compile(r"zh-(Hant.*|TW|HK|MO)")


def arena_catalogue(language: str, own: Mapping[str, Entry]) -> Catalogue:
    """An arena's own entries, over those of its language and those over the English ones.

    A gap is no error, or an arena that supplies a language would break with each new entry.
    """
    shipped = _shipped_for(language)
    entries = {**load_catalogue().entries, **load_catalogue(shipped or "en").entries}
    gaps = [] if shipped else [name for name in entries if name not in own]
    return Catalogue(language, {**entries, **own}, tuple(gaps))


def checked_language(typed: str, *, supplied: bool) -> str:
    """A language's tag as HTML has it, like ``pt-BR``. ``supplied`` says there are own entries."""
    known = ", ".join(shipped_languages())
    if not (match := _TAG.fullmatch(typed.strip().lower().replace("_", "-"))):
        raise ValueError(f'give a code, like "de" or "pt-BR"; there are words for {known}')
    code, script, region = match.groups("")
    tag = code + script.title() + region.upper()
    if not (supplied or _shipped_for(tag)):
        simplified = " (zh is Simplified Chinese)" if code == "zh" else ""
        raise ValueError(
            f"there are no words for '{tag}'. Choose one of {known}{simplified}, or translate "
            f"the entries of {FOLDER / 'en.toml'} under [words]"
        )
    return tag


def _shipped_for(tag: str) -> str | None:
    """The file for a language and its regional forms, unless they have another script."""
    code = tag.partition("-")[0]
    fits = code in shipped_languages() and not _TRADITIONAL_CHINESE.fullmatch(tag)
    return code if fits else None


def checked_entries(table: Mapping[str, Any]) -> dict[str, Entry]:
    """A table's entries under their whole names, each of which can stand for the English one."""
    english, entries = load_catalogue().entries, flattened(table)
    for name, entry in entries.items():
        if name not in english:
            raise ValueError(f"there is no entry '{name}'. {_nearest(name, english)}")
        _check_entry(name, entry, _placeholders(english[name]))
    return entries


def _nearest(name: str, english: Mapping[str, Entry]) -> str:
    alike = [
        known
        for known, text in english.items()
        if name.lower() in (known.partition(".")[2], str(text).lower())
    ]
    alike = alike or difflib.get_close_matches(name.lower(), english, n=1)
    suggestion = f"Did you mean '{alike[0]}'? " if alike else ""
    return f"{suggestion}The entries are in {FOLDER / 'en.toml'}"


def _check_entry(name: str, entry: object, needed: set[str]) -> None:
    match entry:
        case str(text):
            _check_text(name, text, needed, needed)
        case [str(one), str(other)] if "count" in needed:
            _check_text(name, one, needed - {"count"}, needed)
            _check_text(name, other, needed, needed)
        case _:
            forms = ", or two in a list: for one, and for more" if "count" in needed else ""
            raise ValueError(f"give '{name}' one text in quotes{forms}")


def _check_text(name: str, text: str, needed: set[str], allowed: set[str]) -> None:
    if not text.strip() and name != "numbers.thousands":
        raise ValueError(f"'{name}' is empty. Give it a text, or remove the line")
    rest = PLACEHOLDER.sub(lambda found: "" if found[1] in allowed else found[0], text)
    if wrong := re.search(r"\{[^{}\n]{0,40}\}|[{}]", rest):
        takes = f"only {_listed(allowed)}" if allowed else "no placeholder"
        raise ValueError(f"'{name}' has {wrong[0]!r}, but takes {takes}")
    if missing := needed - _placeholders(text):
        raise ValueError(f"'{name}' must keep {_listed(missing)}")


def _placeholders(entry: Entry) -> set[str]:
    return {name for name, _ in PLACEHOLDER.findall("".join(entry))}


def _listed(names: set[str]) -> str:
    return " and ".join(f"{{{name}}}" for name in sorted(names))
