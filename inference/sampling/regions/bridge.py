"""The mass of a region, by Meng and Wong's optimal bridge between its draws and a t distribution."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from hyperprior.inference.approximations.symmetry import log_relabellings
from hyperprior.inference.posterior.monte_carlo import BATCHES, batches
from hyperprior.inference.sampling.kernels.bridge import log_ratios, proposals_in_cell
from hyperprior.inference.sampling.kernels.jumps import Mixture
from hyperprior.inference.sampling.log_evidence import lower_bound
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_LEAST_OVERLAP = 30  # Draws' worth, on each side.
_PROPOSALS_A_DRAW, _MOST_PROPOSALS, _MOST_DRAWS = 6, 60_000, 8000
_PIECE = 4000
_CORRELATED = 10  # Draws this far apart are taken as independent.


@dataclass(frozen=True)
class Mass:
    """log ∫ p(w, h, D) over a region and all its relabelled copies, in the model's units."""

    value: float
    se: float
    resolved: bool  # Whether the two sides overlap enough for `value` and `se` to be believed.
    low: float  # From the proposals alone, so it holds whatever the chains did.
    high: float  # For the part of the region that the chains have seen.


def bridge(
    problem: Problem, stiffness: Floats, mixture: Mixture, k: int, positions: Floats, rng: np.random.Generator
) -> Mass:
    """`positions` are (chain, draw, coordinate) in cell k, and must not be those that the mixture was fitted to.

    With l = log p/q, Z solves Σ_proposals σ(l − c) = Σ_draws σ(c − l), where c = log(Z proposals/draws). Each side
    gives a bound too, since the mean of eˡ over the proposals is Z, and that of e⁻ˡ over the draws is at most 1/Z.
    """
    target, sizes = problem.target(stiffness), problem.network.sizes
    positions = positions[:, :: -(-positions[..., 0].size // _MOST_DRAWS)]
    ours = log_ratios(target, mixture, k, np.concatenate(positions))
    count = _PIECE * int(np.clip(_PROPOSALS_A_DRAW * len(ours), _PIECE, _MOST_PROPOSALS) // _PIECE)
    theirs = np.full((count // _PIECE, _PIECE), -np.inf)
    for piece in theirs:
        inside = log_ratios(target, mixture, k, proposals_in_cell(sizes, mixture, k, _PIECE, rng))
        piece[: len(inside)] = inside
    shift = log_relabellings(problem.network) + np.log(np.diff(mixture.cumulative, prepend=0)[k])
    ours, theirs = ours + shift, theirs.ravel() + shift

    low, high, odds = ours.min() - 50, ours.max() + 50, np.log(count / len(ours))
    near = theirs[theirs > low]
    for _ in range(30):
        middle = (low + high) / 2
        if expit(near - middle - odds).sum() > expit(middle + odds - ours).sum():
            low = middle
        else:
            high = middle
    up, down = expit(near - middle - odds), expit(middle + odds - ours)
    overlap = min(up.sum(), down.sum())
    # The relative errors of the two sums add. The draws' comes from batches, since they are correlated.
    relative = (up**2).sum() / max(up.sum() ** 2, 1e-300) + _error_of_mean(down / max(down.mean(), 1e-300)) ** 2
    return Mass(
        float(middle),
        float(np.sqrt(relative)),
        bool(overlap >= _LEAST_OVERLAP),
        lower_bound(theirs),
        -lower_bound(-ours[::_CORRELATED]),
    )


def _error_of_mean(values: Floats) -> float:
    return float(np.std([batch.mean() for batch in batches(values[None])], ddof=1) / np.sqrt(BATCHES))


def total(masses: list[Mass]) -> Mass:
    """Regions do not overlap, so their masses add."""
    values, errors, lows, highs = np.array([(mass.value, mass.se, mass.low, mass.high) for mass in masses]).T
    value = float(logsumexp(values))
    doubtful = [mass.high for mass in masses if not mass.resolved]
    resolved = not doubtful or bool(logsumexp(doubtful) < value + np.log(0.02))
    se = float(np.linalg.norm(np.exp(values - value) * errors))
    return Mass(value, se, resolved, float(logsumexp(lows)), float(logsumexp(highs)))
