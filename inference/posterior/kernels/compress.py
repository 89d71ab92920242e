"""Thousands of predictive draws as a mixture of a few Gaussians, so that quantiles of many rows are cheap."""

import numpy as np

from hyperprior.models.kernels.jit import entry
from hyperprior.models.types import Floats, Ints

BINS, NOISE_CLASSES = 32, 4


@entry
def compress(f: Floats, mean: Floats, sd: Floats, noise_variance: Floats, noise_class: Ints) -> Floats:
    """Sort the draws into cells by f and by noise level. Each is (draw, row, target); the noise may have one row.

    Returns for each (cell, row, target) the count, and the sums of f − mean, of its square and of the noise variance.
    """
    draws, rows, targets = f.shape
    by_row = noise_class.shape[1] > 1
    sums = np.zeros((rows, targets, BINS * NOISE_CLASSES, 4))
    for first in range(0, rows, 8):  # A cache line of f at a time, with those rows' cells staying in the cache.
        for draw in range(draws):
            for row in range(first, min(first + 8, rows)):
                for target in range(targets):
                    gap = f[draw, row, target] - mean[row, target]
                    # Bins widen into the tails, and reach any distance.
                    place = 0.5 + 0.4999 * gap / (2.0 * sd[row, target] + abs(gap) + 1e-300)
                    cell = noise_class[draw, row * by_row, target] * BINS + (
                        int(BINS * place) if 0.0 <= place < 1.0 else 0
                    )
                    sums[row, target, cell, 0] += 1.0
                    sums[row, target, cell, 1] += gap
                    sums[row, target, cell, 2] += gap * gap
                    sums[row, target, cell, 3] += noise_variance[draw, row * by_row, target]
    return sums.transpose(3, 2, 0, 1)
