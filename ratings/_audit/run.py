"""``audit``, which runs every check, and its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ratings._audit.accuracy import accuracy
from ratings._audit.biases import position_bias, style_biases
from ratings._audit.bursts import voter_burst
from ratings._audit.context import AuditContext
from ratings._audit.cycles import cycles
from ratings._audit.drift import drift
from ratings._audit.duplicates import duplicate_prompts
from ratings._audit.finding import Finding
from ratings._audit.fragility import fragility
from ratings._audit.prompts import prompt_coverage, prompt_mix
from ratings._audit.voters import suspect_voters
from ratings._bradley_terry import bradley_terry
from ratings._data.columns import check_frame
from ratings._data.encode import encode
from ratings._data.options import boolean, check_inference
from ratings._errors import RatingsError, invalid_option
from ratings._note import Note
from ratings._notebook import as_html
from ratings._text import counted, listed, printable

_TESTS = 5  # position, length, formatting, cycles and drift share one alpha (Bonferroni)
_ORDER = ("flagged", "clear", "not checked")


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What ``audit`` found.

    Attributes:
        findings: By name, flagged ones first. Each has a ``name``, a ``status`` ("flagged",
            "clear" or "not checked"), a plain ``sentence`` and a table of ``evidence``.
        notes: Cautions to show wherever the findings are shown.
    """

    findings: dict[str, Finding]
    notes: list[Note]

    @property
    def conclusion(self) -> Note:
        """Which checks were flagged, and how many could not be made."""
        made = [item for item in self.findings.values() if item.status != "not checked"]
        flagged = [item.name for item in made if item.status == "flagged"]
        if not made:
            return Note("No check could be made on these votes.", code="nothing_checked")
        verb = "is" if len(flagged) == 1 else "are"
        found = (
            f"{len(flagged)} of {counted(len(made), 'check')} {verb} flagged: {listed(flagged, 6)}."
            if flagged
            else f"Nothing is flagged in {counted(len(made), 'check')}."
        )
        skipped = len(self.findings) - len(made)
        sentence = f"{found} Another {skipped} could not be made." if skipped else found
        return Note(
            sentence, code="audit_summary", flagged=flagged, checked=len(made), skipped=skipped
        )

    def _paragraphs(self) -> list[str]:
        found = [f"[{item.status}] {item.name}: {item.sentence}" for item in self.findings.values()]
        return [self.conclusion, *found, *(f"Note: {note}" for note in self.notes)]

    def __repr__(self) -> str:
        return "\n\n".join(map(printable, self._paragraphs()))

    def _repr_html_(self) -> str:
        found = [
            f"{f.name.capitalize()} ({f.status}). {f.sentence}" for f in self.findings.values()
        ]
        return as_html(self.conclusion, found, self.notes)


def audit(
    votes: pd.DataFrame,
    *,
    prompts: Mapping[Any, str] | None = None,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
    open_access: bool = True,
) -> Audit:
    """Check how far a ranking of these votes can be trusted.

    A check that lacks a column or enough votes says so, and the others still run.

    Args:
        votes: As for ``bradley_terry``. More is checked with ``voter``, ``prompt``, ``category``,
            ``time``, ``seconds``, ``correct_a`` and ``correct_b``, and the responses or their
            style counts.
        prompts: The text of each prompt id. Not needed if ``prompt`` holds the text itself.
        confidence_level: The tests for bias, cycles and drift hold at this level together.
        n_resamples: Resamples in each bootstrap.
        rng: A seed or a generator.
        open_access: Whether one person could vote under many ids. If not, the check for a burst
            of new voters is left out.

    Raises:
        RatingsError: The votes or an option cannot be used.
    """
    check_frame(votes)
    inference = check_inference(votes, "auto", True, confidence_level, n_resamples, rng)
    open_access = boolean(open_access, "open_access")
    if not n_resamples:
        raise RatingsError(
            "An audit needs intervals.",
            code="audit_needs_intervals",
            advice="Set n_resamples to 2 or more, such as 1000.",
        )
    if prompts is not None and not isinstance(prompts, Mapping | pd.Series):
        raise invalid_option(
            "prompts",
            type(prompts).__name__,
            f"prompts must map each prompt id to its text, not be a {type(prompts).__name__}.",
        )
    seed = int(inference.rng.integers(2**32)) if inference.seed is None else inference.seed
    board = bradley_terry(
        votes, confidence_level=confidence_level, n_resamples=n_resamples, rng=seed
    )
    encoded, _ = encode(votes, clusters=inference.cluster)
    frame = votes if len(encoded.row) == len(votes) else votes.iloc[encoded.row]
    context = AuditContext(
        frame, encoded, board, 1 - (1 - confidence_level) / _TESTS, n_resamples, seed
    )
    voters = suspect_voters(frame, confidence_level=confidence_level)
    bursts = [voter_burst(frame, confidence_level=confidence_level)] if open_access else []
    named = (voter for found in (voters, *bursts) for voter in found.evidence.get("voter", ()))
    suspects = list(dict.fromkeys(named))
    findings = [
        *bursts,
        position_bias(context),
        *style_biases(context),
        cycles(context),
        *accuracy(context),
        prompt_mix(context),
        duplicate_prompts(context, prompts),
        prompt_coverage(context),
        voters,
        *fragility(frame, suspects),
        drift(context),
    ]
    findings.sort(key=lambda finding: _ORDER.index(finding.status))
    caution = Note(
        "A clear check found no evidence of a problem. With few votes it can miss one.",
        code="clear_is_not_proof",
    )
    # Advice on narrowing the board's intervals names options that an audit does not have.
    notes = [note for note in board.notes if note.code not in ("few_clusters", "few_votes")]
    return Audit({finding.name: finding for finding in findings}, [*notes, caution])
