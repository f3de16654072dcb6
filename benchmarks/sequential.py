"""Many simulated studies that advance together, so that a look at one takes microseconds.

The verdict and the pairs come from the arrays behind ``ratings.verdict`` and
``ratings.suggest_pairs``. The standard errors are worked out here from running tallies, and
``Studies.agrees`` checks the whole against the public functions.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

import ratings
from ratings._inference.clusters import MIN_EFFECTIVE
from ratings._inference.covariance import MAX_DF, MIN_MODEL_VOTES, StandardErrors
from ratings._pair_selection import pair_probabilities, posterior
from ratings._scale import POINTS, Floats, Ints
from ratings._sequential.cluster_support import is_dominated
from ratings._sequential.stopping_rule import StoppingDecision, stopping_rule

MARGIN, CONFIDENCE = 20.0, 0.95


@dataclass(frozen=True)
class World:
    """Ratings and tastes (sd) in points. With no voters, the votes carry no ids."""

    points: tuple[float, ...]
    voters: int = 0
    prompts: int = 0
    tastes: tuple[float, float] = (0, 0)

    @property
    def names(self) -> list[str]:
        return [f"m{number:02}" for number in range(len(self.points))]

    def truth(self) -> "pd.Series[float]":
        """The fit to endless voters and prompts, under uniform pairs."""
        models, (voter_sd, prompt_sd) = dict(zip(self.names, self.points, strict=True)), self.tastes
        votes = ratings.simulate(models, n_votes=1, voter_sd=voter_sd, prompt_sd=prompt_sd)
        return pd.Series(votes.attrs["truth"])


def looks(last: int) -> Iterator[int]:
    """Every 50 votes up to 2,000, and then every 5%."""
    votes = 0
    while votes < last:
        votes = min(votes + 50 if votes < 2000 else round(votes * 1.05), last)
        yield votes


class Tally:
    """Votes and first-named wins, as studies by pairs by clusters."""

    def __init__(self, n_studies: int, n_clusters: int, n_pairs: int) -> None:
        self.met, self.won = np.zeros((2, n_studies, n_pairs, n_clusters))

    def add(self, cluster: Ints, pair: Ints, won: Floats) -> None:
        n_studies, n_pairs, n_clusters = self.met.shape
        place = ((np.arange(n_studies)[:, None] * n_pairs + pair) * n_clusters + cluster).ravel()
        np.add.at(self.met.ravel(), place, 1.0)
        np.add.at(self.won.ravel(), place, won.ravel())


class Studies:
    """``goal`` is None for uniform pairs. Aimed pairs are chosen afresh at each ``advance``."""

    def __init__(
        self, world: World, goal: str | None, n_studies: int, rng: np.random.Generator
    ) -> None:
        self.world, self.goal, self.rng, self.n_studies = world, goal, rng, n_studies
        self.size, self.n_votes = len(world.points), 0
        self.a, self.b = np.triu_indices(self.size, k=1)
        self.design = np.eye(self.size)[self.a] - np.eye(self.size)[self.b]
        sizes = (world.voters, world.prompts) if world.voters else ()
        self.total, *self.tallies = (Tally(n_studies, n, len(self.a)) for n in (1, *sizes))
        self.tastes = [
            rng.normal(0, sd, (n_studies, n, self.size))
            for n, sd in zip(sizes, world.tastes, strict=False)
        ]
        self.activity = rng.lognormal(size=(n_studies, world.voters))
        self.rows: list[Ints] = []

    def advance(self, n_votes: int) -> None:
        shape, study = (self.n_studies, n_votes - self.n_votes), np.arange(self.n_studies)[:, None]
        pair, ids = self._draw(self.chances(), shape[1]), []
        if self.tallies:
            ids = [
                self._draw(self.activity, shape[1]),
                self.rng.integers(self.world.prompts, size=shape),
            ]
        a, b, points = self.a[pair], self.b[pair], np.array(self.world.points, dtype=np.float64)
        lead = points[a] - points[b]
        for taste, who in zip(self.tastes, ids, strict=True):
            lead += taste[study, who, a] - taste[study, who, b]
        won = (self.rng.random(shape) < expit(lead / POINTS)).astype(np.float64)
        for tally, who in zip((self.total, *self.tallies), (0 * pair, *ids), strict=True):
            tally.add(who, pair, won)
        self.rows.append(np.array([pair, won, *ids], dtype=np.int16))
        self.n_votes = n_votes

    def chances(self) -> Floats:
        """As studies by pairs."""
        if self.goal is None:
            return np.full((self.n_studies, len(self.a)), 1 / len(self.a))
        return pair_probabilities(self._wins(), np.ones(self.size), self.goal)[:, self.a, self.b]

    def fit(self) -> tuple[Floats, Floats]:
        """Maximum likelihood, but for a prior too wide to matter, and the inverse Hessian."""
        return posterior(self._wins(), prior_sd=100)

    def standing(self) -> StoppingDecision:
        strength, inverse = self.fit()
        part = np.abs(self.design)
        sound = self.total.met[..., 0] @ part >= MIN_MODEL_VOTES
        for tally in self.tallies:
            sizes = part.T @ tally.met
            sound &= ~is_dominated(_effective(sizes), sizes.any(axis=1).sum(axis=1, keepdims=True))
        comparable = sound[:, :, None] & sound[:, None, :]
        errors = self._errors(strength, inverse)
        return stopping_rule(POINTS * strength, errors, comparable, MARGIN, CONFIDENCE)

    def frame(self, study: int) -> pd.DataFrame:
        pair, won, *ids = np.hstack([step[:, study] for step in self.rows])
        names, winners = pd.Index(self.world.names), pd.Index(["model_b", "model_a"])
        sides = {"model_a": names[self.a[pair]], "model_b": names[self.b[pair]]}
        clusters = dict(zip(("voter", "prompt"), ids, strict=False))
        return pd.DataFrame({**sides, "winner": winners[won], **clusters})

    def agrees(self, study: int) -> bool:
        """Whether the public functions give this study the same contenders, state and pairs."""
        votes, standing, names = self.frame(study), self.standing(), np.array(self.world.names)
        public = ratings.verdict(votes, margin=MARGIN, confidence_level=CONFIDENCE)
        same = (
            set(public.contenders) == set(names[standing.contenders[study]])
            and (public.state == "decided") == standing.decided[study]
            and (public.state == "equivalent") == standing.equivalent[study]
        )
        if self.goal:
            pairs = ratings.suggest_pairs(votes, goal=self.goal).sort_values(["model_a", "model_b"])
            same = same and np.allclose(pairs["probability"], self.chances()[study], atol=1e-4)
        return bool(same)

    def _errors(self, strength: Floats, inverse: Floats) -> StandardErrors:
        chance = expit(strength @ self.design.T)
        met, won = self.total.met[..., 0], self.total.won[..., 0]
        # How far a unit of surprise on each pair moves each gap: studies by pairs by gaps.
        moves = self.design @ inverse @ self.design.T
        single = np.einsum(
            "sp,spg->sg", won * (1 - chance) ** 2 + (met - won) * chance**2, moves**2
        )
        floor = np.einsum("sp,spg->sg", met * chance * (1 - chance), moves**2)
        total, least = single, np.maximum(single, floor)
        noise, fewest = np.full_like(single, 1e-300), np.full_like(single, MAX_DF)
        for tally in self.tallies:
            effective = np.maximum(_effective(tally.met.sum(1, keepdims=True)), MIN_EFFECTIVE)
            scores = self.design.T @ tally.won - (self.design.T * chance[:, None]) @ tally.met
            levers = inverse @ self.design.T
            term = (levers * (scores @ scores.swapaxes(1, 2) @ levers)).sum(axis=1)
            term *= effective**2 / (effective + 1) / (effective - 2)
            total, least = total + term - single, np.maximum(least, term)
            noise, fewest = noise + term**2 / (effective - 1), np.minimum(fewest, effective - 1)
        variance = np.maximum(total, least)
        df = np.clip(variance**2 / np.maximum(noise, variance**2 / MAX_DF), fewest, MAX_DF)
        se = POINTS * np.sqrt(variance)
        return StandardErrors(self._square(se, se), self._square(df, df) + np.eye(self.size))

    def _wins(self) -> Floats:
        met, won = self.total.met[..., 0], self.total.won[..., 0]
        return self._square(won, met - won)

    def _square(self, upper: Floats, lower: Floats) -> Floats:
        table = np.zeros((self.n_studies, self.size, self.size))
        table[:, self.a, self.b], table[:, self.b, self.a] = upper, lower
        return table

    def _draw(self, weights: Floats, number: int) -> Ints:
        """For each study, independent draws in proportion to its row of weights."""
        counts = self.rng.multinomial(number, weights / weights.sum(axis=1, keepdims=True))
        kinds = np.tile(np.arange(weights.shape[1]), self.n_studies)
        return self.rng.permuted(np.repeat(kinds, counts.ravel()).reshape(-1, number), axis=1)


def _effective(sizes: Floats) -> Floats:
    """Kish's number of clusters, from sizes as studies by anything by clusters."""
    return np.asarray(sizes.sum(-1) ** 2 / np.maximum(np.einsum("skg,skg->sk", sizes, sizes), 1))
