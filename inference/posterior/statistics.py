"""ArviZ's diagnostics on plain arrays. ArviZ takes half a second to import, which `fit` and `predict` are spared."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from hyperprior.models.types import Floats

MAX_PARETO_K = 0.7
_SHORTEST_TAIL = 5
_FLAT_TAIL = np.log(2)  # A Pareto tail with k = 0.7 spans a factor of about 40.


def arviz() -> Any:
    from arviz_stats.base import array_stats

    return array_stats


@dataclass(frozen=True)
class Smoothed:
    log_weights: Floats  # Normalised.
    pareto_k: float  # −∞ if the weights have no tail, and ∞ if they have one that cannot be fitted.


def smooth(log_weights: Floats, efficiency: float = 1.0) -> Smoothed:
    """Pareto-smoothed importance weights, for draws whose effective number is `efficiency` times their own.

    Where the largest weights are nearly equal none can dominate, and they are left as they are. ArviZ would fit
    their rounding errors, and call the tail heavy or raise.
    """
    logs, count = log_weights.ravel(), log_weights.size
    # The weights that PSIS fits.
    tail = int(3 * np.sqrt(count / efficiency) if count * efficiency > 225 else count / 5)
    if tail < _SHORTEST_TAIL:
        return Smoothed(log_softmax(log_weights), np.inf)
    if logs.max() - np.partition(logs, -tail)[-tail] < _FLAT_TAIL:
        return Smoothed(log_softmax(log_weights), -np.inf)
    smoothed, k = arviz().psislw(-logs, efficiency)  # ArviZ negates what it is given.
    return Smoothed(smoothed.reshape(log_weights.shape), np.inf if np.isnan(k) else float(k))
