"""How often camps are found where there are some and where there are none, and how fast.

Run ``python -m benchmarks.camps`` for the first and add ``--speed`` for the second.

A simulated study has six models over 130 points, 60 voters of 40 votes, 100 prompts with a taste sd
of 100, and about 15% ties. With camps, voters' tastes have an sd of 40, and 30% of voters take some
points from the best model and add them to the worst. Voters placed rightly are counted where camps
were found. Coverage and half-width are for the 95% intervals of the share of voters who prefer one
model to another.

``--speed`` times ``find_camps`` on 100,000 simulated voters. The test takes 600 of them, so it
misses camps when each voter sees a model less than once on average.
"""

import argparse
import math
import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.studies import print_row, run, workers
from ratings import find_camps


@dataclass(frozen=True)
class CampStudy:
    """Models over 130 points, with a taste sd of 100 for prompts and about 15% ties."""

    shift: float = 0  # that 30% of voters take from the best model and add to the worst
    lone_shift: float = 0  # that those voters add to the third model alone
    third_shift: float = 0  # that another 30% take from the second best and add to the second worst
    voter_sd: float = 40
    polarising_sd: float = 0  # a further smooth taste, for the third model alone
    n_voters: int = 60
    votes_each: int = 40
    n_models: int = 6
    batches: int = 1  # voters in different batches share no prompt
    n_prompts: int = 100

    @property
    def camp_ratings(self) -> np.ndarray:
        ratings = np.tile(np.linspace(130, 0, self.n_models), (3, 1))
        ratings[1, [0, -1]] += -self.shift, self.shift
        ratings[1, 2] += self.lone_shift
        ratings[2, [1, -2]] += -self.third_shift, self.third_shift
        return ratings

    @property
    def sds(self) -> np.ndarray:
        return np.hypot(self.voter_sd, self.polarising_sd * (np.arange(self.n_models) == 2))

    def votes(self, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
        """The votes, with an attribute that means nothing, and each voter's camp."""
        size, voter = self.n_models, np.repeat(np.arange(self.n_voters), self.votes_each)
        draw = rng.random(self.n_voters)
        camp = (draw < 0.3) + 2 * (draw > 0.7) * bool(self.third_shift)
        a = rng.integers(size, size=len(voter))
        b = (a + rng.integers(1, size, size=len(voter))) % size
        prompt = rng.integers(self.n_prompts // self.batches, size=len(voter))
        prompt = prompt * self.batches + voter % self.batches
        taste = rng.normal(self.camp_ratings[camp], self.sds)
        suits = rng.normal(0, 100, (self.n_prompts, size))
        lead = taste[voter, a] - taste[voter, b] + suits[prompt, a] - suits[prompt, b]
        lead += rng.logistic(0, 400 / math.log(10), len(voter))
        winner = np.where(abs(lead) < 65, "tie", np.where(lead > 0, "model_a", "model_b"))
        columns = {"model_a": a, "model_b": b, "winner": winner, "voter": voter, "prompt": prompt}
        age, team = rng.integers([[18], [0]], [[80], [2]], (2, self.n_voters))[:, voter]
        return pd.DataFrame(columns).assign(age=age, team=team, simulated=True), camp

    def share_preferring(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        gaps = self.camp_ratings[:, a] - self.camp_ratings[:, b]
        sd = np.hypot(self.sds[a], self.sds[b]) + 1e-9
        return np.array([0.4, 0.3, 0.3]) @ ndtr(gaps / sd)


STUDIES = {
    "Camps, 200 points": CampStudy(shift=200),
    "Camps, 150 points": CampStudy(shift=150),
    "Smooth tastes, sd 0": CampStudy(voter_sd=0),
    "Smooth tastes, sd 70": CampStudy(voter_sd=70),
    "Smooth tastes, sd 150": CampStudy(voter_sd=150),
    "Sd 70, 300 voters of 8 votes": CampStudy(voter_sd=70, n_voters=300, votes_each=8),
    "Sd 40, two batches with 5 prompts each": CampStudy(batches=2, n_prompts=10),
    "Sd 40, and 200 more for one model": CampStudy(polarising_sd=200),
    "Sd 40, and 120 more for one model": CampStudy(polarising_sd=120),
    "Camps, 400 points on one model": CampStudy(lone_shift=400),
    "Three camps, 300 points": CampStudy(shift=300, third_shift=300),
}


def figures(study: CampStudy, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    votes, camp = study.votes(rng)
    camps = find_camps(votes, n_resamples=0, rng=rng)
    found, pairs = len(camps.shares) > 1, camps.preferences.reset_index()
    truth = study.share_preferring(pairs["model"].to_numpy(), pairs["other"].to_numpy())
    covered = (pairs["low"] <= truth + 1e-9) & (truth - 1e-9 <= pairs["high"])
    row = {
        "Camps found": found,
        "Three or more": len(camps.shares) > 2,
        "Shares covered": covered.mean(),
        "Half-width": (pairs["high"] - pairs["low"]).mean() / 2,
        "A model named": camps.divisive is not None,
        "The third model named": camps.divisive == 2,
        "Tastes said to vary": found or camps.conclusion.values.get("varied", True),
    }
    if found:
        row["Idle attribute linked"] = bool(camps.conclusion.values["columns"])
    if found and study.shift and not study.third_shift:
        right = np.mean(camps.membership.sort_index().to_numpy().argmax(axis=1) == camp)
        row["Placed rightly"] = max(right, 1 - right) if len(camps.shares) == 2 else right
    return {name: float(value) for name, value in row.items()}


def accuracy(n_studies: int) -> None:
    columns: list[str] = []
    with workers(1) as pool:
        for name, study in STUDIES.items():
            means = run(pool, partial(figures, study), n_studies).mean()
            if not columns:
                columns = list(means.index)
                print_row([f"{n_studies} simulated studies", *columns])
                print_row(["---"] * (len(columns) + 1))
            print_row([name, *(f"{means[c]:.1%}" if c in means else "" for c in columns)])


def speed() -> None:
    print_row(["100,000 voters", "Processor seconds", "Camps"])
    print_row(["---"] * 3)
    large = CampStudy(n_voters=100_000, n_prompts=10_000)
    for name, study in {
        "40 votes each, 6 models, camps": replace(large, shift=200),
        "16 votes each, 6 models, smooth tastes": replace(large, votes_each=16, voter_sd=150),
        "16 votes each, 50 models, camps": replace(large, votes_each=16, n_models=50, shift=900),
    }.items():
        votes, start = study.votes(np.random.default_rng(0))[0], time.process_time()
        shares = ", ".join(f"{share:.0%}" for share in find_camps(votes).shares)
        print_row([name, f"{time.process_time() - start:.0f}", shares])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    speed() if options.speed else accuracy(options.studies)
