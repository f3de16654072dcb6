"""Every criterion side by side, by each way in."""

import io
import json
import re
import shlex
from html import unescape

import pandas as pd
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from arena.analysis.source import open_source
from arena.background.results import Results
from arena.config import Ranking
from arena.web.results.routes import results_router
from tests.criteria import cast, criteria_arena, with_criteria
from tests.test_arena.analysis.samples import records

QUICK = ("--resamples", 50)


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr("arena.background.results._is_heavy", lambda _: False)
    opened = []

    def client(path):
        opened.append(source := open_source(path))
        source.config = source.config.model_copy(update={"ranking": Ranking(resamples=50)})
        app = FastAPI()
        app.include_router(results_router(Results(source)))
        return TestClient(app)

    yield client
    for source in opened:
        source.close()


@pytest.fixture
def undecided(tmp_path):
    """No metric is the overall one, and one has a name that is markup."""
    facts, tone = records(("ant", "bee", 80, 20)), records(("ant", "bee", 20, 80))
    votes = pd.concat([facts.assign(metric="facts"), tone.assign(metric="<i>|tone")])
    votes.to_csv(path := tmp_path / "votes.csv", index=False)
    return path


def ranked(run, *words):
    return json.loads(run("rank", *words, *QUICK, "--format", "json").out)


def by_criterion(document):
    return {one["criterion"]: one["models"] for one in document["criteria"]["boards"]}


def column_links(html):
    head = html.split('id="criteria"')[1].split("</thead>")[0]
    return [unescape(address) for address in re.findall('href="(.*?)"', head)]


def test_each_column_is_that_criterions_own_board_and_the_verdict_names_one(folder, run):
    criteria_arena(folder, voters=10, study='criterion = "clarity"')
    document = ranked(run, folder.path)
    assert (document["verdict"]["pick"], document["verdict"]["criterion"]) == ("bee", "clarity")
    assert document["verdict"]["sentence"].startswith("On clarity, pick bee")
    assert document["votes"] == {"cast": 40, "counted": 40, "left_out": {}}
    assert "On clarity alone" in run("plan", folder.path).out
    boards = by_criterion(document)
    assert list(boards) == ["clarity", "accuracy", "tone"]
    for name, models in boards.items():
        assert ranked(run, folder.path, "--where", f"metric={name}")["models"] == models
    (reversal,) = document["criteria"]["reversals"]
    assert (reversal["ahead_on"], reversal["behind_on"]) == (["clarity"], ["accuracy"])


def test_an_export_ranks_as_the_arena_does_on_every_criterion(folder, run, tmp_path):
    folder = criteria_arena(folder, voters=5)
    cast(folder, voters=2, criteria={})
    run("export", "votes", path := tmp_path / "votes.csv", "--dir", folder.path)
    ours, theirs = (by_criterion(ranked(run, source)) for source in (folder.path, path))
    assert list(ours) == ["accuracy", "clarity", "tone", "(no criterion)"]
    assert list(ours.values()) == list(theirs.values())


def test_a_table_keeps_its_rows_and_columns_and_gains_each_criterions_last(run, undecided):
    pd.read_csv(undecided).replace("facts", "overall").to_csv(undecided, index=False)
    whole, one = (
        pd.read_csv(io.StringIO(run("rank", undecided, *QUICK, "--format", "csv", *flags).out))
        for flags in ([], ["--where", "metric=overall"])
    )
    pd.testing.assert_frame_equal(whole.iloc[:, : one.shape[1]], one)
    assert whole["rank.<i>|tone"].tolist() == [2, 1]


def test_a_file_with_no_overall_metric_has_every_board_and_no_verdict(run, undecided, site):
    document = ranked(run, undecided)
    assert (document["verdict"], document["models"], document["votes"]["counted"]) == (
        None,
        [],
        200,
    )
    for kind in ("table", "csv", "markdown", "latex"):
        printed = run("rank", undecided, *QUICK, "--format", kind)
        assert (printed.code, "facts" in printed.out, "bee" in printed.out) == (0, True, True)
    client = site(undecided)
    html = client.get("/leaderboard").text
    assert "<i>|tone" not in html
    assert "tone, pick bee" in client.get(column_links(html)[1]).text
    for page in ("groups", "audit"):
        link = re.search(r'<a href="([^"]*)"><bdi>facts', client.get(page).text)[1]
        assert "100 of 200 votes counted" in client.get(link).text
    assert run("rank", undecided, "--anchor", "nobody=1000").code == 1


def test_a_pooled_board_says_so_in_its_verdict(run, undecided):
    document = ranked(run, undecided, "--where", "metric=all")
    assert (document["criterion"], "criteria" in document) == ("all the criteria pooled", False)


@pytest.mark.usefixtures("short_history")
def test_every_results_page_of_an_arena_with_criteria_is_shown(folder, site):
    folder = criteria_arena(folder, voters=5, study="show_battles = true")
    cast(folder, voters=5, criteria={})
    client = site(folder.path)
    deciding, *others = column_links(client.get("/leaderboard").text)
    assert (deciding, len(others)) == ("#full-board", 3)
    for page in (*others, "head-to-head", "heat-maps", "over-time"):
        assert "See every criterion" in client.get(page).text
    for page in ("battles", "prompts", "models", "models?name=ant"):
        assert '<p class="arena-account">On accuracy.</p>' in client.get(page).text
    by_metric = client.get("groups?by=metric").text
    followed = '<b aria-current="true"><bdi>accuracy'
    assert (followed in client.get("groups").text, followed in by_metric) == (True, False)
    assert ("differ by metric" in by_metric, "leads overall" in by_metric) == (True, False)
    said = re.findall(r"On \w+, .*?\.", re.sub("<.*?>", "", client.get("battles?id=1").text))
    assert said[:2] == [
        "On accuracy, ant beat bee, with strength 2.",
        "On clarity, bee beat ant, with strength 1.",
    ]
    assert said[2].endswith("tied.")


def test_a_criterion_that_few_voters_answered_is_not_shown_to_readers(folder, site, run):
    folder = criteria_arena(folder, voters=5)
    cast(folder, voters=1, criteria={"accuracy": ("ant", 1), "pace": ("bee", 1)})
    with_criteria(folder, ["accuracy", "clarity", "tone", "pace"])
    assert "pace" not in by_criterion(site(folder.path).get("/leaderboard.json").json())
    assert "pace" in by_criterion(ranked(run, folder.path))


def test_votes_from_before_any_criteria_keep_a_board(folder, run):
    cast(criteria_arena(folder, voters=0), voters=2, criteria={})
    document = ranked(run, folder.path)
    assert (document["verdict"], list(by_criterion(document))) == (None, ["(no criterion)"])


@pytest.mark.usefixtures("no_plots", "short_history")
@pytest.mark.parametrize("deciding", [True, False])
def test_a_reports_bundle_rebuilds_every_criterion(folder, run, tmp_path, monkeypatch, deciding):
    source = criteria_arena(folder, voters=6).path
    if not deciding:
        run("export", "votes", source := tmp_path / "all.csv", "--dir", folder.path)
    run("report", source, *QUICK, "-o", tmp_path / "report.html", "--bundle", tmp_path / "bundle")
    monkeypatch.chdir(tmp_path / "bundle")
    readme = (tmp_path / "bundle" / "README.txt").read_text()
    run(*shlex.split(re.findall("arena (report .*)", readme)[-1]))
    first, again = (path.read_text() for path in tmp_path.glob("**/*.html"))
    cells = re.compile(r'<b>(\d+)</b> <span class="arena-criteria-range">(.*?)<')
    assert cells.findall(first) == cells.findall(again) != []
    assert all(f'id="{link[1:]}"' in first for link in column_links(first))


@pytest.mark.parametrize(("name", "criteria"), [("soundquality", 8), ("crowdrag25", 7)])
def test_real_studies_give_a_board_per_criterion(shared_data, run, monkeypatch, name, criteria):
    monkeypatch.setenv("COLUMNS", "80")
    path = shared_data / name / "votes.csv.gz"
    text, document = run("rank", path, *QUICK).out, ranked(run, path)
    boards = by_criterion(document)
    assert len(boards) == criteria
    assert max(map(len, text.splitlines())) <= 80
    assert len(re.findall(r"\d \(\d", text)) == sum(map(len, boards.values()))
    verdict, reversals = document["verdict"], document["criteria"]["reversals"]
    if name == "soundquality":
        assert (verdict, reversals[0]["behind_on"]) == (None, ["elevation"])
    else:
        assert (verdict["criterion"], verdict["pick"]) == ("quality_overall", "llm-bullet")
