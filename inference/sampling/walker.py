"""One chain of Hamiltonian moves, and how it tunes itself."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hyperprior.inference.journal import Journal
from hyperprior.inference.sampling.kernels.hamiltonian import STATISTICS, Rungs, walk
from hyperprior.inference.sampling.kernels.jumps import Mixture
from hyperprior.inference.sampling.metric import DenseMetric, Metric
from hyperprior.inference.sampling.proposals import build_mixture
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

WORK_PER_DRAW = 1e8  # The most that a draw may cost, in the multiply-adds of `Density.gradient_work`.
_FEWEST_LEAPFROGS, _MOST_LEAPFROGS = 48, 2048  # What that limit is held between.
_MOST_MOVES, _USUAL_LEAPFROGS = 4, 100
_DURATION = 4.0  # Of the longest trajectory, in scaled units. The ESS a gradient is flat from 2 to 8.
_WINDOWS = ((25, 8), (40, 16), (60, 32), (125, _MOST_LEAPFROGS))  # Of warm-up: moves, and the most steps in each.
_USUAL_ACCEPTANCE = 0.82  # Of the bold, careful and tiny steps together.

OnProgress = Callable[[float], None]


@dataclass(frozen=True)
class Stretch:
    positions: Floats
    statistics: dict[str, Any]


@dataclass(frozen=True)
class Tuning:
    length_factor: float = 1.0  # Lengthens the trajectories.
    step_divisor: float = 1.0

    def changed(self, longer: bool, smaller_steps: bool) -> "Tuning":
        return Tuning(self.length_factor * (1 + longer), self.step_divisor * (1 + smaller_steps))


def _leapfrogs_a_draw(problem: Problem) -> int:
    return int(min(WORK_PER_DRAW / problem.density.gradient_work, _MOST_LEAPFROGS))


def moves_a_draw(problem: Problem) -> int:
    """Several short moves forget more than one long one, since each draws a new energy."""
    return int(np.clip(_leapfrogs_a_draw(problem) // _USUAL_LEAPFROGS, 1, _MOST_MOVES))


class Walker:
    """Only `retune` changes the moves, so the stretches between two calls of it are one exact chain."""

    def __init__(
        self,
        problem: Problem,
        stiffness: Floats,
        start: Floats,
        rng: np.random.Generator,
        journal: Journal,
        covariance: Floats | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        """A `covariance` says that the units will keep their roles, and is the first guess at a dense metric."""
        self._problem, self.stiffness, self.state, self._rng = problem, stiffness, start.copy(), rng
        self._target, self._journal = problem.density.target(stiffness), journal
        self.metric: Metric | DenseMetric = (
            Metric.identity(problem.density.layout, len(start)) if covariance is None else DenseMetric.of(covariance)
        )
        self._steps = np.array([1e-2, 5e-3]) * (1 if covariance is None else 5)
        self._most_leapfrogs = max(_FEWEST_LEAPFROGS, _leapfrogs_a_draw(problem) // moves_a_draw(problem))
        self.tuning, self._last, self.gradients = tuning or Tuning(), (Stretch(start[:0], {}), start[:0]), 0
        self.confine(build_mixture(problem.density.layout, [], np.empty(0), rng), 0)

    @property
    def steps(self) -> Floats:
        """A bold step and a careful one."""
        return self._steps / self.tuning.step_divisor

    @property
    def gradients_a_move(self) -> float:
        return 2 + 0.65 * self._leapfrogs(self.steps)

    def _leapfrogs(self, steps: Floats) -> int:
        return int(np.clip(_DURATION * self.tuning.length_factor / steps.mean(), 2, self._most_leapfrogs))

    def confine(self, mixture: Mixture, cell: int) -> None:
        """Refuse moves that leave this cell of the mixture."""
        self._cell = mixture, cell

    def twin(self, start: Floats, rng: np.random.Generator) -> "Walker":
        """Another chain, tuned alike."""
        other = copy.copy(self)
        other._target, other._steps = self._problem.density.target(self.stiffness), self._steps.copy()
        other.state, other._rng, other.gradients = start.copy(), rng, 0
        return other

    def split(self, count: int, rng: np.random.Generator) -> list[tuple["Walker", Stretch]]:
        """A twin for each part of the last stretch, which stands at its end and knows that part alone."""
        twins = []
        for part in np.array_split(np.arange(len(self._last[0].positions)), count):
            whole, gradients = self._last
            stretch = Stretch(whole.positions[part], {name: values[part] for name, values in whole.statistics.items()})
            twin = self.twin(stretch.positions[-1], rng.spawn(1)[0])
            twin._last = stretch, gradients[part]
            twins.append((twin, stretch))
        return twins

    def warm_up(self, on_progress: OnProgress, power: float = 1.0) -> None:
        """`power` is that of the likelihood."""
        longer = 1 if isinstance(self.metric, DenseMetric) else (1 + moves_a_draw(self._problem)) // 2
        for moves, most in _WINDOWS:
            positions, gradients, _ = self._walk(longer * moves, self._steps, most, 30 / moves, on_progress, power)
            self._rescale(positions[moves // 3 :], gradients[moves // 3 :])
        for moves in (30, 80):
            self._walk(longer * moves, self._steps, _MOST_LEAPFROGS, 8 / moves, on_progress, power)

    def draw(self, moves: int, on_progress: OnProgress) -> Stretch:
        """`on_progress` is told the share done."""
        positions, gradients, values = self._walk(moves, self.steps, _MOST_LEAPFROGS, 0.0, on_progress)
        statistics = dict(zip(STATISTICS, values.T, strict=True))
        counts = {name: statistics[name].astype(int) for name in ("divergences", "n_steps")}
        self._last = Stretch(positions, statistics | counts | {"diverging": statistics["diverging"] > 0}), gradients
        return self._last[0]

    def retune(self, tuning: Tuning) -> None:
        """Learn from the last stretch. Curvature drifts, so that knows better than the end of warm-up."""
        stretch, gradients = self._last
        self._rescale(stretch.positions, gradients)
        if self.tuning.step_divisor == 1:
            self._steps *= np.exp(1.5 * (stretch.statistics["acceptance_rate"].mean() - _USUAL_ACCEPTANCE))
        self.tuning = tuning

    def _walk(
        self, moves: int, steps: Floats, most: int, rate: float, on_progress: OnProgress, power: float = 1.0
    ) -> tuple[Floats, ...]:
        """With a learning rate, `steps` is tuned in place."""
        leapfrogs = np.array([min(most, self._leapfrogs(steps))])
        rungs = Rungs(
            np.array([power]), steps[None], leapfrogs, *self.metric.arrays, np.empty(0), np.empty(0), np.empty((0, 0))
        )
        piece, pieces = max(1, int(30 * WORK_PER_DRAW / (leapfrogs[0] * self._problem.density.gradient_work))), []
        for done in range(0, moves, piece):
            on_progress(done / moves)
            work = partial(
                walk, self._target, rungs, *self._cell, self.state, min(piece, moves - done), self._rng, rate
            )
            pieces.append(self._journal.piece(work, self._rng, self.state, steps))
        positions, gradients, values = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
        self.gradients += moves + int(values[:, STATISTICS.index("n_steps")].sum())
        return positions, gradients, values

    def _rescale(self, positions: Floats, gradients: Floats) -> None:
        before, self.metric = self.metric, self.metric.refitted(self._problem.density.layout, positions, gradients)
        self._steps *= before.force(gradients) / self.metric.force(gradients)
