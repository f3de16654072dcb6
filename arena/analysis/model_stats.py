"""What the calls to each contestant show: failures, speed, tokens and cost."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from arena.analysis.leaderboard import CallStats, RankingResult
from arena.analysis.source import VoteSource
from arena.domain import FAILURES


def with_call_stats(
    board: RankingResult, source: VoteSource, *, public: bool = False
) -> RankingResult:
    """``board`` with the figures of the arena's calls, and with its retired contestants marked.

    A ``public`` board leaves out open battles, or a voter could see whose count just went up.
    """
    if source.folder is None:
        return board
    from arena.store.calls import ended_calls
    from arena.store.contestants import (
        all_contestants,
        versions,  # late, as in Source.of
    )

    with source.folder.db.read() as connection:
        stored = all_contestants(connection)
        calls = ended_calls(connection, open_battles=not public)
    retired = {one.name for one in stored if one.retired}
    for name, model in source.config.models.items():
        if model.retired:
            retired.update(one.name for one in versions(stored, name))
    aliases = source.config.aliases
    # A merged model is retired once all of its parts are.
    active = {aliases.get(one.name, one.name) for one in stored if one.name not in retired}
    retired = {aliases.get(name, name) for name in retired} - active
    calls = calls.assign(model=[aliases.get(name, name) for name in calls["model"]])
    place = {model: number for number, model in enumerate(board.table.index)}
    figures = [_summarise(str(model), own) for model, own in calls.groupby("model")]
    figures.sort(key=lambda one: place.get(one.model, len(place)))
    return replace(board, figures=tuple(figures), retired=frozenset(retired))


def _summarise(model: str, calls: pd.DataFrame) -> CallStats:
    # A quick refusal or a time-out says nothing of how fast or how dear an answer is.
    answers = calls[~calls["status"].isin(FAILURES)]
    return CallStats(
        model=model,
        calls=len(calls),
        failure_rate=(len(calls) - len(answers)) / len(calls),
        truncation_rate=float((answers["status"] == "truncated").mean()),
        median_first_seconds=float(answers["first_seconds"].dropna().median()),
        median_seconds=float(answers["seconds"].dropna().median()),
        mean_input_tokens=float(answers["input_tokens"].mean()),
        mean_output_tokens=float(answers["output_tokens"].mean()),
        estimated=bool(answers["estimated"].any()),
        mean_cost=float(answers["cost"].mean()),
    )


@dataclass
class ReasonCounts:
    votes: int = 0
    """Those that came with at least one reason."""
    reasons: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Reasons:
    names: tuple[str, ...]
    """The commonest first."""
    models: dict[str, tuple[ReasonCounts, ReasonCounts]]
    """For each model, in order of name: when it won, and when it lost."""


def reasons_by_model(source: VoteSource) -> Reasons | None:
    """Over all of an arena's votes that count and have a winner. None if no reason was given."""
    if source.folder is None:
        return None
    from arena.store import feedback  # late: ranking a file needs no database library

    db, aliases = source.folder.db, source.config.aliases
    if not feedback.any_reasons(db):
        return None
    counted, overall = feedback.counted_battles(db), Counter[str]()
    models: defaultdict[str, tuple[ReasonCounts, ReasonCounts]] = defaultdict(
        lambda: (ReasonCounts(), ReasonCounts())
    )
    for entry in feedback.recent(db, reported=False):
        a, b = (aliases.get(name, name) for name in (entry.model_a, entry.model_b))
        decided = entry.winner in ("model_a", "model_b") and a != b
        if not (decided and entry.reasons and entry.battle_id in counted):
            continue
        winner, loser = (a, b) if entry.winner == "model_a" else (b, a)
        overall.update(entry.reasons)
        for tally in (models[winner][0], models[loser][1]):
            tally.votes += 1
            tally.reasons.update(entry.reasons)
    names = tuple(sorted(overall, key=lambda name: (-overall[name], name)))
    return Reasons(names, dict(sorted(models.items()))) if names else None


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
        model, system = (_without_secrets(protocol.get(part, "")) for part in ("model", "system"))
        return model, system, params


def roster(source: VoteSource) -> dict[str, ModelProtocol]:
    """Everyone that an arena has stored or describes, or that a file's votes name."""
    if source.folder is None:
        sides = source.votes().frame[["model_a", "model_b"]]
        return {name: ModelProtocol(name) for side in sides for name in sides[side].unique()}
    from arena.store.contestants import all_contestants
    from arena.store.pool import samples_per_prompt  # late, as in Source.of

    with source.folder.db.read() as connection:
        stored, samples = all_contestants(connection), samples_per_prompt(connection)
    protocols: dict[str, Mapping[str, Any] | None] = {one.name: one.protocol for one in stored}
    renamed = set(source.config.aliases.values()) - protocols.keys()
    for name, model in source.config.models.items():
        # An entry that only gives a price or terms says nothing of how the responses were made.
        if not protocols.get(name) and name not in renamed:
            described = model.model_fields_set & {"system", "params"}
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
