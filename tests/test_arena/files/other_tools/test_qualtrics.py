import json

import pandas as pd
import pytest

from arena.files.read import read_table
from arena.files.voters import holds_voters
from arena.files.votes import holds_votes
from tests.refusals import refused
from tests.test_arena.files.other_tools.samples import codes, column, read, record, rows

Q1 = {"winner": "Q1"}
RESPONSE = {
    "StartDate": "2025-07-01 09:58:00",
    "EndDate": "2025-07-01 10:00:00",
    "Status": "0",
    "IPAddress": "203.0.113.7",
    "Progress": "100",
    "Finished": "1",
    "ResponseId": "R_1",
    "RecipientLastName": "Ames",
    "RecipientEmail": "ann@example.org",
    "LocationLatitude": "52.1",
    "DistributionChannel": "anonymous",
    "Q8": "Ann Ames",
    "zip_code": "02139",
    "PROLIFIC_PID": "5f1a",
    "Q1": "Response A",
    "Q9": "ann@example.org",
    "model_a": "x",
    "model_b": "y",
    "age": "30",
}


def export(*changes, import_ids=True):
    frame = pd.DataFrame([RESPONSE | change for change in changes])
    questions = {name: f"What is\nyour {name}?" for name in frame}
    questions |= {"Q8": "Please type your full name."}
    ids = {name: json.dumps({"ImportId": name, "timeZone": "America/Denver"}) for name in frame}
    return pd.concat([pd.DataFrame([questions, ids][: 1 + import_ids]), frame])


def test_the_rows_of_headings_are_not_votes():
    votes = read("qualtrics.csv", columns=Q1)
    assert record(votes, "north") == (2, 0, 1)
    assert column(votes, "voter") == ["R_0", "R_1", "R_2"]


@pytest.mark.parametrize("form", ["csv", "tsv", "xlsx"])
def test_every_form_of_export_reads_and_keeps_nothing_personal(tmp_path, form):
    path = tmp_path / f"survey.{form}"
    if form == "xlsx":
        export({}, import_ids=False).to_excel(path, index=False)
    else:
        options = {"sep": "\t", "encoding": "utf-16"} if form == "tsv" else {}
        export({}).to_csv(path, index=False, **options)
    votes = read(path, columns=Q1)
    time = pd.Timestamp("2025-07-01 10:00", tz="UTC" if form == "xlsx" else "America/Denver")
    assert rows(votes, "winner", "voter", "time", "age") == [["model_a", "5f1a", time, 30]]
    assert set(votes.frame) == {"model_a", "model_b", "winner", "voter", "time", "age"}


def test_previews_and_unfinished_responses_are_left_out_in_any_language():
    changes = [
        *({"Status": status} for status in ("Survey Preview", "17", "2", "Spam", "256", "16")),
        {"Status": "Umfragevorschau", "DistributionChannel": "preview"},
        {"Finished": "False", "model_a": ""},
        {"Finished": "Falsch", "Progress": "40"},
        {"Finished": "Wahr"},
        {"Q1": ""},
    ]
    votes = read(export(*changes), columns=Q1)
    assert len(votes.frame) == 2
    assert votes.left_out == {
        "survey preview": 3,
        "survey test": 1,
        "spam": 1,
        "synthetic response": 1,
        "unfinished response": 2,
        "skipped": 1,
    }


def test_the_legacy_export_reads(saved):
    path = saved(
        "V1,V2,V3,V4,V5,V6,Q1,model_a,model_b,\n"
        "ResponseID,Name,EmailAddress,Status,EndDate,Finished,Which?,model_a,model_b,\n"
        "R_1,Ann,ann@example.org,0,2017-07-18 08:00:00,1,B,x,y,\n"
        "R_2,Bo,,1,2017-07-18 09:00:00,1,B,x,y,\n"
    )
    votes = read(path, columns=Q1)
    assert rows(votes, "voter", "winner") == [["R_1", "model_b"]]
    assert set(votes.frame) == {"model_a", "model_b", "winner", "voter", "time"}


def test_a_response_is_never_taken_for_a_row_of_headings():
    assert len(read(pd.DataFrame([RESPONSE | {"ResponseId": "one"}]), columns=Q1).frame) == 1


def test_the_response_is_the_voter_unless_everyone_has_another_id():
    votes = read(export({}, {"PROLIFIC_PID": "", "ResponseId": "R_2"}), columns=Q1)
    assert column(votes, "voter") == ["R_1", "R_2"]
    assert "prolific_pid" not in votes.frame


@pytest.mark.parametrize("questions", [{"winner": "Q1,Q2"}, {"raters": "Q1,Q2"}])
def test_a_column_for_each_question_gives_each_persons_votes(questions):
    answers = [{"Q1": "1", "Q2": "2"}, {"Q1": "", "Q2": "1"}, {"Q2": "1", "Status": "1"}]
    table = export(*answers).drop(columns=["model_a", "model_b"])
    fixed = {"model_a": "name:old", "model_b": "name:new"}
    votes = read(table, columns=questions | fixed, winners={"1": "model_a", "2": "model_b"})
    assert record(votes, "old") == (2, 0, 1)
    assert rows(votes, "voter", "prompt") == [["5f1a", "Q1"], ["5f1a", "Q2"], ["5f1a", "Q2"]]
    assert votes.left_out == {"survey preview": 2}


def test_each_question_may_have_its_own_pair():
    named = {"winner": "Q1,Q2", "model_a": "name:x,name:y", "model_b": "name:y,name:z"}
    votes = read(export({"Q2": "B is much better"}), columns=named)
    assert rows(votes) == [["x", "y", "model_a"], ["y", "z", "model_b"]]


def test_questions_that_were_not_read_are_noted():
    assert "questions_unread" in codes(read(export({"Q2": "Response B"}), columns=Q1))


def test_a_row_of_answers_is_never_taken_for_the_header(saved):
    path = saved("ResponseId,Q1,Q2\nR_abcdefghijklmno,Left,Right\n")
    named = {"winner": "Q*", "model_a": "name:x", "model_b": "name:y"}
    assert rows(read(path, columns=named), "prompt", "winner") == [
        ["Q1", "model_a"],
        ["Q2", "model_b"],
    ]
    with refused("missing_column", parts=["winner"]):
        read(path, columns=named | {"winner": "Z*"})


def test_a_survey_of_voters_is_not_taken_for_votes():
    survey = export({}).drop(columns=["model_a", "model_b"])
    table = read_table(survey, {"voter": "PROLIFIC_PID"})
    assert (holds_votes(table), holds_voters(table), len(table.cells)) == (False, True, 1)
