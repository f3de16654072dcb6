"""A model's profile: the slices in which it is stronger or weaker, and how its answers differ."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ratings._data.columns import column_names, factorise
from ratings._data.options import MAX_RESAMPLES, check_inference
from ratings._errors import RatingsError
from ratings._groups.answers import answer_table
from ratings._groups.attribute import MAX_GROUPS, MAX_VALUES, read_attribute
from ratings._groups.candidates import CORE, candidate_attributes
from ratings._groups.grouped_votes import GroupedVotes, encode_for_groups
from ratings._groups.slices import slice_table
from ratings._groups.text import as_text
from ratings._note import Note
from ratings._notebook import as_html
from ratings._text import OTHER, counted, listed

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class ModelProfile:
    """What sets one model apart, as returned by ``find_groups`` with ``model``.

    Attributes:
        model: Its name.
        slices: A row for each ``slice`` of an ``attribute`` that could be tested, strongest
            evidence first: ``cut`` (NaN unless a number), ``votes``, ``win_rate``, the rate
            ``expected`` from the ratings, the gap between those in ``points``, the difference from
            the other votes that is ``detectable``, ``p_value``, ``p_adjusted`` and ``differs``.
        answers: A row for each ``measure``: the model's ``own`` value and the ``others``' on the
            same ``prompts``, ``p_value``, ``p_adjusted`` and ``differs``.
        conclusion: What the slices show, in plain words.
        notes: Cautions to show wherever the result is shown.
    """

    model: Hashable
    slices: pd.DataFrame
    answers: pd.DataFrame
    conclusion: Note
    notes: list[Note]

    def __repr__(self) -> str:
        tables = [self.slices.set_index("attribute"), self.answers.set_index("measure")]
        return as_text(str(self.conclusion), tables, ".4g", self.notes)

    def _repr_html_(self) -> str:
        parts = [("Slices of the votes", self.slices), ("Its answers", self.answers)]
        return as_html(self.conclusion, parts, self.notes, ".4g")


@dataclass(frozen=True, eq=False)
class ModelProfiles:
    """The tables of ``ModelProfile`` for all the models, each corrected for its own tests alone."""

    models: list[Hashable]
    slices: pd.DataFrame
    answers: pd.DataFrame
    alpha: float
    notes: list[Note]

    def together(self) -> "ModelProfiles":
        """Corrected for the number of models too, as is needed to pick out those that differ."""

        def corrected(table: pd.DataFrame) -> pd.DataFrame:
            return table.assign(p_adjusted=(table["p_adjusted"] * len(self.models)).clip(upper=1))

        return replace(self, slices=corrected(self.slices), answers=corrected(self.answers))

    def of(self, model: Hashable) -> ModelProfile:
        if model not in self.models:
            raise RatingsError(
                f"No counted vote involves {str(model)[:80]!r}. "
                f"The models are {listed(self.models, 12)}.",
                code="unknown_model",
                model=str(model),
                models=self.models,
            )

        def own(table: pd.DataFrame) -> pd.DataFrame:
            rows = table[table["model"] == model].drop(columns="model").reset_index(drop=True)
            return rows.assign(differs=rows["p_adjusted"] <= self.alpha)

        slices = own(self.slices)
        return ModelProfile(
            model, slices, own(self.answers), _conclusion(model, slices), self.notes
        )


def profile_models(
    votes: pd.DataFrame, offered: Sequence[str], min_voters: int, confidence_level: float
) -> ModelProfiles:
    """``find_groups`` with ``model`` for every model, trying no column but those ``offered``."""
    inference = check_inference(votes, "auto", True, confidence_level, MAX_RESAMPLES, 0)
    return profiles_of(encode_for_groups(votes, inference, min_voters), None, offered)


def profiles_of(
    grouped: GroupedVotes,
    attributes: str | Sequence[str] | None,
    offered: Sequence[str] | None = None,
) -> ModelProfiles:
    """By the ``attributes`` asked for, or else by each usable column among those ``offered``."""
    notes = list(grouped.notes)
    if attributes is None:
        names = [
            n for n in grouped.frame.columns if n not in CORE and (offered is None or n in offered)
        ]
        pooled = _with_rare_values_pooled(grouped, names)
        usable, skipped = candidate_attributes(pooled, names, of_votes=True)
        notes += skipped if offered is None else []
    else:
        given = column_names(grouped.frame, attributes, "attributes")
        pooled = _with_rare_values_pooled(grouped, given)
        usable = [read_attribute(pooled, name) for name in given]
    notes += [note for one in usable for note in one.notes]
    slices, answers = slice_table(grouped, usable), answer_table(grouped)
    return ModelProfiles(list(grouped.votes.models), slices, answers, grouped.alpha, notes)


def _with_rare_values_pooled(grouped: GroupedVotes, names: Sequence[str]) -> GroupedVotes:
    """Only the commonest labels of a column, such as languages, that would make too many groups."""
    frame = grouped.frame
    for name in (name for name in names if frame[name].dtype.kind == "O"):
        codes, labels = factorise(frame[name])
        if MAX_GROUPS - 2 < len(labels) <= MAX_VALUES:
            order = np.argsort(-np.bincount(codes + 1)[1:], kind="stable")
            rare = np.isin(codes, order[MAX_GROUPS - 2 :])
            frame = frame.assign(**{name: frame[name].astype("str").mask(rare, OTHER)})
    return replace(grouped, frame=frame)


def slice_names(slices: pd.DataFrame) -> list[str]:
    """Such as "category is code" and "age <= 40"."""
    rows = zip(slices["attribute"], slices["slice"], slices["cut"], strict=True)
    return [f"{name} is {label}" if pd.isna(cut) else label for name, label, cut in rows]


def slices_in_words(slices: pd.DataFrame) -> str:
    """The first few, as in "category is code or maths, or age <= 40"."""
    first, parts = slices.head(_MOST_NAMED), []
    for _, rows in first.groupby("attribute", sort=False):
        parts.append(" or ".join([*slice_names(rows)[:1], *rows["slice"].iloc[1:]]))
    more = len(slices) - len(first)
    return ", or ".join(parts) + (f" (and in {counted(more, 'other slice')})" if more else "")


def _conclusion(model: Hashable, slices: pd.DataFrame) -> Note:
    if slices.empty:
        return Note(
            f"No attribute divides the votes on {model} into slices that are large enough to test.",
            code="no_slices",
            model=str(model),
        )
    found = slices[slices["differs"]]
    if found.empty:
        detectable = float(slices["detectable"].median())
        return Note(
            f"There is no evidence that {model} is stronger or weaker than its rating in any of "
            f"{counted(len(slices), 'slice')} of the votes.",
            code="no_slice_differs",
            model=str(model),
            tested=len(slices),
            detectable=detectable,
        )
    sides = {"weaker": found[found["points"] < 0], "stronger": found[found["points"] >= 0]}
    (word, first), *second = ((w, slices_in_words(some)) for w, some in sides.items() if len(some))
    more = "".join(f", and {word} where {rest}" for word, rest in second)
    return Note(
        f"{model} is {word} than its rating where {first}{more}.",
        code="slices_differ",
        model=str(model),
        weaker=slice_names(sides["weaker"]),
        stronger=slice_names(sides["stronger"]),
    )
