import pandas as pd
import pytest

from arena import Arena
from arena.store import content
from arena.store.engine import database
from arena.store.frames import vote_set
from tests.imports import import_votes
from tests.pools import sql

VOTES = "model_a,model_b,pick\nx,y,a\nx,x,b\n"


def log(rows, **more):
    """Every fifth vote was not blind."""
    return pd.DataFrame(
        {"model_a": "x", "model_b": "y", "winner": "ab"[n % 3 % 2], "anony": n % 5 > 0}
        | {name: value(n) for name, value in more.items()}
        for n in rows
    )


def test_a_column_applies_to_the_files_that_have_it(folder, run, tmp_path):
    (tmp_path / "votes.csv").write_text(VOTES)
    (tmp_path / "prompts.csv").write_text("prompt\nWhy?\n")
    command = "import", *tmp_path.glob("*.csv"), "--dir", folder.path, "--column"
    assert "no column 'chosen'" in run(*command, "winner=chosen").err
    done = run(*command, "winner=pick", "--llm-judge", "owl")
    assert "Added 1 vote." in done.err
    assert "Storing" not in done.err
    assert sql(folder, "SELECT attributes FROM battle") == [('{"llm_judge":"owl"}',)]


def test_a_dry_run_stores_nothing_and_creates_nothing(folder, run, tmp_path):
    (tmp_path / "votes.csv").write_text(VOTES)
    command = "import", tmp_path / "votes.csv", "--column", "winner=pick", "--dir"
    assert run(*command, tmp_path / "nowhere", "--dry-run").code == 0
    assert not (tmp_path / "nowhere").exists()
    before = folder.db.version()
    rehearsed = run(*command, folder.path, "--dry-run").err.splitlines()
    assert folder.db.version() == before
    assert rehearsed[:-1] == run(*command, folder.path).err.splitlines()
    assert "already imported" in run(*command, folder.path, "--dry-run").err


def test_python_takes_the_same_options(tmp_path):
    votes = pd.DataFrame({"model_a": ["x"], "model_b": "y", "pick": "a"})
    answers = pd.DataFrame({"prompt": ["Why?"], "model": "x", "said": "So."})
    with Arena(tmp_path) as arena:
        assert "dry run" in arena.add_votes(votes, columns={"winner": "pick"}, dry_run=True)[-1]
        assert arena.votes().empty
        for dry_run in (True, False):
            said = arena.add_responses(answers, columns={"response": "said"}, dry_run=dry_run)
            assert any("Added 1 prompt and 1 response" in line for line in said)


def test_votes_left_out_are_counted_once_as_a_file_grows(db):
    for rows, left_out in ((50, 10), (51, 11), (100, 20), (101, 21), (120, 24)):
        import_votes(db, log(range(rows)))
        assert vote_set(db).left_out == {"not blind": left_out}
    import_votes(db, log(range(10)).assign(model_b="z"))
    assert vote_set(db).left_out == {"not blind": 26}


def test_files_that_overlap_in_part_never_overstate_what_was_left_out(db):
    for rows in (range(60), range(40, 120)):
        import_votes(db, log(rows, voter=lambda n: "v", time=lambda n: 1_700_000_000 + n))
    votes = vote_set(db)
    assert len(votes.frame) == 96
    assert 12 <= votes.left_out["not blind"] <= 24


@pytest.mark.sqlite
def test_a_large_import_that_fails_leaves_no_vote_and_every_index(folder, monkeypatch):
    monkeypatch.setattr(content, "_ROWS_AT_ONCE", 10)
    monkeypatch.setattr(database, "_BULK_ROWS", 10)
    indexes = "SELECT name FROM sqlite_master WHERE type = 'index' ORDER BY name"
    before, store = sql(folder, indexes), content.add_votes

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(content, "add_votes", lambda c, rows, _: store(c, rows, interrupt))
        with pytest.raises(KeyboardInterrupt):
            import_votes(folder.db, log(range(50)))
    assert (sql(folder, indexes), sql(folder, "SELECT id FROM battle")) == (before, [])
    assert import_votes(folder.db, log(range(50))).votes == 40
    assert sql(folder, indexes) == before
    assert sql(folder, "PRAGMA foreign_key_check") == []
    assert sql(folder, "PRAGMA foreign_keys") == [(1,)]
    assert len(vote_set(folder.db).frame) == 40


def test_an_alias_lets_two_spellings_of_a_model_in(folder, run, tmp_path):
    (folder.path / "arena.toml").write_text('[aliases]\nX = "x"\n')
    for name in "xX":
        (tmp_path / "votes.csv").write_text(f"model_a,model_b,winner\n{name},y,a\n")
        assert run("import", tmp_path / "votes.csv", "--dir", folder.path).code == 0


def test_two_judges_who_agree_on_every_vote_are_both_kept(folder, run, tmp_path):
    for judge, ending in (("first", ""), ("second", "\n"), ("second", "\n\n")):
        file = tmp_path / f"{judge}.csv"
        file.write_text("model_a,model_b,winner\nx,y,model_a\ny,x,tie\n" + ending)
        assert run("import", file, "--llm-judge", judge, "--dir", folder.path).code == 0
    ranked = run("rank", folder.path, "--judges", "all")
    assert "4 votes counted" in ranked.out + ranked.err
