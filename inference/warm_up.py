"""Compiling the kernels, or loading them from the cache, before any clock starts."""

from functools import cache

import numpy as np

from hyperprior.inference.evidence import fit_evidence, rough_fits
from hyperprior.inference.workers import Workers
from hyperprior.models.hyperpriors import Gamma
from hyperprior.models.network import Network
from hyperprior.models.problem import Problem


@cache
def _toy() -> Problem:
    x = np.linspace(-1, 1, 6)[:, None]
    return Problem(Network(("x",), (1,), ("y",)), x, np.tanh(2 * x), Gamma(1, 1), Gamma(1, 1))


@cache
def warm_up_fitting() -> None:
    workers = Workers(cores=1)
    fit_evidence(_toy(), rough_fits(_toy(), 1, workers), "gauss-newton", workers)


@cache
def warm_up_sampling() -> None:
    from hyperprior.inference.kernels.callbacks import callbacks, pin

    callbacks()
    pin(_toy().target(np.ones(1)))
    _toy().alpha.quantile(0.5)
