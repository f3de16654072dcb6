"""Tests for position, length and formatting bias."""

import numpy as np
import pandas as pd

from ratings._audit.context import AuditContext
from ratings._audit.finding import MIN_VOTES, Finding, checked, needs_columns, too_few, unchecked
from ratings._bradley_terry import bradley_terry
from ratings._data.columns import sides_recorded
from ratings._data.design import POSITION
from ratings._data.encode import A_WINS, B_WINS
from ratings._errors import RatingsError
from ratings._note import Note
from ratings._scale import Bools, Floats
from ratings._style import STYLES, style_features
from ratings._text import listed

_CORE = ("model_a", "model_b", "winner", "voter", "prompt", "count")
_EFFECT = ("effect", "low", "high")
_LARGE = 100  # points; an interval that reaches so far has not cleared a feature


def position_bias(context: AuditContext) -> Finding:
    name = "position bias"
    if not sides_recorded(context.frame):
        return unchecked(
            name,
            Note(
                "These votes do not record which response was shown first.",
                code="sides_not_recorded",
            ),
        )
    if context.votes.count.sum() < MIN_VOTES:
        return too_few(name)
    effects = _effects(context, {}, np.ones(len(context.frame), bool), context.level)
    if POSITION not in effects.index:
        return unchecked(
            name,
            Note(
                "The sides cannot be told apart from the models. Shuffle the sides.",
                code="sides_confounded",
            ),
        )
    evidence = effects.assign(win_share=_win_share(context, np.ones(len(context.frame))))
    row = evidence.iloc[0]
    flagged = _significant(evidence).any()
    lead = f"{_not_shown(evidence)} the side matters"
    if flagged:
        lead = f"The response shown {'first' if row['effect'] > 0 else 'second'} is favoured"
    sentence = f"{lead}: being first (left) is worth {_effect_text(context.interval, row)}."
    if np.isfinite(row["win_share"]):
        sentence += f" The first won {row['win_share']:.0%} of the votes that chose a side."
    note = Note(sentence, code="position_effect", **{key: row[key] for key in _EFFECT})
    return checked(name, flagged, note, evidence.reset_index(names="feature"))


def style_biases(context: AuditContext) -> list[Finding]:
    names = ("length bias", "formatting bias")
    pairs = [{f"{style}_a", f"{style}_b"} for style in ("response", *STYLES)]
    if not any(pair <= set(context.frame.columns) for pair in pairs):
        reason = "This check needs response_a and response_b, or counts such as {0}_a and {0}_b."
        return [
            unchecked(name, needs_columns(reason.format(style), "response_a", "response_b"))
            for name, style in zip(names, ("length", "bold"), strict=True)
        ]
    try:
        features = style_features(context.frame).dropna(axis=1, how="all")
    except RatingsError as error:
        return [unchecked(name, error) for name in names]
    known = features.notna().all(axis=1).to_numpy() & (not features.empty)
    if context.votes.count[known].sum() < MIN_VOTES:
        return [too_few(name, "votes whose responses are known") for name in names]
    columns = {str(name): features[name].to_numpy() for name in features}
    # Three kinds of formatting make one finding, so each is tested at a third of its alpha.
    level = 1 - (1 - context.level) / 3
    effects = _effects(context, columns, known, level).drop(index=POSITION, errors="ignore")
    effects["win_share"] = [_win_share(context, columns[name]) for name in effects.index]
    is_length = effects.index == "length"
    interval = f"{100 * level:.3g}% interval"
    return [_length(effects[is_length], interval), _formatting(effects[~is_length], interval)]


def _length(effects: pd.DataFrame, interval: str) -> Finding:
    name = "length bias"
    if effects.empty:
        return unchecked(
            name,
            Note(
                "Length is unknown, or does not vary apart from the models.",
                code="length_does_not_vary",
            ),
        )
    row, flagged = effects.iloc[0], _significant(effects).any()
    lead = f"{_not_shown(effects)} length matters"
    if flagged:
        lead = f"{'Longer' if row['effect'] > 0 else 'Shorter'} responses are favoured"
    sentence = (
        f"{lead}: between the same two models, a typical lead in length is worth "
        f"{_effect_text(interval, row)}."
    )
    if flagged:
        sentence += " Length can go with substance, so compare the board under style control."
    elif np.isfinite(row["win_share"]):
        sentence += f" Where a side was chosen, the longer won {row['win_share']:.0%} of the time."
    note = Note(sentence, code="length_effect", **{key: row[key] for key in _EFFECT})
    return checked(name, flagged, note, effects.reset_index(names="feature"))


def _formatting(effects: pd.DataFrame, interval: str) -> Finding:
    name = "formatting bias"
    if effects.empty:
        return unchecked(
            name,
            Note(
                "Formatting is unknown, or does not vary apart from the models.",
                code="formatting_does_not_vary",
            ),
        )
    significant = effects[_significant(effects)]
    worth = [
        f"in {style} is worth {_effect_text(interval, row)}"
        for style, row in significant.iterrows()
    ]
    sentence = (
        f"Formatting sways votes: a typical lead {listed(worth)}."
        if worth
        else f"{_not_shown(effects)} formatting ({listed(effects.index)}) sways votes."
    )
    note = Note(
        sentence, code="formatting_effects", tested=effects.index, significant=significant.index
    )
    return checked(name, worth, note, effects.reset_index(names="feature"))


def _effects(
    context: AuditContext, controls: dict[str, Floats], rows: Bools, level: float
) -> pd.DataFrame:
    frame = context.frame[[name for name in _CORE if name in context.frame]].assign(**controls)
    return bradley_terry(
        frame if rows.all() else frame[rows],
        controls=list(controls),
        position=not controls,
        joint=False,
        confidence_level=level,
        n_resamples=context.n_resamples,
        rng=context.seed,
    ).effects.copy()


def _significant(effects: pd.DataFrame) -> "pd.Series[bool]":
    return (effects["low"] > 0) | (effects["high"] < 0)


def _not_shown(effects: pd.DataFrame) -> str:
    wide = ((effects["low"] < -_LARGE) | (effects["high"] > _LARGE)).any()
    return "These votes cannot tell whether" if wide else "No evidence that"


def _effect_text(interval: str, row: "pd.Series[float]") -> str:
    return f"{row['effect']:+z.0f} points ({interval} {row['low']:+z.0f} to {row['high']:+z.0f})"


def _win_share(context: AuditContext, lead: Floats) -> float:
    """Of the votes that chose a side, the share for the side with more of a feature."""
    outcome, count = context.votes.outcome, context.votes.count
    agreement = lead * ((outcome == A_WINS).astype(int) - (outcome == B_WINS))
    won, lost = count[agreement > 0].sum(), count[agreement < 0].sum()
    return float(won / (won + lost)) if won + lost else np.nan
