"""The check under each model. The draws are all one known net, so that the right residuals are known too."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax

from hyperprior.inference.model_check import classes
from hyperprior.inference.model_check.check import check_model
from hyperprior.inference.model_check.residuals import Residuals, left_out_residuals
from hyperprior.inference.posterior.draws import Draws
from hyperprior.models.data import Data, Scale
from hyperprior.models.hyperpriors import Fixed
from hyperprior.models.likelihoods.spelling import as_likelihood
from hyperprior.models.network import Network
from hyperprior.models.problem import Problem

ROWS = 800
X = np.random.default_rng(0).uniform(-2, 2, (ROWS, 1))
Z = np.random.default_rng(1).normal(size=ROWS)
U, A = stats.norm.cdf(Z), X[:, 0]


def known(y, spec, w, transform=None, weights=None, names=()):
    """A linear model with the weights w and β = 4."""
    likelihood, y = as_likelihood(spec, names), y[:, None].astype(float)
    scale, network = Scale.of(y, False, transform), Network(("a",), (), likelihood.outputs(["y"]))
    problem = Problem(network, X, scale.to_model(y), Fixed(1), Fixed(4), likelihood, weights)
    h = [1.0] if names else [1.0, 4.0]
    draws = Draws(problem, np.tile(np.array(w, float), (2, 20, 1)), np.tile(h, (2, 20, 1)), {})
    return draws, Data(("a",), ("y",), X, y, Scale.of(X, False), scale, classes=names, row_weights=weights)


@pytest.mark.parametrize(
    ("y", "model"),
    [
        (A + stats.t.ppf(U, 3) / 2, {"spec": "student:3", "w": [1, 0]}),
        (A + np.exp(0.7 * A) * Z / 2, {"spec": "varying", "w": [1, 0.7, 0, 0]}),
        (np.exp(A + Z / 2), {"spec": "gaussian", "w": [1, 0], "transform": "log"}),
        (A + np.exp(-A / 2) * Z / 2, {"spec": "gaussian", "w": [1, 0], "weights": np.exp(A)}),
    ],
    ids=["student", "varying", "log", "weights"],
)
def test_each_model_recovers_the_scores_that_made_its_data_and_only_it_passes(y, model):
    draws, data = known(y, **model)
    np.testing.assert_allclose(left_out_residuals(draws, data)[0].z, Z, atol=1e-6)
    assert check_model(draws, data).passed
    assert not check_model(*known(y, "gaussian", [1, 0])).passed


def test_student_noise_is_not_failed_for_the_wild_rows_that_it_discounts():
    y = A + stats.t.ppf(U, 4) / 2
    y[::25] = 1e6
    assert check_model(*known(y, "student:4", [1, 0])).passed
    (finding,) = check_model(*known(A + stats.t.ppf(U, 1.5) / 4, "student:20", [1, 0])).findings
    assert finding.kind == "tails" and "--likelihood student:10" in finding.remedy


@pytest.mark.parametrize(
    ("truth", "kinds"),
    [(expit(2 * A), []), (expit(0.6 * A), ["calibration"]), (expit(2 * A + 3 * np.cos(4 * A)), ["structure"])],
)
def test_two_classes(truth, kinds):
    findings = check_model(*known(truth > U, "categorical", [2, 0], names=("no", "yes"))).findings
    assert [(each.kind, each.of_class) for each in findings] == [(kind, "yes") for kind in kinds]


def test_of_three_classes_one_fault_is_told_once():
    y = (U[:, None] > softmax(X * [-2, 0, 2], axis=1).cumsum(1)).sum(1)
    assert check_model(*known(y, "categorical", [-2, 0, 2, 0, 0, 0], names=("p", "q", "r"))).passed
    assert len(check_model(*known(y, "categorical", [-2, 0, 2, 0, 2, 0], names=("p", "q", "r"))).findings) == 1


def test_leaving_a_row_out_of_a_coin_s_record_is_no_miscalibration():
    y = 1.0 * (np.arange(ROWS) % 2)
    p = (y.sum() - y) / (ROWS - 1)  # Below a half for every head, and above it for every tail.
    assert not classes.class_faults([Residuals("y", ("a",), X, y, p, p, y - p, np.zeros(ROWS, bool), "head")], 0.02)
