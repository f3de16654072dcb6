"""How little it takes to change first place."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from ratings._audit.finding import Finding
from ratings._audit.fragility_search import LEVEL, Removal, Search, kinds_of_vote
from ratings._audit.study import needs_columns, unchecked
from ratings._encode import TIE, Votes, encode
from ratings._errors import RatingsError
from ratings._fit import Fit, pooled_fit
from ratings._note import Note
from ratings._scale import CENTRE, POINTS, Floats, Ints
from ratings._style import style_features
from ratings._validate import check_frame, check_inference, column
from ratings._words import counted, listed

VOTES, VOTERS = "fragility to votes", "fragility to voters"
STYLE, TIES = "first place under style control", "first place without ties"
FLAGGED = "first place without flagged voters"
FEW = 0.05  # of the votes, or the voters, that the leader met


@dataclass(frozen=True)
class _Race:
    """The plain fit, made to the kinds of vote, and its leader."""

    frame: pd.DataFrame
    votes: Votes
    kind: Ints
    fit: Fit
    leader: int

    @property
    def name(self) -> str:
        return str(self.votes.models[self.leader])


def fragility(
    votes: pd.DataFrame,
    flagged_voters: Iterable[Hashable] = (),
    *,
    confidence_level: float = 0.95,
    rng: int | np.random.Generator | None = 0,
) -> list[Finding]:
    """Five findings on first place: votes and voters to remove, style, ties and flagged voters.

    All are about the ratings themselves, so ``confidence_level`` and ``rng`` do not affect them.
    """
    check_frame(votes)
    clusters = ["voter"] if "voter" in votes else []
    check_inference(votes, clusters, True, confidence_level, 0, rng)
    encoded, _ = encode(votes, clusters=clusters)
    kinds, kind = kinds_of_vote(encoded)
    fit = pooled_fit(kinds)
    strength = np.where(fit.component == 0, fit.params, -np.inf)
    level = encoded.models[strength >= strength.max() - LEVEL]
    if len(level) > 1:
        sentence = Note(
            f"{listed(level)} share first place, so there is no lead to lose.",
            code="first_place_shared",
            models=level,
        )
        return [
            _bare(name, "flagged" if name == VOTES else "not checked", sentence)
            for name in (VOTES, VOTERS, STYLE, TIES, FLAGGED)
        ]
    race = _Race(votes, encoded, kind, fit, int(strength.argmax()))
    findings = [
        _fewest_votes(race),
        _fewest_voters(race),
        _with_style(race),
        _without_ties(race),
        _without_flagged(race, list(flagged_voters)),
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


def _bare(name: str, status: str, sentence: Note) -> Finding:
    return Finding(name, status, sentence, pd.DataFrame())


def _fewest_votes(race: _Race) -> Finding:
    kinds = race.fit.votes
    units = sparse.csr_array(sparse.identity(len(kinds.count), dtype=np.float64))
    search = Search(race.fit, race.leader, units, kinds.count)
    removal = search.fewest()
    if removal is None:
        return _none_found(VOTES, race, "vote")
    gone = kinds.take(removal.taken > 0)
    evidence = pd.DataFrame(
        {
            "model_a": kinds.models[gone.a],
            "model_b": kinds.models[gone.b],
            "winner": np.where(gone.outcome == TIE, "tie or both_bad", "model_a"),
            "votes": removal.taken[gone.row].astype(np.int64),
        }
    )
    return _removed(VOTES, "vote", search, removal, evidence)


def _fewest_voters(race: _Race) -> Finding:
    voter = race.votes.clusters.get("voter")
    if voter is None or (voter < 0).all():
        reason = needs_columns("A voter column would allow removing whole voters.", "voter")
        return unchecked(VOTERS, reason)
    named = voter >= 0
    _, first, voter = np.unique(voter[named], return_index=True, return_inverse=True)
    if len(first) == 1 and named.all():
        sentence = "One voter cast every vote, and alone decides first place."
        return _bare(VOTERS, "flagged", Note(sentence, code="single_voter"))
    shape = (len(first), len(race.fit.votes.count))
    units = sparse.csr_array((race.votes.count[named], (voter, race.kind[named])), shape=shape)
    search = Search(race.fit, race.leader, units, np.ones(len(first)))
    removal = search.fewest()
    if removal is None:
        return _none_found(VOTERS, race, "voter")
    gone = removal.taken > 0
    evidence = pd.DataFrame(
        {
            "voter": race.frame["voter"].iloc[race.votes.row[named][first[gone]]].array,
            "votes": units.sum(axis=1)[gone].astype(np.int64),
        }
    )
    return _removed(VOTERS, "voter", search, removal, evidence)


def _none_found(name: str, race: _Race, unit: str) -> Finding:
    sentence = f"The search found no {unit}s whose removal puts another model ahead of {race.name}."
    return _bare(
        name, "clear", Note(sentence, code="no_removal_found", unit=unit, leader=race.name)
    )


def _removed(
    name: str, unit: str, search: Search, removal: Removal, evidence: pd.DataFrame
) -> Finding:
    kinds, number = search.fit.votes, removal.taken.sum()
    shown = ((kinds.a == search.leader) | (kinds.b == search.leader)).astype(float)
    met = search.supply[search.units @ shown > 0].sum()
    leader = kinds.models[search.leader]
    sentence = Note(
        f"Removing {number:,.0f} of {counted(search.supply.sum(), unit)} puts "
        f"{kinds.models[removal.first]} first in place of {leader}, which was judged "
        f"{'in' if unit == 'vote' else 'by'} {met:,.0f} of them. That is the fewest found, "
        f"confirmed by refitting{'' if number == 1 else '; a smaller set may exist'}.",
        code="removal_changes_leader",
        unit=unit,
        removed=int(number),
        total=int(search.supply.sum()),
        leader=str(leader),
        rival=str(kinds.models[removal.first]),
    )
    evidence = evidence.sort_values("votes", ascending=False, kind="stable", ignore_index=True)
    return Finding(name, "flagged" if number <= max(1, FEW * met) else "clear", sentence, evidence)


def _with_style(race: _Race) -> Finding:
    try:
        features = style_features(race.frame).dropna(axis=1, how="all")
    except RatingsError as error:
        return unchecked(STYLE, error)
    controls = {name: features[name].to_numpy()[race.votes.row] for name in features.columns}
    known = features.notna().all(axis=1).to_numpy()[race.votes.row]
    if not controls or not known.any():
        sentence = "Texts in response_a and response_b would allow style control; no vote has both."
        return unchecked(STYLE, needs_columns(sentence, "response_a", "response_b"))
    styled = replace(race.votes, controls=controls, clusters={})
    fit = pooled_fit(styled if known.all() else styled.take(known))
    if not fit.cells.features:
        sentence = "Style cannot be controlled: it never varies, or only with the model."
        return unchecked(STYLE, Note(sentence, code="style_does_not_vary"))
    change = f"With {listed(fit.cells.features)} held level"
    if not known.all():
        change += f" in the {counted(race.votes.count[known].sum(), 'vote')} whose style is known"
    return _survives(STYLE, race, fit, change)


def _without_ties(race: _Race) -> Finding:
    kinds = race.fit.votes
    tied = kinds.count * (kinds.outcome == TIE)
    if not tied.any():
        sentence = f"There are no ties to drop, so {race.name} stays first."
        return _bare(TIES, "clear", Note(sentence, code="no_ties", leader=race.name))
    return _without(TIES, race, tied, f"Without {counted(tied.sum(), 'tied or both-bad vote')}")


def _without_flagged(race: _Race, voters: list[Hashable]) -> Finding:
    if (race.votes.clusters.get("voter", np.array([-1])) < 0).all():
        reason = needs_columns("A voter column would allow dropping flagged voters.", "voter")
        return unchecked(FLAGGED, reason)
    if not voters:
        sentence = f"No voter was flagged, so {race.name} stays first."
        return _bare(FLAGGED, "clear", Note(sentence, code="no_flagged_voters", leader=race.name))
    theirs = column(race.frame, "voter").isin(voters).to_numpy()[race.votes.row]
    gone = np.bincount(race.kind, race.votes.count * theirs).astype(np.float64)
    change = (
        f"Without the {counted(gone.sum(), 'vote')} of {counted(len(set(voters)), 'flagged voter')}"
    )
    return _without(FLAGGED, race, gone, change)


def _without(name: str, race: _Race, gone: Floats, change: str) -> Finding:
    left = race.fit.votes.count - gone
    if not left.any():
        sentence = f"{change}, nothing is left to rank."
        return _bare(name, "flagged", Note(sentence, code="no_votes_left"))
    kept = replace(race.fit.votes, count=left).take(left > 0)
    return _survives(name, race, pooled_fit(kept), change)


def _survives(name: str, race: _Race, fit: Fit, change: str) -> Finding:
    """Compare first place in another fit, among the models still linked to the leader."""
    models, leader = race.votes.models, race.leader
    linked = np.flatnonzero(fit.component == fit.component[leader])
    rivals = linked[linked != leader]
    if not len(rivals):
        sentence = f"{change}, {race.name} has no votes left."
        return _bare(name, "flagged", Note(sentence, code="leader_has_no_votes", leader=race.name))
    rival = rivals[fit.params[rivals].argmax()]
    lead = fit.params[leader] - fit.params[rival]
    points = f"{POINTS * abs(lead):,.1f} points"
    if lead > LEVEL:
        code, outcome = (
            "leader_stays",
            f"{race.name} stays first, {points} ahead of {models[rival]}",
        )
    elif lead < -LEVEL:
        code = "leader_changes"
        outcome = f"{models[rival]} takes first place, {points} ahead of {race.name}"
    else:
        code, outcome = "leader_draws", f"{models[rival]} draws level with {race.name}"
    if lost := int(np.count_nonzero(race.fit.component == 0)) - len(linked):
        outcome += f"; {counted(lost, 'model')} can no longer be compared with it"
    before = race.fit.params[linked]
    evidence = pd.DataFrame(
        {
            "model": models[linked],
            "rating_before": CENTRE + POINTS * before,
            "rating_after": CENTRE + POINTS * (fit.params[linked] + before.mean()),
        }
    ).sort_values("rating_after", ascending=False, kind="stable", ignore_index=True)
    note = Note(
        f"{change}, {outcome}.",
        code=code,
        leader=race.name,
        rival=str(models[rival]),
        lead=POINTS * lead,
    )
    return Finding(name, "clear" if lead > LEVEL else "flagged", note, evidence)
