"""Put the site together: a FastAPI host with the analysis pages and, for an arena, voting."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from arena.analysis.source import VoteSource
from arena.background.results import Results
from arena.errors import StorageError
from arena.web.middleware.rate_limits import MINUTE, RateLimiter, RejectionLog
from arena.web.middleware.requests import RequestGuard
from arena.web.results import routes

if TYPE_CHECKING:
    from arena.folder import Folder

log = logging.getLogger(__name__)


def health_router(folder: "Folder | None") -> APIRouter:
    routes, headers = APIRouter(), {"Cache-Control": "no-store"}

    @routes.api_route("/health", methods=["GET", "HEAD"], include_in_schema=False)
    def health() -> Response:
        try:
            if folder:
                folder.db.version()
        except StorageError as error:
            log.error("%s", error)
            return JSONResponse({"status": "unavailable"}, 503, headers)
        return JSONResponse({"status": "ok"}, headers=headers)

    return routes


STATIC = Path(__file__).with_name("static")


@asynccontextmanager
async def _steered(source: VoteSource, results: Results) -> AsyncIterator[None]:
    if source.folder is None:
        yield
        return
    from arena.background.adaptive_pairs import (
        PairUpdater,  # late: a votes file needs no database library
    )

    with PairUpdater(source, results).running():
        yield


@asynccontextmanager
async def _running(
    source: VoteSource, results: Results, tally: RejectionLog
) -> AsyncIterator[None]:
    async with _steered(source, results):
        yield
    tally.report()
    log.info("Stopped")


def _paced(per_minute: int) -> Callable[[Request], Awaitable[None]]:
    allowance = RateLimiter(per_minute, MINUTE)

    async def pace(request: Request) -> None:
        if not request.scope.get("state", {}).get("operator"):
            allowance.require_of_visitor(request.scope, "requests for results")

    return pace


def create_app(source: VoteSource, url: str | None = None) -> FastAPI:
    """``url`` is where a proxy offers the site."""
    rules, tally = source.config.guards, RejectionLog()
    if url:
        rules = rules.model_copy(update={"hosts": (*rules.hosts, urlsplit(url).hostname)})
    results = Results(source)
    app = FastAPI(openapi_url=None, lifespan=lambda _: _running(source, results, tally))
    app.include_router(health_router(source.folder))
    guards = [Depends(_paced(rules.analyses_per_minute))]
    if source.folder:
        from arena.web.voter_pages import (
            ResultsHidden,
            VoterPages,  # late, as above
        )

        voter_pages = VoterPages(source.folder)
        guards.append(Depends(voter_pages.guard_results))
        app.add_exception_handler(ResultsHidden, voter_pages.results_hidden)
    for router in (routes.leaderboard_router, routes.groups_router, routes.audit_router):
        app.include_router(router(results), dependencies=guards)
    app.mount("/static", StaticFiles(directory=STATIC, packages=[("arena.render", "static")]))
    if source.folder is None:
        app.add_api_route("/", lambda: RedirectResponse("leaderboard"))
    else:
        from arena.web.operator.routes import add_operator, recognise_operator
        from arena.web.vote.mount import add_voting  # late: Gradio takes seconds to import

        add_operator(app, results, source.folder)
        add_voting(app, source.folder, tally)
        recognise_operator(app, source.folder)
    app.add_middleware(RequestGuard, rules=rules, tally=tally)
    return app
