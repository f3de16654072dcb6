"""An audit of a source's votes, for its operator or for visitors."""

from dataclasses import dataclass, replace
from threading import Lock

import pandas as pd

import ratings
from arena.analysis.fit import as_arena_errors
from arena.analysis.leaderboard import VoteCounts
from arena.analysis.query import Where, judged_by, label_if_llm_judged, one_metric, select
from arena.analysis.source import VoteSource
from arena.config import Ranking
from arena.store import listings
from arena.store.engine.database import Database
from arena.store.labels import pseudonyms
from arena.vote_set import VoteSet
from ratings.internal import FLAGGED, Finding, suspect_voters

WITHHELD = "(not shown: not a pool prompt)"


@dataclass(frozen=True)
class AuditResult:
    """Findings, flagged ones first, with all that a reader must be told beside them."""

    conclusion: str
    findings: tuple[Finding, ...]
    account: VoteCounts
    notes: tuple[str, ...]
    simulated: bool


def make_audit(
    source: VoteSource, where: Where | None = None, *, public: bool = False
) -> AuditResult:
    """Audit the matching votes. A ``public`` audit names no voter and quotes only the pool."""
    votes = one_metric(select(source.votes(), where or {}))
    account = VoteCounts.of(votes)
    if not account.counted:
        conclusion = f"{account.why_none}, so there is nothing to audit."
        return AuditResult(conclusion, (), account, votes.notes, votes.simulated)
    texts, pool = _texts(source)
    ranking = source.config.ranking
    with as_arena_errors():
        result = ratings.audit(
            votes.frame,
            prompts=texts or None,
            confidence_level=ranking.confidence,
            n_resamples=ranking.resamples or Ranking().resamples,
            rng=ranking.seed,
        )
    findings = tuple(_for_visitors(f, pool) if public else f for f in result.findings.values())
    notes = (*votes.notes, *result.notes)
    conclusion = label_if_llm_judged(result.conclusion, judged_by(votes.frame))
    return AuditResult(conclusion, findings, account, notes, votes.simulated)


def _texts(source: VoteSource) -> tuple[dict[str, str], frozenset[str]]:
    if not source.folder:
        return {}, frozenset()
    from arena.store.labels import prompt_texts  # late: a file needs no database library

    return prompt_texts(source.folder.db)


def _for_visitors(finding: Finding, pool: frozenset[str]) -> Finding:
    evidence = finding.evidence
    # The ratings with and without a flagged voter would show how that voter voted.
    if "voter" in evidence or finding.name == FLAGGED:
        return replace(finding, evidence=pd.DataFrame())
    for prefix in ("", "similar_"):
        ids, text = f"{prefix}prompt", f"{prefix}text"
        if ids in evidence:
            shown = evidence[text].where(evidence[ids].isin(pool), WITHHELD)
            evidence = evidence.drop(columns=ids).assign(**{text: shown})
    return replace(finding, evidence=evidence)


class AuditCache:
    """The public audit, made once until the votes change. Threads may share one."""

    def __init__(self, source: VoteSource) -> None:
        self._source = source
        self._lock = Lock()
        self._latest: tuple[VoteSet, AuditResult] | None = None

    def audit(self) -> AuditResult:
        with self._lock:
            votes = self._source.votes()
            if self._latest is None or self._latest[0] is not votes:
                self._latest = votes, make_audit(self._source, public=True)
            return self._latest[1]


Suspects = dict[int, list[str]]


class SuspectCache:
    """Found once until the votes change. Threads may share one."""

    def __init__(self, source: VoteSource, db: Database) -> None:
        self._source, self._db = source, db
        self._lock = Lock()
        self._latest: tuple[VoteSet, Suspects] | None = None

    def suspects(self) -> Suspects:
        """Why each of them stands out."""
        with self._lock:
            votes = self._source.votes()
            if self._latest is None or self._latest[0] is not votes:
                self._latest = votes, self._find(votes)
            return self._latest[1]

    def _find(self, votes: VoteSet) -> Suspects:
        if votes.frame.empty:
            return {}
        level = self._source.config.ranking.confidence
        evidence = suspect_voters(votes.frame, confidence_level=level).evidence
        if evidence.empty:
            return {}
        with self._db.read() as connection:
            stored = listings.voter_ids(connection)
        ids = {name: number for number, name in pseudonyms(self._db.signing_key, stored).items()}
        found: Suspects = {}
        for name, reason, detail in evidence[["voter", "reason", "detail"]].itertuples(index=False):
            found.setdefault(ids[name], []).append(f"{reason}: {detail}")
        return found
