import re
from html import unescape
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from arena import Arena
from arena.analysis.source import open_source
from arena.domain import Answer, Feedback
from arena.folder import open_folder
from arena.voting.pool import PoolVoting
from arena.web.app import create_app

MODELS = ("ant", "bee", "cat")
HOSTILE = "<script>alert(1)</script>"
SETTINGS = """[voting]
click_guard_seconds = 0
[guards]
analyses_per_minute = 100000
[feedback]
reasons = ["clearer"]
[study]
"""


def response(model, prompt):
    return f"**Reply** {MODELS.index(model)} to topic-{prompt}. {HOSTILE}"


def votes_with_texts(size=240):
    """Prompt 0 is held out, 1 was typed, and on prompt 2 ant always loses."""
    rng, rows = np.random.default_rng(0), []
    for number in range(size):
        a, b = map(str, rng.choice(MODELS, 2, replace=False))
        prompt, voter = number % 7, number % 12
        winner = rng.choice(["model_a", "model_b", "tie", "both_bad"], p=[0.4, 0.4, 0.1, 0.1])
        if prompt == 2 and "ant" in (a, b):
            winner = "model_b" if a == "ant" else "model_a"
        rows.append(
            {
                "model_a": a,
                "model_b": b,
                "winner": winner,
                "voter": f"zz-person{voter}",
                "team": "zz-rare" if voter == 0 else ("north", "south")[voter % 2],
                "prompt_id": f"q{prompt}",
                "prompt_text": f"Tell me of topic-{prompt}, Émile.",
                "response_a": response(a, prompt),
                "response_b": response(b, prompt),
                "category": ("code", "maths")[prompt % 2],
                "held_out": prompt == 0,
                "mode": "live" if prompt == 1 else "pool",
                "comment": f"zz-comment {number}",
            }
        )
    return pd.DataFrame(rows)


def build(path, *, show_battles):
    (path / "arena.toml").write_text(f"{SETTINGS}show_battles = {str(show_battles).lower()}\n")
    arena = Arena(path)
    arena.add_votes(votes_with_texts())
    arena.add_responses(
        pd.DataFrame(
            {"prompt": f"Pool question {n}?", "model": model, "response": f"Pooled {n} {k}"}
            for n in range(2)
            for k, model in enumerate(MODELS[:2])
        )
    )
    folder = open_folder(path)
    voting = PoolVoting(folder)
    said = Feedback(("clearer",), f"zz-typed {HOSTILE}")
    shown = voting.show("browser")
    voting.vote("browser", shown.token, Answer("model_a", said))
    waiting = voting.show("browser").exchanges[0].prompt
    folder.db.close()
    app = arena.app()
    operator = TestClient(app)
    operator.get("/operator", params={"secret": arena.operator_secret()})
    return SimpleNamespace(arena=arena, operator=operator, reader=TestClient(app), open=waiting)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    site = build(tmp_path_factory.mktemp("shown"), show_battles=True)
    with site.arena:
        yield site


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "votes.csv"
    votes_with_texts().to_csv(path, index=False)
    source = open_source(path)
    guards = source.config.guards.model_copy(update={"analyses_per_minute": 100_000})
    source.config = source.config.model_copy(update={"guards": guards})
    return TestClient(create_app(source))


@pytest.fixture(params=["arena", "file"])
def reader(request, shown, served):
    return shown.reader if request.param == "arena" else served


def found(client, address):
    page = client.get(address)
    assert page.status_code == 200, page.text
    return int(re.search(r'id="found">(.*?)<', page.text)[1].replace(",", "").replace("No", "0"))


def everything(client, address):
    """All the pages of a list."""
    return "".join(client.get(f"{address}&page={n}").text for n in range(1, 26))


@pytest.mark.usefixtures("no_voting_page")
def test_battles_are_the_operators_unless_they_are_shown(tmp_path):
    site = build(tmp_path, show_battles=False)
    with site.arena:
        for address in ("/battles", "/battles?id=3", "/prompts", "/prompts?id=q2"):
            refused = site.reader.get(address)
            assert refused.status_code == 403
            assert "topic" not in refused.text
            assert "topic-" in site.operator.get(address).text
        for address in ("/leaderboard", "/head-to-head", "/heat-maps", "/groups", "/audit"):
            assert 'href="battles' in site.operator.get(address).text
            assert 'href="battles' not in site.reader.get(address).text


@pytest.mark.parametrize("filters", ["", "is.team=north", "is.category=code&style=on"])
@pytest.mark.parametrize("tab", ["leaderboard", "head-to-head", "heat-maps"])
def test_a_count_leads_to_as_many_battles(reader, tab, filters):
    page = reader.get(f"/{tab}?{filters}").text
    counts = re.findall(r'<a href="(battles\?[^"]+)"[^>]*>([\d,]+)</a>', page)
    assert len(counts) >= 3
    for address, count in counts:
        assert found(reader, unescape(address)) == int(count)


def test_readers_get_no_held_out_or_typed_text_and_nothing_of_voters(reader):
    pages = everything(reader, "/battles?")
    assert "<strong>Reply</strong>" in pages
    assert "is held out" in pages
    assert "A voter typed" in pages
    for secret in ("topic-0", "topic-1", "q0", "q1", "zz-", "Voter v", HOSTILE):
        assert secret not in pages


@pytest.mark.parametrize(
    "query",
    ["text=topic-0", "text=topic-1", "text=zz-", "prompt=q0", "prompt=q1", "reason=clearer"],
)
def test_readers_cannot_find_what_they_may_not_read(shown, reader, query):
    assert found(reader, f"/battles?{query}") == 0
    assert found(shown.operator, f"/battles?{query}") > 0


@pytest.mark.parametrize(
    "address", ["battles?id=1", "battles?id=2", "prompts?id=q0", "prompts?id=q1"]
)
def test_an_id_gives_readers_no_hidden_text(shown, reader, address):
    assert "topic-" not in reader.get(address).text
    assert "topic-" in shown.operator.get(address).text


def test_an_open_battle_is_shown_to_nobody(shown):
    assert found(shown.operator, "/battles?text=Pool question") == 1
    assert found(shown.operator, f"/battles?text={shown.open}") == 0
    assert shown.operator.get("/battles?id=242").status_code == 400


def test_the_operator_reads_reasons_and_comments_as_text(shown):
    page = shown.operator.get("/battles?reason=clearer").text
    assert "zz-typed &lt;script&gt;" in page
    assert "Pooled" in page


@pytest.mark.parametrize("query", ["is.team=zz-rare", "is.voter=zz-person1"])
def test_filters_cannot_single_out_a_voter(reader, query):
    page = reader.get(f"/battles?{query}")
    assert page.status_code == 400
    assert "topic-" not in page.text


@pytest.mark.parametrize("team", ["north", "south", "zz-rare"])
def test_a_battles_own_page_says_nothing_of_whether_a_filter_holds_it(reader, team):
    page = reader.get(f"/battles?id=3&is.team={team}")
    assert page.status_code == 200
    assert "topic-2" in page.text


def test_a_list_by_voters_attributes_leaves_readers_no_voter_over(reader):
    assert "battles?id=" in reader.get("/battles?is.team=south").text
    north = reader.get("/battles?is.team=north").text  # or the rest would be the rare team's
    assert "counted but not listed" in north
    assert "arena-battle-facts" not in north


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("opponent=ant&outcome=won", "against ant ended in a loss for ant."),
        ("model=bee&opponent=ant&outcome=won", "of bee against ant ended in a win for bee."),
        ("outcome=lost&is.category=code", "had a winner, where category is code."),
        ("text=of+%22Tell+me%22", "with “of” and “Tell me”."),
    ],
)
def test_the_headline_says_what_was_asked(served, query, words):
    assert words in re.sub("</?bdi>", "", served.get(f"/battles?{query}").text)


def test_a_win_with_no_model_is_any_battle_with_a_winner(served):
    decisive = votes_with_texts()["winner"].str.startswith("model").sum()
    assert [found(served, f"/battles?outcome={one}") for one in ("won", "lost")] == [decisive] * 2


@pytest.mark.parametrize(
    ("text", "prompts"), [("TOPIC-3", [3]), ("éMILE", range(2, 7)), ("topic_3", []), ("%", [])]
)
def test_a_search_ignores_case_and_has_no_wildcards(reader, text, prompts):
    expected = sum(number % 7 in prompts for number in range(240))
    assert found(reader, f"/battles?text={text.replace('%', '%25')}") == expected


@pytest.mark.parametrize(
    "query",
    [
        *("model=dog", "outcome=up", "page=x", "id=-1"),
        *(f"text={text}" for text in ("%00", "x" * 201, "+".join("abcdefghijk"))),
    ],
)
def test_a_bad_address_says_why_and_offers_a_way_back(reader, query):
    page = reader.get(f"/battles?{query}")
    assert page.status_code == 400
    assert 'href="battles">Back' in page.text


def test_a_models_worst_prompt_comes_first_with_every_answer_and_record(reader):
    listed = re.findall(r'href="(prompts\?id=[^"]+)"', reader.get("/prompts?model=ant").text)
    assert "id=q2" in listed[0]
    assert sorted(re.findall("id=q(.)", " ".join(listed))) == list("23456")
    page = reader.get(unescape(listed[0])).text
    assert all(f"</strong> {n} to topic-2" in page for n in range(3))
    counts = re.findall(r'<a href="(battles\?[^"]+)">[A-Z][a-z ]+ (\d+)</a>', page)
    assert sum(int(count) for _, count in counts) == 2 * found(reader, "/battles?prompt=q2")
    assert all(found(reader, unescape(address)) == int(count) for address, count in counts)


def test_the_operators_tab_links_to_the_votes_that_count(shown):
    assert 'href="battles?id=241"' in shown.operator.get("/operator?view=battles").text


def test_votes_without_texts_are_listed_as_such(tmp_path):
    votes_with_texts(5)[["model_a", "model_b", "winner"]].to_csv(tmp_path / "v.csv", index=False)
    client = TestClient(create_app(open_source(tmp_path / "v.csv")))
    assert client.get("/battles").text.count("came without the responses") == 5
    assert client.get("/prompts").status_code == 200
