"""The verdict: a sequential test of first place, valid however often it is consulted."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ratings._bradley_terry import FittedModel, fit_bradley_terry
from ratings._data.options import is_number
from ratings._errors import RatingsError
from ratings._inference.covariance import MIN_MODEL_VOTES, Covariance, StandardErrors
from ratings._leaderboard import FEW_CLUSTERS, Leaderboard
from ratings._likelihood.fit import Fit, unordered_pairs
from ratings._note import Note
from ratings._scale import POINTS, Bools, Floats
from ratings._sequential.cluster_support import ClusterSupport, cluster_supports, votes_by_model
from ratings._sequential.likelihood_ratio import likelihood_ratio_factors
from ratings._sequential.stopping_rule import stopping_rule
from ratings._sequential.votes_needed import growth_needed, rounded_up
from ratings._text import counted, listed, printable

PEEKING = Note(
    "The table is meant for one look. The verdict may be checked after every vote, so it asks "
    "for more evidence, and can stay open after the table has separated the leader.",
    code="peeking",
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
    """

    state: Literal["decided", "equivalent", "undecided"]
    sentence: Note
    best: Hashable | None = None
    contenders: list[Hashable] = field(default_factory=list)
    votes_needed: int | None = None
    limit: str | None = None
    notes: list[Note] = field(default_factory=list)

    def __str__(self) -> str:
        return printable(self.sentence)


def verdict(
    votes: pd.DataFrame,
    *,
    margin: float = 20.0,
    cluster: str | Sequence[str] | None = "auto",
    controls: str | Sequence[str] = (),
    position: bool = False,
    weights: str | None = None,
    ties: str = "half",
    confidence_level: float = 0.95,
) -> Verdict:
    """Say whether one model is best, the leaders are as good as equal, or voting should go on.

    The error rate holds however often you look. A model is named best only if ``bradley_terry``,
    with the same options, also separates it from every other.

    Args:
        votes: As for ``bradley_terry``; it may be empty.
        margin: The gap, in points, below which models count as equivalent; 0 if none does.
        cluster: As for ``bradley_terry``, like the four options after it.
        controls: Numeric columns to adjust for.
        position: Also fit an advantage for side A.
        weights: A column of relative weights.
        ties: ``"half"`` or ``"drop"``.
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
            confidence_level=confidence_level,
            # The defaults of bradley_terry, whose table has to confirm the verdict.
            anchor=None,
            joint=True,
            n_resamples=1000,
            rng=0,
        )
    except RatingsError as error:
        if error.code != "only_ties":
            raise
        reason = "every vote so far is a tie, and ties are being dropped."
        return _undecided(reason, error.values["models"], code="only_ties")
    found = verdict_from_fit(model, float(margin))
    return replace(found, notes=[*model.sample_notes, *found.notes])


def verdict_from_fit(fitted: FittedModel, margin: float) -> Verdict:
    """The verdict from a fit that has intervals, without the notes that its leaderboard shows."""
    estimates = _gap_estimates(fitted.fit, fitted.sandwich, likelihood_ratio=not fitted.is_large)
    found = _decide(estimates, margin, fitted.inference.confidence_level)
    rules_some_out = found.state != "undecided" and len(found.contenders) < len(estimates.rating)
    # A large table has these same standard errors. A small one bootstraps its own, and must agree.
    if rules_some_out and not fitted.is_large:
        return _confirmed(found, fitted.board, fitted.fit)
    return found


def _confirmed(found: Verdict, board: Leaderboard, fit: Fit) -> Verdict:
    """The verdict, or an undecided one if the table does not rule out the same models."""
    overlaps = board.table["overlaps"].to_dict()[found.contenders[0]]
    if unsettled := [model for model in overlaps if model not in found.contenders]:
        return _keep_voting([*found.contenders, *unsettled], fit.votes.count.sum() / 10)
    return found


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
        order = np.argsort(-self.rating, kind="stable")
        return list(self.fit.votes.models[order[models[order]]].tolist())


def _gap_estimates(fit: Fit, covariance: Covariance, *, likelihood_ratio: bool) -> _GapEstimates:
    votes, size = fit.votes, len(fit.component)
    model_votes, found = votes_by_model(votes, votes.count), cluster_supports(votes)
    gaps = covariance.gaps(size)
    supported = np.logical_and.reduce(
        [model_votes >= MIN_MODEL_VOTES, *(~support.dominated for support in found)]
    )
    comparable = supported[:, None] & supported & (fit.component[:, None] == fit.component)
    if fit.notes:
        comparable &= ~unordered_pairs(votes)
    factors = likelihood_ratio_factors(fit, gaps.se, comparable) if likelihood_ratio else 1.0
    in_points = StandardErrors(POINTS * (gaps.se * factors), gaps.df)
    rating = POINTS * fit.params[:size]
    return _GapEstimates(fit, covariance, rating, in_points, model_votes, found, comparable)


def _decide(estimates: _GapEstimates, margin: float, confidence_level: float) -> Verdict:
    decision = stopping_rule(
        estimates.rating, estimates.gaps, estimates.comparable, margin, confidence_level
    )
    names = estimates.names(decision.contenders)
    if decision.decided:
        sentence = Note(f"{names[0]} is best{_scope(estimates)}.", code="decided", best=names[0])
        return Verdict("decided", sentence, names[0], names, 0)
    if decision.equivalent:
        rest = ", and the rest are behind" if len(names) < len(estimates.rating) else ""
        sentence = Note(
            f"{listed(names)} are within {margin:g} points{_scope(estimates)}{rest}.",
            code="equivalent",
            contenders=names,
            margin=margin,
        )
        return Verdict("equivalent", sentence, None, names, 0)
    if obstacle := _obstacle(estimates, decision.contenders):
        return obstacle
    found = _forecast(estimates, decision.contenders, margin, confidence_level)
    leader = int(decision.leader)
    scores = estimates.gaps[leader].normal_scores(estimates.rating[leader] - estimates.rating)
    # A table asks for at least one two-sided test; the 0.8 allows for its bootstrap noise.
    if np.delete(scores, leader).min() > 0.8 * ndtri((1 + confidence_level) / 2):
        return replace(found, notes=[*found.notes, PEEKING])
    return found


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
    estimates: _GapEstimates, contenders: Bools, margin: float, confidence_level: float
) -> Verdict:
    """An undecided verdict with a forecast of the votes, or the clusters, that it needs."""
    rating, names = estimates.rating, estimates.names(contenders)
    rivals = np.setdiff1d(np.flatnonzero(contenders), [rating.argmax()])
    if margin == 0 and rating.max() - rating[rivals].max() < 1e-3:
        reason = "the leaders are level, and a margin of 0 allows no draw."
        return _undecided(reason, names, code="level_with_no_margin")
    needed = growth_needed(
        rating, rivals, estimates.covariance, estimates.gaps, margin, confidence_level
    )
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
