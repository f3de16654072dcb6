"""Screen every attribute, and split the votes into a Bradley-Terry tree."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratings._errors import RatingsError
from ratings._fit import pooled_fit
from ratings._groups.attribute import Attribute, infer_unit, read_attribute
from ratings._groups.compare import prompt_notes
from ratings._groups.score_test import Finding, score_test
from ratings._groups.study import Study, prepare
from ratings._groups.text import p_text, page
from ratings._leaderboard import Leaderboard
from ratings._note import Note
from ratings._scale import Floats
from ratings._validate import MAX_RESAMPLES, check_frame, check_inference, column_names
from ratings._words import counted, listed

MAX_DEPTH, MAX_LEAVES = 3, 50
MAX_WORDS = 8  # a typical value with more is free text
CORE = ("model_a", "model_b", "winner", "voter", "prompt", "count", "simulated")
DRAW = ("draw_policy", "draw_probability")  # how a pair was chosen says nothing of who voted
NOT_ATTRIBUTES = ("id", "time", "timestamp", "tstamp", "seconds", "weight", "weights", "battle")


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
        return page("Bradley-Terry tree", [], "", _outline(self))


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
        return page("Attributes screened for disagreement", [self.attributes], ".4g", remarks)


@dataclass(frozen=True)
class Screened:
    attribute: Attribute
    finding: Finding
    p_adjusted: float


def find_groups(
    votes: pd.DataFrame,
    attributes: str | Sequence[str] | None = None,
    *,
    min_voters: int = 5,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
) -> GroupSearch:
    """Split the votes on the attribute with the strongest evidence, for as long as one has enough.

    This is the Bradley-Terry tree of Strobl, Wickelmaier and Zeileis (2011).

    Args:
        votes: As for ``bradley_terry``.
        attributes: Columns to try. By default, all that describe voters or prompts.
        min_voters: The fewest voters in any group.
        confidence_level: For each split, and for the boards.
        n_resamples: Resamples in each bootstrap, and the least number of permutations in a test.
        rng: A seed or a generator.

    Raises:
        RatingsError: The votes, an option or an attribute asked for by name cannot be used.
    """
    check_frame(votes)
    inference = check_inference(votes, "auto", True, confidence_level, n_resamples, rng)
    study = prepare(votes, inference, min_voters)
    if attributes is None:
        usable, notes = _candidates(study)
    else:
        names = column_names(votes, attributes, "attributes")
        usable, notes = [read_attribute(study, name) for name in names], []
    screened = screen(study, usable)
    notes = [*study.notes, *notes]
    notes += [note for one in screened for note in (*one.attribute.notes, *one.finding.notes)]
    tree = _grow(study, screened, (), MAX_LEAVES, notes)
    if tree.children:
        notes.append(
            Note(
                "The groups were chosen for differing most, so their boards overstate the "
                "differences.",
                code="selection_bias",
            )
        )
    return GroupSearch(
        _table(screened), tree, _conclusion(screened, tree, study.alpha), list(dict.fromkeys(notes))
    )


def screen(study: Study, attributes: Sequence[Attribute]) -> list[Screened]:
    """Test each attribute, strongest evidence first, with Holm's (1979) correction."""
    if not attributes:
        return []
    # The smallest possible p-value must stay well below the corrected threshold.
    needed = min(math.ceil(10 * len(attributes) / study.alpha), MAX_RESAMPLES)
    fit, draws = pooled_fit(study.votes), max(study.inference.n_resamples, needed)
    tests = [(a, score_test(study, fit, a, infer_unit(study, a), draws)) for a in attributes]
    tests.sort(key=lambda test: (test[1].p_value, -test[1].evidence))
    raw: Floats = np.array([finding.p_value for _, finding in tests])
    adjusted = np.minimum(np.maximum.accumulate(raw * np.arange(len(raw), 0, -1)), 1)
    return [Screened(*test, float(p)) for test, p in zip(tests, adjusted, strict=True)]


def _candidates(study: Study) -> tuple[list[Attribute], list[Note]]:
    usable = []
    skipped: dict[str, list[str]] = {}
    for name in study.frame.columns:
        if not isinstance(name, str) or name in CORE:
            continue
        found = _candidate(study, name)
        if isinstance(found, str):
            skipped.setdefault(found, []).append(name)
        else:
            usable.append(found)
    return usable, [
        Note(
            f"Not screened ({why}): {listed(names, 12)}.",
            code="columns_not_screened",
            reason=why,
            columns=names,
        )
        for why, names in skipped.items()
    ]


def _candidate(study: Study, name: str) -> Attribute | str:
    """The attribute, or why it is not one."""
    frame, last = study.frame, name.lower().rsplit("_", 1)[-1]
    if last in NOT_ATTRIBUTES or pd.api.types.is_datetime64_any_dtype(frame[name]):
        return "ids, times or weights"
    if name in DRAW:
        return "how pairs were drawn"
    if last in ("a", "b") and name[:-1] + ("b" if last == "a" else "a") in frame.columns:
        return "about one response"
    try:
        attribute = read_attribute(study, name)
    except RatingsError:
        return "too few or too many groups"
    if attribute.labels and np.median([len(x.split()) for x in attribute.labels]) > MAX_WORDS:
        return "free text"
    unit = infer_unit(study, attribute)
    if unit == "vote" and study.distinct("voter") and study.distinct("prompt"):
        return "not about voters or prompts"
    if unit == "vote" or study.distinct(unit) == len(attribute.block):
        # Nothing shows that the column was settled before the vote, so it may restate the result.
        pairs = attribute.block * 4 + study.votes.outcome
        if np.count_nonzero(np.bincount(pairs)) == np.count_nonzero(np.bincount(attribute.block)):
            return "outcomes"
        if last in ("winner", "loser", "tie", "left", "right") or name.startswith("winner"):
            return "outcomes"
    return attribute


def _grow(
    study: Study, screened: list[Screened], path: tuple[str, ...], room: int, notes: list[Note]
) -> Node:
    """The tree below one node, with at most ``room`` leaves. Adds to ``notes``."""
    best, children = screened[0] if screened else None, []
    if best and best.p_adjusted <= study.alpha:
        name = best.attribute.name
        group, labels = best.attribute.groups(best.finding.cut)
        if len(path) == MAX_DEPTH or len(labels) > room:
            sentence = "The tree stopped at its size limit; some of its groups still disagree."
            notes.append(Note(sentence, code="tree_size_limit"))
        else:
            notes += best.attribute.notes
            if best.finding.unit != "prompt":
                notes += prompt_notes(study, name, group, len(labels))
            for number, label in enumerate(labels):
                part = study.take(group == number)
                rule = f"{name} = {label}" if label in best.attribute.labels else label
                below = screen(part, list(_still_usable(part, screened)))
                children.append(_grow(part, below, (*path, rule), room // len(labels), notes))
    return Node(
        rule=path[-1] if path else "all votes",
        path=path,
        attribute=best.attribute.name if best and children else None,
        p_adjusted=best.p_adjusted if best else math.nan,
        voters=study.distinct("voter"),
        votes=int(study.votes.count.sum()),
        children=tuple(children),
        board=None if children else study.board(),
    )


def _still_usable(study: Study, screened: list[Screened]) -> Iterator[Attribute]:
    for one in screened:
        try:
            yield read_attribute(study, one.attribute.name)
        except RatingsError:
            continue


def _table(screened: list[Screened]) -> pd.DataFrame:
    rows = [
        (f.unit, f.statistic, f.p_value, p, math.nan if f.cut is None else a.tops[f.cut])
        for a, f, p in ((one.attribute, one.finding, one.p_adjusted) for one in screened)
    ]
    names = pd.Index([one.attribute.name for one in screened], name="name")
    return pd.DataFrame(rows, names, ["unit", "statistic", "p_value", "p_adjusted", "cut"])


def _conclusion(screened: list[Screened], tree: Node, alpha: float) -> Note:
    if not screened:
        return Note(
            "No attribute of voters or prompts makes groups that are large enough to compare.",
            code="no_attributes",
        )
    tried = counted(len(screened), "attribute")
    if not tree.children:
        return Note(
            f"No evidence of a difference by any attribute ({tried} screened, smallest adjusted "
            f"{p_text(tree.p_adjusted)}). Compare one to see how much could have been missed.",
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
