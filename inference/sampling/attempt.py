"""What the samplers share: the job that each is given, and what it has to show after a stretch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hyperprior.inference.approximations.evidence import EvidenceFit, fit_from
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.ensemble import Ensemble
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.sampling.convergence import Convergence
from hyperprior.inference.sampling.modes import contenders
from hyperprior.inference.sampling.policy import Look
from hyperprior.inference.sampling.search.multistart import all_noise
from hyperprior.inference.sampling.search.rounds import Search
from hyperprior.inference.sampling.walker import WORK_PER_DRAW
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem

_KEPT_PER_CHAIN = 2000
_USUAL_MAX_DRAWS, _USUAL_EFFORT = 16_000, 1.5


@dataclass(frozen=True)
class Budget:
    """Draws are for each chain, after warm-up."""

    chains: int
    draws: int
    max_draws: int

    @property
    def kept(self) -> int:
        return max(_KEPT_PER_CHAIN, self.draws)

    @property
    def work(self) -> float:
        """What tempering, or the weighing of regions, may take."""
        return WORK_PER_DRAW * self.max_draws

    @property
    def search_effort(self) -> float:
        share = self.max_draws / _USUAL_MAX_DRAWS
        return _USUAL_EFFORT * max(share, share**0.5)


@dataclass(frozen=True, eq=False)
class Task:
    problem: Problem
    search: Search
    probes: Probes
    budget: Budget
    workers: Workers
    # Makes chains in place of `Chains`. Those are then the only sampler.
    other_chains: Callable[..., Any] | None = field(default=None, kw_only=True)

    @cached_property
    def fits(self) -> list[EvidenceFit]:
        """Every fit that may hold mass, best first. The one that calls the data noise is always tried."""
        return contenders([*self.search.fits, fit_from(self.problem, all_noise(self.problem), self.workers)])


@dataclass(frozen=True)
class Attempt:
    look: Look
    draws: Draws  # Labelled by mode.
    convergence: Convergence
    modes: list[EvidenceFit]
    ensemble: Ensemble
    draws_spent: int  # For each chain, discarded ones included.
