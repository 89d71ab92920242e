"""A precision h with density ∝ h^(a−1) e^(−bh) on [lower, upper]: its integrals, in logs.

Kernels take a hyperprior as one line of numbers, indexed by the constants below. A fixed value has
lower = upper.
"""

import math

import numpy as np

from hyperprior.models.kernels.jit import entry, kernel
from hyperprior.models.types import Floats

SHAPE, RATE, LOWER, UPPER, LOG_NORMALISER = range(5)
LOG_2PI = math.log(2 * math.pi)


@kernel
def _log_head(shape: float, rate: float, end: float) -> float:
    """log ∫ from 0 to `end`, by the power series. Needs rate × end < shape + 1."""
    if end == 0.0:
        return -math.inf
    term = series = 1.0 / shape
    denominator = shape
    while term > 1e-17 * series:
        denominator += 1.0
        term *= rate * end / denominator
        series += term
    return shape * math.log(end) - rate * end + math.log(series)


@kernel
def _log_tail(shape: float, rate: float, start: float) -> float:
    """log ∫ from `start` to ∞, by Legendre's continued fraction. Needs rate × start ≥ shape + 1."""
    if rate * start == math.inf:
        return -math.inf
    b = rate * start + 1.0 - shape
    c, d = math.inf, 1.0 / b
    fraction = d
    for i in range(1, 100_000):
        a = i * (shape - i)
        b += 2.0
        c, d = b + a / c, 1.0 / (b + a * d)
        fraction *= c * d
        if not abs(c * d - 1.0) > 1e-15:
            break
    return shape * math.log(start) - rate * start + math.log(fraction)


@kernel
def _log_between(shape: float, rate: float, start: float, end: float) -> float:
    """log ∫ from `start` > 0 to `end`, for any shape. Needs rate × end < 2, as the series alternates.

    It is end^shape Σ (−rate end)^k/k! × (1 − (start/end)^(shape+k))/(shape + k).
    """
    width = math.log(end) - math.log(start)
    if not width > 0.0:
        return -math.inf
    factor, series, k = 1.0, 0.0, 0
    while abs(factor) > 1e-18:
        power = shape + k
        series += factor * (width if power == 0.0 else -math.expm1(-power * width) / power)
        k += 1
        factor *= -rate * end / k
    return shape * math.log(end) + math.log(series)


@kernel
def _log_difference(whole: float, cut: float) -> float:
    return whole + math.log(-math.expm1(min(cut - whole, 0.0)))


@entry
def log_gamma_integral(shape: float, rate: float, lower: float, upper: float) -> float:
    """log ∫ h^(shape−1) e^(−rate h) dh over [lower, upper], where SciPy's `gammainc` would underflow.

    With lower > 0 the shape may be anything above −1.
    """
    if rate == 0.0 and upper == math.inf:
        return math.inf
    if rate * lower >= shape + 1.0:
        return _log_difference(_log_tail(shape, rate, lower), _log_tail(shape, rate, upper))
    if shape < 0.25 and lower > 0.0:  # The integral from 0 diverges, or is too large to subtract from.
        if rate * upper <= shape + 1.0:
            return _log_between(shape, rate, lower, upper)
        turn = (shape + 1.0) / rate
        beyond = _log_difference(_log_tail(shape, rate, turn), _log_tail(shape, rate, upper))
        return np.logaddexp(_log_between(shape, rate, lower, turn), beyond)
    if rate * upper < shape + 1.0:
        return _log_difference(_log_head(shape, rate, upper), _log_head(shape, rate, lower))
    outside = np.logaddexp(_log_head(shape, rate, lower), _log_tail(shape, rate, upper))
    return _log_difference(math.lgamma(shape) - shape * math.log(rate), outside)


@entry
def integrate_out(prior: Floats, count: float, squares: float) -> tuple[float, float, float]:
    """Integrate h out of `count` values from N(0, 1/h), whose squares sum to `squares`.

    Returns log ∫ p(h) (h/2π)^(count/2) e^(−h squares/2) dh, then the mean and variance of h given the
    values. They are −2 and 4 times that log's first and second derivatives in `squares`.
    """
    lower, upper = prior[LOWER], prior[UPPER]
    if lower == upper:
        return 0.5 * (count * (math.log(lower) - LOG_2PI) - lower * squares), lower, 0.0
    shape, rate = prior[SHAPE] + 0.5 * count, prior[RATE] + 0.5 * squares
    log_mass = log_gamma_integral(shape, rate, lower, upper)
    if log_mass == math.inf:
        return math.inf, math.inf, math.inf
    log_first = log_gamma_integral(shape + 1.0, rate, lower, upper) - log_mass
    log_second = log_gamma_integral(shape + 2.0, rate, lower, upper) - log_mass
    mean = min(max(math.exp(log_first), lower), upper)
    variance = mean * mean * max(math.expm1(log_second - 2.0 * log_first), 0.0)
    return log_mass - prior[LOG_NORMALISER] - 0.5 * count * LOG_2PI, mean, variance


@entry
def integrate_out_each(prior: Floats, count: float, squares: Floats) -> Floats:
    """`integrate_out` for many sums of squares: (3, len(squares))."""
    result = np.empty((3, len(squares)))
    for i in range(len(squares)):
        result[0, i], result[1, i], result[2, i] = integrate_out(prior, count, squares[i])
    return result


@kernel
def _conditional_log_quantile(prior: Floats, count: float, squares: float, probability: float) -> float:
    """A quantile of log h given `count` values, by bisection. With no values it is the prior's."""
    lower, upper = prior[LOWER], prior[UPPER]
    if lower == upper:
        return math.log(lower)
    shape, rate = prior[SHAPE] + 0.5 * count, prior[RATE] + 0.5 * squares
    wanted = log_gamma_integral(shape, rate, lower, upper) + math.log(probability)
    low, high = math.log(max(lower, 1e-300)), math.log(min(upper, 1e300))
    for _ in range(50):
        middle = 0.5 * (low + high)
        if log_gamma_integral(shape, rate, lower, math.exp(middle)) < wanted:
            low = middle
        else:
            high = middle
    return 0.5 * (low + high)


@entry
def conditional_log_quantiles(prior: Floats, count: float, squares: Floats, probabilities: Floats) -> Floats:
    result = np.empty(len(squares))
    for i in range(len(squares)):
        result[i] = _conditional_log_quantile(prior, count, squares[i], probabilities[i])
    return result


@kernel
def constrain(prior: Floats, u: float) -> tuple[float, float, float, float]:
    """Map a free coordinate u to h = (lower + v)/(1 + v/upper), where v = eᵘ.

    Away from the bounds u is log h, however wide they are. Returns h, d log h/du, the log prior density
    of u, and that log's derivative. A fixed h leaves u a standard normal that affects nothing.
    """
    lower, upper = prior[LOWER], prior[UPPER]
    if lower == upper:
        return lower, 0.0, -0.5 * (u * u + LOG_2PI), -u
    v = math.exp(u)
    above, below = v / (lower + v), 1.0 / (1.0 + v / upper)
    h = (lower + v) * below
    slope = above * below * (1.0 - lower / upper)
    log_density = prior[SHAPE] * math.log(h) - prior[RATE] * h - prior[LOG_NORMALISER] + math.log(slope)
    return h, slope, log_density, (prior[SHAPE] - prior[RATE] * h) * slope + below - above


@entry
def unconstrain(prior: Floats, h: float) -> float:
    """The inverse of `constrain`. A value on a bound is moved just inside it."""
    lower, upper = prior[LOWER], prior[UPPER]
    if lower == upper:
        return 0.0
    margin = 1e-9 * min(1.0, upper / lower - 1.0)
    return math.log(max(h - lower, margin * lower)) - math.log(max(1.0 - h / upper, margin))
