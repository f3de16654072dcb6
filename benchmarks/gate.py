"""How often does the gate pass a candidate that is too far behind, and fail one that is not?

Run ``python -m benchmarks.gate [STUDIES]``.

The studies are simulated, with tastes (sd 40 for voters, 100 for prompts) and 17% ties. A candidate
one point beyond the margin gets 600 studies, tested once or at each quarter. The others get 150,
with five categories, of which one may be 300 points behind.

A second table gives the whole command both a judge's votes and people's, each on prompts of their
own, in half as many studies. The candidate is one point beyond the margin, and the judge may favour
it.
"""

import sys
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, roots_hermitenorm

import ratings
from arena.analysis.gate import gate_votes
from arena.analysis.query import VoteQuery
from arena.analysis.source import FileVotes
from arena.config import Ranking
from arena.files.options import ReadOptions
from benchmarks.studies import print_row, run, workers
from ratings.internal import margin_test

POINTS = 400 / np.log(10)
VOTER_SD, PROMPT_SD, TIE_BAND = 40, 100, 70  # the band gives about 17% ties
CATEGORIES, REGRESSION, RERUNS = 5, 300, 4


class Setup(NamedTuple):
    voters: int  # 0 for a lone judge, who votes once on each prompt
    prompts: int
    votes: int
    margin: float


SETUPS = (
    Setup(0, 100, 100, 70),
    Setup(0, 2000, 2000, 20),
    Setup(5, 15, 300, 70),
    Setup(5, 60, 300, 70),
    Setup(30, 200, 1000, 50),
)
BESIDE_A_JUDGE = (Setup(5, 60, 10, 70), Setup(5, 60, 60, 70), Setup(30, 200, 1000, 50))


@cache
def lead_for(gap: float, sd: float) -> float:
    """The lead on an average prompt that gives this gap over all tastes, a tie being half a win."""
    nodes, mass = roots_hermitenorm(64)

    def excess(lead: float) -> float:
        leads = lead + 2**0.5 * sd * nodes
        score = (expit((leads - TIE_BAND) / POINTS) + expit((leads + TIE_BAND) / POINTS)) / 2
        return float(score @ mass / mass.sum() - expit(gap / POINTS))

    return float(brentq(excess, -2000, 2000))


def simulated_votes(setup: Setup, gaps: list[float], seed: int) -> pd.DataFrame:
    """``gaps`` are the true ones of the categories, which share the prompts evenly."""
    rng, (voters, prompts, size, _) = np.random.default_rng(seed), setup
    prompt = rng.integers(prompts, size=size) if voters else np.arange(size)
    category, sd = prompt % len(gaps), float(np.hypot(PROMPT_SD, VOTER_SD * bool(voters)))
    lead = np.array([lead_for(gap, sd) for gap in gaps])[category]
    lead += rng.normal(0, 2**0.5 * PROMPT_SD, prompts)[prompt] + rng.logistic(0, POINTS, size)
    columns = {"prompt": prompt, "category": category}
    if voters:
        activity = rng.lognormal(0, 0.5, voters)
        columns["voter"] = rng.choice(voters, size, p=activity / activity.sum())
        lead += rng.normal(0, 2**0.5 * VOTER_SD, voters)[columns["voter"]]
    winner = np.where(abs(lead) < TIE_BAND, "tie", np.where(lead > 0, "model_a", "model_b"))
    return pd.DataFrame({"model_a": "new", "model_b": "old", "winner": winner, **columns})


def state(votes: pd.DataFrame, margin: float, by: str | None = None) -> str:
    options = ratings.bradley_terry.__kwdefaults__ or {}
    return margin_test(votes, "new", "old", margin=margin, by=by, **options).state


def just_behind(setup: Setup, seed: int) -> dict[str, float]:
    """Without categories, which could only take passes away. Reruns follow each quarter's votes."""
    votes = simulated_votes(setup, [-setup.margin - 1], seed)
    sizes = [setup.votes * look // RERUNS for look in range(1, RERUNS + 1)]
    states = [state(votes[:size], setup.margin) for size in sizes]
    first = next((one for one in states if one != "undecided"), "undecided")
    return {"once": states[-1] == "pass", "rerun": first == "pass"}


def with_categories(setup: Setup, gaps: list[float], seed: int) -> dict[str, float]:
    found = state(simulated_votes(setup, gaps, seed), setup.margin, "category")
    return {"pass": found == "pass", "worse": found == "worse"}


def beside_a_judge(people: Setup, bias: float, seed: int) -> dict[str, float]:
    gap = -people.margin - 1
    judged = simulated_votes(Setup(0, 200, 200, people.margin), [gap + bias], seed + 10**6)
    judged = judged.assign(llm_judge="judge", prompt=judged["prompt"] + people.prompts)
    votes = pd.concat([simulated_votes(people, [gap], seed), judged]).drop(columns="category")
    with TemporaryDirectory() as folder:
        votes.to_csv(path := Path(folder, "votes.csv"), index=False)
        source, ranking = FileVotes([path], ReadOptions()), Ranking(margin=people.margin)
        found = gate_votes(source, VoteQuery(), ranking, "new", "old")
    return {"pass": found.test.state == "pass"}


def main(n_studies: int = 600) -> None:
    names = ["Behind: passes", "With reruns", "Level: passes", "Level: fails"]
    names += ["At the margin: fails", "One category: fails", "One category: passes"]
    print_row(["Voters", "Prompts", "Votes", "Margin", *names])
    with workers() as pool:
        for setup in SETUPS:
            behind = run(pool, partial(just_behind, setup), n_studies).mean()
            level, edge, one = (
                run(pool, partial(with_categories, setup, gaps), n_studies // 4).mean()
                for gaps in (
                    [0.0] * CATEGORIES,
                    [-setup.margin] * CATEGORIES,
                    [-REGRESSION, *[0.0] * (CATEGORIES - 1)],
                )
            )
            shares = [*behind, *level, edge["worse"], one["worse"], one["pass"]]
            print_row([setup.voters or "judge", *setup[1:], *(f"{s:.1%}" for s in shares)])
        print()
        print_row(["Voters", "Prompts", "Votes", "Margin", "Fair judge", "Judge 120 too kind"])
        for setup in BESIDE_A_JUDGE:
            studies = [partial(beside_a_judge, setup, bias) for bias in (0, 120)]
            shares = [run(pool, study, n_studies // 2)["pass"].mean() for study in studies]
            print_row([*setup, *(f"{s:.1%}" for s in shares)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
