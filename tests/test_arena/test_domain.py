import pytest

from arena.domain import Answer, Exchange


def test_an_answer_is_an_outcome_or_a_skip():
    with pytest.raises(ValueError, match="report"):
        Answer("report")


@pytest.mark.parametrize(("side_a", "own"), [(True, "Left"), (False, "Right")])
def test_a_side_s_messages_hold_only_its_own_response(side_a, own):
    assert Exchange("Which?", "Left", "Right").to_messages(side_a=side_a) == [
        {"role": "user", "content": "Which?"},
        {"role": "assistant", "content": own},
    ]
