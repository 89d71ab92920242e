"""Tests of the noise: whether it has one spread of the right size, light tails and no skew."""

import numpy as np
import scipy  # Its slow `stats` loads on first use, which `fit` and `predict` never make.
from scipy.special import chdtrc, ndtr, ndtri

from hyperprior.inference.model_check.axes import Axis, basis, plain_axes
from hyperprior.inference.model_check.findings import Fault
from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.models.types import Floats

BINS = 5
LEAST_SPREAD_RATIO = 1.5  # To ignore it costs about 0.02 nats a row, the limit for predictions.
LEAST_INFLATION = 1.15
LEAST_OUTLYING_SHARE = 0.05
LEAST_SKEW_RATIO = 1.5
_WAVES = 4
_FEWEST_FOR_SHAPE = 20  # SciPy's tests of moments need this many.
_MOST_NAMED = 3


def spread(residuals: Residuals, level: float) -> Fault | None:
    """Fligner and Killeen's scores of |z|, regressed on each axis: (m − 1) R² ~ χ². Ranks are deaf to heavy tails.

    Of the axes that are significant at `level`, the one that explains most is named.
    """
    z, rows = residuals.z, len(residuals.z)
    scores = ndtri(0.5 + 0.5 * scipy.stats.rankdata(np.abs(z - np.median(z))) / (rows + 1))
    scores = (scores - scores.mean()) / max(np.linalg.norm(scores - scores.mean()), 1e-100)
    axes, found = plain_axes(residuals), []
    for axis in axes:
        sds = binned_sds(axis, z)
        if sds.max() >= LEAST_SPREAD_RATIO * sds.min():
            columns = basis(axis.waves(_WAVES))
            p = len(axes) * float(chdtrc(columns.shape[1], (rows - 1) * ((scores @ columns) ** 2).sum()))
            if p < level:
                found.append(_uneven(residuals, axis, sds, p))
    return max(found, key=lambda fault: fault.gain, default=None)


def _uneven(residuals: Residuals, axis: Axis, sds: Floats, p: float) -> Fault:
    bins = axis.bins(BINS)
    calm, wild = (_between(axis.values[bins == k]) for k in (sds.argmin(), sds.argmax()))
    sentence = (
        f"The noise in {residuals.target} varies with {axis.name}. Errors are {sds.min():.2g} times as large as the "
        f"model expects where that is {calm}, and {sds.max():.2g} times where it is {wild}."
    )
    gain = scipy.stats.norm.logpdf(residuals.z, scale=sds[bins]).sum() - _gaussian_fit(residuals.z)
    rising = bool(np.ptp(residuals.fit) and scipy.stats.spearmanr(sds[bins], residuals.fit).statistic > 0.7)
    return Fault("spread", sentence, sds.max() / sds.min(), p, axis.along, rising=rising, gain=gain)


def binned_sds(axis: Axis, z: Floats) -> Floats:
    """√(π/2) mean |z| in each bin, which one outlier moves less than it would the sd."""
    bins = axis.bins(BINS)
    return np.maximum(np.sqrt(np.pi / 2) * np.bincount(bins, np.abs(z)) / np.bincount(bins), 1e-12)


def scale(residuals: Residuals) -> Fault | None:
    """Σ z² ~ χ²(m). Its size must show in the bulk too, or the tails are to blame."""
    z, bulk = residuals.z, _bulk_sd(residuals.z)
    rms = max(float(np.sqrt(z @ z / len(z))), 1e-12)
    if max(min(rms, bulk), 1 / max(rms, bulk)) < LEAST_SPREAD_RATIO:
        return None
    sentence = f"The errors in {residuals.target} are {rms:.2g} times as large as the fixed β says."
    above = float(chdtrc(len(z), z @ z))
    return Fault("scale", sentence, max(rms, 1 / rms), 2 * min(above, 1 - above))


def tails(residuals: Residuals) -> Fault | None:
    """Anscombe and Glynn's test of kurtosis. The size is the sd of z over that of its bulk."""
    z = residuals.z
    size = z.std() / _bulk_sd(z)
    if len(z) < _FEWEST_FOR_SHAPE or size < LEAST_INFLATION:
        return None
    sentence = (
        f"The errors in {residuals.target} have heavier tails than the model allows: the largest make their sd "
        f"{size:.2g} times that of the bulk."
    )
    p = float(scipy.stats.kurtosistest(z, alternative="greater").pvalue)
    return Fault("tails", sentence, size, p, gain=_student_gain(z))


def outlier_p(z: Floats) -> Floats:
    """2 m Φ(−|z|): the number of rows that would be expected so far out."""
    return 2 * len(z) * ndtr(-np.abs(z))


def outliers(residuals: Residuals, level: float) -> Fault | None:
    """Rows whose p is below `level`. The size is their share of Σ z²."""
    z, p = residuals.z, outlier_p(residuals.z)
    far = np.flatnonzero(p < level)
    size = float((z[far] ** 2).sum() / (z @ z))
    if size < LEAST_OUTLYING_SHARE:
        return None
    worst = far[np.argsort(-np.abs(z[far]))][:_MOST_NAMED]
    named = ", ".join(f"{residuals.y[i]:.4g} in row {i + 1} ({abs(z[i]):.1f} sd)" for i in worst)
    sentence = (
        f"{residuals.target} has {'an outlier' if len(far) == 1 else f'{len(far)} outliers'}, with {size:.0%} of the "
        f"squared error: {named}{', and more' * (len(far) > len(worst))}. Rows are counted among those used."
    )
    return Fault("outliers", sentence, size, float(p.min()), gain=_student_gain(z), rest=np.delete(z, far))


def skew(residuals: Residuals) -> Fault | None:
    """D'Agostino's test. The size is how much farther the 5% tail lies from the median on one side than the other."""
    z = residuals.z
    below, above = np.maximum(np.diff(np.quantile(z, [0.05, 0.5, 0.95])), 1e-12)
    size, rising = max(above / below, below / above), bool(above > below)
    if len(z) < _FEWEST_FOR_SHAPE or size < LEAST_SKEW_RATIO:
        return None
    long, short = ("above", "below") if rising else ("below", "above")
    sentence = (
        f"The errors in {residuals.target} are skewed: they reach {size:.2g} times as far {long} the fit as {short} it."
    )
    p = 2 * float(scipy.stats.skewtest(z, alternative="greater" if rising else "less").pvalue)
    centred = (z - np.median(z)) / z.std()
    gain = max(
        scipy.stats.yeojohnson_llf(power, centred) for power in np.linspace(-1, 3, 17)
    )  # It is 0 at a power of 1.
    return Fault("skew", sentence, size, p, rising=rising, gain=float(gain))


def _bulk_sd(z: Floats) -> float:
    """From the quartiles."""
    return max(float(scipy.stats.iqr(z, scale="normal")), 1e-12)


def _gaussian_fit(z: Floats) -> float:
    return float(scipy.stats.norm.logpdf(z, z.mean(), z.std()).sum())


def _student_gain(z: Floats) -> float:
    """With the degrees of freedom from a short list, and the scale from the quartiles."""
    half = ndtri(0.75) * _bulk_sd(z)
    fits = [scipy.stats.t.logpdf(z, nu, np.median(z), half / scipy.stats.t.ppf(0.75, nu)).sum() for nu in (1, 2, 4, 8)]
    return max(fits) - _gaussian_fit(z)


def _between(values: Floats) -> str:
    low, high = f"{values.min():.4g}", f"{values.max():.4g}"
    return low if low == high else f"{low} to {high}"
