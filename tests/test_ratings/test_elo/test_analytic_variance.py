"""The diffusion approximation that large data gets, against full replays."""

import numpy as np
import pytest

from ratings._data.design import collapse
from ratings._data.encode import encode
from ratings._elo.analytic_variance import diffusion_covariance
from ratings._elo.bootstrap import replay_covariance
from ratings._inference.clusters import clusterings
from tests.test_ratings.frames import POINTS, assert_same_widths, study


@pytest.mark.parametrize("k", [4, 32])
def test_diffusion_gives_the_widths_of_full_replays(k):
    """On fewer votes than the shortcut is used for, which is both quicker and harder."""
    votes, _ = encode(study(votes=1500, tastes=(70, 0)), clusters=["voter"])
    given = votes, collapse(votes), k / POINTS, clusterings(votes)[0]
    full = replay_covariance(*given, 8000, np.random.default_rng(0))
    assert_same_widths(diffusion_covariance(*given), full)
