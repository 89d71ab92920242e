"""Check MacKay's evidence approximation for a small Bayesian neural net against the true posterior."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hyperprior.estimator import (
        BayesianMLPClassifier as BayesianMLPClassifier,
        BayesianMLPRegressor as BayesianMLPRegressor,
    )
    from hyperprior.inference.approximations.laplace import laplace as laplace, marginalise as marginalise
    from hyperprior.inference.diagnosis import conditions as conditions
    from hyperprior.jobs.calibrate import Calibration as Calibration
    from hyperprior.jobs.compare import Comparison as Comparison
    from hyperprior.jobs.public import (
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
    from hyperprior.jobs.study import Study as Study
    from hyperprior.models import closed_form as closed_form, datasets as datasets
    from hyperprior.models.errors import HyperpriorWarning as HyperpriorWarning, InputError as InputError
    from hyperprior.models.hyperpriors import (
        Fixed as Fixed,
        Flat as Flat,
        Gamma as Gamma,
        LogUniform as LogUniform,
        UniformSD as UniformSD,
    )
    from hyperprior.models.pymc import blocks as blocks
    from hyperprior.runs.pymc_results import ModelComparison as ModelComparison, ModelResult as ModelResult
    from hyperprior.runs.result import Result as Result

# Names load on first use, so that `hyperprior --help` answers at once.
_NAMES = {
    "jobs.public": "build_model build_problem calibrate check compare fit load report sample study validate",
    "jobs.calibrate": "Calibration",
    "jobs.compare": "Comparison",
    "estimator": "BayesianMLPClassifier BayesianMLPRegressor",
    "runs.pymc_results": "ModelComparison ModelResult",
    "runs.result": "Result",
    "jobs.study": "Study",
    "inference.approximations.laplace": "laplace marginalise",
    "models.errors": "HyperpriorWarning InputError",
    "models.hyperpriors": "Fixed Flat Gamma LogUniform UniformSD",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
_MODULES = {"blocks": "models.pymc", "closed_form": "models", "datasets": "models", "conditions": "inference.diagnosis"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"hyperprior.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"hyperprior.{_MODULES[name]}.{name}")
    raise AttributeError(f"module 'hyperprior' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES])
