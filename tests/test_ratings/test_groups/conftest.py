import pytest

from ratings import simulate


@pytest.fixture
def votes():
    groups = {"lay": (0.75, {}), "expert": (0.25, {"m4": 300})}
    return simulate(4, spread=240, n_votes=4000, n_voters=60, activity_sd=0, groups=groups)
