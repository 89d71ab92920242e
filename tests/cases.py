"""Problems and independent answers that several test files share."""

import json
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logsumexp

from hyperprior.inference.posterior.draws import Draws
from hyperprior.models.data import Data, Scale
from hyperprior.models.hyperpriors import Fixed
from hyperprior.models.network import Network
from hyperprior.models.problem import Problem

REFERENCE = Path(__file__).parent / "reference"
VALUES = json.loads((REFERENCE / "values.json").read_text())
GAMMAS = {"alpha": "gamma:1,0.1", "beta": "gamma:1,0.01", "standardize": False}


def reference_case(name):
    """The arguments that state one of the posteriors in `reference/`."""
    return {"X": pd.read_csv(REFERENCE / f"{name}.csv"), "target": "y", "hidden": VALUES[name]["hidden"], **GAMMAS}


def linear_data(rows, inputs, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, inputs))
    return x, x @ rng.normal(size=inputs) + 0.5 + rng.normal(0, noise, rows)


def relabel(network, w, layer, order, signs):
    """The same function, with the units of one hidden layer reordered and flipped."""
    w = w.copy()
    into, out_of = network.layers(w)[layer : layer + 2]
    into[:] = into[:, order] * signs
    out_of[:-1] = out_of[order] * signs[:, None]
    return w


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


def linear_quadrature(x, y, alpha=(1, 0.1), beta=(1, 0.01), span=12):
    """The linear model under Gamma hyperpriors on a grid: log α, log β, their probabilities, and log P(D)."""
    log_alpha, log_beta = np.meshgrid(*[np.linspace(-span, span, 481)] * 2, indexing="ij")
    eigenvalues, basis = np.linalg.eigh(with_ones(x) @ with_ones(x).T)
    variances = np.maximum(eigenvalues, 0) * np.exp(-log_alpha)[..., None] + np.exp(-log_beta)[..., None]
    joint = -0.5 * (np.log(2 * np.pi * variances) + (basis.T @ y) ** 2 / variances).sum(-1)
    for log_h, (shape, rate) in ((log_alpha, alpha), (log_beta, beta)):
        joint += stats.gamma.logpdf(np.exp(log_h), shape, scale=1 / rate) + log_h
    total = logsumexp(joint)
    return log_alpha, log_beta, np.exp(joint - total), total + 2 * np.log(span / 240)


def mean_and_error(draws):
    draws = np.asarray(draws).reshape(np.shape(draws)[:2])
    return draws.mean(), float(az.mcse(draws, method="mean"))


def assert_mean(draws, expected, expected_se=0.0):
    """Within four combined standard errors."""
    mean, se = mean_and_error(draws)
    assert abs(mean - expected) < 4 * np.hypot(se, expected_se), f"{mean} ± {se} is not {expected}"


def assert_moments(draws, mean, sd, expected_se=0.0):
    assert_mean(draws, mean, expected_se)
    assert_mean((np.asarray(draws) - mean) ** 2, sd**2, 2 * sd * expected_se)


def taught(rows=200):
    """Inputs and nearly noise-free targets of a 3-3-1 net, and its weights."""
    rng = np.random.default_rng(0)
    x, into, out_of = rng.uniform(-2, 2, (rows, 3)), rng.normal(0, 1.2, (4, 3)), np.array([1.5, -1.0, 1.2, 0.3])
    y = with_ones(np.tanh(with_ones(x) @ into)) @ out_of + rng.normal(0, 0.05, rows)
    return x, y, np.concatenate([into.ravel(), out_of])


def exact_linear_draws(x, y, alpha=1.0, beta=4.0):
    """Independent draws of the linear model at fixed precisions, made without the sampler; and its `Data`."""
    design, y, inputs = with_ones(x), y[:, None], tuple(f"x{i + 1}" for i in range(x.shape[1]))
    covariance = np.linalg.inv(alpha * np.eye(design.shape[1]) + beta * design.T @ design)
    w = np.random.default_rng(0).multivariate_normal(beta * covariance @ design.T @ y[:, 0], covariance, (4, 250))
    problem = Problem(Network(inputs, (), ("y",)), x, y, Fixed(alpha), Fixed(beta))
    data = Data(inputs, ("y",), x, y, Scale.of(x, False), Scale.of(y, False))
    return Draws(problem, w, np.tile([alpha, beta], (4, 250, 1)), {}), data
