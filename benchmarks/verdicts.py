"""Error rates of a verdict that is checked all the way, and the votes that aimed pairs save.

All votes are simulated, without ties. A study is checked every 50 votes up to 2,000, and then every
5% up to 20,000. Tastes have an assumed sd of 70 points among voters and 140 among prompts, and
voter activity is uneven. Aimed pairs are chosen afresh at each look. To make so many looks,
``sequential.py`` feeds running tallies to the arrays behind ``verdict`` and ``suggest_pairs``, and
compares random looks with the public functions. It leaves out one step of the method: the
likelihood ratio for gaps above 300 points. The run takes about 13 processor minutes.

- False winners are counted at any look. "Aimed" is the goal ``best``, which with two models changes
  only the seeds. The boundary allows for endless looks and for the worst case, so the rates are
  well under 5%.
- "Equivalent" is for two models and a margin of 20. It is wrong at a true gap of 20.5, and right at
  0.
- The best of twelve models 30 points apart gives the median votes until ``verdict`` itself names a
  winner, giving up at 100,000. Tastes flatten the true gaps to 23 points. The row of 1,000 voters
  is rough, because that crowd is barely large enough.
- The goal ``ranking`` is judged after 250 votes per model, with six models over 130 points or
  twelve over 330, by the root mean square error of the ratings and by pairs out of order.
- Coverage is for six models over 130 points after 1,500 votes, with 200 resamples. The goal
  ``best`` costs the true best model most: if it starts unluckily, it gets fewer votes to recover
  with.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import brentq

import ratings
from benchmarks.big_votes import big_votes
from benchmarks.sequential import MARGIN, Studies, World, looks
from benchmarks.studies import print_row
from ratings._scale import CENTRE, POINTS, Floats

LAST_LOOK, GIVE_UP = 20_000, 100_000
TASTES = (70.0, 140.0)
TALLIED = 400_000  # cells in the tallies of one batch
CROWDS = {
    "independent votes": (0, 0, (0.0, 0.0)),
    "30 voters, 100 prompts, no tastes": (30, 100, (0.0, 0.0)),
    "30 voters, 100 prompts, tastes": (30, 100, TASTES),
    "8 voters, 50 prompts, tastes": (8, 50, TASTES),
    "1,000 voters, 3,000 prompts, tastes": (1000, 3000, TASTES),
}
INDEPENDENT, PLAIN_TEAM, TEAM, SMALL_TEAM, CROWD = CROWDS
SIX, TWELVE = tuple(np.linspace(130, 0, 6)), tuple(np.linspace(330, 0, 12))


@dataclass
class Bench:
    """Each part prints one table, and every row has seeds of its own."""

    n_studies: int
    seeds: np.random.SeedSequence
    checks: list[bool] = field(default_factory=list)

    def false_winners(self) -> None:
        _head("Models", "Votes from", "False winner, uniform", "False winner, aimed")
        crowds = (INDEPENDENT, PLAIN_TEAM, TEAM, SMALL_TEAM)
        rows = [(f"{n} equal", (0.0,) * n, crowd) for n in (2, 6) for crowd in crowds]
        rows.append(("2 equal, 4 far behind", (200, 200, 0, 0, 0, 0), INDEPENDENT))
        for label, points, crowd in rows:
            world = World(points, *CROWDS[crowd])
            rates = (self._ever(world, goal)[0].mean() for goal in (None, "best"))
            print_row([label, crowd, *(f"{rate:.1%}" for rate in rates)])

    def equivalence(self) -> None:
        _head("True gap", "Votes from", 'Ever "equivalent"', '"Equivalent" at 20,000 votes')
        for gap in (MARGIN + 0.5, 0):
            for crowd in (INDEPENDENT, PLAIN_TEAM, TEAM, CROWD):
                _, ever, finally_ = self._ever(_two_apart(gap, crowd), None)
                print_row([f"{gap:g}", crowd, f"{ever.mean():.1%}", f"{finally_.mean():.1%}"])

    def best(self) -> None:
        _head("Votes from", "Studies", "Uniform", "Aimed", "Times fewer", "Decided", "Wrong")
        for crowd, share in ((INDEPENDENT, 1), (CROWD, 0.06), (TEAM, 0.06)):
            world, number = World(TWELVE, *CROWDS[crowd]), max(round(share * self.n_studies), 2)
            ends = [self._until_decided(world, goal, number) for goal in (None, "best")]
            uniform, aimed = (float(np.median(votes)) for votes, _ in ends)
            medians = (f"{n:,.0f}" if n < np.inf else f"over {GIVE_UP:,}" for n in (uniform, aimed))
            ratio = f"{uniform / aimed:.1f}" if uniform + aimed < np.inf else ""
            decided = " and ".join(f"{np.isfinite(votes).mean():.0%}" for votes, _ in ends)
            print_row([crowd, number, *medians, ratio, decided, sum(wrong for _, wrong in ends)])

    def ranking(self) -> None:
        _head("Models", "Votes from", "Pairs", "Error in points", "Pairs out of order")
        for points, crowd in ((SIX, INDEPENDENT), (TWELVE, INDEPENDENT), (TWELVE, TEAM)):
            world = World(points, *CROWDS[crowd])
            truth, (a, b) = world.truth().to_numpy(), np.triu_indices(len(points), k=1)
            for goal in (None, "ranking"):
                finished = self._finished(world, goal, 250 * len(points))
                fitted = CENTRE + POINTS * np.vstack([studies.fit()[0] for studies in finished])
                error = np.sqrt(((fitted - truth) ** 2).mean(axis=1))
                swapped = (fitted[:, a] < fitted[:, b]).sum(axis=1)
                print_row([len(points), crowd, goal or "uniform", _mean(error), _mean(swapped)])

    def coverage(self) -> None:
        _head("Votes from", "Goal", "Covered", "Least covered model")
        for crowd in (INDEPENDENT, TEAM):
            world = World(SIX, *CROWDS[crowd])
            truth = world.truth()
            for goal in ("best", "ranking"):
                tables = (
                    ratings.bradley_terry(studies.frame(study), n_resamples=200).table.sort_index()
                    for studies in self._finished(world, goal, 1500)
                    for study in range(studies.n_studies)
                )
                held = np.array([truth.between(table["low"], table["high"]) for table in tables])
                print_row([crowd, goal, f"{held.mean():.1%}", f"{held.mean(axis=0).min():.1%}"])

    def speed(self) -> None:
        _head("Votes", "Models", "`verdict`", "`suggest_pairs`")
        many = ratings.simulate(1000, spread=600, n_votes=200_000, n_voters=2000, n_prompts=5000)
        for votes in (ratings.simulate(), big_votes(), many):
            seconds = []
            for job in (ratings.verdict, ratings.suggest_pairs):
                started = time.process_time()
                job(votes)
                seconds.append(f"{time.process_time() - started:.3f} s")
            print_row([f"{len(votes):,}", f"{votes['model_a'].nunique():,}", *seconds])

    def _batches(self, world: World, goal: str | None, number: int) -> Iterator[Studies]:
        rng, size = np.random.default_rng(self.seeds.spawn(1)[0]), len(world.points)
        cells = (1 + world.voters + world.prompts) * size * (size - 1) // 2
        step = int(np.clip(TALLIED // cells, 1, 100))
        for start in range(0, number, step):
            yield Studies(world, goal, min(step, number - start), rng)

    def _finished(self, world: World, goal: str | None, n_votes: int) -> Iterator[Studies]:
        for studies in self._batches(world, goal, self.n_studies):
            for look in looks(n_votes):
                studies.advance(look)
            yield studies

    def _ever(self, world: World, goal: str | None) -> Floats:
        """For each study: decided at any look, equivalent at any, and equivalent at the last."""
        found = []
        for studies in self._batches(world, goal, self.n_studies):
            checked, states = studies.rng.choice(list(looks(LAST_LOOK))), []
            for look in looks(LAST_LOOK):
                studies.advance(look)
                standing = studies.standing()
                states.append([standing.decided, standing.equivalent])
                if look == checked:
                    self.checks.append(studies.agrees(0))
            found.append([*np.any(states, axis=0), states[-1][1]])
        return np.hstack(found).astype(np.float64)

    def _until_decided(self, world: World, goal: str | None, number: int) -> tuple[Floats, int]:
        """The votes after which ``ratings.verdict`` itself named a winner, and the wrong ones."""
        found, wrong = [], 0
        for studies in self._batches(world, goal, number):
            votes = np.full(studies.n_studies, np.inf)
            for look in looks(GIVE_UP):
                studies.advance(look)
                for study in np.flatnonzero(studies.standing().decided & np.isinf(votes)):
                    if best := ratings.verdict(studies.frame(int(study))).best:
                        votes[study], wrong = look, wrong + (best != world.names[0])
                if np.isfinite(votes).all():
                    break
            found.append(votes)
        return np.concatenate(found), wrong


def _two_apart(gap: float, crowd: str) -> World:
    """Two models whose true gap is as given, after tastes have flattened it."""

    def excess(points: float) -> float:
        return float(-World((points, 0), *CROWDS[crowd]).truth().diff().iloc[1] - gap)

    return World((brentq(excess, 0, 10 * gap) if gap else 0, 0), *CROWDS[crowd])


def _head(*titles: str) -> None:
    print()
    print_row(titles)
    print_row(["---"] * len(titles))


def _mean(values: Floats) -> str:
    return f"{values.mean():.2f} ± {values.std() / np.sqrt(len(values)):.2f}"


def main() -> None:
    parts = ["false_winners", "equivalence", "best", "ranking", "coverage", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in options.parts:
        started = time.process_time()
        bench = Bench(options.studies, np.random.SeedSequence([options.seed, parts.index(part)]))
        getattr(bench, part)()
        print(f"\n{time.process_time() - started:.0f} processor seconds.")
        if bench.checks:
            print(
                f"The public functions agreed at {sum(bench.checks)} of {len(bench.checks)} looks."
            )


if __name__ == "__main__":
    main()
