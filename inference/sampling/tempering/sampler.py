"""Draws from tempered chains that really move between modes, so nothing is pooled or resampled."""

import numpy as np

from hyperprior.inference.posterior.ensemble import Ensemble
from hyperprior.inference.sampling.attempt import Attempt, Task
from hyperprior.inference.sampling.chains import collect
from hyperprior.inference.sampling.convergence import assess
from hyperprior.inference.sampling.modes import Modes
from hyperprior.inference.sampling.policy import Look, RunOn, Sampler
from hyperprior.inference.sampling.tempering.replicates import Tempering

_STAGE = "Weighing the modes by tempering"


class TemperedSampler:
    def __init__(self, task: Task, plain: Attempt) -> None:
        self._task, self._plain = task, plain
        # Chains that are stuck apart make a cloud that spans several modes, so it merges none of them.
        self._modes = Modes.among(task.problem, task.fits if plain.look.chains_differ else plain.modes)
        self.tempering = Tempering(plain.draws, task.fits, self._modes.fits, task.workers, for_draws=True)
        affordable = 0.1 * task.budget.work / self.tempering.work_a_scan
        self.tempering.extend(_STAGE, int(np.clip(affordable, 64, max(64, 1.25 * task.budget.draws))))

    def run_on(self, step: RunOn) -> None:
        self.tempering.extend(_STAGE, int(step.growth * self.tempering.scans))

    def attempt(self) -> Attempt:
        task, tempering = self._task, self.tempering
        draws = self._modes.label(collect(task.problem, tempering.chains(), task.budget.kept, task.workers))
        convergence, blocked = assess(draws, task.probes), tempering.flow_complaint()
        spent = tempering.work / task.budget.work
        look = Look(Sampler.TEMPERING, convergence.certified, spent, convergence.r_hat, weighed=not blocked)
        ensemble = Ensemble.of(draws, convergence.exact)
        if blocked:  # A sharp fit may have melted for good, and only the plain chains still know it.
            ensemble = Ensemble((draws, self._plain.draws), np.full(2, -np.inf), np.zeros(2), complete=False)
        return Attempt(look, draws, convergence.with_reason(*blocked), self._modes.fits, ensemble, tempering.scans)
