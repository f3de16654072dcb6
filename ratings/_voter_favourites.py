"""How many voters, each on their own votes, rate one model first.

Each voter's votes are fitted as voted. A voter counts who met that model and cast at least two
votes for each model on the board. There is no count above 30 models or 2,000 voters, and readers
get none that is about fewer than five voters among more.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ratings._data.encode import encode, model_index
from ratings._pair_selection import posterior

MOST_MODELS = 30  # with more, hardly any voter has compared them all
MOST_VOTERS = 2000
VOTES_PER_MODEL = 2  # that a voter must have cast, to have a ranking of their own
_PRIOR_SD = 3.0  # in log-odds; it keeps an unbeaten model's rating finite


class Favourites(NamedTuple):
    voters: int
    with_ranking: int  # of them, who met the model and cast enough votes
    first: int  # of those, who rate it above every other


def voters_rating_first(frame: pd.DataFrame, model: Hashable) -> Favourites | None:
    """None if the votes name no voters, or there are too many voters or models to fit each."""
    if "voter" not in frame or not 0 < frame["voter"].nunique() <= MOST_VOTERS:
        return None
    votes = encode(frame, clusters=["voter"])[0]
    votes, size = votes.take(votes.clusters["voter"] >= 0), len(votes.models)
    if size > MOST_MODELS:
        return None
    voter, place = pd.factorize(votes.clusters["voter"])[0], model_index(votes.models, model)
    wins = np.zeros((voter.max(initial=-1) + 1, size, size))
    np.add.at(wins, (voter, votes.a, votes.b), votes.count * votes.score)
    np.add.at(wins, (voter, votes.b, votes.a), votes.count * (1 - votes.score))
    met = (wins + wins.swapaxes(1, 2))[:, place].any(axis=1)
    enough = wins[met & (wins.sum(axis=(1, 2)) >= VOTES_PER_MODEL * size)]
    if not len(enough):
        return Favourites(len(wins), 0, 0)
    strength = posterior(enough, _PRIOR_SD)[0]
    lead = strength[:, place] - np.delete(strength, place, axis=1).max(axis=1)
    return Favourites(len(wins), len(enough), int((lead > 1e-3).sum()))
