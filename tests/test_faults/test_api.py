"""The API of a real server, under kills and generated requests.

ARENA_TEST_KILLS sets how often the server dies, and ARENA_TEST_REQUESTS how many requests are made
up for each route.
"""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import pytest

from arena import Arena
from benchmarks.clients import Connection
from tests.test_faults.steps import query

pytestmark = pytest.mark.sqlite


class Application:
    """Workers flat out, each of which sends an unanswered vote again."""

    def __init__(self, token, workers=10):
        self.acknowledged, self.unanswered = {}, dict.fromkeys(range(workers))
        self._token, self._ids = token, count()

    def connect(self, url):
        self.clients = {worker: Connection(url, self._token) for worker in self.unanswered}

    async def send(self, worker):
        id_ = self.unanswered[worker] = self.unanswered[worker] or f"vote {next(self._ids)}"
        vote = {"id": id_, "voter": id_[-1], "model_a": "ant", "model_b": "bee", "winner": "tie"}
        vote |= {"prompt": id_, "response_a": "A", "response_b": "B"}
        answer = json.loads(await self.clients[worker].request("/api/v1/votes", vote))
        assert self.acknowledged.setdefault(id_, answer["battle_id"]) == answer["battle_id"]
        self.unanswered[worker] = None

    async def until_cut_off(self, worker):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                await self.send(worker)


def stored(database):
    """Each vote as its prompt, which repeats its id, and its battle."""
    whole = "vote JOIN turn USING (battle_id) JOIN battle ON battle.id = battle_id"
    statement = f"SELECT text, battle_id FROM {whole} JOIN prompt ON prompt.id = prompt_id"
    rows = query(database, statement)
    assert query(database, "SELECT count(*) FROM vote") == [(len(rows),)]
    return sorted(rows)


def test_kill_9_and_retries_lose_no_vote_and_double_none(arena, start, run):
    async def story():
        sender, in_doubt = Application(run("token", "--dir", arena).out.strip()), 0
        server = start("serve", arena, "--port", 0)
        sender.connect(server.address())
        for _ in range(int(os.environ.get("ARENA_TEST_KILLS", "2"))):
            enough = len(sender.acknowledged) + 40
            sending = asyncio.gather(*map(sender.until_cut_off, sender.clients))
            while len(sender.acknowledged) < enough and not sending.done():
                await asyncio.sleep(0.01)
            assert not sending.done(), sending.result()
            await asyncio.to_thread(server.kill)
            await sending
            server = start("serve", arena, "--port", 0)
            sender.connect(server.address())
            found = stored(arena / "arena.db")
            assert set(sender.acknowledged.items()) <= set(found)
            in_doubt += len(found) - len(sender.acknowledged)
            await asyncio.gather(*map(sender.send, sender.clients))
            # As if the answers to these had been lost on the way.
            sender.unanswered |= enumerate(list(sender.acknowledged)[-20:-10])
            await asyncio.gather(*map(sender.send, sender.clients))
            assert stored(arena / "arena.db") == sorted(sender.acknowledged.items())
        print(f"{len(sender.acknowledged)} votes; {in_doubt} were stored but not yet answered")

    asyncio.run(story())


def test_no_cookie_opens_it_and_schemathesis_finds_no_server_error(arena, start, tmp_path):
    with (arena / "arena.toml").open("a") as settings:
        settings.write("analyses_per_minute = 1000000\n[feedback]\ncomments = true\n")
    url = start("serve", arena, "--port", 0).address()
    with Arena(arena) as opened, httpx.Client(base_url=url, trust_env=False) as browser:
        token = opened.api_token()
        browser.get("welcome")
        browser.get("operator", params={"secret": opened.operator_secret()})
        assert len(browser.cookies) == 2
        assert browser.get("api/v1/votes").status_code == 401
        for number in (1, 2):  # the page's cached board notices a vote from this process
            opened.record_vote(id=number, model_a="ant", model_b="bee", winner="tie")
            assert browser.get("leaderboard.json").json()["votes"]["counted"] == number
    checks = "status_code", "content_type", "response_schema"
    options = {
        "header": f"Authorization: Bearer {token}",
        "checks": ",".join(["not_a_server_error", *(f"{name}_conformance" for name in checks)]),
        "max-examples": os.environ.get("ARENA_TEST_REQUESTS", "10"),
        "phases": "coverage,fuzzing" if "ARENA_TEST_REQUESTS" in os.environ else "fuzzing",
        "seed": 0,
        "request-timeout": 120,
        "suppress-health-check": "all",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}api/v1/openapi.json"]
    command += [f"--{name}={value}" for name, value in options.items()]
    env = os.environ | {
        "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("schemathesis_hooks.py"))
    }
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert "Tested: 7" in done.stdout
    print(sent := query(arena / "arena.db", "SELECT count(*) - 2 FROM vote")[0][0], "were stored")
    assert sent
    with Arena(arena) as opened:
        assert len(opened.battles(judges="all", held_out=True))
