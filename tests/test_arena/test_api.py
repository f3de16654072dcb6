import socket

import pandas as pd
import pytest
from fastapi.testclient import TestClient

from arena import Arena, ArenaError, read_votes
from arena.admin.demo import prepare
from arena.analysis.source import open_source
from arena.web.app import create_app
from ratings import simulate
from tests.pools import pool


def test_a_program_can_load_rank_and_read_back(tmp_path, run):
    votes = pd.DataFrame({"model_a": "ant", "model_b": "bee", "winner": ["ant"] * 30 + ["bee"] * 3})
    with Arena(tmp_path / "new") as arena:
        assert "12 responses" in " ".join(arena.add_responses(pool()))
        with pytest.raises(ArenaError, match="no votes yet"):
            arena.leaderboard()
        arena.add_votes(votes)
        assert arena.leaderboard().gap("ant", "bee").gap == pytest.approx(400)
        with pytest.raises(ArenaError, match="Did you mean 'method'"):
            arena.leaderboard(metod="elo")
    run("export", "votes", tmp_path / "votes.csv", "--dir", tmp_path / "new")
    assert len(read_votes(tmp_path / "votes.csv")) == 33


def test_the_demo_keeps_its_votes_and_marks_simulated_ones(tmp_path):
    prepare(tmp_path, simulate=True)
    with Arena(tmp_path) as demo:
        votes = demo.votes()
        prepare(tmp_path, simulate=True)
        assert len(demo.votes()) == len(votes) > 1000
        assert votes.prompt.nunique() >= 40
        assert len(demo.leaderboard().table) >= 4
        assert "Simulated" in " ".join(demo.leaderboard().notes)


def test_the_demo_never_writes_into_somebodys_arena(folder, run):
    refused = run("demo", "--simulate", "--dir", folder.path)
    assert (refused.code, "not the demo" in refused.err) == (1, True)


def test_serve_explains_a_missing_arena_and_a_busy_port(folder, tmp_path, run):
    assert "arena init" in run("serve", tmp_path).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run("serve", folder.path, "--port", taken.getsockname()[1])
    assert (busy.code, "is in use" in busy.err) == (1, True)


def test_an_export_never_replaces_the_file_that_was_imported(folder, tmp_path, run):
    path = tmp_path / "pool.csv"
    pool().to_csv(path, index=False)
    before = path.read_bytes()
    assert run("export", "votes", path, "--dir", folder.path).code == 1
    run("import", path, "--dir", folder.path)
    assert "not replaced" in run("export", "responses", path, "--dir", folder.path).err
    assert path.read_bytes() == before


def test_a_votes_file_is_served_with_the_analysis_pages_alone(tmp_path):
    simulate(n_votes=200).to_csv(tmp_path / "votes.csv", index=False)
    client = TestClient(create_app(open_source(tmp_path / "votes.csv")))
    assert client.get("/").url.path == "/leaderboard"
    for page in ("/leaderboard", "/groups", "/audit"):
        text = client.get(page).text
        assert "200 votes" in text
        assert 'href="./"' not in text


def test_a_program_reweights_to_the_population_in_the_settings(tmp_path):
    (tmp_path / "arena.toml").write_text("[population]\nrole = { agent = 0.5, customer = 0.5 }\n")
    roles, winners = ["agent"] * 30 + ["customer"] * 10, ["ant"] * 30 + ["bee"] * 10
    votes = pd.DataFrame({"model_a": "ant", "model_b": "bee", "winner": winners, "role": roles})
    with Arena(tmp_path) as arena:
        arena.add_votes(votes)
        assert arena.leaderboard().gap("ant", "bee").gap > 150
        assert arena.leaderboard(reweight=True).gap("ant", "bee").gap == pytest.approx(0, abs=0.01)
