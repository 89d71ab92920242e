"""Tuning the ladder of tempered densities: its rungs, their moves, and their jumps."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import erfinv

from hyperprior.inference.journal import Arrays
from hyperprior.inference.sampling.kernels.hamiltonian import Rungs
from hyperprior.inference.sampling.kernels.jumps import Mixture
from hyperprior.inference.sampling.kernels.tempering import scan
from hyperprior.inference.sampling.proposals import Component, build_mixture, fit_mixture
from hyperprior.inference.workers import Workers
from hyperprior.models.kernels.target import Target
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats, Ints

_TUNING_SCANS = (8, 12, 16, 32, 64)
_TUNING_SCANS_WITH_JUMPS = (*_TUNING_SCANS, 128, 256)
_MOST_JUMPING_COORDINATES = 32  # Beyond this no mixture fits well enough to be accepted.
BANDS = 4
_MOST_RUNGS = 200
_MOST_LEAPFROGS = 32
_WORK_A_PIECE = 1e9


@dataclass(frozen=True)
class Ladder:
    rungs: Rungs
    mixtures: tuple[Mixture, ...]


@dataclass(frozen=True)
class Record:
    """What `scan` returns, with `positions` as (scan, kept rung, coordinate)."""

    log_ratios: Floats
    positions: Floats
    diverged: Ints
    arrived: Ints

    @classmethod
    def join(cls, records: list["Record"]) -> "Record":
        return cls(
            *(np.concatenate(parts) for parts in zip(*(vars(record).values() for record in records), strict=True))
        )


@dataclass(frozen=True)
class Replicate:
    """One whole ladder of states, with a random stream of its own."""

    target: Target
    gradient_work: float
    states: Floats
    rising: Ints
    rng: np.random.Generator

    def run(self, ladder: Ladder, scans: int, workers: Workers, learning_rate: float = 0.0) -> Record:
        """Tuning keeps every rung's positions; otherwise only the top's are kept."""
        piece = 2 * max(1, int(_WORK_A_PIECE / (ladder.rungs.leapfrogs.sum() * self.gradient_work)))
        records = []
        for done in range(0, scans, piece):
            workers.check()
            work = partial(self._scan, ladder, min(piece, scans - done), learning_rate)
            records.append(Record(*workers.journal.piece(work, self.rng, self.states, self.rising, ladder.rungs.steps)))
        return Record.join(records)

    def _scan(self, ladder: Ladder, scans: int, learning_rate: float) -> Arrays:
        arguments = self.states, self.rising, scans, self.rng, learning_rate
        log_ratios, visited, *events = scan(self.target, ladder.rungs, ladder.mixtures, *arguments)
        return log_ratios, visited if learning_rate else visited[:, -1:].copy(), *events


def tune_ladder(problem: Problem, stiffness: Floats, seeds: Floats, modes: list[Component], workers: Workers) -> Ladder:
    """`seeds` are positions spread over every mode. The base is laid over their precisions."""
    layout, rng = problem.density.layout, workers.rng("ladder")
    u = seeds[:, layout.n_weights :]
    powers = np.concatenate([[0.0], np.geomspace(1e-5, 1, 23)])
    rungs = Rungs(
        powers,
        steps=np.outer(np.minimum(0.5, 0.02 / np.sqrt(np.maximum(powers, 1e-9))), [1, 0.5]),
        leapfrogs=np.full(len(powers), 8),
        scales=np.tile(_scales(problem, seeds), (len(powers), 1)),
        blocks=np.empty((0, 0, 0)),
        dense=np.empty((0, 0)),
        centre=u.mean(0),
        spread=1.1 * u.std(0) + 1e-3,
        base_precision=np.empty((0, 0)),
    )
    mixtures = (build_mixture(layout, [], np.empty(0), rng),) * BANDS
    jumping = bool(layout.widths) and seeds.shape[1] <= _MOST_JUMPING_COORDINATES
    # Every rung starts in the posterior: a fit melts far more readily than it is found.
    states = rng.choice(seeds, (2, len(powers)))
    for index, scans in enumerate(_TUNING_SCANS_WITH_JUMPS if jumping else _TUNING_SCANS):
        copies = [Ladder(rungs._replace(steps=rungs.steps.copy()), mixtures) for _ in states]
        pilots = [
            Replicate(
                problem.density.target(stiffness),
                problem.density.gradient_work,
                own,
                np.zeros(len(own), np.int64),
                workers.rng("pilot", index, i),
            )
            for i, own in enumerate(states)
        ]
        rate = min(1.5, 30 / scans)
        records = workers.map(lambda pair: pair[0].run(pair[1], scans, workers, rate), zip(pilots, copies, strict=True))  # noqa: B023
        log_ratios = np.concatenate([record.log_ratios[scans // 4 :] for record in records])
        positions = np.concatenate([record.positions[scans // 4 :] for record in records])

        places, powers = _respace(rungs.powers, log_ratios)
        nearest = np.round(places).astype(int).clip(min=np.arange(len(places)) > 0)
        log_steps = np.mean([np.log(copy.rungs.steps) for copy in copies], axis=0)
        steps = np.exp(
            np.column_stack([np.interp(places, np.arange(1, len(log_steps)), kind[1:]) for kind in log_steps.T])
        )
        rungs = rungs._replace(
            powers=powers,
            steps=np.minimum(steps, 1.5),
            leapfrogs=np.clip(1.5 / steps.mean(1), 2, _MOST_LEAPFROGS).astype(np.int64),
            scales=np.array([_scales(problem, positions[:, max(0, r - 1) : r + 2]) for r in nearest]),
        )
        states = np.ascontiguousarray(states[:, nearest])
        if jumping and scans >= 64:
            mixtures = tuple(
                _fit_band(problem, positions[:, nearest[band]], powers[band].mean(), modes, rng)
                for band in _bands(len(powers))
            )
    return Ladder(rungs, mixtures)


def _bands(count: int) -> list[Ints]:
    rung = np.arange(1, count)
    return [rung[(rung - 1) * BANDS // (count - 1) == band] for band in range(BANDS)]


def _fit_band(
    problem: Problem, positions: Floats, power: float, modes: list[Component], rng: np.random.Generator
) -> Mixture:
    pooled = rng.permutation(positions.reshape(-1, positions.shape[-1]))[:1500]
    widened = [(mean, covariance / max(power, 0.1)) for mean, covariance in modes]
    return fit_mixture(problem.density.layout, pooled, widened, rng)


def _respace(powers: Floats, log_ratios: Floats) -> tuple[Floats, Floats]:
    """New rungs that reject swaps equally often, about 40% of the time: their places among the old, and powers."""
    log_swaps = np.diff(powers) * -np.diff(log_ratios, axis=1)
    rejection = np.clip(1 - np.exp(np.minimum(log_swaps, 0)).mean(0), 1e-3, 0.99)
    # For Gaussian V the rejection rate is erf(gap), and gaps add up where rates would saturate.
    barrier = np.concatenate([[0.0], np.cumsum(erfinv(rejection))])
    count = int(np.clip(barrier[-1] / erfinv(0.4) + 2, BANDS + 2, _MOST_RUNGS))
    places = np.interp(np.linspace(0, barrier[-1], count), barrier, np.arange(len(powers)))
    # Rungs are near geometric, so they are interpolated in logs, except next to 0.
    above = np.exp(np.interp(places, np.arange(1, len(powers)), np.log(powers[1:])))
    return places, np.where(places < 1, powers[1] * places**2, above)


def _scales(problem: Problem, positions: Floats) -> Floats:
    """The spread of each coordinate, shared between the units of a layer."""
    flat, layout = positions.reshape(-1, positions.shape[-1]), problem.density.layout
    squares = flat.var(0) + layout.of_units(flat.shape[1]) * flat.mean(0) ** 2
    return np.sqrt(layout.shared_between_units(squares) + 1e-8)
