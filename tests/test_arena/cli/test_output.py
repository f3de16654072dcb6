import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ratings
from arena.cli.output import write_stdout

ESCAPE = "\x1b]0;title\x07"
POOL = "prompt,model,response\n問,模型甲,一\n問,模型乙,二\n次,模型甲,三\n"


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


def stdout_as(monkeypatch, encoding="utf-8", kind=io.TextIOWrapper):
    monkeypatch.setattr(sys, "stdout", kind(io.BytesIO(), encoding=encoding))
    return sys.stdout.buffer


@pytest.fixture
def votes(tmp_path):
    frame = ratings.simulate(3, n_votes=120, groups={ESCAPE: (0.5, {}), "é\x9b": (0.5, {})})
    frame.to_csv(tmp_path / "votes.csv", index=False)
    return tmp_path / "votes.csv"


@pytest.mark.parametrize("kind", ["table", "csv", "json", "markdown", "latex"])
def test_data_cannot_drive_a_terminal(run, monkeypatch, votes, kind):
    shown = stdout_as(monkeypatch, kind=Terminal)
    assert run("groups", votes, "--by", "group", "--format", kind).code == 0
    text = shown.getvalue().decode()
    assert "title" in text
    assert not set(text) & set("\x1b\x07\x9b")


def test_a_pipe_gets_the_bytes_that_a_file_does(run, monkeypatch, votes, tmp_path):
    piped = stdout_as(monkeypatch, "cp1252")
    run("groups", votes, "--by", "group", "--format", "csv")
    run("groups", votes, "--by", "group", "-o", tmp_path / "groups.csv")
    assert piped.getvalue() == (tmp_path / "groups.csv").read_bytes()
    assert ESCAPE.encode() in piped.getvalue()


def test_a_terminal_keeps_line_ends_and_tabs_but_not_a_lone_return(monkeypatch):
    shown = stdout_as(monkeypatch, "cp1252", Terminal)
    write_stdout("a\tb\r\né\rd\n模".encode())
    assert shown.getvalue() == b"a\tb\r\n\xe9\\rd\n\\u6a21"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_a_terminal_named_as_the_output_file_is_protected_too(run, votes):
    reader, terminal = os.openpty()
    run("groups", votes, "--by", "group", "--format", "csv", "-o", os.ttyname(terminal))
    shown = os.read(reader, 10_000)
    os.close(reader), os.close(terminal)
    assert b"\\x1b]0;title" in shown
    assert b"\x1b" not in shown


def test_names_that_the_encoding_lacks_are_escaped(run, monkeypatch, folder, tmp_path):
    monkeypatch.chdir(folder.path)
    (tmp_path / "pool.csv").write_text(POOL, encoding="utf-8")
    run("import", tmp_path / "pool.csv")
    checked = stdout_as(monkeypatch, "cp1252")
    assert run("check").code == 0
    assert b"\\u6a21\\u578b" in checked.getvalue()
    run("exclude", "model", "模型甲", "--reason", "café")
    listed = stdout_as(monkeypatch, "cp1252")
    assert run("exclude").code == 0
    assert listed.getvalue() == b"model\t\\u6a21\\u578b\\u7532\tcaf\xe9\n"


def failure(stdout, *arguments):
    command = [sys.executable, "-m", "arena", *map(str, arguments)]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)
    return done.returncode, [line.split()[0] for line in done.stderr.splitlines()]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_stdout_is_one_line_of_error(votes):
    with Path("/dev/full").open("wb") as full:
        assert failure(full, "rank", votes) == failure(full, "--help") == (1, ["Error:"])


def test_a_closed_pipe_is_one_line_of_error(votes):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert failure(pipe, "rank", votes, "--dry-run") == (1, ["Error:"])


def test_running_out_of_memory_is_one_line_of_error(run, monkeypatch, votes):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr("arena.analysis.source.FileVotes._read", exhausted)
    result = run("rank", votes)
    assert (result.code, result.err.count("\n")) == (1, 1)


@pytest.mark.parametrize(
    "command", [["export", "votes", "v.csv"], ["rank"], ["exclude"], ["serve"]]
)
def test_a_command_beside_the_demo_points_to_it(run, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    assert "arena-demo" not in run(*command).err
    run("init", "arena-demo")
    assert "The demo is in arena-demo" in run(*command).err


@pytest.mark.parametrize("command", ["rank", "groups", "audit", "report", "serve", "import"])
def test_columns_of_responses_are_not_taken_for_models(run, monkeypatch, folder, command):
    monkeypatch.chdir(folder.path)
    rows = "".join(f"left {n},right {n},model_a\n" for n in range(2000))
    Path("votes.csv").write_text(f"model_a,model_b,winner\n{rows}")
    result = run(command, "votes.csv", *["-o", "report.html"] * (command == "report"))
    assert result.code == 1
    assert "The limit for such votes is 1,000" in result.err
