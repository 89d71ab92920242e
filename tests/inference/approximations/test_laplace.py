import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import hyperprior as hp


@pytest.mark.parametrize(
    ("count", "basis", "ratio"),
    [(2, "identity", 0.92214), (2, "log", 0.95950), (10, "identity", 0.99079), (10, "log", 0.99170)],
)
def test_a_poisson_rate_in_two_bases(count, basis, ratio):
    found = hp.laplace(lambda rate: (count - 1) * np.log(rate) - rate, 3.0, basis)
    assert math.exp(found.log_integral - math.lgamma(count)) == pytest.approx(ratio, abs=1e-5)


@given(st.integers(1, 4), st.integers(0, 99), st.floats(-3, 3))
def test_laplace_is_exact_for_a_gaussian(size, seed, log_scale):
    rng, scale = np.random.default_rng(seed), 10**log_scale
    root = scale * (np.eye(size) + np.tril(rng.normal(0, 0.5, (size, size)), -1))
    normal = stats.multivariate_normal(scale * rng.normal(size=size), root @ root.T)
    found = hp.laplace(lambda x: normal.logpdf(x) + 3, np.zeros(size))
    assert found.log_integral == pytest.approx(3, abs=1e-5)
    np.testing.assert_allclose(found.covariance / scale**2, normal.cov / scale**2, atol=1e-4)


def test_a_peak_on_the_boundary_is_refused_and_a_grid_has_no_trouble():
    data, slopes = np.array([0.3, 0.5, 0.7, 0.8, 0.9]), np.linspace(-1, 1, 2001)

    def log_joint(slope):
        return np.where(np.abs(slope) <= 1, np.log((1 + np.outer(slope, data)) / 2).sum(1) - np.log(2), -np.inf)

    assert math.exp(hp.marginalise(log_joint(slopes), slopes)) == pytest.approx(0.077019, abs=1e-6)
    with pytest.raises(hp.InputError, match="peak inside the support"):
        hp.laplace(log_joint, 0.0)
