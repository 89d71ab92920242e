"""The average slope of the prediction along each input."""

from collections.abc import Sequence

import numpy as np

from hyperprior.inference.effects.coefficients import coefficient_spread
from hyperprior.inference.effects.columns import Column
from hyperprior.inference.effects.functions import FunctionDraws, draw_functions, is_additive
from hyperprior.inference.effects.spread import Spread
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.models.data import Data
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_DRAWS = 1000
_WORK = 2e10  # Multiply-adds. Past it, a random part of the rows stands for them all.
_FEWEST_ROWS, _MOST_ROWS, _BLOCK = 100, 5000, 256
# Half a step, in sds of the input. A linearised ReLU net jumps at its kinks, which a short step would miss or magnify.
_STEP, _KINKED_STEP = 1e-3, 0.1


def average_slopes(problem: Problem, data: Data, columns: Sequence[Column], method: Approximation) -> Spread:
    """For each term, the mean over the training rows of ∂E[y | x]/∂x, or of E[y | level] − E[y | first level]."""
    network = problem.network
    if not network.hidden and is_additive(data):
        every = coefficient_spread(data, columns, method)
        return Spread(every.centres[:, 1:], every.sds[:, 1:], every.shares)
    rng = np.random.default_rng(0)
    functions = draw_functions(problem, data, method, _DRAWS, rng, balanced=True)
    affordable = _WORK / (2 * len(data.inputs) * len(functions) * network.n_weights)
    x = rng.permutation(data.x)[: int(np.clip(affordable, _FEWEST_ROWS, _MOST_ROWS))]
    slopes = []
    for column in columns:
        if column.levels:
            first, *later = (_mean(functions, column.set_to(x, code)) for code in column.codes)
            slopes += [each - first for each in later]
            continue
        seen = data.x[:, column.start]
        if len(ends := np.unique(seen)) == 2:  # Such as true and false: nothing lies near either.
            first, last = (_mean(functions, column.set_to(x, end)) for end in ends)
            slopes.append((last - first) / np.ptp(ends))
            continue
        step = (_STEP if network.activation.smooth else _KINKED_STEP) * (seen.std() or 1.0)
        below, above = (_mean(functions, column.set_to(x, x[:, column.inputs] + by)) for by in (-step, step))
        slopes.append((above - below) / (2 * step))
    return Spread.of_draws(np.stack(slopes, axis=1), functions.gaussian)


def _mean(functions: FunctionDraws, x: Floats) -> Floats:
    return np.sum([functions.expected(x[at : at + _BLOCK]).sum(1) for at in range(0, len(x), _BLOCK)], 0) / len(x)
