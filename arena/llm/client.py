"""The chat client: one streamed answer, with retries, a deadline, and its tokens and cost."""

import asyncio
import time
from typing import Any

from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, stop_before_delay

from arena.config.schema import Calls, Model
from arena.domain import Message, Reply, estimate_tokens
from arena.errors import ArenaError
from arena.llm.secrets import read_key, without_key
from arena.llm.transport import CallError, Stream, Transport
from arena.text import clean_text
from ratings.internal import Note

_LONGEST_ERROR = 500


class ChatClient:
    """Makes any number of calls at once, on one event loop."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._transport: Transport | None = None
        self._opening = asyncio.Lock()
        self._refused: dict[tuple[str, str | None], set[str]] = {}

    async def ask(self, name: str, model: Model, messages: list[Message], reply: Reply) -> None:
        """Stream an answer into ``reply``, whose status is set last. Raises only if cancelled."""
        system = [{"role": "system", "content": model.system}] if model.system else []
        refused = self._refused.setdefault((name, model.base_url), set())
        call = _Call(name, model, system + messages, reply, refused)
        try:
            status = await call.run(await self._open(), self._calls)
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

    async def aclose(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.aclose()

    async def _open(self) -> Transport:
        async with self._opening:
            if self._transport is None:  # loading certificates would hold up the event loop
                self._transport = await asyncio.to_thread(Transport)
            return self._transport


class _Call:
    """One call. ``refused`` names the request fields that this model is known not to take."""

    def __init__(
        self, name: str, model: Model, messages: list[Message], reply: Reply, refused: set[str]
    ) -> None:
        self._name, self._model, self._reply, self._refused = name, model, reply, refused
        self._messages = [m | {"content": clean_text(m["content"])} for m in messages]
        self._began = time.monotonic()
        self._key = ""
        reply.input_tokens = reply.output_tokens = 0

    async def run(self, transport: Transport, calls: Calls) -> str:
        self._key = read_key(self._name, self._model)
        self._began = time.monotonic()
        try:
            async with asyncio.timeout(calls.timeout_seconds):
                return await self._with_retries(transport, calls)
        except TimeoutError:
            message = f"timed out after {calls.timeout_seconds:g} seconds"
            raise CallError(message, code="timeout", status="down") from None

    def end(self, status: str, error: str = "", code: str = "", http: int | None = None) -> None:
        reply = self._reply
        reply.seconds = time.monotonic() - self._began
        reply.error = Note(self._redact(error), code=code, http_status=http) if error else None
        if status == "stopped" and not reply.input_tokens:
            self._count_tokens(None)
        if price := self._model.price:
            spent = reply.input_tokens * price.input + reply.output_tokens * price.output
            reply.cost = spent / 1e6
        reply.status = status

    async def _with_retries(self, transport: Transport, calls: Calls) -> str:
        def wait(state: Any) -> float:
            error: CallError = state.outcome.exception()
            return error.wait(state.attempt_number - 1)

        retrying = AsyncRetrying(
            retry=retry_if_exception(self._may_retry),
            wait=wait,
            stop=stop_after_attempt(1 + calls.retries) | stop_before_delay(calls.timeout_seconds),
            reraise=True,
        )
        return await retrying(self._negotiate, transport)

    def _may_retry(self, error: BaseException) -> bool:
        shown = self._reply.first_seconds is not None
        return isinstance(error, CallError) and error.retryable and not shown

    async def _negotiate(self, transport: Transport) -> str:
        """Send the request, and again without any field that is refused. That uses no retry."""
        body = self._body()
        try:
            return await self._attempt(transport, body)
        except CallError as error:
            if error.code != "bad_request" or not self._record_refused(
                error.values["complaint"], body
            ):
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
        reply.reasoning = ""
        stream = Stream(reply, self._key, self._began)
        try:
            await transport.post(self._model.base_url, self._key, body, stream)
            return stream.final_status()
        finally:
            stream.flush()
            if stream.usage or stream.finish or reply.text or reply.reasoning:
                self._count_tokens(stream.usage)
            reply.served_by = self._redact(": ".join(stream.served_by.values())) or None

    def _body(self) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self._model.model or self._name, "stream": True}
        if "stream_options" not in self._refused:
            body["stream_options"] = {"include_usage": True}
        body |= self._model.params
        if "max_tokens" in self._refused and "max_tokens" in body:
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))
        return body | {"messages": self._messages}

    def _record_refused(self, complaint: str, sent: dict[str, Any]) -> bool:
        """Record what a server refuses. True if the request would now be a different one."""
        # A prompt that is too long draws a complaint that names both fields, too.
        if "max_completion_tokens" in complaint and "support" in complaint.lower():
            self._refused.add("max_tokens")
        if "stream_options" in complaint or "include_usage" in complaint:
            self._refused.add("stream_options")
        return bool(sent.keys() - self._body().keys())

    def _count_tokens(self, usage: tuple[int, int] | None) -> None:
        reply = self._reply
        if usage is None:
            asked = sum(estimate_tokens(message["content"]) for message in self._messages)
            usage, reply.estimated = (asked, estimate_tokens(reply.reasoning + reply.text)), True
        reply.input_tokens += usage[0]
        reply.output_tokens += usage[1]

    def _redact(self, text: str) -> str:
        """One short line, with no key and nothing that a terminal would obey."""
        text = without_key(clean_text(text[: 4 * _LONGEST_ERROR]), self._key)
        words = "".join(c if c.isprintable() else " " for c in text).split()
        return " ".join(words)[:_LONGEST_ERROR]
