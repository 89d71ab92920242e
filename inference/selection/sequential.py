"""The evidence as a story told row by row: log P(D) = Σ log P(yᵢ | y₁..yᵢ₋₁)."""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.approximations.laplace import marginalise
from hyperprior.inference.posterior.monte_carlo import Estimate
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.sampling.attempt import Budget, Task
from hyperprior.inference.sampling.convergence import ROUGH_RHAT
from hyperprior.inference.sampling.reference import estimate_log_evidence, sample_reference
from hyperprior.inference.sampling.search.rounds import search
from hyperprior.inference.workers import Workers
from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.models.kernels.spectrum import COUNT, EIGENVALUE, FIRST_TARGET, spectral_grid
from hyperprior.models.linear import Diagonalised
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats, Ints

_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)
_ROUGH_BUDGET = Budget(chains=2, draws=300, max_draws=1200)
_ROUGH_ERROR, _WORST_ERROR = 0.3, 2.0
_GRID_WORK = 1e8


@dataclass(frozen=True)
class Sequence:
    """The log evidence of the first `rows` rows, in the model's units. Its differences are the terms."""

    rows: Ints
    log_evidence: Floats
    se: Floats


def sequence(problem: Problem, order: Ints, whole: Estimate, probes: Probes, workers: Workers) -> Sequence:
    """A linear model with one α gets each row's term from a grid. Others get a few stretches, by tempering."""
    rows = len(order)
    if problem.density.diagonalised:
        grids = [_grid(prior, count) for prior, count in zip(problem.priors, problem.counts, strict=True)]
        cost = len(grids[0]) * sum(map(len, grids[1:])) * min(rows, problem.network.n_weights)
        ends = np.unique(np.ceil(np.linspace(0, rows, 1 + int(np.clip(_GRID_WORK / cost, 6, rows)))[1:]).astype(int))
        values = [_linear_log_evidence(problem.on_rows(order[:end]), grids) for end in ends]
        return Sequence(ends, np.array(values), np.zeros(len(ends)))

    def of_first(end: int) -> Estimate | None:
        workers.progress(f"Estimating the evidence of the first {end} rows", None)
        part, own = problem.on_rows(order[:end]), workers.alone()
        reference = sample_reference(
            Task(part, search(part, 4, own, _ROUGH_BUDGET.search_effort), probes, _ROUGH_BUDGET, own)
        )
        found = estimate_log_evidence(reference, _ROUGH_ERROR)
        sound = not found.doubts and found.se <= _WORST_ERROR and reference.kept.convergence.r_hat < ROUGH_RHAT
        return Estimate(found.value, found.se) if sound else None

    ends = np.unique([end for share in _SHARES if 2 <= (end := round(share * rows)) < rows]).astype(int)
    # A short run may not settle, above all with few rows for the weights. That stretch then joins the next.
    found = {end: each for end, each in zip(ends, workers.map(of_first, ends), strict=True) if each}
    values, errors = np.array([(each.value, each.se) for each in (*found.values(), whole)]).T
    return Sequence(np.array([*found, rows]), values, errors)


def _grid(prior: Hyperprior, count: float) -> Floats:
    """Points in log h, closer than the narrowest that its posterior can be."""
    if prior.fixed:
        return np.log([prior.lower])
    low, high = np.log([max(prior.lower, 1e-30), min(prior.upper, prior.quantile(1 - 1e-14) * 1e4)])
    return np.linspace(low, high, 2 + int((high - low) / np.sqrt(1 / max(100, count / 2 + prior.shape))))


def _linear_log_evidence(problem: Problem, grids: list[Floats]) -> float:
    """Given α the targets are independent, so each β is integrated out alone, and α last."""
    spectrum = Diagonalised.of(problem.x, problem.y).spectrum

    def integrated(values: Floats, j: int) -> Floats:
        prior = problem.priors[j]
        return values[..., 0] if prior.fixed else marginalise(values + prior.log_density(grids[j]), grids[j])

    given_alpha = np.zeros(len(grids[0]))
    for target, grid in enumerate(grids[1:]):
        own = spectrum[[EIGENVALUE, COUNT, FIRST_TARGET + target]]
        given_alpha += integrated(spectral_grid(own, np.exp(grids[0]), np.exp(grid)), 1 + target)
    return float(integrated(given_alpha, 0))
