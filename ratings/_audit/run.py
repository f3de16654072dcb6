"""Run every check."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ratings._audit.accuracy import accuracy
from ratings._audit.biases import position_bias, style_biases
from ratings._audit.cycles import cycles
from ratings._audit.drift import drift
from ratings._audit.duplicates import duplicate_prompts
from ratings._audit.fragility import fragility
from ratings._audit.prompts import prompt_coverage, prompt_mix
from ratings._audit.result import Audit
from ratings._audit.study import Study
from ratings._audit.voters import suspect_voters
from ratings._bradley_terry import bradley_terry
from ratings._encode import encode
from ratings._errors import RatingsError
from ratings._note import Note
from ratings._validate import check_frame, check_inference

_TESTS = 5  # position, length, formatting, cycles and drift share one allowance for false alarms
_ORDER = ("flagged", "clear", "not checked")


def audit(
    votes: pd.DataFrame,
    *,
    prompts: Mapping[Any, str] | None = None,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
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

    Raises:
        RatingsError: The votes or an option cannot be used.
    """
    check_frame(votes)
    inference = check_inference(votes, "auto", True, confidence_level, n_resamples, rng)
    if not n_resamples:
        raise RatingsError(
            "An audit needs intervals.",
            code="audit_needs_intervals",
            advice="Set n_resamples to 2 or more, such as 1000.",
        )
    if prompts is not None and not isinstance(prompts, Mapping | pd.Series):
        raise RatingsError(
            f"prompts must map each prompt id to its text, not be a {type(prompts).__name__}.",
            code="invalid_option",
            option="prompts",
            given=type(prompts).__name__,
        )
    seed = int(inference.rng.integers(2**32)) if inference.seed is None else inference.seed
    board = bradley_terry(
        votes, confidence_level=confidence_level, n_resamples=n_resamples, rng=seed
    )
    encoded, _ = encode(votes, clusters=inference.cluster)
    frame = votes if len(encoded.row) == len(votes) else votes.iloc[encoded.row]
    study = Study(frame, encoded, board, 1 - (1 - confidence_level) / _TESTS, n_resamples, seed)
    voters = suspect_voters(frame, confidence_level=confidence_level, rng=inference.rng)
    suspects = list(dict.fromkeys(voters.evidence.get("voter", ())))
    findings = [
        position_bias(study),
        *style_biases(study),
        cycles(study),
        *accuracy(study),
        prompt_mix(study),
        duplicate_prompts(study, prompts),
        prompt_coverage(study),
        voters,
        *fragility(frame, suspects, confidence_level=confidence_level, rng=inference.rng),
        drift(study),
    ]
    findings.sort(key=lambda finding: _ORDER.index(finding.status))
    caution = Note(
        "A clear check found no evidence of a problem. With few votes it can miss one.",
        code="clear_is_not_proof",
    )
    # Advice on narrowing the board's intervals names options that an audit does not have.
    notes = [note for note in board.notes if note.code not in ("few_clusters", "few_votes")]
    return Audit({finding.name: finding for finding in findings}, [*notes, caution])
