"""The only place that imports the openai SDK."""

import json
import random
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import openai

from arena.domain import Reply
from arena.llm.reasoning import Splitter
from arena.llm.secrets import Cleaner

FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0
_ABOUT_THE_REQUEST = (400, 413, 422)


class CallError(Exception):
    """``status`` is ``failed`` when only this answer is lost, and ``down`` when any would be."""

    def __init__(self, status: str, message: str, *, passing: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.passing = passing
        self.retry_after: float | None = None
        self.bad_request = False

    def wait(self, retries_made: int) -> float:
        """Seconds until the next attempt. Jitter parts calls that were refused together."""
        backoff = FIRST_WAIT * 2.0**retries_made * random.uniform(0.75, 1)
        return min(backoff if self.retry_after is None else self.retry_after, LONGEST_WAIT)


def refusal(code: int, body: object, headers: Mapping[str, str]) -> CallError:
    status = "failed" if code in _ABOUT_THE_REQUEST else "down"
    error = CallError(status, f"HTTP {code}: {_message(body)}".rstrip(": "), passing=_passes(code))
    error.retry_after = _seconds(headers.get("retry-after", "").strip())
    error.bad_request = status == "failed"
    return error


def stream_error(body: object) -> CallError:
    code = body.get("code") if isinstance(body, dict) else None
    passing = isinstance(code, int) and _passes(code)
    return CallError("failed", f"error inside the stream: {_message(body)}", passing=passing)


def _passes(code: int) -> bool:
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


LONGEST_ANSWER = 100_000
LONGEST_REASONING = 1_000_000
_LONGEST_LINE = 4_000_000
_CUT_OFF = ("length", "max_tokens", "model_length")


class Stream:
    """The events are parsed here because the SDK builds a pydantic model of every token."""

    def __init__(self, reply: Reply, key: str, began: float) -> None:
        self.done = False
        self.finish: str | None = None
        self.usage: tuple[int, int] | None = None
        self.served_by: dict[str, str] = {}
        self._reply, self._began = reply, began
        self._content, self._reasoning = Cleaner(key), Cleaner(key)
        self._splitter = Splitter(reply)
        self._unread = b""
        self._any_event = False

    def feed(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).replace(b"\r", b"\n").split(b"\n")
        for line in lines:
            if line and not self.done:
                self._line(line)
        if len(self._unread) > _LONGEST_LINE:
            raise CallError("failed", "the server sent a line without end")

    def conclude(self) -> str:
        """The status of an answer whose stream has ended."""
        self.feed(b"\n")
        if not self._any_event:
            raise CallError("failed", "the server sent no stream of events; check base_url")
        if self.finish is None:
            raise CallError("failed", "the stream ended without a finish_reason", passing=True)
        if self.finish in ("content_filter", "error", "abort"):
            raise CallError("failed", f"the server ended the answer with '{self.finish}'")
        cut_off = self.finish in _CUT_OFF
        self.flush(complete=not cut_off)
        if self._reply.text:
            return "truncated" if cut_off else "complete"
        if cut_off:
            raise CallError("failed", "the whole budget went on reasoning; raise max_tokens")
        raise CallError("failed", "the answer was empty")

    def flush(self, complete: bool = False) -> None:
        self._splitter.feed(self._content.flush())
        self._splitter.flush(complete)
        self._reply.reasoning += self._reasoning.flush()
        self._note_growth()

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
            raise stream_error(data) from None
        if name == "error" or _table(event).get("object") == "error":
            raise stream_error(event)
        self._event(_table(event))

    def _event(self, event: dict[str, Any]) -> None:
        for name in ("provider", "model"):
            if isinstance(value := event.get(name), str) and value:
                self.served_by[name] = value
        if usage := _table(event.get("usage")):
            spent = usage.get("prompt_tokens", -1), usage.get("completion_tokens", -1)
            if all(isinstance(n, int) and 0 <= n < 10**9 for n in spent) and any(spent):
                self.usage = spent
        choices = event.get("choices")
        choice = _table(choices[0]) if choices and isinstance(choices, list) else {}
        if error := event.get("error") or choice.get("error"):
            raise stream_error(error)
        if finish := choice.get("finish_reason"):
            self.finish = str(finish)
        delta = _table(choice.get("delta"))
        if thought := _text(delta.get("reasoning_content") or delta.get("reasoning")):
            self._reply.reasoning += self._reasoning.feed(thought)
        if content := _text(delta.get("content") or delta.get("refusal")):
            self._splitter.feed(self._content.feed(content))
        self._note_growth()

    def _note_growth(self) -> None:
        reply = self._reply
        if reply.text and reply.first_seconds is None:
            reply.first_seconds = time.monotonic() - self._began
        if len(reply.text) > LONGEST_ANSWER or len(reply.reasoning) > LONGEST_REASONING:
            reply.text = reply.text[:LONGEST_ANSWER]
            self.finish, self.done = "length", True


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    """Content is text, or a list of typed parts."""
    if isinstance(value, list):
        return "".join(_text(_table(part).get("text")) for part in value)
    return value if isinstance(value, str) else ""


_CONNECT_SECONDS = 10


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The SDK's own would carry ``OPENAI_*`` variables to every host.

        No connection is kept alive: llama-server drops some just as they are used again.
        """
        return {
            "Content-Type": "application/json",
            "User-Agent": "pairwise-arena",
            "Connection": "close",
        }


class Transport:
    def __init__(self) -> None:
        # A redirect would send prompts to a host that nobody configured.
        self._http = openai.DefaultAsyncHttpxClient(follow_redirects=False)
        self._clients: dict[str, _Client] = {}

    async def post(self, base_url: str, key: str, body: dict[str, Any], stream: Stream) -> None:
        """Make one request, and feed what comes back to ``stream``."""
        request = self._client(base_url).chat.completions.with_streaming_response.create(
            model=body["model"],
            messages=[],
            stream=True,
            extra_body=body,
            extra_headers={"Authorization": f"Bearer {key}" if key else openai.Omit()},
        )
        try:
            async with request as response:
                async for data in response.iter_bytes():
                    stream.feed(data)
                    if stream.done:
                        break
        except openai.APIStatusError as error:
            raise refusal(error.status_code, error.body, error.response.headers) from None
        except CallError:
            raise
        except Exception as error:  # in mid-stream the SDK lets its HTTP library's errors through
            if stream.finish is None:
                cause = error.__cause__ or error
                message = f"the connection failed: {str(cause) or type(cause).__name__}"
                raise CallError("down", message, passing=True) from None

    async def aclose(self) -> None:
        await self._http.aclose()

    def _client(self, base_url: str) -> _Client:
        if base_url not in self._clients:
            self._clients[base_url] = _Client(
                base_url=base_url,
                api_key="unused",
                max_retries=0,
                timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
                http_client=self._http,
            )
        return self._clients[base_url]
