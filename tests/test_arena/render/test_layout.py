"""Win rates, the first rows only, notes said once, tiers, and tables that fit their page."""

import io
import json
import re
import shutil
import subprocess
from collections import Counter

import pandas as pd
import pytest

from arena.analysis.anonymity import find_facets
from arena.analysis.leaderboard import rank_votes
from arena.analysis.model_stats import ReasonCounts, Reasons
from arena.config import Ranking
from arena.render.charts import heat_maps, overview
from arena.render.formats import Format
from arena.render.leaderboard import board_html, export
from arena.render.leaderboard_rows import LeaderboardRow, sections
from arena.render.templating import render
from arena.vote_set import VoteSet

from ..analysis.samples import close_at_the_top, records, wordy_wins


def ranked(frame, **settings):
    return rank_votes(VoteSet(frame), Ranking(**{"resamples": 200} | settings))


def with_ties():
    winners = ["model_a"] * 12 + ["model_b"] * 4 + ["tie"] * 3 + ["both_bad"]
    return pd.DataFrame({"model_a": "ash", "model_b": "birch", "winner": winners})


def two_rankings():
    return records(("ash", "birch", 9, 4), ("birch", "cedar", 9, 4), ("elm", "fir", 7, 3))


def two_tiers(size, name="model-{:02}"):
    """Everyone meets everyone. The first ten win nine in ten against the rest."""
    rows = [
        (name.format(a), name.format(b), winner, count)
        for b in range(size)
        for a in range(b)
        for winner, count in zip(
            ("model_a", "model_b"), (18, 2) if a < 10 <= b else (10, 10), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["model_a", "model_b", "winner", "count"])


@pytest.fixture
def votes_file(tmp_path):
    with_ties().to_csv(path := tmp_path / "votes.csv", index=False)
    return path


@pytest.mark.parametrize(
    ("kind", "read"),
    [
        (Format.CSV, pd.read_csv),
        (Format.XLSX, pd.read_excel),
        (Format.PARQUET, pd.read_parquet),
        (Format.JSON, lambda data: pd.DataFrame(json.load(data)["models"])),
    ],
)
@pytest.mark.parametrize("ties", ["half", "drop"])
def test_the_win_rate_is_last_and_counts_a_tie_as_half(kind, read, ties):
    table = read(io.BytesIO(export(ranked(with_ties(), ties=ties), kind)))
    assert table.columns[-1] == "win_rate"
    assert list(table["win_rate"]) == pytest.approx([14 / 20, 6 / 20])


def test_the_win_rate_stands_beside_the_rating():
    board = ranked(with_ties())
    for kind in (Format.TABLE, Format.MARKDOWN, Format.LATEX):
        assert re.search(r"1074[ |&]+70\\?%", export(board, kind).decode())
    assert re.search(r">1074</td>\s*<td[^>]*>70%<", board_html(board))


def test_a_win_rate_is_not_rounded_to_a_clean_sweep():
    rows = (LeaderboardRow("a", 1, 0, 0, 0, 1, 1, (), 1, win_rate=w) for w in (0, 0.001, 0.999, 1))
    assert [row.won for row in rows] == ["0%", "1%", "99%", "100%"]


def test_long_names_and_large_counts_keep_to_one_line_of_80_columns():
    votes = two_tiers(110, "a-name-of-thirty-two-letters-{:03}").eval("count = 100 * count")
    lines = export(ranked(votes), Format.TABLE).decode().splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(bool(re.search(r"letters-\d+ .*% .* 218,000$", line)) for line in lines) == 110


def test_top_keeps_the_first_rows_of_each_ranking_as_the_whole_fit_has_them():
    board = ranked(two_rankings())
    whole, cut = (json.loads(export(board, Format.JSON, top=top)) for top in (None, 1))
    assert cut["models"] == [row for row in whole["models"] if row["model"] in ("ash", "elm")]
    assert (cut["models_not_shown"], "models_not_shown" in whole) == (3, False)
    texts = [
        export(board, k, top=1).decode() for k in (Format.TABLE, Format.MARKDOWN, Format.LATEX)
    ]
    for text in (*texts, board_html(board, top=1)):
        assert "2 more models are not shown" in text
        assert "1 more model is not shown" in text
        assert not re.search(r"cedar(</bdi>\s+<d|[ |&]+\d)", text)
    assert export(board, Format.TABLE, top=3) == export(board, Format.TABLE)


def test_rank_and_report_take_top(run, votes_file, tmp_path):
    result = run("rank", votes_file, "--top", 1, "--format", "csv")
    assert len(result.out.splitlines()) == 2
    assert "1 more model is not shown" in result.err
    assert run("report", votes_file, "--top", 1, "-o", tmp_path / "r.html").code == 0
    assert (tmp_path / "r.html").read_text("utf-8").count('class="arena-name"') == 1
    assert run("rank", votes_file, "--top", 0).code == 2


def test_the_tie_rate_is_said_once_and_reading_notes_stand_apart(run, votes_file, tmp_path):
    result = run("rank", votes_file)
    assert (result.out + result.err).count("15.0%") == 1
    cautions, reading = result.err.split("How the votes were read:")
    assert "no voter column" in cautions
    assert "20 votes on 2 models" in reading
    notes = " ".join(json.loads(run("rank", votes_file, "--format", "json").out)["notes"])
    assert "20 votes on 2 models" in notes
    assert "3 ties" in notes

    run("report", votes_file, "-o", tmp_path / "r.html")
    results, account = (tmp_path / "r.html").read_text("utf-8").split('id="votes"')
    for said in ("15.0%", "votes.csv: 20 votes"):
        assert (results.count(said), account.count(said)) == (0, 1)


def test_a_long_board_shows_the_tiers_that_its_rank_ranges_support():
    board = ranked(two_tiers(25))
    (section,) = sections(board)
    assert section.tiers() == [range(10), range(10, 25)]
    assert {(row.rank_best, row.rank_worst) for row in section.rows} == {(1, 10), (11, 25)}
    bars = overview(section).ranks.bars
    assert (bars[0], bars[-1]) == ("M0.1 0.000h.8V0.400h-.8z", "M24.1 0.400h.8V1.000h-.8z")
    assert "places 1\N{EN DASH}10 and 11\N{EN DASH}25." in board_html(board)


def test_a_short_board_or_one_without_intervals_has_no_overview():
    for board in (ranked(close_at_the_top()), ranked(two_tiers(25), resamples=0)):
        assert "arena-overview" not in board_html(board)


def test_each_separate_ranking_has_its_own_heat_maps():
    found = heat_maps(ranked(two_rankings()))
    assert [ranking.models for ranking in found] == [["ash", "birch", "cedar"], ["elm", "fir"]]
    assert found[1].maps[0].values[0, 1] == pytest.approx(0.7)


@pytest.mark.parametrize(
    "values", [("-3", "1", "1.25", "1.5", "2", "10", "x"), ("a", "Round 2", "round 10", "")]
)
def test_filter_values_are_in_numeric_order(values):
    column = [value or None for value in reversed(values)] * 300
    votes = VoteSet(close_at_the_top().assign(batch=column[:300]))
    assert find_facets(votes).by_column["batch"].values == values


def test_a_reason_for_a_loss_is_said_of_the_winner():
    lost = ReasonCounts(24, Counter({"More accurate": 7}))
    html = render(
        "reasons.html", reasons=Reasons(("More accurate",), {"a": (ReasonCounts(), lost)})
    )
    assert re.search(r'said of the winner">\s*<div><bdi>More accurate</bdi>: 7 of 24', html)


def test_a_long_latex_table_goes_on_under_one_caption_and_label():
    text = export(ranked(two_tiers(59)), Format.LATEX).decode()
    parts = [len(re.findall(r"^\d+ & model", part, re.M)) for part in text.split(r"\end{table}")]
    assert sum(parts) == 59
    assert max(parts) <= 40
    assert text.count(r"\caption") == text.count(r"\label{tab:leaderboard}") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("points", [10, 12])
def test_latex_compiles_within_the_margins_and_needs_no_package(tmp_path, points):
    name = "Organisation/Some_Very_Long_Model_Name-70B-Instruct-" + "W" * 20
    boards = [
        ranked(two_tiers(59, "Open-Assistant StableLM SFT-7 ({}B)")),
        ranked(two_tiers(30, "a model with a name that runs on to a second line, number {}")),
        ranked(wordy_wins(), style=True),
        ranked(records(("ash", "birch", 90, 10), ("birch", name, 90, 10), ("ash", name, 90, 1))),
    ]
    body = "".join(export(board, Format.LATEX).decode() for board in boards)
    document = rf"\documentclass[{points}pt]{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert not re.findall("Overfull.*|Float too large.*", log)
