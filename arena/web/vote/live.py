"""The components and events of the page on which a voter chats with two models."""

import logging
from collections.abc import AsyncIterator, Callable
from typing import Any

import gradio as gr

from arena.errors import ArenaError, StorageError
from arena.folder import Folder
from arena.render.markdown import Renderer
from arena.voting.live.sessions import Chats
from arena.voting.votes import Screen
from arena.web.vote import screens
from arena.web.vote.components import (
    EVENT,
    NOT_LOADED,
    NOT_SAVED,
    NOT_UNDONE,
    QUIET,
    Handler,
    Notes,
    choice_buttons,
    html,
    meaning,
)

log = logging.getLogger(__name__)

_NOT_SENT = "That could not be saved just now. Please send it again in a moment."

Outputs = tuple[Any, Any, Any, Any]
"""The token, the stage, the status line and the prompt box."""


def add_live_page(page: gr.Blocks, folder: Folder) -> None:
    handlers = _Handlers(folder)
    token = gr.Textbox(visible=False)
    stage = html("arena-stage")
    notes = Notes(folder.config.feedback)
    with gr.Column(elem_id="arena-dock"):
        status = html("arena-status")
        buttons = choice_buttons("New battle")
        again = gr.Button("New battle", elem_id="arena-next")
        with gr.Row(elem_id="arena-composer"):
            box = gr.Textbox(
                label="Your prompt",
                show_label=False,
                placeholder="Ask both models",
                max_lines=6,
                container=False,
                elem_id="arena-box",
            )
            send = gr.Button("Send", elem_id="arena-send", scale=0, min_width=0)
            stop = gr.Button("Stop", elem_id="arena-stop", scale=0, min_width=0)
    outputs = [token, stage, status, box]
    stream: dict[str, Any] = {**QUIET, "concurrency_limit": None}
    gr.on([page.load, again.click], handlers.show, None, outputs, api_name="live_show", **stream)
    sent = [box.submit, send.click]
    gr.on(sent, handlers.send, [token, box], outputs, api_name="live_send", **stream)
    stop.click(handlers.stop, api_name="live_stop", **EVENT)
    notes.wire(buttons, handlers.voting, handlers.undo, outputs, "live_")


class _Handlers:
    def __init__(self, folder: Folder) -> None:
        self._chats = Chats(folder)
        self._question = folder.config.question
        self._quota = folder.config.study.quota
        self._feedback = folder.config.feedback
        self._markdown = Renderer()

    async def show(self, request: gr.Request) -> AsyncIterator[Outputs]:
        async for outputs in self._stream(request, self._chats.watch, NOT_LOADED):
            yield outputs

    async def send(self, token: str, prompt: str, request: gr.Request) -> AsyncIterator[Outputs]:
        def sending(voter: str) -> AsyncIterator[Screen]:
            return self._chats.send(voter, token, prompt)

        async for outputs in self._stream(request, sending, _NOT_SENT, prompt):
            yield outputs

    async def stop(self, request: gr.Request) -> None:
        self._chats.stop(request.state.voter)

    def voting(self, button: str) -> Handler:
        async def vote(token: str, request: gr.Request, form: str = "") -> Outputs:
            try:
                said = meaning(button, form, self._feedback)
            except ArenaError as error:
                return gr.skip(), gr.skip(), screens.notice(str(error)), gr.skip()

            def once(voter: str) -> AsyncIterator[Screen]:
                return self._chats.vote(voter, token, *said)

            (outputs,) = [outputs async for outputs in self._stream(request, once, NOT_SAVED)]
            return outputs

        return vote

    async def undo(self, token: str, request: gr.Request) -> Outputs:
        def once(voter: str) -> AsyncIterator[Screen]:
            return self._chats.undo(voter, token)

        (outputs,) = [each async for each in self._stream(request, once, NOT_UNDONE, undo=token)]
        return outputs

    async def _stream(
        self,
        request: gr.Request,
        act: Callable[[str], AsyncIterator[Screen]],
        failure: str,
        draft: str | None = None,
        undo: str = "",
    ) -> AsyncIterator[Outputs]:
        if not request.state.voter:
            yield gr.skip(), gr.skip(), screens.notice(screens.NO_COOKIE), gr.skip()
            return
        if request.state.too_fast:
            yield gr.skip(), gr.skip(), screens.notice(request.state.too_fast, undo=undo), gr.skip()
            return
        try:
            async for screen in act(request.state.voter):
                stage = screens.live_stage(screen, self._question, self._markdown)
                yield screen.token, stage, screens.status(screen, self._quota), _box(screen.draft)
        except StorageError as error:
            log.error("%s", error)
            yield gr.skip(), gr.skip(), screens.notice(failure, undo=undo), _box(draft)


def _box(draft: str | None) -> Any:
    return gr.skip() if draft is None else draft
