import numpy as np
import pytest
from scipy import stats

import hyperprior as hp
from hyperprior.inference.diagnosis.surface import laplace_surface, true_surface

from cases import GAMMAS, linear_data, linear_quadrature, with_ones

X, Y = linear_data(30, 4)


@pytest.fixture(scope="module")
def linear():
    return hp.check(X, Y, hidden=0, **GAMMAS | {"alpha": "gamma:2,1", "beta": "gamma:2,0.5"})


def exact_heights(surface):
    gram = with_ones(X) @ with_ones(X).T
    return np.array(
        [
            [
                stats.multivariate_normal.logpdf(Y, cov=gram / np.exp(a) + np.eye(30) / np.exp(b))
                for b in surface.log_beta
            ]
            for a in surface.log_alpha
        ]
    )


def test_both_surfaces_of_a_linear_model_are_its_exact_evidence(linear):
    run = linear._run
    true = true_surface(run.draws, points=41)
    exact = exact_heights(true)
    near_peak = exact > exact.max() - 2
    log_evidence = linear_quadrature(X, Y, (2, 1), (2, 0.5))[3]
    np.testing.assert_allclose(true.height[near_peak] + log_evidence, exact[near_peak], atol=0.1)
    laplace = laplace_surface(run.problem, run.gaussians["evidence"], true)
    np.testing.assert_allclose(laplace.height, exact_heights(laplace), atol=1e-8)


def test_reweighting_matches_quadrature_under_the_other_hyperprior(linear):
    (line,) = (line for line in linear.summary["sensitivity"] if line["hyperprior"] == "gamma:1,0.01")
    before, after = (linear_quadrature(X, Y, (2, 1), beta) for beta in ((2, 0.5), (1, 0.01)))
    assert line["unknown"] is None
    change = line["log_evidence_change"]
    assert abs(change["value"] - (after[3] - before[3])) < 4 * change["se"]
    log_beta = before[1]
    means = [(log_beta * case[2]).sum() for case in (before, after)]
    shift = (means[1] - means[0]) / np.sqrt(((log_beta - means[0]) ** 2 * before[2]).sum())
    assert line["shifted"] == "β"
    assert abs(line["shift"]["value"] - shift) < 4 * np.hypot(line["shift"]["se"], shift / np.sqrt(2 * 1000))


def test_a_hyperprior_far_from_the_draws_is_unknown():
    lines = hp.check(X, Y, hidden=0, beta="gamma:1000,1000").summary["sensitivity"]
    on_beta = [line for line in lines if line["precision"] == "beta"]
    assert on_beta
    assert all(line["unknown"] and line["shift"] is None for line in on_beta)


def test_a_wider_cutoff_is_unknown_where_the_mass_would_move_to_it():
    noise = np.random.default_rng(1).normal(size=30)
    lines = hp.check(X, noise, hidden=0, alpha="flat:1e4").summary["sensitivity"]
    assert next(line for line in lines if line["hyperprior"] == "flat:1e6")["unknown"]


def test_a_wider_cutoff_that_the_data_ignore_costs_only_its_width(checked):
    line = checked.summary["sensitivity"][0]
    assert (line["hyperprior"], line["changed"]) == ("loguniform:1e-5,1e8", {})
    assert line["log_evidence_change"]["value"] == pytest.approx(np.log(9 / 13), abs=1e-4)
