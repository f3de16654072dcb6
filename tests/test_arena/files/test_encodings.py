import pytest

from arena import Arena, read_votes
from arena.errors import ArenaError
from arena.files.read import read_table

SAMPLES = {
    "cp1252": "¿Por qué el cielo es azul? Où est le café, s'il vous plaît ?",
    "cp1251": "Почему небо голубое?",
    "cp1253": "Γιατί είναι μπλε ο ουρανός;",  # noqa: RUF001
    "cp1255": "למה השמיים כחולים היום",
    "cp1256": "لماذا السماء زرقاء اليوم",
    "cp932": "こんにちは、世界。今日はいい天気ですね。",
    "gb18030": "天空为什么是蓝色的",
    "cp949": "하늘은 왜 파란가요",
}
POLISH = "model_a,model_b,winner\nŁoś,Żuk,Łoś\n".encode("cp1250")


@pytest.mark.parametrize("encoding", SAMPLES)
def test_a_legacy_encoding_is_detected_and_named(saved, encoding):
    table = read_table(saved(f'prompt,id\n"{SAMPLES[encoding]}",1\n'.encode(encoding)))
    assert table.cells["prompt"].tolist() == [SAMPLES[encoding]]
    assert [(n.code, n.values["encoding"]) for n in table.notes] == [("encoding_guessed", encoding)]
    assert "--encoding" not in table.notes[0].fact


@pytest.mark.parametrize("text", ["plain", "\x1b[1m\x1b[0m", "x" * 300_000 + "é"], ids=len)
def test_utf8_is_read_without_a_note(saved, text):
    table = read_table(saved(f"prompt,id\n{text},1\n"))
    assert (table.cells["prompt"].tolist(), table.notes) == ([text], ())


def test_damaged_utf8_is_never_read_in_silence(saved):
    path = saved("prompt,model\né,éé\n".encode() + b"a,\xff\n")
    assert [note.code for note in read_table(path).notes] == ["encoding_guessed"]
    with pytest.raises(ArenaError) as caught:
        read_table(path, encoding="utf-8")
    assert (caught.value.code, caught.value.values["line"]) == ("wrong_encoding", 3)


@pytest.mark.parametrize("name", ["klingon", "base64", "", "a\0"])
def test_an_unknown_encoding_is_refused(saved, name):
    with pytest.raises(ArenaError) as caught:
        read_table(saved(POLISH), encoding=name)
    assert (caught.value.code, caught.value.values) == ("unknown_encoding", {"name": name})


def test_python_takes_the_encoding(saved, tmp_path):
    assert read_votes(saved(POLISH), encoding="cp1250")["model_a"].tolist() == ["Łoś"]
    responses = saved("prompt,model,response\nCo?,Żuk,Nic.\n".encode("cp1250"), "answers.csv")
    with Arena(tmp_path / "new") as arena:
        assert "Żuk" in arena.add_responses(responses, encoding="cp1250")[0]
        arena.add_votes(saved(POLISH), encoding="cp1250")
        assert arena.votes()["model_b"].tolist() == ["Żuk"]


@pytest.mark.parametrize(
    "command",
    ["rank", "groups", "audit", "report", "plan", "serve", "import", "generate", "invite"],
)
def test_every_command_that_reads_a_file_takes_the_encoding(run, saved, tmp_path, command):
    saved('[models.m]\nbase_url = "http://model.invalid/v1"\n', "arena.toml")  # never called
    more = ["--dir", tmp_path] if command in ("import", "generate", "invite") else []
    more += ["-o", tmp_path / "report.html"] if command == "report" else []
    result = run(command, saved(POLISH), "--encoding", "utf-8", *more)
    assert result.code == 1
    assert "line 2 is not valid UTF-8" in result.err
