"""``Database``: the one place that opens connections and begins transactions."""

import asyncio
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Integer, String, cast, func, select
from sqlalchemy.exc import DBAPIError, IntegrityError

from arena.errors import ArenaError, StorageError
from arena.store.engine import backup, migrate, transfer
from arena.store.engine.backend import BUSY_SECONDS, Backend, Busy
from arena.store.engine.sqlite import Sqlite, copy_without
from arena.store.tables import rulings, settings, votes

__all__ = ["Connection", "Database", "content_version", "damage", "mark_changed"]

_BULK_ROWS = 100_000
_CONTENT_VERSION = select(settings.c.value).where(settings.c.key == "edition")
_VERSION = select(
    select(func.max(votes.c.id)).scalar_subquery(),
    select(func.max(rulings.c.id)).scalar_subquery(),
    _CONTENT_VERSION.scalar_subquery(),
)

T = TypeVar("T")


class Database:
    """An arena's database, brought to this release's schema when it is opened."""

    def __init__(self, place: Path | str, folder: Path | None = None) -> None:
        """``place`` is the path of a SQLite file, or a PostgreSQL URL with its ``folder``."""
        self._backend = Sqlite(place) if isinstance(place, Path) else _postgres(place)
        self.name, self.engine = self._backend.name, self._backend.engine
        self.remote, self.cautions = self._backend.remote, self._backend.cautions
        # Threads queue here rather than in SQLite, whose busy handler sleeps between tries.
        self._writer = threading.Lock()
        self._rollbacks = ExitStack()
        self._nonblocking_thread: int | None = None
        self._loop_locks = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock]()
        try:
            self._migrate(place.parent if isinstance(place, Path) else folder)
        except ArenaError:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A read transaction, which sees one consistent state."""
        with self._checked(), self.engine.connect() as connection:
            self._backend.begin_read(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A write transaction, one at a time. It is on disk when the block ends."""
        wait = self._nonblocking_thread != threading.get_ident()
        # While a server does not answer, the waits of all those in the queue would add up.
        timeout = 2 * BUSY_SECONDS if self.remote else -1
        if not self._writer.acquire(timeout=timeout if wait else 0):
            if not wait:
                raise Busy
            raise StorageError(f"{self.name}: it is too slow. Try again.", code="database_busy")
        try:
            with ExitStack() as self._rollbacks:
                with self._checked(), self.engine.begin() as connection:
                    self._backend.begin_write(connection, wait=wait)
                    yield connection
                self._rollbacks.pop_all()
        finally:
            self._writer.release()

    def on_rollback(self, reverse: Callable[[], None]) -> None:
        """Inside a ``write``: if it fails, ``reverse`` is called before the next one begins."""
        self._rollbacks.callback(reverse)

    @contextmanager
    def bulk_write(self, rows: int) -> Iterator[Connection]:
        """A ``write`` of about so many rows, which refer only to ids that it reads or makes."""
        if rows < _BULK_ROWS:
            with self.write() as connection:
                yield connection
            return
        with (
            self._writer,
            self._checked(),
            self.engine.connect() as connection,
            self._backend.bulk_write(connection),
        ):
            yield connection

    def copy_to(self, path: Path, without: Collection[str] = ()) -> None:
        """Write one consistent state to a new SQLite file, while others go on writing here.

        The tables that are named in ``without`` stay empty.
        """
        if self.remote:
            with closing(Database(path)) as copy:
                self.copy_into(copy, without)
            return
        with self._checked(), self.engine.connect() as connection:
            if without:
                copy_without(Path(self.name), path, without)
            else:
                connection.exec_driver_sql("VACUUM INTO ?", (str(path),))

    def copy_into(self, target: "Database", without: Collection[str] = ()) -> dict[str, int]:
        """Fill an empty database of either kind, wholly or not at all. Gives each table's rows."""
        with self.read() as source:
            counts = transfer.counts(source) | dict.fromkeys(without, 0)
            with target.bulk_write(sum(counts.values())) as connection:
                if not transfer.is_blank(connection):
                    raise ArenaError(
                        f"{target.name} holds an arena already, and has not been changed. "
                        "A copy needs an empty database: make a new one, or move that file away.",
                        code="target_not_empty",
                        database=target.name,
                    )
                transfer.fill(connection, self._batches(source, without), counts)
        return counts

    def scrub(self) -> None:
        """Leave nothing of changed or deleted rows in the files: in free space, or in the log."""
        with self._writer, self._checked(), self.engine.connect() as connection:
            self._backend.scrub(connection)

    async def read_async(self, act: Callable[[], T]) -> T:
        """Run one short ``read`` for an event loop. In a local file it waits for no writer."""
        return await asyncio.to_thread(act) if self.remote else act()

    async def write_async(self, act: Callable[[], T]) -> T:
        """Run one short ``write`` for an event loop: in place, or in a thread if it must wait.

        Beside a busy loop a thread queues for the interpreter after every query, and takes ten
        times as long. Anything on a network may have to wait.
        """
        if self.remote:
            return await asyncio.to_thread(act)
        # Later writes wait here. In threads they would keep the lock from the loop for good.
        async with self._loop_locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            self._nonblocking_thread = threading.get_ident()
            try:
                return act()
            except Busy:
                pass
            finally:
                self._nonblocking_thread = None
            return await asyncio.to_thread(act)

    def version(self) -> tuple[int, int, int]:
        """The last vote id, exclusion id and content version: one changes if any result could."""
        with self.read() as connection:
            last_vote, last_exclusion, edition = connection.execute(_VERSION).one()
            return last_vote or 0, last_exclusion or 0, int(edition or 0)

    @cached_property
    def signing_key(self) -> str:
        """Signs cookies. It lives here so that a copy of the database keeps its voters."""
        with self.read() as connection:
            query = select(settings.c.value).where(settings.c.key == "signing_key")
            return str(connection.scalar(query))

    def close(self) -> None:
        self._backend.close()

    def _batches(
        self, connection: Connection, without: Collection[str]
    ) -> Iterator[transfer.Batch]:
        with self._as_storage_error():  # or a fault here would be blamed on the target
            yield from transfer.batches(connection, without=without)

    def _migrate(self, folder: Path | None) -> None:
        with self.read() as connection:
            if migrate.is_current(connection, self.name):
                return
        with self._checked(), self.engine.connect() as connection:
            self._backend.prepare(connection)
        with self.write() as connection:
            if not migrate.is_current(connection, self.name):  # or another process got here first
                backup.before_migration(connection, folder, self.copy_to)
                migrate.upgrade(connection)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """Around each use of a connection, so that no write to a replaced file is acknowledged."""
        with self._as_storage_error():
            self._backend.check_in_place()
            yield
            self._backend.check_in_place()

    @contextmanager
    def _as_storage_error(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise  # a fault of ours, not of the disk
        except DBAPIError as error:
            raise self._failure(error.orig or error) from error
        except self._backend.faults as error:
            raise self._failure(error) from error

    def _failure(self, fault: BaseException) -> StorageError:
        return StorageError(f"{self.name}: {self._backend.explain(fault)}", code="database_failure")


def content_version(connection: Connection) -> int:
    """How often anything but a vote or an exclusion has changed the arena's content."""
    return int(connection.scalar(_CONTENT_VERSION) or 0)


def mark_changed(connection: Connection) -> None:
    """Tell running servers that the pool or some attributes are no longer as they read them."""
    following = cast(cast(settings.c.value, Integer) + 1, String)
    connection.execute(settings.update().where(settings.c.key == "edition").values(value=following))


def _postgres(url: str) -> Backend:
    try:
        from arena.store.engine.postgres import Postgres
    except ImportError:
        raise ArenaError(
            "PostgreSQL needs its driver, which is not installed. "
            "Run: pip install 'psycopg[binary]' (the extra `postgres` of this package).",
            code="no_postgres_driver",
        ) from None
    return Postgres(url)


def damage(connection: Connection) -> list[str]:
    """SQLite's integrity check, a line for each fault. A database server looks after itself."""
    if connection.dialect.name != "sqlite":
        return []
    report = "\n".join(connection.exec_driver_sql("PRAGMA quick_check").scalars())
    found = [line for line in report.splitlines() if line != "ok" and not line.startswith("***")]
    orphans = {row[0] for row in connection.exec_driver_sql("PRAGMA foreign_key_check")}
    return found + [
        f"the table '{table}' refers to rows that are gone" for table in sorted(orphans)
    ]
