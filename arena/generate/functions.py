"""Python functions as contestants: checking them, and calling them as an endpoint is called."""

import asyncio
import contextvars
import inspect
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from arena.config import FILE_NAME, Config, Model
from arena.config.section import ModelName
from arena.domain import Reply, estimate_tokens
from arena.errors import ArenaError
from arena.generate.fingerprint import fingerprint
from arena.llm.failures import CallError
from arena.llm.reasoning import split_reasoning
from arena.llm.stream import LONGEST_ANSWER
from arena.store.content import StoredPrompt
from arena.store.contestants import FUNCTION
from arena.text import clean_text, listed, printable
from ratings.internal import Note

Function = Callable[[str, dict[str, Any]], str | Awaitable[str]]
_Result = TypeVar("_Result")
_LONGEST_ERROR = 500


@dataclass(frozen=True)
class FunctionModel:
    function: Function
    model: Model
    """What ``arena.toml`` says of this name, such as the terms that would give it away."""
    protocol: dict[str, Any]


def function_models(
    config: Config, functions: Mapping[str, Function], versions: Mapping[str, object]
) -> dict[str, FunctionModel]:
    """Check the functions, and fix what identifies each before any of them runs."""
    if not isinstance(versions, Mapping):
        message = 'Give versions by the name of each function, as in {"name": commit}.'
        raise ArenaError(message, code="invalid_option", option="versions")
    if unknown := [str(name) for name in versions if name not in functions]:
        message = f"versions names {listed(unknown)}, but models has no function of that name."
        raise ArenaError(message, code="unknown_function", models=unknown)
    found = {}
    for name, function in functions.items():
        if problem := _problem(config, name, function):
            message = f"Cannot ask {name!r:.80}: {problem}."
            raise ArenaError(message, code="unusable_function", model=str(name))
        protocol = {FUNCTION: fingerprint(function, str(versions.get(name, "")))}
        found[name] = FunctionModel(function, config.models.get(name, Model()), protocol)
    return found


def _problem(config: Config, name: str, function: Function) -> str:
    try:
        TypeAdapter(ModelName).validate_python(name, strict=True)
    except ValidationError as error:
        return error.errors()[0]["msg"].removeprefix("Value error, ")
    if (model := config.models.get(name)) and (model.base_url or model.retired):
        return f"{FILE_NAME} has an endpoint or a retired model of that name, so choose another"
    try:
        inspect.signature(function, follow_wrapped=False).bind("", {})
    except TypeError:
        return "give a function that takes two arguments, the prompt and its attributes"
    except ValueError:  # compiled code may not say what it takes
        pass
    return ""


async def ask_function(
    function: Function, prompt: StoredPrompt, reply: Reply, timeout: float
) -> None:
    """Put a function's answer into ``reply``. Raises only if cancelled or interrupted."""
    began, text = time.monotonic(), prompt.text or ""
    try:
        async with asyncio.timeout(timeout):
            answer = await _call(function, text, deepcopy(prompt.attributes))
        _read(answer, reply)
    except TimeoutError:
        reply.status = "down"
        reply.error = Note(f"timed out after {timeout:g} seconds", code="timeout", http_status=None)
    except CallError as error:
        said = printable(clean_text(str(error)[:_LONGEST_ERROR]))
        reply.status, reply.error = "failed", Note(said, code=error.code, http_status=None)
    else:
        reply.input_tokens, reply.output_tokens = map(estimate_tokens, (text, reply.text))
        reply.estimated, reply.first_seconds = True, time.monotonic() - began
    finally:
        reply.seconds = time.monotonic() - began


async def _call(function: Function, *arguments: Any) -> object:
    """Only the call is made in a thread. An async function's work is done on this loop."""
    try:
        done = in_thread(lambda: _outcome(function, *arguments))
        answer, error = await asyncio.wrap_future(done)
        if error:
            raise error
        return await answer if inspect.isawaitable(answer) else answer
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(last.filename).name}, line {last.lineno}"
        raise CallError(f"{error!r:.400} in {place}", code="function_raised") from None


def _outcome(function: Function, *arguments: Any) -> tuple[object, BaseException | None]:
    """An exception is handed over as a value, since asyncio's futures refuse or rewrite some."""
    try:
        return function(*arguments), None
    except BaseException as error:
        return None, error


def _read(answer: object, reply: Reply) -> None:
    if not isinstance(answer, str):
        raise CallError(f"it returned {type(answer).__name__}, not text", code="not_text")
    text, reply.reasoning = split_reasoning(clean_text(answer))
    if not text.strip():
        raise CallError("the answer was empty", code="empty_answer")
    reply.text = text[:LONGEST_ANSWER]
    reply.status = "truncated" if len(text) > LONGEST_ANSWER else "complete"


def in_thread(work: Callable[[], _Result]) -> "Future[_Result]":
    """Unlike an executor's, this thread is not waited for at exit: a function may never return."""
    future: Future[_Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future
