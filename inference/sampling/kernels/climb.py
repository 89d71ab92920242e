"""L-BFGS on the samplers' density. SciPy's spends 50 times longer between gradients than on them."""

import math

import numpy as np

from hyperprior.models.kernels.jit import YES, entry
from hyperprior.models.kernels.linalg import add_multiple, assign, dot, fill, finite
from hyperprior.models.kernels.target import Target, log_density
from hyperprior.models.types import Floats

_STRIDE, _PATIENCE = 20, 8


@entry
def climb(
    target: Target, position: Floats, steps: int, memory: int, tolerance: float, goal: float
) -> tuple[float, int]:
    """Move `position` uphill in place, until a step promises under `tolerance` or the `goal` is out of reach.

    Returns its log density, and the steps taken.
    """
    size = len(position)
    gradient, trial, trial_gradient, direction = (
        np.empty(size),
        np.empty(size),
        np.empty(size),
        np.empty(size),
    )
    moves, changes = np.zeros((memory, size)), np.zeros((memory, size))
    curvatures, shares = np.zeros(memory), np.zeros(memory)
    prior, likelihood = log_density(target, position, 1.0, gradient, YES)
    value = prior + likelihood
    if not finite(value):
        return -math.inf, 0
    stored, scale = 0, 1.0 / (1.0 + math.sqrt(dot(gradient, gradient)))
    taken, earlier = 0, value
    for taken in range(1, steps + 1):
        if taken % _STRIDE == 0:
            if value + _PATIENCE * (value - earlier) < goal:
                break
            earlier = value
        assign(trial, gradient)
        oldest = max(0, stored - memory)
        for age in range(stored - 1, oldest - 1, -1):
            k = age % memory
            shares[k] = dot(moves[k], trial) / curvatures[k]
            add_multiple(trial, -shares[k], changes[k])
        fill(direction, 0.0)
        add_multiple(direction, scale, trial)
        for age in range(oldest, stored):
            k = age % memory
            add_multiple(direction, shares[k] - dot(changes[k], direction) / curvatures[k], moves[k])

        promised, length = dot(gradient, direction), 1.0
        if not promised > tolerance:
            break
        while True:
            assign(trial, position)
            add_multiple(trial, length, direction)
            prior, likelihood = log_density(target, trial, 1.0, trial_gradient, YES)
            if prior + likelihood >= value + 1e-4 * length * promised:
                break
            length *= 0.3
            if length < 1e-8:
                return value, taken

        curvature = length * (promised - dot(trial_gradient, direction))
        if curvature > 0.0:
            k = stored % memory
            for i in range(size):
                moves[k, i], changes[k, i] = length * direction[i], gradient[i] - trial_gradient[i]
            curvatures[k], scale = curvature, curvature / dot(changes[k], changes[k])
            stored += 1
        else:
            scale *= 2.0
        value = prior + likelihood
        assign(position, trial)
        assign(gradient, trial_gradient)
    return value, taken
