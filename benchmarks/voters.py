"""How many planted voters the audit finds, how many honest ones it flags, and how long it takes.

Usage: python -m benchmarks.voters [studies]

A simulated study has six models 60 points apart, and 30 voters (taste sd 50) of 100 votes each. The
same three voters are given each pattern in turn, and count as found if the audit flags them for any
reason. The votes have no times, so the check of speed plays no part. A hundred coin flips are hard
to tell from an unusual taste, and the audit errs towards leaving honest voters alone.
"""

import sys
import time

import numpy as np
import pandas as pd

import ratings
from benchmarks.big_votes import big_votes, source
from benchmarks.studies import print_row, run, workers
from ratings._audit.fragility import fragility
from ratings._audit.voters import suspect_voters

VOTERS, VOTES_EACH, PLANTED = 30, 100, 3
KINDS = ("nobody", "always left", "always the fourth model", "random")


def study(seed: int) -> dict[str, float]:
    """Shares flagged, with each kind of voter planted in turn in one simulated study."""
    rng = np.random.default_rng(seed)
    pool = ratings.simulate(
        6, spread=300, n_votes=6000, n_voters=VOTERS, voter_sd=50, activity_sd=0, rng=rng
    )
    votes = pool.groupby("voter").head(VOTES_EACH)[["model_a", "model_b", "winner", "voter"]]
    ids = rng.choice(votes["voter"].unique(), PLANTED, replace=False)
    shown = [votes["model_a"] == "m4", votes["model_b"] == "m4"]
    sides = ["model_a", "model_b"]
    winners = (
        votes["winner"],
        "model_a",
        np.select(shown, sides, votes["winner"].to_numpy(dtype=str)),
        rng.choice(sides, len(votes)),
    )
    figures = {}
    for kind, winner in zip(KINDS, winners, strict=True):
        planted = set() if kind == "nobody" else set(ids)
        changed = votes.assign(winner=votes["winner"].mask(votes["voter"].isin(planted), winner))
        flagged = set(suspect_voters(changed).evidence["voter"])
        figures[f"{kind} found"] = len(flagged & planted) / PLANTED
        figures[f"{kind} honest"] = len(flagged - planted) / (VOTERS - len(planted))
    return figures


def speed(votes: pd.DataFrame) -> None:
    start = time.process_time()
    finding = suspect_voters(votes)
    middle = time.process_time()
    findings = fragility(votes, votes["voter"].iloc[:100])
    print(f"\n{len(votes):,} votes: {source()}")
    print(f"Processor time: voters {middle - start:.1f} s, ", end="")
    print(f"fragility {time.process_time() - middle:.1f} s")
    print(*(found.sentence for found in (finding, *findings)), sep="\n")


def main(n_studies: int) -> None:
    with workers(1) as pool:
        shares = run(pool, study, n_studies).mean()
    print(f"{n_studies:,} simulated studies\n")
    print_row(["Planted", "Found", "Honest voters flagged"])
    print_row(["---"] * 3)
    for kind in KINDS:
        found = "" if kind == "nobody" else f"{shares[f'{kind} found']:.1%}"
        print_row([kind, found, f"{shares[f'{kind} honest']:.3%}"])
    speed(big_votes())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
