"""Live battles where several processes, here each a ``LiveSessions``, share a database."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from uuid import uuid4

import pytest

from arena.config import Config
from arena.domain import Answer
from arena.store import calls
from arena.store.engine.database import Database
from arena.voting.live.battles import USUAL_ANSWER, LiveVoting
from arena.voting.screen import Refusal, VoteStatus
from tests.fake_endpoint import says
from tests.pools import sql


async def reload(live, voter):
    return [screen async for screen in live.watch(voter)]


def test_a_reload_on_another_process_waits_for_the_turn(
    postgres_url, open_chats, server, monkeypatch
):
    monkeypatch.setattr(calls, "LOST_AFTER_SECONDS", 1.5)
    server.script("zz-ant", says("Late.", delay=2))
    here, there = open_chats(), open_chats()

    async def send_here_and_reload_there():
        await anext(here.sessions.send("v", "", "Hello?"))
        return await reload(there.sessions, "v")

    first, *_, last = here.runner.run(send_here_and_reload_there())
    assert (first.writing, first.exchanges[0].prompt) == (True, "Hello?")
    shown = last.exchanges[0]
    assert (shown.prompt, {shown.response_a, shown.response_b}) == (
        "Hello?",
        {"Late.", "Four wings."},
    )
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
                turn = own.begin(voter, "", f"Hello, {uuid4()}?")
            except Refusal:
                return 0
            for side in turn.sides:
                side.shown, side.reply.output_tokens = "Hi", USUAL_ANSWER
            own.vote(voter, own.end(voter, turn).token, Answer("skip"))
            return 1

    with ThreadPoolExecutor(len(voters)) as threads:
        assert sum(threads.map(battles_begun, voters)) == allowed


@pytest.mark.parametrize("button", ["stop", "new battle"])
def test_another_process_shows_masked_text_growing_and_ends_the_turn(
    postgres_url, open_chats, server, folder, button
):
    for name in ("zz-ant", "zz-bee"):
        server.script(name, says(["I'm Cla", "ude. ", *["many words. "] * 5000], pause=0.01))
    here, there, seen = open_chats(), open_chats(), []

    async def send_here_and_watch_there():
        screens = here.sessions.send("v", "", "Hello?")
        await anext(screens)
        async for screen in there.sessions.send("v", "", "Hello?"):
            seen.append(screen)
            if len(seen) == 5 and button == "stop":
                await there.sessions.stop("v")
            elif len(seen) == 5:
                there.vote("v", screen.token, Answer("skip"))
        return [screen async for screen in screens][-1]

    last = here.runner.run(send_here_and_watch_there())
    growing = [screen.exchanges[0] for screen in seen if screen.writing]
    assert all(one.response_a == one.response_b for one in growing)
    assert all(b.response_a.startswith(a.response_a) for a, b in pairwise(growing))
    assert len(growing[-1].response_a) > len(growing[1].response_a)
    assert "Cla" not in repr(seen)
    assert (seen[-1], bool(last.exchanges)) == (last, button == "stop")
    assert sql(folder, "SELECT status, shown FROM call") == [("stopped", None)] * 2


def test_a_turn_that_was_given_up_for_lost_is_not_stored_later(open_chats, folder, monkeypatch):
    voting = open_chats().sessions.voting
    turn = voting.begin("v", "", "Hello?")
    monkeypatch.setattr(calls, "LOST_AFTER_SECONDS", 0)
    voting.resume("v")
    assert voting.heartbeat({side.call_id: "Hi" for side in turn.sides}) == set()
    for side in turn.sides:
        side.shown = "Hi"
    assert voting.end("v", turn).draft == "Hello?"
    assert sql(folder, "SELECT * FROM response") == []
