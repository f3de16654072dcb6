import re

import pytest
from pydantic import BaseModel

from arena import ArenaError
from arena.config import Config, load_config
from tests.refusals import refused


def test_init_writes_a_file_whose_every_example_is_valid(tmp_path, run):
    assert run("init", tmp_path / "new").code == 0
    path = tmp_path / "new" / "arena.toml"
    assert load_config(path) == Config()
    path.write_text(re.sub(r"^# (?=\w+ = |\[)", "", path.read_text(), flags=re.MULTILINE))
    assert load_config(path).ranking.anchor


def test_init_lists_every_key(tmp_path, run):
    run("init", tmp_path)
    path = tmp_path / "arena.toml"
    path.write_text(re.sub(r"^# (?=\w+ = |\[)", "", path.read_text(), flags=re.MULTILINE))
    found = list(sections(load_config(path)))
    written = {(type(section), key) for section in found for key in section.model_fields_set}
    keys = {(type(s), key) for s in found for key in type(s).model_fields}
    assert written >= {(kind, key) for kind, key in keys if key not in kind.__base__.model_fields}
    assert {type(s).__name__ for s in found} == {"Config", *Config.model_json_schema()["$defs"]}


def sections(value):
    if isinstance(value, BaseModel):
        yield value
        value = dict(value)
    if isinstance(value, dict):
        for part in value.values():
            yield from sections(part)


def test_init_never_overwrites(tmp_path, run):
    (tmp_path / "arena.toml").write_text('title = "Mine"')
    again = run("init", tmp_path)
    assert (again.code, "already exists" in again.err) == (1, True)
    assert load_config(tmp_path / "arena.toml").title == "Mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('titel = "x"', "Did you mean 'title'"),
        ("[voting]\nreveel = true", "'voting.reveel'. Did you mean 'reveal'"),
        ("reveal = true", r"belongs under \[voting\]"),
        ('[voting]\ntitle = "x"', "top of the file"),
        ("[ranking]\nconfidence = 95", "'ranking.confidence' is 95.*less than 1"),
        ("title = Arena", "line 1"),
        ("title = \u201cArena\u201d", "straight quotes"),
        ("voting = true", "is a section"),
    ],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, text, message):
    (tmp_path / "arena.toml").write_text(text, encoding="utf-8")
    with pytest.raises(ArenaError, match=message):
        load_config(tmp_path / "arena.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "arena.toml").write_bytes('title = "Café"\r\n'.encode(encoding))
    assert load_config(tmp_path / "arena.toml").title == "Café"


def test_a_legacy_encoding_is_read_with_a_warning(tmp_path, caplog):
    (tmp_path / "arena.toml").write_bytes('title = "Où est le café ?"'.encode("cp1252"))
    assert load_config(tmp_path / "arena.toml").title == "Où est le café ?"
    assert "read as cp1252" in caplog.text


def test_a_bad_setting_is_reported_with_its_key(tmp_path):
    (tmp_path / "arena.toml").write_text("[ranking]\nconfidence = 95", encoding="utf-8")
    with refused("invalid_setting", keys=["ranking.confidence"]):
        load_config(tmp_path / "arena.toml")
