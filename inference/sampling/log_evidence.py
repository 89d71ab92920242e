"""The log evidence as it is reported, and a lower bound on it that needs no convergence."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, stdtrit

from hyperprior.models.types import Floats

MOST_ERROR = 0.15  # In nats, for a certified log evidence.
_RISK = 1e-3
_LARGEST = 2000


@dataclass(frozen=True)
class LogEvidence:
    """In the model's units."""

    value: float
    se: float
    degrees: int  # Of freedom of `se`.
    floor: float  # The `lower_bound` from importance weights.
    doubts: tuple[str, ...] = ()  # Why `value` may be further off than `se` says.
    contradicts_draws: bool = False

    def doubted(self, reason: str) -> "LogEvidence":
        return replace(self, doubts=(*self.doubts, reason))

    @property
    def reasons(self) -> list[str]:
        loose = f"The standard error of the log evidence is {self.se:.2g} nats; it must be at most {MOST_ERROR}."
        return [loose] * (not self.se <= MOST_ERROR) + list(self.doubts)

    @property
    def certified(self) -> bool:
        return not self.reasons

    @property
    def lower_bound(self) -> float:
        return self.floor if self.doubts else max(self.floor, self.value + stdtrit(self.degrees, _RISK) * self.se)


def lower_bound(log_weights: Floats) -> float:
    """A value that the log of the expected weight exceeds, in all but one of 1,000 runs, whatever the weights' law.

    If z is at least that expectation, Π(1 − λ + λ w/z) has a mean of at most 1 for any λ in [0, 1], and so has its
    average over several λ. By Markov's inequality a z that makes this exceed 1,000 is ruled out.
    """
    largest = np.sort(log_weights[np.isfinite(log_weights)])[-_LARGEST:]  # Taking the rest as 0 only lowers it.
    if not len(largest):
        return -np.inf
    stakes = np.geomspace(0.5 / len(log_weights), 0.5, 6)[:, None]
    rest = (len(log_weights) - len(largest)) * np.log1p(-stakes[:, 0])
    low, high = largest[-1] - np.log(len(log_weights)) - 20, largest[-1]
    for _ in range(14):
        middle = (low + high) / 2
        wealth = rest + np.log1p(stakes * np.expm1(largest - middle)).sum(1)
        low, high = (middle, high) if logsumexp(wealth) > np.log(len(stakes) / _RISK) else (low, middle)
    return float(low)
