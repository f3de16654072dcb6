"""``select_votes``: the one place that decides which votes count, for every way in."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from arena.analysis import anonymity
from arena.analysis.columns import find_column, nearest
from arena.analysis.conditions import Condition, passing, passing_by_part
from arena.analysis.metrics import asks_criteria, metrics_of, on_criterion, on_one_metric, pooled
from arena.analysis.source import VoteSource
from arena.config import Config
from arena.errors import ArenaError
from arena.text import listed
from arena.vote_set import (
    MIN_VOTERS,
    VoteSet,
    people_up_to,
    too_few_voters,
    voter_columns,
)
from ratings.internal import Note

_TYPED = ("prompt", "prompt_text", "response_a", "response_b", "comment", "comments")
_ALIASES_SHOWN = 5
_ALL_METRICS = Condition("metric", ("all",))


@dataclass(frozen=True)
class VoteQuery:
    """Which votes are asked for. By default, those behind the leaderboard."""

    conditions: tuple[Condition, ...] = ()
    since: date | None = None
    until: date | None = None
    """Both days are included, and run by UTC."""
    judges: str | None = None
    """``people``, ``all`` or an LLM judge's name. By default, as configured."""
    every_metric: bool = False
    """Keep the votes on every metric, for a use that tells them apart."""
    simulated: bool = True
    not_blind: bool = False
    """Keep the votes that were not blind, for a use that marks them."""
    aliases: bool = True
    planned_votes: int | None = None
    """The planned size, for votes that have none stored."""
    final: bool = False
    """Whether these are all the votes that there will be."""

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            message = f"The dates run backwards, {self.since} to {self.until}. Swap them."
            raise ArenaError(message, code="dates_backwards", since=self.since, until=self.until)

    @classmethod
    def of(
        cls,
        values: Iterable[tuple[str, str]] = (),
        lows: Iterable[tuple[str, str]] = (),
        highs: Iterable[tuple[str, str]] = (),
        since: str | None = None,
        until: str | None = None,
    ) -> Self:
        """The query for filters as they were typed, each a column and a text."""
        values, low, high = list(values), dict(lows), dict(highs)
        conditions = (
            Condition(
                column,
                tuple(sorted({value for name, value in values if name == column})),
                _bound(low.get(column), column, -math.inf),
                _bound(high.get(column), column, math.inf),
            )
            for column in sorted({*dict(values), *low, *high})
        )
        return cls(tuple(conditions), _date(since), _date(until))

    @property
    def filtered(self) -> bool:
        return bool(self.conditions or self.since or self.until)


def select_votes(
    source: VoteSource,
    query: VoteQuery | None = None,
    *,
    public: bool = False,
    among: VoteSet | None = None,
) -> VoteSet:
    """The votes that count, with the others counted as left out under the first reason that fits.

    The order is fixed, so that every way in gives one account: blindness, aliases, judges,
    simulated votes, dates, conditions by column, and metric.

    ``public`` votes are for readers or for publication. They can be filtered only by attributes,
    and neither here nor later narrowed to fewer than five voters picked out of more.
    ``among`` is an earlier reading of the source to choose from.
    """
    query, votes = query or VoteQuery(), among or source.unselected()
    votes = replace(votes, public=public, planned_votes=query.planned_votes, final=query.final)
    if votes.frame.empty:
        return votes
    if "anony" in votes.frame and not query.not_blind:  # a file's are left out as it is read
        votes = votes.keep_only(~votes.frame["anony"].isin(["false"]), "not blind")
    if query.aliases:
        votes = _under_aliases(votes, source.config.aliases)
    everyone = votes.frame
    votes = _by_judges(votes, query.judges or source.config.ranking.judges)
    if len(votes.frame) and "llm_judge" in votes.frame and votes.frame["llm_judge"].notna().all():
        # The study's planned size and its end are those of people's votes.
        votes = replace(votes, study=votes.study.without_plan())
    if not query.simulated and "simulated" in votes.frame:
        real = ~votes.frame["simulated"].isin([True])
        votes = replace(votes.keep_only(real, Note("simulated", code="simulated")), simulated=False)
    if public:
        votes = replace(votes, min_voters=people_up_to(votes.frame, MIN_VOTERS))
    if source.config.criteria and "metric" not in votes.frame:  # so that a filter can choose these
        unnamed = pd.Series(None, votes.frame.index, "str").astype("category")
        votes = replace(votes, frame=votes.frame.assign(metric=unnamed))
    metrics = metrics_of(votes.frame)
    if pooling := _ALL_METRICS in query.conditions and "all" not in metrics:
        others = tuple(one for one in query.conditions if one != _ALL_METRICS)
        query = replace(query, conditions=others)
    if query.filtered and len(votes.frame):
        votes = _filtered(votes, query)
    if pooling and not query.every_metric:
        votes = pooled(votes)
    elif not query.every_metric:
        votes = on_one_metric(votes, source.config, among_several=len(metrics) > 1)
    return _with_judged(votes, everyone, query, source.config)


def judged_by(frame: pd.DataFrame) -> str:
    """Who cast these votes, in a few words. It is empty if people cast them all."""
    names = ", ".join(llm_judges(frame))
    return f"{names} and people" if names and frame["llm_judge"].isna().any() else names


def label_if_llm_judged(conclusion: str, judges: str) -> str:
    """A conclusion that cannot be quoted as people's if it is not theirs alone."""
    return f"LLM-judged, with votes by {judges}. {conclusion}" if judges else conclusion


def label_with_criterion(conclusion: str, criterion: str) -> str:
    """A conclusion that cannot be quoted as if it held on every criterion."""
    return f"{on_criterion(criterion)}: {conclusion}" if criterion else conclusion


def _under_aliases(votes: VoteSet, aliases: Mapping[str, str]) -> VoteSet:
    """Rename and merge models. Nothing stored changes, so an alias can be undone."""
    if not aliases:
        return votes
    sides = {side: votes.frame[side].cat for side in ("model_a", "model_b")}
    names = sorted({name for side in sides.values() for name in side.categories})
    if unknown := [name for name in aliases if name not in names]:
        others = [name for name in names if name not in aliases and name not in aliases.values()]
        said = f"No vote names {listed(unknown)}, of [aliases] in arena.toml."
        said += nearest(unknown[0], others, cutoff=0.8)
        votes = votes.with_note(Note(said, code="unused_aliases", names=unknown))
    if not (used := {name: aliases[name] for name in names if name in aliases}):
        return votes
    shown = [f"{old!r} counts as {new!r}" for old, new in used.items()][:_ALIASES_SHOWN]
    more = f", and {len(used) - len(shown):,} more" if len(used) > len(shown) else ""
    said = f"By [aliases] in arena.toml, {', '.join(shown)}{more}."
    models = pd.Index(sorted({aliases.get(name, name) for name in names}), dtype="str")
    renamed = {}
    for column, side in sides.items():
        places = models.get_indexer(pd.Index([aliases.get(name, name) for name in side.categories]))
        renamed[column] = pd.Categorical.from_codes(places[side.codes], categories=models)
    votes = replace(votes, frame=votes.frame.assign(**renamed))
    votes = votes.with_note(Note(said, code="aliases", aliases=used))
    apart = renamed["model_a"].codes != renamed["model_b"].codes
    return votes.keep_only(apart, "self-battle under an alias")


def llm_judges(frame: pd.DataFrame) -> list[str]:
    return sorted(map(str, frame["llm_judge"].dropna().unique())) if "llm_judge" in frame else []


def changed_judge_hint(votes: VoteSet, judge: str) -> str:
    """Words to follow the name of a judge with no votes, if an earlier version has some."""
    now = {votes.judge_named(name) for name in votes.old_judges.values()}
    changed = votes.judge_named(judge) in now
    return " as it is now configured (run `arena judge`)" * changed


def _by_judges(votes: VoteSet, judges: str | None) -> VoteSet:
    """People's and LLMs' votes are never pooled unasked. The default is people, or a lone judge."""
    frame, present = votes.frame, llm_judges(votes.frame)
    word = judges.lower() if judges else None
    if word == "all" or frame.empty:
        return votes
    if judges and word != "people":
        if (name := votes.judge_named(judges)) not in present:
            known = f"people, all, {listed(present)}" if present else "people: no LLM cast any"
            message = f"No vote is by the LLM judge {judges!r}{changed_judge_hint(votes, judges)}. "
            message += f"For judges, choose {known}."
            raise ArenaError(message, code="unknown_judge", judge=judges, judges=present)
        votes = votes.keep_only(frame["llm_judge"].notna(), "cast by people")
        return votes.keep_only(votes.frame["llm_judge"] == name, "by another LLM judge")
    if not present:
        return votes
    current = [name for name in present if name not in votes.old_judges]
    if word is None and len(current) == 1 and frame["llm_judge"].notna().all():
        return votes.keep_only(frame["llm_judge"] == current[0], "by an earlier version of a judge")
    note = Note(
        f"Votes by an LLM judge ({listed(present)}) are left out.",
        code="llm_votes_left_out",
        advice="To count them, give --judges NAME or --judges all, or set judges under [ranking].",
        judges=present,
    )
    votes = votes.keep_only(frame["llm_judge"].isna(), Note("by an LLM judge", code="llm_judged"))
    return votes if word else votes.with_note(note)


def _with_judged(
    votes: VoteSet, everyone: pd.DataFrame, query: VoteQuery, config: Config
) -> VoteSet:
    """Beside people's votes, the judges' on the same criterion and the same kind of items.

    A filter that no judge's vote passes is about voters, and so does not choose items.
    """
    people = votes.frame
    if "llm_judge" not in people or people["llm_judge"].notna().any():
        return votes
    judged = everyone[everyone["llm_judge"].notna()]
    if not query.simulated and "simulated" in judged:
        judged = judged[~judged["simulated"].isin([True])]
    if metrics_of(everyone):
        cells = judged["metric"]
        unnamed_count = not asks_criteria(votes, config) or bool(people["metric"].isna().any())
        judged = judged[cells.isin(metrics_of(people)) | (cells.isna() & unnamed_count)]
    for condition, column in zip(query.conditions, votes.filtered_by, strict=False):
        if column != "metric":
            keep = passing(judged[column], condition)
            judged = judged[keep] if keep.any() else judged
    if (query.since or query.until) and "prompt" in people:  # others may not have been on offer
        judged = judged[judged["prompt"].isin(people["prompt"].unique())]
    return replace(votes, judged=judged)


def _filtered(votes: VoteSet, query: VoteQuery) -> VoteSet:
    whole, public = votes.frame, votes.public
    resolve = anonymity.find_attribute if public else find_column
    conditions = [
        replace(one, column=resolve(whole, one.column, "to filter by")) for one in query.conditions
    ]
    columns = tuple(one.column for one in conditions)
    narrowed = columns != ("metric",) or bool(query.since or query.until)
    votes = replace(votes, filtered=True, filtered_by=columns, narrowed=narrowed)
    votes = _within_dates(votes, query)
    for condition in sorted(conditions, key=lambda one: one.column):
        votes = _matching(votes, condition, whole)
    # That nobody has some mix of attributes says as much about people as that one person has.
    if (
        public
        and votes.frame.empty
        and any(anonymity.of_voters(whole, c.column) for c in conditions)
    ):
        raise too_few_voters()
    return votes


def _within_dates(votes: VoteSet, query: VoteQuery) -> VoteSet:
    if not (query.since or query.until):
        return votes
    if "time" not in votes.frame:
        message = "These votes have no time column. Add one, or leave the dates out."
        raise ArenaError(message, code="no_time_column")
    votes = votes.keep_only(votes.frame["time"].notna(), "no date")
    for day, word, passes in (
        (query.since, "before", np.greater_equal),
        (query.until, "after", np.less_equal),
    ):
        if day:
            days = votes.frame["time"].to_numpy("M8[us]").astype("M8[D]")
            votes = votes.keep_only(passes(days, np.datetime64(day)), f"{word} {day}")
    return votes


def _matching(votes: VoteSet, condition: Condition, whole: pd.DataFrame) -> VoteSet:
    """Apply one condition. ``whole`` holds the votes before any filter."""
    column, cells, public = condition.column, whole[condition.column], votes.public
    parts = passing_by_part(cells, condition)
    for value, part in parts.items():
        # Each part on its own, or a rare value could be ticked beside a common one.
        if votes.too_few(voter_columns(whole)[part]):
            raise too_few_voters()
        if (
            public
            and not part.any()
            and anonymity.hides_values(replace(votes, frame=whole), column)
        ):
            raise too_few_voters()  # as for a rare value, so that none can be guessed
        if value and value in condition.values and not part.any():
            present = list(cells.dropna().unique())
            quiet = public or column in _TYPED  # a note may get posted
            said = f"No vote has {column} {value!r}." + ("" if quiet else _examples(present))
            votes = votes.with_note(Note(said, code="no_such_value", column=column, value=value))
    keep = pd.concat(parts, axis=1).any(axis=1)
    return votes.keep_only(keep.loc[votes.frame.index], f"{column} is not {condition}")


def _examples(present: list[object]) -> str:
    return f" Its values are {listed(map(str, present))}." if present else " That column is empty."


def _bound(text: str | None, column: str, default: float) -> float:
    if not text:
        return default
    number = pd.to_numeric(text.strip(), errors="coerce")
    if not math.isfinite(number):
        message = f"{text[:40]!r} is not a number. Bound {column} with one like 12.5."
        raise ArenaError(message, code="bad_bound", column=column)
    return float(number)


def _date(text: str | None) -> date | None:
    if not text or not text.strip():
        return None
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        message = f"{text[:40]!r} is not a date. Write it like 2025-01-31."
        raise ArenaError(message, code="bad_date") from None
