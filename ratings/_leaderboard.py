"""The leaderboard: the result of any rating method, how it is built, its notes and its display."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ratings._data.encode import Votes, model_index, win_loss_counts
from ratings._data.options import InferenceOptions
from ratings._errors import RatingsError
from ratings._inference.covariance import MIN_MODEL_VOTES, Covariance, StandardErrors
from ratings._inference.rank_ranges import separations
from ratings._likelihood.cumulative_logit import win_share
from ratings._note import Note, source_notes
from ratings._notebook import as_html
from ratings._scale import CENTRE, POINTS, Bools, Floats, Ints
from ratings._text import counted, listed, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEW_CLUSTERS = 7  # below this, their number alone widens the intervals by a quarter or more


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
        return _conclusion(self.table, has_intervals=bool(self.table["low"].notna().any()))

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
        return _as_text(self.table, self.effects, self.settings, [self.conclusion, *self.notes])

    def _repr_html_(self) -> str:
        tables = _display_tables(self.table, self.effects, self.settings)
        parts = zip([_title(self.settings), "Effects, in points"], tables, strict=False)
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


def axis_label(settings: Mapping[str, Any]) -> str:
    interval = f" and {100 * settings['confidence_level']:g}% interval"
    return f"{_method(settings)} rating{interval if settings['n_resamples'] else ''}"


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
        notes=[*notes, *_board_notes(table, covariance, anchor[0] if anchor else None)],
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


def _board_notes(
    table: pd.DataFrame, covariance: Covariance | None, anchor: Hashable | None
) -> list[Note]:
    notes = []
    if (groups := table["component"].nunique()) > 1:
        notes.append(
            Note(
                f"The models fall into {groups} groups that never met. Each group is ranked on its "
                "own, and ratings cannot be compared across groups.",
                code="disconnected_models",
                groups=groups,
            )
        )
        if anchor is not None:
            notes.append(
                Note(
                    f"The anchor moves only the group that holds {anchor}.",
                    code="anchor_moves_one_group",
                    model=anchor,
                )
            )
    if len(rough := table.index[table["votes"] < MIN_MODEL_VOTES]):
        who = "Every model has" if len(rough) == len(table) else f"{listed(rough)} had"
        notes.append(
            Note(
                f"{who} fewer than {MIN_MODEL_VOTES} votes, which gives only a rough rating.",
                code="models_with_few_votes",
                models=rough,
                minimum=MIN_MODEL_VOTES,
            )
        )
    notes += _tie_rates(table)
    if covariance is not None:
        notes += _precision_notes(covariance, len(table))
    return notes


def _conclusion(table: pd.DataFrame, has_intervals: bool) -> Note:
    total = table["votes"].sum() // 2
    votes = counted(total, "vote")
    if (groups := table["component"].nunique()) > 1:
        return Note(
            f"The models fall into {groups} groups that never met, so there is no overall order "
            "and each group is ranked on its own.",
            code="no_overall_order",
            groups=groups,
        )
    leader, top = table.index[0], table.index[table["rank"] == 1]
    if not has_intervals:
        return Note(
            f"{listed(top)} {'has' if len(top) == 1 else 'share'} the highest rating, but with "
            "no intervals there is no telling which differences are real.",
            code="no_intervals",
            leaders=top,
        )
    few = table["votes"].median() < MIN_MODEL_VOTES
    contenders = table.index[table["rank_best"] == 1].tolist()
    if len(contenders) == 1:  # every rival trails some model, but perhaps not surely the leader
        contenders += table["overlaps"].iloc[0]
    if table["rank_worst"].iloc[0] == 1:
        lead = f"{leader} is ahead of {table.index[1] if len(table) == 2 else 'every other model'}"
        sentence = f"{lead}, though on only {votes}." if few else f"{lead} after {votes}."
        return Note(sentence, code="leader_ahead", leader=leader, votes=total, few_votes=few)
    if len(contenders) < len(table):
        caveat = f", with only {votes} so far" if few else ""
        return Note(
            f"First place is too close to call between {listed(contenders)}{caveat}.",
            code="too_close_to_call",
            contenders=contenders,
            votes=total,
            few_votes=few,
        )
    if few:
        return Note(
            f"With only {votes}, it is too close to call: too few votes to name a best model.",
            code="too_few_votes_to_call",
            votes=total,
        )
    return Note(
        f"First place is too close to call: after {votes}, no model can be ruled out.",
        code="none_ruled_out",
        votes=total,
    )


def _tie_rates(table: pd.DataFrame) -> list[Note]:
    total, ties, both_bad = (table[name].sum() // 2 for name in ("votes", "ties", "both_bad"))
    rates = [
        f"{counted(number, noun)} ({number / total:.1%})"
        for number, noun in ((ties, "tie"), (both_bad, "both-bad vote"))
        if number
    ]
    if not rates:
        return []
    sentence = f"The total of {counted(total, 'vote')} includes {listed(rates)}."
    return [Note(sentence, code="tie_rates", votes=total, ties=ties, both_bad=both_bad)]


def _precision_notes(covariance: Covariance, n_models: int) -> list[Note]:
    """Whether more voters, prompts or votes would narrow the intervals most, if clustered."""
    shares = covariance.shares(n_models)
    if not shares:
        return []
    fewest = min((group for group, _ in covariance.clustered), key=lambda group: group.effective)
    noun = fewest.noun if fewest.effective < FEW_CLUSTERS else max(shares, key=shares.__getitem__)
    if fewest.effective >= FEW_CLUSTERS and shares[noun] <= 1 - sum(shares.values()):
        return [Note("More votes would narrow the intervals most.", code="few_votes")]
    group = next(group for group, _ in covariance.clustered if group.noun == noun)
    other, advice = None, ""
    if shares.keys() <= {"prompt", "voter"}:
        other = next(iter(shares.keys() - {noun}), None)
        value = f'"{other}"' if other else "None"
        advice = f"For a result about these {noun}s only, use cluster={value}."
    note = Note(
        f"More {noun}s would narrow the intervals most: they allow for other {noun}s "
        f"like these {group.n_clusters:,}.",
        code="few_clusters",
        advice=advice,
        noun=noun,
        cluster=other,
        clusters=group.n_clusters,
    )
    return [note]


def _as_text(
    table: pd.DataFrame, effects: pd.DataFrame, settings: Mapping[str, Any], remarks: Sequence[str]
) -> str:
    tables = [
        part.to_string(index_names=False) for part in _display_tables(table, effects, settings)
    ]
    return "\n\n".join([_title(settings), *tables, "\n".join(map(printable, remarks))])


def _method(settings: Mapping[str, Any]) -> str:
    if settings["method"] == "elo":
        return "Elo"
    return "Graded Bradley-Terry" if settings.get("graded") else "Bradley-Terry"


def _title(settings: Mapping[str, Any]) -> str:
    return f"{_method(settings)} ratings from {counted(settings['n_votes'], 'vote')}"


def _display_tables(
    table: pd.DataFrame, effects: pd.DataFrame, settings: Mapping[str, Any]
) -> list[pd.DataFrame]:
    interval = f"{100 * settings['confidence_level']:g}% interval"
    models = table[["rank"]].assign(rating=table["rating"].map("{:.0f}".format))
    shown = effects[["effect"]].map("{:+.4g}".format)
    if settings["n_resamples"]:
        models[interval] = _ranges(table["low"], table["high"], ".0f")
        models["rank range"] = _ranges(table["rank_best"], table["rank_worst"], "d")
        shown[interval] = _ranges(effects["low"], effects["high"], "+.4g")
    models = models.join(table[["votes", "wins", "losses", "ties", "both_bad"]])
    if table["component"].nunique() > 1:
        models["component"] = table["component"]
    return [part.rename(index=printable) for part in (models, shown) if len(part)]


def _ranges(lows: "pd.Series[Any]", highs: "pd.Series[Any]", form: str) -> list[str]:
    return [
        "" if pd.isna(low) else f"{low:{form}}" + (f" to {high:{form}}" if high != low else "")
        for low, high in zip(lows, highs, strict=True)
    ]
