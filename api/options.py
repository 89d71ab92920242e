"""Every option and its default, for the command line and Python alike. Importing this is instant."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any

from hyperprior.inference.names import FITTABLE, QUESTIONS
from hyperprior.inference.record import record
from hyperprior.models.errors import InputError

if TYPE_CHECKING:
    from hyperprior.models.hyperpriors import Hyperprior

DEFAULT_HIDDEN = 8
# `compare` takes several values of these.
VARIED = ("hidden", "groups", "alpha", "beta", "likelihood", "activation", "transform", "inputs")
STUDIES = (
    "closed-form",
    "map-at-zero",
    "penalty-tradeoff",
    "prior-is-not-learned",
    "sufficiency",
    "evidence-and-test-error",
    "marginal-vs-point",
    "laplace-basis",
    "occam",
    "description-length",
    "evidence-vs-cv",
    "validity-map",
)
FIGURE_FORMATS = ("svg", "pdf", "png")
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SPEC = "gamma:SHAPE,RATE, loguniform:LOW,HIGH, uniformsd:LOW,HIGH, flat:CUTOFF, flat or fixed:VALUE"
_PYTHON_ONLY = {
    "out": "the folder to save the run in (default: nothing is written)",
    "force": "replace a run that `out` already holds",
    "progress": "whether to show progress (default: in a terminal or a notebook)",
}


def _option(default: Any, help: str, **argument: Any) -> Any:
    """`least` bounds a whole number; the rest goes to argparse."""
    return field(default=default, metadata={"help": help, **argument})


@record
class Columns:
    target: str | Sequence[str] | None = _option(
        None,
        "the column to predict, by number if there is no header; repeat it for several",
        action="append",
        metavar="COL",
    )
    inputs: str | Sequence[str] | None = _option(
        None, "the columns to predict from (default: all the others)", action="append", metavar="COLS"
    )
    drop: str | Sequence[str] | None = _option(None, "columns to leave out", action="append", metavar="COLS")
    categorical: str | Sequence[str] | None = _option(
        None, "columns of numbers or codes to treat as categories", action="append", metavar="COLS"
    )
    weights: Any = _option(None, "the column of each row's relative precision", metavar="COL")


@record
class Reading:
    sep: str | None = _option(
        None, "what separates the values: a character, tab or space (default: detected)", metavar="MARK"
    )
    decimal: str | None = _option(
        None, "the decimal mark, . or , (default: detected)", choices=(".", ","), metavar="MARK"
    )
    header: int | str | None = _option(
        None, "the line that names the columns, from 1, or none (default: detected)", metavar="LINE"
    )
    sheet: int | str | None = _option(
        None, "a workbook's sheet, by name or number from 1 (default: the one with the table)", metavar="NAME"
    )
    missing: str | float | Sequence[str | float] | None = _option(
        None, "a word or number that stands for a missing value; repeatable", action="append", metavar="WORD"
    )
    encoding: str | None = _option(
        None, "of a text file, such as cp1251 (default: Unicode, or else Windows-1252)", metavar="NAME"
    )


@record
class Net:
    hidden: int | str | Sequence[int] | None = _option(
        None,
        f"layer widths, such as 8 or 16,16; 0 is the linear model (default: {DEFAULT_HIDDEN}, or a built-in's own)",
        metavar="WIDTHS",
    )
    activation: str = _option("tanh", "of the hidden units", choices=("tanh", "relu"))
    likelihood: str | None = _option(
        None,
        "gaussian, student, student:NU, varying or categorical "
        "(default: categorical for text, true/false and 0/1 targets, else gaussian)",
        metavar="NAME",
    )
    transform: str | None = _option(
        None, "model this function of the targets; results stay in your units", choices=("none", "log", "sqrt", "cbrt")
    )
    alpha: "str | Hyperprior | None" = _option(
        None, f"hyperprior on the weight precision: {_SPEC} (default: a broad one)", metavar="SPEC"
    )
    beta: "str | Hyperprior | None" = _option(
        None, "hyperprior on each target's noise precision (default: uniform in the sd)", metavar="SPEC"
    )
    groups: str = _option("single", "one alpha in all, per layer, or per input too", choices=("single", "layer", "ard"))
    standardize: bool = _option(True, "use the numbers as given, constant columns too")


@record
class OwnModel:
    hyperparameters: Any = _option(
        None,
        "for a PyMC model, the variables that the approximations fix (default: worked out from its graph)",
        action="append",
        metavar="NAMES",
    )
    variables: Any = _option(None, "for a PyMC model, other variables to judge", action="append", metavar="NAMES")


@record
class TestRows:
    test: Any = _option(None, "rows to predict and compare at; scored too if they have the target", metavar="FILE")


@record
class Seed:
    seed: int = _option(0, "the same seed gives the same numbers on any number of cores", least=0)


@record
class Cores:
    cores: int | None = _option(None, "cores to use (default: all)", least=1)


@record
class Cluster:
    scheduler: str | None = _option(
        None, "run the jobs on this Dask cluster, such as tcp://host:8786 (default: here)", metavar="ADDRESS"
    )


@record
class Restarts:
    restarts: int = _option(8, "optimised starts to run the evidence procedure from", least=1)


@record
class OneMethod:
    method: str = _option("evidence", "the approximation to fit", choices=FITTABLE)


@record
class Curvature:
    curvature: str = _option(
        "gauss-newton", "the curvature of the fitted Gaussians", choices=("gauss-newton", "hessian")
    )


@record
class Sampling:
    chains: int = _option(4, "independent chains", least=2)
    draws: int = _option(1000, "draws of each chain before the first convergence check", least=50)
    max_draws: int = _option(16000, "the budget of draws for each chain", least=50)


@record
class Sampler:
    sampler: str = _option(
        "own", "pymc runs nutpie on a net's plain PyMC model, as a slower cross-check", choices=("own", "pymc")
    )


@record
class Checking:
    log_evidence: bool = _option(True, "skip the true log evidence, which is the slowest stage")
    explain: bool = _option(True, "skip the error budget, Wolpert's conditions, repairs and sensitivity")
    advi: bool = _option(False, "fit and judge PyMC's ADVI too")


@record
class Tolerances:
    tolerance: Mapping[str, float] | Sequence[str] | None = _option(
        None,
        "a limit of your own, such as predictions=0.05 or error_bars=1.5 (a factor); repeatable",
        action="append",
        metavar="QUESTION=LIMIT",
    )


@record
class Comparing:
    fast: bool = _option(False, "rank by Laplace's approximation alone, unchecked")
    prior_odds: str | Sequence[float] | None = _option(
        None, "a weight for each model, such as 1,1,2 (default: equal)", metavar="ODDS"
    )
    precision: str | float | Sequence[float] | None = _option(
        None, "the precision of the targets, for description lengths (default: sd/1000)", metavar="STEP"
    )


@record
class Calibrating:
    simulations: int = _option(200, "data sets to simulate", least=20)


@record
class Options(
    Calibrating,
    Comparing,
    Tolerances,
    Checking,
    Sampler,
    Sampling,
    Curvature,
    OneMethod,
    Restarts,
    Cluster,
    Cores,
    Seed,
    TestRows,
    OwnModel,
    Net,
    Reading,
    Columns,
):
    """Every option, with those that a job does not take at their defaults."""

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
        read_tolerances(self.tolerance)
        if self.activation == "relu" and self.curvature == "hessian":
            raise InputError("A ReLU net's optima lie on kinks, where it has no Hessian. Use the default curvature.")
        if self.sep is not None and not re.fullmatch(r'[^"\r\n]', SEPARATORS.get(self.sep, str(self.sep))):
            raise InputError(f"sep must be one character, tab or space, not {self.sep!r}.")
        if not re.fullmatch(r"[1-9]\d*|none", str(self.header).lower()):
            raise InputError(f"header must be a line's number, counted from 1, or 'none'; not {self.header!r}.")


# Each job's arguments. They give its Python function its signature, and its command its options.


@dataclass(frozen=True)
class Table(Net, Reading, Columns):
    X: Any
    y: Any = None


@record
class Saving:
    out: Any = None
    force: bool = False


@record
class Job(Saving, Cores, Seed):
    progress: bool | None = None


@record
class Model(Table):
    form: str = "plain"


@record
class Sample(Job, Sampler, Sampling, Restarts, TestRows, OwnModel, Table): ...


@record
class Fit(Job, Curvature, OneMethod, Restarts, TestRows, OwnModel, Table): ...


@record
class Check(Tolerances, Checking, Curvature, Sample): ...


@record
class Compare(Comparing, Cluster, Curvature, Sample): ...


@dataclass(frozen=True)
class Calibrate(Calibrating, Cluster, Job, Curvature, Sampling, Restarts, Table):
    X: Any = "sine"


@dataclass(frozen=True)
class Validate(Saving, Cores, Tolerances, TestRows, Reading):
    run: Any
    predictions: Any


@dataclass(frozen=True)
class Study(Cluster, Job):
    name: str


_JOBS: dict[str, Any] = {"predict": Reading} | {
    job.__name__.lower(): job for job in (Model, Sample, Fit, Check, Compare, Calibrate, Validate, Study)
}
# Data drawn from the broad default hyperpriors are mostly pure noise or all but noise-free, and test little.
JOB_DEFAULTS: dict[str, dict[str, Any]] = {"calibrate": {"alpha": "gamma:2,2", "beta": "gamma:2,0.05"}}


def options_of(job: str) -> list[Any]:
    return [option for option in fields(Options) if option.name in _JOBS[job].__dataclass_fields__]


def takes[**P, R](arguments: Callable[P, Any]) -> Callable[[Callable[..., R]], Callable[P, R]]:
    """Show a job's `arguments` as those of its function, to editors and to `help`."""

    def described(function: Any) -> Any:
        job, signature = arguments.__name__.lower(), inspect.signature(arguments)
        defaults = JOB_DEFAULTS.get(job, {})
        function.__signature__ = signature.replace(
            parameters=[p.replace(default=defaults.get(name, p.default)) for name, p in signature.parameters.items()],
            return_annotation=function.__annotations__["return"],
        )
        lines = [
            f"{option.name}: {'if False, ' * (option.default is True)}{option.metadata['help']}"
            for option in options_of(job.replace("table", "model"))
        ] + [f"{name}: {text}" for name, text in _PYTHON_ONLY.items() if name in signature.parameters]
        function.__doc__ = "\n    ".join([inspect.cleandoc(function.__doc__ or "") + "\n\nKeywords:", *lines])
        return function

    return described


def flag(option: Any) -> str:
    return ("--no-" if option.default is True else "--") + option.name.replace("_", "-")


def as_list(given: Any) -> list[str]:
    """The values of an option that takes one or several."""
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(item) for item in given] if several else [str(given)]


def spell_tolerances(given: Mapping[str, float] | Sequence[str] | None) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{question}={limit}" for question, limit in given.items()]
    return [given] if isinstance(given, str) else list(given or ())


def read_tolerances(given: Mapping[str, float] | Sequence[str] | None) -> dict[str, float]:
    """Limits in the units of the measures: that of the error bars is given as a factor, and becomes its log."""
    limits = {}
    for setting in spell_tolerances(given):
        question, _, number = (part.strip() for part in setting.partition("="))
        if question not in QUESTIONS:
            raise InputError(f"A tolerance is QUESTION=LIMIT, with one of {', '.join(QUESTIONS)}; not {setting!r}.")
        least = 1 if question == "error_bars" else 0
        try:
            limit = float(number)
        except ValueError:
            limit = math.nan
        if not least < limit < math.inf:
            raise InputError(f"The tolerance for {question} must be a number above {least}, not {number!r}.")
        limits[question] = math.log(limit) if least else limit
    return limits


def read_options(job: str, keywords: dict[str, Any]) -> Options:
    known = [option.name for option in options_of(job)]
    if unknown := [name for name in keywords if name not in known]:
        raise TypeError(f"Unknown option {unknown[0]!r}. The options are {', '.join(known)}.")
    return Options(**JOB_DEFAULTS.get(job, {}) | keywords)
