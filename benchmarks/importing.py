"""The time and memory that ``arena import`` takes. Run: python -m benchmarks.importing

It imports ``big_votes`` from CSV into an empty arena, with five columns, and with eight more style
counts that differ from row to row. It also imports 100,000 simulated votes as CSV, JSON Lines and
Parquet, each with a prompt and two responses of 2 KB that no other vote has.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.big_votes import big_votes, source

FILES = ("plain.csv", "style.csv", "texts.csv", "texts.jsonl", "texts.parquet")
TEXT_BYTES = 2_000


def votes_with_texts(size: int) -> pd.DataFrame:
    """Simulated votes, each with a prompt and two responses that no other vote has."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice([*"etaoinshrdlu"], rng.integers(2, 9))) for _ in range(2_000)]
    words += ["\n\n## Title\n", "\n- item,", "**bold**", '"quoted"', "it's", "café"] * 8 + ["🙂"]
    prose = " ".join(rng.choice(words, 200_000))
    texts = {
        name: pd.Series(
            [f"{row} {prose[at : at + TEXT_BYTES]}" for row, at in enumerate(starts)], dtype="str"
        )
        for name in ("prompt", "response_a", "response_b")
        for starts in [rng.integers(len(prose) - TEXT_BYTES, size=size)]
    }
    a = rng.integers(20, size=size)
    sides = {"model_a": a, "model_b": (a + rng.integers(1, 20, size)) % 20}
    columns = {side: [f"simulated-{n}" for n in numbers] for side, numbers in sides.items()}
    others = {"winner": rng.choice(["model_a", "model_b", "tie"], size), "simulated": True}
    return pd.DataFrame(columns | others | {"voter": rng.integers(5_000, size=size)} | texts)


def write(path: Path, with_texts: int) -> str:
    """Write one of ``FILES``, and say what it holds."""
    if path.stem == "texts":
        votes, origin = votes_with_texts(with_texts), "simulated"
    else:
        votes, origin = big_votes().iloc[:, : 5 if path.stem == "plain" else None], source()
    if path.suffix == ".csv":
        csv.write_csv(pa.table(votes), path)
    elif path.suffix == ".parquet":
        votes.to_parquet(path)
    else:
        with path.open("w", encoding="utf-8") as file:
            for start in range(0, len(votes), 5_000):
                part = votes[start : start + 5_000]
                part.to_json(file, orient="records", lines=True, force_ascii=False)
    return f"{len(votes):,} votes in {path.stat().st_size / 1e6:,.0f} MB ({origin})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", nargs="+", choices=FILES, default=FILES)
    parser.add_argument("--with-texts", type=int, default=100_000, metavar="VOTES")
    options = parser.parse_args()
    for name in options.files:
        with TemporaryDirectory() as folder:
            Path(folder, "arena.toml").touch()
            # In another process, as a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as other:
                holds = other.submit(write, Path(folder, name), options.with_texts).result()
            start = time.perf_counter()
            child = subprocess.Popen([sys.executable, "-m", "arena", "import", name], cwd=folder)
            _, status, used = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                sys.exit(f"Importing {name} failed.")
            peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            print(
                f"{name}, {holds}: {used.ru_utime + used.ru_stime:.0f} s of CPU, "
                f"{time.perf_counter() - start:.0f} s in all, {peak / 1e9:.2f} GB at most",
                flush=True,
            )


if __name__ == "__main__":
    main()
