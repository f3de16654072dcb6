"""``Arena.generate``: a whole run as one plain call, from a script or a notebook."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from concurrent.futures import wait
from os import PathLike
from pathlib import Path

import pandas as pd

from arena.errors import ArenaError
from arena.folder import Folder
from arena.generate.functions import Function, function_models, in_thread
from arena.generate.jobs import plan
from arena.generate.run import GenerationRun
from arena.llm.batch import FINISHING
from arena.text import counted
from ratings.internal import Note

Prompts = pd.DataFrame | str | PathLike[str] | Iterable[str]

_LOG = logging.getLogger("arena.generate")
_WAKE_SECONDS = 0.2  # on Windows, Ctrl-C does not end a wait


def generate(
    folder: Folder,
    prompts: Prompts | None,
    models: Mapping[str, Function] | Iterable[str] | None,
    versions: Mapping[str, object],
    samples: int,
    concurrency: int,
    encoding: str | None,
) -> list[str]:
    """Returns the account of the run. What needs attention is also logged as a warning."""
    for name, number, most in (("samples", samples, 1000), ("concurrency", concurrency, 100)):
        if number not in range(1, most + 1) or isinstance(number, float):
            message = f"{name} must be a whole number from 1 to {most:,}, not {number!r}."
            raise ArenaError(message, code="invalid_option", option=name)
    given, names = _functions_and_names(models)
    functions = function_models(folder.config, given, versions)
    work, lines = plan(folder, _table(prompts), names, samples, encoding, functions)
    for line in lines:
        if isinstance(line, Note) and line.code in ("new_contestant", "answers_reused"):
            _LOG.warning(line)
    _finish(GenerationRun(folder, work, lambda _: None, _LOG.warning), concurrency)
    account: list[str] = [line for one in work if one.stats.wanted for line in one.stats.lines()]
    if missing := sum(one.stats.missing for one in work):
        text = f"Still missing: {counted(missing, 'response')}. The same call asks for those."
        account.append(Note(text, code="responses_missing", missing=missing))
        _LOG.warning("\n".join(account))
    return [*lines, *account]


def _functions_and_names(
    models: Mapping[str, Function] | Iterable[str] | None,
) -> tuple[Mapping[str, Function], list[str]]:
    if models is None:
        return {}, []
    if isinstance(models, Mapping) and models:
        return models, []
    if names := _texts([models] if isinstance(models, str) else models):
        return {}, names
    message = 'Give models as {"name": function}, or as a list of endpoints\' names.'
    raise ArenaError(message, code="invalid_option", option="models")


def _table(prompts: Prompts | None) -> Path | pd.DataFrame | None:
    if prompts is None or isinstance(prompts, pd.DataFrame):
        return prompts
    if isinstance(prompts, str | PathLike):
        return Path(prompts)
    if texts := _texts(prompts):
        return pd.DataFrame({"prompt": texts})
    message = "Give prompts as a path, a DataFrame or a list of texts, and functions as models=."
    raise ArenaError(message, code="invalid_option", option="prompts")


def _texts(given: object) -> list[str]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, Mapping) else []
    return items if all(isinstance(item, str) for item in items) else []


def _finish(run: GenerationRun, concurrency: int) -> None:
    """The loop has a thread of its own, as a notebook's runs in this one, which gets Ctrl-C."""
    loop = asyncio.new_event_loop()

    def run_loop() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(run.finish(concurrency))

    done, presses = in_thread(run_loop), 0
    while not done.done():
        try:
            wait([done], _WAKE_SECONDS)
        except KeyboardInterrupt:
            if (presses := presses + 1) > 2 or loop.is_closed():  # a function may hold the loop
                raise
            loop.call_soon_threadsafe(run.interrupt)
            if presses == 1:
                _LOG.warning(FINISHING)
    done.result()
    if presses or run.interruptions:
        raise KeyboardInterrupt
