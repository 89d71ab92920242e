"""The linear model with one α, in the eigenbasis of its inputs: its likelihood costs one term for each direction."""

import math

import numpy as np

from hyperprior.models.kernels.jit import entry, kernel
from hyperprior.models.kernels.precision import LOG_2PI
from hyperprior.models.types import Floats

EIGENVALUE, COUNT, FIRST_TARGET = range(3)


@kernel
def spectral_likelihood(spectrum: Floats, h: Floats, d_log_h: Floats) -> float:
    """−½ Σ [count log(2πv) + c²/v] with v = λ/α + 1/β, and its gradient in log h.

    `spectrum` has a column for each eigenvalue λ of ΦᵀΦ. Its lines are λ, how often it occurs, and each target's
    squared projection c² on its directions.
    """
    value = d_log_h[0] = 0.0
    for target in range(len(h) - 1):
        noise = 1.0 / h[1 + target]
        d_log_h[1 + target] = 0.0
        for i in range(spectrum.shape[1]):
            signal, count = spectrum[EIGENVALUE, i] / h[0], spectrum[COUNT, i]
            misfit = spectrum[FIRST_TARGET + target, i] / (signal + noise)
            value -= 0.5 * (count * (math.log(signal + noise) + LOG_2PI) + misfit)
            slope = 0.5 * (count - misfit) / (signal + noise)
            d_log_h[0] += slope * signal
            d_log_h[1 + target] += slope * noise
    return value


@entry
def spectral_grid(spectrum: Floats, alphas: Floats, betas: Floats) -> Floats:
    """`spectral_likelihood` for a spectrum of one target, at every α and β."""
    values, h, scratch = np.empty((len(alphas), len(betas))), np.empty(2), np.empty(2)
    for i in range(len(alphas)):
        for j in range(len(betas)):
            h[0], h[1] = alphas[i], betas[j]
            values[i, j] = spectral_likelihood(spectrum, h, scratch)
    return values
