"""The live turns in progress. Each is a task of its own, so it outlasts a reload of the page."""

import asyncio
import logging
import random
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import TypeVar

from arena.config import Calls
from arena.domain import Exchange
from arena.errors import StorageError
from arena.folder import Folder
from arena.llm.client import ChatClient
from arena.voting.live.battles import LiveVoting
from arena.voting.live.turn import LiveTurn
from arena.voting.screen import Refusal, VoteScreen

log = logging.getLogger(__name__)

T = TypeVar("T")
_Running = tuple[LiveTurn, asyncio.Task[VoteScreen]]

TICK_SECONDS = 0.08
SECONDS_A_TURN = 0.02
"""Each update costs processor time, so a crowd gets larger steps and voting stays quick."""
HEARTBEAT_SECONDS = 3.0
"""Turns in progress show a sign of life this often."""
POLL_SECONDS = 0.5
"""Where processes may share the database, a turn is stored, and read by the others, this often."""


class LiveSessions:
    """Runs each voter's turn and streams its screens. It is for use from one event loop."""

    def __init__(
        self, folder: Folder, voting: LiveVoting, earlier: "LiveSessions | None" = None
    ) -> None:
        """The turns in progress are shared with ``earlier``, which this replaces."""
        self.voting = voting
        self._db = folder.db
        self._calls: Calls = folder.config.calls
        self._client: ChatClient = (
            earlier._client
            if earlier and earlier._calls == self._calls
            else ChatClient(self._calls)
        )
        self._running: dict[str, _Running] = earlier._running if earlier else {}
        self._heartbeats: asyncio.Task[None] | None = None

    async def send(self, voter: str, token: object, prompt: object) -> AsyncIterator[VoteScreen]:
        """Each state of the page, from the prompt to the two whole responses.

        The first has an empty ``draft`` if the prompt was taken, now or when it was sent before.
        A refusal comes with the voter's battle as it stands, and leaves their prompt box alone.
        """
        try:
            running = await asyncio.shield(self._open(voter, token, prompt))
        except Refusal as refusal:
            async for screen in self.watch(voter):
                yield replace(screen, refusal=refusal, status=None, draft=None)
            return
        screens = self._screens(voter, running)
        first = _writing(running[0]) if running else await anext(screens)
        yield replace(first, draft=first.draft or "")
        async for screen in screens:
            yield screen

    def watch(self, voter: str) -> AsyncIterator[VoteScreen]:
        """The voter's battle as it stands, and as it goes on if a turn is in progress."""
        return self._screens(voter, None)

    async def stop(self, voter: str) -> None:
        """Stop the voter's turn, whichever process has it."""
        self._stop_here(voter)
        await self._write(self.voting.request_stop, voter)

    async def heartbeat(self) -> None:
        """Store what this process's turns have shown, and stop those that are no longer wanted."""
        turns = [turn for turn, _ in self._running.values()]
        # Read here, in one step of the loop, so that both panes are of the same moment.
        shown = {side.call_id: side.shown for turn in turns for side in turn.sides}
        try:
            wanted = await self._write(self.voting.heartbeat, shown) if turns else set()
        except StorageError as error:
            log.error("%s", error)
            return
        for turn in turns:
            turn.stopped |= turn.sides[0].call_id not in wanted

    async def _screens(self, voter: str, running: _Running | None) -> AsyncIterator[VoteScreen]:
        screen = None
        while True:
            if running := running or self._running.get(voter):
                async for screen in self._follow(*running):
                    yield screen
            elif (stored := await self._write(self.voting.resume, voter)) != screen:
                yield (screen := stored)
            if not (screen and screen.writing):
                return
            running = None
            await asyncio.sleep(POLL_SECONDS)

    def _stop_here(self, voter: str) -> None:
        if running := self._running.get(voter):
            running[0].stopped = True

    async def _open(self, voter: str, token: object, prompt: object) -> _Running | None:
        if (turn := await self._write(self.voting.begin, voter, token, prompt)) is None:
            return None
        self._stop_here(voter)  # a turn of a battle that they have left
        self._running[voter] = turn, asyncio.create_task(self._play(voter, turn))
        if self._heartbeats is None or self._heartbeats.done():
            self._heartbeats = asyncio.create_task(self._send_heartbeats())
        return self._running[voter]

    async def _send_heartbeats(self) -> None:
        while self._running:
            await asyncio.sleep(POLL_SECONDS if self._db.remote else HEARTBEAT_SECONDS)
            await self.heartbeat()

    async def _play(self, voter: str, turn: LiveTurn) -> VoteScreen:
        try:
            await turn.play(self._client, self._tick)
            return await self._write(self.voting.end, voter, turn)
        finally:
            if voter in self._running and self._running[voter][0] is turn:
                del self._running[voter]
            for side in turn.sides:
                if side.reply.failed and (error := side.reply.error):
                    # The endpoint's own words may quote the prompt. The operator's page has them.
                    cause = f"{error.code} {error.values.get('http_status') or ''}".strip()
                    log.warning("%s failed: %s", side.contestant.name, cause)

    async def _follow(
        self, turn: LiveTurn, task: asyncio.Task[VoteScreen]
    ) -> AsyncIterator[VoteScreen]:
        last = None
        while not task.done():
            if not turn.stopped and (screen := _writing(turn)) != last:
                yield (last := screen)
            await asyncio.wait([task], timeout=self._tick())
        yield task.result()

    async def _write(self, act: Callable[..., T], *arguments: object) -> T:
        return await self._db.write_async(lambda: act(*arguments))

    def _tick(self) -> float:
        spread = random.uniform(0.7, 1.3)  # or a crowd's updates would fall into step
        return max(TICK_SECONDS, SECONDS_A_TURN * len(self._running)) * spread


def _writing(turn: LiveTurn) -> VoteScreen:
    a, b = turn.sides
    arriving = Exchange(turn.prompt, a.shown, b.shown)
    return replace(turn.before, exchanges=(*turn.before.exchanges, arriving), writing=True)
