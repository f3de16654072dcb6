import json

import pandas as pd
import pytest

from arena.admin.exclusions import set_excluded
from arena.domain import Answer
from arena.errors import ArenaError
from arena.store.exclusions import KINDS
from arena.store.frames import vote_set
from arena.voting.pool import PoolVoting
from tests.imports import import_votes
from tests.pools import pool, stocked

VOTES = """model_a,model_b,winner,voter,prompt,count
ant,bee,model_a,ann,q1,1
ant,cat,model_a,ann,q2,2
bee,cat,tie,bob,q1,4
cat,ant,model_b,bob,q3,8
"""


@pytest.fixture
def arena(folder, tmp_path):
    (tmp_path / "old.csv").write_text(VOTES)
    import_votes(folder.db, tmp_path / "old.csv")
    return folder


@pytest.mark.parametrize(
    ("kind", "name", "gone"),
    [
        ("voter", "ann", 3),
        ("battle", "3", 4),
        ("prompt", "q1", 5),
        ("model", "ant", 11),
        ("source", "old.csv", 15),
    ],
)
def test_each_kind_is_set_aside_accounted_for_and_restored(arena, run, kind, name, gone):
    def board():
        return json.loads(run("rank", arena.path, "--format", "json", "--resamples", 0).out)

    before = board()
    assert run("exclude", kind, name, "--reason", "a test", "--dir", arena.path).code == 0
    left_out = {f"{kind} set aside: a test": gone}
    assert board()["votes"] == {"cast": 15, "counted": 15 - gone, "left_out": left_out}
    assert run("exclude", "--dir", arena.path).out.startswith(kind)
    run("exclude", kind, name, "--undo", "--dir", arena.path)
    assert board() == before


def test_the_names_in_an_export_can_be_excluded(arena, run, tmp_path):
    run("export", "votes", tmp_path / "out.csv", "--dir", arena.path)
    last = pd.read_csv(tmp_path / "out.csv").iloc[-1]
    for kind, name in (("battle", last.battle_id), ("voter", last.voter)):
        run("exclude", kind, name, "--reason", kind, "--dir", arena.path)
    assert vote_set(arena.db).left_out == {"voter set aside: voter": 12}


def test_votes_left_out_say_by_a_code_what_was_excluded(arena):
    (done,) = set_excluded(arena.db, "voter", ["ann"], "a test", undo=False)
    (reason,) = vote_set(arena.db).left_out
    assert (done.code, done.values) == ("excluded", {"kind": "voter", "name": "ann"})
    assert (reason.code, reason.values) == ("voter_excluded", {"reason": "a test"})


@pytest.mark.parametrize("kind", KINDS)
def test_the_refusal_of_an_unknown_name_keeps_commands_out_of_its_fact(arena, kind):
    with pytest.raises(ArenaError) as refused:
        set_excluded(arena.db, kind, ["zzz"], "a test", undo=False)
    assert (refused.value.code, refused.value.values["kind"]) == ("unknown_target", kind)
    assert "`arena" not in refused.value.fact


def test_an_exclusion_needs_a_reason(arena, run):
    assert run("exclude", "model", "ant", "--dir", arena.path).code == 2
    assert vote_set(arena.db).left_out == {}


def test_one_unknown_name_changes_nothing(arena, run):
    refused = run("exclude", "model", "ant", "bees", "--reason", "x", "--dir", arena.path)
    assert (refused.code, "Did you mean 'bee'" in refused.err) == (1, True)
    assert vote_set(arena.db).left_out == {}


@pytest.mark.parametrize(
    "target", [("model", "x"), ("prompt", "Question 0?"), ("source", "DataFrame")]
)
def test_what_is_set_aside_leaves_a_running_pool_with_its_votes(folder, run, target):
    voting = PoolVoting(stocked(folder, pool(["x", "y"], prompts=1)))
    voting.vote("one", voting.show("one").token, Answer("tie"))
    assert voting.show("two").exchanges
    run("exclude", *target, "--reason", "broken", "--dir", folder.path)
    assert voting.show("two").pool_is_empty
    assert list(vote_set(folder.db).left_out.values()) == [1]


def test_a_table_of_voters_joins_on_their_ids(arena, run, tmp_path):
    (tmp_path / "people.csv").write_text("Voter ID;Role;Age\nann;agent;41,5\nzoe;agent;\n")
    said = run("import", tmp_path / "people.csv", "--dir", arena.path).err
    assert "1 voter, such as 'zoe'" in said
    votes = vote_set(arena.db).frame
    assert list(votes.age[:2]) == [41.5, 41.5]
    assert list(votes.role.isna()) == [False, False, True, True]


def test_a_voter_with_two_different_rows_is_refused(arena, run, tmp_path):
    (tmp_path / "people.csv").write_text("voter,role\nann,agent\nann,customer\n")
    refused = run("import", tmp_path / "people.csv", "--dir", arena.path)
    assert (refused.code, "'ann' on line 3" in refused.err) == (1, True)


def test_a_word_among_other_voters_numbers_is_refused(arena, run, tmp_path):
    (tmp_path / "ages.csv").write_text("voter,age\nann,31\nbob,45\n")
    (tmp_path / "slip.csv").write_text("voter,age\nann,forty\n")
    assert run("import", tmp_path / "ages.csv", "--dir", arena.path).code == 0
    refused = run("import", tmp_path / "slip.csv", "--dir", arena.path)
    assert (refused.code, "'forty'" in refused.err) == (1, True)
    assert set(vote_set(arena.db).frame.age) == {31, 45}
    aside = run("exclude", "source", "ages.csv", "--reason", "x", "--dir", arena.path)
    assert (aside.code, "no votes" in aside.err) == (1, True)
