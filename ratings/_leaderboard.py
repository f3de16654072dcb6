"""The result of a rating method."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from ratings._covariance import Errors
from ratings._display import as_html, as_text
from ratings._encode import locate
from ratings._errors import RatingsError
from ratings._note import Note
from ratings._notes import conclusion
from ratings._scale import POINTS


class Gap(NamedTuple):
    """How many points one model is above another, with an interval and a two-sided p-value."""

    gap: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """Ratings and what they support, as returned by ``bradley_terry`` and ``elo``.

    Attributes:
        table: A row per model, best first within each ``component`` (a group of models linked by
            votes, numbered from 0). ``low`` and ``high`` bound ``rating``; ``rank_best`` and
            ``rank_worst`` bound ``rank``; ``overlaps`` lists the models too close to call.
        effects: Points per unit of each control, and for ``position``, with ``low`` and ``high``.
        settings: How the board was computed, in values that JSON can hold.
        notes: Cautions to show wherever the table is shown.
    """

    table: pd.DataFrame
    effects: pd.DataFrame
    settings: dict[str, Any]
    notes: list[Note]
    _gaps: Errors | None = None

    @property
    def conclusion(self) -> Note:
        """One plain sentence on what can be concluded."""
        return conclusion(self.table, has_intervals=bool(self.table["low"].notna().any()))

    def win_probabilities(self) -> pd.DataFrame:
        """The chance that the row's model beats the column's, a tie counting as half a win.

        Controls and position are held level. Models in groups that never met get NaN.
        """
        rating, component = self.table["rating"].to_numpy(), self.table["component"].to_numpy()
        chance = expit((rating[:, None] - rating) / POINTS)
        chance[component[:, None] != component] = np.nan
        models = self.table.index
        return pd.DataFrame(chance, index=models, columns=models.rename("opponent"))

    def gap(self, a: Hashable, b: Hashable) -> Gap:
        """The rating of ``a`` less that of ``b``, for one comparison chosen in advance.

        It makes no allowance for picking the pair after seeing the board; rank ranges do.
        """
        first, second = locate(self.table.index, a), locate(self.table.index, b)
        rating, component = self.table["rating"].to_numpy(), self.table["component"].to_numpy()
        if component[first] != component[second]:
            raise RatingsError(
                f"No chain of votes links {a!r} and {b!r}, so there is no gap to report. "
                "Collect votes between their groups.",
                code="models_not_linked",
                models=[str(a), str(b)],
            )
        gap = float(rating[first] - rating[second])
        if self._gaps is None:
            return Gap(gap, np.nan, np.nan, np.nan)
        errors = self._gaps[first, second]
        margin = float(errors.margin(self.settings["confidence_level"]))
        return Gap(gap, gap - margin, gap + margin, float(errors.p_values(np.array(gap))))

    def __repr__(self) -> str:
        return as_text(self.table, self.effects, self.settings, [self.conclusion, *self.notes])

    def _repr_html_(self) -> str:
        return as_html(self.table, self.effects, self.settings, [self.conclusion, *self.notes])
