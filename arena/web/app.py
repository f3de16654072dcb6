"""Put the site together: a FastAPI host with the analysis pages and, for an arena, voting."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from arena.analysis.source import VoteSource
from arena.background.adaptive_pairs import PairUpdater
from arena.background.results import Results
from arena.errors import StorageError
from arena.folder import Folder
from arena.rate_limits import RateLimiter, RateLimits, RejectionLog
from arena.services import Services
from arena.web.api.routes import add_api
from arena.web.media import media_router
from arena.web.middleware.rate_limits import limit_visitor
from arena.web.middleware.requests import RequestGuard
from arena.web.operator.routes import add_operator, recognise_operator
from arena.web.operator.uploads import expiring_uploads
from arena.web.results import routes
from arena.web.voter_pages import ResultsHidden, VoterPages

STATIC = Path(__file__).with_name("static")

log = logging.getLogger(__name__)


def health_router(folder: Folder | None) -> APIRouter:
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


@asynccontextmanager
async def _running(
    source: VoteSource, results: Results, rejections: RejectionLog
) -> AsyncIterator[None]:
    with PairUpdater(source, results).running() if source.folder else nullcontext():
        async with expiring_uploads(source.folder) if source.folder else nullcontext():
            yield
    if source.folder:
        source.folder.db.close()  # a signal ends the process next, and would leave its log behind
    rejections.report()
    log.info("Stopped")


def _results_limit(limiter: RateLimiter) -> Callable[[Request], Awaitable[None]]:
    async def check(request: Request) -> None:
        if not request.scope.get("state", {}).get("operator"):
            limit_visitor(limiter, request.scope, "requests for results")

    return check


def create_app(source: VoteSource, url: str | None = None) -> FastAPI:
    """The whole site, with its services. ``url`` is where a proxy offers it."""
    rules = source.config.guards
    limits = RateLimits(rules)
    if url:
        rules = rules.model_copy(update={"hosts": (*rules.hosts, urlsplit(url).hostname)})
    results = Results(source)
    app = FastAPI(openapi_url=None, lifespan=lambda _: _running(source, results, limits.rejections))
    app.include_router(health_router(source.folder))
    guards = [Depends(_results_limit(limits.results))]
    if source.folder:
        services = Services(source.folder, results, limits)
        voter_pages = VoterPages(services)
        guards.append(Depends(voter_pages.guard_results))
        app.add_exception_handler(ResultsHidden, voter_pages.results_hidden)
    app.include_router(routes.results_router(results), dependencies=guards)
    app.mount("/static", StaticFiles(directory=STATIC, packages=[("arena.render", "static")]))
    if source.folder is None:
        app.add_api_route("/", lambda: RedirectResponse("leaderboard"))
    else:
        from arena.web.vote.pages import add_voting  # late: Gradio takes seconds to import

        app.include_router(media_router(services, voter_pages))
        add_operator(app, services, url)
        add_voting(app, services, voter_pages)
        recognise_operator(app, services)
        add_api(app, services)
    words = source.config.catalogue
    app.add_middleware(RequestGuard, rules=rules, rejections=limits.rejections, words=words)
    return app
