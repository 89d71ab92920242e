"""Predictive distributions at given rows, in the model's units. Arrays are (row, target)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Protocol

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri, stdtr, stdtrit

from hyperprior.inference.posterior.kernels.compress import BINS, NOISE_CLASSES, compress
from hyperprior.inference.posterior.monte_carlo import BATCHES
from hyperprior.models.errors import InputError
from hyperprior.models.likelihoods.student import StudentNoise
from hyperprior.models.types import Floats


class Predictive(Protocol):
    @property
    def mean(self) -> Floats: ...

    @property
    def f_sd(self) -> Floats:
        """The sd of the function; NaN if it is not known."""

    @property
    def sd(self) -> Floats:
        """The sd of a new observation."""

    def quantile(self, probability: float) -> Floats:
        """A quantile of a new observation."""

    def log_density(self, y: Floats) -> Floats: ...

    def log_bin_masses(self, edges: Floats) -> Floats:
        """The log probability that a new observation falls below, between and above (edge, row, target)."""

    def batches(self) -> list["Predictive"]:
        """If it is made of Monte Carlo draws, one predictive for each batch of them; else none."""

    def without_noise(self) -> "Predictive":
        """The distribution of f."""

    def as_mixture(self) -> "MixturePredictive":
        """The same distribution, or all but, as a mixture of few components."""


class Approximation(Protocol):
    """All that the diagnosis and the report ask of a method."""

    @property
    def h(self) -> Floats | None:
        """Its α and β, or their geometric means. NaN for any that it does not state."""

    def predictive(self, x: Floats) -> Predictive: ...


@dataclass(frozen=True, eq=False)
class NormalPredictive:
    mean: Floats
    f_sd: Floats
    sd: Floats

    def quantile(self, probability: float) -> Floats:
        return self.mean + ndtri(probability) * self.sd

    def log_density(self, y: Floats) -> Floats:
        return _log_normal(y, self.mean, self.sd)

    def log_bin_masses(self, edges: Floats) -> Floats:
        return _log_normal_bins(edges, self.mean, self.sd)

    def batches(self) -> list[Predictive]:
        return []

    def without_noise(self) -> Predictive:
        return NormalPredictive(self.mean, self.f_sd, self.f_sd)

    def as_mixture(self) -> "MixturePredictive":
        noise_sd = np.sqrt(np.maximum(self.sd**2 - (f_sd := np.nan_to_num(self.f_sd)) ** 2, 0))
        return MixturePredictive(self.mean[None], noise_sd[None], f_sd[None], np.ones(1))


@dataclass(frozen=True, eq=False)
class MixturePredictive:
    """A mixture along the first axis of f ~ N(`f`, `within`²), to which noise is added.

    Without `weights` the components are Monte Carlo draws. With finite `degrees` the noise is Student's, of scale
    `noise_sd`, and `within` must be small: it only widens that scale.
    """

    f: Floats
    noise_sd: Floats
    within: Floats | None = None
    weights: Floats | None = None
    degrees: float = np.inf

    def average(self, values: Floats) -> Floats:
        return np.average(values, axis=0, weights=self.weights)

    @cached_property
    def _sds(self) -> Floats:
        return np.maximum(self.noise_sd if self.within is None else np.hypot(self.noise_sd, self.within), 1e-100)

    def without_noise(self) -> Predictive:
        return replace(self, noise_sd=0 * self.noise_sd, degrees=np.inf)

    def as_mixture(self) -> "MixturePredictive":
        return self._few

    @cached_property
    def _few(self) -> "MixturePredictive":
        """Draws that are alike in f and in noise become one component with their moments."""
        if self.weights is not None:
            return self
        log_noise = np.log(self._sds)
        classes = NOISE_CLASSES * (log_noise - log_noise.min(0)) / (1.001 * np.ptp(log_noise, axis=0) + 1e-9)
        count, *sums = compress(
            np.ascontiguousarray(self.f), self.mean, self.f_sd, self.noise_sd**2, classes.astype(np.int64)
        )
        gap, square, noise = (values / np.maximum(count, 1) for values in sums)
        within = np.sqrt(np.maximum(square - gap**2, 0))
        return MixturePredictive(self.mean + gap, np.sqrt(noise), within, count / len(self.f), self.degrees)

    @cached_property
    def mean(self) -> Floats:
        return self.average(self.f)

    @cached_property
    def f_sd(self) -> Floats:
        gaps = self.f - self.mean
        if self.within is None:
            return np.sqrt(np.einsum("drt,drt->rt", gaps, gaps) / len(gaps))
        return np.sqrt(self.average(gaps**2 + self.within**2))

    @cached_property
    def sd(self) -> Floats:
        inflation = 1 / (1 - 2 / self.degrees) if self.degrees > 2 else np.inf
        return np.sqrt(self.f_sd**2 + inflation * self.average(self.noise_sd**2))

    @property
    def typical_noise(self) -> Floats:
        """The geometric mean of its scale."""
        return np.exp(self.average(np.log(np.maximum(self.noise_sd, 1e-100))))

    def _log_average(self, logs: Floats) -> Floats:
        weights = np.full(len(logs), 1 / len(logs)) if self.weights is None else self.weights
        return logsumexp(np.moveaxis(logs, 0, -1) + np.moveaxis(np.log(np.maximum(weights, 1e-300)), 0, -1), axis=-1)

    def _log_densities(self, y: Floats) -> Floats:
        if self.degrees == np.inf:
            return _log_normal(y, self.f, self._sds)
        return StudentNoise(self.degrees).log_density(self.f, y, self._sds**-2)

    def log_density(self, y: Floats) -> Floats:
        return self._log_average(self._log_densities(y))

    def cdf(self, y: Floats) -> Floats:
        z = (y - self.f) / self._sds
        return self.average(ndtr(z) if self.degrees == np.inf else np.interp(np.arctan(z), *_student_cdf(self.degrees)))

    def component_quantile(self, probability: float) -> Floats:
        return self.f + stdtrit(self.degrees, probability) * self._sds

    def quantile(self, probability: float) -> Floats:
        """By Newton's method, kept inside a bracket that starts at the components' own quantiles."""
        if self.weights is None and len(self.f) > 2 * BINS * NOISE_CLASSES:
            return self._few.quantile(probability)
        own = self.component_quantile(probability)
        low, high = own.min(0), own.max(0)
        reach = np.hypot(self.average(own) - self.mean, ndtri(probability) * self._spread)
        y = np.clip(self.mean + np.sign(probability - 0.5) * reach, low, high)
        for _ in range(200):
            excess = self.cdf(y) - probability
            moving = (np.abs(excess) > 1e-5 * min(probability, 1 - probability)) & (high - low > 1e-12 * np.abs(y))
            if not moving.any():
                break
            low, high = np.where(excess < 0, y, low), np.where(excess < 0, high, y)
            newton = y - excess / np.maximum(self.average(np.exp(self._log_densities(y))), 1e-200)
            y = np.where(moving, np.where((low < newton) & (newton < high), newton, 0.5 * (low + high)), y)
        return y

    @property
    def _spread(self) -> Floats:
        """The sd of the components' centres."""
        return np.sqrt(self.average((self.f - self.mean) ** 2))

    def log_bin_masses(self, edges: Floats) -> Floats:
        if self.weights is None or self.degrees < np.inf:
            return _log_steps([self.cdf(edge) for edge in edges])
        return self._log_average(
            np.array([_log_normal_bins(edges, *pair) for pair in zip(self.f, self._sds, strict=True)])
        )

    def batches(self) -> list[Predictive]:
        if self.weights is not None:
            return []
        parts = zip(np.array_split(self.f, BATCHES), np.array_split(self.noise_sd, BATCHES), strict=True)
        return [replace(self, f=f, noise_sd=noise_sd) for f, noise_sd in parts]


@dataclass(frozen=True, eq=False)
class SamplePredictive:
    """Draws of new observations: (draw, row, target)."""

    y: Floats

    @property
    def mean(self) -> Floats:
        return self.y.mean(0)

    @property
    def f_sd(self) -> Floats:
        return np.full(self.y.shape[1:], np.nan)

    @property
    def sd(self) -> Floats:
        return self.y.std(0)

    def quantile(self, probability: float) -> Floats:
        return np.quantile(self.y, probability, axis=0)

    def log_density(self, y: Floats) -> Floats:
        """By a Gaussian kernel of Silverman's width."""
        width = np.maximum(1.06 * self.sd * len(self.y) ** -0.2, 1e-100)
        return MixturePredictive(self.y, width[None]).log_density(y)

    def log_bin_masses(self, edges: Floats) -> Floats:
        return _log_steps([(self.y <= edge).mean(0) for edge in edges])

    def batches(self) -> list[Predictive]:
        return list(map(SamplePredictive, np.array_split(self.y, BATCHES)))

    def without_noise(self) -> Predictive:
        raise InputError("Draws of new observations do not say what the function is.")

    def as_mixture(self) -> MixturePredictive:
        return MixturePredictive(self.y, np.zeros_like(self.y[:, :1])).as_mixture()


@cache
def _student_cdf(degrees: float) -> tuple[Floats, Floats]:
    """A table against arctan z. Reading it is many times faster than computing the function."""
    angles = np.linspace(-np.pi / 2, np.pi / 2, 8193)
    return angles, stdtr(degrees, np.tan(angles))


def _log_normal(y: Floats, mean: Floats, sd: Floats) -> Floats:
    return -0.5 * ((y - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def _log_normal_bins(edges: Floats, mean: Floats, sd: Floats) -> Floats:
    end = np.full_like(edges[:1], np.inf)
    z = np.concatenate([-end, (edges - mean) / sd, end])
    # Bins above the mean are mirrored, because the CDF keeps its precision only in the lower tail.
    above = z[:-1] > 0
    low, high = log_ndtr(np.where(above, -z[1:], z[:-1])), log_ndtr(np.where(above, -z[:-1], z[1:]))
    return high + np.log(-np.expm1(np.minimum(low - high, -1e-300)))


def _log_steps(cdf: list[Floats]) -> Floats:
    return np.log(np.maximum(np.diff(cdf, axis=0, prepend=0.0, append=1.0), 1e-300))


def in_blocks(rows: int, read: Callable[[slice], Floats], each: Callable[..., Any] = map) -> Floats:
    """Join what `read` gives for each block of rows, along the last axis but one, in bounded memory."""
    return np.concatenate(list(each(read, [slice(start, start + 256) for start in range(0, rows, 256)])), axis=-2)


def by_rows(method: Approximation, x: Floats, read: Callable[[Predictive, slice], Floats]) -> Floats:
    """What `read` makes of the predictive at x, `in_blocks`."""
    return in_blocks(len(x), lambda rows: read(method.predictive(x[rows]), rows))
