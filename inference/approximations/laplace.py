"""Two ways to integrate a density: Laplace's method, and a grid."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import special

from hyperprior.models.errors import InputError
from hyperprior.models.kernels.precision import LOG_2PI
from hyperprior.models.types import Floats

Map = Callable[[Floats], Floats]
# From x to the basis, back again, and log |dx/du| at u.
_BASES: dict[str, tuple[Map, Map, Map]] = {
    "identity": (lambda x: x, lambda u: u, np.zeros_like),
    "log": (np.log, np.exp, lambda u: u),
    "logit": (special.logit, special.expit, lambda u: special.log_expit(u) + special.log_expit(-u)),
}


@dataclass(frozen=True)
class Laplace:
    """A Gaussian fitted at a peak. `cholesky` is the lower factor of its precision A."""

    mode: Floats
    log_peak: float
    cholesky: Floats

    @property
    def log_integral(self) -> float:
        """log Z ≈ log peak − ½ log det(A/2π)."""
        return float(self.log_peak - np.log(self.cholesky.diagonal()).sum() + 0.5 * len(self.mode) * LOG_2PI)

    @property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.cholesky @ self.cholesky.T)


def laplace(
    log_density: Callable[[Floats], Floats | float], start: ArrayLike, basis: str | tuple[Map, Map, Map] = "identity"
) -> Laplace:
    """Laplace's method for any log density of a vector x, at the peak nearest `start`. The result is in the basis.

    `basis` is "identity", "log", "logit", or three functions: x to u, u to x, and log |dx/du| at u.
    """
    if isinstance(basis, str) and basis not in _BASES:
        raise InputError(f"basis must be one of {', '.join(_BASES)}, or three functions; not {basis!r}.")
    forward, backward, log_slope = _BASES[basis] if isinstance(basis, str) else basis

    def depth(u: Floats) -> float:
        value = -float(np.sum(log_density(backward(u))) + np.sum(log_slope(u)))
        return np.inf if np.isnan(value) else value

    with np.errstate(all="ignore"):  # Trial points may leave the density's support.
        rough = scipy.optimize.minimize(depth, forward(np.atleast_1d(np.asarray(start, float))), method="Nelder-Mead")
        mode = scipy.optimize.minimize(depth, rough.x, jac="3-point", tol=1e-10).x
        widths = 1e-3 * np.where(mode == 0, 1, np.abs(mode))
        share = 2 * (np.finfo(float).eps * max(1.0, abs(depth(mode)))) ** 0.25  # Balances rounding and truncation.
        for _ in range(3):  # Each pass sets the differences' steps to a small share of the widths that it finds.
            steps = np.diag(widths)
            hessian = np.array(
                [
                    [
                        depth(mode + a + b) - depth(mode + a - b) - depth(mode - a + b) + depth(mode - a - b)
                        for a in steps
                    ]
                    for b in steps
                ]
            ) / (4 * np.outer(widths, widths))
            widths = np.where(hessian.diagonal() > 0, share * hessian.diagonal() ** -0.5, 1e3 * widths)
    if not (np.isfinite(hessian).all() and (np.linalg.eigvalsh(hessian) > 0).all()):
        raise InputError(
            "Laplace's method needs a peak inside the support, curved in every direction. There is none here."
        )
    return Laplace(mode, -depth(mode), np.linalg.cholesky(hessian))


def marginalise(log_density: ArrayLike, grid: ArrayLike, axis: int = -1) -> Floats:
    """log ∫ exp(log_density) along one axis, whose points are `grid`, by the trapezoid rule."""
    values, gaps = np.moveaxis(np.asarray(log_density, float), axis, -1), np.diff(np.asarray(grid, float))
    if len(gaps) + 1 != values.shape[-1] or not len(gaps) or (gaps <= 0).any():
        raise InputError(f"The grid must rise, and have one point for each of the axis's {values.shape[-1]} values.")
    return special.logsumexp(values, b=(np.append(gaps, 0) + np.append(0, gaps)) / 2, axis=-1)
