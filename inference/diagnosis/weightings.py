"""The weightings of a posterior's parts that cannot be ruled out, and the extremes of a measure over them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import log_softmax, softmax

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.ensemble import Ensemble
from hyperprior.inference.posterior.monte_carlo import BATCHES, batch_means
from hyperprior.models.types import Floats, Ints

_NOTHING = 12.0  # Nats below which a weight is as good as 0.
_TYPICAL_ESS, _WORST_ESS = 300, 60


def has_mixed(values: Floats) -> bool:
    """Whether quantities of shape (chain, draw, ...) have enough effective draws, by the variance of batch means."""
    ess = BATCHES * (values.var((0, 1)) + 1e-300) / (batch_means(values).var(0, ddof=1) + 1e-305)
    return bool(np.median(ess) >= _TYPICAL_ESS and ess.min() >= _WORST_ESS)


@dataclass(frozen=True)
class Weightings:
    """A part is a region, or where its chains have not mixed, one of those. They may share its weight in any way."""

    parts: list[Draws]
    region: Ints  # Of each part.
    low: Floats  # Of each region's log weight.
    high: Floats

    @classmethod
    def of(cls, ensemble: Ensemble, mixed: list[bool]) -> "Weightings":
        split = [[draws] if whole else draws.by_chain() for draws, whole in zip(ensemble.regions, mixed, strict=True)]
        region = np.repeat(np.arange(len(split)), [len(parts) for parts in split])
        low = np.maximum(ensemble.low, ensemble.high.min() - _NOTHING)
        return cls([part for parts in split for part in parts], region, low, ensemble.high)

    def least(self, measure: Callable[[Floats], Floats]) -> Floats:
        """The weights at which `measure` is least. It takes lines of weights, and gives a value for each."""
        regions, parts = len(self.low), len(self.parts)
        if parts == 1:
            return np.ones(1)
        low, high = np.append(self.low, np.full(parts, -_NOTHING)), np.append(self.high, np.zeros(parts))
        own = np.hstack([self.region[:, None] == np.arange(regions), np.eye(parts, dtype=bool)])
        level = np.append(np.clip(self.low.max(), self.low, self.high), np.zeros(parts))

        def with_slopes(point: Floats) -> tuple[float, Floats]:
            values = measure(self._weights(point + 1e-5 * np.eye(len(point) + 1, len(point), -1)))
            return values[0], (values[1:] - values[0]) / 1e-5

        # From weights as even as can be, and from the part that does best alone, with the others just in reach.
        corners = np.where(own, high, low)
        corner = corners[measure(self._weights(corners)).argmin()]
        ends = [
            scipy.optimize.minimize(
                with_slopes, start, jac=True, bounds=np.column_stack([low, high]), options={"maxiter": 30, "ftol": 1e-5}
            ).x
            for start in (level, np.maximum(corner, level - 3))
        ]
        candidates = self._weights(np.array([corner, *ends]))
        return candidates[measure(candidates).argmin()]

    def _weights(self, points: Floats) -> Floats:
        between, within = points[:, : len(self.low)], points[:, len(self.low) :].copy()
        for k in range(len(self.low)):
            within[:, self.region == k] = log_softmax(within[:, self.region == k], axis=1)
        return softmax(between[:, self.region] + within, axis=1)
