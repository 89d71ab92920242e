"""The likelihoods under which the output layer does not integrate out, and their gradients.

Each family reads the net's outputs, leaves its derivatives with respect to them in `slopes`, and returns its value.
"""

import math

from hyperprior.models.kernels.jit import kernel
from hyperprior.models.kernels.linalg import fill
from hyperprior.models.kernels.net import backward, exponential, forward
from hyperprior.models.kernels.simd import LANES, clip, load, store, total, zero
from hyperprior.models.kernels.specification import STUDENT
from hyperprior.models.kernels.workspace import SCRATCH, WEIGHT, Workspace
from hyperprior.models.types import Floats


@kernel
def _sum_of_logs(factors: Floats) -> float:
    """Of factors that are at least 1. One log serves a long run of them."""
    logs, product = 0.0, 1.0
    for factor in factors:
        product *= factor
        if product > 1e150:
            logs, product = logs + math.log(product), 1.0
    return logs + math.log(product)


@kernel
def _student(s: Workspace, f: Floats, slopes: Floats) -> float:
    """Σ log Γ((ν+1)/2)/Γ(ν/2) + ½ log(cβ/νπ) − (ν+1)/2 log(1 + cβr²/ν), for rows of weight c and residual r."""
    rows, degrees, value = s.net.rows, s.degrees, 0.0
    constant = math.lgamma(0.5 * (degrees + 1.0)) - math.lgamma(0.5 * degrees) - 0.5 * math.log(degrees * math.pi)
    for target in range(len(s.y)):
        at, pull = len(s.h) - len(s.y) + target, zero()
        for c in range(0, f.shape[1], LANES):
            residual = load(s.y, target, c) - load(f, target, c)
            scaled = (s.h[at] / degrees) * load(s.by_row, WEIGHT, c) * residual
            factor = 1.0 + scaled * residual
            slope = (degrees + 1.0) * scaled / factor
            store(slopes, target, c, slope)
            store(s.by_row, SCRATCH, c, factor)
            pull = pull + slope * residual
        s.d_log_h[at] = 0.5 * (rows - total(pull))
        value += rows * (constant + 0.5 * math.log(s.h[at])) + 0.5 * s.log_weights
        value -= 0.5 * (degrees + 1.0) * _sum_of_logs(s.by_row[SCRATCH, :rows])
    return value


@kernel
def _categorical(s: Workspace, f: Floats, slopes: Floats) -> float:
    """Σ f[y] − log Σ e^f. A lone output has beside it a logit of 0."""
    lone, logits = len(f) == 1, zero()
    for c in range(0, f.shape[1], LANES):
        highest = zero() if lone else load(f, 0, c)
        for k in range(len(f)):
            highest = highest + clip(load(f, k, c) - highest, 0.0, math.inf)
        normaliser = exponential(0.0 - highest) if lone else zero()
        logits = logits - highest
        for k in range(len(f)):
            odds = exponential(load(f, k, c) - highest)
            store(slopes, k, c, odds)
            normaliser, logits = normaliser + odds, logits + load(s.y, k, c) * load(f, k, c)
        store(s.by_row, SCRATCH, c, normaliser)
        reciprocal = 1.0 / normaliser
        for k in range(len(f)):
            store(slopes, k, c, load(s.y, k, c) - load(slopes, k, c) * reciprocal)
    return total(logits) - _sum_of_logs(s.by_row[SCRATCH, : s.net.rows])


@kernel
def whole_likelihood(s: Workspace, with_gradient: bool) -> float:
    net, layers = s.net, len(s.net.sizes) - 1
    forward(net, s.w, layers)
    fill(s.d_log_h, 0.0)
    f, slopes = net.units[net.first_unit[-1] :], net.slopes[net.first_unit[-1] :]
    value = _student(s, f, slopes) if s.family == STUDENT else _categorical(s, f, slopes)
    if with_gradient:
        backward(net, s.w, layers, s.d_w)
    return value
