import asyncio
import json
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from arena.llm import failures
from arena.llm.batch import GIVE_UP_AFTER
from arena.store import battles as live
from arena.store.tables import battles
from tests.fake_endpoint import FakeEndpoint, fails, hangs_up, says


class Setup:
    """An arena whose models are all on one scripted server."""

    def __init__(self, folder, server, run):
        self.path, self.server, self._run = folder.path, server, run
        self.file = folder.path / "prompts.csv"

    def models(self, extra="", **behaviours):
        sections = ["[calls]\nretries = 0"]
        for name, behaviour in behaviours.items():
            self.server.script(name, behaviour)
            sections.append(f'[models.{name}]\nbase_url = "{self.server.url}"\n{extra}')
        (self.path / "arena.toml").write_text("\n".join(sections))

    def prompts(self, number):
        self.file.write_text("prompt,topic\n" + "".join(f"Ask {n},t{n}\n" for n in range(number)))

    def generate(self, *flags):
        return self._run("generate", self.file, "--dir", self.path, *flags)

    def pool(self):
        target = self.path / "out.json"
        target.unlink(missing_ok=True)
        assert self._run("export", "responses", target, "--dir", self.path).code == 0
        return json.loads(target.read_text())

    def column(self, query):
        with closing(sqlite3.connect(self.path / "arena.db")) as connection:
            return sorted(row[0] for row in connection.execute(query))


@pytest.fixture
def arena(folder, run):
    with FakeEndpoint() as server:
        setup = Setup(folder, server, run)
        setup.prompts(3)
        yield setup


def echo(**options):
    return says(lambda body: f"On {body['messages'][-1]['content']}", **options)


def held(release):
    async def behave(body, writer):
        while not release.is_set():
            await asyncio.sleep(0.01)
        await echo()(body, writer)

    return behave


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_every_model_answers_every_prompt_and_is_paid_once(arena, folder):
    arena.models("price = { input = 1000, output = 2000 }", k1=echo(usage=(10, 5)), k2=echo())
    before = folder.db.version()
    result = arena.generate()
    assert (result.code, result.out) == (0, "")
    assert "k1: 3 of 3 answered (45 tokens, cost 0.0600)" in result.err
    assert folder.db.version() != before
    assert {(row["model"], row["topic"], row["response"]) for row in arena.pool()} == {
        (name, f"t{n}", f"On Ask {n}") for name in ("k1", "k2") for n in range(3)
    }
    assert "6 done, 0 to ask for" in arena.generate().err
    assert len(arena.server.requests) == 6


def test_requests_run_at_once_up_to_the_limit(arena):
    async def gathers(body, writer):
        while arena.server.most_active < 3:
            await asyncio.sleep(0.01)
        await echo(delay=0.05)(body, writer)

    arena.prompts(9)
    arena.models(k1=gathers)
    assert arena.generate("--concurrency", 3).code == 0
    assert arena.server.most_active == 3


def test_identical_samples_count_as_done(arena):
    arena.models(k1=echo())
    assert "6 the same as an earlier sample" in arena.generate("--samples", 3).err
    assert arena.generate("--samples", 3).code == 0
    assert (len(arena.server.requests), len(arena.pool())) == (9, 3)


def test_each_sample_has_its_own_seed_even_after_a_failure(arena):
    seeded = says(lambda body: f"Seed {body['seed']}")
    arena.prompts(1)
    arena.models("params = { seed = 7 }", k1=seeded)
    arena.server.script("k1", seeded, fails(400), seeded)
    assert [arena.generate("--samples", 3).code for _ in range(2)] == [1, 0]
    assert [row["response"] for row in arena.pool()] == ["Seed 7", "Seed 8", "Seed 9"]
    assert arena.column("select name from contestant") == ["k1"]


def test_a_failed_answer_is_explained_and_asked_for_again(arena):
    arena.models(k1=echo())
    arena.server.script("k1", fails(400, {"error": {"message": "prompt too long"}}), echo())
    result = arena.generate()
    assert result.code == 1
    assert "prompt too long" in result.err
    assert len(arena.pool()) == 2
    assert arena.generate().code == 0
    assert arena.column("select status from call") == ["complete"] * 3 + ["failed"]


@pytest.mark.parametrize(("fault", "tries"), [(hangs_up(), 2), (fails(400), GIVE_UP_AFTER)])
def test_a_model_that_keeps_failing_is_left_while_the_others_finish(arena, fault, tries):
    arena.prompts(14)
    arena.models(k1=fault, k2=echo())
    result = arena.generate("--concurrency", 1)
    assert result.code == 1
    assert f"{14 - tries} not asked for" in result.err
    assert [row["model"] for row in arena.pool()] == ["k2"] * 14
    assert len(arena.column("select id from call")) == 14 + tries


def test_cut_off_answers_are_pooled_and_those_that_name_their_model_are_not(arena):
    arena.models(k1=echo(finish="length"), zorblax7=says("I am Zorblax7, at your service."))
    result = arena.generate()
    assert "3 cut off" in result.err
    assert "3 kept from voters" in result.err
    dealt = "select text from response where status = 'pool'"
    assert arena.column(dealt) == ["On Ask 0", "On Ask 1", "On Ask 2"]
    assert (arena.generate().code, len(arena.server.requests)) == (0, 6)


def test_a_changed_protocol_answers_again_as_a_new_contestant(arena):
    arena.models(k1=echo())
    arena.generate()
    arena.models('system = "Be brief."', k1=echo())
    assert "new contestant, k1 (v2)" in arena.generate().err
    assert [row["model"] for row in arena.pool()] == ["k1"] * 3 + ["k1 (v2)"] * 3


def test_without_a_file_gaps_are_filled_but_no_voters_prompt_is_sent(arena, folder, run):
    arena.models(k1=echo(), k2=echo(), k3=echo())
    arena.file.write_text("prompt,model,response\nWhy,k1,Because\n")
    assert "holds responses" in arena.generate().err
    assert run("import", arena.file, "--dir", arena.path).code == 0
    with folder.db.write() as connection:
        typed = live.opening_prompt(connection, "My secret")
        live.add_prompt(connection, "And another")
        sides = {"contestant_a_id": 1, "contestant_b_id": 1, "state": "failed"}
        connection.execute(
            battles.insert().values(token="t", mode="live", prompt_id=typed, **sides)
        )
    assert run("generate", "--dir", arena.path, "--model", "k1", "--model", "k2").code == 0
    sent = [(body["model"], body["messages"][0]["content"]) for body in arena.server.requests]
    assert sent == [("k2", "Why")]


@pytest.mark.parametrize(
    ("settings", "with_file", "flags", "words"),
    [
        ("retired = true", True, [], "has no model to ask"),
        ("", True, ["--model", "k9"], "Choose from 'k1'"),
        ("", False, [], "has no prompts"),
        ('api_key_env = "ARENA_UNSET_KEY"', True, [], "ARENA_UNSET_KEY"),
    ],
)
def test_a_mistake_is_refused_before_any_call(arena, run, settings, with_file, flags, words):
    arena.models(settings, k1=echo())
    assert words in run("generate", *[arena.file] * with_file, "--dir", arena.path, *flags).err
    assert arena.server.requests == arena.column("select id from prompt") == []


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("presses", "status", "paid"), [(1, "complete", 3), (2, "stopped", 5)])
def test_one_ctrl_c_keeps_answers_under_way_and_two_abandon_them(arena, presses, status, paid):
    release = threading.Event()
    arena.models(k1=held(release))
    command = [sys.executable, "-m", "arena", "generate", arena.file, "--dir", arena.path]
    with subprocess.Popen(
        [*command, "--concurrency=2"], stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            wait_for(lambda: arena.server.active == 2)
            child.send_signal(signal.SIGINT)
            assert any("Ctrl-C again" in line for line in child.stderr)
            if presses == 2:
                child.send_signal(signal.SIGINT)
            else:
                release.set()
            assert child.wait(60) == 130
            assert "Traceback" not in child.stderr.read()
        finally:
            child.kill()
    assert arena.column("select status from call") == [status] * 2
    release.set()
    assert arena.generate().code == 0
    assert (len(arena.pool()), len(arena.server.requests)) == (3, paid)


def test_a_run_finishes_through_a_rate_limit_and_says_that_it_waits(arena, monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.01)
    arena.prompts(30)
    arena.models(k1=echo())
    limited = fails(429, headers={"retry-after-ms": "600"})
    arena.server.script("k1", *[echo()] * 5, *[limited] * 4, echo())
    result = arena.generate()
    assert (result.code, len(arena.server.requests)) == (0, 34)
    assert result.err.count("k1: waiting 1 s for a rate limit.") == 1
    assert "s of waiting for rate limits" in result.err
    assert arena.column("SELECT status FROM call") == ["complete"] * 30


def test_an_endless_rate_limit_ends_the_run_with_its_cause(arena, monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.01)
    monkeypatch.setattr(failures, "LONGEST_PAUSE", 0.1)
    arena.models(k1=fails(429, "Slow down"))
    result = arena.generate()
    assert result.code == 1
    assert "failed: HTTP 429: Slow down" in result.err


def test_one_ctrl_c_ends_a_wait_for_a_rate_limit(arena):
    async def limited(body, writer):
        await fails(429, headers={"Retry-After": "250"})(body, writer)
        signal.raise_signal(signal.SIGINT)

    arena.models(k1=limited)
    assert arena.generate("--concurrency", "1").code == 130
    assert arena.column("SELECT status FROM call") == ["stopped"]


@pytest.mark.parametrize(
    ("body", "refusals"),
    [
        ({"error": {"message": "No", "metadata": {"flagged_input": "Ask"}}}, GIVE_UP_AFTER + 2),
        ("<h1>Forbidden</h1>", GIVE_UP_AFTER - 1),
    ],
)
def test_forbidden_prompts_keep_no_other_from_being_asked(arena, body, refusals):
    arena.prompts(refusals + 3)
    arena.models(k1=echo())
    arena.server.script("k1", *[fails(403, body)] * refusals, echo())
    assert arena.generate("--concurrency", "1").code == 1
    assert len(arena.pool()) == 3


def test_templates_are_filled_once_and_a_system_prompt_stays_as_written(arena):
    arena.file.write_text('prompt,Source Text,tone\nSum up,"{{tone}} $x \\1 {a.b}",dry\n')
    told = says(lambda body: " | ".join(message["content"] for message in body["messages"]))
    arena.models('system = "Use {{tone}} or {x} for $5."', ant=told)
    assert arena.generate().code == 0
    [protocol] = arena.column("SELECT protocol FROM contestant")
    assert json.loads(protocol).keys() == {"model", "system", "params"}
    templates = (
        "prompt_template = '{{prompt}} {\"in\": {{ Source Text }}}'\n"
        "system_template = 'Be {{tone}}.'"
    )
    arena.models(templates, ant=told)
    assert arena.generate().code == 0
    assert [(row["model"], row["response"]) for row in arena.pool()] == [
        ("ant", "Use {{tone}} or {x} for $5. | Sum up"),
        ("ant (v2)", 'Be dry. | Sum up {"in": {{tone}} $x \\1 {a.b}}'),
    ]


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("{{source}}", "missing from 1 prompt, such as 'Two'"),
        ("{{prompt.__class__}}", "missing from 2 prompts"),
        ("{source}", "double braces"),
    ],
)
def test_a_template_that_cannot_be_filled_is_refused_before_any_call(arena, template, said):
    arena.file.write_text("prompt,source\nOne,A text\nTwo,\n")
    arena.models(f"prompt_template = '{template}'", ant=echo())
    result = arena.generate()
    assert result.code == 1
    assert said in " ".join(result.err.split())
    assert arena.column("SELECT id FROM call") == []
