"""Non-reversible parallel tempering (Syed et al.) with Hamiltonian moves and jumps between modes."""

import math
from typing import Any

import numpy as np

from hyperprior.inference.sampling.kernels.hamiltonian import WORK_LINES, Rungs, move, tempered
from hyperprior.inference.sampling.kernels.jumps import Mixture, draw_t, log_proposal, propose
from hyperprior.models.kernels.jit import NO, entry
from hyperprior.models.kernels.linalg import assign, finite
from hyperprior.models.kernels.precision import constrain
from hyperprior.models.kernels.target import Target
from hyperprior.models.types import Floats, Ints

JUMPS = 3  # Tries at each rung in each scan.


@entry
def _jump(target: Target, rungs: Rungs, rung: int, mixture: Mixture, state: Floats, work: Floats, rng: Any) -> float:
    """Independence Metropolis-Hastings moves of `state`. Returns its V."""
    power = rungs.powers[rung]
    density, log_ratio = tempered(target, rungs, power, state, work[2], NO)
    weight = density - log_proposal(mixture, state, work[2])
    for _ in range(JUMPS):
        draw_t(work[1], rng)
        if propose(mixture, rng.random(), work[1], work[0]):
            density, new_log_ratio = tempered(target, rungs, power, work[0], work[2], NO)
            new_weight = density - log_proposal(mixture, work[0], work[2])
            if math.log(rng.random()) < new_weight - weight < math.inf:
                assign(state, work[0])
                weight, log_ratio = new_weight, new_log_ratio
    return log_ratio


@entry
def _draw_base(target: Target, rungs: Rungs, state: Floats, work: Floats, rng: Any) -> float:
    """An exact draw at power 0. Returns its V."""
    sampled = len(state) - len(rungs.centre)
    for j in range(len(rungs.centre)):
        state[sampled + j] = rungs.centre[j] + rungs.spread[j] * rng.standard_normal()
        if len(target.priors):
            work[0, j] = constrain(target.priors[j], state[sampled + j])[0]
    for i in range(sampled):
        g = target.work.group[i]
        state[i] = rng.standard_normal() * math.sqrt(1.0 + target.stiffness[g] / work[0, g])
    log_ratio = tempered(target, rungs, 0.0, state, work[2], NO)[1]
    return log_ratio if finite(log_ratio) else -1e300


@entry
def anneal(target: Target, rungs: Rungs, start: Floats, upward: bool, moves: int, rng: Any) -> tuple[Floats, float]:
    """A state for each rung, from one chain that climbs from the base or descends from `start`.

    A climb is annealed importance sampling, so the exponential of the second value, Σ Δpower V, has the mean P(D).
    """
    log_weight = log_ratio = 0.0
    count = len(rungs.powers)
    states, work, state = np.empty((count, len(start))), np.empty((WORK_LINES, len(start))), start.copy()
    for index in range(count):
        rung = index if upward else count - 1 - index
        if rung == 0:
            log_ratio = _draw_base(target, rungs, state, work, rng)
        else:
            log_weight += (rungs.powers[rung] - rungs.powers[rung - 1]) * log_ratio
            for _ in range(moves):
                log_ratio = move(target, rungs, rung, state, work, rng, 0.0)[0]
        assign(states[rung], state)
    return states, log_weight if upward else -math.inf


@entry
def scan(
    target: Target,
    rungs: Rungs,
    mixtures: Any,
    states: Floats,
    rising: Ints,
    scans: int,
    rng: Any,
    learning_rate: float,
) -> tuple[Floats, Floats, Ints, Ints]:
    """Move every rung, then offer swaps to even and odd neighbours in turn, an even number of times.

    `mixtures` share the rungs out in equal bands; one with no components means no jumps. `rising` marks the states
    that came from the base and have not yet reached the top. Returns, for each scan, every rung's V and state, and
    whether the top diverged (1, or 2 if it did so again on a retry) and whether a rising state arrived there.
    """
    count = len(rungs.powers)
    log_ratios, visited = np.empty((scans, count)), np.empty((scans, count, states.shape[1]))
    diverged, arrived = np.zeros(scans, np.int64), np.zeros(scans, np.int64)
    work = np.empty((WORK_LINES, states.shape[1]))
    for index in range(scans):
        log_ratio = log_ratios[index]
        log_ratio[0], rising[0] = _draw_base(target, rungs, states[0], work, rng), 1
        for rung in range(1, count):
            log_ratio[rung], statistics = move(target, rungs, rung, states[rung], work, rng, learning_rate)
            diverged[index] = statistics[0] + statistics[1]
            mixture = mixtures[(rung - 1) * len(mixtures) // (count - 1)]
            if len(mixture.means):
                log_ratio[rung] = _jump(target, rungs, rung, mixture, states[rung], work, rng)
        for low in range(index % 2, count - 1, 2):
            high = low + 1
            if math.log(rng.random()) < (rungs.powers[high] - rungs.powers[low]) * (log_ratio[low] - log_ratio[high]):
                log_ratio[low], log_ratio[high] = log_ratio[high], log_ratio[low]
                rising[low], rising[high] = rising[high], rising[low]
                for i in range(states.shape[1]):
                    states[low, i], states[high, i] = states[high, i], states[low, i]
        arrived[index], rising[-1] = rising[-1], 0
        for rung in range(count):
            assign(visited[index, rung], states[rung])
    return log_ratios, visited, diverged, arrived
