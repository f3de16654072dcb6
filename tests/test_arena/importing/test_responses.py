import pandas as pd
import pytest

from arena.cli.export import Content, export
from arena.cli.setup import import_files
from arena.store import content
from arena.store.frames import response_frame
from tests.imports import import_responses
from tests.refusals import refused

HEAD = "prompt,model,response,category,latency,correct\n"
X, Y = "Why?,x,Because,chat,1.5,1\n", "Why?,y,=No,chat,2,1\n"
PROMPTS = "id,text,category\n1,Why?,chat\n2,How?,code\n"


def stored(db):
    with db.read() as connection:
        return content.all_prompts(connection), content.all_responses(connection)


@pytest.mark.parametrize("commands", [[X + Y], [X, Y]])
def test_attributes_find_their_owner_however_the_files_arrive(db, load, commands):
    for rows in commands:
        load(answers=HEAD + rows)
    prompts, responses = stored(db)
    assert [prompt.attributes for prompt in prompts] == [{"category": "chat"}]
    assert [response.attributes for response in responses] == [
        {"latency": 1.5, "correct": 1},
        {"latency": 2, "correct": 1},
    ]


def test_the_same_file_twice_changes_nothing(db, load):
    load(answers=HEAD + X + Y)
    before = stored(db), db.version()
    assert "already imported as answers.csv" in load(copy=HEAD + X + Y).lines[0]
    assert (stored(db), db.version()) == before


def test_a_resaved_file_adds_only_what_is_new_and_may_correct_a_category(db, load):
    load(answers=HEAD + X + Y)
    again = (HEAD + X + Y).replace("chat", "talk").replace(",", ";").replace("\n", "\r\n")
    assert load(answers=again).responses == 0
    assert stored(db)[0][0].attributes == {"category": "talk"}
    assert load(answers=again + "Why?;x;A second sample;talk;1;0").responses == 1


@pytest.mark.parametrize("column", ["prompt_id", "id", "prompt"])
def test_responses_join_their_prompts_by_id_in_a_later_command(db, load, column):
    assert load(prompts=PROMPTS).unusable_prompts == 2
    result = load(answers=f"{column},model,response\n1,x,a\n1,y,b\n2,x,c\n")
    assert (result.usable_prompts, result.unusable_prompts) == (1, 1)
    assert "1 prompt with a response from only one model, such as 'How?'" in result.lines[-1]
    assert response_frame(db).prompt.tolist() == ["Why?", "Why?", "How?"]


def test_two_sets_of_prompts_may_use_the_same_ids_but_are_never_confused(db, load):
    load(prompts=PROMPTS)
    load(answers="prompt_id,model,response\n1,x,a\n", more="id,text\n1,When?\n")
    assert response_frame(db).prompt.tolist() == ["When?"]
    with refused("ambiguous_prompt_id", id="1"):
        load(late="prompt_id,model,response\n1,y,b\n")


@pytest.mark.parametrize(
    ("bad", "code", "values"),
    [
        ("prompt,model,response\nWhy?,X,a\n", "similar_model_names", {}),
        ("prompt,model,response\n,x,a\n", "empty_cell", {"column": "prompt"}),
        ("prompt,answer\nWhy?,a\n", "missing_column", {"parts": ["model"]}),
        ("prompt,model\nWhy?,x\n", "missing_column", {"parts": ["response"]}),
        ("id,prompt\n1,a\n1,b\n", "duplicate_prompt_id", {"id": "1", "place": "line 3"}),
        ("prompt,model,response\n", "no_rows", {}),
        ("left,right,winner\nX,y,tie\n", "similar_model_names", {}),
    ],
)
def test_one_bad_file_stops_them_all(db, load, bad, code, values):
    with refused(code, **values):
        load(good=HEAD + X + Y, bad=bad)
    assert stored(db) == ([], [])
    assert load(good=HEAD + X + Y).responses == 2


def test_a_frame_with_an_empty_response(db):
    frame = pd.DataFrame({"prompt": "Why?", "model": ["x", "y"], "response": ["  a", None]})
    assert any("no text" in line for line in import_responses(db, frame).lines)
    assert response_frame(db).response.tolist() == ["  a", ""]


@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl"])
def test_exported_responses_make_the_same_pool(db, load, tmp_path, suffix):
    load(answers=HEAD + X + Y)
    copy = tmp_path / "copy"
    copy.mkdir()
    (copy / "arena.toml").touch()
    export(Content.RESPONSES, tmp_path / f"out{suffix}", tmp_path)
    import_files([tmp_path / f"out{suffix}"], copy)
    export(Content.RESPONSES, copy / f"out{suffix}", copy)
    assert (copy / f"out{suffix}").read_text() == (tmp_path / f"out{suffix}").read_text()
    assert import_responses(db, copy / f"out{suffix}").responses == 0


def test_vicuna80(db, shared_data):
    result = import_responses(db, sorted((shared_data / "vicuna80").glob("*.jsonl")))
    assert (result.responses, result.usable_prompts, result.unusable_prompts) == (400, 80, 0)
    assert all(set(prompt.attributes) == {"category"} for prompt in stored(db)[0])


def test_autoarena(db, shared_data):
    result = import_responses(db, sorted((shared_data / "autoarena").glob("*.csv")))
    assert (result.usable_prompts, result.unusable_prompts) == (21, 108)
