"""A board as rows to display, with one section for each set of models that can be compared."""

import math
from dataclasses import dataclass
from itertools import count, groupby, pairwise, product
from string import ascii_lowercase
from typing import Any

import pandas as pd

from arena.analysis.first_place import with_contenders
from arena.analysis.leaderboard import RankingResult
from arena.render import wording
from arena.text import counted

WIN_RATE = (
    "The win rate counts a tie as half a win. Unlike the rating, it depends on whom a model met."
)


@dataclass(frozen=True)
class LeaderboardRow:
    model: str
    rank: int
    rating: float
    low: float
    high: float
    rank_best: int
    rank_worst: int
    overlaps: tuple[str, ...]
    votes: int
    rank_without_style: int | None = None
    retired: bool = False
    win_rate: float = math.nan

    @property
    def label(self) -> str:
        return wording.contestant(self.model, retired=self.retired)

    @property
    def move(self) -> str:
        return wording.move(self.rank_without_style or self.rank, self.rank)

    @property
    def has_interval(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    @property
    def interval(self) -> str:
        if not self.has_interval:
            return wording.UNKNOWN
        return f"{wording.points(self.low)} to {wording.points(self.high)}"

    @property
    def rank_range(self) -> str:
        return wording.span(self.rank_best, self.rank_worst)

    @property
    def won(self) -> str:
        return wording.UNKNOWN if math.isnan(self.win_rate) else wording.percent(self.win_rate)

    def cells(self) -> list[str]:
        """The text under each of ``headings``."""
        rating, votes = wording.points(self.rating), f"{self.votes:,}"
        cells = [
            str(self.rank),
            self.label,
            rating,
            self.won,
            self.interval,
            self.rank_range,
            votes,
        ]
        if self.rank_without_style:
            cells += [str(self.rank_without_style), self.move]
        return cells


@dataclass(frozen=True)
class LeaderboardSection:
    heading: str
    """Empty when the board has no other section."""
    rows: tuple[LeaderboardRow, ...]

    def places(self) -> dict[str, str]:
        """Each model's rank, with a letter where several share it, so that each names one row."""
        places: dict[str, str] = {}
        for rank, run in groupby(self.rows, lambda row: row.rank):
            level = [row.model for row in run]
            letters = ("".join(w) for n in count(1) for w in product(ascii_lowercase, repeat=n))
            places |= {m: f"{rank}{next(letters) if len(level) > 1 else ''}" for m in level}
        return places

    @property
    def shares_places(self) -> bool:
        return len({row.rank for row in self.rows}) < len(self.rows)

    def overlapping_places(self) -> list[str]:
        """For each row, the places of the models that it cannot be told apart from."""
        position = {row.model: index for index, row in enumerate(self.rows)}
        labels = list(self.places().values())
        return [wording.runs((position[m] for m in row.overlaps), labels) for row in self.rows]

    def clear_breaks(self) -> set[int]:
        """Each position at which every row before is surely better than every row from there on."""
        position = {row.model: index for index, row in enumerate(self.rows)}
        breaks, reach = set(), 0
        for index, row in enumerate(self.rows):
            if index > reach:
                breaks.add(index)
            reach = max(reach, index, *(position[model] for model in row.overlaps))
        return breaks

    def tiers(self) -> list[range]:
        """The runs of rows between clear breaks."""
        edges = [0, *sorted(self.clear_breaks()), len(self.rows)]
        return [range(start, stop) for start, stop in pairwise(edges)]

    def not_shown(self, top: int | None) -> str:
        """A sentence on the rows past the first ``top``, if there are any."""
        if not (hidden := len(self.rows[top:]) if top else 0):
            return ""
        verb = "is" if hidden == 1 else "are"
        return (
            f"{counted(hidden, 'more model')} {verb} not shown. "
            f"Rank ranges are among all {len(self.rows):,}."
        )


def headings(board: RankingResult) -> list[str]:
    names = [
        "#",
        "Model",
        "Rating",
        "Win rate",
        wording.interval_heading(board),
        "Rank range",
        "Votes",
    ]
    return [*names, "As voted", "Move"] if board.without_style else names


def with_win_rate(table: pd.DataFrame) -> pd.DataFrame:
    """``table`` with ``win_rate`` last. A tie or a both-bad vote is half a win."""
    halves = 2 * table["wins"] + table["ties"] + table["both_bad"]
    return table.assign(win_rate=halves / (2 * table["votes"]))


def not_shown(board: RankingResult, top: int | None) -> list[str]:
    """What ``top`` leaves out of each ranking, for formats that have no line under a table."""
    return [
        f"{section.heading}: {sentence}" if section.heading else sentence
        for section in (sections(board) if top else ())
        if (sentence := section.not_shown(top))
    ]


def sections(board: RankingResult) -> list[LeaderboardSection]:
    """The rows to show, in which the pick is ahead of all that the verdict has ruled out."""
    return sections_of(
        with_contenders(board.table, board.verdict) if board.verdict else board.table
    )


def sections_of(table: pd.DataFrame) -> list[LeaderboardSection]:
    parts: dict[int, list[LeaderboardRow]] = {}
    for model, values in with_win_rate(table).to_dict("index").items():
        parts.setdefault(values["component"], []).append(_row(str(model), values))
    return [
        LeaderboardSection(
            f"Separate ranking {number} of {len(parts)}" if len(parts) > 1 else "", tuple(rows)
        )
        for number, rows in enumerate(parts.values(), start=1)
    ]


def _row(model: str, values: dict[Any, Any]) -> LeaderboardRow:
    return LeaderboardRow(
        model=model,
        rank=int(values["rank"]),
        rating=values["rating"],
        low=values["low"],
        high=values["high"],
        rank_best=int(values["rank_best"]),
        rank_worst=int(values["rank_worst"]),
        overlaps=tuple(map(str, values["overlaps"])),
        votes=int(values["votes"]),
        rank_without_style=values.get("rank_without_style"),
        retired=bool(values.get("retired")),
        win_rate=values["win_rate"],
    )
