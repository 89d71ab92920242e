"""The reference: draws from the true posterior, sampled on until they are certified or the budget is spent."""

from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.monte_carlo import posterior_mean
from hyperprior.inference.sampling.attempt import Attempt, Task
from hyperprior.inference.sampling.chains import collect
from hyperprior.inference.sampling.convergence import FEWEST_DRAWS, hyperparameters
from hyperprior.inference.sampling.log_evidence import LogEvidence
from hyperprior.inference.sampling.modes import MANY_OPTIMA, masses
from hyperprior.inference.sampling.plain import PlainSampler
from hyperprior.inference.sampling.policy import Begin, RunOn, Sampler, Stop, Terrain, next_step
from hyperprior.inference.sampling.regions.sampler import RegionSampler, units_keep_their_roles
from hyperprior.inference.sampling.search.rounds import AS_GOOD, FEWEST_FINDS, SHARP, Search
from hyperprior.inference.sampling.tempering.replicates import WANTED_ERROR, Tempering
from hyperprior.inference.sampling.tempering.sampler import TemperedSampler
from hyperprior.inference.sampling.walker import moves_a_draw

_MOST_TEMPERED_GAMMA = 120  # With more well-determined weights, no ladder that the budget affords is ever crossed.
MOST_BRIDGED_WEIGHTS = 130

AnySampler = PlainSampler | RegionSampler | TemperedSampler
Tried = dict[Sampler, tuple[AnySampler, Attempt]]  # With the latest attempt of each, the running one last.


@dataclass(frozen=True)
class Reference:
    task: Task
    kept: Attempt
    tried: Tried
    search: Search  # The task's, with its finds counted by mass where that settles it.
    search_doubts: list[str]


@singledispatch
def terrain_of(task: Task) -> Terrain:
    problem, best = task.problem, task.fits[0]
    gamma = float(best.gamma.sum())
    return Terrain(
        rugged=task.search.rugged,
        sharp=-best.occam > SHARP,
        many_optima=gamma >= MANY_OPTIMA,
        bridgeable=0 < problem.density.n_sampled <= min(MOST_BRIDGED_WEIGHTS, problem.n_values),
        temperable=gamma <= _MOST_TEMPERED_GAMMA,
        dear=moves_a_draw(problem) == 1,
    )


def _follow_policy(task: Task, only: Sampler | None = None) -> tuple[Tried, Sampler]:
    """Do what it says until it says to stop, or to turn from the `only` sampler that is wanted. That one is kept."""
    terrain, tried = terrain_of(task), Tried()
    step = Begin(only) if only else next_step(terrain, [])
    while not isinstance(step, Stop):
        if isinstance(step, RunOn):
            sampler = next(reversed(tried.values()))[0]
            sampler.run_on(step)
        elif only and tried:
            return tried, only
        elif step.sampler in tried:
            tried[step.sampler] = tried.pop(step.sampler)
            step = next_step(terrain, [attempt.look for _, attempt in tried.values()])
            continue
        elif step.sampler is Sampler.TEMPERING:
            sampler = TemperedSampler(task, tried[Sampler.CHAINS][1])
        else:
            sampler = RegionSampler(task) if step.sampler is Sampler.REGIONS else PlainSampler(task)
        attempt = sampler.attempt()
        tried[attempt.look.sampler] = sampler, attempt
        step = next_step(terrain, [attempt.look for _, attempt in tried.values()])
    return tried, step.keep


def sample_reference(task: Task) -> Reference:
    task.problem.require_proper()
    tried, keep = _follow_policy(task, only=Sampler.CHAINS if task.other_chains else None)
    kept, search = tried[keep][1], task.search
    if not search.settled and keep is Sampler.REGIONS and kept.look.weighed:
        # The fit that Laplace's method ranks first may be a light one, which need not be found so often.
        shares = np.array([mass.value for mass in masses(kept.draws.statistics["mode"], len(kept.modes))])
        if (weighed := search.weighed(task.problem, kept.modes, shares)).settled:
            search = weighed
    doubts = _search_doubts(search, kept)
    failures = [
        f"{name} could not weigh the fits within its budget."
        for other, name in ((Sampler.TEMPERING, "Tempering"), (Sampler.REGIONS, "Bridge sampling"))
        if other in tried and other != keep and not kept.convergence.certified
    ]
    ensemble = replace(kept.ensemble, complete=kept.ensemble.complete and not doubts)
    kept = replace(kept, convergence=kept.convergence.with_reason(*doubts, *failures), ensemble=ensemble)
    return Reference(task, kept, tried, search, doubts)


def _search_doubts(search: Search, attempt: Attempt) -> list[str]:
    """Chains that share one search prove nothing about it."""
    remedy = "A larger --max-draws searches for longer."
    if search.rugged and max(fit.log_evidence for fit in attempt.modes) > search.fits[0].log_evidence + AS_GOOD:
        return [f"The chains found a better fit than any search did, so there may be more. {remedy}"]
    if search.settled:
        return []
    if not search.stalled:
        return [f"The searches were still finding better fits when their budget ran out. {remedy}"]
    if search.finds >= FEWEST_FINDS:
        return [f"Fits that only one search found hold {search.flukes:.0%} of the mass, so there may be more. {remedy}"]
    return [f"The best fit was found by {search.finds} of {len(search.ends)} searches; {FEWEST_FINDS} must. {remedy}"]


def estimate_log_evidence(reference: Reference, wanted_error: float = WANTED_ERROR) -> LogEvidence:
    """By bridges where the fit is sharp and its units keep their roles, and else along a tempering ladder."""
    task, kept, terrain, tried = reference.task, reference.kept, terrain_of(reference.task), dict(reference.tried)
    untried = kept.look.sampler is Sampler.CHAINS and Sampler.REGIONS not in tried
    if untried and terrain.sharp and terrain.bridgeable and units_keep_their_roles(task, kept.draws):
        tried |= _follow_policy(task, only=Sampler.REGIONS)[0]

    found, second, floor = None, None, -np.inf
    for sampler, attempt in tried.values():
        if isinstance(sampler, RegionSampler):
            bridged = sampler.log_evidence(attempt)
            floor = bridged.floor
            if bridged.certified or attempt.look.sampler == kept.look.sampler:
                found, second = bridged, attempt.draws
    if found is None:
        tempering = next((own.tempering for own, _ in tried.values() if isinstance(own, TemperedSampler)), None)
        tempering = tempering or Tempering(kept.draws, task.fits, kept.modes, task.workers, for_draws=False)
        found = tempering.estimate(task.budget.work, wanted_error)
        if found.value + 4 * found.se < floor:
            found = found.doubted("Tempering has missed mass that importance sampling finds.")
        if found.certified:
            second = collect(task.problem, tempering.chains(), task.budget.kept, task.workers)
    found = replace(found, floor=max(found.floor, floor))
    if not kept.convergence.certified and kept.draws.w.shape[1] < FEWEST_DRAWS:
        found = found.doubted("The chains that it starts from are too short.")
    if reference.search_doubts:
        found = found.doubted("The search has not settled, so a fit that holds more may exist.")
    # Where the posterior has been sampled a second way, the two check each other.
    if second and found.certified and kept.convergence.certified and (name := _disagreement(kept.draws, second)):
        reason = f"Two ways of sampling disagree about the posterior mean of {name}."
        return replace(found.doubted(reason), contradicts_draws=True)
    return found


def _disagreement(draws: Draws, other: Draws) -> str | None:
    theirs = hyperparameters(other.problem, other)
    for name, ours in hyperparameters(draws.problem, draws).items():
        one, two = posterior_mean(ours), posterior_mean(theirs[name])
        if abs(one.value - two.value) > max(5 * np.hypot(one.se, two.se), 0.2 * ours.std()):
            return name
    return None
