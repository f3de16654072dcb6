"""Every criterion side by side: models down, criteria across, in each format."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass

import pandas as pd
from markupsafe import Markup

from arena.analysis.leaderboard import RankingResult
from arena.analysis.metrics import NO_CRITERION
from arena.analysis.query import label_if_llm_judged
from arena.render import wording
from arena.render.leaderboard_rows import LeaderboardRow, sections, with_win_rate
from arena.render.templating import render
from arena.text import counted

TITLE = "Every criterion"
LEGEND = (
    "Each criterion is ranked on its own votes. A cell has the rating and the rank range, from "
    "the best to the worst place that the votes allow."
)
_SEPARATE = (
    "Where a cell names a group, its ranks are among that group alone: the groups never met."
)
_FIGURES = ("rating", "low", "high")
_COUNTS = ("rank", "rank_best", "rank_worst", "votes", "component")
_WORD_END = re.compile(r"(?<=[_ ./-])")


@dataclass(frozen=True)
class CriterionCell:
    row: LeaderboardRow
    places: int
    """How many models it is ranked among."""
    group: str
    """Its separate ranking, if that criterion has several."""

    def __str__(self) -> str:
        return f"{wording.points(self.row.rating)} ({self.row.rank_range}{self.group})"


@dataclass(frozen=True)
class CriteriaGrid:
    """What every view shows. A model has no cell on a criterion on which it has no vote."""

    conclusion: str
    models: list[str]
    cells: dict[str, dict[str, CriterionCell]]
    """By criterion, and then by model."""
    legend: list[str]

    def rows(self) -> list[list[str]]:
        return [
            [model, *(str(column.get(model, wording.UNKNOWN)) for column in self.cells.values())]
            for model in self.models
        ]


def criteria_grid(board: RankingResult, top: int | None = None) -> CriteriaGrid | None:
    if not board.criteria:
        return None
    cells = {name: _cells(one) for name, one in board.criteria.boards.items()}
    models, legend = list(map(str, board.criteria.comparison.table.index)), [LEGEND]
    if any(cell.group for column in cells.values() for cell in column.values()):
        legend.append(_SEPARATE)
    counts = {name: one.counts.counted for name, one in board.criteria.boards.items()}
    if len(set(counts.values())) > 1:
        legend.append(f"Votes: {', '.join(f'{n:,} on {name}' for name, n in counts.items())}.")
    if hidden := len(models[top:]) if top else 0:
        legend.append(f"Not shown: {counted(hidden, 'more model')}.")
    return CriteriaGrid(disagreement(board)[0], models[:top], cells, legend)


def _cells(board: RankingResult) -> dict[str, CriterionCell]:
    return {
        row.model: CriterionCell(row, len(part.rows), f", group {number}" * bool(part.heading))
        for number, part in enumerate(sections(board), 1)
        for row in part.rows
    }


def disagreement(board: RankingResult) -> list[str]:
    """The sentence on where the criteria disagree, if there are several."""
    if not board.criteria:
        return []
    return [label_if_llm_judged(board.criteria.comparison.conclusion, board.llm_judge)]


def name_parts(name: str) -> list[str]:
    """A criterion's name, cut where a heading may go on to another line."""
    return _WORD_END.split(name)


def criteria_html(
    board: RankingResult, top: int | None = None, link: Callable[[str], str] | None = None
) -> Markup:
    """``link`` gives the address of the board that a value of ``metric`` selects."""
    if not (board.criteria and (grid := criteria_grid(board, top))):
        return Markup()
    links = {name: link("" if name == NO_CRITERION else name) for name in grid.cells if link}
    return render(
        "criteria.html",
        board=board,
        grid=grid,
        title=TITLE,
        links=links | ({board.criterion: "#full-board"} if link else {}),
        name_parts=name_parts,
        wording=wording,
    )


def with_criteria_columns(
    table: pd.DataFrame, board: RankingResult, top: int | None
) -> pd.DataFrame:
    """A board's rows, followed by columns such as ``rating.accuracy`` for each criterion."""
    if not board.criteria:
        return table
    if not board.leaderboard:
        table = pd.DataFrame({"model": board.criteria.comparison.table.index[:top]})
        table = table.assign(llm_judge=board.llm_judge) if board.llm_judge else table
    for name, one in board.criteria.boards.items():
        figures = one.table[[*_FIGURES, *_COUNTS]].astype(dict.fromkeys(_COUNTS, "Int64"))
        table = table.join(figures.add_suffix(f".{name}"), on="model")
    return table


def criteria_record(board: RankingResult, top: int | None) -> dict[str, object]:
    """The fields that JSON gains where there are several criteria."""
    record: dict[str, object] = {"criterion": board.criterion} if board.criterion else {}
    if found := board.criteria:
        record["criteria"] = {
            "conclusion": disagreement(board)[0],
            "reversals": found.comparison.reversals.to_dict("records"),
            "boards": [
                {
                    "criterion": name,
                    "question": found.questions.get(name),
                    "models": with_win_rate(one.table)[:top]
                    .reset_index(names="model")
                    .to_dict("records"),
                    "votes": asdict(one.counts),
                }
                for name, one in found.boards.items()
            ],
        }
    return record
