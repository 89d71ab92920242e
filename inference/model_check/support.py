"""Tests of whether the model predicts values that the target cannot take."""

import numpy as np

from hyperprior.inference.model_check.findings import Fault
from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.units import InUserUnits
from hyperprior.models.data import Data
from hyperprior.models.types import Floats

LEAST_MASS = 0.025
MOST_VALUES = 10
NEVER_NEGATIVE = ("log", "sqrt")  # Transforms whose predictions stop at 0.
_ROWS_A_VALUE = 5
_PILE = 0.05  # The share of rows at an extreme that marks it as a limit.
_MOST_ROWS, _DRAWS_A_CHAIN = 1000, 25


def few_values(residuals: Residuals) -> Fault | None:
    """Continuous noise gives no ties, so p is 0. Steps that are finer than the errors are only rounding."""
    values = np.unique(residuals.y)
    if not 2 <= len(values) <= min(MOST_VALUES, len(residuals.y) / _ROWS_A_VALUE):
        return None
    if len(values) > 2 and np.median(np.diff(values)) < (residuals.y - residuals.fit).std():
        return None
    sentence = (
        f"{residuals.target} takes only {len(values)} values ({', '.join(f'{value:.4g}' for value in values)}), but "
        "the model predicts a continuous number, between and beyond them."
    )
    return Fault("few_values", sentence, len(values), 0.0)


def beyond_range(residuals: Residuals, draws: Draws, data: Data) -> Fault | None:
    """The size is the predictions' mean mass past a limit. No row is past it, which has a chance of (1 − size)^m."""
    y, t, found = residuals.y, data.targets.index(residuals.target), []
    part = draws.problem.on_rows(np.arange(0, len(y), 1 + len(y) // _MOST_ROWS))
    predictive = InUserUnits(draws.thinned(_DRAWS_A_CHAIN).predictive(part.x), data, part.likelihood)
    for upper, bound in enumerate(_limits(y)):
        if bound is not None and not (bound == 0 and data.y_scale.transform in NEVER_NEGATIVE):
            below = predictive.at_weights(part.row_weights).cdf(np.full((1, len(data.targets)), bound))[:, t]
            mass = 1 - below if upper else below
            found.append((float(mass.mean()), float(mass.max()), upper, bound))
    if not found or max(found)[0] < LEAST_MASS:
        return None
    size, worst, upper, bound = max(found)
    side = "above" if upper else "below"
    sentence = (
        f"{residuals.target} is never {side} {bound:.4g}, but the model puts {size:.0%} of its predictions there, "
        f"and {worst:.0%} for one row."
    )
    return Fault("range", sentence, size, 2 * (1 - size) ** len(y), bound=bound, rising=not upper)


def _limits(y: Floats) -> tuple[float | None, float | None]:
    """The lower and the upper: a value at which rows pile up, or else the end of a size, a share or a percentage."""
    low, high = float(y.min()), float(y.max())
    piled = [(y == end).sum() >= max(_PILE * len(y), _ROWS_A_VALUE) for end in (low, high)]
    ceiling = next((end for end in (1.0, 100.0) if low >= 0 and high <= end), 0.0 if high <= 0 else None)
    return low if piled[0] else 0.0 if low >= 0 else None, high if piled[1] else ceiling
