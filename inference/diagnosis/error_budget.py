"""The error budget: walk from the truth to a Gaussian approximation, and measure each step.

hierarchical posterior → h fixed at the true peak → h fixed at the method's value → its linearised Gaussian
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hyperprior.inference.diagnosis.conditions import density_ratio, effective_draws
from hyperprior.inference.diagnosis.verdicts import Judge
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.monte_carlo import Estimate
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.sampling.chains import short_run
from hyperprior.inference.sampling.convergence import ROUGH_RHAT, assess
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats

STEPS = ("fixing", "misestimating", "gaussian")
_QUESTIONS = ("predictions", "error_bars", "extrapolation")
_LEAST_ESS = 400

Step = dict[str, Estimate] | None  # By question. None where a stage's draws did not converge.


def true_peak(draws: Draws) -> Floats:
    """The mode of p(log h | D), by EM: h ← (count + 2a)/(E[squares | h, D] + 2b), the mean taken by reweighting.

    It starts in the heaviest mode, and stops early rather than leave the region that the draws cover.
    """
    problem, labels = draws.problem, draws.statistics["mode"]
    shape, rate = np.array([(prior.shape, prior.rate) for prior in problem.priors]).T
    h = np.median(draws.precisions[labels == np.bincount(labels.ravel()).argmax()], axis=0)
    for _ in range(200):
        squares = (density_ratio(draws, h)[..., None] * draws.squares).mean((0, 1))
        new = np.clip((problem.counts + 2 * shape) / (squares + 2 * rate), *problem.bounds)
        if (density_ratio(draws, new) ** 2).mean() > 50 or np.abs(np.log(new / h)).max() < 1e-5:
            break
        h = new
    return h


def at_fixed_precisions(draws: Draws, h: Floats, probes: Probes, name: str, workers: Workers) -> Draws | None:
    """Draws from p(w | h, D): the reference's own, reweighted, or short new chains if too few of those carry it."""
    problem, ratio, rng = draws.problem.at(h), density_ratio(draws, h), workers.rng(name)
    if effective_draws(ratio) >= _LEAST_ESS:
        kept = draws.resampled(ratio, rng)
        return Draws(problem, kept.w, np.broadcast_to(h, kept.precisions.shape), {})
    fixed = short_run(problem, draws, np.zeros(problem.n_groups), name, workers, ratio)
    return fixed if assess(fixed, probes).r_hat < ROUGH_RHAT else None


@dataclass(frozen=True)
class ErrorBudget:
    true_peak: Floats
    steps: dict[str, dict[str, Step]]  # By method, then by step.


def error_budget(
    judge: Judge, draws: Draws, gaussians: Mapping[str, Gaussian], probes: Probes, workers: Workers
) -> ErrorBudget:
    """Each step is measured as a verdict is, with the stage before it for the truth. Steps need not add up."""

    def stage(h: Floats, name: str) -> tuple[Draws | None, Judge | None]:
        found = at_fixed_precisions(draws, h, probes, f"Error budget: sampling at {name}", workers)
        return found, Judge(found, None, probes, workers) if found else None

    def step(before: Judge | None, after: Approximation | None) -> Step:
        if before is None or after is None:
            return None
        return {q: Estimate(m.value, m.se) for q, m in before.measure(after).items() if q in _QUESTIONS}

    peak = true_peak(draws)
    at_peak, peak_judge = stage(peak, "the true peak")
    fixing, steps = step(judge, at_peak), {}
    for name, gaussian in gaussians.items():
        at_own, own_judge = stage(gaussian.h, f"the α and β of {name}")
        steps[name] = dict(zip(STEPS, (fixing, step(peak_judge, at_own), step(own_judge, gaussian)), strict=True))
    return ErrorBudget(peak, steps)
