"""Running ``arena judge``: ask in both orders, and store each reply as it ends."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from arena.domain import Reply
from arena.errors import ArenaError
from arena.folder import Folder
from arena.judging.jobs import JudgeJobs, JudgingJob, JudgingPlan
from arena.judging.verdicts import VERDICTS, JudgingStats, combined
from arena.llm.batch import BatchRun, Worker
from arena.llm.judge_prompt import judge_messages, read_verdict
from arena.store import judges
from arena.store.judges import FAILED, UNREADABLE, Showing
from ratings.internal import Note

_LOCK_FILE = ".judge.lock"
_IDENTICAL = "The two responses are the same, so the judge was not asked."
_PAID_BUT_EMPTY = {"empty_answer": "complete", "only_reasoning": "truncated"}
"""A contestant's failures that are a judge's unreadable replies, by their codes."""


@contextmanager
def only_run(folder: Folder) -> Iterator[None]:
    """Keep out a second run, which would pay for the same replies. A killed one holds no lock."""
    try:
        lock = FileLock(folder.path / _LOCK_FILE).acquire(blocking=False)
    except Timeout:
        message = f"Another `arena judge` is running in {folder.path}. Wait for it to end."
        raise ArenaError(message, code="judging_already", path=str(folder.path)) from None
    with lock:
        yield


class JudgingRun(BatchRun):
    def __init__(
        self,
        folder: Folder,
        plan: JudgingPlan,
        on_reply: Callable[[JudgingStats], None],
        on_note: Callable[[Note], None],
    ) -> None:
        super().__init__(
            folder.config.calls, {w.judge.section: w.stats for w in plan.work}, on_note
        )
        self._db, self._plan, self._on_reply = folder.db, plan, on_reply
        with self._db.write() as connection:
            self._ids = {w.judge.name: judges.save(connection, w.judge) for w in plan.work}

    async def finish(self, concurrency: int) -> None:
        await super().finish(concurrency)
        with self._db.read() as connection:
            for work in self._plan.work:
                work.stats.servers = judges.servers(connection, self._ids[work.judge.name])

    def _new_workers(self, concurrency: int) -> list[Worker]:
        each = self._plan.work
        return [
            self._worker(work) for work in each for _ in range(min(concurrency, len(work.jobs)))
        ]

    async def _worker(self, work: JudgeJobs) -> None:
        while work.jobs:
            job = work.jobs.popleft()
            for showing in job.missing:
                if self.interruptions or work.stats.given_up:
                    return
                if job.identical:
                    self._record(work, job, showing, "TIE", Reply(_IDENTICAL))
                    await asyncio.sleep(0)  # or a long row of these would time other calls out
                elif await self._ask(work, job, showing) not in VERDICTS:
                    break  # the other order would be paid for, and make no vote

    async def _ask(self, work: JudgeJobs, job: JudgingJob, showing: Showing) -> str:
        first, second, metric = showing
        question = work.judge.protocol["questions"][metric]
        texts = self._plan.items.texts(first, second)
        messages, reply = judge_messages(work.settings.rubric, question, *texts), Reply()
        try:
            await self._client.ask(work.judge.section, work.settings, messages, reply)
        finally:
            verdict = self._store(work, job, showing, reply)
        return verdict

    def _store(self, work: JudgeJobs, job: JudgingJob, showing: Showing, reply: Reply) -> str:
        if reply.error:
            reply.status = _PAID_BUT_EMPTY.get(reply.error.code, reply.status)
        elif reply.status == "running":
            reply.status = "stopped"
        answered = reply.status in ("complete", "truncated")
        verdict = read_verdict(reply) or (UNREADABLE if answered else FAILED)
        if answered or reply.status == "failed":  # an endpoint that is down says nothing of a pair
            self._record(work, job, showing, verdict, reply)
        if verdict == UNREADABLE:
            work.stats.wanted -= len(job.missing[job.missing.index(showing) + 1 :])
        work.stats.count_verdict(reply, verdict)
        self._on_reply(work.stats)
        return verdict

    def _record(
        self, work: JudgeJobs, job: JudgingJob, showing: Showing, verdict: str, reply: Reply
    ) -> None:
        """Store a reply, and with it any vote that it completes."""
        source, (a, b, metric) = self._ids[work.judge.name], job.sides
        with self._db.write() as connection:
            both = job.sides, (b, a, metric)
            stored = {one: judges.verdict_on(connection, source, one) for one in both}
            # A run on another machine may have got there first, as the lock is the folder's.
            if stored[showing] in VERDICTS or (stored[showing] and verdict == FAILED):
                return
            judges.put_reply(connection, source, showing, verdict, reply)
            as_is, swapped = (stored | {showing: verdict}).values()
            if not (as_is in VERDICTS and swapped in VERDICTS):
                return
            winner, orders = combined(as_is, swapped)
            marks = {"llm_judge": work.judge.name, "orders": orders}
            marks |= {"metric": metric} if metric else {}
            prompt = self._plan.items.prompt_id(job.item)
            judges.add_vote(connection, source, job.sides, prompt, winner, marks)
        work.stats.orders[orders] += 1
