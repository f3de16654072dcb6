import asyncio
import signal
import subprocess
import sys
import threading
from functools import lru_cache, partial
from types import ModuleType

import pandas as pd
import pytest

from arena import Arena, ArenaError
from arena.generate.fingerprint import fingerprint
from arena.store import content, contestants, pool
from tests.fake_endpoint import FakeEndpoint, says

PROMPTS = [f"Ask {n}" for n in range(6)]


@pytest.fixture
def arena(folder):
    (folder.path / "arena.toml").write_text(
        '[calls]\ntimeout_seconds = 1\n[models.app]\nterms = ["Acme"]\n'
    )
    with Arena(folder.path) as opened:
        yield opened


def competing(folder):
    with folder.db.read() as connection:
        names = {one.id: one.name for one in contestants.all_contestants(connection)}
        shown = set(pool.entries(connection)[:, 0])
        found = content.all_responses(connection)
    return sorted((names[one.contestant_id], one.text) for one in found if one.id in shown)


def test_plain_and_async_functions_answer_at_once_inside_a_running_loop(arena, folder):
    together = threading.Barrier(2, timeout=1)

    def plain(prompt, attributes):
        together.wait()
        return f"{prompt} on {attributes.pop('topic')}"

    async def waits(prompt, attributes):
        await asyncio.sleep(0.01)
        return f"<think>Hm.</think>{attributes['topic']}"

    async def notebook():
        prompts = pd.DataFrame({"prompt": ["Ask 1", "Ask 2"], "topic": ["tax", "law"]})
        arena.generate(prompts, models={"a": plain, "b": waits})

    asyncio.run(notebook())
    expected = [("a", "Ask 1 on tax"), ("a", "Ask 2 on law"), ("b", "law"), ("b", "tax")]
    assert competing(folder) == expected


def test_no_bad_answer_competes_and_the_next_call_asks_only_for_those(arena, folder, caplog):
    release, asked = threading.Event(), []
    faults = [lambda: 1 / 0, lambda: " \n", lambda: None, release.wait, sys.exit, iter(()).__next__]
    faults = dict(zip(PROMPTS, faults, strict=True))

    def app(prompt, attributes):
        asked.append(prompt)
        return faults.get(prompt, lambda: f"On {prompt}")()

    prompts = [*PROMPTS, "Good", "Who is Acme?"]
    lines = arena.generate(prompts, models={"app": app})
    release.set()
    assert competing(folder) == [("app", "On Good")]
    assert (lines[-1].code, lines[-1].values) == ("responses_missing", {"missing": 6})
    assert "Still missing: 6 responses" in caplog.text
    faults.clear()
    asked.clear()
    arena.generate(prompts, models={"app": app})
    assert sorted(asked) == PROMPTS
    assert len(competing(folder)) == 7


def test_a_function_that_keeps_failing_is_left_with_its_error_and_place(arena):
    async def broken(prompt, attributes):
        raise TimeoutError("no\x1b database")

    lines = arena.generate([f"Ask {n}" for n in range(30)], models={"app": broken}, concurrency=1)
    assert "10 failed: TimeoutError('no\\x1b database') in test_functions.py, line" in lines[-3]
    assert "20 not asked for" in lines[-2]


def test_a_changed_function_is_a_new_contestant_and_undoing_it_costs_nothing(arena, folder, run):
    def saying(word):
        return lambda prompt, attributes: word

    def after(word, **versions):
        lines = arena.generate(["Ask 1"], models={"app": saying(word)}, versions=versions)
        with folder.db.write() as connection:  # as a server does when it starts
            contestants.enrol(connection, arena._folder.config)
        return competing(folder), any(line.code == "answers_stored" for line in lines)

    assert after("old") == ([("app", "old")], True)
    assert after("new") == ([("app (v2)", "new")], True)
    assert after("old") == ([("app", "old")], False)
    assert after("old", app="3f2a") == ([("app (v3)", "old")], True)
    assert "Traceback" not in run("check", "--dir", folder.path).err


APP = """
SYSTEM, MESSAGES, calls, cache = "Be brief.", [{"role": "system"}], 0, {}
def helper(text, heat=0.5): return text in {"x", "y"} or helper
class Bot:
    def __init__(self): self.tone, self.count = "dry", 0
    def __call__(self, prompt, attributes):
        self.count += 1
        return self.tone + self.more()
    def more(self): return "more"
bot = Bot()
@lru_cache
def cached(): return "cached"
def app(prompt, attributes):
    global calls
    calls += 1
    cache[prompt] = SYSTEM, MESSAGES, helper(prompt), bot(prompt, {}), cached()
    return "answer"
"""


@pytest.mark.parametrize(
    "word", ["brief", "system", "0.5", '"y"', "dry", '"more"', '"cached"', "answer"]
)
def test_the_fingerprint_follows_edits_but_not_comments_or_state(word):
    def loaded(source):
        module = ModuleType("mine")
        module.lru_cache = lru_cache
        exec(source, vars(module))
        return partial(lambda *given: module.app(*given))

    function = loaded(APP)
    before = fingerprint(function)
    function("Ask", {})
    assert fingerprint(function) == before == fingerprint(loaded(f"# A comment\n{APP}"))
    assert fingerprint(loaded(APP.replace(word, word.upper().replace("5", "7")))) != before


def test_a_setting_counts_though_an_attribute_of_its_name_is_assigned():
    def with_temperature(temperature):
        def app(prompt, attributes):
            request = ModuleType("request")
            request.temperature = temperature

        return app

    assert fingerprint(with_temperature(0)) != fingerprint(with_temperature(1))


def test_without_models_the_endpoints_are_asked(folder):
    with FakeEndpoint() as server:
        server.script("small", says("Hello"))
        (folder.path / "arena.toml").write_text(f'[models.small]\nbase_url = "{server.url}"')
        with Arena(folder.path) as arena:
            arena.generate(["Ask 1"])
            with pytest.raises(ArenaError, match="has an endpoint"):
                arena.generate(models={"small": lambda prompt, attributes: "Mine"})
    assert competing(folder) == [("small", "Hello")]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"models": {"app": lambda prompt: prompt}}, "takes two arguments"),
        ({"models": {"app": "text"}}, "takes two arguments"),
        ({"models": {" ": max}}, "visible characters"),
        ({"models": {}}, "Give models as"),
        ({"models": max}, "Give models as"),
        ({"models": {"app": max}, "versions": {"ap": 1}}, "no function of that name"),
        ({"models": {"app": max}, "concurrency": 0}, "from 1 to 100"),
        ({"prompts": {"app": max}}, "functions as models="),
    ],
)
def test_a_mistake_is_refused_before_anything_is_stored(arena, folder, options, said):
    with pytest.raises(ArenaError, match=said):
        arena.generate(**{"prompts": PROMPTS} | options)
    with folder.db.read() as connection:
        assert not content.all_prompts(connection)


SCRIPT = """
import signal, sys, threading
from arena import Arena
signal.signal(signal.SIGINT, signal.default_int_handler)
asked = []
def app(prompt, attributes):
    asked.append(prompt)
    if len(asked) > 2:
        print("hanging", file=sys.stderr, flush=True)
        threading.Event().wait()
    return "Done"
Arena(sys.argv[1]).generate([f"Ask {n}" for n in range(6)], models={"app": app}, concurrency=1)
"""


def test_ctrl_c_keeps_what_is_done_and_a_second_leaves_a_function_that_hangs(folder):
    command = [sys.executable, "-c", SCRIPT, folder.path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as script:
        try:
            for expected in ("hanging", "Finishing"):
                assert script.stderr.readline().startswith(expected)
                script.send_signal(signal.SIGINT)
            assert script.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
        finally:
            script.kill()
    assert competing(folder) == [("app", "Done")] * 2
