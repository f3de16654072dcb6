"""The score test of parameter instability: whether ratings differ between groups.

The statistic is that of Strobl, Wickelmaier and Zeileis (2011), with whole voters or prompts
as the observations, and its p-value comes from permuting them between the groups.

For an attribute of single votes, a voter's votes within a group stay together. A number has up to
99 cuts, avoiding the outer tenths. A search of many attributes draws more permutations, but only
for those whose p-value is small.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtrc

from ratings._groups.attribute import Attribute
from ratings._groups.grouped_votes import GroupedVotes
from ratings._inference.bootstrap import BATCH
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._inference.sandwich import cluster_products
from ratings._likelihood.fit import Fit
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._text import counted

MAX_PERMUTED = 2000  # units outside the largest group; beyond it the p-value is asymptotic
MIN_ASYMPTOTIC = 30  # units that a group needs to count in an asymptotic test
UNITS_PER_MODEL = 3  # with fewer, the units cannot estimate their own covariance
ENOUGH_HITS = 50  # draws as extreme as the votes; with these, a p-value is precise enough
TRIM = 0.1  # cuts nearer than this to either end of a number are mostly noise


@dataclass(frozen=True)
class ScoreTest:
    """The result of the score test for one attribute."""

    unit: str
    statistic: float
    p_value: float
    z_score: float  # a rough z score, to order attributes whose p-values are equal
    cut: int | None  # the last bin below the best cut
    n_cuts: int
    notes: list[Note]


@dataclass(frozen=True)
class _Units:
    """The units of the test. A row with no id and a count stands for that many ``copies``."""

    of_row: Ints
    votes_of_row: Floats  # that belong to one copy
    copies: Floats
    block: Ints
    root: Floats  # models by directions; whitens the scores, to a total variance of one
    share: Floats  # of the variance, for one copy


def score_test(
    grouped: GroupedVotes, fit: Fit, attribute: Attribute, unit: str, most_resamples: int
) -> ScoreTest:
    units = _units(fit, attribute, _unit_codes(grouped, attribute, unit))
    sizes = np.bincount(units.block, units.copies, attribute.n_blocks).astype(np.float64)
    shares = np.bincount(units.block, units.copies * units.share, attribute.n_blocks).astype(float)
    scores = _scores(fit, attribute.block, fit.votes.count, attribute.n_blocks)
    sums = np.asarray(scores @ units.root)
    permuted, notes = sizes.sum() - sizes.max() <= MAX_PERMUTED, []
    bins, cuts = len(attribute.tops), _cuts(attribute, sizes)
    tested = sizes[bins:-1] >= (1 if permuted else MIN_ASYMPTOTIC)
    observed = _statistics(sums[None], shares[None], cuts, tested)[0]
    statistic, rng = float(observed.max()), grouped.inference.rng
    if not permuted:
        sentence = f"With so many {unit}s, the p-value is asymptotic, not from permutations."
        notes.append(Note(sentence, code="asymptotic_p_value", unit=unit))
        if not tested.all():
            sentence = f"Groups of under {MIN_ASYMPTOTIC} {unit}s did not count in the test."
            notes.append(Note(sentence, code="groups_untested", unit=unit, minimum=MIN_ASYMPTOTIC))
    df = sums.shape[1] * (tested.sum() + (1 if bins else -1))
    z_score = float((np.cbrt(statistic / df) - 1) * np.sqrt(4.5 * df)) if df > 0 else 0.0
    if permuted or bins:
        # Only a small p-value needs many draws, so the rest stop early (Besag and Clifford, 1991).
        done = hits = 0
        while done < most_resamples and hits < ENOUGH_HITS:
            more = min(max(done, grouped.inference.n_resamples), most_resamples - done)
            draws = (
                _permutations(fit, units, sizes, more, rng)
                if permuted
                else _normal_draws(shares, sums.shape[1], more, rng)
            )
            null = np.concatenate([_statistics(*draw, cuts, tested).max(axis=1) for draw in draws])
            done, hits = done + more, hits + int(np.count_nonzero(null >= statistic - 1e-7))
        p_value = (1 + hits) / (1 + done)
    else:
        p_value = float(chdtrc(df, statistic)) if df > 0 else 1.0
    if sizes.sum() < 2 * MIN_CLUSTERS:
        sentence = f"With only {counted(sizes.sum(), unit)}, the test can show very little."
        notes.append(Note(sentence, code="low_power", unit=unit, units=int(sizes.sum())))
    cut = int(np.flatnonzero(cuts)[observed.argmax()]) if bins else None
    return ScoreTest(unit, statistic, p_value, z_score, cut, max(int(cuts.sum()), 1), notes)


def _unit_codes(grouped: GroupedVotes, attribute: Attribute, unit: str) -> Ints:
    """Each row's exchangeable unit, or -1 for a vote that is its own.

    Even where the unit is the vote, those of one voter (or prompt) in one group stay together.
    Otherwise voters who keep to one language, say, would count once for each of their votes.
    """
    codes = grouped.ids(unit) if unit != "vote" else np.full(len(attribute.block), -1)
    if unit == "voter" or (unit == "prompt" and 2 * grouped.distinct(unit) <= (codes >= 0).sum()):
        return codes
    for name in ("voter", "prompt"):
        if grouped.distinct(name) >= MIN_CLUSTERS:
            ids = grouped.ids(name)
            return np.where(
                ids < 0, -1, pd.factorize(ids * attribute.n_blocks + attribute.block)[0]
            )
    return codes


def _units(fit: Fit, attribute: Attribute, codes: Ints) -> _Units:
    count, alone = fit.votes.count, codes < 0
    seen = np.bincount(codes + 1)[1:] > 0
    of_row = np.append(np.cumsum(seen) - 1, -1)[codes]
    of_row[alone] = seen.sum() + np.arange(alone.sum())
    copies = np.concatenate([np.ones(seen.sum()), count[alone]])
    votes_of_row = np.where(alone, 1.0, count)
    block = np.empty(len(copies), dtype=np.intp)
    block[of_row] = attribute.block
    design = fit.cells.design
    single = design.gram(fit.cells.sum(count * fit.residual**2))
    total = single if alone.all() else cluster_products(fit.cells, count, fit.residual, codes)
    few = copies.sum() < UNITS_PER_MODEL * np.count_nonzero(single.diagonal())
    values, vectors = np.linalg.eigh(single if few else total)
    real = values > 1e-9 * max(values.max(), 1)
    root = vectors[:, real] / np.sqrt(values[real])
    own, whole = (float(np.sum(root * (matrix @ root))) for matrix in (single, total))
    root *= np.sqrt(real.sum() / whole) if whole > 0 else 1.0
    # A unit's variance grows with its votes and, as far as they agree, with their pairs.
    size = np.bincount(of_row, votes_of_row)
    pairs = size * (size - 1)
    share = (own or 1.0) * size / (copies @ size)
    share += max(whole - own, 0) * pairs / max(copies @ pairs, 1)
    return _Units(of_row, votes_of_row, copies, block, root, share / (copies @ share))


def _scores(fit: Fit, owner: Ints, votes: Floats, size: int) -> "sparse.csr_array[np.float64]":
    """The likelihood's scores (wins beyond those expected), as owners by models."""
    cells = fit.cells
    by_cell = sparse.csr_array(
        (votes * fit.residual, (owner, cells.cell)), shape=(size, len(cells.design.a))
    )
    return by_cell @ cells.design.matrix


def _cuts(attribute: Attribute, sizes: Floats) -> Bools:
    if not len(attribute.tops):
        return attribute.allowed
    below = sizes[: len(attribute.tops)].cumsum()
    balance = np.minimum(below, below[-1] - below)[:-1] / below[-1]
    return np.asarray(attribute.allowed & (balance >= min(TRIM, balance[attribute.allowed].max())))


def _statistics(sums: Floats, shares: Floats, cuts: Bools, tested: Bools) -> Floats:
    """Between-group sums of squares, as draws by cuts, from draws by blocks by directions."""

    def squares(total: Floats, share: Floats) -> Floats:
        return np.asarray(np.einsum("...i,...i", total, total) / np.maximum(share, 1e-300))

    bins = len(cuts) + 1 if len(cuts) else 0
    named = bins + np.flatnonzero(tested)
    used = np.concatenate([np.arange(bins), named])
    between = squares(sums[:, named], shares[:, named]).sum(axis=1)
    between -= squares(sums[:, used].sum(axis=1), shares[:, used].sum(axis=1))
    if not bins:
        return np.asarray(np.maximum(between, 0)[:, None])
    below, share = sums[:, :bins].cumsum(axis=1), shares[:, :bins].cumsum(axis=1)
    at = np.flatnonzero(cuts)
    above = squares(below[:, -1:] - below[:, at], share[:, -1:] - share[:, at])
    return np.asarray(between[:, None] + squares(below[:, at], share[:, at]) + above)


def _permutations(
    fit: Fit, units: _Units, sizes: Floats, n_resamples: int, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """Sums and shares by block under random permutations; the largest block gets the rest."""
    scores = _scores(fit, units.of_row, units.votes_of_row, len(units.copies))
    largest, total, blocks = sizes.argmax(), int(sizes.sum()), len(sizes)
    assigned = np.where(np.arange(blocks) == largest, 0, sizes).astype(np.intp)
    ends, n_assigned = units.copies.cumsum(), int(assigned.sum())
    batch = max(1, BATCH // max(n_assigned, blocks * len(units.root)))
    dense = scores.toarray() if scores.shape[0] * scores.shape[1] <= BATCH else None
    for done in range(0, n_resamples, batch):
        size = min(batch, n_resamples - done)
        if total <= 2 * MAX_PERMUTED:
            picks = rng.permuted(np.tile(np.arange(total), (size, 1)), axis=1)[
                :, :n_assigned
            ].ravel()
        else:
            picks = np.concatenate(
                [rng.choice(total, n_assigned, replace=False) for _ in range(size)]
            )
        if total > len(ends):
            picks = np.searchsorted(ends, picks, side="right")
        starts = np.concatenate([[0], np.tile(assigned, size).cumsum()])
        assignment = sparse.csr_array(
            (np.ones(len(picks)), picks, starts), (size * blocks, len(ends))
        )
        raw = (assignment @ scores).toarray() if dense is None else assignment @ dense
        sums = (raw @ units.root).reshape(size, blocks, units.root.shape[1])
        shares = (assignment @ units.share).reshape(size, blocks)
        sums[:, largest], shares[:, largest] = -sums.sum(axis=1), 1 - shares.sum(axis=1)
        yield sums, shares


def _normal_draws(
    shares: Floats, directions: int, n_resamples: int, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """The normal limit of ``_permutations``, but for a common mean that the statistic ignores."""
    batch = max(1, BATCH // (len(shares) * max(directions, 1)))
    for done in range(0, n_resamples, batch):
        noise = rng.standard_normal((min(batch, n_resamples - done), len(shares), directions))
        yield noise * np.sqrt(shares)[:, None], shares[None]
