"""Wolpert's closed form: the densities of the weights with α and β integrated out.

Each function takes weights of shape (..., weight) and keeps every constant. Under an improper hyperprior
the constant is that of a density of 1.
"""

import numpy as np
from numpy.typing import ArrayLike

from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats


def log_prior(problem: Problem, w: ArrayLike) -> Floats:
    """log p(w) = Σ log ∫ p(α) N(w | 0, 1/α) dα. Under a Gamma, each term is −(a + N/2) log(b + W/2) + c."""
    return _terms(problem, w)[..., : problem.n_groups].sum(-1)


def log_likelihood(problem: Problem, w: ArrayLike) -> Floats:
    """log p(D | w) = Σ log ∫ p(β) N(y | f, 1/β) dβ. Under a Gamma, −(a + m/2) log(b + χ²/2) + c."""
    return _terms(problem, w)[..., problem.n_groups :].sum(-1)


def log_posterior(problem: Problem, w: ArrayLike) -> Floats:
    """log p(w) + log p(D | w), which is log p(w | D) + log P(D)."""
    return _terms(problem, w).sum(-1)


def _terms(problem: Problem, w: ArrayLike) -> Floats:
    return problem.conjugacy.log_marginals(problem.squares(np.atleast_1d(np.asarray(w, float))))
