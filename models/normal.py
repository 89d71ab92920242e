"""The Gaussian density, which both the weights' prior and the noise have."""

import numpy as np
from numpy.typing import ArrayLike

from hyperprior.models.kernels.precision import LOG_2PI
from hyperprior.models.types import Floats


def log_normal(count: ArrayLike, squares: ArrayLike, precision: ArrayLike) -> Floats:
    """For `count` values from N(0, 1/h) whose squares sum to `squares`: ½ [count log(h/2π) − h squares]."""
    return 0.5 * (np.multiply(count, np.log(precision) - LOG_2PI) - np.multiply(precision, squares))
