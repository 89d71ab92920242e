"""Alternate second-order steps in w with a rule that re-estimates h. Both approximations are such a rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrs

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.models.hyperpriors import LARGEST_PRECISION
from hyperprior.models.types import Floats

Rule = Callable[[Expansion, Floats], Floats]


@dataclass(frozen=True)
class Start:
    w: Floats
    h: Floats


@dataclass(frozen=True)
class Schedule:
    rounds: int
    steps: int  # In w, between updates of h.
    tolerance: float  # On the change in log h, and on the distance to the optimum in posterior sds.
    curvature: str


# Gauss-Newton steps are cheap and safe far from an optimum, but slow to finish when residuals are not small.
ROUGH = Schedule(rounds=50, steps=3, tolerance=1e-2, curvature="gauss-newton")
FINE = Schedule(rounds=300, steps=4, tolerance=1e-7, curvature="hessian")
_AT_A_KINK = 5e-3  # Where an optimum sits on one, γ jumps a little as rows cross it.
# A large net that drifts towards interpolation never settles, so rounds × rows × weights² is bounded too.
_MOST_WORK, _FEWEST_ROUNDS = 2e9, 30


@dataclass(frozen=True)
class Optimum:
    at: Expansion
    h: Floats
    converged: bool


def settle(at: Expansion, h: Floats, rule: Rule, schedule: Schedule, check: Callable[[], None]) -> Optimum:
    """Iterate to a fixed point. It ends on steps in w, so that w is at the optimum for the final h."""
    lower, upper = at.problem.bounds
    if at.problem.network.hidden and not at.problem.network.activation.smooth:
        schedule = replace(schedule, curvature="gauss-newton", tolerance=max(schedule.tolerance, _AT_A_KINK))
    damping, h = 0.0, np.clip(h, lower, upper)
    at, damping, _ = _descend(at, h, damping, schedule, 3 * schedule.steps)
    affordable = _MOST_WORK / (at.problem.n_values * len(at.w) ** 2)
    for _ in range(int(min(schedule.rounds, max(_FEWEST_ROUNDS, affordable)))):
        check()
        previous, h = h, np.clip(rule(at, h), lower, np.minimum(upper, LARGEST_PRECISION))
        at, damping, arrived = _descend(at, h, damping, schedule, schedule.steps)
        if arrived and np.abs(np.log(h / previous)).max() < schedule.tolerance:
            return Optimum(at, h, converged=True)
    return Optimum(_descend(at, h, damping, schedule, 10 * schedule.steps)[0], h, converged=False)


def _descend(at: Expansion, h: Floats, damping: float, schedule: Schedule, steps: int) -> tuple[Expansion, float, bool]:
    """Levenberg-Marquardt steps at fixed h. Returns the new point and damping, and whether it is the optimum."""
    weakest = h[: at.problem.n_groups].min()
    for _ in range(steps):
        descent, objective = at.descent(h), at.objective(h)
        for _ in range(60):
            try:
                factor = at.cholesky(h, schedule.curvature, damping)
            except np.linalg.LinAlgError:
                damping = max(4 * damping, 0.1 * weakest)
                continue
            step = dpotrs(factor, descent, lower=1)[0]
            gain = float(step @ descent)
            # Smaller gains than this are lost in the rounding of the objective.
            if gain < max(schedule.tolerance**2, 1e-11 * abs(objective), 1e-26 * h.max()):
                return at.moved(step), damping / 10, True
            trial = at.moved(step + _bend(at, h, factor, step))
            if trial.objective(h) < objective:
                at, damping = trial, damping / 4
                break
            damping = max(3 * damping, 0.1 * weakest)
    return at, damping, False


def _bend(at: Expansion, h: Floats, factor: Floats, step: Floats) -> Floats | float:
    """Geodesic acceleration, −½ M⁻¹ JᵀΛ f″(step, step), which lets a long step follow a curved valley."""
    if not (at.problem.network.hidden and at.problem.network.activation.smooth):
        return 0.0
    second = (at.moved(0.1 * step).f + at.moved(-0.1 * step).f - 2 * at.f) / 0.01
    correction = -0.5 * dpotrs(factor, at.pull_back_information(h, second), lower=1)[0]
    return correction if correction @ correction < step @ step else 0.0
