"""Secrets: read from the environment, and redacted from all that a server sends back.

In an error, part of a key is redacted too. A key of under eight characters is a placeholder, and is
left alone in answers, as is a plain word. A proxy is named without its password.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote_plus

from arena.config.endpoints import Model
from arena.errors import ArenaError
from arena.text import clean_text

HIDDEN = "[key]"
SHORTEST_SECRET = 8
"""A shorter key is a placeholder, like ``EMPTY``, and may be an ordinary word."""

_ABRIDGED = re.compile(r"(?<![\w-])[\w-]*(?:\*{3,}|\.{3,}|…)[\w-]*")


@dataclass(frozen=True, repr=False)
class Credentials:
    """What a model's requests take from the environment."""

    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)

    @property
    def secrets(self) -> list[str]:
        """Each value as a server might echo it, the longest first."""
        values = [re.sub(r"^[A-Za-z]+ (?=\S+$)", "", value) for value in self.headers.values()]
        values += [*self.query.values(), *map(quote_plus, self.query.values())]
        return sorted(dict.fromkeys(values), key=len, reverse=True)


def require_keys(models: Mapping[str, Model]) -> None:
    """Refuse to go on unless every key that these models name is set."""
    problems = {}
    for name, model in models.items():
        try:
            read_credentials(name, model)
        except ArenaError as error:
            problems[name] = str(error)
    if problems:
        raise ArenaError("\n".join(problems.values()), code="unusable_key", models=[*problems])


def read_credentials(name: str, model: Model) -> Credentials:
    headers = {key: _read(name, var, "headers_env") for key, var in model.headers_env.items()}
    if model.api_key_env:
        headers["Authorization"] = f"Bearer {_read(name, model.api_key_env, 'api_key_env')}"
    query = {key: _read(name, var, "query_env") for key, var in model.query_env.items()}
    return Credentials(headers, query)


def _read(name: str, variable: str, setting: str) -> str:
    value, is_key = os.environ.get(variable, "").strip(), setting == "api_key_env"
    if re.fullmatch(r"[!-~]+" if is_key else r"[ -~]+", value):
        return value
    fault = f"holds {'a space or ' * is_key}a character that no key has" if value else "is not set"
    raise ArenaError(
        f"Model '{name}' takes {'its key' if is_key else 'a value'} from the environment variable "
        f"{variable}, which {fault}. Set it, or remove {setting} if the server needs none.",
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

    def __init__(self, secrets: Sequence[str]) -> None:
        # A gateway's header may hold a plain word, like "production", which answers need.
        self._keys = [
            key
            for key in secrets
            if len(key) >= SHORTEST_SECRET and not re.fullmatch(r"[A-Za-z][a-z]{,14}", key)
        ]
        self._held = ""

    def feed(self, chunk: str) -> str:
        text = self._held + chunk
        half = text[-1] if "\ud800" <= text[-1:] <= "\udbff" else ""
        text = clean_text(text.removesuffix(half))
        for key in self._keys:
            text = text.replace(key, HIDDEN)
        cut = min((_key_begins(text, key) for key in self._keys), default=len(text))
        self._held = text[cut:] + half
        return text[:cut]

    def flush(self) -> str:
        held, self._held = clean_text(self._held), ""
        return HIDDEN if len(held) >= SHORTEST_SECRET else held


def _key_begins(text: str, key: str) -> int:
    at = text.find(key[0], max(0, len(text) - len(key)))
    while at >= 0 and not key.startswith(text[at:]):
        at = text.find(key[0], at + 1)
    return at if at >= 0 else len(text)
