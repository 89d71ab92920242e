"""One chain of Hamiltonian moves, and how it tunes itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperprior.inference.sampling.kernels.hamiltonian import STATISTICS, Rungs, walk
from hyperprior.inference.sampling.metric import Metric
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

WORK_PER_DRAW = 1e8  # The most that a draw may cost, in the multiply-adds of `Problem.gradient_work`.
_FEWEST_LEAPS, _MOST_LEAPS = 48, 2048  # What that limit is held between.
_MOST_MOVES, _USUAL_LEAPS = 4, 100
_DURATION = 4.0  # Of the longest trajectory, in scaled units. By trial: the ESS a gradient is flat from 2 to 8.
_WINDOWS = ((25, 8), (40, 16), (60, 32), (125, _MOST_LEAPS))  # Of warm-up: moves, and the most leaps in each.
_USUAL_ACCEPTANCE = 0.82  # Of the bold, careful and tiny steps together.
_RETRY = 0.5


@dataclass(frozen=True)
class Stretch:
    positions: Floats
    statistics: dict[str, Any]


def _leaps_a_draw(problem: Problem) -> int:
    return int(min(WORK_PER_DRAW / problem.gradient_work, _MOST_LEAPS))


def moves_a_draw(problem: Problem) -> int:
    """Several short moves forget more than one long one, since each draws a new energy."""
    return int(np.clip(_leaps_a_draw(problem) // _USUAL_LEAPS, 1, _MOST_MOVES))


class Walker:
    """Scales and steps change between stretches and never within one, so every stretch is an exact chain."""

    def __init__(self, problem: Problem, stiffness: Floats, start: Floats, rng: np.random.Generator) -> None:
        self._problem, self._target, self._state, self._rng = problem, problem.target(stiffness), start.copy(), rng
        self._metric, self._steps = Metric.identity(problem.network, len(start)), np.array([1e-2, 5e-3])
        self._most_leaps = max(_FEWEST_LEAPS, _leaps_a_draw(problem) // moves_a_draw(problem))

    def draw(self, count: int, reach: float, care: float, on_progress: Callable[[float], None]) -> Stretch:
        """`reach` lengthens the trajectories and `care` divides the steps. `on_progress` is told the share done."""
        if self._metric.departures is None:
            self._warm_up(lambda _: on_progress(0))
        positions, gradients, values = self._walk(count, self._steps / care, reach, _MOST_LEAPS, 0.0, on_progress)
        statistics = dict(zip(STATISTICS, values.T, strict=True))
        self._rescale(positions, gradients)
        if care == 1:  # Curvature drifts, so a whole stretch knows better than the end of warm-up.
            self._steps *= np.exp(1.5 * (statistics["acceptance_rate"].mean() - _USUAL_ACCEPTANCE))
        return Stretch(positions, statistics | {"diverging": values[:, 0] > 0, "n_steps": values[:, 3].astype(int)})

    def _warm_up(self, on_progress: Callable[[float], None]) -> None:
        longer = (1 + moves_a_draw(self._problem)) // 2
        for moves, most in _WINDOWS:
            positions, gradients, _ = self._walk(longer * moves, self._steps, 1.0, most, 30 / moves, on_progress)
            self._rescale(positions[moves // 3 :], gradients[moves // 3 :])
        for moves in (30, 80):
            self._walk(longer * moves, self._steps, 1.0, _MOST_LEAPS, 8 / moves, on_progress)

    def _walk(
        self, moves: int, steps: Floats, reach: float, most: int, rate: float, on_progress: Callable[[float], None]
    ) -> tuple[Floats, ...]:
        """With a learning rate, `steps` is tuned in place."""
        leaps = np.clip([_DURATION * reach / steps.mean()], 2, min(most, self._most_leaps)).astype(np.int64)
        metric = self._metric.scales[None], self._metric.blocks.T.copy()
        rungs = Rungs(np.ones(1), steps[None], leaps, *metric, np.empty(0), np.empty(0), _RETRY)
        piece, pieces = max(1, int(30 * WORK_PER_DRAW / (leaps[0] * self._problem.gradient_work))), []
        for done in range(0, moves, piece):
            on_progress(done / moves)
            pieces.append(walk(self._target, rungs, self._state, min(piece, moves - done), self._rng, rate))
        return tuple(np.concatenate(parts) for parts in zip(*pieces, strict=True))

    def _rescale(self, positions: Floats, gradients: Floats) -> None:
        before, self._metric = self._metric, self._metric.refitted(self._problem.network, positions, gradients)
        self._steps *= before.force(gradients) / self._metric.force(gradients)
