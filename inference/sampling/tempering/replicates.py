"""Independent runs of parallel tempering: draws that weigh the modes rightly, and the log evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from hyperprior.inference.approximations.evidence import EvidenceFit
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.sampling.chains import Chain, choose_stiffness, start_near
from hyperprior.inference.sampling.kernels.tempering import anneal
from hyperprior.inference.sampling.modes import Modes
from hyperprior.inference.sampling.proposals import laplace_component
from hyperprior.inference.sampling.tempering.ladder import Ladder, Record, Replicate, tune_ladder
from hyperprior.inference.sampling.walker import Stretch
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats

REPLICATES = 8
MOST_ERROR = 0.15  # In nats, for a certified log evidence.
_CROSSINGS = 3
_FIRST_SCANS = 64
_ANNEALING_MOVES = 24


@dataclass(frozen=True)
class LogEvidence:
    """In the model's units."""

    value: float
    se: float
    reasons: list[str]
    contradicts_draws: bool = False

    @property
    def certified(self) -> bool:
        return not self.reasons


class Tempering:
    """Replicates start apart, some from the base and some in each mode, so they agree only if they forget that."""

    def __init__(self, pilot: Draws, fits: list[EvidenceFit], modes: Modes, workers: Workers, for_draws: bool) -> None:
        problem, rng = pilot.problem, workers.rng("tempering")
        self._workers, self._problem = workers, problem
        stiffness: Floats = np.array([choose_stiffness(problem, fit) for fit in modes.fits]).max(0)
        self._stiffness = stiffness
        w, h = (values.reshape(-1, values.shape[-1]) for values in (pilot.w, pilot.precisions))
        sampled = [problem.position(w[i], h[i], stiffness, rng) for i in rng.integers(len(w), size=200)]
        rivals = modes.fits if len(modes.fits) > 1 else []
        in_modes = [[start_near(problem, fit, stiffness, rng) for _ in range(100)] for fit in rivals]
        seeds = np.array(sampled + [start for starts in in_modes for start in starts])

        workers.progress("Tuning the tempering ladder", None)
        components = [laplace_component(problem, fit, stiffness) for fit in fits]
        self._ladder: Ladder = tune_ladder(problem, stiffness, seeds, components, workers)
        if for_draws:  # The top rung must then move as far as a plain chain would.
            leaps = self._ladder.rungs.leaps
            leaps[-1] = max(leaps[-1], 2 * pilot.statistics["n_steps"].mean())

        climbers = REPLICATES // 2 if not rivals else max(2, REPLICATES - 2 * len(rivals))

        def replicate(index: int) -> Replicate:
            own, target = workers.rng("replicate", index), problem.target(stiffness)
            start = in_modes[index % len(rivals)][index] if rivals else sampled[index]
            states = anneal(target, self._ladder.rungs, start, index >= REPLICATES - climbers, _ANNEALING_MOVES, own)
            return Replicate(target, states, np.zeros(len(states), np.int64), own)

        self._replicates = workers.map(replicate, range(REPLICATES))
        self._records: list[Record] = []
        self.scans = 0

    @property
    def rungs(self) -> int:
        return len(self._ladder.rungs.powers)

    @property
    def work_a_scan(self) -> float:
        return float(REPLICATES * self._problem.gradient_work * (0.65 * self._ladder.rungs.leaps[1:] + 6).sum())

    @property
    def work(self) -> float:
        return self.scans * self.work_a_scan

    def extend(self, stage: str, scans: int | None = None) -> None:
        """Run every replicate on, by default for a third as long again."""
        scans = 2 * ((scans or max(_FIRST_SCANS, self.scans // 3)) // 2 or 1)
        stage, finished = f"{stage}: scans {self.scans + 1:,} to {self.scans + scans:,}", []

        def advance(index: int) -> Record:
            record = self._replicates[index].run(self._ladder, scans, self._workers)
            finished.append(index)
            self._workers.progress(stage, len(finished) / REPLICATES)
            return Record.join([self._records[index], record]) if self._records else record

        self._workers.progress(stage, 0.0)
        self._records = self._workers.map(advance, range(REPLICATES))
        self.scans += scans

    @property
    def _settled(self) -> slice:
        return slice(self.scans - 4 * (self.scans // 5), None)  # The first fifth is warm-up.

    def chains(self) -> list[Chain]:
        """The top rung of each replicate."""
        chains = []
        for record in self._records:
            positions = record.positions[self._settled, 0]
            statistics = {"diverging": record.diverged[self._settled] > 0}
            chains.append(Chain(self._stiffness, (Stretch(positions, statistics),)))
        return chains

    def log_evidence(self) -> LogEvidence:
        """Σ over rungs of log E_low[exp(ΔV/2)] − log E_high[exp(−ΔV/2)], with Δ the gap between their powers.

        The error is the jackknife's over replicates, or over quarters of replicates if that is larger.
        """
        energies = np.array([record.energies[self._settled] for record in self._records])
        quarters = energies.reshape(4 * REPLICATES, -1, self.rungs)
        half_gaps = np.diff(self._ladder.rungs.powers) / 2
        sums = np.stack(
            [logsumexp(half_gaps * quarters[..., :-1], axis=1), logsumexp(-half_gaps * quarters[..., 1:], axis=1)], 1
        )

        def estimate(parts: Floats) -> float:
            up, down = logsumexp(parts, axis=0)
            return float((up - down).sum())

        def error(groups: int) -> float:
            without = [
                estimate(np.delete(sums, left_out, axis=0)) for left_out in np.split(np.arange(len(sums)), groups)
            ]
            return float(np.sqrt(groups - 1) * np.std(without))

        value, se, reasons = estimate(sums), max(error(REPLICATES), error(len(sums))), []
        if self.flow_complaint():
            # Replicates that have not mixed err by their starts, up or down, and averaging does not shrink that.
            each = [estimate(part) for part in np.split(sums, REPLICATES)]
            value, se = float(np.mean(each)), max(se, float(np.std(each)))
        if not se <= MOST_ERROR:
            reasons.append(f"The standard error of the log evidence is {se:.2g} nats; it must be at most {MOST_ERROR}.")
        return LogEvidence(value, se, reasons + self.flow_complaint())

    def flow_complaint(self) -> list[str]:
        """Rungs can look settled while a bottleneck splits the ladder. Only states that travel it show otherwise."""
        crossings = min(int(record.arrived[self._settled].sum()) for record in self._records)
        if crossings >= _CROSSINGS:
            return []
        return [f"In one tempering run {crossings} states crossed from the prior to the posterior; {_CROSSINGS} must."]
