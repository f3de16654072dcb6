import pandas as pd
import pytest

from arena import Arena, read_votes
from tests.refusals import refused
from tests.test_arena.files.vote_files import INPUTS, notes, record

CODES = {"1": "model_a", "2": "model_b", "0": "tie"}
FIXED = {"model_a": "north", "model_b": "south"}


def test_both_models_in_one_cell():
    parts = {"pair": "options", "winner": "overall_quality"}
    assert record(read_votes(INPUTS / "pair_in_one_cell.csv", columns=parts)) == (2, 0, 1)


@pytest.mark.parametrize(
    "cell", ["{} vs. {}", "{}_vs_{}", "{}|{}", "{} - {}", "['{}', '{}']", "({}, {})", "{} / {}"]
)
def test_the_usual_separators(saved, cell):
    pair = cell.format("org/gpt-4_x", "big one")
    frame = read_votes(saved(f'pair,winner\n"{pair}",a\n'))
    assert (frame.model_a[0], frame.model_b[0]) == ("org/gpt-4_x", "big one")


def test_a_separator_inside_a_name_is_settled_by_other_rows_or_refused(saved):
    named = {"pair": "pair"}
    frame = read_votes(saved("pair,winner\nx_y,a\nx_big_z,a\nbig_z_y,a\n"), columns=named)
    assert frame.model_a.tolist() == ["x", "x", "big_z"]
    assert read_votes(saved("pair,winner\nx_gpt-4,gpt-4\n"), columns=named).model_b[0] == "gpt-4"
    for cell in ("x_gpt-4", "x_big_z", "x", ""):
        with refused("unclear_pair", column="Match", place="line 2"):
            read_votes(saved(f"Match,winner\n{cell},a\n"), columns={"pair": "match"})


@pytest.mark.parametrize(
    "raters", ["annotator*", "annotator1, annotator2,annotator3", ["annotator1", "annotator?"]]
)
def test_a_column_for_each_rater(raters):
    parts = {"pair": "cmp_key", "raters": raters}
    frame = read_votes(INPUTS / "column_per_rater.json", columns=parts, winners=CODES)
    assert record(frame) == (3, 1, 2)
    assert (frame.voter.nunique(), frame.prompt.nunique(), frame["item"].nunique()) == (3, 2, 2)


def test_a_rater_who_left_a_cell_empty_cast_no_vote(saved):
    path = saved("model_a,model_b,Ann,Bo\nx,y,a, \nx,y,b,tie\n")
    frame = read_votes(path, columns={"raters": "ann,bo"})
    assert frame.voter.tolist() == ["Ann", "Ann", "Bo"]
    assert pd.factorize(frame["item"])[0].tolist() == [0, 1, 1]
    with refused("missing_column", parts=["raters"]):
        read_votes(path, columns={"raters": "ann,bob"})


def test_pandalm_ranks_with_flags_alone(shared_data):
    parts = {"pair": "cmp_key", "raters": "annotator*"}
    frame = read_votes(shared_data / "pandalm" / "testset-v1.json", columns=parts, winners=CODES)
    people = pd.read_csv(shared_data / "pandalm" / "votes.csv").query("llm_judge.isna()")
    names = ["model_a", "model_b", "winner", "voter"]
    expected = people.sort_values(["item", "voter"])[["item", *names]].to_numpy().tolist()
    assert frame[["idx", *names]].to_numpy().tolist() == expected
    prompts = people.sort_values(["item", "voter"])["prompt_id"]
    assert pd.factorize(frame["prompt"])[0].tolist() == pd.factorize(prompts)[0].tolist()


def test_raters_prompts_differ_by_their_input(saved):
    rows = "x,y,Fix it.,He go.,a,b\nx,y,Fix it.,,a,\nx,y,,We is.,a,\n"
    path = saved(f"left,right,instruction,input,r1,r2\n{rows}")
    prompts = read_votes(path, columns={"raters": "r1,r2"})["prompt"].tolist()
    assert prompts == ["Fix it.\n\nHe go."] * 2 + ["Fix it.", "We is."]


def test_the_higher_of_two_scores_wins(saved):
    rows = "x;y;10;9\nx;y;7,5;7,50\nx;y;-1;0\nx;y;;3\n"
    for head, parts in (("score_1;score_2", {}), ("p;q", {"score_a": "p", "score_b": "q"})):
        frame = read_votes(saved(f"model_a;model_b;{head}\n{rows}"), columns=parts)
        assert frame.winner.tolist() == ["model_a", "tie", "model_b"]
        assert frame.attrs["left_out"] == {"skipped": 1}
        assert "score_a" not in frame
    with refused("bad_score", column="Q", value="good"):
        read_votes(saved("left,right,p,Q\nx,y,1,good\n"), columns=parts)


def test_a_winner_outranks_scores_unless_they_are_named(saved):
    path = saved("model_a,model_b,winner,score_a,score_b\nx,y,a,1,2\n")
    assert read_votes(path).winner[0] == "model_a"
    named = read_votes(path, columns={"score_a": "score_a", "score_b": "score_b"})
    assert named.winner[0] == "model_b"


def test_the_id_of_a_pair_is_not_split_into_models(saved):
    path = saved("pair,winner\np_1,a\n")
    assert record(read_votes(path, columns=FIXED)) == (1, 0, 0)
    with refused("missing_column", parts=["model_a", "model_b"]):
        read_votes(path)


def test_a_winner_and_a_loser(saved):
    frame = read_votes(saved("winner,loser,draw\nnorth,y,0\ny,north,\nz,north,1\n"))
    assert (record(frame), frame.attrs["sides_recorded"]) == ((1, 1, 1), False)


def test_only_a_column_named_like_a_winner_is_taken_for_one_by_its_values(saved):
    with refused("missing_column", parts=["winner"]):
        read_votes(saved("left,right,turn,pick\nx,y,1,1\nx,y,2,9\n"), winners=CODES)


def test_two_fixed_models_can_be_named(saved):
    frame = read_votes(saved("voter,winner\nu,A\nv,north\nw,B\n"), columns=FIXED)
    assert record(frame) == (2, 0, 1)
    assert notes(frame)["fixed_models"].values["models"] == FIXED


def test_fixed_models_may_head_their_scores_or_responses(saved):
    scores = FIXED | {"score_a": "north", "score_b": "south"}
    assert record(read_votes(saved("north,south\n4,2\n3,3\n"), columns=scores)) == (1, 1, 0)
    for said in ("south", "B"):
        frame = read_votes(saved(f"north,south,winner\nIt is 7.,It is 9.,{said}\n"), columns=FIXED)
        assert (record(frame), frame.response_a[0]) == ((0, 0, 1), "It is 7.")


def test_one_side_may_be_fixed(saved):
    path = saved("model,winner\nnorth,a\n")
    frame = read_votes(path, columns={"model_a": "model", "model_b": "name:base"})
    assert frame.model_b[0] == "base"


@pytest.mark.parametrize(
    ("head", "typed"),
    [
        ("mine,theirs", ("mien", "theirs")),
        ("first_one,other_one", ("frist_one", "ohter_one")),
        ("system_a,system_b", ("sys_a", "sys_b")),
        ("home,away", ("hm", "aw")),
        ("model_a,model_b", ("north", "south")),
    ],
)
def test_a_mistyped_column_is_never_a_model(saved, head, typed):
    with refused("missing_column", parts=["model_a"]):
        read_votes(saved(f"{head},winner\nx,y,a\n"), columns=dict(zip(FIXED, typed, strict=True)))


def test_an_import_tells_reshaped_votes_from_responses(saved, run, tmp_path):
    Arena(tmp_path).close()
    raters = ["--column", "raters=r*", "--column", "model_a=north", "--column", "model_b=south"]
    scores = saved("model_1,model_2,score_1,score_2\nnorth,south,1,2\n", "scores.csv")
    assert run("import", saved("r1,r2\na,tie\n"), *raters, "--dir", tmp_path).code == 0
    assert run("import", scores, "--dir", tmp_path).code == 0
    with Arena(tmp_path) as arena:
        assert record(arena.votes()) == (1, 1, 1)


def test_one_odd_pair_does_not_part_the_others_at_a_hyphen(saved):
    with refused("unclear_pair", value="to-do"):
        read_votes(saved("pair,winner\nnorth vs gpt-4,a\nto-do,b\n"))
