"""Which results depend on where a hyperprior was cut off? A posterior may pile up at a bound, or run level into it."""

import numpy as np

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.monte_carlo import posterior_mean
from hyperprior.models.hyperpriors import WIDENING
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats, Ints

_STRIP = 0.25  # The width, in posterior sds of log h, that counts as beside a bound.
_MOST_BESIDE = 0.01  # The share of draws there. A Gaussian leaves this many if the bound is 2.2 sds away.
_MOST_SHIFT = 0.15  # Of log β, in its posterior sds.
_BESIDE_FIT = 1.1  # A fitted precision within this factor of a bound is on it.
_LEVEL = 2.0  # Nats below the peak at which the evidence still counts as level.
_FAR = 1e6  # Times β′. Any plateau has begun by then, and farther out the evidence is lost in rounding.


def _telling(problem: Problem) -> Ints:
    """The free precisions, less the β of varying noise: the net makes up for any bound on that."""
    return problem.free if problem.likelihood.constant_information else problem.free[problem.free < problem.n_groups]


def bounds_pressed_by_draws(draws: Draws) -> dict[str, str]:
    """The end, "lower" or "upper", at which the posterior of each precision has not died away."""
    problem, found = draws.problem, {}
    for j in _telling(problem):
        h, prior = draws.precisions[..., j], problem.priors[j]
        width = _STRIP * np.log(h).std()
        lower, upper = h <= prior.lower * np.exp(width), h * np.exp(width) >= prior.upper
        # At its upper end α switches weights off, which is what that end is for, unless the noise hangs on it.
        if upper.mean() > _MOST_BESIDE and (j >= problem.n_groups or _moves_noise(draws, upper, width)):
            found[problem.precision_names[j]] = "upper"
        if lower.mean() > max(_MOST_BESIDE, upper.mean() * (problem.precision_names[j] in found)):
            found[problem.precision_names[j]] = "lower"
    return found


def _moves_noise(draws: Draws, beside: Floats, width: float) -> bool:
    """Whether a log β would shift if the plateau that holds the draws `beside` a bound went on 100 times as far."""
    added = beside * np.log(WIDENING) / max(width, 1e-12)
    for log_beta in [] if draws.problem.beta.fixed else np.moveaxis(np.log(draws.beta), -1, 0):
        shift = posterior_mean(added * (log_beta - log_beta.mean()) / (1 + added.mean()))
        if abs(shift.value) > max(_MOST_SHIFT * log_beta.std(), 2 * shift.se):
            return True
    return False


def bounds_pressed_by_fit(problem: Problem, gaussian: Gaussian) -> dict[str, str]:
    """The same for the evidence procedure, which may stop anywhere on a plateau."""
    found = {}
    for j in _telling(problem):
        h, prior = gaussian.h[j], problem.priors[j]
        if j >= problem.n_groups and (h * _BESIDE_FIT > prior.upper or _level_to_upper_end(problem, gaussian, j)):
            found[problem.precision_names[j]] = "upper"
        elif h < _BESIDE_FIT * prior.lower:
            found[problem.precision_names[j]] = "lower"
    return found


def _level_to_upper_end(problem: Problem, gaussian: Gaussian, j: int) -> bool:
    """Whether evidence × hyperprior is nearly as high at that end of a β as at the fit. The net must interpolate."""
    prior, far = problem.priors[j], gaussian.h.copy()
    if prior.upper == np.inf or problem.network.n_weights < len(problem.y):
        return False
    at, far[j] = Expansion(problem, gaussian.w), min(prior.upper, _FAR * far[j])
    at_end, at_fit = prior.log_density(np.log([prior.upper, gaussian.h[j]]))
    return bool(at.log_evidence(far) + at_end > at.log_evidence(gaussian.h) + at_fit - _LEVEL)
