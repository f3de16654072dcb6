"""The PostgreSQL backend, made to behave as the SQLite file does."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, Engine, Integer, create_engine, event, text

from arena.errors import ArenaError, StorageError
from arena.store.engine.backend import BUSY_SECONDS, still_blocked
from arena.store.tables import Row
from ratings.internal import Note

LEAST_VERSION = 13
"""The first with ``pg_current_xact_id``, which erasure needs."""

_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
# With a bare @ or / in it, part of a password would be taken for the host, and shown as that.
_REST = re.compile(r"(?:[^@/]*@)?(?:[^@/:?,\[]*|\[[^@\]]*\])(?::\d*)?(?:[/?,][^@]*)?")
_UNREADABLE = (
    "ARENA_DATABASE_URL is not a PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
    "with %40 for an @ in the password, %2F for a / and %25 for a %."
)
_DEFAULTS = {
    "application_name": "pairwise-arena",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
_SESSION = (
    # A machine that vanishes in the middle of a write would keep the others out for hours.
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 30000; "
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)
# One writer at a time keeps ids in commit order, and lets a rule be checked and then acted on.
# Each statement after the lock must see what the last writer did, hence READ COMMITTED.
_BEGIN_WRITE = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{BUSY_SECONDS}s'; "
    "SELECT pg_advisory_xact_lock(hashtext('pairwise-arena'), hashtext(current_schema()))"
)
_OLDER_TRANSACTIONS = text(
    # A writer in any database of the server holds old rows back; a reader, only in its own.
    "SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() "
    "AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum) "
    "AND (age(backend_xid) > age(CAST(:moment AS xid)) "
    "OR datname = current_database() AND age(backend_xmin) > age(CAST(:moment AS xid)))"
)
# Images and sounds are found by their key and never erased, and are slow to rewrite.
_TABLES = ", ".join(f'"{name}"' for name in Row.metadata.tables if name != "mediacontent")
_DOWN = "Check that the server is running and can be reached at that address, then try again."
_REMEDIES = (
    ("password", "Check the user and the password in the URL."),
    ("pg_hba.conf", "Let this user in from this machine, in the server's pg_hba.conf."),
    ("does not exist", "Check the names in the URL. The user and the database must exist."),
    ("lock timeout", "Another program is writing to it. Let that finish, or try again."),
    ("No space", "Free some disk space on the server and try again."),
    ("read-only", "Use the primary server, as a user who may write."),
    ("permission denied", "Make this user the owner of the database."),
    ("no schema", "Create the schema, or make this user the owner of the database."),
    ("too many", "Raise max_connections on the server, or run fewer processes."),
    ("index row", "The name of a model or a voter is too long. Keep it under 2,000 bytes."),
    ("connect", _DOWN),
    ("resolve host", _DOWN),
)
_ESCAPE = "\ufdd0"
"""PostgreSQL's text cannot hold NUL. Unicode sets this character aside for uses like this.

NUL is stored as this character followed by 0, and the character itself as it followed by 1.
"""


class Postgres:
    remote = True
    faults: tuple[type[Exception], ...] = (psycopg.Error,)

    def __init__(self, url: str) -> None:
        given = _parameters(url)
        self.name = _label(given)
        self.engine = _engine(_DEFAULTS | given | {"client_encoding": "utf8"})

    def check_in_place(self) -> None:
        """A server's files are its own concern."""

    def cautions(self) -> list[Note]:
        return []

    def close(self) -> None:
        self.engine.dispose()

    def prepare(self, connection: Connection) -> None:
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StorageError(
                f"{self.name}: its encoding, {encoding}, cannot hold every language. "
                "Make one with `createdb --encoding UTF8 --template template0`.",
                code="bad_database_encoding",
                encoding=encoding,
            )

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def begin_write(self, connection: Connection, *, wait: bool) -> None:
        connection.exec_driver_sql(_BEGIN_WRITE)

    @contextmanager
    def bulk_write(self, connection: Connection) -> Iterator[None]:
        self.begin_write(connection, wait=True)
        yield
        connection.exec_driver_sql(f"ANALYZE {_TABLES}")  # or queries are planned for small tables
        connection.commit()

    def scrub(self, connection: Connection) -> None:
        connection.detach()  # its settings must not outlive it in the pool
        connection.exec_driver_sql(f"SET lock_timeout = '{BUSY_SECONDS}s'")
        # The planner's statistics quote values, so they are renewed and rewritten too.
        connection.exec_driver_sql(f"ANALYZE {_TABLES}")
        moment = connection.scalar(text("SELECT CAST(xid(pg_current_xact_id()) AS text)"))
        # Even a full vacuum keeps the rows that an open transaction could still see.
        older = partial(connection.scalar, _OLDER_TRANSACTIONS, {"moment": moment})
        if still_blocked(older, BUSY_SECONDS):
            problem = f"{self.name}: another program keeps a transaction open. End it."
            raise StorageError(problem, code="scrub_blocked")
        connection.exec_driver_sql(f"VACUUM FULL {_TABLES}, pg_catalog.pg_statistic")

    def explain(self, fault: BaseException) -> str:
        # Later lines may quote a row.
        cause = str(fault).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:")
        signs = f"{cause} {'connect' * isinstance(fault, psycopg.OperationalError)}"
        remedies = (remedy for sign, remedy in _REMEDIES if sign in signs)
        return f"{cause.strip(' .')}. {next(remedies, 'Check it and try again.')}"


def _parameters(url: str) -> dict[str, str]:
    """Parse the URL for libpq, whose own errors are not passed on: they quote the password."""
    scheme, _, rest = url.strip().partition("://")
    if not (_SCHEME.fullmatch(f"{scheme}://") and _REST.fullmatch(rest)):
        raise ArenaError(_UNREADABLE, code="bad_database_url")
    try:
        return {key: str(value) for key, value in conninfo_to_dict(f"postgresql://{rest}").items()}
    except (psycopg.Error, UnicodeError):
        raise ArenaError(_UNREADABLE, code="bad_database_url") from None


def _label(given: dict[str, str]) -> str:
    address = ":".join(given[part] for part in ("host", "port") if part in given)
    name = f" '{given['dbname']}'" if "dbname" in given else ""
    return f"PostgreSQL database{name} at {address or 'its default address'}"


class _TextOut(Dumper):
    def dump(self, obj: str) -> bytes:
        return obj.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0").encode()


class _TextIn(Loader):
    def load(self, data: Buffer) -> str:
        return str(data, "utf-8").replace(f"{_ESCAPE}0", "\0").replace(f"{_ESCAPE}1", _ESCAPE)


def _engine(parameters: dict[str, str]) -> Engine:
    engine = create_engine(
        "postgresql+psycopg://",
        # Transactions are begun by hand, and a read ends in a rollback, which forgets every
        # prepared statement.
        connect_args={**parameters, "autocommit": True, "prepare_threshold": None},
        pool_size=8,
        max_overflow=-1,
        pool_pre_ping=True,  # so that a restart of the server costs no request afterwards
        hide_parameters=True,
        use_native_hstore=False,
    )
    # Cast to its column's type, a large number that somebody looks up would be an error.
    engine.dialect.colspecs = {**engine.dialect.colspecs, Integer: Integer}

    @event.listens_for(engine, "connect")
    def configure(connection: psycopg.Connection[Any], _record: Any) -> None:
        if (found := connection.info.server_version // 10_000) < LEAST_VERSION:
            raise StorageError(
                f"The server runs PostgreSQL {found}, and an arena needs {LEAST_VERSION} or later. "
                "Upgrade it, or use another.",
                code="postgres_too_old",
                found=found,
            )
        connection.adapters.register_dumper(str, _TextOut)
        for kind in ("text", "varchar"):
            connection.adapters.register_loader(kind, _TextIn)
        connection.execute(_SESSION)

    return engine
