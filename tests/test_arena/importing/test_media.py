"""Importing images and sounds."""

import os
import struct
import zlib
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sqlalchemy import event

from arena import Arena
from arena.domain import Answer
from arena.errors import ArenaError
from arena.files import media_cells
from arena.generate import jobs
from arena.importing import media as importing_media
from arena.importing.run import import_tables
from arena.media import sounds
from arena.media.shown import shown_pair
from arena.store import media
from arena.store.frames import vote_set
from arena.voting.pool import PoolVoting
from tests.imports import import_responses
from tests.media import clip, image, media_table, recorded, saved, stocked_with_media
from tests.pools import sql


@pytest.fixture
def given(tmp_path):
    """Write a table, beside the images 0.png to 3.png and the clip 0.wav, and give its path."""
    path = tmp_path / "given"
    path.mkdir()
    for number in range(4):
        (path / f"{number}.png").write_bytes(image(number))
    (path / "0.wav").write_bytes(clip())

    def write(*lines, name="table.csv"):
        (path / name).write_text("\n".join(lines))
        return path / name

    write.path = path
    return write


def stored(folder):
    """The prompt's text and file, the model and the response's file, as their bytes."""
    blob = "(SELECT content FROM mediacontent c WHERE version = 'original' AND c.media_id = {})"
    return sql(
        folder,
        f"SELECT p.text, {blob.format('p.media_id')}, name, {blob.format('r.media_id')} "
        "FROM response r JOIN prompt p ON p.id = prompt_id "
        "JOIN contestant m ON m.id = contestant_id ORDER BY r.id",
    )


def codes(added):
    return [line.code for line in added.lines]


def refusal(folder, table, **options):
    with pytest.raises(ArenaError) as raised:
        import_responses(folder.db, table, **options)
    for name in ("mediafile", "mediacontent", "response", "prompt", "source"):
        assert sql(folder, f"SELECT count(*) FROM {name}") == [(0,)]
    return raised.value


DRAWN = [("Draw", None, "ant", image(0)), ("Draw", None, "bee", image(1))]
LONG = "prompt,model,response_file"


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


@pytest.mark.parametrize(
    ("lines", "columns"),
    [
        ((LONG, "Draw,ant, ./0.png ", "Draw,bee,.\\1.png", "Draw,cat,"), {}),
        (("text,model,Response File", "Draw,ant,0.png", "Draw,bee,1.png"), {}),
        (("prompt,model,image", "Draw,ant,0.png", "Draw,bee,1.png"), {"response_file": "image"}),
        (("prompt,ant,bee", "Draw,0.png,1.png"), {}),
        (("prompt,ant,bee,cat", "Draw,0.png,1.png,2.png"), {"models": "ant,bee"}),
        (
            (
                '{"prompt": "Draw", "model": "ant", "response_file": "0.png"}',
                '{"prompt": "Draw", "model": "bee", "response_file": "1.png"}',
            ),
            {},
        ),
    ],
)
def test_tables_are_read_as_people_write_them(folder, given, lines, columns):
    import_responses(folder.db, given(*lines), columns=columns)
    assert stored(folder) == DRAWN


def embedded(data, path="made-by-ant.png"):
    return {"bytes": data, "path": path}


@pytest.mark.parametrize("as_file", [True, False])
@pytest.mark.parametrize(
    "cells",
    [
        {"model": ["ant", "bee"], "response_file": [embedded(image(0)), embedded(image(1))]},
        {"model": ["ant", "bee"], "response": [embedded(image(0)), embedded(None, "1.png")]},
        {"model": ["ant", "bee"], "response_file": [image(0), image(1)]},
        {"ant": [embedded(image(0), None)], "bee": [embedded(image(1), None)]},
    ],
)
def test_embedded_files_are_read_from_parquet_and_frames(
    folder, given, monkeypatch, cells, as_file
):
    table = pd.DataFrame({"prompt": "Draw", **cells})
    if as_file:
        table.to_parquet(table := given.path / "table.parquet")
    else:
        monkeypatch.chdir(given.path)
    with Arena(folder.path) as arena:
        arena.add_responses(table)
        assert arena.add_responses(table)[0].code == "already_imported"
    assert stored(folder) == DRAWN


def test_a_frame_may_hold_pillows_images(folder):
    pictures = [Image.open(BytesIO(image(seed))) for seed in range(2)]
    frame = pd.DataFrame({"prompt": "Draw", "model": ["ant", "bee"], "response": pictures})
    import_responses(folder.db, frame)
    assert stored(folder) == DRAWN


@pytest.mark.parametrize("column", ["response", "image"])
def test_paths_under_another_heading_get_advice(folder, given, column):
    error = refusal(folder, given(f"prompt,model,{column}", "Draw,ant,ant/0.png", "Draw,bee,1.png"))
    assert (error.code, f"response_file={column}" in error.advice) == ("media_as_text", True)


def test_names_of_files_stay_text_where_that_is_meant(folder, given):
    names = given("prompt,model,response", "Name it,ant,cat.png", "Name it,bee,dog.png")
    assert import_responses(folder.db, names, columns={"response": "response"}).responses == 2
    origins = given("prompt,model,response,response_file", "Why?,ant,So.,out/ant.json")
    assert "attributes_of_prompts" in codes(import_responses(folder.db, origins))


def test_images_that_voters_will_not_see_are_mentioned(folder, given):
    table = given("prompt,image,model,response", "What?,0.png,ant,A cat.", "What?,0.png,bee,Hm.")
    assert "media_not_shown" in codes(import_responses(folder.db, table))


def test_prompts_with_one_text_and_different_images_are_different(folder, given):
    asked = (
        "id,prompt,prompt_file",
        "q1,What?,0.png",
        "q2,What?,1.png",
        "q3,,2.png",
        "q4,Who?,3.png",
    )
    answers = ("prompt_id,prompt,model,response", "q2,What?,ant,A", "q3,,ant,B", ",Who?,ant,C")
    assert import_responses(folder.db, given(*asked)).prompts == 4
    assert import_responses(folder.db, given(*answers)).prompts == 0
    assert [row[:2] for row in stored(folder)] == [
        ("What?", image(1)),
        ("", image(2)),
        ("Who?", image(3)),
    ]
    with pytest.raises(ArenaError) as raised:
        import_responses(folder.db, given("prompt,model,response", "What?,bee,D"))
    assert raised.value.code == "ambiguous_prompt"


def test_only_a_changed_file_is_added_again(folder, given):
    rows = "Draw,ant,0.png", "Draw,bee,1.png"
    import_responses(folder.db, given(LONG, *rows))
    table = given(LONG, *reversed(rows))
    assert import_responses(folder.db, table).responses == 0
    (given.path / "1.png").write_bytes(image(9))
    assert import_responses(folder.db, table).responses == 1


@pytest.mark.parametrize("rival", [",0.wav", "A cat.,"])
def test_an_image_is_never_set_against_a_text_or_a_sound(folder, given, rival):
    table = given("prompt,model,response,response_file", "Draw,ant,,0.png", f"Draw,bee,{rival}")
    error = refusal(folder, table)
    assert (error.code, error.values["place"]) == ("mixed_responses", "line 3")


def test_generate_leaves_prompts_with_media_alone(folder):
    models = {"dog": {"base_url": "http://127.0.0.1:9/v1"}}
    with pytest.raises(ArenaError) as raised:
        jobs.plan(stocked_with_media(folder, models=models), None, [], 1)
    assert raised.value.code == "prompts_with_media"


def png_claiming(side):
    header = b"IHDR" + struct.pack(">II", side, side) + image()[24:29]
    return image()[:12] + header + struct.pack(">I", zlib.crc32(header)) + image()[33:]


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 255]) + data[position + 1 :]


def cut(data):
    return data[: len(data) * 9 // 10]


BAD_FILES = {
    "empty": ("damaged_media", bytes),
    "flipped": ("damaged_media", lambda: flipped(image(), 300)),
    **{
        f"cut {form}": ("damaged_media", lambda form=form: cut(image(size=(64, 64), form=form)))
        for form in ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
    },
    **{
        f"cut {form}": ("damaged_media", lambda form=form: cut(clip(seconds=2, form=form)))
        for form in ("WAV", "FLAC", "OGG", "MP3", "AIFF")
    },
    "no samples": ("damaged_media", lambda: recorded(np.zeros(0))),
    "no numbers": ("damaged_media", lambda: recorded(np.full(9, np.nan), subtype="FLOAT")),
    "bomb": ("too_many_pixels", lambda: png_claiming(8_000)),
    "large bomb": ("too_many_pixels", lambda: png_claiming(12_000)),
    "huge bomb": ("too_many_pixels", lambda: png_claiming(60_000)),
    "thread": ("too_many_pixels", lambda: saved(Image.new("1", (1, 70_000)))),
    "tiff with a text for a number": (
        "damaged_media",
        lambda: image(form="TIFF").replace(b"\x11\1\4\0", b"\x11\1\2\0"),
    ),
    "long": (
        "sound_too_long",
        lambda: recorded(np.zeros(8_000 * (sounds.MAX_SECONDS + 1), np.int16), 8_000, "FLAC"),
    ),
    "surround": ("unknown_media_format", lambda: recorded(np.zeros((9, 6)))),
    "svg": ("svg_image", lambda: b'<?xml version="1.0"?><svg onload="alert(1)"/>'),
    "text": ("unknown_media_format", lambda: b"<html>Not found</html>"),
    **{
        f"moving {form}": (
            "animated_image",
            lambda form=form: image(
                form=form, save_all=True, append_images=[Image.new("RGB", (24, 16))]
            ),
        )
        for form in ("GIF", "PNG", "WEBP")
    },
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_by_row_and_name_and_nothing_is_stored(folder, given, name):
    code, make = BAD_FILES[name]
    (given.path / "bad.png").write_bytes(make())
    error = refusal(folder, given(LONG, "Draw,ant,0.png", "Draw,bee,bad.png"))
    assert (error.code, error.values["place"], error.values["path"]) == (code, "line 3", "bad.png")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes and links")
def test_only_plain_files_in_the_tables_folder_are_read(folder, given, monkeypatch):
    (given.path.parent / "outside.png").write_bytes(image())
    (given.path / "link.png").symlink_to("../outside.png")
    (given.path / "loop.png").symlink_to("loop.png")
    (given.path / "large.png").write_bytes(image(size=(99, 99)))
    os.mkfifo(given.path / "pipe.png")
    monkeypatch.setattr(media_cells, "MAX_MEDIA_BYTES", 9_000)
    expected = {
        "gone.png": "missing_media",
        "../outside.png": "media_outside_folder",
        "link.png": "media_outside_folder",
        "loop.png": "unreadable_media",
        "pipe.png": "not_a_file",
        ".": "not_a_file",
        "large.png": "media_too_large",
        str(given.path / "0.png"): "absolute_media_path",
        "C:\\out\\0.png": "absolute_media_path",
        "https://example.invalid/0.png": "media_url",
    }
    found = {path: refusal(folder, given(LONG, f"Draw,ant,{path}")).code for path in expected}
    assert found == expected


def test_an_embedded_file_is_refused_by_row_and_name(folder, given, monkeypatch):
    cells = [embedded(image()), embedded(cut(image()), "cat.png")]
    frame = pd.DataFrame({"prompt": "Draw", "model": ["ant", "bee"], "response_file": cells})
    frame.to_parquet(table := given.path / "table.parquet")
    where = {"file": "table.parquet", "place": "row 2", "path": "cat.png"}
    assert refusal(folder, table).values == where
    monkeypatch.setattr(media_cells, "MAX_MEDIA_BYTES", 100)
    assert refusal(folder, table).code == "media_too_large"


def test_others_can_write_while_files_are_encoded_and_progress_is_told(folder, given, monkeypatch):
    encode, locked, steps = importing_media.blind_copy, [], []

    def watched(data):
        locked.append(folder.db._writer.locked())
        return encode(data)

    monkeypatch.setattr(importing_media, "blind_copy", watched)
    table = given(LONG, "Draw,ant,0.png", "Draw,bee,1.png")
    import_tables(folder.db, [table], progress=lambda _, *counts: steps.append(counts))
    assert locked == [False, False]
    assert steps.count((2, 2)) == 2


def test_voting_and_results_never_read_a_files_bytes(folder):
    folder, asked = stocked_with_media(folder, prompt_files=True), []
    event.listen(folder.db.engine, "before_cursor_execute", lambda *given: asked.append(given[2]))
    voting = PoolVoting(folder)
    voting.vote("v", voting.show("v").token, Answer("model_a"))
    assert len(vote_set(folder.db).frame) == 1
    assert asked
    assert not [query for query in asked if "mediacontent" in query]


def test_bad_paths_are_counted_and_the_folder_is_named(folder, given):
    rows = "Draw,ant,gone.png", "Draw,bee,0.png", "Draw,cat,lost.png"
    said = str(refusal(folder, given(LONG, *rows)))
    assert f"'gone.png' on line 2 does not exist in {given.path.resolve()}." in said
    assert "2 of 3 paths cannot be used, also 'lost.png'." in said
