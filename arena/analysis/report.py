"""All that a report says, drawn from one reading of the votes."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

import pandas as pd

from arena.analysis.anonymity import MIN_VOTERS, check_population, find_facets, pseudonymous
from arena.analysis.audit import AuditResult, make_audit
from arena.analysis.fit import Population, read_cluster
from arena.analysis.groups import GroupsResult, make_groups
from arena.analysis.leaderboard import RankingResult, rank_votes
from arena.analysis.model_stats import (
    ModelProtocol,
    Reasons,
    reasons_by_model,
    roster,
    with_call_stats,
)
from arena.analysis.preregistration import RegisteredPlan, frozen_plan
from arena.analysis.query import Selection, Where, find_column, one_metric, select
from arena.analysis.source import VoteSource
from arena.config import Ranking
from arena.errors import ArenaError
from arena.files import columns
from arena.files.write import csv_bytes
from arena.privacy import with_style_counts
from arena.text import counted
from arena.vote_set import VoteSet
from ratings.internal import STYLES

ENOUGH_PROMPTS = 100

Answer = Literal["yes", "no", "unknown"]
_NOBODY: tuple[Answer, str] = "unknown", "No model is ranked."


class ChecklistItem(NamedTuple):
    question: str
    answer: Answer
    evidence: str


def checklist(
    frame: pd.DataFrame, ranked: Sequence[ModelProtocol], absent: Sequence[str], *, whole: bool
) -> tuple[ChecklistItem, ...]:
    """``whole`` says that the source knows of every contestant, as only an arena does."""
    answers: Mapping[str, tuple[Answer, str]] = {
        f"At least {ENOUGH_PROMPTS} prompts": _prompts(frame),
        "One protocol for all": _protocols(ranked) if ranked else _NOBODY,
        "Several samples per prompt": _samples(ranked) if ranked else _NOBODY,
        "No model left off the table": _everyone(ranked, absent, whole),
    }
    return tuple(ChecklistItem(question, *answer) for question, answer in answers.items())


def _prompts(frame: pd.DataFrame) -> tuple[Answer, str]:
    if frame.empty:
        return "no", "No vote counts."
    if "prompt" not in frame:
        return "unknown", "The votes do not say which prompt they were cast on."
    number = frame["prompt"].nunique()
    sentence = f"The votes cover {counted(number, 'prompt')}."
    if number >= ENOUGH_PROMPTS:
        return "yes", sentence
    if frame["prompt"].isna().any():
        return "unknown", f"{sentence} Some votes name no prompt, so there may be more."
    return "no", sentence


def _protocols(ranked: Sequence[ModelProtocol]) -> tuple[Answer, str]:
    known = [one.protocol for one in ranked if one.protocol]
    differing = [
        words
        for part, words in (("system", "system prompts"), ("params", "parameters"))
        if len({json.dumps(protocol.get(part), sort_keys=True) for protocol in known}) > 1
    ]
    if differing:
        return "no", (
            f"The {' and '.join(differing)} differ, so a gap may come from them and not the models."
        )
    if missing := len(ranked) - len(known):
        return "unknown", f"No protocol is recorded for {_some(missing, ranked)}."
    return "yes", "Every model had the same system prompt and parameters."


def _samples(ranked: Sequence[ModelProtocol]) -> tuple[Answer, str]:
    numbers = [number for one in ranked for number in one.samples]
    if single := numbers.count(1):
        return "no", (
            f"{single:,} of {len(numbers):,} pairings of a model and a prompt have one response, "
            "so the luck of that draw counts as the model's own."
        )
    if missing := sum(not one.samples for one in ranked):
        return "unknown", f"No pool of responses is recorded for {_some(missing, ranked)}."
    return "yes", f"Every model gave at least {min(numbers)} responses to each of its prompts."


def _everyone(
    ranked: Sequence[ModelProtocol], absent: Sequence[str], whole: bool
) -> tuple[Answer, str]:
    if absent:
        return "no", f"Set aside, filtered out or without a counted vote: {', '.join(absent)}."
    if not ranked:
        return _NOBODY
    if whole:
        return "yes", f"All {len(ranked):,} contestants that this arena has held are ranked."
    return "unknown", "A votes file cannot show whether other models were tried and dropped."


def _some(number: int, ranked: Sequence[ModelProtocol]) -> str:
    return "any model" if number == len(ranked) else f"{number:,} of {len(ranked):,} models"


_CORE = ("model_a", "model_b", "winner", "voter", "prompt", "count")
_CONTEXT = ("time", "seconds", "simulated", "llm_judge")
_STYLE_COUNTS = tuple(f"{name}_{side}" for name in STYLES for side in "ab")
_VOTER_SET_ASIDE = "voter set aside"


def publishable(votes: VoteSet, ranking: Ranking, population: Population) -> VoteSet:
    """Pseudonymous, with only the columns that the fit, the groups and the audit can use."""
    left_out = Counter[str]()
    for reason, number in votes.left_out.items():
        # The operator's reason for setting a voter aside may well say who they are.
        left_out[_VOTER_SET_ASIDE if reason.startswith(_VOTER_SET_ASIDE) else reason] += number
    given = with_style_counts(votes.frame)
    frame = pseudonymous(given)
    names = [*_CORE, *_CONTEXT, *_STYLE_COUNTS, *_attributes(frame)]
    frame = frame[[name for name in frame.columns if name in names]]
    clusters = _clusters(given, ranking)
    for name in _fitted(given, ranking, population):
        if name not in frame:  # a cluster may be an address, and only its sameness matters
            frame[name] = _numbered(given[name]) if name in clusters else given[name]
    return replace(votes, frame=frame, left_out=dict(left_out))


def attribute_names(frame: pd.DataFrame) -> set[str]:
    """The columns whose values a report may print."""
    return {*_attributes(frame), "model_a", "model_b", "winner"}


def without_prompt_texts(frame: pd.DataFrame) -> pd.DataFrame:
    """A file may name prompts by their text, and a number serves the fit as well."""
    return frame.assign(prompt=_numbered(frame["prompt"])) if "prompt" in frame else frame


def data_hash(frame: pd.DataFrame, ranking: Ranking, population: Population) -> str:
    """SHA-256 of all that the fit reads, whatever the file's format and the ids in it."""
    names = [*_CORE, *(_STYLE_COUNTS if ranking.style else ())]
    names += sorted(_fitted(frame, ranking, population))
    ids = {"voter", "prompt", *_clusters(frame, ranking)}
    used = {
        name: _numbered(frame[name]) if name in ids else frame[name]
        for name in names
        if name in frame and frame[name].notna().any()
    }
    if "count" in used and (used["count"] == 1).all():
        del used["count"]
    return hashlib.sha256(csv_bytes(pd.DataFrame(used))).hexdigest()


def _attributes(frame: pd.DataFrame) -> list[str]:
    """Those on offer to a visitor, less any that is another name for the voter or the prompt."""
    other_names = {*columns.VOTER, *columns.PROMPT_TEXT}
    return [
        name
        for name in find_facets(frame).by_column
        if name not in other_names and not any(_same(frame, name, of) for of in ("voter", "prompt"))
    ]


def _same(frame: pd.DataFrame, name: str, other: str) -> bool:
    return other in frame and _numbered(frame[name]).equals(_numbered(frame[other]))


def _numbered(cells: pd.Series) -> "pd.Series[int]":
    codes = pd.Series(pd.factorize(cells)[0] + 1, index=cells.index, dtype="Int64")
    return codes.mask(codes == 0)


def _clusters(frame: pd.DataFrame, ranking: Ranking) -> list[str]:
    cluster = read_cluster(ranking.cluster)
    return [name for name in cluster if name in frame] if isinstance(cluster, list) else []


def _fitted(frame: pd.DataFrame, ranking: Ranking, population: Population) -> list[str]:
    """The columns that the settings name."""
    named = [*ranking.controls, *filter(None, [ranking.weights]), *population]
    if frame.empty or ranking.method != "bt":
        named = []
    return [*(find_column(frame, n, "for the fit") for n in named), *_clusters(frame, ranking)]


_Part = TypeVar("_Part")


@dataclass(frozen=True, eq=False)
class ReportData:
    title: str
    question: str | None
    """What voters were asked; a file does not say."""
    frame: pd.DataFrame
    """The selected votes, pseudonymous."""
    population: Population
    data_hash: str
    board: RankingResult
    groups: GroupsResult | str
    audit: AuditResult | str
    """Each is the result, or why there is none."""
    entrants: tuple[ModelProtocol, ...]
    checklist: tuple[ChecklistItem, ...]
    reasons: Reasons | None
    plan: RegisteredPlan | None = None


def make_report(
    source: VoteSource, ranking: Ranking, population: Population, where: Where, dates: Selection
) -> ReportData:
    plan = frozen_plan(source, ranking, population, where, dates)
    population = population if ranking.reweight and ranking.method == "bt" else {}
    selected = one_metric(_selected(source.votes(), where, dates))
    votes = publishable(selected, ranking, population)
    check_population(votes.frame, population)
    board = rank_votes(votes, ranking, population=population)
    board = with_call_stats(board, source, public=True)
    everyone = roster(source)
    ranked = tuple(everyone.get(name, ModelProtocol(name)) for name in board.table.index)
    absent = sorted(everyone.keys() - set(board.table.index))
    # How the votes were read is said once, under the table.
    rest = replace(votes, notes=())
    settled = ranking.model_copy(update={"judges": "all"})  # aliases and judges apply only once
    config = source.config.model_copy(update={"ranking": settled, "aliases": {}})
    audited = VoteSource(config, lambda: rest, lambda: 0, source.folder)
    return ReportData(
        title=config.title,
        question=config.question if source.folder else None,
        frame=votes.frame,
        population=population,
        data_hash=data_hash(votes.frame, ranking, population),
        board=board,
        groups=_or_reason(lambda: make_groups(rest, ranking, min_voters=MIN_VOTERS)),
        audit=_or_reason(lambda: _without_quotations(make_audit(audited, public=True))),
        entrants=ranked,
        reasons=reasons_by_model(source),
        checklist=checklist(votes.frame, ranked, absent, whole=source.folder is not None),
        plan=plan,
    )


def _selected(votes: VoteSet, where: Where, dates: Selection) -> VoteSet:
    """The account of votes prints each filter, so no filter may name a person or a prompt."""
    frame = votes.frame
    if frame.empty:
        return votes
    for name in where:
        column = find_column(frame, name, "to filter by")
        if column not in attribute_names(frame) and frame[column].nunique() > 1:
            raise ArenaError(
                f"A report cannot be filtered by {column!r}: it would print ids, free text or a "
                "few people's values. Filter by a broader attribute, or use arena rank."
            )
    # The note on a value that matched nothing lists the other values, however rare they are.
    chosen = replace(select(dates.apply(votes), where), notes=votes.notes)
    if where and "voter" in frame and 0 < chosen.frame["voter"].nunique() < MIN_VOTERS:
        raise ArenaError(
            f"Fewer than {MIN_VOTERS} voters match, so a report could reveal how one person "
            "voted. Widen --where, or use arena rank."
        )
    return chosen


def _without_quotations(audit: AuditResult) -> AuditResult:
    """A report travels further than the site, so it quotes no prompt at all."""
    findings = (
        replace(found, evidence=pd.DataFrame()) if "text" in found.evidence else found
        for found in audit.findings
    )
    return replace(audit, findings=tuple(findings))


def _or_reason(make: Callable[[], _Part]) -> _Part | str:
    try:
        return make()
    except ArenaError as error:
        return str(error)
