"""A board's plots as files for a paper or a slide."""

import io
import textwrap
import warnings
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arena.analysis.leaderboard import RankingResult
from arena.render import wording
from arena.render.charts import CostPlot, RankingMaps, cost_plots, heat_maps
from arena.render.leaderboard_rows import LeaderboardRow, sections

_INK, _BAR, _GRID = "#4147c4", "#8489e2", "#dfe1e9"
_LONGEST_NAME = 48
_MOST_INCHES = 40


def plot_files(board: RankingResult, cautions: Sequence[str]) -> dict[str, bytes]:
    """Each plot as PDF and PNG, by file name. ``cautions`` are printed on all of them."""
    # A name is never read as a formula, and publishers refuse the default Type 3 fonts.
    plain = mpl.rc_context({"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42})
    found = {}
    with plain, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = {"ranking": _ranking(board)}
        for number, ranking in enumerate(heat_maps(board), start=1):
            figures["win-rates" if number == 1 else f"win-rates-{number}"] = _win_rates(ranking)
        for number, plot in enumerate(cost_plots(board), start=1):
            figures["cost" if number == 1 else f"cost-{number}"] = _cost(plot)
        for name, figure in figures.items():
            if cautions:
                lines = (textwrap.fill(wording.printable(text), 100) for text in cautions)
                figure.suptitle("\n".join(lines), fontsize=8, color="#6b4300", weight="bold")
            for kind in ("pdf", "png"):
                figure.savefig(data := io.BytesIO(), format=kind, dpi=150)
                found[f"{name}.{kind}"] = data.getvalue()
    return found


def _name(text: str) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    text, half = wording.printable(text), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[-half:]}"


def _ranking(board: RankingResult) -> Figure:
    parts = sections(board)
    heights = [len(part.rows) + 1 for part in parts]
    inches = min(0.8 + 0.2 * sum(heights) + 0.6 * len(parts), _MOST_INCHES)
    figure = Figure((7.5, inches), layout="constrained")
    grid = figure.subplots(len(parts), squeeze=False, height_ratios=heights)
    for axes, part in zip(grid[:, 0], parts, strict=True):
        places = range(len(part.rows))
        axes.hlines(places, *_ends(part.rows), color=_BAR, linewidth=2.5)
        axes.plot([row.rating for row in part.rows], places, "o", color=_INK, markersize=5)
        axes.set_yticks(places, [_name(row.label) for row in part.rows], fontsize=8)
        axes.set_ylim(len(places) - 0.4, -0.6)
        axes.set_title(part.heading, fontsize=9)
        _quiet(axes)
    grid[-1, 0].set_xlabel(f"{board.method_name} rating and {wording.interval_heading(board)}")
    return figure


def _win_rates(ranking: RankingMaps) -> Figure:
    rates, names = ranking.maps[0], [_name(model) for model in ranking.models]
    side = min(4.5 + 0.12 * len(names), _MOST_INCHES / 2)
    figure = Figure((side + 2.5, side), layout="compressed")
    axes, places = figure.subplots(), range(len(names))
    colours = mpl.colormaps["RdBu"].with_extremes(bad="#c9c9c9")
    image = axes.imshow(100 * rates.values, colours, vmin=0, vmax=100, interpolation="none")
    axes.set_yticks(places, [f"{name}  {n}" for n, name in enumerate(names, 1)], fontsize=7)
    axes.set_xticks(places, [str(n + 1) for n in places], fontsize=7, rotation=90 * (side > 7))
    axes.set_xlabel("Opponent, numbered as the rows. Grey: never met.")
    axes.set_title(ranking.heading, fontsize=9)
    figure.colorbar(image, shrink=0.6, label="Win rate of the row (%); a tie is half a win")
    return figure


def _cost(plot: CostPlot) -> Figure:
    figure = Figure((7.5, max(4.5, 0.2 * len(plot.points))), layout="constrained")
    axes, costs = figure.subplots(), [point.amount for point in plot.points]
    axes.vlines(costs, *_ends([point.row for point in plot.points]), color=_BAR, linewidth=2)
    for point in plot.points:
        place, label = (point.amount, point.row.rating), f"{point.label}  {_name(point.row.label)}"
        axes.plot(*place, "o", color=_INK, label=label)
        axes.annotate(point.label, place, (6, 2), textcoords="offset points", fontsize=8)
    if plot.logarithmic:
        axes.set_xscale("symlog", linthresh=min(cost for cost in costs if cost))
        axes.xaxis.set_major_formatter("{x:g}")
    scale = " (log scale)" if plot.logarithmic else ""
    axes.set(xlabel=f"Cost of an answer{scale}", ylabel="Rating", title=plot.heading)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False, markerscale=0)
    _quiet(axes)
    return figure


def _ends(rows: Sequence[LeaderboardRow]) -> tuple[list[float], list[float]]:
    lows = [row.low if row.has_interval else np.nan for row in rows]
    return lows, [row.high if row.has_interval else np.nan for row in rows]


def _quiet(axes: Axes) -> None:
    axes.grid(color=_GRID, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
