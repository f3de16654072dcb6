"""The components and events of the page that deals stored responses."""

import logging
from collections.abc import Callable
from typing import Any

import gradio as gr
from gradio.block_function import BlockFunction

from arena.errors import ArenaError, StorageError
from arena.folder import Folder
from arena.render.markdown import Renderer
from arena.voting.pool import PoolVoting
from arena.voting.votes import Screen
from arena.web.vote import screens
from arena.web.vote.components import (
    EVENT,
    NOT_LOADED,
    NOT_SAVED,
    NOT_UNDONE,
    Handler,
    Notes,
    choice_buttons,
    html,
    meaning,
)

log = logging.getLogger(__name__)

Outputs = tuple[Any, Any, Any]
"""The token, the stage and the status line."""


def add_pool_page(page: gr.Blocks, folder: Folder) -> None:
    handlers = _Handlers(folder)
    token = gr.Textbox(visible=False)
    stage = html("arena-stage")
    notes = Notes(folder.config.feedback)
    with gr.Column(elem_id="arena-dock"):
        status = html("arena-status")
        buttons = choice_buttons("Skip")
        following = gr.Button("Next pair", elem_id="arena-next")
    outputs = [token, stage, status]
    gr.on([page.load, following.click], handlers.show, None, outputs, api_name="show", **EVENT)
    notes.wire(buttons, handlers.voting, handlers.undo, outputs)


def pool_events(site: gr.Blocks) -> list[BlockFunction]:
    """The events whose handlers are in this module."""
    return [event for event in site.fns.values() if getattr(event.fn, "__module__", "") == __name__]


class _Handlers:
    def __init__(self, folder: Folder) -> None:
        self._db = folder.db
        self._booth = PoolVoting(folder)
        self._question = folder.config.question
        self._quota = folder.config.study.quota
        self._feedback = folder.config.feedback
        self._markdown = Renderer()

    async def show(self, request: gr.Request) -> Outputs:
        return await self._answer(request, self._booth.show, NOT_LOADED)

    def voting(self, button: str) -> Handler:
        async def vote(token: str, request: gr.Request, form: str = "") -> Outputs:
            try:
                said = meaning(button, form, self._feedback)
            except ArenaError as error:
                return gr.skip(), gr.skip(), screens.notice(str(error))
            return await self._answer(
                request, lambda v: self._booth.vote(v, token, *said), NOT_SAVED
            )

        return vote

    async def undo(self, token: str, request: gr.Request) -> Outputs:
        return await self._answer(request, lambda v: self._booth.undo(v, token), NOT_UNDONE, token)

    async def _answer(
        self, request: gr.Request, act: Callable[[str], Screen], failure: str, undo: str = ""
    ) -> Outputs:
        if not request.state.voter:
            return gr.skip(), gr.skip(), screens.notice(screens.NO_COOKIE)
        if request.state.too_fast:
            return gr.skip(), gr.skip(), screens.notice(request.state.too_fast, undo=undo)
        try:
            screen = await self._db.write_async(lambda: act(request.state.voter))
        except StorageError as error:
            log.error("%s", error)
            return gr.skip(), gr.skip(), screens.notice(failure, undo=undo)
        stage = screens.stage(screen, self._question, self._markdown)
        return screen.token, stage, screens.status(screen, self._quota)
