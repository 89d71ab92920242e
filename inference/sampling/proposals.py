"""Fitting the mixtures that chains jump with. A poor fit costs speed, never correctness."""

from functools import singledispatch

import numpy as np
from scipy.special import gammaln, softmax

from hyperprior.inference.approximations.evidence import EvidenceFit
from hyperprior.inference.sampling.kernels.jumps import DEGREES, Mixture, align_all
from hyperprior.models.layout import Layout
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

Component = tuple[Floats, Floats]  # A mean and a covariance.

_LEARNED = 6
_LAPLACE_SHARE = 0.25


@singledispatch
def laplace_component(problem: Problem, fit: EvidenceFit, stiffness: Floats) -> Component:
    """An evidence fit's Gaussian in the samplers' coordinates, with variance 2/count on each log precision."""
    gaussian, sampled = fit.gaussian, problem.density.n_sampled
    mean = problem.density.position(gaussian.w, problem.inside_bounds(gaussian.h), stiffness)
    root = gaussian.root[:, problem.density.sampled] * problem.density.units(gaussian.h, stiffness)
    covariance = np.diag(np.concatenate([np.zeros(sampled), 2 / np.maximum(fit.counts, 1)]))
    covariance[:sampled, :sampled] = root.T @ root
    return mean, covariance


def fit_mixture(layout: Layout, positions: Floats, known: list[Component], rng: np.random.Generator) -> Mixture:
    """Components learned from `positions` by EM, beside the `known` ones, which cover modes that they missed."""
    size = positions.shape[1]
    broad = np.diag(0.2 * positions.var(0) + 1e-12)
    learned = known + [(seed, broad) for seed in rng.choice(positions, _LEARNED)]
    weights = np.ones(len(learned))
    for _ in range(6):
        aligned, log_densities = align_all(build_mixture(layout, learned, weights, rng), positions)
        shares = softmax(log_densities, axis=0)
        alive = np.flatnonzero(shares.sum(1) >= min(size, shares.sum(1).max()))
        weights, previous, learned = shares.sum(1)[alive], learned, []
        for k, count in zip(alive, weights, strict=True):
            mean = shares[k] @ aligned[k] / count
            scatter = (shares[k, :, None] * (aligned[k] - mean)).T @ (aligned[k] - mean)
            # Draws repeat and are correlated, so the last estimate keeps a say.
            learned.append((mean, (scatter + 0.3 * size * previous[k][1]) / (count + 0.3 * size)))
    weights = np.sqrt(weights)  # Small modes need more than their share of tries.
    weights = np.concatenate(
        [(1 - _LAPLACE_SHARE) * weights / weights.sum(), [_LAPLACE_SHARE / len(known)] * len(known)]
    )
    return build_mixture(layout, learned + known, weights, rng)


def build_mixture(layout: Layout, components: list[Component], weights: Floats, rng: np.random.Generator) -> Mixture:
    size = len(components[0][0]) if components else 1
    means = np.array([mean for mean, _ in components]).reshape(-1, size)
    covariances = np.array([covariance for _, covariance in components]).reshape(-1, size, size)
    variances = np.einsum("kii->ki", covariances).copy()
    # A dead unit's mean of exactly 0 would leave its sign undecided in an alignment.
    means = means + 1e-3 * np.sqrt(variances) * rng.normal(size=means.shape)
    factors = np.linalg.cholesky(covariances + 1e-12 * variances[:, :, None] * np.eye(size))
    log_normalisers = (
        np.log(np.einsum("kii->ki", factors)).sum(1)
        + 0.5 * size * np.log(DEGREES * np.pi)
        + gammaln(DEGREES / 2)
        - gammaln((DEGREES + size) / 2)
    )
    orders = [[np.argsort(-layer.sum(0)) for layer in layout.layers(line)[:-1]] for line in means**2 / variances]
    weights = weights / weights.sum() if components else weights
    return Mixture(
        np.log(weights) - log_normalisers,
        np.cumsum(weights),
        means,
        factors,
        np.linalg.inv(factors),
        1 / variances,
        np.array([np.concatenate([[], *order]) for order in orders], np.int64).reshape(len(means), sum(layout.widths)),
        np.array(layout.sizes),
        layout.flips,
    )
