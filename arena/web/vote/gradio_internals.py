"""All the Python that relies on Gradio's undocumented behaviour. The script has the same name.

Gradio is reached only through allow-lists of routes, headers and event fields, and enforces no
rule of voting. So a release that changes one of these can break the page, but cannot open it up.
Each point has a test in ``test_gradio_internals.py``, as do the selectors that open ``vote.css``.
"""

import inspect
import re
import warnings
from collections.abc import Callable, Collection
from typing import Any

import gradio as gr
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.rate_limits import RateLimiter
from arena.web.middleware.rate_limits import HttpRefusal, limit_visitor, no_such_route, sends_json
from arena.web.middleware.requests import route_path
from arena.words import Catalogue

LimiterOf = Callable[[object], RateLimiter]
"""The rate limiter for an event's name."""

_RUN = "/gradio_api/run/"
_FILES = re.compile(
    r"/(config|theme\.css|robots\.txt|gradio_api/app_id|assets(/[\w-][\w.-]{0,200}){1,4})", re.ASCII
)
# The manifest lies outside any sub-path, as does the icon that a browser seeks when told of none.
# The script would resize a frame, and the page is never in one.
_REPLACED = (
    (b'<link rel="manifest" href="/manifest.json" />', b'<link rel="icon" href="data:," />'),
    (b"document.head.appendChild(script);", b""),
)
# Gradio would believe a proxy's headers from anybody, and let any Origin read the answer.
_HEADERS = frozenset(
    b"host accept accept-encoding content-type if-modified-since if-none-match range".split()
)


def mount(
    app: FastAPI, site: gr.Blocks, limiter: LimiterOf, words: Catalogue, **options: Any
) -> None:
    """Mount ``site`` at the root, behind a ``GradioGuard``. The ``options`` are Gradio's."""
    warnings.filterwarnings("ignore", "SSR mode is not supported")  # it is off already
    # Gradio gets a host of its own, so that whatever it adds to that is behind the guard too.
    host = gr.mount_gradio_app(FastAPI(openapi_url=None), site, path="/", **options)
    # Its lifespan is not run. That starts the queue, which no event uses and nothing would stop.
    app.mount("/", GradioGuard(host, site, limiter, words))


class GradioEvent(BaseModel):
    """The fields of an event that are read. Every input of the pages is a text box."""

    model_config = ConfigDict(strict=True)
    data: list[str | None]
    fn_index: int | None = None


class GradioGuard:
    """Middleware that lets through only the pages, their files and well-formed events.

    Events are answered here, in Gradio's format. Its dispatcher would add over half to the cost of
    a vote, and load matplotlib while the first visitor waits. Each handler is a coroutine that
    takes ``request`` and returns a list.
    """

    def __init__(self, app: ASGIApp, site: gr.Blocks, limiter: LimiterOf, words: Catalogue) -> None:
        self._app, self.site, self._limiter = app, site, limiter
        self._replaced = (*_REPLACED, *_language_edits(words))
        self._pages = {f"/{path}" for path in site.config["page"]}
        self._named: dict[object, Any] = {event.api_name: event for event in site.fns.values()}
        self._request_place: dict[object, int] = {
            name: list(inspect.signature(event.fn).parameters).index("request")
            for name, event in self._named.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        method, path = scope["method"], route_path(scope)
        headers = [header for header in scope["headers"] if header[0] in _HEADERS]
        # Gradio acts on some parameters, such as deep_link, and the page needs none.
        scope, app = {**scope, "query_string": b"", "headers": headers}, self._app
        if method == "POST" and path.startswith(_RUN):
            event, sent = self._checked_event(scope, path, (await receive())["body"])
            place, request = self._request_place[event.api_name], gr.Request(Request(scope))
            data = await event.fn(*sent.data[:place], request, *sent.data[place:])
            app = JSONResponse({"data": data, "is_generating": False, "changed_state_ids": []})
        elif method in ("GET", "HEAD") and path in self._pages:
            scope["headers"] = [h for h in scope["headers"] if h[0] != b"accept-encoding"]
            send = _edited(send, self._replaced)
        elif not (method == "GET" and _FILES.fullmatch(path)):
            raise no_such_route()
        await app(scope, receive, send)

    def _checked_event(self, scope: Scope, path: str, body: bytes) -> tuple[Any, GradioEvent]:
        if not sends_json(scope):
            raise HttpRefusal(415, "malformed", "request.not_json")
        try:
            sent = GradioEvent.model_validate_json(body)
        except ValidationError:
            raise _malformed() from None
        name = path.removeprefix(_RUN)
        event = self._named.get(name) if sent.fn_index is None else self.site.fns.get(sent.fn_index)
        if event is None or name not in ("predict", event.api_name):
            raise no_such_route()
        limit_visitor(self._limiter(event.api_name), scope, "requests")
        # A handler's arguments after ``request`` have defaults.
        if len(sent.data) < self._request_place[event.api_name]:
            raise _malformed()
        del sent.data[len(event.inputs) :]
        return event, sent


def _language_edits(words: Catalogue) -> list[tuple[bytes, bytes]]:
    """Mark the page with its language, and leave Gradio's spinner without a word of its own.

    Gradio's script sets ``lang`` to the browser's, and ours puts ``data-language`` back.
    """
    language = words.language
    tag = f'<html lang="{language}" dir="{words.direction}" data-language="{language}"'
    edits = [(b'<html\n\tlang="en"', tag.encode())]
    if language != "en":
        edits.append((b"</style>", b"p.loading { display: none; }</style>"))
    return edits


def _edited(send: Send, replaced: Collection[tuple[bytes, bytes]]) -> Send:
    """A ``send`` that holds a page back until it is whole, and makes these replacements."""
    held: list[Message] = []

    async def sending(message: Message) -> None:
        held.append(message)
        if message["type"] != "http.response.body" or message.get("more_body"):
            return
        body = b"".join(part.get("body", b"") for part in held)
        for old, new in replaced:
            body = body.replace(old, new, 1)
        start = next(part for part in held if part["type"] == "http.response.start")
        MutableHeaders(scope=start)["content-length"] = str(len(body))
        await send(start)
        await send({"type": "http.response.body", "body": body})

    return sending


def _malformed() -> HttpRefusal:
    return HttpRefusal(400, "malformed", "request.not_an_event")
