"""Tests of whether the residuals could be foretold: from the inputs, or from the row before."""

from dataclasses import replace
from itertools import chain

import numpy as np
from scipy.special import chdtrc, ndtr

from hyperprior.inference.model_check.axes import basis, plain_axes, products
from hyperprior.inference.model_check.findings import Fault
from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.models.types import Floats

LEAST_EXPLAINED = 0.1
LEAST_CORRELATION = 0.3  # It about halves the number of independent rows.
_MOST_WAVES, _ROWS_A_WAVE = 8, 15


def structure(residuals: Residuals) -> Fault | None:
    """The axis along which the mean of z moves most surely. Its size is the share of the variance explained."""
    z, rows = residuals.z - residuals.z.mean(), len(residuals.z)
    count, tests, best = int(np.clip(rows // _ROWS_A_WAVE, 2, _MOST_WAVES)), 0, None
    for axis in chain(plain_axes(residuals), products(residuals)):
        # Any net can fit a straight line. What is left along one is the prior's shrinkage, and no fault.
        columns = basis(axis.values[:, None]) if len(axis.along) == 2 else basis(axis.waves(count), axis.values)
        rest, tests = z - columns @ (columns.T @ z), tests + 1
        size = float(1 - (rest @ rest) / (z @ z) * (rows - 1) / (rows - 1 - columns.shape[1]))
        if size < LEAST_EXPLAINED:
            continue
        p = score_test(columns * z[:, None])
        if best is None or (p, -size) < (best.p, -best.size):
            sentence = (
                f"The fit misses a pattern in {residuals.target} along {axis.name}, which makes up {size:.0%} of the "
                "variance of its errors."
            )
            best = Fault("structure", sentence, size, p, axis.along, rest=rest)
    return best and replace(best, p=best.p * tests)


def score_test(terms: Floats) -> float:
    """The p of rows' terms t having mean 0, whatever each one's variance: (Σ t)ᵀ (Σ t tᵀ)⁻¹ (Σ t) ~ χ²."""
    total = terms.sum(0)
    return float(chdtrc(len(total), total @ np.linalg.pinv(terms.T @ terms, hermitian=True) @ total))


def dependence(residuals: Residuals) -> Fault | None:
    """The correlation of each row with the next. With u = zᵢ zᵢ₊₁, Σ u/√Σ u² ~ N(0, 1).

    Only a positive one counts: where the rows are sorted, leaving each out makes neighbours' errors opposed.
    """
    z = residuals.z - residuals.z.mean()
    pairs = z[1:] * z[:-1]
    size = float(pairs.sum() / (z @ z))
    if size < LEAST_CORRELATION:
        return None
    sentence = (
        f"The errors in {residuals.target} are not independent: each row's has a correlation of {size:.2f} with the "
        "next one's, so the rows hold less information than the model assumes."
    )
    p = float(ndtr(-pairs.sum() / np.linalg.norm(pairs)))
    rest = np.concatenate([z[:1] * np.sqrt(1 - size**2), z[1:] - size * z[:-1]])
    return Fault("dependence", sentence, size, p, rest=rest)
