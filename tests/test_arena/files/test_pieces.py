import json

import pandas as pd
import pytest

from arena import Arena, read_votes
from arena.files import long_texts
from arena.files.containers import parquet, pieces
from arena.files.read import read_table
from tests.refusals import refused

ROWS = [{"prompt": f'Say "{n}",\nplease.', "model": "é", "response": "x\n" * n} for n in range(40)]
CSV = pd.DataFrame(ROWS).to_csv(index=False)
JSON_LINES = "".join(json.dumps(row) + "\n" for row in [*ROWS, {**ROWS[0], "late": 1}])


@pytest.fixture
def in_pieces(monkeypatch):
    def read(path):
        for name, size in {"PIECE_BYTES": 200, "LARGE_BYTES": 0, "LARGE_JSON_BYTES": 0}.items():
            monkeypatch.setattr(pieces, name, size)
        return read_table(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n") + "\r\n" * 300,
        "A title\n" + CSV,
        CSV.replace("é", 'a 5" disk', 1),
        JSON_LINES,
        json.dumps(ROWS, indent=1),
    ],
    ids=["csv", "windows", "title", "stray quote", "json lines", "json"],
)
def test_a_file_reads_the_same_in_pieces(tmp_path, in_pieces, text):
    path = tmp_path / "file"
    path.write_bytes(text.encode())
    whole, pieced = read_table(path), in_pieces(path)
    pd.testing.assert_frame_equal(pieced.cells, whole.cells)
    assert (pieced.digest(), pieced.notes, pieced.unit) == (whole.digest(), whole.notes, whole.unit)


def test_a_fault_in_a_late_piece_is_named_by_its_line_in_the_file(tmp_path, in_pieces):
    (tmp_path / "file").write_text(JSON_LINES + "{oops\n")
    with refused("invalid_json", line=42):
        in_pieces(tmp_path / "file")


def test_long_prompts_are_imported_as_short_ones_are(tmp_path, folder):
    long = "word " * long_texts._LONG_BYTES
    columns = {"model_a": "north", "model_b": "south", "winner": ["a", "skip", "b", "a", "b"]}
    columns |= {"prompt": [f"{long}1 ", f"{long}2", f"{long}\xa03", f"{long} 3", ""]}
    columns |= {"response_a": [*"abcd", ""], "response_b": "z"}
    pd.DataFrame(columns).to_csv(tmp_path / "v.csv", index=False)
    with Arena(folder.path) as arena:
        arena.add_votes(tmp_path / "v.csv")
        for name in ("prompt", "item"):
            stored, read = arena.votes()[name], read_votes(tmp_path / "v.csv")[name]
            assert stored.astype("str").equals(read.astype("str"))


def test_a_large_parquet_file_reads_alike_in_batches(tmp_path, monkeypatch):
    path = tmp_path / "votes.parquet"
    texts = [f"{row} café" if row % 7 else None for row in range(50)]
    pd.DataFrame({"text": texts, "turns": [["a", "b"]] * 50, "n": range(50)}).to_parquet(path)
    whole = read_table(path).cells
    monkeypatch.setattr(parquet, "LARGE_BYTES", 0)
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 100)
    monkeypatch.setattr(parquet, "_may_unpack_large", lambda *_: [])
    monkeypatch.setattr(parquet.pq.ParquetFile, "read", None)
    assert read_table(path).cells.equals(whole)


def test_utf8_is_read_where_only_an_ascii_start_is_looked_at(saved, monkeypatch):
    monkeypatch.setattr("arena.text._DETECTED_BYTES", 20)
    assert read_table(saved("prompt\n" + "plain\n" * 9 + "café\n")).cells.iloc[-1, 0] == "café"
