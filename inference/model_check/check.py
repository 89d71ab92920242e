"""The model check: which tests are run, and which of their results are told."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hyperprior.inference.model_check import classes, mean, noise, support
from hyperprior.inference.model_check.findings import Fault, Finding, ModelCheck
from hyperprior.inference.model_check.remedies import InUse, remedy
from hyperprior.inference.model_check.residuals import Residuals, left_out_residuals
from hyperprior.inference.posterior.draws import Draws
from hyperprior.models.data import Data
from hyperprior.models.types import Floats

LEVEL = 0.04  # At most this share of right models fail, by Bonferroni's bound over all tests and targets.
TESTS = 7  # For each target: structure, dependence, spread, tails, outliers, skew and range. A fixed β adds one.
_MANY_HARD = 0.2
_FEWEST_ROWS = 5
_NO_NOISE = 0.3  # Errors that are all so small are those of exact data, with β at its bound.


def check_model(draws: Draws, data: Data) -> ModelCheck:
    every, likelihood = left_out_residuals(draws, data), draws.problem.likelihood
    family = str(likelihood).partition(":")[0]
    model = InUse(draws.problem.network.hidden, family, likelihood.tail_degrees, data.y_scale.transform)
    tests = classes.TESTS if data.classes else (TESTS + draws.problem.beta.fixed) * len(every)
    if data.classes:
        found = [(every[0], fault) for fault in classes.class_faults(every, LEVEL / tests)]
    else:
        found = [(each, fault) for each in every for fault in _faults(each, draws, data, LEVEL / tests)]
    findings = [
        Finding(
            kind=fault.kind,
            target=residuals.target,
            sentence=fault.sentence,
            remedy=remedy(fault, residuals.y, model),
            size=float(fault.size),
            p=fault.p * tests,
            along=fault.along,
            bound=fault.bound,
            of_class=fault.of_class,
        )
        for residuals, fault in found
    ]
    hard = every[0].hard
    return ModelCheck(
        passed=not findings, findings=findings, hard_rows=int(hard.sum()) if hard.mean() > _MANY_HARD else None
    )


def _faults(residuals: Residuals, draws: Draws, data: Data, level: float) -> list[Fault]:
    if discrete := support.few_values(residuals):  # Its residuals would fail most other tests too.
        return [discrete]
    if draws.problem.beta.fixed and (wrong := _significant([noise.scale(residuals)], level)):
        return [wrong["scale"]]
    if np.abs(residuals.z).max() < _NO_NOISE:
        return []
    beyond = support.beyond_range(residuals, draws, data)
    if draws.problem.likelihood.tail_degrees < np.inf:  # Wild rows neither pull its fit nor widen its noise.
        residuals = residuals.on_rows(noise.outlier_p(residuals.z) >= level)
    return distinct_faults(residuals, beyond, level)


def distinct_faults(residuals: Residuals, beyond: Fault | None, level: float) -> list[Fault]:
    """At most one fault of the mean and one of the noise, since any one fault sets off several tests."""
    if len(residuals.z) < _FEWEST_ROWS or not np.ptp(residuals.z):
        return []
    of_mean = _fault_of_mean(residuals, level)
    of_noise = _fault_of_noise(_without(residuals, of_mean) if of_mean else residuals, beyond, level)
    if of_mean and of_noise and (of_mean.kind, of_noise.kind) == ("structure", "range"):
        of_mean = None  # The mean has another shape on another scale.
    return [fault for fault in (of_noise, of_mean) if fault]


def _fault_of_mean(residuals: Residuals, level: float) -> Fault | None:
    """In sorted rows a missed pattern looks like dependence, but leaves none once it is taken out."""
    found = _significant([mean.structure(residuals), mean.dependence(residuals)], level)
    if len(found) < 2:
        return found.get("structure") or found.get("dependence")
    remains = _significant([mean.dependence(_without(residuals, found["structure"]))], level)
    return found["dependence" if remains else "structure"]


def _fault_of_noise(residuals: Residuals, beyond: Fault | None, level: float) -> Fault | None:
    """The one whose mending would gain most."""
    shape = [noise.skew(residuals), noise.tails(residuals), noise.outliers(residuals, level)]
    found = _significant([noise.spread(residuals, level), *shape, beyond], level)
    if "outliers" in found and "tails" in found:
        others = replace(residuals, z=_rest(found["outliers"]))
        del found["outliers" if _significant([noise.tails(others)], level) else "tails"]
    # A limit squeezes and skews the noise near it. But outliers alone can widen predictions until they pass one.
    limit = found.pop("range", None)
    if limit and (not found or found.keys() & {"spread", "skew"}):
        return limit
    return max(found.values(), key=lambda fault: fault.gain, default=None)


def _significant(faults: Iterable[Fault | None], level: float) -> dict[str, Fault]:
    return {fault.kind: fault for fault in faults if fault and fault.p < level}


def _without(residuals: Residuals, fault: Fault) -> Residuals:
    rest = _rest(fault)
    return replace(residuals, z=rest * residuals.z.std() / max(rest.std(), 1e-100))


def _rest(fault: Fault) -> Floats:
    assert fault.rest is not None
    return fault.rest
