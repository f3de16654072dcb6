"""The operator's page and ``arena forget`` at 1.67M votes. Run: python -m benchmarks.operating

It imports ``big_votes``, opens the tabs in order, and gives processor seconds. Progress and the
Voters tab's flags are fitted in the background, as the leaderboard is.
"""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from pyarrow import csv

from arena.admin import erasure
from arena.admin.exclusions import set_excluded
from arena.analysis.arena_votes import ArenaVotes
from arena.background.results import Results
from arena.errors import NotReady
from arena.folder import Folder, open_folder
from arena.importing.run import import_tables
from arena.web.operator.tabs import _NO_FLAGS_YET, OperatorViews
from benchmarks.big_votes import big_votes, source


@contextmanager
def timed(what: str) -> Iterator[None]:
    cpu, start = time.process_time(), time.perf_counter()
    yield
    cpu, elapsed = time.process_time() - cpu, time.perf_counter() - start
    print(f"{what}: {cpu:.2f} s of CPU, {elapsed:.2f} s in all", flush=True)


def show(views: OperatorViews, tab: str) -> None:
    """Ask until the tab is whole."""
    while True:
        with suppress(NotReady):
            if _NO_FLAGS_YET not in views.show(tab, {}, "", {}):
                return
        time.sleep(0.1)


def measure(folder: Folder, voter: str) -> None:
    with closing(Results(ArenaVotes(folder))) as results:
        views = OperatorViews(results, folder)
        for tab in ("battles", "progress", "voters"):
            for visit in ("first", "again"):
                with timed(f"{tab}, {visit}"):
                    show(views, tab)
        with timed("exclude a voter"):
            set_excluded(folder.db, "voter", [voter], "a test", undo=False)
        with timed("set aside"):
            show(views, "aside")
        with timed("progress, after the exclusion"):
            show(views, "progress")
        with timed("forget"):
            erasure.forget(folder, erasure.find(folder.db, voter), lambda _: None)


def main() -> None:
    votes = big_votes().iloc[:, :5]
    print(f"{len(votes):,} votes by {votes['voter'].nunique():,} voters: {source()}", flush=True)
    with TemporaryDirectory() as name:
        Path(name, "arena.toml").touch()
        csv.write_csv(pa.table(votes), Path(name, "votes.csv"))
        folder = open_folder(Path(name))
        with closing(folder.db):
            import_tables(folder.db, [Path(name, "votes.csv")])
            measure(folder, str(votes["voter"].iloc[0]))


if __name__ == "__main__":
    main()
