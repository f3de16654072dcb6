"""Intervals against simulations whose truth is known."""

import numpy as np
import pytest

from ratings import bradley_terry, elo
from tests.test_ratings.frames import study, true_ratings


def width(board):
    return (board.table.high - board.table.low).mean()


def test_intervals_cover_the_truth_where_single_votes_do_not():
    tastes, held = (70, 140), {"auto": [], None: []}
    truth = true_ratings(tastes)
    for seed in range(50):
        votes = study(seed, prompts=30, tastes=tastes)
        for cluster, results in held.items():
            table = bradley_terry(votes, cluster=cluster, n_resamples=100).table.sort_index()
            results.append(truth.between(table.low, table.high))
    assert 0.92 <= np.mean(held["auto"]) <= 0.99
    assert np.mean(held[None]) < 0.8


@pytest.mark.parametrize("method", [bradley_terry, elo])
def test_cluster_and_confidence_level_set_the_width(method):
    votes = study(prompts=12, tastes=(0, 200)).rename(columns={"prompt": "topic"})
    single = method(votes, cluster=None, n_resamples=100)
    by_topic = method(votes, cluster="topic", n_resamples=100)
    half = method(votes, cluster=None, n_resamples=100, confidence_level=0.5)
    assert width(by_topic) > 1.5 * width(single)
    assert by_topic.settings["cluster"] == ["topic"]
    assert width(half) / width(single) == pytest.approx(0.6745 / 1.96, rel=1e-3)
