"""The pages under Battles: who may see them, their tabs, and the list of battles."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import TypeVar

from fastapi import Response
from markupsafe import Markup

from arena.analysis.battles import OUTCOME_NAMES, BattleQuery
from arena.analysis.metrics import on_criterion
from arena.background.cache import Analyses, VoteSummary
from arena.background.results import Result, Results
from arena.errors import ArenaError, NotReady
from arena.render.markdown import Renderer
from arena.web.layout import may_read_battles, render
from arena.web.media import FileAddresses
from arena.web.results.board import freshness, problem, results_page
from arena.web.results.controls import UrlQuery, filter_form

FILTERS = ("model", "opponent", "outcome", "prompt", "reason", "text")

_STYLES = Markup(
    '<link rel="stylesheet" href="static/text.css">'
    '<link rel="stylesheet" href="static/battles.css">'
)

T = TypeVar("T")


@dataclass(frozen=True)
class BattleView:
    """What a page under Battles draws from."""

    results: Results
    summary: VoteSummary
    query: UrlQuery
    tab: str
    tabs: tuple[str, ...]
    markdown: Renderer

    @property
    def public(self) -> bool:
        return not self.query.operator

    def battle_query(self, **changes: str) -> BattleQuery:
        """The filters in the address, over the votes that the board at that address counts."""
        filters = {name: self.query.get(name) for name in FILTERS} | changes
        filters["text"] = filters["text"].strip()
        ranking = self.query.ranking(self.results.source.config.ranking, self.summary)
        return BattleQuery(self.query.votes(), **filters, id=None, ranking=ranking)

    def get(self, function: Callable[..., T], query: BattleQuery, *more: int) -> Result[T]:
        """What a method of ``Analyses`` gives to this visitor."""
        try:
            return self.results.get(function, query, self.public, *more)
        except ArenaError as error:
            ranking, chosen = query.ranking, self.query.get("people")
            if chosen or not (ranking and ranking.reweight) or isinstance(error, NotReady):
                raise
            # The board too falls back on the votes as they were cast.
            plain = replace(query, ranking=ranking.model_copy(update={"reweight": False}))
            return self.results.get(function, plain, self.public, *more)

    def number(self, name: str) -> int | None:
        if not re.fullmatch("[0-9]{0,12}", text := self.query.get(name)):
            message = f"The {name} in the address must be a whole number."
            raise ArenaError(message, code="not_a_number", name=name)
        return int(text) if text else None

    def render(self, template: str, **values: object) -> Markup:
        shared = {"view": self, "query": self.query, "markdown": self.markdown}
        shared["on_criterion"] = on_criterion
        folder = self.results.source.folder
        shared["address"] = folder and FileAddresses(folder, operator=not self.public)
        return render(template, **shared, outcomes=OUTCOME_NAMES, **values)

    def link(self, page: str, /, **filters: object) -> str:
        """The address of a page with these filters, and the attributes of this one."""
        return self.query.board().link(page, **{name: v for name, v in filters.items() if v})

    def filter_form(self, *, opened: bool = False) -> Markup:
        return filter_form(self.summary.facets, self.query.without("page"), self.tab, opened=opened)


class BattlePages:
    """The pages under Battles.

    ``tabs`` gives the function that draws each page, by its address.
    """

    def __init__(self, results: Results, tabs: Mapping[str, Callable[[BattleView], Markup]]):
        self._results, self._tabs, self._markdown = results, tabs, Renderer()

    def show(self, tab: str, query: UrlQuery) -> Response:
        results, view, status = self._results, None, HTTPStatus.OK
        voting, operator = results.source.folder is not None, query.operator
        if not may_read_battles(results.source.config, voting=voting, operator=operator):
            html = render("battles/closed.html")
            return results_page(results, "battles", html, HTTPStatus.FORBIDDEN, simulated=False)
        try:
            summary = results.get(Analyses.summary).value
            view = BattleView(results, summary, query, tab, tuple(self._tabs), self._markdown)
            html = self._tabs[tab](view)
        except ArenaError as error:
            html, status = problem(tab.capitalize(), error)
            if view and status == HTTPStatus.BAD_REQUEST:
                html += view.render("battles/way_back.html")
        simulated = bool(view and view.summary.simulated)
        response = results_page(
            results, "battles", _STYLES + html, status, simulated=simulated, operator=operator
        )
        response.headers["Cache-Control"] = "no-store"
        return response


def battles_tab(view: BattleView) -> Markup:
    number = view.number("id")
    query = view.battle_query() if number is None else BattleQuery(id=number)
    if number is None and not view.public and (judge := view.query.get("judge")):
        query = replace(query, votes=replace(query.votes, judges=judge), ranking=None)
    found = view.get(Analyses.battles, query, view.number("page") or 1)
    if number is not None and not found.value.battles:
        message = f"Battle {number} has no vote that counts here."
        raise ArenaError(message, code="no_such_battle", id=number)
    template = "battles/list.html" if number is None else "battles/one.html"
    return freshness(found) + view.render(template, found=found.value, asked=query)


def prompts_tab(view: BattleView) -> Markup:
    if prompt := view.query.get("id"):
        query = view.battle_query(**dict.fromkeys(FILTERS, "") | {"prompt": prompt})
        one = view.get(Analyses.prompt, query)
        return freshness(one) + view.render("battles/prompt.html", found=one.value, asked=query)
    query = view.battle_query(outcome="", prompt="")
    found = view.get(Analyses.prompts, query, view.number("page") or 1)
    return freshness(found) + view.render("battles/prompts.html", found=found.value, asked=query)
