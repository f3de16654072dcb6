"""Nothing that readers see, or that is published, rests on a few voters picked out of more."""

import re

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from arena.analysis.query import VoteQuery, select_votes
from arena.analysis.source import open_source
from arena.vote_set import VoteSet, number_of_people
from arena.web.app import create_app
from tests.refusals import refused

from .samples import InMemory, records

PAGES = ("leaderboard", "head-to-head", "heat-maps", "over-time", "leaderboard.json")


def office():
    """Fourteen voters. The last alone voted in March, on taxes, slowly, and is the ceo."""
    votes = pd.concat(records(("ash", "birch", 6, 4)).assign(voter=f"v{n}") for n in range(14))
    ceo = votes["voter"] == "v13"
    return votes.assign(
        time=np.where(ceo, "2025-03-01", "2025-01-01"),
        category=np.where(ceo, "taxes", ["code", "maths"] * 70),
        seconds=np.where(ceo, 500, np.arange(140) % 10 + 5),
        department=np.where(ceo, "ceo", ["sales"] * 70 + ["support"] * 70),
    ).reset_index(drop=True)


def categories_in(html):
    return re.findall(r"<bdi>(code|maths|taxes)</bdi></th>", html)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "votes.csv"


@pytest.fixture
def serve(path):
    def client(frame):
        frame.to_csv(path, index=False)
        return TestClient(create_app(open_source(path)))

    return client


@pytest.mark.parametrize(
    ("address", "flags"),
    [
        ("since=2025-02-01", "--since 2025-02-01"),
        ("is.category=taxes", "--where category=taxes"),
        ("is.category=taxes&is.category=code", "--where category=taxes --where category=code"),
        ("min.seconds=100", "--min seconds=100"),
        ("is.seconds=500", "--where seconds=500"),
        ("is.department=ceo", "--where department=ceo"),
    ],
)
def test_one_persons_votes_cannot_be_selected(serve, path, run, tmp_path, address, flags):
    client = serve(office())
    for page in PAGES:
        response = client.get(f"/{page}?{address}")
        assert (response.status_code, "Fewer than 5 voters" in response.text) == (400, True)
    report, bundle = tmp_path / "report.html", tmp_path / "bundle"
    printed = run("report", path, *flags.split(), "-o", report, "--bundle", bundle)
    assert (printed.code, report.exists(), bundle.exists()) == (1, False, False)
    assert run("rank", path, *flags.split()).code == 0  # the operator's own tool has no such limit


def test_a_value_of_one_voter_is_not_offered_or_split_out(serve):
    client = serve(office())
    for page in (*PAGES, "groups", "groups?by=category", "audit", "leaderboard?is.category=law"):
        assert not re.findall("taxes|ceo", client.get(f"/{page}").text)
    assert categories_in(client.get("/head-to-head").text) == ["code", "maths"]


@pytest.mark.usefixtures("no_plots")
def test_a_value_of_one_voter_is_not_published(path, run, tmp_path):
    office().to_csv(path, index=False)
    run("report", path, "-o", tmp_path / "report.html", "--bundle", tmp_path / "bundle")
    for name in ("report.html", "bundle/votes.csv"):
        text = (tmp_path / name).read_text()
        assert ("maths" in text, re.findall("taxes|ceo", text)) == (True, [])


def test_drift_is_not_shown_when_half_of_the_votes_are_one_persons(serve, path, run):
    late = records(("ash", "birch", 10, 130)).assign(voter="v13", time="2025-03-01")
    html = serve(pd.concat([office().head(130), late])).get("/audit").text
    assert ("needs 5 voters in each half" in html, "Results shift" in html) == (True, False)
    printed = " ".join(run("audit", path).out.split())
    assert ("Drift" in printed, "needs 5 voters" in printed) == (True, False)


def test_head_to_head_hides_a_category_that_the_dates_leave_to_one_voter(serve):
    votes = office()
    votes.loc[votes["voter"] > "v3", ["time", "category"]] = ["2025-03-01", "maths"]
    votes.loc[votes["voter"] == "v13", "category"] = "code"
    assert categories_in(serve(votes).get("/head-to-head?since=2025-02-01").text) == ["maths"]


def test_a_voter_with_two_departments_costs_the_others_no_protection(serve):
    votes = office()
    votes.loc[0, "department"] = "support"
    client = serve(votes)
    assert "ceo" not in client.get("/leaderboard").text
    rare, absent = (client.get(f"/leaderboard.md?is.department={name}") for name in ("ceo", "cfo"))
    assert (rare.status_code, rare.text) == (absent.status_code, absent.text)
    assert rare.status_code == 400


def test_style_control_does_not_leave_one_voter(serve):
    votes = office()
    known = votes["voter"] == "v13"
    votes["length_a"], votes["length_b"] = np.where(known, [np.arange(140) + 9, [50] * 140], np.nan)
    assert "Fewer than 5 voters" in serve(votes).get("/leaderboard?style=on").text


@pytest.mark.parametrize("flags", ["--weights weight", "--ties drop"])
def test_the_fit_of_a_report_does_not_rest_on_one_voter(path, run, tmp_path, flags):
    votes = office().assign(weight=lambda votes: (votes["voter"] == "v13") * 1)
    votes.assign(winner=votes["winner"].where(votes["weight"] > 0, "tie")).to_csv(path, index=False)
    printed = run("report", path, *flags.split(), "-o", tmp_path / "report.html")
    assert (printed.code, "Fewer than 5 voters" in printed.err) == (1, True)


def test_a_filter_does_not_leave_a_pair_to_one_voter(serve):
    other = records(("ash", "cedar", 6, 4)).assign(voter="v1", category="code")
    client = serve(pd.concat([office(), other, other.assign(category="maths", voter="v2")]))
    assert re.search(
        "<small>of <a [^>]*>20</a></small>", client.get("/head-to-head?a=ash&b=cedar").text
    )
    assert "too few voters" in client.get("/head-to-head?a=ash&b=cedar&is.category=code").text
    assert ">10</a>" not in client.get("/heat-maps?is.category=code").text


def test_a_rare_category_cannot_be_told_from_one_that_nobody_has(serve):
    client = serve(office())
    rare, absent = (client.get(f"/leaderboard.md?is.category={name}") for name in ("taxes", "law"))
    assert (rare.status_code, rare.text) == (absent.status_code, absent.text)


def test_a_metric_that_one_voter_answered_is_refused_with_a_way_out(serve):
    client = serve(office().assign(metric=["tone"] * 130 + ["overall"] * 10))
    assert "filter the leaderboard by another metric" in client.get("/leaderboard").text
    assert client.get("/leaderboard?is.metric=tone").status_code == 200


def test_a_small_arena_can_be_filtered_while_everyone_stays_in(serve):
    client = serve(office().head(30).assign(time=["2025-01-01"] * 10 + ["2025-03-01"] * 20))
    assert client.get("/leaderboard.json?is.category=code").json()["votes"]["counted"] == 15
    assert client.get("/leaderboard.json?since=2025-02-01").status_code == 400


def test_judges_do_not_make_up_the_number():
    judged = office().head(50).assign(llm_judge=lambda votes: votes["voter"], time="2025-03-01")
    frame = pd.concat([office(), judged.assign(voter="llm-" + judged["voter"])], ignore_index=True)
    frame["time"] = pd.to_datetime(frame["time"], utc=True)
    source = InMemory(VoteSet(frame), ranking={"judges": "all"})
    with refused("too_few_voters"):
        select_votes(source, VoteQuery.of(since="2025-02-01"), public=True)
    assert select_votes(source, VoteQuery(judges="v0"), public=True).counts.counted == 10


@pytest.mark.parametrize(
    ("voters", "people"),
    [([None] * 7, 7), (["a"] * 10 + [None] * 4, 1), (["a", "b"] + [None] * 50, 52), ([], 0)],
)
def test_unnamed_votes_count_as_people_only_when_they_are_most(voters, people):
    assert number_of_people(pd.DataFrame({"voter": pd.Series(voters, dtype="str")})) == people
