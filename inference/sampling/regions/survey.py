"""Sampling each region by itself: scouts find where the mass lies, and chains then keep to one cell each."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp, softmax

from hyperprior.inference.approximations.evidence import EvidenceFit
from hyperprior.inference.sampling.chains import Chain, choose_stiffness, start_near
from hyperprior.inference.sampling.metric import DenseMetric
from hyperprior.inference.sampling.proposals import build_mixture, laplace_component
from hyperprior.inference.sampling.regions.bridge import Mass, bridge
from hyperprior.inference.sampling.regions.partition import Visit, places
from hyperprior.inference.sampling.walker import OnProgress, Stretch, Tuning, Walker
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

NEGLIGIBLE = float(np.log(1e-3))
UNSEEN = 3.0  # Nats that a region may hold beyond what unmixed chains have seen of it.
_SCOUTING_MOVES = 250
_MOST_REGIONS = 16
FIRST_TUNING = Tuning(length_factor=3.0)  # Regions are curved, so they are longer than their metric says.
_LEAST_SHARE = 0.15  # Of the moves that the heaviest region gets.


@dataclass
class _Scout:
    walker: Walker
    stretches: list[Stretch] = field(default_factory=list)

    @property
    def positions(self) -> Floats:
        return np.concatenate([stretch.positions for stretch in self.stretches])


@dataclass(frozen=True)
class Region:
    chains: list[Chain]
    mass: Mass

    @property
    def interval(self) -> tuple[float, float]:
        """Where its log mass lies, if the chains have seen all of it."""
        mass = self.mass
        if mass.resolved:
            return max(mass.low, mass.value - 4 * mass.se), mass.value + 4 * mass.se
        return min(mass.low, mass.value), max(mass.high, mass.value)

    @property
    def error(self) -> float:
        """Without overlap, a bridge's own error says too little."""
        low, high = self.interval
        return self.mass.se if self.mass.resolved else max(self.mass.se, min((high - low) / 4, 10.0))


class Survey:
    """`regions` may hold mass, and the heaviest is first. `left_out` is the most log mass that the rest can hold."""

    def __init__(self, problem: Problem, fits: list[EvidenceFit], chains: int, workers: Workers) -> None:
        self._problem, self._chains, self._workers = problem, chains, workers
        self._stiffness, self._round, self._gradients = choose_stiffness(problem, fits[0]), 0, 0
        self.regions: list[Region] = []
        self.left_out, self.moves = -np.inf, 0

        def scout(index: int) -> _Scout:
            rng, covariance = workers.rng("scout", index), laplace_component(problem, fits[index], self._stiffness)[1]
            start = start_near(problem, fits[index], self._stiffness, rng)
            return _Scout(Walker(problem, self._stiffness, start, rng, workers.journal, covariance, FIRST_TUNING))

        def explore(scout: _Scout, cell: int, on_progress: OnProgress) -> None:
            scout.walker.warm_up(lambda _: on_progress(0))
            scout.stretches.append(scout.walker.draw(_SCOUTING_MOVES, on_progress))

        self._cells = {0: [scout(index) for index in range(len(fits))]}
        self._each(f"Exploring {len(fits)} fits", explore)
        self.divide(FIRST_TUNING, fill=False)
        self.extend(_SCOUTING_MOVES)

    @property
    def work(self) -> float:
        size = self._problem.network.n_hidden_weights
        return self._gradients * (self._problem.gradient_work + 4 * size**2)

    def divide(self, tuning: Tuning, fill: bool = True) -> None:
        """Lay the cells over where the chains have been, and forget their draws. `fill` adds chains to each."""
        self._round += 1
        network, rng = self._problem.network, self._workers.rng("cells", self._round)
        scouts = [scout for own in self._cells.values() for scout in own]
        shares = [share for own, share in zip(self._cells.values(), self._shares(), strict=True) for _ in own]
        visits = []
        for scout in scouts:
            scout.walker.retune(tuning)
            assert isinstance(scout.walker.metric, DenseMetric)
            density = scout.stretches[-1].statistics["lp"].mean()
            visits.append(Visit(scout.positions, scout.walker.metric.covariance, density))
        found = places(network, visits, rng)
        self._mixture = build_mixture(network, [component for _, component in found], np.ones(len(found)), rng)
        self._cells, self._first_shares, self.regions = {}, [max(shares[i] for i in own) for own, _ in found], []
        for cell, (members, _) in enumerate(found):
            walkers = [scouts[i].walker for i in members[: self._chains if fill else 2]]
            for index in range(len(walkers), self._chains if fill else 0):
                parent = scouts[members[index % len(members)]]
                own = self._workers.rng("twin", self._round, cell, index)
                walkers.append(parent.walker.twin(own.permutation(parent.positions)[0], own))
            for walker in walkers:
                walker.confine(self._mixture, cell)
            self._cells[cell] = [_Scout(walker) for walker in walkers]

    def extend(self, moves: int) -> None:
        """Run each cell's chains on, the lighter ones for less; weigh the cells; and drop those that cannot matter."""
        lengths = {cell: max(100, int(moves * share)) for cell, share in zip(self._cells, self._shares(), strict=True)}

        def advance(scout: _Scout, cell: int, on_progress: OnProgress) -> None:
            if not scout.stretches:  # A chain may start on the wrong side of a new wall, or as another's twin.
                scout.walker.draw(lengths[cell] // 10, lambda _: on_progress(0))
            scout.stretches.append(scout.walker.draw(lengths[cell], on_progress))

        def weigh(cell: int) -> Region:
            scouts, rng = self._cells[cell], self._workers.rng("bridge", self.moves, cell)
            positions = np.array([scout.positions for scout in scouts])
            mass = bridge(self._problem, self._stiffness, self._mixture, cell, positions, rng)
            return Region([Chain(self._stiffness, tuple(scout.stretches)) for scout in scouts], mass)

        self._each(f"Weighing the regions: {len(self._cells)} may hold mass", advance)
        self.moves += moves
        weighed = dict(zip(self._cells, self._workers.map(weigh, self._cells), strict=True))
        least = logsumexp([region.interval[0] for region in weighed.values()])
        live = [cell for cell, region in weighed.items() if region.interval[1] + UNSEEN > least + NEGLIGIBLE]
        live = sorted(live, key=lambda cell: -weighed[cell].mass.value)[:_MOST_REGIONS]
        self.left_out = logsumexp([self.left_out, *(weighed[cell].interval[1] for cell in weighed if cell not in live)])
        self._cells, self.regions = {cell: self._cells[cell] for cell in live}, [weighed[cell] for cell in live]

    def _shares(self) -> list[float]:
        if not self.regions:
            return self._first_shares if self.moves else [1.0] * len(self._cells)
        weights = softmax([region.mass.value + 2 * min(region.mass.se, 2) for region in self.regions])
        return np.maximum(weights / weights.max(), _LEAST_SHARE).tolist()

    def _each(self, stage: str, work: Callable[[_Scout, int, OnProgress], None]) -> None:
        jobs = [(scout, cell) for cell, scouts in self._cells.items() for scout in scouts]
        before = sum(scout.walker.gradients for scout, _ in jobs)
        self._workers.map_with_progress(stage, lambda job, on_progress: work(*job, on_progress), jobs)
        self._gradients += sum(scout.walker.gradients for scout, _ in jobs) - before
