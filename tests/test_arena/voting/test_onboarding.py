import pytest

from arena.domain import Answer
from arena.store.frames import vote_set
from arena.voting.onboarding import Onboarding
from arena.voting.pool import PoolVoting
from tests.pools import stocked
from tests.test_arena.voting.steps import refused

SURVEY = {"role": {"choices": ["agent", "customer"]}, "age": {"question": "Age?"}}


@pytest.fixture
def arena(folder):
    return stocked(folder, survey=SURVEY, voting={"link_attributes": ["team", "role"]})


def votes_of(arena, *voters):
    voting = PoolVoting(arena)
    for voter in voters:
        voting.vote(voter, voting.show(voter).token, Answer("tie"))
    return vote_set(arena.db).frame


def test_answers_reach_the_votes_and_a_skipped_one_stays_missing(arena):
    onboarding = Onboarding(arena)
    assert list(onboarding.arrive("one", {})) == ["role", "age"]
    onboarding.answer_survey("one", {"role": "agent", "age": "41", "unasked": "x"})
    onboarding.answer_survey("two", {"role": "", "age": " "})
    assert onboarding.arrive("one", {}) == onboarding.arrive("two", {}) == {}
    votes = votes_of(arena, "one", "two")
    assert (votes.role[0], votes.age[0]) == ("agent", 41)
    assert votes.loc[1, ["role", "age"]].isna().all()
    assert "unasked" not in votes


def test_a_link_sets_listed_attributes_once_and_spares_their_questions(arena):
    onboarding = Onboarding(arena)
    assert list(onboarding.arrive("v", {"team": "007", "role": "agent", "utm": "x"})) == ["age"]
    onboarding.arrive("v", {"team": "other"})
    onboarding.answer_survey("v", {"role": "customer"})
    votes = votes_of(arena, "v")
    assert (votes.team[0], votes.role[0], "utm" in votes) == ("007", "agent", False)


@pytest.mark.parametrize("form", [{"role": "boss"}, {"age": "old"}, {"age": "nan"}])
def test_an_answer_that_was_not_offered_is_refused_and_asked_again(arena, form):
    with refused("not_a_choice" if "role" in form else "not_a_number"):
        Onboarding(arena).answer_survey("v", form)
    assert len(Onboarding(arena).arrive("v", {})) == 2
