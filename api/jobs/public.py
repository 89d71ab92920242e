"""The public functions. Each takes `X, y` as arrays or frames, or a table or built-in name with `target=`.

Other keywords are the command line's options, with the same defaults.
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyperprior.inference.run import Run
from hyperprior.inference.workers import Workers
from hyperprior.jobs import compare as comparison, validate as validation
from hyperprior.jobs.calibrate import Calibration, run_calibration
from hyperprior.jobs.compare import Comparison
from hyperprior.jobs.pipeline import Pipeline
from hyperprior.jobs.study import Study, run_study
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.models.problem import Problem
from hyperprior.options import STUDIES, Options, read_options
from hyperprior.reports.terminal import progress_display, understood
from hyperprior.runs import storage
from hyperprior.runs.checkpoints import Checkpoints, fingerprint
from hyperprior.runs.record import command, path_or, preamble, versions
from hyperprior.runs.result import Result
from hyperprior.runs.saved import Saved
from hyperprior.tables.define import Definition, define, load_table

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


def compare(
    X: Any,
    y: Any = None,
    *,
    out: Destination = None,
    force: bool = False,
    progress: bool | None = None,
    **keywords: Any,
) -> Comparison:
    """Rank models by their true evidence, and show whether Laplace's would have chosen alike.

    `hidden`, `groups`, `alpha`, `beta` and `inputs` take lists, and every combination is a model: `hidden=[0, 4,
    (8, 8)]` is three. In place of data, `X` may be a list of finished runs or their folders.
    """
    options, varied = comparison.split_options(keywords)
    models: Sequence[comparison.Candidate | Run]
    if y is None and isinstance(X, list | tuple) and all(isinstance(item, Result | str | PathLike) for item in X):
        if varied:
            raise InputError(f"Saved runs are compared as they are, so {next(iter(varied))} does not apply.")
        models = [(item if isinstance(item, Result) else load_result(item))._run for item in X]
        comparison.check_comparable(models, not options.fast)
        arguments, data, headline = [path_or(item, "RUN") for item in X], [run.data for run in models], ""
        identity = [run.summary for run in models]
    else:
        models = comparison.candidates(X, y, options, varied)
        data, identity = [model.definition.data for model in models], []
        _tell(note for model in models for note in model.definition.notes)
        arguments, headline = (
            [path_or(X, "DATA.csv")],
            understood(preamble("fit", models[0].definition, options), net=False),
        )
        varied["target"] = list(data[0].targets)
    comparison.prior_probabilities(options, len(models))
    comparison.data_precision(options, data[0].y)
    header = {"command": command("compare", arguments, options, varied), "seed": options.seed}

    def work(workers: Workers, kept: Checkpoints) -> Comparison:
        return comparison.run_comparison(models, options, header, workers, kept)

    return _carry_out(work, fingerprint([header, identity, versions()], data), headline, options, out, force, progress)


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


def study(
    name: str, *, out: Destination = None, force: bool = False, progress: bool | None = None, **keywords: Any
) -> Study:
    """Rerun a claim from the literature, or with "validity-map", map where the approximations hold."""
    options = read_options("study", keywords)
    if name not in STUDIES:
        raise InputError(f"There is no study {name!r}. The studies are {', '.join(STUDIES)}.")
    if options.scheduler and name != "validity-map":
        raise InputError(f"{name} is a single short job. Only validity-map takes --scheduler.")
    header = {"command": command("study", [name], options, {}), "seed": options.seed}
    key = fingerprint([header, versions()], [])
    return _carry_out(partial(run_study, name, header), key, "", options, out, force, progress)


def load(run: Folder) -> Any:
    """Open a saved run: a `Result`, a `Comparison`, a `Calibration` or a `Study`."""
    tree, summary = storage.read_run(Path(run))
    if tree is not None:
        return Result.from_tree(tree)
    if summary["job"] != "compare":
        return {"calibrate": Calibration, "study": Study}[summary["job"]](summary)
    numbers = range(1, len(summary["models"]) + 1)
    return Comparison(summary, [load_result(Path(run, comparison.MODELS, str(number))) for number in numbers])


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
    definition = _define(X, y, read_options("model", options))
    definition.problem.require_proper()
    return FORMS[form](definition.problem, definition.data)


def build_problem(X: Any, y: Any = None, **options: Any) -> Problem:
    """The net, hyperpriors and data in the model's units, for the functions of `closed_form`."""
    return _define(X, y, read_options("model", options)).problem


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
    definition = _define(X, y, options)
    if job != "fit":
        definition.problem.require_proper()
    description = preamble(job, definition, options)
    _tell(definition.notes)

    def work(workers: Workers, kept: Checkpoints) -> Saved:
        if job == "calibrate":
            return run_calibration(definition, options, workers, kept)
        return Result(Pipeline(job, definition, options, workers, kept).finish())

    key = fingerprint(description, [definition.data])
    return _carry_out(work, key, understood(description), options, out, force, progress)


def _tell(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        warnings.warn(note, HyperpriorWarning, skip_file_prefixes=(str(Path(__file__).parent),))


def _define(X: Any, y: Any, options: Options) -> Definition:
    return define(load_table(X, y, options), options)


def _carry_out[S: Saved](
    work: Callable[[Workers, Checkpoints], S],
    key: str,
    headline: str,
    options: Options,
    out: Destination,
    force: bool,
    progress: bool | None,
) -> S:
    folder = storage.claim(out, force, key)
    kept = Checkpoints.inside(folder, key)
    with progress_display(headline, progress) as show:
        result = work(Workers(options.seed, options.cores, show, options.scheduler), kept)
        if folder:
            show("Writing the report", None)
            result.save(folder, force or (kept.folder is not None and kept.folder.exists()))
            kept.clear()
    return result
