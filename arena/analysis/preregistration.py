"""Preregistration: the analysis as frozen before the votes, and how a report deviates from it."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from arena.analysis.protocols import model_protocols
from arena.analysis.query import VoteQuery, select_votes
from arena.analysis.reweighting import Population
from arena.analysis.source import VoteSource
from arena.config import Config, Ranking
from arena.store import exclusions, pool, settings
from arena.store.engine.database import Connection
from arena.text import counted
from arena.vote_set import number_of_votes
from ratings import Plan

KEY = "frozen_plans"
_BALLOT = ("criteria", "criterion", "scale", "show")
_SIZE = ("votes", "voters", "prompts")


@dataclass(frozen=True)
class Registration:
    """One freezing of the plan, as it is stored."""

    time: str
    votes_cast: int
    """All that were stored by then, whether they count or not."""
    settings: dict[str, Any]
    """By key of ``arena.toml``, with the ``contestants`` and ``exclusions``."""
    size: dict[str, Any]
    """The gap, the power, the votes that counted by then, and what each rule needed on top."""

    @property
    def when(self) -> str:
        day = f"{datetime.fromisoformat(self.time):%Y-%m-%d at %H:%M} UTC"
        if self.votes_cast:
            return (
                f"{day}, after voting began, with {counted(self.votes_cast, 'vote')} already cast"
            )
        return f"{day}, before any vote was stored"

    def planned(self, rule: str) -> int:
        return int(self.size["votes_so_far"] + self.size[rule]["votes"])

    @property
    def fewest_planned(self) -> int:
        """The least of the sizes. Older records have none for a planned study."""
        rules = ("planned", "one_look", "verdict")
        return min(self.planned(rule) for rule in rules if rule in self.size)


@dataclass(frozen=True)
class Deviation:
    setting: str
    frozen: Any
    used: Any
    by: str


@dataclass(frozen=True)
class RegisteredPlan:
    """A preregistered analysis, with its amendments.

    The first record is the promise. Later ones amend it, and hide no deviation from it.
    """

    records: tuple[Registration, ...]
    deviations: tuple[Deviation, ...]
    older_votes: int
    """Votes that are dated before the first record, though stored after it."""

    @property
    def conclusion(self) -> str:
        sentences = [f"Frozen on {self.records[0].when}."]
        if self.older_votes:
            sentences.append(
                f"But voting had begun: {counted(self.older_votes, 'vote')} imported since "
                f"{'is' if self.older_votes == 1 else 'are'} dated earlier."
            )
        if again := len(self.records) - 1:
            sentences.append(f"Frozen again {counted(again, 'time')}.")
        names = ", ".join(one.setting for one in self.deviations)
        kept = f"departs from {'the first plan' if again else 'it'} in {names}"
        return " ".join(
            [*sentences, f"This analysis {kept if names else 'keeps to its settings'}."]
        )

    def amendments(self) -> list[tuple[Registration, list[str]]]:
        """Each later record, with the settings that it changed."""
        return [
            (later, _changed(earlier.settings, later.settings))
            for earlier, later in zip(self.records, self.records[1:], strict=False)
        ]


def freeze(source: VoteSource, plan: Plan) -> list[Registration]:
    """Add a record of the settings as they stand. Returns all the records, oldest first."""
    assert source.folder
    chosen = _settings(source, source.config.ranking, source.config.population)
    size = {name: plan.settings[name] for name in ("gap", "power", "votes_so_far")}
    size |= json.loads(plan.table[list(_SIZE)].to_json(orient="index"))
    with source.folder.db.write() as connection:
        now = datetime.now(UTC).isoformat()
        records = [
            *_records(connection),
            Registration(now, pool.votes_cast(connection), chosen, size),
        ]
        settings.put(connection, KEY, [asdict(record) for record in records])
    return records


def registered_plan(
    source: VoteSource, ranking: Ranking, population: Population, query: VoteQuery
) -> RegisteredPlan | None:
    """How an analysis with these choices stands to the arena's frozen plan, if it has one."""
    if source.folder is None:
        return None
    with source.folder.db.read() as connection:
        records = _records(connection)
    if not records:
        return None
    first, config = records[0], source.folder.config
    used, filed = (
        _settings(source, ranking, population),
        _settings(source, config.ranking, config.population),
    )
    if query.planned_votes and not source.unselected().study.stored:
        used["planned_votes"] = query.planned_votes
    deviations = [
        Deviation(
            name,
            first.settings.get(name),
            used.get(name),
            _cause(name, used.get(name) == filed.get(name)),
        )
        for name in _changed(first.settings, used)
    ]
    where = {condition.column: str(condition) for condition in query.conditions}
    narrowed = {"where": where, "since": query.since, "until": query.until}
    deviations += [
        Deviation(name, None, value if name == "where" else str(value), "a flag")
        for name, value in narrowed.items()
        if value
    ]
    deviations += [Deviation("final", False, True, "a flag")] * query.final
    frame, older = select_votes(source, VoteQuery(judges="all", every_metric=True)).frame, 0
    if not first.votes_cast and "time" in frame:
        older = number_of_votes(frame[frame["time"] < datetime.fromisoformat(first.time)])
    return RegisteredPlan(tuple(records), tuple(deviations), older)


def _records(connection: Connection) -> list[Registration]:
    return [Registration(**record) for record in settings.get(connection, KEY) or ()]


def _settings(source: VoteSource, ranking: Ranking, population: Population) -> dict[str, Any]:
    return ranking.model_dump(mode="json") | {
        "population": {name: dict(shares) for name, shares in population.items()},
        "aliases": dict(source.config.aliases),
        "goal": source.config.study.goal,
        "planned_votes": source.unselected().study.planned_votes,
        "contestants": sorted(model_protocols(source)),
        "exclusions": _exclusions(source),
        **_ballot(source.config),
    }


def _ballot(config: Config) -> dict[str, Any]:
    """What voters are asked and shown. A plain arena's record says nothing of it."""
    ballot = {
        "criteria": {name: one.question for name, one in config.criteria.items()},
        "criterion": config.deciding_criterion,
        "scale": config.voting.scale,
        "show": list(config.voting.show),
    }
    return {name: value for name, value in ballot.items() if value}


def _exclusions(source: VoteSource) -> dict[str, int]:
    """How many things of each kind the operator has set aside."""
    assert source.folder
    with source.folder.db.read() as connection:
        return dict(Counter(one.kind for one in exclusions.by_operator(connection)))


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    before = {"graded": False, "assist": None, **before}  # older records lack these
    names = [name for name in before if name in after and name not in _BALLOT]
    return [name for name in (*names, *_BALLOT) if before.get(name) != after.get(name)]


def _cause(name: str, as_filed: bool) -> str:
    elsewhere = {"contestants": "the arena's models", "exclusions": "the operator"}
    filed = "arena.toml or the invitations" if name == "planned_votes" else "arena.toml"
    return elsewhere.get(name, filed if as_filed else "a flag")
