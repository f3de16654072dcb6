import pandas as pd
import pytest

from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.leaderboard import rank_votes
from arena.analysis.source import open_source
from arena.background.cache import BoardCache
from arena.config import Ranking
from arena.errors import ArenaError
from arena.importing.run import import_votes
from arena.vote_set import VoteSet

from .samples import close_at_the_top, records

QUICK = Ranking(resamples=0)


def test_an_empty_board_has_the_columns_of_a_full_one(folder):
    empty = rank_votes(ArenaVotes(folder).votes(), QUICK)
    full = rank_votes(VoteSet(close_at_the_top()), QUICK)
    assert "no votes yet" in empty.conclusion
    assert list(empty.table.columns) == list(full.table.columns)


def test_every_vote_is_accounted_for():
    frame = records(("a", "b", 2, 2)).assign(count=[5, 1, 7, 2], topic=["x", "y", "x", "y"])
    board = rank_votes(VoteSet(frame, left_out={"not blind": 4}), QUICK, {"topic": ["x"]})
    assert (board.account.cast, board.account.counted) == (19, 12)
    assert board.account.left_out == {"not blind": 4, "topic is not x": 3}
    assert board.table.wins.to_dict() == {"a": 5, "b": 7}


def test_a_filter_that_rejects_every_vote_says_why():
    votes = VoteSet(records(("a", "b", 25, 15)).assign(topic="code"))
    board = rank_votes(votes, QUICK, {"topic": ["Code"]})
    assert board.account.sentence == "0 of 40 votes counted. Left out: 40 (topic is not Code)."
    assert board.notes == ("No vote has topic 'Code'. Its values are 'code'.",)


@pytest.mark.parametrize(
    ("held", "typed", "counted"),
    [
        (["3.10", "3.1", "3.1", None], ["3.10"], 1),
        (pd.Categorical(["x", "y", "z", None]), ["x", "z"], 2),
        (["x", None, None, None], [""], 3),
        ([8.0, 8.0, 9.5, None], ["8"], 2),
        ([8, 8, 8, 9], ["8.0", "many"], 3),
        ([True, False, False, False], ["TRUE"], 1),
    ],
)
def test_a_filter_reads_its_value_as_the_column_holds_it(held, typed, counted):
    votes = VoteSet(records(("a", "b", 2, 2)).assign(my_column=held))
    assert rank_votes(votes, QUICK, {"My Column": typed}).account.counted == counted


def test_a_mistyped_column_is_refused_with_the_nearest():
    with pytest.raises(ArenaError, match="Did you mean 'topic'"):
        rank_votes(VoteSet(close_at_the_top().assign(topic="x")), QUICK, {"topik": ["x"]})


def test_elo_says_which_settings_it_does_not_use():
    ranking = Ranking(method="elo", anchor="ash=0", resamples=0)
    assert "settings: anchor." in rank_votes(VoteSet(close_at_the_top()), ranking).notes[-1]


def test_a_board_is_fitted_again_only_when_the_votes_change(folder):
    cache = BoardCache(ArenaVotes(folder))
    import_votes(folder.db, records(("a", "b", 3, 2)))
    first = cache.board(QUICK)
    assert cache.board(QUICK) is first
    import_votes(folder.db, records(("a", "c", 1, 1)))
    assert (first.account.counted, cache.board(QUICK).account.counted) == (5, 7)


def test_a_file_is_read_again_only_when_it_changes(tmp_path):
    path = tmp_path / "votes.csv"
    records(("a", "b", 3, 2)).to_csv(path, index=False)
    source = open_source(path)
    assert source.votes() is source.votes()
    records(("a", "b", 3, 4)).to_csv(path, index=False)
    assert len(source.votes().frame) == 7
