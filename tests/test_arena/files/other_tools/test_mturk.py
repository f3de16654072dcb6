import json

import pandas as pd
import pytest

from arena.files.read import read_table
from arena.files.votes import holds_votes
from tests.refusals import refused
from tests.test_arena.files.other_tools.samples import codes, column, read, record, rows

NAMED = {"model_a": "Input.model_a", "model_b": "Input.model_b", "winner": "Answer.choice"}
WORK = {"HITId": "H", "Title": "Compare", "WorkerId": "W", "AssignmentStatus": "Submitted"}
WORK |= {"Input.model_a": "Big-X", "Input.model_b": "y"}


def batch(*answers):
    return pd.DataFrame([WORK | answer for answer in answers])


@pytest.mark.parametrize("columns", [{}, NAMED, NAMED | {"voter": "WorkerId"}])
def test_rejected_work_never_counts(columns):
    votes = read("mturk_rejected.csv", columns=columns)
    assert record(votes, "north") == (3, 0, 1)
    assert set(column(votes, "voter")) == {"W1", "W2"}
    assert rows(votes, "time", "seconds")[0] == [pd.Timestamp("2025-03-10 16:00Z"), 40]
    assert votes.left_out == {"rejected work": 4}


@pytest.mark.parametrize(
    ("answer", "columns"),
    [
        ({"Answer.a.on": False, "Answer.b.on": True, "Answer.agree.on": True}, {}),
        ({"Answer.best.left": False, "Answer.best.right": True}, {}),
        ({"Answer.best.Big-X": False, "Answer.best.y": True}, {"winner": "Answer.best"}),
        ({"Answer.best.label": "Response B", "Input.winner": "A"}, {}),
        ({"Answer.taskAnswers": json.dumps([{"best": {"a": False, "b": True}, "why": "So"}])}, {}),
        ({"Answer.taskAnswers": json.dumps([{"a": {"on": False}, "b": {"on": True}}])}, {}),
    ],
)
def test_every_kind_of_form_gives_the_option_that_was_ticked(answer, columns):
    assert column(read(batch(answer), columns=columns), "winner") == ["model_b"]


def test_work_that_is_unanswered_or_marked_for_rejection_is_counted_apart():
    votes = read(
        batch({"Answer.q": "A"}, {}, {"Answer.q": "???", "Reject": "Too quick"}),
        columns={"winner": "Answer.q"},
    )
    assert votes.left_out == {"skipped": 1, "rejected work": 1}


def test_two_ticks_or_two_questions_are_refused():
    with refused("unknown_winner", value="a and b"):
        read(batch({"Answer.a.on": True, "Answer.b.on": True}))
    with refused("several_winners", columns=["Answer.q1", "Answer.q2"]):
        read(batch({"Answer.q1": "A", "Answer.q2": "B"}))


def test_only_the_requesters_impersonal_columns_become_attributes():
    own = {"Input.topic": "law", "Answer.name": "Ann", "Answer.note": "a@example.org"}
    votes = read(batch(own | {"Answer.choice": "A", "LifetimeApprovalRate": "99% (99/100)"}))
    assert set(votes.frame) == {"model_a", "model_b", "winner", "voter", "item", "input.topic"}


def test_scores_and_coded_answers_combine_with_the_export():
    scores = {"score_a": "Answer.one", "score_b": "Answer.two"}
    table = batch({"Answer.one": 2, "Answer.two": 5}, {"AssignmentStatus": "Rejected"})
    assert column(read(table, columns=scores), "winner") == ["model_b"]
    assert column(
        read(table, winners={"5": "model_a"}, columns={"winner": "Answer.two"}), "winner"
    ) == ["model_a"]


def test_several_comparisons_in_one_task_go_with_their_own_models():
    # Mechanical Turk sorts the answers as text, and leaves the inputs as they were given.
    work = {f"Input.{side}{n}": f"{side}-{n}" for n in (2, 10) for side in ("left", "right")}
    work |= {"HITId": "H", "WorkerId": "W", "Answer.q10": "B", "Answer.q2": "A"}
    named = {"winner": "Answer.q*", "model_a": "Input.left*", "model_b": "Input.right*"}
    votes = read(pd.DataFrame([work]), columns=named)
    assert rows(votes) == [["left-2", "right-2", "model_a"], ["left-10", "right-10", "model_b"]]
    assert votes.frame["item"].nunique() == 2
    with refused("unequal_lists", part="model_a"):
        read(pd.DataFrame([work | {"Input.left11": "z"}]), columns=named)


def test_several_questions_on_one_pair_are_metrics():
    table = batch({"Input.prompt": "Why?", "Answer.tone": "A", "Answer.facts": "B"})
    votes = read(table, columns={"winner": "Answer.tone,Answer.facts"})
    assert rows(votes, "prompt", "metric") == [["Why?", "Answer.tone"], ["Why?", "Answer.facts"]]


def test_rejected_work_is_known_however_the_headings_were_tidied(saved):
    head = "Worker ID,assignment_status,model_a,model_b,choice,Approve,Reject\n"
    votes = read(saved(head + "W1,Approved,x,y,A\nW2,Rejected,x,y,B\n"))
    assert (rows(votes, "voter", "winner"), votes.left_out) == (
        [["W1", "model_a"]],
        {"rejected work": 1},
    )
    assert "short_rows" not in codes(votes)


def test_responses_that_workers_wrote_are_not_taken_for_votes():
    work = {"WorkerId": "W", "AssignmentStatus": "Approved", "Input.q": "Why?", "Answer.a": "So."}
    table = read_table(pd.DataFrame([work]), {"prompt": "Input.q", "response": "Answer.a"})
    assert not holds_votes(table)
