"""API keys: read from the environment, and redacted from all that a server sends back."""

import os
import re
from collections.abc import Mapping

from arena.config.schema import Model
from arena.errors import ArenaError
from arena.text import clean_text

HIDDEN = "[key]"
SHORTEST_SECRET = 8
"""A shorter key is a placeholder, like ``EMPTY``, and may be an ordinary word."""

_ABRIDGED = re.compile(r"(?<![\w-])[\w-]*(?:\*{3,}|\.{3,}|…)[\w-]*")


def require_keys(models: Mapping[str, Model]) -> None:
    """Refuse to go on unless every key that these models name is set."""
    problems = {}
    for name, model in models.items():
        try:
            read_key(name, model)
        except ArenaError as error:
            problems[name] = str(error)
    if problems:
        raise ArenaError("\n".join(problems.values()), code="unusable_key", models=[*problems])


def read_key(name: str, model: Model) -> str:
    """The model's key, or nothing if it names none."""
    if model.api_key_env is None:
        return ""
    key = os.environ.get(model.api_key_env, "").strip()
    if re.fullmatch(r"[!-~]+", key):
        return key
    fault = "holds a space or a character that no key has" if key else "is not set"
    raise ArenaError(
        f"Model '{name}' takes its key from the environment variable {model.api_key_env}, "
        f"which {fault}. Set it to the key, or remove api_key_env if the server needs none.",
        code="unusable_key",
        models=[name],
    )


def without_key(error: str, key: str) -> str:
    """Redact a key, which servers echo whole, cut short, or with its middle starred out."""
    if not key:
        return error
    if len(key) < SHORTEST_SECRET:
        return re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", HIDDEN, error)

    def hide_abridged(match: re.Match[str]) -> str:
        start, *_, end = re.split(r"[*.…]+", match[0])
        echoed = (start and key.startswith(start)) or (end and key.endswith(end))
        return HIDDEN if echoed else match[0]

    error = _ABRIDGED.sub(hide_abridged, error.replace(key, HIDDEN))
    pieces = (key[at : at + SHORTEST_SECRET] for at in range(len(key) - SHORTEST_SECRET + 1))
    any_piece = "|".join(map(re.escape, pieces))
    return re.sub(rf"(?<![\w-])[\w-]*(?:{any_piece})[\w-]*", HIDDEN, error)


class Cleaner:
    """Cleans a stream, holding back an ending that the next chunk may complete."""

    def __init__(self, key: str) -> None:
        self._key = key if len(key) >= SHORTEST_SECRET else ""
        self._held = ""

    def feed(self, chunk: str) -> str:
        text = self._held + chunk
        half = text[-1] if "\ud800" <= text[-1:] <= "\udbff" else ""
        text = clean_text(text.removesuffix(half))
        cut = len(text)
        if self._key:
            text = text.replace(self._key, HIDDEN)
            cut = self._key_begins(text)
        self._held = text[cut:] + half
        return text[:cut]

    def flush(self) -> str:
        held, self._held = clean_text(self._held), ""
        return HIDDEN if len(held) >= SHORTEST_SECRET else held

    def _key_begins(self, text: str) -> int:
        at = text.find(self._key[0], max(0, len(text) - len(self._key)))
        while at >= 0 and not self._key.startswith(text[at:]):
            at = text.find(self._key[0], at + 1)
        return at if at >= 0 else len(text)
