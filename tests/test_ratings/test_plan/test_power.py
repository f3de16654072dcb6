import math

import numpy as np
import pytest
from scipy import stats

from ratings._inference.covariance import MAX_DF, StandardErrors
from ratings._plan.power import final_look, one_look, sequential


@pytest.mark.parametrize("models", [2, 6, 30])
def test_one_look_uses_tukeys_threshold(models):
    found = one_look(models, 0.95)(StandardErrors(np.ones(1), np.full(1, MAX_DF)))
    tukey = stats.studentized_range.ppf(0.95, models, np.inf) / math.sqrt(2)
    assert found[0] == pytest.approx(tukey, rel=0.01)


@pytest.mark.parametrize("rule", [final_look, sequential])
def test_first_place_pays_no_price_for_the_number_of_models(rule):
    errors = StandardErrors(np.full(1, 0.1), np.full(1, 12.0))
    assert rule(30, 0.95)(errors) == pytest.approx(rule(2, 0.95)(errors))
