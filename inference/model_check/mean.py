"""Tests of whether the residuals could be foretold: from the inputs, or from the row before."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, ndtr

from hyperprior.inference.model_check.axes import Axis, basis, plain_axes, products
from hyperprior.inference.model_check.findings import Fault
from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.models.types import Floats

LEAST_EXPLAINED = 0.1
LEAST_CORRELATION = 0.3  # It about halves the number of independent rows.
_MOST_WAVES, _ROWS_A_WAVE = 8, 15


def patterns(residuals: Residuals) -> Iterator[tuple[Axis, Floats]]:
    """Each axis, with orthonormal columns that span the patterns sought along it."""
    count = int(np.clip(len(residuals.z) // _ROWS_A_WAVE, 2, _MOST_WAVES))
    for axis in plain_axes(residuals):
        # Any net can fit a straight line. What is left along one is the prior's shrinkage, and no fault.
        yield axis, basis(axis.waves(count), axis.values if axis.along else residuals.f)
    for axis in products(residuals):
        yield axis, basis(axis.values[:, None])


def structure(residuals: Residuals) -> Fault | None:
    """The axis along which the mean of z moves most surely. Its size is the share of the variance explained."""
    z, rows, faults = residuals.z - residuals.z.mean(), len(residuals.z), list[Fault | None]()
    for axis, columns in patterns(residuals):
        rest = z - columns @ (columns.T @ z)
        size = float(1 - (rest @ rest) / (z @ z) * (rows - 1) / (rows - 1 - columns.shape[1]))
        sentence = (
            f"The fit misses a pattern in {residuals.target} along {axis.name}, which makes up {size:.0%} of the "
            "variance of its errors."
        )
        large = size >= LEAST_EXPLAINED
        faults.append(
            Fault("structure", sentence, size, score_test(columns, z, z**2), axis.along, rest=rest) if large else None
        )
    return surest(faults)


def score_test(columns: Floats, z: Floats, variances: Floats) -> float:
    """The p of z having no part along the columns B: zᵀB (Bᵀ diag(variances) B)⁻¹ Bᵀz ~ χ²."""
    total = z @ columns
    return float(chdtrc(len(total), total @ np.linalg.pinv(columns.T * variances @ columns, hermitian=True) @ total))


def surest(tried: list[Fault | None]) -> Fault | None:
    """The one of least p, which is multiplied by the number tried."""
    best = min(filter(None, tried), key=lambda fault: (fault.p, -fault.size), default=None)
    return best and replace(best, p=best.p * len(tried))


def dependence(residuals: Residuals) -> Fault | None:
    """The correlation of each row with the next. With u = zᵢ zᵢ₊₁, Σ u/√Σ u² ~ N(0, 1).

    Only a positive one counts: where the rows are sorted, leaving each out makes neighbours' errors opposed.
    Rows that are sorted by the target are sorted by their errors too, which says nothing about how they arose.
    """
    z = residuals.z - residuals.z.mean()
    pairs = z[1:] * z[:-1]
    size = float(pairs.sum() / (z @ z))
    steps = np.diff(residuals.y)
    if size < LEAST_CORRELATION or steps.min() >= 0 or steps.max() <= 0:
        return None
    sentence = (
        f"The errors in {residuals.target} are not independent: each row's has a correlation of {size:.2f} with the "
        "next one's, so the rows hold less information than the model assumes."
    )
    p = float(ndtr(-pairs.sum() / np.linalg.norm(pairs)))
    rest = np.concatenate([z[:1] * np.sqrt(1 - size**2), z[1:] - size * z[:-1]])
    return Fault("dependence", sentence, size, p, rest=rest)
