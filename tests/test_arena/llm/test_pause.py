import asyncio

import pytest

from arena.config.endpoints import Calls, Model
from arena.domain import Reply
from arena.llm import failures, pause
from arena.llm.client import ChatClient
from arena.llm.failures import CallError, http_error
from arena.llm.pause import EndpointPause
from tests.fake_endpoint import fails, says
from tests.test_arena.llm.conftest import HELLO


class Clock:
    """Time that passes only when everybody waits."""

    def __init__(self):
        self.now = 1000.0

    def monotonic(self):
        return self.now

    async def wait_for(self, waiting, seconds):
        waiting.close()
        self.now += seconds + 1e-9
        raise TimeoutError


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(pause, "time", clock := Clock())
    monkeypatch.setattr(pause, "asyncio", clock)
    return clock


def refusal(seconds=""):
    return http_error(429, "", {"retry-after": str(seconds)})


def departures(endpoint, clock, number):
    for _ in range(number):
        asyncio.run(endpoint.wait(None))
        yield clock.now - 1000


def test_after_a_pause_requests_leave_one_by_one_and_then_freely(clock):
    endpoint = EndpointPause(asyncio.Event())
    assert [endpoint.begin(refusal(10)) for _ in range(3)] == [10, 0, 0]
    times = list(departures(endpoint, clock, 60))
    assert times[:3] == pytest.approx([10, 10.5, 10.9])
    assert times[40] == times[-1] < 13


@pytest.mark.parametrize("seconds", ["", 0, 60])
def test_an_endless_rate_limit_is_given_up_after_few_requests(clock, seconds):
    endpoint, times = EndpointPause(asyncio.Event()), []

    def keep_trying():
        for moment in departures(endpoint, clock, 100):
            times.append(moment)
            endpoint.begin(refusal(seconds))

    with pytest.raises(CallError):
        keep_trying()
    assert 240 <= times[-1] <= failures.LONGEST_PAUSE
    assert len(times) < 20


def test_each_answer_renews_the_patience(clock):
    endpoint = EndpointPause(asyncio.Event())
    for moment in departures(endpoint, clock, 20):
        endpoint.record_answer()
        endpoint.begin(refusal(60))
        last = moment
    assert last == pytest.approx(19 * 60)


def test_a_long_pause_fails_live_calls_at_once_and_spares_other_models(server):
    server.script("m", fails(429, headers={"Retry-After": "90"}), says("Hi"))
    server.script("other", says("Hi"))
    client, replies = ChatClient(Calls()), {name: Reply() for name in ("m", "twin", "other")}

    async def ask_each():
        for name, reply in replies.items():
            model = Model(base_url=server.url, model=name.replace("twin", "m"))
            await client.ask(name, model, HELLO, reply)
        await client.aclose()

    asyncio.run(ask_each())
    assert [reply.status for reply in replies.values()] == ["down", "down", "complete"]
    assert replies["twin"].error.code == "rate_limited"
    assert [body["model"] for body in server.requests] == ["m", "other"]


def test_unattended_waiting_uses_no_retry(ask):
    limited = fails(429, headers={"retry-after-ms": "20"})
    reply = ask(*[limited] * 5, says("Hi"), calls={"retries": 0}, unattended=True)
    assert (reply.status, reply.input_tokens) == ("complete", 2)


def test_unattended_waiting_may_outlast_the_timeout(ask):
    limited = fails(429, headers={"Retry-After": "2.1"})
    reply = ask(limited, says("Hi"), calls={"timeout_seconds": 2}, unattended=True)
    assert reply.status == "complete"
