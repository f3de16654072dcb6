"""Loading ``arena.toml``, with errors that name the key and the fix."""

import difflib
import logging
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from arena.config.ranking import Ranking
from arena.config.schema import Config
from arena.errors import ArenaError
from arena.text import detect_encoding, is_unicode, to_utf8

FILE_NAME = "arena.toml"
MAX_BYTES = 1_000_000

_log = logging.getLogger(__name__)


def load_config(path: Path) -> Config:
    """The settings in ``path``; all defaults where there is no such file."""
    return parse_config(config_text(path), path)


def config_text(path: Path) -> str:
    return _read(path) if path.exists() else ""


def parse_config(text: str, path: Path | str = "") -> Config:
    """The settings in ``text``. Errors name ``path``."""
    if len(text.encode()) > MAX_BYTES and not path:
        message = "The settings would be over 1 MB. Shorten the longest text."
        raise ArenaError(message, code="file_too_large", file=FILE_NAME, limit=MAX_BYTES)
    try:
        return Config.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        hint = (
            'Use straight quotes ("), not curly ones.'
            if any(mark in text for mark in "\u201c\u201d\u2018\u2019")
            else 'Write text as key = "text", numbers as 0.5, and true or false in lower case.'
        )
        message = f"{path} is not valid TOML: {error}. {hint}"
        raise ArenaError(message, code="invalid_toml", file=str(path)) from None
    except RecursionError:
        message = f"{path} is nested too deeply. Remove the extra brackets."
        raise ArenaError(message, code="nested_too_deep", file=str(path)) from None
    except ValidationError as error:
        raise _invalid(error.errors(), f"{path}: " if path else "") from None


def with_settings(ranking: Ranking, settings: Mapping[str, object]) -> Ranking:
    """``ranking`` with some keys changed, checked as if they stood in the file."""
    try:
        return Config.model_validate({"ranking": {**ranking.model_dump(), **settings}}).ranking
    except ValidationError as error:
        raise _invalid(error.errors()[:1]) from None


def write_template(folder: Path) -> Path:
    """Start an arena with a commented configuration. An existing one is never overwritten."""
    path = folder / FILE_NAME
    if path.exists():
        message = f"{path} already exists. Edit it, or name another folder."
        raise ArenaError(message, code="arena_exists", file=str(path))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(Path(__file__).with_name("template.toml").read_bytes())
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}. Name another folder."
        raise ArenaError(message, code="cannot_write_file", file=str(path)) from None
    return path


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        message = f"Cannot read {path}: {error.strerror}. Check its permissions."
        raise ArenaError(message, code="cannot_read_file", file=str(path)) from None
    if len(data) > MAX_BYTES:
        message = f"{path} is over 1 MB. Keep prompts and responses in their own files."
        raise ArenaError(message, code="file_too_large", file=str(path), limit=MAX_BYTES)
    encoding, advice = detect_encoding(data), "Save the file as UTF-8."
    if not is_unicode(encoding):
        _log.warning("%s is not UTF-8 and was read as %s. %s", path, encoding, advice)
    return _as_typed(to_utf8(data, encoding, str(path), advice).decode())


def _as_typed(text: str) -> str:
    """Undo what copying adds to a file that TOML would refuse: odd spaces and line endings."""
    try:
        tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        text = re.sub(r"\r\n?", "\n", text)
        return re.sub(
            r"(?m)^[\w. \t\xa0-]*=[^\S\n]*", lambda key: key[0].replace("\xa0", " "), text
        )
    return text


def _invalid(errors: Sequence[Mapping[str, Any]], prefix: str = "") -> ArenaError:
    """``keys`` and ``mistakes`` run in step, so that a form can show each beside its field."""
    keys = [".".join(_location(error)) for error in errors]
    mistakes = [_describe(error) for error in errors]
    message = "\n".join(prefix + mistake for mistake in mistakes)
    return ArenaError(message, code="invalid_setting", keys=keys, mistakes=mistakes)


def _location(error: Mapping[str, Any]) -> list[str]:
    return [str(part) for part in error["loc"] if part != "[key]"]


def _describe(error: Mapping[str, Any]) -> str:
    key = ".".join(_location(error))
    if error["type"] == "extra_forbidden":
        return f"unknown key '{key}'. {_suggest(_location(error))}"
    if error["type"] == "missing":
        return f"'{key}' is missing. Add it."
    if error["type"] in ("model_type", "dict_type"):
        return f"'{key}' is a section. Write [{key}] with its keys below it."
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "value_error":
        return f"'{key}': {message}." if key else f"{message}."
    return f"'{key}' is {error['input']!r}. {message.replace('Input should', 'It should')}."


def _suggest(location: list[str]) -> str:
    *parents, key = location
    section: type[BaseModel] = Config
    for part in parents:
        if part in section.model_fields:  # else a name of the user's, as in [models.NAME]
            section = _section_in(section.model_fields[part].annotation) or section
    known = list(section.model_fields)
    if key == "api_key":
        return "Put the key in an environment variable, and name that in api_key_env."
    for name, field in Config.model_fields.items():
        home = _section_in(field.annotation)
        if home and key in home.model_fields:
            return f"It belongs under [{name}]."
    if key in Config.model_fields:
        return "It belongs at the top of the file, above the first [section]."
    nearest = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.5)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Known keys: {', '.join(known)}."


def _section_in(annotation: Any) -> type[BaseModel] | None:
    for kind in (annotation, *get_args(annotation)):
        if isinstance(kind, type) and not get_args(kind) and issubclass(kind, BaseModel):
            return kind
    return None
