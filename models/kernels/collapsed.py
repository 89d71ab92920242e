"""The Gaussian likelihood with the output layer integrated out, and its gradient.

Given the last hidden layer Φ (with its line of ones) and the precisions, each target's output weights
are Gaussian, with precision M = A + β ΦΦᵀ and mean μ = β M⁻¹ Φ y, where A = diag(α). A row's
weight multiplies its column of Φ, and its y, by its square root.
"""

import math

from hyperprior.models.kernels.jit import NO, YES, kernel
from hyperprior.models.kernels.linalg import add_multiple, as_matrix, combine, dot, fill, inverse_root
from hyperprior.models.kernels.net import backward, forward
from hyperprior.models.kernels.precision import LOG_2PI
from hyperprior.models.kernels.simd import LANES, load, store
from hyperprior.models.kernels.workspace import ROOT, Workspace, update_gram
from hyperprior.models.types import Floats


@kernel
def _weigh_rows(s: Workspace, lines: Floats, undo: bool) -> None:
    for line in lines:
        for row in range(s.net.rows):
            line[row] = line[row] / s.by_row[ROOT, row] if undo else line[row] * s.by_row[ROOT, row]


@kernel
def solve_output_layer(s: Workspace, target: int) -> float:
    """One target's μ and V, and the terms of the log likelihood and its gradient that need no residual."""
    size, targets, first = s.net.sizes[-2] + 1, len(s.y), s.first_integrated
    beta_at = len(s.h) - targets + target
    beta = s.h[beta_at]
    precision, root = s.square[:size], s.roots[target * size : (target + 1) * size]
    for i in range(size):
        for c in range(0, size, LANES):
            store(precision, i, c, beta * load(s.gram, i, c))
        precision[i, i] += s.h[s.group[first + i * targets + target]]
    value = 0.5 * (s.net.rows * (math.log(beta) - LOG_2PI) + s.log_weights - inverse_root(precision, root))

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
def collapsed_likelihood(s: Workspace, with_gradient: bool) -> float:
    """Σ over targets of ½ [log det A + m log(β/2π) − log det M − β χ²(μ) − μᵀAμ].

    Its derivative in Φ is Σ β (μ rᵀ − M⁻¹Φ), with r the residual at μ.
    """
    net = s.net
    hidden_layers, size, targets = len(net.sizes) - 2, net.sizes[-2] + 1, net.sizes[-1]
    last_hidden = slice(net.first_unit[-2], net.first_unit[-1] - 1)
    if hidden_layers:
        forward(net, s.w, hidden_layers)
        if s.weighted:
            _weigh_rows(s, net.units[last_hidden], NO)
        update_gram(s)
    fill(s.d_log_h, 0.0)
    value = 0.0
    for target in range(targets):
        value += solve_output_layer(s, target)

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
        if s.weighted:
            _weigh_rows(s, net.slopes[last_hidden], NO)
            _weigh_rows(s, net.units[last_hidden], YES)
        backward(net, s.w, hidden_layers, s.d_w)
    return value


@kernel
def add_output_noise(s: Workspace, normals: Floats) -> None:
    """Turn the means μ that `collapsed_likelihood` left in `w` into an exact draw, μ + Vᵀ normals."""
    size, targets = s.net.sizes[-2] + 1, len(s.y)
    for target in range(targets):
        fill(s.lines[0], 0.0)
        for i in range(target * size, (target + 1) * size):
            add_multiple(s.lines[0], normals[i], s.roots[i])
        for i in range(size):
            s.w[s.first_integrated + i * targets + target] += s.lines[0, i]
