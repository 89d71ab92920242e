"""The public functions. Each takes `X, y` as arrays or frames, or a table or built-in name with `target=`.

Other keywords are the command line's options, with the same defaults.
"""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyperprior import storage
from hyperprior.calibration import Calibration, run_calibration
from hyperprior.define import define
from hyperprior.models.errors import InputError
from hyperprior.models.problem import Problem
from hyperprior.options import METHODS, read_options
from hyperprior.pipeline import run_job
from hyperprior.reports.terminal import progress_display, understood
from hyperprior.result import Result

if TYPE_CHECKING:
    import pymc as pm

Folder = str | PathLike[str]


def check(X: Any, y: Any = None, **options: Any) -> Result:
    """Sample the true posterior, fit both approximations, and judge them against it."""
    return perform("check", METHODS, X, y, **options)[0]


def sample(X: Any, y: Any = None, **options: Any) -> Result:
    """Sample the true posterior."""
    return perform("sample", (), X, y, **options)[0]


def fit(X: Any, y: Any = None, *, method: str = "evidence", **options: Any) -> Result:
    """Fit one approximation, "evidence" or "exact", without MCMC and so unchecked."""
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    return perform("fit", (method,), X, y, **options)[0]


def calibrate(X: Any = "sine", y: Any = None, **options: Any) -> Calibration:
    """Test every method on targets simulated from the prior, at the inputs of a table."""
    return perform("calibrate", (), X, y, **options)[0]


def load(run: Folder) -> Any:
    """Open a saved run: a `Result`, or a `Calibration`."""
    tree, summary = storage.read_run(Path(run))
    return Calibration(summary) if tree is None else Result.from_tree(tree)


def report(run: Folder, out: Folder | None = None) -> Path:
    """Draw a saved run's report again, into its folder or to the file `out`."""
    return load(run).report(out or Path(run, storage.REPORT))


def build_model(X: Any, y: Any = None, *, form: str = "plain", **options: Any) -> "pm.Model":
    """The posterior as a `pm.Model`.

    "plain" has `alpha`, `beta`, `w` and `y`. The fast forms run the fused kernel: "closed-form" integrates
    out α and β, and "collapsed" the output layer.
    """
    from hyperprior.models.pymc_models import FORMS

    if form not in FORMS:
        raise InputError(f"form must be one of {', '.join(FORMS)}, not {form!r}.")
    definition = define(X, y, read_options("model", options))
    definition.problem.require_proper()
    return FORMS[form](definition.problem, definition.data)


def build_problem(X: Any, y: Any = None, **options: Any) -> Problem:
    """The net, hyperpriors and data in the model's units, for the functions of `closed_form`."""
    return define(X, y, read_options("model", options)).problem


def perform(
    job: str,
    methods: tuple[str, ...],
    X: Any,
    y: Any,
    *,
    out: Folder | None = None,
    force: bool = False,
    progress: bool | None = None,
    always_save: bool = False,
    **keywords: Any,
) -> tuple[Any, Path | None]:
    """Run a job, and save it if there is a folder. Whatever can be refused is refused before the work starts."""
    options = read_options(job, keywords)
    definition = define(X, y, options)
    if job != "fit":
        definition.problem.require_proper()
    folder = Path(out) if out is not None else storage.new_folder(Path(X).stem) if always_save else None
    if folder:
        storage.claim(folder, force)
    headline = understood(definition.problem, definition.columns, definition.rows_dropped)
    with progress_display(headline, progress) as show:
        result = (
            run_calibration(X, definition, options, show)
            if job == "calibrate"
            else Result(run_job(job, methods, X, definition, options, show))
        )
        if folder:
            show("Writing the report", None)
            result.save(folder, force)
    return result, folder
