import numpy as np
import pytest

import hyperprior as hp
from hyperprior.inference.walker import Walker

from cases import assert_moments


def test_a_net_that_the_data_cannot_touch_returns_its_prior():
    """With β next to 0 the posterior is the prior: a funnel, with log α the log of a Gamma(3, 2)."""
    draws = hp.sample("sine", hidden=(3, 2), alpha="gamma:3,2", beta="fixed:1e-12").draws
    assert_moments(np.log(draws.alpha), 1.5 - np.euler_gamma - np.log(2), np.sqrt(np.pi**2 / 6 - 1.25))
    assert_moments(draws.w[..., 0] * np.sqrt(draws.alpha[..., 0]), 0, 1)


@pytest.mark.parametrize(("care", "diverges"), [(1.0, False), (0.02, True)])
def test_steps_that_are_far_too_long_are_counted_as_divergences(care, diverges):
    problem = hp.build_problem("sine", hidden=2)
    walker = Walker(problem, np.ones(1), np.ones(6), np.random.default_rng(0))
    assert (walker.draw(200, 1.0, care, lambda _: None).statistics["diverging"].mean() > 0.1) == diverges
