import pytest

from arena.files import read
from arena.files.options import ReadOptions
from arena.importing import run
from arena.importing.preview import preview_import
from arena.store import media
from tests.pools import sql

VOTES = "model_a,model_b,winner,voter\nant,bee,model_a,ann\nbee,ant,tie,bo\n"


@pytest.mark.parametrize(
    ("text", "votes_copied"),
    [(f"{VOTES}ant,bee,model_b,cy\n", 2), ("prompt,model,response\nHi,ant,Yes\nHi,bee,No\n", 0)],
    ids=["votes", "responses"],
)
def test_a_preview_reads_once_copies_only_what_it_needs_and_waits_for_no_writer(
    folder, tmp_path, monkeypatch, text, votes_copied
):
    (earlier := tmp_path / "earlier.csv").write_text(VOTES)
    (path := tmp_path / "upload.csv").write_text(text)
    run.import_tables(folder.db, [earlier])
    with folder.db.write() as connection:
        media.add(connection, media.Media("image", "0" * 64, "png"), b"original", b"blind")
    reads, copied, read_bytes, index = [], [], read.read_bytes, run.PromptIndex

    def counting(connection):
        for name in ("vote", "mediafile", "mediacontent"):
            copied.append(connection.exec_driver_sql(f"SELECT count(*) FROM {name}").scalar())
        return index(connection)

    with monkeypatch.context() as patch, folder.db.write():
        patch.setattr(read, "read_bytes", lambda file: reads.append(file) or read_bytes(file))
        patch.setattr(run, "PromptIndex", counting)
        preview = preview_import(folder, [path], ReadOptions(), to_pool=False)
    assert (reads, copied) == ([path], [votes_copied, 1, 0])
    assert sql(folder, "SELECT count(*) FROM source") == [(1,)]
    assert preview.added == run.import_tables(folder.db, [path])


def test_a_refused_choice_of_column_still_has_its_menus(folder, tmp_path):
    (path := tmp_path / "upload.csv").write_text(VOTES)
    preview = preview_import(folder, [path], ReadOptions({"voter": "gone"}), to_pool=False)
    assert preview.refusal.code == "missing_column"
    assert list(preview.columns) == ["model_a", "model_b", "winner", "voter"]
