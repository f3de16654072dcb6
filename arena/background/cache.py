"""The cache of results that pages show, each worked out once until the votes change."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from arena.analysis.agreement import public_agreement
from arena.analysis.anonymity import Facets, find_facets
from arena.analysis.assist import judges_beside
from arena.analysis.audit import AuditResult, audit_votes, find_suspects
from arena.analysis.battles import BattlePage, BattleQuery, BattleSet, battle_page, select_battles
from arena.analysis.camps import CampsResult, camps_of_votes
from arena.analysis.criteria import rank_with_criteria
from arena.analysis.examples import BattleExample, clearest_battles
from arena.analysis.fit import has_strengths, has_style
from arena.analysis.groups import GroupsResult, group_votes, query_for_groups
from arena.analysis.history import HistoryResult, history_of_votes
from arena.analysis.leaderboard import RankingResult, rank_votes, with_call_stats
from arena.analysis.model_stats import Reasons, reasons_by_model
from arena.analysis.models import ProfilesResult, profile_votes
from arena.analysis.prompts import PromptAnswers, PromptPage, prompt_answers, prompt_page
from arena.analysis.query import VoteQuery, llm_judges, select_votes
from arena.analysis.report import make_report
from arena.analysis.source import VoteSource
from arena.analysis.vote_records import vote_records
from arena.config import Ranking
from arena.errors import ArenaError
from arena.render.report.page import report_html
from arena.vote_set import MIN_VOTERS, VoteSet

CACHE_SIZE = 16

T = TypeVar("T")

_DEFAULT = VoteQuery()


class Cache:
    """The values of each kind most lately used, with their versions. Threads may share one."""

    def __init__(self) -> None:
        self._kinds: dict[str, tuple[Lock, LRUCache[Hashable, tuple[object, Any]]]] = {}
        self._lookup = Lock()

    def get(self, kind: str, key: Hashable, version: object, compute: Callable[[], T]) -> T:
        """One value of a ``kind`` is computed at a time, and one that is kept waits for none.

        So a crowd of readers leaves processor time for voters, and an audit holds up no board.
        """
        computing, values = self._kinds.setdefault(kind, (Lock(), LRUCache(CACHE_SIZE)))

        def current() -> tuple[object, Any] | None:
            with self._lookup:
                kept = values.get(key)
            return kept if kept and kept[0] == version else None

        if not (kept := current()):
            with computing:
                kept = current() or (version, compute())
                with self._lookup:
                    values[key] = kept
        value: T = kept[1]
        return value


@dataclass(frozen=True)
class VoteSummary:
    """What a page must know of the votes, besides any fit."""

    facets: Facets
    simulated: bool
    has_style: bool
    columns: frozenset[str]
    has_strengths: bool
    judges: tuple[str, ...] = ()
    """The LLM judges that could assist people's ranking."""
    all_judges: tuple[str, ...] = ()
    judges_meant: tuple[tuple[str, str], ...] = ()


class Analyses:
    """All that pages draw from the votes. No result holds the votes themselves."""

    def __init__(self, source: VoteSource) -> None:
        self.source, self._cache = source, Cache()

    def summary(self) -> VoteSummary:
        def summarise() -> VoteSummary:
            votes = self._public(VoteQuery(every_metric=True))
            styled, columns = has_style(votes.frame), frozenset(votes.frame.columns)
            graded, judges = has_strengths(votes.frame), tuple(judges_beside(votes))
            facets, everyone = find_facets(votes), tuple(llm_judges(self.source.unselected().frame))
            meant = tuple(votes.judges_meant.items())
            return VoteSummary(
                facets, votes.simulated, styled, columns, graded, judges, everyone, meant
            )

        return self._cached("summary", None, summarise)

    def board(self, ranking: Ranking, query: VoteQuery, public: bool = True) -> RankingResult:
        def rank(votes: VoteSet) -> RankingResult:
            return rank_votes(votes, ranking, self.source.config.population)

        compute = partial(rank_with_criteria, self.source, query, rank, public=public)
        board = self._cached("board", (ranking, query, public), compute)
        return with_call_stats(board, self.source, public=public)  # calls change without the votes

    def vote_records(self, battle_ids: tuple[int, ...]) -> list[dict[str, Any]]:
        return vote_records(self.source, battle_ids)

    def history(self, ranking: Ranking, query: VoteQuery) -> HistoryResult:
        def compute() -> HistoryResult:
            return history_of_votes(self._public(query), ranking, self.source.config.population)

        return self._cached("history", (ranking, query), compute)

    def reasons(self, public: bool = True) -> Reasons | None:
        return self._cached("reasons", public, lambda: reasons_by_model(self.source, public=public))

    def groups(self, ranking: Ranking, by: str | None, on: VoteQuery = _DEFAULT) -> GroupsResult:
        if by and not self._may_group_by(by, on):
            raise ArenaError(
                f"The votes cannot be grouped by {by[:40]!r}. Choose an attribute on the "
                f"Groups page; each group needs {MIN_VOTERS} voters.",
                code="not_an_attribute",
                column=by,
            )
        query = query_for_groups(on, by)
        return self._cached(
            "groups", (ranking, by, on), lambda: group_votes(self._public(query), ranking, by)
        )

    def camps(self, on: VoteQuery = _DEFAULT) -> CampsResult:
        ranking = self.source.config.ranking
        return self._cached("camps", on, lambda: camps_of_votes(self._public(on), ranking))

    def audit(self, on: VoteQuery = _DEFAULT) -> AuditResult:
        def run() -> AuditResult:
            source, ranking = self.source, self.source.config.ranking
            found = audit_votes(self._public(on), source, ranking)
            shared = public_agreement(source, on, ranking.confidence)
            return replace(found, agreement=shared)

        return self._cached("audit", on, run)

    def report(self) -> str:
        """The one-file report, with the arena's own settings."""
        config = self.source.config
        data = make_report(self.source, _DEFAULT, config.ranking, config.population)
        return str(report_html(data, bundled=False))

    def battles(self, query: BattleQuery, public: bool, page: int) -> BattlePage:
        return battle_page(self._battles(query, public), page)

    def prompts(self, query: BattleQuery, public: bool, page: int) -> PromptPage:
        return prompt_page(self._battles(query, public), page)

    def prompt(self, query: BattleQuery, public: bool) -> PromptAnswers:
        return prompt_answers(self._battles(query, public))

    def profiles(self, query: VoteQuery, public: bool) -> ProfilesResult:
        def profile() -> ProfilesResult:
            texts = self._battles(BattleQuery(query), public)
            offered = self.summary().facets.by_column
            return profile_votes(self._public(query), texts, self.source.config.ranking, offered)

        return self._cached("profiles", (query, public), profile)

    def clearest(self, query: BattleQuery, public: bool) -> dict[str, list[BattleExample]]:
        return clearest_battles(self._battles(query, public))

    def _battles(self, query: BattleQuery, public: bool) -> BattleSet:
        """Not cached, as it holds the votes, and a comment may come without a new one."""
        return select_battles(self.source, query, public=public, held_out=not public)

    def suspects(self) -> dict[int, list[str]]:
        return self._cached("suspects", None, lambda: find_suspects(self.source))

    def _may_group_by(self, by: str, on: VoteQuery) -> bool:
        if by in self.summary().facets.by_column:
            return True
        found = self.groups(self.source.config.ranking, None, on)
        return by in found.search.attributes.index if found.search else not found.counts.counted

    def _public(self, query: VoteQuery | None = None) -> VoteSet:
        return select_votes(self.source, query, public=True)

    def _cached(self, kind: str, key: Hashable, compute: Callable[[], T]) -> T:
        return self._cache.get(kind, key, self.source.version(), compute)


class Job(NamedTuple):
    """A call on ``Analyses`` that can be remembered, or sent to another process."""

    function: Callable[..., Any]
    arguments: tuple[Hashable, ...] = ()

    def run(self, analyses: Analyses) -> Any:
        return self.function(analyses, *self.arguments)
