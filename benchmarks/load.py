"""Two hundred voters over HTTP on loopback, beside a bare Gradio handler. All are simulated.

Run ``python -m benchmarks.load [--keep FOLDER] [small] [big] [history] [readers] [memory]
[api]``. It needs Linux.

The click guard and the rate limits run, but are too loose to trip. Paced votes are timed from when
they were due, while ten people each reload the leaderboard every 2 s.

- Bare is a Gradio handler with no queue that does one insert (SQLite, WAL, ``synchronous=FULL``).
  The arena answers votes in Gradio's format but without its dispatcher, which makes up for part of
  its further work: the rules, the next pair, and two responses of 1,200 characters of Markdown.
- ``small`` starts with no votes and 1,600 responses.
- ``big`` has ``big_votes`` and 100,000 responses. Those are too many to stay rendered, so a second
  process renders them.
- ``history`` compares the medians of a voter's 1,901st to 2,000th votes and of 100 newcomers'
  first, taken in turns: plainly, with attention checks and a quota, with a pool nearly used up, and
  with names revealed.
- ``readers`` has others open ``/health``, arrive and vote every 0.3 s for 6 s. The server fits the
  arena of 15,000 votes itself, and leaves the one of 100,000 to its second process.
- ``memory`` gives the resident memory of both processes while voters come and go. It takes five
  minutes with the arena in a RAM-backed folder.
- ``api`` votes through the page and the API in turns. Recorded votes that arrive together share a
  commit.
"""

import argparse
import asyncio
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from arena import Arena
from benchmarks import load_api, load_arenas, load_readers
from benchmarks.big_votes import source
from benchmarks.clients import Connection, milliseconds
from benchmarks.load_crowd import VOTERS, Crowd
from benchmarks.load_history import history
from benchmarks.servers import Server
from benchmarks.studies import print_row

PARTS = ("small", "big", "history", "readers", "memory", "api")
LOOSE = """
[voting]
click_guard_seconds = 0.0001
[guards]
votes_per_minute = 1000000
analyses_per_minute = 1000000
new_voters_per_hour = 1000000
"""
MEMORY_MARKS = (10_000, 25_000, 50_000, 75_000, 100_000)
_COLUMNS = ("Server", "Voters", "Votes/s", "Of bare", "Median", "p95", "Errors", "Acknowledged")


def stored(database: Path) -> int:
    with closing(sqlite3.connect(database)) as connection:
        return int(connection.execute("SELECT count(*) FROM vote").fetchone()[0])


@contextmanager
def bare(database: Path) -> Iterator[tuple[str, int]]:
    command = [sys.executable, "-m", "benchmarks.load_baseline", str(database)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip(), process.pid
        finally:
            process.kill()


@contextmanager
def served(folder: Path) -> Iterator[Server]:
    (folder / "arena.toml").write_text(LOOSE)
    with Server("serve", folder) as server:
        yield server


def processor_seconds(pid: int) -> float:
    """What a process has used so far, without its children."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def compare(
    name: str, url: str, pid: int, database: Path, seconds: float, bare_rate: float = 0
) -> float:
    """Print a row for paced voters and one for voters flat out, and return the latter's rate."""
    for pace in (3, 0):
        crowd = Crowd(url, bare=not bare_rate)
        before = stored(database) + (0 if bare_rate else VOTERS)  # each bare voter's untimed vote
        used = processor_seconds(pid)
        asyncio.run(crowd.vote_for(seconds, pace, watched=bool(bare_rate and pace)))
        cost = f"{1000 * (processor_seconds(pid) - used) / len(crowd.votes):.2f} ms"
        rate = len(crowd.votes) / crowd.seconds
        share = f"{rate / bare_rate:.0%}" if bare_rate and not pace else ""
        how = f"a vote each {pace} s" if pace else "flat out"
        latency = [milliseconds(crowd.votes, percentile) for percentile in (50, 95)]
        counts = len(crowd.errors), len(crowd.votes), stored(database) - before
        pages = [milliseconds(crowd.views, p) for p in (50, 100)] if crowd.views else ["", ""]
        print_row([name, how, f"{rate:.0f}", share, *latency, *counts, *pages, cost])
        for error in set(crowd.errors):
            print(error, file=sys.stderr)
    return rate


async def first_board(url: str) -> tuple[float, float, str]:
    """Seconds until there is a board, seconds to open it again, and how fresh it says it is."""
    began, visitor = time.perf_counter(), Connection(url)
    while True:
        try:
            await visitor.request("/leaderboard")
            break
        except RuntimeError:
            if time.perf_counter() - began > 300:
                raise
            await asyncio.sleep(0.2)
    ready = time.perf_counter()
    found = re.search('freshness">(.*?)<', (await visitor.request("/leaderboard")).decode())
    return ready - began, time.perf_counter() - ready, found[1] if found else "Exact."


def megabytes(pid: int) -> tuple[float, float]:
    """What a process has resident, and what its children have."""
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    resident = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(resident[1]) / 1024 if resident else 0, sum(megabytes(n)[0] for n in children)


def speed(scratch: Path, sizes: list[str], kept: Path, seconds: float) -> None:
    for size in sizes:
        load_arenas.big(scratch / size, kept) if size == "big" else load_arenas.small(
            scratch / size
        )
    columns = [*_COLUMNS, "Stored", "Leaderboard, median", "Slowest", "Server's time a vote"]
    print_row(columns)
    print_row(["---"] * len(columns))
    with bare(scratch / "bare.db") as (url, pid):
        bare_rate = compare("bare", url, pid, scratch / "bare.db", seconds)
    notes = []
    for size in sizes:
        with served(scratch / size) as server:
            first, _, _ = asyncio.run(first_board(server.url))
            database = scratch / size / "arena.db"
            compare(size, server.url, server.process.pid, database, seconds, bare_rate)
            _, again, said = asyncio.run(first_board(server.url))
            own, worker = megabytes(server.process.pid)
        notes.append(
            f"{size}: the first board came after {first:.1f} s. After the voting it opened in "
            f'{again:.3f} s, saying "{said}" Server {own:.0f} MB, workers {worker:.0f} MB.'
        )
    print("", *notes, sep="\n")


def readers(scratch: Path) -> None:
    """In an arena that the server fits itself, and in one that it never does."""
    print("Each wait is the median, and then the slowest.\n")
    print_row(["Votes", *load_readers.COLUMNS])
    print_row(["---"] * (1 + len(load_readers.COLUMNS)))
    for n_votes in (15_000, 100_000):
        load_arenas.dated(folder := scratch / f"readers-{n_votes}", n_votes)
        with served(folder) as server:
            asyncio.run(first_board(server.url))
            for name, addresses in load_readers.ROUNDS:
                row = asyncio.run(load_readers.beside_a_reader(server.url, addresses))
                print_row([f"{n_votes:,}", name, *row])


def memory(folder: Path) -> None:
    load_arenas.small(folder, prompts=55)  # few enough to stay rendered, so that the run is short
    print_row(["Votes", "Server, MB", "Worker, MB", "Seconds"])
    print_row(["---"] * 4)
    with served(folder) as server:
        crowd, began = Crowd(server.url), time.perf_counter()

        def mark(votes: int) -> None:
            sizes = (f"{size:.0f}" for size in megabytes(server.process.pid))
            print_row([f"{votes:,}", *sizes, f"{time.perf_counter() - began:.0f}"])

        asyncio.run(crowd.come_and_go(MEMORY_MARKS, mark))
    counts = len(crowd.errors), len(crowd.votes), stored(folder / "arena.db")
    print("\n{:,} errors; {:,} votes acknowledged and {:,} stored.".format(*counts))


def api(folder: Path, seconds: float) -> None:
    """The ways in take turns in one server, so that other programs slow each of them alike."""
    load_arenas.small(folder)
    with Arena(folder) as arena:
        token = arena.api_token()
    with served(folder) as server:
        spent = partial(processor_seconds, server.process.pid)
        arms = asyncio.run(load_api.take_turns(server.url, token, seconds, spent))
    print_row(["Way in", "Votes/s", "Times the page", "Server's time a vote"])
    print_row(["---"] * 4)
    for arm in arms:
        cost = f"{1000 * arm.processor_seconds / arm.votes:.2f} ms"
        print_row([arm.name, f"{arm.rate:.0f}", f"{arm.rate / arms[0].rate:.1f}", cost])
    counts = sum(arm.votes + arm.untimed for arm in arms), stored(folder / "arena.db")
    print("\n{:,} votes acknowledged and {:,} stored.".format(*counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--keep", type=Path, help="where the big arena is built once, and kept")
    parser.add_argument("--seconds", type=float, default=30, help="the length of each row")
    asked = parser.parse_args()
    if unknown := set(asked.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    print(f"{VOTERS} voters. The big arena has {source()}.\n", flush=True)
    with tempfile.TemporaryDirectory() as name:
        if sizes := [part for part in PARTS[:2] if part in asked.parts]:
            speed(Path(name), sizes, asked.keep or Path(name, "kept"), asked.seconds)
        if "history" in asked.parts:
            history(Path(name))
        if "readers" in asked.parts:
            readers(Path(name))
        if "memory" in asked.parts:
            memory(Path(name, "memory"))
        if "api" in asked.parts:
            api(Path(name, "api"), asked.seconds)


if __name__ == "__main__":
    main()
