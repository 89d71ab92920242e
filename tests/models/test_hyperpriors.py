import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import integrate, stats

import hyperprior as hp
from hyperprior.models.hyperpriors import UniformSD, as_hyperprior
from hyperprior.models.kernels.precision import log_gamma_integral


def powers(low, high):
    return st.floats(low, high).map(lambda exponent: 10.0**exponent)


PRIORS = st.one_of(
    st.builds(hp.Gamma, powers(-3, 2), powers(-3, 2)),
    st.builds(lambda low, width: hp.LogUniform(low, low * width), powers(-6, 2), powers(0.3, 20)),
    st.builds(lambda high, width: UniformSD(high / width, high), powers(-1, 3), powers(0.2, 10)),
    st.builds(hp.Flat, powers(-2, 100)),
)


def precise_integral(prior, extra_shape, extra_rate):
    shape, rate = mpmath.mpf(prior.shape) + extra_shape, mpmath.mpf(prior.rate) + extra_rate
    lower, upper = mpmath.mpf(prior.lower), mpmath.mpf(prior.upper)
    if rate == 0:
        return (upper**shape - lower**shape) / shape if shape else mpmath.log(upper / lower)
    if rate * lower > shape or shape <= 0:
        return (mpmath.gammainc(shape, rate * lower) - mpmath.gammainc(shape, rate * upper)) / rate**shape
    return (mpmath.gammainc(shape, 0, rate * upper) - mpmath.gammainc(shape, 0, rate * lower)) / rate**shape


@given(PRIORS, st.integers(1, 5000), st.one_of(st.just(0.0), powers(-110, 5)))
def test_marginal_and_conditional_mean_match_high_precision(prior, count, squares):
    with mpmath.workdps(60):
        mass = precise_integral(prior, count / 2, squares / 2)
        expected = mpmath.log(mass / precise_integral(prior, 0, 0)) - count / 2 * mpmath.log(2 * mpmath.pi)
        mean = precise_integral(prior, count / 2 + 1, squares / 2) / mass
    assert prior.log_marginal(count, squares) == pytest.approx(float(expected), rel=1e-12, abs=1e-9)
    assert prior.conditional_mean(count, squares) == pytest.approx(float(mean), rel=1e-7)


@pytest.mark.parametrize("shape", [-0.5, -0.2, -5e-4, 0.0, 1e-9, 0.249, 0.25])
@given(rate=powers(-14, 4), lower=powers(-8, 2), width=powers(0.01, 20))
def test_shapes_near_and_below_zero_integrate_to_high_precision(shape, rate, lower, width):
    """One row, or less than one well-determined weight, leaves such a shape."""
    with mpmath.workdps(60):
        expected = mpmath.log(precise_integral(hp.LogUniform(lower, lower * width), shape, rate))
    assert log_gamma_integral(shape, rate, lower, lower * width) == pytest.approx(float(expected), rel=1e-12, abs=1e-9)


def test_uniformsd_is_uniform_in_the_sd_and_stays_so_when_moved():
    prior = as_hyperprior("uniformsd:0.5,4")
    assert prior.quantile(0.2) ** -0.5 == pytest.approx(4 - 0.2 * 3.5)
    assert np.exp(prior.log_mass_above(1.0)) == pytest.approx(0.5 / 3.5)
    assert [str(prior.scaled(100)), str(prior.widened())] == ["uniformsd:0.05,0.4", "uniformsd:0.05,40"]
    total, weighted = (
        integrate.quad(lambda sd, k=k: np.log(sd**-2) ** k * stats.norm.pdf(1.3, 0, sd), 0.5, 4)[0] for k in (0, 1)
    )
    assert prior.conditional_log_mean(1, 1.3**2) == pytest.approx(weighted / total, abs=1e-6)


@pytest.mark.parametrize("spec", ["gamma:2,0.5", "loguniform:0.1,30", "uniformsd:0.1,3", "flat:7"])
def test_density_of_log_h_integrates_to_one_and_gives_the_quantiles(spec):
    prior = as_hyperprior(spec)

    def cdf(h):
        return integrate.quad(lambda t: np.exp(prior.log_density(t)), math.log(prior.lower or 1e-14), math.log(h))[0]

    assert cdf(min(prior.upper, 1e3)) == pytest.approx(1)
    assert cdf(prior.quantile(0.3)) == pytest.approx(0.3)


def test_gamma_conditional_is_the_conjugate_gamma():
    prior, exact = hp.Gamma(2, 3), stats.gamma(2 + 5, scale=1 / (3 + 2))
    assert prior.conditional_log_mean(10, 4.0) == pytest.approx(exact.expect(np.log))
    assert prior.conditional_variance(10, 4.0) == pytest.approx(exact.var())
    assert prior.conditional_quantile(0.9, 10, 4.0) == pytest.approx(exact.ppf(0.9))


def test_flat_gives_the_papers_exponent():
    assert np.diff(hp.Flat().log_marginal(10, [1.0, math.e]))[0] == pytest.approx(-(10 / 2 + 1))


@pytest.mark.parametrize(("count", "cutoff"), [(500, 1.0), (4000, 1e100)])
def test_a_cutoff_makes_the_prior_gaussian_near_zero(count, cutoff):
    assert hp.Flat(cutoff).conditional_mean(count, 0.0) == pytest.approx(cutoff * (count + 2) / (count + 4))


@given(st.one_of(PRIORS, st.builds(hp.Fixed, powers(-5, 5))))
def test_spelling_round_trips(prior):
    assert as_hyperprior(str(prior)) == prior


@pytest.mark.parametrize(
    "spec",
    [
        "uniformsd:0,1",
        "uniformsd:2,1",
        "uniformsd:1e-60,1",
        "gama:1,1",
        "gamma:1",
        "gamma:0,1",
        "gamma:a,b",
        "loguniform:2,1",
        "fixed:nan",
        "flat:1e200",
        "3",
        "",
    ],
)
def test_bad_spellings_are_refused(spec):
    with pytest.raises(hp.InputError):
        as_hyperprior(spec)
