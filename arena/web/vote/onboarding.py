"""The onboarding pages: personal links, consent, the welcome page and the instructions."""

from collections.abc import Mapping
from urllib.parse import urlencode

from anyio import from_thread
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from arena.config import Config
from arena.errors import StorageError
from arena.services import Services
from arena.voting.eligibility import OUTSIDE, StopReason
from arena.voting.screen import Refusal
from arena.web.layout import Form
from arena.web.middleware.requests import route_path
from arena.web.middleware.voter_cookie import set_voter_token
from arena.web.vote.messages import refusal
from arena.web.vote.preview import is_preview
from arena.web.voter_pages import VoterPages


class OnboardingMiddleware:
    """Redirects to the consent or welcome page. It is ``Eligibility`` that enforces access."""

    def __init__(self, app: ASGIApp, services: Services, pages: VoterPages) -> None:
        self._app, self._config = app, services.folder.config
        self._onboarding, self._pages = services.onboarding, pages
        self._voting = {"/": services.pool or services.live, "/live": services.live}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        opening = scope.get("method") == "GET" and route_path(scope) in self._voting
        if opening and not is_preview(Request(scope)):
            try:
                instead = await run_in_threadpool(self._redirect_if_needed, Request(scope))
            except StorageError:
                instead = Response(
                    self._config.catalogue("failure.form"), 503, media_type="text/plain"
                )
            answer = answer if instead is None else instead
        await answer(scope, receive, send)

    def _redirect_if_needed(self, request: Request) -> Response | None:
        link, voter = request.query_params, request.state.voter
        try:
            token = self._onboarding.follow_link(link)
        except Refusal as error:
            words = self._config.catalogue
            return self._pages.notice(request, words("notice.bad_link"), refusal(words, error), 403)
        if token:
            set_voter_token(request, token)
            # A redirect keeps the secret out of the address bar, the history and any Referer.
            return _redirect("./", self._config, link)
        ending = self._onboarding.ending(voter)
        if ending and ending.stop is StopReason.NO_CONSENT:
            return _redirect("consent", self._config, link)
        if ending:
            undoable = ending.stop is StopReason.FINISHED and self._offers_undo(request)
            return None if undoable else self._pages.ending(request, ending)
        self._onboarding.arrive(voter, link)
        return RedirectResponse("welcome", 303) if self._onboarding.needs_welcome(voter) else None

    def _offers_undo(self, request: Request) -> bool:
        """Whether the voting page, which shows the same ending, would offer Undo beside it."""
        voting = self._voting[route_path(request.scope)]
        return bool(voting and from_thread.run(voting.show, request.state.voter).undo)


def _redirect(address: str, config: Config, link: Mapping[str, str]) -> Response:
    """A redirect that keeps the link's attributes, since they are stored only after consent."""
    kept = {name: link[name] for name in config.voting.link_attributes if name in link}
    address += "?" + urlencode(kept) if kept else ""
    return RedirectResponse(address, 303, {"Cache-Control": "no-store"})


def router(services: Services, pages: VoterPages) -> APIRouter:
    routes, steps = APIRouter(), OnboardingRoutes(services, pages)
    routes.get("/consent")(steps.ask_consent)
    routes.post("/consent")(steps.take_consent)
    routes.get("/welcome")(steps.welcome)
    routes.post("/welcome")(steps.start)
    routes.get("/instructions")(steps.instructions)
    return routes


class OnboardingRoutes:
    def __init__(self, services: Services, pages: VoterPages) -> None:
        self._config, self._words = services.folder.config, services.folder.config.catalogue
        self._onboarding, self._pages = services.onboarding, pages

    def ask_consent(self, request: Request) -> Response:
        return self._consent_form(request)

    def take_consent(self, request: Request, form: Form) -> Response:
        if not (voter := request.state.voter):
            return self._consent_form(request, self._words("refusal.no_cookie"))
        ending = self._onboarding.ending(voter)
        if ending and ending.stop is StopReason.NO_CONSENT:
            if "decline" in form:
                return self._pages.show(request, "vote/declined.html", 200, ending=ending)
            try:
                if not self._onboarding.consent(voter, form.get("agree", "")):
                    return self._consent_form(request, self._words("consent.changed"))
            except StorageError:
                return self._consent_form(request, self._words("failure.form"))
        return _redirect("./", self._config, request.query_params)

    def welcome(self, request: Request) -> Response:
        return self._welcome_form(request, request.state.voter, {})

    def start(self, request: Request, form: Form) -> Response:
        if not (voter := request.state.voter):
            return self._welcome_form(request, None, form, self._words("refusal.no_cookie"))
        try:
            self._onboarding.answer_survey(voter, {} if "_skip" in form else form)
        except StorageError:
            return self._welcome_form(request, None, form, self._words("failure.form"))
        except Refusal as error:
            return self._welcome_form(request, voter, form, refusal(self._words, error))
        return RedirectResponse("./", 303)

    def instructions(self, request: Request) -> Response:
        if self._onboarding.stop_reason(request.state.voter) in OUTSIDE:
            return RedirectResponse("./", 303)
        return self._pages.show(request, "vote/instructions.html", 200, "instructions")

    def _consent_form(self, request: Request, problem: str = "") -> Response:
        if self._onboarding.stop_reason(request.state.voter) is not StopReason.NO_CONSENT:
            return RedirectResponse("./", 303)
        version, status = self._onboarding.consent_version, 400 if problem else 200
        return self._pages.show(
            request, "vote/consent.html", status, version=version, problem=problem
        )

    def _welcome_form(
        self, request: Request, voter: str | None, typed: Mapping[str, str], problem: str = ""
    ) -> Response:
        if self._onboarding.stop_reason(request.state.voter) or (
            voter and not self._onboarding.needs_welcome(voter)
        ):
            return RedirectResponse("./", 303)
        questions = self._onboarding.arrive(voter, {}) if voter else self._config.survey
        status = 400 if problem else 200
        return self._pages.show(
            request, "vote/welcome.html", status, questions=questions, typed=typed, problem=problem
        )
