"""A test for drift: whether ratings differ between the early and the late votes.

Drift borrows the board's pooled variance of tastes. The biases and wrong answers do not, as how far
voters differ over models says nothing of sides, length or correctness.
"""

import numpy as np
import pandas as pd

from ratings._audit.context import AuditContext
from ratings._audit.finding import MIN_VOTES, Finding, checked, needs_columns, unchecked
from ratings._data.columns import column, read_times
from ratings._errors import RatingsError
from ratings._note import Note
from ratings._scale import POINTS, Bools, Ints
from ratings._text import listed

_NAME = "drift"


def drift(context: AuditContext) -> Finding:
    if "time" not in context.frame:
        return unchecked(_NAME, needs_columns("This check needs a time column.", "time"))
    try:
        moment, times = pd.factorize(read_times(column(context.frame, "time")), sort=True)
    except RatingsError as error:
        return unchecked(_NAME, error)
    rows = np.flatnonzero(moment >= 0)
    so_far = np.bincount(moment[rows], context.votes.count[rows], 1).cumsum()
    last_early = np.abs(so_far - so_far[-1] / 2).argmin()
    table = _shifts(context, rows, moment[rows] > last_early)
    if table.empty:
        reason = f"This check needs a model with {MIN_VOTES} early and {MIN_VOTES} late votes."
        return unchecked(_NAME, Note(reason, code="needs_early_and_late_votes", minimum=MIN_VOTES))
    late_after = pd.Timestamp(times[last_early]).isoformat()
    moved = table[(table["low"] > 0) | (table["high"] < 0)]
    if moved.empty:
        missed = ((table["high"] - table["low"]) / 2).median()
        sentence = Note(
            "No evidence that any model fares differently in the later half of the votes. "
            f"A shift of about {missed:.0f} points could have been missed.",
            code="no_drift",
            detectable=missed,
            late_after=late_after,
        )
        return checked(_NAME, False, sentence, table)
    moves = listed(f"{model} ({shift:+.0f} points)" for model, shift in moved.to_numpy()[:, :2])
    sentence = Note(
        f"Results shift in the later half of the votes for {moves}. "
        "The models, the prompts or the voters may have changed.",
        code="drift",
        models=moved["model"],
        late_after=late_after,
    )
    return checked(_NAME, True, sentence, table)


def _shifts(context: AuditContext, rows: Ints, late: Bools) -> pd.DataFrame:
    """Each model's late rating less its early one, by one Newton step with rivals held fixed."""
    votes, size = context.votes, len(context.votes.models)
    if not len(rows):
        return pd.DataFrame()
    model = np.concatenate([votes.a[rows], votes.b[rows]])
    residual = (votes.score - context.chance)[rows]
    residual, rows, late = np.concatenate([residual, -residual]), np.tile(rows, 2), np.tile(late, 2)
    count, cell = votes.count[rows], 2 * model + late
    weight = np.maximum(context.chance * (1 - context.chance), 1e-9)[rows]
    information = np.maximum(np.bincount(cell, count * weight, 2 * size), 1e-9)
    step = np.bincount(cell, count * residual, 2 * size) / information
    lever = np.where(late, 1, -1) / information[cell]
    errors = context.errors(
        rows,
        model,
        lever * (residual - weight * step[cell]),
        (1 / information).reshape(size, 2).sum(axis=1),
        slopes=lever * weight,
    )
    met = np.bincount(cell, count, 2 * size).reshape(size, 2).astype(int)
    enough = met.min(axis=1) >= MIN_VOTES
    margin = POINTS * errors.margin(1 - (1 - context.level) / max(enough.sum(), 1))
    shift = POINTS * (step[1::2] - step[::2])
    table = pd.DataFrame(
        {
            "model": votes.models,
            "shift": shift,
            "low": shift - margin,
            "high": shift + margin,
            "early_votes": met[:, 0],
            "late_votes": met[:, 1],
        }
    )
    order = np.argsort(-np.abs(shift) / margin, kind="stable")
    return table.take(order[enough[order]]).reset_index(drop=True)
