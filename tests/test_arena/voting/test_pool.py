import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from arena.domain import Answer
from arena.store.frames import vote_set
from arena.voting import matchmaking
from arena.voting.pool import PoolVoting
from arena.voting.screen import VoteStatus
from tests.imports import import_responses
from tests.pools import pool, sql, stocked


def voting_for(folder, responses=None, **voting):
    return PoolVoting(stocked(folder, responses, voting=voting), np.random.default_rng(0))


def texts(screen):
    return screen.exchanges[0].response_a, screen.exchanges[0].response_b


def vote_on_all(voting, voter, choice="model_a", limit=10_000):
    shown = []
    while len(shown) < limit and (screen := voting.show(voter)).exchanges:
        shown.append(texts(screen))
        voting.vote(voter, screen.token, Answer(choice))
    return shown


def test_two_models_and_no_other_settings_work(folder):
    voting = voting_for(folder, pool(["x", "y"], prompts=1))
    after = voting.vote("v", voting.show("v").token, Answer("model_b"))
    assert (after.status, after.votes_cast, after.exchanges) == (VoteStatus.SAVED, 1, ())
    assert list(vote_set(folder.db).frame.winner) == ["model_b"]


def test_the_same_vote_sent_many_times_at_once_is_one_row(folder):
    voting = voting_for(folder)
    token = voting.show("v").token
    with ThreadPoolExecutor(8) as threads:
        screens = list(threads.map(lambda _: voting.vote("v", token, Answer("tie")), range(8)))
    assert {screen.status for screen in screens} == {VoteStatus.SAVED}
    assert len({screen.token for screen in screens}) == 1
    assert sql(folder, "SELECT count(*) FROM vote") == [(1,)]


@pytest.mark.parametrize("choice", ["model_a", "skip"])
def test_a_click_just_after_a_pair_appears_is_not_counted(folder, choice):
    voting = voting_for(folder, click_guard_seconds=600)
    first = voting.show("v")
    after = voting.vote("v", first.token, Answer(choice))
    assert (after.status, after.token) == (VoteStatus.TOO_SOON, first.token)
    assert sql(folder, "SELECT count(*) FROM vote") == [(0,)]


def test_another_voters_token_is_refused_and_reveals_nothing(folder):
    voting = voting_for(folder, reveal=True)
    token = voting.show("one").token
    for _before_and_after_the_vote in range(2):
        stolen = voting.vote("two", token, Answer("model_a"))
        assert (stolen.status, stolen.reveal) == (VoteStatus.NOT_OPEN, None)
        assert voting.vote("one", token, Answer("model_a")).reveal
    assert sql(folder, "SELECT count(*) FROM vote") == [(1,)]


@pytest.mark.parametrize("token", [None, "", 7, ["x"], "\x00", "\ud800", "x" * 10_000])
def test_a_made_up_token_is_refused(folder, token):
    assert voting_for(folder).vote("v", token, Answer("tie")).status is VoteStatus.NOT_OPEN


def test_a_vote_after_the_reveal_is_refused(folder):
    voting = voting_for(folder, reveal=True)
    token = voting.show("v").token
    assert voting.vote("v", token, Answer("model_a")).reveal.winner == "model_a"
    assert voting.vote("v", token, Answer("model_b")).status is VoteStatus.ALREADY_VOTED
    assert sql(folder, "SELECT winner FROM vote") == [("model_a",)]


def test_a_skip_reveals_nothing_and_cannot_be_voted_on_later(folder):
    voting = voting_for(folder, reveal=True)
    token = voting.show("v").token
    after = voting.vote("v", token, Answer("skip"))
    assert (after.status, after.reveal, after.votes_cast) == (VoteStatus.SKIPPED, None, 0)
    assert voting.vote("v", token, Answer("model_a")).status is VoteStatus.NOT_OPEN


def test_a_thousand_draws_are_even_and_store_the_sides_shown(folder):
    models = ["m0", "m1", "m2", "m3", "m4"]
    voting = voting_for(folder, pool(models, prompts=20))
    shown = [pair for voter in range(40) for pair in vote_on_all(voting, str(voter), limit=25)]
    votes = vote_set(folder.db).frame.astype({"model_a": str, "model_b": str})
    assert [(f"m{a[-1]}", f"m{b[-1]}") for a, b in shown] == list(
        zip(votes.model_a, votes.model_b, strict=True)
    )
    assert len(votes) == 1000
    assert (votes.model_a != votes.model_b).all()
    left, right = votes.model_a.value_counts(), votes.model_b.value_counts()
    assert (left / (left + right)).between(0.42, 0.58).all()
    assert (left + right).between(390, 410).all()
    assert votes.prompt.value_counts().between(46, 54).all()


@pytest.mark.parametrize("choice", ["tie", "skip"])
def test_a_voter_sees_every_pair_once(folder, choice):
    ragged = pool(prompts=4).drop(index=[0, 3, 4])
    shown = vote_on_all(voting_for(folder, ragged), "v", choice)
    assert len({frozenset(pair) for pair in shown}) == len(shown) == 1 + 0 + 3 + 3


def test_a_response_never_returns_once_its_author_is_known(folder):
    voting = voting_for(folder, pool(list("abcde"), prompts=6), reveal=True)
    seen = Counter(text for pair in vote_on_all(voting, "v") for text in pair)
    assert set(seen.values()) == {1}
    assert len(seen) == 6 * 4


def test_a_restart_at_pair_seven_shows_pair_seven_on_the_same_sides(folder):
    voting = voting_for(folder, pool(["x", "y"], prompts=20))
    vote_on_all(voting, "v", limit=6)
    seventh = voting.show("v")
    assert PoolVoting(folder).show("v") == seventh
    assert seventh.votes_cast == 6


def test_pairs_that_a_voter_left_go_back_to_the_others(folder, monkeypatch):
    voting = voting_for(folder, pool(["x", "y"], prompts=6))
    done = vote_on_all(voting, "leaver", limit=5)
    left_open = texts(voting.show("leaver"))
    later = time.time() + matchmaking.HOLD_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert len(done) == 5
    assert set(texts(voting.show("other"))) == set(left_open)


def test_responses_imported_while_serving_are_dealt(folder):
    voting = PoolVoting(folder)
    assert voting.show("v").pool_is_empty
    import_responses(folder.db, pool())
    assert voting.show("v").exchanges


def test_a_vote_carries_the_style_counts_of_the_sides_shown(folder):
    responses = pool(["x", "y"], prompts=1).assign(response=["# T\n- **a**\n- b", "plain"])
    (shown,) = vote_on_all(voting_for(folder, responses), "v")
    vote = vote_set(folder.db).frame.iloc[0]
    assert (vote.length_a, vote.length_b) == tuple(map(len, shown))
    side = "a" if vote.model_a == "x" else "b"
    assert [vote[f"{name}_{side}"] for name in ("headers", "lists", "bold")] == [1, 2, 1]
