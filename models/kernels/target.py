"""The collapsed posterior in the free coordinates that samplers and optimisers move in.

A position is (z, u). Each precision is `constrain`(u), and each hidden weight is z/√(α + λ), with one λ
for each α. Where α ≫ λ this is the non-centred form, which removes the funnel of a switched-off input;
where α ≪ λ it is the centred form, which suits weights that the data hold. Any λ gives the same posterior.
"""

import math
from typing import NamedTuple

import numpy as np

from hyperprior.models.kernels.collapsed import Collapsed, add_output_noise, log_likelihood, make_collapsed
from hyperprior.models.kernels.jit import NO, entry, kernel
from hyperprior.models.kernels.linalg import assign
from hyperprior.models.kernels.precision import LOG_2PI, constrain
from hyperprior.models.kernels.spectrum import spectral_likelihood
from hyperprior.models.types import Floats, Ints


class Target(NamedTuple):
    """Work space, for one thread at a time."""

    collapsed: Collapsed
    priors: Floats
    spectrum: Floats  # If it has lines, the model is linear and this stands in for the data.
    stiffness: Floats  # λ for each α.
    counts: Floats  # Hidden weights under each α.
    slopes: Floats  # d log h/du.
    scales: Floats  # 1/√(α + λ).


@entry
def make_target(
    sizes: Ints, x: Floats, y: Floats, group: Ints, priors: Floats, spectrum: Floats, stiffness: Floats
) -> Target:
    collapsed = make_collapsed(sizes, x, y, group, len(priors))
    counts = np.zeros(len(stiffness))
    for i in range(collapsed.net.first_weight[-2]):
        counts[group[i]] += 1.0
    return Target(collapsed, priors, spectrum, stiffness, counts, np.zeros(len(priors)), np.zeros(len(stiffness)))


@kernel
def log_density(
    target: Target, position: Floats, power: float, gradient: Floats, with_gradient: bool
) -> tuple[float, float]:
    """The normalised log prior of a position and its log likelihood.

    `gradient` receives the gradient of log prior + power × log likelihood if asked for, else scratch.
    """
    s = target.collapsed
    hidden = len(position) - len(s.h)
    log_prior = 0.0
    for j in range(len(s.h)):
        s.h[j], target.slopes[j], term, gradient[hidden + j] = constrain(target.priors[j], position[hidden + j])
        log_prior += term
    for g in range(len(target.scales)):
        target.scales[g] = 1.0 / math.sqrt(s.h[g] + target.stiffness[g])
    for i in range(hidden):
        s.w[i] = position[i] * target.scales[s.group[i]]

    if len(target.spectrum):
        likelihood = spectral_likelihood(target.spectrum, s.h, s.d_log_h)
    else:
        likelihood = log_likelihood(s, with_gradient)

    for j in range(len(s.h)):
        s.d_log_h[j] *= power
    start = 0
    while start < hidden:  # Each run of weights under one α is summed in a loop that vectorises.
        g, end = s.group[start], start + 1
        while end < hidden and s.group[end] == g:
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
        gradient[hidden + j] += s.d_log_h[j] * target.slopes[j]
    return log_prior, likelihood


@entry
def restore(target: Target, positions: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """All the weights and precisions at each position. `normals` draws the output layer; zeros give its mean."""
    s = target.collapsed
    w, h = np.empty((len(positions), len(s.w))), np.empty((len(positions), len(s.h)))
    scratch = np.empty(positions.shape[1])
    for draw in range(len(positions)):
        log_density(target, positions[draw], 1.0, scratch, NO)
        add_output_noise(s, normals[draw])
        assign(w[draw], s.w)
        assign(h[draw], s.h)
    return w, h
