"""The ``Pair`` interface, for two responses put to a voter, and the battle that implements it."""

import re
from abc import ABC, abstractmethod

from arena.domain import SKIP, Answer, Exchange, Feedback
from arena.store import battles, feedback
from arena.store.battles import StoredBattle
from arena.store.engine.database import Connection
from arena.voting.screen import Reveal, VoteScreen


class Pair(ABC):
    """A battle or an attention check, as it was read in the transaction that it is bound to."""

    token: str
    created_at: float
    state: str
    """``open``, ``voted``, ``skipped``, ``failed`` or ``undone``."""
    reveals: bool
    """Whether a vote is followed by the names, or by word that it was a check, and so is final."""

    @abstractmethod
    def exchanges(self) -> tuple[Exchange, ...]: ...

    @abstractmethod
    def stored_answer(self) -> Answer: ...

    @abstractmethod
    def answer(self, answer: Answer) -> None: ...

    @abstractmethod
    def add_feedback(self, sent: Feedback) -> None:
        """Store feedback, beside any that it has."""

    @abstractmethod
    def reopen(self) -> None:
        """Undo the answer, and open the same responses on the same sides under a new token."""

    @abstractmethod
    def restart_clock(self) -> None:
        """Run the click guard and the time taken from now."""

    @abstractmethod
    def revealed(self, votes_cast: int) -> VoteScreen: ...


class BattlePair(Pair):
    def __init__(self, connection: Connection, battle: StoredBattle, *, reveal: bool) -> None:
        self._connection, self.battle = connection, battle
        self.token, self.created_at, self.state = battle.token, battle.created_at, battle.state
        self.reveals = reveal if battle.state == "open" else battle.revealed

    def exchanges(self) -> tuple[Exchange, ...]:
        return tuple(battles.exchanges(self._connection, self.battle))

    def stored_answer(self) -> Answer:
        return battles.stored_answer(self._connection, self.battle)

    def answer(self, answer: Answer) -> None:
        if answer.choice == SKIP:
            battles.close(self._connection, self.battle, "skipped")
        else:
            battles.add_vote(
                self._connection,
                self.battle,
                answer.choice,
                revealed=self.reveals,
                strength=answer.strength,
                criteria=answer.criteria,
            )

    def add_feedback(self, sent: Feedback) -> None:
        feedback.add(self._connection, self.battle.id, sent)

    def reopen(self) -> None:
        self.battle = battles.undo(self._connection, self.battle)

    def restart_clock(self) -> None:
        battles.restart_clock(self._connection, self.battle)

    def revealed(self, votes_cast: int) -> VoteScreen:
        given = self.stored_answer()
        winner = "" if len(given.criteria) > 1 else given.choice
        reveal = Reveal(battles.names(self._connection, self.battle), winner)
        return VoteScreen(votes_cast, self.token, self.exchanges(), reveal)


def own_battle(
    connection: Connection, voter_id: int, token: object, mode: str
) -> StoredBattle | None:
    """The voter's battle with this token. Somebody else's is treated as if it did not exist."""
    if not isinstance(token, str) or not re.fullmatch(r"[\w-]{1,64}", token, re.ASCII):
        return None
    battle = battles.by_token(connection, token)
    return battle if battle and (battle.voter_id, battle.mode) == (voter_id, mode) else None
