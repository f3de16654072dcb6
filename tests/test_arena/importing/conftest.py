import pytest

from arena.importing.run import import_tables
from arena.store.engine.database import Database


@pytest.fixture
def db(tmp_path):
    database = Database(tmp_path / "arena.db")
    yield database
    database.close()


@pytest.fixture
def load(db, tmp_path):
    """Import files, given as name=content, in one command."""

    def run(**files):
        for name, content in files.items():
            (tmp_path / f"{name}.csv").write_bytes(content.encode())
        return import_tables(db, [tmp_path / f"{name}.csv" for name in files])

    return run
