import json
import math
import re
from dataclasses import replace

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import ratings
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.leaderboard import rank_votes
from arena.analysis.query import select_votes
from arena.analysis.source import open_source
from arena.config import Ranking
from arena.domain import Answer
from arena.render import verdict_wording
from arena.voting.pool import PoolVoting
from arena.web.app import create_app
from tests.pools import stocked


@pytest.fixture
def file(tmp_path):
    def write(wins, losses, model="ant", **columns):
        rows = {"winner": ["model_a", "model_b"], "count": [wins, losses], **columns}
        pd.DataFrame({"model_a": model, "model_b": "bee", **rows}).to_csv(path, index=False)
        return path

    path = tmp_path / "votes.csv"
    return write


def verdict(run, *arguments):
    return json.loads(run("rank", *arguments, "--format", "json").out)["verdict"]


@pytest.mark.parametrize("kind", ["table", "markdown", "latex", "json", "csv"])
def test_the_verdict_is_in_every_format(run, file, kind):
    result = run("rank", file(160, 40), "--format", kind)
    assert ("ant is the best" if kind == "latex" else "Pick ant.") in result.out + result.err


def test_the_verdict_heads_the_page_and_the_report_and_names_stay_text(run, file, tmp_path):
    path = file(160, 40, model="<i>ant")
    run("report", path, "-o", tmp_path / "report.html")
    page = TestClient(create_app(open_source(path))).get("/leaderboard").text
    for html in (page, (tmp_path / "report.html").read_text()):
        assert html.split('class="arena-conclusion">')[1].startswith("Pick &lt;i&gt;ant.")
        assert "<i>ant" not in html


@pytest.mark.parametrize("record", [(160, 40), (62, 38), (5000, 5000), (3, 0)])
def test_the_verdict_is_the_librarys(run, file, record):
    path = file(*record)
    ours, theirs = verdict(run, path), ratings.verdict(pd.read_csv(path))
    assert (ours["state"], ours["best"]) == (theirs.state, theirs.best)
    assert (ours["contenders"], ours["pick"]) == (list(theirs.contenders), theirs.pick)
    assert ours["shortfall"] == pytest.approx(theirs.shortfall)


def test_a_lead_in_the_table_without_a_verdict_is_explained(run, file):
    found = verdict(run, file(62, 38))
    assert found["sentence"] == "Pick ant for now. It won 62% of its 100 votes."
    assert found["explanation"].startswith("It leads on the votes so far, but could be up to")
    assert found["explanation"].endswith("If these are all, mark them as final.")
    assert verdict(run, file(62, 38), "--final")["state"] == "decided"


def test_the_shortfall_is_given_in_points_and_as_a_share_of_votes(run, file):
    found = verdict(run, file(55, 45), "--final")
    # Log-odds of 55 to 45, with the usual standard error, at a two-sided 4.5%.
    bound = 2.0047 * math.sqrt(1 / 55 + 1 / 45) - math.log(55 / 45)
    assert found["shortfall"] == pytest.approx(bound * 400 / math.log(10), abs=0.1)
    assert found["shortfall_share"] == pytest.approx(1 / (1 + math.exp(-bound)), abs=1e-3)
    assert "up to 36 points behind the best, which would win 55%" in found["explanation"]
    assert "margin" not in found["explanation"]
    assert (
        "within the margin of 40"
        in verdict(run, file(55, 45), "--final", "--margin", 40)["explanation"]
    )


@pytest.mark.parametrize("flags", [(), ("--final",)])
@pytest.mark.parametrize("kind", ["table", "latex"])
def test_a_file_is_never_asked_for_more_votes(run, file, kind, flags):
    printed = run("rank", file(501, 499), "--format", kind, *flags).out
    assert not re.search(r"\d more|Keep voting|would take", printed)
    assert "behind the best" in " ".join(printed.split())


def team(records):
    """A voter for each record of north's wins and losses against each of three rivals."""
    rows = [
        ("north", rival, winner, count, f"v{voter}")
        for voter, record in enumerate(records)
        for rival in ("south", "east", "west")
        for winner, count in zip(("model_a", "model_b"), record, strict=True)
    ]
    return pd.DataFrame(rows, columns=["model_a", "model_b", "winner", "count", "voter"])


def test_a_fifth_voter_who_agrees_takes_nothing_away(run, tmp_path):
    records, path = [(19, 1), (11, 9), (18, 2), (11, 9), (11, 9)], tmp_path / "votes.csv"
    team(records[:4]).to_csv(path, index=False)
    four = verdict(run, path, "--final")
    assert four["explanation"] == "It is the best for these voters, and that is settled."
    team(records).to_csv(path, index=False)
    five = verdict(run, path, "--final")
    assert (
        five["sentence"]
        == "Pick north. It won 70% of its 300 votes, and all 5 voters rate it first."
    )
    assert (five["state"], five["state_for_these_voters"]) == ("undecided", "decided")
    assert five["explanation"].startswith(f"{four['explanation']} For other people")
    assert verdict(run, path, "--final", "--these-voters")["state"] == "decided"


def test_the_voters_who_rate_the_pick_first_are_counted(run, tmp_path):
    team([(18, 2)] * 5 + [(2, 18), (1, 0)]).to_csv(path := tmp_path / "votes.csv", index=False)
    found = verdict(run, path)
    assert found["voters"] == {"voters": 7, "with_ranking": 6, "first": 5}
    assert found["sentence"].endswith("5 of the 6 voters with enough votes rate it first.")


def test_the_count_of_voters_is_never_about_a_few_among_more(run, tmp_path):
    team([(18, 2)] * 2 + [(1, 0)] * 8).to_csv(path := tmp_path / "votes.csv", index=False)
    assert verdict(run, path)["voters"] is None


def test_a_decided_model_is_alone_in_first_place_in_every_table(run, tmp_path):
    votes = pd.concat(
        pd.DataFrame({"winner": ["model_a", "model_b"], "count": [61, 39]}).assign(
            model_a="north", model_b=f"m{rival}"
        )
        for rival in range(8)
    )
    assert ratings.bradley_terry(votes).table["rank_worst"]["north"] > 1
    votes.to_csv(path := tmp_path / "votes.csv", index=False)
    document = json.loads(run("rank", path, "--final", "--format", "json").out)
    first, *rest = document["models"]
    assert (document["verdict"]["best"], first["rank_worst"], first["overlaps"]) == ("north", 1, [])
    assert all(row["rank_best"] == 2 and "north" not in row["overlaps"] for row in rest)


def test_llmfao_has_one_count_of_rivals_and_one_answer_on_what_to_collect(shared_data):
    client = TestClient(create_app(open_source(shared_data / "llmfao/crowd-comparisons.csv")))
    html = client.get("/leaderboard").text
    assert html.split('class="arena-conclusion">')[1].startswith("Pick GPT 4")
    top, row = re.findall(r"oo close to call with (\d+) others", html)[:2]
    assert top == row
    document = client.get("/leaderboard.json?prompts=only").json()
    assert not (document["verdict"]["limit"] and "More votes would" in str(document["notes"]))


def test_a_real_lead_within_the_margin_is_explained(run, file):
    found = verdict(run, file(10160, 9840), "--margin", "25")
    assert (found["state"], found["pick"]) == ("equivalent", "ant")
    assert found["explanation"].startswith("It is within 25 points of bee")
    assert "smaller than the margin" in found["explanation"]


@pytest.mark.parametrize("flags", [("--method", "elo"), ("--resamples", "0")])
def test_a_board_that_cannot_have_a_verdict_says_why(run, file, flags):
    assert verdict(run, file(160, 40), *flags) is None
    assert "A verdict needs" in run("rank", file(160, 40), *flags).out


@pytest.mark.parametrize(
    ("columns", "flags", "start"),
    [
        ({"simulated": True}, (), "Simulated: Pick"),
        ({"llm_judge": "oracle"}, (), "LLM-judged, with votes by oracle. Pick"),
        ({"topic": "code"}, ("--where", "topic=code"), "On the selected votes, pick"),
        ({"time": "2025-02-01"}, ("--since", "2025-01-01"), "On the selected votes, pick"),
    ],
)
def test_a_verdict_cannot_be_quoted_as_more_than_it_is(run, file, columns, flags, start):
    assert verdict(run, file(160, 40, **columns), *flags)["sentence"].startswith(f"{start} ant. ")


def test_an_arena_with_voters_is_told_to_keep_voting(folder):
    voting = PoolVoting(stocked(folder))
    voting.vote("v", voting.show("v").token, Answer("model_a"))
    board = rank_votes(select_votes(ArenaVotes(folder)), Ranking())
    assert re.search(r"About [\d,]+ more votes may settle it", verdict_wording.explanation(board))
    assert "The 3 votes left to cast" in verdict_wording.explanation(replace(board, votes_left=3))
    assert "more votes may" not in verdict_wording.explanation(replace(board, votes_left=0))


@pytest.mark.parametrize("margin", ["-1", "nan", "inf"])
def test_a_margin_that_is_no_gap_is_refused(run, file, margin):
    result = run("rank", file(160, 40), f"--margin={margin}")
    assert result.code == 2
    assert "--margin" in result.err


def votes_of(tmp_path, *rows):
    columns = ["model_a", "model_b", "winner", "count"]
    pd.DataFrame(rows, columns=columns).to_csv(path := tmp_path / "votes.csv", index=False)
    return path


@pytest.mark.parametrize("winner", ["tie", "both_bad"])
def test_a_vote_for_neither_side_is_no_win(run, tmp_path, winner):
    found = verdict(run, votes_of(tmp_path, ("ant", "bee", winner, 60)))
    assert found["sentence"] == "Pick ant for now. It won none and lost none of its 60 votes."
    assert found["explanation"].startswith("It is level with bee")
    path = votes_of(tmp_path, ("ant", "bee", winner, 60), ("ant", "bee", "model_a", 40))
    assert "won 70% of its 100 votes (a tie counts half)" in verdict(run, path)["sentence"]


def test_a_model_with_too_few_votes_is_named_as_the_reason(run, tmp_path):
    rows = [("ant", "bee", "model_a", 75), ("ant", "bee", "model_b", 25)]
    path = votes_of(tmp_path, *rows, ("ant", "cat", "model_a", 19))
    said = verdict(run, path, "--final")["explanation"]
    assert said.endswith("cat has under 20 votes, too few to rule out.")
    assert "so far" not in said


def test_models_that_never_met_are_told_to_meet(run, tmp_path):
    path = votes_of(tmp_path, ("ant", "bee", "model_a", 30), ("cat", "dog", "model_a", 35))
    said = verdict(run, path)["explanation"]
    assert ("2 groups that never met" in said, "final" in said) == (True, False)


@pytest.mark.parametrize("record", [(11, 9), (10000, 10000), (19, 1)])
def test_a_caption_keeps_its_scope_in_every_state(run, tmp_path, record):
    team([record] * 5).to_csv(path := tmp_path / "votes.csv", index=False)
    assert "for these voters" in run("rank", path, "--these-voters", "--format", "latex").out
