"""Importing images and sounds."""

import pytest

from arena.media.shown import shown_pair
from arena.store import media
from tests.imports import import_responses
from tests.media import media_table
from tests.pools import sql


@pytest.mark.parametrize("kind", ["image", "sound"])
def test_files_are_kept_beside_their_blind_copies_and_stored_once(folder, tmp_path, kind):
    table = media_table(tmp_path / "given", kind, prompt_files=True)
    added = import_responses(folder.db, table)
    assert (added.prompts, added.responses, added.usable_prompts) == (2, 6, 2)
    assert [line.code for line in added.lines] == ["pool_read", "pool_added"]
    assert import_responses(folder.db, table).lines[0].code == "already_imported"
    assert sql(folder, "SELECT count(*) FROM mediacontent") == [(16,)]
    assert sql(folder, "SELECT DISTINCT text, status, length FROM response") == [("", "pool", 0)]
    with folder.db.read() as connection:
        first, second = media.of_responses(connection, [1, 2]).values()
        original = media.content(connection, first.id, "original")
        assert {one.kind for one in media.of_prompts(connection).values()} == {"image"}
    assert first.kind == kind
    assert original == (table.parent / f"ant-0.{first.suffix}").read_bytes()
    a, b = shown_pair(folder.db, first.id, second.id, level=True)
    assert (len(a.content), a.content_type) == (len(b.content), b.content_type)
