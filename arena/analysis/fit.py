"""From the settings under ``[ranking]`` to a call of the ratings library."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

import ratings
from arena.analysis.query import find_column, keep_only
from arena.config import Ranking
from arena.errors import ArenaError
from arena.vote_set import VoteSet
from ratings import RatingsError
from ratings.internal import STYLES, fitted, verdict_beside


@contextmanager
def as_arena_errors() -> Iterator[None]:
    try:
        yield
    except RatingsError as error:
        raise ArenaError(str(error)) from None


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


Population = Mapping[str, Mapping[str, float]]
"""For each column, the share that each value should have. An empty value means missing."""

WEIGHT = "population weight"


@dataclass(frozen=True)
class Weighting:
    targets: Population
    shares: Population
    """As achieved."""
    per_voter: bool
    cap: float
    effective_sample_size: float

    @property
    def sentence(self) -> str:
        ways = ["one weight per voter"] if self.per_voter else []
        for column, shares in self.shares.items():
            parts = (f"{share:.0%} {value or 'missing'}" for value, share in shares.items())
            ways.append(f"{column} {', '.join(parts)}")
        size = f"{self.effective_sample_size:,.0f}"
        return f"Reweighted to {'; '.join(ways)}. Effective sample size: {size} votes."


def weigh(votes: VoteSet, ranking: Ranking, population: Population) -> tuple[VoteSet, Weighting]:
    """The votes that carry any weight, with it in the column ``WEIGHT``."""
    if ranking.weights:
        raise ArenaError("A column of weights cannot be combined with reweighting. Choose one.")
    if ranking.reweight and not population:
        raise ArenaError(
            "Reweighting needs target shares. Set them under [population] in arena.toml, "
            "or give --target COL=VALUE:SHARE for each group."
        )
    targets = {
        find_column(votes.frame, name, "to reweight by"): shares
        for name, shares in population.items()
        if ranking.reweight
    }
    if len(targets) < len(population) and ranking.reweight:
        raise ArenaError("The targets spell one column in two ways. Use one spelling.")
    with as_arena_errors():
        weights = ratings.reweight(
            votes.frame, targets, per_voter=ranking.per_voter, cap=ranking.weight_cap
        )
    facts, values = weights.attrs, weights.to_numpy()
    frame = votes.frame.assign(**{WEIGHT: values})
    votes = replace(votes, frame=frame, notes=(*votes.notes, *facts["notes"]))
    size = facts["effective_sample_size"]
    weighting = Weighting(targets, facts["shares"], ranking.per_voter, ranking.weight_cap, size)
    return keep_only(votes, values > 0, "a target share of 0"), weighting
