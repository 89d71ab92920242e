"""Peaks of a log density, and Laplace's method nested in it, from gradients alone.

Curvatures are central differences of the gradient, along the axes of the Gaussian so far. So they need no second
derivative from PyMC, do not depend on the units, and are exact for a Gaussian.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from hyperprior.models.kernels.precision import LOG_2PI
from hyperprior.models.pymc.hierarchy import LogDensity
from hyperprior.models.types import Floats

Slopes = Callable[[Floats], tuple[Floats, Floats]]
"""The value and the gradient at each of (point, coordinate)."""

EXACT = 1e-13  # The squared distance from a peak, in its own sds, that is aimed at.
_GOOD_ENOUGH = 1e-8  # And that is settled for where rounding allows no better.
_STEP = 2e-3  # Of the differences, in sds. It balances truncation against the rounding of third derivatives.
_CLIMBS = 25  # Between two curvatures.


@dataclass(frozen=True, eq=False)
class Summit:
    """A peak, and the Gaussian there: its covariance is `root` `root`ᵀ."""

    point: Floats
    height: float
    root: Floats

    @property
    def log_integral(self) -> float:
        return self.height + 0.5 * len(self.root) * LOG_2PI + float(np.linalg.slogdet(self.root)[1])

    def log_gaussian(self, points: Floats) -> Floats:
        z = np.linalg.solve(self.root, (points - self.point).T)
        return self.height - self.log_integral - 0.5 * (z**2).sum(0)


def summit(
    slopes: Slopes, start: Floats, root: Floats | None = None, tolerance: float = EXACT, rounds: int = 12
) -> Summit | None:
    """The peak above `start`, by BFGS steps that a measured curvature restarts. `root` is a guess at its Gaussian.

    None if there is none that is smooth and curved in every direction: a spike, a kink, a ridge or an edge.
    """
    with np.errstate(all="ignore"):
        (value,), (gradient,) = slopes(start[None])
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            return None
        if not len(start):
            return Summit(start, float(value), np.empty((0, 0)))
        point, before = start, np.inf
        if root is None:
            root = _measured(slopes, point, np.eye(len(point)))[0]
        for _ in range(rounds):
            point, value, gradient, root = _climb(slopes, point, value, gradient, root, tolerance)
            root, trusted = _measured(slopes, point, root)
            distance = float(((gradient @ root) ** 2).sum())
            if not np.isfinite(distance):
                return None
            if trusted and (distance < 10 * tolerance or before / 10 < distance < _GOOD_ENOUGH):
                return Summit(point, float(value), root)
            before = distance
    return None


def ascended(slopes: Slopes, start: Floats, root: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Some of the way to a peak, by BFGS alone: the new point, and the new guess at the root."""
    with np.errstate(all="ignore"):
        (value,), (gradient,) = slopes(start[None])
        point, _, _, root = _climb(slopes, start, value, gradient, root, tolerance)
    return point, root


def _climb(
    slopes: Slopes, point: Floats, value: float, gradient: Floats, root: Floats, tolerance: float
) -> tuple[Floats, float, Floats, Floats]:
    radius = 3.0 + np.sqrt(len(point))
    for _ in range(_CLIMBS):
        pull = gradient @ root
        if not (distance := pull @ pull) > tolerance:
            break
        length = min(1.0, radius / np.sqrt(distance))
        for tried in range(8):
            trial = point + root @ (length * pull)
            (reached,), (slope,) = slopes(trial[None])
            after = slope @ root
            # Close to the peak a gain is lost in rounding, but a smaller gradient still shows.
            gained = reached > value + 1e-4 * length * distance or (distance < 1e-4 and after @ after < distance)
            if gained and np.isfinite(reached + after @ after):
                radius *= 0.5 if tried else 3
                break
            length *= 0.2
        else:
            break
        step, change = length * pull, pull - after
        if (curvature := step @ change) > 1e-4 * (step @ step):
            root = root - np.outer(root @ step, change / curvature - step / np.sqrt(curvature * (step @ step)))
        point, value, gradient = trial, reached, slope
    return point, value, gradient, root


def _around(slopes: Slopes, point: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """The gradients one `_STEP` ahead along each axis, and one behind. An impossible point's is NaN."""
    values, gradients = slopes(np.concatenate([point + _STEP * axes, point - _STEP * axes]))
    gradients = np.where(np.isfinite(values)[:, None], gradients, np.nan)
    return gradients[: len(axes)], gradients[len(axes) :]


def _measured(slopes: Slopes, point: Floats, root: Floats) -> tuple[Floats, bool]:
    """A better root, and whether it is that of a positive curvature, measured over about the right distance."""
    ahead, behind = _around(slopes, point, root.T)
    curvature = (behind - ahead) @ root / (2 * _STEP)
    if not np.isfinite(curvature).all():
        return root / 10, False
    curvature = (curvature + curvature.T) / 2
    try:
        factor = np.linalg.cholesky(curvature)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(curvature)
        return root @ vectors / np.sqrt(np.maximum(np.abs(values), 1e-2)), False
    better = linalg.solve_triangular(factor, root.T, lower=True, check_finite=False).T
    return better, bool(factor.diagonal().min() > 0.1 and curvature.diagonal().max() < 10)


def holding(slopes: Slopes, point: Floats, moving: slice) -> Slopes:
    """The same density as a function of the `moving` coordinates, with the others as in `point`."""

    def part(parts: Floats) -> tuple[Floats, Floats]:
        points = np.empty((len(parts), len(point)))
        points[:], points[:, moving] = point, parts
        values, gradients = slopes(points)
        return values, gradients[:, moving]

    return part


class Marginal:
    """Laplace's log p(h, D) = log p(ŵ, h, D) + ½ log det 2πΣ, where N(ŵ, Σ) fits p(w | h, D) at its peak.

    Each ŵ is sought from the best one so far, so this follows one mode. It is for one thread, and `Slopes` of h.
    """

    def __init__(self, function: LogDensity, w: Floats, root: Floats | None = None, most_calls: float = np.inf) -> None:
        self._function, self._w, self._root, self._best, self._left = function, w, root, -np.inf, most_calls

    def given(self, h: Floats) -> Summit | None:
        """The Gaussian in w."""
        self._left -= 1
        if self._left < 0:
            return None
        conditional = holding(self._function, np.concatenate([self._w, h]), slice(len(self._w)))
        return summit(conditional, self._w, self._root, rounds=12 if self._root is None else 6)

    def slopes_at(self, h: Floats, fit: Summit) -> tuple[Floats, Floats]:
        """The gradient, ∂ₕ log p + ½ (Tₕ + BᵀT_w); and B = dŵ/dh.

        T is the gradient of tr(Σ ∂²log p/∂w²) at fixed Σ: second differences of the gradient, summed over Σ's axes.
        """
        size, point = len(fit.point), np.concatenate([fit.point, h])
        centre = self._function(point[None])[1][0]
        ahead, behind = _around(self._function, point, np.hstack([fit.root.T, np.zeros((size, len(h)))]))
        third, drift = (ahead + behind - 2 * centre).sum(0) / _STEP**2, fit.root @ (ahead - behind)[:, size:]
        drift /= 2 * _STEP
        return centre[size:] + centre[:size] @ drift + 0.5 * (third[size:] + third[:size] @ drift), drift

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        values, gradients = np.full(len(points), -np.inf), np.zeros(points.shape)
        for n, h in enumerate(points):
            if fit := self.given(h):
                values[n], gradients[n] = fit.log_integral, self.slopes_at(h, fit)[0]
                if values[n] > self._best:
                    self._w, self._root, self._best = fit.point, fit.root, values[n]
        return values, gradients
