"""The verdict: which model to pick, and whether that is settled, however often it is consulted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ratings._bradley_terry import FittedModel, fit_bradley_terry
from ratings._bursts import Burst, burst_near_the_top
from ratings._data.columns import row_counts
from ratings._data.options import bounded, is_number
from ratings._errors import RatingsError, invalid_option
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._note import Note
from ratings._scale import Ints
from ratings._sequential.boundary import Boundary
from ratings._sequential.cluster_support import ClusterSupport, cluster_supports
from ratings._sequential.gap_estimates import GapEstimates, gap_estimates
from ratings._sequential.result import Verdict
from ratings._sequential.sentences import forecast, lasting_obstacle, settled, undecided, with_pick
from ratings._text import counted, listed

PEEKING = Note(
    "If these are all the votes there will be, they settle it. While more may come, the verdict "
    "allows for being checked again and again, and so asks for more evidence.",
    code="peeking",
    advice="To say that they are all, set planned_votes to their number.",
)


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
    assist: str | None = None,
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
        cluster: As for ``bradley_terry``, like the six options after it.
        controls: Numeric columns to adjust for.
        position: Also fit an advantage for side A.
        weights: A column of relative weights.
        ties: ``"half"`` or ``"drop"``.
        graded: Use the strength of each win. ``margin`` is then on the graded scale.
        assist: The LLM judge that narrows people's intervals. Sizes count people's votes alone.
        confidence_level: One minus the chance of ever naming a wrong winner.

    Raises:
        RatingsError: The votes or an option cannot be used.
    """
    if not (is_number(margin) and margin >= 0):
        raise invalid_option(
            "margin", repr(margin), f"margin must be 0 or more points, such as 20, not {margin!r}."
        )
    if planned_votes is not None:
        planned_votes = int(bounded("planned_votes", planned_votes, 1, 10**15, whole=True))
    if isinstance(votes, pd.DataFrame) and len(votes) == 0:
        return undecided("there are no votes yet.", [], code="no_votes")
    try:
        model = fit_bradley_terry(
            votes,
            cluster=cluster,
            controls=controls,
            position=position,
            weights=weights,
            ties=ties,
            graded=graded,
            assist=assist,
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
        return replace(undecided(reason, models, code="only_ties"), pick=models[0])
    found = verdict_from_fit(model, float(margin), planned_votes)
    return replace(found, notes=[*model.sample_notes, *found.notes])


def verdict_from_fit(
    fitted: FittedModel,
    margin: float,
    planned_votes: int | None = None,
    *,
    files: Ints | None = None,
    open_access: bool = True,
) -> Verdict:
    """The verdict from a fit that has intervals, without the notes that its leaderboard shows.

    ``files`` says how the rows arrived, as in ``FittedModel.of_first``.
    Without ``open_access``, nobody could vote under many ids, so no burst is looked for.
    """
    found = _of_all_votes(fitted, margin, planned_votes, files)
    if not (open_access and (burst := burst_near_the_top(fitted))):
        return found
    try:
        rest = fitted.without(burst.rows)
    except RatingsError:
        return _despite(burst, found, None)
    if planned_votes == round(row_counts(fitted.frame).sum()):
        planned_votes = round(row_counts(rest.frame).sum())  # the study has ended without them too
    others = _of_all_votes(rest, margin, planned_votes, files)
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
    fitted: FittedModel, margin: float, planned_votes: int | None, files: Ints | None
) -> Verdict:
    """The verdict that takes every vote at face value.

    If the verdict for these voters alone is settled where that for people like them is not, the
    sentence says so, and holds its ``state`` and ``contenders`` in the value ``these_voters``.
    """
    so_far, level = round(row_counts(fitted.frame).sum()), fitted.inference.confidence_level
    now = gap_estimates(fitted, fitted.sandwich)
    at_plan = None
    if planned_votes and so_far > planned_votes:
        at_plan = fitted.of_first(planned_votes, files)
    if at_plan and _speaks_for_fewer(at_plan, now.cluster_supports):
        at_plan = None

    def decide(without: str = "") -> Verdict:
        estimates = gap_estimates(fitted, fitted.sandwich.without(without)) if without else now
        if planned_votes is None:
            return _open_verdict(estimates, margin, level)
        boundary = Boundary.final(level) if so_far == planned_votes else Boundary.interim(level)
        found = _planned_verdict(estimates, margin, boundary, planned_votes - so_far)
        if at_plan is None or found.state == "decided":
            return found
        earlier = gap_estimates(at_plan, at_plan.sandwich.without(without))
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


def _open_verdict(estimates: GapEstimates, margin: float, confidence_level: float) -> Verdict:
    """The verdict of a study with no planned size."""
    boundary = Boundary.unplanned(confidence_level)
    decision = estimates.decision(margin, boundary)
    found = (
        settled(estimates, decision, margin)
        or lasting_obstacle(estimates, decision.contenders)
        or forecast(estimates, decision.contenders, margin, boundary)
    )
    if (
        found.state == "undecided"
        and estimates.decision(0, Boundary.final(confidence_level)).decided
    ):
        found = replace(found, notes=[*found.notes, PEEKING])
    return with_pick(found, estimates, decision, margin)


def _planned_verdict(
    estimates: GapEstimates, margin: float, boundary: Boundary, votes_left: int
) -> Verdict:
    """The verdict of a planned study, which asks for no votes but those that are planned."""
    decision = estimates.decision(margin, boundary)
    found, names = settled(estimates, decision, margin), estimates.names(decision.contenders)
    if found is None and votes_left > 0:
        fact = f"Keep voting, {votes_left:,} more to the planned size."
        sentence = Note(fact, code="planned_votes_left", votes=votes_left)
        found = Verdict("undecided", sentence, contenders=names, votes_needed=votes_left)
    elif found is None:
        fact = f"Pick {names[0]}, but it is too close to call with {listed(names[1:])}."
        found = Verdict("undecided", Note(fact, code="ended_undecided"), contenders=names)
    if found.state == "undecided" and (
        obstacle := lasting_obstacle(estimates, decision.contenders)
    ):
        sentence = obstacle.sentence
        if votes_left <= 0 and (reason := sentence.values.get("reason")):
            fact = f"Pick {names[0]}, though it is not settled: {reason}"
            sentence = Note(fact, code=sentence.code, **sentence.values)
        found = replace(found, sentence=sentence, limit=obstacle.limit)
    return with_pick(found, estimates, decision, margin)
