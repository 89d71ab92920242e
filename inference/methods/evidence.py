"""MacKay's evidence approximation: the Gaussian of the best restart."""

import numpy as np

from hyperprior.inference.approximations.evidence import fit_gaps
from hyperprior.inference.diagnosis.bounds import bounds_pressed_by_fit
from hyperprior.inference.diagnosis.signs import Hint, outlook, signs
from hyperprior.inference.record import optional, record
from hyperprior.inference.records.method import ClaimedEvidence, Fitted, MethodRecord, Setting
from hyperprior.inference.records.reference import Precisions, named
from hyperprior.models.types import Floats

_IMPROPER = "An improper hyperprior has no normalising constant, so the model has no evidence."


@record
class LaplaceEvidence(ClaimedEvidence):
    one_mode: float
    symmetry: float
    best_fit: float
    occam: float
    hyperparameters: float


@record
class Restarts:
    """How far each restart falls from the best: in log evidence, in log h, and in fit (RMS, in noise sds)."""

    count: int
    log_evidence_gap: list[float]
    log_precision_gap: list[float]
    fit_gap: Floats


@record
class Record(MethodRecord, Precisions):
    log_evidence: LaplaceEvidence | None
    no_log_evidence: str | None = optional()
    gamma: float
    gamma_by_group: dict[str, float]
    curvature: str
    converged: bool
    at_bounds: dict[str, str]
    restarts: Restarts
    signs: dict[str, float] | None = optional()
    outlook: list[Hint] | None = optional()


def fit(setting: Setting) -> Fitted:
    problem, fits, best, jacobian = setting.problem, setting.fits, setting.fits[0], setting.data.log_jacobian
    laplace = LaplaceEvidence(
        value=best.log_evidence + jacobian,
        one_mode=best.one_mode + jacobian,
        symmetry=best.symmetry,
        best_fit=best.best_fit + jacobian,
        occam=best.occam,
        hyperparameters=best.hyperparameters,
    )
    restarts = Restarts(
        count=len(fits),
        log_evidence_gap=[best.log_evidence - other.log_evidence for other in fits],
        log_precision_gap=[np.abs(np.log(other.gaussian.h / best.gaussian.h)).max() for other in fits],
        fit_gap=fit_gaps(problem, fits),
    )
    values = signs(problem, fits) if problem.network.hidden and problem.network.activation.smooth else None
    # The map was drawn with Gaussian noise, one α, nothing fixed, the default curvature, and several restarts.
    mapped = problem.n_groups == 1 and len(problem.free) == len(problem.priors) and setting.curvature == "gauss-newton"
    mapped &= problem.density.collapsed
    found = Record(
        log_evidence=laplace if problem.proper else None,
        no_log_evidence=None if problem.proper else _IMPROPER,
        gamma=best.gamma.sum(),
        gamma_by_group=named(problem.network.group_names, best.gamma),
        curvature=setting.curvature,
        converged=best.converged,
        at_bounds=bounds_pressed_by_fit(problem, best.gaussian),
        restarts=restarts,
        signs=values,
        outlook=outlook(values) if values and mapped and len(fits) > 3 else None,
    )
    return Fitted(best.gaussian, found.at(best.gaussian, problem, setting.data))
