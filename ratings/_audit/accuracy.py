"""Preference against accuracy, where responses are marked right or wrong.

Accuracy counts a response once per prompt, however often it was shown, and is flagged when a
model's interval lies wholly above the leader's. Wrong answers are tested overall, when they are the
longer, and when they are not.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from ratings._audit.context import AuditContext
from ratings._audit.finding import Finding, checked, needs_columns, unchecked
from ratings._data.columns import as_floats, column, factorise, refuse_rows
from ratings._data.encode import A_WINS, TIE
from ratings._errors import RatingsError
from ratings._note import Note
from ratings._scale import Floats, Ints

_NAMES = ("accuracy", "wrong answers")
_TOLERATED = 0.25  # halfway from voters who never err to voters who guess


def accuracy(context: AuditContext) -> list[Finding]:
    if not {"correct_a", "correct_b"} <= set(context.frame.columns):
        reason = "This check needs responses marked right or wrong, in correct_a and correct_b."
        return [unchecked(name, needs_columns(reason, "correct_a", "correct_b")) for name in _NAMES]
    try:
        correct = np.array([_correctness(context.frame, f"correct_{side}") for side in "ab"])
    except RatingsError as error:
        return [unchecked(name, error) for name in _NAMES]
    length = np.array([_lengths(context.frame, side) for side in "ab"])
    return [_by_model(context, correct, length), _wrong_answers(context, correct, length)]


def _correctness(frame: pd.DataFrame, name: str) -> Floats:
    """1 for right, 0 for wrong and NaN for unmarked."""
    words = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "correct", "right"), 1.0)
    words |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "incorrect", "wrong"), 0.0)
    words |= dict.fromkeys(("", "na", "n/a", "nan", "none", "null"), np.nan)
    codes, distinct = factorise(column(frame, name))
    marks: Floats = np.array([*(words.get(str(v).strip().lower(), -1) for v in distinct), np.nan])
    fix = "Use true or false, or leave it empty."
    refuse_rows(frame[name], marks[codes] < 0, "an unknown value", fix, code="unknown_correctness")
    return marks[codes]


def _lengths(frame: pd.DataFrame, side: str) -> Floats:
    if f"length_{side}" in frame:
        return as_floats(frame[f"length_{side}"])
    if f"response_{side}" in frame:
        return as_floats(frame[f"response_{side}"].astype("str").str.strip().str.len())
    return np.full(len(frame), np.nan)


def _by_model(context: AuditContext, correct: Floats, length: Floats) -> Finding:
    table = _accuracies(context, correct, length)
    if len(table) < 2:
        return unchecked(
            _NAMES[0],
            Note("This check needs marked responses from two models.", code="needs_marked_models"),
        )
    first = table.iloc[0]
    rivals = table[table["component"] == first["component"]]
    best = rivals.iloc[int(rivals["accuracy"].argmax())]
    flagged = bool((rivals["low"] > first["high"]).any())
    marked = "" if first["model"] == context.board.table.index[0] else " with marked responses"
    sentence = (
        f"{first['model']}, the highest-rated model{marked}, is right in {first['accuracy']:.0%}"
    )
    if best["accuracy"] == first["accuracy"]:
        sentence += " of its responses, and no model is more accurate."
    else:
        sentence += f" of its responses, against {best['accuracy']:.0%} for {best['model']}"
        sentence += ". Preference is not accuracy here." if flagged else ": too close to call."
    note = Note(
        sentence,
        code="leader_accuracy",
        leader=first["model"],
        accuracy=first["accuracy"],
        most_accurate=best["model"],
        best_accuracy=best["accuracy"],
    )
    return checked(_NAMES[0], flagged, note, table.drop(columns="component"))


def _accuracies(context: AuditContext, correct: Floats, length: Floats) -> pd.DataFrame:
    """Each model's accuracy, in the board's order. A response shown again counts once."""
    votes = context.votes
    shown = pd.DataFrame(
        {
            "model": np.concatenate([votes.a, votes.b]),
            "prompt": np.tile(votes.clusters.get("prompt", np.full(len(votes.a), -1)), 2),
            "correct": correct.ravel(),
            "length": length.ravel(),
            "responses": np.tile(votes.count, 2),
        }
    ).dropna(subset="correct")
    once = shown[shown["prompt"] >= 0].assign(responses=1.0).drop_duplicates()
    # Several answers by one model to one prompt are only as informative as the prompt.
    once["independent"] = ~once.duplicated(["model", "prompt"]) * 1.0
    no_prompt = shown[shown["prompt"] < 0]
    shown = pd.concat([once, no_prompt.assign(independent=no_prompt["responses"])])
    sums = shown.assign(correct=shown["correct"] * shown["responses"]).groupby("model").sum()
    share = (sums["correct"] / sums["responses"]).to_numpy()
    level = context.board.settings["confidence_level"]
    low, high = _wilson(share, sums["independent"].to_numpy(), ndtri((1 + level) / 2))
    table = pd.DataFrame(
        {"accuracy": share, "low": low, "high": high, "responses": sums["responses"].to_numpy(int)},
        index=votes.models[sums.index],
    )
    return context.board.table[["rating", "component"]].join(table, how="inner").reset_index()


def _wrong_answers(context: AuditContext, correct: Floats, length: Floats) -> Finding:
    outcome, a_wrong = context.votes.outcome, correct[0] == 0
    mixed = (correct.sum(axis=0) == 1) & (outcome < TIE)
    if not mixed.any():
        return unchecked(
            _NAMES[1],
            Note(
                "No vote chose between a right and a wrong answer.",
                code="needs_right_against_wrong",
            ),
        )
    extra = (length[0] - length[1]) * np.where(a_wrong, 1, -1)
    won = ((outcome == A_WINS) == a_wrong).astype(float)
    cases = {"all": mixed, "longer": mixed & (extra > 0), "not longer": mixed & (extra <= 0)}
    table = pd.DataFrame(
        {"wrong_answer": case, **_share(context, np.flatnonzero(rows), won)}
        for case, rows in cases.items()
        if rows.any()
    )
    whole = table.iloc[0]
    sentence = (
        f"Voters chose the wrong answer over the right one in {whole['win_share']:.0%} of "
        f"{whole['votes']:,} choices between the two ({context.interval} {whole['low']:.0%} to "
        f"{whole['high']:.0%})"
    )
    for share in table.loc[table["wrong_answer"] == "longer", "win_share"]:
        sentence += f", and in {share:.0%} when the wrong one was the longer"
    figures = {name: whole[name] for name in ("win_share", "low", "high", "votes")}
    note = Note(f"{sentence}.", code="wrong_answer_share", **figures)
    return checked(_NAMES[1], (table["low"] > _TOLERATED).any(), note, table)


def _share(context: AuditContext, rows: Ints, won: Floats) -> dict[str, float]:
    """A share with Wilson's interval, at the sample size that its clustered error implies."""
    count = context.votes.count[rows]
    total = count.sum()
    share = np.array([count @ won[rows] / total])
    spread = share * (1 - share)
    errors = context.errors(rows, np.zeros_like(rows), won[rows] - share, total * spread)
    size = spread * (total / errors.se) ** 2 if spread[0] else np.array([total])
    low, high = _wilson(share, size, stdtrit(errors.df[0], (1 + context.level) / 2))
    return {"win_share": share[0], "low": low[0], "high": high[0], "votes": int(total)}


def _wilson(share: Floats, size: Floats, z: float) -> tuple[Floats, Floats]:
    """Wilson's score interval for a proportion."""
    shrinkage = z**2 / size
    centre, margin = (
        share + shrinkage / 2,
        np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4),
    )
    return np.maximum(centre - margin, 0) / (1 + shrinkage), np.minimum(
        (centre + margin) / (1 + shrinkage), 1
    )
