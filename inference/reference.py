"""The reference: draws from the true posterior, sampled on until they are certified or the budget is spent."""

from dataclasses import dataclass, replace

from hyperprior.inference.chains import Chain, choose_stiffness, collect, most_different, start_near
from hyperprior.inference.convergence import Convergence, assess
from hyperprior.inference.draws import Draws
from hyperprior.inference.evidence import EvidenceFit, fit_from
from hyperprior.inference.modes import Modes, contenders
from hyperprior.inference.nuts import run_nuts
from hyperprior.inference.probes import Probes
from hyperprior.inference.search import all_noise
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem

_TARGET_ACCEPT = (0.9, 0.96, 0.99, 0.997)
_TUNE = 400
_KEPT_PER_CHAIN = 2000
_STILL_WARMING_UP = 1.1  # Above this R-hat the draws so far count as warm-up.


@dataclass(frozen=True)
class Budget:
    """Draws are for each chain, after warm-up."""

    chains: int
    draws: int
    max_draws: int


@dataclass(frozen=True)
class Reference:
    draws: Draws
    convergence: Convergence
    spent: int  # Draws for each chain, discarded ones included.
    target_accept: float


def sample_reference(
    problem: Problem, fits: list[EvidenceFit], probes: Probes, budget: Budget, workers: Workers
) -> Reference:
    """Start a chain at each of the most different good fits, and double the run until it is certified."""
    problem.require_proper()
    candidates = contenders([*fits, fit_from(problem, all_noise(problem), workers)])
    modes = Modes.among(problem, candidates)
    chains = []
    for index, fit in enumerate(most_different(problem, candidates, budget.chains)):
        stiffness = choose_stiffness(problem, fit)
        chains.append(Chain(stiffness, start_near(problem, fit, stiffness, workers.rng("start", index))))

    spent, caution, length = 0, 0, budget.draws
    while True:
        chains = _extend(problem, chains, length, _TARGET_ACCEPT[caution], spent, workers)
        spent += length
        workers.progress("Checking convergence", None)
        draws = collect(problem, chains, max(_KEPT_PER_CHAIN, budget.draws), workers)
        convergence = assess(draws, probes, modes)
        length = min(spent, budget.max_draws - spent)
        if convergence.certified or length <= 0:
            return Reference(draws, convergence, spent, _TARGET_ACCEPT[caution])
        smaller_steps = convergence.divergences_matter and caution + 1 < len(_TARGET_ACCEPT)
        caution += smaller_steps
        if (smaller_steps or convergence.r_hat > _STILL_WARMING_UP) and length >= budget.draws:
            chains = [replace(chain, stretches=()) for chain in chains]


def _extend(
    problem: Problem, chains: list[Chain], length: int, target_accept: float, spent: int, workers: Workers
) -> list[Chain]:
    """Run each chain on. nutpie cannot resume, so each stretch adapts afresh from where the last one ended."""
    stage = f"Sampling draws {spent + 1:,} to {spent + length:,} of each chain"
    done = [0] * len(chains)

    def advance(index: int) -> Chain:
        def on_progress(iterations: int) -> None:
            done[index] = iterations
            workers.progress(stage, sum(done) / (len(chains) * (_TUNE + length)))

        chain = chains[index]
        stretch = run_nuts(
            problem.target(chain.stiffness),
            chain.position,
            workers.rng("nuts", index, spent),
            on_progress,
            workers.check,
            tune=_TUNE,
            draws=length,
            target_accept=target_accept,
        )
        return Chain(chain.stiffness, stretch.positions[-1], (*chain.stretches, stretch))

    workers.progress(stage, 0.0)
    return workers.map(advance, range(len(chains)))
