"""Independent searches, in rounds, until they stop finding better fits or their budget is spent."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from hyperprior.inference.approximations.evidence import (
    EvidenceFit,
    different_optima,
    fit_from,
    fit_gaps,
    functions_of,
    ranked,
)
from hyperprior.inference.approximations.optimise import FINE, ROUGH
from hyperprior.inference.sampling.search.hopping import CAREFUL, HOT, QUICK, STEEP, hop, linearised_evidence
from hyperprior.inference.sampling.search.multistart import multistart
from hyperprior.inference.sampling.search.widening import gain_from_widening
from hyperprior.inference.workers import Workers
from hyperprior.models.functions import same_function_within
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats, Ints

WORTH_WIDENING, _CRAMPED = 10.0, 25.0  # Nats that a wider net gains.
AS_GOOD = 2.0  # Nats within which one fit is as good as another.
SHARP = 50.0  # Nats of information in a fit. Below this, random starts find it, and a tempering ladder reaches it.
FEWEST_FINDS, _AMPLE_FINDS = 3, 10
_MOST_FLUKES = 0.25
_FEW_UNITS, _TIGHT = 8, 4.3  # So few units, each weight held to so many nats, cannot slip from one fit to another.
_APART = 2.6  # Separation, over γ, at which restarts have found different functions. Two draws are 2 apart.
WORK_A_RESTART = 2.2e10  # In the multiply-adds of `Density.gradient_work`.
_HOPPING_WORK, _CLIMBING_WORK = 20_000, 1000  # What hops add to a gradient; and L-BFGS, for each weight.
_ROUND = (QUICK, STEEP, HOT, CAREFUL)
_WANTED_RUNS, _MOST_STRETCH = 48, 3.0  # The reference stretches its budget that far, to afford so many long runs.
_AMPLE_WORK = 10 * WORK_A_RESTART  # Past this, a larger budget is used only until the search settles.
_OVERTIME = 4e11  # The most work that it adds for a search that has not settled.
_LONG_RUN, _SHORT_RUN = 10_000, 400  # Gradients for each hidden unit.


@dataclass(frozen=True)
class Search:
    fits: list[EvidenceFit]  # Loosely converged, in the order of `ranked`.
    restarts: list[EvidenceFit]  # Those of the first search, by random starts.
    ends: tuple[list[EvidenceFit], ...] = ()  # The best few of each independent search. A linear model needs none.
    finds: int = 0  # How many of those searches reached the best fit.
    flukes: float = 0.0  # The share of the mass in fits that only one did: about the share still unfound.
    last_gain: int = 0  # How many searches had been run when a better fit last turned up.
    rugged: bool = False  # Whether the best fit is hard to find.
    wider_gain: float | None = None  # See `gain_from_widening`.
    work: float = 0.0

    @property
    def for_fitting(self) -> list[EvidenceFit]:
        """What the approximations start from. Unless it is rugged, a longer search than `fit`'s changes nothing."""
        return self.fits[: len(self.restarts)] if self.rugged else self.restarts

    def weighed(self, problem: Problem, optima: list[EvidenceFit], shares: Floats) -> "Search":
        """With `finds` and `flukes` counted for these optima, best first, and their shares of the mass."""
        finds = _finds(problem, optima, self.ends)
        return replace(self, finds=int(finds[0]), flukes=float(shares[finds < 2].sum()))

    @property
    def stalled(self) -> bool:
        """Whether the later half of the searches found nothing better."""
        return 2 * self.last_gain <= len(self.ends)

    @property
    def settled(self) -> bool:
        if not self.rugged:
            return self.stalled
        return self.finds >= (FEWEST_FINDS if self.stalled else _AMPLE_FINDS) and self.flukes <= _MOST_FLUKES


def rough_fits(problem: Problem, restarts: int, workers: Workers) -> list[EvidenceFit]:
    """Loosely converged fits from the best of many random starts, in the order of `ranked`."""
    workers.progress("Searching for fits", None)
    schedule = ROUGH if problem.network.hidden else FINE  # A linear model is as quick to finish as to begin.
    starts = multistart(problem, restarts, workers)
    return ranked(problem, workers.map(lambda start: fit_from(problem, start, workers, schedule), starts))


def search(problem: Problem, restarts: int, workers: Workers, effort: float | None = None) -> Search:
    """Random starts, then hopping. `effort` multiplies the budget, and asks for a search that is `settled`.

    Without it only a rugged posterior is searched by hopping, since elsewhere the random starts do about as well.
    """
    fits = rough_fits(problem, restarts, workers)
    best = fits[0]
    if not problem.network.hidden:
        return Search(fits, fits)
    gain = gain_from_widening(problem, best.start, 0, workers)
    apart = np.median(fit_gaps(problem, fits)) ** 2 * problem.y.size > _APART * best.gamma.sum()
    tight = sum(problem.network.hidden) <= _FEW_UNITS and -best.occam > _TIGHT * best.gamma.sum()
    # A net that can fit every row has no end of optima, and none is worth the search.
    rugged = (
        (apart or tight or gain > _CRAMPED) and max(gain, 0) - best.occam > SHARP and len(best.start.w) < problem.y.size
    )
    found, budget = (
        Search(fits, fits, (fits,), 1, 1.0, 1, bool(rugged), gain),
        WORK_A_RESTART * restarts * (effort or 1),
    )
    if effort and rugged:
        wanted = _WANTED_RUNS * _LONG_RUN * sum(problem.network.hidden) * _gradient_work(problem)
        budget = max(budget, min(wanted, _MOST_STRETCH * WORK_A_RESTART * restarts * min(effort, 1.5)))
    overtime = min(budget, _OVERTIME) if effort else 0.0
    while found.work < 0.9 * budget + overtime * (not found.settled):
        ample = found.finds >= _AMPLE_FINDS * min(effort or 1, 2) or found.work > _AMPLE_WORK * restarts
        if (ample and found.settled) if found.rugged else (effort is None or found.settled):
            break
        workers.progress("Searching for better fits", min(found.work / budget, 1))
        found = another_round(problem, found, budget, workers)
    if not found.rugged:
        return found
    gradients = _affordable(problem, _LONG_RUN // 8, budget / 8)
    return replace(found, wider_gain=gain_from_widening(problem, found.fits[0].start, gradients, workers))


def _gradient_work(problem: Problem) -> float:
    return problem.density.gradient_work + _HOPPING_WORK + _CLIMBING_WORK * problem.network.n_weights


def _affordable(problem: Problem, run_length: int, budget: float) -> int:
    """The gradients of one run, such that the budget pays for three rounds."""
    return int(min(run_length * sum(problem.network.hidden), budget / _gradient_work(problem) / (3 * len(_ROUND))))


def another_round(problem: Problem, found: Search, budget: float, workers: Workers) -> Search:
    """All runs but the last begin at random. That one builds on the best fits so far, so it counts as no search."""
    gradients = _affordable(problem, _LONG_RUN if found.rugged else _SHORT_RUN, budget)
    best, done = found.fits[0], len(found.ends)

    def run(index: int) -> list[EvidenceFit]:
        starts = [fit.start for fit in different_optima(problem, found.fits)] if _ROUND[index] is CAREFUL else []
        ends = hop(problem, _ROUND[index], starts, gradients, workers.rng("hopping", done, index), workers)
        # An end's α may be far from its own peak, which costs up to about a nat and a half for each weight.
        hopeful = [
            end for end in ends if linearised_evidence(problem, end) > best.one_mode - 30 - 1.5 * best.gamma.sum()
        ]
        return ranked(problem, [fit_from(problem, end, workers) for end in hopeful[: None if found.rugged else 1]])

    runs = workers.map(run, range(len(_ROUND)))
    ends, record, last_gain = (*found.ends, *runs[:-1]), best, found.last_gain
    for number, fit in [(number, fits[0]) for number, fits in enumerate(runs, start=done + 1) if fits]:
        # Elsewhere optima abound that chains pass between, and only a far better one matters.
        if fit.log_evidence > record.log_evidence + AS_GOOD if found.rugged else not record.rivals(fit):
            record, last_gain = fit, min(number, len(ends))
    fits = _merged(problem, found.fits, [fit for fits in runs for fit in fits])
    optima = different_optima(problem, fits)
    return replace(
        found,
        fits=fits,
        ends=ends,
        last_gain=last_gain,
        rugged=found.rugged or (last_gain > found.last_gain and -record.occam > SHARP),
        work=found.work + len(_ROUND) * max(gradients, 300) * _gradient_work(problem),
    ).weighed(problem, optima, softmax([fit.log_evidence for fit in optima]))


def _finds(problem: Problem, optima: list[EvidenceFit], ends: tuple[list[EvidenceFit], ...]) -> Ints:
    """For each optimum, how many searches ended at the same function with about the same evidence."""
    best, f, finds = optima[0], functions_of(problem, optima), np.zeros(len(optima), np.int64)
    for fits in filter(None, ends):
        same = f[:, None].separation(functions_of(problem, fits).values) < same_function_within(best.gamma.sum())
        gaps = np.subtract.outer(*([fit.log_evidence for fit in each] for each in (optima, fits)))
        finds += (same & (np.abs(gaps) < AS_GOOD)).any(1)
    return finds


def _merged(problem: Problem, old: list[EvidenceFit], new: list[EvidenceFit]) -> list[EvidenceFit]:
    """The old fits, and those of the new that are different optima and may hold mass."""
    fits = ranked(problem, old + new)
    different = different_optima(problem, fits)
    return [fit for fit in fits if fit in old or (fit in different and fit.rivals(fits[0]))]
