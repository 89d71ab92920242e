"""The likelihood of varying noise, with the weights out to each target's mean integrated out, and its gradient.

Given the levels g, a target is Gaussian with row weights c e^(−2g), so `collapsed.py` applies to it.
"""

from hyperprior.models.kernels.collapsed import solve_output_layer
from hyperprior.models.kernels.jit import NO, YES, kernel
from hyperprior.models.kernels.linalg import add_multiple, as_matrix, assign, combine, dot, fill, inner
from hyperprior.models.kernels.net import backward, exponential, forward
from hyperprior.models.kernels.simd import LANES, load, store, total, zero
from hyperprior.models.kernels.workspace import ROOT, SCRATCH, Workspace
from hyperprior.models.types import Floats


@kernel
def _one_target(s: Workspace, target: int, features: Floats, levels: Floats) -> float:
    """Leaves in `weighted_lines` the weighted features Φ, the residual r at μ, and the weighted y."""
    size, targets, lines, summed = len(features), len(s.y), s.weighted_lines, zero()
    for c in range(0, lines.shape[1], LANES):
        level = load(levels, target, c)
        root, summed = load(s.by_row, ROOT, c) * exponential(0.0 - level), summed + level
        store(s.by_row, SCRATCH, c, root)
        for i in range(size):
            store(lines, i, c, root * load(features, i, c))
        store(lines, size + 1, c, root * load(s.y, target, c))
    inner(lines[:size], lines[:size], s.gram[:size, :size].T, YES)
    inner(lines[size + 1 : size + 2], lines[:size], s.gram[size + target : size + target + 1, :size], NO)
    value = solve_output_layer(s, target)
    assign(lines[size], lines[size + 1])
    for i in range(size):
        add_multiple(lines[size], -s.w[s.first_integrated + i * targets + target], lines[i])
    beta_at = len(s.h) - targets + target
    misfit = 0.5 * s.h[beta_at] * dot(lines[size], lines[size])
    s.d_log_h[beta_at] -= misfit
    return value - misfit - total(summed)


@kernel
def _add_slopes(s: Workspace, target: int, by_unit: Floats, by_level: Floats) -> None:
    """In the weighted Φ the derivative is D = β (μ rᵀ − M⁻¹Φ). In a row's g it is β r y − Σ D Φ − 1."""
    size, lines = len(by_unit) + 1, s.weighted_lines
    own, slopes = slice(target * size, (target + 1) * size), lines[size + 2 :]
    assign(s.square[size], s.square[size + target])
    combine(s.scaled_roots[own, :size], s.roots[own], s.square)
    combine(s.square[: size + 1, :size], lines, slopes)
    beta = s.h[len(s.h) - len(s.y) + target]
    for c in range(0, lines.shape[1], LANES):
        slope = beta * load(lines, size, c) * load(lines, size + 1, c) - 1.0
        for i in range(size):
            slope = slope - load(slopes, i, c) * load(lines, i, c)
        store(by_level, target, c, slope)
        for i in range(size - 1):
            through_level = s.w[s.net.first_weight[-2] + i * len(s.y) + target] * slope
            store(by_unit, i, c, load(by_unit, i, c) + load(s.by_row, SCRATCH, c) * load(slopes, i, c) + through_level)


@kernel
def varying_likelihood(s: Workspace, with_gradient: bool) -> float:
    net, targets, first = s.net, len(s.y), s.net.first_weight[-2]
    hidden_layers, below, top = len(net.sizes) - 2, net.first_unit[-2], net.first_unit[-1]
    features, levels = net.units[below:top], net.units[top:]
    by_unit, by_level = net.slopes[below : top - 1], net.slopes[top : top + targets]
    forward(net, s.w, hidden_layers)
    combine(as_matrix(s.w[first:], len(features), targets), features, levels)
    fill(s.d_log_h, 0.0)
    for line in by_unit:
        fill(line, 0.0)
    value = 0.0
    for target in range(targets):
        value += _one_target(s, target, features, levels)
        if with_gradient:
            _add_slopes(s, target, by_unit, by_level)
    if with_gradient:
        inner(features, by_level, as_matrix(s.d_w[first:], len(features), targets), NO)
        backward(net, s.w, hidden_layers, s.d_w)
    return value
