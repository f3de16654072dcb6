"""What a click does to a battle, whether it is from the pool or live."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from arena.domain import OUTCOMES
from arena.store import battles, feedback
from arena.store.battles import Exchange, StoredBattle
from arena.store.engine.database import Connection
from arena.store.feedback import Feedback
from arena.voting.eligibility import EndScreen

SKIP = "skip"


class VoteStatus(Enum):
    """What became of a click."""

    SAVED = auto()
    SKIPPED = auto()
    ALREADY_VOTED = auto()
    TOO_SOON = auto()
    NOT_OPEN = auto()
    UNFINISHED = auto()
    REPORTED = auto()
    UNDONE = auto()
    ALREADY_UNDONE = auto()
    TOO_LATE = auto()


@dataclass(frozen=True)
class Reveal:
    names: tuple[str, str]
    winner: str


@dataclass(frozen=True)
class Screen:
    """All that a voter may be sent. With no exchanges, there is nothing to vote on."""

    votes_cast: int
    token: str = ""
    exchanges: tuple[Exchange, ...] = ()
    reveal: Reveal | None = None
    receipt: VoteStatus | None = None
    pool_is_empty: bool = False
    writing: bool = False
    """The last exchange is still arriving."""
    problem: str = ""
    draft: str | None = None
    """What the voter's prompt box should now hold, if it is to change."""
    ending: EndScreen | None = None
    undo: str = ""
    """The token of the answer that the voter may take back."""
    was_check: bool = False
    """In place of a reveal, after a check item has been answered."""


def own_battle(
    connection: Connection, voter_id: int, token: object, mode: str
) -> StoredBattle | None:
    """Somebody else's token is treated exactly like one that does not exist."""
    if not isinstance(token, str) or not re.fullmatch(r"[\w-]{1,64}", token, re.ASCII):
        return None
    battle = battles.by_token(connection, token)
    return battle if battle and (battle.voter_id, battle.mode) == (voter_id, mode) else None


def status_if_closed(
    connection: Connection, battle: StoredBattle | None, choice: str
) -> VoteStatus | None:
    """The answer to a click on anything but an open battle. A vote sent again is still saved."""
    if choice not in (*OUTCOMES, SKIP):
        raise ValueError(f"not an outcome: {choice!r}")
    if battle and battle.state == "voted":
        same = battles.winner(connection, battle) == choice
        return VoteStatus.SAVED if same else VoteStatus.ALREADY_VOTED
    return None if battle and battle.state == "open" else VoteStatus.NOT_OPEN


def cast(
    connection: Connection,
    battle: StoredBattle,
    choice: str,
    remark: Feedback | None,
    *,
    reveal: bool,
) -> VoteStatus:
    if remark:
        feedback.add(connection, battle.id, remark)
    if choice == SKIP:
        battles.close(connection, battle, "skipped")
    else:
        battles.add_vote(connection, battle, choice, revealed=reveal)
    return receipt_for(choice, remark)


def receipt_for(choice: str, remark: Feedback | None) -> VoteStatus:
    if choice != SKIP:
        return VoteStatus.SAVED
    return VoteStatus.REPORTED if remark and remark.reported else VoteStatus.SKIPPED


def revealed(
    connection: Connection, battle: StoredBattle | None, receipt: VoteStatus
) -> Screen | None:
    """The battle with its names, if this click's vote stands and earned them."""
    if not battle or receipt is not VoteStatus.SAVED or not battles.is_revealed(connection, battle):
        return None
    return Screen(
        battles.votes_of(connection, battle.voter_id),
        battle.token,
        tuple(battles.exchanges(connection, battle)),
        Reveal(battles.names(connection, battle), battles.winner(connection, battle)),
    )
