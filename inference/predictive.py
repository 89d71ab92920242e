"""Predictive distributions at given rows, in the model's units. Arrays are (row, target)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri

from hyperprior.models.types import Floats


class Predictive(Protocol):
    @property
    def mean(self) -> Floats: ...

    @property
    def f_sd(self) -> Floats:
        """The sd of the function."""

    @property
    def sd(self) -> Floats:
        """The sd of a new observation."""

    def quantile(self, probability: float) -> Floats:
        """A quantile of a new observation."""

    def log_density(self, y: Floats) -> Floats: ...

    def log_bin_masses(self, edges: Floats) -> Floats:
        """The log probability that a new observation falls below, between and above (edge, row, target)."""


class Approximation(Protocol):
    """All that the diagnosis and the report ask of a method."""

    @property
    def h(self) -> Floats | None:
        """The α and β that it settles on, if it does."""

    def predictive(self, x: Floats) -> Predictive: ...


@dataclass(frozen=True, eq=False)
class NormalPredictive:
    mean: Floats
    f_sd: Floats
    noise_sd: Floats

    @cached_property
    def sd(self) -> Floats:
        return np.hypot(self.f_sd, self.noise_sd)

    def quantile(self, probability: float) -> Floats:
        return self.mean + ndtri(probability) * self.sd

    def log_density(self, y: Floats) -> Floats:
        return _log_normal(y, self.mean, self.sd)

    def log_bin_masses(self, edges: Floats) -> Floats:
        end = np.full_like(edges[:1], np.inf)
        z = np.concatenate([-end, (edges - self.mean) / self.sd, end])
        # Bins above the mean are mirrored, because the CDF keeps its precision only in the lower tail.
        above = z[:-1] > 0
        low, high = log_ndtr(np.where(above, -z[1:], z[:-1])), log_ndtr(np.where(above, -z[:-1], z[1:]))
        return high + np.log(-np.expm1(np.minimum(low - high, -1e-300)))


@dataclass(frozen=True, eq=False)
class MixturePredictive:
    """An equal mixture of N(f, noise_sd²) over draws: f is (draw, row, target), noise_sd (draw, 1, target)."""

    f: Floats
    noise_sd: Floats

    @cached_property
    def mean(self) -> Floats:
        return self.f.mean(0)

    @cached_property
    def f_sd(self) -> Floats:
        return self.f.std(0)

    @cached_property
    def sd(self) -> Floats:
        return np.sqrt(self.f_sd**2 + (self.noise_sd**2).mean(0))

    def log_density(self, y: Floats) -> Floats:
        return logsumexp(_log_normal(y, self.f, self.noise_sd), axis=0) - np.log(len(self.f))

    def cdf(self, y: Floats) -> Floats:
        return ndtr((y - self.f) / self.noise_sd).mean(0)

    def quantile(self, probability: float) -> Floats:
        """By Newton's method, kept inside a bracket that starts at Cantelli's bounds."""
        low = self.mean - self.sd * np.sqrt((1 - probability) / probability)
        high = self.mean + self.sd * np.sqrt(probability / (1 - probability))
        y = self.mean + ndtri(probability) * self.sd
        for _ in range(100):
            z = (y - self.f) / self.noise_sd
            excess = ndtr(z).mean(0) - probability
            moving = np.abs(excess) > 1e-5 * min(probability, 1 - probability)
            if not moving.any():
                break
            low, high = np.where(excess < 0, y, low), np.where(excess < 0, high, y)
            density = (np.exp(-0.5 * z * z) / self.noise_sd).mean(0) / np.sqrt(2 * np.pi)
            newton = y - excess / np.maximum(density, 1e-300)
            y = np.where(moving, np.where((low < newton) & (newton < high), newton, 0.5 * (low + high)), y)
        return y

    def bin_masses(self, edges: Floats) -> Floats:
        return np.maximum(np.diff([self.cdf(edge) for edge in edges], axis=0, prepend=0.0, append=1.0), 0.0)

    def log_bin_masses(self, edges: Floats) -> Floats:
        return np.log(np.maximum(self.bin_masses(edges), 1e-300))


def _log_normal(y: Floats, mean: Floats, sd: Floats) -> Floats:
    return -0.5 * ((y - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def by_rows(method: Approximation, x: Floats, read: Callable[[Predictive, slice], Floats]) -> Floats:
    """Join what `read` makes of the predictive for each block of rows, along the row axis, in bounded memory."""
    blocks = [slice(start, start + 256) for start in range(0, max(len(x), 1), 256)]
    return np.concatenate([read(method.predictive(x[rows]), rows) for rows in blocks], axis=-2)
