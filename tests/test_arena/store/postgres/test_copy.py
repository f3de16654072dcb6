from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest

from arena.domain import Answer, Feedback
from arena.folder import URL_VARIABLE, open_folder
from arena.store import calls, content
from arena.store.engine import transfer
from arena.store.engine.database import Database
from arena.store.tables import Row
from arena.voting.pool import PoolVoting
from tests.imports import import_responses, import_votes
from tests.media import media_table
from tests.pools import pool, sql, stocked

pytestmark = pytest.mark.sqlite

AWKWARD = "nul \0, \ufdd0 and \ufdd00, tab \t, \\N, \\. and 100% 🙂\r\n"


def everything(db):
    with db.read() as connection:
        return {
            name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for name, table in Row.metadata.tables.items()
        }


@pytest.fixture
def used(folder, postgres_url, monkeypatch):
    """A SQLite arena with what PostgreSQL finds hard, and the URL of an empty database."""
    folder = stocked(folder, pool().assign(topic="a"))
    voting = PoolVoting(folder)
    voting.vote("v", voting.show("v").token, Answer("tie", Feedback(("clear",), AWKWARD)))
    votes = {"model_a": ["ant"], "model_b": ["bee"], "winner": ["model_a"], "count": [10**9]}
    import_votes(folder.db, pd.DataFrame(votes))
    with folder.db.write() as connection:
        calls.start(connection, 1, None, (2**31, 2**40))
        long_id = "".join(str(n * n) for n in range(5000))
        content.save(connection, [content.StoredPrompt(None, long_id, AWKWARD, {"x": AWKWARD})])
    import_responses(folder.db, media_table(folder.path / "given", "sound", prompt_files=True))
    monkeypatch.setenv(URL_VARIABLE, postgres_url)
    return folder


def test_an_arena_goes_there_and_back_unchanged_and_takes_votes(used, run, tmp_path):
    there = run("copy", "--to", "postgresql", "--dir", used.path)
    assert (there.code, "votes: 2," in there.err) == (0, True)
    with closing(open_folder(used.path).db) as db:
        assert db.remote
        assert everything(db) == everything(used.db)
        assert db.signing_key == used.db.signing_key
        voting = PoolVoting(replace(used, db=db))
        assert voting.vote("v", voting.show("v").token, Answer("model_b")).votes_cast == 2
        (tmp_path / "arena.toml").touch()
        assert run("copy", "--to", "sqlite", "--dir", tmp_path).code == 0
        with closing(Database(tmp_path / "arena.db")) as back:
            assert everything(back) == everything(db)


@pytest.mark.parametrize("to", ["postgresql", "sqlite"])
def test_a_target_that_holds_anything_is_refused(used, run, postgres_url, to):
    with closing(Database(postgres_url)) as db:
        stocked(replace(used, db=db), pool(("x", "y")))
        before = everything(db), everything(used.db)
        refused = run("copy", "--to", to, "--dir", used.path)
        assert (refused.code, "holds an arena already" in refused.err) == (1, True)
        assert (everything(db), everything(used.db)) == before


def test_a_copy_that_falls_short_keeps_nothing_and_can_be_run_again(used, run, monkeypatch):
    batches = transfer.batches
    with monkeypatch.context() as patch:
        patch.setattr(transfer, "batches", lambda c, without: batches(c, without=["vote"]))
        failed = run("copy", "--to", "postgresql", "--dir", used.path)
    assert (failed.code, "'vote' had 0 rows, not 2" in failed.err) == (1, True)
    assert run("copy", "--to", "postgresql", "--dir", used.path).code == 0


def test_the_demo_and_a_dry_run_leave_the_database_alone(used, run, postgres_url, tmp_path):
    from arena.admin.demo import prepare

    run("copy", "--to", "postgresql", "--dir", used.path)
    pool(("new", "newer")).to_csv(tmp_path / "more.csv", index=False)
    assert run("import", tmp_path / "more.csv", "--dry-run", "--dir", used.path).code == 0
    prepare(tmp_path / "demo", simulate=False)
    demo = open_folder(tmp_path / "demo")
    with closing(demo.db), closing(Database(postgres_url)) as db:
        assert not demo.db.remote
        assert sql(demo, "SELECT id FROM response")
        assert everything(db) == everything(used.db)
