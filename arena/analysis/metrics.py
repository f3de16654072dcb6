"""The choice of one criterion's votes, as answers to different questions are never pooled."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.config import Config
from arena.domain import overall_criteria
from arena.errors import ArenaError
from arena.text import counted, listed
from arena.vote_set import VoteSet
from ratings.internal import Note, pooled_notes

NO_CRITERION = "(no criterion)"
POOLED = "all the criteria pooled"
_ANOTHER = "--where metric=NAME takes another."


def metrics_of(frame: pd.DataFrame) -> list[str]:
    """The named questions that these votes answer. A column of numbers is a measurement."""
    if "metric" not in frame or not isinstance(metric := frame["metric"].array, pd.Categorical):
        return []
    names = metric.categories.tolist()
    return sorted(names[code] for code in pd.unique(metric.codes) if code >= 0)


def on_commonest_metric(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """The rows on the question that has most: no vote is among them twice."""
    if not metrics_of(frame):
        return np.ones(len(frame), bool)
    codes = frame["metric"].cat.codes.to_numpy(np.intp) + 1
    return np.asarray(codes == np.bincount(codes).argmax())


def on_criterion(name: str) -> str:
    """The opening of a sentence that says which criterion it is about."""
    return "On the votes without criteria" if name == NO_CRITERION else f"On {name}"


def asks_criteria(votes: VoteSet, config: Config) -> bool:
    """Whether this is an arena that puts criteria to its voters, or once did."""
    return bool(config.criteria) or votes.by_criterion


def with_unnamed_labelled(votes: VoteSet, config: Config) -> VoteSet:
    """For a file, in which a vote with no metric would be taken to be on the overall one."""
    if not (asks_criteria(votes, config) and metrics_of(votes.frame)):
        return votes

    def labelled(frame: pd.DataFrame) -> pd.DataFrame:
        named = frame["metric"].astype("str").fillna(NO_CRITERION.strip("()"))
        return frame.assign(metric=named.astype("category"))

    judged = None if votes.judged is None else labelled(votes.judged)
    return replace(votes, frame=labelled(votes.frame), judged=judged)


def on_one_metric(votes: VoteSet, config: Config, *, among_several: bool) -> VoteSet:
    """The votes on the criterion that a filter has left, or else on the deciding one.

    ``among_several`` says that the votes answered several questions before any filter.
    """
    metrics, chosen = metrics_of(votes.frame), "metric" in votes.filtered_by
    unnamed = not metrics or bool(votes.frame["metric"].isna().any())
    if asks_criteria(votes, config):
        present, deciding = [*metrics, *[None] * unnamed], config.deciding_criterion
        if not chosen or (len(present) > 1 and deciding in present):
            return _on_deciding(votes, config, metrics)
        if len(present) > 1:
            raise _several([*metrics, *[NO_CRITERION] * unnamed])
        return replace(votes, criterion=present[0] or NO_CRITERION) if len(votes.frame) else votes
    if len(metrics) > 1:
        votes = _on_overall(votes, metrics, config.study.criterion)
    elif metrics and among_several:
        votes = replace(votes, criterion=metrics[0])
    if metrics and unnamed:
        name, number = votes.criterion or metrics[0], _unnamed(votes)
        said = f"Taken to be on {name!r}, as they name no metric: {counted(number, 'vote')}."
        votes = votes.with_note(Note(said, code="unnamed_metric", metric=name, votes=number))
    return votes


def pooled(votes: VoteSet) -> VoteSet:
    """The votes on every metric at once, with a warning. No study was planned for that."""
    if not (notes := pooled_notes(votes.frame)):
        return votes
    study = votes.study.without_plan() if votes.by_criterion else votes.study
    votes = replace(votes, criterion=POOLED, study=study)
    return votes.with_note(notes[0])


def _on_deciding(votes: VoteSet, config: Config, metrics: list[str]) -> VoteSet:
    """An arena follows the question that it asks now. Votes on any other stay apart."""
    deciding, frame = config.deciding_criterion, votes.frame
    cells = frame["metric"] if metrics else pd.Series(None, frame.index, object)
    if deciding and (number := _unnamed(votes)):
        said = f"Kept apart, as cast without criteria, on another question: {number:,}."
        advice = "--where metric= ranks them."
        note = Note(said, code="votes_without_criteria", advice=advice, votes=number)
        votes = votes.keep_only(cells.notna(), "cast without criteria").with_note(note)
    if former := [name for name in metrics if name not in config.criteria]:
        said = f"This arena does not now ask about {listed(former)}. Those answers are kept apart."
        votes = votes.with_note(Note(said, code="criteria_not_asked", metrics=former))
    if len(metrics) > 1 and deciding:
        said = f"Of the criteria, only {deciding!r} counts here."
        values = {"metric": deciding, "metrics": metrics}
        votes = votes.with_note(Note(said, code="overall_metric", advice=_ANOTHER, **values))
    cells = cells[votes.frame.index]
    keep = cells == deciding if deciding else cells.isna()
    reason = f"not asked about {deciding}" if deciding else "on criteria that are no longer asked"
    votes = votes.keep_only(keep, reason, _way_out(deciding or config.question))
    return replace(votes, criterion=deciding or NO_CRITERION)


def _on_overall(votes: VoteSet, metrics: list[str], named: str | None) -> VoteSet:
    """Keep the votes on the ``named`` metric, or else on the one overall, and those with none."""
    overall = [named] if named else overall_criteria(metrics)
    if len(overall) != 1 or overall[0] not in metrics:
        lacking = f" None is {named!r}, the criterion under [study]." if named else ""
        raise _several(metrics, lacking)
    name, cells = overall[0], votes.frame["metric"]
    said = f"{_questions(metrics)} Only {name!r} counts here."
    note = Note(said, code="overall_metric", advice=_ANOTHER, metric=name, metrics=metrics)
    votes = votes.keep_only(cells.isna() | (cells == name), f"metric is not {name}", _way_out(name))
    return replace(votes, criterion=name).with_note(note)


def _unnamed(votes: VoteSet) -> int:
    frame = votes.frame
    return votes.number_in(frame[frame["metric"].isna()] if metrics_of(frame) else frame)


def _questions(metrics: list[str]) -> str:
    return f"The votes answer {len(metrics):,} different questions: {listed(metrics)}."


def _several(metrics: list[str], more: str = "") -> ArenaError:
    advice = "Choose one with --where metric=NAME (in Python, metric=), or pool them as all."
    fact = _questions(metrics) + more
    return ArenaError(fact, code="several_metrics", advice=advice, metrics=metrics)


def _way_out(name: str) -> str:
    return f"So few answered {name!r}: filter the leaderboard by another metric."
