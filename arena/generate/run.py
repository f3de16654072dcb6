"""Running ``arena generate``: ask the models, and store each answer as it ends."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence

from arena.config import Model
from arena.domain import Reply
from arena.folder import Folder
from arena.generate.jobs import GenerationJob, GenerationStats, ModelJobs
from arena.generate.templates import filled
from arena.llm.blinding import Blinder
from arena.llm.client import ChatClient
from arena.store import calls, pool
from arena.store.content import StoredResponse
from arena.store.engine.database import mark_changed
from ratings.internal import Note

ANNOUNCE_SECONDS = 10
"""A running server reads the whole pool again each time that it is told of a change."""
_PAUSE_NOTE_SECONDS = 60


class GenerationRun:
    """One run. Each model has workers of its own, so a slow or dead one holds up no other."""

    def __init__(
        self,
        folder: Folder,
        work: Sequence[ModelJobs],
        on_answer: Callable[[GenerationStats], None],
        on_note: Callable[[Note], None],
    ) -> None:
        self.interruptions = 0
        self._folder = folder
        self._work = work
        self._on_answer, self._on_note = on_answer, on_note
        self._client = ChatClient(folder.config.calls, unattended=True, on_pause=self._paused)
        self._pause_noted: dict[str, tuple[float, float]] = {}
        """The end and the length of each model's last pause that was told of."""
        self._workers: list[asyncio.Task[None]] = []
        self._announced = time.monotonic()

    def interrupt(self) -> None:
        """The first time, ask for nothing more. The second, abandon the answers under way."""
        self.interruptions += 1
        self._client.stop_waiting()
        if self.interruptions == 2:
            self._abandon()

    async def finish(self, concurrency: int) -> None:
        self._workers = [
            asyncio.create_task(self._worker(work))
            for work in self._work
            for _ in range(min(concurrency, len(work.jobs)))
        ]
        try:
            await asyncio.gather(*self._workers)
        except asyncio.CancelledError:
            if self.interruptions < 2:
                raise
        finally:
            self._abandon()
            await asyncio.gather(*self._workers, return_exceptions=True)
            await self._client.aclose()
            with self._folder.db.write() as connection:
                mark_changed(connection)

    def _abandon(self) -> None:
        for worker in self._workers:
            if not worker.cancelling():
                worker.cancel()

    def _paused(self, name: str, seconds: float) -> None:
        """Count a pause, and tell of it unless a similar one was told of within the minute."""
        stats = next(work.stats for work in self._work if work.name == name)
        stats.paused_seconds += seconds
        end = time.monotonic() + seconds
        last_end, last_seconds = self._pause_noted.get(name, (end, 0.0))
        if seconds > 3 * last_seconds or (seconds and end - last_end > _PAUSE_NOTE_SECONDS):
            self._pause_noted[name] = end, seconds
            text = f"{stats.name}: waiting {math.ceil(seconds):,} s for a rate limit."
            self._on_note(Note(text, code="rate_limited", model=stats.name, seconds=seconds))

    async def _worker(self, work: ModelJobs) -> None:
        blinder = Blinder(work.name, work.model)
        while work.jobs:
            job = work.jobs.popleft()
            # In turn and without gaps, so that their count tells the next run which seed is next.
            for sample in job.samples:
                if self.interruptions or work.stats.given_up:
                    return
                if (await self._ask(blinder, work, job, sample)).failed:
                    break

    async def _ask(
        self, blinder: Blinder, work: ModelJobs, job: GenerationJob, sample: int
    ) -> Reply:
        with self._folder.db.write() as connection:
            call_id = calls.start(connection, work.contestant.id)
        model, text = filled(_seeded(work.model, sample), job.prompt)
        reply, messages = Reply(), [{"role": "user", "content": text}]
        try:
            await self._client.ask(work.name, model, messages, reply)
        finally:
            if reply.status == "running":
                reply.status = "stopped"
            response = None
            if reply.status in ("complete", "truncated"):
                status = "unblind" if blinder.mask(reply.text).found else "pool"
                response = StoredResponse(
                    job.prompt.id, work.contestant.id, None, reply.text, status
                )
            self._store(work.stats, call_id, reply, response)
        return reply

    def _store(
        self, stats: GenerationStats, call_id: int, reply: Reply, response: StoredResponse | None
    ) -> None:
        with self._folder.db.write() as connection:
            if response:
                is_new = pool.add(connection, response)
                stats.unblind += response.status == "unblind"
                stats.repeated += response.status == "pool" and not is_new
                if time.monotonic() - self._announced > ANNOUNCE_SECONDS:
                    mark_changed(connection)
                    self._announced = time.monotonic()
            calls.finish(
                connection, call_id, reply, (response.id, reply.text) if response else None
            )
        stats.count(reply)
        self._on_answer(stats)


def _seeded(model: Model, sample: int) -> Model:
    """Give each sample its own seed, unless that is negative, which asks for a random one."""
    seed = model.params.get("seed")
    if type(seed) is not int or seed < 0:
        return model
    return model.model_copy(update={"params": {**model.params, "seed": seed + sample}})
