"""Migrations: which schema version a database has, and running Alembic to upgrade it."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from arena.errors import ArenaError

MIGRATIONS = Path(__file__).parents[1] / "migrations"


def revisions() -> list[str]:
    """The format versions that this release knows, oldest first, without importing Alembic."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def version(connection: Connection) -> str | None:
    """The database's format. A new database has none."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def is_current(connection: Connection, name: str) -> bool:
    """Whether the database needs no migration. Refuses one that is not ours to change."""
    tables = inspect(connection).get_table_names()
    if not tables:
        return False
    if "alembic_version" not in tables:
        raise ArenaError(
            f"{name} is another program's database, and has not been changed.",
            code="foreign_database",
            advice="Move it away, or choose another folder with --dir.",
            database=name,
        )
    found, known = version(connection), revisions()
    if found not in known:
        raise ArenaError(
            f"{name} was written by a newer release (format {found}; this one reads up to "
            f"{known[-1]}), and has not been changed. Upgrade pairwise-arena to open it.",
            code="newer_format",
            found=found,
            known=known[-1],
        )
    return bool(found == known[-1])


def upgrade(connection: Connection, to: str = "head") -> None:
    """Run the missing migrations inside the caller's transaction: all of them, or none."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)
