"""Copies of an arena: backups, finding those that hold a person, and changing database."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from arena.errors import ArenaError, StorageError
from arena.folder import (
    DATABASE_NAME,
    URL_VARIABLE,
    Folder,
    database_url,
    is_arena,
    is_demo,
    require_arena,
)
from arena.store import erasure, settings
from arena.store.engine import backup
from arena.store.engine.database import Database
from arena.store.erasure import ErasureSubject
from ratings.internal import Note

_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".sql", ".dump", ".bak")
_OTHER_FORMATS = (".csv", ".json", ".jsonl", ".xlsx", ".parquet", ".sql", ".zip", ".gz", ".toml")
_SIDE_FILES = ("-wal", "-shm")

Tell = Callable[[Note], None]


def back_up(folder: Folder, path: Path) -> list[str]:
    """Write the whole database to a new file, while voting goes on. Gives what to tell the user."""
    target = path.resolve()
    _refuse_unsafe(path, target)
    backup.write(folder.db.copy_to, target)
    text = f"Wrote a backup to {path}. It holds voters' details and the arena's keys: guard it."
    lines: list[str] = [Note(text, code="backup_written", path=str(path))]
    try:
        _record(folder, target)
    except StorageError as error:  # a full or read-only arena is when a backup matters most
        text = f"Its place could not be recorded, so `arena forget` may miss it. {error}"
        lines.append(Note(text, code="backup_not_recorded", cause=error.code))
    return lines


def _refuse_unsafe(path: Path, target: Path) -> None:
    own_names = [DATABASE_NAME + ending for ending in ("", "-journal", *_SIDE_FILES)]
    if target.name.lower() in own_names and is_arena(target.parent):
        raise ArenaError(
            f"{path} is a name that the arena itself uses. Choose another.",
            code="reserved_name",
            path=str(path),
        )
    # SQLite would apply a log that an earlier file of this name left behind.
    for taken in (path, Path(f"{target}-wal"), Path(f"{target}-journal")):
        if os.path.exists(taken):  # noqa: PTH110  (Path's raises in a folder that is shut)
            raise ArenaError(
                f"{taken} exists, and a backup replaces nothing. Choose another name.",
                code="file_exists",
                path=str(taken),
            )
    if str(path) == "-" or target.suffix.lower() in _OTHER_FORMATS:
        raise ArenaError(
            f"A backup is a SQLite file, which {path} does not suggest. End it in .db",
            code="bad_backup_name",
            path=str(path),
        )


def _record(folder: Folder, target: Path) -> None:
    home = folder.path.resolve()
    name = str(target.relative_to(home) if target.is_relative_to(home) else target)
    with folder.db.write() as connection:
        recorded = settings.get(connection, settings.BACKUPS) or []
        settings.put(connection, settings.BACKUPS, list(dict.fromkeys([*recorded, name])))


def backups_holding(folder: Folder, who: ErasureSubject) -> tuple[list[Path], list[Path]]:
    """The backups that hold the person, and those that could not be read."""
    answers = {path: erasure.backup_holds(path, who) for path in _backups(folder)}
    holding = [path for path, answer in answers.items() if answer]
    return holding, [path for path, answer in answers.items() if answer is None]


def _backups(folder: Folder) -> list[Path]:
    live = None if folder.db.remote else (folder.path / DATABASE_NAME).resolve()
    with folder.db.read() as connection:
        recorded = settings.get(connection, settings.BACKUPS) or []
    # Closing any handle on the live file would release this process's locks on it.
    beside = [path for path in _files(folder.path, "*") if not _is_live(path, live)]
    found = [p for p in beside if p.suffix.lower() in _ARCHIVES or erasure.is_database(p)]
    found += _files(folder.path / backup.FOLDER, "**/*")
    for path in (folder.path / name for name in recorded):
        found += _files(path, "**/*") if path.is_dir() else [path]
    found += [draft for draft in folder.path.glob(f"{backup.UNFINISHED}*/*") if draft.is_file()]
    return sorted({path.resolve() for path in found if not _is_live(path, live)})


def _files(place: Path, pattern: str) -> list[Path]:
    return [p for p in place.glob(pattern) if p.is_file() and not p.name.endswith(_SIDE_FILES)]


def _is_live(path: Path, live: Path | None) -> bool:
    return live is not None and path.exists() and path.samefile(live)


def to_postgres(path: Path, tell: Tell) -> None:
    url, file = _url(path), path / DATABASE_NAME
    if not file.is_file():
        raise ArenaError(
            f"There is no {file} to copy. A new arena needs only {URL_VARIABLE}.",
            code="nothing_to_copy",
            path=str(file),
        )
    _copy(file, url, tell)
    tell(Note(f"Keep {URL_VARIABLE} set from now on. {file} is now only a backup.", code="set_url"))


def to_sqlite(path: Path, tell: Tell) -> None:
    _copy(_url(path), path / DATABASE_NAME, tell)
    tell(Note(f"Unset {URL_VARIABLE} to use the file.", code="unset_url"))


def _url(path: Path) -> str:
    require_arena(path)
    if is_demo(path):
        raise ArenaError(
            "The demo always stays in its file.",
            code="demo_not_copied",
            advice="Start an arena with `arena init`.",
        )
    if (url := database_url(path)) is None:
        raise ArenaError(
            f"Set {URL_VARIABLE} to postgresql://USER:PASSWORD@HOST:PORT/NAME first.",
            code="no_database_url",
        )
    return url


def _copy(origin: Path | str, destination: Path | str, tell: Tell) -> None:
    with closing(Database(origin)) as source, closing(Database(destination)) as target:
        counts = source.copy_into(target)
        text = (
            f"Copied {source.name} to {target.name}. The counts match in every table "
            f"(votes: {counts['vote']:,}, voters: {counts['voter']:,}, "
            f"responses: {counts['response']:,})."
        )
        tell(Note(text, code="copied", rows=counts))
        if source.version() != target.version():
            text = (
                "Warning: the original changed meanwhile, and the copy lacks those changes. "
                "Stop its servers, and copy again into an empty database."
            )
            tell(Note(text, code="changed_while_copying"))
