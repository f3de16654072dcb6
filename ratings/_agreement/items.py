"""Votes grouped by item and by rater, and coded by model, so that sides do not matter."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratings._data.columns import as_floats, column, factorise, metric_names
from ratings._data.encode import TIE, Votes, encode, item_codes
from ratings._errors import RatingsError
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._text import counted, listed

CHOICES = 3  # the model first in name order, the other, and a tie of either kind
PEOPLE = -1


@dataclass(frozen=True)
class ItemVotes:
    """A row for each rater of each item that has several votes."""

    item: Ints
    judge: Ints  # a position in the judges' names, or PEOPLE
    voter: Ints  # -1 where the id is missing
    prompt: Ints  # an item with no prompt has a code of its own
    choice: Floats  # rows by CHOICES: how the rater's votes on the item divide, adding up to one
    size: Floats  # how many raters the row stands for: one, unless it is a count with no voter
    longer: Ints  # the choice of the longer response; -1 if the lengths are unknown

    def take(self, rows: Bools) -> "ItemVotes":
        return ItemVotes(**{name: values[rows] for name, values in vars(self).items()})

    def totals(self, n_items: int) -> Floats:
        """The raters who made each choice, as items by CHOICES."""
        sums = [np.bincount(self.item, self.size * share, n_items) for share in self.choice.T]
        return np.column_stack(sums).astype(float)


def item_votes(frame: pd.DataFrame) -> tuple[ItemVotes, list[str], list[Note]]:
    """The votes by item and rater, the LLM judges' names, and notes on how votes were taken."""
    _require_one_metric(frame)
    votes, notes = encode(frame)
    prompt, item = (_codes(frame, name, votes.row) for name in ("prompt", "item"))
    known = (item >= 0) | (prompt >= 0)
    if lacking := int(votes.count[~known].sum()):
        said = f"Left out {counted(lacking, 'vote')} with no item or prompt."
        notes.append(Note(said, code="no_item", votes=lacking))
    item = pd.factorize(item_codes(item, prompt, votes.a, votes.b, len(votes.models)))[0]
    shared = known & (np.bincount(item, votes.count)[item] > 1)
    judge, names = _judges(frame, votes.row)
    votes, item, prompt, judge = votes.take(shared), item[shared], prompt[shared], judge[shared]
    voter = np.where(judge == PEOPLE, _codes(frame, "voter", votes.row), -1)
    of_item = np.full(len(shared), -1)
    np.maximum.at(of_item, item, prompt)
    prompt = np.where(of_item[item] >= 0, 2 * of_item[item], 2 * item + 1)
    choice = np.eye(CHOICES)[_by_model(votes, np.minimum(votes.outcome, TIE))]
    rows = ItemVotes(item, judge, voter, prompt, choice, votes.count, longer_choices(frame, votes))
    merged = _one_row_per_rater(rows)
    if repeats := int(rows.size.sum() - merged.size.sum()):
        said = (
            f"Where a rater voted on an item again ({counted(repeats, 'vote')}), their votes on "
            "it share the weight of one, and are not compared with each other."
        )
        notes.append(Note(said, code="repeated_votes", votes=repeats))
    return merged, names, notes


def _require_one_metric(frame: pd.DataFrame) -> None:
    if len(metrics := metric_names(frame)) > 1:
        raise RatingsError(
            f"The votes answer {len(metrics):,} different questions ({listed(metrics)}), and "
            "agreement is measured on one at a time.",
            code="several_metrics",
            advice="Keep the rows of one metric.",
            metrics=metrics,
        )


def _codes(frame: pd.DataFrame, name: str, rows: Ints) -> Ints:
    if name not in frame:
        return np.full(len(rows), -1)
    values = column(frame, name)
    return factorise(values if len(rows) == len(values) else values.iloc[rows])[0]


def _judges(frame: pd.DataFrame, rows: Ints) -> tuple[Ints, list[str]]:
    if "llm_judge" not in frame:
        return np.full(len(rows), PEOPLE), []
    codes, distinct = factorise(column(frame, "llm_judge").iloc[rows])
    names = sorted(set(map(str, distinct)) - {""})
    place = {name: position for position, name in enumerate(names)}
    return np.array([*(place.get(str(name), PEOPLE) for name in distinct), PEOPLE])[codes], names


def _by_model(votes: Votes, by_side: Ints) -> Ints:
    return np.where((votes.a > votes.b) & (by_side < TIE), 1 - by_side, by_side)


def longer_choices(frame: pd.DataFrame, votes: Votes) -> Ints:
    """The choice of each vote's longer response, or -1 if the lengths are unknown."""
    lengths = []
    for side in "ab":
        if f"length_{side}" in frame:
            lengths.append(as_floats(column(frame, f"length_{side}").iloc[votes.row]))
        elif f"response_{side}" in frame:
            codes, texts = factorise(column(frame, f"response_{side}").iloc[votes.row])
            lengths.append(np.array([*(len(str(text).strip()) for text in texts), np.nan])[codes])
        else:
            return np.full(len(votes.row), -1)
    a, b = lengths
    return np.where(np.isnan(a + b), -1, _by_model(votes, np.select([a > b, a < b], [0, 1], TIE)))


def _one_row_per_rater(rows: ItemVotes) -> ItemVotes:
    """Average each rater's votes on an item. A person's vote with no voter keeps its own row."""
    rater = np.where(rows.judge == PEOPLE, 2 * rows.voter, 2 * rows.judge + 1)
    named, places = rater >= 0, np.arange(len(rater))
    keys = np.where(named, rows.item * (rater.max(initial=0) + 1) + rater, -1 - places)
    group, distinct = pd.factorize(keys)
    if len(distinct) == len(keys) and (rows.size[named] == 1).all():
        return rows
    one = np.empty(len(distinct), np.intp)
    one[group] = places
    votes = np.bincount(group, rows.size)
    choice = np.column_stack([np.bincount(group, rows.size * c) / votes for c in rows.choice.T])
    ids = rows.item[one], rows.judge[one], rows.voter[one], rows.prompt[one]
    return ItemVotes(*ids, choice, np.where(named[one], 1.0, votes), rows.longer[one])
