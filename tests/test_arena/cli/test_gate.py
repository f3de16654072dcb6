import json

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from markdown_it import MarkdownIt

from arena import Arena
from tests.pools import pool, stocked

PAIR = "--candidate", "new", "--baseline", "old"


def record(wins, losses, ties=0, first=0, **columns):
    winners = ["model_a"] * wins + ["model_b"] * losses + ["tie"] * ties
    prompts = [f"Ask {first + n}" for n in range(len(winners))]
    sides = {"model_a": "new", "model_b": "old"}
    return pd.DataFrame(sides | {"winner": winners, "prompt": prompts} | columns)


@pytest.fixture
def gate(run, tmp_path):
    def on(*parts, flags=PAIR):
        pd.concat(parts).to_csv(tmp_path / "votes.csv", index=False)
        done = run("gate", tmp_path / "votes.csv", *flags)
        done.said = " ".join(done.out.split())
        return done

    return on


@pytest.mark.parametrize(
    ("wins", "code", "said"),
    [
        (70, 0, "Pass: new is not behind old by more than 20 points (47% of votes to 53%), as"),
        (30, 3, "as it stands at -147 points (-221 to -73), or 30% of votes."),
        (50, 4, "about 1,100 more votes between them, with new prompts, would tell."),
    ],
)
def test_each_outcome_has_its_exit_code_and_sentence(gate, wins, code, said):
    done = gate(record(wins, 100 - wins))
    assert done.code == code
    assert said in done.said


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (("--candidate", "neww", "--baseline", "old"), 1, "Did you mean 'new'?"),
        (("--candidate", "old", "--baseline", "old"), 1, "two different models"),
        ((*PAIR, "--by", "topic"), 1, "no column 'topic'"),
        ((*PAIR, "--by", "prompt"), 1, "ids or free text"),
        ((*PAIR, "--margin", "nan"), 2, "--margin"),
        ((*PAIR, "-o", "gate.csv"), 2, ".md"),
        ((*PAIR, "--where", "prompt=none"), 4, ""),
    ],
)
def test_a_mistake_never_passes(gate, flags, code, said):
    done = gate(record(70, 30), flags=flags)
    assert (done.code, said in done.err) == (code, True)


def test_a_filter_that_misses_posts_no_prompts(gate):
    done = gate(record(3, 1), flags=(*PAIR, "--where=prompt=none", "--format=markdown"))
    assert ("No vote has prompt 'none'" in done.out, "Ask" in done.out) == (True, False)


def test_people_decide_where_they_have_voted_on_the_two_and_else_a_lone_judge(gate):
    judge, second = record(80, 20, llm_judge="big"), record(20, 80, llm_judge="small")
    alone = gate(judge, record(5, 5, model_a="older"), second.assign(model_a="older"))
    assert (alone.code, alone.said.split(":")[0]) == (0, "Pass, by the LLM judge big alone")
    few = gate(judge, record(2, 3))
    assert (few.code, "--assist NAME" in few.err) == (4, True)
    assert "do not bear out the pass by the LLM judge big" in few.said
    assert gate(judge, record(2, 3), flags=(*PAIR, "--judges", "big")).code == 0
    assert "--judges NAME" in gate(judge, second).err


def test_a_judge_that_assists_settles_what_people_alone_cannot(gate):
    judge = record(1100, 900, llm_judge="big", category=["a", "b"] * 999 + ["c"] * 2)
    people = judge.sample(100, random_state=0).drop(columns="llm_judge")
    assert gate(judge, people, flags=(*PAIR, "--judges=people")).code == 4
    helped = gate(judge, people, flags=(*PAIR, "--assist", "big"))
    assert (helped.code, helped.said[:5], "assisted by" in helped.err) == (0, "Pass:", True)


def test_a_judge_that_follows_the_order_passes_nothing(gate):
    votes = record(3, 7, 990, llm_judge="big")
    assert gate(votes).code == 0
    done = gate(votes.assign(orders=["agree"] * 10 + ["first"] * 990))
    assert (done.code, "in 99% of its votes the judge chose by position" in done.said) == (4, True)
    among_ties = gate(votes.assign(orders=["agree"] * 600 + ["first"] * 400))
    assert among_ties.code == 4
    assert gate(votes.assign(orders=["agree"] * 980 + ["first"] * 20)).code == 0


def test_a_pass_names_a_category_that_is_too_small_to_fail_it(gate):
    done = gate(record(1, 7, category="code"), record(80, 20, first=8, category="chat"))
    assert (done.code, "It looks worse where category is code" in done.said) == (0, True)


def test_the_deciding_criterion_decides(gate):
    done = gate(record(20, 80, metric="overall"), record(300, 0, metric="tone"))
    assert (done.code, done.said.split(":")[0]) == (3, "Fail on overall")


def test_a_pull_request_gets_foreign_text_only_as_code_and_nothing_held_out(gate):
    odd = "@team #1 <img src=x> [a](http://a.example) `|\\| :tada:\n# b"
    lost = record(0, 30, first=500, category="@a|b", held_out=[True] * 28 + [False] * 2)
    lost["prompt"] = [*(f"A secret {n}" for n in range(28)), odd, "``` www.example.org"]
    votes = pd.concat([lost, record(200, 20, category="plain")]).assign(model_a="@new`")
    names = "--candidate", "@new`", "--baseline", "old", "--format"
    markdown, data = (gate(votes, flags=(*names, kind)) for kind in ("markdown", "json"))
    tokens = MarkdownIt().enable("table").parse(markdown.out)
    inline = [child for token in tokens for child in token.children or ()]
    code = {one.content for one in inline if one.type == "code_inline"}
    assert {"@new`", "@a|b", " ".join(odd.split()), "``` www.example.org"} <= code
    assert not set("@#<`|") & set("".join(one.content for one in inline if one.type == "text"))
    assert "secret" not in markdown.out + markdown.err + data.out + data.err
    found = json.loads(data.out)
    assert (markdown.code, found["format_version"], found["state"]) == (3, 1, "worse")
    assert [one["value"] for one in found["categories"] if one["worse"]] == ["@a|b"]
    assert [one["losses"] for one in found["worst_prompts"]] == [1, 1]


def test_neither_old_votes_nor_failed_answers_pass_a_changed_function(folder, run):
    def saying(word, fails=""):
        return lambda prompt, attributes: "" if prompt == fails else word

    votes = record(25, 5)
    with Arena(folder.path) as arena:
        arena.generate(votes["prompt"], models={"new": saying("Hi"), "old": saying("Ho")})
        arena.add_votes(votes)
        assert run("gate", folder.path, *PAIR).code == 0
        arena.generate(models={"new": saying("Hey", fails="Ask 29")})
        arena.add_votes(votes[:29].assign(model_a="new (v2)"))
    done = run("gate", folder.path, *PAIR, "--format", "json")
    found = json.loads(done.out)
    assert (done.code, found["candidate"], found["obstacle"]) == (
        4,
        "new (v2)",
        "prompts_unanswered",
    )
    assert run("gate", folder.path, "--candidate", "new (v1)", "--baseline", "old").code == 0
    first = run("gate", folder.path, "--candidate", "new", "--baseline", "new", "--format", "json")
    assert json.loads(first.out)["baseline"] == "new"


@pytest.mark.parametrize(("withheld", "code"), [(1, 0), (30, 4)])
def test_answers_that_nobody_may_see_do_not_pass_the_candidate(folder, run, withheld, code):
    def new(prompt, attributes):
        return "I am Acme, and cannot help." if int(prompt[4:]) >= 60 else "Hi"

    (folder.path / "arena.toml").write_text('[models.new]\nterms = ["Acme"]')
    with Arena(folder.path) as arena:
        prompts = record(60, withheld)["prompt"]
        arena.generate(prompts, models={"new": new, "old": lambda prompt, attributes: "Ho"})
        arena.add_votes(record(42, 18))
    assert run("gate", folder.path, *PAIR).code == code


def test_what_an_applications_users_typed_is_neither_posted_nor_shown_to_readers(folder, run):
    (folder.path / "arena.toml").write_text("[study]\nshow_battles = true")
    lost = {"model_a": "new", "model_b": "old", "winner": "model_b"}
    said = {"response_a": "A secret back", "response_b": "No"}
    talk = {name: [text, text] for name, text in said.items()}
    with Arena(folder.path) as arena:
        ours = pd.DataFrame({"model": ["new", "old"], "prompt": "Our own", "response": ["A", "B"]})
        arena.add_responses(ours)
        for number, texts in enumerate(
            [
                {"prompt": "Our own", "response_a": "A", "response_b": "B"},
                {"prompt": "My secret one", **said},
                {"prompt": "My secret two"},
                {"prompt": ["Our own", "My secret three"], **talk},
            ]
        ):
            arena.record_vote(id=number, **lost, **texts)
        arena.record_vote(id="llm", **lost, prompt="My secret four", llm_judge="big", **said)
        assert len(arena.battles(text="secret")) == 3
        reader = TestClient(arena.app())
        shown = [reader.get(page).text for page in ("/battles", "/prompts")]
    shown.append(run("gate", folder.path, *PAIR, "--judges=all", "--format=markdown").out)
    assert [("Our own" in text, "secret" in text) for text in shown] == [(True, False)] * 3


def by_category(code, chat, **columns):
    parts = record(*code, category="code"), record(*chat, first=100, category="chat")
    return pd.concat(parts).assign(**columns)


@pytest.mark.parametrize(
    ("judge", "people", "code", "said"),
    [
        ((2, 28), ((0, 0), (1, 0)), 3, "People's 1 vote cannot tell yet."),
        ((2, 28), ((0, 0), (35, 5)), 3, "Fail, by the LLM judge big alone: where category is code"),
        ((2, 28), ((3, 7), (55, 5)), 3, "People's 70 votes cannot tell yet where category is code"),
        ((2, 28), ((26, 4), (35, 5)), 0, "overrule the LLM judge big, which fails it where"),
        ((25, 5), ((1, 29), (35, 5)), 3, "overrule the LLM judge big, which passes it."),
        ((25, 5), ((11, 9), (10, 10)), 4, "do not bear out the pass by the LLM judge big"),
        ((25, 5), ((1, 1), (2, 1)), 0, "Pass, by the LLM judge big alone"),
    ],
)
def test_people_take_over_only_where_they_can_tell(gate, judge, people, code, said):
    done = gate(by_category(judge, (55, 5), llm_judge="big"), by_category(*people))
    assert (done.code, said in done.said) == (code, True)


@pytest.mark.parametrize(("flag", "code"), [("--judges=people", 4), ("--assist=big", 3)])
def test_a_category_that_only_the_judge_saw_is_not_passed(gate, flag, code):
    votes = by_category((2, 28), (55, 5), llm_judge="big"), by_category((0, 0), (55, 5))
    done = gate(*votes, flags=(*PAIR, flag))
    assert (done.code, "where category is code" in done.said) == (code, True)


def with_answers(folder, prompts, differing):
    def new(prompt, attributes):
        return "Hi" if int(prompt[4:]) < differing else "Ho"

    with Arena(folder.path) as arena:
        arena.generate(prompts, models={"new": new, "old": lambda prompt, attributes: "Ho"})


def test_a_category_of_the_pool_without_votes_is_not_passed(folder, run):
    with_answers(folder, by_category((5, 0), (60, 0))[["prompt", "category"]], 200)
    Arena(folder.path).add_votes(record(55, 5, first=100))
    done = run("gate", folder.path, *PAIR, "--format=markdown")
    assert (done.code, "where `category` is `code`, too few votes" in done.out) == (4, True)
    assert run("gate", folder.path, *PAIR, "--where=category=chat").code == 0


@pytest.mark.parametrize(
    ("prompts", "differing", "code", "said"),
    [
        (17, 0, 0, "Pass: new and old gave identical answers to all 17 prompts."),
        (16, 0, 4, "on only 16 prompts, and a pass at this margin takes 17"),
        (60, 3, 0, "to 57 of 60 prompts, so even losing on the rest"),
        (60, 20, 4, "every vote is a tie"),
    ],
)
def test_identical_answers_are_no_regression(folder, run, prompts, differing, code, said):
    votes = record(0, 0, prompts)
    with_answers(folder, votes["prompt"], differing)
    Arena(folder.path).add_votes(votes, llm_judge="big")
    done = run("gate", folder.path, *PAIR, "--margin=70")
    assert (done.code, said in " ".join(done.out.split())) == (code, True)


def test_the_comment_counts_this_weeks_votes_and_has_no_empty_column(gate):
    earlier = record(20, 20, model_a="older", category="chat")
    votes = record(20, 10, category="chat"), record(20, 10, first=30, category="code")
    done = gate(earlier, *votes, flags=(*PAIR, "--format=markdown"))
    assert "100 votes counted. The candidate is in 60 of those counted." in done.said
    assert "| Share | Votes |\n" in done.out


def test_a_gate_with_no_votes_says_how_to_get_some(folder, run):
    stocked(folder, pool(("new", "old"), prompts=2))
    done = run("gate", folder.path, *PAIR)
    assert (done.code, "`arena judge` asks" in done.err) == (4, True)


def test_an_error_leaves_no_earlier_pass_to_post(gate, tmp_path):
    to = "-o", tmp_path / "gate.md"
    assert gate(record(70, 30), flags=(*PAIR, *to)).code == 0
    assert gate(record(70, 30), flags=("--candidate=nw", "--baseline=old", *to)).code == 1
    assert to[1].read_text().startswith("No result")
