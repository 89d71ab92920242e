"""The stages of `check`, `sample` and `fit`."""

import time
from dataclasses import replace
from functools import cached_property

from threadpoolctl import threadpool_limits

from hyperprior.inference import summary as summarise
from hyperprior.inference.approximations import repairs
from hyperprior.inference.approximations.evidence import EvidenceFit, refine
from hyperprior.inference.approximations.exact import fit_exact
from hyperprior.inference.compilation import compile_sampling
from hyperprior.inference.diagnosis.conditions import conditions
from hyperprior.inference.diagnosis.error_budget import error_budget
from hyperprior.inference.diagnosis.relevance import relevance
from hyperprior.inference.diagnosis.scores import scores
from hyperprior.inference.diagnosis.sensitivity import sensitivity
from hyperprior.inference.diagnosis.verdicts import TOLERANCES, Judge
from hyperprior.inference.journal import Journal
from hyperprior.inference.names import METHODS
from hyperprior.inference.posterior.probes import choose_probes
from hyperprior.inference.run import Run
from hyperprior.inference.sampling.attempt import Budget, Task
from hyperprior.inference.sampling.modes import Modes, contenders
from hyperprior.inference.sampling.reference import Reference, estimate_log_evidence, sample_reference
from hyperprior.inference.sampling.search.rounds import Search, search
from hyperprior.inference.workers import Workers
from hyperprior.options import Options, read_tolerances
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.runs.prediction import UNCERTIFIED
from hyperprior.runs.record import preamble
from hyperprior.tables.define import Definition


class Pipeline:
    """Each stage adds to `run`, which is then kept as a checkpoint."""

    def __init__(
        self, job: str, definition: Definition, options: Options, workers: Workers, kept: Checkpoints, name: str = "run"
    ) -> None:
        self.job, self.options, self.kept, self.name = job, options, kept, name
        self.workers = replace(workers, journal=Journal(kept.folder and kept.folder / f"{name}-pieces"))
        self.data, self.problem = definition.data, definition.problem
        self.budget = Budget(options.chains, options.draws, options.max_draws)
        probes = choose_probes(self.problem.x, self.data.model_test_x, workers.rng("probes"))
        self.run = Run(self.data, self.problem, probes, None, {}, preamble(job, definition, options))

    def finish(self) -> Run:
        stages = {
            "check": [self.sample, self.weigh, self.approximate, self.diagnose, self.explain, self.assess],
            "sample": [self.sample, self.assess],
            "fit": [self.approximate, self.assess],
        }[self.job]
        self.run, done = self.kept.find(self.name) or (self.run, 0)
        if done:
            self.workers.progress(f"Resuming after {done} of {len(stages)} stages", None)
        # One BLAS thread, so that sums are taken in the same order on any number of cores.
        with threadpool_limits(1):
            self.workers.progress("Loading the kernels (the first run compiles them)", None)
            for index in range(done, len(stages)):
                stages[index]()
                self.run = replace(self.run, summary=summarise.plain(self.run.summary))
                self.kept.keep(self.name, self.run, index + 1)
        return self.run

    @cached_property
    def search(self) -> Search:
        effort = None if self.job == "fit" else self.budget.search_effort
        found = search(self.problem, self.options.restarts, self.workers, effort)
        if self.problem.network.hidden:
            self.run.summary["search"] = summarise.of_search(found, self.problem, self.data)
        return found

    @cached_property
    def reference(self) -> Reference:
        """After a resumed stage this is made again, from the journal, so that tempering goes on with its own ladder."""
        return sample_reference(Task(self.problem, self.search, self.run.probes, self.budget, self.workers))

    @cached_property
    def fits(self) -> list[EvidenceFit]:
        return refine(self.problem, self.search.for_fitting, self.options.curvature, self.workers)

    @cached_property
    def judge(self) -> Judge:
        run, tolerances = self.run, TOLERANCES | read_tolerances(self.options.tolerance)
        assert run.draws is not None
        return Judge(run.draws, run.ensemble, run.probes, self.workers, tolerances)

    def sample(self) -> None:
        compile_sampling()
        started = time.perf_counter()
        kept = self.reference.kept
        self.run.summary["reference"] = summarise.of_reference(self.reference, self.data, time.perf_counter() - started)
        self.run = replace(self.run, draws=kept.draws, ensemble=None if kept.convergence.certified else kept.ensemble)

    def weigh(self) -> None:
        """The true log evidence."""
        assert self.run.draws is not None
        if not self.options.log_evidence:
            return
        compile_sampling()
        reference, found, started = self.reference, self.run.summary["reference"], time.perf_counter()
        evidence = estimate_log_evidence(reference)
        found["log_evidence"] = summarise.of_log_evidence(evidence, self.data, time.perf_counter() - started)
        if evidence.contradicts_draws:
            found |= {"certified": False, "complete": False, "reasons": found["reasons"] + evidence.reasons}
            self.run = replace(self.run, ensemble=replace(reference.kept.ensemble, complete=False))

    def assess(self) -> None:
        """Scores on the test rows, and under ARD which inputs matter."""
        methods = self.run.methods
        if found := scores(methods, self.data):
            self.run.summary["test"] = found
        if self.run.ensemble:
            self.run.summary["notes"].append(UNCERTIFIED)
        if methods and self.problem.network.groups == "ard":
            self.run.summary["relevance"] = relevance(self.problem, next(iter(methods.values())), self.run.ensemble)

    def approximate(self) -> None:
        problem, options, fits = self.problem, self.options, self.fits
        fitted, found = self.run.approximations, self.run.summary["approximations"]
        methods = METHODS if self.job == "check" else (options.method,)
        if "evidence" in methods:
            found["evidence"] = summarise.of_evidence(problem, self.data, fits, options.curvature)
            fitted["evidence"] = fits[0].gaussian
        if "exact" in methods:
            exact = fit_exact(problem, fits, options.curvature, self.workers)
            found["exact"] = summarise.of_exact(exact, self.data, self.run.draws)
            if exact.gaussian:
                fitted["exact"] = exact.gaussian
        if self.job == "check" and options.explain and problem.network.n_weights <= repairs.MOST_WEIGHTS:
            self.workers.progress("Trying two repairs", None)
            if len(problem.free):
                fitted["averaged"] = repairs.averaged(problem, fits[0], self.workers.rng("averaged"))
                found["averaged"] = {}
            if problem.network.hidden:
                mixture, total = repairs.over_restarts(problem, fits)
                fitted["mixture"] = mixture
                found["mixture"] = {
                    "weights": mixture.weights,
                    "log_evidence": {"value": total + self.data.log_jacobian},
                }
        if options.advi:
            from hyperprior.inference.approximations.advi import fit_advi  # Nothing else here needs PyMC.

            fitted["advi"], found["advi"] = fit_advi(problem, self.data, fits[0].gaussian, self.workers), {}

    def diagnose(self) -> None:
        run = self.run
        self.workers.progress("Comparing them with the reference", None)
        found, reference = run.summary["approximations"], run.summary["reference"]
        for name, entry in found.items():
            summarise.add_verdicts(entry, self.judge, run.approximations.get(name), reference)

    def explain(self) -> None:
        run, workers = self.run, self.workers
        assert run.draws is not None
        found, reference = run.summary["approximations"], run.summary["reference"]
        if not (reference["certified"] and self.options.explain):
            return
        if len(self.problem.free):
            workers.progress("Measuring Wolpert's conditions", None)
            found["evidence"]["conditions"] = conditions(run.draws, run.gaussians["evidence"])
            budget = error_budget(self.judge, run.draws, run.gaussians, run.probes, workers)
            summarise.add_budget(run.summary, budget, self.problem)
        best, evidence = self.fits[0], reference.get("log_evidence", {"certified": False})
        log_evidence = evidence["value"] - self.data.log_jacobian if evidence["certified"] else best.one_mode
        starts = [fit.start for fit in (best, *Modes.among(self.problem, contenders(self.fits)).fits[1:4])]
        verdicts = {name: entry["verdicts"] for name, entry in found.items()}
        run.summary["sensitivity"] = sensitivity(
            run.draws,
            starts,
            log_evidence,
            verdicts,
            run.probes,
            self.judge.tolerances,
            self.options.curvature,
            workers,
        )
