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


def jackknife(statistic: Callable[..., Floats], *means: Floats) -> tuple[Floats, Floats]:
    """A function of posterior means, given for each batch, less its first-order bias; and its standard error.

    With θᵢ the statistic without batch i of n, these are n θ − (n − 1) mean θᵢ and √(n − 1) sd θᵢ.
    """
    count, totals = len(means[0]), [each.sum(0) for each in means]
    rests = [(total - each) / (count - 1) for total, each in zip(totals, means, strict=True)]
    without, whole = np.array(list(map(statistic, *rests))), statistic(*(total / count for total in totals))
    return count * whole - (count - 1) * without.mean(0), np.sqrt(count - 1) * without.std(0)


def posterior_mean(draws: Floats) -> Estimate:
    """The mean of one quantity, given as (chain, draw)."""
    return Estimate(float(draws.mean()), float(batch_means(draws).std(ddof=1) / np.sqrt(BATCHES)))
