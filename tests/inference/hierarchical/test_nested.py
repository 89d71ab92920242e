"""Peaks, quadrature and the check on tails, on eight centred schools written without PyMC."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from scipy import special, stats

from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.hierarchical.integrals import Cover, Quadrature
from hyperprior.inference.hierarchical.nested import summit
from hyperprior.inference.hierarchical.seam import HierarchyTask  # noqa: F401
from hyperprior.inference.hierarchical.search import climb
from hyperprior.inference.hierarchical.tails import missed_tail
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.sampling.chains import Chains
from hyperprior.inference.sampling.tempering.replicates import Tempering
from hyperprior.inference.workers import Workers
from hyperprior.models.pymc.hierarchy import NO_STIFFNESS, FramedDensity, Hierarchy, LogDensity

from hierarchies import SCHOOLS

Y, SE = SCHOOLS[0] - 7, SCHOOLS[1]
GRID = np.linspace(-14, 6, 4001)


@pytest.fixture(scope="module")
def function():
    """theta ~ Normal(0, tau) and tau ~ HalfNormal(10), with every constant."""
    constant = -np.log(SE).sum() - 8.5 * np.log(2 * np.pi) + np.log(0.2)

    @numba.cfunc("float64(CPointer(float64), CPointer(float64))", error_model="numpy")
    def density(point, gradient):
        variance = np.exp(2 * point[8])
        value, gradient[8] = constant - 7 * point[8] - variance / 200, -7 - variance / 100
        for i in range(8):
            value -= (point[i] ** 2 / variance + ((Y[i] - point[i]) / SE[i]) ** 2) / 2
            gradient[i] = (Y[i] - point[i]) / SE[i] ** 2 - point[i] / variance
            gradient[8] += point[i] ** 2 / variance
        return value

    return LogDensity(density, list("abcdefgh"), ["log tau"], 3e4)


def log_marginal(u):
    likelihood = stats.norm.logpdf(Y, 0, np.hypot(np.exp(u)[:, None], SE)).sum(1)
    return likelihood + stats.halfnorm.logpdf(np.exp(u), scale=10) + u


def exact_draws(least, rng):
    u = rng.choice(GRID, (4, 1000), p=special.softmax(np.where(least < GRID, log_marginal(GRID), -np.inf)))[..., None]
    variance = 1 / (np.exp(-2 * u) + SE**-2)
    return Draws(None, rng.normal(variance * Y / SE**2, np.sqrt(variance)), u, {})


def test_a_peak_does_not_depend_on_the_units():
    sds = np.array([1e-6, 1, 1e6])
    covariance = np.outer(sds, sds) * (0.1 * np.eye(3) + 0.9)
    precision = np.linalg.inv(covariance)

    def slopes(points):
        return -0.5 * (((points - 50 * sds) @ precision) * (points - 50 * sds)).sum(1), (50 * sds - points) @ precision

    found = summit(slopes, np.zeros(3))
    np.testing.assert_allclose(found.point, 50 * sds, rtol=1e-7)
    np.testing.assert_allclose(found.root @ found.root.T, covariance, rtol=1e-6)


@pytest.mark.parametrize(
    "slopes",
    [
        lambda x: (-np.abs(x[:, 0]) - (x[:, 0] - 0.3) ** 2 / 2, 0.3 - x - np.sign(x)),
        lambda x: (x[:, 0], np.ones_like(x)),
        lambda x: (0 * x[:, 0], 0 * x),
    ],
    ids=["kink", "slope", "flat"],
)
def test_there_is_no_gaussian_without_a_smooth_peak(slopes):
    assert summit(slopes, np.ones(1)) is None


def test_quadrature_integrates_the_scale_out(function):
    w = np.linspace(-3, 4, 8)
    heights = function(np.column_stack([np.tile(w, (len(GRID), 1)), GRID]))[0]
    value, _, mean = Quadrature.at(function, w, np.zeros(1)).integrate(w)
    assert value == pytest.approx(special.logsumexp(heights) + np.log(GRID[1] - GRID[0]), abs=1e-3)
    assert mean[0] == pytest.approx(special.softmax(heights) @ GRID, abs=2e-3)


def test_draws_that_stop_short_of_a_neck_are_caught(function):
    rng = np.random.default_rng(0)
    cover = Cover.of(function, climb(function, Start(np.zeros(8), np.zeros(1))), rng, Workers())
    assert missed_tail(exact_draws(-np.inf, rng), cover) is None
    least = GRID[np.searchsorted(np.cumsum(special.softmax(log_marginal(GRID))), 0.04)]
    assert "low values of log tau" in missed_tail(exact_draws(least, rng), cover)[1]


@pytest.mark.slow
def test_the_ladder_finds_the_evidence_of_a_compiled_density(function):
    """At a fixed tau, in a frame whose volume must not show."""
    peak, workers = climb(function, Start(np.zeros(8), np.zeros(1))), Workers()
    problem = Hierarchy(FramedDensity(function, peak.point, np.tril(np.ones((8, 8))) + np.eye(8)))
    chains = Chains(problem, [(NO_STIFFNESS, np.zeros(8))] * 2, workers)
    chains.extend(200)
    fits = [replace(peak, root=peak.root[:, :8])]
    found = Tempering(chains.draws(200), fits, fits, workers, for_draws=False).estimate(1e12, 0.02)
    assert found.certified and abs(found.value - log_marginal(peak.start.h)[0]) < 4 * found.se < 0.2
