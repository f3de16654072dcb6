"""What a small team gets from the verdict and the intervals: python -m benchmarks.small_teams

The team study is simulated: four models at 220, 40, 20 and 0 points, 80 prompts, tastes with an sd
of 40 among voters and 100 among prompts, 15% ties, and 360 votes shared evenly among the voters.
Over 1,000 studies, a rate near 5% has a standard error of 0.7 points, and one near 90% of 1.

Power is the share of studies in which ``verdict`` names the best model. "True variance" is the same
test told each gap's true standard error, which is the limit for people like these voters. "These
voters" also counts the verdict for these voters alone. Four voters get only that verdict, so they
can pass the limit.

False winners are counted at any look, every 20 votes up to three times the plan. "Aimed" is the
goal ``best``. These looks use the arrays behind ``verdict``, which the power table checks against
the function itself. The shortfall holds if the pick is truly no further behind the best than it
says: at the planned size, and at every look of an unplanned study.

For the polarising model, the models are equal and five voters differ on one alone, with an sd of
150, which is the weak spot of the pooled variance. ``--panels`` draws five of a file's voters with
replacement, and takes the whole file's ratings as the truth. Both use 200 resamples.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import ratings
from arena import read_votes
from benchmarks.sequential import CONFIDENCE, Studies, World
from benchmarks.studies import print_row, run, workers
from ratings._scale import POINTS
from ratings._sequential.boundary import Boundary

PLANNED, EVERY, BATCH = 360, 20, 250
TEAM = World((220, 40, 20, 0), 5, 80, (40, 100), tie_rate=0.15, activity_sd=0)
NO_BEST = {"2 tied, 2 behind": (220, 220, 20, 0), "4 equal": (0, 0, 0, 0), "2 equal": (0, 0)}
FINAL, INTERIM = Boundary.final(CONFIDENCE), Boundary.interim(CONFIDENCE)
UNPLANNED = Boundary.unplanned(CONFIDENCE)


def batches(world: World, goal: str | None, n_studies: int, seed: int) -> Iterator[Studies]:
    rng = np.random.default_rng(seed)
    for start in range(0, n_studies, BATCH):
        yield Studies(world, goal, min(BATCH, n_studies - start), rng)


def team_study(voters: int, seed: int) -> dict[str, float]:
    """One study, judged by the public functions."""
    studies = Studies(replace(TEAM, voters=voters), None, 1, np.random.default_rng([voters, seed]))
    studies.advance(PLANNED)
    votes, best = studies.frame(0), TEAM.names[0]
    found = ratings.verdict(votes, planned_votes=PLANNED)
    these = found.sentence.values.get("these_voters", {}).get("state") == "decided"
    rating = POINTS * studies.fit()[0][0]
    return {
        "decided": found.best == best,
        "these": found.pick == best and (these or found.state == "decided"),
        "unplanned": studies.standing().decided[0],
        "picked": found.pick == best,
        "agrees": studies.look()(FINAL).decided[0] == (found.state == "decided"),
        **{f"lead{rival}": rating[0] - rating[rival] for rival in range(1, len(rating))},
    }


def power(pool: Executor, n_studies: int) -> None:
    _head("Voters", "Planned", "True variance", "These voters", "Unplanned", "Right pick", "Agrees")
    for voters in (4, 5, 8, 30):
        found = run(pool, partial(team_study, voters), n_studies)
        leads = found.filter(like="lead")
        found["limit"] = (leads > FINAL.radius(leads.std(), 1e9, 2)).all(axis=1)
        shares = found[["decided", "limit", "these", "unplanned", "picked", "agrees"]].mean()
        print_row([voters, *(f"{share:.1%}" for share in shares)])


def ever_decided(n_studies: int, job: tuple[int, tuple[World, str | None]]) -> tuple[float, float]:
    """The shares of studies that named a winner at any look: with the plan, and without."""
    seed, (world, goal) = job
    found = []
    for studies in batches(world, goal, n_studies, seed):
        ever = np.zeros((2, studies.n_studies), dtype=bool)
        for votes in range(EVERY, 3 * PLANNED + 1, EVERY):
            studies.advance(votes)
            rule = studies.look()
            unplanned = rule(UNPLANNED).decided
            if votes == PLANNED or unplanned.any():  # the interim boundary is the wider one
                ever |= [rule(FINAL if votes == PLANNED else INTERIM).decided, unplanned]
        found.append(ever)
    planned, unplanned = np.hstack(found).mean(axis=1)
    return planned, unplanned


def false_winners(pool: Executor, n_studies: int) -> None:
    _head(
        "Models", "Voters", "Voter sd", "Planned", "Planned, aimed", "Unplanned", "Unplanned, aimed"
    )
    rows = list(product(NO_BEST, (5, 8, 30), (40, 170)))
    jobs = [
        (replace(TEAM, points=NO_BEST[models], voters=voters, tastes=(sd, 100)), goal)
        for models, voters, sd in rows
        for goal in (None, "best")
    ]
    rates = pool.map(partial(ever_decided, n_studies), enumerate(jobs))
    for row in rows:
        print_row([*row, *(f"{rate:.1%}" for rate in np.ravel([next(rates), next(rates)], "F"))])


def shortfall(_: Executor, n_studies: int) -> None:
    _head("Models", "Voters", "Voter sd", "Holds at the plan", "Holds at every look", "Median")
    spreads = {"team study": TEAM.points, "4, 30 apart": (90, 60, 30, 0), "2, 30 apart": (30, 0)}
    for seed, (name, voters, sd) in enumerate(product(spreads, (5, 30), (40, 170))):
        world = replace(TEAM, points=spreads[name], voters=voters, tastes=(sd, 100))
        behind, found = (lambda truth: truth.max() - truth)(world.truth().to_numpy()), []
        for studies in batches(world, None, n_studies, seed):
            always = np.ones(studies.n_studies, dtype=bool)
            for votes in range(EVERY, PLANNED + 1, EVERY):
                studies.advance(votes)
                look = studies.standing()
                always &= behind[look.leader] <= look.shortfall
            look = studies.look()(FINAL)
            found.append([behind[look.leader] <= look.shortfall, always, look.shortfall])
        final, always, size = np.hstack(found)
        shares = f"{final.mean():.1%}", f"{always.mean():.1%}"
        print_row([name, voters, sd, *shares, f"{np.median(size):.0f}"])


def polarised(n_models: int, n_votes: int, seed: int) -> dict[str, float]:
    """Equal models, of which the first alone divides five voters."""
    world = World((0,) * n_models, 5, 80, (150, 0), activity_sd=0)
    studies = Studies(world, None, 1, np.random.default_rng([n_models, n_votes, seed]))
    studies.tastes[0][..., 1:] = 0
    studies.advance(n_votes)
    table = ratings.bradley_terry(studies.frame(0), n_resamples=200).table.sort_index()
    held = (table["low"] <= 1000) & (table["high"] >= 1000)
    return {"polarising": held.iloc[0], "others": held.iloc[1:].mean()}


def polarising(pool: Executor, n_studies: int) -> None:
    _head("Models", "Votes", "The polarising model", "The others")
    for size in ((4, 360), (6, 600), (6, 1500)):
        shares = run(pool, partial(polarised, *size), n_studies).mean()
        print_row([*size, *(f"{share:.1%}" for share in shares)])


def panel(votes: pd.DataFrame, truth: "pd.Series[float]", seed: int) -> dict[str, float]:
    """Five real voters, drawn with replacement."""
    drawn = np.random.default_rng(seed).choice(votes["voter"].unique(), 5)
    theirs = [votes[votes["voter"] == one].assign(voter=n) for n, one in enumerate(drawn)]
    table = ratings.bradley_terry(pd.concat(theirs), n_resamples=200).table.reindex(truth.index)
    held = truth.between(table["low"], table["high"]).mean()
    return {"covered": held, "half_width": (table["high"] - table["low"]).mean() / 2}


def panels(pool: Executor, n_studies: int, paths: list[Path]) -> None:
    _head("File", "Covered", "Mean half-width", "Median half-width")
    for path in paths:
        votes = read_votes(path)[["model_a", "model_b", "winner", "voter"]].astype("str")
        truth = ratings.bradley_terry(votes, n_resamples=0).table["rating"]
        found = run(pool, partial(panel, votes, truth), n_studies)
        widths = found["half_width"].agg(["mean", "median"])
        print_row([path.parent.name, f"{found['covered'].mean():.1%}", *widths.round().astype(int)])


def _head(*titles: str) -> None:
    print()
    print_row(titles)
    print_row(["---"] * len(titles))


def main() -> None:
    parts = {part.__name__: part for part in (power, false_winners, shortfall, polarising)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=parts, default=list(parts))
    parser.add_argument("--studies", type=int, default=1000, help="for each rate")
    parser.add_argument("--workers", type=int, help="processes (default: one for each core)")
    parser.add_argument("--panels", nargs="+", type=Path, help="files of real votes, with voters")
    options = parser.parse_args()
    with workers(options.workers) as pool:
        for name in options.parts:
            parts[name](pool, options.studies)
        if options.panels:
            panels(pool, options.studies, options.panels)


if __name__ == "__main__":
    main()
