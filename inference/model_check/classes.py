"""Tests of the probabilities of classes, in which each class's residual is z = [y is that class] − p."""

from dataclasses import replace

import numpy as np
from scipy.special import betainc

from hyperprior.inference.model_check.findings import Fault
from hyperprior.inference.model_check.mean import patterns, score_test, surest
from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.models.types import Floats

TESTS = 2
LEAST_MISCALIBRATION = 0.05
LEAST_MISSED = 0.1
_KNOTS = np.linspace(0, 1, 6)


def class_faults(every: list[Residuals], level: float) -> list[Fault]:
    """At most one, since what one class gains the others lose. A missed pattern says more than its miscalibration."""
    for test in (structure, calibration):
        fault = surest([test(residuals) for residuals in every])
        if fault and fault.p < level:
            return [fault]
    return []


def reliability(p: Floats, happened: Floats) -> tuple[Floats, Floats, Floats]:
    """About each of some probabilities: the number of rows, their mean p, and the share in which it happened.

    A row is shared between the two nearest. A sharp edge would sort rows of nearly equal p by their own class, since
    leaving a row out lowers that class's p.
    """
    shares = np.maximum(1 - np.abs(p - _KNOTS[:, None]) / _KNOTS[1], 0)
    shares = shares[shares.sum(1) > 1e-9]
    rows = shares.sum(1)
    return rows, shares @ p / rows, shares @ happened / rows


def calibration(residuals: Residuals) -> Fault | None:
    """A binomial test in each group of `reliability`. The size is the mean gap between the share and the p."""
    rows, said, seen = reliability(residuals.fit, residuals.y)
    size = float(rows @ np.abs(seen - said) / rows.sum())
    if size < LEAST_MISCALIBRATION:
        return None
    yes, no, said = rows * seen + 1e-12, rows * (1 - seen).clip(min=0) + 1e-12, said.clip(1e-12, 1 - 1e-12)
    tails = np.minimum(betainc(yes, no + 1, said), betainc(no, yes + 1, 1 - said))
    worst = tails.argmin()
    sentence = (
        f"The probabilities of {residuals.target} are off by {size:.2f} on average. Of the rows that get about "
        f"{said[worst]:.0%} for {residuals.of_class}, {seen[worst]:.0%} are of that class."
    )
    return Fault("calibration", sentence, size, 2 * len(rows) * float(tails[worst]), of_class=residuals.of_class)


def structure(residuals: Residuals) -> Fault | None:
    """As for a number, but the size is the RMS of the pattern in z, less what chance alone would give."""
    z, faults = residuals.z, list[Fault | None]()
    # Where classes separate, z is tiny and of one sign. Against its own square that would look like a sure pattern.
    variances = np.maximum(z**2, residuals.fit * (1 - residuals.fit))
    for axis, columns in patterns(residuals):
        square = float(((z @ columns) ** 2).sum() - variances @ (columns**2).sum(1)) / len(z)
        if not axis.along or square < LEAST_MISSED**2:
            faults.append(None)
            continue
        sentence = (
            f"The fit misses a pattern in {residuals.target} along {axis.name}, which moves the probability of "
            f"{residuals.of_class} by about {square**0.5:.2f}."
        )
        faults.append(Fault("structure", sentence, square**0.5, score_test(columns, z, variances), axis.along))
    found = surest(faults)
    return found and replace(found, of_class=residuals.of_class)
