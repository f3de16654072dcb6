"""How often meaningless groups are reported, and how long ``arena groups --by`` takes.

Run ``python -m benchmarks.groups`` for the first and add ``--speed`` for the second.

A simulated study has six models, and 1,500 votes from 30 voters (taste sd 70, uneven activity) on
100 prompts (sd 140). No attribute bears on taste, so every difference reported at the 5% level is a
false alarm. Over 2,000 studies a rate has a standard error of about half a point. Shuffling is
exact only when a voter's group is unrelated to how much they vote. For the busiest voters, the test
relies on an estimate of how variance grows with activity.

``--speed`` writes ``big_votes`` to a CSV file, with three simulated attributes and no style counts,
and times each command once from start to exit, so reading the file counts.
"""

import argparse
import resource
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.big_votes import big_votes, source
from benchmarks.studies import print_row, run, workers
from ratings import simulate
from ratings._data.options import check_inference
from ratings._groups.attribute import read_attribute
from ratings._groups.grouped_votes import encode_for_groups
from ratings._groups.search import screen

ALPHA = 0.05


def meaningless(seed: int) -> dict[str, float]:
    """Which tests fire in a study whose attributes are drawn apart from anyone's taste."""
    rng = np.random.default_rng(seed)
    votes = simulate(n_votes=1500, n_voters=30, n_prompts=100, voter_sd=70, prompt_sd=140, rng=rng)
    voter, prompt = (pd.factorize(votes[name])[0] for name in ("voter", "prompt"))
    activity = np.bincount(voter)
    columns = {
        "two groups of voters": rng.permutation(np.arange(30) % 2)[voter],
        "three groups of voters": rng.permutation(list("abc") * 10)[voter],
        "a rare group of voters": rng.permutation(np.arange(30) < 8)[voter],
        "a number for each voter": rng.integers(18, 80, 30)[voter],
        "four groups of prompts": rng.choice(list("abcd"), 100)[prompt],
        "the eight busiest voters": (activity >= np.sort(activity)[-8])[voter],
    }
    votes = votes.assign(**columns)
    study = encode_for_groups(votes, check_inference(votes, "auto", True, 1 - ALPHA, 1000, rng), 5)
    *five, busiest = (read_attribute(study, name) for name in columns)
    screened = screen(study, five)
    p_values = {one.attribute.name: one.test.p_value for one in screened}
    return {
        **{one.name: p_values[one.name] <= ALPHA for one in five},
        "any of those five, screened": screened[0].p_adjusted <= ALPHA,
        busiest.name: screen(study, [busiest])[0].p_adjusted <= ALPHA,
    }


def false_alarms(n_studies: int) -> None:
    with workers(1) as pool:
        rates = run(pool, meaningless, n_studies).mean()
    print_row(["Meaningless attribute", f"Reported in {n_studies:,} simulated studies"])
    print_row(["---"] * 2)
    for name, rate in rates.items():
        print_row([name, f"{rate:.1%}"])


def with_attributes(votes: pd.DataFrame) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    voter, prompt = (pd.factorize(votes[name])[0] for name in ("voter", "prompt"))
    return votes.assign(
        expert=pd.Index(["no", "yes"]).take(rng.integers(2, size=voter.max() + 1)[voter]),
        age=rng.integers(18, 80, voter.max() + 1)[voter],
        topic=pd.Index(list("abcde")).take(rng.integers(5, size=prompt.max() + 1)[prompt]),
    )


def _seconds(folder: str, *arguments: str) -> tuple[float, float]:
    """Processor and wall-clock time of one ``arena`` command, from start to exit."""
    command = [str(Path(sysconfig.get_path("scripts"), "arena")), *arguments]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=folder, check=False, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def speed() -> None:
    with tempfile.TemporaryDirectory() as folder:
        votes = with_attributes(big_votes()[["model_a", "model_b", "winner", "voter", "prompt"]])
        votes.to_csv(Path(folder, "votes.csv"), index=False)
        print(f"{len(votes):,} votes: {source()}\n")
        print_row(["Command", "Processor seconds", "Wall-clock seconds", "Times `arena rank`"])
        print_row(["---"] * 4)
        base, wall = _seconds(folder, "rank", "votes.csv")
        print_row(["`arena rank`", f"{base:.1f}", f"{wall:.1f}", ""])
        for by in ("expert", "age", "topic"):
            seconds, wall = _seconds(folder, "groups", "votes.csv", "--by", by)
            figures = (f"{figure:.1f}" for figure in (seconds, wall, seconds / base))
            print_row([f"`arena groups --by {by}`", *figures])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    speed() if options.speed else false_alarms(options.studies)
