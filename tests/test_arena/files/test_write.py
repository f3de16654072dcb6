import os

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from arena.errors import ArenaError
from arena.files.table import read_table
from arena.files.write import csv_bytes, encoder_for, write_atomically


def test_formulas_stay_text_and_numbers_stay_numbers():
    frame = pd.DataFrame({"=h": ["=1+1", "-x", "@y", "+z"], "n": [-1.5, None, 2, 3]})
    assert csv_bytes(frame) == b"'=h,n\n'=1+1,-1.5\n'-x,\n'@y,2\n'+z,3\n"


@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl"])
@given(texts=st.lists(st.text("='+-@\",;\t\r\n aé\u2028\\"), min_size=1))
@example(texts=["'=x", "''-", "'plain", "NA", "3.10"])
def test_any_text_survives_the_round_trip(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    frame = pd.DataFrame({"response": texts, "model": "m"})
    path.write_bytes(encoder_for(path)(frame))
    assert read_table(path).cells["response"].tolist() == texts


def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = saved("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ArenaError, match="No space left"):
        write_atomically(path, b"new")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_bad_target_is_explained(tmp_path):
    with pytest.raises(ArenaError, match="folder does not exist"):
        write_atomically(tmp_path / "no" / "x.csv", b"")
    with pytest.raises(ArenaError, match="Cannot write"):
        write_atomically(tmp_path, b"")
    with pytest.raises(ArenaError, match=r"\.csv, \.json, \.jsonl, \.xlsx or \.parquet"):
        encoder_for(tmp_path / "x.doc")
