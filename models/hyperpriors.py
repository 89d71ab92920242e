"""Hyperpriors on a precision. One family, h^(a−1) e^(−bh) on [lower, upper], covers them all."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hyperprior.models.errors import InputError
from hyperprior.models.kernels import precision
from hyperprior.models.types import Floats

LARGEST_PRECISION = 1e100
WIDENING = 100
_SPELLINGS = "gamma:SHAPE,RATE, loguniform:LOW,HIGH, uniformsd:LOW,HIGH, flat:CUTOFF, flat or fixed:VALUE"


@dataclass(frozen=True)
class Hyperprior:
    """Make one with `Gamma`, `LogUniform`, `UniformSD`, `Flat` or `Fixed`. `str()` gives its command-line spelling."""

    spec: str
    shape: float
    rate: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return self.spec

    @property
    def fixed(self) -> bool:
        return self.lower == self.upper

    @property
    def proper(self) -> bool:
        return self.rate > 0 or self.upper < math.inf

    @cached_property
    def line(self) -> Floats:
        """The numbers that kernels take. An improper density is left as it is: 1 for the flat one."""
        numbers = self.shape, self.rate, self.lower, self.upper
        log_normaliser = precision.log_gamma_integral(*numbers) if self.proper and not self.fixed else 0.0
        return np.array([*numbers, log_normaliser])

    def scaled(self, factor: float) -> "Hyperprior":
        """The hyperprior of factor × h, which for α makes the weights √factor times smaller."""
        if self.rate:
            return Gamma(self.shape, _allowed(self.rate / factor))
        return self._between(factor * self.lower, factor * self.upper)

    def widened(self) -> "Hyperprior":
        """With any cut-offs 100 times farther out."""
        if self.fixed or self.upper == math.inf:
            return self
        return self._between(self.lower / WIDENING, WIDENING * self.upper)

    def _between(self, lower: float, upper: float) -> "Hyperprior":
        """The same power of h, with other bounds."""
        lower, upper = _allowed(lower), _allowed(upper)
        if not self.lower:
            return Flat(upper)
        if lower == upper:
            return Fixed(lower)
        return UniformSD(_allowed(upper**-0.5), _allowed(lower**-0.5)) if self.shape else LogUniform(lower, upper)

    def log_density(self, log_h: ArrayLike) -> Floats:
        """The log density of log h: a log h − b h − log Z inside the bounds."""
        log_h = np.asarray(log_h, float)
        h = np.exp(log_h)
        inside = (h >= self.lower * (1 - 1e-12)) & (h <= self.upper * (1 + 1e-12))
        value = self.shape * log_h - self.rate * h - self.line[precision.LOG_NORMALISER]
        return np.where(inside, value, -np.inf)

    def log_mass_above(self, h: float) -> float:
        if h >= self.upper or self.fixed:
            return -math.inf
        mass = precision.log_gamma_integral(self.shape, self.rate, max(h, self.lower), self.upper)
        return float(mass - self.line[precision.LOG_NORMALISER])

    def log_marginal(self, count: float, squares: ArrayLike) -> Floats:
        """log ∫ p(h) (h/2π)^(count/2) e^(−h squares/2) dh."""
        return self._integrate_out(count, squares)[0]

    def conditional_mean(self, count: float, squares: ArrayLike) -> Floats:
        """The mean of h ~ Gamma(a + count/2, b + squares/2), truncated like the prior."""
        return self._integrate_out(count, squares)[1]

    def conditional_variance(self, count: float, squares: ArrayLike) -> Floats:
        return self._integrate_out(count, squares)[2]

    def conditional_log_mean(self, count: float, squares: ArrayLike) -> Floats:
        """The mean of log h: log 2π plus twice the slope of `log_marginal` in the count."""
        slope = (self.log_marginal(count + 1e-3, squares) - self.log_marginal(count - 1e-3, squares)) / 2e-3
        return 2 * slope + precision.LOG_2PI

    def conditional_mass(self, low: float, high: float, count: float, squares: ArrayLike) -> Floats:
        """The probability that h lies between `low` and `high`."""
        if max(low, self.lower) >= min(high, self.upper):
            return np.zeros(np.shape(squares))
        line = self.line.copy()
        line[[precision.LOWER, precision.UPPER]] = max(low, self.lower), min(high, self.upper)
        inside = precision.integrate_out_each(line, float(count), np.array(squares, float).ravel())[0]
        return np.minimum(np.exp(inside.reshape(np.shape(squares)) - self.log_marginal(count, squares)), 1)

    def conditional_quantile(self, probability: ArrayLike, count: float, squares: ArrayLike) -> Floats:
        probability, squares = np.broadcast_arrays(np.asarray(probability, float), np.asarray(squares, float))
        logs = precision.conditional_log_quantiles(self.line, float(count), squares.flatten(), probability.flatten())
        return np.clip(np.exp(logs), self.lower, self.upper).reshape(squares.shape)

    def quantile(self, probability: float) -> float:
        return float(self.conditional_quantile(probability, 0, 0))

    def _integrate_out(self, count: float, squares: ArrayLike) -> Floats:
        squares = np.array(squares, float)
        return precision.integrate_out_each(self.line, float(count), squares.ravel()).reshape(3, *squares.shape)


def _allowed(number: float) -> float:
    return float(f"{min(max(number, 1 / LARGEST_PRECISION), LARGEST_PRECISION):.12g}")


def _spell(name: str, *numbers: float) -> str:
    spec = f"{name}:" + ",".join(f"{n:g}" if float(f"{n:g}") == n else repr(float(n)) for n in numbers)
    if not all(1 / LARGEST_PRECISION <= n <= LARGEST_PRECISION for n in numbers):
        raise InputError(f"The numbers in {spec} must be positive, from 1e-100 to 1e100.")
    return re.sub(r"(?<=\d)e\+?(-?)0*", r"e\1", spec)


def Gamma(shape: float, rate: float) -> Hyperprior:
    """Density ∝ h^(shape−1) e^(−rate h)."""
    return Hyperprior(_spell("gamma", shape, rate), float(shape), float(rate), 0.0, math.inf)


def _spell_range(name: str, low: float, high: float) -> str:
    spec = _spell(name, low, high)
    if not low < high:
        raise InputError(f"In {spec}, LOW must be below HIGH. For a single precision use fixed:VALUE.")
    return spec


def LogUniform(low: float, high: float) -> Hyperprior:
    """Density ∝ 1/h between `low` and `high`."""
    return Hyperprior(_spell_range("loguniform", low, high), 0.0, 0.0, float(low), float(high))


def UniformSD(low: float, high: float) -> Hyperprior:
    """The sd, 1/√h, is uniform between `low` and `high`: density ∝ h^(−3/2)."""
    spec = _spell_range("uniformsd", low, high)
    if not LARGEST_PRECISION**-0.5 <= low < high <= LARGEST_PRECISION**0.5:
        raise InputError(f"The sds in {spec} must lie from 1e-50 to 1e50.")
    return Hyperprior(spec, -0.5, 0.0, _allowed(float(high) ** -2), _allowed(float(low) ** -2))


def Flat(cutoff: float | None = None) -> Hyperprior:
    """Constant density from 0 to `cutoff`. Without one it is improper, and cannot be sampled."""
    if cutoff is None:
        return Hyperprior("flat", 1.0, 0.0, 0.0, math.inf)
    return Hyperprior(_spell("flat", cutoff), 1.0, 0.0, 0.0, float(cutoff))


def Fixed(value: float) -> Hyperprior:
    """A known precision."""
    return Hyperprior(_spell("fixed", value), 0.0, 0.0, float(value), float(value))


def as_hyperprior(spec: str | float | Hyperprior) -> Hyperprior:
    """Read a command-line spelling, such as "gamma:1,0.1". A number is a fixed value."""
    if isinstance(spec, Hyperprior):
        return spec
    if isinstance(spec, float | int):
        return Fixed(spec)
    name, _, rest = str(spec).lower().partition(":")
    try:
        numbers = [float(part) for part in rest.split(",")] if rest else []
    except ValueError:
        name, numbers = "", []
    match name.strip().replace("-", ""), numbers:
        case "gamma", [shape, rate]:
            return Gamma(shape, rate)
        case "loguniform", [low, high]:
            return LogUniform(low, high)
        case "uniformsd", [low, high]:
            return UniformSD(low, high)
        case "flat", ([] | [_]):
            return Flat(*numbers)
        case "fixed", [value]:
            return Fixed(value)
    raise InputError(f"{spec!r} is not a hyperprior. Write {_SPELLINGS}.")
