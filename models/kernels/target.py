"""The posterior in the free coordinates that samplers and optimisers move in.

Under Gaussian noise, varying or not, the weights out to the targets' means are integrated out. The rest are sampled.

A position is (z, u). Each precision is `constrain`(u), and each sampled weight is z/√(α + λ), with one λ
for each α. Where α ≫ λ this is the non-centred form, which removes the funnel of a switched-off input;
where α ≪ λ it is the centred form, which suits weights that the data hold. Any λ gives the same posterior.

The samplers take a `CompiledTarget` too, and are compiled a second time for it.
"""

import math
from typing import NamedTuple

import numpy as np

from hyperprior.models.kernels.collapsed import add_output_noise, collapsed_likelihood
from hyperprior.models.kernels.compiled import CompiledTarget, framed_density
from hyperprior.models.kernels.families import whole_likelihood
from hyperprior.models.kernels.jit import NO, YES, entry, kernel, unless_given
from hyperprior.models.kernels.linalg import assign
from hyperprior.models.kernels.precision import LOG_2PI, constrain
from hyperprior.models.kernels.specification import GAUSSIAN, VARYING, Specification
from hyperprior.models.kernels.spectrum import spectral_likelihood
from hyperprior.models.kernels.varying import varying_likelihood
from hyperprior.models.kernels.workspace import Workspace, make_workspace
from hyperprior.models.types import Floats


class Target(NamedTuple):
    """Work space, for one thread at a time."""

    work: Workspace
    priors: Floats
    diagonalised: bool  # The model is linear, and `spectrum` stands in for the data.
    spectrum: Floats
    stiffness: Floats  # λ for each α.
    counts: Floats  # Sampled weights under each α.
    slopes: Floats  # d log h/du.
    scales: Floats  # 1/√(α + λ).


@entry
def make_target(spec: Specification, diagonalised: bool, spectrum: Floats, stiffness: Floats) -> Target:
    work, counts = make_workspace(spec), np.zeros(len(stiffness))
    for i in range(work.first_integrated):
        counts[spec.group[i]] += 1.0
    slopes, scales = np.zeros(len(spec.priors)), np.zeros(len(stiffness))
    return Target(work, spec.priors, diagonalised, spectrum, stiffness, counts, slopes, scales)


@kernel
def _log_likelihood(s: Workspace, with_gradient: bool) -> float:
    if s.family == GAUSSIAN:
        return collapsed_likelihood(s, with_gradient)
    return varying_likelihood(s, with_gradient) if s.family == VARYING else whole_likelihood(s, with_gradient)


@entry
def likelihood_at(point: Floats, spec: Specification) -> tuple[float, Floats]:
    """The log likelihood and its gradient at `point`: the sampled weights, then log h."""
    s, sampled = make_workspace(spec), len(point) - len(spec.priors)
    assign(s.w[:sampled], point)
    for i in range(len(s.h)):
        s.h[i] = math.exp(point[sampled + i])
    value = _log_likelihood(s, YES)
    gradient = np.empty(len(point))
    assign(gradient[:sampled], s.d_w)
    assign(gradient[sampled:], s.d_log_h)
    return value, gradient


@unless_given(CompiledTarget, framed_density)
def log_density(
    target: Target, position: Floats, power: float, gradient: Floats, with_gradient: bool
) -> tuple[float, float]:
    """The normalised log prior of a position and its log likelihood.

    `gradient` receives the gradient of log prior + power × log likelihood if asked for, else scratch.
    """
    s = target.work
    sampled = len(position) - len(s.h)
    log_prior = 0.0
    for j in range(len(s.h)):
        s.h[j], target.slopes[j], term, gradient[sampled + j] = constrain(target.priors[j], position[sampled + j])
        log_prior += term
    for g in range(len(target.scales)):
        target.scales[g] = 1.0 / math.sqrt(s.h[g] + target.stiffness[g])
    for i in range(sampled):
        s.w[i] = position[i] * target.scales[s.group[i]]

    if target.diagonalised:
        likelihood = spectral_likelihood(target.spectrum, s.h, s.d_log_h)
    else:
        likelihood = _log_likelihood(s, with_gradient)

    for j in range(len(s.h)):
        s.d_log_h[j] *= power
    start = 0
    while start < sampled:  # Each run of weights under one α is summed in a loop that vectorises.
        g, end = s.group[start], start + 1
        while end < sampled and s.group[end] == g:
            end += 1
        alpha, scale = s.h[g], target.scales[g]
        w, d_w, d_z = s.w[start:end], s.d_w[start:end], gradient[start:end]
        squares = radial = 0.0
        for i in range(len(w)):
            slope = power * d_w[i] - alpha * w[i]
            d_z[i] = scale * slope
            squares += w[i] * w[i]
            radial += w[i] * slope
        log_prior -= 0.5 * alpha * squares
        s.d_log_h[g] -= 0.5 * alpha * (squares + scale * scale * radial)
        start = end
    for g in range(len(target.scales)):
        share = s.h[g] * target.scales[g] ** 2
        log_prior += 0.5 * target.counts[g] * (math.log(share) - LOG_2PI)
        s.d_log_h[g] += 0.5 * target.counts[g] * (1.0 - share)
    for j in range(len(s.h)):
        gradient[sampled + j] += s.d_log_h[j] * target.slopes[j]
    return log_prior, likelihood


@entry
def restore(target: Target, positions: Floats, normals: Floats) -> tuple[Floats, Floats, Floats]:
    """All the weights and precisions at each position, and its log density. `normals` draws a collapsed layer."""
    s = target.work
    w, h = np.empty((len(positions), len(s.w))), np.empty((len(positions), len(s.h)))
    scratch, densities = np.empty(positions.shape[1]), np.empty(len(positions))
    for draw in range(len(positions)):
        log_prior, likelihood = log_density(target, positions[draw], 1.0, scratch, NO)
        densities[draw] = log_prior + likelihood
        if s.first_integrated < len(s.w):
            add_output_noise(s, normals[draw])
        assign(w[draw], s.w)
        assign(h[draw], s.h)
    return w, h, densities
