"""Suspect voters: outliers that ordinary variation between voters does not explain.

The tests of choices use only votes with a winner. Random clicking is far less agreement with the
ratings than expected, with no favourites of the voter's own. LLM judges are not timed.
"""

import numpy as np
import pandas as pd

from ratings._audit.finding import Finding, needs_columns
from ratings._audit.voter_tests import (
    VoterTest,
    boosting_test,
    decisive_votes,
    one_side_test,
    random_clicks_test,
    speed_test,
)
from ratings._data.columns import as_floats, by_llm_judge, check_frame, column, sides_recorded
from ratings._data.encode import TIE, encode
from ratings._data.options import check_inference
from ratings._note import Note
from ratings._scale import Floats
from ratings._text import counted, listed

NAME = "suspect voters"
COLUMNS = ("voter", "reason", "votes", "detail", "p_value")
FEWEST_VOTES = 5


def suspect_voters(votes: pd.DataFrame, *, confidence_level: float = 0.95) -> Finding:
    """Look for voters who pick one side, click at random or too fast, or boost one model.

    The evidence has a row per flagged voter and reason. Its ``p_value`` is adjusted for all the
    voters, models and reasons tried.
    """
    check_frame(votes)
    check_inference(votes, None, True, confidence_level, 0, None)
    if "voter" not in votes:
        reason = "A voter column would allow a check for suspect voters."
        return _not_checked(needs_columns(reason, "voter"))
    column(votes, "voter")
    encoded, _ = encode(votes, clusters=["voter"])
    voter = encoded.clusters["voter"]
    named = encoded.take(voter >= 0)
    cast = np.bincount(named.clusters["voter"], named.count).astype(np.float64)
    if not (cast >= FEWEST_VOTES).any():
        return _not_checked(
            Note(
                f"No id in the voter column has {FEWEST_VOTES} votes or more, too few for a "
                "pattern.",
                code="needs_votes_per_voter",
                minimum=FEWEST_VOTES,
            )
        )
    tests, skipped = [], []
    if (named.outcome < TIE).any():
        picks = decisive_votes(encoded)
        tests += [boosting_test(picks), random_clicks_test(picks)]
        if sides_recorded(votes):
            tests.append(one_side_test(picks))
        else:
            skipped.append("Sides were not checked: these votes do not record them.")
    else:
        skipped.append("Choices were not checked: no named voter picked a winner.")
    seconds = _seconds(votes)[named.row]
    timed = np.isfinite(seconds) & (seconds >= 0)
    if timed.any():
        tests.append(speed_test(named.take(timed), seconds[timed]))
    else:
        skipped.append("A seconds column for people's votes would allow a check of speed.")
    if not tests:
        return _not_checked(Note(" ".join(skipped), code="needs_winners_or_seconds"))
    if unnamed := encoded.count[voter < 0].sum():
        skipped.append(f"That leaves out {counted(unnamed, 'vote')} with no voter id.")
    evidence = _evidence(tests, 1 - confidence_level)
    codes = evidence["voter"].to_numpy(dtype=np.intp)
    row = np.zeros(len(cast), dtype=np.intp)
    row[named.clusters["voter"]] = named.row
    evidence["voter"] = votes["voter"].iloc[row[codes]].array
    evidence["votes"] = cast[codes].astype(np.int64)
    summary = _summary(evidence, cast, cast[np.unique(codes)], tests)
    status = "flagged" if len(evidence) else "clear"
    note = Note(
        " ".join([summary, *skipped]),
        code="suspect_voters",
        flagged=len(np.unique(codes)),
        voters=np.count_nonzero(cast),
        tests=[test.reason for test in tests],
    )
    return Finding(NAME, status, note, evidence)


def _not_checked(sentence: Note) -> Finding:
    return Finding(NAME, "not checked", sentence, pd.DataFrame(columns=list(COLUMNS)))


def _seconds(votes: pd.DataFrame) -> Floats:
    """How long each vote took, or NaN where unknown or where a model cast it."""
    if "seconds" not in votes:
        return np.full(len(votes), np.nan)
    return np.where(by_llm_judge(votes), np.nan, as_floats(column(votes, "seconds")))


def _evidence(tests: list[VoterTest], level: float) -> pd.DataFrame:
    """The significant tests: Benjamini-Hochberg within each reason, Bonferroni across them."""
    from scipy.stats import false_discovery_control  # late, as it is slow to import

    rows = []
    for test in tests:
        adjusted = false_discovery_control(test.p_value) * len(tests)
        rows += [
            (test.voter[at], test.reason, 0, test.detail(int(at)), adjusted[at])
            for at in np.flatnonzero(adjusted <= level)
        ]
    evidence = pd.DataFrame(rows, columns=list(COLUMNS)).astype({"p_value": float})
    # Picking one side is also unrelated to the models; the more exact reason is enough.
    sided = evidence["voter"][evidence["reason"] == "always picks one side"]
    repeated = (evidence["reason"] == "clicks at random") & evidence["voter"].isin(sided)
    return evidence[~repeated].sort_values("p_value", kind="stable", ignore_index=True)


def _summary(evidence: pd.DataFrame, cast: Floats, flagged: Floats, tests: list[VoterTest]) -> str:
    voters = counted(int(np.count_nonzero(cast)), "voter")
    if evidence.empty:
        return (
            f"Among {voters}, none stands out on these checks: "
            f"{listed(test.reason for test in tests)}. "
            f"The median voter cast {counted(np.median(cast[cast > 0]), 'vote')}; "
            "a pattern takes dozens to show."
        )
    reasons = ", ".join(f"{why}: {n:,}" for why, n in evidence["reason"].value_counts().items())
    return (
        f"{len(flagged):,} of {voters}, with {counted(flagged.sum(), 'vote')}, "
        f"{'stands' if len(flagged) == 1 else 'stand'} out ({reasons}). "
        "This is evidence, not proof: an honest minority is not a fault."
    )
