"""The stages of a job, in order."""

import shlex
import time
from importlib.metadata import version
from os import PathLike
from platform import python_version
from typing import Any

from threadpoolctl import threadpool_limits

from hyperprior.define import Definition
from hyperprior.inference import summary as summarise
from hyperprior.inference.evidence import fit_evidence, rough_fits
from hyperprior.inference.exact import fit_exact
from hyperprior.inference.probes import choose_probes
from hyperprior.inference.reference import Budget, sample_reference
from hyperprior.inference.run import Run
from hyperprior.inference.scores import scores
from hyperprior.inference.verdicts import Judge
from hyperprior.inference.warm_up import warm_up_fitting, warm_up_sampling
from hyperprior.inference.workers import Progress, Workers
from hyperprior.options import Options, flag, options_of
from hyperprior.storage import FORMAT

_PACKAGES = ("hyperprior", "pymc", "pytensor", "arviz", "nutpie", "numba", "numpy", "scipy")


def run_job(
    job: str,
    methods: tuple[str, ...],
    source: Any,
    definition: Definition,
    options: Options,
    progress: Progress,
) -> Run:
    """Sample unless the job is `fit`, fit each of `methods`, and judge them if there is a reference."""
    data, problem = definition.data, definition.problem
    workers = Workers(options.seed, options.cores, progress)
    test_x = None if data.test_x is None else data.x_scale.to_model(data.test_x)
    probes = choose_probes(problem.x, test_x, workers.rng("probes"))
    summary = _preamble(job, methods, source, definition, options)
    draws, gaussians, found = None, {}, {}

    # One BLAS thread, so that sums are taken in the same order on any number of cores.
    with threadpool_limits(1):
        progress("Loading the kernels (the first run compiles them)", None)
        warm_up_fitting()
        if job != "fit":
            warm_up_sampling()
        started = time.perf_counter()
        rough = rough_fits(problem, options.restarts, workers)
        if job != "fit":
            budget = Budget(options.chains, options.draws, options.max_draws)
            reference = sample_reference(problem, rough, probes, budget, workers)
            summary["reference"] = summarise.of_reference(reference, data, time.perf_counter() - started)
            draws = reference.draws

        if methods:
            fits = fit_evidence(problem, rough, options.curvature, workers)
        if "evidence" in methods:
            found["evidence"] = summarise.of_evidence(problem, data, fits, options.curvature)
            gaussians["evidence"] = fits[0].gaussian
        if "exact" in methods:
            exact = fit_exact(problem, fits, options.curvature, workers)
            found["exact"] = summarise.of_exact(exact, data, draws)
            if exact.gaussian:
                gaussians["exact"] = exact.gaussian

        if draws and methods:
            progress("Comparing them with the reference", None)
            judge = Judge(draws, reference.convergence.certified, probes, workers)
            for name in methods:
                measures = judge.measure(gaussians[name]) if name in gaussians else {}
                verdicts = {question: measure.verdict for question, measure in measures.items()}
                found[name] |= {"verdicts": verdicts or judge.refusal(), "measures": measures}

        run = Run(data, problem, probes, draws, gaussians, summary)
        summary["approximations"] = found
        if test_scores := scores(run.methods, data):
            summary["test"] = test_scores
    summary.update(summarise.plain(summary))
    return run


def _preamble(
    job: str, methods: tuple[str, ...], source: Any, definition: Definition, options: Options
) -> dict[str, Any]:
    data, problem = definition.data, definition.problem
    return {
        "format": FORMAT,
        "job": job,
        "command": _command(job, methods, source, definition, options),
        "data": str(source) if isinstance(source, str | PathLike) else None,
        "seed": options.seed,
        "rows_used": len(data.y),
        "rows_dropped": definition.rows_dropped,
        "model": {
            "columns": definition.columns,
            "inputs": data.inputs,
            "targets": data.targets,
            "hidden": problem.network.hidden,
            "groups": options.groups,
            "weights": problem.network.n_weights,
            "alpha": str(problem.alpha),
            "beta": str(problem.beta),
            "standardize": bool(options.standardize),
        },
        "versions": {"python": python_version(), **{name: version(name) for name in _PACKAGES}},
    }


def _command(job: str, methods: tuple[str, ...], source: Any, definition: Definition, options: Options) -> str:
    """The command that repeats the run. The model is spelt out, in case a default changes."""
    problem = definition.problem

    def path(table: Any, stand_in: str) -> str:
        return str(table) if isinstance(table, str | PathLike) else stand_in

    spelt: dict[str, Any] = {
        "target": definition.data.targets,
        "hidden": [",".join(map(str, problem.network.hidden)) or 0],
        "alpha": [problem.alpha],
        "beta": [problem.beta],
        "test": [] if options.test is None else [path(options.test, "TEST.csv")],
        "seed": [options.seed],
        "cores": [],
    }
    words = ["hyperprior", job, path(source, "DATA.csv"), *(("--method", *methods) if job == "fit" else ())]
    for option in options_of(job):
        value = getattr(options, option.name)
        values = spelt[option.name] if option.name in spelt else [] if value == option.default else [value]
        for each in values:
            words += [flag(option)] if option.default is True else [flag(option), str(each)]
    return shlex.join(words)
