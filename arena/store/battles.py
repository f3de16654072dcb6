"""Queries for battles and their votes. Each runs inside the caller's transaction."""

import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Join, Select, bindparam, func, select

from arena.domain import Answer, Attachment, Exchange, Preference
from arena.store import exclusions, feedback, tables, voters
from arena.store.content import StoredResponse, save
from arena.store.tables import (
    IS_OPEN,
    battles,
    contestants,
    criterion_votes,
    media_files,
    prompts,
    responses,
    text_key,
    turns,
    votes,
)

FOLLOWS = "follows_battle"
"""The attribute that ties a follow-up to its battle, and so to its author, if nothing answered."""


@dataclass(frozen=True)
class StoredBattle:
    id: int
    token: str
    voter_id: int
    prompt_id: int
    contestant_a_id: int
    contestant_b_id: int
    mode: str
    state: str
    revealed: bool
    created_at: float


@dataclass(frozen=True)
class Draw:
    """The matchmaker's choice for one battle, and the probability of these two contestants."""

    prompt_id: int
    contestant_ids: tuple[int, int]
    response_ids: tuple[int, int] | None
    """A live battle has none yet."""
    policy: str
    probability: float


SeenBattle = tuple[int, int, int, int, bool]
"""A voter's battle: its id, prompt, contestants A and B, and whether they are or may be named."""

_BATTLE = select(*(battles.c[name] for name in StoredBattle.__dataclass_fields__))
_BY_TOKEN = _BATTLE.where(battles.c.token == bindparam("token"))
_LATEST = (
    _BATTLE.where(battles.c.voter_id == bindparam("voter"), battles.c.mode == bindparam("mode"))
    .where(IS_OPEN)
    .order_by(battles.c.id.desc())
    .limit(1)
)
_HISTORY = select(
    *battles.c["id", "prompt_id", "contestant_a_id", "contestant_b_id"],
    battles.c.revealed | (battles.c.state == "open"),
).where(battles.c.voter_id == bindparam("voter"), battles.c.id > bindparam("after"))
_THE_VOTER = tables.voters.c.id == bindparam("voter")
_VOTES_OF = select(voters.VOTES).where(_THE_VOTER)
_LAST_VOTE = (
    select(battles.c.token, votes.c.id)
    .join_from(votes, battles)
    .where(votes.c.id == select(tables.voters.c.last_vote_id).where(_THE_VOTER).scalar_subquery())
)
_A, _B = responses.alias("a"), responses.alias("b")
_FILES = [media_files.alias() for _ in range(3)]
_SHOWN = select(
    *(part.c[name] for name in ("text", "follow_ups") for part in (prompts, _A, _B)),
    *(column for file in _FILES for column in file.c["id", "kind", "seconds"]),
)


def _shown_from(two_responses: Join) -> Select[Any]:
    return _SHOWN.select_from(
        two_responses.join(prompts, prompts.c.id == _A.c.prompt_id)
        .outerjoin(_FILES[0], _FILES[0].c.id == prompts.c.media_id)
        .outerjoin(_FILES[1], _FILES[1].c.id == _A.c.media_id)
        .outerjoin(_FILES[2], _FILES[2].c.id == _B.c.media_id)
    )


_TURNS = turns.join(_A, _A.c.id == turns.c.response_a_id).join(_B, _B.c.id == turns.c.response_b_id)
_EXCHANGES = (
    _shown_from(_TURNS).where(turns.c.battle_id == bindparam("battle")).order_by(turns.c.number)
)
_UPDATE = battles.update().where(battles.c.id == bindparam("battle"))
_NEW_BATTLE, _NEW_TURN, _NEW_VOTE = battles.insert(), turns.insert(), votes.insert()
_VOID = battles.c.state.in_(("failed", "stopped", "undone"))
_LIVE = battles.c.mode == "live", battles.c.token.is_not(None), ~_VOID


def by_token(connection: Connection, token: str) -> StoredBattle | None:
    row = connection.execute(_BY_TOKEN, {"token": token}).first()
    return StoredBattle(*row) if row else None


def still_open(connection: Connection, voter_id: int, mode: str) -> StoredBattle | None:
    """The latest battle that the voter has yet to finish. After an undo, one waits behind it."""
    row = connection.execute(_LATEST, {"voter": voter_id, "mode": mode}).first()
    return StoredBattle(*row) if row else None


def history(connection: Connection, voter_id: int, after: int) -> list[SeenBattle]:
    """The voter's battles whose ids are higher than ``after``."""
    return connection.execute(_HISTORY, {"voter": voter_id, "after": after}).all()  # type: ignore[return-value]


def begin(connection: Connection, voter_id: int, draw: Draw) -> StoredBattle:
    """Store a battle, under a token that says nothing about it."""
    values = {
        "token": secrets.token_urlsafe(16),
        "voter_id": voter_id,
        "prompt_id": draw.prompt_id,
        "contestant_a_id": draw.contestant_ids[0],
        "contestant_b_id": draw.contestant_ids[1],
        "mode": "pool" if draw.response_ids else "live",
        "state": "open",
        "revealed": False,
        "created_at": time.time(),
    }
    drawn = {"policy": draw.policy, "probability": draw.probability}
    battle_id = connection.execute(_NEW_BATTLE, values | drawn).inserted_primary_key[0]  # type: ignore[index]
    if draw.response_ids:
        add_turn(connection, battle_id, 1, *draw.response_ids)
    return StoredBattle(id=battle_id, **values)  # type: ignore[arg-type]


def add_turn(connection: Connection, battle_id: int, number: int, a: int, b: int) -> None:
    turn = {"battle_id": battle_id, "number": number, "response_a_id": a, "response_b_id": b}
    connection.execute(_NEW_TURN, turn)


def votes_of(connection: Connection, voter_id: int) -> int:
    return int(connection.scalar(_VOTES_OF, {"voter": voter_id}) or 0)


def exchanges(connection: Connection, battle: StoredBattle) -> list[Exchange]:
    return _as_exchanges(connection.execute(_EXCHANGES, {"battle": battle.id}))


def exchanges_of(connection: Connection, response_a: int, response_b: int) -> list[Exchange]:
    """What a battle between these two responses would show."""
    query = _shown_from(_A.join(_B, _B.c.id == response_b)).where(_A.c.id == response_a)
    return _as_exchanges(connection.execute(query))


def _as_exchanges(rows: Iterable[Sequence[Any]]) -> list[Exchange]:
    shown = []
    for row in rows:
        later = zip(*(texts or () for texts in row[3:6]), strict=True)
        asked, a, b = (Attachment(*row[at : at + 3]) if row[at] else None for at in (6, 9, 12))
        shown.append(Exchange(row[0], row[1], row[2], asked, a, b))
        shown += [Exchange(*texts) for texts in later]
    return shown


def follows_undo(connection: Connection, battle: StoredBattle) -> bool:
    """Whether its voter has voted on these same responses, and has taken that vote back."""
    sides = "response_a_id", "response_b_id"
    own = turns.alias()
    same = select(1).where(own.c.battle_id == battle.id, *(own.c[s] == turns.c[s] for s in sides))
    undone = battles.c.voter_id == battle.voter_id, battles.c.state == "undone"
    query = select(battles.c.id).join(turns).where(*undone, same.exists())
    return connection.scalar(query.limit(1)) is not None


def add_vote(
    connection: Connection,
    battle: StoredBattle,
    winner: str,
    *,
    revealed: bool,
    strength: int | None = None,
    criteria: Mapping[str, Preference] | None = None,
) -> None:
    now = time.time()
    vote = {"battle_id": battle.id, "winner": winner, "strength": strength, "count": 1, "time": now}
    seconds = max(0.0, round(now - battle.created_at, 3))  # the clock may have gone back
    vote_id = connection.execute(_NEW_VOTE, vote | {"seconds": seconds}).inserted_primary_key[0]  # type: ignore[index]
    add_criteria(connection, battle.id, criteria or {})
    connection.execute(_UPDATE, {"battle": battle.id, "state": "voted", "revealed": revealed})
    voters.count_vote(connection, battle.voter_id, vote_id)


def add_criteria(connection: Connection, battle_id: int, given: Mapping[str, Preference]) -> None:
    if rows := [{"battle_id": battle_id, "metric": n, **vars(one)} for n, one in given.items()]:
        connection.execute(criterion_votes.insert(), rows)


def votes_after(connection: Connection, vote_id: int, limit: int) -> dict[int, int]:
    """The battle of each of the next votes, by the vote's id."""
    query = select(votes.c.id, votes.c.battle_id).where(votes.c.id > vote_id)
    return {row.id: row.battle_id for row in connection.execute(query.order_by("id").limit(limit))}


def close(connection: Connection, battle: StoredBattle, state: str) -> None:
    """Put a battle in a state in which it adds nothing to its voter's count."""
    connection.execute(_UPDATE, {"battle": battle.id, "state": state})
    if state != "skipped":  # it may have had a vote, which no longer counts
        voters.update(connection, battle.voter_id, vote_count=None)


def restart_clock(connection: Connection, battle: StoredBattle) -> None:
    connection.execute(_UPDATE, {"battle": battle.id, "created_at": time.time()})


def stored_answer(connection: Connection, battle: StoredBattle) -> Answer:
    """The battle's vote, even if it has been undone."""
    query = select(*votes.c["winner", "strength"]).where(votes.c.battle_id == battle.id)
    winner, strength = connection.execute(query).one()
    each = select(*criterion_votes.c["metric", "winner", "strength"]).order_by("metric")
    rows = connection.execute(each.where(criterion_votes.c.battle_id == battle.id))
    return Answer(winner, None, strength, {name: Preference(*given) for name, *given in rows})


def names(connection: Connection, battle: StoredBattle) -> tuple[str, str]:
    sides = battle.contestant_a_id, battle.contestant_b_id
    query = select(contestants.c.id, contestants.c.name).where(contestants.c.id.in_(sides))
    named = {row.id: row.name for row in connection.execute(query)}
    return named[sides[0]], named[sides[1]]


def opening_prompt(connection: Connection, text: str) -> int:
    """The id of a live battle's first prompt. Equal texts share one, to be resampled together."""
    key = text_key(text)
    known = connection.scalar(select(prompts.c.id).where(prompts.c.text_key == key))
    return int(known or add_prompt(connection, text, text_key=key))


def add_follow_up(connection: Connection, battle_id: int, text: str) -> int:
    return add_prompt(connection, text, attributes={FOLLOWS: battle_id})


def add_prompt(connection: Connection, text: str, **values: object) -> int:
    new = prompts.insert().values({"text": text, "attributes": {}} | values)
    return int(connection.execute(new.returning(prompts.c.id)).scalar_one())


def add_response(connection: Connection, prompt_id: int, contestant_id: int, text: str) -> int:
    response = StoredResponse(prompt_id, contestant_id, None, text, "live")
    save(connection, [response])
    return response.id


def live_battles_by_pair(connection: Connection) -> list[tuple[int, int, int]]:
    sides = battles.c.contestant_a_id, battles.c.contestant_b_id
    query = select(*sides, func.count()).where(*_LIVE).group_by(*sides)
    return [(a, b, number) for a, b, number in connection.execute(query)]


def last_vote(connection: Connection, voter_id: int) -> tuple[str, int] | None:
    """The battle token and the id of the voter's latest vote, even if it has been undone."""
    row = connection.execute(_LAST_VOTE, {"voter": voter_id}).first()
    return (row.token, row.id) if row else None


def undo(connection: Connection, battle: StoredBattle) -> StoredBattle:
    """Undo the vote, and return a new battle with the same responses on the same sides."""
    drawn = select(*battles.c["policy", "probability"])
    policy, probability = connection.execute(drawn.where(battles.c.id == battle.id)).one()
    shown = select(*turns.c["number", "response_a_id", "response_b_id"])
    rows = list(connection.execute(shown.where(turns.c.battle_id == battle.id).order_by("number")))
    sides = battle.contestant_a_id, battle.contestant_b_id
    first = tuple(rows.pop(0)[1:]) if battle.mode == "pool" else None
    again = begin(
        connection, battle.voter_id, Draw(battle.prompt_id, sides, first, policy, probability)
    )
    for row in rows:
        add_turn(connection, again.id, *row)
    for exclusion in exclusions.active(connection, "battle"):
        if exclusion.target_id == battle.id:  # or undoing would be a way round it
            exclusions.add(connection, "battle", again.id, exclusion.reason, excluded=True)
    exclusions.add(connection, "battle", battle.id, exclusions.UNDONE, excluded=True)
    close(connection, battle, "undone")
    feedback.remove(connection, battle.id)
    return again
