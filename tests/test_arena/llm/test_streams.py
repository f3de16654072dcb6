import asyncio
import json
from itertools import repeat

import pytest

from arena.config.endpoints import Calls, Model
from arena.domain import Reply
from arena.llm import stream
from arena.llm.client import ChatClient
from tests.fake_endpoint import DONE, delta, event, fails, raw, says
from tests.test_arena.llm.conftest import HELLO

STOP = delta(finish="stop")


def test_only_what_is_configured_is_sent(ask, server):
    params = {"max_tokens": 9, "provider": {"order": ["x"], "allow_fallbacks": False}}
    ask(says("Hi"), system="Be brief.", params=params)
    assert server.requests == [
        {
            "model": "m",
            "messages": [{"role": "system", "content": "Be brief."}, *HELLO],
            "stream": True,
            "stream_options": {"include_usage": True},
            **params,
        }
    ]


def test_usage_in_a_last_chunk_without_choices_is_priced(ask):
    reply = ask(says("Hi there", usage=(1000, 500)), price={"input": 2, "output": 10})
    assert (reply.status, reply.text, reply.error) == ("complete", "Hi there", None)
    assert (reply.input_tokens, reply.output_tokens, reply.estimated) == (1000, 500, False)
    assert reply.cost == pytest.approx(0.007)
    assert 0 < reply.first_seconds <= reply.seconds


def test_tokens_are_estimated_when_the_server_gives_none(ask):
    reply = ask(raw(delta("12345678"), STOP))
    assert (reply.input_tokens, reply.output_tokens, reply.estimated) == (3, 2, True)
    assert reply.cost is None


def test_chunks_may_lack_anything(ask):
    odd = [{"choices": []}, {"choices": [{}]}, {"choices": None, "usage": {}}, [], {"error": None}]
    parts = delta([{"type": "text", "text": "!"}])
    reply = ask(raw(": waiting", *map(event, odd), delta(None), delta("Hi"), parts, STOP, DONE))
    assert (reply.status, reply.text) == ("complete", "Hi!")


def test_lines_and_characters_may_be_split_anywhere(ask):
    chunk = {"choices": [{"delta": {"content": "é\u2028猫"}, "finish_reason": "stop"}]}
    data = f"data:{json.dumps(chunk, ensure_ascii=False)}\r\n\r\n".encode()
    assert ask(raw(bytes([byte]) for byte in data)).text == "é\u2028猫"


def test_text_can_always_be_stored(ask):
    reply = ask(raw(delta(reasoning="\0\udc00"), delta("a\0\ud83d"), delta("\ude00\ud800"), STOP))
    assert (reply.text, reply.reasoning) == ("a\ufffd😀\ufffd", "\ufffd\ufffd")


@pytest.mark.parametrize(
    ("fields", "served_by"),
    [({"provider": "Cloud", "model": "m-1"}, "Cloud: m-1"), ({"model": "x.gguf"}, "x.gguf")],
)
def test_who_served_is_kept_even_if_another_model_was_asked_for(ask, fields, served_by):
    reply = ask(raw(event(fields), delta("Hi", "stop")))
    assert (reply.status, reply.served_by) == ("complete", served_by)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_in_a_field_is_kept_apart(ask, field):
    reply = ask(raw(delta(**{field: "Hm"}), delta("\n\nHi"), STOP))
    assert (reply.text, reply.reasoning, reply.unopened) == ("Hi", "Hm", False)


@pytest.mark.parametrize(
    "chunks", [["<thinking>x</thinking>Hi"], ["x</think>Hi"], ["<th", "ink>x</thi", "nk>Hi"]]
)
def test_reasoning_in_tags_is_kept_apart(ask, chunks):
    reply = ask(says(chunks))
    assert (reply.status, reply.text, reply.reasoning) == ("complete", "Hi", "x")


def test_an_answer_cut_off_is_truncated(ask):
    reply = ask(says("Once upon</thi", finish="length"))
    assert (reply.status, reply.text) == ("truncated", "Once upon")


@pytest.mark.parametrize(
    ("behaviour", "cause", "code"),
    [
        (says(""), "empty", "empty_answer"),
        (says(" \n"), "empty", "empty_answer"),
        (says("<think>Hm", finish="length"), "reasoning", "only_reasoning"),
        (raw(delta(reasoning="Hm"), delta(finish="length")), "reasoning", "only_reasoning"),
        (says("Hi", finish=None), "finish_reason", "unfinished_stream"),
        (says("Hi", finish="content_filter"), "content_filter", "aborted"),
        (
            raw(delta("Hi"), event({"error": {"message": "boom", "code": 502}})),
            "boom",
            "stream_error",
        ),
        (raw(event({"choices": [{"error": {"message": "boom"}}]})), "boom", "stream_error"),
        (raw('error: {"message": "boom"}'), "boom", "stream_error"),
        (raw("data: {boom"), "boom", "stream_error"),
        (fails(200, {"error": "boom"}), "boom", "stream_error"),
        (fails(200, "<html>Welcome</html>"), "base_url", "no_stream"),
        (fails(200, {"status": "ok"}), "base_url", "no_stream"),
        (fails(200, '{"choices": [{"mess'), "base_url", "no_stream"),
        (raw(delta("Hi", "content_filter"), STOP), "content_filter", "aborted"),
        *(
            (says("Half an", finish=finish), finish, "aborted")
            for finish in (
                "insufficient_system_resource",
                "tool_calls",
                "content_filter: RECITATION",
                "repetition",
                "never_heard_of",
            )
        ),
    ],
)
def test_a_bad_stream_fails_once_with_its_cause(ask, server, behaviour, cause, code):
    reply = ask(behaviour)
    assert (reply.status, len(server.requests)) == ("failed", 1)
    assert reply.error.code == code
    assert cause in reply.error


def test_a_runaway_answer_is_cut_off(ask):
    reply = ask(raw(repeat(delta("again " * 1000))))
    assert (reply.status, len(reply.text)) == ("truncated", stream.LONGEST_ANSWER)


def test_comments_do_not_put_off_the_deadline(ask):
    reply = ask(raw(repeat(": alive"), pause=0.01), calls={"timeout_seconds": 0.2})
    assert (reply.status, reply.error) == ("down", "timed out after 0.2 seconds")


def test_many_calls_stream_at_once_and_can_be_stopped(server):
    server.script("m", says(["Hello", " there"], pause=600))
    client, model = ChatClient(Calls()), Model(base_url=server.url)
    replies = [Reply() for _ in range(210)]

    async def start_and_stop():
        tasks = [asyncio.create_task(client.ask("m", model, HELLO, reply)) for reply in replies]
        while not all(reply.text or reply.failed for reply in replies):
            await asyncio.sleep(0.02)
        assert {reply.status for reply in replies} == {"running"}
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await client.aclose()
        assert all(task.cancelled() for task in tasks)

    asyncio.run(start_and_stop())
    ends = {(r.status, r.text, r.output_tokens, r.estimated, r.seconds > 0) for r in replies}
    assert ends == {("stopped", "Hello", 2, True, True)}
    assert server.most_active == len(replies)


@pytest.mark.parametrize("finish", ["STOP", "eos", "eos_token", "stop_sequence", "end_turn"])
def test_other_words_for_a_natural_end_are_known(ask, finish):
    assert ask(raw(delta("Hi", "null"), delta(finish=finish))).status == "complete"


@pytest.mark.parametrize(
    ("usage", "output"),
    [
        ({"completion_tokens": 10, "total_tokens": 3030}, 3010),
        ({"total_tokens": 3030}, 3010),
        ({"completion_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 3000}}, 3010),
        ({"completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 40}}, 50),
        ({"completion_tokens": 10, "total_tokens": 0}, 10),
    ],
)
def test_hidden_reasoning_is_counted_once_and_priced(ask, usage, output):
    spent = event({"usage": {"prompt_tokens": 20} | usage})
    reply = ask(raw(delta("Hi", "stop"), spent), price={"output": 1e6})
    assert (reply.input_tokens, reply.output_tokens, reply.cost) == (20, output, output)
    assert not reply.estimated


def test_a_call_that_times_out_in_silence_counts_its_input(ask):
    reply = ask(says("Hi", delay=600), calls={"timeout_seconds": 0.1}, price={"input": 1e6})
    assert (reply.status, reply.input_tokens, reply.cost, reply.estimated) == ("down", 3, 3, True)


def test_early_usage_does_not_hide_what_was_written_before_a_break(ask):
    early = event({"usage": {"prompt_tokens": 20, "completion_tokens": 1}})
    reply = ask(raw(early, delta("word" * 50), drop=True))
    assert (reply.input_tokens, reply.output_tokens, reply.estimated) == (20, 50, True)


MARKED = {"extra_content": {"google": {"thought": True}}}


@pytest.mark.parametrize(
    "lines",
    [
        [delta([{"type": "thinking", "thinking": [{"type": "text", "text": "ab"}]}]), delta("Hi")],
        [delta([{"type": "thinking", "thinking": "ab"}, {"type": "text", "text": "Hi"}])],
        [delta([{"type": "reasoning", "text": "ab"}]), delta("Hi")],
        [delta("<thought>a", **MARKED), delta("b", **MARKED), delta("</thought>Hi")],
        [delta("<thought>a", **MARKED), delta("<thought>b</thought>Hi", **MARKED)],
        [delta("ab", **MARKED), delta("Hi")],
    ],
)
def test_reasoning_in_parts_or_marked_chunks_is_kept_apart(ask, lines):
    reply = ask(raw(lines, STOP))
    assert (reply.status, reply.text, reply.reasoning) == ("complete", "Hi", "ab")


WHOLE = {
    "model": "m-1",
    "choices": [{"message": {"content": "<think>Hm</think>Hé"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 7, "completion_tokens": 5},
}


@pytest.mark.parametrize(
    "behaviour",
    [
        fails(200, WHOLE),
        fails(200, "\ufeff" + json.dumps(WHOLE)),
        raw("", "", [bytes([b]) for b in json.dumps(WHOLE, indent=1, ensure_ascii=False).encode()]),
    ],
)
def test_a_reply_that_is_not_streamed_is_read(ask, behaviour):
    reply = ask(behaviour)
    assert (reply.status, reply.text, reply.reasoning) == ("complete", "Hé", "Hm")
    assert (reply.input_tokens, reply.output_tokens, reply.served_by) == (7, 5, "m-1")


def test_a_server_that_refuses_to_stream_is_asked_for_a_whole_reply(ask, server):
    refusal = fails(400, {"error": {"message": "Not for you.", "param": "stream"}})
    assert ask(refusal, fails(200, WHOLE)).text == "Hé"
    assert set(server.requests[1]) == {"model", "messages"}
