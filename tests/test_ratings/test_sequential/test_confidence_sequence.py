import pytest
from ratings._sequential.confidence_sequence import SCALES, critical_score, radius, se_for_radius
from scipy.integrate import quad
from scipy.stats import norm


@pytest.mark.parametrize("se", [3, 30, 300])
def test_the_boundary_is_where_a_mixture_of_likelihood_ratios_reaches_its_level(se):
    gap = critical_score(se, 2, 0.95) * se

    def mixture(scale):
        def ratio(true):
            return norm.pdf(gap, true, se) / norm.pdf(gap, 0, se) * norm.pdf(true, 0, scale)

        return quad(ratio, gap - 9 * se, gap + 9 * se, points=[0])[0]

    assert max(share * mixture(scale) for scale, share in SCALES) == pytest.approx(20, rel=1e-3)
    assert se_for_radius(radius(se, 6, 0.95, 9), 6, 0.95, 9) == pytest.approx(se, rel=0.01)
