"""Clusters of dependent votes (voters, prompts), and their effective number."""

from dataclasses import dataclass

import numpy as np

from ratings._data.encode import Votes
from ratings._note import Note
from ratings._scale import Ints
from ratings._text import counted

MIN_CLUSTERS = 5
MIN_EFFECTIVE = 3.0  # keeps the correction G / (G - 2) finite when one cluster dominates


@dataclass(frozen=True)
class Clustering:
    """The rows grouped by one cluster column. A vote with the code -1 is a cluster of its own."""

    name: str
    codes: Ints
    n_clusters: int
    effective: float  # Kish's effective number: how many equal clusters would be as informative

    @property
    def correction(self) -> float:
        """The small-sample correction G / (G - 2): few clusters understate their own variance."""
        return self.effective / (self.effective - 2)

    @property
    def bootstrap_ratio(self) -> float:
        """The ratio of the bootstrap's variance to the sandwich's, G / (G + 1).

        It is below one because a cluster with a large weight also raises the total weight.
        """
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
