"""Screen every attribute, and split the votes into a Bradley-Terry tree."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
import pandas as pd

from ratings._data.columns import check_frame, column_names
from ratings._data.options import MAX_RESAMPLES, check_inference
from ratings._errors import RatingsError
from ratings._groups.attribute import (
    Attribute,
    infer_unit,
    read_attribute,
)
from ratings._groups.candidates import candidate_attributes
from ratings._groups.compare import prompt_notes
from ratings._groups.grouped_votes import GroupedVotes, encode_for_groups
from ratings._groups.profile import ModelProfile, profiles_of
from ratings._groups.score_test import ScoreTest, score_test
from ratings._groups.text import as_text, p_text
from ratings._leaderboard import Leaderboard, judged
from ratings._likelihood.fit import pooled_fit
from ratings._note import Note
from ratings._notebook import as_html
from ratings._scale import Floats
from ratings._text import counted, listed

MAX_DEPTH, MAX_LEAVES = 3, 50


@dataclass(frozen=True, eq=False)
class Node:
    """A group of votes in the tree.

    Attributes:
        rule: What sets it apart within its parent, such as ``"age <= 52"``.
        path: The rules from the top of the tree down to here.
        attribute: What it is split on, or None for a leaf.
        p_adjusted: The smallest among the attributes tried here, or NaN if none was.
        voters: How many voters with an id it holds.
        votes: How many votes it holds.
        children: The groups it splits into.
        board: A leaf's leaderboard; otherwise None.
    """

    rule: str
    path: tuple[str, ...]
    attribute: str | None
    p_adjusted: float
    voters: int
    votes: int
    children: tuple["Node", ...]
    board: Leaderboard | None

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, parents first."""
        yield self
        for child in self.children:
            yield from child.walk()

    def __repr__(self) -> str:
        return as_text("Bradley-Terry tree", [], "", _outline(self))


@dataclass(frozen=True, eq=False, repr=False)
class GroupSearch:
    """Which attributes divide the votes, as returned by ``find_groups``.

    Attributes:
        attributes: A row for each, strongest evidence first: ``unit``, ``statistic``, ``p_value``,
            ``p_adjusted`` (for the number of attributes) and ``cut`` (NaN unless a number).
        tree: The node that holds all the votes.
        conclusion: What can be concluded, in plain words.
        notes: Cautions to show wherever the result is shown.
    """

    attributes: pd.DataFrame
    tree: Node
    conclusion: Note
    notes: list[Note]

    @property
    def leaves(self) -> list[Node]:
        """The groups that were not split further, each with its board."""
        return [node for node in self.tree.walk() if not node.children]

    def __repr__(self) -> str:
        remarks = [*_outline(self.tree), "", self.conclusion, *self.notes]
        return as_text("Attributes screened for disagreement", [self.attributes], ".4g", remarks)

    def _repr_html_(self) -> str:
        groups = pd.DataFrame(
            [
                (" and ".join(leaf.path), leaf.voters, leaf.votes, leaf.board.table.index[0])
                for leaf in self.leaves
                if leaf.board and leaf.path
            ],
            columns=["group", "voters", "votes", "rated highest"],
        )
        parts = [("Attributes screened for disagreement", self.attributes), ("Groups", groups)]
        notes = [*self.notes, *judged(leaf.board for leaf in self.leaves if leaf.board)]
        return as_html(self.conclusion, parts, notes, ".3g")


@dataclass(frozen=True)
class ScreenedAttribute:
    attribute: Attribute
    test: ScoreTest
    p_adjusted: float


@overload
def find_groups(
    votes: pd.DataFrame,
    attributes: str | Sequence[str] | None = None,
    *,
    min_voters: int = 5,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
    model: None = None,
) -> GroupSearch: ...
@overload
def find_groups(
    votes: pd.DataFrame,
    attributes: str | Sequence[str] | None = None,
    *,
    min_voters: int = 5,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
    model: str | int,
) -> ModelProfile: ...
def find_groups(
    votes: pd.DataFrame,
    attributes: str | Sequence[str] | None = None,
    *,
    min_voters: int = 5,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
    model: str | int | None = None,
) -> GroupSearch | ModelProfile:
    """Split the votes on the attribute with the strongest evidence, for as long as one has enough.

    This is the Bradley-Terry tree of Strobl, Wickelmaier and Zeileis (2011).

    Args:
        votes: As for ``bradley_terry``.
        attributes: Columns to try. By default, all that describe voters or prompts.
        min_voters: The fewest voters in any group.
        confidence_level: For each split, and for the boards.
        n_resamples: Resamples in each bootstrap, and the least number of permutations in a test.
        rng: A seed or a generator.
        model: Instead of a tree, find the groups in which this model is stronger or weaker than
            its rating, and how its answers differ. Columns that describe single votes count too.

    Raises:
        RatingsError: The votes, an option or an attribute asked for by name cannot be used.
    """
    check_frame(votes)
    inference = check_inference(votes, "auto", True, confidence_level, n_resamples, rng)
    grouped = encode_for_groups(votes, inference, min_voters)
    if model is not None:
        return profiles_of(grouped, attributes).of(model)
    if attributes is None:
        usable, notes = candidate_attributes(grouped)
    else:
        names = column_names(votes, attributes, "attributes")
        usable, notes = [read_attribute(grouped, name) for name in names], []
    screened = screen(grouped, usable)
    notes = [*grouped.notes, *notes]
    notes += [note for one in screened for note in (*one.attribute.notes, *one.test.notes)]
    tree = _grow(grouped, screened, (), MAX_LEAVES, notes)
    if tree.children:
        notes.append(
            Note(
                "The groups were chosen for differing most, so their boards overstate the "
                "differences.",
                code="selection_bias",
            )
        )
    return GroupSearch(
        _table(screened),
        tree,
        _conclusion(screened, tree, grouped.alpha),
        list(dict.fromkeys(notes)),
    )


def screen(grouped: GroupedVotes, attributes: Sequence[Attribute]) -> list[ScreenedAttribute]:
    """Test each attribute, strongest evidence first, with Holm's (1979) correction."""
    if not attributes:
        return []
    # The smallest possible p-value must stay well below the corrected threshold.
    needed = min(math.ceil(10 * len(attributes) / grouped.alpha), MAX_RESAMPLES)
    fit, draws = pooled_fit(grouped.votes), max(grouped.inference.n_resamples, needed)
    tests = [(a, score_test(grouped, fit, a, infer_unit(grouped, a), draws)) for a in attributes]
    tests.sort(key=lambda pair: (pair[1].p_value, -pair[1].z_score))
    adjusted = holm(np.array([test.p_value for _, test in tests]))
    return [ScreenedAttribute(*pair, float(p)) for pair, p in zip(tests, adjusted, strict=True)]


def holm(ascending: Floats) -> Floats:
    """Sorted p-values, adjusted for their number."""
    return np.minimum(np.maximum.accumulate(ascending * np.arange(len(ascending), 0, -1)), 1)


def _grow(
    grouped: GroupedVotes,
    screened: list[ScreenedAttribute],
    path: tuple[str, ...],
    max_leaves: int,
    notes: list[Note],
) -> Node:
    """The tree below one node, with at most ``max_leaves`` leaves. Adds to ``notes``."""
    best, children = screened[0] if screened else None, []
    if best and best.p_adjusted <= grouped.alpha:
        name = best.attribute.name
        group, labels = best.attribute.groups(best.test.cut)
        if len(path) == MAX_DEPTH or len(labels) > max_leaves:
            sentence = "The tree stopped at its size limit; some of its groups still disagree."
            notes.append(Note(sentence, code="tree_size_limit"))
        else:
            notes += best.attribute.notes
            if best.test.unit != "prompt":
                notes += prompt_notes(grouped, name, group, len(labels))
            for number, label in enumerate(labels):
                part = grouped.take(group == number)
                rule = f"{name} = {label}" if label in best.attribute.labels else label
                below = screen(part, list(_still_usable(part, screened)))
                children.append(_grow(part, below, (*path, rule), max_leaves // len(labels), notes))
    return Node(
        rule=path[-1] if path else "all votes",
        path=path,
        attribute=best.attribute.name if best and children else None,
        p_adjusted=best.p_adjusted if best else math.nan,
        voters=grouped.distinct("voter"),
        votes=int(grouped.votes.count.sum()),
        children=tuple(children),
        board=None if children else grouped.board(MAX_LEAVES // max_leaves),
    )


def _still_usable(grouped: GroupedVotes, screened: list[ScreenedAttribute]) -> Iterator[Attribute]:
    for one in screened:
        try:
            yield read_attribute(grouped, one.attribute.name)
        except RatingsError:
            continue


def _table(screened: list[ScreenedAttribute]) -> pd.DataFrame:
    rows = [
        (f.unit, f.statistic, f.p_value, p, math.nan if f.cut is None else a.tops[f.cut])
        for a, f, p in ((one.attribute, one.test, one.p_adjusted) for one in screened)
    ]
    names = pd.Index([one.attribute.name for one in screened], name="name")
    return pd.DataFrame(rows, names, ["unit", "statistic", "p_value", "p_adjusted", "cut"])


def _conclusion(screened: list[ScreenedAttribute], tree: Node, alpha: float) -> Note:
    if not screened:
        return Note(
            "No attribute of voters or prompts makes groups that are large enough to compare.",
            code="no_attributes",
        )
    tried = counted(len(screened), "attribute")
    if not tree.children:
        return Note(
            f"No evidence of a difference by any attribute ({tried} screened, smallest adjusted "
            f"{p_text(tree.p_adjusted)}).",
            advice="Compare one to see how much could have been missed.",
            code="no_attribute_differs",
            screened=len(screened),
            p_adjusted=tree.p_adjusted,
        )
    differing = [one.attribute.name for one in screened if one.p_adjusted <= alpha]
    splits = dict.fromkeys(node.attribute for node in tree.walk() if node.children)
    leaves = sum(not node.children for node in tree.walk())
    return Note(
        f"Preferences differ by {listed(differing)} ({tried} screened). "
        f"Splitting by {listed(splits)} makes {leaves} groups.",
        code="attributes_differ",
        columns=differing,
        screened=len(screened),
        groups=leaves,
    )


def _outline(tree: Node) -> list[str]:
    lines = []
    for node in tree.walk():
        size = [counted(node.voters, "voter")] if node.voters else []
        end = (
            f"{node.board.table.index[0]} is rated highest"
            if node.board
            else f"split by {node.attribute}, adjusted {p_text(node.p_adjusted)}"
        )
        sizes = ", ".join([*size, counted(node.votes, "vote")])
        lines.append(f"{'  ' * len(node.path)}{node.rule} ({sizes}): {end}")
    return lines
