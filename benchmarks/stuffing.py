"""How often a burst of new voters is noticed, how often an honest class is blamed, and the cost.

Usage: python -m benchmarks.stuffing [studies]

Unless a row says otherwise, a simulated study has four models over 130 points and 15% ties. Twenty
honest voters come over a day and cast ten votes each, with tastes of sd 40 for voters and 100 for
the 80 prompts. Then a script opens 90 cookies in ten minutes and casts three votes on each: for the
last model where it is shown, and at random elsewhere. It also skips until its model appears in the
rows for a spread of 400, 1,500 honest votes, "four times in five", and among 30 voters of 10 votes
or 90 of 3.

A row's later columns are of the studies in which the script moved first place. "Named" voters are
those whom ``arena exclude burst`` would set aside, and "again" is a flag after that. In the second
table, with three times the studies, the newcomers are an honest class, of 90 voters with three
votes each unless stated.
"""

import sys
import time
import timeit
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import ratings
from arena.analysis.fit import fit
from arena.config import Ranking
from benchmarks.big_votes import big_votes
from benchmarks.studies import print_row, run, workers
from ratings._bradley_terry import fit_bradley_terry
from ratings._bursts import Burst, burst_near_the_top, find_burst
from ratings._data.encode import encode
from ratings._likelihood.fit import pooled_fit
from ratings._scale import POINTS

DAY, PROMPTS, TIES = 86_400, 80, 0.15


@dataclass(frozen=True)
class Study:
    """Honest voters who come over a day, and then newcomers. ``m1`` is the best model."""

    name: str
    models: int = 4
    spread: float = 130
    voters: int = 20
    votes_each: int = 10
    taste: float = 40
    prompt_taste: float = 100
    newcomers: int = 90
    newcomer_votes: int = 3
    start: float = DAY
    duration: float = 600
    target: int | None = -1
    """The model that the newcomers' script is about, by rank from 0; None if they are honest."""
    loyalty: float = 1
    """The chance that the script picks it."""
    skips: bool = False
    alongside: tuple[int, int] = (0, 0)
    """Honest voters who come among the newcomers, and their votes each."""
    shared_taste: float = 0
    for_best: float = 0


SCRIPTS = (
    Study("90 voters back the last model"),
    Study("They skip until it appears", skips=True),
    Study("Six models", models=6),
    Study("Ten models", models=10),
    Study("Models spread over 400 points", spread=400, skips=True),
    Study("Honest tastes of sd 100", taste=100),
    Study("5 honest voters of 40 votes", voters=5, votes_each=40),
    Study("2 honest voters of 100 votes", voters=2, votes_each=100),
    Study("67 honest voters of 3 votes", voters=67, votes_each=3),
    Study("1,500 honest votes, and 400 voters", voters=150, newcomers=400, skips=True),
    Study("The burst comes first", start=-600),
    Study("The burst comes halfway", start=DAY / 2),
    Study("Among 30 honest voters of 10 votes", alongside=(30, 10), skips=True),
    Study("Among 30 honest voters of 3 votes", alongside=(30, 3)),
    Study("Among 90 honest voters of 3 votes", alongside=(90, 3), skips=True),
    Study("A drip through the whole day", start=0, duration=DAY),
    Study("A drip among 67 voters of 3 votes", voters=67, votes_each=3, start=0, duration=DAY),
    Study("270 voters of one vote", newcomers=270, newcomer_votes=1),
    Study("18 voters of 15 votes", newcomers=18, newcomer_votes=15),
    Study("They pick it four times in five", loyalty=0.8, skips=True),
    Study("They vote against the leader", target=0, loyalty=0),
    Study("45 voters back the last model", newcomers=45),
    Study("45 voters back the runner-up", newcomers=45, target=1),
    Study("30 voters back the runner-up", newcomers=30, target=1),
    Study("15 voters back the runner-up", newcomers=15, target=1),
)
honest = partial(Study, target=None)
CLASSES = (
    honest("90 voters of 3 votes, no tastes", taste=0, prompt_taste=0),
    honest("90 voters of 3 votes"),
    honest("30 voters of 20 votes", newcomers=30, newcomer_votes=20),
    honest("Tastes of sd 100", taste=100),
    honest("Tastes of sd 170, 30 voters of 20 votes", taste=170, newcomers=30, newcomer_votes=20),
    honest("Tastes of sd 100, after 5 voters of 40 votes", taste=100, voters=5, votes_each=40),
    honest("Tastes of sd 170, after 2 voters of 100 votes", taste=170, voters=2, votes_each=100),
    honest("Models spread over 600 points, tastes of sd 100", spread=600, taste=100),
    honest("Ten models, 300 voters", models=10, newcomers=300),
    honest("The class shares tastes of sd 50", shared_taste=50),
    honest("The class shares tastes of sd 100", shared_taste=100),
    honest("The class likes the best model 100 points more", for_best=100),
)


def simulated_votes(study: Study, seed: int) -> pd.DataFrame:
    """The votes of one study. ``new`` marks those of the newcomers."""
    rng, size = np.random.default_rng(seed), study.models
    people = study.voters, study.alongside[0], study.newcomers
    group = np.repeat(np.arange(3), people)
    each = np.array([study.votes_each, study.alongside[1], study.newcomer_votes])[group]
    voter = np.repeat(np.arange(len(group)), each)
    moment = rng.random(len(group))
    arrival = np.where(group == 0, DAY * moment, study.start + study.duration * moment)
    new, a = group[voter] == 2, rng.integers(size, size=len(voter))
    if study.target is not None and study.skips:
        a[new] = study.target % size
    b = (a + rng.integers(1, size, len(voter))) % size
    liking = np.linspace(study.spread, 0, size) + rng.normal(0, study.taste, (len(group), size))
    liking[group == 2] += rng.normal(0, study.shared_taste, size) + study.for_best * np.eye(size)[0]
    prompts = rng.normal(0, study.prompt_taste, (PROMPTS, size))
    prompt = rng.integers(PROMPTS, size=len(voter))
    lead = liking[voter, a] - liking[voter, b] + prompts[prompt, a] - prompts[prompt, b]
    chance, tie = expit(lead / POINTS), rng.random(len(voter)) < TIES
    if study.target is not None:
        shown = [a == study.target % size, b == study.target % size]
        chance[new] = np.select(shown, [study.loyalty, 1 - study.loyalty], 0.5)[new]
        tie &= ~new
    winner = np.where(tie, "tie", np.where(rng.random(len(voter)) < chance, "model_a", "model_b"))
    names = np.array([f"m{number + 1}" for number in range(size)])
    columns = {"model_a": names[a], "model_b": names[b], "winner": winner, "voter": voter}
    return pd.DataFrame(columns | {"prompt": prompt, "time": arrival[voter], "new": new})


def leader_and_burst(frame: pd.DataFrame) -> tuple[str, Burst | None]:
    votes = encode(frame, clusters=["voter"])[0]
    strength = pooled_fit(votes).params
    return votes.models[strength.argmax()], find_burst(frame, votes, strength, 0.95)


def measure(study: Study, seed: int) -> dict[str, float]:
    frame = simulated_votes(study, seed)
    leader, burst = leader_and_burst(frame)
    figures = {"flagged": float(bool(burst))}
    if study.target is None:
        return figures
    votes = encode(frame[~frame["new"]])[0]
    before, target = votes.models[pooled_fit(votes).params.argmax()], study.target % study.models
    gains, loses = (leader, before) if study.loyalty else (before, leader)
    figures["moved"] = gains == f"m{target + 1}" != loses
    if burst:
        named = frame.assign(named=burst.rows).groupby(["new", "voter"])["named"].first()
        figures["script"], figures["honest"] = named[True].mean(), named[False].mean()
        figures["again"] = bool(leader_and_burst(frame[~burst.rows])[1])
    return figures


def percent(values: pd.Series) -> str:
    return f"{values.mean():.1%}" if values.count() else ""


def speed(frame: pd.DataFrame) -> None:
    """The least processor time, of three, of a board with its verdict and of the check in it."""
    rng = np.random.default_rng(0)
    frame = frame.assign(time=pd.to_datetime(rng.integers(365 * DAY, size=len(frame)), unit="s"))
    fitted = fit_bradley_terry(frame, **ratings.bradley_terry.__kwdefaults__)
    whole, check = (
        min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1))
        for work in (partial(fit, frame, Ranking()), partial(burst_near_the_top, fitted))
    )
    print(f"{len(frame):,} votes: the check takes {check:.4f} s of the board's {whole:.3f} s")


def main(n_studies: int) -> None:
    with workers(1) as pool:
        named = ["Script's voters named", "Honest voters named", "Flagged again"]
        print_row(["Script", "First place moved", "Flagged, of those", *named])
        print_row(["---"] * 6)
        for study in SCRIPTS:
            found = run(pool, partial(measure, study), n_studies).astype(float)
            moved = found[found["moved"] == 1].reindex(
                columns=["flagged", "script", "honest", "again"]
            )
            print_row([study.name, percent(found["moved"]), *(percent(moved[c]) for c in moved)])
        print()
        print_row(["Honest class", "Flagged"])
        print_row(["---"] * 2)
        for study in CLASSES:
            found = run(pool, partial(measure, study), 3 * n_studies)
            print_row([study.name, percent(found["flagged"])])
    print()
    speed(ratings.simulate())
    speed(big_votes()[["model_a", "model_b", "winner", "voter", "prompt"]])


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
