from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from arena.admin import erasure
from arena.config import Config
from arena.domain import Answer, Feedback, Preference
from arena.store import attention_checks, listings
from arena.store.frames import vote_set
from arena.voting.pool import PoolVoting
from arena.voting.screen import VoteStatus
from tests.pools import sql, stocked
from tests.test_arena.voting.steps import refused

CRITERIA = {name: {"question": f"{name}?"} for name in ("accuracy", "clarity", "overall")}
GIVEN = {
    "accuracy": Preference("model_a", 2),
    "clarity": Preference("tie"),
    "overall": Preference("model_b", 1),
}
WHOLE = Answer("model_a", criteria=GIVEN, scale=5)
CHECKS = {"rate": 1, "items": {"c": {"prompt": "Check", "better": "Good", "worse": "Poor"}}}


def voting_for(folder, criteria=CRITERIA, voting=None, **config):
    folder = stocked(folder, criteria=criteria, voting=voting or {"scale": 5}, **config)
    return PoolVoting(folder, np.random.default_rng(0))


def changed(**given):
    return replace(WHOLE, criteria=GIVEN | given)


def stored(folder):
    return (
        sql(folder, "SELECT winner, strength FROM vote"),
        sql(folder, "SELECT metric, winner, strength FROM criterionvote ORDER BY 1"),
    )


def test_several_criteria_are_one_vote_which_repeats_the_deciding_one(folder):
    voting = voting_for(folder, study={"quota": 2})
    after = voting.vote("v", voting.show("v").token, WHOLE)
    assert (after.status, after.votes_cast, after.ending) == (VoteStatus.SAVED, 1, None)
    assert stored(folder) == (
        [("model_b", 1)],
        [("accuracy", "model_a", 2), ("clarity", "tie", None), ("overall", "model_b", 1)],
    )
    with folder.db.read() as connection:
        assert listings.battle_page(connection, 99, 5, "")[0].preferences == GIVEN


def test_one_graded_question_has_a_strength_and_no_criterion(folder):
    voting = voting_for(folder, {}, {"scale": 7})
    token = voting.show("v").token
    answer = Answer("model_a", strength=3, scale=7)
    assert [voting.vote("v", token, answer).status for _ in range(2)] == [VoteStatus.SAVED] * 2
    assert voting.vote("v", token, replace(answer, strength=2)).status is VoteStatus.ALREADY_VOTED
    assert stored(folder) == ([("model_a", 3)], [])


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (replace(WHOLE, criteria={"overall": GIVEN["overall"]}), "ballot_incomplete"),
        (Answer("model_a"), "ballot_changed"),
        (replace(WHOLE, scale=7), "ballot_changed"),
        (changed(tone=Preference("tie")), "ballot_changed"),
        (changed(clarity=Preference("model_a", 3)), "ballot_changed"),
        (changed(clarity=Preference("model_a")), "ballot_changed"),
        (changed(clarity=Preference("tie", 1)), "ballot_changed"),
        (changed(clarity=Preference("both_bad")), "ballot_changed"),
    ],
)
def test_an_answer_that_does_not_fit_stores_nothing_and_leaves_the_pair_open(folder, answer, code):
    voting = voting_for(folder)
    screen = voting.show("v")
    with refused(code):
        voting.vote("v", screen.token, replace(answer, feedback=Feedback(comment="Hm")))
    assert stored(folder) == ([], [])
    assert sql(folder, "SELECT id FROM remark") == []
    assert voting.show("v") == screen


@pytest.mark.parametrize("checks", [{}, CHECKS])
def test_a_vote_sent_again_is_the_same_only_if_all_of_it_is(folder, checks):
    voting = voting_for(folder, checks=checks)
    token = voting.show("v").token
    other = changed(accuracy=Preference("model_a", 1))
    statuses = [voting.vote("v", token, answer).status for answer in (WHOLE, WHOLE, other)]
    assert statuses == [VoteStatus.SAVED, VoteStatus.SAVED, VoteStatus.ALREADY_VOTED]
    assert len(stored(folder)[1]) == (0 if checks else 3)


@pytest.mark.parametrize("checks", [{}, CHECKS])
def test_undo_gives_back_the_answers_to_that_pair_alone(folder, checks):
    voting = voting_for(folder, checks=checks)
    first = voting.show("v")
    voting.vote("v", first.token, WHOLE)
    back = voting.undo("v", first.token)
    assert (back.exchanges, back.votes_cast) == (first.exchanges, 0)
    assert back.undone.preferences == GIVEN
    assert voting.vote("v", back.token, WHOLE).undone is None
    assert voting.undo("v", first.token).undone is None


def test_a_check_is_passed_by_the_direction_on_the_deciding_criterion(folder):
    voting = voting_for(folder, checks=CHECKS)
    for voter, text in (("careful", "Good"), ("careless", "Poor")):
        screen = voting.show(voter)
        side = "model_a" if screen.exchanges[0].response_a == text else "model_b"
        voting.vote(voter, screen.token, changed(overall=Preference(side, 1)))
    with folder.db.read() as connection:
        results = attention_checks.results(connection)
    assert [(results[n].passed, results[n].failed) for n in (1, 2)] == [(1, 0), (0, 1)]


def test_a_check_may_not_ask_for_a_button_that_the_scale_lacks():
    item = {"prompt": "Press it", "responses": ["One", "Two"], "press": "both_bad"}
    with pytest.raises(ValidationError, match="no button for both_bad"):
        Config.model_validate({"voting": {"scale": 5}, "checks": {"items": {"c": item}}})


def test_neither_an_undone_nor_a_forgotten_vote_counts_on_any_criterion(folder):
    voting = voting_for(folder)
    for voter in ("stays", "forgotten"):
        token = voting.vote(voter, voting.show(voter).token, WHOLE).undo
        voting.vote(voter, voting.undo(voter, token).token, WHOLE)
    counted = vote_set(folder.db).frame
    assert len(counted) == 6
    erasure.forget(folder, erasure.find(folder.db, counted["voter"].iloc[-1]), lambda _: None)
    assert sorted(vote_set(folder.db).frame["metric"]) == sorted(CRITERIA)
