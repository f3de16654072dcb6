"""The results that visitors ask for, each fitted once until the votes change."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

from arena.analysis.anonymity import MIN_VOTERS, Facets, check_population, find_facets
from arena.analysis.audit import AuditCache, AuditResult
from arena.analysis.fit import has_style
from arena.analysis.groups import GroupsResult, make_groups
from arena.analysis.leaderboard import RankingResult, rank_votes
from arena.analysis.model_stats import Reasons, reasons_by_model, with_call_stats
from arena.analysis.query import Selection
from arena.analysis.source import VoteSource
from arena.config import Ranking
from arena.errors import ArenaError
from arena.vote_set import VoteSet

if TYPE_CHECKING:
    from arena.analysis.audit import SuspectCache, Suspects

MOST_BOARDS = 16


class BoardCache:
    """Keeps the boards most lately used. Threads may share one."""

    def __init__(self, source: VoteSource) -> None:
        self._source = source
        self._lock = Lock()
        self._latest: tuple[VoteSet, Facets] | None = None
        self._boards: OrderedDict[tuple[Ranking, Selection], RankingResult] = OrderedDict()

    def facets(self) -> Facets:
        with self._lock:
            return self._current()[1]

    def board(self, ranking: Ranking, selection: Selection | None = None) -> RankingResult:
        """The board of a selection, if it is one that a visitor may see."""
        key = ranking, selection or Selection()
        # One fit at a time, so that a crowd of readers leaves processor time for the voters.
        with self._lock:
            votes, facets = self._current()
            if key not in self._boards:
                selected, population = facets.apply(key[1], votes), self._source.config.population
                if ranking.reweight and ranking.method == "bt":
                    check_population(selected.frame, population)
                self._boards[key] = rank_votes(selected, ranking, population=population)
                if len(self._boards) > MOST_BOARDS:
                    self._boards.popitem(last=False)
            self._boards.move_to_end(key)
            return self._boards[key]

    def _current(self) -> tuple[VoteSet, Facets]:
        votes = self._source.votes()
        if self._latest is None or votes is not self._latest[0]:
            self._latest = votes, find_facets(votes.frame)
            self._boards.clear()
        return self._latest


class GroupsCache:
    """The groups that a visitor may see, until the votes change. Threads may share one."""

    def __init__(self, source: VoteSource) -> None:
        self._source = source
        self._lock = Lock()
        self._votes: VoteSet | None = None
        self._found: dict[str | None, GroupsResult] = {}

    def groups(self, by: str | None) -> GroupsResult:
        with self._lock:
            votes = self._source.votes()
            if votes is not self._votes:
                self._votes, self._found = votes, {}
            if by and by not in self._found and len(votes.frame) and not self._offers(votes, by):
                raise ArenaError(
                    f"The votes cannot be grouped by {by[:40]!r}. Choose an attribute on the "
                    f"Groups page; each group needs {MIN_VOTERS} voters."
                )
            return self._get(votes, by if len(votes.frame) else None)

    def _offers(self, votes: VoteSet, by: str) -> bool:
        if by in find_facets(votes.frame).by_column:
            return True
        search = self._get(votes, None).search
        return search is not None and by in search.attributes.index

    def _get(self, votes: VoteSet, by: str | None) -> GroupsResult:
        if by not in self._found:
            ranking = self._source.config.ranking
            self._found[by] = make_groups(votes, ranking, by, min_voters=MIN_VOTERS)
        return self._found[by]


@dataclass(frozen=True)
class Outline:
    """What a page must know of the votes, besides any fit."""

    facets: Facets
    simulated: bool
    has_style: bool
    columns: frozenset[str]


class Fits:
    """All that the pages draw from the votes. No result holds the votes themselves."""

    def __init__(self, source: VoteSource) -> None:
        self.source = source
        self._boards, self._groups = BoardCache(source), GroupsCache(source)
        self._audit = AuditCache(source)

    def outline(self) -> Outline:
        votes = self.source.votes()
        styled, columns = has_style(votes.frame), frozenset(votes.frame.columns)
        return Outline(self._boards.facets(), votes.simulated, styled, columns)

    def board(self, ranking: Ranking, selection: Selection) -> RankingResult:
        return with_call_stats(self._boards.board(ranking, selection), self.source, public=True)

    def reasons(self) -> Reasons | None:
        return reasons_by_model(self.source)

    def groups(self, by: str | None) -> GroupsResult:
        return self._groups.groups(by)

    def audit(self) -> AuditResult:
        return self._audit.audit()

    def suspects(self) -> "Suspects":
        return self._suspects.suspects()

    @cached_property
    def _suspects(self) -> "SuspectCache":
        from arena.analysis.audit import SuspectCache  # late: a file needs no database library

        assert self.source.folder
        return SuspectCache(self.source, self.source.folder.db)


class Job(NamedTuple):
    """A call that can be remembered, or sent to another process."""

    function: Callable[..., Any]
    arguments: tuple[Hashable, ...] = ()

    def do(self, fits: Fits) -> Any:
        return self.function(fits, *self.arguments)
