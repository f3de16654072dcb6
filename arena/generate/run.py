"""Ask the models, and store each answer as it ends."""

import asyncio
import time
from collections.abc import Callable, Sequence

from arena.config import Model
from arena.domain import Reply
from arena.folder import Folder
from arena.generate.jobs import GenerationJob, GenerationStats, Work
from arena.llm.blinding import Blinder
from arena.llm.client import ChatClient
from arena.store import calls, pool
from arena.store.content import StoredResponse
from arena.store.engine.database import mark_changed

ANNOUNCE_SECONDS = 10
"""A running server reads the whole pool again each time that it is told of a change."""


class Run:
    """Each model has workers of its own, so a slow or dead one holds up no other."""

    def __init__(
        self, folder: Folder, work: Sequence[Work], on_answer: Callable[[GenerationStats], None]
    ) -> None:
        self.interruptions = 0
        self._folder = folder
        self._work = work
        self._on_answer = on_answer
        self._workers: list[asyncio.Task[None]] = []
        self._announced = time.monotonic()

    def interrupt(self) -> None:
        """The first time, ask for nothing more. The second, abandon the answers under way."""
        self.interruptions += 1
        if self.interruptions == 2:
            self._abandon()

    async def finish(self, concurrency: int) -> None:
        caller = ChatClient(self._folder.config.calls)
        self._workers = [
            asyncio.create_task(self._drain(caller, work))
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
            await caller.aclose()
            with self._folder.db.write() as connection:
                mark_changed(connection)

    def _abandon(self) -> None:
        for worker in self._workers:
            if not worker.cancelling():
                worker.cancel()

    async def _drain(self, caller: ChatClient, work: Work) -> None:
        blinder = Blinder(work.name, work.model)
        while work.jobs:
            job = work.jobs.popleft()
            # In turn and without gaps, so that their count tells the next run which seed is next.
            for sample in job.samples:
                if self.interruptions or work.tally.hopeless:
                    return
                if (await self._ask(caller, blinder, work, job, sample)).failed:
                    break

    async def _ask(
        self, caller: ChatClient, blinder: Blinder, work: Work, job: GenerationJob, sample: int
    ) -> Reply:
        with self._folder.db.write() as connection:
            call_id = calls.start(connection, work.contestant.id)
        reply, messages = Reply(), [{"role": "user", "content": job.text}]
        try:
            await caller.ask(work.name, _seeded(work.model, sample), messages, reply)
        finally:
            if reply.status == "running":
                reply.status = "stopped"
            response = None
            if reply.status in ("complete", "truncated"):
                status = "unblind" if blinder.mask(reply.text).found else "pool"
                response = StoredResponse(
                    job.prompt_id, work.contestant.id, None, reply.text, status
                )
            self._store(work.tally, call_id, reply, response)
        return reply

    def _store(
        self, tally: GenerationStats, call_id: int, reply: Reply, response: StoredResponse | None
    ) -> None:
        with self._folder.db.write() as connection:
            if response:
                is_new = pool.add(connection, response)
                tally.unblind += response.status == "unblind"
                tally.repeated += response.status == "pool" and not is_new
                if time.monotonic() - self._announced > ANNOUNCE_SECONDS:
                    mark_changed(connection)
                    self._announced = time.monotonic()
            calls.finish(
                connection, call_id, reply, (response.id, reply.text) if response else None
            )
        tally.count(reply)
        self._on_answer(tally)


def _seeded(model: Model, sample: int) -> Model:
    """One seed would buy the same words again. A negative one asks the server to draw its own."""
    seed = model.params.get("seed")
    if type(seed) is not int or seed < 0:
        return model
    return model.model_copy(update={"params": {**model.params, "seed": seed + sample}})
