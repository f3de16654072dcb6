import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError

from arena import ArenaError
from arena.domain import Answer
from arena.errors import StorageError
from arena.store.engine import migrate, sqlite
from arena.store.engine.database import Database, content_version, mark_changed
from arena.store.tables import Row
from arena.voting.pool import PoolVoting
from tests.pools import sql, stocked
from tests.processes import obey_file_modes


def test_the_migrations_build_exactly_the_tables(folder):
    with folder.db.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


@pytest.mark.sqlite
def test_commits_wait_for_the_disk(folder):
    assert sql(folder, "PRAGMA journal_mode") == [("wal",)]
    assert sql(folder, "PRAGMA synchronous") == [(2,)]
    assert sql(folder, "PRAGMA fullfsync") == [(1,)]
    assert sql(folder, "PRAGMA foreign_keys") == [(1,)]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE vote SET winner = 'model_b'",
        "DELETE FROM vote",
        pytest.param(
            "REPLACE INTO vote (id, battle_id, winner, count) VALUES (1, 1, 'model_b', 1)",
            marks=pytest.mark.sqlite,
        ),
    ],
)
def test_votes_are_append_only(folder, statement):
    voting = PoolVoting(stocked(folder))
    voting.vote("v", voting.show("v").token, Answer("tie"))
    with pytest.raises(IntegrityError, match="append-only"), folder.db.write() as connection:
        connection.exec_driver_sql(statement)
    assert sql(folder, "SELECT winner FROM vote") == [("tie",)]


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("CREATE TABLE alembic_version AS SELECT '9999' AS version_num", "newer_format"),
        ("CREATE TABLE recipes (name)", "foreign_database"),
    ],
)
def test_a_database_that_is_not_ours_to_change_is_refused_untouched(tmp_path, script, code):
    path = tmp_path / "arena.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    before = path.read_bytes()
    with pytest.raises(ArenaError) as refused:
        Database(path)
    assert refused.value.code == code
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_is_no_database_is_explained(tmp_path):
    (tmp_path / "arena.db").write_text("prompt,model,response\n" * 20)
    with pytest.raises(ArenaError, match=r"not a database.*backup"):
        Database(tmp_path / "arena.db")


def test_a_failed_migration_leaves_nothing_behind(tmp_path, monkeypatch):
    upgrade = migrate.upgrade

    def upgrade_then_fail(connection):
        upgrade(connection)
        raise ArenaError("the power went")

    monkeypatch.setattr(migrate, "upgrade", upgrade_then_fail)
    with pytest.raises(ArenaError, match="power"):
        Database(tmp_path / "arena.db")
    with closing(sqlite3.connect(tmp_path / "arena.db")) as connection:
        assert connection.execute("SELECT name FROM sqlite_master").fetchall() == []


def test_a_connection_opened_beside_a_read_only_one_is_not_kept(tmp_path):
    def set_mode(mode):
        for file in tmp_path.glob("arena.db*"):
            file.chmod(mode)

    def story():
        with closing(Database(tmp_path / "arena.db")) as db:
            with pytest.raises(StorageError, match="write access"), db.write() as connection:
                mark_changed(connection)
            with db.read() as reader:
                content_version(reader)
                set_mode(0o644)
                db.version()
            with db.write() as connection:
                mark_changed(connection)
                return content_version(connection)

    Database(tmp_path / "arena.db").close()
    set_mode(0o444)
    with ThreadPoolExecutor(1, initializer=obey_file_modes) as thread:  # it holds for that one only
        assert thread.submit(story).result() == 1


def test_an_old_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ArenaError) as refused:
        Database(tmp_path / "arena.db")
    assert (refused.value.code, list(tmp_path.iterdir())) == ("sqlite_too_old", [])


@pytest.mark.sqlite
@pytest.mark.parametrize(("outer", "inner"), [("ext4", "nfs4"), ("nfs4", "ext4")])
def test_check_warns_of_a_network_drive(folder, tmp_path, monkeypatch, run, outer, inner):
    mounts = tmp_path / "mounts"
    mounts.write_text(f"a / {outer} rw 0 0\nb {folder.path.resolve()} {inner} rw 0 0\n")
    monkeypatch.setattr(sqlite, "_MOUNTS", mounts)
    said = run("check", "--dir", folder.path)
    assert ("network" in said.out + said.err) == (inner == "nfs4")
