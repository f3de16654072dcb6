import asyncio
import socket
import time
from email.utils import formatdate

import pytest

from arena.config.endpoints import Calls, Model
from arena.domain import Reply
from arena.llm.client import ChatClient
from arena.llm.failures import FIRST_WAIT, LONGEST_BACKOFF, backoff, http_error
from tests.fake_endpoint import delta, event, fails, hangs_up, raw, says
from tests.test_arena.llm.conftest import HELLO


@pytest.mark.parametrize(
    ("code", "status", "attempts"),
    [(400, "failed", 1)]
    + [(code, "down", 1) for code in (401, 402, 403, 404)]
    + [(code, "down", 3) for code in (429, 500, 503)],
)
def test_only_a_temporary_failure_is_retried(ask, server, code, status, attempts):
    reply = ask(fails(code, {"error": {"message": "No\x1b\nway"}}))
    assert (reply.status, len(server.requests)) == (status, attempts)
    assert (reply.error, reply.input_tokens) == (f"HTTP {code}: No way", 0)


@pytest.mark.parametrize(
    "mishap",
    [
        fails(503),
        hangs_up(),
        raw(delta("<think>Hm"), drop=True),
        raw(event({"error": {"code": 429}})),
    ],
)
def test_a_second_attempt_starts_afresh(ask, mishap):
    reply = ask(mishap, says("Hi"))
    assert (reply.status, reply.text, reply.reasoning, reply.error) == ("complete", "Hi", "", None)


def test_nothing_is_retried_once_text_has_been_shown(ask, server):
    reply = ask(raw(delta("Hel"), drop=True), says("Hi"))
    assert (reply.status, reply.text, len(server.requests)) == ("down", "Hel", 1)


def test_a_line_dropped_after_the_finish_loses_nothing(ask):
    assert ask(raw(delta("Hi", "stop"), drop=True)).status == "complete"


def test_no_connection_is_kept_alive_for_a_server_to_drop(ask, server):
    ask(says("Hi"), times=3)
    assert server.connections == 3


def test_a_closed_port_is_down(ask):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        reply = ask(base_url=f"http://127.0.0.1:{ours.getsockname()[1]}/v1")
    assert (reply.status, reply.error.code) == ("down", "no_connection")


def test_a_redirect_is_not_followed(ask, server):
    reply = ask(fails(307, headers={"Location": f"{server.url}/chat/completions"}), says("Hi"))
    assert (reply.status, len(server.requests)) == ("down", 1)


@pytest.mark.parametrize("code", [429, 503])
def test_retry_after_is_honoured(ask, code):
    reply = ask(fails(code, headers={"Retry-After": "0.2"}), says("Hi"))
    assert reply.first_seconds >= 0.2


def wait(header):
    return http_error(429, "", {"retry-after": header}).retry_after


def test_retry_after_may_be_a_date():
    assert 10 < wait(formatdate(time.time() + 20, usegmt=True)) <= 20


def test_retry_after_is_kept_within_bounds():
    for header in ("86400", "inf"):
        assert not http_error(503, "", {"retry-after": header}).retryable
    assert wait("-1") == 0


def test_an_unreadable_retry_after_falls_back_to_the_backoff():
    assert wait("soon") is wait("nan") is None
    assert 0 < backoff(0) <= FIRST_WAIT
    assert backoff(5000) == LONGEST_BACKOFF


def test_a_wait_past_the_deadline_is_not_begun(ask):
    reply = ask(fails(429, headers={"Retry-After": "25"}), calls={"timeout_seconds": 20})
    assert (reply.status, reply.error) == ("down", "HTTP 429")


def test_a_refusal_of_max_tokens_is_remembered(ask, server):
    complaint = {"error": {"message": "'max_tokens' is not supported. Use 'max_completion_tokens'"}}
    script = fails(400, complaint), says("Hi")
    reply = ask(*script, params={"max_tokens": 9}, calls={"retries": 0}, times=2)
    sent = [(body.get("max_tokens"), body.get("max_completion_tokens")) for body in server.requests]
    assert (reply.status, sent) == ("complete", [(9, None), (None, 9), (None, 9)])


def test_a_refused_field_uses_up_no_retry(ask, server):
    script = fails(503), fails(400, "stream_options"), fails(503), says("Hi")
    assert (ask(*script, calls={"retries": 2}).status, len(server.requests)) == ("complete", 4)


def test_a_call_that_waits_to_retry_can_be_stopped(server):
    server.script("m", fails(429, headers={"Retry-After": "25"}))
    client, reply = ChatClient(Calls()), Reply()

    async def start_and_stop():
        task = asyncio.create_task(client.ask("m", Model(base_url=server.url), HELLO, reply))
        while not server.requests:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        task.cancel()
        await asyncio.wait([task])
        await client.aclose()
        return task.cancelled()

    assert asyncio.run(start_and_stop())
    assert (reply.status, len(server.requests)) == ("stopped", 1)


def test_a_budget_that_is_too_large_switches_nothing(ask, server):
    ask(
        fails(400, "'max_tokens' or 'max_completion_tokens' is too large"), params={"max_tokens": 9}
    )
    assert len(server.requests) == 1


def test_a_refusal_of_stream_options_is_remembered(ask, server):
    reply = ask(fails(422, {"detail": "unknown field stream_options"}), says("Hi"), times=2)
    assert ["stream_options" in body for body in server.requests] == [True, False, False]
    assert (reply.status, reply.estimated) == ("complete", True)


def test_a_complaint_that_stays_is_not_answered_forever(ask, server):
    reply = ask(fails(400, "stream_options"))
    assert (reply.status, len(server.requests)) == ("failed", 2)
