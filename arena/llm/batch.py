"""A batch of unattended calls: whom it asks, its workers, its interruption, and what it spent."""

import asyncio
import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from arena.config import FILE_NAME, Calls, Model
from arena.domain import Reply
from arena.errors import ArenaError
from arena.llm.client import ChatClient
from arena.llm.secrets import require_keys
from arena.store.calls import DEAD_AFTER
from arena.text import counted, listed
from ratings.internal import Note

GIVE_UP_AFTER = 10
"""This many failures in a row are the fault of the settings rather than of the prompts."""
FINISHING = "Finishing the answers under way. Press Ctrl-C again to abandon them."
_CAUSES_SHOWN = 3
_PAUSE_NOTE_SECONDS = 60
_CODES = {"model": ("no_endpoints", "unknown_endpoint"), "judge": ("no_judges", "unknown_judge")}

Worker = Coroutine[Any, Any, None]
ModelT = TypeVar("ModelT", bound=Model)


def endpoints_to_ask(
    offered: Mapping[str, ModelT], names: Sequence[str], kind: Literal["model", "judge"], path: Path
) -> dict[str, ModelT]:
    """Those that are named, or else all, once their keys are found. ``path`` is the arena's."""
    none_offered, not_offered = _CODES[kind]
    if not offered:
        raise ArenaError(
            f"{path / FILE_NAME} has no {kind} to ask. "
            f"Add a [{kind}s.NAME] section with a base_url, and do not retire it.",
            code=none_offered,
        )
    if unknown := [name for name in names if name not in offered]:
        values: dict[str, Any] = {f"{kind}s": unknown}
        raise ArenaError(
            f"Cannot ask {listed(unknown)}: not under [{kind}s] in {FILE_NAME}, retired, or "
            f"without a base_url. Choose from {listed(offered)}.",
            code=not_offered,
            **values,
        )
    chosen = {name: offered[name] for name in names or offered}
    require_keys(chosen)
    return chosen


@dataclass
class BatchStats:
    """The counts of one endpoint's calls."""

    name: str
    wanted: int
    answered: int = 0
    truncated: int = 0
    abandoned: int = 0
    paused_seconds: float = 0.0
    failures: Counter[str] = field(default_factory=Counter)
    tokens: int = 0
    estimated: bool = False
    cost: float | None = None
    _streak: list[str] = field(default_factory=list)

    @property
    def missing(self) -> int:
        return self.wanted - self.answered

    @property
    def given_up(self) -> bool:
        """Whether its last calls say that further ones would fail too."""
        return self._streak.count("down") >= DEAD_AFTER or len(self._streak) >= GIVE_UP_AFTER

    @property
    def spent(self) -> str:
        tokens = f"{'about ' * self.estimated}{counted(self.tokens, 'token')}"
        return tokens + ("" if self.cost is None else f", cost {self.cost:,.4f}")

    def count(self, reply: Reply) -> None:
        self.tokens += reply.input_tokens + reply.output_tokens
        self.estimated |= reply.estimated and reply.input_tokens + reply.output_tokens > 0
        if reply.cost is not None:
            self.cost = (self.cost or 0) + reply.cost
        if reply.failed:
            self.failures[reply.error or "no cause was given"] += 1
            self._extend_streak(reply)
        elif reply.status == "stopped":
            self.abandoned += 1
        else:
            self.answered += 1
            self.truncated += reply.status == "truncated"
            self._streak.clear()

    def _extend_streak(self, reply: Reply) -> None:
        error = reply.error
        if error and error.code == "prompt_flagged":
            return
        # A firewall may forbid some prompts and pass the rest, without saying so.
        forbidden = error and error.values["http_status"] == 403
        self._streak.append("failed" if forbidden else reply.status)

    def setbacks(self) -> list[tuple[str, int, str]]:
        """The kind, number and wording of each thing that cost answers or time."""
        causes = self.failures.most_common()
        unasked = self.missing - self.failures.total() - self.abandoned if self.given_up else 0
        return [
            ("abandoned", self.abandoned, "abandoned"),
            *(("failed", n, f"failed: {cause}") for cause, n in causes[:_CAUSES_SHOWN]),
            ("failed", sum(n for _, n in causes[_CAUSES_SHOWN:]), "failed for other causes"),
            ("unasked", unasked, "not asked for, because the model kept failing"),
            ("paused", round(self.paused_seconds), "s of waiting for rate limits"),
        ]


class BatchRun(ABC):
    """One run. Each endpoint has workers of its own, so a slow or dead one holds up no other."""

    def __init__(
        self, calls: Calls, stats: Mapping[str, BatchStats], on_note: Callable[[Note], None]
    ) -> None:
        """``stats`` go by the names that the client is given."""
        self.interruptions = 0
        self._stats, self._on_note = stats, on_note
        self._client = ChatClient(calls, unattended=True, on_pause=self._paused)
        self._pause_noted: dict[str, tuple[float, float]] = {}
        """The end and the length of each model's last pause that was told of."""
        self._workers: list[asyncio.Task[None]] = []

    @abstractmethod
    def _new_workers(self, concurrency: int) -> Iterable[Worker]:
        """At most so many for each endpoint. They begin no call after an interruption."""

    def interrupt(self) -> None:
        """The first time, ask for nothing more. The second, abandon the answers under way."""
        self.interruptions += 1
        self._client.stop_waiting()
        if self.interruptions == 2:
            self._abandon()

    async def finish(self, concurrency: int) -> None:
        self._workers = [asyncio.create_task(one) for one in self._new_workers(concurrency)]
        try:
            await asyncio.gather(*self._workers)
        except asyncio.CancelledError:
            if self.interruptions < 2:
                raise
        finally:
            self._abandon()
            await asyncio.gather(*self._workers, return_exceptions=True)
            await self._client.aclose()

    def _abandon(self) -> None:
        for worker in self._workers:
            if not worker.cancelling():
                worker.cancel()

    def _paused(self, name: str, seconds: float) -> None:
        """Count a pause, and tell of it unless a similar one was told of within the minute."""
        stats = self._stats[name]
        stats.paused_seconds += seconds
        end = time.monotonic() + seconds
        last_end, last_seconds = self._pause_noted.get(name, (end, 0.0))
        if seconds > 3 * last_seconds or (seconds and end - last_end > _PAUSE_NOTE_SECONDS):
            self._pause_noted[name] = end, seconds
            text = f"{stats.name}: waiting {math.ceil(seconds):,} s for a rate limit."
            self._on_note(Note(text, code="rate_limited", model=stats.name, seconds=seconds))
