"""The leaderboard page and its downloads."""

import math
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from markupsafe import Markup

from arena.analysis.leaderboard import CATEGORY, RankingResult, Record
from arena.background.cache import Fits
from arena.background.results import Results
from arena.errors import ArenaError
from arena.render import wording
from arena.render.audit import audit_html
from arena.render.charts import FEW_BATTLES, blocks, heat_maps
from arena.render.formats import Format
from arena.render.groups import attributes, groups_html
from arena.render.leaderboard import board_html, conclusion_html, export
from arena.web.layout import page, render
from arena.web.results.board import Query, View, Views, explain, freshness, problem, read_selection


def head_to_head(view: View) -> Markup:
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
        "chance": [wording.chance(points) for points in (gap, low, high)],
        "has_interval": math.isfinite(low) and math.isfinite(high),
        "record": board.meetings.record(first, second),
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


def _categories(view: View, first: str, second: str) -> dict[str, Record]:
    """Only what the filters would show: a group of voters is not split any further."""
    facet = view.facets.by_column.get(CATEGORY)
    selection = read_selection(view.query)
    narrowed = selection.conditions or selection.since or selection.until
    if facet is None or view.facets.about_voters(selection) or (facet.of_voters and narrowed):
        return {}
    records = view.board.meetings.by_category(first, second)
    return {name: records[name] for name in facet.values if name in records}


def heat_map_page(view: View) -> Markup:
    board = view.board
    if not board.leaderboard:
        return render("heat_maps.html", view=view, board=board, wording=wording, maps=None)
    runs = blocks(len(board.table))
    # A block that is gone, as after a narrower filter, gives way to the top of the board.
    by_start = {str(run.start + 1): run for run in runs}
    return render(
        "heat_maps.html",
        view=view,
        board=board,
        wording=wording,
        maps=heat_maps(board),
        models=list(board.table.index),
        blocks=runs,
        rows=by_start.get(view.query.get("rows"), runs[0]),
        columns=by_start.get(view.query.get("columns"), runs[0]),
        few=FEW_BATTLES,
    )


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


def leaderboard_router(results: Results) -> APIRouter:
    """Each view of the board, and ``/leaderboard`` with a suffix for each download."""
    routes, views = APIRouter(), Views(results)
    tabs: dict[str, Callable[[View], Markup]] = {
        "leaderboard": _ranking,
        "head-to-head": head_to_head,
        "heat-maps": heat_map_page,
    }
    for tab, content in tabs.items():
        routes.add_api_route(f"/{tab}", _shower(views, tab, content))
    for download in _DOWNLOADS:
        routes.add_api_route(f"/leaderboard{download.kind.suffix}", _sender(views, download))
    return routes


def _ranking(view: View) -> Markup:
    return render(
        "leaderboard.html",
        view=view,
        conclusion=conclusion_html(view.board),
        board=board_html(view.board),
        downloads=_DOWNLOADS,
        reasons=view.reasons,
    )


def _shower(
    views: Views, tab: str, content: Callable[[View], Markup]
) -> Callable[[Request], Response]:
    def show(request: Request) -> Response:
        return views.show(request, tab, content)

    return show


def _sender(views: Views, download: _Download) -> Callable[[Request], Response]:
    headers = {
        "Content-Disposition": f'attachment; filename="leaderboard{download.kind.suffix}"',
        "Cache-Control": "no-cache",
    }

    def send(request: Request) -> Response:
        try:
            found = views.board(Query.of(request.query_params.multi_items()))
            notes = (found.lag.sentence,) if found.lag else ()
            data = export(replace(found.value, notes=(*notes, *found.value.notes)), download.kind)
        except ArenaError as error:
            return PlainTextResponse(*explain(error))
        return Response(data, headers=headers, media_type=download.media_type)

    return send


def groups_router(results: Results) -> APIRouter:
    routes, source = APIRouter(), results.source

    @routes.get("/groups")
    def show(by: str = "") -> Response:
        status, simulated, voting = HTTPStatus.OK, False, source.folder is not None
        try:
            simulated = results.get(Fits.outline).value.simulated
            groups = results.get(Fits.groups, by or None)
            links = {n: f"groups?{urlencode({'by': n})}" for n in attributes(groups.value)["name"]}
            html = freshness(groups) + groups_html(groups.value, links)
        except ArenaError as error:
            html, status = problem("Groups", error)
        return page(
            source.config, "groups", html, simulated=simulated, voting=voting, status_code=status
        )

    return routes


_STYLE = Markup('<link rel="stylesheet" href="static/audit.css">')


def audit_router(results: Results) -> APIRouter:
    routes, source = APIRouter(), results.source

    @routes.get("/audit")
    def audit() -> Response:
        status, simulated = HTTPStatus.OK, False
        try:
            found = results.get(Fits.audit)
            html = _STYLE + freshness(found) + audit_html(found.value)
            simulated = found.value.simulated
        except ArenaError as error:
            html, status = problem("Audit", error)
        voting = source.folder is not None
        return page(
            source.config, "audit", html, simulated=simulated, voting=voting, status_code=status
        )

    return routes
