"""Time ``arena rank FILE`` beside a script of pandas and arena-rank, and ``arena import FILE``.

Run ``python -m benchmarks.files --peer PYTHON``, where that Python has arena-rank. Each job is a
process of its own, timed from start to finish.

``big_votes`` is saved as CSV and Parquet, with three, five and thirteen columns, and a small run
warms up first. With more columns the two do different work: the script (``peer_rank.py``) still
loads three and treats votes as independent, while ``arena rank`` checks every column and allows for
repeated voters and prompts. ``--jobs rank`` leaves out the import.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from arena.files.write import csv_bytes
from benchmarks.big_votes import big_votes, source
from benchmarks.speed import shown

ARENA = (sys.executable, "-m", "arena")
PEER_SCRIPT = Path(__file__).with_name("peer_rank.py")
WIDTHS = {"outcomes": 3, "ids": 5, "style": 13}
"""The first columns of the votes: who won; also voter and prompt; also eight style counts."""


def process(*command: str | Path, repeats: int = 1, folder: Path | None = None) -> np.ndarray:
    """Wall-clock and processor time of the quickest run."""
    # Both sides may keep their compiled modules, as an installed package does.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    runs = []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), _children_seconds()
        done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=folder)
        if done.returncode:
            raise SystemExit(done.stderr)
        runs.append((time.perf_counter() - wall, _children_seconds() - processor))
    return np.array(min(runs))


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def save(votes: pd.DataFrame, path: Path) -> Path:
    if path.suffix == ".csv":
        path.write_bytes(csv_bytes(votes))
    else:
        votes.to_parquet(path)
    return path


def rank(path: Path, peer: str | None, repeats: int) -> None:
    ours = process(*ARENA, "rank", path, repeats=repeats)
    line = f"rank {path.name} ({path.stat().st_size / 1e6:.0f} MB): {shown(ours)}"
    if peer:
        theirs = process(peer, PEER_SCRIPT, path, repeats=repeats)
        wall, processor = theirs / ours
        line += f"; arena-rank {shown(theirs)}; {wall:.1f} times as fast ({processor:.1f} in CPU)"
    print(line, flush=True)


def load(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        process(*ARENA, "init", folder)
        times = process(*ARENA, "import", path, folder=Path(folder))
    print(f"import {path.name}: {shown(times)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON", help="a Python that has arena-rank")
    parser.add_argument("--jobs", nargs="+", choices=["rank", "import"], default=["rank", "import"])
    parser.add_argument("--files", nargs="+", choices=list(WIDTHS), default=list(WIDTHS))
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    votes = big_votes()
    print(f"{len(votes):,} votes: {source()}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        warm_up = save(votes.head(2000), Path(folder, "warm-up.parquet"))
        process(*ARENA, "rank", warm_up)
        if options.peer:
            process(options.peer, PEER_SCRIPT, warm_up)
        for name in options.files:
            for suffix in ("csv", "parquet"):
                path = save(votes.iloc[:, : WIDTHS[name]], Path(folder, f"{name}.{suffix}"))
                if "rank" in options.jobs:
                    rank(path, options.peer, options.repeats)
                if "import" in options.jobs:
                    load(path)


if __name__ == "__main__":
    main()
