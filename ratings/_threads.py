"""Threads for independent work on large arrays, during which NumPy and Arrow release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = 4
THREADED_ROWS = 200_000  # with fewer, threads save nothing that anyone would notice


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], *, rows: int
) -> Iterator[Result]:
    """As ``map``, but with many ``rows`` the calls start at once, and the caller may work on.

    Either way, results and errors come in the order of the items, when they are asked for.
    """
    if rows < THREADED_ROWS:
        return map(function, items)
    pool = ThreadPoolExecutor(THREADS)
    results = pool.map(function, items)
    pool.shutdown(wait=False)
    return results
