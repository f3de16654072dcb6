"""A leaderboard as HTML, and as the bytes of a file in each format."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from markupsafe import Markup

from arena.analysis.leaderboard import RankingResult
from arena.files.write import csv_bytes, excel_bytes, parquet_bytes
from arena.render import call_stats, verdict_wording, wording
from arena.render.charts import Axis, cost_plots, overview
from arena.render.criteria import criteria_html, criteria_record, with_criteria_columns
from arena.render.formats import Format
from arena.render.leaderboard_rows import (
    WIN_RATE,
    LeaderboardRow,
    not_shown,
    sections,
    with_win_rate,
)
from arena.render.notes import other_notes, unsaid_notes
from arena.render.templating import render
from arena.render.text_tables import as_latex, as_markdown, as_text

FORMAT_VERSION = 1
_LONGEST_SHEET_NAME = 31


def export(board: RankingResult, kind: Format, *, width: int = 80, top: int | None = None) -> bytes:
    """The first ``top`` rows of each ranking, or all. Only the plain table has a ``width``."""
    match kind:
        case Format.TABLE:
            return as_text(board, width, top).encode()
        case Format.CSV | Format.XLSX | Format.PARQUET:
            return _as_rows(board, kind, top)
        case Format.JSON:
            return _as_json(board, top).encode()
        case Format.MARKDOWN:
            return as_markdown(board, top).encode()
        case Format.LATEX:
            return as_latex(board, top).encode()


def summary_lines(board: RankingResult, top: int | None = None) -> list[str]:
    """What goes with a table that has no sentences around it."""
    return [*verdict_wording.lead(board), *not_shown(board, top), wording.summary(board)]


def _models(board: RankingResult, top: int | None) -> pd.DataFrame:
    table = board.table.groupby("component").head(top) if top else board.table
    return table.reset_index(names="model")


def _as_rows(board: RankingResult, kind: Format, top: int | None) -> bytes:
    notes = [*summary_lines(board, top), *wording.notes(board)]
    table, effects = _models(board, top), board.effects.reset_index(names="name")
    table = table.assign(llm_judge=board.llm_judge) if board.llm_judge else table
    # Marked here, so that the win rate comes after every column that programs already read.
    table = with_win_rate(table.assign(simulated=True) if board.simulated else table)
    table = with_criteria_columns(table, board, top)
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
        sheets = {name[:_LONGEST_SHEET_NAME]: t for name, t in more.items() if not t.empty}
        return excel_bytes(table, notes, sheets)
    return parquet_bytes(table, notes) if kind is Format.PARQUET else csv_bytes(table)


def _as_json(board: RankingResult, top: int | None) -> str:
    document: dict[str, object] = {
        "format_version": FORMAT_VERSION,
        "verdict": verdict_wording.as_record(board),
        "conclusion": board.conclusion,
        "simulated": board.simulated,
        "llm_judge": board.llm_judge or None,
        "models": with_win_rate(_models(board, top)).to_dict("records"),
        "effects": board.effects.reset_index(names="name").to_dict("records"),
        "votes": asdict(board.counts),
        "tie_rate": board.share("ties"),
        "both_bad_rate": board.share("both_bad"),
        "weighting": asdict(board.weighting) if board.weighting else None,
        "settings": board.settings,
        "notes": board.notes,
    }
    if board.cut_points:
        document["cut_points"] = {str(n): cut for n, cut in board.cut_points.items()}
    if board.call_stats:
        document["calls"] = [
            asdict(one) | {"retired": one.model in board.retired} for one in board.call_stats
        ]
    if top:
        document["models_not_shown"] = len(board.table) - len(_models(board, top))
    return json_text(document | criteria_record(board, top))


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
    """What can be concluded."""
    return render("conclusion.html", board=board, wording=wording, verdict_wording=verdict_wording)


def board_html(
    board: RankingResult,
    *,
    top: int | None = None,
    account: Markup | None = None,
    battles: Callable[..., str] | None = None,
    models: Callable[..., str] | None = None,
    criterion: Callable[[str], str] | None = None,
) -> Markup:
    """A table for each separate ranking, then ``account``, any call statistics and the notes.

    Without ``account``, the caller also says how the votes were read. ``battles`` gives the
    address of a model's battles, ``models`` that of its page, and ``criterion`` that of one
    criterion's board.
    """
    notes: Sequence[str] = unsaid_notes(board) if board.without_style else wording.notes(board)
    return render(
        "board.html",
        board=board,
        tables=[(part, _axis(part.rows[:top]), overview(part)) for part in sections(board)],
        top=top,
        criteria=criteria_html(board, top, criterion),
        account=account,
        battles=battles,
        models=models,
        call_stats=call_stats_html(board),
        notes=notes if account else other_notes(notes),
        win_rate=WIN_RATE,
        wording=wording,
    )


def tables_html(board: RankingResult, top: int | None) -> Markup:
    """A board's tables, with nothing around them."""
    shared = {"board": board, "top": top, "wording": wording}
    return Markup().join(
        render("ranking_table.html", section=part, axis=_axis(part.rows[:top]), **shared)
        for part in sections(board)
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


def _axis(rows: Sequence[LeaderboardRow]) -> Axis:
    return Axis.around(value for row in rows for value in (row.low, row.rating, row.high))
