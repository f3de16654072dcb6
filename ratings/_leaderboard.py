"""The leaderboard: the result of any rating method, and how it is built."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ratings._data.encode import Votes, model_index, win_loss_counts
from ratings._data.options import InferenceOptions
from ratings._errors import RatingsError
from ratings._inference.covariance import Covariance, StandardErrors
from ratings._inference.rank_ranges import separations
from ratings._leaderboard_text import (
    axis_label,
    board_as_text,
    board_conclusion,
    board_notes,
    board_title,
    display_tables,
)
from ratings._likelihood.cumulative_logit import win_share
from ratings._note import Note, source_notes
from ratings._notebook import as_html
from ratings._scale import CENTRE, POINTS, Bools, Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Gap(NamedTuple):
    """How many points one model is above another, with an interval and a two-sided p-value."""

    gap: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """Ratings and what they support, as returned by ``bradley_terry`` and ``elo``.

    Attributes:
        table: A row per model, best first within each ``component`` (a group of models linked by
            votes, numbered from 0). ``low`` and ``high`` bound ``rating``; ``rank_best`` and
            ``rank_worst`` bound ``rank``; ``overlaps`` lists the models too close to call.
        effects: Points per unit of each control, and for ``position``, with ``low`` and ``high``.
        settings: How the board was computed, in values that JSON can hold.
        notes: Cautions to show wherever the table is shown.
        cut_points: Of a graded fit, for each strength that the votes use, the lead in points at
            which half of all votes are wins at least that strong. Otherwise it is empty.
    """

    table: pd.DataFrame
    effects: pd.DataFrame
    settings: dict[str, Any]
    notes: list[Note]
    _gaps: StandardErrors | None = None
    _judged: Sequence[Note] = ()  # that an LLM cast votes, for figures and notebooks to say
    cut_points: dict[int, float] = field(default_factory=dict, kw_only=True)

    @property
    def _all_notes(self) -> list[Note]:
        return [*self.notes, *self._judged]

    @property
    def conclusion(self) -> Note:
        """One plain sentence on what can be concluded."""
        return board_conclusion(self.table, has_intervals=bool(self.table["low"].notna().any()))

    def win_probabilities(self) -> pd.DataFrame:
        """The chance that the row's model beats the column's, a tie counting as half a win.

        Controls and position are held level. Models in groups that never met get NaN.
        """
        rating, component = self.table["rating"].to_numpy(), self.table["component"].to_numpy()
        chance = share_of_votes(rating[:, None] - rating, self.cut_points)
        chance[component[:, None] != component] = np.nan
        models = self.table.index
        return pd.DataFrame(chance, index=models, columns=models.rename("opponent"))

    def gap(self, a: Hashable, b: Hashable) -> Gap:
        """The rating of ``a`` less that of ``b``, for one comparison chosen in advance.

        It makes no allowance for picking the pair after seeing the board; rank ranges do.
        """
        first, second = model_index(self.table.index, a), model_index(self.table.index, b)
        rating, component = self.table["rating"].to_numpy(), self.table["component"].to_numpy()
        if component[first] != component[second]:
            raise RatingsError(
                f"No chain of votes links {a!r} and {b!r}, so there is no gap to report. "
                "Collect votes between their groups.",
                code="models_not_linked",
                models=[str(a), str(b)],
            )
        gap = float(rating[first] - rating[second])
        if self._gaps is None:
            return Gap(gap, np.nan, np.nan, np.nan)
        errors = self._gaps[first, second]
        margin = float(errors.margin(self.settings["confidence_level"]))
        return Gap(gap, gap - margin, gap + margin, float(errors.p_values(np.array(gap))))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each rating and its interval, on ``ax`` or else in a new figure.

        A notebook shows the axes that are returned, and their ``figure.savefig`` writes a file.
        pyplot knows nothing of a new figure: for a window, pass axes of its own.
        """
        from ratings._plots.intervals import draw_board

        return draw_board(ax, self.table, axis_label(self.settings), source_notes(self._all_notes))

    def __repr__(self) -> str:
        return board_as_text(
            self.table, self.effects, self.settings, [self.conclusion, *self.notes]
        )

    def _repr_html_(self) -> str:
        tables = display_tables(self.table, self.effects, self.settings)
        parts = zip([board_title(self.settings), "Effects, in points"], tables, strict=False)
        return as_html(self.conclusion, parts, self._all_notes)


def share_of_votes(gap: Floats | float, cut_points: Mapping[int, float]) -> Floats:
    """The share that a lead of ``gap`` points wins, a tie being half, given any cut points."""
    return win_share(np.asarray(gap) / POINTS, min(cut_points.values(), default=0) / POINTS)


def plot_boards(
    ax: "Axes | None", boards: Mapping[str, Leaderboard], title: str, notes: Sequence[Note]
) -> "Axes":
    """Draw the boards of several groups side by side, under the ``title`` of their key."""
    from ratings._plots.intervals import draw_boards

    tables = {name: board.table for name, board in boards.items()}
    label = axis_label(next(iter(boards.values())).settings)
    return draw_boards(ax, tables, title, label, source_notes([*notes, *judged(boards.values())]))


def judged(boards: Iterable[Leaderboard]) -> list[Note]:
    """The notes that say that an LLM cast votes on these boards."""
    return [note for board in boards for note in board._judged]


@dataclass(frozen=True)
class Estimate:
    """Point estimates and their covariance, from any rating method.

    ``params`` holds the centred strengths and then the effects, in log-odds. No covariance means no
    intervals.
    """

    params: Floats
    component: Ints
    covariance: Covariance | None
    units: Mapping[str, float] = field(default_factory=dict)  # what each feature was divided by
    unordered: Bools | None = None  # pairs whose order the votes leave open, whatever their gap
    cut_points: Mapping[int, float] = field(default_factory=dict)  # by strength, in log-odds


def leaderboard(
    votes: Votes,
    estimate: Estimate,
    inference: InferenceOptions,
    settings: Mapping[str, Any],
    notes: Sequence[Note],
    anchor: tuple[Hashable, float] | None = None,
) -> Leaderboard:
    """Build the leaderboard: ratings in points, confidence intervals, rank ranges and notes."""
    size, component, covariance = len(votes.models), estimate.component, estimate.covariance
    strength = estimate.params[:size]
    rivals = (component[:, None] == component) & ~np.eye(size, dtype=bool)
    gaps = covariance.gaps(size) if covariance else None
    if gaps and estimate.unordered is not None:
        gaps = StandardErrors(np.where(estimate.unordered, np.inf, gaps.se), gaps.df)
    margin = np.full(len(estimate.params), np.nan)
    if covariance:
        margin = POINTS * covariance.parameters(size).margin(inference.confidence_level)
    rating, half_width = CENTRE + POINTS * strength, margin[:size].copy()
    if anchor:
        anchored = model_index(votes.models, anchor[0])
        linked = component == component[anchored]
        rating[linked] = anchor[1] + POINTS * (strength[linked] - strength[anchored])
        if gaps:
            half_width[linked] = POINTS * gaps[anchored].margin(inference.confidence_level)[linked]
    half_width[~rivals.any(axis=1)] = np.nan
    rank = 1 + (rivals & (strength - strength[:, None] > 1e-8)).sum(axis=1)
    order = np.lexsort((rank, component))
    above, below = _separate(estimate, gaps, rivals, inference)
    names = votes.models.to_numpy(dtype=object)[order]
    columns = {
        "rating": rating,
        "low": rating - half_width,
        "high": rating + half_width,
        "rank": rank,
        "rank_best": 1 + below.sum(axis=1),
        "rank_worst": 1 + (rivals & ~above).sum(axis=1),
        "overlaps": [names[row[order]].tolist() for row in rivals & ~above & ~below],
        **win_loss_counts(votes),
        "component": component,
    }
    table = pd.DataFrame(columns, index=votes.models).iloc[order]
    return Leaderboard(
        table=table,
        effects=_effects(estimate, margin[size:]),
        settings={**settings, **_settings(votes, covariance, inference)},
        notes=[*notes, *board_notes(table, covariance, anchor[0] if anchor else None)],
        _gaps=gaps and StandardErrors(POINTS * gaps.se[order][:, order], gaps.df[order][:, order]),
        cut_points={grade: POINTS * cut for grade, cut in estimate.cut_points.items()},
    )


def _separate(
    estimate: Estimate, gaps: StandardErrors | None, rivals: Bools, inference: InferenceOptions
) -> tuple[Bools, Bools]:
    if gaps is None or estimate.covariance is None or not inference.rank_ranges:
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


def _settings(
    votes: Votes, covariance: Covariance | None, inference: InferenceOptions
) -> dict[str, Any]:
    return {
        "cluster": [group.name for group, _ in covariance.clustered] if covariance else [],
        "joint": inference.joint,
        "confidence_level": inference.confidence_level,
        "n_resamples": inference.n_resamples,
        "rng": inference.seed,
        "n_votes": int(votes.count.sum()),
    }
