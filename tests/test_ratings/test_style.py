import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ratings import bradley_terry
from ratings._style import style_counts, style_features
from tests.test_ratings.frames import refused


def test_markdown_is_counted_outside_code():
    text = "# One\n## Two\n- a\n  2. **b** and __c__\n```\n# comment\n- x **y**\n```\n#tag 2*3"
    assert style_counts(text) == (len(text), 2, 2, 2)


def test_features_follow_the_definition_and_flip_with_the_sides():
    votes = pd.DataFrame({"response_a": ["aaa", "a", "", None], "response_b": ["b", "b", "", "b"]})
    length = style_features(votes).length
    np.testing.assert_allclose(length, [3**0.5, 0, 0, np.nan])
    swapped = votes.set_axis(["response_b", "response_a"], axis=1)
    np.testing.assert_allclose(style_features(swapped).length, -length)


def test_a_count_scales_features_like_repeated_rows():
    votes = pd.DataFrame({"length_a": [5, 9], "length_b": [7, 1], "count": [3, 1]})
    repeated = votes.loc[[0, 0, 0, 1]].drop(columns="count")
    np.testing.assert_allclose(style_features(votes), style_features(repeated).iloc[2:])


def test_a_model_that_wins_only_by_length_loses_its_lead():
    rng = np.random.default_rng(0)
    a, b = rng.integers(200, 900, 4000), rng.integers(50, 600, 4000)
    won = rng.random(4000) < expit(2 * (a - b) / (a + b))
    votes = pd.DataFrame(
        {"model_a": "wordy", "model_b": "terse", "winner": np.where(won, "model_a", "model_b")}
    ).assign(response_a=["x" * n for n in a], response_b=["x" * n for n in b])
    features = style_features(votes)
    board = bradley_terry(votes.join(features), controls=list(features), n_resamples=100)
    assert bradley_terry(votes).gap("wordy", "terse").low > 60
    assert board.gap("wordy", "terse").low < 0 < board.gap("wordy", "terse").high
    assert list(board.effects.index) == ["length"]
    assert sum(note.code == "constant_control" for note in board.notes) == 3


@pytest.mark.parametrize(
    ("columns", "code", "message"),
    [
        ({"x": [1]}, "no_responses", "needs the responses"),
        ({"bold_a": ["many"], "bold_b": [1]}, "invalid_style_count", "'many'"),
    ],
)
def test_unusable_input_is_explained(columns, code, message):
    with refused(code, message):
        style_features(pd.DataFrame(columns))
