"""Which inputs a fitted net makes use of."""

from dataclasses import dataclass, replace

import numpy as np

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.predictive import Approximation, by_rows
from hyperprior.inference.posterior.sameness import separation
from hyperprior.models.problem import Problem

_DETECTABLE = 9.0  # Three noise sds, squared.


@dataclass(frozen=True)
class Relevance:
    effect: float  # The RMS change in the mean fit when the input is held at its mean, in noise sds.
    relevant: bool  # Whether all the rows together could detect that change.


def relevance(problem: Problem, method: Approximation) -> dict[str, Relevance]:
    assert method.h is not None
    beta, x = method.h[problem.n_groups :], problem.x[:: 1 + len(problem.x) // 1000]
    if isinstance(method, Draws):
        stride = 1 + method.w.shape[1] // 250
        method = replace(method, w=method.w[:, ::stride], precisions=method.precisions[:, ::stride])
    fit, found = by_rows(method, x, lambda predictive, _: predictive.mean), {}
    for i, name in enumerate(problem.network.inputs):
        held = np.where(np.arange(x.shape[1]) == i, x.mean(0), x)
        square = float(separation(by_rows(method, held, lambda predictive, _: predictive.mean), fit, beta)) / fit.size
        found[name] = Relevance(square**0.5, square * problem.y.size > _DETECTABLE)
    return found
