"""Check MacKay's evidence approximation for a small Bayesian neural net against the true posterior."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hyperprior.calibration import Calibration as Calibration
    from hyperprior.comparison import Comparison as Comparison
    from hyperprior.estimator import BayesianMLPRegressor as BayesianMLPRegressor
    from hyperprior.inference import conditions as conditions
    from hyperprior.inference.laplace import laplace as laplace, marginalise as marginalise
    from hyperprior.jobs import (
        build_model as build_model,
        build_problem as build_problem,
        calibrate as calibrate,
        check as check,
        compare as compare,
        fit as fit,
        load as load,
        report as report,
        sample as sample,
        study as study,
        validate as validate,
    )
    from hyperprior.models import closed_form as closed_form, datasets as datasets
    from hyperprior.models.errors import InputError as InputError
    from hyperprior.models.hyperpriors import Fixed as Fixed, Flat as Flat, Gamma as Gamma, LogUniform as LogUniform
    from hyperprior.result import Result as Result
    from hyperprior.study_result import Study as Study

# Names load on first use, so that `hyperprior --help` answers at once.
_NAMES = {
    "jobs": "build_model build_problem calibrate check compare fit load report sample study validate",
    "calibration": "Calibration",
    "comparison": "Comparison",
    "estimator": "BayesianMLPRegressor",
    "result": "Result",
    "study_result": "Study",
    "inference.laplace": "laplace marginalise",
    "models.errors": "InputError",
    "models.hyperpriors": "Fixed Flat Gamma LogUniform",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
_MODULES = {"closed_form": "models", "datasets": "models", "conditions": "inference"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"hyperprior.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"hyperprior.{_MODULES[name]}.{name}")
    raise AttributeError(f"module 'hyperprior' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES])
