"""Monte Carlo numbers with their errors, from batches of consecutive draws."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from hyperprior.models.types import Floats

BATCHES = 16
MARGIN = float(stdtrit(BATCHES - 1, 0.975))  # Standard errors in a 95% interval.


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float


def batches(draws: Floats) -> list[Floats]:
    """Split (chain, draw, ...) into runs of consecutive draws, chain after chain."""
    return np.array_split(draws.reshape(-1, *draws.shape[2:]), BATCHES)


def batch_means(draws: Floats) -> Floats:
    return np.array([batch.mean(0) for batch in batches(draws)])


def jackknife(statistic: Callable[[Floats], Floats], means: Floats) -> tuple[Floats, Floats]:
    """A function of posterior means, less its first-order bias, and its standard error.

    With θᵢ the statistic without batch i of n, these are n θ − (n − 1) mean θᵢ and √(n − 1) sd θᵢ.
    """
    count, total = len(means), means.sum(0)
    without = np.array([statistic((total - batch) / (count - 1)) for batch in means])
    return count * statistic(total / count) - (count - 1) * without.mean(0), np.sqrt(count - 1) * without.std(0)


def posterior_mean(draws: Floats) -> Estimate:
    """The mean of one quantity, given as (chain, draw)."""
    return Estimate(float(draws.mean()), float(batch_means(draws).std(ddof=1) / np.sqrt(BATCHES)))
