from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import hyperprior as hp
from hyperprior.inference.diagnosis.verdicts import Judge
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.predictive import MixturePredictive, NormalPredictive
from hyperprior.inference.posterior.probes import Probes, choose_probes
from hyperprior.inference.sampling.convergence import invariants
from hyperprior.inference.workers import Workers

from cases import relabel


def judge_of(f, noise_sd):
    """A judge whose reference has these draws of a constant function."""
    problem = hp.build_problem([0.0, 1, 2], [0.0, 1, 2], hidden=0)
    w = np.stack([0 * f, f], axis=-1).reshape(4, -1, 2)
    draws = Draws(problem, w, np.full(w.shape, noise_sd**-2.0), {})
    return Judge(draws, None, Probes(np.zeros((1, 1)), np.zeros((0, 1))), Workers())


def normal(mean, f_sd, noise_sd):
    one = np.ones((1, 1))
    return SimpleNamespace(
        h=None, predictive=lambda x: NormalPredictive(mean * one, f_sd * one, np.hypot(f_sd, noise_sd) * one)
    )


@pytest.mark.parametrize(
    ("shift", "stretch", "verdict"),
    [(0, 1, "agrees"), (0.1, 1, "agrees"), (0.2, 1, "undecided"), (0.5, 1, "differs"), (0, 2, "differs")],
)
def test_kl_matches_the_gaussian_formula(shift, stretch, verdict):
    judge = judge_of(np.random.default_rng(0).normal(0, 0.6, 8000), 0.8)
    measures = judge.measure(normal(shift, 0.6 * stretch, 0.8 * stretch))
    exact = np.log(stretch) + (1 + shift**2) / (2 * stretch**2) - 0.5
    found = measures["predictions"]
    # Binning can only lose information: up to 3% of it here.
    assert 0.97 * exact - 4 * found.se - 1e-4 < found.value < exact + 4 * found.se + 1e-4
    assert found.verdict == verdict
    assert abs(measures["error_bars"].value - np.log(stretch)) < 4 * measures["error_bars"].se + 0.02 * (stretch == 1)


def test_a_comb_of_draws_is_not_mistaken_for_a_difference():
    judge = judge_of(np.random.default_rng(0).normal(0, 40, 4000), 1.0)
    assert judge.measure(normal(0, 40, 1))["predictions"].verdict == "agrees"


def test_too_few_draws_for_a_comb_are_undecided():
    judge = judge_of(np.random.default_rng(0).normal(0, 400, 208), 1.0)
    assert judge.measure(normal(0, 400, 1))["predictions"].verdict == "undecided"


def test_a_two_humped_predictive_is_not_reduced_to_its_moments():
    judge = judge_of(np.random.default_rng(0).choice([-1.0, 1.0], 4000), 0.4)
    measures = judge.measure(normal(0, 1, 0.4))
    assert (measures["predictions"].verdict, measures["error_bars"].verdict) == ("differs", "agrees")


def test_the_hyperparameter_offset_is_in_posterior_sds(checked):
    log_alpha = np.log(checked.idata.posterior["alpha"].values)
    found = checked.summary["approximations"]["exact"]
    offset = (np.log(found["alpha"]["all"]) - log_alpha.mean()) / log_alpha.std()
    assert found["measures"]["hyperparameters"]["signed"] == pytest.approx(offset, rel=0.01)


def test_relabelling_one_chain_changes_no_diagnostic_and_no_verdict(checked):
    run, rng = checked._run, np.random.default_rng(0)
    order, signs = rng.permutation(8), rng.choice([-1.0, 1.0], 8)
    w = run.draws.w.copy()
    w[0] = [relabel(run.problem.network, draw, 0, order, signs) for draw in w[0]]
    relabelled = replace(run.draws, w=w)
    for name, values in invariants(run.draws, run.probes).items():
        np.testing.assert_allclose(invariants(relabelled, run.probes)[name], values, atol=1e-10)
    judge = Judge(relabelled, None, run.probes, Workers())
    for name, gaussian in run.gaussians.items():
        for question, measure in judge.measure(gaussian).items():
            before = checked.summary["approximations"][name]["measures"][question]
            assert (measure.verdict, measure.value) == (before["verdict"], pytest.approx(before["value"]))


@given(st.floats(0.001, 0.999), st.floats(-6, 1), st.integers(1, 50))
def test_mixture_quantiles_invert_the_cdf(probability, log_noise, count):
    f = np.random.default_rng(count).standard_cauchy((count, 1, 1))
    quantile = MixturePredictive(f, np.full_like(f, np.exp(log_noise))).quantile(probability)
    assert stats.norm.cdf(quantile, f, np.exp(log_noise)).mean() == pytest.approx(probability, abs=1e-5)


@given(st.integers(3, 150), st.integers(0, 99))
def test_probes_leave_the_data_along_one_numeric_input_only(rows, seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), np.arange(rows) % 2])
    probes = choose_probes(x, None, rng)
    beyond = np.maximum(x.min(0) - probes.outside, probes.outside - x.max(0)) / np.ptp(x, axis=0)
    assert ((beyond > 0).sum(1) == 1).all()
    assert beyond.max() <= 0.25
    assert ((x.min(0) <= probes.among) & (probes.among <= x.max(0))).all()
    assert set(probes.among[:, 2]) | set(probes.outside[:, 2]) <= {0, 1}


@given(st.sampled_from([0.001, 0.025, 0.5, 0.975]), st.floats(-3, 1), st.sampled_from([2, 50]), st.integers(0, 99))
def test_quantiles_of_many_draws_stay_close_after_compression(probability, log_noise, degrees, seed):
    rng = np.random.default_rng(seed)
    f, noise = rng.standard_t(degrees, (4000, 1, 1)), np.exp(log_noise + rng.normal(0, 0.3, (4000, 1, 1)))
    reached = stats.norm.cdf(MixturePredictive(f, noise).quantile(probability), f, noise).mean()
    # The draws themselves place a quantile no better than this.
    assert abs(reached - probability) < np.sqrt(probability * (1 - probability) / 4000)
