"""Does reweighting a simulated 90/10 sample recover the ratings of a 50/50 population?

Run ``python -m benchmarks.reweighting [STUDIES]``.

A study has six models, 200 voters (taste sd 50, uneven activity) and 3,000 votes. A voter has one
chance in ten of belonging to a group that adds 200 points to the worst model and takes 100 from the
best. The 95% intervals resample voters 200 times.
"""

import sys
from functools import cache
from typing import Any

import pandas as pd

import ratings
from benchmarks.studies import print_row, run, workers

RESAMPLES = 200
TARGETS = {"group": {"many": 0.5, "few": 0.5}}
WAYS = ("unweighted", "reweighted", "cap of 5")


def sample(share: float, seed: int) -> pd.DataFrame:
    """The smaller group adds 200 points to the worst model and takes 100 from the best."""
    groups: dict[str, Any] = {"many": (1 - share, {}), "few": (share, {"m6": 200, "m1": -100})}
    return ratings.simulate(n_votes=3000, n_voters=200, voter_sd=50, groups=groups, rng=seed)


@cache
def truth() -> "pd.Series[float]":
    return pd.Series(sample(0.5, 0).attrs["truth"])


def study(seed: int) -> dict[str, float]:
    votes, figures = sample(0.1, seed), {}
    choices = (
        pd.Series(1.0, votes.index),
        ratings.reweight(votes, TARGETS),
        ratings.reweight(votes, TARGETS, cap=5),
    )
    for way, weights in zip(WAYS, choices, strict=True):
        table = ratings.bradley_terry(
            votes.assign(weight=weights), weights="weight", cluster="voter", n_resamples=RESAMPLES
        ).table.loc[truth().index]
        figures[f"{way} covered"] = truth().between(table["low"], table["high"]).mean()
        figures[f"{way} error"] = table["rating"]["m6"] - truth()["m6"]
        figures[f"{way} short"] = float(bool(weights.attrs.get("notes")))
    return figures


def main(n_studies: int) -> None:
    with workers() as pool:
        mean = run(pool, study, n_studies).mean()
    print_row(["Weights", "Coverage", "Mean error of m6", "Target missed"])
    for way in WAYS:
        covered, error, short = (mean[f"{way} {name}"] for name in ("covered", "error", "short"))
        print_row([way, f"{covered:.1%}", f"{error:+.1f}", f"{short:.0%}"])


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
