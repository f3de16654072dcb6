"""Style control: length and Markdown as columns for the fit."""

from dataclasses import replace

import pandas as pd

import ratings
from arena.analysis.filters import keep_only
from arena.analysis.refusals import as_arena_errors
from arena.errors import ArenaError
from arena.records import VoteSet
from ratings.internal import STYLES


def has_style(frame: pd.DataFrame) -> bool:
    """Whether any vote carries texts or counts for both sides."""
    pairs = ([f"{name}_a", f"{name}_b"] for name in ("response", *STYLES))
    return any(
        frame[pair].notna().all(axis=1).any() for pair in pairs if set(pair) <= set(frame.columns)
    )


def require_style(frame: pd.DataFrame) -> None:
    if not frame.empty and not has_style(frame):
        raise ArenaError(
            "Style control needs the responses, and these votes carry neither texts nor counts. "
            "Add the columns response_a and response_b, or counts such as length_a and length_b."
        )


def with_style(votes: VoteSet) -> tuple[VoteSet, pd.DataFrame]:
    """The votes whose style is known, and their features."""
    with as_arena_errors():
        features = ratings.style_features(votes.frame).dropna(axis=1, how="all")
    known = features.notna().all(axis=1) & (not features.empty)
    absent = [name for name in STYLES if name not in features]
    if absent and known.any():
        note = f"The votes have no counts of {', '.join(absent)}, so those are not held level."
        votes = replace(votes, notes=(*votes.notes, note))
    return keep_only(votes, known, "no style counts"), features[known]
