"""Graded ratings on the command line, the pages and the report."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import ratings
from arena.analysis.source import open_source

from ..web.test_leaderboard import client_of

QUICK = "--resamples", "20"


@pytest.fixture
def votes():
    frame = ratings.simulate(3, n_votes=200, n_voters=8, tie_rate=0.4)
    frame["time"] = pd.date_range("2025-03-01", periods=len(frame), freq="min")
    return frame.assign(strength=np.where(frame["winner"] == "tie", np.nan, 1 + frame.index % 2))


@pytest.fixture
def path(votes, tmp_path):
    votes.to_csv(tmp_path / "graded.csv", index=False)
    return tmp_path / "graded.csv"


def test_rank_and_history_fit_the_graded_model_and_shares_are_on_its_scale(run, votes, path):
    board = ratings.bradley_terry(votes, graded=True)
    found = json.loads(run("rank", path, "--graded", "--format", "json").out)
    assert [row["rating"] for row in found["models"]] == pytest.approx(list(board.table["rating"]))
    assert list(found["cut_points"].values()) == pytest.approx(list(board.cut_points.values()))
    leads = found["verdict"]["shortfall"] + np.array([-1, 1]) * board.cut_points[1]
    share = np.mean(1 / (1 + 10 ** (-leads / 400)))
    assert found["verdict"]["shortfall_share"] == pytest.approx(share)
    past = json.loads(run("history", path, "--graded", "--format", "json").out)["ratings"]
    last = {row["model"]: row["rating"] for row in past}
    assert last == pytest.approx(board.table["rating"].to_dict())


def test_ribbon_is_ranked_from_its_file(run, shared_data):
    found = run("rank", shared_data / "ribbon" / "votes.csv", "--graded", "--format", "json")
    cuts = np.array(list(json.loads(found.out)["cut_points"].values())) * np.log(10) / 400
    assert cuts == pytest.approx([0.3711, 0.8296, 2.3999], abs=1e-4)


def test_elo_refuses_the_flag(run, path):
    found = run("rank", path, "--graded", "--method", "elo")
    assert found.code == 2
    assert "--graded" in found.err


def test_the_page_offers_the_switch_only_where_votes_have_strengths(votes, path, tmp_path):
    client = client_of(open_source(path))
    assert 'name="graded"' in (plain := client.get("/leaderboard").text)
    assert "--graded" not in plain
    assert "Cut points" in client.get("/leaderboard?graded=on").text
    chance = ratings.bradley_terry(votes, graded=True).win_probabilities().loc["m1", "m3"]
    assert f"<b>{chance:.0%}</b>" in client.get("/head-to-head?graded=on&a=m1&b=m3").text
    votes.drop(columns="strength").to_csv(tmp_path / "plain.csv", index=False)
    assert "graded" not in client_of(open_source(tmp_path / "plain.csv")).get("/leaderboard").text


@pytest.mark.usefixtures("no_plots", "short_history")
def test_a_report_names_the_model_and_its_bundle_gives_the_same_ratings(run, path, tmp_path):
    bundle, page = tmp_path / "bundle", tmp_path / "report.html"
    assert run("report", path, "--graded", *QUICK, "-o", page, "--bundle", bundle).code == 0
    html = page.read_text(encoding="utf-8")
    assert "cumulative logit" in html
    assert "--graded" in shlex.split(re.search(r"arena report votes\.csv[^<]*", html)[0])
    ours, theirs = (
        json.loads(run("rank", one, "--graded", *QUICK, "--format", "json").out)["cut_points"]
        for one in (path, bundle / "votes.csv")
    )
    assert ours == pytest.approx(theirs)
