"""L-BFGS on the collapsed density. SciPy's spends 50 times longer between gradients than on them."""

import math

import numpy as np

from hyperprior.models.kernels.jit import YES, entry
from hyperprior.models.kernels.linalg import add_multiple, assign, dot, fill, finite
from hyperprior.models.kernels.target import Target, log_density
from hyperprior.models.types import Floats

_MEMORY = 8


@entry
def climb(target: Target, position: Floats, steps: int) -> float:
    """Move `position` uphill in place, and return its log density."""
    size = len(position)
    gradient, trial, trial_gradient, direction = (
        np.empty(size),
        np.empty(size),
        np.empty(size),
        np.empty(size),
    )
    moves, changes = np.zeros((_MEMORY, size)), np.zeros((_MEMORY, size))
    curvatures, shares = np.zeros(_MEMORY), np.zeros(_MEMORY)
    prior, likelihood = log_density(target, position, 1.0, gradient, YES)
    value = prior + likelihood
    if not finite(value):
        return -math.inf
    stored, scale = 0, 1.0 / (1.0 + math.sqrt(dot(gradient, gradient)))
    for _ in range(steps):
        assign(trial, gradient)
        oldest = max(0, stored - _MEMORY)
        for age in range(stored - 1, oldest - 1, -1):
            k = age % _MEMORY
            shares[k] = dot(moves[k], trial) / curvatures[k]
            add_multiple(trial, -shares[k], changes[k])
        fill(direction, 0.0)
        add_multiple(direction, scale, trial)
        for age in range(oldest, stored):
            k = age % _MEMORY
            add_multiple(direction, shares[k] - dot(changes[k], direction) / curvatures[k], moves[k])

        promised, length = dot(gradient, direction), 1.0
        if not promised > 1e-7:
            break
        while True:
            assign(trial, position)
            add_multiple(trial, length, direction)
            prior, likelihood = log_density(target, trial, 1.0, trial_gradient, YES)
            if prior + likelihood >= value + 1e-4 * length * promised:
                break
            length *= 0.3
            if length < 1e-8:
                return value

        curvature = length * (promised - dot(trial_gradient, direction))
        if curvature > 0.0:
            k = stored % _MEMORY
            for i in range(size):
                moves[k, i], changes[k, i] = length * direction[i], gradient[i] - trial_gradient[i]
            curvatures[k], scale = curvature, curvature / dot(changes[k], changes[k])
            stored += 1
        else:
            scale *= 2.0
        value = prior + likelihood
        assign(position, trial)
        assign(gradient, trial_gradient)
    return value
