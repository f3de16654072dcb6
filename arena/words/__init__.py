"""The catalogue of every word that a voter sees, with a TOML file for each language.

To add an entry, put a line in ``en.toml`` and in every other file here, and use it by its whole
name, written out so that a search finds it:

- in Python, ``config.catalogue("buttons.tie")``;
- in a template that is given ``words=config.catalogue``, ``{{ words("pair.read", side="B") }}``;
- in a script, for the entries under ``[script]``, ``arenaWords("script.sending")``.

An entry is text, never HTML. ``{name}`` stands for a value, and ``{name:,}`` for a number with
its thousands marked. An entry with ``{count}`` may be a list of two texts: for one, and for any
other number. A language with more forms than those words the entry so that it needs none.
Arenas overrule entries by name, so a name and its placeholders are a lasting promise.
"""

from arena.words.catalogue import Catalogue, load_catalogue, shipped_languages
from arena.words.choice import arena_catalogue, checked_entries, checked_language

__all__ = [
    "Catalogue",
    "arena_catalogue",
    "checked_entries",
    "checked_language",
    "load_catalogue",
    "shipped_languages",
]
