import gc
import os
import secrets
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from tests import postgres

# Test processes share the cores, and idle BLAS threads would spin on them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(100_000)  # as the command does, or collections slow the imports
# It may name somebody's real arena.
os.environ.pop("ARENA_DATABASE_URL", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

WITH_SERVERS = ("test_browser", "test_faults")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker takes a whole file, or a whole folder that starts servers, to set it up once.

    Those folders take longest, so they go first.
    """
    items.sort(key=lambda item: item.path.parent.name not in WITH_SERVERS)
    for item in items:
        group = item.path.parent if item.path.parent.name in WITH_SERVERS else item.path
        item.add_marker(pytest.mark.xdist_group(group.stem))


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that the tests have imported


@pytest.fixture(scope="session")
def shared_data():
    """Other people's public files, which are kept beside the checkout and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not present in ../shared/data")
    return folder


@pytest.fixture
def postgres_url():
    """An empty place on the tests' PostgreSQL."""
    if not os.environ.get(postgres.VARIABLE):
        pytest.skip(f"{postgres.VARIABLE} is not set: `python -m tests.postgres` runs these")
    with postgres.fresh_schema(os.environ[postgres.VARIABLE]) as url:
        yield url


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Copying one takes far less time than migrating one."""
    from arena.store.engine.database import Database

    path = tmp_path_factory.mktemp("empty") / "arena.db"
    Database(path).close()
    return path


def copy_with_own_key(database, path):
    shutil.copy(database, path)
    with closing(sqlite3.connect(path)) as copy, copy:
        change = "UPDATE setting SET value = ? WHERE key = 'signing_key'"
        copy.execute(change, [secrets.token_hex(32)])


@pytest.fixture
def folder(tmp_path, request, monkeypatch, empty_database):
    """An empty arena with default settings: on PostgreSQL, if the tests have been given one."""
    from arena.folder import URL_VARIABLE, open_folder

    path = tmp_path / "arena"
    path.mkdir()
    (path / "arena.toml").touch()
    if os.environ.get(postgres.VARIABLE) and not request.node.get_closest_marker("sqlite"):
        monkeypatch.setenv(URL_VARIABLE, request.getfixturevalue("postgres_url"))
    else:
        copy_with_own_key(empty_database, path / "arena.db")
    opened = open_folder(path)
    yield opened
    opened.db.close()


@pytest.fixture
def run(capsys):
    """Run the `arena` command in this process; gives .code, .out and .err."""
    from arena.cli import main

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=printed.out, err=printed.err)

    return command
