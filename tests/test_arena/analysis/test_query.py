"""Which votes count."""

import json

import pandas as pd
import pytest

from arena import Arena, ArenaError, read_votes
from arena.analysis.leaderboard import rank_votes
from arena.analysis.query import VoteQuery, select_votes
from arena.config import Ranking
from arena.vote_set import VoteSet
from ratings import bradley_terry
from tests.pools import pool

from .samples import InMemory, close_at_the_top, records, surveyed


def where(votes, column, *values):
    return select_votes(InMemory(votes), VoteQuery.of((column, value) for value in values))


def test_every_vote_is_accounted_for():
    frame = records(("a", "b", 2, 2)).assign(count=[5, 1, 7, 2], topic=["x", "y", "x", "y"])
    votes = where(VoteSet(frame, left_out={"not blind": 4}), "topic", "x")
    board = rank_votes(votes, Ranking(resamples=0))
    assert (board.counts.cast, board.counts.counted) == (19, 12)
    assert board.counts.left_out == {"not blind": 4, "topic is not x": 3}
    assert board.table.wins.to_dict() == {"a": 5, "b": 7}


def test_a_filter_that_rejects_every_vote_says_why():
    votes = where(VoteSet(records(("a", "b", 25, 15)).assign(topic="code")), "topic", "Code")
    board = rank_votes(votes, Ranking())
    assert board.counts.sentence == "0 of 40 votes counted. Left out: 40 (topic is not Code)."
    assert board.notes == ("No vote has topic 'Code'. Its values are 'code'.",)


@pytest.mark.parametrize(
    ("held", "typed", "counted"),
    [
        (["3.10", "3.1", "3.1", None], ["3.10"], 1),
        (pd.Categorical(["x", "y", "z", None]), ["x", "z"], 2),
        (["x", None, None, None], [""], 3),
        ([8.0, 8.0, 9.5, None], ["8"], 2),
        ([8, 8, 8, 9], ["8.0", "many"], 3),
        ([True, False, False, False], ["TRUE"], 1),
    ],
)
def test_a_filter_reads_its_value_as_the_column_holds_it(held, typed, counted):
    votes = VoteSet(records(("a", "b", 2, 2)).assign(my_column=held))
    assert where(votes, "My Column", *typed).counts.counted == counted


def test_a_mistyped_column_is_refused_with_the_nearest():
    with pytest.raises(ArenaError, match="Did you mean 'topic'") as refused:
        where(VoteSet(close_at_the_top().assign(topic="x")), "topik", "x")
    assert (refused.value.code, refused.value.values) == ("no_such_column", {"column": "topik"})


@pytest.fixture
def survey(tmp_path):
    surveyed().to_csv(tmp_path / "votes.csv", index=False)
    return tmp_path / "votes.csv"


@pytest.mark.parametrize(
    ("flags", "left_out"),
    [
        ("--min age=22 --max age=26", {"age is not at least 22 and at most 26": 70}),
        ("--min level=8 --where level=", {"level is not at least 8 or missing": 84}),
        ("--max age=20.5 --where age=31", {"age is not at most 20.5 or 31": 100}),
    ],
)
def test_flags_bound_a_number(run, survey, flags, left_out):
    printed = run("rank", survey, *flags.split(), "--format", "json")
    assert json.loads(printed.out)["votes"]["left_out"] == left_out


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ("--min age=old", 2, "not a number"),
        ("--min age", 2, "COL=VALUE"),
        ("--min age=30 --max age=20", 2, "backwards"),
        ("--min role=3", 1, "not a number"),
    ],
)
def test_a_bad_range_is_refused_with_its_cause(run, survey, flags, code, words):
    refused = run("rank", survey, *flags.split())
    assert (refused.code, words in refused.err) == (code, True)


@pytest.fixture
def two_metrics(tmp_path):
    """Overall favours ant, 30 to 10. Tone favours bee, 60 to 0."""
    overall = records(("ant", "bee", 30, 10)).assign(metric="overall")
    votes = pd.concat([overall, records(("ant", "bee", 0, 60)).assign(metric="tone")])
    with Arena(tmp_path / "two") as arena:
        arena.add_responses(responses := pool(prompts=1))
        arena.add_votes(votes.assign(prompt=responses["prompt"].iloc[0]))
        yield arena


def test_a_programs_votes_are_those_of_the_leaderboard(two_metrics):
    votes = two_metrics.votes()
    assert bradley_terry(votes).table.index[0] == two_metrics.leaderboard().table.index[0] == "ant"
    assert votes.attrs["left_out"] == {"metric is not overall": 60}
    assert [note.code for note in votes.attrs["notes"]] == ["overall_metric"]
    assert len(two_metrics.votes(metric="tone")) == 60
    assert two_metrics.leaderboard(metric="tone").table.index[0] == "bee"
    assert len(two_metrics.votes(metric="all")) == 100


@pytest.mark.parametrize("names", [("quality_overall", "tone"), ("overall", "tone_overall")])
def test_overall_may_stand_anywhere_in_a_metrics_name_but_best_first(tmp_path, names):
    records(("ant", "bee", 3, 1)).assign(metric=names * 2).to_csv(tmp_path / "v.csv", index=False)
    assert set(read_votes(tmp_path / "v.csv")["metric"]) == {names[0]}


def test_an_export_whose_readers_ignore_the_metric_holds_one(two_metrics, run, tmp_path):
    def exported(*words):
        run("export", words[0], tmp_path / "out.csv", *words[1:], "--dir", tmp_path / "two")
        return pd.read_csv(tmp_path / "out.csv")

    assert exported("preferences").chosen_model.value_counts().to_dict() == {"ant": 30, "bee": 10}
    assert set(exported("preferences", "--where", "metric=tone").chosen_model) == {"bee"}
    assert len(exported("votes", "--layout", "fastchat")) == 40
    assert len(exported("votes", "--layout", "fastchat", "--where", "metric=all")) == 100
    assert len(exported("votes")) == 100
    assert len(read_votes(tmp_path / "out.csv")) == 40


def test_an_export_with_no_overall_metric_keeps_and_marks_them_all(folder, run, tmp_path):
    with Arena(folder.path) as arena:
        arena.add_votes(records(("ant", "bee", 3, 1)).assign(metric=["facts", "tone"] * 2))
    run("export", "votes", tmp_path / "out.csv", "--layout", "fastchat", "--dir", folder.path)
    assert list(pd.read_csv(tmp_path / "out.csv").metric) == ["facts", "tone"] * 2


def test_only_votes_and_preferences_are_filtered(folder, run, tmp_path):
    refused = run("export", "voters", tmp_path / "v.csv", "--where", "a=b", "--dir", folder.path)
    assert (refused.code, (tmp_path / "v.csv").exists()) == (2, False)


def test_people_are_named_among_the_judges(run, tmp_path):
    people, path = surveyed(), tmp_path / "votes.csv"
    pd.concat([people, people.assign(llm_judge="oracle", voter="oracle")]).to_csv(path, index=False)
    asked = (path, "--judges", "all", "--format", "json")
    groups = json.loads(run("groups", *asked, "--by", "llm_judge").out)["groups"]
    assert [group["name"] for group in groups] == ["oracle", "people"]
    counts = json.loads(run("rank", *asked, "--where", "llm_judge=people").out)["votes"]
    assert counts["left_out"] == {"llm_judge is not people": 120}
