import json

import pandas as pd
import pytest

from arena.files import options
from arena.files.containers import bytes
from arena.files.read import read_table
from tests.refusals import refused

CLEAN = 'prompt,model,response\nCafé?,NA,"one\ntwo"\nWhy,3.10,None\n'
ROWS = [
    {"prompt": "Café?", "model": "NA", "response": "one\ntwo"},
    {"prompt": "Why", "model": "3.10", "response": "None"},
]
FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Trial, second round,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("Why", "\n,,\n \nWhy") + "\n\n",
    "typed": CLEAN.replace(",", ", "),
    "headings": CLEAN.replace("prompt,model", " Prompt ,MODEL"),
    "trailing delimiter": CLEAN.replace("None", "None,"),
    "two files joined": CLEAN.replace("Why", "prompt,model,response\nWhy"),
    "json": json.dumps(ROWS, indent=1),
    "json wrapped": json.dumps({"rows": ROWS}),
    "json number": json.dumps(ROWS).replace('"3.10"', "3.10"),
    "json lines": "\r\n\r\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, form):
    assert read_table(saved(FORMS[form], "file.txt")).cells.to_dict("records") == ROWS


@pytest.mark.parametrize("ending", ["", ",\n", "\n"])
def test_rows_know_their_line_past_titles_blank_lines_and_tall_cells(saved, ending):
    table = read_table(saved('Title\nprompt,model\n"a\nb",x\n\nc,y' + ending))
    assert [table.place(0), table.place(1)] == ["line 3", "line 6"]


@pytest.mark.parametrize(
    ("content", "code", "values"),
    [
        (" \n", "empty_file", {}),
        ('prompt,model\na,"x\nb,y\n', "unclosed_quote", {"line": 2}),
        ('prompt,model\na,"x\nb,"y"\n', "unclosed_quote", {"line": 2}),
        ("prompt,model\na,x\nb,c,y\n", "too_many_cells_in_row", {"line": 3}),
        ("prompt,model,Model\na,x,y\n", "duplicate_column", {"column": "model"}),
        ("prompt,model\né,éé\n".encode() + b"a,\xc3", "wrong_encoding", {"line": 3}),
        ('{"a": 1}\n{"a": }\n', "invalid_json", {"line": 2}),
        ('{"a": 1}\n{"a": 1, "a": 2}\n', "duplicate_field", {"line": 2, "field": "a"}),
        ('[{"a": 1}, 2]', "not_an_object", {"place": "record 2"}),
        pytest.param("[" * 100_000, "nested_too_deep", {}, id="very deep"),
        pytest.param('{"a":' + "[" * 60 + "]" * 60 + "}", "nested_too_deep", {}, id="deep"),
        pytest.param("a," * 1001 + "\n", "too_many_columns", {}, id="wide"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(saved, content, code, values):
    with refused(code, **values):
        read_table(saved(content))


def test_limits_on_size(saved, monkeypatch):
    with refused("cell_too_large", place="line 2"):
        read_table(saved("prompt,model\n" + "x" * (options.MAX_CELL_BYTES + 1) + ",m\n"))
    monkeypatch.setattr(bytes, "MAX_FILE_BYTES", 10)
    with refused("file_too_large", limit=10):
        read_table(saved(CLEAN))


def test_a_wrong_path_is_explained(tmp_path):
    with refused("no_such_file"):
        read_table(tmp_path / "missing.csv")
    with refused("not_a_file"):
        read_table(tmp_path)


def test_json_values_of_every_kind_become_text(saved):
    path = saved('{"a": null, "b": true, "c": {"d": [1.50, "é"]}, "e": "x\\ud83d"}', "x.jsonl")
    assert read_table(path).cells.iloc[0].tolist() == ["", "true", '{"d": [1.50, "é"]}', "x\ufffd"]


def test_a_missing_id_in_a_frame_does_not_respell_the_others():
    assert read_table(pd.DataFrame({"id": [7, None], "x": ["a", 3]})).cells.to_dict("list") == {
        "id": ["7", ""],
        "x": ["a", "3"],
    }
