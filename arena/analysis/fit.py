"""The fit: from the settings under ``[ranking]`` to ``ratings``, with any style control."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import ratings
from arena.analysis.assist import with_judge
from arena.analysis.columns import find_column
from arena.config import Ranking
from arena.errors import ArenaError
from arena.vote_set import VoteSet
from ratings.internal import STYLES, Note, fit_bradley_terry, verdict_from_fit


@contextmanager
def as_arena_errors() -> Iterator[None]:
    """Raise what ``ratings`` refuses as the one error that users of the arena catch."""
    try:
        yield
    except ratings.RatingsError as error:
        raise ArenaError(error.fact, code=error.code, advice=error.advice, **error.values) from None


def fit(
    frame: pd.DataFrame,
    ranking: Ranking,
    style: pd.DataFrame | None = None,
    planned_votes: int | None = None,
    *,
    files: NDArray[np.intp] | None = None,
    open_access: bool = True,
    judged: pd.DataFrame | None = None,
) -> tuple[ratings.Leaderboard, ratings.Verdict | None]:
    """The board and, from the same fit, any verdict.

    ``style`` holds further controls, and ``judged`` the votes of the judge that assists.
    ``files`` are a study's ``StudyProgress.imports``.
    """
    with as_arena_errors():
        if ranking.method == "elo":
            return ratings.elo(frame, **_interval_arguments(ranking)), None
        frame, arguments = fit_arguments(frame, ranking, style)
        found = fit_bradley_terry(with_judge(frame, judged), assist=ranking.assist, **arguments)
        if not ranking.resamples:
            return found.board, None
        return found.board, verdict_from_fit(
            found, ranking.margin, planned_votes, files=files, open_access=open_access
        )


def fit_arguments(
    frame: pd.DataFrame, ranking: Ranking, style: pd.DataFrame | None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The votes and the options to give ``bradley_terry``."""
    anchor = None if ranking.anchor is None else _anchor(ranking.anchor)
    controls = [find_column(frame, name, "to control for") for name in ranking.controls]
    weights = ranking.weights and find_column(frame, ranking.weights, "to weigh by")
    if style is not None:
        if clash := style.columns.intersection([*controls, weights or ""]).tolist():
            message = f"Style control has a {clash[0]!r} of its own. Rename the column."
            raise ArenaError(message, code="style_column_clash", column=clash[0])
        frame = frame.assign(**{name: style[name] for name in style.columns})
        controls += list(style.columns)
    return frame, {
        "controls": list(dict.fromkeys(controls)),
        "weights": weights or None,
        "ties": ranking.ties,
        "graded": ranking.graded,
        "position": ranking.position,
        "anchor": anchor,
        **_interval_arguments(ranking),
    }


def _interval_arguments(ranking: Ranking) -> dict[str, Any]:
    return {
        "cluster": ranking.clusters,
        "joint": ranking.joint,
        "confidence_level": ranking.confidence,
        "n_resamples": ranking.resamples,
        "rng": ranking.seed,
    }


def _anchor(text: str) -> tuple[str, float]:
    model, _, number = text.rpartition("=")
    try:
        rating = float(number)
    except ValueError:
        rating = math.nan
    if not model.strip() or not math.isfinite(rating):
        message = f"The anchor {text!r} needs a model and a rating. Write it like my-model=1000."
        raise ArenaError(message, code="bad_anchor", anchor=text)
    return model.strip(), rating


def without_zero_weights(votes: VoteSet, ranking: Ranking) -> VoteSet:
    """Leave out the votes of weight 0, and check that dropping ties leaves enough voters."""
    if ranking.weights:
        weights = votes.frame[find_column(votes.frame, ranking.weights, "to weigh by")]
        if (zero := weights.isin([0])).any() and not zero.all():
            votes = votes.keep_only(~zero, "a weight of 0", "So few have any weight.")
    if ranking.ties == "drop":
        decisive = votes.frame["winner"].isin(["model_a", "model_b"])
        votes.keep_only(decisive, "tie", "So few chose a side: count ties as half a win.")
    return votes


def has_strengths(frame: pd.DataFrame) -> bool:
    """Whether any vote says how much better its winner was."""
    return "strength" in frame and bool(frame["strength"].notna().any())


def has_style(frame: pd.DataFrame) -> bool:
    """Whether any vote carries texts or counts for both sides."""
    pairs = ([f"{name}_a", f"{name}_b"] for name in ("response", *STYLES))
    return any(
        frame[pair].notna().all(axis=1).any() for pair in pairs if set(pair) <= set(frame.columns)
    )


def with_style(votes: VoteSet) -> tuple[VoteSet, pd.DataFrame]:
    """The votes whose style is known, and their features."""
    if not has_style(votes.frame):
        message = (
            "Style control is for texts, and not for images or sounds. Rank these without it."
            if votes.has_media
            else "Style control needs the responses, and these votes carry neither texts nor "
            "counts. Add the columns response_a and response_b, or counts such as length_a and "
            "length_b."
        )
        raise ArenaError(message, code="no_style")
    with as_arena_errors():
        features = ratings.style_features(votes.frame).dropna(axis=1, how="all")
    known = features.notna().all(axis=1) & (not features.empty)
    absent = [name for name in STYLES if name not in features]
    if absent and known.any():
        note = f"The votes have no counts of {', '.join(absent)}, so those are not held level."
        votes = votes.with_note(Note(note, code="styles_absent", styles=absent))
    way_out = "So few have votes with style counts: leave style as voted."
    return votes.keep_only(known, "no style counts", way_out), features[known]
