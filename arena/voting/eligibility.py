"""Who may vote now. Every deal, vote and live prompt asks here, inside its own transaction."""

import time
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from arena.config import Config
from arena.store import voters
from arena.store.engine.database import Connection
from arena.store.voters import INVITATION, PROLIFIC, VoterState


class StopReason(StrEnum):
    NOT_INVITED = auto()
    REVOKED = auto()
    NO_CONSENT = auto()
    CLOSED = auto()
    FINISHED = auto()
    EXHAUSTED = auto()


OUTSIDE = (StopReason.NOT_INVITED, StopReason.REVOKED)
"""What stops somebody who has no part in the study."""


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


_FINISHES = (StopReason.FINISHED, StopReason.EXHAUSTED, StopReason.CLOSED)


@dataclass(frozen=True)
class VoterAccess:
    """A voter as the gate found them."""

    standing: VoterState
    barred: StopReason | None
    """What stops them, the quota apart: an undo may take them back under that."""
    quota: int | None

    @property
    def voter_id(self) -> int:
        """0, which no voter has, for a stranger who was refused."""
        return self.standing.id or 0

    @property
    def stop(self) -> StopReason | None:
        full = self.quota is not None and self.standing.votes >= self.quota
        return (
            StopReason.FINISHED
            if full and self.barred in (None, StopReason.CLOSED)
            else self.barred
        )

    def having(self, votes: int) -> "VoterAccess":
        return replace(self, standing=self.standing._replace(votes=votes))


class Eligibility:
    def __init__(self, config: Config) -> None:
        self._study = config.study
        self._code = config.prolific.completion_code

    def look(self, connection: Connection, voter: str) -> VoterAccess:
        """Stores nothing."""
        standing = voters.standing(connection, voter)
        return VoterAccess(standing, self._barred(standing), self._study.quota)

    def admit(self, connection: Connection, voter: str) -> VoterAccess:
        """A stranger who may vote becomes a voter."""
        entry = self.look(connection, voter)
        if entry.voter_id or entry.stop:
            return entry
        voter_id = voters.find_or_add(connection, voter)
        return replace(entry, standing=entry.standing._replace(id=voter_id))

    def ending(
        self, connection: Connection, entry: VoterAccess, *, exhausted: bool = False
    ) -> EndScreen | None:
        """What to show in place of a pair, if anything. A finish is recorded."""
        stop = entry.stop or (StopReason.EXHAUSTED if exhausted else None)
        if stop is None:
            return None
        who = entry.standing
        finished = stop in _FINISHES and (stop is not StopReason.CLOSED or self._under_way(who))
        if finished and who.finished_at is None:
            voters.update(connection, entry.voter_id, finished_at=time.time())
        return EndScreen(
            stop,
            thanks=self._study.thanks if finished else "",
            code=self._code if finished and who.channel == PROLIFIC else "",
            prolific=(who.channel or self._study.access) == PROLIFIC,
            results=self.shows_results(entry),
        )

    def shows_results(self, entry: VoterAccess) -> bool:
        outside = entry.barred in OUTSIDE
        return self._study.show_results and (self._study.access == "open" or not outside)

    def is_closed(self, entry: VoterAccess) -> bool:
        return bool(entry.standing.closed) and self._study.close_when_decided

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
        if who.closed and study.close_when_decided:
            return StopReason.CLOSED
        return StopReason.NO_CONSENT if study.consent and who.consented_at is None else None
