"""Bradley-Terry ratings."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ratings._assist.correction import Assistance, assistance
from ratings._assist.judged_items import people_and_judge
from ratings._data.columns import (
    check_frame,
    column_names,
    judge_notes,
    pooled_notes,
    read_times,
    row_counts,
    sides_recorded,
    simulated_notes,
)
from ratings._data.design import POSITION
from ratings._data.encode import TIE, Votes, encode, model_index, with_strengths, without_ties
from ratings._data.options import (
    InferenceOptions,
    boolean,
    check_anchor,
    check_inference,
    check_ties,
)
from ratings._errors import RatingsError
from ratings._inference.bootstrap import is_large, refit_covariance
from ratings._inference.clusters import Clustering, clusterings
from ratings._inference.covariance import Covariance
from ratings._inference.pooled_variance import pooled_variances
from ratings._inference.sandwich import one_step_covariance
from ratings._leaderboard import Estimate, Leaderboard, leaderboard
from ratings._likelihood.fit import Fit, unordered_pairs
from ratings._likelihood.graded_fit import GradedFit, fit_votes, strength_notes
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._text import counted
from ratings._threads import map_in_threads


def bradley_terry(
    votes: pd.DataFrame,
    *,
    cluster: str | Sequence[str] | None = "auto",
    controls: str | Sequence[str] = (),
    position: bool = False,
    weights: str | None = None,
    ties: str = "half",
    graded: bool = False,
    assist: str | None = None,
    anchor: tuple[Hashable, float] | None = None,
    joint: bool = True,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
) -> Leaderboard:
    """Rate models by maximum likelihood (Bradley and Terry, 1952), whatever the order of votes.

    Args:
        votes: A row per vote, with ``model_a``, ``model_b`` and ``winner`` (``model_a``,
            ``model_b``, ``tie`` or ``both_bad``); optionally ``voter``, ``prompt`` and ``count``.
        cluster: Columns whose votes are resampled together. ``"auto"`` takes ``voter`` and
            ``prompt`` where present; ``None`` treats every vote as independent.
        controls: Numeric columns to adjust for, each measuring side A against side B.
        position: Also fit an advantage for side A.
        weights: A column of relative weights.
        ties: ``"half"`` counts ties and both-bad votes as half a win; ``"drop"`` omits them.
        graded: Fit the cumulative logit model, which uses each win's ``strength`` (1, 2 or 3) and
            takes a tie as the middle grade. With no strengths it is Rao and Kupper's (1967).
        assist: A value of ``llm_judge``. Only people's votes are ranked, and that judge's narrow
            the intervals. For each pair of models, the items that both saw must be a random
            sample of the judge's, and there must be 30 in all. It does not go with ``weights``.
        anchor: A model and the rating to pin it at, in place of a mean of 1000. Intervals are
            then for the gap to that model.
        joint: Whether all rank ranges hold together, or each on its own.
        confidence_level: For intervals and rank ranges.
        n_resamples: Resamples in each bootstrap; 0 gives ratings without intervals.
        rng: A seed or a generator.

    Raises:
        RatingsError: The votes or an option cannot be used.
    """
    return fit_bradley_terry(
        votes,
        cluster=cluster,
        controls=controls,
        position=position,
        weights=weights,
        ties=ties,
        graded=graded,
        assist=assist,
        anchor=anchor,
        joint=joint,
        confidence_level=confidence_level,
        n_resamples=n_resamples,
        rng=rng,
    ).board


@dataclass(eq=False)
class FittedModel:
    """A Bradley-Terry fit, shared by the leaderboard and the verdict.

    The leaderboard is built on first use: its bootstrap is the slow part, and a verdict seldom
    needs it.
    """

    votes: Votes  # all that count, even where the fit drops ties
    fit: Fit
    clusterings: Sequence[Clustering]
    inference: InferenceOptions
    anchor: tuple[Hashable, float] | None
    frame: pd.DataFrame  # as given; with a judge to assist, people's rows
    settings: dict[str, Any]
    notes: Sequence[Note]
    sample_notes: Sequence[Note]  # those of the notes that say whom the votes come from
    judge_frame: pd.DataFrame | None = None  # the rows of a judge that assists
    # Not cached_property: before Python 3.12, its lock makes every thread wait for this one's fit.
    _sandwich: Covariance | None = None
    _board: Leaderboard | None = None
    _assistance: Assistance | None = None

    @property
    def is_large(self) -> bool:
        return is_large(self.fit, self.clusterings)

    @property
    def assistance(self) -> Assistance | None:
        if self._assistance is None and self.judge_frame is not None:
            self._assistance = assistance(
                self.frame, self.judge_frame, self.votes, self.fit, self._own_sandwich
            )
        return self._assistance

    @property
    def params(self) -> Floats:
        """Those of ``fit``, with any judge's correction."""
        return self.fit.params + self.assistance.shift if self.assistance else self.fit.params

    @property
    def sandwich(self) -> Covariance:
        """The covariance of ``params``."""
        return (self.assistance and self.assistance.covariance) or self._own_sandwich

    @property
    def _own_sandwich(self) -> Covariance:
        if self._sandwich is None:
            pooled = pooled_variances(self.fit, self.clusterings)
            self._sandwich = replace(one_step_covariance(self.fit, self.clusterings), pooled=pooled)
        return self._sandwich

    @property
    def board(self) -> Leaderboard:
        self._board = self._board or self._build_board()
        return self._board

    def of_first(self, number: int, files: Ints | None = None) -> "FittedModel | None":
        """The same model fitted to the first votes. Those of one file go by time, if all have one.

        ``files`` numbers the file of each row, by the frame's index, or is 0 for a vote that came
        alone. The rows are then in the order of their arrival. By default, all are of one file.

        None if they leave a model out, or if there is no telling which came first: rows of counts
        with no time have no order.
        """
        count, order = row_counts(self.frame), np.arange(len(self.frame))
        file = np.ones_like(order) if files is None else files[self.frame.index]
        last = file[np.searchsorted(count.cumsum(), number)]
        rows = np.flatnonzero(file == last)
        if last and count[: rows[-1] + 1].sum() > number:  # only a part of that file is among them
            if "time" in self.frame and (times := self.frame["time"].iloc[rows]).notna().all():
                order[rows] = rows[read_times(times).argsort(kind="stable")]
            elif count[rows].max() > 1:
                return None
        early = np.empty(len(count))
        early[order] = np.diff(np.minimum(count[order].cumsum(), number), prepend=0)
        votes = replace(self.votes, count=early[self.votes.row]).take(early[self.votes.row] > 0)
        used = votes.take(votes.outcome < TIE) if self.settings["ties"] == "drop" else votes
        if len(np.union1d(used.a, used.b)) < len(self.fit.component):
            return None
        fit = fit_votes(used, position=self.settings["position"])
        return self.with_changes(votes=votes, fit=fit, clusterings=clusterings(used)[0])

    def without(self, rows: Bools) -> "FittedModel":
        """The same model fitted without some of ``votes``, and any model that only those show.

        Raises:
            RatingsError: The rest cannot be fitted.
        """
        rest = fit_bradley_terry(
            self.frame.iloc[self.votes.row[~rows]],
            **{name: self.settings[name] for name in ("controls", "position", "weights", "ties")},
            graded=self.settings["graded"],
            cluster=self.inference.cluster,
            anchor=None,
            joint=self.inference.joint,
            confidence_level=self.inference.confidence_level,
            n_resamples=self.inference.n_resamples,
            rng=0,
        )
        return rest.with_changes(judge_frame=self.judge_frame)

    def with_changes(self, **changes: Any) -> "FittedModel":
        """A copy with these fields, which keeps nothing that was worked out from the old ones."""
        return replace(self, **changes, _sandwich=None, _board=None, _assistance=None)

    def _build_board(self) -> Leaderboard:
        fit, inference = self.fit, self.inference
        covariance, shortcut = None, None
        assisted = self.assistance and self.assistance.weight
        if inference.n_resamples and (self.is_large or isinstance(fit, GradedFit) or assisted):
            covariance, shortcut = self.sandwich, "one_newton_step"
        elif inference.n_resamples:
            covariance = refit_covariance(
                fit, self.clusterings, inference.n_resamples, inference.rng
            )
            covariance = replace(covariance, pooled=self.sandwich.pooled, linear=self.sandwich)
        units = dict(zip(fit.cells.features, fit.cells.units, strict=True))
        unordered = unordered_pairs(fit.votes) if covariance and fit.notes else None
        estimate = Estimate(
            self.params, fit.component, covariance, units, unordered, fit.cut_points
        )
        settings = {**self.settings, "shortcut": shortcut}
        board = leaderboard(self.votes, estimate, inference, settings, self.notes, self.anchor)
        return replace(board, _judged=judge_notes(self.frame))


def fit_bradley_terry(
    votes: pd.DataFrame,
    *,
    cluster: str | Sequence[str] | None,
    controls: str | Sequence[str],
    position: bool,
    weights: str | None,
    ties: str,
    graded: bool = False,
    assist: str | None = None,
    anchor: tuple[Hashable, float] | None,
    joint: bool,
    confidence_level: float,
    n_resamples: int,
    rng: int | np.random.Generator | None,
) -> FittedModel:
    """Check the arguments of ``bradley_terry``, and fit the model."""
    check_frame(votes)
    judge_frame = None
    if assist is not None:
        _refuse_weights(weights)
        votes, judge_frame = people_and_judge(votes, assist)
    inference = check_inference(votes, cluster, joint, confidence_level, n_resamples, rng)
    controls, anchor = column_names(votes, controls, "controls"), check_anchor(anchor)
    _check_model(votes, controls, boolean(position, "position"), weights, ties)
    clusters = inference.cluster if n_resamples or assist else ()  # they tune a judge's weight
    encoded, notes = encode(votes, clusters=clusters, controls=controls, weights=weights)
    if boolean(graded, "graded"):
        encoded = with_strengths(encoded, votes)
    if anchor:
        anchor = encoded.models[model_index(encoded.models, anchor[0])], anchor[1]
    if position and not sides_recorded(votes):
        position = False
        notes.append(
            Note(
                "These votes do not record sides, so there is no position effect to report.",
                code="sides_not_recorded",
            )
        )
    used = without_ties(encoded) if ties == "drop" else encoded
    if dropped := encoded.count.sum() - used.count.sum():
        notes.append(
            Note(
                f"{counted(dropped, 'tied or both-bad vote')} did not affect the ratings.",
                code="ties_dropped",
                votes=int(dropped),
            )
        )
    found = map_in_threads(clusterings, [used], rows=len(used.row))
    fit = fit_votes(used, position=position)
    groups, cautions = next(found)
    cautions = [*pooled_notes(votes), *cautions]
    settings = {
        "method": "bradley_terry",
        "controls": [name for name in controls if name in fit.cells.features],
        "position": bool(position) and POSITION in fit.cells.features,
        "weights": weights,
        "ties": ties,
        "anchor": [str(anchor[0]), anchor[1]] if anchor else None,
        "graded": bool(graded),
    }
    simulated = simulated_notes(votes)
    if judge_frame is not None:
        simulated = simulated or simulated_notes(judge_frame)
    notes = [*simulated, *notes, *strength_notes(used), *fit.notes, *cautions]
    fitted = FittedModel(
        encoded,
        fit,
        groups,
        inference,
        anchor,
        votes,
        settings,
        notes,
        [*simulated, *cautions],
        judge_frame,
    )
    if helped := fitted.assistance:
        helped.require_enough()
        fitted.settings["assist"] = assist
        fitted.notes = [*helped.notes, *fitted.notes]
        fitted.sample_notes = [*helped.notes, *fitted.sample_notes]
    return fitted


def _refuse_weights(weights: str | None) -> None:
    if weights is not None:
        raise RatingsError(
            "A judge cannot assist weighted votes: its correction takes people's items as an even "
            "sample of its own. Leave out the weights or the judge.",
            code="assist_with_weights",
        )


def _check_model(
    votes: pd.DataFrame, controls: Sequence[str], position: bool, weights: str | None, ties: str
) -> None:
    check_ties(ties)
    if weights is not None:
        column_names(votes, [weights], "weights")
    if position and POSITION in controls:
        raise RatingsError(
            f"The control {POSITION!r} has the same name as the position effect. Rename it.",
            code="control_named_position",
            column=POSITION,
        )
