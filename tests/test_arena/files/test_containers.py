import csv
import datetime
import gzip
import io
import json
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.errors import ArenaError
from arena.files import options as limits
from arena.files.read import read_table, read_tables
from arena.files.write import csv_bytes
from tests.refusals import refused

GRID = [["model_a", "model_b", "winner"], ["NA", "3.10", "tie"], ["é", "NA", "model_a"]]
ROWS = [dict(zip(GRID[0], row, strict=True)) for row in GRID[1:]]
SEEDED = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def delimited(grid, delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(grid)
    return text.getvalue().encode(encoding)


def records(grid):
    return [dict(zip(grid[0], row, strict=True)) for row in grid[1:]]


def parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def workbook(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, grid in sheets.items():
        sheet = book.create_sheet(title)
        for row in grid:
            sheet.append(row)
    change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(member):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(member, "x")
    return file.getvalue()


CONTAINERS = {
    "csv": delimited,
    "tsv in utf-16": lambda grid: delimited(grid, "\t", "utf-16"),
    "semicolons": lambda grid: delimited(grid, ";", "utf-8-sig"),
    "json": lambda grid: json.dumps(records(grid)).encode(),
    "json lines": lambda grid: "\n".join(map(json.dumps, records(grid))).encode(),
    "parquet": lambda grid: parquet(pa.Table.from_pylist(records(grid))),
    "gzip": lambda grid: gzip.compress(delimited(grid), mtime=0),
    "excel": lambda grid: workbook(Votes=grid),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_container_is_known_by_content_in_a_file_or_a_pipe(saved, monkeypatch, kind):
    content = CONTAINERS[kind](GRID)
    assert read_table(saved(content, "misnamed.csv")).cells.to_dict("records") == ROWS
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    piped = read_table("-")
    assert (piped.name, piped.cells.to_dict("records")) == ("standard input", ROWS)


TEXTS = st.text('ab é語,;|\t\n"{[3.0', max_size=8)


@SEEDED
@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4), st.sampled_from([*CONTAINERS]))
def test_any_text_survives_any_container(tmp_path_factory, rows, kind):
    grid = [["model", "prompt", "response"], *(["m", *row] for row in rows)]
    (path := tmp_path_factory.getbasetemp() / "survives").write_bytes(CONTAINERS[kind](grid))
    assert read_table(path).cells.to_dict("records") == records(grid)


@SEEDED
@given(st.lists(st.text("'=+-@\t\ra,", max_size=4), min_size=1, max_size=5))
def test_text_guarded_against_formulas_reads_back_as_it_was(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "guarded.csv"
    path.write_bytes(csv_bytes(pd.DataFrame({"model": "m", "response": texts})))
    assert read_table(path).cells["response"].tolist() == texts


@settings(SEEDED, max_examples=80)
@given(st.sampled_from([*CONTAINERS]), st.integers(0, 9999), st.binary(max_size=3), st.booleans())
def test_a_damaged_file_gives_text_or_a_refusal(tmp_path_factory, kind, at, noise, cut):
    content = CONTAINERS[kind](GRID)
    at %= len(content)
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content[:at] + noise + (b"" if cut else content[at + len(noise) :]))
    try:
        values = read_table(path).cells.to_numpy().ravel().tolist()
    except ArenaError as error:
        values = [str(error).removeprefix("damaged")]
        assert values != [str(error)]  # noqa: PT017
    assert all(isinstance(value, str) for value in values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"old Excel workbook \(.xls\)"),
        (zipped("content.xml"), "OpenDocument"),
        (zipped("votes.csv"), "zip archive. Unpack"),
        (gzip.compress(b"prompt\nWhy?")[:-5], "cut-off gzip"),
        (CONTAINERS["parquet"](GRID)[:-20], "cut short"),
        (workbook(May=GRID, June=GRID), "several sheets that could be meant: 'May', 'June'"),
        (workbook(Votes=[*GRID, ["a", "b", "=C2"]]), "C4 holds a formula"),
        (workbook(Votes=[]), "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(saved, content, message):
    with pytest.raises(ArenaError, match=message):
        read_table(saved(content))


def test_a_small_file_that_unpacks_past_a_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    repeated = ["x" * 1000] * 1000
    flat, nested = pa.table({"a": repeated}), pa.table({"a": [[{"b": x}] for x in repeated]})
    for content in gzip.compress(b"x" * 200_000), parquet(flat), parquet(nested), workbook(A=GRID):
        with refused("file_too_large"):
            read_table(saved(content))


def test_parquet_values_of_every_kind_become_text(saved):
    columns = {
        "id": [7, None],
        "share": [0.5, float("nan")],
        "anony": [True, None],
        "time": pa.array([10**18 + 1, None], pa.timestamp("ns", "UTC")),
        "turns": [[{"role": "user", "n": 1}], None],
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "image": [b"\xff\xd8", None],
    }
    table = read_table(saved(parquet(pa.table(columns), row_group_size=1)))
    assert table.cells.to_numpy().tolist() == [
        ["7", "0.5", "true", "2001-09-09 01:46:40.000000Z", '[{"role": "user", "n": 1}]', "a"],
        ["", "", "", "", "", "b"],
    ]
    assert (table.notes[0].code, table.notes[0].values["column"]) == ("column_not_text", "image")


def test_a_workbook_reads_as_it_looks(saved):
    def lay_out(book):
        book["Old"].sheet_state = "hidden"
        book["Votes"]["B4"].number_format = "0.00"
        book["Votes"].merge_cells("A4:A5")

    day = datetime.date(2025, 1, 31)
    votes = [["Trial"], [], ["Voter", "Model", "Time", "n"], ["ann", 3.1, day, 2], [None, "x"]]
    content = workbook(lay_out, Notes=[["Hello"]], Old=GRID, Votes=[*votes, ["Total", None, "", 2]])
    table = read_table(saved(content))
    expected = [["ann", "3.10", "2025-01-31 00:00:00", "2"], ["ann", "x", "", ""]]
    assert table.cells.to_numpy().tolist() == expected
    assert table.place(1) == "row 5"
    assert "read the sheet 'Votes', and passed over 'Notes', 'Old'" in table.notes[0]


@pytest.mark.parametrize("heading", ["", "Prompts\n"])
def test_a_text_file_has_a_prompt_on_each_line(saved, heading):
    prompts = ['"To be", or not?', "Define: model, prompt, response", "[Draft] a; b", "Total"]
    table = read_table(saved(heading + "\r\n\r\n".join(prompts), "prompts.txt"))
    assert table.cells.to_dict("list") == {"prompt": prompts}


def test_a_named_column_takes_the_place_of_the_usual_one(saved):
    table = read_table(saved("Title\nwinner,My Pick\nx,a\n"), {"winner": "My Pick"})
    assert table.cells.to_dict("records") == [{"original_winner": "x", "winner": "a"}]
    assert table.notes[-1].values["column"] == "original_winner"
    assert read_table(table, {"winner": "My Pick"}).cells.equals(table.cells)


def test_a_named_column_applies_to_the_files_that_have_it(saved):
    paths = [saved("model,text2\nm,x\n"), saved("prompt,id\np,1\n", "prompts.csv")]
    tables = read_tables(paths, {"response": "text2"})
    assert [list(table.cells) for table in tables] == [["model", "response"], ["prompt", "id"]]
    with refused("missing_column", parts=["response"]):
        read_tables(paths, {"response": "other"})
    with refused("unknown_part", part="text2"):
        read_tables(paths, {"text2": "response"})
    with refused("stdin_twice"):
        read_tables(["-", "-"])
