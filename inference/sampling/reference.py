"""The reference: draws from the true posterior, sampled on until they are certified or the budget is spent."""

from dataclasses import dataclass, replace

import numpy as np

from hyperprior.inference.approximations.evidence import EvidenceFit, fit_from
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.monte_carlo import posterior_mean
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.sampling.chains import Chains, choose_stiffness, collect, most_different, start_near
from hyperprior.inference.sampling.convergence import Convergence, assess
from hyperprior.inference.sampling.modes import Modes, contenders
from hyperprior.inference.sampling.search.multistart import all_noise
from hyperprior.inference.sampling.tempering.replicates import MOST_ERROR, LogEvidence, Tempering
from hyperprior.inference.sampling.walker import WORK_PER_DRAW, moves_a_draw
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem

_SLOW = 0.01  # With a smaller ESS for each move than this, trajectories are lengthened.
_MOST_CARE = 8
_MOST_TEMPERED_GAMMA = 120  # With more well-determined weights, no ladder that the budget affords is ever crossed.
_KEPT_PER_CHAIN = 2000
_FAR_FROM_MIXED = 1.1  # An R-hat above this says that the draws so far are still warm-up.
_WANTED_ERROR, _FAIR_ERROR = 0.035, 0.1  # Of the log evidence: aimed at, and settled for if that is costly.


@dataclass(frozen=True)
class Budget:
    """Draws are for each chain, after warm-up."""

    chains: int
    draws: int
    max_draws: int

    @property
    def kept(self) -> int:
        return max(_KEPT_PER_CHAIN, self.draws)

    def share_spent(self, tempering: Tempering) -> float:
        return tempering.work / (WORK_PER_DRAW * self.max_draws)


@dataclass(frozen=True)
class Reference:
    draws: Draws
    convergence: Convergence
    modes: Modes
    fits: list[EvidenceFit]  # Every fit that may hold mass.
    sampler: str  # "hmc", "tempering" or "saved"
    spent: int  # Draws for each chain, discarded ones included.
    tempering: Tempering | None = None

    def with_reason(self, reason: str) -> "Reference":
        return replace(self, convergence=replace(self.convergence, reasons=[*self.convergence.reasons, reason]))


def sample_reference(
    problem: Problem, fits: list[EvidenceFit], probes: Probes, budget: Budget, workers: Workers
) -> Reference:
    """Start chains at the most different good fits and double the run, or temper if they cannot weigh the modes."""
    problem.require_proper()
    fits = _with_all_noise(problem, fits, workers)
    found = Modes.among(problem, fits)
    starts = []
    for index, fit in enumerate(most_different(problem, fits, budget.chains)):
        stiffness = choose_stiffness(problem, fit)
        starts.append((stiffness, start_near(problem, fit, stiffness, workers.rng("start", index))))

    chains, reach, care, length = Chains(problem, starts, workers), 1.0, 1.0, budget.draws
    while True:
        chains.extend(length, reach, care)
        workers.progress("Checking convergence", None)
        draws = chains.draws(budget.kept)
        modes = found.apart_from(draws)
        draws = modes.label(draws)
        convergence = assess(draws, probes)
        reference = Reference(draws, convergence, modes, fits, "hmc", chains.spent)
        length = min(chains.spent, budget.max_draws - chains.spent)

        unweighed = not modes.all_visited(draws)
        overdue = 4 * chains.spent >= budget.max_draws
        stuck = overdue and convergence.chains_differ
        # Among many local optima a chain may only need time to leave its own, and tempering is dear.
        if stuck or (unweighed and (not modes.rugged or convergence.certified or length <= 0)):
            reference = replace(reference, draws=found.label(draws), modes=found) if stuck else reference
            return _temper(reference, probes, budget, workers)
        # Where moves are too dear to lengthen, four times the draws will not bring R-hat from there to 1.01.
        hopeless = overdue and convergence.r_hat > _FAR_FROM_MIXED and moves_a_draw(problem) == 1
        if convergence.certified or hopeless or length <= 0:
            return reference
        if convergence.ess_bulk < _SLOW * draws.statistics["transitions"].sum():
            reach *= 2
        smaller_steps = convergence.divergences_matter and care < _MOST_CARE
        care *= 2 if smaller_steps else 1
        if (smaller_steps or convergence.r_hat > _FAR_FROM_MIXED) and length >= budget.draws:
            chains.discard()


def _temper(plain: Reference, probes: Probes, budget: Budget, workers: Workers) -> Reference:
    """Draws from chains that really move between modes, so nothing is pooled or resampled."""
    if plain.fits[0].gamma.sum() > _MOST_TEMPERED_GAMMA:
        return plain.with_reason(
            "The net can fit these data in several ways, and has too many well-determined weights for tempering to "
            "weigh them."
        )
    tempering = Tempering(plain.draws, plain.fits, plain.modes, workers, for_draws=True)
    affordable = 0.1 * WORK_PER_DRAW * budget.max_draws / tempering.work_a_scan
    scans = int(np.clip(affordable, 64, 1.25 * budget.draws))
    while True:
        tempering.extend("Weighing the modes by tempering", scans)
        draws = plain.modes.label(collect(plain.draws.problem, tempering.chains(), budget.kept, workers))
        convergence = assess(draws, probes, draws.statistics["mode"])
        convergence = replace(convergence, reasons=convergence.reasons + tempering.flow_complaint())
        spent, scans = budget.share_spent(tempering), tempering.scans // 2
        hopeless = spent > 0.2 and convergence.r_hat > 1.5
        if convergence.certified or hopeless or 1.5 * spent > 1:
            break
    if convergence.r_hat < _FAR_FROM_MIXED:
        return Reference(draws, convergence, plain.modes, plain.fits, "tempering", tempering.scans, tempering)
    return replace(plain, tempering=tempering).with_reason(
        "The net can fit these data in several ways, and tempering could not weigh them within its budget "
        f"(R-hat {convergence.r_hat:.2f} after {tempering.scans:,} scans)."
    )


def resume_reference(draws: Draws, fits: list[EvidenceFit], probes: Probes, workers: Workers) -> Reference:
    """Saved draws, with what `estimate_log_evidence` needs to know of them."""
    fits = _with_all_noise(draws.problem, fits, workers)
    modes = Modes.among(draws.problem, fits).apart_from(draws)
    return Reference(modes.label(draws), assess(draws, probes), modes, fits, "saved", 0)


def _with_all_noise(problem: Problem, fits: list[EvidenceFit], workers: Workers) -> list[EvidenceFit]:
    return contenders([*fits, fit_from(problem, all_noise(problem), workers)])


def estimate_log_evidence(
    reference: Reference, budget: Budget, workers: Workers, wanted_error: float = _WANTED_ERROR
) -> LogEvidence:
    """Temper until the error of log P(D) is small, or cannot become so within the budget."""
    tempering = reference.tempering
    if tempering is None:
        tempering = Tempering(reference.draws, reference.fits, reference.modes, workers, for_draws=False)
    while True:
        if tempering.scans:
            evidence, spent = tempering.log_evidence(), budget.share_spent(tempering)
            allowed = max(wanted_error, _FAIR_ERROR) if spent > 0.15 else wanted_error
            enough = evidence.se <= allowed and not tempering.flow_complaint()
            hopeless = spent > 0.25 and evidence.se * np.sqrt(spent) > 3 * MOST_ERROR
            if enough or hopeless or spent > 0.85:
                break
        tempering.extend("Estimating the log evidence")
    if evidence.certified and reference.convergence.certified and reference.sampler != "tempering":
        # Tempering has sampled the posterior a second way, so the two can check each other.
        other = collect(reference.draws.problem, tempering.chains(), budget.kept, workers)
        if name := _disagreement(reference.draws, other):
            reason = f"The plain chains and tempering disagree about the posterior mean of log {name}."
            return replace(evidence, reasons=[reason], contradicts_draws=True)
    return evidence


def _disagreement(draws: Draws, other: Draws) -> str | None:
    for j in draws.problem.free:
        ours, theirs = np.log(draws.precisions[..., j]), np.log(other.precisions[..., j])
        one, two = posterior_mean(ours), posterior_mean(theirs)
        if abs(one.value - two.value) > max(5 * np.hypot(one.se, two.se), 0.2 * ours.std()):
            return draws.problem.precision_names[j]
    return None
