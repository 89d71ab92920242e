"""Wolpert's closed form: the densities of the weights with α and β integrated out.

Each function takes weights of shape (..., weight) and keeps every constant. Under an improper hyperprior
the constant is that of a density of 1.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from hyperprior.models.hyperpriors import LARGEST_PRECISION
from hyperprior.models.normal import log_normal
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_EM_STEPS, _POINTS, _REACH = 40, 65, 10.0  # The reach is in sds of log β.


def log_prior(problem: Problem, w: ArrayLike) -> Floats:
    """log p(w) = Σ log ∫ p(α) N(w | 0, 1/α) dα. Under a Gamma, each term is −(a + N/2) log(b + W/2) + c."""
    return problem.conjugacy.log_marginals(problem.squares(_array(w)))[..., : problem.n_groups].sum(-1)


def log_likelihood(problem: Problem, w: ArrayLike) -> Floats:
    """log p(D | w) = Σ log ∫ p(β) p(y | f, β) dβ. Under a Gamma and Gaussian noise, −(a + m/2) log(b + χ²/2) + c.

    Student noise has no closed form, and is integrated on a grid.
    """
    w, groups = _array(w), problem.n_groups
    ones = np.ones((*w.shape[:-1], len(problem.noisy_targets)))
    if not problem.likelihood.conjugate:
        return (
            problem.log_likelihood(w, problem.beta.lower * ones).sum(-1) if problem.beta.fixed else _on_grid(problem, w)
        )
    squares = problem.squares(w)
    # The likelihood is a Gaussian's in β, times a factor that is free of β.
    factor = problem.log_likelihood(w, ones).sum(-1) - log_normal(len(problem.y), squares[..., groups:], ones).sum(-1)
    return factor + problem.conjugacy.log_marginals(squares)[..., groups:].sum(-1)


def log_posterior(problem: Problem, w: ArrayLike) -> Floats:
    """log p(w) + log p(D | w), which is log p(w | D) + log P(D)."""
    return log_prior(problem, w) + log_likelihood(problem, w)


def _array(w: ArrayLike) -> Floats:
    return np.atleast_1d(np.asarray(w, float))


def _on_grid(problem: Problem, w: Floats) -> Floats:
    """The trapezoid rule in each log β, about the fixed point of β ← E[β | χ²(β)]."""
    h, prior = np.ones((*w.shape[:-1], len(problem.priors))), problem.beta
    for _ in range(_EM_STEPS):
        h = problem.conjugacy.conditional_means(problem.squares(w, h)).clip(max=LARGEST_PRECISION)
    nu = problem.likelihood.tail_degrees
    reach = _REACH / np.sqrt(len(problem.y) * nu / (2 * nu + 6) + max(prior.shape, 0))  # By the Fisher information.
    low, high = (
        np.log((h[..., problem.n_groups :] * np.exp(end)).clip(prior.lower, prior.upper)) for end in (-reach, reach)
    )
    heights = [problem.log_likelihood(w, np.exp(u)) + prior.log_density(u) for u in np.linspace(low, high, _POINTS)]
    halves = np.pad(np.ones(_POINTS - 2), 1, constant_values=0.5)
    return (logsumexp(np.stack(heights, -1), b=halves, axis=-1) + np.log((high - low) / (_POINTS - 1))).sum(-1)
