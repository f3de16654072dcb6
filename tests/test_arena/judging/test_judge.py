import asyncio
import json
import re
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing

import pandas as pd
import pytest
from fastapi.testclient import TestClient

from arena import Arena
from arena.analysis.anonymity import attributes
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.planned_size import planned_size
from arena.analysis.query import select_votes
from arena.domain import Answer
from arena.folder import open_folder
from arena.judging.jobs import plan
from arena.judging.run import JudgingRun
from arena.llm.batch import GIVE_UP_AFTER
from arena.voting.pool import PoolVoting
from tests.criteria import criteria_arena
from tests.fake_endpoint import FakeEndpoint, fails, says
from tests.imports import import_responses
from tests.media import media_table
from tests.pools import pool, sql
from tests.refusals import refused
from tests.test_arena.generate.test_generate import wait_for


def sent(body, part):
    text = body["messages"][-1]["content"]
    return re.search(rf"BEGIN {part} (\w+)\n(.*)\nEND {part} \1", text, re.S)[2]


def higher_number(body):
    """So cat beats bee, and bee beats ant."""
    a, b = sent(body, "response A"), sent(body, "response B")
    return f"I read <b>{a}</b> first. [[{'A' if a > b else 'B'}]]"


FAIR = says(lambda body: [higher_number(body)], usage=(100, 10))


class Setup:
    """An arena whose judge is on a scripted server."""

    def __init__(self, folder, server, run):
        self.folder, self.path, self.server, self.run = folder, folder.path, server, run

    def configure(self, *behaviours, judge="", rest=""):
        self.server.script("big", *behaviours or [FAIR])
        own = f'[judges.big]\nbase_url = "{self.server.url}"\n{judge}'
        (self.path / "arena.toml").write_text(f"{rest}\n[calls]\nretries = 0\n{own}")

    def add(self, *models, prompts=2):
        import_responses(self.folder.db, pool(models or ("ant", "bee", "cat"), prompts))

    def judge(self, *flags):
        return self.run("judge", "--dir", self.path, "--yes", *flags)

    def votes(self):
        with closing(ArenaVotes(open_folder(self.path))) as source:
            return source.unselected().with_battle_ids().frame

    def people_vote(self, number):
        opened = open_folder(self.path)
        with closing(opened.db):
            voting = PoolVoting(opened)
            for _ in range(number):
                voting.vote("one", voting.show("one").token, Answer("model_a"))

    @property
    def calls(self):
        return len(self.server.requests)


@pytest.fixture
def arena(folder, run):
    with FakeEndpoint() as server:
        setup = Setup(folder, server, run)
        setup.configure()
        yield setup


def signed_in(opened, app):
    client = TestClient(app)
    client.get("/operator", params={"secret": opened.operator_secret()})
    return client


NO_GUARD = "[voting]\nclick_guard_seconds = 0\n"


def test_every_item_is_judged_in_both_orders_and_paid_for_once(arena):
    arena.add()
    arena.configure(judge="price = { input = 1000, output = 2000 }")
    unconfirmed = arena.run("judge", "--dir", arena.path)
    assert (unconfirmed.code, arena.calls) == (1, 0)
    assert re.search(r"6 items to judge.*12 calls.*Likely cost: \d.*--yes", unconfirmed.err, re.S)

    assert "6 votes from 12 answered calls (1,320 tokens, cost 1.4400)" in arena.judge().err
    shown = [(sent(one, "response A"), sent(one, "response B")) for one in arena.server.requests]
    assert len({*shown}) == 12
    assert {*shown} == {(b, a) for a, b in shown}
    votes = arena.votes()
    a, b = votes["model_a"].astype(str), votes["model_b"].astype(str)
    assert list(votes["winner"] == "model_a") == list(a > b)
    assert set(a > b) == {True, False}
    assert {*votes["llm_judge"]} == {"big"}
    assert {*votes["orders"]} == {"agree"}
    assert (arena.judge().code, arena.calls, len(arena.votes())) == (0, 12, 6)
    assert "LLM-judged, with votes by big" in arena.run("rank", arena.path).out


@pytest.mark.parametrize(
    ("verdicts", "orders"),
    [("A A", "first"), ("B B", "second"), ("A TIE", "mixed"), ("TIE TIE", "agree")],
)
def test_orders_that_disagree_are_a_counted_tie(arena, verdicts, orders):
    arena.add("ant", "bee", prompts=1)
    arena.configure(*(says(f"[[{one}]]") for one in verdicts.split()))
    assert ("1 tied, as" in arena.judge().err) == (orders != "agree")
    assert arena.votes()[["winner", "orders"]].to_numpy().tolist() == [["tie", orders]]


@pytest.mark.parametrize(
    "unreadable", [says("Both are fine."), says("[[A]], but", finish="length"), says("")]
)
def test_an_unreadable_reply_is_no_vote_and_is_asked_again_only_on_request(arena, unreadable):
    arena.add("ant", "bee", prompts=3)
    arena.configure(FAIR, unreadable, FAIR, judge="params = { max_tokens = 5 }")
    first = arena.judge("--limit=2", "--concurrency=1")
    assert first.code == 0
    assert "1 unreadable" in first.err
    assert "--retry-unreadable" in first.err
    assert (arena.calls, len(arena.votes())) == (4, 1)
    arena.configure(judge="params = { max_tokens = 500 }")
    assert "Not asked again" in arena.run("judge", "--dir", arena.path).err
    assert arena.judge("--retry-unreadable").code == 0
    assert (arena.calls, [*arena.votes()["llm_judge"]]) == (5, ["big"] * 2)


def test_two_responses_that_are_the_same_tie_and_cost_nothing(arena):
    import_responses(arena.folder.db, pool(("ant", "bee"), 2).assign(response=[*"xxyz"]))
    arena.configure(says("[[A]]"))
    done = arena.judge()
    assert (done.code, arena.calls, "2 calls, about" in done.err) == (0, 2, True)
    assert sorted(arena.votes()["orders"]) == ["agree", "first"]
    assert (arena.judge().code, arena.calls, len(arena.votes())) == (0, 2, 2)


def test_the_gate_passes_nothing_on_the_few_items_that_a_judge_could_read(arena):
    arena.add("ant", "bee", prompts=50)

    def on_easy_ones(body):
        return [higher_number(body) if sent(body, "prompt")[-2] in "01234" else "Hm."]

    arena.configure(says(on_easy_ones))
    arena.judge("--concurrency=1")
    done = arena.run("gate", arena.path, "--candidate=bee", "--baseline=ant", "--format=json")
    assert (done.code, json.loads(done.out)["obstacle"]) == (4, "items_unjudged")


def test_a_judge_that_is_never_readable_is_left_and_keeps_no_name(arena):
    arena.add(prompts=10)
    arena.configure(says("Hm."))
    assert (arena.judge("--concurrency=1").code, arena.calls) == (1, GIVE_UP_AFTER)
    arena.configure(judge='rubric = "End with a verdict."')
    arena.judge("--limit=1")
    assert [*arena.votes()["llm_judge"]] == ["big"]


def test_items_that_always_fail_hold_up_no_others(arena):
    arena.add("ant", "bee", prompts=GIVE_UP_AFTER + 2)
    too_long = set()

    async def behave(body, writer):
        if len(too_long) < GIVE_UP_AFTER:
            too_long.add(sent(body, "prompt"))
        await (fails(400, "too long") if sent(body, "prompt") in too_long else FAIR)(body, writer)

    arena.configure(behave)
    assert "too long" in arena.judge("--concurrency=1").err
    assert arena.votes().empty
    assert (arena.judge("--concurrency=1").code, len(arena.votes())) == (1, 2)


def test_an_imported_judge_cannot_pass_for_the_arenas_own(arena, tmp_path):
    arena.add("ant", "bee", prompts=1)
    arena.judge()
    file = tmp_path / "theirs.csv"
    votes = pd.DataFrame({"model_a": ["ant"], "model_b": "bee", "winner": "tie"})
    votes.to_csv(file, index=False)
    done = arena.run("import", file, "--llm-judge", "big", "--dir", arena.path)
    assert done.code == 1
    assert "'big' names a judge of this arena's own" in done.err
    with refused("judge_name_taken", judge="big-v2"):
        Arena(arena.path).add_votes(votes.assign(llm_judge="big-v2"))

    assert arena.run("import", file, "--llm-judge", "bigger", "--dir", arena.path).code == 0
    assert [*arena.votes()["llm_judge"]] == ["big", "bigger"]


def test_a_file_may_repeat_votes_from_before_their_judge_was_configured(arena):
    votes = pd.DataFrame({"model_a": "ant", "model_b": "bee", "winner": ["tie"] * 31})
    votes["llm_judge"] = ["big"] * 30 + [None]
    (arena.path / "arena.toml").write_text("")
    Arena(arena.path).add_votes(votes[:30])
    arena.configure()
    Arena(arena.path).add_votes(votes)
    assert [*arena.votes()["llm_judge"].isna()] == [False] * 30 + [True]


def test_no_version_of_a_judge_takes_the_name_of_one_imported_earlier(arena):
    arena.add("ant", "bee", prompts=1)
    imported = pd.DataFrame({"model_a": ["ant"], "model_b": "bee", "winner": "tie"})
    (arena.path / "arena.toml").write_text("")
    Arena(arena.path).add_votes(imported, llm_judge="big")
    for judge in ("", 'rubric = "Prefer short ones."'):
        arena.configure(judge=judge)
        arena.judge()
    assert sql(arena.folder, "SELECT name FROM judge ORDER BY 1") == [("big-v2",), ("big-v3",)]


def test_a_change_makes_a_new_judge_and_a_further_criterion_does_not(arena):
    arena.add("ant", "bee", prompts=1)
    imported = pd.DataFrame({"model_a": ["ant"], "model_b": "bee", "winner": "tie"})
    (arena.path / "arena.toml").write_text("")
    Arena(arena.path).add_votes(imported, llm_judge="big-v2")
    clear, right = (f'[criteria.{n}]\nquestion = "Which is {n}?"\n' for n in ("clear", "right"))
    for judge, rest, calls in [
        ("", clear, 2),
        ('rubric = "Prefer short ones."', clear, 4),
        ("", clear.replace("?", "er?"), 6),
        ("price = { input = 1 }", clear + right, 8),
    ]:
        arena.configure(judge=judge, rest=rest)
        assert (arena.judge().code, arena.calls) == (0, calls)
    assert arena.votes()[["llm_judge", "metric"]][1:].to_numpy().tolist() == [
        *(["big", "clear"], ["big-v3", "clear"], ["big-v4", "clear"], ["big", "right"])
    ]
    texts = [one["messages"][-1]["content"] for one in arena.server.requests]
    assert texts[2].startswith("Prefer short ones.")
    assert "Which is right?" in texts[7]


@pytest.mark.parametrize("way", ["here", "with texts", "without texts", "imported later"])
def test_peoples_items_come_first_and_are_the_judges_too(arena, way):
    arena.configure(rest=NO_GUARD)
    arena.add(prompts=2 if way == "imported later" else 30)
    theirs = pd.DataFrame({"prompt": ["Question 0?", "Question 1?"], "voter": "one"})
    theirs = theirs.assign(model_a="cat", model_b="ant", winner="tie")
    if way == "here":
        arena.people_vote(2)
    elif way == "with texts":
        for side, number in (("a", 2), ("b", 0)):
            theirs[f"response_{side}"] = [f"Answer {n} by number {number}" for n in (0, 1)]
    elif way == "imported later":
        arena.judge()
    if way != "here":
        Arena(arena.path).add_votes(theirs)
    arena.judge("--limit=2")
    votes = arena.votes()
    people = votes[votes["llm_judge"].isna()].dropna(subset="item")
    assert len(people.merge(votes.dropna(subset="llm_judge"), on=["item", "prompt"])) == 2


def test_a_limit_takes_a_sample_of_the_whole_pool_that_is_the_same_each_time(arena):
    arena.add("ant", "bee", "cat", "dog", prompts=100)
    opened = open_folder(arena.path)
    with closing(opened.db):
        few, many = (plan(opened, (), size).work[0].jobs for size in (10, 300))
    assert [*few] == [*many][:10]
    pairs = Counter(((a - 1) % 4, (b - 1) % 4) for a, b in (job.item for job in many))
    assert len(pairs) == 6
    assert 35 < min(pairs.values()) <= max(pairs.values()) < 65
    assert 120 < sum(job.item[0] <= 200 for job in many) < 180


def test_the_judge_sees_whole_conversations_and_shown_attributes_and_no_name(arena):
    models = ["zebra-9b", "claude-3-haiku", "old"]
    rows = pd.DataFrame({"model": models, "prompt": "Is zebra-9b good?", "prompt_turn_2": "Why?"})
    rows["response"] = ["Yes.", "Better than zebra-9b.", "zz-retired"]
    rows = rows.assign(response_turn_2="Because.", source="From claude-3-haiku.", note="zz-unshown")
    named = pd.DataFrame([{"model": models[1], "prompt": "Who?", "response": "I am Claude."}])
    for table in (rows, named, media_table(arena.path / "given", models=models[:2], prompts=1)):
        import_responses(arena.folder.db, table)
    rest = '[voting]\nshow = ["source"]\n[models.old]\nretired = true'
    arena.configure(judge='model = "claude-opus"', rest=rest)
    arena.server.script("claude-opus", says("[[TIE]]"))
    said = arena.judge().err
    for words in ("maker: 1 response", "set aside: 1 response", "text only: 2 responses"):
        assert words in said
    assert "shares a maker with 'claude-3-haiku'." in said
    body, _ = arena.server.requests
    assert (sent(body, "source"), sent(body, "response B, turn 2")) == (
        "From [hidden].",
        "Because.",
    )
    assert not re.search("zebra|claude|zz-", json.dumps(body["messages"]), re.I)


def test_peoples_results_on_criteria_are_the_same_after_a_judge_has_voted(arena):
    criteria_arena(arena.folder, voters=2)
    arena.configure(rest=(arena.path / "arena.toml").read_text())
    with Arena(arena.path) as opened:
        before = opened.votes()
        arena.judge()
        pd.testing.assert_frame_equal(
            opened.votes()[before.columns], before, check_categorical=False
        )
    votes = arena.votes()
    theirs = votes[votes["llm_judge"].isna()][["item", "metric"]].drop_duplicates()
    assert len(theirs.merge(votes.dropna(subset="llm_judge"))) == len(theirs) == arena.calls / 2


def test_what_the_orders_gave_is_no_attribute_to_group_by(arena):
    arena.add()
    arena.configure(*[says("[[A]]")] * 6, FAIR)
    arena.judge("--concurrency=1")
    assert arena.votes()["orders"].nunique() == 2
    assert "orders" not in attributes(arena.votes())


@pytest.mark.usefixtures("no_voting_page")
def test_a_judges_votes_are_no_part_of_the_study(arena):
    arena.configure(rest=f"{NO_GUARD}[study]\nplanned_votes = 4\nvotes_per_item = 2\nquota = 2")
    arena.add()
    arena.judge()
    with Arena(arena.path) as opened:
        operator = signed_in(opened, opened.app())
        assert "0 of 4 planned votes" in operator.get("/operator").text
        assert "Answer" not in operator.get("/operator?view=battles").text
    with closing(ArenaVotes(open_folder(arena.path))) as source:
        assert planned_size(select_votes(source)) == (None, [])
    arena.people_vote(2)
    assert "2 of 8 votes counted" in arena.run("rank", arena.path).out
    assert sql(arena.folder, "SELECT count(*) FROM call") == [(0,)]
    source = sql(arena.folder, "SELECT name FROM source WHERE kind != 'judge'")[0][0]
    arena.run("exclude", "source", source, "--reason", "wrong", "--dir", arena.path)
    assert arena.votes().empty


def test_reasons_are_exported_and_withheld_with_their_texts(arena, tmp_path):
    responses = pool(("ant", "bee"), 2)
    import_responses(arena.folder.db, responses.assign(held_out=[True, True, False, False]))
    assert "held-out text, in 1 item" in arena.judge().err
    arena.run("export", "battles", tmp_path / "out.json", "--dir", arena.path)
    text = (tmp_path / "out.json").read_text()
    (row,) = (row for row in json.loads(text) if row["judge_reasoning"])
    assert row["response_a"] in row["judge_reasoning"]
    assert "Answer 0" not in text
    assert row["response_b"] in row["judge_reasoning_swapped"]
    arena.run("export", "votes", tmp_path / "votes.csv", "--dir", arena.path)
    arena.run("import", tmp_path / "votes.csv", "--dir", arena.path)
    assert len(arena.votes()) == 2
    arena.run("export", "database", tmp_path / "copy.db", "--dir", arena.path)
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        assert copy.execute("SELECT count(*) FROM judgereply").fetchone() == (4,)


@pytest.mark.usefixtures("no_voting_page")
def test_reasons_are_text_beside_the_battle_for_those_who_may_read_it(arena):
    arena.configure(rest=f"{NO_GUARD}[study]\nshow_battles = true")
    arena.add("ant", "bee", prompts=1)
    arena.judge()
    reasons = [f"I read &lt;b&gt;Answer 0 by number {n}&lt;/b&gt; first." for n in (0, 1)]
    with Arena(arena.path) as opened:
        page = TestClient(opened.app()).get("/battles?id=1").text
    assert re.search(f"<bdi>ant</bdi> as A[^[]*{reasons[0]}", page)
    assert reasons[1] in page
    arena.people_vote(1)
    with Arena(arena.path) as opened:
        app = opened.app()
        assert reasons[0] in signed_in(opened, app).get("/battles?id=2").text
        listing = signed_in(opened, app).get("/battles?judge=big").text
        assert reasons[0] in listing
        assert '<option value="big" selected>' in listing
        pages = (TestClient(app).get(f"/battles?{one}") for one in ("id=1", "id=2", "judge=big"))
        assert not any("I read" in page.text for page in pages)


def test_a_killed_run_is_resumed_for_what_it_had_not_stored_and_keeps_out_a_second(arena):
    arena.add("ant", "bee")
    release = threading.Event()

    async def held(body, writer):
        while not release.is_set():
            await asyncio.sleep(0.01)

    arena.configure(FAIR, FAIR, FAIR, held)
    command = ["-m", "arena", "judge", "--yes", "--concurrency=1", "--dir", arena.path]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as child:
        try:
            wait_for(lambda: arena.calls == 4)
            assert "Another `arena judge` is running" in arena.judge().err
        finally:
            child.kill()
            release.set()
    arena.configure()
    assert (arena.judge().code, arena.calls, len(arena.votes())) == (0, 5, 2)


def test_two_runs_that_share_only_the_database_double_no_vote(arena):
    arena.add()
    opened = open_folder(arena.path)

    async def both():
        runs = [JudgingRun(opened, one, id, id) for one in [plan(opened, (), 9) for _ in "12"]]
        await asyncio.gather(*(one.finish(3) for one in runs))

    with closing(opened.db):
        asyncio.run(both())
    assert len(arena.votes()) == arena.votes()["item"].nunique() == 6


@pytest.mark.parametrize(
    ("judge", "flags", "words"),
    [
        ("retired = true", (), "no judge to ask"),
        ("", ("--judge=bgi",), "Choose from 'big'"),
        ('api_key_env = "ZZ_UNSET"', (), "ZZ_UNSET"),
        ('rubric = "Use {{source}}."', (), "no template"),
        ('rubrik = "Be fair."', (), "Did you mean 'rubric'?"),
        ("[judges.all]\nretired = true", (), "another name"),
        ("[judges.other]", (), "give it a base_url"),
        ("", (), "nothing to judge"),
    ],
)
def test_a_mistake_is_refused_before_any_call(arena, judge, flags, words):
    arena.configure(judge=judge)
    result = arena.judge(*flags)
    assert (result.code, arena.calls) == (1, 0)
    assert words in result.err


@pytest.mark.parametrize(
    ("behaviour", "words"),
    [
        (says("[[B]]"), "judged a short pair rightly"),
        (says("[[A]]"), "did not prefer"),
        (says("Paris, surely."), "ended 'Paris, surely.'"),
        (fails(401, "no"), "'big' gave no answer"),
    ],
)
def test_check_tries_each_judge(arena, behaviour, words):
    arena.configure(behaviour)
    result = arena.run("check", "--dir", arena.path)
    assert words in " ".join((result.out + result.err).split())


def test_a_judges_votes_are_checked_against_peoples_and_can_assist_them(arena):
    arena.add("ant", "bee", prompts=40)
    arena.configure(says(lambda _: ["[[A]]"]), rest=NO_GUARD)
    arena.people_vote(32)
    arena.judge()
    found = json.loads(arena.run("agreement", arena.path, "--format", "json").out)
    assert (found["biases"][1]["first"], found["biases"][1]["flipped"]) == (1, 1)
    assert "checked on 32 items" in arena.run("rank", arena.path, "--assist", "big").err


def test_a_judges_name_means_it_as_now_configured(arena):
    def gate(*flags):
        pair = "--candidate=bee", "--baseline=ant", "--format=json"
        done = arena.run("gate", arena.path, *pair, *flags)
        found = json.loads(done.out or "{}")
        return done.code, found.get("obstacle") or found.get("llm_judge") or done.err

    def lower_number(body):
        return [f"[[{'A' if '[[B]]' in higher_number(body) else 'B'}]]"]

    arena.add("ant", "bee", prompts=32)
    arena.configure()
    arena.judge()
    assert gate() == gate("--judges=big-v1") == (0, "big")
    arena.configure(says(lower_number), judge='rubric = "Prefer low numbers."', rest=NO_GUARD)
    assert gate() == (4, "judge_changed")
    assert "as it is now configured" in gate("--judges=big")[1]
    arena.judge()
    assert gate() == gate("--judges=big") == (3, "big-v2")
    assert gate("--judges=big-v1") == (0, "big-v1")
    assert {*Arena(arena.path).votes()["llm_judge"]} == {"big-v2"}
    arena.people_vote(32)
    assert "big-v2" in arena.run("rank", arena.path, "--assist=big").err
