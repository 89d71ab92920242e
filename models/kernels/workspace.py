"""The arrays that a likelihood kernel reads and writes."""

import math
from typing import NamedTuple

import numpy as np

from hyperprior.models.kernels.jit import NO, YES, entry, kernel
from hyperprior.models.kernels.linalg import inner, wide_zeros
from hyperprior.models.kernels.net import Net, make_net
from hyperprior.models.kernels.specification import CATEGORICAL, GAUSSIAN, VARYING, Specification
from hyperprior.models.types import Floats, Ints

WEIGHT, ROOT, SCRATCH = range(3)


class Workspace(NamedTuple):
    """For one thread at a time. The fields from `first_integrated` on serve the collapsed likelihood."""

    net: Net
    family: int
    degrees: float
    y: Floats  # A line for each target, or an indicator for each output's class. Gaussian ones are times √weight.
    by_row: Floats  # Lines for each row's `WEIGHT`, its square `ROOT`, and `SCRATCH`.
    weighted: bool
    log_weights: float  # Their sum.
    group: Ints
    w: Floats  # In: the weights. Out: μ in place of those that are integrated out.
    h: Floats  # In: each α, then each β.
    d_w: Floats  # Out: the gradient in the weights.
    d_log_h: Floats  # Out: the gradient in log h.
    first_integrated: int  # Of the weights.
    weighted_lines: Floats  # For varying noise.
    gram: Floats  # ΦΦᵀ in the upper triangle, then a line Φy for each target.
    roots: Floats  # For each target, the V of M⁻¹ = VᵀV.
    scaled_roots: Floats
    square: Floats
    lines: Floats


@kernel
def update_gram(s: Workspace) -> None:
    features = s.net.units[s.net.first_unit[-2] : s.net.first_unit[-1]]
    size = len(features)
    inner(features, features, s.gram[:size, :size].T, YES)
    inner(s.y, features, s.gram[size:, :size], NO)


@entry
def make_workspace(spec: Specification) -> Workspace:
    sizes, rows, classes = spec.sizes, len(spec.x), spec.family == CATEGORICAL
    size, targets = (
        sizes[-2] + 1 if spec.family in (GAUSSIAN, VARYING) else 0,
        sizes[-1] if classes else spec.y.shape[1],
    )
    y, by_row, weighted, log_weights = wide_zeros(targets, rows), wide_zeros(3, rows), False, 0.0
    for row in range(rows):
        weight = spec.row_weights[row]
        by_row[WEIGHT, row], by_row[ROOT, row] = weight, math.sqrt(weight)
        weighted, log_weights = weighted or weight != 1.0, log_weights + math.log(weight)
        for target in range(targets):
            if classes:  # A lone output is for the later of two classes.
                y[target, row] = spec.y[row, 0] == target + (targets == 1)
            else:
                y[target, row] = spec.y[row, target] * (by_row[ROOT, row] if spec.family == GAUSSIAN else 1.0)
    s = Workspace(
        make_net(sizes, spec.x, spec.activation),
        spec.family,
        spec.degrees,
        y,
        by_row,
        weighted,
        log_weights,
        spec.group.copy(),
        np.zeros(len(spec.group)),
        np.zeros(len(spec.priors)),
        np.zeros(len(spec.group)),
        np.zeros(len(spec.priors)),
        len(spec.group) - size * targets,
        wide_zeros(2 * size + 2 if spec.family == VARYING else 0, rows),
        wide_zeros(size + targets, size),
        wide_zeros(size * targets, size),
        wide_zeros(size * targets, size),
        wide_zeros(size + targets, size),
        wide_zeros(2, size),
    )
    if spec.family == GAUSSIAN:
        # The features that never change are weighted once: the ones, and a linear model's inputs.
        top = s.net.first_unit[-1]
        for line in range(0 if len(sizes) == 2 else top - 1, top):
            for row in range(rows):
                s.net.units[line, row] *= by_row[ROOT, row]
        if len(sizes) == 2:
            update_gram(s)
    return s
