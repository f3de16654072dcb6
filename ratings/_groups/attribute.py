"""From a column to groups that are large enough to show, or to the cuts worth trying."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ratings._encode import factorise
from ratings._errors import RatingsError
from ratings._groups.study import IDS, Study
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._validate import as_floats, column
from ratings._words import counted

MISSING, OTHER = "(missing)", "(other)"
MAX_VALUES, MAX_GROUPS, MAX_BINS = 300, 50, 100


@dataclass(frozen=True)
class Attribute:
    """Rows sorted into blocks: first the groups or a number's bins, last the rows left out.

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


def read_attribute(study: Study, name: str) -> Attribute:
    """Raises RatingsError if the column does not divide these votes into groups."""
    codes, values = factorise(column(study.frame, name))
    codes = codes[study.votes.row]
    seen = np.bincount(codes + 1, minlength=len(values) + 1)[1:] > 0
    codes, values = np.append(np.cumsum(seen) - 1, -1)[codes], values[seen]
    if len(values) > 2 and values.dtype.kind not in "mM":
        numbers = as_floats(pd.Series(values))
        if np.isfinite(numbers).all() and (found := _number(study, name, codes, numbers)):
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
    return _categories(study, name, codes, values)


def infer_unit(study: Study, attribute: Attribute, unit: str = "auto") -> str:
    """Whose attribute it is: if it is constant within both, whichever there are fewer of."""
    if unit not in ("auto", "vote", *IDS):
        raise RatingsError(
            f"unit must be 'auto', 'voter', 'prompt' or 'vote', not {unit!r}.",
            code="invalid_option",
            option="unit",
            given=repr(unit),
        )
    if unit == "vote":
        return unit
    fitting = [name for name in IDS if _constant(study.ids(name), attribute.block)]
    if unit == "auto":
        return min(
            fitting, key=lambda n: study.distinct(n) + (study.ids(n) < 0).sum(), default="vote"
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


def _large_enough(study: Study, group: Ints, size: int) -> Bools:
    """Which groups have enough voters. Votes stand in for voters only where none has an id."""
    votes = np.bincount(group, study.votes.count, size)
    if study.min_voters == 1:
        return np.asarray(votes > 0)
    voter = study.ids("voter")
    voters = np.bincount(pd.unique((voter * size + group)[voter >= 0]) % size, minlength=size)
    return np.asarray(np.where(voters > 0, voters, votes) >= study.min_voters)


def _left_out(study: Study, name: str, rows: Bools) -> list[Note]:
    if not rows.any():
        return []
    votes, least = int(study.votes.count[rows].sum()), study.min_voters
    sentence = (
        f"Left out {counted(votes, 'vote')} whose {name!r} is shared by fewer than {least} voters."
    )
    return [
        Note(sentence, code="small_groups_left_out", column=name, votes=votes, min_voters=least)
    ]


def _label(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _categories(study: Study, name: str, codes: Ints, values: "pd.Index[Any]") -> Attribute:
    words = [*map(_label, values), MISSING]
    labels = sorted(set(words), key=lambda word: (word in (OTHER, MISSING), word))
    group = np.array([labels.index(word) for word in words])[codes]
    large = _large_enough(study, group, len(labels)) & (np.array(labels) != OTHER)
    kept = [label for label, keep in zip(labels, large, strict=True) if keep]
    block = np.where(large, np.cumsum(large) - 1, len(kept))[group]
    rare, notes = block == len(kept), []
    if rare.any() and _large_enough(study, rare.astype(np.intp), 2)[1]:
        kept.append(OTHER)
        if study.min_voters > 1:
            sentence = f"{OTHER} pools values of {name!r} with under {study.min_voters} voters."
            notes = [
                Note(sentence, code="small_groups_pooled", column=name, min_voters=study.min_voters)
            ]
    else:
        notes = _left_out(study, name, rare)
    if len(kept) < 2:
        raise RatingsError(
            f"Column {name!r} does not divide the votes into two groups of at least "
            f"{counted(study.min_voters, 'voter')}. Collect more votes or choose another column.",
            code="too_few_groups",
            column=name,
            min_voters=study.min_voters,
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


def _number(study: Study, name: str, codes: Ints, numbers: Floats) -> Attribute | None:
    """None if no cut leaves enough voters on both sides."""
    tops, given = np.unique(numbers), codes >= 0
    if len(tops) > MAX_BINS:
        levels = np.arange(1, MAX_BINS + 1) / MAX_BINS
        tops = np.unique(np.quantile(numbers[codes[given]], levels, method="inverted_cdf"))
    bins = len(tops)
    block = np.append(np.searchsorted(tops, numbers), bins)[codes]
    allowed = (_up_to(study, block, given, bins)[:-1] >= study.min_voters) & (
        _up_to(study, bins - 1 - block, given, bins)[-2::-1] >= study.min_voters
    )
    if not allowed.any():
        return None
    if not given.all() and _large_enough(study, given.astype(np.intp), 2)[0]:
        return Attribute(name, block, [MISSING], [], tops, allowed)
    return Attribute(name, block, [], _left_out(study, name, ~given), tops, allowed)


def _up_to(study: Study, block: Ints, given: Bools, bins: int) -> Floats:
    """The voters in each bin and those before it, counted as in ``_large_enough``."""
    voter, block = study.ids("voter")[given], block[given]
    first = np.full(voter.max() + 2, bins)
    np.minimum.at(first, voter, block)
    voters = np.bincount(first[:-1], minlength=bins)[:bins].cumsum()
    return np.where(voters > 0, voters, np.bincount(block, study.votes.count[given], bins).cumsum())
