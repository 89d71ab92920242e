"""Non-reversible parallel tempering (Syed et al.) with Hamiltonian moves and jumps between modes.

Rung t has density base × exp(t V). The base draws the precisions' coordinates u from a Gaussian, and the hidden
weights from their prior given α. V = log likelihood + log p(u) − log base(u), so the top rung is the posterior and
its normalising constant is P(D), however broad the hyperpriors are.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hyperprior.inference.kernels.jumps import DEGREES, Mixture, log_proposal, propose
from hyperprior.models.kernels.jit import NO, YES, entry, kernel
from hyperprior.models.kernels.linalg import assign, dot, finite
from hyperprior.models.kernels.precision import LOG_2PI, constrain
from hyperprior.models.kernels.target import Target, log_density
from hyperprior.models.types import Floats, Ints

_TARGET_ACCEPT = (0.7, 0.93)
_TINY_STEP_SHARE, _TINIEST = 0.1, 0.15
JUMPS = 3  # Tries at each rung in each scan.


class Rungs(NamedTuple):
    powers: Floats
    steps: Floats  # (rung, 2): a bold step and a careful one.
    leaps: Ints  # The most leapfrog steps in a trajectory.
    scales: Floats  # (rung, coordinate). Equal across the units of a layer, so moves ignore labels.
    centre: Floats  # The base's Gaussian on u.
    spread: Floats


@kernel
def _tempered(
    target: Target, rungs: Rungs, power: float, position: Floats, gradient: Floats, with_gradient: bool
) -> tuple[float, float]:
    """The log density at one power, and V."""
    base, energy = log_density(target, position, power, gradient, with_gradient)
    hidden = len(position) - len(rungs.centre)
    for j in range(len(rungs.centre)):
        _, _, hyperprior, slope = constrain(target.priors[j], position[hidden + j])
        z = (position[hidden + j] - rungs.centre[j]) / rungs.spread[j]
        excess = hyperprior + 0.5 * (z * z + LOG_2PI) + math.log(rungs.spread[j])
        base -= excess
        energy += excess
        gradient[hidden + j] -= (1.0 - power) * (slope + z / rungs.spread[j])
    return base + power * energy, energy


@kernel
def _trajectory(
    target: Target,
    rungs: Rungs,
    rung: int,
    step: float,
    leaps: int,
    position: Floats,
    momentum: Floats,
    gradient: Floats,
) -> tuple[float, float, float]:
    """Leapfrog in place. Returns the log acceptance ratio, and V before and after."""
    power, scales = rungs.powers[rung], rungs.scales[rung]
    density, before = _tempered(target, rungs, power, position, gradient, YES)
    start, after, gain = density - 0.5 * dot(momentum, momentum), before, 0.0
    for _ in range(leaps):
        for i in range(len(position)):
            momentum[i] += 0.5 * step * scales[i] * gradient[i]
            position[i] += step * scales[i] * momentum[i]
        density, after = _tempered(target, rungs, power, position, gradient, YES)
        for i in range(len(position)):
            momentum[i] += 0.5 * step * scales[i] * gradient[i]
        gain = density - 0.5 * dot(momentum, momentum) - start
        if not finite(gain):
            return -math.inf, before, after
    return gain, before, after


@entry
def _launch(state: Floats, work: Floats, rng: Any) -> None:
    assign(work[0], state)
    for i in range(len(state)):
        work[1, i] = rng.standard_normal()


@entry
def _hamiltonian(
    target: Target, rungs: Rungs, rung: int, state: Floats, work: Floats, rng: Any, learning_rate: float
) -> tuple[float, bool]:
    """One move of `state`. Returns its V, and whether it diverged at even the tiniest step.

    Modes differ in width, so steps do too. The bold one is tuned to suit most of the mass and the careful one
    nearly all of it, and a few moves are smaller still.
    """
    kind, tiny = int(rng.random() < 0.4), rng.random() < _TINY_STEP_SHARE
    step = (
        rungs.steps[rung, 1] * _TINIEST ** rng.random()
        if tiny
        else rungs.steps[rung, kind] * (0.7 + 0.5 * rng.random())
    )
    leaps = 1 + int(rungs.leaps[rung] * (0.3 + 0.7 * rng.random()))
    _launch(state, work, rng)
    gain, before, after = _trajectory(target, rungs, rung, step, leaps, work[0], work[1], work[2])
    if not tiny:
        rungs.steps[rung, kind] *= math.exp(learning_rate * (math.exp(min(gain, 0.0)) - _TARGET_ACCEPT[kind]))
    if math.log(rng.random()) < gain:
        assign(state, work[0])
        return after, False
    if gain < -1000.0 and rung == len(rungs.powers) - 1:
        _launch(state, work, rng)
        gain = _trajectory(target, rungs, rung, _TINIEST * rungs.steps[rung, 1], leaps, work[0], work[1], work[2])[0]
    return before, gain < -1000.0


@entry
def _jump(target: Target, rungs: Rungs, rung: int, mixture: Mixture, state: Floats, work: Floats, rng: Any) -> float:
    """Independence Metropolis-Hastings moves of `state`. Returns its V."""
    sizes, power = target.collapsed.net.sizes, rungs.powers[rung]
    density, energy = _tempered(target, rungs, power, state, work[2], NO)
    weight = density - log_proposal(sizes, mixture, state, work[2])
    for _ in range(JUMPS):
        chi2 = 0.0
        for _ in range(int(DEGREES)):
            chi2 += rng.standard_normal() ** 2
        for i in range(len(state)):
            work[1, i] = rng.standard_normal() * math.sqrt(DEGREES / chi2)
        if propose(sizes, mixture, rng.random(), work[1], work[0]):
            density, new_energy = _tempered(target, rungs, power, work[0], work[2], NO)
            new_weight = density - log_proposal(sizes, mixture, work[0], work[2])
            if math.log(rng.random()) < new_weight - weight < math.inf:
                assign(state, work[0])
                weight, energy = new_weight, new_energy
    return energy


@entry
def _draw_base(target: Target, rungs: Rungs, state: Floats, work: Floats, rng: Any) -> float:
    """An exact draw at power 0. Returns its V."""
    hidden = len(state) - len(rungs.centre)
    for j in range(len(rungs.centre)):
        state[hidden + j] = rungs.centre[j] + rungs.spread[j] * rng.standard_normal()
        work[0, j] = constrain(target.priors[j], state[hidden + j])[0]
    for i in range(hidden):
        g = target.collapsed.group[i]
        state[i] = rng.standard_normal() * math.sqrt(1.0 + target.stiffness[g] / work[0, g])
    energy = _tempered(target, rungs, 0.0, state, work[2], NO)[1]
    return energy if finite(energy) else -1e300


@entry
def anneal(target: Target, rungs: Rungs, start: Floats, upward: bool, moves: int, rng: Any) -> Floats:
    """A state for each rung, from one chain that climbs from the base or descends from `start`."""
    count = len(rungs.powers)
    states, work, state = np.empty((count, len(start))), np.empty((3, len(start))), start.copy()
    for index in range(count):
        rung = index if upward else count - 1 - index
        if rung == 0:
            _draw_base(target, rungs, state, work, rng)
        else:
            for _ in range(moves):
                _hamiltonian(target, rungs, rung, state, work, rng, 0.0)
        assign(states[rung], state)
    return states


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
    whether the top diverged and whether a rising state arrived there.
    """
    count = len(rungs.powers)
    energies, visited = np.empty((scans, count)), np.empty((scans, count, states.shape[1]))
    diverged, arrived = np.zeros(scans, np.int64), np.zeros(scans, np.int64)
    work = np.empty((3, states.shape[1]))
    for index in range(scans):
        energy = energies[index]
        energy[0], rising[0] = _draw_base(target, rungs, states[0], work, rng), 1
        for rung in range(1, count):
            energy[rung], diverged[index] = _hamiltonian(target, rungs, rung, states[rung], work, rng, learning_rate)
            mixture = mixtures[(rung - 1) * len(mixtures) // (count - 1)]
            if len(mixture.means):
                energy[rung] = _jump(target, rungs, rung, mixture, states[rung], work, rng)
        for low in range(index % 2, count - 1, 2):
            high = low + 1
            if math.log(rng.random()) < (rungs.powers[high] - rungs.powers[low]) * (energy[low] - energy[high]):
                energy[low], energy[high] = energy[high], energy[low]
                rising[low], rising[high] = rising[high], rising[low]
                for i in range(states.shape[1]):
                    states[low, i], states[high, i] = states[high, i], states[low, i]
        arrived[index], rising[-1] = rising[-1], 0
        for rung in range(count):
            assign(visited[index, rung], states[rung])
    return energies, visited, diverged, arrived
