"""The public functions. Each takes `X, y` as arrays or frames, or a table or built-in name with `target=`.

Other keywords are the command line's options, with the same defaults.
"""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyperprior import storage, validation
from hyperprior.calibration import Calibration, run_calibration
from hyperprior.define import define
from hyperprior.models.errors import InputError
from hyperprior.models.problem import Problem
from hyperprior.options import read_options
from hyperprior.pipeline import Pipeline
from hyperprior.record import command, path_or
from hyperprior.reports.terminal import progress_display, understood
from hyperprior.result import Result

if TYPE_CHECKING:
    import pymc as pm

Folder = str | PathLike[str]
Destination = Folder | storage.NewFolder | None


def check(X: Any, y: Any = None, **options: Any) -> Result:
    """Sample the true posterior, fit both approximations, judge them against it, and say why they fail."""
    return _perform("check", X, y, **options)


def sample(X: Any, y: Any = None, **options: Any) -> Result:
    """Sample the true posterior."""
    return _perform("sample", X, y, **options)


def fit(X: Any, y: Any = None, **options: Any) -> Result:
    """Fit one approximation without MCMC, and so unchecked: `method` is "evidence" or "exact"."""
    return _perform("fit", X, y, **options)


def calibrate(X: Any = "sine", y: Any = None, **options: Any) -> Calibration:
    """Test every method on targets simulated from the prior, at the inputs of a table."""
    return _perform("calibrate", X, y, **options)


def validate(
    run: Folder | Result, predictions: Any, *, out: Destination = None, force: bool = False, **keywords: Any
) -> Result:
    """Judge your own approximation against a run's reference, without sampling again.

    `predictions` is a table or dict of `mean` and `sd` at the test rows, an array of predictive draws there, a
    function that gives either for a frame of inputs, a dict of `w`, `covariance` and `beta`, a DataTree, or a file.
    """
    options = read_options("validate", keywords)
    result = run if isinstance(run, Result) else load_result(run)
    prepared = validation.prepare(result._run, predictions, options)
    folder = storage.claim(out, force)
    arguments = [path_or(run, "RUN"), "--predictions", path_or(predictions, "FILE")]
    judged = Result(validation.judge(prepared, command("validate", arguments, options, {}), options))
    if folder:
        judged.save(folder, force)
    return judged


def load(run: Folder) -> Any:
    """Open a saved run: a `Result`, or a `Calibration`."""
    tree, summary = storage.read_run(Path(run))
    return Calibration(summary) if tree is None else Result.from_tree(tree)


def load_result(run: Folder) -> Result:
    result = load(run)
    if not isinstance(result, Result):
        raise InputError(f"{run} was made by `{result.summary['job']}`, and is not the fit of one net.")
    return result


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


def _perform(
    job: str,
    X: Any,
    y: Any,
    *,
    out: Destination = None,
    force: bool = False,
    progress: bool | None = None,
    **keywords: Any,
) -> Any:
    """Run a job, and save it if there is a folder. Whatever can be refused is refused before the work starts."""
    options = read_options(job, keywords)
    definition = define(X, y, options)
    if job != "fit":
        definition.problem.require_proper()
    folder = storage.claim(out, force)
    headline = understood(definition.problem, definition.columns, definition.rows_dropped)
    with progress_display(headline, progress) as show:
        result = (
            run_calibration(definition, options, show)
            if job == "calibrate"
            else Result(Pipeline(job, definition, options, show).finish())
        )
        if folder:
            show("Writing the report", None)
            result.save(folder, force)
    return result
