"""What `arena check` says of images and sounds."""

import pytest

from arena.preflight import run as preflight
from tests.imports import import_responses
from tests.media import clip, image, media_table, stocked_with_media
from tests.pools import stocked


@pytest.mark.parametrize(
    ("kind", "of_bee", "expected"),
    [
        ("image", lambda p: image(p, (24, 16)), []),
        ("image", lambda p: image(p, (48, 32)), ["size_gives_away"]),
        ("image", lambda p: image(p, (16, 24)), ["shape_gives_away"]),
        ("sound", lambda p: clip(p, 0.7), ["duration_gives_away"]),
        ("sound", lambda p: clip(p, [0.2, 0.9, 0.5, 0.9][p]), []),
    ],
)
def test_a_size_shape_or_duration_that_marks_a_model_is_a_warning(
    folder, tmp_path, kind, of_bee, expected
):
    table = media_table(tmp_path / "given", kind, ("ant", "bee"), prompts=4)
    for prompt, path in enumerate(sorted(table.parent.glob("bee-*"))):
        path.write_bytes(of_bee(prompt))
    import_responses(folder.db, table)
    found = [one for one in dict(preflight.check(folder))["Blinding"] if one.level != "ok"]
    assert [(one.level, one.text.code) for one in found] == [("warning", c) for c in expected]
    assert all(one.text.values["models"] == ["ant", "bee"] for one in found)


@pytest.mark.parametrize(("stock", "warned"), [(stocked_with_media, True), (stocked, False)])
def test_check_items_are_said_to_stand_out_among_images(folder, stock, warned):
    item = {"prompt": "What is 2 + 2?", "better": "4", "worse": "Blue"}
    found = dict(preflight.check(stock(folder, checks={"items": {"sum": item}})))["Configuration"]
    assert any(one.text.code == "checks_stand_out" for one in found) == warned
