"""A leaderboard as HTML, and as the bytes of a file in each format."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from markupsafe import Markup

from arena.analysis.leaderboard import RankingResult
from arena.files.write import csv_bytes, excel_bytes, parquet_bytes
from arena.render import call_stats, wording
from arena.render.charts import Axis, cost_plots
from arena.render.formats import Format
from arena.render.leaderboard_rows import LeaderboardSection, sections
from arena.render.templating import render
from arena.render.text_tables import as_latex, as_markdown, as_text

FORMAT_VERSION = 1


def export(board: RankingResult, kind: Format, *, width: int = 80) -> bytes:
    """Text is in UTF-8. Only the plain table has a ``width``."""
    match kind:
        case Format.TABLE:
            return as_text(board, width).encode()
        case Format.CSV | Format.XLSX | Format.PARQUET:
            return _as_rows(board, kind)
        case Format.JSON:
            return _as_json(board).encode()
        case Format.MARKDOWN:
            return as_markdown(board).encode()
        case Format.LATEX:
            return as_latex(board).encode()


def _as_rows(board: RankingResult, kind: Format) -> bytes:
    notes = [*wording.lead(board), wording.summary(board), *wording.notes(board)]
    table, effects = board.table.reset_index(names="model"), board.effects.reset_index(names="name")
    table = table.assign(llm_judge=board.llm_judge) if board.llm_judge else table
    return table_bytes(table, kind, notes, simulated=board.simulated, more={"effects": effects})


def table_bytes(
    table: pd.DataFrame,
    kind: Format,
    notes: Sequence[str],
    *,
    simulated: bool,
    more: Mapping[str, pd.DataFrame],
) -> bytes:
    """CSV holds the table alone, Parquet the notes too, and Excel the ``more`` tables too."""
    if simulated:
        table = table.assign(simulated=True)
    if kind is Format.XLSX:
        return excel_bytes(table, notes, {name: t for name, t in more.items() if not t.empty})
    return parquet_bytes(table, notes) if kind is Format.PARQUET else csv_bytes(table)


def _as_json(board: RankingResult) -> str:
    document: dict[str, object] = {
        "format_version": FORMAT_VERSION,
        "verdict": wording.as_record(board),
        "conclusion": board.conclusion,
        "simulated": board.simulated,
        "llm_judge": board.llm_judge or None,
        "models": board.table.reset_index(names="model").to_dict("records"),
        "effects": board.effects.reset_index(names="name").to_dict("records"),
        "votes": asdict(board.counts),
        "tie_rate": board.share("ties"),
        "both_bad_rate": board.share("both_bad"),
        "weighting": asdict(board.weighting) if board.weighting else None,
        "settings": board.settings,
        "notes": board.notes,
    }
    if board.call_stats:
        document["calls"] = [
            asdict(one) | {"retired": one.model in board.retired} for one in board.call_stats
        ]
    return json_text(document)


def json_text(document: Mapping[str, object]) -> str:
    return json.dumps(_plain(document), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _plain(value: object) -> object:
    """``value`` in JSON's own types, with ``None`` for a number that is missing or endless."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value


def conclusion_html(board: RankingResult) -> Markup:
    """What can be concluded, and from how many votes."""
    return render("conclusion.html", board=board, wording=wording)


def board_html(board: RankingResult) -> Markup:
    """A table for each separate ranking, any call statistics, how to read them, and the notes."""
    tables = [(section, _axis(section)) for section in sections(board)]
    return render(
        "board.html", board=board, tables=tables, call_stats=call_stats_html(board), wording=wording
    )


def call_stats_html(board: RankingResult) -> Markup:
    """Failures, speed and cost, and rating against cost. Empty when there are no calls."""
    if not board.call_stats:
        return Markup()
    return render(
        "call_stats.html",
        board=board,
        title=call_stats.TITLE,
        grid=call_stats.grid(board),
        legend=call_stats.legend(board),
        plots=cost_plots(board),
        wording=wording,
    )


def _axis(section: LeaderboardSection) -> Axis:
    return Axis.around(value for row in section.rows for value in (row.low, row.rating, row.high))
