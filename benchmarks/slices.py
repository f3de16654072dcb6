"""How often a model's weak category is found, and how often an even model is said to have one.

Run ``python -m benchmarks.slices``, and add ``--speed`` for the time that many votes take.

A simulated study has six models over 130 points, 2,000 votes, 15% ties, uneven voter activity and
five equal categories of prompts. One model is made 250 points weaker in one category, and a second
study has no such model. The last column is for the five even models that share a study with the
weak one. Each row changes the first as it says. ``--llmfao`` deals the 13 prompts of those real
votes into four categories at random, and counts only the models that can be tested.
"""

import argparse
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.big_votes import big_votes
from benchmarks.groups import with_attributes
from benchmarks.studies import print_row, run, workers
from ratings.internal import profile_models

MODELS, SPREAD, VOTES, CATEGORIES, PLANTED, TIES = 6, 130, 2000, 5, 250, 0.15


@dataclass(frozen=True)
class SlicedStudy:
    name: str
    voters: int = 30
    prompts: int = 100
    voter_sd: float = 40
    prompt_sd: float = 100
    first_category_sd: float = 0
    """Further tastes of the prompts in one category."""
    voter_category_sd: float = 0
    loyalty: float = 0
    """The share of a voter's votes that keep to one category."""


STUDIES = (
    SlicedStudy("30 voters (sd 40), 100 prompts (sd 100)"),
    SlicedStudy("5 voters", voters=5),
    SlicedStudy("Tastes as in llmfao: sd 80 and 97", voter_sd=80, prompt_sd=97),
    SlicedStudy("40 prompts", prompts=40),
    SlicedStudy("15 prompts", prompts=15),
    SlicedStudy("Prompts' sd 220", prompt_sd=220),
    SlicedStudy("One category's prompts have sd 220", first_category_sd=196),
    SlicedStudy("Voters' tastes differ by category (sd 80)", voter_category_sd=80),
    SlicedStudy("Voters (sd 80) cast 80% of their votes in one category", voter_sd=80, loyalty=0.8),
)


def draw(study: SlicedStudy, weak: int, points: float, rng: np.random.Generator) -> pd.DataFrame:
    """Votes in which the model ``weak`` loses ``points`` in category 0."""
    activity = rng.lognormal(0, 1, study.voters)
    voter = rng.choice(study.voters, VOTES, p=activity / activity.sum())
    loyal = rng.random(VOTES) < study.loyalty
    category = np.where(loyal, voter % CATEGORIES, rng.integers(CATEGORIES, size=VOTES))
    prompt = category + CATEGORIES * rng.integers(study.prompts // CATEGORIES, size=VOTES)
    by_prompt = rng.normal(np.linspace(SPREAD, 0, MODELS), study.prompt_sd, (study.prompts, MODELS))
    by_prompt[::CATEGORIES] += rng.normal(0, study.first_category_sd, by_prompt[::CATEGORIES].shape)
    by_prompt[::CATEGORIES, weak] -= points
    by_voter = rng.normal(0, study.voter_sd, (study.voters, 1, MODELS))
    by_voter = by_voter + rng.normal(0, study.voter_category_sd, (study.voters, CATEGORIES, MODELS))
    strength, rows = by_prompt[prompt] + by_voter[voter, category], np.arange(VOTES)
    a = rng.integers(MODELS, size=VOTES)
    b = (a + rng.integers(1, MODELS, size=VOTES)) % MODELS
    won = rng.random(VOTES) < 1 / (1 + 10 ** ((strength[rows, b] - strength[rows, a]) / 400))
    winner = np.where(rng.random(VOTES) < TIES, "tie", np.where(won, "model_a", "model_b"))
    names = np.array([f"m{number}" for number in range(MODELS)])
    sides = {"model_a": names[a], "model_b": names[b], "winner": winner}
    about = {"voter": voter, "prompt": prompt, "category": np.array(list("abcde"))[category]}
    return pd.DataFrame(sides | about)


def outcomes(study: SlicedStudy, seed: int) -> dict[str, float]:
    rng, weak = np.random.default_rng(seed), seed % MODELS

    def findings(points: float) -> pd.DataFrame:
        slices = profile_models(draw(study, weak, points, rng), ["category"], 5, 0.95).slices
        return slices[slices["p_adjusted"] <= 0.05]

    planted, even = findings(PLANTED), findings(0)
    own = planted["model"] == f"m{weak}"
    return {
        "found": (own & (planted["slice"] == "a") & (planted["points"] < 0)).any(),
        "even": even["model"].nunique() / MODELS,
        "beside": planted["model"][~own].nunique() / (MODELS - 1),
    }


def rates(n_studies: int) -> None:
    print_row(["Study", "Weak category found", "Even model flagged", "Beside the weak one"])
    print_row(["---"] * 4)
    with workers(1) as pool:
        for study in STUDIES:
            found = run(pool, partial(outcomes, study), n_studies).mean()
            print_row([study.name, *(f"{rate:.1%}" for rate in found)])


def shuffled(folder: Path, n_studies: int) -> None:
    """Real votes whose prompts are dealt into four categories at random."""
    crowd, rng = pd.read_csv(folder / "crowd-comparisons.csv"), np.random.default_rng(0)
    votes = crowd.rename(columns={"left": "model_a", "right": "model_b", "worker": "voter"})
    votes["winner"] = votes["winner"].replace({"left": "model_a", "right": "model_b"})
    prompt, flagged = pd.factorize(votes["prompt"])[0], []
    for _ in range(n_studies):
        votes["category"] = rng.permutation(np.resize(list("abcd"), prompt.max() + 1))[prompt]
        slices = profile_models(votes, ["category"], 5, 0.95).slices
        flagged.append((slices.groupby("model")["p_adjusted"].min() <= 0.05).mean())
    print(f"Models flagged, over {n_studies} deals: {np.mean(flagged):.1%}")


def speed() -> None:
    votes = with_attributes(big_votes())
    start = time.process_time()
    found = profile_models(votes, ["expert", "age", "topic"], 5, 0.95)
    seconds = time.process_time() - start
    print(f"{len(votes):,} votes, {len(found.models)} models: {seconds:.1f} processor seconds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--llmfao", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if options.llmfao:
        shuffled(options.llmfao, options.studies)
    else:
        speed() if options.speed else rates(options.studies)
