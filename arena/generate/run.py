"""Running ``arena generate``: ask the models, and store each answer as it ends."""

import time
from collections.abc import Callable, Sequence

from arena.config import Model
from arena.domain import Reply
from arena.folder import Folder
from arena.generate.functions import ask_function
from arena.generate.jobs import GenerationJob, GenerationStats, ModelJobs
from arena.generate.templates import filled
from arena.llm.batch import BatchRun, Worker
from arena.llm.blinding import Blinder
from arena.store import calls, pool
from arena.store.content import StoredResponse
from arena.store.engine.database import mark_changed
from ratings.internal import Note

ANNOUNCE_SECONDS = 10
"""A running server reads the whole pool again each time that it is told of a change."""


class GenerationRun(BatchRun):
    def __init__(
        self,
        folder: Folder,
        work: Sequence[ModelJobs],
        on_answer: Callable[[GenerationStats], None],
        on_note: Callable[[Note], None],
    ) -> None:
        super().__init__(folder.config.calls, {one.name: one.stats for one in work}, on_note)
        self._folder, self._work, self._on_answer = folder, work, on_answer
        self._announced = time.monotonic()

    async def finish(self, concurrency: int) -> None:
        try:
            await super().finish(concurrency)
        finally:
            with self._folder.db.write() as connection:
                mark_changed(connection)

    def _new_workers(self, concurrency: int) -> list[Worker]:
        return [self._worker(w) for w in self._work for _ in range(min(concurrency, len(w.jobs)))]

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
        reply = Reply()
        try:
            if work.function:
                timeout = self._folder.config.calls.timeout_seconds
                await ask_function(work.function, job.prompt, reply, timeout)
            else:
                model, text = filled(_seeded(work.model, sample), job.prompt)
                await self._client.ask(work.name, model, [{"role": "user", "content": text}], reply)
        except KeyboardInterrupt:  # raised by a function
            self.interruptions = self.interruptions or 1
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
