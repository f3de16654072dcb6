import logging
import subprocess
import sys

import pytest

from arena.config.schema import Model
from arena.errors import ArenaError
from arena.llm.secrets import require_keys
from tests.fake_endpoint import delta, fails, raw, says

KEY = "sk-test-Ab3dEf6hIj9lMn2pWxYz"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "unasked")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: unasked\nAuthorization: unasked")


@pytest.mark.parametrize(("variable", "header"), [("MY_KEY", f"Bearer {KEY}"), (None, None)])
def test_only_the_named_key_is_sent(ask, server, variable, header):
    assert ask(says("Hi"), api_key_env=variable).status == "complete"
    assert server.headers[0].get("authorization") == header
    assert "unasked" not in str(server.headers)


@pytest.mark.parametrize("echo", [KEY, KEY[:14], KEY[-10:], "sk-te*****WxYz", "...WxYz"])
def test_an_echoed_key_reaches_neither_error_nor_log(ask, caplog, echo):
    caplog.set_level(logging.DEBUG)
    reply = ask(fails(401, f"Wrong key: {echo} (sorry...)"), api_key_env="MY_KEY")
    assert reply.error == "HTTP 401: Wrong key: [key] (sorry...)"
    assert echo not in caplog.text


def test_a_key_in_an_answer_is_hidden_across_chunks(ask):
    thoughts, words = (delta(reasoning=c) for c in KEY), (delta(c) for c in f"Use {KEY} thus")
    reply = ask(raw(thoughts, words, delta(finish="stop")), api_key_env="MY_KEY")
    assert (reply.text, reply.reasoning) == ("Use [key] thus", "[key]")


def test_a_placeholder_key_leaves_answers_alone(ask, monkeypatch):
    monkeypatch.setenv("MY_KEY", "none")
    assert ask(says("There is none"), api_key_env="MY_KEY").text == "There is none"


@pytest.mark.parametrize("value", ["", "two words", "clé"])
def test_an_unusable_key_is_named_by_its_variable(ask, server, monkeypatch, value):
    monkeypatch.setenv("MY_KEY", value)
    with pytest.raises(ArenaError, match=r"'m'.*MY_KEY") as refused:
        require_keys({"free": Model(), "m": Model(api_key_env="MY_KEY")})
    assert (refused.value.code, refused.value.values) == ("unusable_key", {"models": ["m"]})
    assert (ask(says("Hi"), api_key_env="MY_KEY").status, server.requests) == ("down", [])


def test_checking_keys_does_not_load_the_http_client():
    code = "import sys, arena.llm.secrets; print('httpx2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
