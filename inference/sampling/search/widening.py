"""Would a wider net fit better? If so this one is cramped, and is likely to have better fits hidden too."""

from dataclasses import replace

import numpy as np

from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.sampling.search.hopping import CAREFUL, hop, linearised_evidence
from hyperprior.inference.sampling.search.multistart import scatter
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem

EXTRA_UNITS = 2
_TRIES = 3


def gain_from_widening(problem: Problem, start: Start, gradients: int, workers: Workers) -> float:
    """The rise in Laplace's log evidence when each layer gains `EXTRA_UNITS`. A longer search may find more.

    Each try adds random units to the fit, climbs, and hops on until it has taken `gradients`.
    """
    network = problem.network
    wider = replace(problem, network=replace(network, hidden=tuple(n + EXTRA_UNITS for n in network.hidden)))

    def reached(attempt: int) -> float:
        rng = workers.rng("widening", attempt, gradients)
        if not attempt:
            return linearised_evidence(problem, hop(problem, CAREFUL, [start], 0, rng, workers)[0])
        w = scatter(wider, rng)
        for old, new in zip(network.layers(start.w), wider.network.layers(w), strict=True):
            kept = new[:, : old.shape[1]]
            kept[:] = 0
            kept[: len(old) - 1], kept[-1] = old[:-1], old[-1]
        return linearised_evidence(wider, hop(wider, CAREFUL, [Start(w, start.h)], gradients, rng, workers)[0])

    own, *widened = workers.map(reached, range(1 + _TRIES))
    return float(np.max(widened) - own)
