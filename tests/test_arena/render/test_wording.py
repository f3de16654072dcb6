import json

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import ratings
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.leaderboard import rank_votes
from arena.analysis.query import select_votes
from arena.analysis.source import open_source
from arena.config import Ranking
from arena.domain import Answer
from arena.render import wording
from arena.voting.pool import PoolVoting
from arena.web.app import create_app
from tests.pools import stocked


@pytest.fixture
def file(tmp_path):
    def write(wins, losses, model="ant", **columns):
        rows = {"winner": ["model_a", "model_b"], "count": [wins, losses], **columns}
        pd.DataFrame({"model_a": model, "model_b": "bee", **rows}).to_csv(path, index=False)
        return path

    path = tmp_path / "votes.csv"
    return write


def verdict(run, *arguments):
    return json.loads(run("rank", *arguments, "--format", "json").out)["verdict"]


@pytest.mark.parametrize("kind", ["table", "markdown", "latex", "json", "csv"])
def test_the_verdict_is_in_every_format(run, file, kind):
    result = run("rank", file(160, 40), "--format", kind)
    assert "Verdict: ant is best." in (result.err if kind == "csv" else result.out)


def test_the_verdict_heads_the_page_and_the_report_and_names_stay_text(run, file, tmp_path):
    path = file(160, 40, model="<i>ant")
    run("report", path, "-o", tmp_path / "report.html")
    page = TestClient(create_app(open_source(path))).get("/leaderboard").text
    for html in (page, (tmp_path / "report.html").read_text()):
        assert html.split('class="arena-conclusion">')[1].startswith(
            "Verdict: &lt;i&gt;ant is best"
        )
        assert "<i>ant" not in html


@pytest.mark.parametrize("record", [(160, 40), (62, 38), (5000, 5000), (3, 0)])
def test_the_verdict_is_the_librarys(run, file, record):
    path = file(*record)
    ours, theirs = verdict(run, path), ratings.verdict(pd.read_csv(path))
    assert (ours["state"], ours["best"]) == (theirs.state, theirs.best)
    assert ours["contenders"] == list(theirs.contenders)


def test_a_lead_in_the_table_without_a_verdict_is_explained(run, file):
    found = verdict(run, file(62, 38))
    assert found["sentence"].startswith("No verdict yet. It would take about")
    assert "ant is ahead of bee" in found["explanation"]
    assert "one look" in found["explanation"]


def test_a_real_lead_within_the_margin_is_explained(run, file):
    found = verdict(run, file(10160, 9840), "--margin", "25")
    assert found["sentence"] == "Verdict: ant and bee are within 25 points."
    assert "ant is ahead of bee" in found["explanation"]
    assert "smaller than the margin" in found["explanation"]


@pytest.mark.parametrize("flags", [("--method", "elo"), ("--resamples", "0")])
def test_a_board_that_cannot_have_a_verdict_says_why(run, file, flags):
    assert verdict(run, file(160, 40), *flags) is None
    assert "A verdict needs" in run("rank", file(160, 40), *flags).out


@pytest.mark.parametrize(
    ("columns", "flags", "start"),
    [
        ({"simulated": True}, (), "Simulated verdict: "),
        ({"llm_judge": "oracle"}, (), "LLM-judged, with votes by oracle. Verdict: "),
        ({"topic": "code"}, ("--where", "topic=code"), "Verdict on the selected votes: "),
        ({"time": "2025-02-01"}, ("--since", "2025-01-01"), "Verdict on the selected votes: "),
    ],
)
def test_a_verdict_cannot_be_quoted_as_more_than_it_is(run, file, columns, flags, start):
    assert verdict(run, file(160, 40, **columns), *flags)["sentence"] == f"{start}ant is best."


def test_an_arena_with_voters_is_told_to_keep_voting(folder):
    voting = PoolVoting(stocked(folder))
    voting.vote("v", voting.show("v").token, Answer("model_a"))
    board = rank_votes(select_votes(ArenaVotes(folder)), Ranking())
    assert wording.headline(board).startswith("No verdict yet. Keep voting")


@pytest.mark.parametrize("margin", ["-1", "nan", "inf"])
def test_a_margin_that_is_no_gap_is_refused(run, file, margin):
    result = run("rank", file(160, 40), f"--margin={margin}")
    assert result.code == 2
    assert "--margin" in result.err
