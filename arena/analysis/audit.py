"""The audit of selected votes, for the operator or for readers, and its suspect voters."""

from dataclasses import dataclass, replace

import pandas as pd

import ratings
from arena.analysis.agreement import AgreementResult
from arena.analysis.anonymity import without_rare_values
from arena.analysis.fit import as_arena_errors, has_style
from arena.analysis.metrics import on_commonest_metric
from arena.analysis.query import VoteQuery, judged_by, label_if_llm_judged, select_votes
from arena.analysis.source import VoteSource
from arena.config import Ranking
from arena.errors import ArenaError
from arena.vote_set import MIN_VOTERS, VoteCounts, VoteSet, voter_columns
from ratings import Finding
from ratings.internal import VOTER_BURST, WITHOUT_FLAGGED_VOTERS, Note, suspect_voters, voter_burst

WITHHELD = "(not shown: not a pool prompt)"


@dataclass(frozen=True)
class AuditResult:
    """Findings, flagged ones first, with all that a reader must be told beside them."""

    conclusion: str
    findings: tuple[Finding, ...]
    counts: VoteCounts
    notes: tuple[Note, ...]
    simulated: bool
    agreement: AgreementResult | None = None
    """A section of the page and the report, where some items were seen twice."""


def audit_votes(votes: VoteSet, source: VoteSource, ranking: Ranking) -> AuditResult:
    """Audit votes from ``source``. A public audit names no voter, and quotes only the pool."""
    counts, ranking = votes.counts, ranking.with_intervals()
    if not counts.counted:
        conclusion = f"{counts.why_none}, so there is nothing to audit."
        return AuditResult(conclusion, (), counts, votes.notes, votes.simulated)
    texts, pool = source.prompt_texts()
    with as_arena_errors():
        result = ratings.audit(
            without_rare_values(votes),
            prompts=texts or None,
            confidence_level=ranking.confidence,
            n_resamples=ranking.resamples,
            rng=ranking.seed,
            open_access=votes.study.open_access,
        )
    if votes.public:
        shown = {name: _for_readers(one, votes, pool) for name, one in result.findings.items()}
        result = replace(result, findings=shown)
    findings = tuple(result.findings.values())
    if votes.has_media and not has_style(votes.frame):
        findings = tuple(map(_about_media, findings))
    conclusion = label_if_llm_judged(result.conclusion, judged_by(votes.frame))
    notes = tuple(dict.fromkeys([*votes.notes, *result.notes]))
    return AuditResult(conclusion, findings, counts, notes, votes.simulated)


def _about_media(finding: Finding) -> Finding:
    """A check that asks for the responses' texts would send the operator looking for some."""
    if finding.name not in ("length bias", "formatting bias", "first place under style control"):
        return finding
    said = Note("This check is for texts, and not for images or sounds.", code="not_for_media")
    return replace(finding, sentence=said)


def find_suspects(source: VoteSource) -> dict[int, list[str]]:
    """Why each suspect voter stands out, by their id in the database."""
    frame, found = _on_one_criterion(source).frame, dict[int, list[str]]()
    if frame.empty:
        return found
    evidence = suspect_voters(frame, confidence_level=source.config.ranking.confidence).evidence
    reasons = [(row.voter, f"{row.reason}: {row.detail}") for row in evidence.itertuples()]
    reasons += [(name, f"in a {VOTER_BURST}") for name in burst_voters(source)]
    ids = source.voter_ids() if reasons else {}
    for name, reason in reasons:
        found.setdefault(ids[str(name)], []).append(reason)
    return found


def burst_voters(source: VoteSource) -> list[str]:
    """The voters in the burst that the audit flags, if it flags one."""
    votes = _on_one_criterion(source)
    if votes.frame.empty or not votes.study.open_access:
        return []
    with as_arena_errors():
        finding = voter_burst(votes.frame, confidence_level=source.config.ranking.confidence)
    return list(finding.evidence.get("voter", ()))


def _on_one_criterion(source: VoteSource) -> VoteSet:
    """The leaderboard's votes, or where no criterion decides, those on the commonest."""
    try:
        return select_votes(source)
    except ArenaError:
        votes = select_votes(source, VoteQuery(every_metric=True))
        return replace(votes, frame=votes.frame[on_commonest_metric(votes.frame)])


def _for_readers(finding: Finding, votes: VoteSet, pool: frozenset[str]) -> Finding:
    evidence, people = finding.evidence, voter_columns(votes.frame)
    if late_after := finding.sentence.values.get("late_after"):
        times, split = votes.frame["time"], pd.to_datetime(late_after, utc=True)
        if votes.too_few(people[times <= split]) or votes.too_few(people[times > split]):
            said = f"This check needs {MIN_VOTERS} voters in each half of the votes."
            note = Note(said, code="too_few_voters")
            return replace(finding, status="not checked", sentence=note, evidence=pd.DataFrame())
    # The ratings with and without a flagged voter would show how that voter voted.
    if "voter" in evidence or finding.name == WITHOUT_FLAGGED_VOTERS:
        return replace(finding, evidence=pd.DataFrame())
    for prefix in ("", "similar_"):
        ids, text = f"{prefix}prompt", f"{prefix}text"
        if ids in evidence:
            shown = evidence[text].where(evidence[ids].isin(pool), WITHHELD)
            evidence = evidence.drop(columns=ids).assign(**{text: shown})
    return replace(finding, evidence=evidence)
