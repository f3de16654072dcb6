"""Prompts and responses with the flaws that real files have."""

from pathlib import Path

import pandas as pd
import pytest

from arena.files.options import ReadOptions
from arena.importing.run import import_tables
from arena.store import content
from arena.store.frames import response_frame, vote_set
from arena.store.tables import text_key
from tests.refusals import refused

POOLS = Path(__file__).parents[2] / "inputs" / "pools"


def load(db, *sources, **columns):
    tables = [POOLS / one if isinstance(one, str) else one for one in sources]
    lines = import_tables(db, tables, ReadOptions(columns)).lines
    return {line.code: line.values for line in lines}


def answers(*texts, prompt="Name a river."):
    models = [f"model-{n}" for n in range(len(texts))]
    return pd.DataFrame({"prompt": prompt, "model": models, "response": texts})


@pytest.mark.parametrize("step", [1, -1])
def test_a_no_break_space_does_not_part_votes_from_their_prompt(db, step):
    for name in ["nbsp_responses.csv", "nbsp_votes.csv"][::step]:
        load(db, name)
    assert vote_set(db).frame["category"].tolist() == ["food", "food", "geo"]


@pytest.mark.parametrize(
    "other", ["Café\xa0au lait?", "Cafe\u0301 au lait?", "\ufeffCafé au\u202flait?"]
)
def test_prompts_that_read_the_same_are_one_and_keep_their_stored_key(db, other):
    load(db, answers("Oui.", prompt=other))
    load(db, answers("Oui.", "Non.", prompt="Café au lait?"))
    with db.read() as connection:
        assert [p.text_key for p in content.all_prompts(connection)] == [text_key(other)]
    assert len(response_frame(db)) == 2


def test_a_response_that_reads_the_same_is_no_second_sample(db):
    load(db, answers("Un café.", "Un thé."))
    said = load(db, answers("Un cafe\u0301.", "Un\xa0thé."))
    assert said["duplicate_responses"] == {"responses": 2}
    assert response_frame(db)["response"].tolist() == ["Un café.", "Un thé."]


def test_reasoning_is_set_apart(db):
    assert load(db, "think_in_pool.csv")["reasoning_set_apart"] == {"responses": 1}
    frame = response_frame(db)
    assert frame["response"].tolist() == ["The Nile.", "The Rhine."]
    assert frame["reasoning"][0] == "secret plan"


def test_reasoning_is_found_in_any_turn_and_a_mention_of_its_tag_stays(db):
    mention = "  Use the `<think>` tag."
    given = answers("Hm.\n</think>\n\nThe Po.", mention, "<think>Never ends")
    said = load(db, given.assign(prompt_turn_2="Why?", response_turn_2="<think>So.</think>Long."))
    frame = response_frame(db)
    assert frame["response"].tolist() == ["The Po.", mention]
    assert frame["response_turn_2"].tolist() == ["Long."] * 2
    assert said["failed_responses"]["responses"] == 1


def test_a_failed_answer_never_competes(db):
    said = load(db, "error_q.jsonl", "error_answers.jsonl")
    assert response_frame(db)["response"].tolist() == ["Blue.", "Red.", "Green."]
    assert said["failed_responses"]["responses"] == 1


def test_other_marks_of_failure_are_known_and_answers_about_errors_stay(db):
    kept = ["ERROR 404 means not found.", "It prints $ERROR$.", "Error"]
    load(db, answers(" $ERROR$\n", "ERROR", "**API REQUEST ERROR** Reason: 500.", *kept))
    assert response_frame(db)["response"].tolist() == kept


def test_two_versions_of_one_answer_are_not_taken_for_two_models(db, run, folder):
    with refused("unclear_responses", columns=["generation", "generation_truncated"]):
        load(db, "generation_guess.jsonl")
    said = run("import", POOLS / "generation_guess.jsonl", "--dir", folder.path).err
    assert "--column response=generation_truncated" in said
    load(db, "generation_guess.jsonl", response="generation_truncated")
    assert response_frame(db)["model"].tolist() == ["generation_guess"] * 2


def test_a_prompt_in_its_template_is_not_taken_for_a_model(db):
    asked = ["Why is the sky blue?", "Why does bread rise?"]
    columns = {"formatted": [f"User: {text} Assistant:" for text in asked]}
    columns["generation"] = ["Air scatters blue light.", "Yeast makes some gas."]
    with refused("unclear_responses"):
        load(db, pd.DataFrame({"prompt": asked} | columns))


def test_a_csv_export_has_no_byte_order_mark_and_points_excel_to_a_workbook(folder, run, tmp_path):
    load(folder.db, answers("Le Rhône.", "The Po."))
    said = run("export", "responses", tmp_path / "out.csv", "--dir", folder.path).err
    assert (tmp_path / "out.csv").read_bytes().startswith(b"prompt_id,")
    assert ".xlsx" in said
    vote = {"left": "x", "right": "y", "winner": "a", "prompt": "Say hello."}
    load(folder.db, pd.DataFrame([vote | {"response_a": "Hi.", "response_b": "Ho."}]))
    assert (
        "--layout chat"
        in run("export", "preferences", tmp_path / "p.jsonl", "--dir", folder.path).err
    )
