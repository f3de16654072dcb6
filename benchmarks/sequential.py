"""Many simulated studies that advance together, so that a look at one takes microseconds.

The verdict and the pairs come from the arrays behind ``ratings.verdict`` and
``ratings.suggest_pairs``. The standard errors are worked out here from running tallies, and
``Studies.agrees`` checks the whole against the public functions.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import ratings
from ratings._inference.clusters import MIN_CLUSTERS, MIN_EFFECTIVE, Clustering
from ratings._inference.covariance import (
    MIN_MODEL_VOTES,
    Covariance,
    PooledVariance,
    StandardErrors,
)
from ratings._inference.pooled_variance import MANY_CLUSTERS, taste_variance
from ratings._pair_selection import pair_probabilities, posterior
from ratings._scale import CENTRE, POINTS, Floats, Ints
from ratings._sequential.boundary import Boundary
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
    tie_rate: float = 0  # ties fall at random, whatever the pair
    activity_sd: float = 1  # 0 has the voters take turns

    @property
    def names(self) -> list[str]:
        return [f"m{number:02}" for number in range(len(self.points))]

    def truth(self) -> "pd.Series[float]":
        """The fit to endless voters and prompts, under uniform pairs."""
        models, (voter_sd, prompt_sd) = dict(zip(self.names, self.points, strict=True)), self.tastes
        votes = ratings.simulate(models, n_votes=1, voter_sd=voter_sd, prompt_sd=prompt_sd)
        truth = pd.Series(votes.attrs["truth"])
        if not self.tie_rate:
            return truth
        chance = expit(np.subtract.outer(*[truth.to_numpy()] * 2) / POINTS)
        wins = (self.tie_rate / 2 + (1 - self.tie_rate) * chance) * (1 - np.eye(len(truth)))
        return CENTRE + POINTS * pd.Series(posterior(1e6 * wins, prior_sd=100)[0], truth.index)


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
        self.activity = rng.lognormal(0, world.activity_sd, (n_studies, world.voters))
        self.ties = np.zeros((n_studies, len(self.a)))
        self.rows: list[Ints] = []

    def advance(self, n_votes: int) -> None:
        shape, study = (self.n_studies, n_votes - self.n_votes), np.arange(self.n_studies)[:, None]
        pair, ids = self._draw(self.chances(), shape[1]), []
        if self.tallies:
            turns = np.broadcast_to(np.arange(self.n_votes, n_votes) % self.world.voters, shape)
            ids = [
                self._draw(self.activity, shape[1]) if self.world.activity_sd else turns,
                self.rng.integers(self.world.prompts, size=shape),
            ]
        a, b, points = self.a[pair], self.b[pair], np.array(self.world.points, dtype=np.float64)
        lead = points[a] - points[b]
        for taste, who in zip(self.tastes, ids, strict=True):
            lead += taste[study, who, a] - taste[study, who, b]
        won = (self.rng.random(shape) < expit(lead / POINTS)).astype(np.float64)
        if self.world.tie_rate:
            won[tied := self.rng.random(shape) < self.world.tie_rate] = 0.5
            np.add.at(self.ties, (study, pair), tied)
        for tally, who in zip((self.total, *self.tallies), (0 * pair, *ids), strict=True):
            tally.add(who, pair, won)
        self.rows.append(np.array([pair, 2 * won, *ids], dtype=np.int16))
        self.n_votes = n_votes

    def chances(self) -> Floats:
        """As studies by pairs."""
        if self.goal is None:
            return np.full((self.n_studies, len(self.a)), 1 / len(self.a))
        return pair_probabilities(self._wins(), np.ones(self.size), self.goal)[:, self.a, self.b]

    def fit(self) -> tuple[Floats, Floats]:
        """Maximum likelihood, but for a prior too wide to matter, and the inverse Hessian."""
        return posterior(self._wins(), prior_sd=100)

    def look(self, *, these_voters: bool = False) -> Callable[[Boundary], StoppingDecision]:
        """The stopping rule on the votes so far, for any boundary."""
        strength, inverse = self.fit()
        part = np.abs(self.design)
        sound = self.total.met[..., 0] @ part >= MIN_MODEL_VOTES
        for tally in self.tallies:
            sizes = part.T @ tally.met
            sound &= ~is_dominated(_effective(sizes), sizes.any(axis=1).sum(axis=1, keepdims=True))
        comparable = sound[:, :, None] & sound[:, None, :]
        fixed_voters = these_voters or self.world.voters < MIN_CLUSTERS
        errors = self._errors(strength, inverse, self.tallies[fixed_voters:])
        return partial(stopping_rule, POINTS * strength, errors, comparable, MARGIN)

    def standing(self) -> StoppingDecision:
        return self.look()(Boundary.unplanned(CONFIDENCE))

    def frame(self, study: int) -> pd.DataFrame:
        pair, won, *ids = np.hstack([step[:, study] for step in self.rows])
        names, winners = pd.Index(self.world.names), pd.Index(["model_b", "tie", "model_a"])
        sides = {"model_a": names[self.a[pair]], "model_b": names[self.b[pair]]}
        clusters = dict(zip(("voter", "prompt"), ids, strict=False))
        return pd.DataFrame({**sides, "winner": winners[won], **clusters})

    def agrees(self, study: int, *, final: bool = False) -> bool:
        """Whether the public functions give this study the same contenders, state and pairs."""
        votes, names = self.frame(study), np.array(self.world.names)
        standing = self.look()(Boundary.final(CONFIDENCE)) if final else self.standing()
        public = ratings.verdict(votes, planned_votes=self.n_votes if final else None)
        same = (
            set(public.contenders) == set(names[standing.contenders[study]])
            and (public.state == "decided") == standing.decided[study]
            and (public.state == "equivalent") == standing.equivalent[study]
        )
        if self.goal:
            pairs = ratings.suggest_pairs(votes, goal=self.goal).sort_values(["model_a", "model_b"])
            same = same and np.allclose(pairs["probability"], self.chances()[study], atol=1e-4)
        return bool(same)

    def _errors(self, strength: Floats, inverse: Floats, tallies: list[Tally]) -> StandardErrors:
        chance = expit(strength @ self.design.T)
        met, won, slope = self.total.met[..., 0], self.total.won[..., 0], chance * (1 - chance)
        # How far a unit of surprise on each pair moves each gap: studies by pairs by gaps.
        levers = inverse @ self.design.T
        moves = self.design @ levers

        def of_gaps(by_pair: Floats) -> Floats:
            return np.asarray(np.einsum("sp,spg->sg", by_pair, moves**2))

        squares = won * (1 - 2 * chance) + met * chance**2 - self.ties / 4
        expected, quarter = (met * slope).sum(1, keepdims=True), self.ties.sum(1, keepdims=True) / 4
        floor = of_gaps(met * slope) * (1 - quarter / (np.maximum(expected, quarter) + 2))
        dispersion = (squares.sum(1, keepdims=True) + 2) / (expected + 2)
        clustered, pooled = [], {}
        for number, tally in enumerate(tallies):
            effective = np.maximum(_effective(tally.met.sum(1, keepdims=True)), MIN_EFFECTIVE)
            group = Clustering(str(number), np.empty(0, np.intp), 0, effective)
            scores = self.design.T @ tally.won - (self.design.T * chance[:, None]) @ tally.met
            own = (levers * (scores @ scores.swapaxes(1, 2) @ levers)).sum(axis=1)
            clustered.append((group, group.bootstrap_ratio * own))
            if effective.max() >= MANY_CLUSTERS:
                continue
            weights, part = tally.met * slope[..., None], np.abs(self.design.T)
            information = part @ weights
            shared = information**2 + part @ (weights**2 - 2 * weights * slope[..., None])
            parts = scores, information, dispersion[..., None] * information, shared.clip(0)
            taste, doubt = taste_variance(*(one.swapaxes(1, 2) for one in parts))
            between = (self.design @ self.design.T) * (weights @ weights.swapaxes(1, 2))
            loading = (moves * (between @ moves)).sum(axis=1) - 2 * of_gaps(met * slope**2)
            pooled[group.name] = PooledVariance(taste[:, None], doubt[:, None], loading)
        errors = Covariance(of_gaps(squares), clustered, floor, pooled).errors(np.asarray)
        se, df = POINTS * errors.se, errors.df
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
