import json
import re
from html import unescape
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from arena import Arena
from arena.admin import demo
from arena.analysis.query import VoteQuery
from arena.analysis.report import make_report
from arena.analysis.source import open_source
from arena.cli import app
from arena.render.report.page import report_html
from arena.web.app import create_app
from ratings import find_groups

WEAK = "a&b <i>"
PAGE = "/models?name=a%26b+%3Ci%3E"


def answer(model, prompt):
    refuses = model == WEAK and prompt % 3 == 0
    return "Sorry, I can't help." if refuses else f"<script>On</script> topic-{prompt}."


def weak_at_code(size=900):
    """The weak model nearly always loses at code. Prompts 0 and 3 are held out."""
    rng, rows = np.random.default_rng(0), []
    for number in range(size):
        a, b = map(str, rng.choice([WEAK, "bee", "cat", "dog"], 2, replace=False))
        prompt, voter = number % 48, int(rng.integers(20))
        winner = rng.choice(["model_a", "model_b"])
        if prompt % 3 == 0 and WEAK in (a, b) and (prompt < 4 or rng.random() < 0.9):
            winner = "model_b" if a == WEAK else "model_a"
        rows.append(
            {
                "model_a": a,
                "model_b": b,
                "winner": winner,
                "voter": f"zz-person{voter}",
                "age": 20 + voter,
                "team": "zz-rare" if voter < 2 else ("north", "south")[voter % 2],
                "prompt_id": f"q{prompt}",
                "prompt_text": f"Tell me of topic-{prompt}.",
                "response_a": answer(a, prompt),
                "response_b": answer(b, prompt),
                "category": ("code", "maths", "prose")[prompt % 3],
                "held_out": prompt in (0, 3),
            }
        )
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "votes.csv"
    weak_at_code().to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    path = tmp_path_factory.mktemp("closed")
    (path / "arena.toml").write_text("[guards]\nanalyses_per_minute = 100000\n")
    with Arena(path) as arena:
        arena.add_votes(weak_at_code())
        site = arena.app()
        operator = TestClient(site)
        operator.get("/operator", params={"secret": arena.operator_secret()})
        yield SimpleNamespace(operator=operator, reader=TestClient(site))


@pytest.fixture(scope="module")
def served(file):
    source = open_source(file)
    guards = source.config.guards.model_copy(update={"analyses_per_minute": 100_000})
    source.config = source.config.model_copy(update={"guards": guards})
    return TestClient(create_app(source))


@pytest.fixture(params=["arena", "file"])
def client(request, closed, served):
    return closed.operator if request.param == "arena" else served


def test_the_board_and_the_list_lead_to_a_models_page(client):
    for address in ("/leaderboard", "/models"):
        assert f'href="{PAGE[1:]}"' in client.get(address).text
    assert "Weaker where category is code." in client.get("/models").text
    page = client.get(PAGE).text
    assert f"{WEAK} is weaker than its rating where category is code" in unescape(page)
    assert "are refusals more often" in page
    assert page.count('class="arena-example"') == 4
    assert "<script>" not in page
    assert "<i>" not in page


def test_a_voter_reaches_none_of_it(closed):
    assert "models?" not in closed.reader.get("/leaderboard").text
    assert [closed.reader.get(address).status_code for address in ("/models", PAGE)] == [403] * 2


def test_each_slice_leads_to_just_its_battles(client):
    rows = re.findall(
        r'scope="row"><a href="(battles[^"]*)".*?data-label="Votes">(\d+)<',
        client.get(PAGE).text,
        re.DOTALL,
    )
    assert {"is.category", "min.age", "max.age"} <= {re.split("[?=]", a)[1] for a, _ in rows}
    for address, votes in rows:
        assert not re.search(r"age=\d+\.", address)
        assert f'id="found">{votes}<' in client.get("/" + unescape(address)).text


def test_readers_see_no_held_out_text_and_no_small_group(served):
    page = served.get(PAGE).text
    assert "topic-" in page
    assert not re.search(r"topic-[03]\.|zz-", page)
    assert served.get(f"{PAGE}&is.team=zz-rare").status_code == 400


def test_an_unknown_model_is_refused(client):
    assert client.get("/models?name=nobody").status_code == 400


def test_the_command_finds_what_python_does(file):
    done = CliRunner().invoke(app, ["groups", str(file), "--model", WEAK, "--format", "json"])
    printed = json.loads(done.stdout)
    votes = weak_at_code().rename(columns={"prompt_id": "prompt"})
    found = find_groups(votes, ["age", "team", "category", "held_out"], model=WEAK)
    assert printed["conclusion"] == found.conclusion
    assert [row["p_adjusted"] for row in printed["slices"]] == pytest.approx(
        list(found.slices["p_adjusted"])
    )
    assert [row["measure"] for row in printed["answers"]] == ["length", "refusals"]


@pytest.mark.parametrize("kind", ["table", "markdown", "latex", "csv"])
def test_the_command_writes_every_format(file, kind):
    asked = ["groups", str(file), "--model", "bee", "--by", "category", "--format", kind]
    printed = CliRunner().invoke(app, asked).stdout
    assert "prose" in printed
    assert "north" not in printed


def test_the_command_refuses_what_does_not_go_with_a_model(file):
    for flag in ("--camps", "--these-voters"):
        assert CliRunner().invoke(app, ["groups", str(file), "--model", "bee", flag]).exit_code == 2


def test_the_simulated_demo_has_a_weak_category_and_its_winner_a_strong_one(tmp_path):
    demo.prepare(tmp_path, simulate=True)
    with Arena(tmp_path) as arena:
        found = find_groups(arena.votes(), model=demo.WEAK_MODEL)
        best = find_groups(arena.votes(), model=arena.leaderboard().table.index[0])
    assert f"category is {demo.STRONG_CATEGORY}" in best.conclusion.values["stronger"]
    assert f"category is {demo.WEAK_CATEGORY}" in found.conclusion.values["weaker"]


@pytest.mark.usefixtures("short_history")
def test_the_report_has_a_section_only_where_a_model_differs(file, tmp_path, monkeypatch):
    def report(path):
        source = open_source(path)
        made = make_report(source, VoteQuery(), source.config.ranking, {})
        return report_html(made, bundled=False)

    assert "Weaker where category is code." in report(file)
    even = weak_at_code().query("category != 'code'")
    even.to_csv(tmp_path / "even.csv", index=False)
    assert 'id="models"' not in report(tmp_path / "even.csv")
    monkeypatch.setattr("arena.analysis.report.MOST_PROFILED", 100)
    assert "does not test where each model" in report(file)
