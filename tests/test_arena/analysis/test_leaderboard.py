from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.leaderboard import rank_votes
from arena.analysis.query import select_votes
from arena.config import Ranking
from arena.vote_set import VoteSet

from .samples import close_at_the_top

QUICK = Ranking(resamples=0)


def test_an_empty_board_has_the_columns_of_a_full_one(folder):
    empty = rank_votes(select_votes(ArenaVotes(folder)), QUICK)
    full = rank_votes(VoteSet(close_at_the_top()), QUICK)
    assert "no votes yet" in empty.conclusion
    assert list(empty.table.columns) == list(full.table.columns)


def test_elo_says_which_settings_it_does_not_use():
    ranking = Ranking(method="elo", anchor="ash=0", resamples=0)
    board = rank_votes(VoteSet(close_at_the_top()), ranking)
    assert board.notes[-1].code == "ignored_settings"
    assert board.notes[-1].values == {"settings": ["anchor"]}
    assert board.ranking == Ranking(method="elo", resamples=0)
