"""Protocols: how each model's responses were made, and the report's checklist."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from arena.analysis.query import VoteQuery, select_votes
from arena.analysis.source import VoteSource
from arena.store.contestants import all_contestants
from arena.store.pool import samples_per_prompt
from arena.text import counted

ENOUGH_PROMPTS = 100

YesOrNo = Literal["yes", "no", "unknown"]
_NOBODY: tuple[YesOrNo, str] = "unknown", "No model is ranked."
_HIDDEN = "(not shown)"
_SECRET_NAME = re.compile(
    r"key$|token$|secret|auth|passw|credential|header|url|host|endpoint|api_base", re.IGNORECASE
)
_SECRET_TEXT = re.compile(r"https?://[^\s\"]+|\bsk-[\w-]{8,}", re.IGNORECASE)


@dataclass(frozen=True)
class ModelProtocol:
    name: str
    protocol: Mapping[str, Any] | None = None
    samples: tuple[int, ...] = ()
    """How many of its responses the pool holds, for each prompt that it answered."""

    def shown(self) -> tuple[str, str, str]:
        """The served model, system prompt and parameters, without addresses or keys."""
        protocol = self.protocol or {}
        params = ", ".join(
            f"{name} = {json.dumps(value, ensure_ascii=False)}"
            for name, value in sorted(_without_secrets(protocol.get("params", {})).items())
        )
        system = protocol.get("system_template") or protocol.get("system", "")
        return _without_secrets(protocol.get("model", "")), _without_secrets(system), params

    @property
    def prompt_template(self) -> str:
        return str(_without_secrets((self.protocol or {}).get("prompt_template", "")))


def model_protocols(source: VoteSource) -> dict[str, ModelProtocol]:
    """Every model that an arena has stored or describes, or that a file's votes name."""
    if source.folder is None:
        sides = select_votes(source, VoteQuery(every_metric=True)).frame[["model_a", "model_b"]]
        return {name: ModelProtocol(name) for side in sides for name in sides[side].unique()}
    with source.folder.db.read() as connection:
        stored, samples = all_contestants(connection), samples_per_prompt(connection)
    protocols: dict[str, Mapping[str, Any] | None] = {
        one.name: one.request_settings for one in stored
    }
    renamed = set(source.config.aliases.values()) - protocols.keys()
    for name, model in source.config.models.items():
        # An entry that only gives a price or terms says nothing of how the responses were made.
        if not protocols.get(name) and name not in renamed:
            described = model.model_fields_set & {"system", "params", *model.templates}
            protocols[name] = model.protocol(name) if described else None
    found: dict[str, ModelProtocol] = {}
    for stored_name, protocol in protocols.items():
        name = source.config.aliases.get(stored_name, stored_name)
        # Models that an alias merges have a protocol only if it is the same one.
        other = found.get(name, ModelProtocol(name, protocol))
        numbers = (*other.samples, *samples.get(stored_name, ()))
        found[name] = ModelProtocol(name, protocol if protocol == other.protocol else None, numbers)
    return found


def _without_secrets(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            name: _HIDDEN if _SECRET_NAME.search(name) else _without_secrets(item)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    return _SECRET_TEXT.sub(_HIDDEN, value) if isinstance(value, str) else value


class ChecklistItem(NamedTuple):
    question: str
    answer: YesOrNo
    evidence: str


def checklist(
    frame: pd.DataFrame, ranked: Sequence[ModelProtocol], absent: Sequence[str], *, whole: bool
) -> tuple[ChecklistItem, ...]:
    """``whole`` says that the source knows of every contestant, as only an arena does."""
    answers: Mapping[str, tuple[YesOrNo, str]] = {
        f"At least {ENOUGH_PROMPTS} prompts": _prompts(frame),
        "One protocol for all": _protocols(ranked) if ranked else _NOBODY,
        "Several samples per prompt": _samples(ranked) if ranked else _NOBODY,
        "No model left off the table": _everyone(ranked, absent, whole),
    }
    return tuple(ChecklistItem(question, *answer) for question, answer in answers.items())


def _prompts(frame: pd.DataFrame) -> tuple[YesOrNo, str]:
    if frame.empty:
        return "no", "No vote counts."
    if "prompt" not in frame:
        return "unknown", "The votes do not say which prompt they were cast on."
    number = frame["prompt"].nunique()
    sentence = f"The votes cover {counted(number, 'prompt')}."
    if number >= ENOUGH_PROMPTS:
        return "yes", sentence
    if frame["prompt"].isna().any():
        return "unknown", f"{sentence} Some votes name no prompt, so there may be more."
    return "no", sentence


def _protocols(ranked: Sequence[ModelProtocol]) -> tuple[YesOrNo, str]:
    known = [one.protocol for one in ranked if one.protocol]
    differing = [
        words
        for part, words in (
            ("system", "system prompts"),
            ("system_template", "system templates"),
            ("prompt_template", "prompt templates"),
            ("params", "parameters"),
        )
        if len({json.dumps(protocol.get(part), sort_keys=True) for protocol in known}) > 1
    ]
    if differing:
        return "no", (
            f"The {' and '.join(differing)} differ, so a gap may come from them and not the models."
        )
    if missing := len(ranked) - len(known):
        return "unknown", f"No protocol is recorded for {_some(missing, ranked)}."
    return "yes", "Every model had the same system prompt and parameters."


def _samples(ranked: Sequence[ModelProtocol]) -> tuple[YesOrNo, str]:
    numbers = [number for one in ranked for number in one.samples]
    if single := numbers.count(1):
        return "no", (
            f"{single:,} of {len(numbers):,} pairings of a model and a prompt have one response, "
            "so the luck of that draw counts as the model's own."
        )
    if missing := sum(not one.samples for one in ranked):
        return "unknown", f"No pool of responses is recorded for {_some(missing, ranked)}."
    return "yes", f"Every model gave at least {min(numbers)} responses to each of its prompts."


def _everyone(
    ranked: Sequence[ModelProtocol], absent: Sequence[str], whole: bool
) -> tuple[YesOrNo, str]:
    if absent:
        return "no", f"Set aside, filtered out or without a counted vote: {', '.join(absent)}."
    if not ranked:
        return _NOBODY
    if whole:
        return "yes", f"All {len(ranked):,} contestants that this arena has held are ranked."
    return "unknown", "A votes file cannot show whether other models were tried and dropped."


def _some(number: int, ranked: Sequence[ModelProtocol]) -> str:
    return "any model" if number == len(ranked) else f"{number:,} of {len(ranked):,} models"
