from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

import hyperprior as hp
from hyperprior.inference.approximations.exact import check_closed_form

from cases import GAMMAS, linear_data, reference_case


def exact(*data, **options):
    return hp.fit(*data, method="exact", **options)


def test_the_interior_mode_and_its_gaussian_match_a_general_optimiser():
    x, y = linear_data(25, 3)
    problem = hp.build_problem(x, y, hidden=0, **GAMMAS)
    gaussian = exact(x, y, hidden=0, **GAMMAS).approximations["exact"]
    peer = optimize.minimize(lambda w: -hp.closed_form.log_posterior(problem, w), np.ones(4), tol=1e-10)
    np.testing.assert_allclose(gaussian.w, peer.x, atol=1e-5)
    np.testing.assert_allclose(
        gaussian.h, (2 + problem.counts) / (problem.squares(peer.x) + np.array([0.2, 0.02])), rtol=1e-4
    )


def test_the_gaussian_has_the_closed_forms_own_curvature():
    case = reference_case("bump")
    problem, gaussian = hp.build_problem(**case), exact(curvature="hessian", **case).approximations["exact"]
    steps = 1e-4 * np.eye(7)

    def density(a, b):
        return hp.closed_form.log_posterior(problem, gaussian.w + a * steps[:, None] + b * steps)

    hessian = (density(1, 1) - density(1, -1) - density(-1, 1) + density(-1, -1)) / 4e-8
    np.testing.assert_allclose(np.linalg.inv(gaussian.covariance), -hessian, rtol=1e-4, atol=1e-3)


def test_under_flat_priors_the_map_is_zero_and_the_stationarity_ratio_holds():
    x, y = linear_data(30, 3)
    result = exact(x, y, hidden=0, alpha="flat", beta="flat")
    found, gaussian = result.summary["approximations"]["exact"], result.approximations["exact"]
    assert (found["global_map"], found["interior_mode"]) == ("zero", True)
    W, chi2 = hp.build_problem(x, y, hidden=0).squares(gaussian.w)
    assert gaussian.alpha[0] / gaussian.beta[0] == pytest.approx((4 + 2) * chi2 / ((30 + 2) * W), rel=1e-5)


def test_a_spike_at_zero_is_the_map_and_holds_no_mass(checked):
    found = checked.summary["approximations"]["exact"]
    assert found["global_map"] == "zero"
    assert found["modes"]["zero"]["mass"]["value"] == 0
    assert found["modes"]["interior"]["mass"]["value"] > 0.8


def test_under_a_gamma_the_map_can_be_interior():
    assert exact(**reference_case("bump")).summary["approximations"]["exact"]["global_map"] == "interior"


def test_more_weights_than_rows_give_a_spike_where_the_fit_is_perfect():
    x, y = linear_data(8, 12)
    found = exact(x, y, hidden=0, alpha="fixed:100", beta="flat").summary["approximations"]["exact"]
    assert found["global_map"] == "interpolation"


def test_without_an_interior_mode_it_refuses_to_predict_and_differs():
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    result = hp.check(x, y, hidden=2)
    found = result.summary["approximations"]["exact"]
    assert result.summary["reference"]["certified"]
    assert not found["interior_mode"]
    assert set(found["verdicts"].values()) == {"differs"}
    assert found["modes"]["zero"]["mass"]["value"] > 0.9
    with pytest.raises(hp.InputError, match="no interior mode"):
        result.predict(x, method="exact")


def test_the_closed_form_check_passes_for_true_draws_and_fails_for_wrong_ones(checked):
    assert all(line["agrees"] for line in checked.summary["reference"]["closed_form_check"])
    draws = checked._run.draws
    wrong = check_closed_form(replace(draws, precisions=draws.precisions * [1.1, 1.0]))
    assert [line.agrees for line in wrong] == [False, True]
