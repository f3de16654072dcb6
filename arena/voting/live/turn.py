"""One live turn: a prompt to two models, whose responses are shown at the same pace.

A model that is known to reason without an opening tag is held until its closing tag. One that has
never answered is held for two seconds. If longer reasoning then reaches the voter, it is withdrawn
and the battle is set aside.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from arena.domain import Message, Reply
from arena.llm.client import ChatClient
from arena.store.battles import StoredBattle
from arena.voting.live.matchmaking import LiveModel
from arena.voting.screen import VoteScreen

SLOWEST, FASTEST = 40.0, 900.0
"""Characters a second."""

FIRST_HOLD_SECONDS = 2.0
"""A model's first answer is held this long, in case it is reasoning without an opening tag."""


@dataclass(frozen=True)
class SideProgress:
    written: int
    """How many characters the model has sent."""
    available: int
    """How many may be shown."""
    finished: bool


class Pacer:
    """Paces the two responses, by saying how many characters both panes show.

    Neither pane passes what the other is still waiting for. The pace is the slower model's even
    after that model has finished: a longer answer that then sped up would be the fast model's.
    """

    def __init__(self, now: float) -> None:
        self._shown = 0.0
        self._then = now
        self._began: dict[int, float] = {}
        self._ended: dict[int, float] = {}

    def advance(self, now: float, sides: Sequence[SideProgress]) -> int:
        elapsed, self._then = now - self._then, now
        pace = max(min(self._rate(now, *side) for side in enumerate(sides)), SLOWEST)
        waiting = [side.available for side in sides if not side.finished]
        limit = min(waiting) if waiting else max(side.available for side in sides)
        self._shown = min(self._shown + pace * elapsed, limit)
        return int(self._shown)

    def _rate(self, now: float, index: int, side: SideProgress) -> float:
        if not side.written:
            return FASTEST
        began = self._began.setdefault(index, now)
        duration = (self._ended.setdefault(index, now) if side.finished else now) - began
        return side.written / max(duration, side.written / FASTEST)


@dataclass
class Side:
    contestant: LiveModel
    call_id: int
    messages: list[Message]
    unopened: bool | None
    """Whether this model reasons without an opening tag. ``None`` if it has never answered."""
    reply: Reply = field(default_factory=Reply)
    shown: str = ""
    named_itself: bool = False
    showed_reasoning: bool = False
    began: float = 0.0
    """When its first text was noticed."""
    silent_seconds: float = 0.0
    """For how long an unfinished answer has not grown."""
    _received: int = 0

    def count_silence(self, elapsed: float) -> None:
        received = len(self.reply.text) + len(self.reply.reasoning)
        silent = self.reply.status == "running" and received == self._received
        self.silent_seconds = self.silent_seconds + elapsed if silent else 0.0
        self._received = received

    def showable(self, now: float) -> str:
        """The masked answer so far."""
        reply, finished = self.reply, self.reply.status != "running"
        if not (finished or reply.unopened or reply.reasoning):
            self.began = self.began or (now if reply.text else 0.0)
            early = now - (self.began or now) < FIRST_HOLD_SECONDS
            if self.unopened or (self.unopened is None and early):
                return ""
        masked = self.contestant.blinder.mask(reply.text, finished=finished)
        self.named_itself = bool(masked.found)
        self.showed_reasoning |= reply.unopened and not masked.text.startswith(self.shown)
        return masked.text


@dataclass
class LiveTurn:
    battle: StoredBattle
    prompt: str
    prompt_id: int
    before: VoteScreen
    """The battle as it stood."""
    sides: tuple[Side, Side]
    stopped: bool = False

    @property
    def failed(self) -> bool:
        return any(side.reply.failed for side in self.sides)

    async def play(self, client: ChatClient, tick: Callable[[], float]) -> None:
        """Call both models, and move ``shown`` along until all is shown, or cannot be."""
        then = time.monotonic()
        pacer = Pacer(then)
        asking = [
            asyncio.create_task(
                client.ask(s.contestant.name, s.contestant.model, s.messages, s.reply)
            )
            for s in self.sides
        ]
        try:
            while True:
                await asyncio.sleep(tick())
                now = time.monotonic()
                for side in self.sides:
                    side.count_silence(now - then)
                if self.stopped or self.failed or self._advance(pacer, now):
                    return
                then = now
        finally:
            for task in asking:
                task.cancel()
            await asyncio.gather(*asking, return_exceptions=True)

    def _advance(self, pacer: Pacer, now: float) -> bool:
        texts = [side.showable(now) for side in self.sides]
        progress = [
            SideProgress(len(side.reply.text), len(text), side.reply.status != "running")
            for side, text in zip(self.sides, texts, strict=True)
        ]
        length = pacer.advance(now, progress)
        for side, text in zip(self.sides, texts, strict=True):
            side.shown = text[:length]
        return all(one.finished and one.available <= length for one in progress)
