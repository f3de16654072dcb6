"""``--assist``, its key under ``[ranking]``, and its switch on the leaderboard page."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import ratings
from arena import Arena
from benchmarks.judges import Setup, people, sample


@pytest.fixture(scope="module")
def votes():
    votes = sample(Setup(prompts=150, votes=300, prompt_sd=400, noise=0.2), 0)
    person = votes["llm_judge"].isna()
    return votes.assign(
        model_a="m" + votes["model_a"].astype(str),
        model_b="m" + votes["model_b"].astype(str),
        voter=("v" + votes["voter"].astype(str)).where(person),
        role=pd.Series(np.where(votes["voter"] % 2, "lay", "expert")).where(person),
        topic=np.where(votes["prompt"] % 2, "code", "prose"),
        item="item " + votes["prompt"].astype(str),
    )


def by_model(document):
    return {row["model"]: row["rating"] for row in json.loads(document)["models"]}


def expected(votes):
    board = ratings.bradley_terry(votes, assist="judge")
    assert board.notes[0].values["weight"] > 0
    return pytest.approx(board.table["rating"].to_dict())


def test_the_judge_follows_a_filter_on_prompts_or_criteria_but_not_on_voters(run, votes, tmp_path):
    other = votes.assign(metric="tone", winner="model_a")
    pd.concat([votes.assign(metric="overall"), other]).to_csv(path := tmp_path / "votes.csv")
    for where, kept in (
        ("metric=overall", votes),
        ("topic=code", votes[votes["topic"] == "code"]),
        ("role=lay", votes[votes["role"] != "expert"]),
    ):
        found = run("rank", path, "--assist", "judge", "--where", where, "--format", "json")
        assert by_model(found.out) == expected(kept)


def test_the_account_and_the_refusals(run, votes, tmp_path):
    votes.to_csv(path := tmp_path / "votes.csv", index=False)
    found = run("rank", path, "--assist", "judge")
    assert "Judge-assisted Bradley-Terry ratings. 300 votes counted." in found.out
    assert "assisted by 900 votes" in found.err
    assert "left out" not in found.err
    for flags, reason in (
        (["--assist", "jugde"], "Choose 'judge'."),
        (["--assist", "judge", "--method", "elo"], "Elo has no such option"),
        (["--assist", "judge", "--per-voter"], "cannot assist weighted votes"),
        (["--assist", "judge", "--judges", "all"], "people's votes alone"),
    ):
        refused = run("rank", path, *flags)
        assert refused.code
        assert reason in refused.err


@pytest.mark.usefixtures("no_plots", "short_history")
def test_a_bundle_rebuilds_the_assisted_report(run, votes, tmp_path, monkeypatch):
    votes.to_csv(path := tmp_path / "votes.csv", index=False)
    bundle = tmp_path / "bundle"
    run("report", path, "--assist", "judge", "-o", tmp_path / "r.html", "--bundle", bundle)
    ranked = pd.read_csv(bundle / "ranking.csv", index_col="model")["rating"].to_dict()
    assert ranked == expected(votes)
    readme = (bundle / "README.txt").read_text()
    assert "item 1" not in (bundle / "votes.csv").read_text()
    monkeypatch.chdir(bundle)
    assert not run(*shlex.split(re.search("arena (report .*)", readme)[1])).code
    assert re.search("[0-9a-f]{64}", readme)[0] in (bundle / "rebuilt.html").read_text()


@pytest.mark.usefixtures("no_voting_page")
def test_the_page_has_a_switch_once_a_judge_has_voted_and_a_board_before(votes, tmp_path):
    (tmp_path / "arena.toml").write_text('[ranking]\nassist = "judge"\n')
    with Arena(tmp_path) as arena:
        arena.add_votes(people(votes))
        with TestClient(arena.app(), base_url="http://localhost") as client:
            page = client.get("/leaderboard")
    assert page.status_code == 200
    assert "No judge assists this board" in page.text
    assert "People alone" not in page.text
    with Arena(tmp_path) as arena:
        arena.add_votes(votes[votes["llm_judge"].notna()])
        with TestClient(arena.app(), base_url="http://localhost") as client:
            assert 'aria-pressed="true">Assisted by judge' in client.get("/leaderboard").text
            assert by_model(client.get("/leaderboard.json").text) == expected(votes)
            assert by_model(client.get("/leaderboard.json?assist=none").text) != expected(votes)
            assert client.get("/leaderboard?assist=other").status_code == 400
