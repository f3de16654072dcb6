"""What happens when somebody opens the voting page: their link, then the steps still to take."""

from collections.abc import Mapping
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from arena.errors import ArenaError, StorageError
from arena.folder import Folder
from arena.voting.eligibility import OUTSIDE, StopReason
from arena.voting.onboarding import Links, Onboarding
from arena.web.layout import Form
from arena.web.middleware.requests import route_path
from arena.web.middleware.voter_cookie import set_voter_token
from arena.web.vote.screens import NO_COOKIE
from arena.web.voter_pages import TRY_AGAIN, VoterPages


class Entrance:
    """Only guides. The rules themselves are the gate's."""

    def __init__(self, app: ASGIApp, folder: Folder) -> None:
        self._app, self._folder = app, folder
        self._links, self._reception = Links(folder), Onboarding(folder)
        self._pages = VoterPages(folder)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope.get("method") == "GET" and route_path(scope) in ("/", "/live"):
            try:
                aside = await run_in_threadpool(self._turn_aside, Request(scope))
            except StorageError:
                aside = Response(TRY_AGAIN, 503, media_type="text/plain")
            answer = answer if aside is None else aside
        await answer(scope, receive, send)

    def _turn_aside(self, request: Request) -> Response | None:
        link, voter = request.query_params, request.state.voter
        try:
            token = self._links.follow(link)
        except StorageError:
            raise
        except ArenaError as error:
            return self._pages.notice(request, "This link cannot be used", str(error), 403)
        if token:
            set_voter_token(request, token)
            # A redirect keeps the secret out of the address bar, the history and any Referer.
            return onward("./", self._folder, link)
        ending = self._reception.ending(voter)
        if ending and ending.stop is StopReason.NO_CONSENT:
            return onward("consent", self._folder, link)
        if ending:
            return self._pages.ending(request, ending)
        self._reception.arrive(voter, link)
        return RedirectResponse("welcome", 303) if self._reception.needs_welcome(voter) else None


def onward(address: str, folder: Folder, link: Mapping[str, str]) -> Response:
    """Takes the link's attributes along, since they are stored only after consent."""
    kept = {name: link[name] for name in folder.config.voting.link_attributes if name in link}
    address += "?" + urlencode(kept) if kept else ""
    return RedirectResponse(address, 303, {"Cache-Control": "no-store"})


def router(folder: Folder) -> APIRouter:
    routes, steps = APIRouter(), _Steps(folder)
    routes.get("/consent")(steps.ask_consent)
    routes.post("/consent")(steps.take_consent)
    routes.get("/welcome")(steps.welcome)
    routes.post("/welcome")(steps.start)
    routes.get("/instructions")(steps.instructions)
    return routes


class _Steps:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._reception, self._pages = Onboarding(folder), VoterPages(folder)

    def ask_consent(self, request: Request) -> Response:
        return self._consent_form(request)

    def take_consent(self, request: Request, form: Form) -> Response:
        if not (voter := request.state.voter):
            return self._consent_form(request, NO_COOKIE)
        ending = self._reception.ending(voter)
        if ending and ending.stop is StopReason.NO_CONSENT:
            if "decline" in form:
                return self._pages.show(request, "vote/declined.html", 200, ending=ending)
            try:
                if not self._reception.consent(voter, form.get("agree", "")):
                    return self._consent_form(
                        request, "The form has changed. Please read it again."
                    )
            except StorageError:
                return self._consent_form(request, TRY_AGAIN)
        return onward("./", self._folder, request.query_params)

    def welcome(self, request: Request) -> Response:
        return self._welcome_form(request, request.state.voter, {})

    def start(self, request: Request, form: Form) -> Response:
        if not (voter := request.state.voter):
            return self._welcome_form(request, None, form, NO_COOKIE)
        try:
            self._reception.answer(voter, {} if "_skip" in form else form)
        except StorageError:
            return self._welcome_form(request, None, form, TRY_AGAIN)
        except ArenaError as error:
            return self._welcome_form(request, voter, form, str(error))
        return RedirectResponse("./", 303)

    def instructions(self, request: Request) -> Response:
        if self._reception.stop(request.state.voter) in OUTSIDE:
            return RedirectResponse("./", 303)
        return self._pages.show(request, "vote/instructions.html", 200, "instructions")

    def _consent_form(self, request: Request, problem: str = "") -> Response:
        if self._reception.stop(request.state.voter) is not StopReason.NO_CONSENT:
            return RedirectResponse("./", 303)
        version, status = self._reception.consent_version, 400 if problem else 200
        return self._pages.show(
            request, "vote/consent.html", status, version=version, problem=problem
        )

    def _welcome_form(
        self, request: Request, voter: str | None, typed: Mapping[str, str], problem: str = ""
    ) -> Response:
        if self._reception.stop(request.state.voter) or (
            voter and not self._reception.needs_welcome(voter)
        ):
            return RedirectResponse("./", 303)
        questions = self._reception.arrive(voter, {}) if voter else self._folder.config.survey
        status = 400 if problem else 200
        return self._pages.show(
            request, "vote/welcome.html", status, questions=questions, typed=typed, problem=problem
        )
