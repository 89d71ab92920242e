"""y = f + t/√β, for a standard Student variable t.

That is N(f, 1/βu) with u ~ Gamma(ν/2, ν/2) for each row. So β is conjugate given the u, with χ² = Σ u (y − f)².
"""

import math
from dataclasses import dataclass

import numpy as np

from hyperprior.models.kernels.specification import STUDENT
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.types import Floats

_BULK = 3.0  # Widths of the central 80% that a target may lie from the median, and still set the scale.


@dataclass(frozen=True)
class StudentNoise(Likelihood):
    degrees: float = 4.0

    family = STUDENT
    conjugate = False

    def __str__(self) -> str:
        return f"student:{self.degrees:.15g}"

    @property
    def tail_degrees(self) -> float:
        return self.degrees

    def bulk(self, y: Floats) -> Floats:
        low, middle, high = np.quantile(y, [0.1, 0.5, 0.9], axis=0)
        reach = np.where(high > low, _BULK * (high - low), np.inf)
        return np.clip(y, middle - reach, middle + reach)

    def log_normaliser(self, precision: Floats) -> Floats:
        nu = self.degrees
        return math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) + 0.5 * np.log(precision / (nu * np.pi))

    def misfit(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        return (self.degrees + 1) / 2 * np.log1p(precision * (y - f) ** 2 / self.degrees)

    def _latent_mean(self, residual: Floats, precision: Floats) -> Floats:
        """E[u | r] = (ν + 1)/(ν + βr²)."""
        return (self.degrees + 1) / (self.degrees + precision * residual**2)

    def slope(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        return precision * self._latent_mean(y - f, precision) * (y - f)

    def squares(self, f: Floats, y: Floats, precision: Floats, rng: np.random.Generator | None = None) -> Floats:
        terms, shape = self._latent_mean(y - f, precision) * (y - f) ** 2, (self.degrees + 1) / 2
        return terms * rng.gamma(shape, 1 / shape, terms.shape) if rng else terms

    def information(self, f: Floats, precision: Floats) -> Floats:
        return precision * (self.degrees + 1) / (self.degrees + 3)

    def simulate(self, f: Floats, precision: Floats, rng: np.random.Generator) -> Floats:
        return f + rng.standard_t(self.degrees, f.shape) * precision**-0.5
