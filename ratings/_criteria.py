"""Criteria side by side, and the pairs of models that two of them put in opposite orders."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ratings._errors import RatingsError
from ratings._leaderboard import Leaderboard, judged
from ratings._note import Note, source_notes
from ratings._notebook import as_html
from ratings._scale import Floats
from ratings._text import listed, printable

_COLUMNS = ("model", "opponent", "ahead_on", "behind_on", "p_adjusted")
_TITLE = "Ratings, with rank ranges in brackets"


@dataclass(frozen=True, eq=False, repr=False)
class CriteriaComparison:
    """The boards of several criteria side by side, as returned by ``compare_criteria``.

    Attributes:
        table: The ratings, with a row per model and a column per criterion.
        reversals: A row per pair in which ``model`` is surely ahead of ``opponent`` on the criteria
            in ``ahead_on``, and behind on those in ``behind_on``, with its ``p_adjusted``.
        conclusion: One plain sentence on where the criteria disagree.
    """

    table: pd.DataFrame
    reversals: pd.DataFrame
    conclusion: Note
    _boards: Mapping[str, Leaderboard]

    def __repr__(self) -> str:
        shown = self._shown().rename(index=printable, columns=printable)
        remarks = "\n".join(map(printable, [self.conclusion, *self._warnings()]))
        return "\n\n".join([_TITLE, shown.to_string(index_names=False), remarks])

    def _repr_html_(self) -> str:
        return as_html(self.conclusion, [(_TITLE, self._shown())], self._warnings())

    def _warnings(self) -> list[Note]:
        boards = self._boards.values()
        return source_notes([*(note for board in boards for note in board.notes), *judged(boards)])

    def _shown(self) -> pd.DataFrame:
        form = "{rating:.0f} ({rank_best} to {rank_worst})"
        cells = {
            name: {model: form.format_map(row) for model, row in one.table.to_dict("index").items()}
            for name, one in self._boards.items()
        }
        return pd.DataFrame(cells, self.table.index).fillna("")


def compare_criteria(boards: Mapping[str, Leaderboard]) -> CriteriaComparison:
    """Set a board for each criterion side by side, and test where their orders are opposite.

    A pair is reversed if each model is ahead on some criterion, by that board's own clustered
    errors (the range test of Piantadosi and Gail, 1993). The correction for the pairs and criteria
    is Bonferroni's, which holds however the same voters and prompts link the criteria.

    Args:
        boards: From ``bradley_terry``, by criterion. The first gives the order of the models, and
            the confidence level.

    Raises:
        RatingsError: There are no boards.
    """
    given = list(boards.values()) if isinstance(boards, Mapping) else []
    if not given or not all(isinstance(board, Leaderboard) for board in given):
        example = '{name: bradley_terry(part) for name, part in votes.groupby("metric")}'
        fact = "Comparing criteria takes a board for each."
        raise RatingsError(fact, code="not_boards", advice=f"Pass {example}.")
    models = pd.Index(dict.fromkeys(m for board in given for m in board.table.index), name="model")
    table = pd.DataFrame({name: board.table["rating"] for name, board in boards.items()}, models)
    reversals, pairs = _reversals(boards, models)
    return CriteriaComparison(table, reversals, _conclusion(reversals, pairs), dict(boards))


def _reversals(boards: Mapping[str, Leaderboard], models: pd.Index) -> tuple[pd.DataFrame, int]:
    """The reversed pairs, the leader's first, and how many pairs were tested."""
    first, second = np.triu_indices(len(models), 1)
    found = np.array([_tests(board, models)[:, first, second] for board in boards.values()])
    gaps, p_values = found[:, 0], found[:, 1]  # criteria by pairs
    pairs = int((np.isfinite(gaps).sum(axis=0) > 1).sum())
    # A false reversal takes a wrong sign. Of k criteria, at most 2(k - 1) tails could give one.
    adjusted = np.nan_to_num(p_values * pairs * (len(boards) - 1), nan=np.inf)
    level = 1 - next(iter(boards.values())).settings["confidence_level"]
    ahead, behind = (np.where(side, adjusted, np.inf) for side in (gaps > 0, gaps < 0))
    both = np.maximum(ahead.min(axis=0), behind.min(axis=0))
    names = np.array(list(boards), dtype=object)
    rows = [
        (
            models[first[pair]],
            models[second[pair]],
            names[ahead[:, pair] <= level].tolist(),
            names[behind[:, pair] <= level].tolist(),
            both[pair],
        )
        for pair in np.flatnonzero(both <= level)
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS)), pairs


def _tests(board: Leaderboard, models: "pd.Index[Any]") -> Floats:
    """Each gap and its two-sided p-value, as two tables of models by models. NaN is untested."""
    found = np.full((2, len(models), len(models)), np.nan)
    if board._gaps is None or board.settings["method"] == "elo":  # Elo's intervals promise nothing
        return found
    rating, component = board.table["rating"].to_numpy(), board.table["component"].to_numpy()
    gaps, at = rating[:, None] - rating, models.get_indexer(board.table.index)
    linked = component[:, None] == component
    found[:, at[:, None], at] = np.where(linked, [gaps, board._gaps.p_values(gaps)], np.nan)
    return found


def _conclusion(reversals: pd.DataFrame, pairs: int) -> Note:
    if not pairs:
        return Note(
            "Whether the criteria disagree is not tested: that takes Bradley-Terry intervals for "
            "the same models on two criteria.",
            code="criteria_not_tested",
        )
    if reversals.empty:
        return Note(
            "Allowing for all the comparisons made, no model is clearly ahead of another on one "
            "criterion and behind it on another.",
            code="no_reversal",
            pairs=pairs,
        )
    one: dict[Hashable, Any] = reversals.head(1).to_dict("records")[0]
    example = (
        f"{one['model']} is ahead of {one['opponent']} on {listed(one['ahead_on'], 3)}, "
        f"but behind it on {listed(one['behind_on'], 3)}"
    )
    start = ":" if len(reversals) == 1 else f" on {len(reversals):,} of {pairs:,} pairs of models:"
    said = f"The criteria disagree{start} {'for one, ' * (len(reversals) > 1)}{example}."
    return Note(said, code="criteria_disagree", reversals=len(reversals), pairs=pairs)
