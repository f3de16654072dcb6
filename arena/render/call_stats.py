"""The table of failures, latency and cost, as cells of text."""

import math

import numpy as np

from arena.analysis.leaderboard import RankingResult
from arena.analysis.model_stats import CallStats
from arena.render import wording

TITLE = "Failures, speed and cost"
_RATES = (
    "Calls are those that gave an answer or failed, whatever the filters. The other figures are "
    "over answers: median seconds to the first token and in all, and mean output tokens."
)
_ESTIMATED = "~ marks an estimate, where a server did not count the tokens."
_COST = "Cost is the mean for one answer, in the currency of the configured prices."
_FAILED = "A failure is never a loss, so a rating speaks only for the answers that arrived."


def grid(board: RankingResult) -> list[list[str]]:
    """The headings, then a row for each contestant that was called."""
    rows = [["Model", "Rating", "Calls", "Failed", "Cut off", "First", "In all", "Tokens", "Cost"]]
    ratings = board.table["rating"]
    for one in board.call_stats:
        name = wording.contestant(one.model, retired=one.model in board.retired)
        rows.append([name, wording.points(ratings.get(one.model, math.nan)), *_cells(one)])
    return rows if _priced(board) else [row[:-1] for row in rows]


def legend(board: RankingResult) -> str:
    sentences = (
        (_RATES, True),
        (_COST, _priced(board)),
        (_ESTIMATED, any(one.estimated for one in board.call_stats)),
        (_FAILED, any(one.failure_rate for one in board.call_stats)),
    )
    return " ".join(sentence for sentence, applies in sentences if applies)


def money(cost: float) -> str:
    """A cost to two significant digits, however small it is."""
    return np.format_float_positional(cost, precision=2, fractional=False, trim="-")


def _priced(board: RankingResult) -> bool:
    return any(math.isfinite(one.mean_cost) for one in board.call_stats)


def _cells(one: CallStats) -> list[str]:
    about = "~" if one.estimated else ""
    shown = (
        (one.failure_rate, _percent(one.failure_rate)),
        (one.truncation_rate, _percent(one.truncation_rate)),
        (one.median_first_seconds, f"{one.median_first_seconds:.2f} s"),
        (one.median_seconds, f"{one.median_seconds:.1f} s"),
        (one.mean_output_tokens, f"{about}{one.mean_output_tokens:,.0f}"),
        (one.mean_cost, about + money(one.mean_cost)),
    )
    return [f"{one.calls:,}", *(text if math.isfinite(v) else wording.UNKNOWN for v, text in shown)]


def _percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"
