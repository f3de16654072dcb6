import json

import pytest

from arena.domain import Preference
from arena.web.vote.ballot_form import read_answer
from tests.test_arena.voting.steps import refused


def form(ballot):
    return json.dumps({"reasons": [], "comment": "", "ballot": ballot})


def test_a_half_filled_ballot_does_not_stop_a_skip_or_a_report():
    sent = form({"scale": 5, "answers": {}})
    assert [read_answer(button, sent).choice for button in ("skip", "report")] == ["skip"] * 2


def test_a_lone_question_has_no_criterion():
    answer = read_answer("model_b", form({"scale": 7, "answers": {"": "model_b:3"}}))
    assert (answer.criteria, answer.scale) == ({}, 7)
    assert answer.preferences == {"": Preference("model_b", 3)}


@pytest.mark.parametrize(
    "ballot",
    [None, [], {"scale": "5", "answers": {"a": "tie:"}}]
    + [{"scale": 5, "answers": one} for one in ({}, [], {"a": 1}, {"a": "skip:"}, {"a": "tie:9"})],
)
def test_a_ballot_that_no_page_would_send_is_refused(ballot):
    with refused("ballot_changed"):
        read_answer("tie", form(ballot))
