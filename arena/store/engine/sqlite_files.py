"""The files of an open SQLite database, watched in case somebody moves or replaces them.

SQLite would go on writing to a file that has lost its name. It would also apply the old file's
log to whatever file has taken its place, and so damage a restored backup.
"""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

from sqlalchemy import Engine, event
from sqlalchemy.exc import DBAPIError

from arena.errors import StorageError

_FAULTS = (OSError, sqlite3.Error, DBAPIError, StorageError)


class _Header(NamedTuple):
    stamp: int
    """``user_version``, which differs in every backup."""
    schema: int
    """``schema_version``, which rises with each migration and each ``VACUUM``."""
    pages: int
    """It falls only in a ``VACUUM``."""


class SqliteFiles:
    """Detects that an open database's files were moved or replaced.

    Threads may share it. Once it has found a replacement, it refuses for good.
    """

    def __init__(self, path: Path, engine: Engine) -> None:
        self._name, self._engine, self._lock = str(path), engine, RLock()
        self._main = path.absolute()
        self._log, self._index = (Path(f"{os.path.realpath(path)}-{end}") for end in ("wal", "shm"))
        self._known: dict[Path, os.stat_result] = {}
        self._header: _Header | None = None
        self._connections: set[int] = set()
        self._replaced: Path | None = None
        self._overwritten = False
        event.listen(engine, "do_connect", self._before_connecting)
        event.listen(engine, "connect", lambda own, _: self._connections.add(id(own)))
        for closed in ("close", "close_detached"):
            event.listen(engine, closed, self._before_closing)

    def check(self) -> None:
        """Raise a ``StorageError`` unless the files are still the ones that were opened."""
        with self._lock:
            if not self._replaced:
                with suppress(OSError):  # a folder that is shut says nothing of its files
                    self._replaced = self._find_replaced()
                self._retire_log()
            self._refuse_if_replaced()

    def close(self) -> None:
        """Close every connection, without harm to a file that has taken the database's place."""
        with self._lock:
            with suppress(*_FAULTS):
                self.check()
            self._retire_log()
            self._engine.dispose()
            self._known, self._header, self._connections = {}, None, set()

    def _before_connecting(self, *_: Any) -> None:
        self._refuse_if_replaced()  # connecting would make a new file, or join a restored one

    def _before_closing(self, connection: sqlite3.Connection, *_: Any) -> None:
        with self._lock:
            self._connections.discard(id(connection))
            if not self._connections:  # the last one to close deletes them
                self._known.pop(self._log, None)
                self._known.pop(self._index, None)

    def _refuse_if_replaced(self) -> None:
        if self._replaced:
            what = "overwritten" if self._overwritten else "moved, deleted or replaced"
            raise StorageError(
                f"{self._name}: the file {self._replaced.name} was {what} while it was in use, so "
                "nothing more is read or stored. Stop every server of this arena, put the database "
                "that you want in its place, and start again.",
                code="database_replaced",
                path=str(self._replaced),
            )

    def _find_replaced(self) -> Path | None:
        for path in (self._main, self._log, self._index):
            known, found = self._known.get(path), _status(path)
            if known and not (found and os.path.samestat(known, found)):
                return path
            if found and (known or self._connections):
                if path is self._main and self._is_overwritten(known or found, found):
                    self._overwritten = True
                    return path
                self._known[path] = found
        return None

    def _is_overwritten(self, known: os.stat_result, found: os.stat_result) -> bool:
        """Whether the main file has changed in a way that no checkpoint could have changed it."""
        untouched = (known.st_mtime_ns, known.st_size) == (found.st_mtime_ns, found.st_size)
        if untouched and self._header:
            return False
        before, now = self._header, _header_on_disk(self._main)
        if before:
            if now is None or now.stamp != before.stamp or now < before:
                return True
            if now.schema > before.schema and now.schema > self._logged_schema():
                return True
        self._header = now
        return False

    def _logged_schema(self) -> int:
        """The ``schema_version`` with the log applied, which the main file can only follow."""
        with self._engine.connect() as connection:
            return int(connection.exec_driver_sql("PRAGMA schema_version").scalar_one())

    def _retire_log(self) -> None:
        """After a replacement, empty the log and remove it. If that fails, closing tries again."""
        if not self._replaced or self._log not in self._known:
            return
        with suppress(*_FAULTS):
            if not self._overwritten:
                # An open connection still reaches the old files, wherever they are now.
                with self._engine.connect() as connection:
                    if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                        return
            elif self._is_ours(self._log):
                with suppress(OSError):
                    shutil.copy(self._log, f"{self._main}-overwritten-wal")
                os.truncate(self._log, 0)  # or closing would write it into the new file
            for path in filter(self._is_ours, (self._log, self._index)):
                path.unlink()
            del self._known[self._log]

    def _is_ours(self, path: Path) -> bool:
        known, found = self._known.get(path), _status(path)
        return bool(known and found and os.path.samestat(known, found))


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _header_on_disk(path: Path) -> _Header | None:
    """The main file's header without its log, or None if it is no database.

    SQLite reads it, as closing a handle of our own would release this process's locks.
    """
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as file:
        try:
            file.execute("PRAGMA writable_schema=ON")  # in a checkpoint, the file looks cut short
            file.execute("BEGIN")
            names = "user_version", "schema_version", "page_count"
            return _Header(*(file.execute(f"PRAGMA {name}").fetchone()[0] for name in names))
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            return None
