"""The test of two camps against one with smooth tastes, calibrated by simulating the votes.

Simulated votes keep the study's voters, prompts and pairs. A vote is the sign of a normal
variable, parts of which are shared by a voter's votes on a model, by a prompt's, and by a voter's
on one prompt. So voters who only saw different prompts do not pass for camps. Tastes for one model
may be wider than for the rest, so that a polarising model does not either.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from ratings._camps.mixture import fit_mixture, one_camp
from ratings._camps.residuals import VoterResiduals
from ratings._scale import Floats, Ints

_BATCH, _STEPS = 20, 12
_ENOUGH_HITS = 10  # draws as extreme as the votes; with these, there is clearly no evidence
_MOST_DRAWS = 2000
_MOST_SHARED = 0.9  # of a vote's variance
# The camp that a study should be able to find: this share of voters, who move one model up and
# another down by this much of a vote's standard deviation, which is about 200 points.
_PLANTED_SHARE, _PLANTED_SHIFT = 0.3, 0.6


@dataclass(frozen=True)
class SmoothTastes:
    """The model of one camp, fitted to a study by the method of moments."""

    residuals: VoterResiduals
    parts: list[tuple[Floats, Ints]]  # the variance of each taste, and the taste behind each side
    p_varied: float  # against all voters having the same taste
    prompt_variance: float  # that the choice of prompts adds to a gap, in log-odds

    def scores(self, n_draws: int, rng: np.random.Generator, *, planted: bool = False) -> Floats:
        """Simulated scores, as draws by voters by models."""
        found, drawn = self.residuals, []
        threshold = ndtri(found.chance)
        own = np.sqrt(1 - sum(variance[sides].sum(axis=0) for variance, sides in self.parts))
        shift = np.zeros(len(found.strength))
        shift[found.kept[:2]] = _PLANTED_SHIFT, -_PLANTED_SHIFT
        for _ in range(n_draws):
            lead = own * rng.standard_normal(len(threshold))
            for variance, (a, b) in self.parts:
                taste = np.sqrt(variance) * rng.standard_normal(len(variance))
                lead += taste[a] - taste[b]
            if planted:
                side = (rng.random(found.n_voters) < _PLANTED_SHARE) - _PLANTED_SHARE
                lead += side[found.voter] * (shift[found.votes.a] - shift[found.votes.b])
            drawn.append(found.by_model((lead < threshold) - found.chance, sign=-1))
        return np.array(drawn)


def smooth_tastes(found: VoterResiduals) -> SmoothTastes:
    alone = np.arange(len(found.voter))
    prompt = found.votes.clusters.get("prompt", np.full(len(alone), -1))
    prompt = pd.factorize(np.where(prompt < 0, -1 - alone, prompt))[0]
    both = pd.factorize(prompt * found.n_voters + found.voter)[0]
    groupings = found.voter, prompt, both
    by_voter, by_prompt, by_both, by_vote = (_products(found, g) for g in (*groupings, alone))
    concentration = np.sum((np.bincount(prompt) / len(prompt)) ** 2)
    voters, prompts, cells = (
        max(float(top / (bottom + 1e-6)), 0.0)
        for top, bottom in (
            (more - less).sum(axis=(1, 2))
            for more, less in ((by_voter, by_both), (by_prompt, by_both), (by_both, by_vote))
        )
    )
    prompts /= max(1 - concentration, 0.5)  # the pooled fit has taken up the prompts' mean
    shares = np.array([voters, prompts, max(cells - voters - prompts, 0)])
    shares *= _MOST_SHARED / max(shares.sum(), _MOST_SHARED)
    by_model = np.outer(shares, np.ones(len(found.strength)))
    by_model[0] = _voter_shares(
        found, by_voter - by_both, shares[0], _MOST_SHARED - shares[1:].sum()
    )
    parts = [_part(found, s, g) for s, g in zip(by_model, groupings, strict=True) if s.max() > 1e-3]
    each = np.bincount(found.voter, (by_voter - by_both)[0].sum(axis=0))
    t = each.sum() / (each.std(ddof=1) * math.sqrt(len(each)) + 1e-9)
    # A normal variable of variance 8 / pi has the logistic's slope at an even chance.
    gap_variance = 8 / math.pi * shares[1] * concentration
    return SmoothTastes(found, parts, float(stdtr(len(each) - 1, -t)), float(gap_variance))


def camps_test(null: SmoothTastes, alpha: float, rng: np.random.Generator) -> tuple[float, bool]:
    """The p-value, and whether these voters and votes would more often than not show a camp.

    Draws stop early once the answer is clear (Besag and Clifford, 1991).
    """
    information = null.residuals.information()

    def gains(score: Floats) -> Floats:
        one = one_camp(score, information)
        two = fit_mixture(score, information, one.variance, 2, _STEPS, rng)
        return two.likelihood - one.likelihood

    observed, drawn, hits = gains(null.residuals.score()[None])[0], np.empty(0), 0
    while hits < _ENOUGH_HITS and len(drawn) < min((15 if hits else 5) / alpha, _MOST_DRAWS):
        drawn = np.append(drawn, gains(null.scores(_BATCH, rng)))
        hits = int(np.count_nonzero(drawn >= observed - 1e-9))
    p_value = (1 + hits) / (1 + len(drawn))
    if p_value <= alpha:
        return p_value, True
    planted = gains(null.scores(_BATCH // 2, rng, planted=True))
    return p_value, bool(np.median(planted) > np.quantile(drawn, 1 - alpha))


def _voter_shares(found: VoterResiduals, products: Floats, pooled: float, most: float) -> Floats:
    """The share of a vote's variance that voters' tastes make, by model: the same for all but one.

    The widest is wider by its lead over the next. Camps that differ on several models leave it
    little lead, and so are not explained away.
    """
    size, models = len(found.strength), np.concatenate([found.votes.a, found.votes.b])
    seen, expected = (np.bincount(models, values.ravel(), size) for values in products)
    shares, known = np.full(size, pooled), np.flatnonzero(expected > 1e-6)
    if len(known) < 3:  # two models divide people equally
        return shares
    own = seen[known] / expected[known]
    second, first = np.argsort((own - pooled) * np.sqrt(expected[known]))[-2:]
    # Some of a model's variation shows in its opponents' scores.
    lead = max(own[first] - max(own[second], 0), 0) * (len(known) - 1) / (len(known) - 2)
    rest = max(pooled - lead * expected[known[first]] / expected.sum(), 0)
    shares[:] = rest
    shares[known[first]] += min(lead, 2 * (most - rest))
    return shares


def _part(found: VoterResiduals, shares: Floats, group: Ints) -> tuple[Floats, Ints]:
    """A taste for each group and model, with half its model's share, as a vote has two sides."""
    sides = _sides(found, group)
    variance = np.empty(sides.max() + 1)
    variance[sides] = shares[np.stack([found.votes.a, found.votes.b])] / 2
    return variance, sides


def _sides(found: VoterResiduals, group: Ints) -> Ints:
    """A number for each group and model, as sides by votes."""
    cells = group * len(found.strength) + np.stack([found.votes.a, found.votes.b])
    return pd.factorize(cells.ravel())[0].reshape(2, -1)


def _products(found: VoterResiduals, group: Ints) -> Floats:
    """Each residual's products with its group's, and what a correlation of one would give.

    Both are sides by votes.
    """
    slope = np.exp(-(ndtri(found.chance) ** 2) / 2) / math.sqrt(2 * math.pi)
    value, weight, sides = slope * found.residual, slope**2, _sides(found, group)
    score = np.bincount(sides.ravel(), np.concatenate([value, -value]))[sides]
    total = np.bincount(sides.ravel(), np.tile(weight, 2))[sides]
    pair = pd.factorize(sides.min(axis=0) * sides.size + sides.max(axis=0))[0]
    expected = weight * (total + np.bincount(pair, weight)[pair]) / 2
    return np.array([np.stack([value, -value]) * score, expected])
