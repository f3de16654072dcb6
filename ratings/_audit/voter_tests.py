"""Tests for suspect voting patterns. A pattern must be both extreme and significant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc, chdtrc, expit, logit, ndtr, softmax

from ratings._data.encode import Votes, without_ties
from ratings._likelihood.fit import pooled_fit
from ratings._scale import POINTS, Floats, Ints

NEARLY_ALWAYS = 0.9
VOTER_SDS = (50, 75, 100, 125, 150, 200, 250, 300, 400)  # standard deviations to try, in points
MEDIAN_SQUARE = 0.455  # of a standard normal
FEWEST_FOR_RANDOM = 20  # below this, the normal tail is too rough


@dataclass(frozen=True)
class VoterTest:
    """One test, applied to every voter: unadjusted p-values, and a description of each result."""

    reason: str
    voter: Ints
    p_value: Floats
    detail: Callable[[int], str]


@dataclass(frozen=True)
class DecisiveVotes:
    """The decisive votes of named voters, and their records: one for each voter and model met."""

    votes: Votes
    odds: Floats  # per row, the crowd's log-odds for side A
    record: Ints  # per row for side A, then per row for side B
    voter: Ints  # per record
    model: Ints  # per record

    def by_voter(self, values: Floats | float) -> Floats:
        return _sums(self.votes.clusters["voter"], self.votes.count * values)

    def by_record(self, for_a: Floats | float, for_b: Floats | float) -> Floats:
        count = self.votes.count
        return _sums(self.record, np.concatenate([count * for_a, count * for_b]))

    def voter_sd(self) -> float:
        """The SD of voter-by-model random effects, in log-odds; by a median, to resist outliers."""
        chance = expit(self.odds)
        residual, noise = self.votes.score - chance, chance * (1 - chance)
        information = self.by_record(noise, noise)
        enough = information >= 2
        squares, information = self.by_record(residual, -residual)[enough] ** 2, information[enough]
        for points in VOTER_SDS:
            variance = information + (information * points / POINTS) ** 2
            if not enough.any() or np.median(squares / variance) <= MEDIAN_SQUARE:
                break
        return points / POINTS


def decisive_votes(votes: Votes) -> DecisiveVotes:
    decisive = without_ties(votes)
    strength = pooled_fit(decisive).params
    named = decisive.take(decisive.clusters["voter"] >= 0)
    first = named.clusters["voter"] * len(votes.models)
    record, keys = pd.factorize(np.concatenate([first + named.a, first + named.b]))
    voter, model = np.divmod(keys, len(votes.models))
    return DecisiveVotes(named, strength[named.a] - strength[named.b], record, voter, model)


def one_side_test(picks: DecisiveVotes) -> VoterTest:
    """Test for voters who nearly always pick the same side."""
    total, left = picks.by_voter(1), picks.by_voter(picks.votes.score)
    is_left = 2 * left > total
    expected = picks.by_voter(expit(picks.odds)) / np.maximum(total, 1)
    same = np.where(is_left, left, total - left)
    chance = np.where(is_left, expected, 1 - expected)
    # Some preference for a side is ordinary, and is allowed the same SD as one for a model.
    p_value = _nearly_always(same, total, chance, picks.voter_sd())

    def detail(at: int) -> str:
        side = "left" if is_left[at] else "right"
        return f"picked the {side} in {same[at]:,.0f} of {total[at]:,.0f} votes with a winner"

    return VoterTest(
        "always picks one side", np.arange(len(total)), np.minimum(2 * p_value, 1), detail
    )


def boosting_test(picks: DecisiveVotes) -> VoterTest:
    """Test for voters who nearly always pick one model, corrected for the models that they met."""
    score, chance = picks.votes.score, expit(picks.odds)
    total, wins = picks.by_record(1, 1), picks.by_record(score, 1 - score)
    expected = picks.by_record(chance, 1 - chance) / total
    p_value = _nearly_always(wins, total, expected, picks.voter_sd())
    order = np.lexsort((p_value, picks.voter))
    met = np.bincount(picks.voter)
    voter = np.flatnonzero(met)
    best = order[(np.cumsum(met) - met)[voter]]

    def detail(at: int) -> str:
        record = best[at]
        return (
            f"picked {picks.votes.models[picks.model[record]]} in {wins[record]:,.0f} of its "
            f"{total[record]:,.0f} votes with a winner; the ratings expect {expected[record]:.0%}"
        )

    return VoterTest("boosts one model", voter, np.minimum(p_value[best] * met[voter], 1), detail)


def random_clicks_test(picks: DecisiveVotes) -> VoterTest:
    """Test for random clicking: too little agreement with the crowd, and no favourite model."""
    score, odds, chance = picks.votes.score, picks.odds, expit(picks.odds)
    total, slope = picks.by_voter(1), odds * chance * (1 - chance)
    variance = picks.by_voter(odds * slope)
    variance += picks.voter_sd() ** 2 * _sums(picks.voter, picks.by_record(slope, -slope) ** 2)
    p_value = ndtr(picks.by_voter(odds * (score - chance)) / np.sqrt(np.maximum(variance, 1e-9)))
    lead = 2 * score - 1
    favouritism = _sums(picks.voter, picks.by_record(lead, -lead) ** 2 / picks.by_record(1, 1))
    free = np.maximum(np.bincount(picks.voter) - 1, 1)
    no_favourite = chdtrc(free, favouritism * free / (free + 1)) > 0.05
    agreed = picks.by_voter((1 + lead * np.sign(odds)) / 2)
    expected = picks.by_voter(expit(np.abs(odds)))

    def detail(at: int) -> str:
        return (
            f"picked the higher-rated model in {agreed[at] / total[at]:.0%} of {total[at]:,.0f} "
            f"votes with a winner, against {expected[at] / total[at]:.0%} expected, "
            "and shows no favourites of their own"
        )

    p_value = np.where(no_favourite & (total >= FEWEST_FOR_RANDOM), p_value, 1)
    return VoterTest("clicks at random", np.arange(len(total)), p_value, detail)


def speed_test(votes: Votes, seconds: Floats) -> VoterTest:
    """Test for voters whose votes are mostly too fast; one fast vote in four is ordinary."""
    voter = votes.clusters["voter"]
    typical = float(pd.Series(seconds).groupby(voter).median().median())
    limit = float(np.clip(typical / 4, 1, 3))
    total, hasty = _sums(voter, votes.count), _sums(voter, votes.count * (seconds < limit))
    p_value = np.where(2 * hasty > total, _at_least(hasty, total, np.array(0.25)), 1)

    def detail(at: int) -> str:
        return (
            f"cast {hasty[at]:,.0f} of {total[at]:,.0f} timed votes in under {limit:.1f} s; "
            f"the median voter takes {typical:.1f} s"
        )

    return VoterTest("votes too fast", np.arange(len(total)), p_value, detail)


def _nearly_always(hits: Floats, total: Floats, chance: Floats, voter_sd: float) -> Floats:
    """The binomial tail under a logit-normal random effect; 1 unless the share is extreme."""
    p_value = np.ones(len(total))
    extreme = (hits >= NEARLY_ALWAYS * total) & (total >= 5)
    nodes = np.linspace(-8, 8, 65)
    # The random effects of its rivals can add as much variance as the model's own.
    chances = expit(logit(chance[extreme].clip(0, 1))[:, None] + np.sqrt(2) * voter_sd * nodes)
    tails = _at_least(hits[extreme, None], total[extreme, None], chances)
    p_value[extreme] = tails @ softmax(-(nodes**2) / 2)
    return p_value


def _at_least(hits: Floats, total: Floats, chance: Floats) -> Floats:
    """The upper tail of the binomial distribution."""
    return np.asarray(betainc(hits, total - hits + 1, chance))


def _sums(group: Ints, values: Floats) -> Floats:
    return np.bincount(group, values).astype(np.float64, copy=False)
