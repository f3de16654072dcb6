"""The processor time of ``history``, beside that of one leaderboard of the same votes.

Each history has 20 points, with intervals by voter and prompt. The largest frame is ``big_votes``,
and the others are simulated.
"""

import time

import numpy as np
import pandas as pd

import ratings
from benchmarks.big_votes import big_votes, source


def main() -> None:
    print(f"The largest: {source()}. The others are simulated.\n")
    print("| Votes | Models | `bradley_terry` | `history` |\n|--:|--:|--:|--:|")
    small = (ratings.simulate(m, n_votes=n, n_voters=100) for m, n in ((6, 1500), (60, 9000)))
    for votes in (*small, big_votes()):
        votes["time"] = pd.to_datetime(np.arange(len(votes)), unit="s", utc=True)
        began = time.process_time()
        models = len(ratings.bradley_terry(votes).table)
        between = time.process_time()
        ratings.history(votes)
        seconds = f"{between - began:.2f} s | {time.process_time() - between:.1f} s"
        print(f"| {len(votes):,} | {models} | {seconds} |")


if __name__ == "__main__":
    main()
