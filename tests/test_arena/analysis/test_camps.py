import io
import json
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import ratings
from arena.admin.demo import DIVISIVE_MODEL, JUDGE, prepare
from arena.analysis.camps import camps_of_votes
from arena.analysis.source import open_source
from arena.background.cache import Analyses
from arena.background.results import Results
from arena.config import Ranking
from arena.errors import NotReady
from arena.vote_set import VoteSet

from .test_groups import site

HEADING = "Do voters fall into camps?"


def divided(n_voters=30):
    """Votes with no attributes, from two camps."""
    groups = {"most": (0.65, {}), "some": (0.35, {"<b>x": -400, "z": 400})}
    models = {"<b>x": 100, "y": 50, "z": 0}
    votes = ratings.simulate(models, n_votes=900, n_voters=n_voters, activity_sd=0, groups=groups)
    return votes.drop(columns="group").assign(voter="person-" + votes["voter"].astype(str))


def saved(votes, folder):
    votes.to_csv(folder / "votes.csv", index=False)
    return folder / "votes.csv"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return saved(divided(), tmp_path_factory.mktemp("camps"))


def page(path, address="/groups"):
    with closing(open_source(path)) as source:
        response = site(source).get(address)
    assert response.status_code == 200
    return response.text


def test_json_holds_the_camps_and_every_pair_but_no_voter(run, file):
    out = run("groups", file, "--camps", "--format", "json").out
    found = json.loads(out)
    assert found["p_value"] < 0.05
    assert found["simulated"]
    assert "person-" not in out
    assert [camp["models"][0]["model"] for camp in found["camps"]] == ["<b>x", "z"]
    assert sum(camp["share"] for camp in found["camps"]) == pytest.approx(1)
    assert len(found["preferences"]) == 6


def test_no_note_counts_a_camps_voters_differently_from_its_share():
    notes = camps_of_votes(VoteSet(divided()), Ranking()).notes
    assert "camp_boards_held_out" in (codes := {note.code for note in notes})
    assert "few_clusters" not in codes


def test_csv_has_a_row_for_each_camp_and_model(run, file):
    table = pd.read_csv(io.StringIO(run("groups", file, "--camps", "--format", "csv").out))
    assert table.groupby("camp").size().tolist() == [3, 3]
    assert table["simulated"].all()


@pytest.mark.parametrize("kind", ["table", "markdown", "latex"])
def test_text_shows_each_camp_and_who_prefers_which(run, file, kind):
    out = run("groups", file, "--camps", "--format", kind).out
    assert "Camp 2" in out
    assert "Who prefers which" in out
    assert "person-" not in out


@pytest.mark.parametrize("other", [["--by", "role"], ["--these-voters"]])
def test_camps_do_not_go_with_the_flags_of_a_comparison(run, file, other):
    refused = run("groups", file, "--camps", *other)
    assert refused.code == 2
    assert other[0] in refused.err


def test_the_page_and_the_report_show_camps_without_any_attribute(run, file, tmp_path):
    run("report", file, "-o", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert 'href="#camps"' in report
    shown = page(file)
    assert shown.index(HEADING) < shown.index('href="#groups"') < shown.index('id="groups"')
    for html in (shown, report):
        assert HEADING in html
        assert "Camp 2" in html
        assert "person-" not in html
        assert "<b>x" not in html


def test_a_small_team_is_told_by_the_command_and_spared_the_section(run, tmp_path):
    path = saved(divided(n_voters=8), tmp_path)
    found = json.loads(run("groups", path, "--camps", "--format", "json").out)
    assert found["p_value"] is None
    assert len(found["camps"]) == 1
    assert HEADING not in page(path)


@pytest.mark.parametrize("kind", ["table", "json", "csv"])
def test_an_empty_arena_has_no_camps(run, folder, kind):
    assert run("groups", folder.path, "--camps", "--format", kind).code == 0


def test_a_camp_of_three_is_not_shown(tmp_path):
    votes = ratings.simulate(3, n_votes=1500, n_voters=20, activity_sd=0)
    contrary = np.where(votes["model_a"] > votes["model_b"], "model_a", "model_b")
    votes["winner"] = votes["winner"].mask(votes["voter"] < 3, contrary)
    result = camps_of_votes(VoteSet(votes), Ranking())
    assert result.conclusion.code == "camps_too_small"
    assert result.camps.membership.empty
    html = page(saved(votes, tmp_path))
    assert HEADING in html
    assert "Camp 1" not in html


def test_llm_judges_are_in_no_camp():
    votes = divided().assign(llm_judge=lambda votes: votes["voter"].where(votes.index % 2 == 0))
    assert camps_of_votes(VoteSet(votes), Ranking()).counts.counted == 450


def test_groups_are_shown_while_camps_are_being_worked_out(file, monkeypatch):
    get = Results.get

    def slow(self, function, *arguments):
        if function is Analyses.camps:
            raise NotReady("Not yet.", code="not_ready")
        return get(self, function, *arguments)

    monkeypatch.setattr(Results, "get", slow)
    html = page(file)
    assert "Do groups disagree?" in html
    assert "Not yet." in html


def test_the_simulated_demo_has_camps_a_divisive_model_and_a_judge(run, tmp_path):
    prepare(tmp_path, simulate=True)
    found = json.loads(run("groups", tmp_path, "--camps", "--format", "json").out)
    assert len(found["camps"]) == 2
    assert [row["name"] for row in found["attributes"] if row["p_adjusted"] < 0.05] == ["role"]
    assert found["divisive"] == DIVISIVE_MODEL
    agreed = json.loads(run("agreement", tmp_path, "--format", "json").out)
    items = {row["rater"]: row["items"] for row in agreed["raters"]}
    assert (items, agreed["simulated"]) == ({"people": 288, JUDGE: 288}, True)
    assert found["votes"]["counted"] == agreed["votes"]["counted"] - 288
