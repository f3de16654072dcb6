"""Listings of voters, battles and endpoints for the operator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Connection, cast, func, or_, select

from arena.domain import Exchange, Preference
from arena.store.battles import StoredBattle, exchanges, stored_answer
from arena.store.calls import ANSWERED_OR_FAILED, dead_since
from arena.store.judges import BY_A_JUDGE
from arena.store.tables import (
    battles,
    calls,
    check_items,
    contestants,
    prompts,
    remarks,
    responses,
    voters,
    votes,
)
from arena.store.voters import VOTED


@dataclass(frozen=True)
class VoterRow:
    id: int
    outside_id: str | None
    channel: str | None
    finished_at: float | None
    revoked_at: float | None
    forgotten_at: float | None
    votes: int
    last_prompt: str | None
    """The opening prompt of their last live battle, by which a stranger can be recognised."""


@dataclass(frozen=True)
class BattleRow:
    battle: StoredBattle
    exchanges: list[Exchange]
    errors: list[tuple[str, str]]
    """The side, A or B, and the error of each call that failed."""
    preferences: Mapping[str, Preference]
    """Its vote on each question. It is empty if there is no vote."""
    model_a: str
    model_b: str
    prompt: str | None
    winner: str | None
    time: float | None
    reasons: list[str] | None
    comment: str | None
    reported: bool | None


@dataclass(frozen=True)
class Endpoint:
    model: str
    down: bool
    status: str
    """Of its last call, as are the rest."""
    error: str | None
    time: float


@dataclass(frozen=True)
class Contents:
    """Whether the arena holds any of each."""

    pool: bool
    pairs: bool
    """Prompts of the pool that two models have answered."""
    battles: bool
    """Those that have ended."""
    own_battles: bool
    """Those of them that were held here."""
    votes: bool
    voters: bool
    invitees: bool
    feedback: bool


@dataclass(frozen=True)
class PoolSize:
    usable_prompts: int
    responses: dict[str, int]
    """By model."""


_USABLE_PROMPTS = (
    select(responses.c.prompt_id)
    .where(responses.c.status == "pool")
    .group_by(responses.c.prompt_id)
    .having(func.count(responses.c.contestant_id.distinct()) > 1)
)
_CAST = select(cast(func.coalesce(func.sum(votes.c["count"]), 0), BigInteger)).join_from(
    battles, votes
)
_A, _B = contestants.alias("a"), contestants.alias("b")
_BATTLE = tuple(battles.c[name] for name in StoredBattle.__dataclass_fields__)
_THEIRS = battles.c.voter_id == voters.c.id
_TYPED = _THEIRS, battles.c.mode == "live", battles.c.token.is_not(None)
_LAST_PROMPT = (
    select(prompts.c.text).join_from(battles, prompts).where(*_TYPED).order_by(battles.c.id.desc())
).limit(1)
_TOOK_PART = or_(
    *(voters.c[name].is_not(None) for name in ("outside_id", "consented_at", "welcomed_at")),
    select(1).where(*_TYPED).exists(),
    select(1).where(_THEIRS, battles.c.state != "open").exists(),
    select(1)
    .where(check_items.c.voter_id == voters.c.id, check_items.c.answer.is_not(None))
    .exists(),
)


def contents(connection: Connection) -> Contents:
    ended = select(battles.c.id).where(battles.c.state != "open")
    said = check_items.c.reported | (check_items.c.comment != "")
    found = {
        "pool": select(responses.c.id).where(responses.c.status == "pool").exists(),
        "pairs": _USABLE_PROMPTS.exists(),
        "battles": ended.exists(),
        "own_battles": ended.where(battles.c.token.is_not(None)).exists(),
        "votes": select(votes.c.id).exists(),
        "voters": select(voters.c.id).where(_TOOK_PART).exists(),
        "invitees": select(voters.c.id).where(voters.c.channel.is_not(None)).exists(),
        "feedback": select(remarks).exists() | select(check_items.c.id).where(said).exists(),
    }
    row = connection.execute(select(*found.values())).one()
    return Contents(**dict(zip(found, map(bool, row), strict=True)))


def pool_size(connection: Connection) -> PoolSize:
    usable = connection.scalar(select(func.count()).select_from(_USABLE_PROMPTS.subquery()))
    query = select(contestants.c.name, func.count()).join_from(responses, contestants)
    query = query.where(responses.c.status == "pool").group_by(contestants.c.name)
    return PoolSize(usable or 0, {row[0]: row[1] for row in sorted(connection.execute(query))})


def voter_ids(connection: Connection) -> list[int]:
    return list(connection.scalars(select(voters.c.id)))


def voter_page(
    connection: Connection, before: int, size: int, among: Sequence[int] | None = None
) -> list[VoterRow]:
    """A page of voters, newest first, without strangers who only looked."""
    named = voters.c[*list(VoterRow.__dataclass_fields__)[:-2]]
    query = select(*named, _CAST.where(*VOTED).scalar_subquery(), _LAST_PROMPT.scalar_subquery())
    if among is None:
        query = query.where(_TOOK_PART)
    else:
        query = query.where(voters.c.id.in_(sorted(n for n in among if n < before)[-size:]))
    return [VoterRow(*row) for row in _page(connection, query, voters.c.id, before, size)]


def arrivals(connection: Connection) -> list[tuple[str, int, int]]:
    """For each channel, how many people are expected to finish, and how many have."""
    expected = voters.c.revoked_at.is_(None) | voters.c.finished_at.is_not(None)
    query = select(voters.c.channel, func.count(), func.count(voters.c.finished_at))
    query = query.where(voters.c.channel.is_not(None), expected).group_by(voters.c.channel)
    return sorted((channel, size, done) for channel, size, done in connection.execute(query))


def battle_page(connection: Connection, before: int, size: int, only: str) -> list[BattleRow]:
    """A page of battles, newest first, without open ones, which would unblind their voters.

    Those of `arena judge` would crowd out people's. ``only`` may be ``comments`` or ``reports``.
    """
    query = (
        select(*_BATTLE, _A.c.name, _B.c.name, func.coalesce(*prompts.c["text", "outside_id"]))
        .add_columns(votes.c.winner, func.coalesce(votes.c.time, battles.c.created_at))
        .add_columns(*remarks.c["reasons", "comment", "reported"])
        .select_from(battles)
        .join(_A, _A.c.id == battles.c.contestant_a_id)
        .join(_B, _B.c.id == battles.c.contestant_b_id)
        .outerjoin(prompts, prompts.c.id == battles.c.prompt_id)
        .outerjoin(votes, votes.c.battle_id == battles.c.id)
        .outerjoin(remarks, remarks.c.battle_id == battles.c.id)
        .where(battles.c.state != "open", ~BY_A_JUDGE)
    )
    if only:
        said = remarks.c.reported if only == "reports" else remarks.c.comment != ""
        query = query.where(battles.c.id.in_(select(remarks.c.battle_id).where(said)))
    found = []
    for row in _page(connection, query, battles.c.id, before, size):
        battle = StoredBattle(*row[: len(_BATTLE)])
        shown, errors = exchanges(connection, battle), _errors(connection, battle)
        given = stored_answer(connection, battle).preferences if row.winner else {}
        found.append(BattleRow(battle, shown, errors, given, *row[len(_BATTLE) :]))
    return found


def _errors(connection: Connection, battle: StoredBattle) -> list[tuple[str, str]]:
    query = select(*calls.c["contestant_id", "error"]).order_by(calls.c.id)
    failed = connection.execute(
        query.where(calls.c.battle_id == battle.id, calls.c.error.is_not(None))
    )
    return [("A" if model == battle.contestant_a_id else "B", error) for model, error in failed]


def endpoints(connection: Connection) -> list[Endpoint]:
    """Each contestant that has been called and is not retired."""
    last = select(func.max(calls.c.id)).where(ANSWERED_OR_FAILED).group_by(calls.c.contestant_id)
    query = select(*contestants.c["id", "name"], *calls.c["status", "error", "created_at"])
    query = query.join_from(calls, contestants).where(calls.c.id.in_(last), ~contestants.c.retired)
    return [
        Endpoint(name, dead_since(connection, number) is not None, *rest)
        for number, name, *rest in connection.execute(query.order_by(contestants.c.name)).all()
    ]


def _page(connection: Connection, query: Any, key: Any, before: int, size: int) -> Sequence[Any]:
    return connection.execute(query.where(key < before).order_by(key.desc()).limit(size)).all()
