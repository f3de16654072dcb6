"""Folders of tables, and the numbered shards in which large data sets are published."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from arena.errors import ArenaError
from arena.text import counted, listed
from ratings.internal import Note

T = TypeVar("T")

TABLE_SUFFIX = r"\.(?:csv|tsv|jsonl?|ndjson|parquet|xlsx)(?:\.gz)?"
_TABLE = re.compile(f"(?i).*{TABLE_SUFFIX}")
_SHARD = re.compile(r"(.+)-([0-9]{2,6})-of-([0-9]{2,6})(?:-[0-9a-f]+)?\..+")
# Hidden files, Office's lock files, and what the Hugging Face libraries write about the data.
_NOT_DATA = re.compile(r"\..*|~\$.*|__MACOSX|dataset_(?:infos?|dict)\.json|state\.json")
_ARENA_FILES = ("arena.toml", "arena.db")


def may_hold_shards(path: Path) -> bool:
    """Whether a path is a folder to read. An arena is not, nor is ``.``, which is the default."""
    try:
        is_folder = path != Path() and path.is_dir()
        return is_folder and not any((path / name).exists() for name in _ARENA_FILES)
    except OSError:
        return False  # whoever opens it will say what is wrong


def tables_in(folder: Path) -> list[Path]:
    """A folder's numbered shards; failing those, the tables in its ``data`` folder or in itself."""
    try:
        here, data = _tables(folder, "*"), _tables(folder, "data/**/*")
        shards = [path for path in [*here, *data] if _SHARD.fullmatch(path.name)]
        # The hub gives each configuration of a data set a folder of its own.
        shards = shards or [p for p in _tables(folder, "*/*") if _SHARD.fullmatch(p.name)]
    except OSError as error:
        message = f"Cannot open {folder}: {error.strerror}. Check the path."
        raise ArenaError(message, code="cannot_open", path=folder) from None
    return shards or data or here


def tables_below(folder: Path) -> list[Path]:
    """Every table in a folder, however deep."""
    return _tables(folder, "**/*")


def _tables(folder: Path, pattern: str) -> list[Path]:
    return sorted(
        path
        for path in folder.glob(pattern)
        if _TABLE.fullmatch(path.name)
        and not any(map(_NOT_DATA.fullmatch, path.relative_to(folder).parts))
        and not path.is_dir()
    )


def expand_folders(sources: Iterable[T]) -> tuple[list[T | Path], list[Note]]:
    """The sources with each folder's tables in its place, and notes on what is and is not there."""
    found: list[T | Path] = []
    notes = []
    for source in sources:
        if isinstance(source, Path) and may_hold_shards(source) and (tables := tables_in(source)):
            found += tables
            notes += _folder_notes(source, tables)
        else:
            found.append(source)
    return found, notes + _missing_shards(path for path in found if isinstance(path, Path))


def _folder_notes(folder: Path, tables: list[Path]) -> list[Note]:
    names = [path.relative_to(folder).as_posix() for path in tables]
    fact = f"The folder {folder} is read as {counted(len(names), 'file')}: {listed(names, 4)}."
    notes = [Note(fact, code="folder_read", folder=str(folder), files=names)]
    beside = {*_tables(folder, "*"), *_tables(folder, "data/*")}
    if others := sorted(path.relative_to(folder).as_posix() for path in beside - {*tables}):
        fact = f"Passed over in {folder}: {listed(others)}. Name them to have them read."
        notes.append(Note(fact, code="files_passed_over", folder=str(folder), files=others))
    return notes


def _missing_shards(paths: Iterable[Path]) -> list[Note]:
    sets = defaultdict(set)
    for path in paths:
        if shard := _SHARD.fullmatch(path.name):
            sets[path.parent, shard[1], int(shard[3])].add(int(shard[2]))
    notes = []
    for (_, name, total), numbers in sets.items():
        first = int(total in numbers)  # the hub counts from 0, and some other tools from 1
        if missing := sorted(set(range(first, first + total)) - numbers):
            fact = (
                f"This is only a part of {name!r}: {len(missing):,} of its {total:,} shards "
                f"{'is' if len(missing) == 1 else 'are'} missing, first number {missing[0]}."
            )
            notes.append(Note(fact, code="missing_shards", name=name, missing=missing))
    return notes


def whole_name(file_name: str) -> str:
    """The name that a shard shares with its fellows. Any other file has its own."""
    return shard[1] if (shard := _SHARD.fullmatch(file_name)) else file_name
