"""The chat client: one streamed answer, with retries, a deadline, and its tokens and cost.

A server that refuses ``max_tokens`` is sent ``max_completion_tokens`` from then on. A live call
fails at once if the longest live wait would not outlast a rate limit.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from arena.config.endpoints import Calls, Model
from arena.domain import Message, Reply, estimate_tokens
from arena.errors import ArenaError
from arena.llm.failures import CallError, backoff
from arena.llm.pause import EndpointPause
from arena.llm.proxies import proxy_for
from arena.llm.secrets import Credentials, read_credentials, without_key
from arena.llm.stream import Stream
from arena.llm.transport import Transport
from arena.text import clean_text
from ratings.internal import Note

LONGEST_LIVE_WAIT = 30.0
"""While somebody waits for the answer, a rate limit holds up a call for no longer than this."""
_LONGEST_ERROR = 500


@dataclass
class _Endpoint:
    """What is known of one model at one address, under one key."""

    pause: EndpointPause
    refused: set[str] = field(default_factory=set)
    """The request fields that it does not take."""


class ChatClient:
    """Makes any number of calls at once, on one event loop.

    If ``unattended``, nobody sees an answer before it ends. A rate limit is then waited out at no
    cost in retries or time, and an answer that breaks off is begun again. ``on_pause`` hears a
    model's name, and the seconds that were added to its wait.
    """

    def __init__(
        self,
        calls: Calls,
        *,
        unattended: bool = False,
        on_pause: Callable[[str, float], None] = lambda name, seconds: None,
    ) -> None:
        self._calls, self._unattended, self._on_pause = calls, unattended, on_pause
        self._transport: Transport | None = None
        self._opening = asyncio.Lock()
        self._stop_waiting = asyncio.Event()
        self._endpoints: dict[tuple[str, str], _Endpoint] = {}

    async def ask(self, name: str, model: Model, messages: list[Message], reply: Reply) -> None:
        """Stream an answer into ``reply``, whose status is set last. Raises only if cancelled."""
        call = _Call(name, model, messages, reply, self._endpoint(name, model), self._unattended)
        try:
            status = await call.run(await self._open(), self._calls, partial(self._on_pause, name))
        except asyncio.CancelledError:
            call.end("stopped")
            raise
        except CallError as error:
            call.end(error.status, str(error), error.code, error.values.get("http_status"))
        except ArenaError as error:
            call.end("down", str(error), error.code)
        except Exception as error:  # whoever waits on the reply must always see it end
            call.end("failed", f"{type(error).__name__}: {error}", "unexpected_error")
        else:
            call.end(status)

    def stop_waiting(self) -> None:
        """End as ``stopped`` every call that waits for a rate limit, now or later."""
        self._stop_waiting.set()

    async def aclose(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.aclose()

    async def _open(self) -> Transport:
        async with self._opening:
            if self._transport is None:  # loading certificates would hold up the event loop
                self._transport = await asyncio.to_thread(Transport)
            return self._transport

    def _endpoint(self, name: str, model: Model) -> _Endpoint:
        access = model.model_dump_json(
            include={"base_url", "api_key_env", "headers_env", "query_env"}
        )
        new = _Endpoint(EndpointPause(self._stop_waiting))
        return self._endpoints.setdefault((model.model or name, access), new)


class _Call:
    """One call, with its retries."""

    def __init__(
        self,
        name: str,
        model: Model,
        messages: list[Message],
        reply: Reply,
        endpoint: _Endpoint,
        unattended: bool,
    ) -> None:
        self._name, self._model, self._reply, self._unattended = name, model, reply, unattended
        self._pause, self._refused = endpoint.pause, endpoint.refused
        system = [{"role": "system", "content": model.system}] if model.system else []
        self._messages = [m | {"content": clean_text(m["content"])} for m in system + messages]
        self._began = time.monotonic()
        self._credentials = Credentials()
        self._proxy = proxy_for(model.base_url) if model.base_url else None
        reply.input_tokens = reply.output_tokens = 0

    async def run(
        self, transport: Transport, calls: Calls, on_pause: Callable[[float], None]
    ) -> str:
        self._credentials = read_credentials(self._name, self._model)
        self._began, retries = time.monotonic(), 0
        while True:
            await self._wait_for_endpoint(calls.timeout_seconds)
            try:
                status = await self._before_deadline(transport, calls.timeout_seconds)
            except CallError as error:
                if error.pauses_endpoint:
                    added = self._pause.begin(error)
                    on_pause(0.0 if self._pause.too_long else added)
                    if self._unattended:
                        self._began = time.monotonic()
                        continue
                wait = 0.0 if error.pauses_endpoint else backoff(retries)
                late = time.monotonic() + wait >= self._began + calls.timeout_seconds
                shown = self._reply.first_seconds is not None and not self._unattended
                if not error.retryable or retries == calls.retries or late or shown:
                    raise
                retries += 1
                await asyncio.sleep(wait)
            else:
                self._pause.record_answer()
                return status

    def end(self, status: str, error: str = "", code: str = "", http: int | None = None) -> None:
        reply = self._reply
        reply.seconds = time.monotonic() - self._began
        reply.error = Note(self._redact(error), code=code, http_status=http) if error else None
        if status == "stopped" and not reply.input_tokens:
            reply.input_tokens, reply.estimated = self._estimated_input(), True
        if price := self._model.price:
            reply.cost = price.of(reply.input_tokens, reply.output_tokens)
        reply.status = status

    async def _wait_for_endpoint(self, timeout: float) -> None:
        if not self._unattended:
            await self._pause.wait(self._began + min(timeout, LONGEST_LIVE_WAIT))
            return
        spent = time.monotonic() - self._began
        await self._pause.wait(None)
        self._began = time.monotonic() - spent

    async def _before_deadline(self, transport: Transport, timeout: float) -> str:
        try:
            async with asyncio.timeout(self._began + timeout - time.monotonic()):
                return await self._negotiate(transport)
        except TimeoutError:
            via = f", through {self._proxy}" if self._proxy else ""
            message = f"timed out after {timeout:g} seconds{via}"
            raise CallError(message, code="timeout", status="down") from None

    async def _negotiate(self, transport: Transport) -> str:
        """Send the request, and again without any field that is refused. That uses no retry."""
        body = self._body()
        try:
            return await self._attempt(transport, body)
        except CallError as error:
            if error.code != "bad_request" or not self._record_refused(error, body):
                raise
        return await self._negotiate(transport)

    async def _attempt(self, transport: Transport, body: dict[str, Any]) -> str:
        if self._model.base_url is None:
            raise ArenaError(
                f"Model '{self._name}' has no base_url. Add one to arena.toml.",
                code="no_base_url",
                model=self._name,
            )
        reply = self._reply
        reply.text, reply.reasoning, reply.unopened, reply.first_seconds = "", "", False, None
        stream, abandoned = Stream(reply, self._credentials.secrets, self._began), False
        try:
            await transport.post(self._model.base_url, self._credentials, body, stream)
            return stream.final_status()
        except asyncio.CancelledError:  # stopped or timed out, and charged for all the same
            abandoned = True
            raise
        finally:
            stream.flush()
            if abandoned or stream.usage or stream.finish or reply.text or reply.reasoning:
                self._count_tokens(stream)
            reply.served_by = self._redact(": ".join(stream.served_by.values())) or None

    def _body(self) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self._model.model or self._name}
        if "stream" not in self._refused:
            body["stream"] = True
        if not self._refused & {"stream", "stream_options"}:
            body["stream_options"] = {"include_usage": True}
        body |= self._model.params
        if "max_tokens" in self._refused and "max_tokens" in body:
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))
        return body | {"messages": self._messages}

    def _record_refused(self, error: CallError, sent: dict[str, Any]) -> bool:
        """Record what a server refuses. True if the request would now be a different one."""
        complaint = error.values.get("complaint", "")
        if error.values.get("param") == "stream":
            self._refused.add("stream")
        # A prompt that is too long draws a complaint that names both fields, too.
        if "max_completion_tokens" in complaint and "support" in complaint.lower():
            self._refused.add("max_tokens")
        if "stream_options" in complaint or "include_usage" in complaint:
            self._refused.add("stream_options")
        return bool(sent.keys() - self._body().keys())

    def _estimated_input(self) -> int:
        return sum(estimate_tokens(message["content"]) for message in self._messages)

    def _count_tokens(self, stream: Stream) -> None:
        reply = self._reply
        written = estimate_tokens(reply.reasoning + reply.text)
        usage = stream.usage or (self._estimated_input(), written)
        if stream.finish is None:  # usage that came early says little of the output
            usage = usage[0], max(usage[1], written)
        reply.estimated |= usage != stream.usage
        reply.input_tokens += usage[0]
        reply.output_tokens += usage[1]

    def _redact(self, text: str) -> str:
        """One short line, with no secret and nothing that a terminal would obey."""
        text = clean_text(text[: 4 * _LONGEST_ERROR])
        for secret in [*self._credentials.secrets, self._proxy.password if self._proxy else ""]:
            text = without_key(text, secret)
        words = "".join(c if c.isprintable() else " " for c in text).split()
        return " ".join(words)[:_LONGEST_ERROR]
