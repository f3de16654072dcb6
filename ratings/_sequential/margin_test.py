"""The gate's test: is a candidate behind a baseline by more than a margin, overall or in a part?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, log_expit, logit, ndtri

from ratings._bradley_terry import FittedModel, fit_bradley_terry
from ratings._data.columns import by_llm_judge, factorise
from ratings._data.encode import TIE, Votes, encode_rows
from ratings._errors import RatingsError
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._inference.covariance import MIN_MODEL_VOTES, StandardErrors
from ratings._likelihood.fit import unordered_pairs
from ratings._note import Note
from ratings._scale import POINTS, Ints
from ratings._sequential.boundary import Boundary
from ratings._sequential.cluster_support import cluster_supports
from ratings._sequential.likelihood_ratio import likelihood_ratio_factors
from ratings._sequential.votes_needed import growth_needed, rounded_up
from ratings._text import counted

MIN_PROMPTS = 10  # for a pass


@dataclass(frozen=True)
class GapBounds:
    """The candidate's rating less the baseline's, in points, and what that rests on."""

    gap: float
    low: float
    high: float
    votes: int  # this and the next are those of whichever model has fewer
    prompts: int | None


@dataclass(frozen=True)
class MarginTest:
    """The outcome of ``margin_test``."""

    state: Literal["pass", "worse", "undecided"]
    overall: GapBounds | None = None
    obstacle: Note | None = None  # a clause that says why no interval could give a pass
    votes_needed: int | None = None
    at_least: bool = False  # whether the gap is too near the margin for more than a lower bound
    limit: str | None = None  # the noun, like "prompt", of which the further votes need new ones
    parts: Mapping[str, GapBounds] = field(default_factory=dict)  # the lowest upper bound first
    regressed: tuple[str, ...] = ()
    suspect: tuple[str, ...] = ()  # beyond the margin, with half the certainty that a failure takes
    untested: tuple[str, ...] = ()
    cut_points: Mapping[int, float] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()


def margin_test(
    votes: pd.DataFrame,
    candidate: str,
    baseline: str,
    *,
    margin: float,
    by: str | None = None,
    **options: Any,
) -> MarginTest:
    """A test of non-inferiority. ``options`` are those of ``fit_bradley_terry``.

    The candidate passes if the gap's interval lies above ``-margin``. It is worse if that interval
    lies below, or that of any value of ``by`` does, with Bonferroni's correction for their number.
    """
    alpha, names = 1 - options["confidence_level"], (candidate, baseline)
    whole = _pair_fit(votes, names, options)
    if isinstance(whole, Note):
        return MarginTest("undecided", obstacle=whole, votes_needed=_if_level(margin, alpha))
    overall, obstacle = whole.bounds(alpha), whole.no_interval() or whole.no_pass()
    parts, untested = _by_part(votes, by, names, whole, options) if by else ({}, ())
    regressed = tuple(name for name, bounds in parts.items() if bounds.high < -margin)
    cut_points = {grade: POINTS * cut for grade, cut in whole.fitted.fit.cut_points.items()}
    found = MarginTest(
        "undecided",
        None if whole.no_interval() else overall,
        parts=parts,
        regressed=regressed,
        suspect=tuple(name for name, one in parts.items() if (one.gap + one.high) / 2 < -margin),
        untested=untested,
        cut_points=cut_points,
        notes=tuple(whole.fitted.sample_notes),
    )
    if regressed or (found.overall and overall.high < -margin):
        return replace(found, state="worse")
    if overall.low > -margin and not obstacle:
        return replace(found, state="pass")
    if obstacle and obstacle.code == "only_ties":
        return replace(found, obstacle=obstacle)
    more, at_least, limit = whole.forecast(margin, alpha)
    limit = obstacle.values.get("noun", limit) if obstacle else limit
    return replace(found, obstacle=obstacle, votes_needed=more, at_least=at_least, limit=limit)


def are_linked(votes: pd.DataFrame, first: str, second: str) -> bool:
    """Whether any chain of votes leads from one model to the other."""
    if votes.empty:
        return False
    encoded = encode_rows(votes)
    places, size = encoded.models.get_indexer(pd.Index([first, second])), len(encoded.models)
    met = coo_array((np.ones(len(encoded.a)), (encoded.a, encoded.b)), (size, size))
    component = connected_components(met, directed=False)[1]
    return bool(places.min() >= 0 and component[places[0]] == component[places[1]])


@dataclass(frozen=True)
class _PairFit:
    """One fit, as far as it concerns the candidate and the baseline."""

    fitted: FittedModel
    pair: Ints
    gap: float
    errors: StandardErrors
    votes: int
    prompts: int | None
    voters: int | None
    all_tied: bool

    @property
    def draws(self) -> int:
        """How many independent tries the candidate has had, at most."""
        by_prompt = "prompt" in self.fitted.inference.cluster
        return (by_prompt and self.prompts) or self.votes

    def bounds(self, alpha: float) -> GapBounds:
        """The clustered interval, widened to allow for a kind of prompt that was never drawn.

        Prompts that are a share ``1 - kept`` of all are missed with a chance of ``alpha / 2``, and
        the candidate might lose them all. No variance shows that when the prompts drawn agree.
        """
        radius, kept = float(self.errors.margin(1 - alpha)), (alpha / 2) ** (1 / self.draws)
        least, most = (POINTS * logit(expit(s * self.gap / POINTS) * kept) for s in (1, -1))
        low, high = min(self.gap - radius, least), max(self.gap + radius, -most)
        return GapBounds(self.gap, float(low), float(high), self.votes, self.prompts)

    def no_interval(self) -> Note | None:
        if self.prompts is not None and self.prompts < MIN_CLUSTERS:
            return self._few_prompts()
        for support in cluster_supports(self.fitted.fit.votes):
            if support.dominated[self.pair].any():
                fact = f"most of the votes come from one or two {support.noun}s"
                return Note(fact, code="votes_from_few_clusters", noun=support.noun)
        return None

    def no_pass(self) -> Note | None:
        if self.votes < MIN_MODEL_VOTES:
            fact = f"one has only {counted(self.votes, 'vote')}, and a pass takes {MIN_MODEL_VOTES}"
            return Note(fact, code="few_votes", votes=self.votes)
        if self.prompts is not None and self.prompts < MIN_PROMPTS:
            return self._few_prompts()
        return _ONLY_TIES if self.all_tied else None

    def _few_prompts(self) -> Note:
        prompts = counted(self.prompts or 0, "prompt")
        fact = f"the votes cover only {prompts}, and a pass takes {MIN_PROMPTS}"
        return Note(fact, code="few_prompts", noun="prompt", prompts=self.prompts)

    def forecast(self, margin: float, alpha: float) -> tuple[int, bool, str | None]:
        """The further votes that would tell if the gap held, and the last two of ``MarginTest``."""
        size, (first, second) = len(self.fitted.fit.component), self.pair
        se, ahead = float(self.errors.se), self.gap + margin
        distance = max(abs(ahead), min(se, POINTS) / 2)
        rating, gaps = np.zeros(size), self.fitted.sandwich.gaps(size)
        rating[first] = distance
        needed = growth_needed(
            rating,
            np.array([second]),
            self.fitted.sandwich,
            StandardErrors(np.minimum(POINTS * gaps.se, se), gaps.df),
            0.0,
            Boundary(alpha, one_look=True),
        )
        line = -math.copysign(margin, ahead)
        kept = log_expit(line / POINTS) - log_expit((line + distance) / POINTS)
        least = MIN_PROMPTS if self.prompts is not None else 0
        in_draws = max(math.log(alpha / 2) / kept, least) / self.draws
        one_each = self.prompts == self.votes
        limit = "prompt" if self.draws == self.prompts and (in_draws > 1 or one_each) else None
        more = max(self.votes * max(needed.growth, in_draws), MIN_MODEL_VOTES) - self.votes
        at_least = distance > abs(ahead)
        return rounded_up(more), at_least, needed.limit.noun if needed.limit else limit


_ONLY_TIES = Note("every vote is a tie, as if nobody had read the responses", code="only_ties")


def _pair_fit(
    frame: pd.DataFrame, names: tuple[str, str], options: Mapping[str, Any]
) -> _PairFit | Note:
    """The fit, or a clause that says why it has no gap between the two."""
    people = frame[~by_llm_judge(frame)] if options.get("assist") and len(frame) else frame
    if not are_linked(people, *names):
        return Note("no counted votes link the two", code="models_not_linked")
    try:
        fitted = fit_bradley_terry(frame, **options)
    except RatingsError as error:
        if error.code != "only_ties":
            raise
        return _ONLY_TIES
    fit, size = fitted.fit, len(fitted.fit.component)
    pair = fit.votes.models.get_indexer(pd.Index(names))
    first, second = pair
    apart = pair.min() < 0 or fit.component[first] != fit.component[second]
    if apart or (fit.notes and unordered_pairs(fit.votes)[first, second]):
        return Note("no chain of wins leads from one to the other", code="models_not_linked")
    gaps, ahead = fitted.sandwich.gaps(size), int(pair[fit.params[pair].argmax()])
    asked = np.zeros((size, size), bool)
    asked[first, second] = asked[second, first] = not fitted.is_large
    se = POINTS * gaps.se * likelihood_ratio_factors(fit, gaps.se, asked, ahead)
    own = [fit.votes.take((fit.votes.a == model) | (fit.votes.b == model)) for model in pair]
    return _PairFit(
        fitted,
        pair,
        float(POINTS * (fitted.params[first] - fitted.params[second])),
        StandardErrors(se, gaps.df)[int(first), int(second)],
        round(min(votes.count.sum() for votes in own)),
        _distinct(fitted.frame, "prompt", own),
        _distinct(fitted.frame, "voter", own),
        any((votes.outcome >= TIE).all() for votes in own),
    )


def _distinct(frame: pd.DataFrame, name: str, own: list[Votes]) -> int | None:
    """The fewer of the two models' numbers of values, if the votes name any.

    Votes with no value count as one each, but only where they are most of a model's.
    """
    if name not in frame or (codes := factorise(frame[name])[0]).max() < 0:
        return None
    numbers = []
    for votes in own:
        theirs = codes[votes.row]
        unnamed = votes.count[theirs < 0].sum()
        named = len(np.unique(theirs[theirs >= 0]))
        numbers.append(named + round(unnamed) * (2 * unnamed > votes.count.sum()))
    return int(min(numbers))


def _by_part(
    frame: pd.DataFrame,
    by: str,
    names: tuple[str, str],
    whole: _PairFit,
    options: Mapping[str, Any],
) -> tuple[dict[str, GapBounds], tuple[str, ...]]:
    """The bounds for each value of ``by`` that the candidate has votes on, and those with none."""
    counting = whole.fitted.frame
    own = counting[by][(counting["model_a"] == names[0]) | (counting["model_b"] == names[0])]
    if own.nunique(dropna=False) < 2:
        return {}, ()
    fits, untested, seen = {}, [], set(own.astype("str").fillna(""))
    least_voters = min(whole.voters or 0, MIN_CLUSTERS) * (
        "voter" in whole.fitted.inference.cluster
    )
    for value, rows in frame.groupby(frame[by].astype("str").fillna("")):
        if value not in seen:
            continue
        found = _part_fit(rows, names, options)
        if found and not found.no_interval() and (found.voters or least_voters) >= least_voters:
            fits[str(value)] = found
        else:
            untested.append(str(value))
    alpha = (1 - options["confidence_level"]) / max(len(fits), 1)
    bounds = {value: found.bounds(alpha) for value, found in fits.items()}
    return dict(sorted(bounds.items(), key=lambda item: item[1].high)), tuple(untested)


def _part_fit(
    rows: pd.DataFrame, names: tuple[str, str], options: Mapping[str, Any]
) -> _PairFit | None:
    if len(rows) < MIN_CLUSTERS and "count" not in rows:
        return None
    try:
        found = _pair_fit(rows, names, options)
    except RatingsError:  # a part may have too few items for a judge to assist with
        if not options.get("assist"):
            return None
        return _part_fit(rows[~by_llm_judge(rows)], names, {**options, "assist": None})
    return None if isinstance(found, Note) else found


def _if_level(margin: float, alpha: float) -> int | None:
    """The independent votes at which the interval of two level models just clears the margin."""
    return rounded_up((2 * POINTS * ndtri(alpha / 2) / margin) ** 2) if margin > 0.01 else None
