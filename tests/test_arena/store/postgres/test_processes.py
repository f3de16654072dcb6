"""Two real servers on one database, and one of them killed while people vote through both."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx

from arena.store import settings
from tests.pools import pool, sql, stocked
from tests.processes import Server

VOTERS, QUOTA = 6, 20


def ask(client, server, event, *data):
    answer = client.post(f"{server.url}gradio_api/run/{event}", json={"data": data})
    token, _, status, *_ = answer.raise_for_status().json()["data"]
    return token, status


def vote_through(servers, cookies, first, saved):
    """One tab, which changes server with each request and repeats any that gets no answer."""
    token = None
    with httpx.Client(cookies=cookies, timeout=60) as client:
        for turn in count(first):
            server = servers[turn % 2]
            try:
                following, status = ask(client, server, *(("tie", token) if token else ("show",)))
            except httpx.TransportError:
                continue
            if "Vote saved" in status:
                saved.add(token)
            if not (token := following):
                return


def test_a_killed_process_loses_no_vote_doubles_none_and_passes_no_quota(folder):
    stocked(folder, pool(prompts=8))
    study = f"[study]\nquota = {QUOTA}\nclose_when_decided = true\n"
    (folder.path / "arena.toml").write_text(f"{study}[voting]\nclick_guard_seconds = 0\n")
    saved, serve = set(), ("serve", folder.path)
    with ThreadPoolExecutor(2 * VOTERS) as threads:
        starting = [threads.submit(Server, *serve) for _ in range(2)]
        with starting[0].result() as doomed, starting[1].result() as survivor:
            people = [httpx.get(doomed.url).cookies for _ in range(VOTERS)]
            tabs = [
                threads.submit(vote_through, (doomed, survivor), cookies, first, saved)
                for cookies in people
                for first in (0, 1)
            ]
            while len(saved) < VOTERS * QUOTA // 2 and not any(tab.done() for tab in tabs):
                time.sleep(0.005)
            doomed.kill()
            assert 0 < len(saved) < VOTERS * QUOTA
            for tab in tabs:
                tab.result()

            with httpx.Client(timeout=60) as late:
                late.get(survivor.url)
                token, _ = ask(late, survivor, "show")
                with folder.db.write() as connection:
                    settings.put(connection, settings.CLOSED, {"at": time.time()})
                assert token
                assert "Vote saved" not in ask(late, survivor, "tie", token)[1]

    voted = "FROM vote JOIN battle ON battle.id = battle_id"
    assert sorted(token for (token,) in sql(folder, f"SELECT token {voted}")) == sorted(saved)
    assert sql(folder, f"SELECT count(*) {voted} GROUP BY voter_id") == [(QUOTA,)] * VOTERS
    pairs = sql(folder, f"SELECT voter_id, prompt_id, contestant_a_id, contestant_b_id {voted}")
    assert len({(voter, prompt, *sorted(sides)) for voter, prompt, *sides in pairs}) == len(pairs)
