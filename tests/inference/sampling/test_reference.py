from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hyperprior as hp
from hyperprior.inference.sampling.convergence import assess

from cases import GAMMAS, VALUES, assert_mean, assert_moments, linear_data, linear_quadrature, reference_case


@pytest.mark.parametrize(("rows", "inputs"), [(30, 3), (10, 15)])
def test_linear_posterior_matches_quadrature(rows, inputs):
    x, y = linear_data(rows, inputs)
    result = hp.sample(x, y, hidden=0, **GAMMAS)
    assert result.summary["reference"]["certified"]
    log_alpha, log_beta, probability, _ = linear_quadrature(x, y)
    for name, grid in (("alpha", log_alpha), ("beta", log_beta)):
        mean = (probability * grid).sum()
        assert_moments(np.log(result.idata.posterior[name]), mean, np.sqrt((probability * (grid - mean) ** 2).sum()))


@pytest.mark.parametrize("name", ["step", "bump", "sine"])
def test_known_posteriors(name):
    known = VALUES[name]
    result = hp.sample(test=pd.DataFrame({"x": [-1, 0, 1]}), **reference_case(name))
    assert result.summary["reference"]["certified"]
    # The known values' own error, in posterior sds, is about that of their log evidence in nats.
    error = known["log_evidence_se"]
    for precision in ("alpha", "beta"):
        mean, sd = known[f"log_{precision}_mean"], known[f"log_{precision}_sd"]
        assert_moments(np.log(result.idata.posterior[precision]), mean, sd, error * sd)
    f = result.idata.predictions["f"].values[..., 0]
    for row, mean in enumerate(known["f_mean"]):
        assert_mean(f[..., row], mean, error * f[..., row].std())


def test_fixed_precisions_give_the_gaussian_posterior():
    x, y = linear_data(20, 2)
    result = hp.check(x, y, hidden=0, alpha="fixed:2", beta="fixed:4")
    gaussian = result.approximations["evidence"]
    for i, variance in enumerate(gaussian.covariance.diagonal()):
        assert_moments(result.idata.posterior["w"][..., i], gaussian.w[i], np.sqrt(variance))
    verdicts = result.summary["approximations"]["evidence"]["verdicts"]
    assert "hyperparameters" not in verdicts
    assert set(verdicts.values()) == {"agrees"}


@pytest.mark.parametrize("hidden", [0, 2])
@pytest.mark.parametrize("noise", [1e-4, 1e-2, 1.0])
def test_defaults_recover_the_noise(hidden, noise):
    rng = np.random.default_rng(0)
    x, errors = rng.uniform(-2, 2, 80), rng.normal(0, noise, 80)
    result = hp.sample(x, (np.tanh(2 * x) if hidden else x) + errors, hidden=hidden, max_draws=2000)
    found = result.summary["reference"]["noise_sd"]["y"]
    assert abs(found["mean"] - errors.std()) < 2 * found["sd"]


def test_defaults_let_ard_switch_an_input_off():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 2))
    result = hp.sample(x, np.sin(1.5 * x[:, 0]) + rng.normal(0, 0.1, 80), hidden=4, groups="ard")
    assert result.summary["reference"]["certified"]
    log_alpha = result.summary["reference"]["log_alpha"]
    assert log_alpha["x2"]["mean"] - log_alpha["x1"]["mean"] > np.log(1000)


def test_a_huge_cutoff_puts_all_the_mass_at_zero():
    result = hp.sample(**reference_case("step") | {"alpha": "flat:1e100"})
    assert result.summary["reference"]["certified"]
    assert_mean(result.idata.posterior["alpha"] / 1e100, 0.5)


def test_the_seed_decides_the_numbers_and_the_cores_do_not():
    one, two, other = (hp.check(**reference_case("bump"), cores=c, seed=s) for c, s in ((1, 5), (2, 5), (2, 6)))
    np.testing.assert_array_equal(one.idata.posterior["w"], two.idata.posterior["w"])
    assert one.summary["approximations"] == two.summary["approximations"]
    assert not np.array_equal(one.idata.posterior["w"], other.idata.posterior["w"])


def test_it_samples_on_until_certified():
    reference = hp.sample(**reference_case("bump"), draws=50).summary["reference"]
    assert reference["certified"]
    assert reference["draws_spent"] > 50


def test_a_spent_budget_gives_reasons_and_no_verdicts():
    summary = hp.check(**reference_case("bump"), draws=50, max_draws=50).summary
    assert not summary["reference"]["certified"]
    assert any("ESS" in reason for reason in summary["reference"]["reasons"])
    for found in summary["approximations"].values():
        assert set(found["verdicts"].values()) == {"undecided"}


def test_chains_that_fit_different_functions_are_not_certified(checked):
    run = checked._run
    w = run.draws.w.copy()
    w[0, :, -1] += 0.3
    convergence = assess(replace(run.draws, w=w), run.probes)
    assert any("different functions" in reason for reason in convergence.reasons)


@pytest.mark.parametrize(("count", "in_tail", "certified"), [(6, False, True), (6, True, False), (40, False, False)])
def test_which_divergences_matter(checked, count, in_tail, certified):
    draws = checked._run.draws
    divergences = np.zeros(draws.w.shape[:2], int)
    divergences.flat[np.argsort(draws.alpha.ravel())[:count] if in_tail else 50 * np.arange(count)] = 1
    where = draws.precisions[divergences > 0]
    # Thinning files a divergence under a later draw, which may be anywhere.
    marked = replace(draws, statistics=draws.statistics | {"divergences": np.roll(divergences, 7)}, divergent=where)
    assert assess(marked, checked._run.probes).certified == certified


@pytest.mark.parametrize("option", ["alpha", "beta"])
def test_an_improper_posterior_is_refused_with_the_remedy(option):
    with pytest.raises(hp.InputError, match=r"improper.*cut-off"):
        hp.sample("sine", **{option: "flat"})
