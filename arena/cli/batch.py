"""What the commands that make many calls share: Ctrl-C, and progress bars."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.output import note, progress_bars

if TYPE_CHECKING:
    from arena.llm.batch import BatchRun, BatchStats

Concurrency = Annotated[int, typer.Option(min=1, max=100, help="Requests at once to each model.")]
INTERRUPTED = 130


async def interruptible(run: "BatchRun", concurrency: int) -> None:
    import asyncio
    import signal

    from arena.llm.batch import FINISHING

    def interrupt() -> None:
        run.interrupt()
        if run.interruptions == 1:
            note(FINISHING)

    # Windows has no loop.add_signal_handler.
    loop = asyncio.get_running_loop()
    before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(interrupt))
    try:
        await run.finish(concurrency)
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def progress(
    all_stats: Sequence["BatchStats"],
) -> Iterator[Callable[["BatchStats"], None]]:
    from rich.progress import MofNCompleteColumn, TextColumn

    failures = TextColumn("{task.fields[failed]}", style="red")
    with progress_bars(MofNCompleteColumn(), failures) as bars:
        rows = {one.name: bars.add_task(one.name, total=one.wanted, failed="") for one in all_stats}

        def show(stats: "BatchStats") -> None:
            failed = f"{stats.failures.total():,} failed" if stats.failures else ""
            bars.update(
                rows[stats.name], total=stats.wanted, completed=stats.answered, failed=failed
            )

        yield show
