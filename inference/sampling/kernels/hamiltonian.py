"""Hamiltonian moves on the posterior, or on any rung of a tempering ladder.

Rung t has density base × exp(t V). The base draws the precisions' coordinates u from a Gaussian, and the sampled
weights from their prior given α. V = log likelihood + log p(u) − log base(u), so the top rung is the posterior and
its normalising constant is P(D), however broad the hyperpriors are. A plain chain is that top rung alone.

Trajectories have a random, short length. NUTS would run on until the weights turn round, which takes several times
longer than the function and the precisions need to forget their start.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hyperprior.inference.sampling.kernels.jumps import Mixture, cell_of
from hyperprior.models.kernels.jit import NO, YES, entry, kernel
from hyperprior.models.kernels.linalg import add_multiple, assign, dot, finite
from hyperprior.models.kernels.precision import LOG_2PI, constrain
from hyperprior.models.kernels.target import Target, log_density
from hyperprior.models.types import Floats, Ints

_TINIEST = 0.15  # Of the careful step.
# `diverging` is a trajectory that blew up. `divergences` is one that did so again when run with small steps.
STATISTICS = ("diverging", "divergences", "acceptance_rate", "step_size", "n_steps", "energy", "lp")
_TARGET_ACCEPT = (0.7, 0.93)
_TINY_STEP_SHARE = 0.1
_UNSTABLE, _DIVERGENCE = 15.0, 1000.0  # Ranges of the Hamiltonian along a trajectory.
_REFINEMENT, _FINEST = 3, 9  # Each retry divides the step by the first, until it is divided by the second.
# Lines of the work space. A trajectory's start and end are kept as it is: a position, a momentum and a gradient.
_POSITION, _MOMENTUM, _GRADIENT, _START, _END, _SCALED, WORK_LINES = 0, 1, 2, 3, 6, 9, 10


class Rungs(NamedTuple):
    powers: Floats
    steps: Floats  # (rung, 2): a bold step and a careful one.
    leapfrogs: Ints  # The most leapfrog steps in a trajectory.
    scales: Floats  # (rung, coordinate).
    blocks: Floats  # (weight, weight, unit). For the weights into first-layer units, these replace `scales`.
    dense: Floats  # If it has lines, this matrix replaces both.
    centre: Floats  # The base's Gaussian on u. Empty for a plain chain.
    spread: Floats
    base_precision: Floats  # If it has lines, the base is instead a Gaussian on all coordinates, about `centre`.


@kernel
def tempered(
    target: Target, rungs: Rungs, power: float, position: Floats, gradient: Floats, with_gradient: bool
) -> tuple[float, float]:
    """The log density at one power, and V."""
    if len(rungs.base_precision):
        prior, likelihood = log_density(target, position, 1.0, gradient, with_gradient)
        base = 0.0
        for i in range(len(position)):
            line, pull = rungs.base_precision[i], 0.0
            for j in range(len(position)):
                pull += line[j] * (rungs.centre[j] - position[j])
            base += 0.5 * pull * (position[i] - rungs.centre[i])
            gradient[i] += (1.0 - power) * (pull - gradient[i])
        return base + power * (prior + likelihood - base), prior + likelihood - base
    base, log_ratio = log_density(target, position, power, gradient, with_gradient)
    hidden = len(position) - len(rungs.centre)
    for j in range(len(rungs.centre)):
        hyperprior = slope = 0.0  # A compiled density has no prior apart, and all its coordinates count as u.
        if len(target.priors):
            _, _, hyperprior, slope = constrain(target.priors[j], position[hidden + j])
        z = (position[hidden + j] - rungs.centre[j]) / rungs.spread[j]
        excess = hyperprior + 0.5 * (z * z + LOG_2PI) + math.log(rungs.spread[j])
        base -= excess
        log_ratio += excess
        gradient[hidden + j] -= (1.0 - power) * (slope + z / rungs.spread[j])
    return base + power * log_ratio, log_ratio


@kernel
def _scale(rungs: Rungs, rung: int, values: Floats, out: Floats) -> None:
    if len(rungs.dense):
        for i in range(len(out)):
            out[i] = dot(rungs.dense[i], values)
        return
    weights, _, units = rungs.blocks.shape
    for i in range(len(out)):
        out[i] = rungs.scales[rung, i] * values[i] if i >= weights * units else 0.0
    for i in range(weights):
        line = out[i * units : (i + 1) * units]
        for k in range(weights):
            factors, terms = rungs.blocks[i, k], values[k * units : (k + 1) * units]
            for j in range(units):
                line[j] += factors[j] * terms[j]


@kernel
def _trajectory(
    target: Target, rungs: Rungs, rung: int, step: float, leapfrogs: int, work: Floats, start: float, limit: float
) -> tuple[float, float, float, float, int]:
    """Leapfrog the position, momentum and gradient in `work`, whose Hamiltonian is −`start`.

    Returns the log acceptance ratio, the range of the Hamiltonian on the way, the log density, V, and the steps taken.
    It gives up once that range is past `limit`.
    """
    position, momentum, gradient, scaled = work[_POSITION], work[_MOMENTUM], work[_GRADIENT], work[_SCALED]
    _scale(rungs, rung, gradient, scaled)
    gain = lowest = highest = density = log_ratio = 0.0
    for taken in range(1, leapfrogs + 1):
        add_multiple(momentum, 0.5 * step, scaled)
        _scale(rungs, rung, momentum, scaled)
        add_multiple(position, step, scaled)
        density, log_ratio = tempered(target, rungs, rungs.powers[rung], position, gradient, YES)
        _scale(rungs, rung, gradient, scaled)
        add_multiple(momentum, 0.5 * step, scaled)
        gain = density - 0.5 * dot(momentum, momentum) - start
        lowest, highest = min(lowest, gain), max(highest, gain)
        if not finite(gain) or highest - lowest > limit:
            return -math.inf, math.inf, density, log_ratio, taken
    return gain, highest - lowest, density, log_ratio, leapfrogs


@kernel
def _copy_phase(work: Floats, to: int, source: int) -> None:
    for line in range(3):
        assign(work[to + line], work[source + line])


@kernel
def _retried(
    target: Target, rungs: Rungs, rung: int, step: float, leapfrogs: int, work: Floats, start: float
) -> tuple[float, float, float, float, int]:
    """Delayed rejection: an unstable trajectory is run again in smaller steps, so that a narrow neck traps no chain.

    For detailed balance its end counts only if the way back from there is unstable at each larger step too.
    """
    spent, fineness = 0, 1
    while True:
        fineness *= _REFINEMENT
        _copy_phase(work, _POSITION, _START)
        last = fineness >= _FINEST
        limit = _DIVERGENCE if last else _UNSTABLE
        gain, error, density, log_ratio, taken = _trajectory(
            target, rungs, rung, step / fineness, leapfrogs * fineness, work, start, limit
        )
        spent += taken
        if last or finite(error):
            break
    _copy_phase(work, _END, _POSITION)
    while fineness > 1 and finite(gain):
        fineness //= _REFINEMENT
        _copy_phase(work, _POSITION, _END)
        _, back, _, _, taken = _trajectory(
            target, rungs, rung, -step / fineness, leapfrogs * fineness, work, start + gain, _UNSTABLE
        )
        spent += taken
        if finite(back):
            gain = -math.inf
    assign(work[_POSITION], work[_END])
    return gain, error, density, log_ratio, spent


@entry
def move(
    target: Target, rungs: Rungs, rung: int, state: Floats, work: Floats, rng: Any, learning_rate: float
) -> tuple[float, tuple[float, float, float, float, float, float, float]]:
    """One move of `state`. Returns its V and the `STATISTICS`.

    Modes differ in width, so steps do too. The bold one is tuned to suit most of the mass and the careful one
    nearly all of it, and a few moves are smaller still.
    """
    kind, tiny = int(rng.random() < 0.4), rng.random() < _TINY_STEP_SHARE
    careful = rungs.steps[rung, 1]
    step = careful * _TINIEST ** rng.random() if tiny else rungs.steps[rung, kind] * (0.7 + 0.5 * rng.random())
    leapfrogs = 1 + int(rungs.leapfrogs[rung] * (0.3 + 0.7 * rng.random()))
    assign(work[_START], state)
    for i in range(len(state)):
        work[_START + _MOMENTUM, i] = rng.standard_normal()
    density, log_ratio = tempered(target, rungs, rungs.powers[rung], state, work[_START + _GRADIENT], YES)
    start = density - 0.5 * dot(work[_START + _MOMENTUM], work[_START + _MOMENTUM])
    _copy_phase(work, _POSITION, _START)
    # While tuning, a chain may still be falling from its start, which no limit must hinder.
    limit = math.inf if learning_rate else _DIVERGENCE
    gain, error, new_density, new_log_ratio, spent = _trajectory(
        target, rungs, rung, step, leapfrogs, work, start, limit
    )
    acceptance, diverged = math.exp(min(gain, 0.0)), not finite(error)
    if not tiny:
        rungs.steps[rung, kind] *= math.exp(learning_rate * (acceptance - _TARGET_ACCEPT[kind]))
    if error > _UNSTABLE and rung == len(rungs.powers) - 1 and not learning_rate:
        gain, error, new_density, new_log_ratio, more = _retried(target, rungs, rung, step, leapfrogs, work, start)
        spent += more
    if math.log(rng.random()) < gain:
        assign(state, work[_POSITION])
        density, log_ratio, start = new_density, new_log_ratio, start + gain
    persists = diverged and not finite(error)
    return log_ratio, (1.0 * diverged, 1.0 * persists, acceptance, step, 1.0 * spent, -start, density)


@entry
def walk(
    target: Target, rungs: Rungs, cells: Mixture, cell: int, state: Floats, moves: int, rng: Any, learning_rate: float
) -> tuple[Floats, Floats, Floats]:
    """Move a plain chain on. Returns, for each move, the new position, the old gradient, and the `STATISTICS`.

    A move from inside the `cell` to outside is undone, which leaves the posterior within the cell invariant.
    """
    before = state.copy()
    inside, density = cell_of(cells, state, before) == cell, math.nan
    positions, gradients = np.empty((moves, len(state))), np.empty((moves, len(state)))
    work, statistics = np.empty((WORK_LINES, len(state))), np.empty((moves, len(STATISTICS)))
    for index in range(moves):
        assign(before, state)
        values = move(target, rungs, len(rungs.powers) - 1, state, work, rng, learning_rate)[1]
        for i in range(len(values)):
            statistics[index, i] = values[i]
        if cell_of(cells, state, work[_SCALED]) == cell:
            inside, density = True, values[-1]
        elif inside:
            assign(state, before)
            if not finite(density):
                density = tempered(target, rungs, 1.0, state, work[_SCALED], NO)[0]
            statistics[index, -1] = density
        assign(positions[index], state)
        assign(gradients[index], work[_START + _GRADIENT])
    return positions, gradients, statistics
