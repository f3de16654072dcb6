"""Do assisted intervals hold, what does a judge save, and is the check of a judge calibrated?

Run ``python -m benchmarks.judges [STUDIES] [PART ...]``, with the parts ``assist``, ``check`` and
``real=FOLDER``, where the folder holds the public files ``pandalm`` and ``crowdrag25``.

A simulated study has four models, 600 human votes, 3,000 judged items, and tastes of voters and
prompts, unless its row says otherwise. Widths are against people's own 95% intervals. In the real
files people saw every judged item, so a judge saves nothing until most of their votes are dropped.
"""

import sys
from collections.abc import Mapping
from concurrent.futures import Executor
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import ratings
from benchmarks.studies import print_row, run, workers

POINTS = 400 / np.log(10)


class Setup(NamedTuple):
    """Each response has a merit that all can see. The judge votes on every item."""

    models: tuple[float, ...] = (130, 90, 40, 0)
    voters: int = 30
    prompts: int = 500
    votes: int = 600
    votes_per_item: int = 1
    voter_sd: float = 40
    prompt_sd: float = 300
    voted_prompts: int | None = None
    """People see only so many of the prompts."""
    aimed: bool = False
    """Whether people get the top pair five times as often as another."""
    bias: float = 0
    """Points that the judge adds to the second model."""
    noise: float = 1
    """The judge's, where a person's is 1: less makes it more decisive."""
    own_sd: float = 0
    """Of the judge's own taste for each response."""


def sample(setup: Setup, seed: int) -> pd.DataFrame:
    rng, size = np.random.default_rng(seed), len(setup.models)
    pairs = np.array(list(combinations(range(size), 2)))
    open_items = (setup.voted_prompts or setup.prompts) * len(pairs)
    chance = 1.0 + 4 * setup.aimed * (np.arange(open_items) % len(pairs) == 0)
    voted = rng.choice(open_items, setup.votes // setup.votes_per_item, p=chance / chance.sum())
    item = np.append(np.repeat(voted, setup.votes_per_item), np.arange(setup.prompts * len(pairs)))
    person = np.arange(len(item)) < len(voted) * setup.votes_per_item
    voter = np.where(person, rng.integers(setup.voters, size=len(item)), -1)
    prompt, pair = np.divmod(item, len(pairs))
    side = rng.integers(2, size=len(item))
    a, b = pairs[pair, side], pairs[pair, 1 - side]
    merit = np.array(setup.models) + rng.normal(0, setup.prompt_sd, (setup.prompts, size))
    own = rng.normal(0, setup.own_sd, merit.shape) + setup.bias * (np.arange(size) == 1)
    taste = rng.normal(0, setup.voter_sd, (setup.voters, size))
    lead = merit[prompt, a] - merit[prompt, b]
    lead += np.where(person, taste[voter, a] - taste[voter, b], own[prompt, a] - own[prompt, b])
    felt = lead / POINTS + np.where(person, 1, setup.noise) * rng.logistic(size=len(item))
    winner = np.select([felt > 0.35, felt < -0.35], ["model_a", "model_b"], "tie")
    judge = pd.Series("judge", range(len(item))).mask(person)
    columns = {"model_a": a, "model_b": b, "winner": winner, "prompt": prompt, "voter": voter}
    return pd.DataFrame(columns | {"llm_judge": judge, "simulated": True})


def people(votes: pd.DataFrame) -> pd.DataFrame:
    return votes[votes["llm_judge"].isna()]


@cache
def truth(models: tuple[float, ...], sd: float, aimed: bool) -> "pd.Series[float]":
    """What endless people would give, from each pair's expected score by quadrature."""
    nodes, mass = np.polynomial.hermite_e.hermegauss(80)
    rows = []
    for a, b in combinations(range(len(models)), 2):
        lead = (models[a] - models[b] + np.sqrt(2) * sd * nodes) / POINTS
        score = sum(mass @ (1 / (1 + np.exp(cut - lead))) for cut in (-0.35, 0.35)) / mass.sum() / 2
        often = 1 + 4 * (aimed and not rows)
        rows += [(a, b, "model_a", often * score), (a, b, "model_b", often * (1 - score))]
    frame = pd.DataFrame(rows, columns=["model_a", "model_b", "winner", "weight"])
    return ratings.bradley_terry(frame, weights="weight", n_resamples=0).table["rating"]


def assisted(setup: Setup, seed: int) -> dict[str, float]:
    votes = sample(setup, seed)
    true = truth(setup.models, float(np.hypot(setup.voter_sd, setup.prompt_sd)), setup.aimed)
    plain, helped = (
        board.table.loc[true.index]
        for board in (
            ratings.bradley_terry(people(votes), n_resamples=300),
            ratings.bradley_terry(votes, assist="judge", n_resamples=300),
        )
    )
    place = true.rank(ascending=False)
    found = {
        "covered": true.between(helped["low"], helped["high"]).mean(),
        "favoured": true.between(helped["low"], helped["high"])[1],
        "alone": true.between(plain["low"], plain["high"]).mean(),
        "ranks": place.between(helped["rank_best"], helped["rank_worst"]).all(),
        "width": ((helped["high"] - helped["low"]) / (plain["high"] - plain["low"])).mean(),
        "moved": (helped["rating"] - plain["rating"])[1],
        "error": ((helped["rating"] - true) ** 2).mean(),
        "own_error": ((plain["rating"] - true) ** 2).mean(),
    }
    return {name: float(value) for name, value in found.items()}


def false_winner(seed: int) -> dict[str, float]:
    setup = Setup((130, 130, 40, 0), bias=120, noise=0.3)
    found = ratings.verdict(sample(setup, seed), assist="judge", planned_votes=setup.votes)
    return {"false": float(found.best is not None)}


def checked(setup: Setup, seed: int) -> dict[str, float]:
    row = ratings.agreement(sample(setup, seed)).judges.iloc[0]
    found = {state: row["trust"] == state for state in ("no", "yes")}
    return {name: float(v) for name, v in (found | {"named": 1 in row["overrated"]}).items()}


def correlation(setup: Setup) -> float:
    large = setup._replace(prompts=3000, votes=10_000, voted_prompts=None, voters=300)
    return float(ratings.agreement(sample(large, 0)).judges["correlation"].iloc[0])


def real_saving(votes: pd.DataFrame, judge: str, share: float, seed: int) -> dict[str, float]:
    """With people's votes kept on a random share of the judge's items."""
    items = votes.loc[votes["llm_judge"] == judge, "item"].drop_duplicates()
    kept = items.sample(frac=share, random_state=seed)
    some = votes[votes["llm_judge"].notna() | votes["item"].isin(kept)]
    notes = ratings.bradley_terry(some, assist=judge, n_resamples=0).notes
    return {"gain": next(note for note in notes if note.code == "assisted").values["gain"]}


ASSISTED: Mapping[str, Setup] = {
    "biased by 120": Setup(bias=120),
    "biased, mild tastes, 100 prompts": Setup(bias=120, prompts=100, prompt_sd=100, noise=0.3),
    "biased, 5 voters": Setup(bias=120, voters=5, votes=360, noise=0.3),
    "biased, 15 prompts": Setup(bias=120, prompts=15, noise=0.3),
    "biased, people on 20 prompts": Setup(bias=120, voted_prompts=20, noise=0.3, own_sd=150),
    "biased, aimed, 3 votes an item": Setup(bias=120, aimed=True, votes_per_item=3, noise=0.3),
    "biased, two models, 60 votes": Setup((60, 0), votes=60, bias=120, noise=0.3),
    "good": Setup(prompt_sd=400, noise=0.35),
    "random": Setup(noise=1000),
}
CHECKED: Mapping[str, Setup] = {
    "like a person": Setup(prompt_sd=100, prompts=200),
    "decisive": Setup(prompt_sd=100, prompts=200, noise=0.2),
    "decisive, 5 voters": Setup(prompt_sd=100, prompts=200, noise=0.2, voters=5, votes=360),
    "decisive, 6,000 votes": Setup(
        (400, 250, 200, 120, 40, 0), 300, 1000, 6000, prompt_sd=100, noise=0.2
    ),
    "decisive, wide gaps": Setup((600, 300, 200, 100, 0), prompt_sd=100, prompts=200, noise=0.2),
    "like a person, 12 models, 10 prompts": Setup(
        tuple(range(0, 240, 20)), prompts=10, votes=1500, prompt_sd=100, own_sd=100
    ),
    "like a person, level models": Setup((0,) * 6, prompt_sd=100, prompts=200),
    "biased by 120": Setup(prompt_sd=100, prompts=200, bias=120),
    "biased by 120, 2,000 votes": Setup(prompt_sd=100, voters=100, votes=2000, bias=120),
    "biased by 240": Setup(prompt_sd=100, prompts=200, bias=240),
    "random": Setup(prompt_sd=100, prompts=200, noise=1000),
}


def assist_table(pool: Executor, n_studies: int) -> None:
    headings = ["Covered", "Favoured model", "People alone", "Ranks", "Width", "Error", "Moved"]
    print_row(["Judge", "Correlation", *headings])
    for name, setup in ASSISTED.items():
        mean = run(pool, partial(assisted, setup), n_studies).mean()
        shares = [*mean.iloc[:5], np.sqrt(mean["error"] / mean["own_error"])]
        cells = [f"{correlation(setup):.2f}", *map("{:.1%}".format, shares)]
        print_row([name, *cells, f"{mean['moved']:+.1f}"])
    print(f"False winners: {run(pool, false_winner, n_studies)['false'].mean():.1%}")


def check_table(pool: Executor, n_studies: int) -> None:
    print_row(["Judge", "No", "Yes", "Favoured model named"])
    for name, setup in CHECKED.items():
        found = run(pool, partial(checked, setup), n_studies).mean()
        print_row([name, *map("{:.1%}".format, found)])


def real_table(folder: Path) -> None:
    """The gain is on all the votes, and with people's kept on a fifth of the items."""
    print_row(["Votes", "Judge", "Trust", "p", "Correlation", "Gain, all", "Gain, a fifth"])
    for name in ("pandalm/votes.csv", "crowdrag25/votes.csv.gz"):
        votes = pd.read_csv(folder / name).rename(columns={"prompt_id": "prompt"})
        votes = votes[votes["metric"] == "quality_overall"] if "metric" in votes else votes
        for judge, row in ratings.agreement(votes).judges.iterrows():
            gains = [real_saving(votes, str(judge), 0.2, seed)["gain"] for seed in range(40)]
            figures = f"{row['p_value']:.2g}", f"{row['correlation']:.2f}", f"{row['gain']:.1%}"
            print_row([name, judge, row["trust"], *figures, f"{np.mean(gains):.1%}"])


def main(n_studies: int, parts: list[str]) -> None:
    with workers() as pool:
        for part in parts:
            if part.startswith("real="):
                real_table(Path(part.removeprefix("real=")))
            else:
                {"assist": assist_table, "check": check_table}[part](pool, n_studies)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300, sys.argv[2:] or ["assist", "check"])
