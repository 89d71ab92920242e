"""Plain chains, from the most different good fits. They suffice wherever they move between all of those."""

from hyperprior.inference.posterior.ensemble import Ensemble
from hyperprior.inference.sampling.attempt import Attempt, Task
from hyperprior.inference.sampling.chains import Chains, choose_stiffness, most_different, start_near
from hyperprior.inference.sampling.convergence import assess
from hyperprior.inference.sampling.modes import Modes
from hyperprior.inference.sampling.policy import Look, RunOn, Sampler
from hyperprior.inference.sampling.walker import Tuning

_SLOW = 0.01  # With a smaller ESS for each move than this, trajectories are too short.


class PlainSampler:
    def __init__(self, task: Task) -> None:
        problem, starts = task.problem, []
        for index, fit in enumerate(most_different(problem, task.fits, task.budget.chains)):
            stiffness = choose_stiffness(problem, fit)
            starts.append((stiffness, start_near(problem, fit, stiffness, task.workers.rng("start", index))))
        self._task, self._tuning = task, Tuning()
        self._chains = (task.other_chains or Chains)(problem, starts, task.workers)
        self._modes = Modes.among(problem, task.fits)
        self._chains.extend(task.budget.draws)

    def run_on(self, step: RunOn) -> None:
        chains = self._chains
        length = min(int(step.growth * chains.kept), self._task.budget.max_draws - chains.spent)
        if step.retune:
            self._tuning = self._tuning.changed(step.longer, step.smaller_steps)
            chains.retune(self._tuning)
        chains.extend(length)

    def attempt(self) -> Attempt:
        task = self._task
        task.workers.progress("Checking convergence", None)
        draws = self._chains.draws(task.budget.kept)
        modes = self._modes.apart_from(draws)
        draws = modes.label(draws)
        convergence, visited = assess(draws, task.probes), modes.all_visited(draws)
        look = Look(
            Sampler.CHAINS,
            convergence.certified,
            self._chains.spent / task.budget.max_draws,
            convergence.r_hat,
            convergence.shortfall,
            visited,
            convergence.chains_differ,
            convergence.ess_bulk < _SLOW * draws.statistics["transitions"].sum(),
            convergence.divergences_matter,
            self._tuning.step_divisor,
        )
        if not visited:
            convergence = convergence.with_reason("The net can fit these data in ways that the chains do not visit.")
        ensemble = Ensemble.of(draws, visited and convergence.exact)
        return Attempt(look, draws, convergence, modes.fits, ensemble, self._chains.spent)
