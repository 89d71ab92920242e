"""The public functions. Each takes `X, y` as arrays or frames, or a table or built-in name with `target=`.

`check`, `sample` and `fit` also take a PyMC model or its file, and `compare` a list of them.

Other keywords are the command line's options, with the same defaults.
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyperprior import options as job_arguments
from hyperprior.inference.names import REPAIRS, method_module
from hyperprior.inference.plain import plain
from hyperprior.inference.run import Run
from hyperprior.inference.workers import Workers
from hyperprior.jobs import compare as comparison, cost, limits, pymc_jobs, pymc_source, validate as validation
from hyperprior.jobs.calibrate import Calibration, run_calibration
from hyperprior.jobs.compare import Comparison
from hyperprior.jobs.outside import opened
from hyperprior.jobs.pipeline import Pipeline
from hyperprior.jobs.pytensor_cache import provide_pytensor_cache
from hyperprior.jobs.study import Study, run_study
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.models.problem import Problem
from hyperprior.options import STUDIES, Options, read_options, takes
from hyperprior.reports.hierarchical import wording as model_wording
from hyperprior.reports.terminal import progress_display, understood
from hyperprior.runs import claims, storage
from hyperprior.runs.checkpoints import Checkpoints, fingerprint
from hyperprior.runs.prediction import UNCERTIFIED
from hyperprior.runs.pymc_results import ModelComparison, ModelResult
from hyperprior.runs.record import command, header, path_or, preamble
from hyperprior.runs.result import Result
from hyperprior.runs.saved import Saved
from hyperprior.tables.define import Definition, define
from hyperprior.tables.training import load_table

if TYPE_CHECKING:
    import pymc as pm

Folder = str | PathLike[str]
Destination = claims.Destination | None


@dataclass(frozen=True)
class _Plan:
    """What is known of a job before it starts."""

    key: str | None  # Its fingerprint, if it keeps checkpoints.
    headline: str
    cost: cost.Cost
    models: int = 0  # In a comparison.


@takes(job_arguments.Check)
def check(X: Any, y: Any = None, **options: Any) -> Result:
    """Sample the true posterior, fit both approximations, judge them against it, and say why they fail."""
    return _perform("check", X, y, **options)


@takes(job_arguments.Sample)
def sample(X: Any, y: Any = None, **options: Any) -> Result:
    """Sample the true posterior."""
    return _perform("sample", X, y, **options)


@takes(job_arguments.Fit)
def fit(X: Any, y: Any = None, **options: Any) -> Result:
    """Fit one approximation without MCMC, and so unchecked: `method` is "evidence", "exact", or a repair."""
    return _perform("fit", X, y, **options)


@takes(job_arguments.Calibrate)
def calibrate(X: Any = "sine", y: Any = None, **options: Any) -> Calibration:
    """Test every method on targets simulated from the prior, at the inputs of a table."""
    return _perform("calibrate", X, y, **options)


@takes(job_arguments.Compare)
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

    `hidden`, `groups`, `alpha`, `beta`, `likelihood`, `activation`, `transform` and `inputs` take lists, and every
    combination is a model: `hidden=[0, 4, (8, 8)]` is three. In place of data, `X` may be a list of finished runs or
    their folders.
    """
    options, varied = comparison.split_options(keywords)
    limits.refuse_absurd(options)
    models: Sequence[comparison.Candidate | Run]
    if isinstance(X, list | tuple) and any(map(_is_own_model, X)):
        pymc_source.refuse_other_options(replace(options, **{name: each[0] for name, each in varied.items()}), True, y)
        return _compare_models(X, options, out, force, progress)
    if pymc_source.is_model(X):
        raise InputError("At least 2 models are needed for a comparison. Give a list of them.")
    pymc_source.refuse_other_options(options, for_model=False)
    if y is None and isinstance(X, list | tuple) and all(isinstance(item, Result | str | PathLike) for item in X):
        if varied:
            raise InputError(f"Saved runs are compared as they are, so {next(iter(varied))} does not apply.")
        models = [(item if isinstance(item, Result) else load_result(item))._run for item in X]
        comparison.check_comparable(models, not options.fast)
        arguments, data, headline = [path_or(item, "RUN") for item in X], [run.data for run in models], ""
        identity, costs = [run.summary for run in models], []
    else:
        models = comparison.candidates(X, y, options, varied)
        data, identity = [model.definition.data for model in models], []
        costs = [model.cost() for model in models]
        _tell(note for model in models for note in model.definition.notes)
        arguments, headline = (
            [path_or(X, "DATA.csv")],
            understood(plain(preamble("fit", models[0].definition, options)), net=False),
        )
        varied["target"] = list(data[0].targets)
    comparison.prior_probabilities(options, len(models))
    comparison.data_precision(options, data[0])
    heading = header("compare", arguments, options, varied)

    def work(workers: Workers, kept: Checkpoints) -> Comparison:
        return comparison.run_comparison(models, options, heading, workers, kept)

    plan = _Plan(fingerprint([plain(heading), identity], data), headline, sum(costs, cost.Cost()), len(models))
    return _carry_out(work, plan, options, out, force, progress)


@takes(job_arguments.Validate)
def validate(
    run: Folder | Result, predictions: Any, *, out: Destination = None, force: bool = False, **keywords: Any
) -> Result:
    """Judge your own approximation against a run's reference, without sampling again.

    `predictions` is a table or dict of `mean` and `sd` at the test rows, an array of predictive draws there, a
    function that gives either for a frame of inputs, a dict of `w`, `covariance` and `beta`, a DataTree, or a file.
    """
    options = read_options("validate", keywords)
    result: Any = run if isinstance(run, Saved) else load(run)
    arguments = [path_or(run, "RUN"), "--predictions", path_or(predictions, "FILE")]
    if isinstance(result, ModelResult):
        pymc_source.refuse_other_options(options, for_model=True)
        result = pymc_jobs.validate(
            result, opened(predictions, options), command("validate", arguments, options, {}), options
        )
        if out is not None:
            result.save(out, force)
        return result
    prepared = validation.prepare(_of_one_net(result, run)._run, predictions, options)
    with nullcontext() if out is None else claims.claim(out, force) as claimed:
        judged = Result(validation.judge(prepared, command("validate", arguments, options, {}), options))
        if claimed:
            judged._save(claimed)
    return judged


@takes(job_arguments.Study)
def study(
    name: str, *, out: Destination = None, force: bool = False, progress: bool | None = None, **keywords: Any
) -> Study:
    """Rerun a claim from the literature, or with "validity-map", map where the approximations hold."""
    options = read_options("study", keywords)
    if name not in STUDIES:
        raise InputError(f"There is no study {name!r}. The studies are {', '.join(STUDIES)}.")
    if options.scheduler and name != "validity-map":
        raise InputError(f"{name} is a single short job. Only validity-map takes --scheduler.")
    heading = header("study", [name], options, {})
    plan = _Plan(fingerprint(plain(heading), []), "", cost.of_study(name))
    return _carry_out(partial(run_study, name, heading), plan, options, out, force, progress)


def load(run: Folder) -> Any:
    """Open a saved run: a `Result`, a `Comparison`, a `Calibration` or a `Study`."""
    folder = Path(run)
    claims.recover(folder)
    tree, summary = storage.read_run(folder)
    own_model = summary.get("kind") == "pymc"
    if tree is not None:
        return ModelResult(tree) if own_model else Result.from_tree(tree)
    if summary["job"] != "compare":
        return {"calibrate": Calibration, "study": Study}[summary["job"]](summary)
    numbers = range(1, len(summary["models"]) + 1)
    results: Any = [(load if own_model else load_result)(storage.model_folder(folder, number)) for number in numbers]
    if storage.read_run(folder)[1] != summary:
        raise InputError(f"{folder} was replaced while it was being read. Try again.")
    return (ModelComparison if own_model else Comparison)(summary, results)


def load_result(run: Folder) -> Result:
    return _of_one_net(load(run), run)


def _of_one_net(result: Any, run: Any) -> Result:
    if not isinstance(result, Result):
        raise InputError(
            f"{path_or(run, 'This run')} was made by `{result.summary['job']}`, and is not the fit of one net."
        )
    return result


def report(run: Folder, out: Folder | None = None) -> Path:
    """Draw a saved run's report again, into its folder or to the file `out`."""
    if out:
        return load(run).report(out)
    # The lock keeps it from landing beside a run that has replaced this one.
    with claims.locked(Path(run)) if Path(run).is_dir() else nullcontext():
        return load(run).report(Path(run, storage.REPORT))


@takes(job_arguments.Model)
def build_model(X: Any, y: Any = None, *, form: str = "plain", **options: Any) -> "pm.Model":
    """The posterior as a `pm.Model`.

    "plain" has `x`, `alpha`, `beta`, `w`, `f` and `y`. The fast forms run the fused kernel: "closed-form" integrates
    out α and β, and "collapsed" the output layer.
    """
    provide_pytensor_cache()
    from hyperprior.models.pymc.forms import FORMS

    if form not in FORMS:
        raise InputError(f"form must be one of {', '.join(FORMS)}, not {form!r}.")
    definition = _define(X, y, read_options("model", options))
    _tell(definition.notes)
    definition.problem.require_proper()
    return pymc_source.note_origin(FORMS[form](definition.problem, definition.data), definition, options)


@takes(job_arguments.Table)
def build_problem(X: Any, y: Any = None, **options: Any) -> Problem:
    """The net, hyperpriors and data in the model's units, for the functions of `closed_form`."""
    definition = _define(X, y, read_options("model", options))
    _tell(definition.notes)
    return definition.problem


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
    limits.refuse_absurd(options)
    if options.advi or options.sampler == "pymc":
        provide_pytensor_cache()
    pymc_source.refuse_other_options(options, pymc_source.is_model(X), y)
    if not pymc_source.is_model(X):
        definition = define(load_table(X, y, options, simulated=job == "calibrate"), options)
    elif job == "calibrate":
        raise InputError("calibrate is for nets. It does not take a PyMC model.")
    elif net := pymc_source.unchanged_net(model := pymc_source.opened(X), options):
        definition, options = net.definition, replace(options, **net.keywords)
    else:
        own = pymc_jobs.ModelJob.of(job, X, model, options)
        _tell(own.start.notes)
        plan = _Plan(None, "\n".join(model_wording.understood(plain(own.start))), cost.Cost())
        return _carry_out(lambda workers, _: own.run(workers), plan, options, out, force, progress)
    if job != "fit":
        definition.problem.require_proper()
    if options.method in REPAIRS and (why := method_module(options.method).obstacle(definition.problem)):
        raise InputError(f"The method {options.method} does not apply: {why}. Use evidence.")
    description = plain(preamble(job, definition, options))
    _tell(definition.notes)

    def work(workers: Workers, kept: Checkpoints) -> Saved:
        if job == "calibrate":
            return run_calibration(definition, options, workers, kept)
        return Result(Pipeline(job, definition, options, workers, kept).finish())

    key = fingerprint(description, [definition.data])
    plan = _Plan(key, understood(description), cost.of_job(job, definition.problem, options))
    return _carry_out(work, plan, options, out, force, progress)


def _is_own_model(given: Any) -> bool:
    if isinstance(given, str | PathLike) and Path(given).is_dir():
        return isinstance(load(given), ModelResult)
    return isinstance(given, ModelResult) or pymc_source.is_model(given)


def _compare_models(
    given: Sequence[Any], options: Options, out: Destination, force: bool, progress: bool | None
) -> Any:
    if not all(map(_is_own_model, given)):
        raise InputError("PyMC models are compared only with each other. `build_model` makes one of a net.")
    if options.scheduler or options.precision is not None:
        raise InputError("scheduler and precision are options for comparing nets.")

    def prepared(index: int, item: Any) -> pymc_jobs.ModelJob | ModelResult:
        if not pymc_source.is_model(item):
            return item if isinstance(item, ModelResult) else load(item)
        own = replace(options, explain=False, seed=options.seed + index)  # So that the errors are independent.
        return pymc_jobs.ModelJob.of("fit" if options.fast else "check", item, pymc_source.opened(item), own)

    def work(workers: Workers, _: Checkpoints) -> ModelComparison:
        results = [
            each if isinstance(each, ModelResult) else each.run(replace(workers, seed=each.options.seed))
            for each in models
        ]
        return pymc_jobs.rank(
            results, header("compare", [path_or(item, "MODEL") for item in given], options, {}), options
        )

    models = [prepared(*each) for each in enumerate(given)]
    summaries = [each.summary if isinstance(each, ModelResult) else plain(each.start) for each in models]
    pymc_jobs.refuse_incomparable(summaries, options)
    return _carry_out(work, _Plan(None, "", cost.Cost(), len(models)), options, out, force, progress)


def _tell(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        warnings.warn(note, HyperpriorWarning, skip_file_prefixes=(str(Path(__file__).parent),))


def _define(X: Any, y: Any, options: Options) -> Definition:
    return define(load_table(X, y, options), options)


def _carry_out[S: Saved](
    work: Callable[[Workers, Checkpoints], S],
    plan: _Plan,
    options: Options,
    out: Destination,
    force: bool,
    progress: bool | None,
) -> S:
    limits.refuse_too_large(plan.cost, options)
    with nullcontext() if out is None else claims.claim(out, force, plan.key, plan.models) as claimed:
        _tell(limits.time_notice(plan.cost, options))
        with progress_display(plan.headline, progress) as show:
            workers = Workers(options.seed, options.cores, show, options.scheduler)
            result = work(workers, claimed.kept if claimed else Checkpoints())
            if claimed:
                show("Writing the report", None)
                result._save(claimed)
    _tell(note for note in result.summary.get("notes", ()) if note == UNCERTIFIED)
    return result
