"""The mass of a region, by Meng and Wong's optimal bridge between its draws and a distribution that is fitted to it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logsumexp, softmax

from hyperprior.inference.posterior.monte_carlo import posterior_mean
from hyperprior.inference.sampling.kernels.bridge import anneal_in_cell, log_ratios, proposals_in_cell
from hyperprior.inference.sampling.kernels.hamiltonian import Rungs
from hyperprior.inference.sampling.kernels.jumps import Mixture
from hyperprior.inference.sampling.log_evidence import lower_bound
from hyperprior.inference.workers import Workers
from hyperprior.models.kernels.precision import LOG_2PI
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_AMPLE_OVERLAP = 25  # Draws' worth, on each side.
_PROPOSALS_A_DRAW, _MOST_PROPOSALS, _MOST_DRAWS = 6, 240_000, 40_000
_PIECE = 4000
_FARTHEST = 25.0  # With no overlap, the root says nothing. It is then held to this many nats above the lower bound.
_CORRELATED = 10  # Draws this far apart are taken as independent.
_FEWEST_PATHS, _PATHS_A_PIECE = 96, 16
_FIRST_POWER, _LEAPFROGS = 0.03, 20


@dataclass(frozen=True)
class Mass:
    """log ∫ p(w, h, D) over a region and all its relabelled copies, in the model's units."""

    value: float
    se: float
    overlap: float  # How many draws' worth the two sides of the bridge share.
    low: float  # From the proposals alone, so it holds whatever the chains did.
    high: float  # For the part of the region that the chains have seen.

    @property
    def resolved(self) -> bool:
        """Whether `value` and `se` can be believed."""
        return self.overlap >= _AMPLE_OVERLAP

    @property
    def interval(self) -> tuple[float, float]:
        """Where it lies, if the chains have seen all of the region."""
        margin = 4 * self.se + (0 if self.resolved else 5 / max(self.overlap, 0.6))
        low, high = min(self.low, self.value - self.se), max(self.high, self.value + self.se)
        return (
            max(low, self.value - margin) if self.overlap > 2 else low,
            min(high, self.value + margin) if self.value < self.low + _FARTHEST else high,
        )

    @property
    def error(self) -> float:
        """Without overlap, a bridge's own error says too little."""
        low, high = self.interval
        return self.se if self.resolved else max(self.se, min((high - low) / 8, 3.0))

    def with_other(self, other: "Mass") -> "Mass":
        """The better of two estimates of one mass, with the tighter of their bounds."""
        best = max(self, other, key=lambda mass: mass.overlap)
        return replace(best, low=max(self.low, other.low), high=min(self.high, other.high))


@dataclass(frozen=True, eq=False)
class Cell:
    """Cell k of a mixture, with draws from the posterior in it. Those must not be what the mixture was fitted to."""

    problem: Problem
    stiffness: Floats
    mixture: Mixture
    k: int
    positions: Floats  # Chain after chain.


def bridge(cell: Cell, rng: np.random.Generator) -> Mass:
    """From the cell's own t distribution, in one span."""
    target, mixture = cell.problem.density.target(cell.stiffness), cell.mixture
    ours = log_ratios(target, mixture, cell.k, cell.positions[:: -(-len(cell.positions) // _MOST_DRAWS)].copy())
    theirs = np.full((int(np.clip(_PROPOSALS_A_DRAW * len(ours), _PIECE, _MOST_PROPOSALS) // _PIECE), _PIECE), -np.inf)
    for piece in theirs:
        inside = log_ratios(target, mixture, cell.k, proposals_in_cell(mixture, cell.k, _PIECE, rng))
        piece[: len(inside)] = inside
    shift = cell.problem.density.layout.log_relabellings + np.log(np.diff(mixture.cumulative, prepend=0)[cell.k])
    return balanced(ours + shift, theirs.ravel() + shift, _CORRELATED)


def annealed_bridge(
    cell: Cell, root: Floats, steps: Floats, gradients: int, rng: np.random.Generator, workers: Workers
) -> Mass:
    """For a region too curved for one span: paths anneal between a Gaussian q and the posterior p, in both directions.

    By Crooks's theorem the sums of Δpower × log p/q along them stand in for log p/q itself. `root` and `steps` are
    those of a chain that is labelled as the cell is. The paths take about `gradients` in all.
    """
    problem, mixture, k = cell.problem, cell.mixture, cell.k
    moves = gradients / (2 * (2 + 0.65 * _LEAPFROGS))
    paths = _PATHS_A_PIECE * int(max(_FEWEST_PATHS, np.sqrt(moves)) / _PATHS_A_PIECE)
    powers = np.geomspace(_FIRST_POWER, 1 + _FIRST_POWER, max(40, int(moves / paths))) - _FIRST_POWER
    inverse, none = mixture.inverses[k], np.empty(0)
    tuning = np.tile(steps, (len(powers), 1)), np.full(len(powers), _LEAPFROGS), none[None], none[:, None, None]
    rungs = Rungs(powers, *tuning, root, mixture.means[k], none, inverse.T @ inverse)

    def travelled(piece: tuple[Floats, bool, np.random.Generator]) -> Floats:
        workers.check()
        target = problem.density.target(cell.stiffness)
        return workers.journal.piece(lambda: (anneal_in_cell(target, rungs, mixture, k, *piece),), piece[2])[0]

    draws = cell.positions[np.linspace(0, len(cell.positions) - 1, paths).astype(int)]
    proposals = mixture.means[k] + rng.normal(size=draws.shape) @ mixture.factors[k].T
    shift = problem.density.layout.log_relabellings + 0.5 * len(inverse) * LOG_2PI - np.log(inverse.diagonal()).sum()
    pieces = [
        (piece, upward, rng.spawn(1)[0])
        for starts, upward in ((draws, False), (proposals, True))
        for piece in np.split(starts, paths // _PATHS_A_PIECE)
    ]
    ours, theirs = shift + np.reshape(workers.map(travelled, pieces), (2, paths))
    return balanced(ours, theirs, 1)


def balanced(ours: Floats, theirs: Floats, correlated: int) -> Mass:
    """Given l = log p/q at draws and at proposals, Z solves Σ_proposals σ(l − c) = Σ_draws σ(c − l).

    There c = log(Z proposals/draws). Each side gives a bound too, since the mean of eˡ over the proposals is Z, and
    that of e⁻ˡ over the draws is at most 1/Z.
    """
    low, high, odds = ours.min() - 50, ours.max() + 50, np.log(len(theirs) / len(ours))
    near = theirs[theirs > low]
    for _ in range(30):
        middle = (low + high) / 2
        if expit(near - middle - odds).sum() > expit(middle + odds - ours).sum():
            low = middle
        else:
            high = middle
    up, down = expit(near - middle - odds), expit(middle + odds - ours)
    # The relative errors of the two sums add. The draws' comes from batches, since they are correlated.
    variance = (up**2).sum() / max(up.sum() ** 2, 1e-300) - 1 / len(theirs)
    variance += posterior_mean(down[None] / max(down.mean(), 1e-300)).se ** 2
    least, most = lower_bound(theirs), -lower_bound(-ours[::correlated])
    value = min(middle, least + _FARTHEST) if least > -np.inf else middle
    return Mass(float(value), float(np.sqrt(max(variance, 0))), float(min(up.sum(), down.sum())), least, most)


def total(masses: list[Mass]) -> Mass:
    """Regions do not overlap, so their masses add. One that is unresolved matters unless it is surely light."""
    values, errors, lows, highs = np.array([(mass.value, mass.error, mass.low, mass.high) for mass in masses]).T
    value = float(logsumexp(values))
    doubtful = sum(np.exp(min(mass.interval[1] - value, 0)) for mass in masses if not mass.resolved)
    se = float(np.linalg.norm(softmax(values) * errors))
    return Mass(value, se, np.inf if doubtful < 0.05 else 0.0, float(logsumexp(lows)), float(logsumexp(highs)))
