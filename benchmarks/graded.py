"""Coverage, false winners and power of graded ratings: python -m benchmarks.graded --help

The studies are simulated. Tastes have an sd of 70 by voter and 100 to 140 by prompt, or none in the
last row. With habits, voters' cut points differ. Power is how often the verdict names a true
leader, from graded ratings and from the default ones.
"""

import argparse
from functools import cache, partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, roots_hermitenorm

from benchmarks.coverage import judged
from benchmarks.studies import print_row, run, workers
from ratings import bradley_terry, verdict
from ratings._scale import POINTS, Floats

CUTS = {5: (60, 260), 7: (45, 170, 380)}  # in points, by the number of buttons
SPREAD, REST = (130, 104, 78, 52, 26, 0), (40, 20, 0)


class Setting(NamedTuple):
    scale: int
    voters: int
    prompts: int
    votes: int
    voter_sd: float
    prompt_sd: float
    habit_sd: float  # of the logarithm of a factor on all of one voter's cut points
    lead: int  # of the best model, where there is one


SETTINGS = (
    *(Setting(scale, 5, 80, 360, 70, 100, 0, 160) for scale in CUTS),
    *(Setting(scale, 30, 100, 1500, 70, 140, 0, 80) for scale in CUTS),
    Setting(5, 5, 80, 360, 70, 100, 0.5, 160),
    Setting(7, 30, 100, 1500, 70, 140, 0.5, 80),
    Setting(7, 200, 400, 600, 0, 0, 0, 50),
)


def draw(setting: Setting, ratings: tuple[int, ...], rng: np.random.Generator) -> pd.DataFrame:
    """Votes on uniform pairs and prompts, shared evenly among the voters."""
    size, n_votes = len(ratings), setting.votes
    a = rng.integers(size, size=n_votes)
    b = (a + rng.integers(1, size, size=n_votes)) % size
    voter, prompt = np.arange(n_votes) % setting.voters, rng.integers(setting.prompts, size=n_votes)
    by_voter = rng.normal(ratings, setting.voter_sd, (setting.voters, size))
    by_prompt = rng.normal(0, setting.prompt_sd, (setting.prompts, size))
    lead = by_voter[voter, a] - by_voter[voter, b] + by_prompt[prompt, a] - by_prompt[prompt, b]
    lead += POINTS * rng.logistic(size=n_votes)
    habit = rng.lognormal(0, setting.habit_sd, setting.voters)[voter]
    grade = np.sign(lead) * np.searchsorted(CUTS[setting.scale], np.abs(lead) / habit)
    return as_votes(a, b, grade).assign(voter=voter, prompt=prompt, simulated=True)


def as_votes(a: np.ndarray, b: np.ndarray, grade: np.ndarray) -> pd.DataFrame:
    winner = np.select([grade > 0, grade < 0], ["model_a", "model_b"], "tie")
    sides = {"model_a": [f"m{n}" for n in a], "model_b": [f"m{n}" for n in b]}
    return pd.DataFrame({**sides, "winner": winner, "strength": np.abs(grade)})


def grade_chances(setting: Setting, lead: float) -> Floats:
    """The chance of each grade, lowest first, with tastes and habits integrated out."""
    nodes, mass = roots_hermitenorm(40)
    mass /= mass.sum()
    leads = lead + np.sqrt(2) * np.hypot(setting.voter_sd, setting.prompt_sd) * nodes
    cuts = np.array(CUTS[setting.scale])
    edges = np.outer([*-cuts[::-1], *cuts], np.exp(setting.habit_sd * nodes))
    return np.diff([0, *expit((edges[..., None] - leads) / POINTS) @ mass @ mass, 1])


@cache
def true_ratings(setting: Setting, ratings: tuple[int, ...]) -> dict[str, float]:
    """The graded fit to endless voters and prompts, which tastes make flatter than ``ratings``."""
    rows = [
        (a, b, grade - setting.scale // 2, chance)
        for a, b in permutations(range(len(ratings)), 2)
        for grade, chance in enumerate(grade_chances(setting, ratings[a] - ratings[b]))
    ]
    a, b, grade, chance = map(np.array, zip(*rows, strict=True))
    endless = as_votes(a, b, grade).assign(chance=chance)
    table = bradley_terry(endless, graded=True, weights="chance", n_resamples=0).table
    return {str(model): rating for model, rating in table["rating"].items()}


def study(setting: Setting, seed: int) -> dict[str, float]:
    """Three studies: of evenly spread models, of two tied leaders, and of one true leader."""
    rng = np.random.default_rng(seed)
    spread = draw(setting, SPREAD, rng)
    tied, lead = (draw(setting, (REST[0] + ahead, *REST), rng) for ahead in (0, setting.lead))
    figures = judged(bradley_terry(spread, graded=True), true_ratings(setting, SPREAD))
    final = partial(verdict, planned_votes=setting.votes, margin=0)
    return figures | {
        "false": final(tied, graded=True).best is not None,
        "named": final(lead, graded=True).best == "m0",
        "named_by_default": final(lead).best == "m0",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400, help="of each kind, for each row")
    parser.add_argument("--workers", type=int, help="processes (default: one for each core)")
    args = parser.parse_args()
    figures = ["covered", "ranks", "false", "named", "named_by_default"]
    headings = ["Scale", "Voters", "Prompts", "Votes", "Voter sd", "Prompt sd", "Habit sd"]
    headings += ["Lead", "Covered", "Ranks hold", "False winner", "Named", "Named, default"]
    print_row(headings)
    print_row(["---"] * len(headings))
    with workers(args.workers) as pool:
        for setting in SETTINGS:
            mean = run(pool, partial(study, setting), args.studies).mean()
            print_row([*setting, *mean[figures].map("{:.1%}".format)])


if __name__ == "__main__":
    main()
