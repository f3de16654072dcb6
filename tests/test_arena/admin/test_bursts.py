import json
import re
import shutil
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from arena import Arena
from arena.admin.exclusions import list_exclusions
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.audit import find_suspects
from arena.background.adaptive_pairs import PairUpdater
from arena.domain import Answer
from arena.folder import open_folder
from arena.store import settings, voters
from arena.voting.pool import PoolVoting
from benchmarks.stuffing import Study, simulated_votes
from ratings.internal import VOTER_BURST
from tests.pools import pool, stocked

OPEN = "Access was open"


@pytest.fixture(scope="module")
def voted(tmp_path_factory, empty_database):
    """Ten voters who prefer ant two times in three, and then forty cookies for bee."""
    path = tmp_path_factory.mktemp("stuffed")
    (path / "arena.toml").touch()
    shutil.copy(empty_database, path)
    folder = stocked(
        open_folder(path), pool(("ant", "bee"), prompts=30), study={"close_when_decided": True}
    )
    voting = PoolVoting(folder)
    honest = [(f"person {n // 6}", int(n % 3 == 0)) for n in range(60)]
    for voter, model in [*honest, *((f"cookie {n // 3}", 1) for n in range(120))]:
        screen = voting.show(voter)
        left = screen.exchanges[0].response_a.endswith(str(model))
        voting.vote(voter, screen.token, Answer("model_a" if left else "model_b"))
    folder.db.close()
    return folder


@pytest.fixture
def stuffed(voted, tmp_path, monkeypatch):
    """A copy of that arena, for one test to change."""
    folder = open_folder(shutil.copytree(voted.path, tmp_path / "arena"))
    monkeypatch.chdir(folder.path)
    monkeypatch.setattr("arena.background.results.PAGE_WAIT_SECONDS", 120)
    yield replace(folder, config=voted.config)
    folder.db.close()


def closes(folder):
    PairUpdater(ArenaVotes(folder)).refresh()
    with folder.db.read() as connection:
        return settings.get(connection, settings.CLOSED) is not None


def verdict(run, *source):
    found = json.loads(run("rank", *source, "--format", "json").out)["verdict"]
    return found["state"], found["pick"], "burst" in found["explanation"]


def test_a_burst_holds_up_the_verdict_until_it_is_set_aside(stuffed, run):
    assert verdict(run) == ("undecided", "bee", True)
    assert not closes(stuffed)
    suspects = find_suspects(ArenaVotes(stuffed)).values()
    assert sum(f"in a {VOTER_BURST}" in reasons for reasons in suspects) == 40
    assert "arena exclude burst" in run("audit").err

    assert run("exclude", "burst", "--reason", "a script").code == 0
    assert len(list_exclusions(stuffed.db)) == 40
    assert verdict(run)[1:] == ("ant", False)
    assert run("exclude", "burst", "--reason", "again").code == 1

    assert run("exclude", "burst", "--undo").code == 2
    assert run("exclude", "burst", "--undo", "--reason", "another").code == 1
    assert run("exclude", "burst", "--undo", "--reason", "a script").code == 0
    assert verdict(run) == ("undecided", "bee", True)


@pytest.mark.usefixtures("no_voting_page", "short_history")
def test_every_result_warns_once_says_that_access_was_open_and_names_nobody(stuffed, run):
    run("report", "-o", "report.html")
    printed, latex = run("rank"), run("rank", "--format", "latex").out
    with Arena(stuffed.path) as arena:
        client = TestClient(arena.app())
        page, audit = (client.get(path).text for path in ("/leaderboard", "/audit"))
    report = (stuffed.path / "report.html").read_text()
    for text in (page, printed.out + printed.err, latex):
        assert " ".join(text.split()).count("A burst of 40 new voters backs bee") == 1
    assert [text.count(OPEN) for text in (page, printed.out + printed.err, report)] == [1, 1, 1]
    assert "may have been stuffed" in report
    assert "A burst of 40" in audit
    assert not any(name in audit for name in ArenaVotes(stuffed).voter_ids())


@pytest.mark.usefixtures("no_voting_page")
def test_the_operator_sets_a_burst_aside_with_one_form(stuffed):
    with Arena(stuffed.path) as arena:
        client = TestClient(arena.app())
        page = client.get("/operator", params={"secret": arena.operator_secret()}).text
        assert 'value="burst"' in page
        token = re.search('name="token" value="(.+?)"', page)[1]
        form = {"token": token, "action": "exclude", "kind": "burst", "reason": "a script"}
        assert client.post("/operator", data=form).status_code == 200
    assert len(list_exclusions(stuffed.db)) == 40


def test_voters_who_were_each_admitted_are_no_burst(stuffed, run):
    with stuffed.db.write() as connection:
        for voter in range(1, 51):
            voters.update(connection, voter, channel="prolific", outside_id=str(voter))
    assert verdict(run) == ("decided", "bee", False)
    assert closes(stuffed)
    assert OPEN not in run("rank").err
    assert VOTER_BURST not in run("audit", "--format", "csv").out


def test_closing_the_door_afterwards_hides_nothing(stuffed, run):
    (stuffed.path / "arena.toml").write_text('[study]\naccess = "invitation"\n')
    assert verdict(run) == ("undecided", "bee", True)
    assert OPEN in run("rank").err


def test_a_votes_file_is_checked_too(run, tmp_path):
    votes, path = simulated_votes(Study("", skips=True), 0), tmp_path / "votes.csv"
    votes.assign(time=1.7e9 + votes["time"]).to_csv(path, index=False)
    assert verdict(run, path) == ("undecided", "m4", True)
    assert OPEN not in run("rank", path).err
    assert run("audit", path, "-o", tmp_path / "audit.xlsx").code == 0
    burst = json.loads(run("audit", path, "--format", "json").out)["findings"][0]
    assert (burst["name"], len(burst["evidence"])) == (VOTER_BURST, 90)
