"""Votes encoded once, from which each group is taken and ranked."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd

from ratings._bradley_terry import bradley_terry
from ratings._data.columns import column_names, simulated_notes
from ratings._data.encode import OUTCOMES, Votes, encode
from ratings._data.options import InferenceOptions
from ratings._errors import RatingsError, invalid_option
from ratings._leaderboard import Leaderboard
from ratings._note import Note
from ratings._scale import Bools, Ints

IDS = ("voter", "prompt")
FULL_RATINGS = 300  # groups times models; beyond it, the groups' boards share their resamples
FEWEST_RESAMPLES = 200


@dataclass(frozen=True)
class GroupedVotes:
    """The encoded votes of one group, or of all, with the options that every group shares."""

    frame: pd.DataFrame
    votes: Votes
    inference: InferenceOptions
    min_voters: int
    notes: tuple[Note, ...]

    @property
    def alpha(self) -> float:
        return round(1 - self.inference.confidence_level, 12)

    def take(self, rows: Bools) -> "GroupedVotes":
        return replace(self, votes=self.votes.take(np.flatnonzero(rows)))

    def ids(self, name: str) -> Ints:
        """Each row's voter or prompt, or -1."""
        codes = self.votes.clusters.get(name)
        return np.full(len(self.votes.a), -1) if codes is None else codes

    def distinct(self, name: str) -> int:
        """How many voters or prompts have an id."""
        return int(np.count_nonzero(np.bincount(self.ids(name) + 1)[1:]))

    def board(self, n_groups: int) -> Leaderboard:
        """The leaderboard of one of so many groups, from codes, so that no name is read twice."""
        votes, inference = self.votes, self.inference
        share = inference.n_resamples * FULL_RATINGS // (n_groups * len(votes.models))
        outcomes = pd.Index(OUTCOMES)
        frame = pd.DataFrame(
            {
                "model_a": pd.Categorical.from_codes(votes.a, votes.models),
                "model_b": pd.Categorical.from_codes(votes.b, votes.models),
                "winner": pd.Categorical.from_codes(votes.outcome, outcomes),
                **{
                    name: pd.arrays.IntegerArray(self.ids(name), self.ids(name) < 0)
                    for name in inference.cluster
                },
                "count": votes.count,
            },
            copy=False,
        )
        for name in self.frame.columns.intersection(["simulated", "llm_judge"]):
            frame[name] = self.frame[name].array.take(votes.row)
        return bradley_terry(
            frame,
            cluster=inference.cluster,
            confidence_level=inference.confidence_level,
            n_resamples=min(inference.n_resamples, max(share, FEWEST_RESAMPLES)),
            rng=inference.rng if inference.seed is None else inference.seed,
        )


def encode_for_groups(
    frame: pd.DataFrame, inference: InferenceOptions, min_voters: int
) -> GroupedVotes:
    """Check the options for a test of groups, and encode the votes."""
    if not isinstance(min_voters, Integral) or min_voters < 1:
        raise invalid_option(
            "min_voters",
            repr(min_voters),
            f"min_voters must be a whole number of 1 or more, not {min_voters!r}.",
        )
    if (inference.n_resamples + 1) * (1 - inference.confidence_level) < 1:
        raise RatingsError(
            f"n_resamples={inference.n_resamples} is too few for a test of groups at this "
            "confidence level.",
            code="too_few_resamples",
            advice="Use more, such as 1000.",
            n_resamples=inference.n_resamples,
            confidence_level=inference.confidence_level,
        )
    present = [name for name in IDS if name in frame.columns]
    clusters = column_names(frame, [*present, *inference.cluster], "cluster")
    votes, notes = encode(frame, clusters=clusters)
    return GroupedVotes(frame, votes, inference, int(min_voters), (*simulated_notes(frame), *notes))
