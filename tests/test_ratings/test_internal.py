"""What ``arena`` calls gives the same answers as the public functions."""

import inspect
from dataclasses import replace

import pytest
from pandas.testing import assert_frame_equal

from ratings import bradley_terry, verdict
from ratings.internal import fit_bradley_terry, verdict_from_fit
from tests.test_ratings.frames import study

DEFAULTS = bradley_terry.__kwdefaults__
OPTIONS = [
    {},
    {"cluster": None, "confidence_level": 0.8},
    {"controls": "length", "position": True, "weights": "weight", "ties": "drop"},
]


def test_the_fit_takes_the_arguments_of_bradley_terry():
    ours, public = (
        inspect.signature(function).parameters for function in (fit_bradley_terry, bradley_terry)
    )
    assert list(ours) == list(public)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("spread", "size"), [(0, 200), (400, 600), (400, 21_000)])
def test_one_fit_gives_the_public_board_and_the_public_verdict(spread, size, options):
    votes = study(models=3, spread=spread, votes=size, voters=200, tastes=(30, 30))
    votes = votes.assign(
        winner=votes.winner.mask(votes.prompt < 9, "tie"), weight=1 + votes.voter % 2
    )
    model = fit_bradley_terry(votes, **DEFAULTS | options)
    board, public = bradley_terry(votes, **options), verdict(votes, **options)
    assert_frame_equal(model.board.table, board.table, check_exact=True)
    assert (model.board.settings, model.board.notes) == (board.settings, board.notes)
    own_notes = [note for note in public.notes if note not in board.notes]
    assert verdict_from_fit(model, 20) == replace(public, notes=own_notes)
    assert public.state == ("decided" if spread else "undecided")


def test_the_public_functions_add_no_statistics_of_their_own(monkeypatch):
    calls = []

    def spy(function):
        def recorded(*args, **options):
            calls.append((options, function(*args, **options)))
            return calls[-1][1]

        return recorded

    for public, inner in (
        (bradley_terry, fit_bradley_terry),
        (verdict, fit_bradley_terry),
        (verdict, verdict_from_fit),
    ):
        monkeypatch.setitem(public.__globals__, inner.__name__, spy(inner))
    votes = study(votes=200)
    board, found = bradley_terry(votes), verdict(votes)
    (board_options, model), (verdict_options, _), (_, beside) = calls
    assert board is model.board
    assert found == beside
    assert board_options == verdict_options == DEFAULTS
