"""Check MacKay's evidence approximation for a small Bayesian neural net against the true posterior."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hyperprior.calibration import Calibration
    from hyperprior.inference import conditions
    from hyperprior.jobs import build_model, build_problem, calibrate, check, fit, load, report, sample, validate
    from hyperprior.models import closed_form, datasets
    from hyperprior.models.errors import InputError
    from hyperprior.models.hyperpriors import Fixed, Flat, Gamma, LogUniform
    from hyperprior.result import Result

__all__ = [
    "Calibration",
    "Fixed",
    "Flat",
    "Gamma",
    "InputError",
    "LogUniform",
    "Result",
    "build_model",
    "build_problem",
    "calibrate",
    "check",
    "closed_form",
    "conditions",
    "datasets",
    "fit",
    "load",
    "report",
    "sample",
    "validate",
]

# Names load on first use, so that `hyperprior --help` answers at once.
_HOMES = {
    **dict.fromkeys(
        ["build_model", "build_problem", "calibrate", "check", "fit", "load", "report", "sample", "validate"], "jobs"
    ),
    **dict.fromkeys(["Fixed", "Flat", "Gamma", "LogUniform"], "models.hyperpriors"),
    "Result": "result",
    "Calibration": "calibration",
    "InputError": "models.errors",
}
_MODULES = {"closed_form": "models", "datasets": "models", "conditions": "inference"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"hyperprior.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"hyperprior.{_MODULES[name]}.{name}")
    raise AttributeError(f"module 'hyperprior' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
