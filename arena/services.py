"""The services of a running arena, built once and shared by every way in.

They apply the rate limits, and keep the state that must exist only once: the matchmakers' counts
and the live turns in progress.
"""

import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
from anyio.to_thread import run_sync

from arena.analysis.leaderboard import RankingResult
from arena.analysis.query import VoteQuery
from arena.application.answers import AnswerReader
from arena.application.fields import SentAnswer, SentResponse, SentVote
from arena.application.texts import add_responses
from arena.application.voters import KnownVoters
from arena.application.votes import RecordedVote, VoteRecorder
from arena.background.cache import Analyses
from arena.background.render_process import ParallelRenderer
from arena.background.results import Results
from arena.background.vote_pager import VotePager, VotesPage
from arena.batching import Batcher
from arena.domain import SKIP, Answer
from arena.errors import ArenaError
from arena.folder import Folder
from arena.importing.summary import Imported
from arena.media.shown import ShownFile
from arena.rate_limits import CROWD, RateLimiter, RateLimits
from arena.store import pool
from arena.store.contestants import enrol
from arena.text import counted
from arena.voting.live.battles import LiveVoting
from arena.voting.live.matchmaking import require_live
from arena.voting.live.sessions import LiveSessions
from arena.voting.media import BattleFiles
from arena.voting.onboarding import Onboarding
from arena.voting.pool import PoolVoting
from arena.voting.preview import Preview
from arena.voting.screen import Refusal, VoteScreen
from arena.voting.votes import VotingMode, checked_feedback


class Services:
    """The services of one running site.

    ``pool`` or ``live`` is None in an arena that does not offer it. When the settings change, new
    services take over the live turns and the renderer of ``earlier``.
    """

    def __init__(
        self,
        folder: Folder,
        results: Results,
        limits: RateLimits,
        earlier: "Services | None" = None,
    ) -> None:
        self.folder, self.results, self.limits = folder, results, limits
        self.onboarding, self.files = Onboarding(folder), BattleFiles(folder)
        self.preview = Preview(folder, self.files)
        self.renderer: ParallelRenderer = earlier.renderer if earlier else ParallelRenderer()
        modes = modes_on_offer(folder)
        self.pool = VotingService(folder, PoolVoting(folder), limits) if "pool" in modes else None
        self.live: LiveService | None = (
            LiveService(folder, limits, earlier.live if earlier else None)
            if "live" in modes
            else None
        )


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
        return await self.record(voter, token, answer)

    async def undo(self, voter: str, token: object) -> VoteScreen:
        self._limit_votes(voter)
        return await self._db.write_async(lambda: self._voting.undo(voter, token))

    async def record(self, voter: str, token: object, answer: Answer) -> VoteScreen:
        """For a caller that has applied the rate limit and checked the feedback."""
        return await self._db.write_async(lambda: self._voting.vote(voter, token, answer))

    def _limit_votes(self, voter: str) -> None:
        if wait := self._limits.votes.take(voter):
            self._limits.rejections.add("too many votes")
            raise Refusal("too_many_votes", wait=wait)


class LiveService(VotingService):
    """Live voting, which adds prompts and their streams of screens."""

    def __init__(
        self, folder: Folder, limits: RateLimits, earlier: "LiveService | None" = None
    ) -> None:
        sessions = earlier._sessions if earlier else None
        voting = LiveVoting(folder, earlier=sessions.voting if sessions else None)
        self._sessions: LiveSessions = LiveSessions(folder, voting, sessions)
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

    async def record(self, voter: str, token: object, answer: Answer) -> VoteScreen:
        screen = await super().record(voter, token, answer)
        if answer.choice == SKIP:
            await self._sessions.heartbeat()  # which stops the turns of battles that have ended
        return screen


class ApplicationService:
    """What the user's own application may do, for an event loop. Its errors are in English."""

    def __init__(self, services: Services) -> None:
        self._folder, self._limits, self._results = (
            services.folder,
            services.limits,
            services.results,
        )
        self._db, self._pool, self._files = services.folder.db, services.pool, services.files
        self._voters = KnownVoters(self._folder, self._limit_new_voters)
        self._recorder = VoteRecorder(self._folder, self._voters)
        self._votes = Batcher(self._record_all)
        self._answers, self._pager = (
            AnswerReader(self._folder.config),
            VotePager(self._results, self._db),
        )
        # Slow work waits its turn without a thread, so it starves no voter.
        self._readers, self._importers, self._media = map(anyio.CapacityLimiter, (1, 1, 2))

    async def record(self, vote: SentVote) -> RecordedVote:
        share = 1 if vote.voter else 1 / CROWD
        self._limit(self._limits.votes, "votes", vote.voter or f"by {vote.llm_judge}", share)
        if isinstance(recorded := await self._votes.submit(vote), ArenaError):
            raise recorded
        return recorded

    async def deal(self, voter: str, consent: str | None) -> VoteScreen:
        pool = self._offered_pool()
        self._limit(self._limits.requests, "requests", voter)
        return await pool.show(
            await self._db.write_async(lambda: self._voters.seat(voter, consent))
        )

    async def vote(self, voter: str, token: str, sent: SentAnswer) -> VoteScreen:
        """The screen after an answer to a dealt pair. One that was not taken is an error."""
        pool, answer = self._offered_pool(), self._answers.read(sent)
        self._limit(self._limits.votes, "votes", voter)
        hashed = await self._db.read_async(lambda: self._voters.seated(voter))
        screen = await pool.record(hashed, token, answer) if hashed else None
        return self._voters.if_taken(screen)

    async def file(self, voter: str, token: str, side: str) -> ShownFile | None:
        self._limit(self._limits.media, "requests", voter)
        hashed = await self._db.read_async(lambda: self._voters.seated(voter))
        return await run_sync(self._files.get, hashed or "", token, side, limiter=self._media)

    async def add_responses(self, responses: Sequence[SentResponse]) -> Imported:
        self._limit(self._limits.requests, "requests")
        return await run_sync(add_responses, self._folder, responses, limiter=self._importers)

    async def board(self) -> RankingResult:
        """The operator's board, with every vote that was acknowledged before it was asked for."""
        self._limit(self._limits.results, "analyses")
        asked = Analyses.board, self._folder.config.ranking, VoteQuery(), False
        fit = partial(self._results.wait_for, *asked, after=time.time())
        return await run_sync(fit, limiter=self._readers)

    async def votes(self, after: int, limit: int) -> VotesPage:
        self._limit(self._limits.requests, "requests")
        return await run_sync(self._pager.page, after, limit, limiter=self._readers)

    async def _record_all(self, votes: list[SentVote]) -> list[RecordedVote | ArenaError]:
        return await self._db.write_async(lambda: self._recorder.record(votes))

    def _offered_pool(self) -> VotingService:
        if self._pool is None:
            fact = 'This arena deals no stored pairs. Set mode = "pool" or "both" under [voting].'
            raise ArenaError(fact, code="no_pool")
        return self._pool

    def _limit(self, limiter: RateLimiter, what: str, who: str = "", cost: float = 1) -> None:
        if wait := limiter.take(f"api {who}", cost):
            self._limits.rejections.add(f"too many {what}")
            raise _too_many(what, wait)

    def _limit_new_voters(self) -> None:
        if wait := self._limits.new_voters.take("api"):
            raise _too_many("new voters", wait)


def _too_many(what: str, wait: int) -> ArenaError:
    fact = f"There have been too many {what} for [guards] in arena.toml, so nothing was done."
    code = f"too_many_{what.replace(' ', '_')}"
    return ArenaError(f"{fact} Try again in {counted(wait, 'second')}.", code=code, wait=wait)


def modes_on_offer(folder: Folder) -> tuple[str, ...]:
    """The modes to serve, once they are known to work. Also stores the configured contestants."""
    config = folder.config
    with folder.db.write() as connection:
        enrol(connection, config)
        modes = config.voting_modes(pool_is_empty=pool.is_empty(connection))
    if "live" in modes:
        require_live(config)
    return modes
