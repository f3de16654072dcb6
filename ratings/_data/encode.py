"""Encoding of a votes frame as integer arrays: the only place that handles model names."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ratings._data.columns import (
    as_floats,
    column,
    factorise,
    numbers,
    read_times,
    refuse_rows,
    row_counts,
)
from ratings._errors import RatingsError
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._text import counted
from ratings._threads import map_in_threads

A_WINS, B_WINS, TIE, BOTH_BAD = range(4)
OUTCOMES = "model_a", "model_b", "tie", "both_bad"
SCORES = 1.0, 0.0, 0.5, 0.5  # side A's share of each outcome
STRENGTHS = 1, 2, 3  # of a win, from slightly better up
MAX_MODELS = 5000
MAX_ONE_SIDED = 1000  # names in each of the two columns, where hardly any is in both


@dataclass(frozen=True)
class Votes:
    """Votes encoded as arrays, with an entry per row and the sides as they were shown."""

    models: "pd.Index[Any]"  # in name order; a and b are positions in it
    a: Ints
    b: Ints
    outcome: Ints
    count: Floats
    weight: Floats  # of each single vote, averaging one
    controls: Mapping[str, Floats]
    clusters: Mapping[str, Ints]  # -1 where the id is missing
    row: Ints  # position in the frame
    strength: Ints | None = None  # only for a graded fit; 0 for a tie, and where it is unknown

    @property
    def score(self) -> Floats:
        """Side A's share of each vote."""
        return np.array(SCORES)[self.outcome]

    def by_model(self, values: Floats) -> Floats:
        """Sums of a value per row over the rows in which each model took part."""
        size = len(self.models)
        return np.asarray(np.bincount(self.a, values, size) + np.bincount(self.b, values, size))

    def take(self, rows: Bools | Ints) -> "Votes":
        """Some of the rows, over the same list of models."""
        return Votes(
            self.models,
            self.a[rows],
            self.b[rows],
            self.outcome[rows],
            self.count[rows],
            self.weight[rows],
            {name: values[rows] for name, values in self.controls.items()},
            {name: codes[rows] for name, codes in self.clusters.items()},
            self.row[rows],
            None if self.strength is None else self.strength[rows],
        )


def encode(
    frame: pd.DataFrame,
    *,
    clusters: Sequence[str] = (),
    controls: Sequence[str] = (),
    weights: str | None = None,
) -> tuple[Votes, list[Note]]:
    """Encode the usable votes, with a note on each kind that is left out."""
    votes, notes = _usable(encode_rows(frame, clusters, controls, weights))
    return (votes if weights is None else _with_mean_weight_of_one(votes)), notes


def subset(votes: Votes, rows: Bools) -> Votes:
    """Some of the votes, as if they alone had been encoded."""
    return _with_mean_weight_of_one(_without_absent_models(votes.take(np.flatnonzero(rows))))


def _with_mean_weight_of_one(votes: Votes) -> Votes:
    weight = votes.weight / votes.weight.max()
    return replace(votes, weight=weight / np.average(weight, weights=votes.count))


def encode_rows(
    frame: pd.DataFrame,
    clusters: Sequence[str] = (),
    controls: Sequence[str] = (),
    weights: str | None = None,
) -> Votes:
    """Encode every row, usable or not."""
    ids = map_in_threads(factorise, [frame[name] for name in clusters], rows=len(frame))
    models, a, b = _models(frame)
    return Votes(
        models,
        a,
        b,
        _outcomes(frame["winner"]),
        row_counts(frame),
        _weights(frame, weights),
        {name: numbers(frame, name) for name in controls},
        {name: codes for name, (codes, _) in zip(clusters, ids, strict=True)},
        np.arange(len(frame)),
    )


def with_strengths(votes: Votes, frame: pd.DataFrame) -> Votes:
    """The votes with the strength of each win, for a graded fit."""
    if "strength" not in frame.columns:
        return replace(votes, strength=np.zeros_like(votes.outcome))
    values = column(frame, "strength")
    strength = np.where(factorise(values)[0] < 0, 0, as_floats(values))
    refuse_rows(
        values,
        ~np.isin(strength, (0, *STRENGTHS)),
        "an unknown value",
        "Use 1 (slightly better), 2 or 3, or leave it empty.",
        code="unknown_strength",
    )
    return replace(votes, strength=strength[votes.row].astype(np.intp) * (votes.outcome < TIE))


def without_ties(votes: Votes) -> Votes:
    decisive = votes.outcome < TIE
    if not decisive.any():
        raise RatingsError(
            f"0 of {counted(votes.count.sum(), 'vote')} counted: all are ties or both-bad votes, "
            "and ties are being dropped.",
            code="only_ties",
            advice="Set ties to 'half' to count them.",
            votes=int(votes.count.sum()),
            models=votes.models.tolist(),
        )
    return votes.take(decisive)


def in_time_order(votes: Votes, frame: pd.DataFrame) -> tuple[Votes, list[Note]]:
    """Sort the votes by time. Votes cast at the same time keep the order of their rows."""
    if "time" not in frame.columns:
        return votes, []
    times = read_times(column(frame, "time")).iloc[votes.row].reset_index(drop=True)
    undated = votes.count[times.isna().to_numpy()].sum()
    sentence = f"{counted(undated, 'vote')} with no time went last, in row order."
    notes = [Note(sentence, code="missing_times", votes=int(undated))] if undated else []
    return votes.take(times.sort_values(kind="stable").index.to_numpy()), notes


def win_loss_counts(votes: Votes) -> dict[str, Ints]:
    """Each model's votes, wins, losses and ties, unweighted."""
    size = len(votes.models)
    left, right = (
        np.bincount(side * 4 + votes.outcome, votes.count, 4 * size).reshape(size, 4)
        for side in (votes.a, votes.b)
    )
    record = (left + right[:, [B_WINS, A_WINS, TIE, BOTH_BAD]]).astype(np.intp)
    columns = dict(zip(("wins", "losses", "ties", "both_bad"), record.T, strict=True))
    return {"votes": record.sum(axis=1), **columns}


def item_codes(item: Ints, prompt: Ints, a: Ints, b: Ints, n_models: int) -> Ints:
    """A key for each vote's item, or else its prompt, with its two models; -1 if it has neither."""
    pair = np.minimum(a, b) * n_models + np.maximum(a, b)
    key = np.where(item >= 0, 2 * item, 2 * prompt + 1) * n_models**2 + pair
    return np.where((item >= 0) | (prompt >= 0), key, -1)


def model_index(models: "pd.Index[Any]", model: Hashable) -> int:
    names = [str(name) for name in models]
    if str(model) not in names:
        some = ", ".join(map(repr, names[:10])) + (", ..." if len(names) > 10 else "")
        raise RatingsError(
            f"No votes were counted for a model named {model!r}. Use one of {some}.",
            code="unknown_model",
            model=str(model),
            models=names,
        )
    return names.index(str(model))


def check_model_names(first: Iterable[object], second: Iterable[object]) -> None:
    """Refuse too many models, from the distinct names on each side: a fit needs their square."""
    left, right = set(map(str, first)), set(map(str, second))
    models, shared = len(left | right), len(left & right)
    if models > MAX_MODELS:
        raise RatingsError(
            f"The votes name {models:,} models, and the limit is {MAX_MODELS:,}. "
            "Check that model_a and model_b hold model names, or rank a subset.",
            code="too_many_models",
            models=models,
            limit=MAX_MODELS,
        )
    if min(len(left), len(right)) > MAX_ONE_SIDED and 10 * shared < models:
        raise RatingsError(
            f"The votes name {len(left):,} models in model_a and {len(right):,} in model_b, with "
            f"{shared or 'none'} in both. The limit for such votes is {MAX_ONE_SIDED:,} on a side. "
            "Check that those columns hold the names of models, not responses or ids.",
            code="too_many_models",
            models=models,
            limit=MAX_ONE_SIDED,
        )


def _models(frame: pd.DataFrame) -> tuple["pd.Index[Any]", Ints, Ints]:
    sides = [factorise(frame[name]) for name in ("model_a", "model_b")]
    for name, (codes, _) in zip(("model_a", "model_b"), sides, strict=True):
        refuse_rows(
            frame[name],
            codes < 0,
            "no model",
            "Name both models of every vote.",
            code="missing_model",
        )
    names = [distinct.tolist() for _, distinct in sides]
    check_model_names(*names)
    labels = {str(label): label for side in names for label in side}
    place = {name: position for position, name in enumerate(sorted(labels))}
    a, b = (
        np.array([place[str(label)] for label in side], dtype=np.intp)[codes]
        for side, (codes, _) in zip(names, sides, strict=True)
    )
    return pd.Index([labels[name] for name in place], name="model"), a, b


def _outcomes(winner: "pd.Series[Any]") -> Ints:
    known = {"model_a": A_WINS, "model_b": B_WINS, "tie": TIE, "both_bad": BOTH_BAD}
    known["tie (bothbad)"] = BOTH_BAD
    codes, distinct = factorise(winner)
    outcome: Ints = np.array([*(known.get(word, -1) for word in distinct), -1])[codes]
    refuse_rows(
        winner,
        outcome < 0,
        "an unknown value",
        "Use model_a, model_b, tie or both_bad.",
        code="unknown_winner",
    )
    return outcome


def _weights(frame: pd.DataFrame, name: str | None) -> Floats:
    if name is None:
        return np.ones(len(frame))
    weight = numbers(frame, name)
    refuse_rows(
        frame[name],
        weight < 0,
        "a negative weight",
        "Use weights of 0 or more.",
        code="negative_weight",
    )
    return weight


def _usable(votes: Votes) -> tuple[Votes, list[Note]]:
    keep = votes.count > 0
    reasons, notes = [], []
    for code, reason, rows in (
        ("same_model_votes", "a model on both sides", votes.a == votes.b),
        ("zero_weight_votes", "a weight of zero", votes.weight == 0),
    ):
        if lost := votes.count[rows & keep].sum():
            reasons.append(f"{counted(lost, 'vote')} with {reason}")
            notes.append(Note(f"Left out {reasons[-1]}.", code=code, votes=int(lost)))
            keep &= ~rows
    if keep.all():
        return votes, []
    if not keep.any():
        raise RatingsError(
            f"0 of {counted(votes.count.sum(), 'vote')} counted: "
            f"{' and '.join(reasons) or 'every count is zero'}. Nothing is left to rank.",
            code="no_usable_votes",
            votes=int(votes.count.sum()),
        )
    return _without_absent_models(votes.take(keep)), notes


def _without_absent_models(votes: Votes) -> Votes:
    present = np.zeros(len(votes.models), dtype=bool)
    present[votes.a] = present[votes.b] = True
    place = np.cumsum(present) - 1
    return replace(votes, models=votes.models[present], a=place[votes.a], b=place[votes.b])
