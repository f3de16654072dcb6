import logging
import subprocess
import sys

import pytest

from arena.config.endpoints import Model
from arena.config.load import load_config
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


@pytest.fixture
def gateway(monkeypatch):
    values = {"PASS": "Token gate-0123456789", "STAGE": "production", "CODE": "q/uery+98765=="}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    headers = {"api-key": "MY_KEY", "X-Pass": "PASS", "X-Stage": "STAGE"}
    return {"headers_env": headers, "query_env": {"code": "CODE"}}


@pytest.mark.parametrize("path", ["", "/", "/chat/completions"])
def test_a_version_and_values_from_the_environment_are_sent(ask, server, gateway, path):
    url = f"{server.url}{path}?api-version=2024-10-21"
    assert ask(says("Hi"), base_url=url, **gateway).status == "complete"
    query = "api-version=2024-10-21&code=q%2Fuery%2B98765%3D%3D"
    assert server.targets == [f"/v1/chat/completions?{query}"]
    sent = server.headers[0]
    assert (sent["api-key"], sent["x-pass"]) == (KEY, "Token gate-0123456789")
    assert "authorization" not in sent


@pytest.mark.parametrize(
    "echo", [KEY, "gate-0123456789", "q/uery+98765==", "q%2Fuery%2B98765%3D%3D"]
)
def test_header_and_query_secrets_reach_no_error_answer_or_log(ask, gateway, caplog, echo):
    caplog.set_level(logging.DEBUG)
    assert ask(fails(401, f"Not {echo}"), **gateway).error == "HTTP 401: Not [key]"
    assert ask(says(list(f"In production {echo}.")), **gateway).text == "In production [key]."
    assert echo not in caplog.text


def test_headers_and_queries_are_no_part_of_a_protocol(gateway):
    model = Model(base_url="https://models.invalid/v1?api-version=1", **gateway)
    assert model.protocol("m") == {"model": "m", "system": "", "params": {}}


@pytest.mark.parametrize("value", ["", "two\nlines"])
@pytest.mark.parametrize("setting", ["headers_env", "query_env"])
def test_an_unusable_value_is_named_by_its_variable(monkeypatch, setting, value):
    monkeypatch.setenv("MY_VALUE", value)
    with pytest.raises(ArenaError, match=f"MY_VALUE.*{setting}") as refused:
        require_keys({"m": Model(**{setting: {"name": "MY_VALUE"}})})
    assert refused.value.code == "unusable_key"


@pytest.mark.parametrize(
    "lines",
    [
        f'base_url = "https://models.invalid/v1?api-version=1&key={KEY}"',
        f'base_url = "https://models.invalid/v1?{KEY}"',
        f'base_url = "https://:{KEY}@models.invalid/v1"',
        f'headers_env = {{ api-key = "{KEY}" }}',
        f'headers_env = "api-key: {KEY}"',
        f'headers = {{ api-key = "{KEY}" }}',
        f'query_env = {{ key = "{KEY}" }}',
        'headers_env = { "X Pass:" = "PASS" }',
        'headers_env = { Host = "PASS" }',
        'headers_env = { authorization = "PASS" }\napi_key_env = "MY_KEY"',
    ],
)
def test_a_wrong_setting_is_refused_without_repeating_a_secret(tmp_path, lines):
    (tmp_path / "arena.toml").write_text(f"[models.m]\n{lines}")
    with pytest.raises(ArenaError) as refused:
        load_config(tmp_path / "arena.toml")
    assert refused.value.code == "invalid_setting"
    assert KEY not in str(refused.value)
