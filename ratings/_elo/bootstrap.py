"""The bootstrap of Elo ratings: resampled votes replayed in random order. All in log-odds."""

from collections.abc import Iterator, Sequence

import numpy as np

from ratings._data.design import CollapsedVotes
from ratings._data.encode import Votes
from ratings._elo.analytic_variance import null_covariance
from ratings._inference.bootstrap import resampled_counts
from ratings._inference.clusters import Clustering
from ratings._inference.covariance import Covariance
from ratings._scale import Floats, Ints

CHUNK = 2_000_000  # votes held at a time, over all replays


def replay_covariance(
    votes: Votes,
    cells: CollapsedVotes,
    step: float,
    groups: Sequence[Clustering],
    replays: int,
    rng: np.random.Generator,
) -> Covariance:
    """The bootstrap covariance of Elo ratings, with each resample replayed in a new order."""
    design = cells.design
    keys, kind = np.unique(3 * cells.cell + (2 * cells.score).astype(np.intp), return_inverse=True)
    a, b, result = design.a[keys // 3], design.b[keys // 3], (keys % 3 - 1).astype(np.float64)

    def spread(codes: Ints | None) -> Floats:
        batches = resampled_counts(kind, votes.count, codes, replays, rng)
        counts = np.vstack([_rounded_counts(batch, votes.count.sum(), rng) for batch in batches])
        return np.cov(_replay(a, b, result, _shuffled(counts, rng), design.n_models, step))

    single, clustered = spread(None), [(group, spread(group.codes)) for group in groups]
    return Covariance(single, clustered, null_covariance(votes, cells, step))


def _rounded_counts(totals: Floats, n_votes: float, rng: np.random.Generator) -> Ints:
    """Round resampled totals at random to whole numbers of votes, as replays by kinds."""
    running = np.cumsum(totals, axis=0)
    marks = np.floor(running / running[-1] * n_votes + rng.random(totals.shape[1]))
    return np.asarray(np.diff(marks, axis=0, prepend=0).T, dtype=np.intp)


def _shuffled(counts: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """The kinds of vote in random order, in chunks of turns by replays; -1 is an idle turn."""
    kinds = np.arange(counts.shape[1])
    for left in range(1 + int(counts.sum()) // max(CHUNK, 4 * counts.size), 0, -1):
        taken = rng.binomial(counts, 1 / left) if left > 1 else counts
        counts = counts - taken
        turns = np.full((len(taken), taken.sum(axis=1).max()), -1)
        for replay, numbers in zip(turns, taken, strict=True):
            replay[: numbers.sum()] = np.repeat(kinds, numbers)
        yield rng.permuted(turns, axis=1, out=turns).T


def _replay(
    a: Ints, b: Ints, result: Floats, chunks: Iterator[Ints], n_models: int, step: float
) -> Floats:
    """Play every replay's next vote at once; gives models by replays."""
    a, b, result = np.append(a, 0), np.append(b, 0), np.append(result, 0)  # idle: a tie with itself
    halves = np.empty(0)
    for chunk in chunks:
        starts = n_models * np.arange(chunk.shape[1])
        if not len(halves):
            halves = np.zeros(n_models * len(starts))
        for block in np.array_split(chunk, 1 + chunk.size // 50_000):
            turns = np.ascontiguousarray(block)
            for i, j, won in zip(a[turns] + starts, b[turns] + starts, result[turns], strict=True):
                first, second = halves[i], halves[j]
                change = step / 4 * (won - np.tanh(first - second))
                halves[i], halves[j] = first + change, second - change
    return 2 * halves.reshape(-1, n_models).T
