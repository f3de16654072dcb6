"""Grouping attributes: a column as categories, or as bins of a number with candidate cuts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ratings._data.columns import as_floats, column, factorise
from ratings._errors import RatingsError, invalid_option
from ratings._groups.grouped_votes import IDS, GroupedVotes
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._text import MISSING, OTHER, counted

MAX_VALUES, MAX_GROUPS, MAX_BINS = 300, 50, 100


@dataclass(frozen=True)
class Attribute:
    """A grouping column, as blocks of rows: the groups or a number's bins, then those left out.

    For a number, ``tops`` holds the largest value of each bin, ``allowed`` says after which bins
    a cut may fall, and ``labels`` names only the group of missing values, if there is one.
    """

    name: str
    block: Ints
    labels: list[str]
    notes: list[Note]
    tops: Floats = field(default_factory=lambda: np.empty(0))
    allowed: Bools = field(default_factory=lambda: np.empty(0, dtype=bool))

    @property
    def n_blocks(self) -> int:
        return len(self.tops) + len(self.labels) + 1

    def groups(self, cut: int | None) -> tuple[Ints, list[str]]:
        """Each row's group, and the labels. Rows left out are numbered after the last group."""
        if cut is None:
            return self.block, self.labels
        bins, value = len(self.tops), f"{self.tops[cut]:.15g}"
        group = np.concatenate([np.arange(bins) > cut, 2 + np.arange(len(self.labels) + 1)])
        return np.asarray(group, dtype=np.intp)[self.block], [
            f"{self.name} <= {value}",
            f"{self.name} > {value}",
            *self.labels,
        ]


def read_attribute(grouped: GroupedVotes, name: str) -> Attribute:
    """Read a column as an attribute. Raises RatingsError if it does not make groups."""
    codes, values = factorise(column(grouped.frame, name))
    codes = codes[grouped.votes.row]
    seen = np.bincount(codes + 1, minlength=len(values) + 1)[1:] > 0
    codes, values = np.append(np.cumsum(seen) - 1, -1)[codes], values[seen]
    if len(values) > 2 and values.dtype.kind not in "mM":
        numbers = as_floats(pd.Series(values))
        if np.isfinite(numbers).all() and (found := _number(grouped, name, codes, numbers)):
            return found
        if np.isfinite(numbers).all():
            codes, values = np.minimum(codes, 0), pd.Index(["(given)"])
    if len(values) > MAX_VALUES:
        raise RatingsError(
            f"Column {name!r} has {len(values):,} different values, and the limit is "
            f"{MAX_VALUES}. Sort them into a few categories first.",
            code="too_many_values",
            column=name,
            distinct=len(values),
            limit=MAX_VALUES,
        )
    return _categories(grouped, name, codes, values)


def infer_unit(grouped: GroupedVotes, attribute: Attribute, unit: str = "auto") -> str:
    """The unit that the attribute describes; if both voters and prompts, whichever are fewer."""
    if unit not in ("auto", "vote", *IDS):
        raise invalid_option(
            "unit", repr(unit), f"unit must be 'auto', 'voter', 'prompt' or 'vote', not {unit!r}."
        )
    if unit == "vote":
        return unit
    fitting = [name for name in IDS if _constant(grouped.ids(name), attribute.block)]
    if unit == "auto":
        return min(
            fitting, key=lambda n: grouped.distinct(n) + (grouped.ids(n) < 0).sum(), default="vote"
        )
    if unit not in fitting:
        raise RatingsError(
            f"unit={unit!r} needs {unit} ids, and one value of {attribute.name!r} for each {unit}.",
            code="unit_does_not_fit",
            advice="Use unit='auto'.",
            unit=unit,
            column=attribute.name,
        )
    return unit


def _constant(ids: Ints, block: Ints) -> bool:
    one = np.zeros(ids.max() + 2, dtype=np.intp)
    one[ids] = block
    return bool(len(one) > 1 and ((one[ids] == block) | (ids < 0)).all())


def _large_enough(grouped: GroupedVotes, group: Ints, size: int) -> Bools:
    """Which groups have enough voters. Votes stand in for voters only where none has an id."""
    votes = np.bincount(group, grouped.votes.count, size)
    if grouped.min_voters == 1:
        return np.asarray(votes > 0)
    voter = grouped.ids("voter")
    voters = np.bincount(pd.unique((voter * size + group)[voter >= 0]) % size, minlength=size)
    return np.asarray(np.where(voters > 0, voters, votes) >= grouped.min_voters)


def _left_out(grouped: GroupedVotes, name: str, rows: Bools, given: Bools) -> list[Note]:
    if not rows.any():
        return []
    votes, least = int(grouped.votes.count[rows].sum()), grouped.min_voters
    why = ["missing"] if (rows & ~given).any() else []
    why += [f"shared by fewer than {least} voters"] if (rows & given).any() else []
    sentence = f"Left out {counted(votes, 'vote')} whose {name!r} is {' or '.join(why)}."
    return [
        Note(sentence, code="small_groups_left_out", column=name, votes=votes, min_voters=least)
    ]


def _label(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _categories(
    grouped: GroupedVotes, name: str, codes: Ints, values: "pd.Index[Any]"
) -> Attribute:
    words = [*map(_label, values), MISSING]
    labels = sorted(set(words), key=lambda word: (word in (OTHER, MISSING), word))
    group = np.array([labels.index(word) for word in words])[codes]
    large = _large_enough(grouped, group, len(labels)) & (np.array(labels) != OTHER)
    kept = [label for label, keep in zip(labels, large, strict=True) if keep]
    block = np.where(large, np.cumsum(large) - 1, len(kept))[group]
    rare, notes = block == len(kept), []
    if rare.any() and _large_enough(grouped, rare.astype(np.intp), 2)[1]:
        kept.append(OTHER)
        if grouped.min_voters > 1:
            sentence = f"{OTHER} pools values of {name!r} with under {grouped.min_voters} voters."
            notes = [
                Note(
                    sentence, code="small_groups_pooled", column=name, min_voters=grouped.min_voters
                )
            ]
    else:
        notes = _left_out(grouped, name, rare, group != labels.index(MISSING))
    if len(kept) < 2:
        raise RatingsError(
            f"Column {name!r} does not divide the votes into two groups of at least "
            f"{counted(grouped.min_voters, 'voter')}. Collect more votes or choose another column.",
            code="too_few_groups",
            column=name,
            min_voters=grouped.min_voters,
        )
    if len(kept) > MAX_GROUPS:
        raise RatingsError(
            f"Column {name!r} makes {len(kept)} groups, and the limit is {MAX_GROUPS}. "
            "Sort its values into a few categories first.",
            code="too_many_groups",
            column=name,
            groups=len(kept),
            limit=MAX_GROUPS,
        )
    return Attribute(name, block, kept, notes)


def _number(grouped: GroupedVotes, name: str, codes: Ints, numbers: Floats) -> Attribute | None:
    """A numeric attribute in bins, or None if no cut leaves enough voters on both sides."""
    tops, given = np.unique(numbers), codes >= 0
    if len(tops) > MAX_BINS:
        levels = np.arange(1, MAX_BINS + 1) / MAX_BINS
        tops = np.unique(np.quantile(numbers[codes[given]], levels, method="inverted_cdf"))
    bins = len(tops)
    block = np.append(np.searchsorted(tops, numbers), bins)[codes]
    allowed = (_up_to(grouped, block, given, bins)[:-1] >= grouped.min_voters) & (
        _up_to(grouped, bins - 1 - block, given, bins)[-2::-1] >= grouped.min_voters
    )
    if not allowed.any():
        return None
    if not given.all() and _large_enough(grouped, given.astype(np.intp), 2)[0]:
        return Attribute(name, block, [MISSING], [], tops, allowed)
    return Attribute(name, block, [], _left_out(grouped, name, ~given, given), tops, allowed)


def _up_to(grouped: GroupedVotes, block: Ints, given: Bools, bins: int) -> Floats:
    """The cumulative number of voters by bin, counted as in ``_large_enough``."""
    voter, block = grouped.ids("voter")[given], block[given]
    first = np.full(voter.max() + 2, bins)
    np.minimum.at(first, voter, block)
    voters = np.bincount(first[:-1], minlength=bins)[:bins].cumsum()
    return np.where(
        voters > 0, voters, np.bincount(block, grouped.votes.count[given], bins).cumsum()
    )
