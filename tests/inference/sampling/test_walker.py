import numpy as np
import pytest
from hypothesis import given, strategies as st

import hyperprior as hp
from hyperprior.inference.journal import Journal
from hyperprior.inference.sampling.metric import Metric
from hyperprior.inference.sampling.walker import Tuning, Walker

from cases import assert_moments


def test_a_net_that_the_data_cannot_touch_returns_its_prior():
    """With β next to 0 the posterior is the prior: a funnel, with log α the log of a Gamma(3, 2)."""
    draws = hp.sample("sine", hidden=(3, 2), alpha="gamma:3,2", beta="fixed:1e-12").draws
    assert_moments(np.log(draws.alpha), 1.5 - np.euler_gamma - np.log(2), np.sqrt(np.pi**2 / 6 - 1.25))
    assert_moments(draws.w[..., 0] * np.sqrt(draws.alpha[..., 0]), 0, 1)


@pytest.mark.parametrize(
    ("divisor", "blows_up", "persists"), [(1, False, False), (0.2, True, False), (0.02, True, True)]
)
def test_a_blow_up_is_a_divergence_only_if_small_steps_do_not_cure_it(divisor, blows_up, persists):
    problem = hp.build_problem("sine", hidden=2)
    walker = Walker(problem, np.ones(1), np.ones(6), np.random.default_rng(0), Journal())
    walker.warm_up(print)
    walker.draw(200, print)
    walker.retune(Tuning(step_divisor=divisor))
    statistics = walker.draw(400, print).statistics
    assert (statistics["diverging"].mean() > 0.1, statistics["divergences"].mean() > 0.1) == (blows_up, persists)


def test_nothing_is_tuned_between_stretches():
    problem, stretches = hp.build_problem("sine", hidden=2), []
    for lengths in ([120], [40, 80]):
        walker = Walker(problem, np.ones(1), np.ones(6), np.random.default_rng(0), Journal())
        walker.warm_up(print)
        stretches.append(np.concatenate([walker.draw(length, print).positions for length in lengths]))
    np.testing.assert_array_equal(*stretches)


@given(st.integers(0, 10**6))
def test_the_metric_of_a_gaussian_is_the_root_of_its_covariance(seed):
    """With gradient −C⁻¹x, F = C⁻¹ĈC⁻¹ for the sample's own Ĉ. So only the shrinkage, 6 in 20,000, is in error."""
    rng, layout = np.random.default_rng(seed), hp.build_problem("robot-arm", hidden=2).density.layout
    covariance = np.diag(rng.uniform(0.5, 2, 9))
    for unit in range(2):
        factor = rng.normal(size=(3, 3))
        covariance[unit:6:2, unit:6:2] += factor @ factor.T
    x = rng.multivariate_normal(np.zeros(9), covariance, 10_000)
    x = np.vstack([x, -x])
    metric = Metric.identity(layout, 9).refitted(layout, x, -np.linalg.solve(covariance, x.T).T)
    for unit, block in enumerate(metric.blocks):
        assert block @ block == pytest.approx(covariance[unit:6:2, unit:6:2], abs=0.01 * covariance.max())
    assert metric.scales[6:] ** 2 == pytest.approx(covariance.diagonal()[6:])
