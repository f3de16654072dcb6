"""HTTP requests to a chat completions endpoint: the event stream parser, and the errors."""

import json
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2

from arena.domain import Reply
from arena.errors import ArenaError
from arena.llm.reasoning import ReasoningSplitter
from arena.llm.secrets import Cleaner

FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0
LONGEST_ANSWER = 100_000
LONGEST_REASONING = 1_000_000
_LONGEST_LINE = 4_000_000
_CUT_OFF = ("length", "max_tokens", "model_length")
_ABOUT_THE_REQUEST = (400, 413, 422)
_CONNECT_SECONDS = 10


class CallError(ArenaError):
    """A failed request. ``status`` is ``failed`` if only this answer is lost, else ``down``."""

    def __init__(
        self, message: str, *, status: str = "failed", retryable: bool = False, **details: Any
    ) -> None:
        super().__init__(message, **details)
        self.status, self.retryable = status, retryable

    def wait(self, retries_made: int) -> float:
        """Seconds until the next attempt. Jitter spreads out calls that were refused together."""
        backoff = FIRST_WAIT * 2.0**retries_made * random.uniform(0.75, 1)
        asked = self.values.get("retry_after")
        return min(backoff if asked is None else asked, LONGEST_WAIT)


class Transport:
    """An HTTP client for any number of endpoints."""

    def __init__(self) -> None:
        self._http = httpx2.AsyncClient(
            # No connection is kept alive: llama-server drops some just as they are used again.
            headers={"User-Agent": "pairwise-arena", "Connection": "close"},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=1000),
            follow_redirects=False,  # or prompts could go to a host that nobody configured
        )

    async def post(self, base_url: str, key: str, body: dict[str, Any], stream: "Stream") -> None:
        """Make one request, and feed what comes back to ``stream``."""
        url = f"{base_url.rstrip('/')}/chat/completions"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            async with self._http.stream("POST", url, json=body, headers=headers) as response:
                if not response.is_success:
                    await response.aread()
                    raise http_error(response.status_code, response.text, response.headers)
                async for data in response.aiter_bytes():
                    stream.feed(data)
                    if stream.done:
                        break
        except CallError:
            raise
        except Exception as error:  # the TLS layer's errors are not all wrapped
            if stream.finish is None:
                text = f"the connection failed: {str(error) or type(error).__name__}"
                raise CallError(text, code="no_connection", status="down", retryable=True) from None

    async def aclose(self) -> None:
        await self._http.aclose()


def http_error(code: int, text: str, headers: Mapping[str, str]) -> CallError:
    body: object = text.strip()
    with suppress(ValueError):
        body = json.loads(text)
    complaint, ours = _message(_as_dict(body).get("error", body)), code in _ABOUT_THE_REQUEST
    return CallError(
        f"HTTP {code}: {complaint}".rstrip(": "),
        code="bad_request" if ours else "http_error",
        status="failed" if ours else "down",
        retryable=_is_retryable(code),
        complaint=complaint,
        http_status=code,
        retry_after=_seconds(headers.get("retry-after", "").strip()),
    )


def _stream_error(body: object) -> CallError:
    message, code = f"error inside the stream: {_message(body)}", _as_dict(body).get("code")
    retryable = isinstance(code, int) and _is_retryable(code)
    return CallError(message, code="stream_error", retryable=retryable)


def _is_retryable(code: int) -> bool:
    return code in (408, 429) or code >= 500


def _message(body: object) -> str:
    if isinstance(body, dict) and isinstance(body.get("message"), str):
        details = (str(body[name]) for name in ("message", "param", "metadata") if body.get(name))
        return " | ".join(details)
    return str(body or "")


def _seconds(header: str) -> float | None:
    try:
        date = parsedate_tz(header)
        return max(0.0, mktime_tz(date) - time.time() if date else float(header))
    except (ValueError, OverflowError):
        return None


class Stream:
    """Parses server-sent events into a reply, with the error lines that break that standard."""

    def __init__(self, reply: Reply, key: str, began: float) -> None:
        self.done = False
        self.finish: str | None = None
        self.usage: tuple[int, int] | None = None
        self.served_by: dict[str, str] = {}
        self._reply, self._began = reply, began
        self._content, self._reasoning = Cleaner(key), Cleaner(key)
        self._splitter = ReasoningSplitter(reply)
        self._unread = b""
        self._any_event = False

    def feed(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).replace(b"\r", b"\n").split(b"\n")
        for line in lines:
            if line and not self.done:
                self._line(line)
        if len(self._unread) > _LONGEST_LINE:
            raise CallError("the server sent a line without end", code="line_too_long")

    def final_status(self) -> str:
        """The status of an answer whose stream has ended."""
        self.feed(b"\n")
        if not self._any_event:
            raise CallError("the server sent no stream of events; check base_url", code="no_stream")
        if self.finish is None:
            raise CallError(
                "the stream ended without a finish_reason", code="unfinished_stream", retryable=True
            )
        if self.finish in ("content_filter", "error", "abort"):
            raise CallError(f"the server ended the answer with '{self.finish}'", code="aborted")
        cut_off = self.finish in _CUT_OFF
        self.flush(complete=not cut_off)
        if self._reply.text:
            return "truncated" if cut_off else "complete"
        if cut_off:
            raise CallError(
                "the whole budget went on reasoning; raise max_tokens", code="only_reasoning"
            )
        raise CallError("the answer was empty", code="empty_answer")

    def flush(self, complete: bool = False) -> None:
        self._splitter.feed(self._content.flush())
        self._splitter.flush(complete)
        self._reply.reasoning += self._reasoning.flush()
        self._track_length()

    def _line(self, line: bytes) -> None:
        name, _, data = line.decode(errors="replace").lstrip("\ufeff").partition(":")
        if line.startswith(b'{"error"'):
            name, data = "data", f"{name}:{data}"
        if name not in ("data", "error") or not (data := data.strip()):
            return
        self._any_event = True
        if data == "[DONE]":
            self.done = True
            return
        try:
            event = json.loads(data)
        except ValueError:
            raise _stream_error(data) from None
        if name == "error" or _as_dict(event).get("object") == "error":
            raise _stream_error(event)
        self._event(_as_dict(event))

    def _event(self, event: dict[str, Any]) -> None:
        for name in ("provider", "model"):
            if isinstance(value := event.get(name), str) and value:
                self.served_by[name] = value
        if usage := _as_dict(event.get("usage")):
            spent = usage.get("prompt_tokens", -1), usage.get("completion_tokens", -1)
            if all(isinstance(n, int) and 0 <= n < 10**9 for n in spent) and any(spent):
                self.usage = spent
        choices = event.get("choices")
        choice = _as_dict(choices[0]) if choices and isinstance(choices, list) else {}
        if error := event.get("error") or choice.get("error"):
            raise _stream_error(error)
        if finish := choice.get("finish_reason"):
            self.finish = str(finish)
        delta = _as_dict(choice.get("delta"))
        if thought := _text(delta.get("reasoning_content") or delta.get("reasoning")):
            self._reply.reasoning += self._reasoning.feed(thought)
        if content := _text(delta.get("content") or delta.get("refusal")):
            self._splitter.feed(self._content.feed(content))
        self._track_length()

    def _track_length(self) -> None:
        reply = self._reply
        if reply.text and reply.first_seconds is None:
            reply.first_seconds = time.monotonic() - self._began
        if len(reply.text) > LONGEST_ANSWER or len(reply.reasoning) > LONGEST_REASONING:
            reply.text = reply.text[:LONGEST_ANSWER]
            self.finish, self.done = "length", True


def _as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    """Content is text, or a list of typed parts."""
    if isinstance(value, list):
        return "".join(_text(_as_dict(part).get("text")) for part in value)
    return value if isinstance(value, str) else ""
