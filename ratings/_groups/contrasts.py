"""Contrasts between the groups' ratings, with Bonferroni's correction.

The correction covers models, pairs of groups and cuts. The boards are treated as independent, which
errs wide when groups share prompts. Within each group, the variance due to voters and prompts is
pooled across models, which narrows the intervals of small groups.
"""

from collections.abc import Hashable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ratings._inference.covariance import MAX_DF, StandardErrors
from ratings._leaderboard import Leaderboard
from ratings._scale import Floats

POWER = 0.8
ALL_PAIRS = 8  # groups; beyond this each is compared with the largest alone


def differences(
    boards: Mapping[str, Leaderboard], small_groups: list[str], alpha: float
) -> tuple[pd.DataFrame, float]:
    """Each model's rating in one group less that in another, and the typical detectable size."""
    pairs = list(combinations(boards, 2))
    if len(boards) > ALL_PAIRS:
        largest = max(boards, key=lambda label: boards[label].settings["n_votes"])
        pairs = [(label, largest) for label in boards if label != largest]
    rows = []
    for group, other in pairs:
        models = _shared(boards[group], boards[other])
        if len(models) < 2:
            continue
        (first, v1, df1), (second, v2, df2) = (_centred(boards[g], models) for g in (group, other))
        with np.errstate(invalid="ignore"):
            df = (v1 + v2) ** 2 / (v1**2 / df1 + v2**2 / df2)
        se = np.sqrt(v1 + v2) * (np.nan if group in small_groups or other in small_groups else 1)
        rows += [
            (m, group, other, *r) for m, *r in zip(models, first - second, se, df, strict=True)
        ]
    table = pd.DataFrame(rows, columns=["model", "group", "other", "difference", "se", "df"])
    table = table.astype(dict.fromkeys(["difference", "se", "df"], float))
    errors = StandardErrors(table.pop("se").to_numpy(), table.pop("df").to_numpy())
    margin = errors.margin(1 - alpha / max(np.isfinite(errors.se).sum(), 1))
    table["low"], table["high"] = table["difference"] - margin, table["difference"] + margin
    table["moved"] = table["difference"].abs() > margin
    reach = (margin + ndtri(POWER) * errors.se)[np.isfinite(margin)]
    return table, float(np.median(reach)) if len(reach) else np.nan


def _linked(board: Leaderboard, model: Hashable) -> list[Hashable]:
    component = board.table["component"].to_dict()
    return [other for other in component if component[other] == component[model]]


def reversals(
    boards: Mapping[str, Leaderboard], leader: Hashable, small_groups: list[str], alpha: float
) -> pd.DataFrame:
    """The groups in which a rival is significantly better than the overall leader."""
    gaps = [
        (label, rival, board.gap(rival, leader))
        for label, board in boards.items()
        if label not in small_groups and leader in board.table.index
        for rival in _linked(board, leader)
        if rival != leader
    ]
    sure = [
        (leader, label, rival)
        for label, rival, gap in gaps
        if gap.gap > 0 and gap.p_value <= alpha / len(gaps)
    ]
    return pd.DataFrame(sure, columns=["model", "group", "beaten_by"])


def _shared(first: Leaderboard, second: Leaderboard) -> list[Hashable]:
    """The largest set of models that both boards can compare with each other."""
    both = pd.concat([first.table["component"], second.table["component"]], axis=1, join="inner")
    sets: dict[tuple[int, int], list[Hashable]] = {}
    for model, here, there in both.itertuples():
        sets.setdefault((here, there), []).append(model)
    return max(sets.values(), key=len, default=[])


def _centred(board: Leaderboard, models: list[Hashable]) -> tuple[Floats, Floats, Floats]:
    """Ratings about the mean of ``models``, with their variances and degrees of freedom."""
    at = board.table.index.get_indexer(pd.Index(models))
    rating = board.table["rating"].to_numpy()[at]
    assert board._gaps is not None
    gaps, df = board._gaps.se[np.ix_(at, at)] ** 2, board._gaps.df[np.ix_(at, at)]
    np.fill_diagonal(gaps, 0)
    np.fill_diagonal(df, MAX_DF)
    gaps[np.isinf(gaps)] = np.nan
    # No less than each gap's share, since gaps are floored one by one and need not fit together.
    variance = np.maximum(gaps.mean(axis=1) - gaps.mean() / 2, gaps.mean(axis=1) / (2 * len(at)))
    return rating - rating.mean(), variance, df.min(axis=1)
