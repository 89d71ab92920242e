import arviz as az
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from scipy.special import log_softmax

import hyperprior as hp
from hyperprior.inference.posterior.statistics import MAX_PARETO_K, smooth
from hyperprior.inference.selection.held_out import leave_one_out
from hyperprior.inference.workers import Workers

from cases import REFERENCE, linear_data


@given(st.integers(0, 1000), st.sampled_from([0.0, 1e-16, 1e-12, 1e-6]), st.floats(0, 0.9))
def test_weights_whose_largest_are_nearly_equal_are_accepted_as_they_are(seed, jitter, share_lower):
    rng = np.random.default_rng(seed)
    logs = jitter * rng.standard_cauchy(4000).clip(-1e4, 1e4) - rng.exponential(size=4000) * (
        rng.random(4000) < share_lower
    )
    smoothed = smooth(logs)
    assert smoothed.pareto_k <= MAX_PARETO_K
    np.testing.assert_allclose(smoothed.log_weights, log_softmax(logs))


@pytest.mark.parametrize("k", [0.3, 0.7, 1.2])
def test_a_pareto_tail_is_measured(k):
    """The estimate's standard error is (1 + k)/√(weights in the tail)."""
    logs = k * np.random.default_rng(0).exponential(size=40_000)
    assert abs(smooth(logs).pareto_k - k) < 4 * (1 + k) / np.sqrt(600)


def test_one_huge_weight_among_equal_ones_is_rejected():
    assert smooth(np.append(np.zeros(3999), 10)).pareto_k > MAX_PARETO_K


def test_leaving_out_rows_agrees_with_arviz():
    result = hp.sample(*linear_data(40, 2), hidden=0, standardize=False, draws=1000, max_draws=1000)
    found = leave_one_out(result.draws, np.zeros(1), result._run.probes, Workers())
    np.testing.assert_allclose(found.pointwise, az.loo(result.idata, pointwise=True).elpd_i[:, 0], atol=0.01)


def test_leaving_out_rows_is_exact_when_the_draws_all_predict_alike():
    x, y = linear_data(20, 2)
    result = hp.sample(x, y, hidden=0, alpha=1e60, beta=0.5, standardize=False)
    found = leave_one_out(result.draws, np.zeros(1), result._run.probes, Workers())
    assert found.refitted == 0
    np.testing.assert_allclose(found.pointwise, stats.norm.logpdf(y, 0, np.sqrt(2)))


@pytest.mark.parametrize("hidden", [1, pytest.param(8, marks=pytest.mark.slow)])
def test_models_that_find_no_signal_are_ranked(hidden):
    linear, net = hp.compare(REFERENCE / "noise.csv", target="y", hidden=[0, hidden]).summary["models"]
    # Both put most of their mass on f = 0, so neither can be far ahead.
    assert abs(linear["log_evidence"]["value"] - net["log_evidence"]["value"]) < 1
    assert abs(linear["loo"]["value"] - net["loo"]["value"]) < 1
