import shlex

import pytest

from arena import read_votes
from arena.errors import ArenaError
from tests.test_arena.files.vote_files import INPUTS, notes, record

SIDES = "model_a,model_b"
TWO_PAIRS = (
    "HITId,WorkerId,Input.model_a_1,Input.model_b_1,Input.model_a_2,Input.model_b_2,"
    "Answer.choice_1,Answer.choice_2\nH1,W1,north,south,south,north,A,B\n"
)


def rows(head, *ends):
    return f"{SIDES},{head}\n" + "".join(f"north,south,{end}\n" for end in ends)


REFUSED = {
    "coded_winner.csv": (None, (3, 0, 1)),
    "pair_in_one_cell.csv": (None, (2, 0, 1)),
    "column_per_rater.json": (None, (3, 1, 2)),
    "seven points": (rows("winner", -3, -1, 0, 2), (2, 1, 1)),
    "five points": (rows("Which is better?", 1, 2, 3, 5), (2, 1, 1)),
    "yes and no": (rows("B won", "yes", "no", "no"), (2, 0, 1)),
    "odd words": (rows("winner", "a", "it's $(odd)", "", "n/a", "[[C]]"), (1, 1, 0)),
    "scores": (rows("bleu_a,bleu_b", "0.4,0.2", "0.1,0.1"), (1, 1, 0)),
    "named scores": ("north score,south score\n4,2\n1,3\n", (1, 0, 1)),
    "fixed": ("voter,winner\nu,north\nv,south\nw,north\n", (2, 0, 1)),
    "counts": ("home.team,away.team,home.wins,away.wins\nnorth,south,0,2\n", (0, 0, 1)),
    "chances": (rows("winner", 0.9, 0.6, 0.5), (2, 1, 0)),
    "unpaired": ("mine,theirs,pick\nnorth,south,north\nsouth,north,tie\n", (1, 1, 0)),
    "ranks": (rows("rank_a,rank_b", "1,2", "1,2", "2,1"), (2, 0, 1)),
    "errors": (rows("errors_a,errors_b", "0,3"), (1, 0, 0)),
    "scores and a verdict": (rows("score_a,score_b,preference", "4,4,B", "5,3,B"), (0, 0, 2)),
    "scores and a code": (rows("score_1,score_2,Which is better?", "4,4,2", "5,3,2"), (0, 0, 2)),
    "raters": (rows("Alice,Bob,GPT-4o,Majority", "A,A,B,A", "B,,A,B"), (2, 0, 1)),
    "unsure rater": (rows("Alice,Bob,Cy", "A,A,A", "B,A,A", "?,A,A"), (7, 0, 1)),
    "criteria": (rows("fluency,overall", "A,B", "A,B"), (0, 0, 2)),
    "two verdicts": (rows("gpt4_verdict,human_verdict", "A,B"), (0, 0, 1)),
    "results": ("model,opponent,result\nnorth,south,win\nsouth,north,loss\n", (2, 0, 0)),
    "chosen": ("chosen,rejected,chosen_model,rejected_model\nYes,No,north,south\n", (1, 0, 0)),
    "two pairs in a task": (TWO_PAIRS, (2, 0, 0)),
    "survey in numbers": (
        f"ResponseId,EndDate,Q1,Q2,Q3,{SIDES}\nId,End,Do you consent?,Which is better?,Age,a,b\n"
        "R_1,2025-03-14,1,2,30,north,south\nR_2,2025-03-14,1,1,31,south,north\n",
        (0, 0, 2),
    ),
    "called A": (f"{SIDES},winner\nA,north,A\nnorth,A,A\n", (1, 0, 1)),
}


def refusal(path, **options):
    with pytest.raises(ArenaError) as caught:
        read_votes(path, **options)
    return caught.value


@pytest.mark.parametrize("name", REFUSED)
def test_the_printed_command_and_arguments_read_the_file(saved, run, name):
    content, expected = REFUSED[name]
    path = saved(content, "my votes.csv") if content else INPUTS / name
    error = refusal(path)
    assert "--" not in str(error)
    assert record(read_votes(path, **error.values["retry"])) == expected
    program, *arguments = shlex.split(run("rank", path, "--dry-run").err.splitlines()[-1])
    assert (program, run(*arguments).code) == ("arena", 0)


@pytest.mark.parametrize("name", ["coded_winner.csv", "pair_in_one_cell.csv"])
def test_a_refused_import_prints_a_command_too(run, folder, name):
    _, *arguments = shlex.split(
        run("import", INPUTS / name, "--dir", folder.path).err.split("\n")[-2]
    )
    assert (arguments[0], run(*arguments).code) == ("import", 0)


def test_votes_with_their_texts_are_not_imported_as_responses(run, folder, saved):
    path = saved(
        "cmp_key,instruction,response1,response2,annotator1,annotator2\n"
        "north_south,Name a river.,It is the Nile.,I say the Po.,1,2\n"
        "south_north,Name a tree.,It is an oak.,I say an elm.,2,0\n"
    )
    _, *arguments = shlex.split(run("import", path, "--dir", folder.path).err.split("\n")[-2])
    assert "pair=cmp_key" in arguments
    assert run(*arguments).code == 0
    as_pool = "--column", "models=response1,response2"
    assert run("import", path, "--dir", folder.path, *as_pool, "--dry-run").code == 0


def test_winners_are_not_ignored_where_no_file_holds_votes(run, folder, saved):
    path = saved("prompt,model,response\nHi?,x,Ho.\n")
    assert run("import", path, "--dir", folder.path, "--winner", "1=a").code == 1


def test_a_refusal_names_the_files_own_column_and_keeps_the_flags_given(run):
    path = INPUTS / "coded_winner.csv"
    said = run("rank", path, "--column=winner=is_A_selected", "--top", "2").err
    assert "column 'is_A_selected'" in said
    flags = "--top 2 --column winner=is_A_selected --winner 1=model_a --winner 0=model_b"
    assert said.endswith(f"arena rank {path} {flags}\n")


def test_a_scale_is_suggested_with_its_strengths(saved):
    winners = refusal(saved(rows("winner", -3, 1, 0))).values["retry"]["winners"]
    assert winners == {"-3": "model_a:3", "1": "model_b:1", "0": "tie"}


def test_what_the_file_does_not_say_is_left_for_the_user(saved):
    retry = refusal(saved("winner\nlinks\nrechts\ngleich\n")).values["retry"]
    assert set(retry["winners"].values()) == {"OUTCOME"}
    assert retry["columns"] == {"model_a": "name:NAME_A", "model_b": "name:NAME_B"}


def test_a_mistyped_column_is_corrected(saved):
    error = refusal(saved(rows("Verdict", "a")), columns={"winner": "verdcit"})
    assert error.values["retry"]["columns"] == {"winner": "Verdict"}


@pytest.mark.parametrize(
    "content",
    [
        rows("tokens_a,tokens_b", "10,30", "20,5"),
        rows("turn", 1, 2),
        "question_id,model,user_prompt,judgment,score\n1,north,x,y,9\n1,south,x,y,3\n",
        "prompt,chosen,rejected\nHi?,Hello,Go\nYo?,Yes,No\n",
    ],
)
def test_no_command_is_printed_where_nothing_says_who_won(saved, content):
    assert "retry" not in refusal(saved(content)).values


def test_one_answer_of_a_task_goes_with_its_own_pair(saved):
    votes = read_votes(saved(TWO_PAIRS), columns={"winner": "Answer.choice_2"})
    assert record(votes) == (1, 0, 0)
    assert "model_a=Input.model_a_2,Input.model_a_1" in notes(votes)["questions_unread"].advice


@pytest.mark.parametrize(
    ("content", "is_votes"),
    [
        ("Question,System 1,System 2,Which is better?\nq1,north,south,1\nq1,south,north,2\n", True),
        ("question,left_one,right_one,best\nq1,north,south,north\n", True),
        ("prompt,rater,north_score,south_score\np1,ann,4,3\n", True),
        ("participant,question,choice\np1,1,A\np1,2,B\n", True),
        ("prompt,chosen_model,rejected_model\nHi?,north,south\n", True),
        ("prompt,response_a,response_b,preference\nHi?,Hello to you.,Go on now.,A\n", True),
        (
            "prompt,north,south,better\nHi?,Hello to you.,Go on now.,north\nHo?,Yes.,No.,south\n",
            True,
        ),
        ("prompt,Ann,Bob\nHi?,A,B\nHo?,B,tie\n", True),
        ("question,winner\nHi?,north\nHo?,south\n", True),
        ("question,winner\n1998?,France\n2002?,Brazil\n2006?,Italy\n", False),
        ("question,gold,predicted\nWet?,A,A\nDry?,B,A\n", False),
        ("question,option_a,option_b,label\nWet?,yes,no,A\nDry?,no,yes,B\n", False),
        ("prompt,clarity_score,difficulty_score\nHi?,4,3\n", False),
        ("prompt,reviewer,label\nHi?,ann,safe\nHo?,ann,unsafe\n", False),
    ],
)
def test_a_sheet_with_prompts_is_told_from_a_file_of_prompts(run, folder, saved, content, is_votes):
    done = run("import", saved(content), "--dir", folder.path)
    assert (done.code, "\n  arena import" in done.err) == (is_votes, is_votes)


def test_a_sheet_of_responses_and_winners_can_be_imported_as_either(run, folder, saved):
    path = saved("prompt,north,south,winner\nSay hi,Hello.,Go.,north\nSay ho,Yes.,No.,south\n")
    command = "import", path, "--dir", folder.path
    said = run(*command).err
    assert "models=FIRST,SECOND" in said
    assert "Kept the prompt and both" in run(*shlex.split(said.splitlines()[-1])[1:]).err
    path.write_text(path.read_text() + "\n")
    assert "4 responses" in run(*command, "--column", "models=north,south").err


def test_a_dry_run_shows_the_voter_time_and_strength_under_the_files_headings(run, saved):
    path = saved(rows("My Pick,Rater,date,Age Group", "A>>B,ann,2025-03-14,old"))
    said = run("rank", path, "--column", "winner=my_pick", "--dry-run").out
    assert all(repr(heading) in said for heading in ("My Pick", "Rater", "Age Group"))
    assert {"ann", "2025-03-14", "2"} <= set(said.splitlines()[-1].split())
