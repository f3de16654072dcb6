import re

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.source import open_source
from arena.background.results import Results
from arena.web.results.routes import results_router
from tests.imports import import_votes

from ..analysis.samples import close_at_the_top, records


def client_of(source):
    app = FastAPI()
    app.include_router(results_router(Results(source)))
    return TestClient(app)


@pytest.fixture
def client(folder):
    return client_of(ArenaVotes(folder))


def test_the_page_follows_the_votes_from_none_to_many(folder, client):
    empty = client.get("/leaderboard").text
    assert "no votes yet" in empty
    assert "<table" not in empty
    import_votes(folder.db, records(("ash", "birch", 3, 0)))
    assert "Pick ash for now" in client.get("/leaderboard").text
    import_votes(folder.db, close_at_the_top())
    html = client.get("/leaderboard").text
    assert html.index("It is too close to call with birch") < html.index("<table")
    assert "303 votes counted" in html
    assert "Too close to call with <bdi>birch</bdi>" in html
    assert (html.count("arena-whisker"), html.count("arena-break")) == (3, 1)
    assert "Simulated" not in html


def test_the_switch_changes_the_page_and_its_downloads(folder, client):
    import_votes(folder.db, close_at_the_top())
    html = client.get("/leaderboard?method=elo").text
    assert 'value="elo" aria-pressed="true"' in html
    assert "Elo depends on the order" in html
    link = re.search(r'href="(leaderboard\.json[^"]*)"', html)[1]
    assert client.get(link).json()["settings"]["method"] == "elo"


@pytest.mark.parametrize("suffix", ["csv", "json", "md", "tex"])
def test_a_download_is_what_the_command_writes(folder, client, run, tmp_path, suffix):
    import_votes(folder.db, close_at_the_top())
    path = tmp_path / f"leaderboard.{suffix}"
    run("rank", folder.path, "-o", path)
    response = client.get(f"/{path.name}")
    assert response.content == path.read_bytes()
    assert response.headers["content-disposition"] == f'attachment; filename="{path.name}"'


def test_names_stay_text_and_links_stay_relative(folder, client):
    import_votes(folder.db, close_at_the_top("<script>alert(1)</script>", "{{ 7 * 191 }}"))
    html = client.get("/leaderboard").text
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    assert "{{ 7 * 191 }}" in html
    addresses = re.findall(r'(?:href|src|action)="([^"]*)"', html)
    assert "static/site.css" in addresses
    assert not [address for address in addresses if address.startswith(("/", "http"))]


def test_simulated_votes_are_marked(folder, client):
    import_votes(folder.db, close_at_the_top(), simulated=True)
    assert "Simulated votes" in client.get("/leaderboard").text


def test_a_file_shows_its_separate_rankings_and_no_link_to_vote(tmp_path):
    path = tmp_path / "votes.csv"
    records(("a", "b", 6, 4), ("c", "d", 7, 3)).to_csv(path, index=False)
    html = client_of(open_source(path)).get("/leaderboard").text
    assert html.count("<table") == 2
    assert 'href="./"' not in html


@pytest.mark.parametrize("address", ["/leaderboard", "/leaderboard.csv"])
def test_an_unknown_method_is_refused_with_the_choices(client, address):
    response = client.get(address, params={"method": "glicko"})
    assert response.status_code == 400
    assert "Use bt or elo" in response.text
