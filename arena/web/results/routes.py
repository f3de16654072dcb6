"""The routes of the results pages: the leaderboard with its tabs, groups and audit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from markupsafe import Markup

from arena.analysis.advice import advised
from arena.analysis.head_to_head import CATEGORY, Record
from arena.analysis.leaderboard import RankingResult
from arena.background.cache import Analyses, VoteSummary
from arena.background.results import Results
from arena.errors import ArenaError, NotReady
from arena.render import wording
from arena.render.audit import audit_html
from arena.render.camps import camps_html
from arena.render.charts import FEW_BATTLES, blocks, heat_maps
from arena.render.formats import Format
from arena.render.groups import attributes, groups_html
from arena.render.history import history_html, model_runs
from arena.render.leaderboard import board_html, conclusion_html, export
from arena.web.layout import render
from arena.web.middleware.operator_cookie import is_operator
from arena.web.results.battles import BattlePages, battles_tab, prompts_tab
from arena.web.results.board import BoardPages, BoardView, explain, freshness, problem, results_page
from arena.web.results.controls import UrlQuery, page_advice, scope_switches
from arena.web.results.models import models_tab
from arena.web.results.reader_queue import ReaderQueue

_AUDIT_STYLE = Markup('<link rel="stylesheet" href="static/audit.css">')
_CRITERION = "is.metric"
"""The one filter that the pages of groups and the audit take."""
_TOO_MANY = "Too many results have been asked for at once."


class _Download(NamedTuple):
    kind: Format
    label: str
    media_type: str


_DOWNLOADS = (
    _Download(Format.CSV, "CSV", "text/csv"),
    _Download(Format.JSON, "JSON", "application/json"),
    _Download(Format.MARKDOWN, "Markdown", "text/markdown"),
    _Download(Format.LATEX, "LaTeX", "text/x-tex"),
)


def _head_to_head(view: BoardView) -> Markup:
    board, models = view.board, list(view.board.table.index)
    first = view.query.get("a") or next((m for m in models if m != view.query.get("b")), "")
    second = view.query.get("b") or next((m for m in models if m != first), "")
    values = {"view": view, "board": board, "wording": wording, "first": first, "second": second}
    if obstacle := _obstacle(board, first, second):
        return render("head_to_head.html", **values, sentence=obstacle, figures=None)
    assert board.leaderboard  # or there would be an obstacle
    gap, low, high, _ = board.leaderboard.gap(first, second)
    figures = {
        "gap": [wording.signed(points) for points in (gap, low, high)],
        "chance": [wording.chance(board, points) for points in (gap, low, high)],
        "has_interval": math.isfinite(low) and math.isfinite(high),
        "record": board.head_to_head.record(first, second),
        "categories": _categories(view, first, second),
    }
    sentence = _sentence(board, first, second, low, high)
    return render("head_to_head.html", **values, sentence=sentence, figures=figures)


def _obstacle(board: RankingResult, first: str, second: str) -> str:
    if not board.leaderboard:
        return board.conclusion
    for model in (first, second):
        if model not in board.table.index:
            return f"No counted vote involves {model}. Choose another model, or widen the filters."
    if first == second:
        return "Choose two different models."
    if board.table["component"][first] != board.table["component"][second]:
        return f"No chain of votes links {first} and {second}, so they cannot be compared."
    return ""


def _sentence(board: RankingResult, first: str, second: str, low: float, high: float) -> str:
    if math.isnan(low):
        return f"With no intervals, there is no telling whether {first} and {second} differ."
    if low <= 0 <= high:
        return f"{first} and {second} are too close to call."
    lead = f"{first} is ahead of {second}" if low > 0 else f"{second} is ahead of {first}"
    if second in board.table["overlaps"][first]:
        return f"Tested alone, {lead}. Allowing for every pair, it is too close to call."
    return f"{lead}."


def _categories(view: BoardView, first: str, second: str) -> dict[str, Record]:
    """Only what the filters would show: a group of voters is not split any further."""
    facets, query = view.facets.by_column, view.query.votes()
    facet = facets.get(CATEGORY)
    of_voters = any(c.column in facets and facets[c.column].of_voters for c in query.conditions)
    if facet is None or of_voters or (facet.of_voters and query.filtered):
        return {}
    records = view.board.head_to_head.by_category(first, second)
    return {name: records[name] for name in facet.values if name in records}


def _heat_maps(view: BoardView) -> Markup:
    rankings = []
    for ranking in heat_maps(view.board):
        runs = blocks(len(ranking.models))
        # A block that is gone, as after a narrower filter, gives way to the top of the ranking.
        by_start = {str(ranking.before + run.start + 1): run for run in runs}
        rows, columns = (by_start.get(view.query.get(n), runs[0]) for n in ("rows", "columns"))
        rankings.append((ranking, runs, rows, columns))
    values = {"view": view, "board": view.board, "wording": wording, "few": FEW_BATTLES}
    return render("heat_maps.html", **values, rankings=rankings)


def _over_time(view: BoardView) -> Markup:
    result = view.history
    assert result  # this is its tab
    runs = model_runs(result.history) if result.history and result.has_steps else {}
    chosen = runs.get(view.query.get("places"))
    values = {"view": view, "result": result, "wording": wording, "runs": runs, "chosen": chosen}
    return render("over_time.html", **values, chart=history_html(result, chosen))


def results_router(results: Results) -> APIRouter:
    """Each tab of the leaderboard, its downloads, and the pages of groups and the audit."""
    routes, pages, queue = APIRouter(), BoardPages(results), ReaderQueue(results)

    def add(name: str, answer: Callable[[UrlQuery], Response]) -> None:
        async def route(request: Request) -> Response:
            query = UrlQuery.of(request.query_params.multi_items(), operator=is_operator(request))
            plain = name == "leaderboard" and not request.query_params
            response = await queue.serve(request, partial(answer, query), plain=plain)
            return response or _try_later(results, name, query)

        routes.add_api_route(f"/{name}", route)

    tabs = {
        "leaderboard": _ranking,
        "head-to-head": _head_to_head,
        "heat-maps": _heat_maps,
        "over-time": _over_time,
    }
    for tab, content in tabs.items():
        add(tab, partial(pages.show, tab, content))
    for download in _DOWNLOADS:
        add(f"leaderboard{download.kind.suffix}", partial(_download, pages, download))
    for name, draw in (("groups", _groups), ("audit", _audit)):
        add(name, partial(_page, results, name, draw))
    reading = {"battles": battles_tab, "prompts": prompts_tab, "models": models_tab}
    battle_pages = BattlePages(results, reading)
    for tab in reading:
        add(tab, partial(battle_pages.show, tab))
    return routes


def _try_later(results: Results, name: str, query: UrlQuery) -> Response:
    error = NotReady(_TOO_MANY, code="too_many_at_once")
    if "." in name:  # a download
        return PlainTextResponse(*explain(error))
    page = name if name in ("groups", "audit") else "leaderboard"
    html, status = problem(page.capitalize(), error)
    return results_page(results, page, html, status, simulated=False, operator=query.operator)


def _ranking(view: BoardView) -> Markup:
    account = render("account.html", view=view, wording=wording, downloads=_DOWNLOADS)
    models = partial(view.query.board().link, "models") if view.battles else None
    return render(
        "leaderboard.html",
        view=view,
        conclusion=conclusion_html(view.board),
        board=board_html(
            view.board,
            account=account,
            battles=view.battles,
            models=models,
            criterion=lambda name: view.query.link("leaderboard", **{"is.metric": name}),
        ),
        reasons=view.reasons,
    )


def _download(pages: BoardPages, download: _Download, query: UrlQuery) -> Response:
    try:
        found = pages.board(query)
    except ArenaError as error:
        return PlainTextResponse(*explain(error))
    notes = (found.staleness.sentence,) if found.staleness else ()
    board = advised(replace(found.value, notes=(*notes, *found.value.notes)))
    headers = {
        "Content-Disposition": f'attachment; filename="leaderboard{download.kind.suffix}"',
        "Cache-Control": "no-cache",
    }
    return Response(export(board, download.kind), headers=headers, media_type=download.media_type)


def _page(results: Results, name: str, draw: Callable[..., Markup], query: UrlQuery) -> Response:
    status, simulated, choice = HTTPStatus.OK, False, Markup()
    try:
        summary = results.get(Analyses.summary).value
        simulated = summary.simulated
        if metric := summary.facets.by_column.get("metric"):
            choice = _criterion_links(results, name, query, metric.values)
        html = draw(results, summary, query)
    except ArenaError as error:
        html, status = problem(name.capitalize(), error)
    return results_page(
        results, name, choice + html, status, simulated=simulated, operator=query.operator
    )


def _criterion_links(results: Results, page: str, query: UrlQuery, names: Sequence[str]) -> Markup:
    chosen = [value for _, value in query.only(_CRITERION).pairs]
    deciding = results.source.folder and results.source.config.deciding_criterion
    if deciding and not chosen and query.get("by") != "metric":
        chosen = [deciding]
    return render("criterion_links.html", page=page, query=query, names=names, chosen=chosen)


def _groups(results: Results, summary: VoteSummary, query: UrlQuery) -> Markup:
    """Only a comparison by one attribute has switches: the search always allows for everything."""
    ranking, by, switches = results.source.config.ranking, query.get("by") or None, Markup()
    ranking = query.only("voters", "prompts").ranking(ranking, summary) if by else ranking
    on = query.only(_CRITERION)
    found = results.get(Analyses.groups, ranking, by, on.votes())
    groups = advised(found.value, page_advice) if by else advised(found.value)
    if groups.comparison:
        offered = scope_switches(ranking, summary, query, groups.notes)
        switches = render("switches.html", tab="groups", query=query, switches=offered)
    links = {name: on.link("groups", by=name) for name in attributes(groups)["name"]}
    html = groups_html(groups, links, switches, on.link("groups"))
    return freshness(found) + (html if by else _with_camps(results, on, html, groups.notes))


def _with_camps(results: Results, on: UrlQuery, groups: Markup, said: tuple[str, ...]) -> Markup:
    """The groups, which are shown whether or not the camps are ready, after any camps found."""
    try:
        camps = advised(results.get(Analyses.camps, on.votes()).value)
    except ArenaError as error:
        return groups + problem("Do voters fall into camps?", error)[0]
    camps = replace(camps, notes=tuple(note for note in camps.notes if note not in said))
    if not camps.boards:
        return groups + camps_html(camps)
    return camps_html(camps, groups_below=True) + Markup('<div id="groups">{}</div>').format(groups)


def _audit(results: Results, _: VoteSummary, query: UrlQuery) -> Markup:
    found = results.get(Analyses.audit, query.only(_CRITERION).votes())
    return _AUDIT_STYLE + freshness(found) + audit_html(advised(found.value, page_advice))
