import pandas as pd
import pytest

from arena.config.load import load_config
from arena.files.read import read_table
from arena.files.times import read_times
from arena.files.values import attribute, plain_values
from arena.files.voters import read_voter_file

VOTERS = "voter,role,age\nann,judge,30\nbo,lead,41\n"
FORMS = {
    "title": "Panel,,\n,,\n" + VOTERS,
    "metadata": "# Source: survey\nExported,2025-01-31\n" + VOTERS,
    "two-row header": "Details,,Values\n" + VOTERS,
    "sep line": "sep=;\n" + VOTERS.replace(",", ";"),
    "units": VOTERS.replace("age\n", "age\n,,(years)\n"),
    "totals": VOTERS + "\nTotal,,71\nAverage,,35.5\n",
    "fence": f"```csv\n{VOTERS}```\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_what_stands_around_a_table_is_passed_over_with_a_note(saved, form):
    file = read_voter_file(read_table(saved(FORMS[form])))
    assert file.attributes == {
        "ann": {"role": "judge", "age": 30},
        "bo": {"role": "lead", "age": 41},
    }
    assert "passed over" in file.table.notes[0]


def test_data_is_not_taken_for_a_header_or_a_total(saved):
    assert list(read_table(saved("one,two,pick\nx,y,left\n")).cells) == ["one", "two", "pick"]
    assert len(read_table(saved("prompt,model,response\nAdd,3.10,4\nSum,3.10,4\n")).cells) == 2


def test_one_column_of_prompts_may_hold_commas(saved):
    assert read_table(saved("prompt\nHi, you\n")).cells["prompt"].tolist() == ["Hi, you"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("2.341;7,5\n537;1", [2341, 537]),
        ("2,341;7.5\n537;1", [2341, 537]),
        ("2,341;7,5\n;1", [2.341, None]),
        ("2.341;7.5\n537;1", [2.341, 537]),
        ("2,341;7\n537;1", ["2,341", "537"]),
        ("#DIV/0!;1\n-;1\n5;1", [None, None, 5]),
        ("007;1\n0;1", ["007", "0"]),
    ],
)
def test_numbers_are_read_in_the_notation_of_their_table(saved, rows, expected):
    assert plain_values(attribute(read_table(saved("size;other\n" + rows)), "size")) == expected


def test_a_word_among_numbers_is_pointed_out(saved):
    path = saved("voter,age\na,20\nb,about 30\nc,40\nd,50\ne,60\n")
    assert (
        "'about 30' on line 3 is not a number" in read_voter_file(read_table(path)).table.notes[0]
    )


def test_a_spreadsheets_day_numbers_are_dates():
    moments = read_times(pd.Series(["45717.4166666667", "45718"], dtype="str"))
    assert list(moments) == [pd.Timestamp("2025-03-01 10:00Z"), pd.Timestamp("2025-03-02 00:00Z")]
    assert read_times(pd.Series(["45717", "900"], dtype="str")) is None


@pytest.mark.parametrize("text", ['title = "T"\r[ranking]\r', 'title\xa0=\xa0"T"\n'])
def test_settings_that_were_pasted_in_are_read(saved, text):
    assert load_config(saved(text, "arena.toml")).title == "T"
