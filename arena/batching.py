"""Batching: requests that wait at the same moment share one transaction."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

LARGEST_BATCH = 32
"""A batch may hold the event loop, and with it every voter on the page."""


class Batcher(Generic[In, Out]):
    """Batches the requests that wait at the same moment.

    ``run`` gives a result for each item, and starts only after all of them were submitted. Nothing
    waits for a batch to fill, so a lone request is no slower.
    """

    def __init__(self, run: Callable[[list[In]], Awaitable[Sequence[Out]]]) -> None:
        self._run = run
        self._waiting: dict[asyncio.AbstractEventLoop, list[tuple[In, asyncio.Future[Out]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def submit(self, item: In) -> Out:
        loop = asyncio.get_running_loop()
        if loop not in self._waiting:
            self._waiting[loop] = []
            self._tasks.add(task := loop.create_task(self._drain(loop)))  # the loop's hold is weak
            task.add_done_callback(self._tasks.discard)
        result: asyncio.Future[Out] = loop.create_future()
        self._waiting[loop].append((item, result))
        return await result

    async def _drain(self, loop: asyncio.AbstractEventLoop) -> None:
        waiting = self._waiting[loop]
        try:
            while batch := waiting[:LARGEST_BATCH]:
                del waiting[:LARGEST_BATCH]
                await self._settle(batch)
                await asyncio.sleep(0)
        finally:
            del self._waiting[loop]

    async def _settle(self, batch: list[tuple[In, asyncio.Future[Out]]]) -> None:
        try:
            results = await self._run([item for item, _ in batch])
        except Exception as error:
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
            return
        for (_, future), result in zip(batch, results, strict=True):
            if not future.cancelled():
                future.set_result(result)
