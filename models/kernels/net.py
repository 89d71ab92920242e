"""The net on a fixed set of rows: forward pass, back-propagation and Jacobian."""

import math
from typing import Any, NamedTuple

import numpy as np

from hyperprior.models.kernels.jit import NO, entry, kernel
from hyperprior.models.kernels.linalg import PAD, as_matrix, assign, combine, inner, wide_zeros
from hyperprior.models.kernels.simd import LANES, clip, load, store
from hyperprior.models.kernels.specification import RELU
from hyperprior.models.types import Floats, Ints


class Net(NamedTuple):
    """Work space. `units` has a line for each unit and a column for each data row.

    Layers are stacked, inputs first, and each but the last ends in a line of ones for the biases. Padding
    columns are zero in that line too, so they stay zero throughout and add nothing to any sum.
    """

    sizes: Ints
    first_unit: Ints
    first_weight: Ints
    rows: int
    activation: int
    units: Floats
    slopes: Floats  # Derivatives with respect to each unit's summed input, laid out like `units`.


@entry
def make_net(sizes: Ints, x: Floats, activation: int) -> Net:
    first_unit = np.zeros(len(sizes), np.int64)
    first_weight = np.zeros(len(sizes), np.int64)
    for layer in range(1, len(sizes)):
        first_unit[layer] = first_unit[layer - 1] + sizes[layer - 1] + 1
        first_weight[layer] = first_weight[layer - 1] + (sizes[layer - 1] + 1) * sizes[layer]
    lines = first_unit[-1] + sizes[-1]
    units = wide_zeros(lines, len(x))
    for row in range(len(x)):
        for i in range(sizes[0]):
            units[i, row] = x[row, i]
        for layer in range(1, len(sizes)):
            units[first_unit[layer] - 1, row] = 1.0
    return Net(sizes.copy(), first_unit, first_weight, len(x), activation, units, wide_zeros(lines, len(x)))


@kernel
def _pade_tanh(x: Any) -> tuple[Any, Any]:
    """The p and q of the [7/6] Padé approximant tanh x ≈ p/q."""
    square = x * x
    return (
        x * (135135.0 + square * (17325.0 + square * (378.0 + square))),
        135135.0 + square * (62370.0 + square * (3150.0 + square * 28.0)),
    )


@kernel
def _tanh(x: Any) -> Any:
    """The approximant at x/16, then four doublings by tanh 2x = 2pq/(p² + q²).

    The library's tanh does not vectorise. This one is as accurate, with a single division.
    """
    p, q = _pade_tanh(clip(x, -20.0, 20.0) * 0.0625)
    for _ in range(4):
        p, q = (p + p) * q, p * p + q * q
    return p / q


@kernel
def exponential(x: Any) -> Any:
    """(q + p)/(q − p) for tanh(x/2048) = p/q, then ten squarings. The library's does not vectorise."""
    p, q = _pade_tanh(clip(x, -700.0, 700.0) * (1 / 2048))
    value = (q + p) / (q - p)
    for _ in range(10):
        value = value * value
    return value


@kernel
def forward(net: Net, w: Floats, layers: int) -> None:
    """Apply the first `layers` weight layers."""
    for layer in range(layers):
        start = net.first_unit[layer + 1]
        out = net.units[start : start + net.sizes[layer + 1]]
        below = net.units[net.first_unit[layer] : start]
        combine(as_matrix(w[net.first_weight[layer] :], len(below), len(out)), below, out)
        if layer + 2 < len(net.sizes) and net.activation == RELU:
            for j in range(len(out)):
                for c in range(0, out.shape[1], LANES):
                    store(out, j, c, clip(load(out, j, c), 0.0, math.inf))
        elif layer + 2 < len(net.sizes):
            for j in range(len(out)):
                for c in range(0, out.shape[1], PAD):  # Two at once, as each is one long chain of dependent steps.
                    left, right = _tanh(load(out, j, c)), _tanh(load(out, j, c + LANES))
                    store(out, j, c, left)
                    store(out, j, c + LANES, right)


@kernel
def backward(net: Net, w: Floats, layers: int, gradient: Floats) -> None:
    """Carry the derivatives with respect to the outputs of weight layer `layers`, in `slopes`, to `gradient`."""
    for layer in range(layers - 1, -1, -1):
        below, start = net.first_unit[layer], net.first_unit[layer + 1]
        slopes = net.slopes[start : start + net.sizes[layer + 1]]
        if layer + 2 < len(net.sizes):
            units = net.units[start:]
            for j in range(len(slopes)):
                for c in range(0, slopes.shape[1], LANES):
                    unit = load(units, j, c)
                    slope = clip(unit * 1e300, 0.0, 1.0) if net.activation == RELU else 1.0 - unit * unit
                    store(slopes, j, c, load(slopes, j, c) * slope)
        first = net.first_weight[layer]
        out = as_matrix(gradient[first:], start - below, len(slopes))
        inner(net.units[below:start], slopes, out, NO)
        if layer > 0:
            combine(as_matrix(w[first:], net.sizes[layer], len(slopes)).T, slopes, net.slopes[below:start])


@entry
def outputs(net: Net, weights: Floats) -> Floats:
    """f for each line of `weights`: (draw, row, target)."""
    f = np.empty((len(weights), net.rows, net.sizes[-1]))
    top = net.units[net.first_unit[-1] :]
    for draw in range(len(weights)):
        forward(net, weights[draw], len(net.sizes) - 1)
        for target in range(len(top)):
            for row in range(net.rows):
                f[draw, row, target] = top[target, row]
    return f


@entry
def pull_back(net: Net, w: Floats, cotangent: Floats) -> Floats:
    """The gradient of Σ cotangent × f, for a cotangent of shape (target, row)."""
    gradient = np.empty(len(w))
    forward(net, w, len(net.sizes) - 1)
    for target in range(len(cotangent)):
        assign(net.slopes[net.first_unit[-1] + target][: net.rows], cotangent[target])
    backward(net, w, len(net.sizes) - 1, gradient)
    return gradient


@entry
def jacobian(net: Net, w: Floats) -> Floats:
    """∂f/∂w: (target, weight, row)."""
    result = np.empty((net.sizes[-1], len(w), net.rows))
    for target in range(len(result)):
        cotangent = np.zeros((len(result), net.rows))
        for row in range(net.rows):
            cotangent[target, row] = 1.0
        pull_back(net, w, cotangent)
        weight = 0
        for layer in range(1, len(net.sizes)):
            start = net.first_unit[layer]
            for i in range(net.first_unit[layer - 1], start):
                for j in range(start, start + net.sizes[layer]):
                    out, unit, slope = result[target, weight], net.units[i], net.slopes[j]
                    for row in range(net.rows):
                        out[row] = unit[row] * slope[row]
                    weight += 1
    return result


@entry
def residual_curvature(net: Net, w: Floats, cotangent: Floats) -> Floats:
    """Σ cotangent × ∂²f/∂w², by central differences of `pull_back`: the part that Gauss-Newton leaves out.

    f is linear in the output layer. And the units of a lone hidden layer do not interact, so all move at once.
    """
    hidden, together = net.first_weight[-2], net.sizes[1] if len(net.sizes) == 3 else 1
    result, up, down = np.zeros((len(w), len(w))), w.copy(), w.copy()
    for first in range(0, hidden, together):
        assign(up, w)
        assign(down, w)
        for i in range(first, first + together):
            up[i], down[i] = w[i] + 1e-5, w[i] - 1e-5
        ahead, behind = pull_back(net, up, cotangent), pull_back(net, down, cotangent)
        for j in range(len(w)):
            unit = j % together if j < hidden or together == 1 else (j - hidden) // net.sizes[-1]
            if unit < together:  # An output bias belongs to no unit.
                result[first + unit, j] = (ahead[j] - behind[j]) / 2e-5
                if j >= hidden:
                    result[j, first + unit] = result[first + unit, j]
    return result
