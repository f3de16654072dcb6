"""From the settings under ``[ranking]`` to a call of the ratings library."""

import math
from typing import Any

import pandas as pd

import ratings
from arena.analysis.filters import find_column
from arena.analysis.refusals import as_arena_errors
from arena.config import Ranking
from arena.errors import ArenaError
from ratings.internal import fitted, verdict_beside


def fit(
    frame: pd.DataFrame, ranking: Ranking, style: pd.DataFrame | None = None
) -> tuple[ratings.Leaderboard, ratings.Verdict | None]:
    """The board and, from the same fit, any verdict. ``style`` holds further controls."""
    shared: dict[str, Any] = {
        "cluster": read_cluster(ranking.cluster),
        "joint": ranking.joint,
        "confidence_level": ranking.confidence,
        "n_resamples": ranking.resamples,
        "rng": ranking.seed,
    }
    with as_arena_errors():
        if ranking.method == "elo":
            return ratings.elo(frame, **shared), None
        anchor = None if ranking.anchor is None else _anchor(ranking.anchor)
        controls = [find_column(frame, name, "to control for") for name in ranking.controls]
        weights = ranking.weights and find_column(frame, ranking.weights, "to weigh by")
        if style is not None:
            if clash := style.columns.intersection([*controls, weights or ""]).tolist():
                raise ArenaError(f"Style control has a {clash[0]!r} of its own. Rename the column.")
            frame = frame.assign(**{name: style[name] for name in style.columns})
            controls += list(style.columns)
        found = fitted(
            frame,
            controls=list(dict.fromkeys(controls)),
            weights=weights or None,
            ties=ranking.ties,
            position=ranking.position,
            anchor=anchor,
            **shared,
        )
        return found.board, verdict_beside(found, ranking.margin) if ranking.resamples else None


def unused_settings(ranking: Ranking) -> list[str]:
    """The settings that were changed from their defaults, and that the method has no use for."""
    if ranking.method != "elo":
        return []
    names = ("ties", "position", "anchor", "style", "controls", "weights", "reweight", "per_voter")
    return ranking.changed(names)


def read_cluster(text: str) -> str | list[str] | None:
    word = text.strip().lower()
    if word == "auto":
        return word
    return None if word == "none" else [name.strip() for name in text.split(",")]


def _anchor(text: str) -> tuple[str, float]:
    model, _, number = text.rpartition("=")
    try:
        rating = float(number)
    except ValueError:
        rating = math.nan
    if not model.strip() or not math.isfinite(rating):
        raise ArenaError(
            f"The anchor {text!r} needs a model and a rating. Write it like my-model=1000."
        )
    return model.strip(), rating
