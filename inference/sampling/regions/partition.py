"""Dividing the posterior into cells, one for each place where chains have been.

A position belongs to the cell whose t distribution is highest there, after relabelling. So every function lies in
exactly one cell: cutting one region in two costs time, and never counts anything twice.
"""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.sampling.kernels.jumps import align_all
from hyperprior.inference.sampling.proposals import Component, build_mixture
from hyperprior.models.layout import Layout
from hyperprior.models.types import Floats

_SAME_PLACE = 2.0  # A chain is in another's place if it is at most this many times as far out, in squared sds.
_DRAWS_A_COORDINATE = 6  # What the first guess at a covariance is worth.
_MOST_DRAWS = 3000


@dataclass(frozen=True)
class Visit:
    """Where one chain has been."""

    positions: Floats
    covariance: Floats  # A first guess, from its metric.
    log_density: float  # The mean over its draws.

    @property
    def rough_mass(self) -> float:
        return self.log_density + 0.5 * float(np.linalg.slogdet(self.covariance)[1])


def places(layout: Layout, visits: list[Visit], rng: np.random.Generator) -> list[tuple[list[int], Component]]:
    """The visits that are to one place, and the mean and covariance there. The heaviest places come first."""
    waiting, found = sorted(range(len(visits)), key=lambda i: -visits[i].rough_mass), []
    while waiting:
        leader = visits[waiting[0]]
        component = leader.positions.mean(0), leader.covariance
        few = [_aligned(layout, component, _thinned(visits[i].positions, 50), rng) for i in waiting]
        precision = np.linalg.inv(leader.covariance)
        distances = [np.median((((own - component[0]) @ precision) * (own - component[0])).sum(1)) for own in few]
        members = [i for i, d in zip(waiting, distances, strict=True) if d <= _SAME_PLACE * distances[0] + 10]
        waiting = [i for i in waiting if i not in members]
        pooled = _thinned(np.concatenate([visits[i].positions for i in members]), _MOST_DRAWS)
        found.append((members, fitted(layout, component, pooled, rng)))
    return found


def fitted(layout: Layout, guess: Component, positions: Floats, rng: np.random.Generator) -> Component:
    """The mean and covariance of `positions` once they are labelled alike. The guess at the covariance keeps a say."""
    aligned = _aligned(layout, guess, positions, rng)
    gaps, say = aligned - aligned.mean(0), _DRAWS_A_COORDINATE * aligned.shape[1]
    return aligned.mean(0), (gaps.T @ gaps + say * guess[1]) / (len(gaps) + say)


def _aligned(layout: Layout, component: Component, positions: Floats, rng: np.random.Generator) -> Floats:
    return align_all(build_mixture(layout, [component], np.ones(1), rng), positions)[0][0]


def _thinned(positions: Floats, most: int) -> Floats:
    return positions[:: -(-len(positions) // most)].copy()
