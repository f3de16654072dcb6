"""The entry point for imports: tables of any kind, in one transaction."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from arena.config import FILE_NAME, Config, Model, load_config
from arena.config.schema import StudySettings
from arena.errors import ArenaError
from arena.files.columns import VOTER
from arena.files.options import ReadOptions
from arena.files.read import TableInput
from arena.files.responses import PoolFile, read_pool_files, tables_and_models
from arena.files.several import judge_of_each, merged_notes, with_file_voters
from arena.files.shards import expand_folders
from arena.files.suggestions import seems_to_hold_votes
from arena.files.table import Table
from arena.files.voters import (
    Demographics,
    VoterFile,
    holds_demographics,
    holds_voters,
    read_demographics,
    read_voter_file,
)
from arena.files.votes import holds_votes
from arena.files.wide_tables import may_be_wide
from arena.folder import DATABASE_NAME, Folder, database_url, is_arena
from arena.importing.media import stage_media, store_media
from arena.importing.prompts import PromptIndex
from arena.importing.responses import load_pool
from arena.importing.summary import Imported, Progress, no_progress
from arena.importing.texts import as_pool_file
from arena.importing.voters import load_demographics, load_voters
from arena.importing.votes import VoteFile, load_votes, read_vote_file
from arena.store.engine.database import Database
from arena.store.study import store_plan
from arena.store.tables import Row, battles, media_contents
from ratings.internal import Note

NOTHING_STORED = Note("This was a dry run: nothing was stored.", code="dry_run")
_IF_NO_VOTES = (
    "To import it without votes, give --column models=none, or models=FIRST,SECOND for its "
    "columns of responses."
)
_NOT_IN_POOL = Note(
    "The texts are not added to the pool.",
    code="texts_not_in_pool",
    advice="To show them to voters, import again with --pool.",
)
_OF_BATTLES = tuple(
    table.name
    for table in Row.metadata.sorted_tables
    if table is battles or any(key.references(battles) for key in table.foreign_keys)
)


def import_with_config(
    db: Database,
    config: Config,
    sources: Iterable[TableInput],
    options: ReadOptions,
    *,
    expect: Literal["votes", "responses"] | None = None,
    to_pool: bool = False,
    progress: Progress = no_progress,
    dry_run: bool = False,
    on_tables: Callable[[list[Table]], None] | None = None,
    on_read: Callable[[list[PoolFile], list[VoteFile]], None] | None = None,
) -> Imported:
    """``import_tables`` under an arena's settings, as the command, Python and uploads all do it."""
    return import_tables(
        db,
        sources,
        options.with_aliases(config.aliases),
        config.models,
        expect=expect,
        to_pool=to_pool,
        study=config.study,
        shown=config.voting.show,
        own_judges=config.judges,
        progress=progress,
        dry_run=dry_run,
        on_tables=on_tables,
        on_read=on_read,
    )


def import_tables(
    db: Database,
    sources: Iterable[TableInput],
    options: ReadOptions | None = None,
    models: Mapping[str, Model] | None = None,
    *,
    expect: Literal["votes", "responses"] | None = None,
    simulated: bool = False,
    to_pool: bool = False,
    study: StudySettings | None = None,
    shown: Sequence[str] = (),
    own_judges: Collection[str] = (),
    renamed: Mapping[str, str] | None = None,
    progress: Progress = no_progress,
    dry_run: bool = False,
    on_tables: Callable[[list[Table]], None] | None = None,
    on_read: Callable[[list[PoolFile], list[VoteFile]], None] | None = None,
) -> Imported:
    """Import tables of prompts, responses, votes or voters: all of them, or none.

    Each table's kind is told from its columns, unless ``expect`` gives it. ``models`` supply
    terms for blinding. The first votes fix any planned size that ``study`` sets. With
    ``to_pool``, the texts that come with votes join the pool. ``shown`` names the attributes
    that voters see beside a prompt. No new vote may bear the name of one of ``own_judges``.

    ``on_tables`` is shown the tables as the files have them, and ``on_read`` as they were
    understood. A ``dry_run`` stores them in a scratch copy.

    Responses go to the ``renamed`` models. A table is still known again by what it says.
    """
    key = db.signing_key
    # With the arena's key, an address hashes alike in all of its files.
    options = replace(options or ReadOptions(), address_key=key)
    progress("Reading", 0, None)
    sources, notes = expand_folders(sources)
    tables, wide = tables_and_models(sources, options)
    tables = [table.without_content() for table in tables]
    if on_tables:
        on_tables(tables)
    of_votes, of_pool, people = _by_kind(tables, expect, guess=wide is None)
    if options.winners and not of_votes:
        fact, advice = "No file is known to hold votes.", "Name its columns, or drop --winner."
        raise ArenaError(fact, code="winners_without_votes", advice=advice)
    if options.llm_judge is not None and not of_votes:
        fact = "Who cast the votes is given, but no file holds votes."
        raise ArenaError(fact, code="judge_without_votes", advice="Drop --llm-judge.")
    pool = read_pool_files(of_pool, wide, shown)
    if renamed:
        pool = [file.with_models_renamed(renamed) for file in pool]
    vote_files = [
        _read_votes(table, replace(options, llm_judge=judge), expect, simulated=simulated)
        for table, judge in zip(
            with_file_voters(of_votes), judge_of_each(of_votes, options.llm_judge), strict=True
        )
    ]
    del tables, of_votes  # so that the texts are held only by the votes
    if on_read:
        on_read(pool, vote_files)
    pool, media = stage_media(db, pool, progress)
    with (
        _scratch_copy(db, with_battles=bool(vote_files or people))
        if dry_run
        else nullcontext(db) as target,
        target.bulk_write(sum(len(file.votes.frame) for file in vote_files)) as connection,
    ):
        store_media(connection, media, progress)
        index = PromptIndex(connection)
        total = load_pool(connection, index, pool, models, shown) if pool else Imported()
        judged, said = [], []
        for file in vote_files:
            added, texts = load_votes(connection, index, file, key, progress, own_judges)
            total = replace(total, votes=total.votes + added.votes)
            said.append((file, added.lines))
            judged.append((texts, file.table))
        total = replace(total, lines=(*total.lines, *_lines_of_vote_files(said)))
        if to_pool and judged:
            pooled = load_pool(connection, index, [as_pool_file(*one) for one in judged], models)
            total = replace(pooled, lines=total.lines + pooled.lines, votes=total.votes)
        elif total.votes and any(texts.asked for texts, _ in judged):
            total = replace(total, lines=(*total.lines, _NOT_IN_POOL))
        if total.votes and study and study.planned_votes:
            store_plan(connection, study)
        for voters in people:
            if isinstance(voters, Demographics):
                lines = load_demographics(connection, voters, key)
            else:
                lines = load_voters(connection, voters, key)
            total = replace(total, lines=total.lines + lines)
        progress("Saving", 0, None)
    return replace(total, lines=(*notes, *total.lines))


def _read_votes(
    table: Table, options: ReadOptions, expect: str | None, *, simulated: bool
) -> VoteFile:
    """If a sheet is only guessed to hold votes, its refusal says how to overrule that."""
    try:
        return read_vote_file(table, options, simulated=simulated)
    except ArenaError as error:
        if expect or holds_votes(table) or not may_be_wide(table):
            raise
        values = error.values
        if "condition" in values:
            values = values | {"condition": f"{_IF_NO_VOTES}\n{values['condition']}"}
        advice = f"{_IF_NO_VOTES} {error.advice}".rstrip()
        raise ArenaError(error.fact, code=error.code, advice=advice, **values) from None


def _lines_of_vote_files(said: list[tuple[VoteFile, tuple[str, ...]]]) -> list[str]:
    """The notes on reading that several files share, and then each file's own lines."""
    read = [
        (file.table.name, [n for n in file.votes.notes if n in lines and n.code != "votes_read"])
        for file, lines in said
    ]
    own = {note for _, notes in read for note in notes}
    every = [line for _, lines in said for line in lines]
    single = {note for note in merged_notes(read) if every.count(note) == 1}
    shared = [note for note in merged_notes(read) if note not in single]
    return [*shared, *(line for line in every if line in single or line not in own)]


def _by_kind(
    tables: list[Table], expect: str | None, *, guess: bool
) -> tuple[list[Table], list[Table], list[VoterFile]]:
    """The tables of votes, those of prompts or responses, and those of voters."""
    of_votes: list[Table] = []
    of_pool: list[Table] = []
    people: list[VoterFile] = []
    for table in tables:
        if expect:
            (of_votes if expect == "votes" else of_pool).append(table)
        elif holds_demographics(table):
            people.append(read_demographics(table))
        elif holds_votes(table) or (guess and _has_unnamed_votes(table)):
            of_votes.append(table)
        elif holds_voters(table):
            people.append(read_voter_file(table))
        else:
            of_pool.append(table)
    return of_votes, of_pool, people


def _has_unnamed_votes(table: Table) -> bool:
    """Votes under unknown headings are read as votes, so that the refusal says how to name them."""
    one_row_each = holds_voters(table) and table.cells[table.find(VOTER) or ""].is_unique
    return not one_row_each and seems_to_hold_votes(table)


@contextmanager
def _scratch_copy(db: Database, *, with_battles: bool) -> Iterator[Database]:
    """A copy of what an import reads, so that a dry run blocks no voter."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, DATABASE_NAME)
        db.copy_to(path, without=(media_contents.name, *(() if with_battles else _OF_BATTLES)))
        with closing(Database(path)) as copy:
            yield copy


@contextmanager
def dry_run_copy(path: Path) -> Iterator[Folder]:
    """A temporary copy of the arena, or an empty one, so that a dry run blocks no voter."""
    config = load_config(path / FILE_NAME) if (path / FILE_NAME).is_file() else Config()
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, DATABASE_NAME)
        url = database_url(path) if is_arena(path) else None
        if url or (path / DATABASE_NAME).is_file():
            with closing(Database(url or path / DATABASE_NAME)) as original:
                original.copy_to(copy, without=[media_contents.name])
        with closing(Database(copy)) as db:
            yield Folder(Path(scratch), config, db)
