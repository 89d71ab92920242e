"""Linear problems, for the studies that want an exact answer."""

import numpy as np

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.approximations.laplace import marginalise
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats


def linear_data(rows: int, inputs: int, noise: float, seed: int = 0) -> tuple[Floats, Floats]:
    """Standard normal inputs, weights and bias."""
    rng = np.random.default_rng(seed)
    x, w = rng.normal(size=(rows, inputs)), rng.normal(size=inputs + 1)
    return x, x @ w[:-1] + w[-1] + rng.normal(0, noise, rows)


def exact_log_evidence(problem: Problem, h: Floats) -> float:
    """log P(D | h). Linearising a linear model changes nothing."""
    return Expansion(problem, np.zeros(problem.network.n_weights)).log_evidence(h)


def alpha_posterior(problem: Problem, points: int = 1000) -> tuple[Floats, Floats]:
    """A grid of log α between the hyperprior's ends, and p(log α | D) on it. β must be fixed."""
    grid = np.linspace(np.log(problem.alpha.lower or 1e-6), np.log(problem.alpha.upper), points)
    origin = Expansion(problem, np.zeros(problem.network.n_weights))
    joint = problem.alpha.log_density(grid) + [
        origin.log_evidence(np.array([np.exp(u), problem.beta.lower])) for u in grid
    ]
    return grid, np.exp(joint - marginalise(joint, grid))
