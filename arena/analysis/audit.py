"""An audit of a source's votes, for its operator or for visitors."""

from dataclasses import dataclass, replace
from threading import Lock

import pandas as pd

import ratings
from arena.analysis.board import Account
from arena.analysis.filters import Where, select
from arena.analysis.judges import judged_by, marked
from arena.analysis.metrics import one_metric
from arena.analysis.refusals import as_arena_errors
from arena.analysis.source import Source
from arena.config import Ranking
from arena.records import VoteSet
from ratings.internal import FLAGGED, Finding

WITHHELD = "(not shown: not a pool prompt)"


@dataclass(frozen=True)
class Audited:
    """Findings, flagged ones first, with all that a reader must be told beside them."""

    conclusion: str
    findings: tuple[Finding, ...]
    account: Account
    notes: tuple[str, ...]
    simulated: bool


def make_audit(source: Source, where: Where | None = None, *, public: bool = False) -> Audited:
    """Audit the matching votes. A ``public`` audit names no voter and quotes only the pool."""
    votes = one_metric(select(source.votes(), where or {}))
    account = Account.of(votes)
    if not account.counted:
        conclusion = f"{account.why_none}, so there is nothing to audit."
        return Audited(conclusion, (), account, votes.notes, votes.simulated)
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
    conclusion = marked(result.conclusion, judged_by(votes.frame))
    return Audited(conclusion, findings, account, notes, votes.simulated)


def _texts(source: Source) -> tuple[dict[str, str], frozenset[str]]:
    if not source.folder:
        return {}, frozenset()
    from arena.store.texts import prompt_texts  # late: a file needs no database library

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

    def __init__(self, source: Source) -> None:
        self._source = source
        self._lock = Lock()
        self._latest: tuple[VoteSet, Audited] | None = None

    def audit(self) -> Audited:
        with self._lock:
            votes = self._source.votes()
            if self._latest is None or self._latest[0] is not votes:
                self._latest = votes, make_audit(self._source, public=True)
            return self._latest[1]
