"""The verdict's sentences: what is settled, what stands in the way, and what it would take."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from ratings._inference.covariance import MIN_MODEL_VOTES, StandardErrors
from ratings._leaderboard_text import FEW_CLUSTERS
from ratings._note import Note
from ratings._scale import POINTS, Bools
from ratings._sequential.boundary import Boundary
from ratings._sequential.gap_estimates import GapEstimates
from ratings._sequential.result import Verdict
from ratings._sequential.stopping_rule import StoppingDecision
from ratings._sequential.votes_needed import growth_needed, rounded_up
from ratings._text import counted, listed


def with_pick(
    found: Verdict, estimates: GapEstimates, decision: StoppingDecision, margin: float
) -> Verdict:
    pick, shortfall, notes = found.contenders[0], float(decision.shortfall), found.notes
    trusted = estimates.comparable[decision.leader].all()
    if found.state == "undecided" and trusted and shortfall < margin:
        fact = f"{pick} is the best or within {margin:g} points of it, which is the margin."
        notes = [*notes, Note(fact, code="shortfall_within_margin", margin=margin)]
    return replace(found, pick=pick, shortfall=shortfall, notes=notes)


def settled(estimates: GapEstimates, decision: StoppingDecision, margin: float) -> Verdict | None:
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


def _scope(estimates: GapEstimates) -> str:
    """The words that limit a verdict to its voters or prompts, where they are few."""
    few = [
        f"this {support.noun}" if support.number == 1 else f"these {support.number} {support.noun}s"
        for support in estimates.cluster_supports
        if support.is_fixed
    ]
    return f" for {listed(few)} alone" if few else ""


def lasting_obstacle(estimates: GapEstimates, contenders: Bools) -> Verdict | None:
    """An undecided verdict, if more votes of the same kind could never give another."""
    names = estimates.names(contenders)
    if (groups := estimates.fit.component.max() + 1) > 1:
        reason = f"the models fall into {groups} groups that have yet to meet."
        return undecided(reason, names, code="disconnected_models", groups=groups)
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
        return undecided(reason, names, code="rivals_not_met", leader=names[0], rivals=rivals)
    return None


def forecast(
    estimates: GapEstimates, contenders: Bools, margin: float, boundary: Boundary
) -> Verdict:
    """An undecided verdict with a forecast of the votes, or the clusters, that it needs."""
    rating, names = estimates.rating, estimates.names(contenders)
    rivals = np.setdiff1d(np.flatnonzero(contenders), [rating.argmax()])
    gaps = estimates.covariance.gaps(len(rating))  # finite even where only a prior orders a pair
    gaps = StandardErrors(np.minimum(estimates.gaps.se, POINTS * gaps.se), gaps.df)
    if margin == 0 and rating.max() - rating[rivals].max() < 1e-3:
        reason = "the leaders are level, and a margin of 0 allows no draw."
        return undecided(reason, names, code="level_with_no_margin")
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


def undecided(reason: str, contenders: list[Hashable], *, code: str, **values: Any) -> Verdict:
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
