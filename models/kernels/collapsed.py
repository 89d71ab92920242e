"""The likelihood with the output layer integrated out, and its gradient.

Given the last hidden layer Φ (with its line of ones) and the precisions, each target's output weights
are Gaussian, with precision M = A + β ΦΦᵀ and mean μ = β M⁻¹ Φ y, where A = diag(α).
"""

import math
from typing import NamedTuple

import numpy as np

from hyperprior.models.kernels.jit import NO, YES, entry, kernel
from hyperprior.models.kernels.linalg import (
    add_multiple,
    as_matrix,
    assign,
    combine,
    dot,
    fill,
    inner,
    inverse_root,
    wide_zeros,
)
from hyperprior.models.kernels.net import Net, backward, forward, make_net
from hyperprior.models.kernels.precision import LOG_2PI
from hyperprior.models.kernels.simd import LANES, load, store
from hyperprior.models.types import Floats, Ints


class Collapsed(NamedTuple):
    """Work space, for one thread at a time."""

    net: Net
    y: Floats
    group: Ints
    w: Floats  # In: the hidden weights. Out: μ in place of the output weights.
    h: Floats  # In: each α, then each β.
    d_w: Floats  # Out: the gradient in the hidden weights.
    d_log_h: Floats  # Out: the gradient in log h.
    gram: Floats  # ΦΦᵀ in the upper triangle, then a line Φy for each target.
    roots: Floats  # For each target, the V of M⁻¹ = VᵀV.
    scaled_roots: Floats
    square: Floats
    lines: Floats


@kernel
def _update_gram(s: Collapsed) -> None:
    features = s.net.units[s.net.first_unit[-2] : s.net.first_unit[-1]]
    size = len(features)
    inner(features, features, s.gram[:size, :size].T, YES)
    inner(s.y, features, s.gram[size:, :size], NO)


@entry
def make_collapsed(sizes: Ints, x: Floats, y: Floats, group: Ints, precisions: int) -> Collapsed:
    size, targets = sizes[-2] + 1, sizes[-1]
    s = Collapsed(
        make_net(sizes, x),
        wide_zeros(targets, len(x)),
        group.copy(),
        np.zeros(len(group)),
        np.zeros(precisions),
        np.zeros(len(group)),
        np.zeros(precisions),
        wide_zeros(size + targets, size),
        wide_zeros(size * targets, size),
        wide_zeros(size * targets, size),
        wide_zeros(size + targets, size),
        wide_zeros(2, size),
    )
    for row in range(len(x)):
        for target in range(targets):
            s.y[target, row] = y[row, target]
    if len(sizes) == 2:  # The linear model's features never change.
        _update_gram(s)
    return s


@kernel
def _solve_output_layer(s: Collapsed, target: int) -> float:
    """One target's μ and V, and the terms of the log likelihood and its gradient that need no residual."""
    size, targets, first = s.net.sizes[-2] + 1, s.net.sizes[-1], s.net.first_weight[-2]
    beta_at = len(s.h) - targets + target
    beta = s.h[beta_at]
    precision, root = s.square[:size], s.roots[target * size : (target + 1) * size]
    for i in range(size):
        for c in range(0, size, LANES):
            store(precision, i, c, beta * load(s.gram, i, c))
        precision[i, i] += s.h[s.group[first + i * targets + target]]
    value = 0.5 * (s.net.rows * (math.log(beta) - LOG_2PI) - inverse_root(precision, root))

    mean, variance = s.lines[0], s.lines[1]
    fill(mean, 0.0)
    fill(variance, 0.0)
    for i in range(size):
        whitened = beta * dot(root[i], s.gram[size + target])
        for c in range(0, size, LANES):
            line = load(root, i, c)
            store(s.lines, 0, c, load(s.lines, 0, c) + whitened * line)
            store(s.lines, 1, c, load(s.lines, 1, c) + line * line)
            store(s.scaled_roots, target * size + i, c, -beta * line)

    s.d_log_h[beta_at] = 0.5 * s.net.rows
    alpha, log_alpha = 1.0, 0.0
    for i in range(size):
        weight = first + i * targets + target
        if s.h[s.group[weight]] != alpha:
            alpha = s.h[s.group[weight]]
            log_alpha = math.log(alpha)
        determined, penalty = 1.0 - alpha * variance[i], alpha * mean[i] ** 2
        s.w[weight] = mean[i]
        s.d_log_h[s.group[weight]] += 0.5 * (determined - penalty)
        s.d_log_h[beta_at] -= 0.5 * determined
        s.square[size + target, i] = beta * mean[i]
        value += 0.5 * (log_alpha - penalty)
    return value


@kernel
def log_likelihood(s: Collapsed, with_gradient: bool) -> float:
    """Σ over targets of ½ [log det A + m log(β/2π) − log det M − β χ²(μ) − μᵀAμ].

    Its derivative in Φ is Σ β (μ rᵀ − M⁻¹Φ), with r the residual at μ.
    """
    net = s.net
    hidden_layers, size, targets = len(net.sizes) - 2, net.sizes[-2] + 1, net.sizes[-1]
    if hidden_layers:
        forward(net, s.w, hidden_layers)
        _update_gram(s)
    fill(s.d_log_h, 0.0)
    value = 0.0
    for target in range(targets):
        value += _solve_output_layer(s, target)

    # χ² comes from the residuals themselves: yᵀy − μᵀΦy would cancel when the noise is small.
    stacked, residuals = net.units[net.first_unit[-2] :], net.units[net.first_unit[-1] :]
    combine(as_matrix(s.w[net.first_weight[-2] :], size, targets), stacked, residuals)
    for target in range(targets):
        for c in range(0, residuals.shape[1], LANES):
            store(residuals, target, c, load(s.y, target, c) - load(residuals, target, c))
        beta_at = len(s.h) - targets + target
        misfit = 0.5 * s.h[beta_at] * dot(residuals[target], residuals[target])
        value -= misfit
        s.d_log_h[beta_at] -= misfit

    if hidden_layers and with_gradient:
        # `square` becomes −Σ β M⁻¹ above the lines β μ, as the residuals lie below Φ: one product does both.
        combine(s.scaled_roots[:, :size], s.roots, s.square)
        combine(s.square[:, : size - 1], stacked, net.slopes[net.first_unit[-2] :])
        backward(net, s.w, hidden_layers, s.d_w)
    return value


@kernel
def add_output_noise(s: Collapsed, normals: Floats) -> None:
    """Turn the means μ that `log_likelihood` left in `w` into an exact draw, μ + Vᵀ normals."""
    size, targets = s.net.sizes[-2] + 1, s.net.sizes[-1]
    for target in range(targets):
        fill(s.lines[0], 0.0)
        for i in range(target * size, (target + 1) * size):
            add_multiple(s.lines[0], normals[i], s.roots[i])
        for i in range(size):
            s.w[s.net.first_weight[-2] + i * targets + target] += s.lines[0, i]


@entry
def collapsed_likelihood(
    point: Floats, sizes: Ints, x: Floats, y: Floats, group: Ints, priors: Floats
) -> tuple[float, Floats]:
    """`log_likelihood` and its gradient at `point`: the hidden weights, then log h."""
    s = make_collapsed(sizes, x, y, group, len(priors))
    hidden = len(point) - len(priors)
    assign(s.w[:hidden], point)
    for i in range(len(priors)):
        s.h[i] = math.exp(point[hidden + i])
    value = log_likelihood(s, YES)
    gradient = np.empty(len(point))
    assign(gradient[:hidden], s.d_w)
    assign(gradient[hidden:], s.d_log_h)
    return value, gradient
