import io
import json
import re

import numpy as np
import pandas as pd
import pytest

import ratings
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.history import history_of_votes
from arena.analysis.query import select_votes
from arena.analysis.source import open_source
from arena.config import Ranking
from tests.imports import import_votes

from ..web.test_leaderboard import client_of

START = pd.Timestamp("2025-03-01", tz="UTC")


def in_turn(models=3, voters=22, each=20):
    """Simulated votes, a minute apart, by people who vote one after another."""
    row = np.arange(voters * each)
    return ratings.simulate(models, n_votes=len(row)).assign(
        voter=[f"v{number}" for number in row // each],
        time=START + pd.to_timedelta(row, unit="min"),
        topic=np.where(row % 2, "code", "maths"),
    )


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "votes.csv", index=False)
        return tmp_path / "votes.csv"

    return save


@pytest.mark.parametrize("ties", ["half", "drop"])
def test_no_public_step_rests_on_fewer_than_five_voters(saved, ties):
    frame = in_turn()
    frame.loc[frame["voter"].isin(["v6", "v7", "v8"]), "winner"] = "tie"
    source, ranking = open_source(saved(frame)), Ranking(resamples=0, ties=ties)
    public, private = (
        history_of_votes(select_votes(source, public=one), ranking, {}).history.table["time"]
        for one in (True, False)
    )
    moving = frame if ties == "half" else frame[frame["winner"] != "tie"]
    voters = moving.groupby(public.unique().searchsorted(moving["time"]))["voter"].nunique()
    assert 2 < len(voters) == public.nunique() < private.nunique()
    assert voters.min() >= 5


def test_the_command_ends_on_the_ranking_with_the_same_flags(run, saved):
    flags = saved(in_turn()), "--where", "topic=code", "--per-voter", "--resamples", "20"
    board, table = (
        pd.read_csv(io.StringIO(run(command, *flags, "--format", "csv").out))
        for command in ("rank", "history")
    )
    names = ["model", "rating", "low", "high", "simulated"]
    pd.testing.assert_frame_equal(table[names].tail(3).reset_index(drop=True), board[names])
    document = json.loads(run("history", *flags, "--format", "json").out)
    assert len(document["ratings"]) == len(table) > 3
    assert document["ratings"][-1]["time"] == "2025-03-01T07:19:00+00:00"


@pytest.mark.parametrize("unit", ["ms", "s", "D"])
def test_the_table_fits_the_terminal_however_close_the_votes_are(run, saved, unit):
    frame = in_turn(each=3)
    path = saved(frame.assign(time=START + pd.to_timedelta(np.arange(len(frame)), unit=unit)))
    said = run("history", path, "--resamples", "0").out
    assert 55 < len(re.search("^-+$", said, re.MULTILINE)[0]) <= 80


@pytest.mark.usefixtures("short_history")
@pytest.mark.parametrize("suffix", ["txt", "md", "tex", "xlsx", "parquet", "json", "csv"])
def test_every_format_is_written_with_votes_or_none(run, saved, tmp_path, suffix):
    path, out = saved(in_turn()), tmp_path / f"out.{suffix}"
    some = run("history", path, "--resamples", "0", "-o", out)
    assert (some.code, "no verdict" in some.err, "Simulated" in some.err) == (0, True, True)
    none = run("history", path, "--since", "2030-01-01", "-o", out)
    assert (none.code, "nothing to rank" in none.err) == (0, True)


def drawn(html):
    return re.findall(r"<i></i><span><bdi>(.*?)</bdi>", html)


def test_the_tab_is_fitted_only_when_opened_and_follows_the_filters(folder, monkeypatch):
    client = client_of(ArenaVotes(folder))
    assert "no votes yet" in client.get("/over-time").text
    import_votes(folder.db, in_turn({"<b>": 1300, "m": 1000}))
    with monkeypatch.context() as patch:
        patch.setattr("arena.background.cache.history_of_votes", None)
        assert 'href="over-time?is.topic=code"' in client.get("/leaderboard?is.topic=code").text
    html = client.get("/over-time?is.topic=code&method=elo").text
    assert drawn(html) == ["&lt;b&gt;", "m"]
    assert all(text in html for text in ("220 of 440 votes", "no verdict", "not Elo"))


def test_a_long_board_is_drawn_a_few_places_at_a_time(saved):
    client = client_of(open_source(saved(in_turn(8))))
    top, rest, gone = (drawn(client.get(f"/over-time?places={n}").text) for n in (1, 5, 99))
    ranked = [row["model"] for row in client.get("/leaderboard.json").json()["models"]]
    assert (top + rest, gone) == (ranked, top)


@pytest.mark.usefixtures("short_history")
def test_the_report_has_the_figure_only_if_there_are_steps(run, saved, tmp_path):
    page, flags = tmp_path / "report.html", ("--resamples", "0")
    run("report", saved(in_turn()), "-o", page, "--bundle", tmp_path / "b", *flags)
    assert len(drawn(page.read_text("utf-8"))) == 3
    assert (tmp_path / "b" / "over-time.png").read_bytes().startswith(b"\x89PNG")
    run("report", saved(in_turn(voters=6)), "-o", page, *flags)
    assert "Over time" not in page.read_text("utf-8")
