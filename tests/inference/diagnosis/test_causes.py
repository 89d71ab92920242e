"""Wolpert's conditions, the error budget and the repairs, mostly on linear models, where all is known."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import hyperprior as hp
from hyperprior.inference.diagnosis import error_budget as budget
from hyperprior.inference.workers import Workers
from hyperprior.reports.advice import causes, next_steps

from cases import GAMMAS, assert_moments, linear_data, linear_quadrature, reference_case, with_ones

X, Y = linear_data(12, 3)


@pytest.fixture(scope="module")
def few_rows():
    return hp.check(X, Y, hidden=0, draws=2000, **GAMMAS)


def test_total_variation_matches_the_exact_value_and_the_bound_holds(few_rows):
    """TV = E_q[max(0, 1 − p/q)], from exact draws of q, with P(D) from quadrature."""
    gaussian = few_rows.approximations["evidence"]
    q = stats.multivariate_normal(gaussian.w, gaussian.covariance)
    w = q.rvs(200_000, random_state=0)
    log_p = hp.closed_form.log_posterior(hp.build_problem(X, Y, hidden=0, **GAMMAS), w) - linear_quadrature(X, Y)[3]
    found = hp.conditions.distance(few_rows.draws, gaussian.h)
    assert found.resolved
    exact = np.maximum(0, -np.expm1(log_p - q.logpdf(w))).mean()
    assert abs(found.total_variation.value - exact) < 4 * found.total_variation.se
    assert abs(found.kl.value - (q.logpdf(w) - log_p).mean()) < 4 * found.kl.se
    for width in (0.5, 1, 2, 4):
        assert hp.conditions.theorem_2(few_rows.draws, gaussian.h, width).bound.value > exact


def test_epsilon_is_the_posterior_mass_outside_the_box(few_rows):
    h = few_rows.approximations["evidence"].h
    *logs, probability, _ = linear_quadrature(X, Y)
    reach = 1.5 * np.log(few_rows.draws.precisions).std((0, 1))
    # Cells that the box's edge cuts count in part.
    inside = np.prod([np.clip((reach[j] - abs(logs[j] - np.log(h[j]))) / 0.05 + 0.5, 0, 1) for j in range(2)], axis=0)
    found = hp.conditions.theorem_2(few_rows.draws, h, 1.5).epsilon
    assert abs(found.value - (1 - (probability * inside).sum())) < 4 * found.se


def test_a_distant_h_is_unresolved(few_rows):
    assert not hp.conditions.distance(few_rows.draws, np.array([300.0, 0.05])).resolved


@pytest.mark.parametrize(("inputs", "noise"), [(3, 0.3), (8, 1.5)])
def test_the_sign_test_and_stationarity_at_the_flat_closed_forms_own_mode(inputs, noise):
    x, y = linear_data(60, inputs, noise=noise)
    flat = {"hidden": 0, "alpha": "flat", "beta": "flat"}
    problem, mode = hp.build_problem(x, y, **flat), hp.fit(x, y, method="exact", **flat).approximations["exact"]
    fixed = {"alpha": hp.Fixed(mode.alpha[0]), "beta": hp.Fixed(mode.beta[0])}
    gaussian = hp.fit(x, y, hidden=0, **fixed).approximations["evidence"]
    assert hp.conditions.stationarity_ratio(problem, gaussian).item() == pytest.approx(1, rel=1e-5)
    # det(M − c wwᵀ) = det M × (1 − c wᵀM⁻¹w).
    shrinkage = np.linalg.det(gaussian.covariance) / np.linalg.det(mode.covariance)
    assert hp.conditions.hessian_sign_test(problem, gaussian) == pytest.approx(1 - shrinkage, rel=1e-4)


def test_dead_weights_raise_the_weight_space_measures_and_change_no_verdict_on_the_evidence():
    x, y = linear_data(300, 9)
    live, padded = (
        hp.check(inputs, y, hidden=0, standardize=False).summary["approximations"]
        for inputs in (x, np.hstack([x, np.zeros((300, 300))]))
    )
    assert set(live["evidence"]["verdicts"].values()) == set(padded["evidence"]["verdicts"].values()) == {"agrees"}
    before, after = (found["evidence"]["conditions"] for found in (live, padded))
    assert before["distance"]["total_variation"]["value"] < 0.1 < 0.5 < after["distance"]["total_variation"]["value"]
    assert abs(before["peaks"][0]["z_at_map"]) < 0.5 < 5 < after["peaks"][0]["z_at_map"]
    assert live["exact"]["verdicts"]["hyperparameters"] == "agrees"
    assert padded["exact"]["verdicts"]["hyperparameters"] == "differs"


def test_the_true_peak_is_the_mode_of_the_quadrature(few_rows):
    *logs, probability, _ = linear_quadrature(X, Y)
    expected = [grid.flat[probability.argmax()] for grid in logs]
    np.testing.assert_allclose(np.log(budget.true_peak(few_rows.draws)), expected, atol=0.06)


@pytest.mark.parametrize("factor", [1.0, 30.0], ids=["reweighted", "sampled"])
def test_draws_at_fixed_precisions_are_the_gaussian(few_rows, factor):
    alpha, beta = h = few_rows.approximations["evidence"].h * [factor, 1]
    draws = budget.at_fixed_precisions(few_rows.draws, h, few_rows._run.probes, "test", Workers())
    covariance = np.linalg.inv(alpha * np.eye(4) + beta * with_ones(X).T @ with_ones(X))
    for i, mean in enumerate(beta * covariance @ with_ones(X).T @ Y):
        assert_moments(draws.w[..., i], mean, np.sqrt(covariance[i, i]), np.sqrt(covariance[i, i] / 4000))


def test_a_linear_models_error_is_all_in_fixing_and_averaging_repairs_it(few_rows):
    found = few_rows.summary["approximations"]
    steps = {name: step["predictions"] for name, step in found["evidence"]["budget"].items()}
    total = found["evidence"]["measures"]["predictions"]
    assert abs(steps["fixing"]["value"] - total["value"]) < 4 * np.hypot(total["se"], steps["fixing"]["se"])
    assert max(steps["misestimating"]["value"], steps["gaussian"]["value"]) < total["value"] / 5
    assert found["averaged"]["measures"]["predictions"]["value"] < total["value"] / 5
    assert found["exact"]["budget"]["misestimating"]["predictions"]["value"] > 5 * steps["misestimating"]["value"]


def test_advice_follows_the_budget_and_the_repairs(checked):
    strict = hp.check(X, Y, hidden=0, tolerance={"predictions": 0.003}, **GAMMAS).summary
    assert "comes from fixing α and β" in " ".join(causes("evidence", strict))
    assert "--method averaged" in " ".join(next_steps(strict | {"model_check": None}))
    assert "comes from the Gaussian itself" in " ".join(causes("evidence", checked.summary))


def test_the_mixture_holds_each_different_restart_once():
    result = hp.check(**reference_case("hidden_mode"))
    found = result.summary["approximations"]
    gaps = np.unique(np.round(found["evidence"]["restarts"]["log_evidence_gap"], 2))
    np.testing.assert_allclose(found["mixture"]["weights"], np.exp(-gaps - logsumexp(-gaps)), atol=0.01)
    assert found["mixture"]["measures"]["predictions"]["value"] < found["evidence"]["measures"]["predictions"]["value"]


def test_advi_is_judged_and_saved(tmp_path):
    x, y = linear_data(200, 2)
    hp.check(x, y, hidden=0, advi=True, explain=False, out=tmp_path)
    result = hp.load(tmp_path)
    assert result.summary["approximations"]["advi"]["verdicts"]["predictions"] == "agrees"
    np.testing.assert_allclose(result.predict(x, "advi")["mean"], result.predict(x)["mean"], atol=0.05)
