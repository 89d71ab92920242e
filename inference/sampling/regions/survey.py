"""Sampling each region by itself: scouts find where the mass lies, and chains then keep to one cell each."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp, softmax

from hyperprior.inference.approximations.evidence import EvidenceFit
from hyperprior.inference.sampling.chains import Chain, choose_stiffness, start_near
from hyperprior.inference.sampling.kernels.jumps import align_all
from hyperprior.inference.sampling.metric import DenseMetric
from hyperprior.inference.sampling.policy import MOST_STEP_DIVISOR
from hyperprior.inference.sampling.proposals import build_mixture, laplace_component
from hyperprior.inference.sampling.regions.bridge import Cell, Mass, annealed_bridge, bridge, total
from hyperprior.inference.sampling.regions.partition import Visit, places
from hyperprior.inference.sampling.walker import OnProgress, Stretch, Tuning, Walker
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

NEGLIGIBLE = float(np.log(3e-3))
UNSEEN = 3.0  # Nats that a region may hold beyond what unmixed chains have seen of it.
_SCOUTING_MOVES = 250
# Mass can lie on a broad shelf with no optimum for a search to find. Scouts that are heated to these powers reach it.
_HEATS = (0.7, 0.5, 0.35)
_MOST_REGIONS = 16
_FIRST_TUNING = Tuning(length_factor=3.0)  # Regions are curved, so they are longer than their metric says.
_WORTH_ANNEALING = float(np.log(0.01))
_LONGEST = 6
# Each part of a chain is a visit by itself, so a narrow neck that it strays into gets a cell. With more weights,
# every part would seem a new place.
_PARTS, _MOST_SPLIT_WEIGHTS = 4, 32
ANNEALING = 2
_LEAST_SHARE = 0.04  # Of the moves that the heaviest region gets.


@dataclass
class _Scout:
    walker: Walker
    stretches: list[Stretch] = field(default_factory=list)
    heat: float | None = None

    @property
    def positions(self) -> Floats:
        return np.concatenate([stretch.positions for stretch in self.stretches])


@dataclass(frozen=True)
class Region:
    chains: list[Chain]
    mass: Mass


class Survey:
    """`regions` may hold mass, and the heaviest is first. `left_out` is the most log mass that the rest can hold."""

    def __init__(self, problem: Problem, fits: list[EvidenceFit], chains: int, workers: Workers) -> None:
        self._problem, self._chains, self._workers = problem, chains, workers
        self._stiffness, self._round, self._gradients = choose_stiffness(problem, fits[0]), 0, 0
        self._best = laplace_component(problem, fits[0], self._stiffness)[0]
        self.regions: list[Region] = []
        self.left_out, self.moves = -np.inf, 0

        components = [laplace_component(problem, fit, self._stiffness) for fit in fits]
        around_fits = build_mixture(problem.density.layout, components, np.ones(len(fits)), workers.rng("fits"))

        def scout(index: int, k: int, heat: float | None) -> _Scout:
            rng = workers.rng("scout", index)
            start = start_near(problem, fits[k], self._stiffness, rng)
            walker = Walker(problem, self._stiffness, start, rng, workers.journal, components[k][1], _FIRST_TUNING)
            if not heat:  # One that strayed to another fit would leave its own unweighed.
                walker.confine(around_fits, k)
            return _Scout(walker, heat=heat)

        def explore(scout: _Scout, cell: int, on_progress: OnProgress) -> None:
            for power in [scout.heat, 1.0] if scout.heat else [1.0]:
                scout.walker.warm_up(lambda _: on_progress(0), power)
            scout.stretches.append(scout.walker.draw(_SCOUTING_MOVES, on_progress))

        starts = [*((k, None) for k in range(len(fits))), *((0, heat) for heat in _HEATS)]
        self._cells = {0: [scout(index, *start) for index, start in enumerate(starts)]}
        self._each(f"Exploring {len(fits)} fits", explore)
        self.divide(fill=False)
        self.extend(_SCOUTING_MOVES)

    @property
    def total(self) -> Mass:
        return total([region.mass for region in self.regions])

    @property
    def work(self) -> float:
        return self._gradients * self._gradient_work

    @property
    def work_a_move(self) -> float:
        """What `extend` will take for each of its moves, before any annealing."""
        each = [sum(scout.walker.gradients_a_move for scout in scouts) for scouts in self._cells.values()]
        return float(np.dot(each, self._shares())) * self._gradient_work

    @property
    def _gradient_work(self) -> float:
        return self._problem.density.gradient_work + 4 * self._problem.density.n_sampled**2

    def divide(self, longer: bool = False, fill: bool = True) -> None:
        """Lay the cells over where the chains have been, and forget their draws. `fill` adds chains to each.

        A chain that diverged takes smaller steps from now on.
        """
        self._round += 1
        layout, rng = self._problem.density.layout, self._workers.rng("cells", self._round)
        scouts, shares = [], []
        split_chains = self.moves > _SCOUTING_MOVES and self._problem.density.n_sampled <= _MOST_SPLIT_WEIGHTS
        for (cell, own), share in zip(self._cells.items(), self._shares(), strict=True):
            for index, scout in enumerate(own):
                count = _PARTS if split_chains and share > _LEAST_SHARE else 1
                split = scout.walker.split(count, self._workers.rng("split", self._round, cell, index))
                scouts += [_Scout(walker, [stretch]) for walker, stretch in split] if count > 1 else [scout]
                shares += [share] * count
        visits = []
        for scout in scouts:
            tuning, diverged = scout.walker.tuning, scout.stretches[-1].statistics["divergences"].any()
            scout.walker.retune(
                tuning.changed(
                    longer and tuning.length_factor < _LONGEST, diverged and tuning.step_divisor < MOST_STEP_DIVISOR
                )
            )
            assert isinstance(scout.walker.metric, DenseMetric)
            density = scout.stretches[-1].statistics["lp"].mean()
            visits.append(Visit(scout.positions, scout.walker.metric.covariance, density))
        found = places(layout, visits, rng)
        self._mixture = build_mixture(layout, [component for _, component in found], np.ones(len(found)), rng)
        self._cells, self._first_shares, self.regions = {}, [max(shares[i] for i in own) for own, _ in found], []
        self._leaders = [(scouts[own[0]].walker.metric.arrays[2], scouts[own[0]].walker.steps) for own, _ in found]
        for cell, (members, _) in enumerate(found):
            walkers = [scouts[i].walker for i in members[: self._chains if fill else 2]]
            for index in range(len(walkers), self._chains if fill else 0):
                parent = scouts[members[index % len(members)]]
                stream = self._workers.rng("twin", self._round, cell, index)
                walkers.append(parent.walker.twin(stream.permutation(parent.positions)[0], stream))
            for walker in walkers:
                walker.confine(self._mixture, cell)
            self._cells[cell] = [_Scout(walker) for walker in walkers]

    def extend(self, moves: int, anneal: bool = False) -> None:
        """Run each cell's chains on, the lighter ones for less; weigh the cells; and drop those that cannot matter.

        With `anneal`, heavy cells that one span cannot bridge get `ANNEALING` times the work of their chains.
        """
        lengths = {cell: max(100, int(moves * share)) for cell, share in zip(self._cells, self._shares(), strict=True)}

        def advance(scout: _Scout, cell: int, on_progress: OnProgress) -> None:
            if not scout.stretches:  # A chain may start on the wrong side of a new wall, or as another's twin.
                scout.walker.draw(lengths[cell] // 10, lambda _: on_progress(0))
            scout.stretches.append(scout.walker.draw(lengths[cell], on_progress))

        self._each(f"Weighing the regions: {len(self._cells)} may hold mass", advance)
        self.moves += moves
        masses = self._weigh(anneal)
        least = logsumexp([mass.interval[0] for mass in masses.values()])
        live = [cell for cell, mass in masses.items() if mass.interval[1] + UNSEEN > least + NEGLIGIBLE]
        # The approximations sit at the best fit, so no bound on their error holds without its cell.
        own = align_all(self._mixture, self._best[None])[1].argmax()
        live = sorted(live, key=lambda cell: -masses[cell].value)
        live = [cell for rank, cell in enumerate(live) if rank < _MOST_REGIONS or cell == own]
        self.left_out = logsumexp([self.left_out, *(masses[cell].interval[1] for cell in masses if cell not in live)])
        self._cells = {cell: self._cells[cell] for cell in live}
        self.regions = [
            Region([Chain(self._stiffness, tuple(scout.stretches)) for scout in scouts], masses[cell])
            for cell, scouts in self._cells.items()
        ]

    def _weigh(self, anneal: bool) -> dict[int, Mass]:
        workers = self._workers
        cells = [
            Cell(self._problem, self._stiffness, self._mixture, k, np.concatenate([one.positions for one in scouts]))
            for k, scouts in self._cells.items()
        ]
        direct = workers.map(lambda cell: bridge(cell, workers.rng("bridge", self.moves, cell.k)), cells)
        masses, whole = dict(zip(self._cells, direct, strict=True)), logsumexp([mass.value for mass in direct])
        gradients = {
            cell: ANNEALING
            * sum(own.statistics["n_steps"].sum() for scout in self._cells[cell.k] for own in scout.stretches)
            for cell, mass in zip(cells, direct, strict=True)
            if anneal and not mass.resolved and mass.interval[1] > whole + _WORTH_ANNEALING
        }

        for done, (cell, count) in enumerate(gradients.items()):
            workers.progress("Weighing the regions: annealing", done / len(gradients))
            tuning, rng = self._leaders[cell.k], workers.rng("annealing", self.moves, cell.k)
            masses[cell.k] = annealed_bridge(cell, *tuning, count, rng, workers).with_other(masses[cell.k])
        self._gradients += sum(gradients.values())
        return masses

    def _shares(self) -> list[float]:
        if not self.regions:
            return self._first_shares if self.moves else [1.0] * len(self._cells)
        weights = softmax([region.mass.value + 2 * min(region.mass.error, 2) for region in self.regions])
        return np.maximum(weights / weights.max(), _LEAST_SHARE).tolist()

    def _each(self, stage: str, work: Callable[[_Scout, int, OnProgress], None]) -> None:
        jobs = [(scout, cell) for cell, scouts in self._cells.items() for scout in scouts]
        before = sum(scout.walker.gradients for scout, _ in jobs)
        self._workers.map_with_progress(stage, lambda job, on_progress: work(*job, on_progress), jobs)
        self._gradients += sum(scout.walker.gradients for scout, _ in jobs) - before
