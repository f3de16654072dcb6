"""Eligibility: who may vote now. Each screen, vote and prompt asks, inside its own transaction."""

import time
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from arena.config import Config
from arena.store import voters
from arena.store.engine.database import Connection, mark_changed
from arena.store.study import store_end_if_finished
from arena.store.voters import INVITATION, PROLIFIC, VoterState


class StopReason(StrEnum):
    NOT_INVITED = auto()
    REVOKED = auto()
    NO_CONSENT = auto()
    CLOSED = auto()
    PAUSED = auto()
    FINISHED = auto()
    EXHAUSTED = auto()
    BATTLE_LIMIT = auto()


OUTSIDE = (StopReason.NOT_INVITED, StopReason.REVOKED)
"""The reasons that stop somebody who has no part in the study."""
FOR_EVERYONE = (StopReason.CLOSED, StopReason.PAUSED)
"""The reasons that stop all voters alike."""
_FINISHES = (StopReason.FINISHED, StopReason.EXHAUSTED, StopReason.CLOSED)


@dataclass(frozen=True)
class EndScreen:
    stop: StopReason
    thanks: str = ""
    """The operator's own words, in Markdown."""
    code: str = ""
    """Prolific's completion code, once it is earned."""
    prolific: bool = False
    results: bool = False
    """Whether they may see the leaderboard."""


@dataclass(frozen=True)
class VoterAccess:
    """A voter's state, and whether they may vote."""

    state: VoterState
    barred: StopReason | None
    """What stops them, the quota apart: an undo may take them back under that."""
    quota: int | None

    @property
    def voter_id(self) -> int:
        """0, which no voter has, for a stranger who was refused."""
        return self.state.id or 0

    @property
    def stop(self) -> StopReason | None:
        full = self.quota is not None and self.state.votes >= self.quota
        return StopReason.FINISHED if full and self.barred in (None, *FOR_EVERYONE) else self.barred

    def with_votes(self, votes: int) -> "VoterAccess":
        return replace(self, state=self.state._replace(votes=votes))


class Eligibility:
    def __init__(self, config: Config) -> None:
        self._study = config.study
        self._code = config.prolific.completion_code

    def look_up(self, connection: Connection, voter: str) -> VoterAccess:
        """The voter's access, without storing anything."""
        return self.access_of(voters.state(connection, voter))

    def access_of(self, state: VoterState) -> VoterAccess:
        return VoterAccess(state, self._barred(state), self._study.quota)

    def admit(self, connection: Connection, voter: str) -> VoterAccess:
        """The voter's access. A stranger who may vote is stored as a new voter."""
        access = self.look_up(connection, voter)
        if access.voter_id or access.stop:
            return access
        voter_id = voters.find_or_add(connection, voter)
        return replace(access, state=access.state._replace(id=voter_id))

    def ending(
        self, connection: Connection, access: VoterAccess, *, exhausted: bool = False
    ) -> EndScreen | None:
        """The end screen, if the voter is to get one in place of a pair. A finish is recorded."""
        stop = access.stop or (StopReason.EXHAUSTED if exhausted else None)
        if stop is None:
            return None
        who = access.state
        finished = stop in _FINISHES and (stop is not StopReason.CLOSED or self._under_way(who))
        # The operator may reopen the study, and they have then not finished.
        may_go_on = stop is StopReason.CLOSED and who.closed_by_operator and who.channel != PROLIFIC
        if finished and who.finished_at is None and not may_go_on:
            voters.update(connection, access.voter_id, finished_at=time.time())
            if stop is StopReason.EXHAUSTED and (quota := self._study.invited_quota):
                mark_changed(connection)  # fewer votes are left, though none may have been cast
                store_end_if_finished(connection, quota)
        self.end_study_if_last(connection, access)
        return EndScreen(
            stop,
            thanks=self._study.thanks if finished else "",
            code=self._earned_code(connection, access)
            if finished and who.channel == PROLIFIC
            else "",
            prolific=(who.channel or self._study.access) == PROLIFIC,
            results=self.shows_results(access),
        )

    def end_study_if_last(self, connection: Connection, access: VoterAccess) -> None:
        """Record the study's end, if this voter is the last invitee to fill their quota."""
        if access.stop is StopReason.FINISHED and (quota := self._study.invited_quota):
            store_end_if_finished(connection, quota)

    def shows_results(self, access: VoterAccess) -> bool:
        outside = access.barred in OUTSIDE
        return self._study.show_results and (self._study.access == "open" or not outside)

    def is_closed(self, access: VoterAccess) -> bool:
        return self._is_closed(access.state)

    def _is_closed(self, who: VoterState) -> bool:
        return bool(who.closed_by_operator or (who.closed and self._study.close_when_decided))

    def _earned_code(self, connection: Connection, access: VoterAccess) -> str:
        """The code that they were first given, since a later one is that of another study."""
        details = voters.profile(connection, access.voter_id).details or {}
        if "code" not in details:
            voters.update(connection, access.voter_id, details=details | {"code": self._code})
        return str(details.get("code", self._code))

    def _under_way(self, who: VoterState) -> bool:
        began = who.votes or who.welcomed_at or who.consented_at
        return bool(began or (who.channel == PROLIFIC and not self._study.consent))

    def _barred(self, who: VoterState) -> StopReason | None:
        study = self._study
        if who.revoked_at or who.forgotten_at:
            return StopReason.REVOKED
        if study.access != "open" and who.channel not in (INVITATION, study.access):
            return StopReason.NOT_INVITED
        if who.channel == PROLIFIC and who.finished_at:
            return StopReason.FINISHED  # one participation, even if the quota or the pool grows
        if self._is_closed(who):
            return StopReason.CLOSED
        if who.paused:
            return StopReason.PAUSED
        return StopReason.NO_CONSENT if study.consent and who.consented_at is None else None
