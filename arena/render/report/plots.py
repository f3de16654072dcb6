"""A board's plots as files for a paper or a slide."""

import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arena.analysis.history import HistoryResult
from arena.analysis.leaderboard import RankingResult
from arena.render import wording
from arena.render.charts import BLOCK, CostPlot, RankingMaps, cost_plots, heat_maps
from arena.render.leaderboard_rows import LeaderboardRow
from ratings.internal import BAR, INK, add_grid, add_warnings, short_name

_MOST_INCHES = 20


def plot_files(
    board: RankingResult, cautions: Sequence[str], past: HistoryResult | None = None
) -> dict[str, bytes]:
    """Each plot as PDF and PNG, by file name. ``cautions`` are printed on all of them."""
    # A name is never read as a formula, and publishers refuse the default Type 3 fonts.
    plain = mpl.rc_context({"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42})
    found = {}
    with plain, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, axes, heading in _plots(board, past):
            add_warnings(axes, [*cautions, *filter(None, [heading])])
            assert isinstance(axes.figure, Figure)
            for kind in ("pdf", "png"):
                axes.figure.savefig(data := io.BytesIO(), format=kind, dpi=150)
                found[f"{name}.{kind}"] = data.getvalue()
    return found


def _plots(board: RankingResult, past: HistoryResult | None) -> Iterator[tuple[str, Axes, str]]:
    """Each plot's name and axes, and which of several separate rankings it shows."""
    assert board.leaderboard  # or there is no bundle
    table = board.leaderboard.table
    labels = {name: wording.contestant(name, retired=name in board.retired) for name in table.index}
    yield "ranking", replace(board.leaderboard, table=table.rename(index=labels)).plot(), ""
    if past and past.history:
        apart = wording.SEPARATE if table["component"].nunique() > 1 else ""
        yield "over-time", past.history.plot(), apart
    for number, ranking in enumerate(heat_maps(board), start=1):
        name = "win-rates" if number == 1 else f"win-rates-{number}"
        yield name, _win_rates(ranking), ranking.heading
    for number, plot in enumerate(cost_plots(board), start=1):
        yield "cost" if number == 1 else f"cost-{number}", _cost(plot), plot.heading


def _win_rates(ranking: RankingMaps) -> Axes:
    rates, names = ranking.maps[0], [short_name(model) for model in ranking.models]
    side = min(4.5 + 0.12 * len(names), _MOST_INCHES)
    figure = Figure((side + 2.5, side), layout="compressed")
    axes, places = figure.subplots(), range(len(names))
    colours = mpl.colormaps["RdBu"].with_extremes(bad="#c9c9c9")
    image = axes.imshow(100 * rates.values, colours, vmin=0, vmax=100, interpolation="none")
    if len(names) <= BLOCK:
        for (row, column), rate in np.ndenumerate(rates.values):
            if not np.isnan(rate):
                ink = "white" if abs(rate - 0.5) > 0.3 else "black"
                axes.text(column, row, f"{100 * rate:.0f}", color=ink, ha="center", va="center")
    axes.set_yticks(places, [f"{name}  {n}" for n, name in enumerate(names, 1)], fontsize=7)
    axes.set_xticks(places, [str(n + 1) for n in places], fontsize=7, rotation=90 * (side > 7))
    axes.set_xlabel("Opponent, numbered as the rows. Grey: never met.")
    figure.colorbar(image, shrink=0.6, label="Win rate of the row (%); a tie is half a win")
    return axes


def _cost(plot: CostPlot) -> Axes:
    figure = Figure((7.5, max(4.5, 0.2 * len(plot.points))), layout="constrained")
    axes, costs = figure.subplots(), [point.amount for point in plot.points]
    axes.vlines(costs, *_ends([point.row for point in plot.points]), color=BAR, linewidth=2)
    for point in plot.points:
        place, label = (
            (point.amount, point.row.rating),
            f"{point.label}  {short_name(point.row.label)}",
        )
        axes.plot(*place, "o", color=INK, label=label)
        axes.annotate(point.label, place, (6, 2), textcoords="offset points", fontsize=8)
    if plot.logarithmic:
        axes.set_xscale("symlog", linthresh=min(cost for cost in costs if cost))
        axes.xaxis.set_major_formatter("{x:g}")
    scale = " (log scale)" if plot.logarithmic else ""
    axes.set(xlabel=f"Cost of an answer{scale}", ylabel="Rating")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False, markerscale=0)
    add_grid(axes)
    return axes


def _ends(rows: Sequence[LeaderboardRow]) -> tuple[list[float], list[float]]:
    lows = [row.low if row.has_interval else np.nan for row in rows]
    return lows, [row.high if row.has_interval else np.nan for row in rows]
