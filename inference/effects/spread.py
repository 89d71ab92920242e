"""The posterior of some quantities, and its summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hyperprior.inference.posterior.predictive import MixturePredictive
from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats

STATISTICS = ("mean", "sd", "lower", "upper")
LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Spread:
    """A mixture of N(`centres`, `sds`²), which are (component, quantity, output). A draw has an sd of 0."""

    centres: Floats
    sds: Floats
    shares: Floats

    @classmethod
    def of_draws(cls, values: Floats, gaussian: bool = False) -> Self:
        """If the values are known to be `gaussian`, their moments give better quantiles than their order does."""
        if gaussian:
            return cls(values.mean(0)[None], values.std(0)[None], np.ones(1))
        return cls(values, np.zeros_like(values), np.full(len(values), 1 / len(values)))

    @classmethod
    def pooled(cls, parts: Sequence[Self], shares: Floats) -> Self:
        weights = np.concatenate([share * part.shares for part, share in zip(parts, shares, strict=True)])
        centres, sds = np.concatenate([part.centres for part in parts]), np.concatenate([part.sds for part in parts])
        return cls(centres, sds, weights / weights.sum())

    def statistics(self, level: float = LEVEL) -> Floats:
        """The `STATISTICS`, along a last axis. The interval is central."""
        if level is None or not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        mixture = MixturePredictive(self.centres, np.zeros(1), self.sds, self.shares)
        ends = [0.5 - level / 2, 0.5 + level / 2]
        if self.sds.any():
            interval = list(map(mixture.quantile, ends))
        else:
            interval = list(np.quantile(self.centres, ends, axis=0, weights=self.shares, method="inverted_cdf"))
        return np.stack([mixture.mean, mixture.f_sd, *interval], axis=-1)
