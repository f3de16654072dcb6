"""Live battles where several processes, here each a ``LiveSessions``, share a database."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from arena.config import Config
from arena.domain import Answer
from arena.store import calls
from arena.store.engine.database import Database
from arena.voting.live import sessions
from arena.voting.live.battles import LiveVoting
from arena.voting.screen import Refusal, VoteStatus
from tests.fake_endpoint import says


async def reload(live, voter):
    return [screen async for screen in live.watch(voter)]


def test_a_reload_on_another_process_waits_for_the_turn(
    postgres_url, open_chats, server, monkeypatch
):
    monkeypatch.setattr(calls, "LOST_AFTER_SECONDS", 1.5)
    monkeypatch.setattr(sessions, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(sessions, "POLL_SECONDS", 0.1)
    server.script("zz-ant", says("Late.", delay=2))
    here, there = open_chats(), open_chats()

    async def send_here_and_reload_there():
        await anext(here.sessions.send("v", "", "Hello?"))
        return await reload(there.sessions, "v")

    first, *_, last = here.runner.run(send_here_and_reload_there())
    assert (first.writing, first.exchanges[0].prompt) == (True, "Hello?")
    assert set(vars(last.exchanges[0]).values()) == {"Hello?", "Late.", "Four wings."}
    assert there.vote("v", last.token, Answer("tie")).status is VoteStatus.SAVED


def test_a_killed_process_gives_back_the_tokens_that_it_set_aside(open_chats, monkeypatch):
    send = open_chats(limits={"tokens_per_day": 1000})
    send.sessions.voting.begin("w", "", "Lost?")
    assert send()[-1].refusal.code == "token_limit"
    monkeypatch.setattr(calls, "LOST_AFTER_SECONDS", 0)
    assert send()[-1].refusal is None
    (screen,) = send.runner.run(reload(send.sessions, "w"))
    assert (screen.refusal.code, screen.draft) == ("response_failed", "Lost?")


@pytest.mark.parametrize(
    ("limits", "voters", "allowed"),
    [({"tokens_per_day": 5000}, "abcdefgh", 3), ({"battles_per_voter": 1}, "aabbccdd", 4)],
)
def test_processes_that_race_keep_the_limits(postgres_url, folder, server, limits, voters, allowed):
    models = {name: {"base_url": server.url} for name in ("zz-ant", "zz-bee")}
    config = Config.model_validate({"models": models, "limits": limits})

    def battles_begun(voter):
        with closing(Database(postgres_url)) as db:
            own = LiveVoting(replace(folder, config=config, db=db))
            try:
                own.vote(voter, own.begin(voter, "", "Hello?").battle.token, Answer("skip"))
            except Refusal:
                return 0
            return 1

    with ThreadPoolExecutor(len(voters)) as threads:
        assert sum(threads.map(battles_begun, voters)) == allowed
