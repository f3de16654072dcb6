"""What may reach Gradio: the routes that the page needs, and well-formed events at a fair pace."""

import inspect
import json
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlencode

import gradio as gr
from fastapi import Request
from fastapi.responses import JSONResponse
from gradio.block_function import BlockFunction
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.config import Guards
from arena.web.middleware.rate_limits import MINUTE, RateLimiter, Refused, RejectionLog, try_again
from arena.web.middleware.requests import replaying, route_path

_RUN, _JOIN, _STREAM = "/gradio_api/run/", "/gradio_api/queue/join", "/gradio_api/queue/data"
_FILES = re.compile(
    r"/(config|theme\.css|robots\.txt|gradio_api/app_id|assets(/[\w-][\w.-]{0,200}){1,4})", re.ASCII
)
# The manifest lies outside any sub-path, as does the icon that a browser seeks when told of none.
_MANIFEST = b'<link rel="manifest" href="/manifest.json" />'
_NO_ICON = b'<link rel="icon" href="data:," />'.ljust(len(_MANIFEST))
_PAGE_LOADS = 200
"""Requests a minute for opening pages, however low the allowances are set."""
_SLACK = 5
"""Past this many times their allowances, a voter is not worth a rendered answer."""


class _Event(BaseModel):
    """All that Gradio is told. Every input of the pages is a text box."""

    model_config = ConfigDict(strict=True)
    data: list[str | None]
    fn_index: int | None = None
    session_hash: str | None = Field(default=None, max_length=64)


class Events:
    """Wraps Gradio's app. A handler finds in ``request.state.too_fast`` why it must not act."""

    def __init__(self, app: ASGIApp, site: gr.Blocks, rules: Guards, tally: RejectionLog) -> None:
        self._app, self._site, self._tally = app, site, tally
        self._pages = {f"/{path}" for path in site.config["page"]}
        self._named = {event.api_name: event for event in site.fns.values()}
        votes, prompts = rules.votes_per_minute, rules.prompts_per_minute
        self._votes, self._prompts = RateLimiter(votes, MINUTE), RateLimiter(prompts, MINUTE)
        self._requests = RateLimiter(_SLACK * (votes + prompts) + _PAGE_LOADS, MINUTE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        method, path = scope["method"], route_path(scope)
        # Gradio acts on some parameters, such as deep_link, and the page needs none.
        query, scope = scope["query_string"], {**scope, "query_string": b""}
        if method == "POST" and (path.startswith(_RUN) or path == _JOIN):
            receive = replaying(self._event(scope, path, (await receive())["body"]), receive)
        elif method == "GET" and path == _STREAM:
            scope["query_string"] = self._own_stream(scope, query)
        elif method in ("GET", "HEAD") and path in self._pages:
            scope["headers"] = [h for h in scope["headers"] if h[0] != b"accept-encoding"]
            send = _without_manifest(send)
        elif not (method == "GET" and _FILES.fullmatch(path)):
            raise _not_found()
        await self._app(scope, receive, send)

    def _event(self, scope: Scope, path: str, body: bytes) -> bytes:
        self._requests.require_of_visitor(scope, "requests")
        if not Headers(scope=scope).get("content-type", "").startswith("application/json"):
            raise Refused(415, "malformed", "Send an event as application/json.")
        try:
            sent = _Event.model_validate_json(body)
        except ValidationError:
            raise _malformed() from None
        if sent.fn_index is None:
            event = self._named.get(path.removeprefix(_RUN))
        else:
            event = self._site.fns.get(sent.fn_index)
        if event is None or event.queue != (path == _JOIN):
            raise _not_found()
        if path.removeprefix(_RUN) not in (_JOIN, "predict", event.api_name):
            raise _not_found()
        if len(sent.data) < len(event.inputs) or (event.queue and not sent.session_hash):
            raise _malformed()
        del sent.data[len(event.inputs) :]
        # Gradio keeps a copy of the page for each session, and only a stream needs one per tab.
        sent.session_hash = _session(scope, sent.session_hash if event.queue else "")
        scope["state"]["too_fast"] = self._too_fast(scope["state"]["voter"], event)
        return sent.model_dump_json().encode()

    def _too_fast(self, voter: str | None, event: BlockFunction) -> str:
        if not (voter and event.inputs):  # without a token, an event only shows or stops
            return ""
        allowance, what = (self._prompts, "prompts") if event.queue else (self._votes, "votes")
        if not (wait := allowance.take(voter)):
            return ""
        self._tally.add(f"too many {what}")
        outcome = "that one was not sent" if event.queue else "that click was not counted"
        return f"Your {what} are coming very fast, so {outcome}. {try_again(wait)}"

    def _own_stream(self, scope: Scope, query: bytes) -> bytes:
        self._requests.require_of_visitor(scope, "requests")
        session = _session(scope, dict(parse_qsl(query.decode("latin-1"))).get("session_hash"))
        if session not in self._site._queue.pending_messages_per_session:
            raise _not_found()  # Gradio would begin to answer, and then fail with a traceback
        return urlencode({"session_hash": session}).encode()


def _session(scope: Scope, chosen: str | None) -> str:
    """A browser chooses its session's name, so each voter gets names of their own."""
    state = scope["state"]
    return f"{state['voter'] if state['returning'] else 'nobody'}-{chosen}"


def _without_manifest(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if "body" in message:
            message["body"] = message["body"].replace(_MANIFEST, _NO_ICON)
        await send(message)

    return sending


def _not_found() -> Refused:
    return Refused(404, "no such route", "There is nothing at this address.")


def _malformed() -> Refused:
    return Refused(400, "malformed", "That is not an event of this page. Please reload the page.")


class Shortcut:
    """Goes inside ``Events``, which lets only well-formed events through.

    Each handler is a coroutine function with a ``request`` parameter.
    """

    def __init__(self, app: ASGIApp, events: Iterable[BlockFunction]) -> None:
        self._app = app
        self._handlers = {
            key: (event.fn, list(inspect.signature(event.fn).parameters).index("request"))
            for event in events
            for key in (event._id, event.api_name)
            if event.fn
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        body = (await receive())["body"]
        sent = json.loads(body)
        key = scope["path"].rpartition("/")[2] if sent["fn_index"] is None else sent["fn_index"]
        if key not in self._handlers:
            await self._app(scope, replaying(body, receive), send)
            return
        handler, place = self._handlers[key]
        sent["data"].insert(place, gr.Request(Request(scope)))
        answer = {"data": await handler(*sent["data"]), "is_generating": False}
        await JSONResponse(answer | {"changed_state_ids": []})(scope, receive, send)
