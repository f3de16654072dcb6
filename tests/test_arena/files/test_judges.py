import pandas as pd
import pytest

from arena import read_votes
from arena.files.options import ReadOptions
from arena.files.votes import read_vote_set
from tests.test_arena.files.vote_files import INPUTS, notes, record

LLMS = """gpt-4o GPT4 chatgpt openai/o1 o3-mini o4-mini-high claude-sonnet-4 claude-3-5-haiku
claude_3.7 Claude-Opus claude-2 gemini-pro gemini-2.5-flash gemma2:9b deepseek-r1 Qwen2.5-72B llama3
llama-3.1-70b-instruct meta-llama/Llama-4-Scout mistral-large Mixtral-8x7B grok-4 phi-4 command-r
kimi-k2 glm-4.5 us.anthropic.claude-3-sonnet LLM llm_judge prometheus-7b pandalm-7b acme-8b-instruct
""".split()  # noqa: SIM905
PEOPLE = [
    *("Claude Dupont", "claude.martin", "claude1987", "Gemma Prow", "Phil", "Yi", "Max", "Egypt"),
    *("gpt.fan@example.org", "Allman", "A2FQWEN8", "1c9e-470b-8b", "rater_1", "expert_12", "17b"),
]


def read(columns=None, **cells):
    frame = pd.DataFrame(cells).assign(model_a="north", model_b="south", winner="a")
    return read_vote_set(frame, ReadOptions(columns or {}))


def codes(votes):
    return [note.code for note in votes.notes]


def test_llms_among_people_do_not_count_as_people():
    frame = read_votes(INPUTS / "llm_judge_as_person.csv")
    assert record(frame) == (3, 0, 1)
    assert len(notes(frame)["judges_taken_for_llms"].values["judges"]) == 6


def test_a_column_of_judge_models_makes_the_votes_a_judges():
    assert set(read_votes(INPUTS / "judge_model_column.csv").llm_judge) == {"gpt-4o"}
    assert read_votes(INPUTS / "judge_model_column.csv", judges="people").empty


@pytest.mark.parametrize("column", ["voter", "judge", "annotator", "Rater ID", "evaluator_name"])
def test_models_are_told_from_people_in_any_voter_column(column):
    votes = read(**{column: [*LLMS, *PEOPLE]})
    assert votes.frame.llm_judge.dropna().tolist() == LLMS
    assert votes.frame.voter.dropna().tolist() == PEOPLE
    assert "voters_may_be_llms" not in codes(votes)


@pytest.mark.parametrize("name", ["Claude", "gemini", "claude_2", "o3", "north", "acme-13b", "AI"])
def test_a_name_that_may_be_either_stays_a_person_with_a_caution(name):
    votes = read(judge=[name, "ann"])
    assert "llm_judge" not in votes.frame
    caution = votes.notes[codes(votes).index("voters_may_be_llms")]
    assert repr(name) in caution.advice
    assert repr(name) not in caution.fact


def test_a_named_voter_column_holds_people_and_a_named_judge_column_both():
    people = read({"voter": "who"}, who=["gpt-4o", "ann"])
    assert (len(people.frame.voter.dropna()), codes(people)[1]) == (2, "voters_may_be_llms")
    both = read({"judge": "who"}, who=["gpt-4o", "ann"]).frame
    assert (both.llm_judge[0], both.voter[1]) == ("gpt-4o", "ann")


@pytest.mark.parametrize(
    "cells",
    [
        {"evaluator_model": ["big", "human"]},
        {"LLM judge": ["big", "N/A"]},
        {"rater": ["big", "ann"], "rater_type": ["LLM", "human"]},
        {"voter": ["big", "ann"], "is_human": ["false", "true"]},
    ],
)
def test_other_ways_to_mark_a_judge(cells):
    assert read(**cells).frame.llm_judge.astype("str").fillna("").tolist() == ["big", ""]


def test_a_judge_is_found_beside_a_voter_column():
    assert read(user_id=["1", "2"], annotator=["gpt-4o", "human"]).frame.llm_judge[0] == "gpt-4o"


def test_judge_hash_is_the_voter():
    frame = read_votes(INPUTS / "lmarena-100k.parquet")
    assert set(frame.voter) == set(pd.read_parquet(INPUTS / "lmarena-100k.parquet").judge_hash)
    assert "no_voter_column" not in notes(frame)


def test_a_rarer_voter_column_can_still_be_asked_for_by_its_name(saved, run):
    path = saved("left,right,winner,annotator\n" + "x,y,a,u\nx,y,b,v\nx,y,a,w\n" * 3)
    assert run("rank", path, "--cluster", "annotator", "--where", "annotator=u").code == 0


def test_a_column_that_names_nobody_is_not_the_voter():
    for cells in ({"user": ["Why is the sky blue?"]}, {"rater": ["human"]}, {"subject": ["law"]}):
        assert "voter" not in read(**cells).frame


def test_voters_who_differ_only_in_case_are_pointed_out():
    frame = read_votes(INPUTS / "voter_case.csv")
    assert frame.voter.tolist() == ["Anna", "anna", "anna"]
    assert notes(frame)["similar_voters"].values["voters"] == 2


@pytest.mark.parametrize(
    ("name", "judge", "code"),
    [
        ("gpt4.csv", "gpt4", "judge_from_name"),
        ("votes_by_claude-sonnet-4.csv", "claude-sonnet-4", "judge_from_name"),
        ("llm_judge.csv", "llm", "judge_from_name"),
        ("llama3_judgments.csv", "llama3", "judge_from_name"),
        ("llama3.csv", None, "votes_may_be_llms"),  # it is in every pair
        ("gpt4-crowd-comparisons.csv", None, "votes_may_be_llms"),
        ("claude.csv", None, "votes_may_be_llms"),
        ("gpt4_vs_claude.csv", None, None),
        ("gpt4_human_votes.csv", None, None),
        ("llm_votes.csv", None, None),
    ],
)
def test_a_judge_that_only_the_files_name_gives(saved, name, judge, code):
    path = saved("model_a,model_b,winner\nLlama-3-8B,south,a\n", name)
    frame = read_votes(path)
    assert list(frame.get("llm_judge", [None])) == [judge]
    assert notes(frame).keys() & {"judge_from_name", "votes_may_be_llms"} == {code} - {None}
    assert "llm_judge" not in read_votes(path, llm_judge=f"{name}=none")


def test_a_file_with_voters_is_peoples_whatever_its_name(saved):
    assert "llm_judge" not in read_votes(saved("left,right,winner,voter\nx,y,a,u\n", "gpt4.csv"))


@pytest.mark.parametrize(
    ("heading", "judge"), [("gpt4_verdict", "gpt4"), ("gpt4_wins", None), ("Which LLM?", None)]
)
def test_a_judge_that_the_winners_heading_gives(heading, judge):
    frame = read({"winner": heading}, **{heading: ["a"]}).frame
    assert list(frame.get("llm_judge", [None])) == [judge]


def test_a_source_names_judges_only_where_it_says_who_voted():
    assert read(source=["human", "gpt-4o"]).frame.llm_judge.isna().tolist() == [True, False]
    for cells in ({"source": ["web", "gpt-4o"]}, {"source": ["gpt-4o"], "voter": ["ann"]}):
        assert "llm_judge" not in read(**cells).frame
        assert "votes_may_be_llms" in codes(read(**cells))


def test_comparing_judges_that_are_left_out_names_the_flag(saved, run):
    path = saved("left,right,winner,judge\nx,y,a,ann\nx,y,b,gpt-4o\n")
    assert "--judges all" in run("groups", path, "--by", "llm_judge").err
