import numpy as np
import pandas as pd
import pytest

import ratings
from arena import Arena
from arena.cli.export import Content, export
from arena.files.options import ReadOptions
from arena.files.votes import read_vote_set
from arena.importing.run import import_tables
from arena.store import battles, content, voters
from arena.store.frames import vote_set
from tests.imports import import_votes
from tests.refusals import refused

POOL = "prompt_id,prompt,model,response,category,source,correct\n"
POOL += "7,Why?,x,a,chat,web,1\n7,Why?,y,b,chat,web,0\n"


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    voter = rng.integers(8, size=120)
    return pd.DataFrame(
        {
            "model_a": rng.choice(["NA", "=x"], 120),
            "model_b": rng.choice(["3.10", "3.1"], 120),
            "winner": rng.choice(["model_a", "model_b", "tie", "both_bad"], 120),
            "voter": [f"person{number}@example.org" for number in voter],
            "prompt": rng.integers(12, size=120),
            "age": 20 + voter,
            "weight": rng.random(120),
            "count": rng.integers(1, 3, 120),
        }
    )


def vote_in_browser(db):
    with db.write() as connection:
        x, y = content.all_responses(connection)
        draw = battles.Draw(
            x.prompt_id, (y.contestant_id, x.contestant_id), (y.id, x.id), "even", 1
        )
        battle = battles.begin(connection, voters.find_or_add(connection, "hash"), draw)
        battles.add_vote(connection, battle, "model_b", revealed=False)


def test_no_votes(db, tmp_path):
    assert {"model_a", "model_b", "winner"} <= set(vote_set(db).frame)
    export(Content.VOTES, tmp_path / "out.csv", tmp_path)
    assert read_vote_set(tmp_path / "out.csv").frame.empty


def test_votes_come_back_in_order_with_pseudonyms(db, study):
    assert import_votes(db, study).votes == study["count"].sum()
    frame = vote_set(db).frame
    for name in ("model_a", "model_b", "winner", "age", "weight", "count"):
        assert frame[name].tolist() == study[name].tolist()
    assert (pd.factorize(frame.voter)[0] == pd.factorize(study.voter)[0]).all()
    assert "person" not in frame.to_csv()
    with db.read() as connection:
        assert all(set(voter.attributes) == {"age"} for voter in content.all_voters(connection))


def test_browser_votes_and_imported_ones_share_prompts_and_attributes(db, load):
    load(pool=POOL)
    vote_in_browser(db)
    load(votes="left,right,winner,question_id,category\nx,y,x,7,chat\nx,y,y,8,code\nx,y,y,Why?,\n")
    frame = vote_set(db).frame
    assert frame.prompt.tolist() == ["7", "7", "8", "7"]
    assert frame.category.tolist() == ["chat", "chat", "code", "chat"]
    first = frame.loc[0, ["model_a", "mode", "correct_a", "correct_b", "prompt_source"]]
    assert first.tolist() == ["y", "pool", 0, 1, "web"]
    assert frame.source[1] == "votes.csv"
    assert not {"count", "simulated"} & set(frame)


def test_joining_votes_to_the_pool_is_reported(load):
    result = load(votes="left,right,winner,prompt\nx,y,x,7\nx,y,x,8\n", pool=POOL)
    assert "1 of 2 prompts, such as 'Why?'" in result.lines[-2]


def test_a_prompt_known_by_id_gets_its_text_later(db, load):
    load(votes="left,right,winner,prompt\nx,y,x,7\n")
    load(pool=POOL)
    assert vote_set(db).frame.category.tolist() == ["chat"]


@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl"])
def test_an_export_reads_back_as_the_same_votes(db, load, study, tmp_path, suffix):
    load(pool=POOL)
    vote_in_browser(db)
    import_votes(db, study, simulated=True)
    export(Content.VOTES, tmp_path / f"out{suffix}", tmp_path)
    votes = read_vote_set(tmp_path / f"out{suffix}")
    read = votes.frame.drop(columns=["battle_id", "draw_policy", "draw_probability"])
    pd.testing.assert_frame_equal(read, vote_set(db).frame, check_like=True, check_exact=True)
    assert votes.simulated
    boards = [ratings.bradley_terry(v.frame, n_resamples=50) for v in (votes, vote_set(db))]
    pd.testing.assert_frame_equal(boards[0].table, boards[1].table, check_exact=True)


@pytest.mark.parametrize("dropped", [[], ["voter"]])
def test_an_export_of_this_arena_is_not_counted_again(db, study, tmp_path, dropped):
    import_votes(db, study.drop(columns=dropped))
    export(Content.VOTES, tmp_path / "out.csv", tmp_path)
    with refused("own_export"):
        import_votes(db, tmp_path / "out.csv")
    assert len(vote_set(db).frame) == len(study)


def test_a_resaved_or_grown_file_adds_only_its_new_votes(db, study):
    study = study.drop(columns="count")
    parts = [study[:50], study[:50], study[:50].iloc[:, ::-1], study[:60], study]
    assert [import_votes(db, part).votes for part in parts] == [50, 0, 0, 10, 60]


def test_overlapping_logs_add_each_vote_once(db, study):
    log = study.drop(columns="count").assign(time=1.7e9 + np.arange(120) / 7)
    assert [import_votes(db, part).votes for part in (log[:80], log[60:])] == [80, 40]


def test_votes_that_merely_look_alike_all_count(load):
    load(first="left,right,winner\nx,y,x\n")
    assert load(second="left,right,winner\nx,y,x\nx,y,x\n").votes == 2


def test_a_file_of_real_and_simulated_votes_keeps_them_apart(db, load):
    load(votes="left,right,winner,simulated\nx,y,x,true\nx,y,y,false\n")
    assert vote_set(db).frame.simulated.tolist() == [True, False]
    assert vote_set(db).simulated


def test_a_file_in_which_no_vote_counts_says_why(load):
    result = load(votes="left,right,winner,voter,age\nx,x,tie,v,3\n")
    assert result.lines[-2:] == ("Left out, self-battle: 1 vote.", "Added 0 votes.")


def test_a_table_of_the_wrong_kind_is_refused_when_a_kind_is_expected(db):
    with refused("missing_column", parts=["model_a", "model_b", "winner"]):
        import_tables(db, [pd.DataFrame({"prompt": ["Why?"]})], expect="votes")
    with refused("votes_not_responses"):
        import_tables(db, [pd.DataFrame({"left": ["x"], "right": ["y"]})], expect="responses")


def test_a_column_of_the_vote_stays_with_it_though_constant_for_each_voter(db):
    rows = {"voter": list("aabb"), "anony": ["true", "true", "", ""]}
    import_votes(db, pd.DataFrame({"left": "x", "right": "y", "winner": "tie"} | rows))
    assert [name for name in vote_set(db).frame if "anony" in name] == ["anony"]


def test_votes_on_another_metric_are_no_repeats(folder):
    vote = {"model_a": "north", "model_b": "south", "winner": "a", "voter": "ann"}
    votes = pd.DataFrame([vote | {"time": "2025-03-14 09:30"}])
    with Arena(folder.path) as arena:
        for copy, metric in enumerate(["safety", "clarity", "safety"]):
            arena.add_votes(votes.assign(metric=metric, copy=copy))
        assert arena.votes(metric="all")["metric"].tolist() == ["safety", "clarity"]


def test_another_winner_column_of_a_file_adds_its_votes_once(db):
    known = {"left": "x", "right": "y", "voter": "ann", "time": ["2025-03-14 09:30"] * 2}
    votes = pd.DataFrame(known | {"q1": ["a", "b"], "q2": ["a", "a"]})
    readings = [ReadOptions({"winner": name}) for name in ("q1", "q2", "q2", "q1", "q1,q2")]
    readings.append(ReadOptions({"winner": "q1"}, winners={"a": "model_b"}))
    assert [import_votes(db, votes, how).votes for how in readings] == [2, 2, 0, 0, 0, 0]


def test_a_pair_is_exported_with_its_input_and_a_whole_strength(db, load, tmp_path):
    head = "left,right,winner,instruction,input,response_a,response_b"
    load(votes=f"{head}\nx,y,A>>B,Fix it.,He go.,He goes.,He gone.\nx,y,b,Greet me.,,Ho.,Hi.\n")
    export(Content.PREFERENCES, tmp_path / "out.csv", tmp_path)
    pairs = pd.read_csv(tmp_path / "out.csv", dtype="str", keep_default_na=False)
    assert pairs["prompt"].tolist() == ["Fix it.\n\nHe go.", "Greet me."]
    assert pairs["strength"].tolist() == ["2", ""]


def test_an_export_of_no_pairs_gives_no_advice_on_training(load, run, tmp_path):
    load(votes="left,right,winner\nx,y,a\n")
    done = run("export", "preferences", tmp_path / "out.jsonl", "--dir", tmp_path)
    assert (done.code, "--layout" in done.err) == (0, False)


def test_a_second_reading_that_changes_nothing_says_what_would(db):
    votes = pd.DataFrame({"left": "x", "right": "y", "winner": ["a", "b"], "who": "ann"})
    import_votes(db, votes)
    readings = ReadOptions(), ReadOptions({"voter": "who"}), ReadOptions(llm_judge="gpt-4o")
    said = [import_votes(db, votes, how).lines[0] for how in readings]
    assert ["new arena" in line for line in said] == [False, True, True]
