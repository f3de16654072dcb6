"""The queue in which requests for results wait, so that readers cannot starve voters.

Each reader's requests are served one at a time. One that has waited 5 seconds gets a page with
status 503 that reloads itself. While several wait, even a small arena is fitted in the worker
process. The plain leaderboard does not wait behind other views.
"""

from collections.abc import Callable
from contextlib import nullcontext
from weakref import WeakValueDictionary

import anyio
from fastapi import Request, Response

from arena.background.results import Results
from arena.web.middleware.rate_limits import network

WAIT_SECONDS = 5.0
THREADS = 4
CROWD = 4
"""With more requests than this in the queue, nothing is fitted in the server's own process."""


class ReaderQueue:
    """The queue of requests for results.

    Each reader has one request served at a time, in threads that voters never need. Waiting takes
    no thread. The plain leaderboard, which is cached, has threads of its own instead.
    """

    def __init__(self, results: Results) -> None:
        self._results = results
        self._readers = WeakValueDictionary[str, anyio.Lock]()
        self._threads = {plain: anyio.CapacityLimiter(THREADS) for plain in (True, False)}
        self._others = 0

    async def serve(
        self, request: Request, answer: Callable[[], Response], *, plain: bool
    ) -> Response | None:
        """The answer, or None if its turn has not come in ``WAIT_SECONDS``."""
        state = request.scope.get("state", {})
        reader = state["voter"] if state.get("returning") else network(request.scope)
        turn = nullcontext() if plain else self._readers.setdefault(reader, anyio.Lock())
        self._others += not plain
        if self._others > CROWD:
            self._results.expect_crowd()
        try:
            with anyio.move_on_after(WAIT_SECONDS):  # it does not interrupt a thread
                async with turn:
                    return await anyio.to_thread.run_sync(answer, limiter=self._threads[plain])
        finally:
            self._others -= not plain
        return None
