"""What the results pages share: the board for an address, the frame, and the page for an error."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from types import MappingProxyType
from typing import Any

from fastapi import Response
from markupsafe import Markup

from arena.analysis.advice import advised
from arena.analysis.anonymity import Facets
from arena.analysis.assist import CANNOT_ASSIST
from arena.analysis.history import HistoryResult
from arena.analysis.leaderboard import RankingResult
from arena.analysis.model_stats import Reasons
from arena.analysis.query import VoteQuery
from arena.background.cache import Analyses, Cache, VoteSummary
from arena.background.results import Result, Results
from arena.config import Ranking
from arena.errors import ArenaError, NotReady, StorageError
from arena.render import wording
from arena.store.revision import Revision
from arena.web.layout import may_read_battles, page, render
from arena.web.results.controls import (
    Switch,
    UrlQuery,
    filter_form,
    final_switches,
    fit_switches,
    page_advice,
    scope_switches,
)
from ratings.internal import Note

_REFRESH_SECONDS = 5
_NOT_OVER_TIME = ("method", "final", "assist")
_TABS = MappingProxyType(
    {
        "leaderboard": "Ranking",
        "head-to-head": "Head to head",
        "heat-maps": "Heat maps",
        "over-time": "Over time",
    }
)


@dataclass(frozen=True)
class BoardView:
    """What a tab of the leaderboard page draws from."""

    board: RankingResult
    query: UrlQuery
    facets: Facets
    controls: Markup
    """The tabs, the switches and the filter form."""
    voting: bool
    reasons: Reasons | None
    battles: Callable[..., str] | None = None
    """The address of this board's battles under further filters, if the visitor may read them."""
    history: HistoryResult | None = None
    """Only for the tab that shows it."""


class BoardPages:
    """The leaderboard page of one source, with its tabs."""

    def __init__(self, results: Results) -> None:
        self._config, self._results, self._drawn = results.source.config, results, Cache()

    def board(self, query: UrlQuery, now: Revision | None = None) -> Result[RankingResult]:
        results, votes = self._results, query.votes()
        if not results.source.folder:  # an arena's end is not for its readers to declare
            votes = replace(votes, final=query.choice("final") == "yes")
        ranking = query.ranking(self._config.ranking, results.get(Analyses.summary, now=now).value)
        return self._board(ranking, votes, query, now)

    def _board(
        self, ranking: Ranking, votes: VoteQuery, query: UrlQuery, now: Revision | None = None
    ) -> Result[RankingResult]:
        """An arena that is set to reweight or assist has a page before its votes allow that."""
        try:
            return self._results.get(Analyses.board, ranking, votes, now=now)
        except ArenaError as error:
            if error.code in CANNOT_ASSIST and not query.get("assist"):
                plain = ranking.model_copy(update={"assist": None})
                code, said = "not_assisted", "No judge assists this board."
            elif ranking.reweight and not query.get("people") and not isinstance(error, NotReady):
                plain = ranking.model_copy(update={"reweight": False})
                code = "not_reweighted"
                said = "This board is not reweighted to the target population."
            else:
                raise
            found = self._board(plain, votes, query)
            note = Note(f"{said} {explain(error)[0]}", code=code, cause=error.code)
            return replace(found, value=replace(found.value, notes=(note, *found.value.notes)))

    def show(self, tab: str, content: Callable[[BoardView], Markup], query: UrlQuery) -> Response:
        """A whole page, or one that says why not and still offers the switches and filters."""
        status, summary = HTTPStatus.OK, None
        try:
            now = self._results.now()
            summary = self._results.get(Analyses.summary, now=now)
            html = self._draw(tab, query, content, summary, now)
        except ArenaError as error:
            form = self._way_back(tab, query, summary.value) if summary else ""
            html, status = problem("Leaderboard", error, form=form)
        simulated = bool(summary and summary.value.simulated)
        return results_page(
            self._results, "leaderboard", html, status, simulated=simulated, operator=query.operator
        )

    def _switches(
        self,
        ranking: Ranking,
        summary: VoteSummary,
        query: UrlQuery,
        board: RankingResult | None = None,
    ) -> list[Switch]:
        notes, verdict = (board.notes, board.verdict) if board else ((), None)
        return [
            *fit_switches(ranking, summary, self._config),
            *scope_switches(ranking, summary, query, notes, verdict),
            *([] if self._results.source.folder else final_switches(ranking, query)),
        ]

    def _way_back(self, tab: str, query: UrlQuery, summary: VoteSummary) -> Markup:
        """The switches and filters of a page that cannot be shown, with which to undo its cause."""
        ranking = self._config.ranking
        with suppress(ArenaError):  # a switch may be the very thing that is wrong
            ranking = query.ranking(ranking, summary)
        switches = self._switches(ranking, summary, query)
        form = filter_form(summary.facets, query, tab, opened=True)
        return render("switches.html", tab=tab, query=query, switches=switches) + form

    def _draw(
        self,
        tab: str,
        query: UrlQuery,
        content: Callable[[BoardView], Markup],
        summary: Result[VoteSummary],
        now: Revision | None,
    ) -> Markup:
        found, reasons = self.board(query, now), self._results.get(Analyses.reasons, now=now)
        history = None
        if tab == "over-time":
            history = self._results.get(
                Analyses.history, found.value.ranking, query.votes(), now=now
            )

        def draw() -> Markup:
            board, known = advised(found.value, page_advice), summary.value
            switches = self._switches(board.ranking, known, query, board)
            if history:  # it is always Bradley-Terry, with no verdict and no judge
                switches = [one for one in switches if one.name not in _NOT_OVER_TIME]
            form = filter_form(known.facets, query, tab)
            controls = render(
                "controls.html",
                tabs=_TABS,
                tab=tab,
                query=query,
                switches=switches,
                filters=form,
                board=board,
                wording=wording,
            )
            voting = self._results.source.folder is not None
            past = advised(history.value, page_advice) if history else None
            readable = may_read_battles(self._config, voting=voting, operator=query.operator)
            link = partial(query.board().link, "battles") if readable else None
            view = BoardView(
                board, query, known.facets, controls, voting, reasons.value, link, past
            )
            return content(view)

        # A busy arena's page is drawn once for each fit, as drawing holds up the votes.
        parts = summary, found, reasons, history
        read = [part.staleness and part.staleness.read for part in parts if part]
        html = self._drawn.get("page", (tab, query), read, draw) if all(read) else draw()
        return freshness(history or found) + html


def results_page(
    results: Results,
    name: str,
    html: Markup,
    status: HTTPStatus,
    *,
    simulated: bool,
    operator: bool = False,
) -> Response:
    config, voting = results.source.config, results.source.folder is not None
    response = page(
        config,
        name,
        html,
        simulated=simulated,
        voting=voting,
        operator=operator,
        status_code=status,
    )
    return refreshing_if_unavailable(response)


def refreshing_if_unavailable(response: Response) -> Response:
    """Have the browser load a page again by itself while its results are not there yet."""
    if response.status_code == HTTPStatus.SERVICE_UNAVAILABLE:
        response.headers["Refresh"] = str(_REFRESH_SECONDS)
    return response


def freshness(result: Result[Any]) -> Markup:
    """A line on how old the result is, unless it is exact."""
    return (
        render("freshness.html", sentence=result.staleness.sentence)
        if result.staleness
        else Markup()
    )


def problem(heading: str, error: ArenaError, **values: object) -> tuple[Markup, HTTPStatus]:
    """What stands in place of a page."""
    message, status = explain(error, reloads=True)
    template = "waiting.html" if isinstance(error, NotReady) else "problem.html"
    return render(template, heading=heading, message=message, **values), status


def explain(error: ArenaError, *, reloads: bool = False) -> tuple[str, HTTPStatus]:
    """An error in a page's words, and its status. A page that ``reloads`` asks again by itself."""
    if isinstance(error, StorageError):  # its own message holds a path on the server
        return "The votes cannot be read just now. Try again.", HTTPStatus.SERVICE_UNAVAILABLE
    if isinstance(error, NotReady):
        then = "The page will reload by itself." if reloads else "Try again in a few seconds."
        return f"{error.fact} {then}", HTTPStatus.SERVICE_UNAVAILABLE
    return f"{error.fact} {page_advice(error)}".strip(), HTTPStatus.BAD_REQUEST
