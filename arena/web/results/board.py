"""What the views of one board share: the switches, the filters and the tabs between them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from threading import Lock
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import urlencode

from fastapi import Request, Response
from markupsafe import Markup

from arena.analysis.anonymity import MIN_VOTERS, Facets
from arena.analysis.leaderboard import METHODS, RankingResult
from arena.analysis.model_stats import Reasons
from arena.analysis.query import Condition, Selection, read_date
from arena.background.cache import Fits, Outline
from arena.background.results import Result, Results
from arena.errors import ArenaError, NotReady, StorageError
from arena.web.layout import page, render

_PREFIXES = ("is.", "min.", "max.")
_DATES = ("since", "until")


@dataclass(frozen=True)
class Query:
    """What follows the question mark in an address, without the fields that were left blank."""

    pairs: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        return cls(tuple(dict.fromkeys(p for p in pairs if p[1] or p[0].startswith("is."))))

    def get(self, name: str) -> str:
        return dict(self.pairs).get(name, "")

    def without(self, *names: str) -> "Query":
        return Query(tuple(pair for pair in self.pairs if pair[0] not in names))

    def unfiltered(self) -> "Query":
        return self.without(*_DATES, *(n for n, _ in self.pairs if n.startswith(_PREFIXES)))

    def link(self, page: str, **changes: object) -> str:
        query = urlencode([*self.without(*changes).pairs, *changes.items()])
        return f"{page}?{query}" if query else page


def read_selection(query: Query) -> Selection:
    columns = {name.partition(".")[2] for name, _ in query.pairs if name.startswith(_PREFIXES)}
    conditions = tuple(_condition(query, column) for column in sorted(columns))
    return Selection(conditions, read_date(query.get("since")), read_date(query.get("until")))


def filter_form(facets: Facets, query: Query, action: str, *, opened: bool = False) -> Markup:
    """A form that sends its filters to ``action``, and keeps the rest of ``query``."""
    try:
        selection = read_selection(query)
    except ArenaError:
        selection = Selection()  # the page says what is wrong; the form still shows what was typed
    active = [f"{condition.column}: {condition}" for condition in selection.conditions]
    active += [f"{name} {query.get(name)}" for name in _DATES if query.get(name)]
    return render(
        "filters.html",
        facets=facets,
        query=query,
        action=action,
        active=active,
        opened=opened,
        min_voters=MIN_VOTERS,
    )


def _condition(query: Query, column: str) -> Condition:
    values = sorted(value for name, value in query.pairs if name == f"is.{column}")
    low = _number(query.get(f"min.{column}"), column, -math.inf)
    high = _number(query.get(f"max.{column}"), column, math.inf)
    if low > high:
        raise ArenaError(f"The range of {column} runs backwards. Put the smaller number first.")
    return Condition(column, tuple(values), low, high)


def _number(text: str, column: str, default: float) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if text and not math.isfinite(number):
        raise ArenaError(f"{text[:40]!r} is not a number. Bound {column} with one like 12.5.")
    return number if text else default


if TYPE_CHECKING:
    from arena.store.revision import Revision

_TABS = MappingProxyType(
    {"leaderboard": "Ranking", "head-to-head": "Head to head", "heat-maps": "Heat maps"}
)
_STYLE = MappingProxyType({"off": "As voted", "on": "Style held level"})
_PROMPTS = MappingProxyType({"like": "Prompts like these", "only": "These prompts only"})
_PEOPLE = MappingProxyType({"voters": "Those who voted", "population": "Target population"})
_ADVICE = re.compile(r"(?<=For a result about these prompts only, ).*")
_MOST_DRAWN = 16


class _Switch(NamedTuple):
    name: str
    label: str
    choices: Mapping[str, str]
    chosen: str


@dataclass(frozen=True)
class View:
    board: RankingResult
    query: Query
    facets: Facets
    controls: Markup
    """The tabs, the switches and the filter form."""
    voting: bool
    reasons: Reasons | None


class Views:
    """Answers requests about one source."""

    def __init__(self, results: Results) -> None:
        self._source, self._results = results.source, results
        self._drawing = Lock()
        self._drawn: dict[tuple[str, Query], tuple[object, Markup]] = {}

    def board(self, query: Query, now: "Revision | None" = None) -> Result[RankingResult]:
        changes: dict[str, object] = {}
        if method := _choice(query, "method", METHODS):
            changes["method"] = method
        if style := _choice(query, "style", _STYLE):
            changes["style"] = style == "on"
        if prompts := _choice(query, "prompts", _PROMPTS):
            outline = self._results.get(Fits.outline).value
            changes["cluster"] = "auto" if prompts == "like" else _without_prompts(outline)
        if people := _choice(query, "people", _PEOPLE):
            changes["reweight"] = people == "population"
        ranking = self._source.config.ranking.model_copy(update=changes)
        selection = read_selection(query)
        try:
            return self._results.get(Fits.board, ranking, selection, now=now)
        except ArenaError as error:
            if people or not ranking.reweight or isinstance(error, NotReady):
                raise
            # An arena that reweights by default still has a page before every group has voted.
            plain = ranking.model_copy(update={"reweight": False})
            found = self._results.get(Fits.board, plain, selection)
            note = f"This board is not reweighted to the target population. {explain(error)[0]}"
            return replace(found, value=replace(found.value, notes=(note, *found.value.notes)))

    def show(self, request: Request, tab: str, content: Callable[[View], Markup]) -> Response:
        """A whole page, or one that says why not and still offers the filters."""
        query, source = Query.of(request.query_params.multi_items()), self._source
        voting, status, outline = source.folder is not None, HTTPStatus.OK, None
        try:
            now = self._results.now()
            outline = self._results.get(Fits.outline, now=now)
            board, reasons = self.board(query, now), self._results.get(Fits.reasons, now=now)
            view = partial(self._view, tab, query, outline.value, board.value, reasons.value)
            html = self._once((tab, query), (outline, board, reasons), lambda: content(view()))
            html = freshness(board) + html
        except ArenaError as error:
            form = filter_form(outline.value.facets, query, tab, opened=True) if outline else ""
            html, status = problem("Leaderboard", error, form=form)
        return page(
            source.config,
            "leaderboard",
            html,
            simulated=bool(outline and outline.value.simulated),
            voting=voting,
            status_code=status,
        )

    def _once(
        self, key: tuple[str, Query], parts: tuple[Result[Any], ...], draw: Callable[[], Markup]
    ) -> Markup:
        """A busy arena's page is drawn once for each fit, as drawing holds up the votes."""
        if not all(part.lag for part in parts):
            return draw()
        readings = [part.lag.read for part in parts if part.lag]
        with self._drawing:
            kept = self._drawn.pop(key, None)
            self._drawn[key] = kept = kept if kept and kept[0] == readings else (readings, draw())
            if len(self._drawn) > _MOST_DRAWN:
                del self._drawn[next(iter(self._drawn))]
            return kept[1]

    def _view(
        self,
        tab: str,
        query: Query,
        outline: Outline,
        board: RankingResult,
        reasons: Reasons | None,
    ) -> View:
        controls = render(
            "controls.html",
            tabs=_TABS,
            tab=tab,
            query=query,
            switches=self._switches(board, outline),
            filters=filter_form(outline.facets, query, tab),
        )
        voting = self._source.folder is not None
        return View(_for_visitors(board), query, outline.facets, controls, voting, reasons)

    def _switches(self, board: RankingResult, outline: Outline) -> list[_Switch]:
        ranking = board.ranking
        switches = [_Switch("method", "Rating method", METHODS, ranking.method)]
        if ranking.method == "bt" and outline.has_style:
            switches.append(_Switch("style", "Style", _STYLE, "on" if ranking.style else "off"))
        if ranking.method == "bt" and self._source.config.population:
            chosen = "population" if ranking.reweight else "voters"
            switches.append(_Switch("people", "The ranking speaks for", _PEOPLE, chosen))
        if "prompt" in outline.columns:
            chosen = {"auto": "like", _without_prompts(outline): "only"}.get(ranking.cluster, "")
            switches.append(_Switch("prompts", "The intervals speak for", _PROMPTS, chosen))
        return switches


def freshness(result: Result[Any]) -> Markup:
    """A line on how old the result is, unless it is exact."""
    return render("freshness.html", sentence=result.lag.sentence) if result.lag else Markup()


def problem(heading: str, error: ArenaError, **values: object) -> tuple[Markup, HTTPStatus]:
    """What stands in place of a page."""
    message, status = explain(error)
    template = "waiting.html" if isinstance(error, NotReady) else "problem.html"
    return render(template, heading=heading, message=message, **values), status


def explain(error: ArenaError) -> tuple[str, HTTPStatus]:
    if isinstance(error, StorageError):  # its own message holds a path on the server
        return "The votes cannot be read just now. Try again.", HTTPStatus.SERVICE_UNAVAILABLE
    waiting = isinstance(error, NotReady)
    return str(error), HTTPStatus.SERVICE_UNAVAILABLE if waiting else HTTPStatus.BAD_REQUEST


def _without_prompts(outline: Outline) -> str:
    return "voter" if "voter" in outline.columns else "none"


def _choice(query: Query, name: str, choices: Mapping[str, str]) -> str:
    if (value := query.get(name)) and value not in choices:
        raise ArenaError(f"There is no such choice of {name}. Use {' or '.join(choices)}.")
    return value


def _for_visitors(board: RankingResult) -> RankingResult:
    """The library's advice names an option, for which the page has a switch."""
    switch = f"choose “{_PROMPTS['only']}” above."
    return replace(board, notes=tuple(_ADVICE.sub(switch, note) for note in board.notes))
