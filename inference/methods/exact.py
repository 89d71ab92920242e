"""Wolpert's closed form: the Gaussian at its best interior mode."""

from hyperprior.inference.approximations.exact import fit_exact, mass_near
from hyperprior.inference.posterior.monte_carlo import Estimate
from hyperprior.inference.record import optional, record
from hyperprior.inference.records.method import Fitted, MethodRecord, Setting
from hyperprior.inference.records.reference import Precisions

_NO_MODE = (
    "The closed form has no interior mode here: from every start its density climbs to a spike, where "
    "the weights or the residuals vanish. There is no Gaussian to predict with."
)


@record
class PeakRecord:
    log_density: float
    W: float
    converged: bool
    mass: Estimate | None = optional()


@record
class Record(MethodRecord, Precisions):
    global_map: str
    interior_mode: bool
    modes: dict[str, PeakRecord]
    curvature: str | None = optional()


def fit(setting: Setting) -> Fitted:
    exact = fit_exact(setting.problem, setting.fits, setting.curvature, setting.workers)
    modes = {
        kind: PeakRecord(
            log_density=mode.log_density + setting.data.log_jacobian,
            W=float(mode.optimum.at.w @ mode.optimum.at.w),
            converged=mode.optimum.converged,
            mass=mass_near(mode, setting.draws) if setting.draws else None,
        )
        for kind, mode in exact.modes.items()
    }
    gaussian, refusal = exact.gaussian, None if exact.gaussian else _NO_MODE
    found = Record(
        global_map=exact.global_map, interior_mode=not refusal, modes=modes, curvature=exact.curvature, refusal=refusal
    )
    return Fitted(gaussian, found.at(gaussian, setting.problem, setting.data) if gaussian else found)
