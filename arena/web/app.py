"""Put the site together: a FastAPI host with the analysis pages and, for an arena, voting."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from arena.analysis.source import VoteSource
from arena.background.results import Results
from arena.config import Config
from arena.errors import StorageError
from arena.folder import Folder
from arena.rate_limits import RateLimiter, RateLimits
from arena.services import Services
from arena.web.api.routes import add_api
from arena.web.media import media_router
from arena.web.middleware.rate_limits import limit_visitor, no_such_route
from arena.web.middleware.requests import RequestGuard
from arena.web.operator.routes import add_operator, recognise_operator
from arena.web.operator.uploads import expiring_uploads
from arena.web.reloading import ReloadingSite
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
async def _running(site: ReloadingSite | None, limits: RateLimits) -> AsyncIterator[None]:
    with site.running() if site else nullcontext():
        async with expiring_uploads(site.services.folder) if site else nullcontext():
            yield
    if site:
        # A signal ends the process next, and would leave the database's log behind.
        site.services.folder.db.close()
    (site.services.limits if site else limits).rejections.report()
    log.info("Stopped")


def _results_limit(limiter: RateLimiter) -> Callable[[Request], Awaitable[None]]:
    async def check(request: Request) -> None:
        if not request.scope.get("state", {}).get("operator"):
            limit_visitor(limiter, request.scope, "requests for results")

    return check


def create_app(source: VoteSource, url: str | None = None) -> FastAPI:
    """The whole site, with its services. ``url`` is where a proxy offers it."""
    results, limits, site = Results(source), RateLimits(source.config.guards), None
    app = FastAPI(openapi_url=None, lifespan=lambda _: _running(site, limits))
    if source.folder:
        site = ReloadingSite(Services(source.folder, results, limits), partial(_arena_site, url))
        app.router.default = site  # a mount would hide any route that a program adds
    else:
        _add_results(app, results, limits)
        app.add_api_route("/", lambda: RedirectResponse("leaderboard"))
        app.router.default = _refuse_route
        _add_guard(app, source.config, limits, url)
    return app


async def _refuse_route(*_: object) -> None:
    raise no_such_route()


def _arena_site(url: str | None, services: Services) -> FastAPI:
    """An arena's site under one set of settings. It has no lifespan, as it may be replaced."""
    from arena.web.vote.pages import add_voting  # late: Gradio takes seconds to import

    app, voter_pages = FastAPI(openapi_url=None), VoterPages(services)
    app.add_exception_handler(ResultsHidden, voter_pages.results_hidden)
    _add_results(app, services.results, services.limits, voter_pages.guard_results)
    app.include_router(media_router(services, voter_pages))
    add_operator(app, services, url)
    add_voting(app, services, voter_pages)
    recognise_operator(app, services)
    add_api(app, services)
    _add_guard(app, services.folder.config, services.limits, url)
    return app


def _add_results(
    app: FastAPI, results: Results, limits: RateLimits, *guards: Callable[[Request], None]
) -> None:
    app.include_router(health_router(results.source.folder))
    checks = [Depends(_results_limit(limits.results)), *map(Depends, guards)]
    app.include_router(routes.results_router(results), dependencies=checks)
    app.mount("/static", StaticFiles(directory=STATIC, packages=[("arena.render", "static")]))


def _add_guard(app: FastAPI, config: Config, limits: RateLimits, url: str | None) -> None:
    rules, words = config.guards, config.catalogue
    if url:
        rules = rules.model_copy(update={"hosts": (*rules.hosts, urlsplit(url).hostname)})
    app.add_middleware(RequestGuard, rules=rules, rejections=limits.rejections, words=words)
