"""Independent runs of parallel tempering: draws that weigh the modes rightly, and the log evidence."""

import numpy as np
from scipy.special import logsumexp

from hyperprior.inference.approximations.evidence import EvidenceFit
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.sampling.chains import Chain, choose_stiffness, start_near
from hyperprior.inference.sampling.kernels.tempering import anneal
from hyperprior.inference.sampling.log_evidence import MOST_ERROR, LogEvidence, lower_bound
from hyperprior.inference.sampling.proposals import laplace_component
from hyperprior.inference.sampling.tempering.ladder import Ladder, Record, Replicate, tune_ladder
from hyperprior.inference.sampling.walker import Stretch
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats

REPLICATES = 8
WANTED_ERROR, _FAIR_ERROR = 0.035, 0.1  # Of the log evidence: aimed at, and settled for if that is costly.
_CROSSINGS = 3
_FIRST_SCANS = 64
_ANNEALING_MOVES = 24


class Tempering:
    """Replicates start apart, some from the base and some in each mode, so they agree only if they forget that."""

    def __init__(
        self, pilot: Draws, fits: list[EvidenceFit], modes: list[EvidenceFit], workers: Workers, for_draws: bool
    ) -> None:
        problem, rng = pilot.problem, workers.rng("tempering")
        self._workers, self._problem = workers, problem
        stiffness: Floats = np.array([choose_stiffness(problem, fit) for fit in modes]).max(0)
        self._stiffness = stiffness
        w, h = (values.reshape(-1, values.shape[-1]) for values in (pilot.w, pilot.precisions))
        sampled = [problem.density.position(w[i], h[i], stiffness, rng) for i in rng.integers(len(w), size=200)]
        rivals = modes if len(modes) > 1 else []
        in_modes = [[start_near(problem, fit, stiffness, rng) for _ in range(100)] for fit in rivals]
        seeds = np.array(sampled + [start for starts in in_modes for start in starts])

        workers.progress("Tuning the tempering ladder", None)
        components = [laplace_component(problem, fit, stiffness) for fit in fits]
        self._ladder: Ladder = tune_ladder(problem, stiffness, seeds, components, workers)
        if for_draws:  # The top rung must then move as far as a plain chain would.
            leapfrogs = self._ladder.rungs.leapfrogs
            leapfrogs[-1] = max(leapfrogs[-1], 2 * pilot.statistics["n_steps"].mean())

        climbers = REPLICATES // 2 if not rivals else max(2, REPLICATES - 2 * len(rivals))

        def replicate(index: int) -> tuple[Replicate, float]:
            own, target = workers.rng("replicate", index), problem.density.target(stiffness)
            start = in_modes[index % len(rivals)][index] if rivals else sampled[index]
            upward = index >= REPLICATES - climbers
            states, log_weight = anneal(target, self._ladder.rungs, start, upward, _ANNEALING_MOVES, own)
            return Replicate(
                target, problem.density.gradient_work, states, np.zeros(len(states), np.int64), own
            ), log_weight

        self._replicates, log_weights = zip(*workers.map(replicate, range(REPLICATES)), strict=True)
        self._floor = lower_bound(np.array(log_weights[-climbers:]))
        self._records: list[Record] = []
        self.scans = 0

    @property
    def rungs(self) -> int:
        return len(self._ladder.rungs.powers)

    @property
    def work_a_scan(self) -> float:
        return float(
            REPLICATES * self._problem.density.gradient_work * (0.65 * self._ladder.rungs.leapfrogs[1:] + 6).sum()
        )

    @property
    def work(self) -> float:
        return self.scans * self.work_a_scan

    def extend(self, stage: str, scans: int) -> None:
        scans = 2 * (scans // 2 or 1)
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
            statistics = {
                "diverging": record.diverged[self._settled] > 0,
                "divergences": record.diverged[self._settled] // 2,
            }
            chains.append(Chain(self._stiffness, (Stretch(positions, statistics),)))
        return chains

    def estimate(self, budget: float, wanted_error: float) -> LogEvidence:
        """Run on until the error of log P(D) is small, or cannot become so within the `budget` of work.

        Stopping at the first look that seems good enough would pick errors that are low by chance. So each look only
        plans the length that is needed, and a run ends when it has the length that an earlier look planned.
        """
        stage, planned = "Estimating the log evidence", np.inf
        if not self.scans:
            self.extend(stage, _FIRST_SCANS)
        while True:
            evidence, spent = self._log_evidence(), self.work / budget
            hopeless = spent > 0.25 and evidence.se * np.sqrt(spent) > 3 * MOST_ERROR
            if (self.scans >= planned and evidence.certified) or hopeless or spent > 0.85:
                return evidence
            affordable = 0.15 * self.scans / spent
            wanted, fair = (self.scans * (evidence.se / error) ** 2 for error in (wanted_error, _FAIR_ERROR))
            planned = min(wanted, max(affordable, fair))
            more = np.clip(planned - self.scans, self.scans / 3, self.scans) + 2
            self.extend(stage, int(min(more, self.scans * (1 / spent - 1))))

    def _log_evidence(self) -> LogEvidence:
        """Σ over rungs of log E_low[exp(ΔV/2)] − log E_high[exp(−ΔV/2)], with Δ the gap between their powers.

        The error is the jackknife's over replicates, or over quarters of replicates if that is larger.
        """
        log_ratios = np.array([record.log_ratios[self._settled] for record in self._records])
        quarters = log_ratios.reshape(4 * REPLICATES, -1, self.rungs)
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

        value, se = estimate(sums), max(error(REPLICATES), error(len(sums)))
        if self.flow_complaint():
            # Replicates that have not mixed err by their starts, up or down, and averaging does not shrink that.
            each = [estimate(part) for part in np.split(sums, REPLICATES)]
            value, se = float(np.mean(each)), max(se, float(np.std(each)))
        return LogEvidence(value, se, REPLICATES - 1, self._floor, tuple(self.flow_complaint()))

    def flow_complaint(self) -> list[str]:
        """Rungs can look settled while a bottleneck splits the ladder. Only states that travel it show otherwise."""
        crossings = min(int(record.arrived[self._settled].sum()) for record in self._records)
        if crossings >= _CROSSINGS:
            return []
        return [f"In one tempering run {crossings} states crossed from the prior to the posterior; {_CROSSINGS} must."]
