"""Do agreement's intervals hold, how quick is it, and do shared items mislead a plan or a verdict?

Run ``python -m benchmarks.agreement [STUDIES]``.

A simulated study has four models and one LLM judge. Voters differ in taste (sd 40) and, in most
rows, in care. Over 300 studies, each coverage has a standard error of about a point. The second
table takes the verdict of 150 planned studies of 360 votes, by 12 voters on 200 prompts (sd 200),
with two leaders level and then 200 points apart.
"""

import sys
import time
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

import ratings
from benchmarks.big_votes import big_votes
from benchmarks.studies import print_row, run, workers

POINTS = 400 / np.log(10)
PAIRS = np.array(list(combinations(range(4), 2)))


class Setup(NamedTuple):
    voters: int
    prompts: int
    items: int
    votes_per_item: int
    prompt_sd: float = 100
    care_sd: float = 0.5
    """Of the logarithm of each voter's noise: careless people disagree with everyone."""


SETUPS = (
    Setup(5, 80, 100, 3),
    Setup(5, 20, 20, 2),
    Setup(8, 10, 60, 4),
    Setup(30, 100, 400, 3),
    Setup(30, 100, 400, 3, care_sd=0),
    Setup(200, 30, 150, 10),
    Setup(6, 100, 200, 3, prompt_sd=2000),
)


def sample(setup: Setup, seed: int, spread: tuple[float, ...] = (130, 90, 40, 0)) -> pd.DataFrame:
    """Votes on four models by people with tastes of 40 points, and one judge's on every item."""
    rng = np.random.default_rng(seed)
    cells = rng.choice(setup.prompts * len(PAIRS), setup.items, replace=False)
    each = setup.votes_per_item
    first = np.arange(setup.items)[:, None] * each
    steps = rng.random((setup.items, min(setup.voters, 200))).argsort(axis=1)[:, :each]
    voter = np.column_stack([(first + steps) % setup.voters, np.full(setup.items, -1)]).ravel()
    prompt, pair = np.divmod(np.repeat(cells, each + 1), len(PAIRS))
    side = rng.integers(2, size=len(pair))
    a, b = PAIRS[pair, side], PAIRS[pair, 1 - side]
    merit = np.array(spread) + rng.normal(0, setup.prompt_sd, (setup.prompts, 4))
    taste = np.vstack([rng.normal(0, 40, (setup.voters, 4)), [0, 0, 0, 60]])
    noise = np.append(rng.lognormal(0, setup.care_sd, setup.voters), 1)[voter]
    lead = (merit[prompt, a] - merit[prompt, b] + taste[voter, a] - taste[voter, b]) / POINTS
    felt = lead + noise * rng.logistic(size=len(pair))
    winner = np.select([felt > 0.35, felt < -0.35], ["model_a", "model_b"], "tie")
    judge = pd.Series("judge", range(len(pair))).where(voter < 0)
    columns = {"model_a": a, "model_b": b, "winner": winner, "prompt": prompt, "voter": voter}
    return pd.DataFrame(columns | {"llm_judge": judge})


@cache
def truth(prompt_sd: float, care_sd: float) -> pd.DataFrame:
    return ratings.agreement(
        sample(Setup(50_000, 10**5, 10**5, 4, prompt_sd, care_sd), 10**6)
    ).table


def coverage(setup: Setup, true: pd.DataFrame, seed: int) -> dict[str, float]:
    table = ratings.agreement(sample(setup, seed)).table
    shares = true["agreement"].between(table["low"], table["high"])
    alphas = true["alpha"].between(table["alpha_low"], table["alpha_high"])
    width = (table["high"] - table["low"])["people"]
    return dict(enumerate([shares.iloc[0], alphas.iloc[0], shares.iloc[1], alphas.iloc[1], width]))


def verdicts(each: int, seed: int) -> dict[str, float]:
    """A planned study of 360 votes, with two leaders level and then with one well ahead."""
    setup, found = Setup(12, 200, 360 // each, each, prompt_sd=200, care_sd=0), {}
    for name, spread in (("false", (150, 150, 0, 0)), ("found", (350, 150, 0, 0))):
        votes = sample(setup, seed, spread).query("voter >= 0").drop(columns="llm_judge")
        found[name] = float(ratings.verdict(votes, planned_votes=360).best is not None)
    table = ratings.bradley_terry(votes, n_resamples=0).table["rating"]
    return found | {"gap": table[0] - table[1]}


def planned_power(each: int, gap: float) -> float:
    """A plan's tastes are on the board's scale, which is flatter than that of ``sample``."""
    flat = gap / 200
    options = {"voters": 12, "votes_per_voter": 30, "prompts": 200, "votes_per_item": each}
    sds = {"voter_sd": 40 * flat, "prompt_sd": 200 * flat}
    reach = ratings.plan(gap=gap, models=4, tie_rate=0.1, **options, **sds).reach
    return reach["power"].iloc[0]


def main(n_studies: int) -> None:
    with workers() as pool:
        print_row([*Setup._fields, "People", "Their alpha", "Judge", "Its alpha", "Width"])
        for setup in SETUPS:
            study = partial(coverage, setup, truth(setup.prompt_sd, setup.care_sd))
            print_row([*setup, *map("{:.1%}".format, run(pool, study, n_studies).mean())])
        print_row(["Votes per item", "False winner", "Found", "Planned power"])
        for each in (1, 3, 6):
            false, found, gap = run(pool, partial(verdicts, each), n_studies // 2).mean()
            print_row([each, *map("{:.1%}".format, (false, found, planned_power(each, gap)))])
    votes = big_votes()
    shared = votes.assign(item=votes.groupby(["model_a", "model_b"]).cumcount() // 2)
    for name, frame in (("few", votes), ("nearly all", shared)):
        began = time.process_time()
        ratings.agreement(frame)
        print(f"{len(frame):,} votes, {name} on shared items: {time.process_time() - began:.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
