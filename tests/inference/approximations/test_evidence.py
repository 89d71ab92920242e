import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from sklearn.linear_model import BayesianRidge

import hyperprior as hp
from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.approximations.symmetry import log_copies
from hyperprior.models.network import Network

from cases import GAMMAS, linear_data, linear_quadrature, reference_case, relabel, with_ones


def evidence(*data, **options):
    return hp.fit(*data, **options).summary["approximations"]["evidence"]


@pytest.mark.parametrize(("rows", "inputs"), [(50, 4), (12, 30), (300, 40)])
def test_linear_fit_is_bayesian_ridge(rows, inputs):
    x, y = linear_data(rows, inputs)
    peer = BayesianRidge(
        fit_intercept=False, tol=1e-13, max_iter=10**5, lambda_1=1, lambda_2=0.1, alpha_1=1, alpha_2=0.01
    ).fit(with_ones(x), y)
    result = hp.fit(x, y, hidden=0, **GAMMAS)
    ours = result.approximations["evidence"]
    np.testing.assert_allclose([ours.alpha[0], ours.beta[0]], [peer.lambda_, peer.alpha_], rtol=1e-4)
    np.testing.assert_allclose(ours.w, peer.coef_, atol=1e-6)
    covariance = np.linalg.inv(peer.lambda_ * np.eye(inputs + 1) + peer.alpha_ * with_ones(x).T @ with_ones(x))
    np.testing.assert_allclose(ours.covariance, covariance, atol=1e-6)
    sd = np.sqrt((with_ones(x + 1) @ covariance * with_ones(x + 1)).sum(1) + 1 / peer.alpha_)
    np.testing.assert_allclose(result.predict(x + 1)["sd"], sd, rtol=1e-4)


@given(st.integers(2, 30), st.integers(1, 40), st.floats(0.01, 100), st.floats(0.01, 100))
def test_linear_log_evidence_at_fixed_precisions_is_the_gaussian_formula(rows, inputs, alpha, beta):
    x, y = linear_data(rows, inputs)
    found = evidence(x, y, hidden=0, alpha=hp.Fixed(alpha), beta=hp.Fixed(beta), standardize=False)
    covariance = with_ones(x) @ with_ones(x).T / alpha + np.eye(rows) / beta
    assert found["log_evidence"]["value"] == pytest.approx(
        stats.multivariate_normal.logpdf(y, cov=covariance), abs=1e-8
    )


def test_linear_log_evidence_integrates_over_the_precisions():
    x, y = linear_data(100, 8)
    found = evidence(x, y, hidden=0, **GAMMAS)
    assert found["log_evidence"]["value"] == pytest.approx(linear_quadrature(x, y)[3], abs=0.05)


def test_several_targets_and_ard_reach_the_peak_of_the_linear_evidence():
    x, y = linear_data(40, 3)
    y = np.column_stack([y, linear_data(40, 3, noise=2.0)[1]])
    h = hp.fit(x, y, hidden=0, groups="ard", **GAMMAS).approximations["evidence"].h

    def objective(log_h):
        alpha, beta = np.split(np.exp(log_h), [4])
        shared = with_ones(x) / alpha @ with_ones(x).T
        fit = sum(stats.multivariate_normal.logpdf(y[:, t], cov=shared + np.eye(40) / beta[t]) for t in range(2))
        return fit + log_h.sum() - 0.1 * alpha.sum() - 0.01 * beta.sum()

    slopes = [(objective(np.log(h) + e) - objective(np.log(h) - e)) / 2e-5 for e in 1e-5 * np.eye(6)]
    np.testing.assert_allclose(slopes, 0, atol=1e-5)


@pytest.mark.parametrize(("name", "one_mode", "copies"), [("step", -14.3, 2), ("bump", -21.8, 8)])
def test_laplace_figures_of_the_reference_cases(name, one_mode, copies):
    found = evidence(**reference_case(name))["log_evidence"]
    assert found["one_mode"] == pytest.approx(one_mode, abs=0.1)
    assert found["symmetry"] == pytest.approx(math.log(copies))


@pytest.mark.parametrize("curvature", ["gauss-newton", "hessian"])
def test_a_net_ends_at_a_fixed_point(curvature):
    case = reference_case("bump")
    gaussian = hp.fit(curvature=curvature, **case).approximations["evidence"]
    at = Expansion(hp.build_problem(**case), gaussian.w)
    np.testing.assert_allclose(at.descent(gaussian.h), 0, atol=1e-6)
    covariance = np.linalg.inv(at.precision(gaussian.h, curvature))
    np.testing.assert_allclose(gaussian.covariance, covariance, atol=1e-8)
    gamma = 7 - gaussian.alpha[0] * np.trace(covariance)
    np.testing.assert_allclose(
        gaussian.h, (np.array([gamma, 25 - gamma]) + 2) / (at.squares(gaussian.h) + np.array([0.2, 0.02])), rtol=1e-5
    )


def test_log_evidence_and_noise_are_in_the_users_units():
    x, y = hp.datasets.sine()
    small, large = evidence(x, y, hidden=3), evidence(x, 1000 * y + 7, hidden=3)
    assert large["log_evidence"]["value"] - small["log_evidence"]["value"] == pytest.approx(-40 * math.log(1000))
    assert large["noise_sd"]["y"] == pytest.approx(1000 * small["noise_sd"]["y"], rel=1e-5)


def test_a_large_cutoff_leaves_alpha_alone_and_flat_has_no_evidence():
    fits = [evidence("sine", hidden=3, alpha=spec) for spec in ("flat:1e4", "flat:1e100", "flat")]
    np.testing.assert_allclose([fit["alpha"]["all"] for fit in fits], fits[0]["alpha"]["all"], rtol=1e-4)
    assert fits[2]["log_evidence"] is None
    assert "improper" in fits[2]["no_log_evidence"]


@given(st.permutations(range(4)), st.lists(st.sampled_from([-1.0, 1.0]), min_size=4, max_size=4), st.integers(0, 1))
def test_relabelling_keeps_the_function(order, signs, layer):
    network, rng = Network(("a", "b"), (4, 4), ("y",)), np.random.default_rng(0)
    w, x = rng.normal(size=network.n_weights), rng.normal(size=(5, 2))
    other = relabel(network, w, layer, np.array(order), np.array(signs))
    np.testing.assert_allclose(network.predict(other, x), network.predict(w, x), atol=1e-12)


@pytest.mark.parametrize(
    ("units", "copies"),
    [([1, 2, 3], 48), ([1, 2, 0], 24), ([1, 0, 0], 6), ([0, 0, 0], 1), ([1, -1, 2], 24), ([1, 1, 1], 8)],
)
def test_only_distinct_copies_count(units, copies):
    w = np.array([*units, *units, *units, 0.5], float)
    assert log_copies(Network(("x",), (3,), ("y",)), w, np.ones(10)) == pytest.approx(math.log(copies))
