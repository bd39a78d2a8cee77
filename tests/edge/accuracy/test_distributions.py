import pytest
from scipy import stats

from spectredge.accuracy.distributions import f_limit, t_limit

DEGREES = [1, 2, 3, 9, 42, 171, 2000, 1_000_000]


@pytest.mark.parametrize("degrees", DEGREES)
@pytest.mark.parametrize("alpha", [0.05, 0.001])
def test_t_equals_scipy(degrees, alpha):
    assert t_limit(degrees, alpha) == pytest.approx(stats.t.isf(alpha / 2, degrees), rel=1e-7)


@pytest.mark.parametrize("numerator", DEGREES)
def test_f_equals_scipy(numerator):
    limits = [f_limit(numerator, denominator) for denominator in DEGREES]
    assert limits == pytest.approx(stats.f.isf(0.05, numerator, DEGREES), rel=1e-6)
