"""The verdict: which model to pick, and whether that is settled, however often it is consulted."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ratings._bradley_terry import FittedModel, fit_bradley_terry
from ratings._bursts import Burst, burst_near_the_top
from ratings._data.columns import row_counts
from ratings._data.options import bounded, is_number
from ratings._errors import RatingsError
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._inference.covariance import MIN_MODEL_VOTES, Covariance, StandardErrors
from ratings._leaderboard import FEW_CLUSTERS
from ratings._likelihood.fit import Fit, unordered_pairs
from ratings._note import Note
from ratings._notebook import as_html
from ratings._scale import POINTS, Bools, Floats
from ratings._sequential.boundary import Boundary
from ratings._sequential.cluster_support import ClusterSupport, cluster_supports, votes_by_model
from ratings._sequential.likelihood_ratio import likelihood_ratio_factors
from ratings._sequential.stopping_rule import StoppingDecision, stopping_rule
from ratings._sequential.votes_needed import growth_needed, rounded_up
from ratings._text import counted, listed, printable

PEEKING = Note(
    "If these are all the votes there will be, they settle it. While more may come, the verdict "
    "allows for being checked again and again, and so asks for more evidence.",
    code="peeking",
    advice="To say that they are all, set planned_votes to their number.",
)


@dataclass(frozen=True)
class Verdict:
    """Whether first place is settled.

    Attributes:
        state: ``"decided"`` if one model is best, ``"equivalent"`` if the contenders are within
            the margin of each other and the rest are behind, and otherwise ``"undecided"``.
        sentence: The verdict in plain words.
        best: The best model, if decided.
        contenders: The models that may be best, highest rating first.
        votes_needed: A rough forecast of the further votes; 0 once there is a verdict. None if
            there is nothing to forecast from, or if more of the same votes would not help.
        limit: The column, such as ``"voter"``, that needs new values before more votes can help.
        notes: Cautions to show beside the sentence.
        pick: The model to take if one must be chosen now. None only if there are no votes.
        shortfall: How many points ``pick`` could be behind the true best, at the confidence level:
            0 once it is decided, and infinite while the votes set no bound.
    """

    state: Literal["decided", "equivalent", "undecided"]
    sentence: Note
    best: Hashable | None = None
    contenders: list[Hashable] = field(default_factory=list)
    votes_needed: int | None = None
    limit: str | None = None
    notes: list[Note] = field(default_factory=list)
    pick: Hashable | None = None
    shortfall: float = math.inf

    def __str__(self) -> str:
        return printable(self.sentence)

    def _repr_html_(self) -> str:
        return as_html(self.sentence, [], self.notes)


def verdict(
    votes: pd.DataFrame,
    *,
    planned_votes: int | None = None,
    margin: float = 20.0,
    cluster: str | Sequence[str] | None = "auto",
    controls: str | Sequence[str] = (),
    position: bool = False,
    weights: str | None = None,
    ties: str = "half",
    graded: bool = False,
    confidence_level: float = 0.95,
) -> Verdict:
    """Say which model to pick, and whether it is best, as good as any, or still in doubt.

    The error rate holds however often you look. With ``voter`` and ``time`` columns, a verdict
    that rests on a burst of new voters who back or oppose one model is left undecided.

    Args:
        votes: As for ``bradley_terry``; it may be empty.
        planned_votes: The size of the study, fixed before looking; for a finished one, its number
            of votes. Most of the error rate is then kept for one final look, which needs far less
            evidence. That look takes the first votes, by ``time`` if all have one.
        margin: The gap, in points, below which models count as equivalent; 0 if none does.
        cluster: As for ``bradley_terry``, like the five options after it.
        controls: Numeric columns to adjust for.
        position: Also fit an advantage for side A.
        weights: A column of relative weights.
        ties: ``"half"`` or ``"drop"``.
        graded: Use the strength of each win. ``margin`` is then on the graded scale.
        confidence_level: One minus the chance of ever naming a wrong winner.

    Raises:
        RatingsError: The votes or an option cannot be used.
    """
    if not (is_number(margin) and margin >= 0):
        raise RatingsError(
            f"margin must be 0 or more points, such as 20, not {margin!r}.",
            code="invalid_option",
            option="margin",
            given=repr(margin),
        )
    if planned_votes is not None:
        planned_votes = int(bounded("planned_votes", planned_votes, 1, 10**15, whole=True))
    if isinstance(votes, pd.DataFrame) and len(votes) == 0:
        return _undecided("there are no votes yet.", [], code="no_votes")
    try:
        model = fit_bradley_terry(
            votes,
            cluster=cluster,
            controls=controls,
            position=position,
            weights=weights,
            ties=ties,
            graded=graded,
            confidence_level=confidence_level,
            anchor=None,
            joint=True,
            n_resamples=1000,
            rng=0,
        )
    except RatingsError as error:
        if error.code != "only_ties":
            raise
        reason = "every vote so far is a tie, and ties are being dropped."
        models = error.values["models"]
        return replace(_undecided(reason, models, code="only_ties"), pick=models[0])
    found = verdict_from_fit(model, float(margin), planned_votes)
    return replace(found, notes=[*model.sample_notes, *found.notes])


def verdict_from_fit(
    fitted: FittedModel,
    margin: float,
    planned_votes: int | None = None,
    *,
    by_time: bool = True,
    open_access: bool = True,
) -> Verdict:
    """The verdict from a fit that has intervals, without the notes that its leaderboard shows.

    Without ``by_time``, the rows are known to be in the order in which the plan counts them.
    Without ``open_access``, nobody could vote under many ids, so no burst is looked for.
    """
    found = _of_all_votes(fitted, margin, planned_votes, by_time)
    if not (open_access and (burst := burst_near_the_top(fitted))):
        return found
    try:
        rest = fitted.without(burst.rows)
    except RatingsError:
        return _despite(burst, found, None)
    if planned_votes == round(row_counts(fitted.frame).sum()):
        planned_votes = round(row_counts(rest.frame).sum())  # the study has ended without them too
    others = _of_all_votes(rest, margin, planned_votes, by_time)
    return _despite(burst, found, None if burst_near_the_top(rest) else others)


def _despite(burst: Burst, found: Verdict, others: Verdict | None) -> Verdict:
    """The verdict with a warning, and undecided unless that of the other voters is the same."""
    if others and (others.state, others.pick) == (found.state, found.pick):
        same = found.state != "equivalent" or set(others.contenders) == set(found.contenders)
        if same:
            warning = burst.sentence.followed_by("The verdict is the same without them.")
            return replace(found, notes=[warning, *found.notes])
    warning, theirs = burst.sentence, others.contenders if others else []
    if others and others.pick != found.pick and burst.others >= MIN_CLUSTERS:
        warning = warning.followed_by(f"Without them, {others.pick} leads.", leader=others.pick)
    fact = f"{found.pick} leads, but the votes may have been stuffed."
    sentence, contenders = Note(fact, code="rests_on_burst"), [*found.contenders, *theirs]
    return Verdict(
        "undecided",
        sentence,
        None,
        list(dict.fromkeys(contenders)),
        notes=[warning],
        pick=found.pick,
    )


def _of_all_votes(
    fitted: FittedModel, margin: float, planned_votes: int | None, by_time: bool
) -> Verdict:
    """The verdict that takes every vote at face value.

    If the verdict for these voters alone is settled where that for people like them is not, the
    sentence says so, and holds its ``state`` and ``contenders`` in the value ``these_voters``.
    """
    so_far, level = round(row_counts(fitted.frame).sum()), fitted.inference.confidence_level
    now = _gap_estimates(fitted, fitted.sandwich)
    at_plan = None
    if planned_votes and so_far > planned_votes:
        at_plan = fitted.of_first(planned_votes, by_time=by_time)
    if at_plan and _speaks_for_fewer(at_plan, now.cluster_supports):
        at_plan = None

    def decide(without: str = "") -> Verdict:
        estimates = _gap_estimates(fitted, fitted.sandwich.without(without)) if without else now
        if planned_votes is None:
            return _open_verdict(estimates, margin, level)
        boundary = Boundary.final(level) if so_far == planned_votes else Boundary.interim(level)
        found = _planned_verdict(estimates, margin, boundary, planned_votes - so_far)
        if at_plan is None or found.state == "decided":
            return found
        earlier = _gap_estimates(at_plan, at_plan.sandwich.without(without))
        return _standing(
            found, _planned_verdict(earlier, margin, Boundary.final(level), 0), planned_votes
        )

    found = decide()
    voters = next((group for group in fitted.clusterings if group.name == "voter"), None)
    if voters and found.state == "undecided" and (theirs := decide("voter")).state != "undecided":
        fact = f"For these {voters.n_clusters:,} voters, {theirs.sentence} For others like them "
        fact += f"that is not settled. {found.sentence}"
        these = {"state": theirs.state, "contenders": theirs.contenders}
        values: dict[str, Any] = found.sentence.values | {"these_voters": these}
        return replace(found, sentence=Note(fact, code=found.sentence.code, **values))
    return found


def _speaks_for_fewer(at_plan: FittedModel, supports: list[ClusterSupport]) -> bool:
    """Whether the first votes describe a few voters or prompts alone, and more have come."""
    now = {support.name: support.number for support in supports}
    then = cluster_supports(at_plan.fit.votes)
    return any(support.is_fixed and support.number < now[support.name] for support in then)


def _standing(now: Verdict, final: Verdict, planned_votes: int) -> Verdict:
    """Past the plan, the final look stands while it says more and the same model leads."""
    if final.pick != now.pick or (now.state != "undecided" and final.state != "decided"):
        return now
    if final.state == "undecided" and final.shortfall >= now.shortfall:
        return now
    note = Note(
        f"The verdict is that of the first {counted(planned_votes, 'vote')}, the planned size.",
        code="verdict_at_planned_size",
        planned_votes=planned_votes,
    )
    return replace(final, notes=[*final.notes, note])


@dataclass(frozen=True)
class _GapEstimates:
    """The ratings and standard errors in points, and which pairs a verdict may compare."""

    fit: Fit
    covariance: Covariance
    rating: Floats
    gaps: StandardErrors
    model_votes: Floats
    cluster_supports: list[ClusterSupport]
    comparable: Bools

    def names(self, models: Bools) -> list[Hashable]:
        order = np.argsort(-self.rating.round(6), kind="stable")
        return list(self.fit.votes.models[order[models[order]]].tolist())

    def decision(self, margin: float, boundary: Boundary) -> StoppingDecision:
        return stopping_rule(self.rating, self.gaps, self.comparable, margin, boundary)


def _gap_estimates(fitted: FittedModel, covariance: Covariance) -> _GapEstimates:
    fit = fitted.fit
    votes, size = fit.votes, len(fit.component)
    model_votes, found = votes_by_model(votes, votes.count), cluster_supports(votes)
    gaps = covariance.gaps(size)
    supported = np.logical_and.reduce(
        [model_votes >= MIN_MODEL_VOTES, *(~support.dominated for support in found)]
    )
    linked = fit.component[:, None] == fit.component
    if fit.notes:
        linked &= ~unordered_pairs(votes)
    comparable = supported[:, None] & supported & linked
    factors = 1.0 if fitted.is_large else likelihood_ratio_factors(fit, gaps.se, comparable)
    in_points = StandardErrors(np.where(linked, POINTS * gaps.se * factors, np.inf), gaps.df)
    # Ratings of different components cannot be compared, so the pick comes from the largest.
    rating = POINTS * fit.params[:size] - 1e6 * fit.component
    return _GapEstimates(fit, covariance, rating, in_points, model_votes, found, comparable)


def _open_verdict(estimates: _GapEstimates, margin: float, confidence_level: float) -> Verdict:
    """The verdict of a study with no planned size."""
    boundary = Boundary.unplanned(confidence_level)
    decision = estimates.decision(margin, boundary)
    found = (
        _settled(estimates, decision, margin)
        or _obstacle(estimates, decision.contenders)
        or _forecast(estimates, decision.contenders, margin, boundary)
    )
    if (
        found.state == "undecided"
        and estimates.decision(0, Boundary.final(confidence_level)).decided
    ):
        found = replace(found, notes=[*found.notes, PEEKING])
    return _with_pick(found, estimates, decision, margin)


def _planned_verdict(
    estimates: _GapEstimates, margin: float, boundary: Boundary, votes_left: int
) -> Verdict:
    """The verdict of a planned study, which asks for no votes but those that are planned."""
    decision = estimates.decision(margin, boundary)
    found, names = _settled(estimates, decision, margin), estimates.names(decision.contenders)
    if found is None and votes_left > 0:
        fact = f"Keep voting, {votes_left:,} more to the planned size."
        sentence = Note(fact, code="planned_votes_left", votes=votes_left)
        found = Verdict("undecided", sentence, contenders=names, votes_needed=votes_left)
    elif found is None:
        fact = f"Pick {names[0]}, but it is too close to call with {listed(names[1:])}."
        found = Verdict("undecided", Note(fact, code="ended_undecided"), contenders=names)
    if found.state == "undecided" and (obstacle := _obstacle(estimates, decision.contenders)):
        sentence = obstacle.sentence
        if votes_left <= 0 and (reason := sentence.values.get("reason")):
            fact = f"Pick {names[0]}, though it is not settled: {reason}"
            sentence = Note(fact, code=sentence.code, **sentence.values)
        found = replace(found, sentence=sentence, limit=obstacle.limit)
    return _with_pick(found, estimates, decision, margin)


def _with_pick(
    found: Verdict, estimates: _GapEstimates, decision: StoppingDecision, margin: float
) -> Verdict:
    pick, shortfall, notes = found.contenders[0], float(decision.shortfall), found.notes
    trusted = estimates.comparable[decision.leader].all()
    if found.state == "undecided" and trusted and shortfall < margin:
        fact = f"{pick} is the best or within {margin:g} points of it, which is the margin."
        notes = [*notes, Note(fact, code="shortfall_within_margin", margin=margin)]
    return replace(found, pick=pick, shortfall=shortfall, notes=notes)


def _settled(estimates: _GapEstimates, decision: StoppingDecision, margin: float) -> Verdict | None:
    names = estimates.names(decision.contenders)
    if decision.decided:
        sentence = Note(f"{names[0]} is best{_scope(estimates)}.", code="decided", best=names[0])
        return Verdict("decided", sentence, names[0], names, 0)
    if not decision.equivalent:
        return None
    rest = ", and the rest are behind" if len(names) < len(estimates.rating) else ""
    sentence = Note(
        f"{listed(names)} are within {margin:g} points{_scope(estimates)}{rest}.",
        code="equivalent",
        contenders=names,
        margin=margin,
    )
    return Verdict("equivalent", sentence, None, names, 0)


def _scope(estimates: _GapEstimates) -> str:
    """The words that limit a verdict to its voters or prompts, where they are few."""
    few = [
        f"this {support.noun}" if support.number == 1 else f"these {support.number} {support.noun}s"
        for support in estimates.cluster_supports
        if support.is_fixed
    ]
    return f" for {listed(few)} alone" if few else ""


def _obstacle(estimates: _GapEstimates, contenders: Bools) -> Verdict | None:
    """An undecided verdict, if more votes of the same kind could never give another."""
    names = estimates.names(contenders)
    if (groups := estimates.fit.component.max() + 1) > 1:
        reason = f"the models fall into {groups} groups that have yet to meet."
        return _undecided(reason, names, code="disconnected_models", groups=groups)
    for support in estimates.cluster_supports:
        if (
            dominated := support.dominated & contenders & (estimates.model_votes >= MIN_MODEL_VOTES)
        ).any():
            sentence = Note(
                f"More {support.noun}s are needed: most votes on "
                f"{listed(estimates.names(dominated))} come from one or two {support.noun}s.",
                code="votes_from_few_clusters",
                column=support.name,
                noun=support.noun,
                models=estimates.names(dominated),
            )
            return Verdict("undecided", sentence, contenders=names, limit=support.name)
    leader, enough_votes = estimates.rating.argmax(), estimates.model_votes >= MIN_MODEL_VOTES
    if (
        enough_votes[leader]
        and (apart := enough_votes & contenders & ~estimates.comparable[leader]).any()
    ):
        rivals = estimates.names(apart)
        reason = f"{names[0]} has yet to meet {listed(rivals)}."
        return _undecided(reason, names, code="rivals_not_met", leader=names[0], rivals=rivals)
    return None


def _forecast(
    estimates: _GapEstimates, contenders: Bools, margin: float, boundary: Boundary
) -> Verdict:
    """An undecided verdict with a forecast of the votes, or the clusters, that it needs."""
    rating, names = estimates.rating, estimates.names(contenders)
    rivals = np.setdiff1d(np.flatnonzero(contenders), [rating.argmax()])
    gaps = estimates.covariance.gaps(len(rating))  # finite even where only a prior orders a pair
    gaps = StandardErrors(np.minimum(estimates.gaps.se, POINTS * gaps.se), gaps.df)
    if margin == 0 and rating.max() - rating[rivals].max() < 1e-3:
        reason = "the leaders are level, and a margin of 0 allows no draw."
        return _undecided(reason, names, code="level_with_no_margin")
    needed = growth_needed(rating, rivals, estimates.covariance, gaps, margin, boundary)
    if group := needed.limit:
        sentence = Note(
            f"More {group.noun}s are needed: more votes with the same "
            f"{counted(group.n_clusters, group.noun)} are unlikely to decide it.",
            code="more_clusters_needed",
            column=group.name,
            noun=group.noun,
            clusters=group.n_clusters,
        )
        note = Note(
            f"If the gaps are what they now seem, it takes a study about "
            f"{max(needed.growth, 1.1):,.1f} times as large, in {group.noun}s as well as votes.",
            code="growth_needed",
            growth=max(needed.growth, 1.1),
            noun=group.noun,
        )
        for other, _ in estimates.covariance.clustered:
            if other is not group and other.effective < FEW_CLUSTERS:
                also = f"The {other.noun}s are few too, so add more of both."
                note = note.followed_by(also, also_few=other.noun)
        return Verdict("undecided", sentence, contenders=names, limit=group.name, notes=[note])
    so_far = estimates.fit.votes.count.sum()
    lacking = np.maximum(MIN_MODEL_VOTES - estimates.model_votes, 0)
    return _keep_voting(names, max(so_far * (needed.growth - 1), lacking.max(), lacking.sum() / 2))


def _undecided(reason: str, contenders: list[Hashable], *, code: str, **values: Any) -> Verdict:
    """An undecided verdict with no forecast, whose sentence also holds ``reason`` as a value."""
    sentence = Note(f"Keep voting: {reason}", code=code, reason=reason, **values)
    return Verdict("undecided", sentence, contenders=contenders)


def _keep_voting(contenders: list[Hashable], more: float) -> Verdict:
    needed = rounded_up(more)
    sentence = Note(f"Keep voting, about {needed:,} more.", code="more_votes_needed", votes=needed)
    note = Note(
        "The number of votes is rough: it takes the gaps and the mix of pairs to stay the same.",
        code="rough_forecast",
    )
    return Verdict("undecided", sentence, contenders=contenders, votes_needed=needed, notes=[note])
