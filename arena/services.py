"""The services of a running arena, built once and shared by every way in.

They apply the rate limits, and keep the state that must exist only once: the matchmakers' counts
and the live turns in progress.
"""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from arena.background.results import Results
from arena.domain import SKIP, Answer
from arena.errors import ArenaError
from arena.folder import Folder
from arena.llm.secrets import require_keys
from arena.rate_limits import RateLimits
from arena.store import pool
from arena.store.contestants import enrol
from arena.voting.live.battles import LiveVoting
from arena.voting.live.matchmaking import live_obstacle
from arena.voting.live.sessions import LiveSessions
from arena.voting.media import BattleFiles
from arena.voting.onboarding import Onboarding
from arena.voting.pool import PoolVoting
from arena.voting.screen import Refusal, VoteScreen
from arena.voting.votes import VotingMode, checked_feedback


class Services:
    """``pool`` or ``live`` is None in an arena that does not offer it."""

    def __init__(self, folder: Folder, results: Results, limits: RateLimits) -> None:
        self.folder, self.results, self.limits = folder, results, limits
        self.onboarding, self.files = Onboarding(folder), BattleFiles(folder)
        modes = modes_on_offer(folder)
        self.pool = VotingService(folder, PoolVoting(folder), limits) if "pool" in modes else None
        self.live = LiveService(folder, limits) if "live" in modes else None


class VotingService:
    """One mode of voting, for an event loop. Raises ``Refusal`` when nothing was done."""

    def __init__(self, folder: Folder, voting: VotingMode[Any], limits: RateLimits) -> None:
        self._db, self._feedback = folder.db, folder.config.feedback
        self._voting, self._limits = voting, limits

    async def show(self, voter: str) -> VoteScreen:
        return await self._db.write_async(lambda: self._voting.show(voter))

    async def vote(self, voter: str, token: object, answer: Answer) -> VoteScreen:
        self._limit_votes(voter)
        if answer.feedback:
            answer = replace(answer, feedback=checked_feedback(answer.feedback, self._feedback))
        return await self._record(voter, token, answer)

    async def undo(self, voter: str, token: object) -> VoteScreen:
        self._limit_votes(voter)
        return await self._db.write_async(lambda: self._voting.undo(voter, token))

    async def _record(self, voter: str, token: object, answer: Answer) -> VoteScreen:
        return await self._db.write_async(lambda: self._voting.vote(voter, token, answer))

    def _limit_votes(self, voter: str) -> None:
        if wait := self._limits.votes.take(voter):
            self._limits.rejections.add("too many votes")
            raise Refusal("too_many_votes", wait=wait)


class LiveService(VotingService):
    """Live voting, which adds prompts and their streams of screens."""

    def __init__(self, folder: Folder, limits: RateLimits) -> None:
        self._sessions = LiveSessions(folder, LiveVoting(folder))
        super().__init__(folder, self._sessions.voting, limits)

    def send(self, voter: str, token: object, prompt: object) -> AsyncIterator[VoteScreen]:
        if wait := self._limits.prompts.take(voter):
            self._limits.rejections.add("too many prompts")
            raise Refusal("too_many_prompts", wait=wait)
        return self._sessions.send(voter, token, prompt)

    def watch(self, voter: str) -> AsyncIterator[VoteScreen]:
        return self._sessions.watch(voter)

    async def stop(self, voter: str) -> None:
        await self._sessions.stop(voter)

    async def _record(self, voter: str, token: object, answer: Answer) -> VoteScreen:
        screen = await super()._record(voter, token, answer)
        if answer.choice == SKIP:
            await self._sessions.heartbeat()  # which stops the turns of battles that have ended
        return screen


def modes_on_offer(folder: Folder) -> tuple[str, ...]:
    """The modes to serve, once they are known to work. Also stores the configured contestants."""
    config = folder.config
    with folder.db.write() as connection:
        enrol(connection, config)
        modes = config.voting_modes(pool_is_empty=pool.is_empty(connection))
    if "live" in modes:
        if obstacle := live_obstacle(config):
            raise ArenaError(obstacle, code="too_few_endpoints", endpoints=len(config.endpoints))
        require_keys(config.endpoints)
    return modes
