"""A rough forecast of a job's time and memory. The constants are fitted to the figures in `docs/speed.md`."""

from dataclasses import dataclass

from hyperprior.inference.sampling.attempt import Budget
from hyperprior.inference.sampling.search.rounds import WORK_A_RESTART
from hyperprior.inference.sampling.walker import WORK_PER_DRAW, moves_a_draw
from hyperprior.models.problem import Problem
from hyperprior.options import Options

_WORK_A_SECOND = 3e10  # On one core, in the multiply-adds of `Density.gradient_work`.
_CURVATURES, _LINEAR_CURVATURES, _WORK_A_START = 300, 10, 1e9  # To fit one start.
_GRADIENTS, _FEWEST_GRADIENTS, _LINEAR_GRADIENTS = 200, 48, 30  # In a draw.
_WARM_UP_DRAWS = 400
_SLOW_WEIGHTS, _SLOW_SHARE = 100, 0.5  # Nets with more weights tend to use this share of `max_draws`.
_TEMPERING = 3  # Its work over that of the chains, until its budget is spent.
_RUGGED_SHARE = 0.5
_STATISTICS = 10  # Numbers kept with each move.


@dataclass(frozen=True)
class Cost:
    core_seconds: float = 0.0  # Right to a factor of three or so.
    memory: float = 0.0  # In bytes. It errs low, since a job is refused by it.
    pieces: int = 1  # The most cores that the job can keep busy.

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.core_seconds + other.core_seconds, max(self.memory, other.memory), self.pieces + other.pieces)


def of_study(name: str) -> Cost:
    return Cost(1200, pieces=216) if name == "validity-map" else Cost()


def of_job(job: str, problem: Problem, options: Options) -> Cost:
    """`job` is "fit", "sample", "check" or "calibrate"."""
    weights = problem.network.n_weights
    starts = options.restarts if problem.network.hidden else 1
    work, numbers = starts * _fitting(problem), starts * weights**2
    # Only a rugged posterior spends all of the search's budget.
    effort = 1 if job == "fit" else Budget(options.chains, options.draws, options.max_draws).search_effort
    work += (
        _RUGGED_SHARE * WORK_A_RESTART * options.restarts * effort * bool(problem.network.hidden) * (job != "calibrate")
    )
    if job == "fit":
        return Cost(work / _WORK_A_SECOND, 8 * numbers, starts)
    sampling = _sampling(problem, options)
    work += sampling
    numbers += options.chains * options.draws * (moves_a_draw(problem) * (weights + _STATISTICS) + weights)
    if job == "calibrate":
        return Cost(options.simulations * work / _WORK_A_SECOND, 8 * numbers, options.simulations)
    if job == "check" and options.log_evidence:
        work += min(_TEMPERING * sampling, WORK_PER_DRAW * options.max_draws)
    return Cost(work / _WORK_A_SECOND, 8 * numbers, options.chains)


def _fitting(problem: Problem) -> float:
    weights = problem.network.n_weights
    curvature = problem.n_values * weights**2 + weights**3
    return _WORK_A_START + _CURVATURES * curvature if problem.network.hidden else _LINEAR_CURVATURES * curvature


def _sampling(problem: Problem, options: Options) -> float:
    gradient, draws = problem.density.gradient_work, float(options.draws)
    if problem.network.hidden:
        draw = max(_FEWEST_GRADIENTS * gradient, min(_GRADIENTS * gradient, WORK_PER_DRAW))
        if problem.network.n_weights > _SLOW_WEIGHTS:
            draws = max(draws, _SLOW_SHARE * options.max_draws)
    else:
        draw = _LINEAR_GRADIENTS * gradient
    return options.chains * (_WARM_UP_DRAWS + draws) * draw
