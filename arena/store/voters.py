"""Queries for voters, who are known by a keyed hash of their token and never by an address."""

import hashlib
import hmac
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, literal_column, or_, select

from arena.store.settings import CLOSED, CLOSED_BY_OPERATOR, PAUSED
from arena.store.tables import battles, settings, voters

INVITATION, PROLIFIC = "invitation", "prolific"
OTHER_SUBMISSIONS = "other_submissions"
"""In a participant's details: their submissions to other Prolific studies, with no votes."""


@dataclass(frozen=True)
class Profile:
    id: int
    attributes: dict[str, Any]
    welcomed_at: float | None
    details: dict[str, Any] | None


_BY_HASH = select(voters.c.id).where(voters.c.token_hash == bindparam("token_hash"))


def find_or_add(connection: Connection, token_hash: str) -> int:
    found = connection.scalar(_BY_HASH, {"token_hash": token_hash})
    if found is None:
        new = voters.insert().values(
            token_hash=token_hash, attributes={}, created_at=time.time(), vote_count=0
        )
        found = connection.scalar(new.returning(voters.c.id))
    return int(found)


def profile(connection: Connection, voter_id: int) -> Profile:
    query = select(*voters.c[*Profile.__dataclass_fields__]).where(voters.c.id == voter_id)
    return Profile(*connection.execute(query).one())


def update(connection: Connection, voter_id: int, **values: object) -> None:
    connection.execute(voters.update().where(voters.c.id == voter_id).values(values))


def any_voted_without_consent(connection: Connection) -> bool:
    """Of those who voted on this arena's pairs and are not forgotten."""
    unasked = voters.c.consented_at.is_(None), voters.c.forgotten_at.is_(None)
    here = select(1).where(*VOTED, battles.c.token.is_not(None)).exists()
    return connection.scalar(select(voters.c.id).where(*unasked, here).limit(1)) is not None


def has_voted(connection: Connection, voter_id: int) -> bool:
    query = select(battles.c.id).where(battles.c.voter_id == voter_id, battles.c.state == "voted")
    return connection.scalar(query.limit(1)) is not None


class VoterState(NamedTuple):
    """The facts that decide a voter's eligibility. Without an ``id`` they are a stranger."""

    closed: bool
    closed_by_operator: bool
    paused: bool
    id: int | None
    channel: str | None
    consented_at: float | None
    welcomed_at: float | None
    finished_at: float | None
    revoked_at: float | None
    forgotten_at: float | None
    votes: int


_CLOSINGS = CLOSED, CLOSED_BY_OPERATOR, PAUSED
_CLOSED = (
    select(*(func.count().filter(settings.c.key == key).label(key) for key in _CLOSINGS))
    .where(or_(*(settings.c.key == key for key in _CLOSINGS)))
    .subquery()
)
# Given a parameter, SQLite plans the query each time, in case the index of open battles fits.
VOTED = battles.c.voter_id == voters.c.id, battles.c.state == literal_column("'voted'")
"""For a subquery of the battles on which each voter has a vote that they have not undone."""
_COUNTED = select(func.count()).where(*VOTED).correlate_except(battles).scalar_subquery()
VOTES = func.coalesce(voters.c.vote_count, _COUNTED)
_ONE_MORE = (
    voters.update()
    .where(voters.c.id == bindparam("voter"))
    .values(vote_count=func.coalesce(voters.c.vote_count + 1, _COUNTED))
)
_STATE, _STATE_OF_KNOWN = (
    select(*_CLOSED.c, *voters.c[*VoterState._fields[len(_CLOSINGS) : -1]], VOTES).select_from(
        _CLOSED.outerjoin(voters, voters.c[name] == bindparam(name))
    )
    for name in ("token_hash", "outside_id")
)
_HASH_OF_KNOWN = select(voters.c.token_hash).where(voters.c.outside_id == bindparam("outside_id"))


def state(connection: Connection, token_hash: str) -> VoterState:
    return VoterState._make(connection.execute(_STATE, {"token_hash": token_hash}).one())


def state_of_known(connection: Connection, outside_id: str | None) -> VoterState:
    return VoterState._make(connection.execute(_STATE_OF_KNOWN, {"outside_id": outside_id}).one())


def hash_of_known(connection: Connection, outside_id: str) -> str | None:
    hashed: str | None = connection.scalar(_HASH_OF_KNOWN, {"outside_id": outside_id})
    return hashed


def count_vote(connection: Connection, voter_id: int, vote_id: int) -> None:
    """Add a vote whose battle has just become ``voted``."""
    connection.execute(_ONE_MORE, {"voter": voter_id, "last_vote_id": vote_id})


def clear_vote_counts(connection: Connection) -> None:
    """Have everybody's votes counted afresh, after some were stored in bulk."""
    counted = voters.c.vote_count.is_not(None)
    connection.execute(voters.update().where(counted).values(vote_count=None))


@dataclass(frozen=True)
class Person:
    """A voter who is known by an id from outside, such as an invitation's."""

    id: int
    outside_id: str
    channel: str | None
    details: dict[str, Any]
    attributes: dict[str, Any]
    consented_at: float | None
    welcomed_at: float | None
    finished_at: float | None
    revoked_at: float | None
    votes: int

    @property
    def started(self) -> bool:
        return bool(self.consented_at or self.welcomed_at or self.votes)

    def is_listed_as(self, name: str) -> bool:
        """Whether a private cell of an invited person's row holds this, in any letter case."""
        return bool(name) and name.casefold() in map(str.casefold, self.details["person"].values())


_PEOPLE = (
    select(*voters.c[*list(Person.__dataclass_fields__)[:-1]])
    .add_columns(VOTES.label("votes"))
    .where(voters.c.forgotten_at.is_(None), voters.c.outside_id.is_not(None))
    .order_by(voters.c.id)
)


def of_channel(connection: Connection, channel: str) -> list[Person]:
    return _people(connection, voters.c.channel == channel)


def known_as(connection: Connection, outside_id: str) -> Person | None:
    return next(iter(_people(connection, voters.c.outside_id == outside_id)), None)


def _people(connection: Connection, condition: Any) -> list[Person]:
    rows = connection.execute(_PEOPLE.where(condition)).mappings()
    return [Person(**{**row, "details": row["details"] or {}}) for row in rows]


def add(connection: Connection, outside_id: str) -> int:
    new = voters.insert().values(outside_id=outside_id, attributes={}, created_at=time.time())
    return int(connection.execute(new.returning(voters.c.id)).scalar_one())


def last_id(connection: Connection) -> int:
    return int(connection.scalar(select(func.max(voters.c.id))) or 0)


def token_hash(signing_key: str, token: str) -> str:
    return hmac.new(signing_key.encode(), token.encode(), hashlib.sha256).hexdigest()


def derived_token(signing_key: str, channel: str, name: str) -> str:
    """A named person's token. It has its own key, or a ``token_hash`` could pass for one."""
    key = hmac.digest(signing_key.encode(), f"token of {channel}".encode(), "sha256")
    return hmac.digest(key, name.encode(), "sha256")[:16].hex()
