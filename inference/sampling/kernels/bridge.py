"""log p/q for one cell of a mixture: the posterior's density over that of the cell's own component.

Both are densities of aligned positions, so each function counts once however its units are labelled.
"""

import math
from typing import Any

import numpy as np

from hyperprior.inference.sampling.kernels.hamiltonian import WORK_LINES, Rungs, move, tempered
from hyperprior.inference.sampling.kernels.jumps import Mixture, align, cell_of, draw_t, log_component, place
from hyperprior.models.kernels.jit import NO, entry
from hyperprior.models.kernels.linalg import assign, finite
from hyperprior.models.kernels.target import Target, log_density
from hyperprior.models.types import Floats


@entry
def log_ratios(target: Target, mixture: Mixture, k: int, positions: Floats) -> Floats:
    ratios, scratch = np.empty(len(positions)), np.empty(positions.shape[1])
    for n in range(len(positions)):
        prior, likelihood = log_density(target, positions[n], 1.0, scratch, NO)
        assign(scratch, positions[n])
        align(mixture, k, scratch)
        ratios[n] = prior + likelihood - log_component(mixture, k, scratch)
        if not finite(ratios[n]):
            ratios[n] = -math.inf
    return ratios


@entry
def proposals_in_cell(mixture: Mixture, k: int, count: int, rng: Any) -> Floats:
    """Of `count` draws from component k, those that are their own alignment and lie in its cell."""
    size = mixture.means.shape[1]
    kept, positions, scratch = 0, np.empty((count, size)), np.empty(size)
    for _ in range(count):
        draw_t(scratch, rng)
        if place(mixture, k, scratch, positions[kept]) and cell_of(mixture, positions[kept], scratch) == k:
            kept += 1
    return positions[:kept]


@entry
def anneal_in_cell(
    target: Target, rungs: Rungs, mixture: Mixture, k: int, starts: Floats, upward: bool, rng: Any
) -> Floats:
    """Σ Δpower × V along a path from each start, up the rungs or down. Paths keep to aligned positions in the cell."""
    count, sums = len(rungs.powers), np.zeros(len(starts))
    work, before = np.empty((WORK_LINES, starts.shape[1])), np.empty(starts.shape[1])
    for n in range(len(starts)):
        state = starts[n].copy()
        relabelled = align(mixture, k, state)
        log_ratio = tempered(target, rungs, 1.0, state, before, NO)[1]
        if upward and (relabelled or cell_of(mixture, state, before) != k or not finite(log_ratio)):
            sums[n] = -math.inf
            continue
        for index in range(1, count):
            rung = index if upward else count - 1 - index
            sums[n] += abs(rungs.powers[rung] - rungs.powers[rung - 1 if upward else rung + 1]) * log_ratio
            if index < count - 1:
                assign(before, state)
                reached = move(target, rungs, rung, state, work, rng, 0.0)[0]
                if align(mixture, k, state) or cell_of(mixture, state, work[0]) != k:
                    assign(state, before)
                else:
                    log_ratio = reached
    return sums
