"""The services, driven with no web layer."""

import asyncio
import subprocess
import sys

import pytest

from arena.domain import Answer, Feedback
from arena.rate_limits import RateLimits
from arena.services import Services
from arena.voting.screen import VoteStatus
from tests.fake_endpoint import FakeEndpoint, says
from tests.pools import sql, stocked
from tests.test_arena.voting.steps import refused

TIE = Answer("tie")


def services_for(folder, **config):
    arena = stocked(folder, **config)
    return Services(arena, None, RateLimits(arena.config.guards))


@pytest.fixture
def run_async():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def endpoint():
    with FakeEndpoint() as running:
        yield running


def both_modes(folder, endpoint, **guards):
    models = {name: {"base_url": endpoint.url} for name in ("one", "two")}
    return services_for(folder, voting={"mode": "both"}, models=models, guards=guards)


async def last(screens):
    return [screen async for screen in screens()][-1]


def test_the_services_need_no_web_library():
    code = "import sys, arena.services; print({'gradio', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_voter_past_the_limit_can_neither_vote_nor_undo_while_others_go_on(
    folder, run_async, caplog
):
    services = services_for(folder, guards={"votes_per_minute": 1})
    pool = services.pool
    screen = run_async(pool.vote("v", run_async(pool.show("v")).token, TIE))
    for act in (pool.vote("v", screen.token, TIE), pool.undo("v", screen.undo)):
        with refused("too_many_votes") as caught:
            run_async(act)
        assert 0 < caught.value.values["wait"] <= 60
    assert sql(folder, "SELECT state FROM battle ORDER BY id") == [("voted",), ("open",)]
    assert run_async(pool.show("v")).token == screen.token
    other = run_async(pool.vote("w", run_async(pool.show("w")).token, TIE))
    assert other.status is VoteStatus.SAVED
    services.limits.rejections.report()
    assert "too many votes (2)" in caplog.text


def test_pool_and_live_votes_share_one_limit(folder, endpoint, run_async):
    services = both_modes(folder, endpoint, votes_per_minute=1)
    run_async(services.pool.vote("v", "", TIE))
    with refused("too_many_votes"):
        run_async(services.live.vote("v", "", TIE))


def test_a_prompt_past_the_limit_calls_no_model(folder, endpoint, run_async):
    for name in ("one", "two"):
        endpoint.script(name, says("Yes."))
    live = both_modes(folder, endpoint, prompts_per_minute=1).live
    token = run_async(last(lambda: live.send("v", "", "Hello?"))).token
    with refused("too_many_prompts"):
        run_async(last(lambda: live.send("v", token, "Again?")))
    assert len(endpoint.requests) == 2


def test_a_new_battle_stops_the_models(folder, endpoint, run_async):
    for name in ("one", "two"):
        endpoint.script(name, says(["many words. "] * 2000, pause=0.01))
    live = both_modes(folder, endpoint).live

    async def leave():
        screens = live.send("v", "", "Hello?")
        await live.vote("v", (await anext(screens)).token, Answer("skip"))
        await last(lambda: screens)

    run_async(leave())
    assert sql(folder, "SELECT status FROM call") == [("stopped",)] * 2


def test_feedback_that_the_arena_does_not_ask_for_counts_no_vote(folder, run_async):
    pool = services_for(folder).pool
    token = run_async(pool.show("v")).token
    with refused("feedback_not_offered"):
        run_async(pool.vote("v", token, Answer("tie", Feedback(comment="Unasked"))))
    assert sql(folder, "SELECT * FROM vote") == []
    run_async(pool.vote("v", token, Answer("tie", Feedback())))
    assert (len(sql(folder, "SELECT * FROM vote")), sql(folder, "SELECT * FROM remark")) == (1, [])


def test_new_services_take_over_a_live_turn_in_progress(folder, endpoint, run_async):
    for name in ("one", "two"):
        endpoint.script(name, says("A slow answer", delay=0.3))
    old = both_modes(folder, endpoint)

    async def across_a_reload():
        assert (await anext(old.live.send("v", "", "Hello"))).writing
        new = Services(old.folder, None, old.limits, earlier=old)
        screen = await last(lambda: new.live.watch("v"))
        assert screen.exchanges[0].response_a == "A slow answer"
        return await new.live.vote("v", screen.token, TIE)

    assert run_async(across_a_reload()).votes_cast == 1
