"""Draws pooled from regions by their bridged masses, and the log evidence as the sum of those."""

import numpy as np
from scipy.special import logsumexp, softmax

from hyperprior.inference.approximations.evidence import EvidenceFit, different_optima, fit_from
from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.ensemble import Ensemble, pool
from hyperprior.inference.posterior.monte_carlo import BATCHES
from hyperprior.inference.sampling.attempt import Attempt, Task
from hyperprior.inference.sampling.chains import choose_stiffness, collect
from hyperprior.inference.sampling.convergence import assess, chains_apart
from hyperprior.inference.sampling.log_evidence import LogEvidence
from hyperprior.inference.sampling.policy import Look, RunOn, Sampler
from hyperprior.inference.sampling.proposals import build_mixture, laplace_component
from hyperprior.inference.sampling.regions.bridge import Cell, bridge
from hyperprior.inference.sampling.regions.partition import fitted
from hyperprior.inference.sampling.regions.survey import ANNEALING, UNSEEN, Survey

_MOST_SCOUTS = 24
_LAPLACE_SLACK = 3.0  # Nats by which an unexplored fit may beat its Laplace evidence, beyond what the best one did.
_MOST_MISSING = float(np.log(0.02))
_WANTED_ERROR = 0.09
_SLOW = 0.02  # With a smaller ESS for each move than this, trajectories are too short.
_SHARE_OF_WORK, _GRADIENTS_A_DRAW = 0.55, 1100  # The budget is the lesser of these.
_JUDGED_PER_CHAIN = 400
_SOME_OVERLAP = 3


class RegionSampler:
    def __init__(self, task: Task) -> None:
        self._task, self._optima = task, different_optima(task.problem, task.fits)
        self._survey = Survey(task.problem, self._optima[:_MOST_SCOUTS], task.budget.chains, task.workers)
        self._survey.divide()
        self._kept, self._last = task.budget.draws, False
        self._survey.extend(self._kept)

    def run_on(self, step: RunOn) -> None:
        survey, moves = self._survey, step.growth * self._kept
        dearer = 1 if survey.total.resolved else 1 + ANNEALING
        if step.retune:
            survey.divide(step.longer)
            self._kept = 0
        affordable = (self._budget - survey.work) / (dearer * survey.work_a_move)
        # Where nothing could follow a stretch, it takes all that is left.
        self._last = affordable < (2 if step.retune else 1) * moves
        moves = max(affordable if self._last else moves, self._task.budget.draws / 2)
        self._kept += int(moves)
        survey.extend(int(moves), anneal=True)

    @property
    def _budget(self) -> float:
        budget, problem = self._task.budget, self._task.problem
        return min(_SHARE_OF_WORK * budget.work, _GRADIENTS_A_DRAW * budget.max_draws * problem.density.gradient_work)

    def attempt(self) -> Attempt:
        task, regions = self._task, self._survey.regions
        task.workers.progress("Checking convergence", None)
        values, errors = np.array([(region.mass.value, region.mass.error) for region in regions]).T
        shares = softmax(values)
        parts = [
            collect(task.problem, region.chains, max(_JUDGED_PER_CHAIN, int(task.budget.kept * share)), task.workers)
            for region, share in zip(regions, shares / shares.max(), strict=True)
        ]
        draws = pool(parts, values, errors, task.budget.kept, task.workers.rng("pooling"))
        convergence = assess(draws, task.probes, list(zip(shares, parts, strict=True)))
        whole = self._survey.total
        look = Look(
            Sampler.REGIONS,
            convergence.certified and whole.se <= _WANTED_ERROR,
            max(self._last, self._survey.work / self._budget, self._survey.moves / (16 * task.budget.max_draws)),
            convergence.r_hat,
            max(convergence.shortfall, (whole.se / _WANTED_ERROR) ** 2),
            whole.resolved,
            chains_apart(parts) > 1,
            convergence.ess_bulk < _SLOW * task.budget.chains * self._kept,
            convergence.divergences_matter,
        )
        low, high = np.array([region.mass.interval for region in regions]).T
        # Chains that have not mixed have seen only part of their region.
        high = high + (0 if convergence.r_hat < 1.05 else UNSEEN)
        thinned = tuple(part.thinned(_JUDGED_PER_CHAIN) for part in parts)
        ensemble = Ensemble(thinned, low, high, convergence.exact and not self._omissions())
        convergence = convergence.with_reason(*self._doubts())
        return Attempt(look, draws, convergence, task.workers.map(self._fit_in, parts), ensemble, self._survey.moves)

    def _fit_in(self, draws: Draws) -> EvidenceFit:
        highest = np.unravel_index(draws.statistics["lp"].argmax(), draws.w.shape[:2])
        return fit_from(draws.problem, Start(draws.w[highest], draws.precisions[highest]), self._task.workers)

    def _omissions(self) -> list[str]:
        whole = self._survey.total
        gain = max(whole.value - self._optima[0].log_evidence, 0) + _LAPLACE_SLACK
        unexplored = [fit.log_evidence + gain for fit in self._optima[_MOST_SCOUTS:]]
        if logsumexp([self._survey.left_out, *unexplored]) < whole.value + _MOST_MISSING:
            return []
        return ["The net can fit these data in more ways than could be weighed."]

    def _doubts(self) -> list[str]:
        resolved = self._survey.total.resolved
        rough = "The regions' weights are known only roughly: their shapes are too far from any Gaussian to bridge."
        return [rough] * (not resolved) + self._omissions()

    def log_evidence(self, attempt: Attempt) -> LogEvidence:
        whole, doubts = self._survey.total, self._doubts()
        if attempt.convergence.r_hat > 1.02 or not attempt.convergence.exact:
            doubts.append("The chains have not explored their regions, which may hold more than was seen.")
        return LogEvidence(whole.value, whole.se, BATCHES - 1, whole.low, tuple(doubts))


def units_keep_their_roles(task: Task, draws: Draws) -> bool:
    """Whether one distribution, fitted to the first half of each chain, overlaps the second half at all."""
    problem, rng, few = task.problem, task.workers.rng("roles"), draws.thinned(500)
    stiffness = choose_stiffness(problem, task.fits[0])
    positions = np.array(
        [
            [problem.density.position(w, h, stiffness, rng) for w, h in zip(*chain, strict=True)]
            for chain in zip(few.w, few.precisions, strict=True)
        ]
    )
    first, second = (np.concatenate(half) for half in np.array_split(positions, 2, axis=1))
    component = fitted(problem.density.layout, laplace_component(problem, task.fits[0], stiffness), first, rng)
    mixture = build_mixture(problem.density.layout, [component], np.ones(1), rng)
    return bridge(Cell(problem, stiffness, mixture, 0, second), rng).overlap > _SOME_OVERLAP
