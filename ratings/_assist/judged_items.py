"""One LLM judge's votes, matched item by item with people's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratings._data.columns import by_llm_judge, column, factorise
from ratings._data.encode import Votes, encode, item_codes
from ratings._errors import RatingsError
from ratings._likelihood.fit import pooled_fit
from ratings._scale import Bools, Floats, Ints
from ratings._text import listed

MIN_SHARED = 30  # items seen by both; on fewer, a judge's tie to people is mostly noise


@dataclass(frozen=True)
class JudgedItems:
    """The items that a judge saw, among the models that people voted on."""

    of_vote: Ints  # per row of people's votes, its item, or -1 if the judge never saw it
    a: Ints  # from here on per item: its two models, in name order
    b: Ints
    score: Floats  # the judge's mean score for model a
    residual: Floats  # that, less what the judge's own ratings expect
    votes: Floats
    row: Ints  # in the judge's frame, of one vote on the item
    unranked: list[str]  # the models that only the judge saw

    @property
    def shared(self) -> Bools:
        """Per row of people's votes, whether the judge saw its item."""
        return self.of_vote >= 0

    @property
    def n_shared(self) -> int:
        return len(np.unique(self.of_vote[self.shared]))


def people_and_judge(frame: pd.DataFrame, name: object) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The votes of people, and those of the judge with this name."""
    by_llm = by_llm_judge(frame)
    names = column(frame, "llm_judge")[by_llm].astype("str") if by_llm.any() else pd.Series()
    if not isinstance(name, str) or not (own := names == name).any():
        present = sorted(names.unique())
        raise RatingsError(
            f"No vote is by the LLM judge {name!r}. "
            + (f"The judges are {listed(present)}." if present else "None has an llm_judge."),
            code="unknown_judge",
            judge=str(name),
            judges=present,
        )
    if by_llm.all():
        raise RatingsError(
            f"No person has voted, so there is nothing for {name} to assist: a judge cannot "
            "replace people. Collect their votes on some of its items.",
            code="no_people",
            judge=name,
        )
    return frame[~by_llm], frame[by_llm][own.to_numpy()]


def judged_items(people: pd.DataFrame, votes: Votes, judge: pd.DataFrame) -> JudgedItems:
    """Match the ``judge``'s frame with ``votes``, which are encoded from ``people``."""
    own, size = encode(judge)[0], len(votes.models)
    residual, score = pooled_fit(own).residual, np.abs(own.score - (own.a > own.b))
    place = votes.models.astype(str).get_indexer(own.models.astype(str))
    a, b = place[np.minimum(own.a, own.b)], place[np.maximum(own.a, own.b)]
    rows = np.concatenate([votes.row, len(people) + own.row])
    item, prompt = (shared_codes(people, judge, name)[rows] for name in ("item", "prompt"))
    key = item_codes(item, prompt, np.append(votes.a, a), np.append(votes.b, b), size)
    theirs, its = np.split(key, [len(votes.row)])
    kept = np.flatnonzero((its >= 0) & (a >= 0) & (b >= 0))
    keys, first, item = np.unique(its[kept], return_index=True, return_inverse=True)
    count, one = own.count[kept], kept[first]
    total = np.bincount(item, count).astype(float)
    return JudgedItems(
        pd.Index(keys).get_indexer(pd.Index(theirs)),
        a[one],
        b[one],
        np.bincount(item, count * score[kept]) / total,
        np.bincount(item, count * residual[kept]) / total,
        total,
        own.row[one],
        [str(model) for model in own.models[place < 0]],
    )


def shared_codes(people: pd.DataFrame, judge: pd.DataFrame, name: str) -> Ints:
    """One column of two parts of a frame as codes, people's rows first; -1 where it is missing."""
    if name not in people:
        return np.full(len(people) + len(judge), -1)
    return factorise(pd.concat([column(people, name), column(judge, name)]))[0]
