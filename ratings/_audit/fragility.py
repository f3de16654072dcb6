"""Sensitivity of first place to removing votes, voters or ties, and to style control."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from ratings._audit.finding import Finding, needs_columns, unchecked
from ratings._audit.fragility_search import TIE_TOLERANCE, Removal, RemovalSearch, kinds_of_vote
from ratings._data.columns import check_frame, column, column_names
from ratings._data.encode import TIE, Votes, encode
from ratings._errors import RatingsError
from ratings._likelihood.fit import Fit, pooled_fit
from ratings._note import Note
from ratings._scale import CENTRE, POINTS, Floats, Ints
from ratings._style import style_features
from ratings._text import counted, listed

VOTES, VOTERS = "fragility to votes", "fragility to voters"
STYLE, TIES = "first place under style control", "first place without ties"
WITHOUT_FLAGGED_VOTERS = "first place without flagged voters"
FEW = 0.05  # of the votes, or the voters, that the leader met
INFLATION = 10  # of a gap's variance by the controls: the usual mark of collinearity


@dataclass(frozen=True)
class _Baseline:
    """The fit to compare with, made to the votes collapsed by kind, and its leader."""

    frame: pd.DataFrame
    votes: Votes
    kind: Ints
    fit: Fit
    leader: int

    @property
    def name(self) -> str:
        return str(self.votes.models[self.leader])


def fragility(votes: pd.DataFrame, flagged_voters: Iterable[Hashable] = ()) -> list[Finding]:
    """Five findings on first place: votes and voters to remove, style, ties and flagged voters."""
    check_frame(votes)
    clusters = column_names(votes, ["voter"] if "voter" in votes else [], "cluster")
    encoded, _ = encode(votes, clusters=clusters)
    kinds, kind = kinds_of_vote(encoded)
    fit = pooled_fit(kinds)
    strength = np.where(fit.component == 0, fit.params, -np.inf)
    level = encoded.models[strength >= strength.max() - TIE_TOLERANCE]
    if len(level) > 1:
        sentence = Note(
            f"{listed(level)} share first place, so there is no lead to lose.",
            code="first_place_shared",
            models=level,
        )
        return [
            _no_evidence(name, "flagged" if name == VOTES else "not checked", sentence)
            for name in (VOTES, VOTERS, STYLE, TIES, WITHOUT_FLAGGED_VOTERS)
        ]
    baseline = _Baseline(votes, encoded, kind, fit, int(strength.argmax()))
    findings = [
        _fewest_votes(baseline),
        _fewest_voters(baseline),
        _with_style(baseline),
        _without_ties(baseline),
        _without_flagged(baseline, list(flagged_voters)),
    ]
    if not fit.component.any():
        return findings
    scope = "This concerns only the largest set of models that votes link."
    return [
        found
        if found.status == "not checked"
        else replace(found, sentence=found.sentence.followed_by(scope, largest_group_only=True))
        for found in findings
    ]


def _no_evidence(name: str, status: str, sentence: Note) -> Finding:
    return Finding(name, status, sentence, pd.DataFrame())


def _fewest_votes(baseline: _Baseline) -> Finding:
    kinds = baseline.fit.votes
    units = sparse.csr_array(sparse.identity(len(kinds.count), dtype=np.float64))
    search = RemovalSearch(baseline.fit, baseline.leader, units, kinds.count)
    removal = search.fewest()
    if removal is None:
        return _none_found(VOTES, baseline, "vote")
    gone = kinds.take(removal.taken > 0)
    evidence = pd.DataFrame(
        {
            "model_a": kinds.models[gone.a],
            "model_b": kinds.models[gone.b],
            "winner": np.where(gone.outcome == TIE, "tie or both_bad", "model_a"),
            "votes": removal.taken[gone.row].astype(np.int64),
        }
    )
    return _removal_found(VOTES, "vote", search, removal, evidence)


def _fewest_voters(baseline: _Baseline) -> Finding:
    voter = baseline.votes.clusters.get("voter")
    if voter is None or (voter < 0).all():
        reason = needs_columns("A voter column would allow removing whole voters.", "voter")
        return unchecked(VOTERS, reason)
    named = voter >= 0
    _, first, voter = np.unique(voter[named], return_index=True, return_inverse=True)
    if len(first) == 1 and named.all():
        sentence = "One voter cast every vote, and alone decides first place."
        return _no_evidence(VOTERS, "flagged", Note(sentence, code="single_voter"))
    shape = (len(first), len(baseline.fit.votes.count))
    units = sparse.csr_array(
        (baseline.votes.count[named], (voter, baseline.kind[named])), shape=shape
    )
    search = RemovalSearch(baseline.fit, baseline.leader, units, np.ones(len(first)))
    removal = search.fewest()
    if removal is None:
        return _none_found(VOTERS, baseline, "voter")
    gone = removal.taken > 0
    evidence = pd.DataFrame(
        {
            "voter": baseline.frame["voter"].iloc[baseline.votes.row[named][first[gone]]].array,
            "votes": units.sum(axis=1)[gone].astype(np.int64),
        }
    )
    return _removal_found(VOTERS, "voter", search, removal, evidence)


def _none_found(name: str, baseline: _Baseline, unit: str) -> Finding:
    sentence = (
        f"The search found no {unit}s whose removal puts another model ahead of {baseline.name}."
    )
    return _no_evidence(
        name, "clear", Note(sentence, code="no_removal_found", unit=unit, leader=baseline.name)
    )


def _removal_found(
    name: str, unit: str, search: RemovalSearch, removal: Removal, evidence: pd.DataFrame
) -> Finding:
    kinds, number = search.fit.votes, removal.taken.sum()
    shown = ((kinds.a == search.leader) | (kinds.b == search.leader)).astype(float)
    met = search.supply[search.units @ shown > 0].sum()
    leader, threshold = kinds.models[search.leader], max(1, int(FEW * met))
    sentence = Note(
        f"Removing {number:,.0f} of {counted(search.supply.sum(), unit)} puts "
        f"{kinds.models[removal.first]} first in place of {leader}, which was judged "
        f"{'in' if unit == 'vote' else 'by'} {met:,.0f} of them. That is the fewest found, "
        f"confirmed by refitting{'' if number == 1 else '; a smaller set may exist'}. "
        f"The check is flagged at {threshold:,} or fewer: {FEW:.0%} of those {met:,.0f}"
        f"{'' if FEW * met >= 1 else ', but at least one'}.",
        code="removal_changes_leader",
        unit=unit,
        removed=int(number),
        threshold=threshold,
        total=int(search.supply.sum()),
        leader=str(leader),
        rival=str(kinds.models[removal.first]),
    )
    evidence = evidence.sort_values("votes", ascending=False, kind="stable", ignore_index=True)
    return Finding(name, "flagged" if number <= threshold else "clear", sentence, evidence)


def _with_style(baseline: _Baseline) -> Finding:
    try:
        features = style_features(baseline.frame).dropna(axis=1, how="all")
    except RatingsError as error:
        return unchecked(STYLE, error)
    controls = {name: features[name].to_numpy()[baseline.votes.row] for name in features.columns}
    known = features.notna().all(axis=1).to_numpy()[baseline.votes.row]
    if not controls or not known.any():
        sentence = "Texts in response_a and response_b would allow style control; no vote has both."
        return unchecked(STYLE, needs_columns(sentence, "response_a", "response_b"))
    styled = replace(baseline.votes, controls=controls, clusters={})
    fit = pooled_fit(styled if known.all() else styled.take(known))
    if not fit.cells.features:
        sentence = "Style cannot be controlled: it never varies, or only with the model."
        return unchecked(STYLE, Note(sentence, code="style_does_not_vary"))
    if (rival := _confounded_rival(fit, baseline.leader)) is not None:
        models = [baseline.name, str(fit.votes.models[rival])]
        sentence = (
            f"Style cannot be told apart from the model: it differs between {listed(models)} and "
            "barely varies within each, so these votes cannot say which would lead at equal style."
        )
        return unchecked(STYLE, Note(sentence, code="style_follows_model", models=models))
    change = f"With {listed(fit.cells.features)} held level"
    if not known.all():
        change += (
            f" in the {counted(baseline.votes.count[known].sum(), 'vote')} whose style is known"
        )
    return _compare_leader(STYLE, baseline, fit, change)


def _confounded_rival(fit: Fit, leader: int) -> int | None:
    """The leader's best rival, if the controls all but fix who is who and leave their gap unknown.

    Very many votes can measure a gap in spite of that, so one of three standard errors stands.
    """
    rivals = np.flatnonzero(fit.component == fit.component[leader])
    rivals = rivals[rivals != leader]
    if not len(rivals):
        return None
    rival, design = int(rivals[fit.params[rivals].argmax()]), fit.cells.design
    gap, models = np.zeros(design.n_params), slice(design.n_models)
    gap[[leader, rival]] = 1, -1
    gram = design.gram(fit.cells.sum(fit.votes.count)) + design.null_space(fit.component)
    controlled = gap @ np.linalg.solve(gram, gap)
    plain = gap[models] @ np.linalg.solve(gram[models, models], gap[models])
    if controlled <= INFLATION * plain:
        return None
    return None if (gap @ fit.params) ** 2 > 9 * (gap @ fit.inverse_hessian @ gap) else rival


def _without_ties(baseline: _Baseline) -> Finding:
    kinds = baseline.fit.votes
    tied = kinds.count * (kinds.outcome == TIE)
    if not tied.any():
        sentence = f"There are no ties to drop, so {baseline.name} stays first."
        return _no_evidence(TIES, "clear", Note(sentence, code="no_ties", leader=baseline.name))
    return _without(TIES, baseline, tied, f"Without {counted(tied.sum(), 'tied or both-bad vote')}")


def _without_flagged(baseline: _Baseline, voters: list[Hashable]) -> Finding:
    if (baseline.votes.clusters.get("voter", np.array([-1])) < 0).all():
        reason = needs_columns("A voter column would allow dropping flagged voters.", "voter")
        return unchecked(WITHOUT_FLAGGED_VOTERS, reason)
    if not voters:
        sentence = f"No voter was flagged, so {baseline.name} stays first."
        return _no_evidence(
            WITHOUT_FLAGGED_VOTERS,
            "clear",
            Note(sentence, code="no_flagged_voters", leader=baseline.name),
        )
    theirs = column(baseline.frame, "voter").isin(voters).to_numpy()[baseline.votes.row]
    gone = np.bincount(baseline.kind, baseline.votes.count * theirs).astype(np.float64)
    change = (
        f"Without the {counted(gone.sum(), 'vote')} of {counted(len(set(voters)), 'flagged voter')}"
    )
    return _without(WITHOUT_FLAGGED_VOTERS, baseline, gone, change)


def _without(name: str, baseline: _Baseline, gone: Floats, change: str) -> Finding:
    left = baseline.fit.votes.count - gone
    if not left.any():
        sentence = f"{change}, nothing is left to rank."
        return _no_evidence(name, "flagged", Note(sentence, code="no_votes_left"))
    kept = replace(baseline.fit.votes, count=left).take(left > 0)
    return _compare_leader(name, baseline, pooled_fit(kept), change)


def _compare_leader(name: str, baseline: _Baseline, fit: Fit, change: str) -> Finding:
    """Compare first place in another fit, among the models still linked to the leader."""
    models, leader = baseline.votes.models, baseline.leader
    linked = np.flatnonzero(fit.component == fit.component[leader])
    rivals = linked[linked != leader]
    if not len(rivals):
        sentence = f"{change}, {baseline.name} has no votes left."
        return _no_evidence(
            name, "flagged", Note(sentence, code="leader_has_no_votes", leader=baseline.name)
        )
    rival = rivals[fit.params[rivals].argmax()]
    lead = fit.params[leader] - fit.params[rival]
    points = f"{POINTS * abs(lead):,.1f} points"
    if lead > TIE_TOLERANCE:
        code, outcome = (
            "leader_stays",
            f"{baseline.name} stays first, {points} ahead of {models[rival]}",
        )
    elif lead < -TIE_TOLERANCE:
        code = "leader_changes"
        outcome = f"{models[rival]} takes first place, {points} ahead of {baseline.name}"
    else:
        code, outcome = "leader_draws", f"{models[rival]} draws level with {baseline.name}"
    if lost := int(np.count_nonzero(baseline.fit.component == 0)) - len(linked):
        outcome += f"; {counted(lost, 'model')} can no longer be compared with it"
    before = baseline.fit.params[linked]
    evidence = pd.DataFrame(
        {
            "model": models[linked],
            "rating_before": CENTRE + POINTS * before,
            "rating_after": CENTRE + POINTS * (fit.params[linked] + before.mean()),
        }
    ).sort_values("rating_after", ascending=False, kind="stable", ignore_index=True)
    rule = " The check is flagged only if the lead is lost." if lead > TIE_TOLERANCE else ""
    note = Note(
        f"{change}, {outcome}.{rule}",
        code=code,
        leader=baseline.name,
        rival=str(models[rival]),
        lead=POINTS * lead,
    )
    return Finding(name, "clear" if lead > TIE_TOLERANCE else "flagged", note, evidence)
