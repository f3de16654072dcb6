"""Ratings over time as a chart that needs no server, and as the bytes of a file."""

import math
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from arena.analysis.history import HistoryResult
from arena.render import wording
from arena.render.charts import Axis, blocks
from arena.render.formats import Format
from arena.render.leaderboard import FORMAT_VERSION, json_text, table_bytes
from arena.render.templating import render
from arena.render.text_tables import TextTable, table_width, write
from ratings import History
from ratings.internal import MOST_LINES, summary_table, time_labels

_BOX = 1000
"""The width and height of the box in which paths are drawn, before it is stretched to fit."""
_MOST_COLUMNS = 6


class ModelRun(NamedTuple):
    """Neighbours in one separate ranking, few enough to draw together."""

    label: str
    models: list[str]


@dataclass(frozen=True)
class HistoryLine:
    model: str
    line: str
    band: str
    dots: str
    """These three are SVG paths."""
    first: str
    last: str
    """Its first and last rating, each with its interval."""


@dataclass(frozen=True)
class HistoryChart:
    lines: list[HistoryLine]
    others: str
    """One path for the other models of the same ranking."""
    ratings: dict[int, str]
    """How far down each label of the scale stands."""
    times: list[str]
    """Labels for the start, the middle and the end."""
    dated: bool


def model_runs(found: History) -> dict[str, ModelRun]:
    """The runs to choose from, by the row of the board at which each starts."""
    parts = [part for _, part in found.board.table.groupby("component", sort=False)]
    runs, before = {}, 0
    for number, part in enumerate(parts, start=1):
        for run in blocks(len(part), MOST_LINES):
            models = list(part.index[run.start : run.stop])
            label = f"{wording.span(run.start + 1, run.stop)}: {', '.join(models)}"
            label = f"Ranking {number}, {label}" if len(parts) > 1 else label
            runs[str(before + run.start + 1)] = ModelRun(label, models)
        before += len(part)
    return runs


def history_chart(found: History, models: list[str]) -> HistoryChart:
    component = found.board.table["component"]
    table, time = found.table, found.table["time"]
    start, length = time.min(), time.max() - time.min()
    table = table.assign(x=_BOX * ((time - start) / length))
    table = table[table["model"].map(component) == component[models[0]]]
    chosen = table["model"].isin(models)
    up = Axis.around(table.loc[chosen, ["low", "rating", "high"]].to_numpy().ravel())

    def places(rows: pd.DataFrame, name: str) -> list[str]:
        down = _BOX * (up.end - rows[name].to_numpy()) / (up.end - up.start)
        return [f"{x:.0f} {y:.0f}" for x, y in zip(rows["x"], down, strict=True)]

    def line(model: str) -> HistoryLine:
        rows = table[table["model"] == model]
        known, points = rows[np.isfinite(rows["high"])], places(rows, "rating")
        edge = [*places(known, "high"), *reversed(places(known, "low"))]
        band, dots = f"M{'L'.join(edge)}z" * bool(edge), "".join(f"M{p}h0" for p in points)
        first, last = (_rating(*rows[["rating", "low", "high"]].iloc[n]) for n in (0, -1))
        return HistoryLine(model, f"M{'L'.join(points)}", band, dots, first, last)

    others = (places(rows, "rating") for _, rows in table[~chosen].groupby("model"))
    dated = isinstance(start, pd.Timestamp)
    middle = start + length / 2
    return HistoryChart(
        [line(model) for model in models],
        "".join(f"M{'L'.join(points)}" for points in others),
        {tick: Axis(up.end, up.start).at(tick) for tick in up.ticks},
        time_labels([start, middle if dated else round(middle), start + length]),
        dated,
    )


def _rating(rating: float, low: float, high: float) -> str:
    interval = f" ({wording.points(low)} to {wording.points(high)})" if math.isfinite(low) else ""
    return wording.points(rating) + interval


def history_html(result: HistoryResult, run: ModelRun | None = None) -> Markup:
    """The chart of one run of models, by default the first, and the notes."""
    chart = None
    if result.history and result.has_steps:
        run = run or model_runs(result.history)["1"]
        chart = history_chart(result.history, run.models)
    notes = [note for note in result.notes if note.code != "one_look_each"]
    one_look = [note for note in result.notes if note.code == "one_look_each"]
    interval = wording.interval_heading(result) if result.ranking.resamples else ""
    return render("history.html", chart=chart, notes=notes, one_look=one_look, interval=interval)


def lead(result: HistoryResult) -> list[str]:
    warning = [wording.SIMULATED] if result.simulated else []
    return [*warning, result.conclusion, result.counts.sentence]


def export_history(result: HistoryResult, kind: Format, *, width: int = 80) -> bytes:
    """Text is in UTF-8, and shows a few points. JSON and the tabular formats hold them all."""
    found, columns = result.history, ["time", "model", "rating", "low", "high"]
    table = found.table if found else pd.DataFrame(columns=columns)
    if kind.tabular:
        table = table.assign(llm_judge=result.llm_judge) if result.llm_judge else table
        notes = [*lead(result), *result.notes]
        return table_bytes(table, kind, notes, simulated=result.simulated, more={})
    if kind is Format.JSON:
        return _as_json(result, table).encode()
    parts: list[str | TextTable] = [*lead(result)]
    if found:
        few = _fitting(found, width) if kind is Format.TABLE else summary_table(found, 4)
        title = f"Rating and {wording.interval_heading(result)}" * bool(result.ranking.resamples)
        title = f"{title or 'Rating'}, at {few.shape[1]} of {table['time'].nunique()} points"
        parts.append(TextTable(title, ["Model", *few], few.reset_index().to_numpy().tolist()))
    if kind is not Format.TABLE:
        parts += [f"Note: {note}" for note in result.notes]
    return write(parts, kind, width).encode()


def _fitting(found: History, width: int) -> pd.DataFrame:
    """As many points as fit in ``width``, but at least the first and the last."""
    for columns in range(_MOST_COLUMNS, 1, -1):
        few = summary_table(found, columns)
        if table_width([["Model", *few], *few.reset_index().to_numpy().tolist()]) <= width:
            break
    return few


def _as_json(result: HistoryResult, table: pd.DataFrame) -> str:
    if table["time"].dtype.kind == "M":
        table = table.assign(time=table["time"].map(pd.Timestamp.isoformat))
    return json_text(
        {
            "format_version": FORMAT_VERSION,
            "conclusion": result.conclusion,
            "simulated": result.simulated,
            "llm_judge": result.llm_judge or None,
            "ratings": table.to_dict("records"),
            "votes": asdict(result.counts),
            "settings": result.history.board.settings if result.history else {},
            "notes": result.notes,
        }
    )
