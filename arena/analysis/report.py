"""The report's data: every result from one selection of votes, made fit to publish."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import pandas as pd

from arena.analysis.advice import advised
from arena.analysis.agreement import public_agreement
from arena.analysis.anonymity import untested_notes
from arena.analysis.assist import with_judge
from arena.analysis.audit import AuditResult, audit_votes
from arena.analysis.battles import BattleQuery, select_battles
from arena.analysis.camps import CampsResult, camps_of_votes
from arena.analysis.columns import column_named
from arena.analysis.criteria import rank_with_criteria
from arena.analysis.examples import BattleExample, battle_examples
from arena.analysis.groups import GroupsResult, group_votes
from arena.analysis.history import HistoryResult, history_of_votes
from arena.analysis.leaderboard import RankingResult, rank_votes, with_call_stats
from arena.analysis.metrics import NO_CRITERION, with_unnamed_labelled
from arena.analysis.model_stats import Reasons, reasons_by_model
from arena.analysis.models import ProfilesResult, profile_votes
from arena.analysis.preregistration import RegisteredPlan, registered_plan
from arena.analysis.protocols import ChecklistItem, ModelProtocol, checklist, model_protocols
from arena.analysis.published_votes import data_hash, names_voters_or_prompts, publishable
from arena.analysis.query import VoteQuery, select_votes
from arena.analysis.reweighting import Population
from arena.analysis.source import VoteSource
from arena.config import Config, Ranking
from arena.errors import ArenaError
from arena.media.previews import preview
from arena.media.shown import ShownFile
from arena.store import exclusions, voters
from arena.vote_set import VoteSet

_MODELS_QUOTED = 5
MOST_PROFILED = 300_000
"""Rows of votes, beyond which the models' profiles would hold up the report."""
_Part = TypeVar("_Part")


@dataclass(frozen=True, eq=False)
class ReportData:
    title: str
    question: str | None
    """What voters were asked; a file does not say, even once it is imported."""
    frame: pd.DataFrame
    """The selected votes, pseudonymous."""
    population: Population
    data_hash: str
    board: RankingResult
    history: HistoryResult | str
    groups: GroupsResult | str
    camps: CampsResult | str
    profiles: ProfilesResult | str
    audit: AuditResult | str
    """Each is the result, or why there is none."""
    protocols: tuple[ModelProtocol, ...]
    checklist: tuple[ChecklistItem, ...]
    reasons: Reasons | None
    plan: RegisteredPlan | None = None
    examples: list[BattleExample] | None = None
    """``None`` unless they were asked for."""
    criteria_frame: pd.DataFrame | None = None
    """The selected votes on every criterion, where there are several."""
    previews: dict[int, ShownFile] = field(default_factory=dict)
    """The examples' images and sounds, by id."""
    judged: pd.DataFrame | None = None
    """The votes of the judge that assists."""
    design: Config | None = None
    """The arena's settings, unless some selected vote was not cast under them by a person."""
    voters_set_aside: int = 0

    @property
    def shown_history(self) -> HistoryResult | None:
        """The history, if it has a change to show."""
        return None if isinstance(self.history, str) or not self.history.has_steps else self.history


def make_report(
    source: VoteSource,
    query: VoteQuery,
    ranking: Ranking,
    population: Population,
    *,
    examples: bool = False,
) -> ReportData:
    plan = registered_plan(source, ranking, population, query)
    population = population if ranking.effective().reweight else {}
    _require_no_names(source, query)
    published = partial(publishable, ranking=ranking, population=population)
    board = rank_with_criteria(
        source, query, lambda on: rank_votes(published(on), ranking, population), public=True
    )
    board = with_call_stats(board, source, public=True)
    every = replace(query, every_metric=True)
    given = select_votes(source, every if board.has_no_deciding_criterion else query, public=True)
    votes = published(given)
    models = board.criteria.comparison.table.index if board.criteria else board.table.index
    everyone = model_protocols(source)
    ranked = tuple(everyone.get(name, ModelProtocol(name)) for name in models)
    absent = sorted(everyone.keys() - set(models))
    rest = replace(votes, notes=())  # how the votes were read is said once, under the table
    if board.has_no_deciding_criterion:  # the other parts would pool the criteria
        rest = replace(rest, frame=rest.frame.iloc[:0])
    grouped = replace(rest, notes=untested_notes(given, votes.frame))
    quoted = None
    if examples and not board.has_no_deciding_criterion:
        quoted = _examples(source, query, board)
    on_each = published(_on_every_criterion(source, every)) if board.criteria else None
    # A report travels further than the site, so its readers get no advice and no prompt's text.
    return ReportData(
        title=source.config.title,
        question=_question(source, given, board.criterion),
        frame=votes.frame,
        population=population,
        judged=votes.judged,
        data_hash=data_hash(with_judge(votes.frame, votes.judged), ranking, population),
        board=advised(board),
        history=_or_reason(lambda: advised(history_of_votes(rest, ranking, population))),
        groups=_or_reason(lambda: advised(group_votes(grouped, ranking))),
        camps=_or_reason(lambda: advised(camps_of_votes(rest, ranking))),
        audit=_or_reason(lambda: _audit(rest, source, query, ranking)),
        profiles=_or_reason(lambda: _profiles(rest, source, query, ranking)),
        protocols=ranked,
        reasons=reasons_by_model(source, public=True),
        checklist=checklist(votes.frame, ranked, absent, whole=source.folder is not None),
        plan=plan,
        examples=quoted,
        previews=_previews(source, quoted or []),
        criteria_frame=with_judge(on_each.frame, on_each.judged) if on_each else None,
        design=source.config if cast_as_configured(source, given) else None,
        voters_set_aside=_voters_set_aside(source),
    )


def cast_as_configured(source: VoteSource, votes: VoteSet) -> bool:
    """Whether people cast all the votes on this arena's pairs, with today's access and consent."""
    frame, stands, study = votes.frame, votes.study, source.config.study
    if not source.folder or stands.imports is None:
        return False
    # Another arena's export has modes too.
    drawn = frame["mode"].isin(["pool", "live"]).all() and not stands.imports[frame.index].any()
    if not drawn or stands.open_access != (study.access == "open"):
        return False
    with source.folder.db.read() as connection:
        return not (study.consent and voters.any_voted_without_consent(connection))


def _voters_set_aside(source: VoteSource) -> int:
    if not source.folder:
        return 0
    with source.folder.db.read() as connection:
        return exclusions.voters_with_votes(connection)


def _question(source: VoteSource, votes: VoteSet, criterion: str) -> str | None:
    if asked := source.config.criteria.get(criterion):
        return asked.question
    imports = votes.study.imports
    if imports is not None and imports[votes.frame.index].any():
        return None
    return source.config.question if source.folder and criterion in ("", NO_CRITERION) else None


def _on_every_criterion(source: VoteSource, every: VoteQuery) -> VoteSet:
    return with_unnamed_labelled(select_votes(source, every, public=True), source.config)


def _examples(source: VoteSource, query: VoteQuery, board: RankingResult) -> list[BattleExample]:
    found = select_battles(source, BattleQuery(query), public=True)
    return battle_examples(found, list(board.table.index[:_MODELS_QUOTED]))


def _previews(source: VoteSource, examples: list[BattleExample]) -> dict[int, ShownFile]:
    if not source.folder:
        return {}
    ids = {file.id for example in examples for file in example.battle.exchanges[0].files}
    level = source.config.voting.level_loudness
    return {number: preview(source.folder.db, number, level=level) for number in ids}


def _profiles(
    votes: VoteSet, source: VoteSource, query: VoteQuery, ranking: Ranking
) -> ProfilesResult | str:
    if len(votes.frame) > MOST_PROFILED:
        return "With so many votes, this report does not test where each model is strong or weak."
    return profile_votes(votes, select_battles(source, BattleQuery(query), public=True), ranking)


def _require_no_names(source: VoteSource, query: VoteQuery) -> None:
    """The account of votes prints each filter, so none may name a person or quote a prompt."""
    frame = source.unselected().frame
    for condition in query.conditions:
        column = column_named(frame, condition.column)
        if column and names_voters_or_prompts(frame, column) and frame[column].nunique() > 1:
            raise ArenaError(
                f"A report cannot be filtered by {column!r}: it would print ids, free text or a "
                "few people's values. Filter by a broader attribute, or use arena rank.",
                code="not_an_attribute",
                column=column,
            )


def _audit(votes: VoteSet, source: VoteSource, query: VoteQuery, ranking: Ranking) -> AuditResult:
    found = advised(_without_quotations(audit_votes(votes, source, ranking)))
    return replace(found, agreement=public_agreement(source, query, ranking.confidence))


def _without_quotations(audit: AuditResult) -> AuditResult:
    findings = (
        replace(found, evidence=pd.DataFrame()) if "text" in found.evidence else found
        for found in audit.findings
    )
    return replace(audit, findings=tuple(findings))


def _or_reason(make: Callable[[], _Part]) -> _Part | str:
    try:
        return make()
    except ArenaError as error:
        return error.fact
