"""The Gradio pages for pool and live voting, and adding them to the site."""

import asyncio
import json
import logging
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import Any

import gradio as gr
from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from markupsafe import Markup

from arena.domain import OUTCOMES, SKIP
from arena.errors import StorageError
from arena.services import LiveService, Services, VotingService
from arena.store.content import any_simulated
from arena.voting.ballot import Ballot
from arena.voting.screen import Refusal, VoteScreen
from arena.voting.votes import MAX_COMMENT
from arena.web.layout import masthead, render
from arena.web.middleware.operator_cookie import is_operator
from arena.web.middleware.voter_cookie import VoterCookieMiddleware
from arena.web.vote import gradio_internals, messages, onboarding
from arena.web.vote.ballot_form import REPORT, ballot_form, form_values, read_answer
from arena.web.vote.preview import PreviewMiddleware, is_preview, preview_banner
from arena.web.voter_pages import VoterPages

_EVENT: Mapping[str, Any] = MappingProxyType(
    {"api_visibility": "private", "show_progress": "hidden", "queue": False}
)
"""Each event is one request. The queue is five times slower, and would tie a tab to a process."""
POLL = "live_poll"
LONGEST_POLL_SECONDS = 8

Outputs = list[Any]
"""The token, the stage and the status line."""

log = logging.getLogger(__name__)
_SCRIPTS = "gradio_internals", "connection", "drafts", "reading", "media", "vote"
_STYLES = "site", "text", "vote", "media"
_HEAD = "".join(
    [f'<link rel="stylesheet" href="static/{name}.css">' for name in _STYLES]
    + [f'<script src="static/{name}.js"></script>' for name in _SCRIPTS]
)
_BALLOT_HEAD = (
    '<link rel="stylesheet" href="static/ballot.css"><script src="static/ballot.js"></script>'
)


class VotePage:
    """The pool page, and the base of the live page. Make it inside ``site``."""

    template, prefix = "vote/stage.html", ""
    skip_label, next_label = "buttons.skip", "buttons.next"

    def __init__(self, site: gr.Blocks, service: VotingService, services: Services) -> None:
        config, self._preview = services.folder.config, services.preview
        self._service, self._config, self._markdown = service, config, services.renderer
        self._words = words = config.catalogue
        ballot = Ballot(config)
        first, *others = ballot.questions.values()
        self._heading = words("ballot.heading") if others else first
        self._token, self._typed = gr.Textbox(visible=False), gr.Textbox(visible=False)
        settings = {
            "guard": config.voting.click_guard_seconds,
            "longest_comment": MAX_COMMENT,
            "words": messages.for_scripts(words),
        }
        _html("arena-settings", Markup('<i data-arena="{}"></i>').format(json.dumps(settings)))
        stage = _html("arena-stage")
        _html("arena-notes", render("vote/report.html", words=words))
        report, undo = gr.Button(elem_id="arena-do-report"), gr.Button(elem_id="arena-do-undo")
        with gr.Column(elem_id="arena-dock"):
            status = _html("arena-status", messages.plain_line(words, words("script.loading")))
            self._outputs: list[Any] = [self._token, stage, status]
            if config.feedback.reasons or config.feedback.comments:
                _html(
                    "arena-why-panel", render("vote/notes.html", words=words, rules=config.feedback)
                )
            if not ballot.is_plain:
                _html("arena-ballot-panel", ballot_form(words, ballot, words(self.skip_label)))
            with gr.Row(elem_id="arena-choices"):
                labels = {name: f"buttons.{name}" for name in OUTCOMES} | {SKIP: self.skip_label}
                buttons = {
                    name: gr.Button(words(label), elem_id=f"arena-{name}", min_width=0)
                    for name, label in labels.items()
                }
            onward = gr.Button(words(self.next_label), elem_id="arena-next")
            self._finish_dock()
        self._on([site.load, onward.click], "show", self._show, [])
        for name, button in {**buttons, REPORT: report}.items():
            # Even a plain arena takes the form, to refuse a tab that still has an earlier ballot.
            inputs = [self._token, self._typed]
            js = f"(token) => [token, arenaNote({json.dumps(name == REPORT)})]"
            self._on([button.click], name, self._vote_handler(name), inputs, js)
        self._on([undo.click], "undo", self._undo, [self._token], "() => [arenaUndo()]")

    def _finish_dock(self) -> None:
        """Add the page's own components and events."""

    def _on(
        self, triggers: list[Any], name: str, handler: Any, inputs: list[Any], js: str | None = None
    ) -> None:
        name = self.prefix + name
        gr.on(triggers, handler, inputs, self._outputs, js=js, api_name=name, **_EVENT)

    async def _show(self, request: gr.Request) -> Outputs:
        return await self._call(request, self._service.show)

    def _vote_handler(self, button: str) -> Callable[..., Awaitable[Outputs]]:
        async def vote(token: str, request: gr.Request, form: str = "") -> Outputs:
            def act(voter: str) -> Awaitable[VoteScreen]:
                return self._service.vote(voter, token, read_answer(button, form))

            voted = button in OUTCOMES
            return await self._call(request, act, "failure.vote", preview=(token, voted))

        return vote

    async def _undo(self, token: str, request: gr.Request) -> Outputs:
        def act(voter: str) -> Awaitable[VoteScreen]:
            return self._service.undo(voter, token)

        return await self._call(request, act, "failure.undo", undo=token)

    async def _call(
        self,
        request: gr.Request,
        act: Callable[[str], Awaitable[VoteScreen]],
        failure: str | None = None,
        undo: str = "",
        preview: tuple[str, bool] = ("", False),
    ) -> Outputs:
        """The next screen, or else a warning. ``failure`` is its entry if the database failed.

        A read has none: it gets a 503, and the page asks again by itself. A preview never
        acts: it goes on from the token in ``preview``, which also says whether that was a vote.
        """
        words = self._words
        try:
            if is_preview(request.request):
                screen = await run_in_threadpool(self._preview.screen, *preview)
            else:
                screen = await act(_voter(request))
        except Refusal as refusal:
            warning = messages.refusal(words, refusal)
        except StorageError as error:
            if failure is None:
                raise
            log.error("%s", error)
            warning = words(failure)
        else:
            await self._markdown.prepare(() if screen.writing else screen.exchanges)
            stage = render(
                self.template,
                words=words,
                screen=screen,
                question=self._heading,
                undone=form_values(screen.undone),
                markdown=self._markdown,
            )
            return [
                screen.token,
                stage,
                messages.status_line(words, screen, self._config.study.quota),
            ]
        return [gr.skip(), gr.skip(), messages.plain_line(words, warning, warning=True, undo=undo)]


class LivePage(VotePage):
    """While two responses arrive, the page polls for more, so any process can answer it."""

    template, prefix = "vote/live.html", "live_"
    skip_label = next_label = "live.new_battle"
    _service: LiveService

    def _finish_dock(self) -> None:
        with gr.Row(elem_id="arena-composer"):
            gr.Textbox(
                label=self._words("live.prompt"),
                show_label=False,
                placeholder=self._words("live.placeholder"),
                max_lines=6,
                rtl=self._words.direction == "rtl",
                container=False,
                interactive=True,
                elem_id="arena-box",
            )
            send = gr.Button(self._words("live.send"), elem_id="arena-send", scale=0, min_width=0)
            stop = gr.Button(self._words("live.stop"), elem_id="arena-stop", scale=0, min_width=0)
        poll = gr.Button(elem_id="arena-do-poll")
        prompt = "(token) => [token, arenaPrompt()]"
        written = "() => [document.querySelector('.arena-stage').dataset.written ?? '']"
        self._on([send.click], "send", self._send, [self._token, self._typed], prompt)
        self._on([poll.click], "poll", self._poll, [self._typed], written)
        self._on([stop.click], "stop", self._stop, [])

    async def _show(self, request: gr.Request) -> Outputs:
        return await self._call(request, lambda voter: _news(self._service.watch(voter)))

    async def _poll(self, written: str, request: gr.Request) -> Outputs:
        known = int(written) if re.fullmatch("[0-9]{1,9}", written or "") else -1
        return await self._call(request, lambda voter: _news(self._service.watch(voter), known))

    async def _send(self, token: str, prompt: str, request: gr.Request) -> Outputs:
        def act(voter: str) -> Awaitable[VoteScreen]:
            return _news(self._service.send(voter, token, prompt))

        return await self._call(request, act, "failure.send")

    async def _stop(self, request: gr.Request) -> Outputs:
        async def act(voter: str) -> VoteScreen:
            await self._service.stop(voter)
            return await _news(self._service.watch(voter), sys.maxsize)

        return await self._call(request, act, "failure.stop")


async def _news(screens: AsyncIterator[VoteScreen], known: int = -1) -> VoteScreen:
    """The first screen that has ended or has more than ``known`` characters, or the latest."""
    screen = await anext(screens)
    with suppress(TimeoutError):
        async with asyncio.timeout(LONGEST_POLL_SECONDS):
            while screen.writing and screen.written <= known:
                screen = await anext(screens)
    return screen


def _voter(request: gr.Request) -> str:
    if not request.state.voter:
        raise Refusal("no_cookie")
    return str(request.state.voter)


def _html(element_id: str, content: str | None = None) -> gr.HTML:
    # Only the default template is safe: a custom one would run ${...} in a response.
    return gr.HTML(content, elem_id=element_id, apply_default_css=False, js_on_load=None)


def add_voting(app: FastAPI, services: Services, pages: VoterPages) -> None:
    key, limits = services.folder.db.signing_key, services.limits
    app.add_middleware(onboarding.OnboardingMiddleware, services=services, pages=pages)
    app.add_middleware(PreviewMiddleware, services=services, pages=pages)
    app.add_middleware(VoterCookieMiddleware, key=key, new_voters=limits.new_voters)
    app.include_router(onboarding.router(services, pages))
    words = services.folder.config.catalogue
    if words.untranslated:
        log.warning("Voters get some words in English. `arena check` says which [words] lacks.")
    gradio_internals.mount(
        app,
        _build_site(services),
        lambda event: limits.polls if event == POLL else limits.requests,
        words=words,
        theme=gr.themes.Base(font=["system-ui"], font_mono=["monospace"]),
        head=_HEAD + ("" if Ballot(services.folder.config).is_plain else _BALLOT_HEAD),
        show_error=False,  # an exception's text could name a model
        run_history=False,
        enable_monitoring=False,
        footer_links=[],
        ssr_mode=False,
        pwa=False,
        mcp_server=False,
    )


def _build_site(services: Services) -> gr.Blocks:
    """Gradio's pages. With both modes, the live page is at ``/live``."""
    config = services.folder.config
    site = gr.Blocks(title=config.title, analytics_enabled=False, fill_width=True)
    with site:
        _add_masthead(site, services, "vote")
        if services.pool:
            VotePage(site, services.pool, services)
        elif services.live:
            LivePage(site, services.live, services)
    if services.pool and services.live:
        with site.route(config.catalogue("masthead.live"), "/live", show_in_navbar=False):
            _add_masthead(site, services, "live")
            LivePage(site, services.live, services)
    return site


def _add_masthead(site: gr.Blocks, services: Services, page: str) -> None:
    folder = services.folder

    async def top(request: gr.Request) -> list[str]:
        operator = bool(request.request and is_operator(request.request))
        results = folder.config.study.show_results or operator
        config, simulated = folder.config, await run_in_threadpool(any_simulated, folder.db)
        shown = masthead(
            config, config.catalogue, page, simulated=simulated, results=results, operator=operator
        )
        return [shown + preview_banner(services, "vote") if is_preview(request.request) else shown]

    site.load(top, None, _html("arena-top"), api_name=f"{page}_masthead", **_EVENT)
