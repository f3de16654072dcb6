"""Compare the groups that one attribute makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from ratings._data.columns import check_frame
from ratings._data.options import check_inference
from ratings._errors import invalid_option
from ratings._groups.attribute import infer_unit, read_attribute
from ratings._groups.contrasts import ALL_PAIRS, differences, reversals
from ratings._groups.grouped_votes import GroupedVotes, encode_for_groups
from ratings._groups.score_test import score_test
from ratings._groups.text import as_text, p_text
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._leaderboard import Leaderboard, judged, plot_boards
from ratings._likelihood.fit import pooled_fit
from ratings._note import Note
from ratings._notebook import as_html
from ratings._scale import Floats, Ints
from ratings._text import counted, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison:
    """Whether groups rank the models differently, as returned by ``compare_groups``.

    Attributes:
        by: The column that makes the groups.
        unit: What it describes: ``"voter"``, ``"prompt"`` or ``"vote"``.
        statistic: The score statistic; larger means more disagreement.
        p_value: Against all groups having the same ratings, allowing for the choice of ``cut``.
        cut: For a number, the largest value of the lower group; otherwise None.
        sizes: ``voters``, ``prompts`` and ``votes`` by group. Only those with an id are counted.
        boards: A leaderboard for each group.
        differences: A ``model``'s rating in ``group`` less that in ``other``, about the mean of
            the models that they share. All the intervals (``low``, ``high``) hold together; they
            are NaN where a group is too small. ``moved`` needs the test to find a difference too.
        detectable: Points by which a typical model must move to be found four times in five.
        reversals: Each ``group`` in which the overall leader is surely ``beaten_by`` another.
            There are none by ``metric``, as no model leads across questions.
        conclusion: What can be concluded, in plain words.
        notes: Cautions to show wherever the result is shown.
    """

    by: str
    unit: str
    statistic: float
    p_value: float
    cut: float | None
    sizes: pd.DataFrame
    boards: dict[str, Leaderboard]
    differences: pd.DataFrame
    detectable: float
    reversals: pd.DataFrame
    conclusion: Note
    notes: list[Note]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the groups' ratings side by side, as ``Leaderboard.plot`` draws one board's."""
        return plot_boards(ax, self.boards, self.by, self.notes)

    @property
    def _title(self) -> str:
        return f"Groups by {self.by}, with the {self.unit} as the unit"

    def _tables(self) -> list[pd.DataFrame]:
        ratings = pd.DataFrame({label: b.table["rating"] for label, b in self.boards.items()})
        moved = self.differences[self.differences["moved"]].drop(columns="moved")
        return [self.sizes, ratings, moved.set_index("model")]

    def __repr__(self) -> str:
        return as_text(self._title, self._tables(), ".0f", [self.conclusion, *self.notes])

    def _repr_html_(self) -> str:
        titles = self._title, "Ratings in each group", "Models that move"
        notes = [*self.notes, *judged(self.boards.values())]
        return as_html(self.conclusion, zip(titles, self._tables(), strict=True), notes)


def compare_groups(
    votes: pd.DataFrame,
    by: str,
    *,
    unit: str = "auto",
    min_voters: int = 1,
    cluster: str | Sequence[str] | None = "auto",
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
) -> GroupComparison:
    """Rate the models within each group, and test whether the groups disagree.

    Args:
        votes: As for ``bradley_terry``.
        by: A column. Numbers are cut in two where the sides differ most. Missing values make the
            group ``"(missing)"``.
        unit: What the test shuffles between groups: ``"voter"``, ``"prompt"`` or ``"vote"``.
            ``"auto"`` takes whichever ``by`` is constant within.
        min_voters: Smaller groups are pooled as ``"(other)"``, or left out if that is too small.
        cluster: For the intervals, as in ``bradley_terry``.
        confidence_level: For the test and the intervals.
        n_resamples: Permutations in the test, and resamples in each bootstrap.
        rng: A seed or a generator.

    Raises:
        RatingsError: The votes or an option cannot be used, or ``by`` makes too few or too many
            groups.
    """
    check_frame(votes)
    if not isinstance(by, str):
        raise invalid_option(
            "by", type(by).__name__, f"by takes the name of one column, not {type(by).__name__}."
        )
    inference = check_inference(votes, cluster, True, confidence_level, n_resamples, rng)
    grouped = encode_for_groups(votes, inference, min_voters)
    attribute = read_attribute(grouped, by)
    unit, fit = infer_unit(grouped, attribute, unit), pooled_fit(grouped.votes)
    found = score_test(grouped, fit, attribute, unit, inference.n_resamples)
    group, labels = attribute.groups(found.cut)
    boards, sizes = _by_group(grouped, group, labels)
    few = sizes[f"{unit}s"].between(1, MIN_CLUSTERS - 1)
    small_groups, differ = list(sizes.index[few]), found.p_value <= grouped.alpha
    table, detectable = differences(boards, small_groups, grouped.alpha / found.n_cuts)
    table["moved"] &= differ
    leader = grouped.votes.models[int(np.where(fit.component == 0, fit.params, -np.inf).argmax())]
    led = {} if by == "metric" else boards  # a leader over all criteria would pool them
    beaten = reversals(led, leader, small_groups, grouped.alpha / found.n_cuts)
    notes = [*grouped.notes, *attribute.notes, *found.notes, *_cautions(boards, small_groups, unit)]
    if unit != "prompt":
        notes += prompt_notes(grouped, by, group, len(labels))
    return GroupComparison(
        by=by,
        unit=unit,
        statistic=found.statistic,
        p_value=found.p_value,
        cut=None if found.cut is None else float(attribute.tops[found.cut]),
        sizes=sizes,
        boards=boards,
        differences=table,
        detectable=detectable,
        reversals=beaten,
        conclusion=_with_reversals(
            _conclusion(by, differ, found.p_value, table, detectable), beaten
        ),
        notes=notes,
    )


def prompt_notes(grouped: GroupedVotes, name: str, group: Ints, n_groups: int) -> list[Note]:
    """A note on confounding, if a chi-squared test finds that the groups' prompts differ much."""
    prompt = grouped.ids("prompt")
    rows = (prompt >= 0) & (group < n_groups)
    if not rows.any():
        return []
    table = sparse.csr_array((grouped.votes.count[rows], (group[rows], prompt[rows]))).tocoo()
    by_group: Floats = table.sum(axis=1)
    by_prompt: Floats = table.sum(axis=0)
    total, sides = by_group.sum(), [np.count_nonzero(sums) - 1 for sums in (by_group, by_prompt)]
    if not min(sides):
        return []
    if sides[1] + 1 == total:
        sentence = f"No prompt was seen twice, so the groups by {name!r} saw different prompts."
        return [Note(sentence, code="no_prompt_repeated", column=name)]
    chi2 = total * (np.sum(table.data**2 / by_group[table.row] / by_prompt[table.col]) - 1)
    excess = chi2 - sides[0] * sides[1]
    if ndtr(-excess / np.sqrt(2 * sides[0] * sides[1])) > 0.001 or excess < 0.05 * total:
        return []
    sentence = (
        f"The groups by {name!r} saw different prompts, so a difference may come from the prompts."
    )
    return [Note(sentence, code="groups_saw_different_prompts", column=name)]


def _by_group(
    grouped: GroupedVotes, group: Ints, labels: list[str]
) -> tuple[dict[str, Leaderboard], pd.DataFrame]:
    boards, sizes = {}, []
    for number, label in enumerate(labels):
        part = grouped.take(group == number)
        boards[label] = part.board(len(labels))
        sizes.append((part.distinct("voter"), part.distinct("prompt"), int(part.votes.count.sum())))
    index = pd.Index(labels, name="group")
    return boards, pd.DataFrame(sizes, index=index, columns=["voters", "prompts", "votes"])


def _cautions(boards: dict[str, Leaderboard], small_groups: list[str], unit: str) -> list[Note]:
    notes = []
    if small_groups:
        notes.append(
            Note(
                f"Differences have no intervals for groups of under {MIN_CLUSTERS} {unit}s: "
                f"{listed(small_groups)}.",
                code="groups_without_intervals",
                groups=small_groups,
                unit=unit,
                minimum=MIN_CLUSTERS,
            )
        )
    if len(boards) > ALL_PAIRS:
        sentence = f"Each of the {len(boards)} groups is compared with the largest alone."
        notes.append(Note(sentence, code="compared_with_largest", groups=len(boards)))
    if len({frozenset(board.table.index) for board in boards.values()}) > 1:
        notes.append(
            Note(
                "The groups did not all see the same models, so their boards have different "
                "centres. Differences use only the models that both groups saw.",
                code="groups_saw_different_models",
            )
        )
    return notes


def _conclusion(
    by: str, differ: bool, p_value: float, table: pd.DataFrame, detectable: float
) -> Note:
    if not differ:
        missed = (
            f"A difference of up to about {counted(round(detectable), 'point')} for a typical model"
            if np.isfinite(detectable)
            else "The groups are so small that a difference of any size"
        )
        return Note(
            f"No evidence of a difference by {by} ({p_text(p_value)}). "
            f"{missed} could have been missed.",
            code="no_group_difference",
            column=by,
            p_value=p_value,
            detectable=detectable if np.isfinite(detectable) else None,
        )
    moved = table[table["moved"]].sort_values("difference", key=abs, ascending=False)
    start = f"Preferences differ by {by} ({p_text(p_value)})"
    if models := moved["model"].unique().tolist():
        sentence = f"{start}: {listed(models)} {'moves' if len(models) == 1 else 'move'}."
    else:
        sentence = f"{start}, but the votes do not show which models move."
    return Note(sentence, code="groups_differ", column=by, p_value=p_value, moved=models)


def _with_reversals(conclusion: Note, beaten: pd.DataFrame) -> Note:
    if beaten.empty:
        return conclusion
    model, group, rival = beaten.iloc[0]
    more = beaten["group"].nunique() - 1
    end = f", and is beaten in {counted(more, 'other group')}." if more else "."
    sentence = f"{model} leads overall but is surely worse than {rival} in the group {group}{end}"
    groups = beaten["group"].unique()
    return conclusion.followed_by(sentence, leader=model, beaten_in=groups, reversal=sentence)
