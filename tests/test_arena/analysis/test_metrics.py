"""Votes on several criteria: each is one vote, and no two questions are pooled."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from arena import Arena, read_votes
from arena.analysis.anonymity import attributes, of_voters
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.audit import find_suspects
from arena.analysis.battles import BattleQuery, select_battles
from arena.analysis.groups import group_votes, query_for_groups
from arena.analysis.leaderboard import rank_votes
from arena.analysis.model_stats import reasons_by_model
from arena.analysis.query import VoteQuery, select_votes
from arena.background.adaptive_pairs import PairUpdater
from arena.config import Config
from arena.domain import Answer, Preference
from arena.errors import ArenaError
from arena.store import settings
from arena.voting.pool import PoolVoting
from tests.criteria import cast, criteria_arena, with_criteria
from tests.pools import stocked
from tests.test_arena.analysis.samples import records

EVERY = VoteQuery(every_metric=True)


def on(metric):
    return VoteQuery.of([("metric", metric)])


def codes(votes):
    return [note.code for note in votes.notes]


def test_a_pair_judged_on_three_criteria_is_one_vote_with_three_rows(folder):
    source = ArenaVotes(criteria_arena(folder, voters=2))
    every, deciding = select_votes(source, EVERY), select_votes(source)
    assert (len(every.frame), every.counts.cast, every.counts.counted) == (24, 8, 8)
    assert every.frame["metric"][:3].tolist() == ["accuracy", "clarity", "tone"]
    assert every.frame["strength"][:3].fillna(0).tolist() == [2, 1, 0]
    assert (deciding.criterion, deciding.counts) == ("accuracy", every.counts)
    assert select_votes(source, on("tone")).counts == every.counts
    by_metric = select_votes(source, query_for_groups(VoteQuery(), "metric"))
    assert group_votes(by_metric, source.config.ranking, "metric").counts == every.counts


def test_a_voters_answer_comes_out_as_it_went_in(folder):
    asked = {name: {"question": f"{name}?"} for name in ("tone", "overall")}
    folder = stocked(folder, criteria=asked, voting={"scale": 5})
    given = {"overall": Preference("model_b", 2), "tone": Preference("model_a", 1)}
    voting = PoolVoting(folder)
    voting.vote("v", voting.show("v").token, Answer("model_b", criteria=given, scale=5))
    rows = select_votes(ArenaVotes(folder), EVERY).frame.itertuples()
    assert {row.metric: Preference(row.winner, row.strength) for row in rows} == given


def test_an_exclusion_takes_all_of_a_votes_criteria(folder, run):
    source = ArenaVotes(criteria_arena(folder, voters=2))
    run("exclude", "battle", 1, "--reason", "a test", "--dir", folder.path)
    every = select_votes(source, EVERY)
    assert (len(every.frame), every.counts.cast, every.counts.counted) == (21, 8, 7)


def test_the_plan_and_the_closing_count_pairs_on_the_deciding_criterion(folder):
    study = 'criterion = "clarity"\nplanned_votes = 40\nclose_when_decided = true'
    source = ArenaVotes(criteria_arena(folder, voters=10, study=study))
    board = rank_votes(select_votes(source), source.config.ranking)
    assert (board.verdict.pick, board.counts.counted, board.finished) == ("bee", 40, True)
    PairUpdater(source).refresh()
    with folder.db.read() as connection:
        closed = settings.get(connection, settings.CLOSED)
    assert (closed["best"], closed["votes"]) == ("bee", 40)
    assert closed["sentence"].startswith("On clarity")


@pytest.mark.parametrize(
    ("names", "deciding"),
    [
        (["tone", "quality_overall"], "quality_overall"),
        (["tone_overall", "overall"], "overall"),
    ],
)
def test_an_arena_and_a_file_take_the_same_criterion_for_the_overall_one(tmp_path, names, deciding):
    records(("ant", "bee", 1, 1)).assign(metric=names).to_csv(path := tmp_path / "votes.csv")
    config = Config(criteria={name: {"question": f"{name}?"} for name in names})
    assert config.deciding_criterion == read_votes(path)["metric"].item() == deciding


def test_imported_metrics_follow_the_criterion_under_study(folder, run, tmp_path):
    votes = records(("ant", "bee", 2, 2)).assign(metric=["overall", "tone"] * 2)
    votes.to_csv(path := tmp_path / "votes.csv", index=False)
    run("import", path, "--dir", folder.path)
    folder = stocked(folder, study={"criterion": "tone"})
    voting = PoolVoting(folder)
    voting.vote("v", voting.show("v").token, Answer("tie"))
    chosen = select_votes(ArenaVotes(folder))
    assert (chosen.criterion, chosen.counts.counted) == ("tone", 3)
    with pytest.raises(ArenaError, match="None is 'tune'"):
        select_votes(ArenaVotes(replace(folder, config=Config(study={"criterion": "tune"}))))


def test_a_vote_on_more_criteria_changes_no_attribute():
    voters = [*range(20), 20, 20]
    votes = pd.DataFrame({"voter": voters, "team": np.array(voters) % 3, "topic": [*"xy"] * 11})
    votes["remark"] = [f"remark {number}" for number in range(22)]
    each = pd.concat([votes.assign(metric=name) for name in "abc"]).astype({"metric": "category"})
    for frame, own in ((votes, []), (each, ["metric"])):
        assert attributes(frame) == ["team", "topic", *own]
        assert [name for name in attributes(frame) if of_voters(frame, name)] == ["team"]


def test_suspects_and_reasons_count_each_vote_once(folder, monkeypatch, run, tmp_path):
    source, seen = ArenaVotes(criteria_arena(folder, voters=2, reason="right")), []
    won, lost = reasons_by_model(source).models["ant"]
    assert (won.votes, lost.votes) == (8, 0)

    def record(frame, **_):
        seen.append(len(frame))
        return type("Found", (), {"evidence": pd.DataFrame()})

    monkeypatch.setattr("arena.analysis.audit.suspect_voters", record)
    assert (find_suspects(source), seen) == ({}, [8])
    imported = records(("ant", "bee", 3, 3)).assign(metric=["accuracy", "tone"] * 3)
    imported.to_csv(path := tmp_path / "votes.csv", index=False)
    run("import", path, "--dir", folder.path)
    assert (find_suspects(source), seen) == ({}, [8, 11])


@pytest.mark.parametrize("metric", ["accuracy", "clarity", "tone"])
def test_a_battle_has_its_texts_and_reasons_on_every_criterion(folder, metric):
    source = ArenaVotes(criteria_arena(folder, voters=2, reason="right"))
    query = BattleQuery(on(metric), text="1?", reason="right")
    found = select_battles(source, query, public=False)
    battles = found.read(found.rows)
    assert [(one.prompt, one.criterion) for one in battles] == [("Question 1?", metric)] * 2
    assert all(one.exchanges for one in battles)


def test_votes_on_other_questions_are_kept_apart_and_said(folder):
    folder = criteria_arena(folder, voters=1)
    cast(folder, voters=2, criteria={})
    cast(folder, voters=3, criteria={"overall": ("bee", None), "tone": ("ant", None)})
    votes = select_votes(ArenaVotes(with_criteria(folder, ["tone", "overall"])))
    assert (votes.criterion, votes.counts.counted) == ("overall", 12)
    assert votes.left_out == {"cast without criteria": 8, "not asked about overall": 4}
    assert codes(votes) == ["votes_without_criteria", "criteria_not_asked", "overall_metric"]
    assert votes.notes[1].values["metrics"] == ["accuracy", "clarity"]
    plain = select_votes(ArenaVotes(replace(folder, config=Config())))
    assert (plain.counts.counted, codes(plain)) == (8, ["criteria_not_asked"])


def test_pooling_is_warned_of_and_so_are_votes_that_name_no_metric(tmp_path, run):
    votes = records(("ant", "bee", 4, 2)).assign(metric=["overall", "tone", None] * 2)
    votes.to_csv(path := tmp_path / "votes.csv", index=False)
    assert read_votes(path, metric="all").attrs["notes"][-1].code == "metrics_pooled"
    for command in ("rank", "history", "audit"):
        said = run(command, path, "--where", "metric=all", "--format", "markdown").out
        assert said.count("pools those questions") == 1, command
    assert read_votes(path).attrs["notes"][-1].values == {"metric": "overall", "votes": 2}


@pytest.mark.sqlite
@pytest.mark.parametrize("layout", [[], ["--layout", "fastchat"]])
def test_an_export_imports_as_the_same_answers_and_only_once(folder, run, tmp_path, layout):
    folder = criteria_arena(folder, voters=2)
    cast(folder, voters=1, criteria={})
    part, whole, flags = tmp_path / "a.jsonl", tmp_path / "b.jsonl", ["--dir", folder.path, *layout]
    run("export", "votes", part, *flags, "--where", "metric=tone")
    assert "12 votes" in run("export", "votes", whole, *flags, "--where", "metric=all").err
    with_criteria(replace(folder, path=tmp_path), ["accuracy", "clarity", "tone"])
    with Arena(folder.path) as first, Arena(tmp_path) as second:
        second.add_votes(part)
        second.add_votes(whole)
        for metric in (None, "clarity", "tone"):
            names = ["model_a", "model_b", "winner", "strength"]
            ours, theirs = (one.votes(metric=metric)[names] for one in (first, second))
            assert ours.to_csv(index=False) == theirs.to_csv(index=False)


def test_preferences_and_battles_name_their_criterion_and_strength(folder, run, tmp_path):
    criteria_arena(folder, voters=1)

    def exported(kind, *flags):
        run("export", kind, tmp_path / "out.csv", "--dir", folder.path, *flags)
        return pd.read_csv(tmp_path / "out.csv")

    pairs = exported("preferences", "--where", "metric=all")
    found = set(pairs[["metric", "chosen_model", "strength"]].itertuples(index=False, name=None))
    assert found == {("accuracy", "ant", 2), ("clarity", "bee", 1)}
    assert exported("preferences")["metric"].tolist() == ["accuracy"] * 4
    battles = exported("battles", "--where", "metric=all")
    assert (len(battles), battles["response_a"].isna().sum()) == (12, 0)
