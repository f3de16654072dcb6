"""From estimates and their covariance to a leaderboard, for any rating method."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ratings._covariance import Covariance, Errors
from ratings._encode import Votes, locate, tally
from ratings._leaderboard import Leaderboard
from ratings._note import Note
from ratings._notes import board_notes
from ratings._ranks import separations
from ratings._scale import CENTRE, POINTS, Bools, Floats, Ints
from ratings._validate import Inference


@dataclass(frozen=True)
class Estimate:
    """Strengths around 0 and then effects, in log-odds; no covariance means no intervals."""

    params: Floats
    component: Ints
    covariance: Covariance | None
    units: Mapping[str, float] = field(default_factory=dict)  # what each feature was divided by
    unordered: Bools | None = None  # pairs whose order the votes leave open, whatever their gap


def leaderboard(
    votes: Votes,
    estimate: Estimate,
    inference: Inference,
    settings: Mapping[str, Any],
    notes: Sequence[Note],
    anchor: tuple[Hashable, float] | None = None,
) -> Leaderboard:
    size, component, covariance = len(votes.models), estimate.component, estimate.covariance
    strength = estimate.params[:size]
    rivals = (component[:, None] == component) & ~np.eye(size, dtype=bool)
    gaps = covariance.gaps(size) if covariance else None
    if gaps and estimate.unordered is not None:
        gaps = Errors(np.where(estimate.unordered, np.inf, gaps.se), gaps.df)
    margin = np.full(len(estimate.params), np.nan)
    if covariance:
        margin = POINTS * covariance.parameters().margin(inference.confidence_level)
    rating, reach = CENTRE + POINTS * strength, margin[:size].copy()
    if anchor:
        pin = locate(votes.models, anchor[0])
        linked = component == component[pin]
        rating[linked] = anchor[1] + POINTS * (strength[linked] - strength[pin])
        if gaps:
            reach[linked] = POINTS * gaps[pin].margin(inference.confidence_level)[linked]
    reach[~rivals.any(axis=1)] = np.nan
    rank = 1 + (rivals & (strength - strength[:, None] > 1e-8)).sum(axis=1)
    order = np.lexsort((rank, component))
    above, below = _separate(estimate, gaps, rivals, inference)
    names = votes.models.to_numpy(dtype=object)[order]
    columns = {
        "rating": rating,
        "low": rating - reach,
        "high": rating + reach,
        "rank": rank,
        "rank_best": 1 + below.sum(axis=1),
        "rank_worst": 1 + (rivals & ~above).sum(axis=1),
        "overlaps": [names[row[order]].tolist() for row in rivals & ~above & ~below],
        **tally(votes),
        "component": component,
    }
    table = pd.DataFrame(columns, index=votes.models).iloc[order]
    return Leaderboard(
        table=table,
        effects=_effects(estimate, margin[size:]),
        settings={**settings, **_settings(votes, covariance, inference)},
        notes=[*notes, *board_notes(table, covariance, anchor[0] if anchor else None)],
        _gaps=gaps and Errors(POINTS * gaps.se[order][:, order], gaps.df[order][:, order]),
    )


def _separate(
    estimate: Estimate, gaps: Errors | None, rivals: Bools, inference: Inference
) -> tuple[Bools, Bools]:
    if gaps is None or estimate.covariance is None:
        return np.zeros_like(rivals), np.zeros_like(rivals)
    size = len(rivals)
    strength = estimate.params[:size]
    return separations(
        gaps.normal_scores(strength[:, None] - strength),
        estimate.covariance.combined()[:size, :size],
        rivals,
        joint=inference.joint,
        confidence_level=inference.confidence_level,
        rng=inference.rng,
    )


def _effects(estimate: Estimate, margin: Floats) -> pd.DataFrame:
    units = np.array(list(estimate.units.values()))
    effect = POINTS * estimate.params[len(estimate.component) :] / units
    return pd.DataFrame(
        {"effect": effect, "low": effect - margin / units, "high": effect + margin / units},
        index=pd.Index(list(estimate.units), name="control", dtype="str"),
    )


def _settings(votes: Votes, covariance: Covariance | None, inference: Inference) -> dict[str, Any]:
    return {
        "cluster": [group.name for group, _ in covariance.clustered] if covariance else [],
        "joint": inference.joint,
        "confidence_level": inference.confidence_level,
        "n_resamples": inference.n_resamples,
        "rng": inference.seed,
        "n_votes": int(votes.count.sum()),
    }
