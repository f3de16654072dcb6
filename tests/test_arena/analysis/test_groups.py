import json

import pytest
import typer
from fastapi import FastAPI
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import ratings
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.query import VoteQuery
from arena.analysis.report import make_report
from arena.analysis.source import open_source
from arena.background.results import Results
from arena.cli.groups import groups
from arena.config import Ranking
from arena.web.results.routes import results_router

from .samples import close_at_the_top, surveyed


def printed(*arguments):
    app = typer.Typer()
    app.command()(groups)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def site(source):
    app = FastAPI()
    app.include_router(results_router(Results(source)))
    return TestClient(app)


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "votes.csv", index=False)
        return tmp_path / "votes.csv"

    return save


@pytest.fixture
def split(saved):
    tastes = {"lay": (0.75, {}), "<b>&_": (0.25, {"m2": 300})}
    return saved(ratings.simulate(3, spread=400, n_votes=3000, n_voters=60, groups=tastes))


def test_a_report_names_groups_too_small_to_test_and_nothing_tests_row_numbers(saved):
    frame = ratings.simulate(2, n_votes=72, n_voters=6, n_prompts=12)
    frame["team"] = ["Sales" if n % 2 else "Legal" for n in frame["voter"].factorize()[0]]
    frame["#"] = frame["prompt"].factorize()[0] + 1
    path = saved(frame)
    assert json.loads(printed(path, "--format", "json"))["attributes"] == []
    report = make_report(open_source([path]), VoteQuery(), Ranking(resamples=50), {})
    said = " ".join(report.groups.notes)
    assert "fewer than 5 people, who could be recognised: team." in said
    assert "Sales" not in said


def test_both_forms_find_the_planted_group(split):
    for flags in ([], ["--by", "group"]):
        found = json.loads(printed(split, *flags, "--format", "json"))
        assert found["attributes"][0]["name"] == "group"
        assert found["attributes"][0]["p_adjusted"] < 0.01
        assert found["votes"]["counted"] == 3000
    assert found["reversals"] == [{"model": "m1", "group": "<b>&_", "beaten_by": "m2"}]


@pytest.mark.parametrize(
    ("kind", "label"),
    [("table", "<b>&_"), ("csv", "<b>&_"), ("markdown", r"\<b\>\&\_"), ("latex", r"{}\&\_")],
)
def test_each_format_marks_simulation_and_keeps_labels_as_text(split, kind, label):
    text = printed(split, "--by", "group", "--format", kind)
    assert label in text
    assert "simulated" in text.lower()


def test_the_page_leads_from_the_screen_to_a_plot(split):
    client = site(open_source(split))
    assert 'href="groups?by=group"' in client.get("/groups").text
    html = client.get("/groups?by=group").text
    assert html.count("<circle") == 6
    assert all(words in html for words in ("Reversal", "Who moves", "Simulated"))
    assert "<b>&_" not in html
    assert html.count("leads overall") == printed(split, "--by", "group").count("overall") == 1


def test_the_page_shows_no_small_group_and_accounts_for_it(saved):
    client = site(open_source(saved(surveyed())))
    html = client.get("/groups?by=role").text
    assert "100 of 120 votes counted" in html
    assert "director" not in html + client.get("/groups").text
    assert client.get("/groups?by=voter").status_code == 400


def test_no_votes_and_no_attributes_are_answers(saved, folder):
    assert "no votes yet" in site(ArenaVotes(folder)).get("/groups?by=role").text
    path = saved(close_at_the_top())
    assert "No attribute" in site(open_source(path)).get("/groups").text
    assert json.loads(printed(path, "--format", "json"))["attributes"] == []
