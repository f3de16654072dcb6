"""The operator's preview: the voter's own pages, at their own address with ``?_preview=STEP``."""

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from markupsafe import Markup
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from arena.services import Services
from arena.web.layout import render
from arena.web.middleware.operator_cookie import is_operator
from arena.web.middleware.rate_limits import HttpRefusal
from arena.web.middleware.requests import route_path
from arena.web.voter_pages import VoterPages

PARAMETER = "_preview"
"""No attribute of a link can have this name. The page's script adds it to each event."""


def is_preview(request: HTTPConnection | None) -> bool:
    return bool(request and request.scope.get("state", {}).get("preview"))


def preview_steps(services: Services) -> dict[str, str]:
    """The pages that a new voter meets, in order. A live battle would cost money."""
    config, study = services.folder.config, services.folder.config.study
    welcome = study.instructions or config.survey or (study.access != "open" and not study.consent)
    wanted = {"consent": study.consent, "welcome": welcome, "vote": services.pool, "end": True}
    return {step: step.capitalize() for step, shown in wanted.items() if shown}


def preview_banner(services: Services, step: str) -> Markup:
    return render("operator/preview_bar.html", steps=preview_steps(services), step=step)


class PreviewMiddleware:
    """Sets what ``is_preview`` reads, and shows the steps that are plain pages.

    It refuses anybody but the operator, so a preview never turns into voting when they sign out.
    """

    def __init__(self, app: ASGIApp, services: Services, pages: VoterPages) -> None:
        self._app, self._services, self._pages = app, services, pages

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope.get("query_string") and PARAMETER in (request := Request(scope)).query_params:
            if not is_operator(request):
                raise HttpRefusal(403, "not the operator", "request.not_found")
            scope["state"]["preview"] = True
            if route_path(scope) == "/":
                page = await run_in_threadpool(self._page, request)
                answer = answer if page is None else page
        await answer(scope, receive, send)

    def _page(self, request: Request) -> Response | None:
        steps, step = list(preview_steps(self._services)), request.query_params[PARAMETER]
        if step not in steps or request.method == "POST":
            following = steps[(steps.index(step) + 1) % len(steps) if step in steps else 0]
            return RedirectResponse(f"./?{PARAMETER}={following}", 303)
        if step == "vote":
            return None
        return self._pages.show(
            request,
            f"vote/{'ended' if step == 'end' else step}.html",
            200,
            banner=preview_banner(self._services, step),
            ending=self._services.preview.ending(),
            questions=self._services.folder.config.survey,
            typed={},
            version="",
            problem="",
        )
