import json

import pandas as pd
import pytest

from arena.domain import Answer
from arena.errors import ArenaError
from arena.generate.jobs import _answerable
from arena.render.markdown import Renderer
from arena.store import content as imports
from arena.store import pool
from arena.store.frames import response_frame, vote_set
from arena.voting.pool import PoolVoting
from arena.web.layout import render
from tests.imports import import_responses
from tests.pools import stocked
from tests.refusals import refused

QUESTIONS = [
    {"question_id": 81, "category": "maths", "turns": ["Name a prime.", "And another?"]},
    {"question_id": 82, "category": "maths", "turns": ["Name a prime.", "Why is it one?"]},
]
WIDE = (
    "Prompt,Category,GPT-4o mini,Llama 3.10,Reference answer\n"
    "Why?,chat,Because it is so.,I do not know.,There is no reason.\n"
    "How?,chat,With great care always.,,Slowly but surely.\n"
)


def answer(model, *turns, question=81):
    choices = [{"index": 0, "turns": turns}]
    return {"question_id": question, "answer_id": model, "model_id": model, "choices": choices}


def lines(*records):
    return "\n".join(map(json.dumps, records))


def triples(db):
    return response_frame(db)[["prompt", "model", "response"]].to_numpy().tolist()


@pytest.fixture
def two_turns(folder, tmp_path):
    answers = [answer("ant", "Two.", "**Three**"), answer("bee", "Five.", "Seven, then.")]
    (tmp_path / "question.jsonl").write_text(lines(*QUESTIONS))
    (tmp_path / "answers.jsonl").write_text(lines(*answers))
    return stocked(folder, sorted(tmp_path.glob("*.jsonl")))


def test_a_voter_sees_both_turns_and_style_counts_cover_both(two_turns):
    voting = PoolVoting(two_turns)
    screen = voting.show("voter")
    assert [exchange.prompt for exchange in screen.exchanges] == QUESTIONS[0]["turns"]
    sides = {tuple(getattr(e, f"response_{s}") for e in screen.exchanges) for s in "ab"}
    assert sides == {("Two.", "**Three**"), ("Five.", "Seven, then.")}
    assert "Prompt 2 of 2" in render(
        "vote/stage.html",
        words=two_turns.config.catalogue,
        screen=screen,
        question="?",
        markdown=Renderer(),
    )
    voting.vote("voter", screen.token, Answer("tie"))
    vote = vote_set(two_turns.db).frame.iloc[0]
    assert ({vote.length_a, vote.length_b}, vote.bold_a + vote.bold_b) == ({13, 17}, 1)


def test_both_turns_survive_an_export(two_turns, run, db, tmp_path):
    assert run("export", "responses", tmp_path / "out.csv", "--dir", two_turns.path).code == 0
    import_responses(db, tmp_path / "out.csv")
    assert response_frame(db).response_turn_2.tolist() == ["**Three**", "Seven, then."]
    pd.testing.assert_frame_equal(response_frame(db), response_frame(two_turns.db))


def test_generate_says_that_it_passes_over_conversations(two_turns):
    with two_turns.db.read() as connection, pytest.raises(ArenaError, match="one turn only"):
        _answerable(connection, set(pool.pool_prompts(connection)))
    stocked(two_turns)
    with two_turns.db.read() as connection:
        kept, said = _answerable(connection, set(pool.pool_prompts(connection)))
    assert len(kept) == 4
    assert "Not answered: 2 prompts" in said[0]


@pytest.mark.parametrize("first", ["questions", "answers"])
def test_a_name_in_the_second_turn_is_kept_from_voters(db, load, first):
    files = {
        "questions": lines(*QUESTIONS),
        "answers": lines(answer("claude-3", "Two.", "I am Claude."), answer("bee", "a", "b")),
    }
    load(**{first: files.pop(first)})
    load(**files)
    with db.read() as connection:
        assert [r.status for r in imports.all_responses(connection)] == ["unblind", "pool"]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (answer("ant", "Two."), "line 2 has 1 turn, but its prompt has 2"),
        (answer("ant", "a", "b", "c"), "line 2 has 3 turns"),
        (answer("ant", "a", "b", question=9), "no known prompt.*'9' on line 2"),
        (answer("ant", "a", "b") | {"choices": [{"text": "a"}]}, "line 2 lacks the text"),
    ],
)
def test_answers_that_do_not_fit_their_questions_are_refused(load, record, message):
    with pytest.raises(ArenaError, match=message):
        load(questions=lines(*QUESTIONS), answers="\n" + lines(record))


@pytest.mark.parametrize(
    "content",
    [
        lines(
            {
                "uid": "u1",
                "model": "ant",
                "messages": [
                    {"role": "system", "content": "Be brief."},
                    {"role": "user", "content": "Why?"},
                    {"role": "assistant", "content": {"thought": "Hm.", "answer": "So."}},
                ],
            }
        ),
        lines(answer("ant", {"content": "So.", "token_len": 2}, question="u1")),
        json.dumps([{"instruction": "Why?", "output": "So.", "generator": "ant", "dataset": "d"}]),
        "prompt,response\nWhy?,So.\n",
    ],
    ids=["Arena-Hard", "older Arena-Hard", "AlpacaEval", "AutoArena"],
)
def test_each_format_gives_the_same_response(db, load, content):
    older = {"question_id": "u1", "turns": [{"content": "Why?"}]}
    load(question=lines(older), ant=content)
    assert triples(db) == [["Why?", "ant", "So."]]


def test_a_file_name_that_names_no_model_is_not_taken_for_one(load):
    with pytest.raises(ArenaError, match="name the file after its model"):
        load(responses="prompt,response\nWhy?,So.\n")


def test_a_wide_sheet_says_what_it_guessed_and_keeps_the_names_as_written(db, load):
    said = load(sheet=WIDE).lines[0]
    assert "each model: 'GPT-4o mini', 'Llama 3.10'." in said
    assert "--column models=none" in said
    assert response_frame(db).model.tolist() == ["GPT-4o mini", "Llama 3.10", "GPT-4o mini"]


def test_the_reading_of_a_wide_sheet_can_be_corrected(db, tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text(WIDE)
    assert import_responses(db, sheet, columns={"models": "none"}).responses == 0
    assert import_responses(db, sheet, columns={"models": "gpt-4o mini"}).responses == 2
    assert "gpt_4o_mini" not in response_frame(db)
    with refused("unknown_model_column", column="mistral"):
        import_responses(db, sheet, columns={"models": "mistral"})


@pytest.mark.parametrize("id_", ["7", "q-7", "0122ab60646b4961bc39e9c03bdf6bcc"])
@pytest.mark.parametrize("known_text", [False, True])
def test_ids_wait_for_their_prompts_and_are_never_dealt(db, load, id_, known_text):
    if known_text:
        load(earlier="prompt\nWhy?\n")
    said = load(answers=f"prompt,model,response\n{id_},x,a\n{id_},y,b\n").lines
    assert any("Not shown to voters" in line for line in said)
    with db.read() as connection:
        assert len(pool.entries(connection)) == 0
    assert load(prompts=f"id,text\n{id_},Why?\n").usable_prompts == 1
    assert triples(db) == [["Why?", "x", "a"], ["Why?", "y", "b"]]


def test_a_text_file_holds_a_prompt_on_each_line(db, tmp_path):
    (tmp_path / "prompts.txt").write_text("Why, and when?\nHow?\n")
    assert import_responses(db, tmp_path / "prompts.txt").prompts == 2


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        ("mt_bench", {}, (80, 30, 0)),
        ("arena_hard", {}, (500, 1000, 497)),  # the rest have an answer that names its maker
        ("llmfao", {"model": "name", "response": "result"}, (19, 1133, 19)),
    ],
)
def test_public_files_are_read_as_they_are(db, shared_data, name, columns, expected):
    added = import_responses(db, sorted((shared_data / name).glob("*.jsonl")), columns=columns)
    assert (added.prompts, added.responses, added.usable_prompts) == expected
