import time

import pytest

from arena.domain import SKIP, Answer
from arena.voting import media
from arena.voting.media import BattleFiles
from arena.voting.pool import PoolVoting
from arena.voting.screen import VoteStatus
from tests.media import stocked_with_media
from tests.pools import sql


def test_a_vote_waits_until_the_clips_could_have_been_heard(folder, monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    voting = PoolVoting(folder := stocked_with_media(folder, "sound"))
    screen = voting.vote("me", voting.show("me").token, Answer(SKIP))
    assert (screen.status, screen.listen_seconds) == (VoteStatus.SKIPPED, media.LISTEN_SECONDS)
    first, second = (file.seconds for file in screen.exchanges[0].files)
    now[0] += max(first, second)
    for process in (voting, PoolVoting(folder)):
        assert process.vote("me", screen.token, Answer("tie")).status is VoteStatus.UNHEARD
    assert sql(folder, "SELECT * FROM vote") == []
    now[0] += min(first, second)
    assert voting.vote("me", screen.token, Answer("tie")).status is VoteStatus.SAVED

    again = voting.undo("me", screen.token)
    assert (again.exchanges, again.listen_seconds) == (screen.exchanges, 0)
    following = voting.vote("me", again.token, Answer("model_a"))
    assert following.status is VoteStatus.SAVED
    assert voting.vote("me", following.token, Answer("tie")).status is VoteStatus.UNHEARD


@pytest.mark.parametrize("kind", ["image", "sound"])
def test_a_pair_has_one_length_which_differs_when_it_comes_again(folder, monkeypatch, kind):
    monkeypatch.setattr(media, "LISTEN_SECONDS", 0)
    folder = stocked_with_media(folder, kind)
    voting, lengths = PoolVoting(folder), set()
    token = voting.show("me").token
    for _ in range(4):
        # Each process has its own, and a range may be asked of any.
        a, b, again = (BattleFiles(folder).get("me", token, side).content for side in "aba")
        assert (len(a), a) == (len(b), again)
        assert a != b
        lengths.add(len(a))
        voting.vote("me", token, Answer("tie"))
        token = voting.undo("me", token).token
    assert len(lengths) > 1


def test_a_pair_larger_than_the_cache_is_made_once(folder, monkeypatch):
    monkeypatch.setattr(media, "CACHE_BYTES", 100)
    folder = stocked_with_media(folder, "sound")
    files, token = BattleFiles(folder), PoolVoting(folder).show("me").token
    assert files.get("me", token, "a") is files.get("me", token, "a")


def test_nobody_is_sent_looking_for_the_texts_of_images(folder, run):
    voting = PoolVoting(stocked_with_media(folder))
    voting.vote("me", voting.show("me").token, Answer("model_a"))
    for said in (run("rank", folder.path, "--style").err, run("audit", folder.path).out):
        assert ("not for images" in " ".join(said.split()), "response_a" in said) == (True, False)
