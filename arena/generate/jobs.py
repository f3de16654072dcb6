"""Planning ``arena generate``: what each model has yet to answer, and the counts of a run."""

import random
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from arena.config import Model
from arena.errors import ArenaError
from arena.files.read import read_table
from arena.files.responses import PoolFile, read_pool_file
from arena.folder import Folder
from arena.generate.functions import Function, FunctionModel
from arena.generate.templates import require_attributes
from arena.importing.prompts import PromptIndex
from arena.importing.responses import load_pool
from arena.llm.batch import BatchStats, endpoints_to_ask
from arena.store import content, contestants, pool
from arena.store.content import StoredPrompt
from arena.store.contestants import StoredContestant
from arena.store.engine.database import Connection
from arena.text import counted
from ratings.internal import Note

_TEXT_ONLY = "`arena generate` sends and receives text only; add responses with `arena import`."
_ONE_TURN_ONLY = (
    "`arena generate` answers prompts of one turn only; add whole conversations with "
    "`arena import`."
)


@dataclass
class GenerationStats(BatchStats):
    repeated: int = 0
    unblind: int = 0

    def lines(self) -> list[Note]:
        details = [
            ("truncated", self.truncated, "cut off at the token limit"),
            ("repeated", self.repeated, "the same as an earlier sample, so pooled once"),
            ("withheld", self.unblind, "kept from voters for naming the model or its maker"),
            *self.setbacks(),
        ]
        lead = f"{self.name}: {self.answered:,} of {self.wanted:,} answered ({self.spent})."
        return [Note(lead, code="answers_stored", model=self.name, count=self.answered)] + [
            Note(f"  {n:,} {text}", code=f"answers_{kind}", model=self.name, count=n)
            for kind, n, text in details
            if n
        ]


@dataclass(frozen=True)
class GenerationJob:
    prompt: StoredPrompt
    samples: range
    """The missing ones. The first sample of a prompt is number 0."""


@dataclass(frozen=True)
class ModelJobs:
    """One model's share of a run."""

    name: str
    """As in ``arena.toml``. The contestant's may carry a version."""
    model: Model
    contestant: StoredContestant
    jobs: deque[GenerationJob]
    stats: GenerationStats
    function: Function | None = None
    """What answers in place of an endpoint."""


def plan(
    folder: Folder,
    table: Path | pd.DataFrame | None,
    names: Sequence[str],
    wanted: int,
    encoding: str | None = None,
    functions: Mapping[str, FunctionModel] | None = None,
) -> tuple[list[ModelJobs], list[str]]:
    """Store the file's prompts and enrol the models. Returns the jobs, and notes on them.

    Given any ``functions``, no endpoint is asked.
    """
    functions = functions or {}
    offered = folder.config.endpoints
    endpoints = {} if functions else endpoints_to_ask(offered, names, "model", folder.path)
    models = endpoints | {name: one.model for name, one in functions.items()}
    file = None if table is None else _read_prompts(table, encoding)
    with folder.db.write() as connection:
        shown = folder.config.voting.show
        ids = _load(connection, file, shown) if file else set(pool.pool_prompts(connection))
        if not ids:
            raise ArenaError(
                "The pool has no prompts.",
                code="no_prompts",
                advice="Name a file: `arena generate PROMPTS`.",
            )
        answerable, skipped = _answerable(connection, ids)
        protocols = {name: one.protocol for name, one in functions.items()}
        enrolled = contestants.enrol(connection, folder.config)
        enrolled |= contestants.enrol_functions(connection, protocols)
        taken = {name: pool.taken(connection, enrolled[name].id) for name in models}
        prompts = [prompt for prompt in content.all_prompts(connection) if prompt.id in answerable]
        for name, model in endpoints.items():  # in here, so that a mistake retires no contestant
            require_attributes(name, model, [p for p in prompts if taken[name][p.id] < wanted])
    # In a fixed order, a few prompts that always fail would end every run at the same place.
    random.shuffle(prompts)
    work = []
    for name, model in models.items():
        jobs = [GenerationJob(one, range(taken[name][one.id], wanted)) for one in prompts]
        missing = deque(job for job in jobs if job.samples)
        stats = GenerationStats(
            enrolled[name].name, wanted=sum(len(job.samples) for job in missing)
        )
        function = functions[name].function if functions else None
        work.append(ModelJobs(name, model, enrolled[name], missing, stats, function))
    lines = [*(file.table.notes if file else ()), *skipped, _overview(work, len(prompts), wanted)]
    for one in work:
        if one.function and (kept := len(prompts) * wanted - one.stats.wanted):
            lines.append(_reused(one, kept))
        elif one.contestant.name != one.name:
            lines.append(_new_version(one))
    return work, lines


def _read_prompts(table: Path | pd.DataFrame, encoding: str | None) -> PoolFile:
    file = read_pool_file(read_table(table, encoding=encoding))
    if file.models is not None:
        raise ArenaError(
            f"{file.table.name} holds responses.",
            code="not_a_prompts_file",
            advice="Add them with `arena import`; "
            "`arena generate` without a file then answers their prompts.",
            file=file.table.name,
        )
    if any(cell.strip() for cell in file.cells("prompt_file")):
        fact = f"{file.table.name} has images or sounds in its prompts. {_TEXT_ONLY}"
        raise ArenaError(fact, code="prompts_with_media", file=file.table.name)
    return file


def _load(connection: Connection, file: PoolFile, shown: Sequence[str]) -> set[int]:
    index = PromptIndex(connection)
    load_pool(connection, index, [file], shown=shown)
    prompts = (index.of_row(file, row, None) for row, text in enumerate(file.prompt_texts) if text)
    return {prompt.id for prompt in prompts if prompt and prompt.text}


def _answerable(connection: Connection, ids: set[int]) -> tuple[set[int], list[Note]]:
    """The prompts that are one turn of plain text, of which there must be one, and notes."""
    notes = []
    for code, unfit, why in (
        ("prompts_with_media", pool.prompts_with_media, f"images or sounds. {_TEXT_ONLY}"),
        ("several_turns", content.conversation_ids, f"several turns. {_ONE_TURN_ONLY}"),
    ):
        if left_out := unfit(connection) & ids:
            fact = f"Not answered: {counted(len(left_out), 'prompt')} with {why}"
            if not (ids := ids - left_out):
                raise ArenaError(fact, code=code, prompts=len(left_out))
            notes.append(Note(fact, code=code, prompts=len(left_out)))
    return ids, notes


def _overview(work: list[ModelJobs], prompts: int, wanted: int) -> str:
    missing = sum(one.stats.wanted for one in work)
    done = prompts * len(work) * wanted - missing
    text = (
        f"{counted(prompts, 'prompt')}, {counted(len(work), 'model')}, "
        f"{counted(wanted, 'sample')} each: {done:,} done, {missing:,} to ask for."
    )
    return Note(text, code="generation_plan", prompts=prompts, done=done, missing=missing)


def _new_version(work: ModelJobs) -> str:
    what = "code or version" if work.function else "model, system prompt, template or parameters"
    advice = "To compare two versions, give each a name of its own." if work.function else ""
    return Note(
        f"{work.name} has changed its {what}, so it answers as a new contestant, "
        f"{work.contestant.name}. Earlier versions are retired and keep their votes.",
        code="new_contestant",
        advice=advice,
        contestant=work.contestant.name,
    )


def _reused(work: ModelJobs, kept: int) -> str:
    return Note(
        f"{work.contestant.name} keeps {counted(kept, 'answer')} from before.",
        code="answers_reused",
        advice=f"If a file or service behind it changed, set versions={{{work.name!r}: ...}}.",
        contestant=work.contestant.name,
        count=kept,
    )
