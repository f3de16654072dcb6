import pytest
from scipy.integrate import quad
from scipy.stats import norm

from ratings._sequential.boundary import SCALES, Boundary


@pytest.mark.parametrize("se", [3, 30, 300])
def test_the_boundary_is_where_a_mixture_of_likelihood_ratios_reaches_its_level(se):
    boundary = Boundary.unplanned(0.95)
    gap = boundary.radius(se, 1e9, 2)

    def mixture(scale):
        def ratio(true):
            return norm.pdf(gap, true, se) / norm.pdf(gap, 0, se) * norm.pdf(true, 0, scale)

        return quad(ratio, gap - 9 * se, gap + 9 * se, points=[0])[0]

    assert max(share * mixture(scale) for scale, share in SCALES) == pytest.approx(20, rel=1e-3)
    assert boundary.se_for_radius(boundary.radius(se, 9, 6), 9, 6) == pytest.approx(se, rel=0.01)


def test_a_planned_study_spends_its_whole_error_rate_and_no_more():
    final, interim = Boundary.final(0.95), Boundary.interim(0.95)
    assert final.alpha + interim.alpha == pytest.approx(0.05)
    assert final.radius(10, 1e9, 2) == pytest.approx(10 * norm.isf(0.045 / 2))
