"""The manual's nginx, sharing requests between two servers on PostgreSQL as one dies."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import httpx
import pytest
from playwright.sync_api import expect

from arena.background import results
from ratings import simulate
from tests.fake_endpoint import FakeEndpoint, says
from tests.imports import import_votes
from tests.pools import pool, sql, stocked
from tests.processes import Server
from tests.test_browser import test_deployment
from tests.test_browser.steps import NO_GUARD, ask, pair, send, vote
from tests.test_browser.test_deployment import free_port, nginx

POOL_VOTERS = 3
IMPORTED = 300
RULES = """mode = "both"
[ranking]
resamples = 100
[guards]
votes_per_minute = 10000
analyses_per_minute = 10000
"""
ENDLESS = says(["more words "] * 10_000, pause=0.05)

pytestmark = test_deployment.pytestmark


def fit_in_the_background():
    """As for a large arena, but with no long rest between fits."""
    results.EXACT_UP_TO, results.WORKING_SHARE = 0, 1


def keep_voting(url, saved, done):
    """One pool voter, who sends again whatever got no answer."""
    token = None
    with httpx.Client(base_url=url, verify=False, timeout=60) as client:
        client.get("").raise_for_status()
        while True:
            event, data = ("tie", [token]) if token else ("show", [])
            answer = client.post(f"gradio_api/run/{event}", json={"data": data})
            if answer.status_code == httpx.codes.BAD_GATEWAY:
                continue
            following, _, status = answer.raise_for_status().json()["data"]
            if token:
                assert "Vote saved" in status
                saved.append(token)
            if done.wait(0.2):
                return
            token = following


@pytest.fixture
def endpoint():
    with FakeEndpoint() as running:
        for name in ("ant", "bee"):
            running.script(name, ENDLESS, ENDLESS, says("Back again."))
        yield running


@pytest.fixture
def site(postgres_url, folder, endpoint, tmp_path, monkeypatch):
    """Its address, and its servers by the key that each sends to the endpoint."""
    stocked(folder, pool(prompts=200))
    votes = simulate({"ant": 1100, "bee": 1000, "cat": 900}, n_votes=IMPORTED)
    import_votes(folder.db, votes[["model_a", "model_b", "winner"]])
    model = f'base_url = "{endpoint.url}"\napi_key_env = "MODEL_KEY"\n'
    models = f"[models.ant]\n{model}[models.bee]\n{model}"
    (folder.path / "arena.toml").write_text(NO_GUARD + RULES + models)
    url, servers = f"https://127.0.0.1:{(port := free_port())}/arena/", {}
    serve = "serve", folder.path, "--url", url, "--log-level", "debug"
    with ExitStack() as running:
        for key in ("key-of-the-first", "key-of-the-second"):
            monkeypatch.setenv("MODEL_KEY", key)
            servers[f"Bearer {key}"] = running.enter_context(
                Server(*serve, prepare=fit_in_the_background)
            )
        running.enter_context(nginx(tmp_path, port, *(one.port for one in servers.values())))
        yield url, servers


def chat_through_a_kill(page, servers, endpoint):
    expect(page.get_by_text("Ask two anonymous models")).to_be_visible()
    arriving = page.locator(".arena-writing .arena-pane")
    ask(page, "Go on")
    expect(arriving.last).to_contain_text("more words " * 30)
    page.get_by_role("button", name="Stop").click()
    stopped = pair(page)

    ask(page, "And on")
    expect(arriving).to_have_count(4)
    expect(arriving.last).to_contain_text("more words")
    servers[endpoint.headers[-1]["authorization"]].kill()
    expect(page.locator("#arena-status")).to_contain_text("could not be completed")
    expect(page.get_by_label("Your prompt")).to_have_value("And on")
    assert pair(page) == stopped

    send(page)
    expect(page.locator(".arena-open .arena-pane")).to_have_count(4)
    assert pair(page) == [*stopped, "Back again.", "Back again."]
    vote(page, total=1)


def test_votes_battles_and_the_leaderboard_outlast_a_killed_process(
    site, folder, endpoint, browser
):
    (url, servers), saved, done = site, [], Event()
    with ThreadPoolExecutor() as threads, browser.new_context(ignore_https_errors=True) as context:
        voters = [threads.submit(keep_voting, url, saved, done) for _ in range(POOL_VOTERS)]
        try:
            for _ in servers:  # so that each has started its fitter
                context.request.get(url + "leaderboard")
            page = context.new_page()
            page.goto(url + "live")
            chat_through_a_kill(page, servers, endpoint)
        finally:
            done.set()
        for voter in voters:
            voter.result()
        counted = f"{IMPORTED + len(saved) + 1:,} votes counted"
        deadline = time.monotonic() + 300  # the fitter gives way to everything else on the machine
        while counted not in (board := context.request.get(url + "leaderboard").text()):
            assert time.monotonic() < deadline, re.findall(".*votes counted.*", board)
            time.sleep(0.5)

    voted = "SELECT token FROM vote JOIN battle ON battle.id = battle_id WHERE mode = 'pool'"
    assert sorted(token for (token,) in sql(folder, voted)) == sorted(saved)
    assert len(endpoint.requests) == 6
    for server in servers.values():
        assert "POST" in server.log
        assert not re.search("ERROR|Traceback", server.log), server.log
