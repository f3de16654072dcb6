import os

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from arena.errors import ArenaError
from arena.files.read import read_table
from arena.files.write import csv_bytes, encoder_for, excel_bytes, write_atomically
from tests.refusals import refused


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
    with refused("no_such_folder"):
        write_atomically(tmp_path / "no" / "x.csv", b"")
    with refused("cannot_write_file"):
        write_atomically(tmp_path, b"")
    with pytest.raises(ArenaError, match=r"\.csv, \.json, \.jsonl, \.xlsx or \.parquet"):
        encoder_for(tmp_path / "x.doc")


@pytest.mark.parametrize("text", ["<r>a&b</r>", "{=1}", "_x001B_", "http://example.org", " a\r"])
def test_text_that_means_something_to_excel_reads_back_as_it_was(saved, text):
    content = excel_bytes(pd.DataFrame({"model": "m", "response": [text]}))
    assert read_table(saved(content)).cells["response"].tolist() == [text]
