"""Whether a plan's promised power is the real one: python -m benchmarks.plans --help

It sizes simulated studies with ``ratings.plan``, runs them at that size, and counts how often the
product's own table (200 resamples) or verdict resolves the leader's gap. Pairs are drawn evenly,
each voter casts 40 votes, and 20% are ties. Tastes, where present, are 70 points for voters and 140
for prompts, as put into ``ratings.simulate``. A plan from assumptions is told the true tastes. A
plan from a pilot sees only the first 600 votes, and "Votes" is the median total. "Cut short" counts
plans that asked for more prompts or voters than the simulation held. The verdict is consulted once,
at the end; earlier looks would only add to its figure.

In the last two rows five voters cast 72 votes each on 80 prompts, and the leader is given the
smallest gap that ``plan(voters=5)`` promises to settle. For these voters alone that gap is their
own, so their tastes are left out of the simulation.
"""

import argparse
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.studies import print_row, run, workers
from ratings import Plan, bradley_terry, plan, simulate, verdict

EACH, TIES, RESAMPLES = 40, 0.2, 200
TASTES = (70, 140)  # of voters and prompts, as put into the simulation
PILOT_VOTERS = 15
TEAM, TEAM_EACH, TEAM_PROMPTS = 5, 72, 80


class Row(NamedTuple):
    rule: str
    field: str  # how the ratings put in lie
    tastes: bool
    pilot: bool
    scope: str = ""  # of a plan for five voters: whom its verdict is to speak for


FIELDS = {
    "two": (70, 0),
    "two, close": (35, 0),
    "four, rest behind": (190, 0, -190, -190),
    "six, rest level": (110, 0, 0, 0, 0, 0),
    "six, rest behind": (110, 0, -110, -110, -110, -110),
}
ROWS = (
    Row("one_look", "two", False, False),
    Row("one_look", "six, rest behind", True, False),
    Row("one_look", "two, close", False, True),
    Row("one_look", "six, rest level", True, True),
    Row("verdict", "two", True, False),
    Row("planned", "six, rest behind", True, False),
    Row("planned", "four, rest behind", True, False, "people_like_them"),
    Row("planned", "four, rest behind", True, False, "these_voters"),
)


def draw(row: Row, n_votes: int, n_prompts: int, rng: np.random.Generator) -> pd.DataFrame:
    """Votes in which each voter does their quota: more are drawn, and the surplus is dropped."""
    voter_sd, prompt_sd = TASTES if row.tastes else (0, 0)
    votes = simulate(
        {f"m{place}": rating for place, rating in enumerate(FIELDS[row.field], 1)},
        n_votes=2 * n_votes,
        n_voters=-(-n_votes // EACH),
        n_prompts=n_prompts,
        voter_sd=voter_sd,
        prompt_sd=prompt_sd,
        activity_sd=0,
        tie_rate=TIES,
        rng=rng,
    )
    return votes.groupby("voter").head(EACH).sort_values("voter", kind="stable")


@cache
def truth(row: Row) -> tuple[float, float]:
    """The leader's true gap on the board, and the factor by which the board is flatter."""
    true = draw(row, EACH, 1, np.random.default_rng(0)).attrs["truth"]
    gap = true["m1"] - true["m2"]
    return gap, gap / (FIELDS[row.field][0] - FIELDS[row.field][1])


@cache
def from_assumptions(row: Row) -> Plan:
    gap, flatter = truth(row)
    voter_sd, prompt_sd = (flatter * sd * row.tastes for sd in TASTES)
    return plan(
        gap=gap,
        models=len(FIELDS[row.field]),
        prompts=None if row.tastes else 100,
        votes_per_voter=EACH,
        voter_sd=voter_sd,
        prompt_sd=prompt_sd,
        tie_rate=TIES,
    )


@cache
def team(row: Row) -> tuple[dict[str, float], float, float]:
    """Ratings to put in, whose lead on the board is the smallest that five voters are promised.

    Also that lead, and the power promised. Tastes flatten the board, so the two are iterated.
    """
    field = np.array(FIELDS[row.field]) / FIELDS[row.field][0]
    lead, flatter, (voter_sd, prompt_sd) = 0.0, 1.0, team_tastes(row)
    for _ in range(4):
        made = partial(
            plan,
            voters=TEAM,
            models=len(field),
            prompts=TEAM_PROMPTS,
            votes_per_voter=TEAM_EACH,
            voter_sd=flatter * voter_sd,
            prompt_sd=flatter * prompt_sd,
            tie_rate=TIES,
        )
        lead = reach(made(), row)["smallest_gap"]
        points = {f"m{place}": lead / flatter * one for place, one in enumerate(field, 1)}
        true = simulate(points, n_votes=1, voter_sd=voter_sd, prompt_sd=prompt_sd, tie_rate=TIES)
        flatter = (true.attrs["truth"]["m1"] - true.attrs["truth"]["m2"]) / points["m1"]
    return points, lead, reach(made(gap=lead), row)["power"]


def reach(made: Plan, row: Row) -> "pd.Series[float]":
    assert made.reach is not None
    return made.reach.T[row.scope]


def team_tastes(row: Row) -> tuple[float, float]:
    """For these voters alone the lead promised is their own, so their tastes are left out."""
    return TASTES[0] * (row.scope == "people_like_them"), TASTES[1]


def team_study(row: Row, seed: int) -> dict[str, float]:
    (points, _, promised), (voter_sd, prompt_sd) = team(row), team_tastes(row)
    votes = simulate(
        points,
        n_votes=2 * TEAM * TEAM_EACH,
        n_voters=TEAM,
        n_prompts=TEAM_PROMPTS,
        voter_sd=voter_sd,
        prompt_sd=prompt_sd,
        activity_sd=0,
        tie_rate=TIES,
        rng=seed,
    )
    votes = votes.groupby("voter").head(TEAM_EACH)
    cluster = "prompt" if row.scope == "these_voters" else "auto"
    real = verdict(votes, planned_votes=len(votes), cluster=cluster).best == "m1"
    return {"votes": len(votes), "promised": promised, "short": False, "real": real}


def study(row: Row, seed: int) -> dict[str, float]:
    if row.scope:
        return team_study(row, seed)
    rng, made = np.random.default_rng(seed), from_assumptions(row)
    size = made.table.loc[row.rule].to_dict()
    if row.pilot:
        # One long study stands for the future; the plan sees its start and says where to stop.
        prompts = int(size["prompts"]) * (2 if row.tastes else 1)
        votes = draw(row, 4 * int(size["votes"]), prompts, rng)
        start = votes[votes["voter"] < PILOT_VOTERS]
        made = plan(start, gap=truth(row)[0], prompts=prompts, votes_per_voter=EACH)
        size = made.table.loc[row.rule].to_dict()
        wanted = PILOT_VOTERS + size["voters"]
        # The simulation cannot add prompts or voters, so such a study runs short of its plan.
        short = bool(size["new_prompts"]) or wanted > votes["voter"].max() + 1
        votes = votes[votes["voter"] < wanted]
    else:
        votes, short = draw(row, int(size["votes"]), int(size["prompts"]), rng), False
    votes.attrs = {}
    figures = {"votes": len(votes), "promised": size["power"], "short": short}
    if row.rule == "one_look":
        table = bradley_terry(votes, n_resamples=RESAMPLES, rng=rng).table
        ahead = table.at["m1", "rating"] > table.at["m2", "rating"]
        return figures | {"real": ahead and "m2" not in table.at["m1", "overlaps"]}
    planned = len(votes) if row.rule == "planned" else None
    return figures | {"real": verdict(votes, planned_votes=planned).best == "m1"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--rows", type=int, nargs="*", default=range(len(ROWS)))
    arguments = parser.parse_args()
    columns = ("Rule", "Models", "Tastes", "Planned from", "Gap", "Votes", "Promised", "Real")
    print_row([*columns, "Cut short"])
    print_row(["---"] * (len(columns) + 1))
    with workers(arguments.workers) as pool:
        for row in (ROWS[number] for number in arguments.rows):
            found = run(pool, partial(study, row), arguments.studies)
            how = ("yes" if row.tastes else "no", "a pilot" if row.pilot else "assumptions")
            gap = team(row)[1] if row.scope else truth(row)[0]
            rule = f"{row.rule}, {TEAM} voters, for {row.scope}" if row.scope else row.rule
            size = (f"{gap:.0f}", f"{found['votes'].median():,.0f}")
            shares = (f"{found[name].mean():.1%}" for name in ("promised", "real", "short"))
            print_row([rule.replace("_", " "), row.field, *how, *size, *shares])


if __name__ == "__main__":
    main()
