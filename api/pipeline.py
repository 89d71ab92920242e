"""The stages of a job, in order."""

import shlex
import time
from dataclasses import replace
from importlib.metadata import version
from os import PathLike
from platform import python_version
from typing import Any

from threadpoolctl import threadpool_limits

from hyperprior.define import Definition
from hyperprior.inference import summary as summarise
from hyperprior.inference.evidence import EvidenceFit, fit_evidence, rough_fits
from hyperprior.inference.exact import fit_exact
from hyperprior.inference.modes import Modes, contenders
from hyperprior.inference.probes import choose_probes
from hyperprior.inference.reference import Budget, add_log_evidence, sample_reference
from hyperprior.inference.run import Run
from hyperprior.inference.scores import scores
from hyperprior.inference.sensitivity import sensitivity
from hyperprior.inference.tempering import LogEvidence
from hyperprior.inference.verdicts import TOLERANCES, Judge
from hyperprior.inference.warm_up import warm_up_fitting, warm_up_sampling
from hyperprior.inference.workers import Progress, Workers
from hyperprior.options import Options, flag, options_of
from hyperprior.storage import FORMAT

_PACKAGES = ("hyperprior", "pymc", "pytensor", "arviz", "nutpie", "numba", "numpy", "scipy")


def run_job(
    job: str, methods: tuple[str, ...], source: Any, definition: Definition, options: Options, progress: Progress
) -> Run:
    """Sample unless the job is `fit`, fit each of `methods`, and judge them if there is a reference."""
    data, problem = definition.data, definition.problem
    workers = Workers(options.seed, options.cores, progress)
    test_x = None if data.test_x is None else data.x_scale.to_model(data.test_x)
    probes = choose_probes(problem.x, test_x, workers.rng("probes"))
    run = Run(data, problem, probes, None, {}, preamble(job, methods, source, definition, options))

    # One BLAS thread, so that sums are taken in the same order on any number of cores.
    with threadpool_limits(1):
        progress("Loading the kernels (the first run compiles them)", None)
        warm_up_fitting()
        if job != "fit":
            warm_up_sampling()
        started = time.perf_counter()
        rough, evidence = rough_fits(problem, options.restarts, workers), None
        if job != "fit":
            run, evidence = _sample(run, rough, started, job == "check" and options.log_evidence, options, workers)
        if methods:
            fits = _approximate(run, methods, rough, options, workers)
            if job == "check":
                _diagnose(run, fits, evidence, options, workers)
        if test_scores := scores(run.methods, data):
            run.summary["test"] = test_scores
    return replace(run, summary=summarise.plain(run.summary))


def _sample(
    run: Run, rough: list[EvidenceFit], started: float, with_evidence: bool, options: Options, workers: Workers
) -> tuple[Run, LogEvidence | None]:
    budget = Budget(options.chains, options.draws, options.max_draws)
    reference, evidence = sample_reference(run.problem, rough, run.probes, budget, workers), None
    sampled = time.perf_counter()
    if with_evidence:
        reference, evidence = add_log_evidence(reference, budget, workers)
    found = run.summary["reference"] = summarise.of_reference(reference, run.data, sampled - started)
    if evidence:
        found["log_evidence"] = summarise.of_log_evidence(evidence, run.data, time.perf_counter() - sampled)
    return replace(run, draws=reference.draws), evidence


def _approximate(
    run: Run, methods: tuple[str, ...], rough: list[EvidenceFit], options: Options, workers: Workers
) -> list[EvidenceFit]:
    """Add each method to the run. Returns the evidence fits, which both start from."""
    found = run.summary["approximations"]
    fits = fit_evidence(run.problem, rough, options.curvature, workers)
    if "evidence" in methods:
        found["evidence"] = summarise.of_evidence(run.problem, run.data, fits, options.curvature)
        run.gaussians["evidence"] = fits[0].gaussian
    if "exact" in methods:
        exact = fit_exact(run.problem, fits, options.curvature, workers)
        found["exact"] = summarise.of_exact(exact, run.data, run.draws)
        if exact.gaussian:
            run.gaussians["exact"] = exact.gaussian
    return fits


def _diagnose(
    run: Run, fits: list[EvidenceFit], evidence: LogEvidence | None, options: Options, workers: Workers
) -> None:
    assert run.draws is not None
    workers.progress("Comparing them with the reference", None)
    found, certified = run.summary["approximations"], run.summary["reference"]["certified"]
    judge = Judge(run.draws, certified, run.probes, workers, TOLERANCES)
    for name, entry in found.items():
        entry["verdicts"], entry["measures"] = judge.verdicts(run.gaussians.get(name))
    if evidence:
        measure = found["evidence"]["measures"]["log_evidence"] = judge.log_evidence(fits[0].log_evidence, evidence)
        found["evidence"]["verdicts"]["log_evidence"] = measure.verdict
    if certified:
        verdicts = {name: entry["verdicts"] for name, entry in found.items()}
        starts = fits[:1] + Modes.among(run.problem, contenders(fits)).fits[1:4]
        log_evidence = evidence.value if evidence and evidence.certified else fits[0].one_mode
        run.summary["sensitivity"] = sensitivity(
            run.draws, starts, log_evidence, verdicts, run.probes, TOLERANCES, options.curvature, workers
        )


def preamble(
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
        "approximations": {},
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
        if option.name not in spelt:
            spelt[option.name] = [] if value == option.default else [value]
        for each in spelt[option.name]:
            words += [flag(option)] if option.default is True else [flag(option), str(each)]
    return shlex.join(words)
