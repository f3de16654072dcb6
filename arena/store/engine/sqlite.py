"""The SQLite backend: an arena's database as one file."""

import os
import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, text
from sqlalchemy.exc import DBAPIError

from arena.errors import StorageError
from arena.store.engine.backend import BUSY_SECONDS, Busy, still_blocked
from arena.store.engine.sqlite_files import SqliteFiles
from ratings.internal import Note

LEAST_VERSION = (3, 35)
"""The first with ``RETURNING``."""
_BULK_CACHE_KIB = 65_536
_MOUNTS = Path("/proc/self/mounts")
_NETWORK = re.compile(
    r"nfs4?|cifs|smb3|afs|ceph|lustre|fuse\.(sshfs|glusterfs|rclone|s3fs|gcsfuse)"
)
_REMEDIES = (
    ("not a database", "Restore it from a backup, or move it away to start afresh."),
    ("malformed", "The file is damaged. Restore it from a backup."),
    ("locked", "Another program is writing to it. Close that program, or try again."),
    ("full", "Free some disk space and try again."),
    ("disk I/O", "Check the disk space, this user's quota and the disk itself, then try again."),
    ("readonly", "Give this user write access to the file and its folder."),
    ("unable to open", "Check that the folder exists and that this user may write to it."),
)


class Sqlite:
    remote = False
    faults: tuple[type[Exception], ...] = (sqlite3.Error,)

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < LEAST_VERSION:
            raise StorageError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and an arena needs 3.35 or "
                "later. Use a newer build of Python, such as one from `uv python install`.",
                code="sqlite_too_old",
                found=sqlite3.sqlite_version,
            )
        self.name = str(path)
        self.engine = _engine(path)
        self._files = SqliteFiles(path, self.engine)
        self._locked_out = False

    def check_in_place(self) -> None:
        self._files.check()

    def cautions(self) -> list[Note]:
        text = (
            f"{self.name} is on a network drive, where SQLite can lose votes or damage the file. "
            "Move the arena to a local disk, or use PostgreSQL."
        )
        return [Note(text, code="network_drive")] if _on_network_drive(Path(self.name)) else []

    def close(self) -> None:
        self._files.close()

    def prepare(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_write(self, connection: Connection, *, wait: bool) -> None:
        """Take the write lock. After one timeout, fail at once until a write succeeds."""
        try:
            if wait and not self._locked_out:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                _begin_at_once(connection)
        except (DBAPIError, sqlite3.Error) as error:
            if not wait:
                raise Busy from None  # the patient try will explain any other fault
            self._locked_out = "locked" in str(error)
            raise
        self._locked_out = False

    @contextmanager
    def bulk_write(self, connection: Connection) -> Iterator[None]:
        connection.detach()  # its settings must not outlive it in the pool
        connection.exec_driver_sql(f"PRAGMA cache_size=-{_BULK_CACHE_KIB}")
        # Looking every id up again would take most of the time of each insert.
        connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
        self.begin_write(connection, wait=True)
        yield
        connection.commit()

    def scrub(self, connection: Connection) -> None:
        connection.exec_driver_sql("VACUUM")
        # Another connection's checkpoint makes this one give up without waiting.
        checkpoint = text("PRAGMA wal_checkpoint(TRUNCATE)")
        if still_blocked(lambda: connection.scalar(checkpoint), BUSY_SECONDS):
            problem = f"{self.name}: another program keeps reading it. Close it."
            raise StorageError(problem, code="scrub_blocked")

    def explain(self, fault: BaseException) -> str:
        remedies = (remedy for sign, remedy in _REMEDIES if sign in str(fault))
        return f"{fault}. {next(remedies, 'Check it and try again.')}"


def copy_without(original: Path, path: Path, without: Collection[str]) -> None:
    """Copy one consistent state to a scratch file, with the named tables left empty."""
    with closing(sqlite3.connect(path, BUSY_SECONDS, isolation_level=None)) as copy:
        copy.execute("PRAGMA synchronous=OFF")
        copy.execute("ATTACH ? AS original", (str(original),))
        copy.execute("BEGIN")  # not IMMEDIATE, which would take the original's write lock too
        schema = "SELECT type, name, sql FROM original.sqlite_master WHERE name NOT GLOB 'sqlite_*'"
        found = copy.execute(f"{schema} ORDER BY type != 'table'").fetchall()
        for *_, definition in found:
            copy.execute(definition)
        for name in (name for kind, name, _ in found if kind == "table" and name not in without):
            copy.execute(f'INSERT INTO main."{name}" SELECT * FROM original."{name}"')
        copy.execute("COMMIT")


def _on_network_drive(path: Path) -> bool:
    """Whether Linux or Windows says that it is."""
    place, kinds = path.resolve(), {}
    with suppress(OSError):
        for line in os.fsdecode(_MOUNTS.read_bytes()).splitlines():
            _, mounted_at, kind, *_ = line.split(" ")
            kinds[Path(mounted_at.replace(r"\040", " "))] = kind
    kind = next((kinds[above] for above in (place, *place.parents) if above in kinds), "")
    return place.drive.startswith("\\\\") or bool(_NETWORK.fullmatch(kind))


def _begin_at_once(connection: Connection) -> None:
    driver: Any = connection.connection.driver_connection
    driver.execute("PRAGMA busy_timeout=0")
    try:
        driver.execute("BEGIN IMMEDIATE")
    finally:
        driver.execute(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")


def _engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        # The driver's own transactions commit around DDL, which would split a migration.
        connect_args={"isolation_level": None, "timeout": BUSY_SECONDS},
        pool_size=8,
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA fullfsync=ON")  # on macOS a plain sync stops at the disk's cache
        connection.execute("PRAGMA foreign_keys=ON")
        # Without this, INSERT OR REPLACE gets past the append-only triggers.
        connection.execute("PRAGMA recursive_triggers=ON")

    read_only: set[object] = set()

    @event.listens_for(engine, "connect")
    def note_access(_connection: sqlite3.Connection, record: Any) -> None:
        files = (f"{path}{ending}" for ending in ("", "-wal", "-shm"))
        # A process's connections share the log's index, so one that is read-only spoils the next.
        if read_only or any(os.access(f, os.F_OK) and not os.access(f, os.W_OK) for f in files):
            read_only.add(record)

    @event.listens_for(engine, "checkin")
    def discard_read_only(_connection: sqlite3.Connection, record: Any) -> None:
        # It would stay read-only after the files are put right.
        if record in read_only:
            record.invalidate()
            read_only.discard(record)

    @event.listens_for(engine, "detach")
    def forget_detached(_connection: sqlite3.Connection, record: Any) -> None:
        read_only.discard(record)  # it is closed after one bulk write, and never checked in

    return engine
