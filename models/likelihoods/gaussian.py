"""y ~ N(f, 1/β)."""

from dataclasses import dataclass

import numpy as np

from hyperprior.models.kernels.specification import GAUSSIAN
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.normal import log_normal
from hyperprior.models.types import Floats


@dataclass(frozen=True)
class GaussianNoise(Likelihood):
    family = GAUSSIAN
    gaussian = True
    canonical = True

    def __str__(self) -> str:
        return "gaussian"

    def log_normaliser(self, precision: Floats) -> Floats:
        return log_normal(1, 0, precision)

    def misfit(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        return 0.5 * precision * self.squares(f, y, precision)

    def slope(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        return precision * (y - f)

    def squares(self, f: Floats, y: Floats, precision: Floats, rng: np.random.Generator | None = None) -> Floats:
        return (y - f) ** 2

    def information(self, f: Floats, precision: Floats) -> Floats:
        return precision

    def simulate(self, f: Floats, precision: Floats, rng: np.random.Generator) -> Floats:
        return rng.normal(self.mean(f), self.noise_scale(f, precision))
