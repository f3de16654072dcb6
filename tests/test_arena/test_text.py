import pytest

from arena.text import clean_text


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [("a\0b\ud83d", "a\ufffdb\ufffd"), ("\ud83d\ude00", "😀"), ("\ufeffé\r\n😀", "\ufeffé\r\n😀")],
    ids=["replaced", "joined", "kept"],
)
def test_cleaning_changes_only_what_cannot_be_stored(text, cleaned):
    assert clean_text(text) == cleaned
