"""The live turns in progress. Each is a task of its own, so it outlasts a reload of the page."""

import asyncio
import logging
import random
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import TypeVar

from arena.domain import Exchange
from arena.errors import StorageError
from arena.folder import Folder
from arena.llm.client import ChatClient
from arena.voting.live.battles import LiveVoting
from arena.voting.live.turn import LiveTurn
from arena.voting.screen import Refusal, VoteScreen

log = logging.getLogger(__name__)

T = TypeVar("T")

TICK_SECONDS = 0.08
SECONDS_A_TURN = 0.02
"""Each update costs processor time, so a crowd gets larger steps and voting stays quick."""
HEARTBEAT_SECONDS = 3.0
"""Turns in progress show a sign of life this often."""
POLL_SECONDS = 1.0
"""A turn in another process is looked at this often."""


class LiveSessions:
    """Runs each voter's turn and streams its screens. It is for use from one event loop."""

    def __init__(self, folder: Folder, voting: LiveVoting) -> None:
        self.voting = voting
        self._db = folder.db
        self._client = ChatClient(folder.config.calls)
        self._running: dict[str, tuple[LiveTurn, asyncio.Task[VoteScreen]]] = {}
        # A turn is in the database and in ``_running`` together, or a reload would take it as lost.
        self._opening = asyncio.Lock()
        self._heartbeat: asyncio.Task[None] | None = None

    async def send(self, voter: str, token: object, prompt: object) -> AsyncIterator[VoteScreen]:
        """Each state of the page, from the prompt to the two whole responses."""
        try:
            running = await asyncio.shield(self._open(voter, token, prompt))
        except Refusal as refusal:
            screen = await self._write(self.voting.show, voter)
            yield replace(screen, refusal=refusal)
            return
        yield replace(_writing(running[0]), draft="")
        async for screen in self._follow(*running):
            yield screen

    async def watch(self, voter: str) -> AsyncIterator[VoteScreen]:
        """The voter's battle as it stands, and as it goes on if a turn is in progress."""
        while True:
            async with self._opening:
                if running := self._running.get(voter):
                    break
                stored = await self._write(self.voting.resume, voter)
            yield stored
            if not stored.writing:
                return
            await asyncio.sleep(POLL_SECONDS)
        async for screen in self._follow(*running):
            yield screen

    def stop(self, voter: str) -> None:
        if running := self._running.get(voter):
            running[0].stopped = True

    async def _open(
        self, voter: str, token: object, prompt: object
    ) -> tuple[LiveTurn, asyncio.Task[VoteScreen]]:
        async with self._opening:
            turn = await self._write(self.voting.begin, voter, token, prompt)
            self.stop(voter)  # a turn of a battle that they have left
            self._running[voter] = turn, asyncio.create_task(self._play(voter, turn))
            if self._heartbeat is None or self._heartbeat.done():
                self._heartbeat = asyncio.create_task(self._keep_alive())
            return self._running[voter]

    async def _keep_alive(self) -> None:
        while self._running:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            try:
                if turns := [turn for turn, _ in self._running.values()]:
                    await self._write(self.voting.keep_alive, turns)
            except StorageError as error:
                log.error("%s", error)

    async def _play(self, voter: str, turn: LiveTurn) -> VoteScreen:
        try:
            await turn.play(self._client, self._tick)
            for side in turn.sides:
                if side.reply.failed and (error := side.reply.error):
                    # The endpoint's own words may quote the prompt. The operator's page has them.
                    cause = f"{error.code} {error.values.get('http_status') or ''}".strip()
                    log.warning("%s failed: %s", side.contestant.name, cause)
            return await self._write(self.voting.end, turn)
        finally:
            if voter in self._running and self._running[voter][0] is turn:
                del self._running[voter]

    async def _follow(
        self, turn: LiveTurn, task: asyncio.Task[VoteScreen]
    ) -> AsyncIterator[VoteScreen]:
        last = None
        while not task.done():
            if (screen := _writing(turn)) != last:
                yield (last := screen)
            await asyncio.wait([task], timeout=self._tick())
        yield task.result()

    async def _write(self, act: Callable[..., T], *arguments: object) -> T:
        return await self._db.write_async(lambda: act(*arguments))

    def _tick(self) -> float:
        spread = random.uniform(0.7, 1.3)  # or a crowd's updates would fall into step
        return max(TICK_SECONDS, SECONDS_A_TURN * len(self._running)) * spread


def _writing(turn: LiveTurn) -> VoteScreen:
    arriving = Exchange(turn.prompt, *(side.shown for side in turn.sides))
    return replace(turn.before, exchanges=(*turn.before.exchanges, arriving), writing=True)
