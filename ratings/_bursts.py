"""Bursts: runs of new voters who back one model, or oppose it, far more than the others do.

That is the trace of one person who votes under many ids. The test is a scan statistic (Kulldorff,
1997) over the voters in order of arrival, so it needs no unit of time and no address.

Runs of every length are tried: among all voters, those with at most ten votes, and those with at
most three. A likelihood ratio compares each model's share of wins inside and outside the run. It
allows for the opponents met, for a taste of 50 points that the run may share, and for each voter's
own taste, so that nobody counts as more than ten votes. Bonferroni's correction covers every model
and run. A run must also be more one-sided than the rest: at least 70% one way if it came faster
than usual, and otherwise 90%.

Above 50,000 votes the verdict tries only the highest-rated models, at least three. The audit tries
them all.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, log_ndtr, logit, rel_entr

from ratings._bradley_terry import FittedModel
from ratings._data.columns import column, factorise, read_times
from ratings._data.encode import SCORES, Votes
from ratings._errors import RatingsError
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._likelihood.fit import pooled_fit
from ratings._note import Note
from ratings._scale import POINTS, Bools, Floats, Ints

FEWEST_VOTERS = 8
SHARED_TASTE = 50 / POINTS  # by which an honest group may like a model more than the rest do
CORRELATION = 0.1  # of one voter's votes on a model: a taste with an sd of about 100 points
MOSTLY, NEARLY_ALWAYS = 0.7, 0.9
MOST_VOTES_EACH = (3, 10, np.inf)  # leaving out busier voters sharpens a run that they dilute
# A verdict tries as many of the top models as about so many rows show, and at least a few.
QUICK_ROWS, FEWEST_MODELS = 100_000, 3


@dataclass(frozen=True)
class Burst:
    """A run of new voters, with their record on one model and that of the others."""

    model: Hashable
    rows: Bools  # of the encoded votes, those that these voters cast
    voters: int
    others: int  # who met the model
    share: float  # of their votes on the model, those that it won
    others_share: float
    p_value: float  # adjusted for every model and run tried

    @property
    def sentence(self) -> Note:
        backs = self.share > 0.5
        fact = f"A burst of {self.voters:,} new voters {'backs' if backs else 'opposes'} "
        fact += str(self.model)
        if self.others >= MIN_CLUSTERS:  # or the figures would tell how a few people voted
            fact += f": it won {self.share:.0%} of their votes on it, and "
            fact += f"{self.others_share:.0%} of the other voters'"
        fact += "."
        return Note(fact, code="voter_burst", model=self.model, voters=self.voters, backs=backs)


class _Records(NamedTuple):
    """The record on one model of each voter who met it, in order of arrival."""

    arrival: Floats  # infinite where it is unknown
    cast: Floats  # votes on any model
    votes: Floats
    wins: Floats
    expected: Floats


class _Run(NamedTuple):
    """The voters who came from ``first`` to ``last`` and cast at most ``most`` votes each."""

    log_p: float
    first: float
    last: float
    most: float

    def holds(self, arrival: Floats, cast: Floats) -> Bools:
        return (arrival >= self.first) & (arrival <= self.last) & (cast <= self.most)


def burst_near_the_top(fitted: FittedModel) -> Burst | None:
    """Any burst that a verdict must warn of. Of very many votes, only the leaders' are read."""
    frame, votes = fitted.frame, fitted.votes
    if "voter" not in frame or "time" not in frame:
        return None
    size, level = len(votes.models), fitted.inference.confidence_level
    top = max(FEWEST_MODELS, QUICK_ROWS * size // (2 * len(votes.row)))
    # The test counts wins, so it needs ratings on their scale.
    fit = pooled_fit(fitted.fit.votes) if fitted.settings["graded"] else fitted.fit
    try:
        return find_burst(frame, votes, fit.params[:size], level, top)
    except RatingsError:
        return None  # the times cannot be read, as the audit says


def find_burst(
    frame: pd.DataFrame, votes: Votes, strength: Floats, level: float, top: int | None = None
) -> Burst | None:
    """The clearest burst that is significant at the confidence ``level``, if there is one.

    ``frame`` needs ``voter`` and ``time``. ``strength`` is in log-odds. With ``top``, only that
    many of the highest-rated models are tried, under the same correction as for all.
    """
    voter, arrival, cast = _voters(frame, votes)
    if np.isfinite(arrival).sum() < FEWEST_VOTERS:
        return None
    scans = 2 * len(votes.models) * len(MOST_VOTES_EACH)  # for and against
    found = [
        (run, model, records)
        for model, records in _records(votes, voter, arrival, cast, strength, top)
        for run in _clearest_runs(records, np.log((1 - level) / scans))
    ]
    if not found:
        return None
    # Of two models, backing one is opposing the other; the leader is the one to name.
    run, model, records = min(found, key=lambda one: (round(one[0].log_p, 6), -strength[one[1]]))
    p_value = float(np.exp(run.log_p)) * scans
    members, inside = run.holds(arrival, cast), run.holds(records.arrival, records.cast)
    share, rest = (records.wins[at].sum() / records.votes[at].sum() for at in (inside, ~inside))
    sizes = int(members.sum()), int((~inside).sum())
    return Burst(votes.models.tolist()[model], members[voter], *sizes, share, rest, p_value)


def _voters(frame: pd.DataFrame, votes: Votes) -> tuple[Ints, Floats, Floats]:
    """Each row's voter, and each voter's first time and number of votes.

    A row with no id is a voter of its own, whose arrival is unknown.
    """
    voter = votes.clusters.get("voter")
    voter = factorise(column(frame, "voter"))[0][votes.row] if voter is None else voter
    times = read_times(column(frame, "time"))
    if times.dtype.kind == "M":
        moment = times.to_numpy(f"M8[{times.dt.unit}]").view(np.int64).astype(np.float64)
    else:
        moment = times.to_numpy(np.float64, copy=True, na_value=np.nan)
    moment[times.isna().to_numpy()] = np.inf
    moment = moment if len(moment) == len(votes.row) else moment[votes.row]
    if (alone := voter < 0).any():
        voter, moment[alone] = np.where(alone, voter.max() + np.cumsum(alone), voter), np.inf
    cast = np.bincount(voter, votes.count).astype(np.float64, copy=False)
    arrival = np.full(len(cast), np.inf)
    np.minimum.at(arrival, voter, moment)
    return voter, arrival, cast


def _records(
    votes: Votes, voter: Ints, arrival: Floats, cast: Floats, strength: Floats, top: int | None
) -> Iterator[tuple[int, _Records]]:
    tried = np.zeros(len(strength), dtype=bool)
    tried[np.argsort(-strength, kind="stable")[:top]] = True
    left, right = np.flatnonzero(tried[votes.a]), np.flatnonzero(tried[votes.b])
    rows = np.concatenate([left, right])
    a, b, count = votes.a[rows], votes.b[rows], votes.count[rows]
    flipped = np.arange(len(rows)) >= len(left)
    order = np.argsort(arrival)
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    keys = np.where(flipped, b, a) * len(order) + place[voter[rows]]
    keys, record = np.unique(keys, return_inverse=True)
    chance = expit(strength[a] - strength[b])
    values = 1, np.abs(np.take(SCORES, votes.outcome[rows]) - flipped), np.abs(chance - flipped)
    models, who = keys // len(order), order[keys % len(order)]
    table = np.array([arrival[who], cast[who], *(np.bincount(record, count * v) for v in values)])
    for model in np.flatnonzero(tried):
        start, end = np.searchsorted(models, [model, model + 1])
        yield int(model), _Records(*table[:, start:end])


def _clearest_runs(records: _Records, log_alpha: float) -> Iterator[_Run]:
    """For each limit on votes, the clearest run, if its adjusted p-value is below alpha."""
    arrival, cast, votes, wins, expected = records
    # Dividing by the design effect makes a voter count for at most 1 / CORRELATION votes.
    terms = np.array([votes, wins, expected, (wins - expected) ** 2 / votes])
    terms = np.vstack([terms / (1 + CORRELATION * (votes - 1)), np.ones(len(votes))])
    known, total, seen = np.isfinite(arrival), terms.sum(axis=1), 0
    for most in MOST_VOTES_EACH:
        among = known & (cast <= most)
        if (size := int(among.sum())) < FEWEST_VOTERS or size == seen:
            continue
        seen, usual_gap = size, np.ptp(arrival[known]) / known.sum()
        sums = np.hstack([np.zeros((len(terms), 1)), terms[:, among].cumsum(axis=1)])
        scan = _Scan(arrival[among], sums, total, usual_gap)
        start, end, tries = _grid(size)
        z = scan.z_scores(start, end)
        if len(at := np.flatnonzero(z)):
            log_p = log_ndtr(-z[at]) + np.log(tries[at])
            best = at[log_p.argmin()]
            if log_p.min() <= log_alpha:
                yield _Run(log_p.min(), *scan.sharpened(start[best], end[best]), most)


def _grid(size: int) -> tuple[Ints, Ints, Floats]:
    """The starts and ends of the runs to try, and Bonferroni's factor for each.

    Lengths grow by a quarter. Each has an equal part of the error rate, for its runs to share.
    """
    steps = int(np.log(size / FEWEST_VOTERS) / np.log(1.25)) + 1
    lengths = np.unique(np.rint(size / 1.25 ** np.arange(steps)).astype(np.intp))
    runs = np.ceil(4 * (size - lengths) / lengths).astype(np.intp) + 1
    number = np.arange(runs.sum()) - np.repeat(runs.cumsum() - runs, runs)
    start = number * np.repeat(size - lengths, runs) // np.repeat(np.maximum(runs - 1, 1), runs)
    return start, start + np.repeat(lengths, runs), np.repeat(runs * float(len(runs)), runs)


@dataclass(frozen=True)
class _Scan:
    """Running sums over some voters, from which any run of them is tested against all others."""

    arrival: Floats
    sums: Floats  # votes, wins, expected wins, squared residuals and voters, by place from 0
    total: Floats  # the same, over every voter who met the model
    usual_gap: float  # between arrivals

    def z_scores(self, start: Ints, end: Ints) -> Floats:
        """For each run, the evidence that it is a burst; 0 if it does not look like one."""
        if (self.arrival[1:] == self.arrival[:-1]).any():  # voters who came together have no order
            start = np.searchsorted(self.arrival, self.arrival[start])
            end = np.searchsorted(self.arrival, self.arrival[end - 1], side="right")
        votes, wins = (row[end] - row[start] for row in self.sums[:2])
        lean, z = np.abs(wins / votes - 0.5), np.zeros(len(start))
        at = np.flatnonzero((lean >= MOSTLY - 0.5) & (end - start < self.total[-1]))
        start, end, lean = start[at], end[at], lean[at]
        inside = self.sums[:, end] - self.sums[:, start]
        outside = self.total[:, None] - inside
        # Honest voters differ from a script as much as it does from them, so the blame goes only
        # to the side that is more one-sided, and that came quickly or hardly ever wavers.
        quick = self.arrival[end - 1] - self.arrival[start] < self.usual_gap * (end - start)
        blamed = (lean > np.abs(outside[1] / outside[0] - 0.5)) & (
            quick | (lean >= NEARLY_ALWAYS - 0.5)
        )
        z[at[blamed]] = _likelihood_ratio(inside[:, blamed], outside[:, blamed])
        return z

    def sharpened(self, start: int, end: int) -> tuple[float, float]:
        """The first and last arrival of a run, with each end moved to where it fits best."""
        for _ in range(2):
            starts = np.arange(end - FEWEST_VOTERS + 1)
            start = int(self.z_scores(starts, np.full(len(starts), end)).argmax())
            ends = np.arange(start + FEWEST_VOTERS, len(self.arrival) + 1)
            end = int(ends[self.z_scores(np.full(len(ends), start), ends).argmax()])
        return self.arrival[start], self.arrival[end - 1]


def _likelihood_ratio(inside: Floats, outside: Floats) -> Floats:
    """The root of the likelihood ratio statistic for two shares of wins, as a z score.

    Under the null hypothesis, their odds differ by what the opponents explain and ``SHARED_TASTE``.
    """
    (n1, wins1, expected1, _, _), (n2, wins2, expected2, squares, voters) = inside, outside
    direction, wins = np.sign(2 * wins1 - n1), wins1 + wins2
    odds1, odds2 = logit(np.clip([expected1 / n1, expected2 / n2], 1e-6, 1 - 1e-6))
    ratio = np.exp(odds1 - odds2 + direction * SHARED_TASTE)
    # The table with that odds ratio and the observed margins is the root of a quadratic.
    b = n2 - wins + ratio * (n1 + wins)
    null = 2 * ratio * n1 * wins / (b + np.sqrt(np.abs(b**2 + 4 * (1 - ratio) * ratio * n1 * wins)))
    observed = np.maximum([wins1, n1 - wins1, wins2, n2 - wins2], 0)
    fitted = np.maximum([null, n1 - null, wins - null, n2 - wins + null], 1e-9)
    deviance = np.maximum(2 * rel_entr(observed, fitted).sum(axis=0), 0)
    # Where the other voters differ among themselves by more than was allowed for, so may these.
    share = np.clip(wins2 / n2, 0.1, 0.9)
    spread = (squares - (wins2 - expected2) ** 2 / n2) / np.maximum(voters - 1, 1)
    dispersion = np.maximum(spread / (share * (1 - share)), 1)
    return np.where(direction * (wins1 - null) > 0, np.sqrt(deviance / dispersion), 0)
