"""No cut-off of a default hyperprior decides an answer, and one that does decide is named."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import optimize
from scipy.special import logsumexp, softmax

import hyperprior as hp
from hyperprior.inference.diagnosis.bounds import bounds_pressed_by_fit
from hyperprior.models.defaults import default_hyperpriors
from hyperprior.models.likelihoods.gaussian import GaussianNoise

from cases import REFERENCE, assert_mean, linear_data, with_ones

WIDE = {"X": pd.read_csv(REFERENCE / "wide.csv"), "target": "y", "hidden": 0}
LARGE = {"X": pd.read_csv(REFERENCE / "large_target.csv"), "target": "y", "hidden": 0, "standardize": False}


def log_joint(problem, log_alpha, log_sd):
    """log p(D, log α, log sd) of a linear model, for a log-uniform α and a uniform noise sd."""
    basis, singular, _ = np.linalg.svd(with_ones(problem.x))
    eigenvalues = np.pad(singular**2, (0, len(basis) - len(singular)))
    variances = eigenvalues * np.exp(-log_alpha)[..., None] + np.exp(2 * log_sd)[..., None]
    terms = np.log(2 * np.pi * variances) + (basis.T @ problem.y[:, 0]) ** 2 / variances
    widths = np.log(problem.alpha.upper / problem.alpha.lower) * (problem.beta.lower**-0.5 - problem.beta.upper**-0.5)
    return -0.5 * terms.sum(-1) + log_sd - np.log(widths)


def quadrature(problem):
    """Midpoints in log α and log sd, their probabilities, and log P(D)."""
    ends = np.log([[problem.alpha.lower, problem.alpha.upper], [problem.beta.upper**-0.5, problem.beta.lower**-0.5]])
    log_alpha, log_sd = np.meshgrid(*(np.linspace(*pair, 801)[1::2] for pair in ends))
    joint = log_joint(problem, log_alpha, log_sd)
    return log_alpha, log_sd, softmax(joint), logsumexp(joint) + np.log(np.prod(np.diff(ends) / 400))


def noise_sd(result):
    return result.summary["approximations"]["evidence"]["noise_sd"]["y"]


@pytest.mark.parametrize("beta", [None, "uniformsd:1e-7,1000", "uniformsd:0.001,10"])
def test_more_inputs_than_rows_give_the_noise_of_quadrature_wherever_beta_is_cut_off(beta):
    log_alpha, log_sd, probability, _ = quadrature(hp.build_problem(**WIDE))
    result, spread = hp.sample(**WIDE, beta=beta), WIDE["X"]["y"].std(ddof=0)
    assert result.summary["reference"]["certified"]
    assert result.summary["reference"]["at_bounds"] == {}
    assert_mean(result.draws.beta**-0.5, (probability * np.exp(log_sd)).sum())
    assert_mean(np.log(result.draws.alpha), (probability * log_alpha).sum())
    assert_mean(1.0 * (spread * result.draws.beta**-0.5 < 0.43), 0.5)


@pytest.mark.parametrize("case", [WIDE, LARGE])
def test_the_fit_is_the_peak_of_the_exact_evidence(case):
    problem, result = hp.build_problem(**case), hp.fit(**case)
    log_alpha, log_sd, probability, _ = quadrature(problem)
    start = [grid.flat[probability.argmax()] for grid in (log_alpha, log_sd)]
    peak = optimize.minimize(lambda t: -log_joint(problem, *t), start, method="Nelder-Mead", tol=1e-8).x
    np.testing.assert_allclose(np.log(result.approximations["evidence"].h), peak * [1, -2], atol=1e-4)
    assert result.summary["approximations"]["evidence"]["at_bounds"] == {}


def test_a_large_target_used_as_given_gets_the_error_bars_and_evidence_of_quadrature(tmp_path):
    problem = hp.build_problem(**LARGE)
    _, log_sd, probability, log_evidence = quadrature(problem)
    hp.check(**LARGE, explain=False)._write_numbers(tmp_path)
    result = hp.load(tmp_path)
    assert result.draws.problem.priors == problem.priors
    assert_mean(result.draws.beta**-0.5, (probability * np.exp(log_sd)).sum())
    found = result.summary["reference"]["log_evidence"]
    assert abs(found["value"] - log_evidence) < 4 * found["se"]
    # Least squares gives an sd near 2,700, which is itself known to 15%.
    for method in ("reference", "evidence", "exact"):
        assert result.predict(REFERENCE / "one_row.csv", method)["sd"][0] == pytest.approx(2700, rel=0.15)


@pytest.mark.parametrize("case", [WIDE, LARGE, {"X": "sine", "hidden": 3}])
def test_cutoffs_a_hundred_times_farther_out_move_no_fit(case):
    problem, before = hp.build_problem(**case), hp.fit(**case)
    after = hp.fit(**case, alpha=problem.alpha.widened(), beta=problem.beta.widened().widened())
    assert noise_sd(after) == pytest.approx(noise_sd(before), rel=1e-4)
    x = np.linspace(-1, 1, 3 * problem.x.shape[1]).reshape(3, -1)
    pd.testing.assert_frame_equal(after.predict(x), before.predict(x), rtol=1e-3)


@given(st.integers(2, 50), st.integers(1, 4), st.integers(0, 1000))
def test_standardised_data_get_the_documented_numbers(rows, targets, seed):
    values = np.random.default_rng(seed).lognormal(size=(rows, 2 + targets))
    x, y = np.split((values - values.mean(0)) / values.std(0), [2], axis=1)
    assert list(map(str, default_hyperpriors(x, y, GaussianNoise()))) == ["loguniform:0.001,1e6", "uniformsd:1e-5,10"]


@given(st.integers(-8, 6), st.integers(-8, 6), st.integers(-8, 6), st.sampled_from([0, 100]))
def test_the_defaults_leave_room_around_least_squares_at_any_scale(x_power, power, other_power, offset):
    x, y = linear_data(30, 2)
    x, y = (x + offset) * 10.0**x_power, (y[:, None] + offset) * 10.0 ** np.array([power, other_power])
    alpha, beta = default_hyperpriors(x, y, GaussianNoise())
    w = np.linalg.pinv(with_ones(x), rtol=0) @ y
    sd = (y - with_ones(x) @ w).std(0)
    assert 10 * alpha.lower < (w**-2).min() <= (w**-2).max() < alpha.upper / 10
    assert 10 * beta.lower < (sd**-2).min() <= (sd**-2).max() < beta.upper / 10


@pytest.mark.parametrize("value", [0.0, 0.1, 7e6])
def test_a_constant_target_is_predicted(value):
    x = linear_data(20, 2)[0]
    table = hp.fit(x, np.full(20, value), hidden=0, standardize=False).predict(x)
    np.testing.assert_allclose(table["mean"], value, rtol=1e-6)
    assert table["sd"].max() < 1e-4 * (value or 1)


@pytest.mark.parametrize("job", [hp.fit, hp.sample])
@pytest.mark.parametrize("beta", ["loguniform:0.01,1e4", "loguniform:0.01,1e10"])
def test_a_plateau_that_runs_into_a_bound_is_named(job, beta):
    assert "β presses against the upper end" in repr(job(**WIDE, beta=beta))


def test_a_fit_that_stops_on_the_plateau_far_from_its_end_is_named():
    problem, fit = hp.build_problem(**WIDE, beta="loguniform:0.01,1e10"), hp.fit(**WIDE).approximations["evidence"]
    assert bounds_pressed_by_fit(problem, replace(fit, h=fit.h * [1, 100])) == {"β": "upper"}


def test_the_upper_end_of_alpha_is_named_only_where_the_noise_hangs_on_it():
    noise = hp.sample(REFERENCE / "noise.csv", target="y", hidden=0)
    assert (noise.draws.alpha > 1e5).mean() > 0.1
    assert noise.summary["reference"]["at_bounds"] == {}
    # Here the data may be all noise or have a little, and the plateau's length weighs the two.
    near, far = (hp.sample(*linear_data(8, 5), hidden=0, alpha=hp.LogUniform(0.001, end)) for end in (100, 1e4))
    assert np.log(near.draws.beta).mean() - np.log(far.draws.beta).mean() > 0.15 * np.log(near.draws.beta).std()
    assert near.summary["reference"]["at_bounds"] == {"α": "upper"}
