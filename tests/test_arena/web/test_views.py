import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import ratings
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.source import open_source
from arena.errors import NotReady
from arena.web.app import create_app
from tests.imports import import_votes

from ..analysis.samples import close_at_the_top, records, surveyed, wordy_wins
from .test_leaderboard import client_of

TABS = ["leaderboard", "head-to-head", "heat-maps", "over-time"]


@pytest.fixture
def serve(tmp_path):
    def client(frame):
        frame.to_csv(tmp_path / "votes.csv", index=False)
        return client_of(open_source(tmp_path / "votes.csv"))

    return client


@pytest.fixture(params=["file", "arena"])
def survey(request, serve, folder):
    if request.param == "file":
        return serve(surveyed())
    import_votes(folder.db, surveyed())
    return client_of(ArenaVotes(folder))


def test_the_form_offers_attributes_but_no_ids_free_text_or_small_groups(survey):
    html = survey.get("/leaderboard").text
    assert set(re.findall(r'name="(?:is|min)\.(\w+)"', html)) == {
        "role",
        "age",
        "category",
        "level",
    }
    assert re.findall(r'name="is.role" value="(\w*)"', html) == ["agent", ""]
    assert "director" not in html


def test_downloads_follow_the_filters(survey):
    for query, counted in {
        "is.role=agent": 50,
        "is.role=": 50,
        "min.age=22&max.age=26&min.level=&since=": 50,
        "min.level=8&is.level=": 36,
        "is.category=maths&until=2025-01-06": 24,
    }.items():
        html = survey.get(f"/leaderboard?{query}").text
        link = unescape(re.search(r'href="(leaderboard\.json[^"]*)"', html)[1])
        assert f"{counted} of 120 votes counted" in html
        assert survey.get(link).json()["votes"]["counted"] == counted


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("is.role=director", "Fewer than 5 voters"),
        ("is.role=nobody", "Fewer than 5 voters"),
        ("min.age=28", "Fewer than 5 voters"),
        ("is.role=agent&min.age=21", "Fewer than 5 voters"),
        ("is.voter=v1", "cannot be filtered"),
        ("min.category=1", "cannot be filtered"),
        ("min.level=nan", "not a number"),
        ("min.level=5&max.level=2", "backwards"),
        ("since=soon", "not a date"),
        ("style=on", "neither texts nor counts"),
    ],
)
def test_a_selection_that_cannot_be_shown_is_refused_everywhere(serve, query, message):
    client = serve(surveyed())
    for address in [*TABS, "leaderboard.csv"]:
        response = client.get(f"/{address}?{query}")
        assert response.status_code == 400
        assert message in response.text


@pytest.mark.parametrize("tab", TABS)
def test_a_filter_that_rejects_every_vote_says_so_and_can_be_cleared(serve, tab):
    html = serve(surveyed().head(40)).get(f"/{tab}?min.level=50").text
    assert "0 of 40 votes counted. Left out: 40 (level is not at least 50)" in html
    assert f'<a href="{tab}">Clear filters' in html


@pytest.mark.parametrize("tab", TABS)
def test_every_view_gives_tie_rates_and_keeps_text_as_text(serve, tab):
    votes = surveyed().replace({"ash": '"><script>', "code": '"><script>'})
    html = serve(votes).get(f"/{tab}").text
    assert "Ties 20.0%, both bad 10.0%" in html
    assert "<script" not in html


def test_the_style_switch_shows_who_moves(serve):
    assert "up 1 from #2" in serve(wordy_wins()).get("/leaderboard?style=on").text
    assert 'name="style"' not in serve(close_at_the_top()).get("/leaderboard").text


def test_the_advice_on_prompts_names_a_switch_that_works(serve):
    votes = surveyed()
    votes["winner"] = np.where(votes["category"] == "code", "model_a", "model_b")
    client = serve(votes)
    assert "choose the option “These prompts only”" in client.get("/leaderboard").text
    assert client.get("/leaderboard.json?prompts=only").json()["settings"]["cluster"] == ["voter"]


def few_voters():
    """Six voters, who differ so much that their number limits the intervals."""
    votes = ratings.simulate(3, n_voters=6, n_votes=900, voter_sd=200, activity_sd=0)
    return votes.assign(topic=np.where(pd.factorize(votes["prompt"])[0] % 2, "law", "art"))


@pytest.mark.parametrize("address", ["/leaderboard?", "/heat-maps?", "/groups?by=topic&"])
def test_the_advice_on_voters_names_a_switch_that_works(tmp_path, address):
    few_voters().to_csv(tmp_path / "votes.csv", index=False)
    client = TestClient(create_app(open_source(tmp_path / "votes.csv")))
    html = client.get(address).text
    assert "choose the option “These voters only” above" in html
    assert 'name="voters" value="only" aria-pressed="false"' in html
    html = client.get(f"{address}voters=only").text
    assert 'name="voters" value="only" aria-pressed="true"' in html
    assert "More voters would" not in html
    assert client.get("/leaderboard.json?voters=only").json()["settings"]["cluster"] == ["prompt"]


def test_the_switch_for_voters_is_offered_only_where_it_is_advised(serve):
    assert 'name="voters"' not in serve(ratings.simulate(3, n_voters=200)).get("/leaderboard").text


@pytest.mark.usefixtures("short_history")
def test_no_page_and_no_report_names_a_flag_or_an_argument(tmp_path, run):
    votes = few_voters().assign(metric=["overall", "tone"] * 450)
    votes = pd.concat([votes, votes.head(30).assign(llm_judge="oracle", voter="oracle")])
    votes.to_csv(path := tmp_path / "votes.csv", index=False)
    client = TestClient(create_app(open_source(path)))
    run("report", path, "-o", tmp_path / "report.html")
    pages = [*TABS, "groups", "groups?by=topic", "audit", "leaderboard.md", "leaderboard?is.x=1"]
    texts = [client.get(f"/{address}").text for address in pages]
    for html in [*texts, (tmp_path / "report.html").read_text()]:
        words = re.sub(r"<style>.*?</style>|<[^>]*>", "", html, flags=re.DOTALL)
        assert not re.findall(r"--[a-z]+|[a-z]+=\S*|in Python|arena rank", words)
    assert "--these-voters" in run("rank", path).err


def test_head_to_head_gives_the_gap_the_chance_and_the_categories(serve):
    html = serve(records(("a", "b", 75, 25))).get("/head-to-head?a=b&b=a").text
    for text in ("a is ahead of b.", "<b>-191</b>", "<b>25%</b> 95% interval"):
        assert text in html
    client = serve(surveyed())
    assert "<small>of 72</small>" in re.sub("</?a\\b[^>]*>", "", client.get("/head-to-head").text)
    assert client.get("/head-to-head?is.role=agent").text.count('scope="row"') == 1


@pytest.mark.parametrize(
    ("query", "message"),
    [("a=a&b=a", "two different"), ("a=a&b=c", "No chain"), ("a=z", "No counted vote involves z")],
)
def test_a_pair_that_cannot_be_compared_says_why(serve, query, message):
    client = serve(records(("a", "b", 6, 4), ("c", "d", 7, 3)))
    assert message in client.get(f"/head-to-head?{query}").text


def test_a_large_heat_map_shows_one_block_of_figures(serve):
    client = serve(records(*((f"m{n}", f"m{n + 1}", 7, 3) for n in range(19))))
    html = client.get("/heat-maps?rows=11&columns=11").text
    assert (html.count(">70%</a>"), html.count(">30%</a>"), html.count(">10</a>")) == (9, 9, 18)
    assert "11. m10" in html


def narrow_win():
    """119 to 81: enough for one look, but not for endless ones."""
    winners = ["model_a"] * 119 + ["model_b"] * 81
    return pd.DataFrame({"model_a": "ash", "model_b": "birch", "winner": winners})


def test_a_file_can_be_called_finished_and_its_downloads_follow(serve):
    client = serve(narrow_win())
    assert 'name="final" value="no" aria-pressed="true"' in client.get("/leaderboard").text
    assert client.get("/leaderboard.json").json()["verdict"]["state"] == "undecided"
    html = client.get("/leaderboard?final=yes").text
    link = unescape(re.search(r'href="(leaderboard\.json[^"]*)"', html)[1])
    assert client.get(link).json()["verdict"]["best"] == "ash"
    assert client.get("/leaderboard?final=perhaps").status_code == 400


def test_a_reader_cannot_call_an_arena_finished(folder):
    import_votes(folder.db, narrow_win())
    client = client_of(ArenaVotes(folder))
    assert 'name="final"' not in client.get("/leaderboard").text
    assert client.get("/leaderboard.json?final=yes").json()["verdict"]["state"] == "undecided"


def test_a_filter_that_defeats_reweighting_is_named_and_the_switches_stay(folder):
    import_votes(folder.db, surveyed().query("role != 'director'"))
    config = folder.config.model_copy(update={"population": {"role": {"agent": 0.5, "": 0.5}}})
    client = client_of(ArenaVotes(replace(folder, config=config)))
    assert client.get("/leaderboard?people=population").status_code == 200
    page = client.get("/leaderboard?is.role=agent&people=population")
    assert page.status_code == 400
    assert "The filter on role leaves out part of the target population" in page.text
    assert 'name="people" value="voters" aria-pressed="false"' in page.text
    assert "--no-reweight" not in page.text
    assert "Refresh" not in page.headers


@pytest.mark.parametrize("address", [*TABS, "groups", "audit"])
def test_a_page_that_waits_for_the_count_refreshes_itself(folder, monkeypatch, address):
    def not_ready(*_, **__):
        raise NotReady("Not yet.", code="not_ready")

    client = client_of(ArenaVotes(folder))
    assert "Refresh" not in client.get(address).headers
    monkeypatch.setattr("arena.background.results.Results.get", not_ready)
    assert int(client.get(address).headers["Refresh"]) > 0
