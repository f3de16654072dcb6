"""Several files of any kind in one transaction."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from arena.config import FILE_NAME, Config, Model, load_config
from arena.errors import ArenaError
from arena.files.options import ReadOptions
from arena.files.responses import read_pool_files, tables_and_models
from arena.files.voters import (
    Demographics,
    VoterFile,
    holds_demographics,
    holds_voters,
    read_demographics,
    read_voter_file,
)
from arena.files.votes import holds_votes
from arena.folder import DATABASE_NAME, Folder, database_url, is_arena
from arena.importing.prompts import PromptIndex
from arena.importing.responses import load_pool
from arena.importing.summary import Imported, Progress, unwatched
from arena.importing.voters import load_demographics, load_voters
from arena.importing.votes import load_votes, read_for
from arena.store.engine.database import Database


def import_any(
    db: Database,
    paths: Iterable[Path],
    models: Mapping[str, Model] | None = None,
    reading: ReadOptions | None = None,
    progress: Progress = unwatched,
) -> Imported:
    """Tell prompts, responses, votes and voters apart by content, and add all of them or none."""
    reading = reading or ReadOptions()
    progress("Reading", 0, None)
    tables, wide = tables_and_models(paths, reading.columns, reading.encoding)
    of_votes, of_pool = [], []
    people: list[VoterFile] = []
    for table in tables:
        if holds_demographics(table):
            people.append(read_demographics(table))
        elif holds_votes(table):
            of_votes.append(table)
        elif holds_voters(table):
            people.append(read_voter_file(table))
        else:
            of_pool.append(table)
    if reading.llm_judge is not None and not of_votes:
        raise ArenaError("--llm-judge says who cast the votes, but no file holds votes. Drop it.")
    pool = read_pool_files(of_pool, wide)
    key = db.signing_key
    vote_sets = [(table, read_for(db, table, reading)) for table in of_votes]
    with db.bulk_write(sum(len(votes.frame) for _, votes in vote_sets)) as connection:
        index = PromptIndex(connection)
        total = load_pool(connection, index, pool, models) if pool else Imported()
        for table, votes in vote_sets:
            added = load_votes(
                connection,
                index,
                table,
                votes,
                signing_key=key,
                aliased=reading.aliased,
                progress=progress,
            )
            total = replace(total, lines=total.lines + added.lines, votes=total.votes + added.votes)
        for file in people:
            if isinstance(file, Demographics):
                lines = load_demographics(connection, file, key)
            else:
                lines = load_voters(connection, file, key)
            total = replace(total, lines=total.lines + lines)
        progress("Saving", 0, None)
    return total


NOTHING_STORED = "This was a dry run: nothing was stored."


@contextmanager
def dry_run_copy(path: Path) -> Iterator[Folder]:
    """A throwaway copy of the arena, or an empty one if there is none. It locks no voter out."""
    config = load_config(path / FILE_NAME) if (path / FILE_NAME).is_file() else Config()
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, DATABASE_NAME)
        url = database_url(path) if is_arena(path) else None
        if url or (path / DATABASE_NAME).is_file():
            with closing(Database(url or path / DATABASE_NAME)) as original:
                original.copy_to(copy)
        with closing(Database(copy)) as db:
            yield Folder(Path(scratch), config, db)
