"""How often are criteria said to disagree when they do not, and when they do?

Run ``python -m benchmarks.criteria [STUDIES]``.

Each simulated voter casts 40 votes, and voters and prompts have tastes. One criterion sets the
models 200 points apart. The others are level (400 studies), or one reverses a pair by 100 or 200
points (100 studies each).
"""

import sys
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import ratings
from benchmarks.studies import print_row, run, workers

POINTS = 400 / np.log(10)
VOTES_PER_VOTER, TASTE_SD = 40, 60


class Setup(NamedTuple):
    models: int
    criteria: int
    voters: int
    prompts: int


SETUPS = (Setup(2, 2, 8, 20), Setup(2, 3, 30, 60), Setup(4, 3, 30, 60), Setup(4, 8, 30, 60))


def simulated_votes(setup: Setup, strength: np.ndarray, seed: int) -> pd.DataFrame:
    """``strength`` is criteria by models. Half the variance of tastes is shared by the criteria."""
    rng, size = np.random.default_rng(seed), setup.voters * VOTES_PER_VOTER
    a, b = rng.permuted(np.tile(np.arange(setup.models), (size, 1)), axis=1).T[:2]
    voter, prompt = np.arange(size) // VOTES_PER_VOTER, rng.integers(setup.prompts, size=size)
    gap = strength[:, a] - strength[:, b]
    for cluster in (voter, prompt):
        draws = rng.normal(
            0, TASTE_SD / 2**0.5, (setup.criteria + 1, cluster.max() + 1, setup.models)
        )
        taste = draws[0] + draws[1:]
        gap = gap + taste[:, cluster, a] - taste[:, cluster, b]
    # Half the answers repeat one impression of the pair, whatever the question.
    noise = rng.logistic(size=(setup.criteria + 1, size))
    noise = np.where(rng.random(gap.shape) < 0.5, noise[0], noise[1:])
    winners = np.where(gap / POINTS > noise, "model_a", "model_b")
    pairs = pd.DataFrame({"model_a": a, "model_b": b, "voter": voter, "prompt": prompt}).astype(str)
    return pd.concat(pairs.assign(winner=won, metric=f"c{n}") for n, won in enumerate(winners))


def study(setup: Setup, reversed_by: float, seed: int) -> dict[str, float]:
    """The first criterion parts the models widely, and the rest are level: the hardest true case.

    With ``reversed_by``, the second puts the first model that far behind the second.
    """
    strength = np.zeros((setup.criteria, setup.models))
    strength[0], strength[1, 0] = -200.0 * np.arange(setup.models), -reversed_by
    votes = simulated_votes(setup, strength, seed)
    boards = {
        str(name): ratings.bradley_terry(part, n_resamples=100)
        for name, part in votes.groupby("metric")
    }
    found = ratings.compare_criteria(boards).reversals
    return {"any": len(found) > 0}


def main(n_studies: int = 400) -> None:
    print_row(["Models", "Criteria", "Voters", "Prompts", "False alarm", "Found at 100", "At 200"])
    with workers() as pool:
        for setup in SETUPS:
            shares = [
                run(pool, partial(study, setup, gap), n_studies // (4 if gap else 1))["any"].mean()
                for gap in (0, 100, 200)
            ]
            print_row([*setup, *(f"{share:.1%}" for share in shares)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
