"""The settings form: from settings to its fields, and from what was typed back to settings.

The form carries a digest of each setting as it was shown. That tells what the operator changed
from what changed in the file meanwhile, and only the first is ever written.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

from arena.admin.study_settings import EDITABLE, value_of
from arena.config import Config
from arena.errors import ArenaError

ROWS = MappingProxyType(
    {"criteria": ("question", "name"), "survey": ("question", "name", "choices", "min", "max")}
)
"""The settings that are tables, and the fields of a row. A field is named like ``survey.0.min``."""
_LONG = ("study.instructions", "study.consent", "study.thanks", "choices")
_SWITCHES = ("study.show_results", "study.close_when_decided")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


@dataclass(frozen=True)
class SettingsForm:
    values: dict[str, Any]
    """By key: a text, the ticked attributes, or rows of texts."""
    shown: dict[str, str]
    """The digest of each value before anything was typed."""

    @classmethod
    def of(cls, config: Config) -> Self:
        values: dict[str, Any] = {key: _text(key, value_of(config, key)) for key in EDITABLE}
        if "question" not in config.model_fields_set:
            values["question"] = ""  # it follows the language
        values["voting.show"] = [_text("", name) for name in config.voting.show]
        for key, fields in ROWS.items():
            rows = ({"name": name, **vars(row)} for name, row in value_of(config, key).items())
            values[key] = [{field: _text(field, row[field]) for field in fields} for row in rows]
        return cls(values, {key: _digest(value) for key, value in values.items()})

    @classmethod
    def sent(cls, form: Mapping[str, str]) -> Self:
        values: dict[str, Any] = {key: _text(key, form.get(key)) for key in EDITABLE}
        ticked = (value for name, value in form.items() if name.startswith("voting.show."))
        values["voting.show"] = [_text("", name) for name in ticked]
        for key, fields in ROWS.items():
            places = dict.fromkeys(n.rpartition(".")[0] for n in form if n.startswith(f"{key}."))
            rows = ({f: _text(f, form.get(f"{place}.{f}")) for f in fields} for place in places)
            values[key] = [row for row in rows if any(row.values())]
        return cls(values, dict(zip(EDITABLE, form.get("shown", "").split(), strict=False)))

    @property
    def edited(self) -> dict[str, Any]:
        return {k: value for k, value in self.values.items() if _digest(value) != self.shown.get(k)}

    def changed_since(self, current: "SettingsForm") -> list[str]:
        """The settings that are no longer as this form first showed them."""
        return [key for key in EDITABLE if self.shown.get(key) != current.shown[key]]

    def over(self, current: "SettingsForm") -> "SettingsForm":
        """The current settings, with what was typed into this form on top."""
        return SettingsForm(current.values | self.edited, current.shown)

    def changes(self) -> dict[str, Any]:
        """What was edited, as ``arena.toml`` has it. The schema has yet to check it."""
        values = self.values
        paid = values["study.access"] == "prolific"
        if paid and not (values["study.quota"] and values["prolific.completion_code"]):
            key = "prolific.completion_code" if values["study.quota"] else "study.quota"
            raise _mistake(key, "Fill this in, or participants from Prolific cannot finish.")
        return {key: _setting(key, value) for key, value in self.edited.items()}


def _text(name: str, value: object) -> str:
    """A value as a browser would send it back, so that one left alone does not seem edited."""
    if isinstance(value, tuple):
        value = "\n".join(map(str, value))
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    text = _CONTROL.sub("", "" if value is None else str(value)).strip()
    return text if name in _LONG else text.replace("\n", " ")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def _setting(key: str, typed: Any) -> Any:
    if not typed:
        return None
    if key in ROWS:
        return _table(key, typed)
    if key in _SWITCHES:
        return typed == "True"
    if key in ("study.quota", "voting.scale"):
        if not re.fullmatch("[1-9][0-9]{0,8}", typed):
            raise _mistake(key, "Give a whole number from 1 up, or leave it empty.")
        return int(typed)
    return typed


def _table(key: str, rows: list[dict[str, str]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for row in rows:
        name = re.sub(r"[\s-]+", "_", row["name"].lower())
        if not name or (key == "criteria" and not row["question"]):
            fix = "Give each row a question and a short name, or empty the row to remove it."
            raise _mistake(key, fix)
        if name in table:
            raise _mistake(key, f"Two rows are named '{name}'. Rename one.")
        choices = [line.strip() for line in row.get("choices", "").split("\n") if line.strip()]
        given = {"question": row["question"], "choices": choices}
        table[name] = {field: value for field, value in given.items() if value}
        table[name] |= {end: _number(key, row[end]) for end in ("min", "max") if row.get(end)}
    return table


def _number(key: str, typed: str) -> float:
    if not re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]{1,12})?", typed):
        raise _mistake(key, f"'{typed[:40]}' is not a number. Write it like 18 or 2.5.")
    return float(typed) if "." in typed else int(typed)


def _mistake(key: str, fix: str) -> ArenaError:
    return ArenaError(f"{EDITABLE[key]}: {fix}", code="invalid_setting", keys=[key], mistakes=[fix])
