import json
import re
from dataclasses import replace

import pytest

from arena.analysis.arena_votes import ArenaVotes
from arena.domain import Reply
from arena.store import calls, content
from arena.store.tables import battles
from tests.imports import import_votes

from ..web.test_leaderboard import client_of
from .samples import close_at_the_top

ANSWER = Reply(status="complete", first_seconds=1, seconds=2, output_tokens=100, cost=0.001)
DOWN = Reply(status="down", error="secret-host refused", seconds=120, cost=0)


def call(folder, name, *replies, battle=None):
    with folder.db.write() as connection:
        contestant = content.contestant_ids(connection, [name])[name]
        for reply in replies:
            calls.finish(connection, calls.start(connection, contestant, battle), reply)


@pytest.fixture
def called(folder):
    import_votes(folder.db, close_at_the_top())
    cut = replace(ANSWER, status="truncated", seconds=20, output_tokens=400, cost=0.004)
    call(folder, "ash", ANSWER, ANSWER, cut, DOWN, Reply(status="stopped"), Reply())
    call(folder, "birch", replace(ANSWER, estimated=True, cost=0.00002))
    call(folder, "cedar", replace(ANSWER, cost=0))
    call(folder, "<b>dead", DOWN, replace(DOWN, status="failed"))
    return folder


def test_figures_are_over_answers_and_failures_only(called, run):
    ash, *_, dead = json.loads(run("rank", called.path, "--format", "json").out)["calls"]
    assert ash == pytest.approx(
        {"model": "ash", "calls": 4, "failure_rate": 1 / 4, "truncation_rate": 1 / 3}
        | {"median_first_seconds": 1, "median_seconds": 2, "mean_cost": 0.002, "retired": False}
        | {"mean_input_tokens": 0, "mean_output_tokens": 200, "estimated": False}
    )
    assert (dead["failure_rate"], dead["mean_cost"], dead["median_seconds"]) == (1, None, None)
    text = run("rank", called.path).out
    assert re.search(r"<b>dead +n/a +2 +100%", text)
    assert re.search(r"birch .* ~100 +~0.00002", text)


def test_the_page_plots_cost_and_shows_no_error(called):
    client = client_of(ArenaVotes(called))
    html = client.get("/leaderboard").text
    assert "&lt;b&gt;dead" in html
    assert "secret-host" not in html + client.get("/leaderboard.json").text
    cedar, birch, ash = [
        tuple(map(float, place)) for place in re.findall(r'cx="(\S+)%" cy="(\S+)%" r="10"', html)
    ]
    assert cedar[0] < birch[0] < ash[0]
    assert cedar[1] > birch[1] > ash[1]


def test_nothing_is_added_without_calls(folder, run):
    import_votes(folder.db, close_at_the_top())
    assert "Failures" not in client_of(ArenaVotes(folder)).get("/leaderboard").text
    assert "Failures" not in run("rank", folder.path).out
    assert "calls" not in json.loads(run("rank", folder.path, "--format", "json").out)


def test_failures_are_listed_before_any_vote(folder, run):
    call(folder, "dead", DOWN)
    assert re.search(r"dead +n/a +1 +100%", run("rank", folder.path).out)
    assert "100%" in client_of(ArenaVotes(folder)).get("/leaderboard").text


def test_an_open_battle_moves_no_public_figure(called):
    client = client_of(ArenaVotes(called))
    before = client.get("/leaderboard.json").json()["calls"]
    with called.db.write() as connection:
        new = battles.insert().values(contestant_a_id=1, contestant_b_id=2, state="open")
        battle = connection.scalar(new.returning(battles.c.id))
    call(called, "ash", ANSWER, battle=battle)
    assert client.get("/leaderboard.json").json()["calls"] == before
    with called.db.write() as connection:
        connection.execute(battles.update().where(battles.c.id == battle).values(state="skipped"))
    assert client.get("/leaderboard.json").json()["calls"][0]["calls"] == 5


def test_a_retired_contestant_keeps_its_row(called, run):
    (called.path / "arena.toml").write_text("[models.birch]\nretired = true\n")
    assert re.search(r"2 +birch \(retired\) +\d+", run("rank", called.path).out)
    models = json.loads(run("rank", called.path, "--format", "json").out)["models"]
    assert [one["retired"] for one in models] == [False, True, False]
