"""Every format still opens, and a migration is backed up first and happens wholly or not at all."""

import shutil
from functools import partial

import pytest

from arena import Arena
from arena.store.engine import migrate
from tests.formats.make import HERE
from tests.test_faults.steps import contents, query

pytestmark = pytest.mark.sqlite

TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'alembic_version'"
NEXT_MIGRATION = """
import time
from pathlib import Path
from alembic import op

revision, down_revision = "9000", "{last}"

def upgrade():
    op.execute("PRAGMA cache_size=1")  # so that unfinished changes reach the disk
    op.execute("ALTER TABLE response ADD COLUMN shout TEXT")
    op.execute("UPDATE response SET shout = upper(text) || hex(zeroblob(500))")
    print("halfway", flush=True)
    while Path("{hold}").exists():
        time.sleep(0.02)
"""


def layout(database):
    """Columns, indexes and triggers, whatever the wording of the statements that made them."""
    columns = 'SELECT m.name, c.name, c.type, c."notnull" FROM sqlite_master m, pragma_table_info'
    named = "SELECT type, name FROM sqlite_master WHERE sql IS NOT NULL"
    return set(query(database, f"{columns}(m.name) c")), set(query(database, named))


@pytest.mark.parametrize("version", migrate.revisions())
def test_a_database_of_each_format_opens_whole(version, folder, tmp_path, run):
    fixture, old = HERE / f"{version}.db", tmp_path / "old"
    assert fixture.exists(), "Each migration needs a fixture: python -m tests.formats.make"
    old.mkdir()
    database = shutil.copy(fixture, old / "arena.db")
    assert query(database, "SELECT * FROM alembic_version") == [(version,)]
    counts = [f'SELECT count(*) FROM "{name}"' for (name,) in query(database, TABLES)]
    before = [query(database, count)[0][0] for count in counts]
    assert all(before)
    cast = query(database, "SELECT winner FROM vote WHERE battle_id <> 1 ORDER BY id")

    assert "The database is sound" in run("check", "--dir", old).out
    assert [query(database, count)[0][0] for count in counts] == before
    assert layout(database) == layout(folder.path / "arena.db")
    with Arena(old) as opened:
        assert [(winner,) for winner in opened.votes(metric="all").winner] == cast
    run("export", "comments", tmp_path / "said.csv", "--dir", old)
    assert "Süß, 好" in (tmp_path / "said.csv").read_text(encoding="utf-8")


def use_migrations(path):
    migrate.MIGRATIONS = path


@pytest.fixture
def newer(tmp_path, start, arena):
    """Starts `arena check` as a release with one more migration would run it."""
    migrations = shutil.copytree(migrate.MIGRATIONS, tmp_path / "migrations")
    script = NEXT_MIGRATION.format(last=migrate.revisions()[-1], hold=tmp_path / "hold")
    (migrations / "versions" / "9000_next.py").write_text(script)
    return partial(start, "check", "--dir", arena, prepare=partial(use_migrations, migrations))


def test_a_migration_killed_halfway_leaves_the_old_state_and_a_backup(arena, newer, tmp_path):
    before = contents(arena / "arena.db")
    (tmp_path / "hold").touch()
    upgrade = newer()
    upgrade.says("halfway")
    upgrade.kill()
    assert (arena / "arena.db-wal").stat().st_size > 100_000
    assert contents(arena / "arena.db") == before
    (backup,) = (arena / "backups").iterdir()
    assert f"Backed up to {backup}" in upgrade.log
    assert contents(backup) == before
    (tmp_path / "hold").unlink()
    assert newer().code() == 0


def test_two_processes_that_start_together_migrate_once(arena, newer, tmp_path):
    (tmp_path / "hold").touch()
    first = newer()
    first.says("halfway")
    second = newer()
    second.process.join(1)  # it finds the old format, and waits for the lock
    (tmp_path / "hold").unlink()
    assert (first.code(), second.code()) == (0, 0)
    assert "Backed up" not in second.log
    assert len(list((arena / "backups").iterdir())) == 1
    assert query(arena / "arena.db", "SELECT * FROM alembic_version") == [("9000",)]


def test_no_backup_means_no_migration(arena, newer):
    before = contents(arena / "arena.db")
    (arena / "backups").mkdir(0o500)
    upgrade = newer()
    assert upgrade.code() == 1
    assert "has not been changed. No backup was written" in upgrade.log
    assert "Traceback" not in upgrade.log
    assert contents(arena / "arena.db") == before


def test_a_new_arena_needs_no_backup(folder):
    assert not (folder.path / "backups").exists()
