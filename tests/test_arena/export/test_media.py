"""Images and sounds in exports, backups and copies."""

from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest

from arena.config import Config
from arena.domain import Answer
from arena.export import media as exported
from arena.store.engine import transfer
from arena.store.engine.database import Database
from arena.voting.pool import PoolVoting
from tests.imports import import_responses
from tests.media import media_table, stocked_with_media
from tests.pools import pool, sql

FILES = "SELECT media_id, version, content FROM mediacontent ORDER BY 1, 2"


@pytest.mark.sqlite
@pytest.mark.parametrize("name", ["=out.csv", "out.jsonl", "out.xlsx", "out.parquet"])
def test_exported_responses_import_as_they_were(folder, run, tmp_path, monkeypatch, name):
    monkeypatch.setattr(exported, "_GROUP_BYTES", 9_000)
    stocked_with_media(folder, prompt_files=True)
    sounds = media_table(tmp_path / "sounds", "sound", prompts=1)
    sounds.write_text(sounds.read_text().replace("Question", "Say"))
    import_responses(folder.db, [sounds, pool(prompts=3)[6:].assign(response=["", "b", "c"])])
    other = tmp_path / "other"
    assert run("export", "responses", tmp_path / name, "--dir", folder.path).code == 0
    assert run("init", other).code == run("import", tmp_path / name, "--dir", other).code == 0
    assert import_responses(folder.db, tmp_path / name).responses == 0
    for arena, again in ((folder.path, "one.csv"), (other, "two.csv")):
        run("export", "responses", tmp_path / again, "--dir", arena)
    one, two = ((tmp_path / f"{n}.csv").read_text().replace(n + "_", "") for n in ("one", "two"))
    assert (one, len(one.splitlines())) == (two, 13)
    given = [*folder.path.glob("given/*.png"), *sounds.parent.glob("*.wav")]
    assert {p.read_bytes() for p in tmp_path.glob("two_files/*")} == {p.read_bytes() for p in given}


@pytest.mark.parametrize("what", ["responses", "battles", "preferences"])
def test_the_media_of_held_out_prompts_stay_out(folder, run, tmp_path, what):
    table = media_table(tmp_path / "given", models=("ant", "bee"), prompt_files=True)
    frame = pd.read_csv(table).assign(prompt="Describe", held_out=[0, 0, 1, 1])
    frame.to_csv(table, index=False)
    import_responses(folder.db, table)
    voting = PoolVoting(replace(folder, config=Config(voting={"click_guard_seconds": 0})))
    for _ in range(2):
        voting.vote("v", voting.show("v").token, Answer("model_b"))
    for flags, pattern in (([], "*-0.png"), (["--held-out"], "*.png")):
        assert run("export", what, tmp_path / "out.csv", "--dir", folder.path, *flags).code == 0
        written = {path.read_bytes() for path in tmp_path.glob("out_files/*")}
        assert written == {path.read_bytes() for path in table.parent.glob(pattern)}
    row = pd.read_csv(tmp_path / "out.csv").iloc[0]
    model, file = {
        "responses": ("model", "response_file"),
        "battles": ("model_b", "response_b_file"),
        "preferences": ("chosen_model", "chosen_file"),
    }[what]
    own = {path.read_bytes() for path in table.parent.glob(f"{row[model]}-*")}
    assert (tmp_path / row[file]).read_bytes() in own


def test_a_backup_holds_every_file_and_a_copy_takes_them_one_at_a_time(folder, run, tmp_path):
    stocked_with_media(folder, "sound", prompt_files=True)
    assert run("export", "database", tmp_path / "backup.db", "--dir", folder.path).code == 0
    with closing(Database(tmp_path / "backup.db")) as backup, backup.read() as connection:
        assert [(*row,) for row in connection.exec_driver_sql(FILES)] == sql(folder, FILES)
    with folder.db.read() as connection:
        batches = [rows for _, rows in transfer.batches(connection) if "content" in rows]
    assert [len(rows["content"]) for rows in batches] == [1] * 16
