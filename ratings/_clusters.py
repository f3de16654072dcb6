"""Who or what the votes depend on, and bootstrap weights that respect it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ratings._encode import Votes
from ratings._note import Note
from ratings._scale import Floats, Ints
from ratings._words import counted

MIN_CLUSTERS = 5
MIN_EFFECTIVE = 3.0  # keeps the correction G / (G - 2) finite when one cluster dominates
BATCH = 2_000_000  # numbers drawn at a time


@dataclass(frozen=True)
class Clustering:
    """One way to group the rows. Each vote with the code -1 is a cluster of its own."""

    name: str
    codes: Ints
    n_clusters: int
    effective: float  # how many clusters of equal size would be as informative

    @property
    def correction(self) -> float:
        """Few clusters understate their own spread by about this factor."""
        return self.effective / (self.effective - 2)

    @property
    def damping(self) -> float:
        """A bootstrap's variance over the sandwich's: a heavy cluster also swells the total."""
        return self.effective / (self.effective + 1)

    @property
    def noun(self) -> str:
        return self.name if self.name in ("voter", "prompt") else f"{self.name!r} value"


def clusterings(votes: Votes) -> tuple[list[Clustering], list[Note]]:
    """The cluster columns worth resampling, and notes on what limits them."""
    found, notes = [], []
    mass = votes.count * votes.weight
    for name, codes in votes.clusters.items():
        places, alone = codes + 1, codes < 0
        counts = np.bincount(places, votes.count)
        if len(counts) == 1:
            continue
        sizes = np.bincount(places, mass)[1:]
        squares = sizes @ sizes + mass[alone] @ votes.weight[alone]
        effective = float(mass.sum() ** 2 / squares)
        number = int(np.count_nonzero(counts[1:]) + counts[0])
        group = Clustering(name, codes, number, max(effective, MIN_EFFECTIVE))
        if counts[0]:
            notes.append(
                Note(
                    f"{counted(counts[0], 'vote')} with no {name} counted as independent.",
                    code="missing_cluster_ids",
                    column=name,
                    votes=int(counts[0]),
                )
            )
        if number < MIN_CLUSTERS:
            notes.append(
                Note(
                    f"The votes come from only {counted(number, group.noun)}, so the result "
                    f"describes {'that one' if number == 1 else 'those'} alone, not {group.noun}s "
                    "in general.",
                    code="fixed_clusters",
                    column=name,
                    noun=group.noun,
                    clusters=number,
                )
            )
        elif counts[1:].max() > 1:
            found.append(group)
            if effective < MIN_EFFECTIVE:
                notes.append(
                    Note(
                        f"One {group.noun} accounts for {sizes.max() / mass.sum():.0%} of the "
                        f"{'votes' if votes.weight.min() == votes.weight.max() else 'weight'}, "
                        "so the intervals are wide and rough. Spread votes over more "
                        f"{group.noun}s.",
                        code="dominant_cluster",
                        column=name,
                        noun=group.noun,
                        share=sizes.max() / mass.sum(),
                    )
                )
    return found, notes


def resampled_counts(
    kind: Ints, count: Floats, codes: Ints | None, n_resamples: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Bootstrap totals of each kind of vote, in batches of kinds by resamples.

    Each cluster (or each vote, if ``codes`` is None) gets an exponential weight (Rubin, 1981).
    No weight is zero, so no resample loses a model or splits the board.
    """
    codes = np.full(len(kind), -1) if codes is None else codes
    alone, n_kinds = codes < 0, int(kind.max()) + 1
    singles = np.bincount(kind[alone], count[alone], n_kinds)
    members = _members(kind[~alone], count[~alone], codes[~alone], n_kinds)
    batch = max(1, BATCH // max(members.shape))
    for done in range(0, n_resamples, batch):
        size = min(batch, n_resamples - done)
        totals = np.asarray(members @ rng.standard_exponential((members.shape[1], size)))
        if alone.any():  # a sum of exponential weights has a gamma distribution
            totals += rng.standard_gamma(singles[:, None], (n_kinds, size))
        yield totals


def _members(
    kind: Ints, count: Floats, codes: Ints, n_kinds: int
) -> "sparse.csr_array[np.float64]":
    """Votes as kinds by clusters.

    Clusters are ordered by a hash of their votes, so neither their ids nor the order of the rows
    decides which random weight each receives.
    """
    marks = np.random.default_rng(0).integers(1, 2**63, n_kinds, dtype=np.uint64)
    hashes = np.zeros(codes.max(initial=-1) + 1, dtype=np.uint64)
    np.add.at(hashes, codes, marks[kind] * count.astype(np.uint64))
    used = np.flatnonzero(np.bincount(codes))
    place = np.empty(len(hashes), dtype=np.intp)
    place[used[np.argsort(hashes[used])]] = np.arange(len(used))
    return sparse.csr_array((count, (kind, place[codes])), shape=(n_kinds, len(used)))
