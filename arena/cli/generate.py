"""``arena generate``."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from arena.cli.batch import INTERRUPTED, Concurrency, interruptible, progress
from arena.cli.options import Dir, Encoding
from arena.cli.output import note
from arena.errors import ArenaError
from arena.text import counted

Prompts = Annotated[
    Path | None,
    typer.Argument(metavar="[PROMPTS]", help="A prompts file. Without one, the pool's prompts."),
]
Samples = Annotated[
    int, typer.Option(min=1, max=1000, help="Responses to have from each model to each prompt.")
]
Models = Annotated[
    list[str] | None, typer.Option("--model", help="Ask only this model. May be repeated.")
]


def generate(
    prompts: Prompts = None,
    directory: Dir = Path(),
    samples: Samples = 1,
    concurrency: Concurrency = 4,
    models: Models = None,
    encoding: Encoding = None,
) -> None:
    """Fill the pool from the models in arena.toml, asking only for what is missing."""
    import asyncio

    from arena.folder import open_folder
    from arena.generate.jobs import plan
    from arena.generate.run import GenerationRun

    folder = open_folder(directory)
    with closing(folder.db):
        work, lines = plan(folder, prompts, models or (), samples, encoding)
        note(*lines)
        all_stats = [one.stats for one in work if one.jobs]
        with progress(all_stats) as show:
            run = GenerationRun(folder, work, show, note)
            asyncio.run(interruptible(run, concurrency))
    note(*(line for stats in all_stats for line in stats.lines()))
    if missing := sum(stats.missing for stats in all_stats):
        text = f"Still missing: {counted(missing, 'response')}. The same command asks for those."
        if not run.interruptions:
            raise ArenaError(text, code="responses_missing", missing=missing)
        note(text)
        raise typer.Exit(INTERRUPTED)
