import csv
import io
import json

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from arena.analysis.leaderboard import rank_votes
from arena.config import Ranking
from arena.render.formats import Format
from arena.render.leaderboard import export
from arena.render.wording import runs
from arena.vote_set import VoteSet

from ..analysis.samples import close_at_the_top, records


def written(frame, kind, *, simulated=False, resamples=200):
    board = rank_votes(VoteSet(frame, simulated=simulated), Ranking(resamples=resamples))
    return export(board, kind).decode()


@pytest.mark.parametrize("kind", [kind for kind in Format if not kind.binary])
def test_simulated_votes_and_no_others_are_marked(kind):
    marks = {Format.CSV: ",simulated,win_rate\n", Format.JSON: '"simulated": true'}
    mark = marks.get(kind, "Simulated votes")
    assert mark in written(close_at_the_top(), kind, simulated=True)
    assert mark not in written(close_at_the_top(), kind)


@pytest.mark.parametrize("kind", [kind for kind in Format if not kind.binary])
def test_no_votes_can_be_written_in_every_format(kind):
    expected = "model,rating,low,high," if kind is Format.CSV else "no votes yet"
    assert expected in written(records(), kind)


@pytest.mark.parametrize("kind", [Format.TABLE, Format.MARKDOWN, Format.LATEX])
def test_models_that_never_met_are_ranked_apart(kind):
    text = written(records(("ash", "birch", 6, 4), ("cedar", "elm", 7, 3)), kind)
    first, second = text.split("Separate ranking 1 of 2")[1].split("Separate ranking 2 of 2")
    assert ("ash" in first) == ("birch" in first) != ("cedar" in first)
    assert ("cedar" in first) != ("cedar" in second)


def test_json_has_null_for_a_missing_interval():
    document = json.loads(written(close_at_the_top(), Format.JSON, resamples=0))
    assert document["format_version"] == 1
    assert [model["low"] for model in document["models"]] == [None] * 3
    assert document["votes"] == {"cast": 300, "counted": 300, "left_out": {}}


def test_csv_lists_overlaps_as_json_and_holds_no_formula():
    text = written(close_at_the_top("=1+1", 'a, "b"'), Format.CSV)
    first = next(csv.DictReader(io.StringIO(text)))
    assert first["model"] == "'=1+1"
    assert json.loads(first["overlaps"]) == ['a, "b"']


def test_the_table_names_the_ranks_that_overlap():
    table = written(close_at_the_top(), Format.TABLE).split("---\n")[1]
    rows = [line.split() for line in table.splitlines()[:3]]
    assert [row[1:2] + row[-3:] for row in rows] == [
        ["ash", "1\N{EN DASH}2", "200", "#2"],
        ["birch", "1\N{EN DASH}2", "200", "#1"],
        ["cedar", "3", "200", "none"],
    ]
    assert runs([7, 1, 2, 3, 5], "01234567") == "1\N{EN DASH}3, 5, 7"


def test_long_names_stay_whole_in_80_columns():
    names = ["organisation/" + "long-name-" * 6, "通义千问" * 5]
    lines = written(close_at_the_top(*names), Format.TABLE).splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert f"1  {names[0]}" in lines
    assert any(line.startswith(f"2  {names[1]}") for line in lines)


@pytest.mark.parametrize("kind", [Format.TABLE, Format.MARKDOWN, Format.LATEX])
def test_a_name_cannot_drive_the_terminal(kind):
    text = written(close_at_the_top("red\x1b[31m\nline"), kind)
    assert "\x1b" not in text
    assert "\nline" not in text


@pytest.mark.parametrize("name", ["a|b *c* <i>&amp; [d](e) `f` \\", "# one", "1. two", "- three"])
def test_markdown_renders_a_name_as_it_is(name):
    text = written(records((name, "other", 90, 10)), Format.MARKDOWN)
    tokens = MarkdownIt().enable("table").parse(text)
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert tokens[0].type == "paragraph_open"
    assert inlines[0][0].content.startswith(f"Pick {name}. ")
    assert [name] in [[child.content for child in inline] for inline in inlines]


def test_latex_escapes_what_it_would_run():
    text = written(close_at_the_top(r"\input{x} 5% a_b & $#~^ --"), Format.LATEX)
    escaped = r"\textbackslash{}input\{x\} 5\% a\_b \& \$\#\textasciitilde{}\textasciicircum{} {-}-"
    assert f"1 & {escaped} & " in text
    assert r"\input" not in text
    assert r"95\%\\interval" in text
