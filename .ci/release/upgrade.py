"""Upgrade the arena in this folder and its copy on PostgreSQL, and compare: python upgrade.py URL

Runs under today's code. ``record.py`` tests the upgraded SQLite file, so equal rows lose nothing.
"""

import sys
from contextlib import closing
from pathlib import Path

from arena.store.engine.database import Database
from arena.store.tables import Row


def rows(place: Path | str) -> dict[str, list[str]]:
    with closing(Database(place, Path())) as db, db.read() as connection:
        return {
            name: sorted(map(repr, connection.execute(table.select())))
            for name, table in Row.metadata.tables.items()
        }


def main(url: str) -> None:
    copies = {"on PostgreSQL": rows(url)}
    for backup in Path("backups").glob("*.db"):  # none, if the format has not changed
        copies["in the backup of PostgreSQL"] = rows(backup)
    expected = rows(Path("arena.db"))
    for where, found in copies.items():
        if differing := [name for name in expected if found[name] != expected[name]]:
            sys.exit(f"After the upgrade, these tables differ {where}: {', '.join(differing)}.")


if __name__ == "__main__":
    main(sys.argv[1])
