"""``arena judge``."""

import shlex
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.batch import INTERRUPTED, Concurrency, interruptible, progress
from arena.cli.options import Dir
from arena.cli.output import note
from arena.errors import ArenaError
from arena.text import counted

if TYPE_CHECKING:
    from arena.judging.verdicts import JudgingStats

Names = Annotated[
    list[str] | None,
    typer.Option("--judge", metavar="NAME", help="Ask only this judge. May be repeated."),
]
Limit = Annotated[
    int,
    typer.Option(min=1, max=100_000, help="The most items for each judge in this run."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask before spending.")]
RetryUnreadable = Annotated[
    bool,
    typer.Option("--retry-unreadable", help="Ask again only where a reply had no verdict."),
]


def judge(
    directory: Dir = Path(),
    names: Names = None,
    limit: Limit = 100_000,
    yes: Yes = False,
    concurrency: Concurrency = 4,
    retry_unreadable: RetryUnreadable = False,
) -> None:
    """Have the LLM judges in arena.toml vote on the pool, asking only for what is missing."""
    import asyncio

    from arena.folder import open_folder
    from arena.judging.jobs import plan
    from arena.judging.run import JudgingRun, only_run

    folder = open_folder(directory)
    with closing(folder.db), only_run(folder):
        planned = plan(folder, names or (), limit, unreadable=retry_unreadable)
        note(*planned.notes)
        if not planned.work:
            return
        if not yes:
            _confirm()
        all_stats = [one.stats for one in planned.work]
        with progress(all_stats) as show:
            run = JudgingRun(folder, planned, show, note)
            asyncio.run(interruptible(run, concurrency))
    _conclude(all_stats, directory, interrupted=bool(run.interruptions))


def _confirm() -> None:
    """Without a terminal nobody would answer, and a pipe may never close."""
    if sys.stdin and sys.stdin.isatty():
        note("Type yes to go on.")
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    advice = "To go on, add --yes, or answer yes at a terminal. --limit N spends less."
    raise ArenaError("No judge was asked.", code="not_confirmed", advice=advice)


def _conclude(all_stats: Sequence["JudgingStats"], directory: Path, *, interrupted: bool) -> None:
    for stats in all_stats:
        note(*stats.lines())
        if stats.orders:
            folder = [] if directory == Path() else [str(directory)]
            command = shlex.join(["arena", "rank", *folder, "--judges", stats.name])
            note(f"`{command}` ranks its votes.")
    if missing := sum(stats.missing for stats in all_stats):
        text = f"Still missing: {counted(missing, 'call')}. Another run asks for those."
        if not interrupted:
            raise ArenaError(text, code="verdicts_missing", missing=missing)
        note(text)
        raise typer.Exit(INTERRUPTED)
    if silent := [stats.name for stats in all_stats if not stats.orders]:
        raise ArenaError(f"{silent[0]} cast no vote.", code="no_verdicts", judges=silent)
