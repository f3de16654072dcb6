"""The outermost middleware: the checks that every request passes, and the answer to a refusal."""

import logging
import time
from collections.abc import Callable

from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.config import Guards
from arena.errors import StorageError
from arena.rate_limits import RejectionLog
from arena.web.api.problems import refusal_problem
from arena.web.middleware.origins import Origins, refuse_other_sites
from arena.web.middleware.rate_limits import HttpRefusal
from arena.words import Catalogue

MOST_HEAD_BYTES = 64_000
API = "/api/v1"
UPLOAD_TOKEN = "files"
"""In an upload's address: the form's token, which is checked before the body is read."""

_SECURITY_HEADERS = (
    (b"x-frame-options", b"DENY"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
)

log = logging.getLogger(__name__)


class RequestGuard:
    def __init__(
        self, app: ASGIApp, rules: Guards, rejections: RejectionLog, words: Catalogue
    ) -> None:
        self._app, self._rejections, self._words = app, rejections, words
        self._origins = Origins(rules.proxies, rules.hosts)
        self._most_bytes = rules.request_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await self._admit(scope, receive, _with_security_headers(scope, send))

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            headers = _headers(scope)
            host = self._origins.resolve(scope, headers)
            refuse_other_sites(scope["method"], headers, host)
            kept = [header for header in scope["headers"] if header[0] != b"host"]
            scope["headers"] = [(b"host", host), *kept]
            if not is_upload(scope):
                body = await self._body(headers.get(b"content-length", b""), receive)
                receive = _replaying(body, receive)
            await self._app(scope, receive, send)
        except ClientDisconnect:
            pass
        except HttpRefusal as refusal:
            self._rejections.add(refusal.reason)
            await self._response(scope, refusal)(scope, receive, send)
        except StorageError as error:
            log.error("%s", error)
            failure = HttpRefusal(503, "", "failure.database")
            await self._response(scope, failure)(scope, receive, send)

    def _response(self, scope: Scope, refusal: HttpRefusal) -> Response:
        return (
            refusal_problem(refusal) if is_for_api(scope) else refusal.response(scope, self._words)
        )

    async def _body(self, declared: bytes, receive: Receive) -> bytes:
        """The whole body, before anything acts on a part. A chunked one declares no length."""
        receive = limited(receive, declared, self._most_bytes, self._too_large)
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body += message.get("body", b"")
            more = message.get("more_body", False)
        return bytes(body)

    def _too_large(self) -> HttpRefusal:
        return HttpRefusal(413, "too large", "request.too_large", limit=self._most_bytes)


def is_upload(scope: Scope) -> bool:
    """Whether the body is left to the operator's page, which first checks who is sending it."""
    is_form = scope["method"] == "POST" and route_path(scope) == "/operator"
    return is_form and UPLOAD_TOKEN in QueryParams(scope["query_string"])


def limited(
    receive: Receive, declared: bytes, most_bytes: int, too_large: Callable[[], Exception]
) -> Receive:
    """A ``receive`` that fails past ``most_bytes``. A declared length past it fails at once."""
    if declared.isdigit() and (len(declared) > 18 or int(declared) > most_bytes):
        raise too_large()
    size = 0

    async def receiving() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > most_bytes:
            raise too_large()
        return message

    return receiving


def _replaying(body: bytes, receive: Receive) -> Receive:
    """A ``receive`` that gives ``body`` in one message, and then waits for the visitor to leave."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receiving() -> Message:
        return unread.pop() if unread else await receive()

    return receiving


def route_path(scope: Scope) -> str:
    """The path without the sub-path under which the site is served."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path


def is_for_api(scope: Scope) -> bool:
    return f"{route_path(scope)}/".startswith(f"{API}/")


def _headers(scope: Scope) -> dict[bytes, bytes]:
    headers: dict[bytes, bytes] = {}
    size = len(scope["path"]) + len(scope["query_string"])
    for name, value in scope["headers"]:
        size += len(name) + len(value)
        if size > MOST_HEAD_BYTES:
            raise HttpRefusal(431, "too large", "request.too_long")
        headers[name] = headers[name] + b"," + value if name in headers else value
    return headers


def _with_security_headers(scope: Scope, send: Send) -> Send:
    began = time.perf_counter()

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            own = dict(headers := message.get("headers", ()))
            message["headers"] = [
                *headers,
                *(each for each in _SECURITY_HEADERS if each[0] not in own),
            ]
            if log.isEnabledFor(logging.DEBUG):
                _log_request(scope, message["status"], time.perf_counter() - began)
        await send(message)

    return sending


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    # Never the query, nor a path that no route took: either could be a mangled personal link.
    what = f"{scope['method']} {scope['path']}" if status < 300 else "A request"
    log.debug("%s: %d in %.0f ms", what, status, 1000 * seconds)
