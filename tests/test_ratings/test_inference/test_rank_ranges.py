"""The step-down tests behind the rank ranges."""

import numpy as np

from ratings import bradley_terry
from ratings._inference.rank_ranges import separations
from tests.test_ratings.frames import study


def test_equal_models_are_seldom_separated():
    studies = (study(seed, spread=0, tastes=(70, 140)) for seed in range(40))
    boards = [bradley_terry(votes, n_resamples=100) for votes in studies]
    assert sum(board.table.rank_best.max() > 1 for board in boards) <= 4


def test_separate_rank_ranges_are_tighter_than_joint_ones():
    votes = study(models=20, spread=400, votes=3000)
    joint, own = (
        bradley_terry(votes, joint=joint, n_resamples=100).table for joint in (True, False)
    )
    assert (own.rank_best >= joint.rank_best).all()
    assert (own.rank_worst <= joint.rank_worst).all()
    assert own.overlaps.map(len).sum() < joint.overlaps.map(len).sum()


def separated(scores):
    size = len(scores)
    options = {"joint": True, "confidence_level": 0.95, "rng": np.random.default_rng(0)}
    gaps = np.subtract.outer(scores, scores)
    return separations(gaps, np.eye(size), ~np.eye(size, dtype=bool), **options)[0]


def test_the_first_threshold_is_tukeys():
    tukey = 4.030 / np.sqrt(2)  # the studentised range of six means, at 5%
    assert not separated([tukey - 0.06, 0, 1, 1, 1, 1]).any()
    assert separated([tukey + 0.06, 0, 1, 1, 1, 1])[0, 1]


def test_stepping_down_finds_gaps_that_one_threshold_misses():
    assert separated([2.74, 0, 20, 40, 60, 80])[0, 1]
