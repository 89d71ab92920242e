"""Which inputs a fitted net makes use of."""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.ensemble import Ensemble
from hyperprior.inference.posterior.predictive import Approximation, by_rows
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_DETECTABLE = 9.0  # Three noise sds, squared.


@dataclass(frozen=True)
class Relevance:
    effect: float  # The RMS change in the mean fit when the input is held at its mean, in noise sds.
    relevant: bool | None  # Whether all the rows together could detect that change. None is undecided.


def relevance(problem: Problem, method: Approximation, doubt: Ensemble | None) -> dict[str, Relevance]:
    """Of draws in `doubt`, an input is relevant only if every chain says so, and is never called irrelevant."""
    least = np.sqrt(_DETECTABLE / problem.y.size)
    effects = _effects(problem, method)
    verdicts: list[bool | None] = (effects > least).tolist()
    if doubt:
        each = np.array([_effects(problem, chain) for region in doubt.regions for chain in region.by_chain()])
        verdicts = [unanimous or None for unanimous in (each > least).all(0).tolist()]
    return dict(zip(problem.network.inputs, map(Relevance, effects.tolist(), verdicts), strict=True))


def _effects(problem: Problem, method: Approximation) -> Floats:
    x = problem.x[:: 1 + len(problem.x) // 1000]
    few = method.thinned(250) if isinstance(method, Draws) else method
    held = [np.where(np.arange(x.shape[1]) == i, x.mean(0), x) for i in range(x.shape[1])]
    fit, *others = (by_rows(few, rows, lambda predictive, _: predictive.mean) for rows in (x, *held))
    if not problem.likelihood.has_noise:  # In √p the Fisher information is 4.
        return np.sqrt(4 * ((np.sqrt(others) - np.sqrt(fit)) ** 2).sum(2).mean(1))
    noise = by_rows(few, x, lambda predictive, _: predictive.as_mixture().typical_noise)
    return np.sqrt((((np.array(others) - fit) / noise) ** 2).mean((1, 2)))
