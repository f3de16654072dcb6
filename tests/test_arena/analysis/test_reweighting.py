import json
import math

import pandas as pd
import pytest

from arena.vote_set import VoteSet

from ..web.test_leaderboard import client_of
from .samples import InMemory, records

TARGETS = ["--target", "role=agent:0.5", "--target", "role=customer:0.5"]


def skewed(customers=5):
    """Ash wins 80% of 180 votes by agents, and 20% of 20 by customers."""
    agents = records(("ash", "birch", 144, 36)).assign(role="agent")
    others = records(("ash", "birch", 4, 16)).assign(role="customer")
    voters = [f"a{n % 9}" for n in range(180)] + [f"c{n % customers}" for n in range(20)]
    return pd.concat([agents, others], ignore_index=True).assign(voter=voters)


@pytest.fixture
def path(tmp_path):
    skewed().to_csv(tmp_path / "votes.csv", index=False)
    return tmp_path / "votes.csv"


def site(frame, **ranking):
    population = {"role": {"agent": 0.5, "customer": 0.5}}
    return client_of(InMemory(VoteSet(frame), population=population, ranking=ranking))


def test_targets_give_the_populations_ratings_and_the_effective_size(run, path):
    board = json.loads(run("rank", path, *TARGETS, "--format", "json").out)
    assert [model["rating"] for model in board["models"]] == pytest.approx([1000, 1000])
    assert board["weighting"]["effective_sample_size"] == pytest.approx(72)
    assert "Effective sample size: 72 votes" in " ".join(run("rank", path, *TARGETS).out.split())


def test_each_voter_can_weigh_the_same(run, path):
    first, second = json.loads(run("rank", path, "--per-voter", "--format", "json").out)["models"]
    odds = (9 * 0.8 + 5 * 0.2) / (9 * 0.2 + 5 * 0.8)
    assert first["rating"] - second["rating"] == pytest.approx(400 * math.log10(odds))


def test_a_share_of_zero_is_accounted_for(run, path):
    flags = ["--target", "role=agent:1", "--target", "role=customer:0", "--format", "json"]
    assert json.loads(run("rank", path, *flags).out)["votes"]["left_out"] == {
        "a target share of 0": 20
    }


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--reweight"], 1, "[population]"),
        (["--target", "role=boss:1"], 1, "No vote has role 'boss'"),
        (["--target", "role=agent"], 2, "role=agent:0.2"),
        ([*TARGETS, "--method", "elo"], 2, "Elo has no such option"),
        ([*TARGETS, "--weight-cap", "0"], 2, "--weight-cap"),
        ([*TARGETS, "--weight-cap", "2"], 0, "capped at 2"),
    ],
)
def test_what_cannot_be_done_is_said(run, path, flags, code, words):
    result = run("rank", path, *flags)
    assert result.code == code
    assert words in result.err


def test_the_page_switches_to_the_population():
    client = site(skewed())
    assert "Target population" in client.get("/leaderboard").text
    assert "Effective sample size" not in client.get("/leaderboard").text
    assert "Effective sample size: 72" in client.get("/leaderboard?people=population").text


def test_the_page_does_not_magnify_a_few_voters():
    client = site(skewed(customers=4), reweight=True)
    assert client.get("/leaderboard?people=population").status_code == 400
    assert "not reweighted" in client.get("/leaderboard").text
