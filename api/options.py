"""Every option and its default, for the command line and Python alike. Importing this is instant."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any

from hyperprior.models.errors import InputError

if TYPE_CHECKING:
    from hyperprior.models.hyperpriors import Hyperprior

DEFAULT_HIDDEN = 8
METHODS = ("evidence", "exact")
QUESTIONS = ("hyperparameters", "predictions", "error_bars", "extrapolation", "log_evidence")
_SPEC = "gamma:SHAPE,RATE, loguniform:LOW,HIGH, flat:CUTOFF, flat or fixed:VALUE"


def _option(default: Any, part: str, help: str, **argument: Any) -> Any:
    """`part` says which jobs take it. `least` bounds a whole number; the rest goes to argparse."""
    return field(default=default, metadata={"part": part, "help": help, **argument})


@dataclass(frozen=True)
class Options:
    target: str | Sequence[str] | None = _option(
        None, "model", "the column to predict; repeat it for several", action="append", metavar="COL"
    )
    hidden: int | str | Sequence[int] | None = _option(
        None,
        "model",
        f"layer widths, such as 8 or 16,16; 0 is the linear model (default: {DEFAULT_HIDDEN}, or a built-in's own)",
        metavar="WIDTHS",
    )
    alpha: "str | Hyperprior" = _option(
        "loguniform:0.001,1e6", "model", f"hyperprior on the weight precision: {_SPEC}", metavar="SPEC"
    )
    beta: "str | Hyperprior" = _option(
        "loguniform:0.01,1e10", "model", "hyperprior on each target's noise precision", metavar="SPEC"
    )
    groups: str = _option(
        "single", "model", "one alpha in all, per layer, or per input too", choices=("single", "layer", "ard")
    )
    standardize: bool = _option(True, "model", "use the numbers as given, constant columns too")
    test: Any = _option(
        None, "test", "rows to predict and compare at; scored too if they have the target", metavar="FILE"
    )
    seed: int = _option(0, "job", "the same seed gives the same numbers on any number of cores", least=0)
    cores: int | None = _option(None, "job", "cores to use (default: all)", least=1)
    restarts: int = _option(8, "job", "optimised starts to run the evidence procedure from", least=1)
    curvature: str = _option(
        "gauss-newton", "fit", "the curvature of the fitted Gaussians", choices=("gauss-newton", "hessian")
    )
    chains: int = _option(4, "sample", "independent chains", least=2)
    draws: int = _option(1000, "sample", "draws of each chain before the first convergence check", least=50)
    max_draws: int = _option(16000, "sample", "the budget of draws for each chain", least=50)
    log_evidence: bool = _option(True, "check", "skip the true log evidence, which is the slowest stage")
    simulations: int = _option(200, "calibrate", "data sets to simulate", least=20)

    def __post_init__(self) -> None:
        for option in fields(self):
            value, least, choices = (
                getattr(self, option.name),
                *map(option.metadata.get, ("least", "choices")),
            )
            if value is None and option.default is None:
                continue
            if least is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise InputError(f"{option.name} must be a whole number of at least {least}, not {value!r}.")
            if choices and value not in choices:
                raise InputError(f"{option.name} must be one of {', '.join(choices)}, not {value!r}.")


PARTS = {
    "model": ("model",),
    "check": ("model", "job", "test", "fit", "sample", "check"),
    "calibrate": ("model", "job", "fit", "sample", "calibrate"),
    "sample": ("model", "job", "test", "sample"),
    "fit": ("model", "job", "test", "fit"),
}

# Data drawn from the broad default hyperpriors are mostly pure noise or all but noise-free, and test little.
JOB_DEFAULTS: dict[str, dict[str, Any]] = {"calibrate": {"alpha": "gamma:2,2", "beta": "gamma:2,0.05"}}


def options_of(job: str) -> list[Any]:
    return [option for option in fields(Options) if option.metadata["part"] in PARTS[job]]


def flag(option: Any) -> str:
    return ("--no-" if option.default is True else "--") + option.name.replace("_", "-")


def read_options(job: str, keywords: dict[str, Any]) -> Options:
    known = [option.name for option in options_of(job)]
    if unknown := [name for name in keywords if name not in known]:
        raise TypeError(f"Unknown option {unknown[0]!r}. The options are {', '.join(known)}.")
    return Options(**JOB_DEFAULTS.get(job, {}) | keywords)
