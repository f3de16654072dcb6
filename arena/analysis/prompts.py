"""Battles by prompt: where a model does worst, where voters split, and one prompt's answers.

Prompts are ordered as if each had four more ordinary votes, and those with one vote come last.
Voters split where they chose different winners between the same two models.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.analysis.battles import BattleSet, model_names, page_bounds
from arena.analysis.head_to_head import Record, outcome_marks
from arena.domain import Attachment, Exchange
from arena.errors import ArenaError
from arena.vote_set import people_by_group, vote_counts, voter_columns

PROMPTS_PER_PAGE = 25
PRIOR_VOTES = 4
"""Ordinary votes added to each prompt's, so that a few extreme ones do not lead a list."""

_MOST_READ = 1_000
_MOST_ANSWERS = 3

Codes = NDArray[np.intp]
_Response = tuple[tuple[str, ...], Attachment | None]


@dataclass(frozen=True)
class PromptRow:
    id: str
    text: str
    votes: int
    record: Record | None
    """That of the query's model."""
    sides: tuple[int, int]
    """Where a pair won or lost more than once: the votes with its majority, and those against."""
    file: Attachment | None


@dataclass(frozen=True)
class PromptPage:
    """One page of prompts: the worst for the query's model first, or else the most divided."""

    rows: list[PromptRow]
    prompts: int
    page: int
    pages: int
    models: list[str]
    criterion: str


@dataclass(frozen=True)
class ModelAnswers:
    model: str
    record: Record
    answers: list[tuple[str, ...]]
    """A few of its different responses, each with a text for every turn."""
    files: list[Attachment | None]
    """The image or sound of each."""
    more: int


@dataclass(frozen=True)
class PromptAnswers:
    turns: tuple[str, ...]
    votes: int
    models: list[ModelAnswers]
    """The best first."""
    attributes: tuple[tuple[str, str], ...]
    criterion: str
    file: Attachment | None


def prompt_page(found: BattleSet, page: int = 1) -> PromptPage:
    """A prompt whose text is withheld is not listed, nor one that a filter leaves to a few."""
    models = model_names(found.votes.frame)
    if "prompt" not in found.votes.frame:
        return PromptPage([], 0, 1, 1, models, found.votes.criterion)
    found = found.only(found.readable() & found.votes.frame["prompt"].notna().to_numpy())
    votes, frame = found.votes, found.votes.frame
    codes, counts = frame["prompt"].cat.codes.to_numpy().astype(np.intp), vote_counts(frame)
    totals, records, sides = np.bincount(codes, counts), None, np.zeros((2, 0))
    if found.query.model:
        marks = outcome_marks(frame, found.query.model).values()
        records = np.array([np.bincount(codes, counts * mark) for mark in marks])
        lead = records[0] - records[1]
        score = (lead + PRIOR_VOTES * lead.sum() / max(totals.sum(), 1)) / (totals + PRIOR_VOTES)
    else:
        sides = _sides(frame, codes, len(totals))
        score = -sides[1] / (sides.sum(axis=0) + PRIOR_VOTES)
    listed = totals > 0
    if votes.public and votes.filtered and len(frame):
        people = people_by_group(voter_columns(frame), codes)
        listed &= (people == 0) | (people >= votes.min_voters)
    order = np.flatnonzero(listed)
    order = order[np.lexsort((-totals[order], score[order], totals[order] < 2))]
    part, page, pages = page_bounds(len(order), page, PROMPTS_PER_PAGE)
    example = np.zeros(len(totals), np.intp)
    example[codes] = found.rows
    rows = [
        PromptRow(
            battle.prompt_id,
            battle.prompt,
            int(totals[code]),
            None if records is None else Record(*map(int, records[:, code])),
            (int(sides[0, code]), int(sides[1, code])) if records is None else (0, 0),
            battle.prompt_file,
        )
        for code, battle in zip(order[part], found.read(example[order[part]]), strict=True)
    ]
    return PromptPage(rows, len(order), page, pages, models, votes.criterion)


def _sides(frame: pd.DataFrame, prompts: Codes, size: int) -> NDArray[np.float64]:
    """Two by prompts: the votes for and against the majority, over pairs judged more than once."""
    models = frame["model_a"].cat.categories
    a, b = (
        frame[f"model_{s}"].cat.set_categories(models).cat.codes.to_numpy(np.intp) for s in "ab"
    )
    a_won, b_won = ((frame["winner"] == f"model_{side}").to_numpy().astype(int) for side in "ab")
    lead, pairs = (a_won - b_won) * vote_counts(frame) * np.sign(b - a), len(models) ** 2
    cells, keys = pd.factorize(prompts * pairs + np.minimum(a, b) * len(models) + np.maximum(a, b))
    decisive, margin = np.bincount(cells, abs(lead)), abs(np.bincount(cells, lead))
    halves = ((decisive + sign * margin) / 2 * (decisive > 1) for sign in (1, -1))
    return np.array([np.bincount(keys // pairs, half, size) for half in halves])


def prompt_answers(found: BattleSet) -> PromptAnswers:
    """Each model's responses and record in ``found``, which must be the battles of one prompt."""
    frame = found.votes.frame
    if frame.empty:
        message = "No such prompt can be shown, or no vote on it counts here."
        raise ArenaError(message, code="no_such_prompt")
    records = _records(frame)
    firsts = [frame.index[~frame[side].duplicated()] for side in ("model_a", "model_b")]
    battles = found.read(np.unique(np.concatenate([*firsts, found.rows[-_MOST_READ:]])))
    longest = max(battles, key=lambda battle: (len(battle.exchanges), bool(battle.prompt)))
    turns = (longest.prompt, *(one.prompt for one in longest.exchanges[1:]))
    answers: dict[str, dict[_Response, None]] = {model: {} for model in records}
    for battle in battles:
        if said := _as_far_as(battle.exchanges, turns):
            answers[battle.model_a][tuple(one.response_a for one in said), said[0].file_a] = None
            answers[battle.model_b][tuple(one.response_b for one in said), said[0].file_b] = None
    for model, response, file in found.pool_responses():
        if not answers.get(model):
            answers[model] = {(response, file): None}
    models = []
    for model, own in answers.items():
        record, more = records.get(model, Record(0, 0, 0, 0)), max(0, len(own) - _MOST_ANSWERS)
        some = list(own)[:_MOST_ANSWERS]
        texts, files = [one[0] for one in some], [one[1] for one in some]
        models.append(ModelAnswers(model, record, texts, files, more))
    models.sort(key=lambda one: (not one.record.battles, -_merit(one.record), one.model))
    votes = int(vote_counts(frame).sum())
    criterion = found.votes.criterion
    return PromptAnswers(turns, votes, models, longest.attributes, criterion, longest.prompt_file)


def _as_far_as(said: tuple[Exchange, ...], turns: tuple[str, ...]) -> tuple[Exchange, ...]:
    """A conversation, up to where it goes on with another prompt than the one in ``turns``."""
    return said[: next((n for n in range(1, len(said)) if said[n].prompt != turns[n]), None)]


def _merit(record: Record) -> float:
    return (record.wins - record.losses) / (record.battles + PRIOR_VOTES)


def _records(frame: pd.DataFrame) -> dict[str, Record]:
    sums = frame.assign(count=vote_counts(frame)).groupby(["model_a", "model_b", "winner"])["count"]
    totals: dict[str, list[int]] = {}
    places = {"model_a": (0, 1), "model_b": (1, 0), "tie": (2, 2), "both_bad": (3, 3)}
    for a, b, winner, count in sums.sum().reset_index().itertuples(index=False):
        for model, place in zip((a, b), places[winner], strict=True):
            totals.setdefault(model, [0] * 4)[place] += int(count)
    return {model: Record(*counts) for model, counts in totals.items()}
