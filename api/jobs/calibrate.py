"""The `calibrate` job and its result."""

from typing import Any

import numpy as np

from hyperprior.inference.compilation import compile_sampling
from hyperprior.inference.diagnosis.calibration import quantity_names, run_trial
from hyperprior.inference.names import METHODS
from hyperprior.inference.plain import plain
from hyperprior.inference.posterior.probes import choose_probes
from hyperprior.inference.posterior.statistics import arviz
from hyperprior.inference.sampling.attempt import Budget
from hyperprior.inference.sweep import sweep
from hyperprior.inference.workers import Workers
from hyperprior.options import Options
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.runs.record import preamble
from hyperprior.runs.saved import SummaryOnly
from hyperprior.tables.define import Definition

LEVEL = 0.01  # How often a right method is to fail, over all its quantities together.


class Calibration(SummaryOnly):
    """A finished calibration. Its summary holds every rank."""

    def _render(self) -> str:
        from hyperprior.reports.page import render_calibration

        return render_calibration(self.summary)


def run_calibration(definition: Definition, options: Options, workers: Workers, kept: Checkpoints) -> Calibration:
    problem = definition.problem
    probes = choose_probes(problem.x, None, workers.rng("probes"))
    workers.progress("Loading the kernels (the first run compiles them)", None)
    compile_sampling()
    settings = (
        problem,
        probes,
        Budget(options.chains, options.draws, options.max_draws),
        options.restarts,
        options.curvature,
    )
    seeds = workers.rng("simulations").integers(2**62, size=options.simulations).tolist()
    jobs = {f"simulation-{number}": (*settings, seed) for number, seed in enumerate(seeds, start=1)}
    trials = sweep("Simulating and fitting", run_trial, jobs, kept.values, workers).values()

    names, methods = quantity_names(problem, probes), {}
    for method in ("reference", *METHODS):
        if ranks := [trial["ranks"][method] for trial in trials if method in trial["ranks"]]:
            methods[method] = judge_ranks(dict(zip(names, np.transpose(ranks), strict=True)))
    found = {"simulations": len(jobs), "certified": sum(trial["certified"] for trial in trials), "methods": methods}
    return Calibration(plain(preamble("calibrate", definition, options)) | {"calibration": plain(found)})


def judge_ranks(ranks: dict[str, Any]) -> dict[str, Any]:
    """ArviZ's test of uniformity for each quantity, with Bonferroni's correction over them."""
    p_values = {name: float(arviz().uniformity_test(values)[0]) for name, values in ranks.items()}
    return {
        "passes": min(p_values.values()) > LEVEL / len(ranks),
        "threshold": LEVEL / len(ranks),
        "simulations": len(next(iter(ranks.values()))),
        "p_values": p_values,
        "ranks": ranks,
    }
