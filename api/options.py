"""Every option and its default, for the command line and Python alike. Importing this is instant."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any

from hyperprior.inference.names import METHODS, QUESTIONS
from hyperprior.models.errors import InputError

if TYPE_CHECKING:
    from hyperprior.models.hyperpriors import Hyperprior

DEFAULT_HIDDEN = 8
VARIED = ("hidden", "groups", "alpha", "beta", "inputs")  # `compare` takes several values of these.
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
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SPEC = "gamma:SHAPE,RATE, loguniform:LOW,HIGH, uniformsd:LOW,HIGH, flat:CUTOFF, flat or fixed:VALUE"


def _option(default: Any, part: str, help: str, **argument: Any) -> Any:
    """`part` says which jobs take it. `least` bounds a whole number; the rest goes to argparse."""
    return field(default=default, metadata={"part": part, "help": help, **argument})


@dataclass(frozen=True)
class Options:
    target: str | Sequence[str] | None = _option(
        None,
        "model",
        "the column to predict, by number if there is no header; repeat it for several",
        action="append",
        metavar="COL",
    )
    inputs: str | Sequence[str] | None = _option(
        None, "model", "the columns to predict from (default: all the others)", action="append", metavar="COLS"
    )
    drop: str | Sequence[str] | None = _option(None, "model", "columns to leave out", action="append", metavar="COLS")
    categorical: str | Sequence[str] | None = _option(
        None, "model", "columns of numbers or codes to treat as categories", action="append", metavar="COLS"
    )
    sep: str | None = _option(
        None, "read", "what separates the values: a character, tab or space (default: detected)", metavar="MARK"
    )
    decimal: str | None = _option(
        None, "read", "the decimal mark, . or , (default: detected)", choices=(".", ","), metavar="MARK"
    )
    header: int | str | None = _option(
        None, "read", "the line that names the columns, from 1, or none (default: detected)", metavar="LINE"
    )
    sheet: int | str | None = _option(
        None, "read", "a workbook's sheet, by name or number from 1 (default: the one with the table)", metavar="NAME"
    )
    missing: str | float | Sequence[str | float] | None = _option(
        None, "read", "a word or number that stands for a missing value; repeatable", action="append", metavar="WORD"
    )
    encoding: str | None = _option(
        None, "read", "of a text file, such as cp1251 (default: Unicode, or else Windows-1252)", metavar="NAME"
    )
    hidden: int | str | Sequence[int] | None = _option(
        None,
        "model",
        f"layer widths, such as 8 or 16,16; 0 is the linear model (default: {DEFAULT_HIDDEN}, or a built-in's own)",
        metavar="WIDTHS",
    )
    alpha: "str | Hyperprior | None" = _option(
        None, "model", f"hyperprior on the weight precision: {_SPEC} (default: a broad one)", metavar="SPEC"
    )
    beta: "str | Hyperprior | None" = _option(
        None, "model", "hyperprior on each target's noise precision (default: uniform in the sd)", metavar="SPEC"
    )
    groups: str = _option(
        "single", "model", "one alpha in all, per layer, or per input too", choices=("single", "layer", "ard")
    )
    standardize: bool = _option(True, "model", "use the numbers as given, constant columns too")
    test: Any = _option(
        None, "test", "rows to predict and compare at; scored too if they have the target", metavar="FILE"
    )
    seed: int = _option(0, "seed", "the same seed gives the same numbers on any number of cores", least=0)
    cores: int | None = _option(None, "cores", "cores to use (default: all)", least=1)
    scheduler: str | None = _option(
        None, "sweep", "run the jobs on this Dask cluster, such as tcp://host:8786 (default: here)", metavar="ADDRESS"
    )
    restarts: int = _option(8, "job", "optimised starts to run the evidence procedure from", least=1)
    method: str = _option("evidence", "one", "the approximation to fit", choices=METHODS)
    curvature: str = _option(
        "gauss-newton", "fit", "the curvature of the fitted Gaussians", choices=("gauss-newton", "hessian")
    )
    chains: int = _option(4, "sample", "independent chains", least=2)
    draws: int = _option(1000, "sample", "draws of each chain before the first convergence check", least=50)
    max_draws: int = _option(16000, "sample", "the budget of draws for each chain", least=50)
    log_evidence: bool = _option(True, "check", "skip the true log evidence, which is the slowest stage")
    explain: bool = _option(True, "check", "skip the error budget, Wolpert's conditions, repairs and sensitivity")
    advi: bool = _option(False, "check", "fit and judge PyMC's ADVI too")
    tolerance: Mapping[str, float] | Sequence[str] | None = _option(
        None,
        "judge",
        "a limit of your own, such as predictions=0.05 or error_bars=1.5 (a factor); repeatable",
        action="append",
        metavar="QUESTION=LIMIT",
    )
    fast: bool = _option(False, "compare", "rank by Laplace's approximation alone, unchecked")
    prior_odds: str | Sequence[float] | None = _option(
        None, "compare", "a weight for each model, such as 1,1,2 (default: equal)", metavar="ODDS"
    )
    precision: str | float | Sequence[float] | None = _option(
        None, "compare", "the precision of the targets, for description lengths (default: sd/1000)", metavar="STEP"
    )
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
        read_tolerances(self.tolerance)
        if self.sep is not None and not re.fullmatch(r'[^"\r\n]', SEPARATORS.get(self.sep, str(self.sep))):
            raise InputError(f"sep must be one character, tab or space, not {self.sep!r}.")
        if not re.fullmatch(r"[1-9]\d*|none", str(self.header).lower()):
            raise InputError(f"header must be a line's number, counted from 1, or 'none'; not {self.header!r}.")


PARTS = {
    "model": ("model", "read"),
    "predict": ("read",),
    "check": ("model", "read", "seed", "job", "cores", "test", "fit", "sample", "check", "judge"),
    "compare": ("model", "read", "seed", "job", "cores", "test", "fit", "sample", "compare", "sweep"),
    "validate": ("read", "test", "cores", "judge"),
    "calibrate": ("model", "read", "seed", "job", "cores", "fit", "sample", "calibrate", "sweep"),
    "study": ("seed", "cores", "sweep"),
    "sample": ("model", "read", "seed", "job", "cores", "test", "sample"),
    "fit": ("model", "read", "seed", "job", "cores", "test", "one", "fit"),
}

# Data drawn from the broad default hyperpriors are mostly pure noise or all but noise-free, and test little.
JOB_DEFAULTS: dict[str, dict[str, Any]] = {"calibrate": {"alpha": "gamma:2,2", "beta": "gamma:2,0.05"}}


def options_of(job: str) -> list[Any]:
    return [option for option in fields(Options) if option.metadata["part"] in PARTS[job]]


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
