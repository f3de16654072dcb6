"""The fit: from the settings under ``[ranking]`` to ``ratings``, with style and weights."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

import ratings
from arena.analysis.anonymity import of_voters
from arena.analysis.assist import with_judge
from arena.analysis.columns import find_column
from arena.config import Ranking
from arena.errors import ArenaError
from arena.vote_set import MIN_VOTERS, VoteSet, people_by_group
from ratings.internal import STYLES, Note, fit_bradley_terry, verdict_from_fit

Population = Mapping[str, Mapping[str, float]]
"""For each column, the share that each value should have. An empty value means missing."""

WEIGHT = "population weight"


@dataclass(frozen=True)
class Weighting:
    """Whom a reweighted board speaks for."""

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
    by_time: bool = True,
    open_access: bool = True,
    judged: pd.DataFrame | None = None,
) -> tuple[ratings.Leaderboard, ratings.Verdict | None]:
    """The board and, from the same fit, any verdict.

    ``style`` holds further controls, and ``judged`` the votes of the judge that assists.
    """
    with as_arena_errors():
        if ranking.method == "elo":
            return ratings.elo(frame, **_interval_arguments(ranking)), None
        frame, arguments = fit_arguments(frame, ranking, style)
        found = fit_bradley_terry(with_judge(frame, judged), assist=ranking.assist, **arguments)
        if not ranking.resamples:
            return found.board, None
        return found.board, verdict_from_fit(
            found, ranking.margin, planned_votes, by_time=by_time, open_access=open_access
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


def with_effect(votes: VoteSet, ranking: Ranking) -> VoteSet:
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


def with_weights(ranking: Ranking, weighting: Weighting | None) -> Ranking:
    """The settings with which to fit votes that ``reweighted`` may have given a weight."""
    return ranking.model_copy(update={"weights": WEIGHT}) if weighting else ranking


def reweighted(
    votes: VoteSet, ranking: Ranking, population: Population
) -> tuple[VoteSet, Weighting]:
    """The votes that carry any weight, with it in the column ``WEIGHT``."""
    if ranking.weights:
        message = "A column of weights cannot be combined with reweighting. Choose one."
        raise ArenaError(message, code="weights_and_reweighting")
    if ranking.reweight and not population:
        raise ArenaError(
            "Reweighting needs target shares.",
            code="no_targets",
            advice="Set them under [population] in arena.toml, "
            "or give --target COL=VALUE:SHARE for each group.",
        )
    targets = {
        find_column(votes.frame, name, "to reweight by"): shares
        for name, shares in population.items()
        if ranking.reweight
    }
    if len(targets) < len(population) and ranking.reweight:
        message = "The targets spell one column in two ways. Use one spelling."
        raise ArenaError(message, code="target_spelled_twice")
    for name, shares in targets.items():
        _require_unfiltered_groups(votes, name, shares)
        if votes.public:
            _require_large_groups(votes, name, shares)
    with as_arena_errors():
        weights = ratings.reweight(
            votes.frame, targets, per_voter=ranking.per_voter, cap=ranking.weight_cap
        )
    facts, values = weights.attrs, weights.to_numpy()
    frame = votes.frame.assign(**{WEIGHT: values})
    votes = replace(votes, frame=frame, notes=(*votes.notes, *facts["notes"]))
    size = facts["effective_sample_size"]
    weighting = Weighting(targets, facts["shares"], ranking.per_voter, ranking.weight_cap, size)
    return votes.keep_only(values > 0, "a target share of 0"), weighting


def _require_unfiltered_groups(votes: VoteSet, name: str, shares: Mapping[str, float]) -> None:
    """Refuse to reweight to groups that the reader's own filter has taken out."""
    wanted = sum(share > 0 for share in shares.values())
    if name in votes.filtered_by and votes.frame[name].nunique(dropna="" not in shares) < wanted:
        raise ArenaError(
            f"The filter on {name} leaves out part of the target population, so the votes cannot "
            "be reweighted to it.",
            code="target_filtered_out",
            advice="Drop that filter, or give --no-reweight.",
            column=name,
        )


def _require_large_groups(votes: VoteSet, name: str, shares: Mapping[str, float]) -> None:
    """Refuse to show readers a reweighted board that would magnify a few people's votes."""
    groups = pd.factorize(votes.frame[name], use_na_sentinel="" not in shares)[0]
    people = people_by_group(votes.frame[groups >= 0], groups[groups >= 0])
    least = MIN_VOTERS if of_voters(votes.frame, name) else votes.min_voters
    wanted = sum(share > 0 for share in shares.values())
    if groups.max() + 1 < wanted or people[people > 0].min(initial=least) < least:
        message = f"Reweighting needs at least {MIN_VOTERS} voters in each group of {name}"
        message += ", among the selected votes." if votes.filtered else "."
        raise ArenaError(message, code="groups_too_small", column=name)
