"""Ratings over time: the Bradley-Terry fit to the votes until each of several moments.

A vote with no time follows the row before it. With an anchor, the history starts when that model
joins.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.random import default_rng

from ratings._bradley_terry import FittedModel, fit_bradley_terry
from ratings._data.columns import column, read_times
from ratings._data.encode import TIE, Votes, model_index, subset, without_ties
from ratings._data.options import bounded
from ratings._inference.clusters import clusterings
from ratings._inference.covariance import MIN_MODEL_VOTES
from ratings._leaderboard import Leaderboard
from ratings._leaderboard_text import axis_label
from ratings._likelihood.graded_fit import fit_votes
from ratings._note import Note, source_notes
from ratings._notebook import as_html
from ratings._scale import Ints
from ratings._text import counted, listed, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

N_POINTS, MAX_POINTS = 20, 1000
MOST_LINES = 6  # more bands than this cannot be told apart
FULL_RATINGS = 200  # points times models; beyond it, the earlier points share their resamples
FEWEST_RESAMPLES = 100
_MOST_COLUMNS = 5
_SHOWN = ["rating", "low", "high"]

ONE_LOOK = Note(
    "Each interval is for one look, so this is no verdict: over many looks, a lead that is only "
    "luck will at some point seem clear.",
    code="one_look_each",
)


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """Ratings as the votes came in, as returned by ``history``.

    Attributes:
        table: A row for each ``time`` and ``model``, with its ``rating`` from the votes until then,
            between ``low`` and ``high``. For votes without times, ``time`` is their number so far.
        board: The leaderboard of all the votes, which is the last point.
        conclusion: Since when the model that is now rated highest has been so.
        notes: Cautions to show wherever the table is shown.
    """

    table: pd.DataFrame
    board: Leaderboard
    conclusion: Note
    notes: list[Note]

    def plot(self, ax: "Axes | None" = None, *, models: Sequence[Hashable] = ()) -> "Axes":
        """Draw a line and a band for each of ``models``, by default the six now rated highest.

        ``ax`` and the result are as in ``Leaderboard.plot``.
        """
        from ratings._plots.lines import draw_history

        names, given = self.board.table.index, [models] if isinstance(models, str) else models
        chosen = [names[model_index(names, model)] for model in given] or list(names[:MOST_LINES])
        across = "Time (UTC)" if self.table["time"].dtype.kind == "M" else "Time"
        across = "Votes so far" if any(n.code == "by_row_order" for n in self.notes) else across
        up = axis_label(self.board.settings)
        warnings = source_notes(self.board._all_notes)
        warnings += [note for note in self.notes if note.code == "disconnected_models"]
        labels = f"{across}\nEach interval is for one look: this is no verdict.", up
        return draw_history(ax, self.table, chosen, labels, warnings)

    def __repr__(self) -> str:
        table = summary_table(self).rename(index=printable).to_string(index_names=False)
        return "\n\n".join(
            [printable(self.conclusion), table, "\n".join(map(printable, self.notes))]
        )

    def _repr_html_(self) -> str:
        title = f"Ratings at some of {counted(self.table['time'].nunique(), 'point')}"
        notes = [*self.notes, *self.board._judged]
        return as_html(self.conclusion, [(title, summary_table(self))], notes)


def history(
    votes: pd.DataFrame,
    *,
    n_points: int = N_POINTS,
    cluster: str | Sequence[str] | None = "auto",
    controls: str | Sequence[str] = (),
    position: bool = False,
    weights: str | None = None,
    ties: str = "half",
    anchor: tuple[Hashable, float] | None = None,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
) -> History:
    """Rate the models again and again as the votes came in, by ``time`` or else by row.

    Each point is ``bradley_terry`` on the votes until then. So that a model that joins later moves
    no other, each is shifted to keep the first models' mean rating, or the ``anchor``, where the
    last point has it. Before the last point, a model needs 20 votes to appear, and a point needs
    enough voters and prompts for the same kind of interval as the last.

    Each interval holds for one look. To stop a study on what the votes show, use ``verdict``.

    Args:
        votes: As for ``bradley_terry``, as are the options not named here.
        n_points: The most points, evenly spaced in votes. Votes of one time stay together.
        n_resamples: For the last point. With many models and points, the others take fewer.

    Raises:
        RatingsError: The votes or an option cannot be used.
    """
    options = {
        "cluster": cluster,
        "controls": controls,
        "position": position,
        "weights": weights,
        "ties": ties,
        "anchor": anchor,
        "joint": True,
        "confidence_level": confidence_level,
        "n_resamples": n_resamples,
        "rng": rng,
    }
    return fit_history(
        votes, options, int(bounded("n_points", n_points, 1, MAX_POINTS, whole=True))
    )


def fit_history(
    frame: pd.DataFrame,
    options: dict[str, Any],
    n_points: int = N_POINTS,
    too_few: Callable[[Ints], bool] = lambda _: False,
) -> History:
    """``history``, with no step from one point to the next whose rows are ``too_few``."""
    fitted = fit_bradley_terry(frame, **options)
    last, votes = fitted.board, fitted.votes
    times, order_notes = _times(frame, votes)
    order = times.argsort(kind="stable").to_numpy()
    times, so_far = times.iloc[order], votes.count[order].cumsum()
    ends = _ends(times, so_far, n_points, lambda span: too_few(votes.row[order[span]]))
    place = np.empty(len(order), dtype=np.intp)
    place[order] = np.arange(len(order))
    earlier = dict(_earlier_boards(fitted, place, ends[:-1]))
    joined = np.full(len(votes.models), len(order))
    for side in (votes.a, votes.b):
        np.minimum.at(joined, side, place)
    first = votes.models[joined <= min(earlier, default=len(order)) / 2]
    tables = {end: _on_last_scale(board, last, first) for end, board in earlier.items()}
    tables[len(order)] = last.table[_SHOWN]
    points = [table.reset_index().assign(time=times.iloc[end - 1]) for end, table in tables.items()]
    table = pd.concat(points, ignore_index=True)[["time", "model", *_SHOWN]]
    notes = [ONE_LOOK, *order_notes, *_scale_notes(last, first, len(tables)), *last.notes]
    counts = [int(so_far[end - 1]) for end in tables]
    return History(table, last, _conclusion(points, counts, last), notes)


def _times(frame: pd.DataFrame, votes: Votes) -> tuple["pd.Series[Any]", list[Note]]:
    """The time of each usable vote, or else how many votes there were by then."""
    given = read_times(column(frame, "time")) if "time" in frame else pd.Series(dtype=float)
    if given.notna().any() and given.min() < given.max():
        undated = int(votes.count @ given.isna().to_numpy()[votes.row])
        said = f"Each vote with no time ({undated:,} in all) is taken to follow the row before it."
        notes = [Note(said, code="missing_times", votes=undated)] if undated else []
        return given.ffill().bfill().iloc[votes.row], notes
    so_far, said = votes.count.cumsum().astype(np.int64), "They go by the order of their rows."
    if votes.count.max() > 1:
        so_far[:], said = so_far[-1], "Rows that each count several votes have no order either."
    note = Note(f"The votes have no times that tell them apart. {said}", code="by_row_order")
    return pd.Series(so_far), [note]


def _ends(
    times: "pd.Series[Any]", so_far: np.ndarray, n_points: int, too_few: Callable[[slice], bool]
) -> list[int]:
    """How many of the sorted rows each point takes."""
    wanted = so_far.searchsorted(so_far[-1] * np.arange(1, n_points) / n_points)
    ends, size = [0], len(times)
    for end in np.unique(times.searchsorted(times.array[wanted], side="right")).tolist():
        if end < size and not too_few(slice(ends[-1], end)):
            ends.append(end)
    while len(ends) > 1 and too_few(slice(ends[-1], size)):
        ends.pop()
    return [*ends[1:], size]


def _earlier_boards(
    whole: FittedModel, place: Ints, ends: list[int]
) -> Iterator[tuple[int, Leaderboard]]:
    """The board of the votes whose ``place`` is before each end, if it has enough to say."""
    wanted, seed = whole.inference.n_resamples, whole.inference.seed
    share = wanted * FULL_RATINGS // ((len(ends) + 1) * len(whole.votes.models))
    resamples = min(wanted, max(share, FEWEST_RESAMPLES))
    inference = replace(whole.inference, n_resamples=resamples, rank_ranges=False)
    drop_ties = whole.settings["ties"] == "drop"
    for end in ends:
        votes = subset(whole.votes, place < end)
        if (drop_ties and (votes.outcome >= TIE).all()) or (
            whole.anchor and whole.anchor[0] not in votes.models
        ):
            continue
        used = without_ties(votes) if drop_ties else votes
        groups, cautions = clusterings(used)
        too_few = {note.values["column"] for note in cautions if note.code == "fixed_clusters"}
        if any(group.name in too_few for group in whole.clusterings):
            continue
        board = whole.with_changes(
            votes=votes,
            fit=fit_votes(used, position=whole.settings["position"]),
            clusterings=groups,
            inference=replace(inference, rng=inference.rng if seed is None else default_rng(seed)),
            frame=whole.frame.iloc[:0],
        ).board
        if (board.table["votes"] >= MIN_MODEL_VOTES).sum() > 1:
            yield end, board


def _on_last_scale(board: Leaderboard, last: Leaderboard, first: "pd.Index[Any]") -> pd.DataFrame:
    """The models with enough votes, shifted so that the ``first`` have their last mean rating.

    Each set of linked models is shifted alone, by all its models if it has none of the first.
    """
    table, anchor = board.table, board.settings["anchor"]
    values = np.column_stack([table[name].to_numpy() for name in _SHOWN])
    change = last.table["rating"].reindex(table.index).to_numpy() - values[:, 0]
    held = table.index.isin(first)
    if anchor:
        held = np.arange(len(table)) == model_index(table.index, anchor[0])
    changes = pd.DataFrame(np.column_stack([np.where(held, change, np.nan), change]))
    of_held, of_all = changes.groupby(table["component"].to_numpy()).transform("mean").to_numpy().T
    values += np.expand_dims(np.where(np.isnan(of_held), of_all, of_held), axis=1)
    enough = table["votes"].to_numpy() >= MIN_MODEL_VOTES
    return pd.DataFrame(values[enough], table.index[enough], _SHOWN)


def _scale_notes(last: Leaderboard, first: "pd.Index[Any]", n_points: int) -> list[Note]:
    if n_points == 1 or len(first) == len(last.table) or last.settings["anchor"]:
        return []
    said = (
        "So that a model that joins later moves no other, the mean rating of the first "
        f"{counted(len(first), 'model')} is held at what it is now."
    )
    return [Note(said, code="scale_held", models=first)]


def _conclusion(points: list[pd.DataFrame], counts: list[int], last: Leaderboard) -> Note:
    if len(points) == 1:
        said = "There is no earlier point with enough votes and voters, so no change can be shown."
        return Note(said, code="no_history")
    if last.table["component"].nunique() > 1:
        return last.conclusion
    if len(top := last.table.index[last.table["rank"] == 1]) > 1:
        return Note(f"{listed(top)} now share the highest rating.", code="level_now", leaders=top)
    leader = top[0]  # each point lists its models best first
    others = [n for n, one in enumerate(points) if one["model"].iloc[0] != leader]
    since = others[-1] + 1 if others else 0
    time, vote = points[since]["time"].iloc[0], f"vote {counts[since]:,} of {counts[-1]:,}"
    day = f", on {time_labels([time])[0]}" if isinstance(time, pd.Timestamp) else ""
    said = f"{leader} has had the highest rating at every point since {vote}{day}."
    if since == len(points) - 1:
        said = f"{leader} has the highest rating now, but did not at the point before."
    return Note(said, code="highest_since", leader=leader, votes=counts[since])


def time_labels(times: Sequence[Any]) -> list[str]:
    """Times as text, no finer than it takes to tell them apart. Dates are in UTC."""
    if not isinstance(times[0], pd.Timestamp):
        return [f"{time:,.15g}" for time in times]
    moments = pd.to_datetime(list(times), utc=True)
    forms = ("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f")
    labels = [list(moments.strftime(form)) for form in forms]
    return next((texts for texts in labels if len(set(texts)) == len(texts)), labels[-1])


def summary_table(found: History, most: int = _MOST_COLUMNS) -> pd.DataFrame:
    """Each model's rating and margin as text, at a few points from the first to the last."""
    table, times = found.table, found.table["time"].unique()
    shown = times[np.unique(np.linspace(len(times) - 1, 0, most).round().astype(np.intp))]
    cells = [
        f"{rating:.0f}" + (f" ±{high - rating:.0f}" if np.isfinite(high) else "")
        for rating, high in zip(table["rating"], table["high"], strict=True)
    ]
    wide = table.assign(cell=cells).pivot(index="model", columns="time", values="cell")
    wide = wide.reindex(index=found.board.table.index, columns=shown).fillna("")
    return wide.set_axis(time_labels(list(shown)), axis="columns")
