"""The shape of the result and how it reads."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ratings import bradley_terry, elo
from tests.test_ratings.frames import record, study, together


@pytest.mark.parametrize("method", [bradley_terry, elo])
def test_the_result_has_the_promised_shape(method):
    board = method(study(votes=200), n_resamples=np.int64(20), rng=np.random.default_rng(1))
    assert board.table.columns.tolist() == [
        *("rating", "low", "high", "rank", "rank_best", "rank_worst", "overlaps"),
        *("votes", "wins", "losses", "ties", "both_bad", "component"),
    ]
    assert board.table.index.name == "model"
    assert board.table.rating.is_monotonic_decreasing
    assert board.effects.columns.tolist() == ["effect", "low", "high"]
    assert json.loads(json.dumps(board.settings, allow_nan=False)) == board.settings


def test_without_resamples_no_rank_is_claimed():
    board = bradley_terry(record("A", "B", 90, 10), n_resamples=0)
    assert board.table[["low", "high"]].isna().all(axis=None)
    assert board.table[["rank_best", "rank_worst"]].to_numpy().tolist() == [[1, 2], [1, 2]]
    assert np.isnan(board.gap("A", "B").low)
    assert board.conclusion.code == "no_intervals"


def test_win_probabilities_and_gaps_read_from_the_first_model():
    board = bradley_terry(record("A", "B", 25, 75))
    assert board.win_probabilities().loc["B", "A"] == pytest.approx(0.75)
    up, down = board.gap("B", "A"), board.gap("A", "B")
    assert (up.gap, up.low, up.high) == pytest.approx((-down.gap, -down.high, -down.low))
    assert up.low > 0
    assert up.p_value < 0.001


@pytest.mark.parametrize(
    ("votes", "sentence"),
    [
        (record("A", "B", 80, 20), "A is ahead of B after 100 votes."),
        (
            together(record("A", "B", 80, 20), record("A", "C", 80, 20)),
            "A is ahead of every other model after 200 votes.",
        ),
        (
            together(record("A", "B", 52, 48), record("B", "C", 90, 10)),
            "First place is too close to call between A and B.",
        ),
        (
            record("A", "B", 52, 48),
            "First place is too close to call: after 100 votes, no model can be ruled out.",
        ),
    ],
)
def test_the_conclusion_says_what_the_ranges_support(votes, sentence):
    assert bradley_terry(votes).conclusion == sentence


def test_printing_shows_every_model_effect_and_note():
    board = bradley_terry(study(models=90, votes=900), position=True)
    for shown in (str(board), repr(board), board._repr_html_()):
        assert all(text in shown for text in [*board.table.index, *board.notes, "position"])


def test_names_stay_text():
    board = bradley_terry(record("<script>", "\x1b[2J", 3))
    assert "<script>" not in board._repr_html_()
    assert "\x1b" not in str(board)


def test_importing_stays_light():
    check = "import sys, ratings; print({'scipy.stats', 'arena'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_a_surely_beaten_model_is_no_contender_behind_a_thin_leader():
    board = bradley_terry(together(record("A", "B", 1), record("B", "C", 600, 400)))
    assert board.conclusion.code == "too_close_to_call"
    assert board.conclusion.values["contenders"] == ["A", "B"]


def test_tie_and_both_bad_rates_are_shown():
    board = bradley_terry(record("A", "B", 15, 12, ties=3, both_bad=10), n_resamples=0)
    note = "The total of 40 votes includes 3 ties (7.5%) and 10 both-bad votes (25.0%)."
    assert board.notes == [note]
    assert bradley_terry(record("A", "B", 15, 12), n_resamples=0).notes == []


def test_the_examples_on_the_method_page_print_what_they_say(capsys):
    page = (Path(__file__).parents[2] / "docs" / "method.md").read_text(encoding="utf-8")
    names = {}
    for block in page.split("```python")[1:]:
        example = block.split("```")[0]
        exec(example, names)
        assert f"# {capsys.readouterr().out.splitlines()[0]}\n" in example
