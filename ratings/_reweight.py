"""Survey weights: raking to target shares, and equal weight for each voter."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ratings._data.columns import check_frame, column, factorise, row_counts
from ratings._data.options import boolean, is_number
from ratings._errors import RatingsError, invalid_option
from ratings._note import Note
from ratings._scale import Floats, Ints
from ratings._text import counted, listed

MISSING = ""
_MAX_ROUNDS = 500
_NEAR = 0.005  # a target missed by less than this rounds to the same percentage
_SLACK = 0.011  # lets three thirds be written 0.33


@dataclass(frozen=True)
class _Margin:
    """One raking margin: a column's groups and targets. The last group is the missing values."""

    name: str
    labels: list[Hashable]
    codes: Ints  # by row
    shares: Floats
    notes: list[Note]


def reweight(
    votes: pd.DataFrame,
    targets: Mapping[str, Mapping[Any, float]],
    *,
    per_voter: bool = False,
    cap: float = 10.0,
) -> "pd.Series[float]":
    """A weight for each vote, raked to target shares (Deming and Stephan, 1940).

    The weights average one. Add them to the votes as a column, and name it in the ``weights`` of
    ``bradley_terry``. Their ``attrs`` hold ``effective_sample_size`` (Kish's, in votes), ``shares``
    (as achieved, shaped like ``targets``) and ``notes``.

    Args:
        votes: A row per vote, or per ``count`` of votes.
        targets: ``{column: {value: share}}``, with a share for every value and a sum of one in
            each column. Votes with no value keep the share that they have, unless it is set under
            ``None`` or ``""``. May be empty with ``per_voter``.
        per_voter: Give every voter the same total weight before raking.
        cap: The most that raking may multiply a vote's weight by.

    Raises:
        RatingsError: A target group has no votes, or the targets or an option cannot be used.
    """
    check_frame(votes)
    _check_options(targets, boolean(per_voter, "per_voter"), cap)
    count = row_counts(votes)
    if not count.any():
        raise RatingsError(
            "Every count is zero, so there are no votes to weigh.", code="no_usable_votes", votes=0
        )
    weight, notes = _equal_voter_weights(votes, count) if per_voter else (np.ones(len(votes)), [])
    mass = weight * count / count.sum()
    margins = [_margin(votes, name, shares, mass) for name, shares in targets.items()]
    factor = _rake(margins, mass, cap)
    weight, mass = weight * factor, mass * factor
    achieved = {}
    for margin in margins:
        shares = np.bincount(margin.codes, mass, len(margin.labels)).astype(float)
        achieved[margin.name] = dict(zip(margin.labels, shares.tolist(), strict=True))
        if not shares[-1]:
            del achieved[margin.name][MISSING]
        notes += [*margin.notes, *_shortfall(margin, shares, cap, factor[count > 0].max())]
    result = pd.Series(weight, index=votes.index, name="weight")
    effective = float((count @ weight) ** 2 / (count @ weight**2))
    result.attrs = {"effective_sample_size": effective, "shares": achieved, "notes": tuple(notes)}
    return result


def _check_options(targets: object, per_voter: bool, cap: object) -> None:
    if not (isinstance(targets, Mapping) and all(isinstance(s, Mapping) for s in targets.values())):
        raise invalid_option(
            "targets",
            repr(targets),
            "Write targets like {'role': {'agent': 0.2, 'customer': 0.8}}.",
        )
    if not targets and not per_voter:
        raise RatingsError(
            "There is nothing to weigh by.",
            code="no_targets",
            advice="Give targets, or set per_voter.",
        )
    if not (isinstance(cap, Real) and float(cap) >= 1):
        raise invalid_option(
            "cap", repr(cap), f"The cap on weights must be a number of 1 or more, not {cap!r}."
        )


def _equal_voter_weights(votes: pd.DataFrame, count: Floats) -> tuple[Floats, list[Note]]:
    voter = factorise(column(votes, "voter"))[0] + 1
    cast = np.bincount(voter, count)
    if not cast[1:].any():
        raise RatingsError(
            "No vote names its voter, so voters cannot be weighed. Fill in 'voter'.",
            code="no_voter_ids",
        )
    each = cast[1:].sum() / np.count_nonzero(cast[1:]) / np.maximum(cast, 1)
    each[0] = 1
    sentence = f"{counted(cast[0], 'vote')} with no voter kept the weight of an average vote."
    note = Note(sentence, code="missing_voter_weight", votes=int(cast[0]))
    return each[voter], [note] if cast[0] else []


def _margin(votes: pd.DataFrame, name: str, wanted: Mapping[Any, float], mass: Floats) -> _Margin:
    _check_shares(name, wanted)
    blank = [key for key in wanted if pd.isna(key) or key == MISSING]
    keys = [key for key in wanted if key not in blank]
    codes, distinct = factorise(column(votes, name))
    values = distinct.tolist()
    held = np.bincount(codes + 1, mass, len(values) + 1)[1:] > 0
    place = np.array([*(_target_index(name, value, keys) for value in values), len(keys)])
    found = np.bincount(place[codes], mass, len(keys) + 1)
    shares = np.array([*(wanted[key] for key in keys), sum(wanted[key] for key in blank)], float)
    labels: list[Hashable] = [*keys, MISSING]
    if absent := [labels[at] for at in np.flatnonzero((shares > 0) & (found == 0))]:
        present = listed([repr(values[at]) for at in np.flatnonzero(held)], 8) or "no values"
        raise RatingsError(
            f"No vote has {name} {listed(map(_group_name, absent))}, and weights cannot speak for "
            f"a group that never voted. The votes hold {present}.",
            code="target_without_votes",
            advice="Collect such votes, or change the targets.",
            column=name,
            groups=[str(label) for label in absent],
        )
    if others := [values[at] for at in np.flatnonzero(held & (place[:-1] == len(keys)))]:
        raise RatingsError(
            f"The targets give no share to {name} {listed(map(repr, others))}. "
            "Give every value a share; 0 leaves its votes out.",
            code="group_without_target",
            column=name,
            groups=[str(value) for value in others],
        )
    shares, notes = shares / shares.sum(), []
    if found[-1] and not blank:
        shares = np.append(shares[:-1] * (1 - found[-1]), found[-1])
        notes.append(
            Note(
                f"Votes with no {name} keep their {found[-1]:.1%} of the weight, "
                "and the targets divide the rest.",
                code="missing_values_keep_share",
                column=name,
                share=found[-1],
            )
        )
    return _Margin(name, labels, place[codes], shares, notes)


def _check_shares(name: str, wanted: Mapping[Any, float]) -> None:
    for key, share in wanted.items():
        if not (is_number(share) and 0 <= share <= 1):
            raise RatingsError(
                f"The share of {name} {key!r} must be from 0 to 1, such as 0.25, not {share!r}.",
                code="invalid_share",
                column=name,
                group=str(key),
                given=repr(share),
            )
    if abs((total := sum(wanted.values())) - 1) > _SLACK:
        raise RatingsError(
            f"The shares of {name} add up to {total:g}. Make them add up to 1.",
            code="shares_do_not_add_up",
            column=name,
            total=float(total),
        )


def _target_index(name: str, value: object, keys: list[Any]) -> int:
    """Which target a value belongs to, or one past the last."""
    places = [at for at, key in enumerate(keys) if _matches(key, value)]
    if len(places) > 1:
        raise RatingsError(
            f"The targets name {name} {value!r} twice. Keep one.",
            code="duplicate_target",
            column=name,
            group=str(value),
        )
    return places[0] if places else len(keys)


def _matches(key: object, value: object) -> bool:
    """Whether a target's key names this value. Keys from a configuration file are always text."""
    if isinstance(key, str) and isinstance(value, bool):
        return key.lower() in (("true", "yes", "1") if value else ("false", "no", "0"))
    if isinstance(key, str) and isinstance(value, Real):
        try:
            return float(key) == float(value)
        except ValueError:
            return False
    return key == value or str(key) == str(value)


def _group_name(label: Hashable) -> str:
    return "missing" if label == MISSING else repr(label)


def _rake(margins: list[_Margin], mass: Floats, cap: float) -> Floats:
    """Each row's factor, by iterative proportional fitting. Equal rows are raked as one cell."""
    cell = np.zeros(len(mass), dtype=np.intp)
    for margin in margins:
        cell = pd.factorize(cell * len(margin.labels) + margin.codes)[0]
    sizes = np.bincount(cell, mass).astype(float)
    example = np.empty(len(sizes), dtype=np.intp)
    example[cell] = np.arange(len(cell))
    groups = [(margin.codes[example], margin.shares) for margin in margins]
    factor = (sizes > 0).astype(float)
    for _ in range(_MAX_ROUNDS):
        before = factor
        for codes, shares in groups:
            found = np.bincount(codes, sizes * factor, len(shares))
            factor = factor * (shares / np.where(found > 0, found, math.inf))[codes]
        factor = _trim(factor, sizes, cap)
        if np.abs(factor - before).max() < 1e-10:
            break
    return factor[cell]


def _trim(factor: Floats, sizes: Floats, cap: float) -> Floats:
    """Trim factors to the cap, spreading the excess over the others so that they average one."""
    if not sizes @ factor:
        raise RatingsError(
            "Every vote is in some group with a share of 0.",
            code="all_shares_zero",
            advice="Change the targets.",
        )
    # Votes with a share of zero are gone, so the cap is measured against those that remain.
    limit = cap / sizes[factor > 0].sum()
    factor, capped = factor / (sizes @ factor), np.zeros(len(factor), dtype=bool)
    while (over := ~capped & (factor > limit * (1 + 1e-12))).any():
        capped |= over
        room = (1 - limit * sizes[capped].sum()) / (sizes[~capped] @ factor[~capped])
        factor = np.where(capped, limit, factor * room)
    return factor


def _shortfall(margin: _Margin, shares: Floats, cap: float, largest: float) -> list[Note]:
    worst = int(np.argmax(margin.shares - shares))
    if margin.shares[worst] - shares[worst] < _NEAR:
        return []
    if largest >= cap * (1 - 1e-9):
        code, cause = "weights_capped", f"weights are capped at {cap:g}"
        advice = "Collect more such votes, or raise the cap."
    else:
        code, cause = "targets_conflict", "the votes cannot meet all the targets at once"
        advice = "Drop a column from the targets."
    label, share, target = margin.labels[worst], shares[worst], margin.shares[worst]
    note = Note(
        f"Votes with {margin.name} {_group_name(label)} reach {share:.1%} of the weight, "
        f"short of the target of {target:.1%}: {cause}.",
        code=code,
        advice=advice,
        column=margin.name,
        group=str(label),
        share=share,
        target=target,
        cap=float(cap),
    )
    return [note]
