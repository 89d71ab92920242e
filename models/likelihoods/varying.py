"""y ~ N(f, e^(2g)/β): the net has a second output g for each target, which sets the noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hyperprior.models.functions import Functions
from hyperprior.models.kernels.specification import VARYING
from hyperprior.models.likelihoods.gaussian import GaussianNoise
from hyperprior.models.types import Floats

_FARTHEST = 100.0  # A g beyond this, which only a trial step or a far input reaches, would overflow.


@dataclass(frozen=True)
class VaryingNoise(GaussianNoise):
    """The outputs are every f, then every g."""

    family = VARYING
    canonical = False
    constant_information = False

    def __str__(self) -> str:
        return "varying"

    def outputs(self, targets: Sequence[str]) -> tuple[str, ...]:
        return (*targets, *(f"log noise of {target}" for target in targets))

    def mean(self, f: Floats) -> Floats:
        return f[..., : f.shape[-1] // 2]

    def _level(self, f: Floats) -> Floats:
        return f[..., f.shape[-1] // 2 :].clip(-_FARTHEST, _FARTHEST)

    def noise_scale(self, f: Floats, precision: Floats) -> Floats:
        return np.exp(self._level(f)) * precision**-0.5

    def misfit(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        return super().misfit(f, y, precision) + self._level(f)

    def slope(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        residual = y - self.mean(f)
        pull = residual / self.noise_scale(f, precision) ** 2
        return np.concatenate([pull, pull * residual - 1], axis=-1)

    def squares(self, f: Floats, y: Floats, precision: Floats, rng: np.random.Generator | None = None) -> Floats:
        return (y - self.mean(f)) ** 2 * np.exp(-2 * self._level(f))

    def information(self, f: Floats, precision: Floats) -> Floats:
        local = self.noise_scale(f, precision) ** -2
        return np.concatenate([local, np.full_like(local, 2.0)], axis=-1)

    def functions(self, f: Floats, precision: Floats) -> Functions:
        """g and β can trade with each other, so it is the noise itself that is compared."""
        values = np.concatenate([self.mean(f), np.log(self.noise_scale(f, precision))], axis=-1)
        return Functions(values, self.information(f, precision))
