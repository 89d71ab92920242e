"""The stages of `check`, `sample` and `fit`."""

import time
from dataclasses import replace
from functools import cached_property, partial

from threadpoolctl import threadpool_limits

from hyperprior.inference.approximations.evidence import EvidenceFit, refine
from hyperprior.inference.compilation import compile_sampling
from hyperprior.inference.diagnosis.conditions import conditions
from hyperprior.inference.diagnosis.error_budget import error_budget
from hyperprior.inference.diagnosis.relevance import relevance
from hyperprior.inference.diagnosis.scores import scores
from hyperprior.inference.diagnosis.sensitivity import sensitivity
from hyperprior.inference.diagnosis.verdicts import TOLERANCES, Judge
from hyperprior.inference.effects.coefficients import coefficients
from hyperprior.inference.journal import Journal
from hyperprior.inference.model_check.check import check_model
from hyperprior.inference.names import METHODS, ON_REQUEST, REPAIRS, method_module
from hyperprior.inference.posterior.probes import choose_probes
from hyperprior.inference.records.method import Setting
from hyperprior.inference.records.reference import ReferenceRecord, SearchRecord, TrueEvidence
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
    """Each stage takes a run and returns a fuller one, which is then kept as a checkpoint."""

    def __init__(
        self, job: str, definition: Definition, options: Options, workers: Workers, kept: Checkpoints, name: str = "run"
    ) -> None:
        self.job, self.options, self.kept, self.name = job, options, kept, name
        self.workers = replace(workers, journal=Journal(kept.folder and kept.folder / f"{name}-pieces"))
        self.data, self.problem = definition.data, definition.problem
        self._known_judge: Judge | None = None
        self.budget = Budget(options.chains, options.draws, options.max_draws)
        self.probes = choose_probes(self.problem.x, self.data.model_test_x, workers.rng("probes"))
        self.start = Run(self.data, self.problem, self.probes, None, {}, preamble(job, definition, options))

    def finish(self) -> Run:
        stages = {
            "check": [
                self.sample,
                self.weigh,
                self.approximate,
                self.diagnose,
                self.explain,
                self.criticise,
                self.assess,
            ],
            "sample": [self.sample, self.criticise, self.assess],
            "fit": [self.approximate, self.assess],
        }[self.job]
        run, done = self.kept.find(self.name) or (self.start, 0)
        if done:
            self.workers.progress(f"Resuming after {done} of {len(stages)} stages", None)
        # One BLAS thread, so that sums are taken in the same order on any number of cores.
        with threadpool_limits(1):
            self.workers.progress("Loading the kernels (the first run compiles them)", None)
            for index in range(done, len(stages)):
                run = stages[index](run)
                self.kept.keep(self.name, run, index + 1)
        return run

    @cached_property
    def search(self) -> Search:
        effort = None if self.job == "fit" else self.budget.search_effort
        return search(self.problem, self.options.restarts, self.workers, effort)

    @cached_property
    def reference(self) -> Reference:
        """After a resumed stage this is made again, from the journal, so that tempering goes on with its own ladder."""
        task = Task(self.problem, self.search, self.probes, self.budget, self.workers)
        if self.options.sampler == "pymc":
            from hyperprior.inference.sampling.nuts import NutsChains  # PyMC is slow to import.

            task = replace(task, other_chains=partial(NutsChains, self.data))
        return sample_reference(task)

    @cached_property
    def fits(self) -> list[EvidenceFit]:
        return refine(self.problem, self.search.for_fitting, self.options.curvature, self.workers)

    def sample(self, run: Run) -> Run:
        compile_sampling()
        started = time.perf_counter()
        kept = self.reference.kept
        found = ReferenceRecord.of(self.reference, self.data, time.perf_counter() - started)
        run = replace(run, draws=kept.draws, ensemble=None if found.certified else kept.ensemble)
        return self._searched(run, self.reference.search).noting(reference=found)

    def weigh(self, run: Run) -> Run:
        """The true log evidence."""
        if not self.options.log_evidence:
            return run
        assert run.record.reference
        compile_sampling()
        reference, started = self.reference, time.perf_counter()
        evidence = estimate_log_evidence(reference)
        truth = TrueEvidence.of(evidence, self.data.log_jacobian, time.perf_counter() - started)
        found = replace(run.record.reference, log_evidence=truth)
        if evidence.contradicts_draws:
            found = replace(found, certified=False, complete=False, reasons=found.reasons + evidence.reasons)
            run = replace(run, ensemble=replace(reference.kept.ensemble, complete=False))
        return run.noting(reference=found)

    def approximate(self, run: Run) -> Run:
        options = self.options
        asked = [name for name in ON_REQUEST if getattr(options, name)]
        names = [*METHODS, *REPAIRS * options.explain, *asked] if self.job == "check" else [options.method]
        if options.method in REPAIRS:  # The record of the fit that it repairs has the precisions and the hints.
            names.append("evidence")
        setting = Setting(self.problem, self.data, self.fits, options.curvature, run.draws, self.workers)
        fitted = {name: one for name in names if (one := method_module(name).fit(setting))}
        run = replace(
            run, approximations={name: one.approximation for name, one in fitted.items() if one.approximation}
        )
        return self._searched(run, self.search).noting(
            approximations={name: one.record for name, one in fitted.items()}
        )

    def diagnose(self, run: Run) -> Run:
        assert run.record.reference
        self.workers.progress("Comparing them with the reference", None)
        judge, truth, found = self._judge(run), run.record.reference.log_evidence, run.record.approximations
        judged = {name: each.judged(judge, run.approximations.get(name), truth) for name, each in found.items()}
        return run.noting(approximations=judged)

    def explain(self, run: Run) -> Run:
        draws, reference, found, workers = (
            run.draws,
            run.record.reference,
            dict(run.record.approximations),
            self.workers,
        )
        if not (draws and reference and reference.certified and self.options.explain):
            return run
        judge, problem = self._judge(run), self.problem
        if len(problem.free):
            workers.progress("Measuring Wolpert's conditions", None)
            found["evidence"] = replace(found["evidence"], conditions=conditions(draws, run.gaussians["evidence"]))
            budget = error_budget(judge, draws, run.gaussians, run.probes, workers)
            found |= {name: replace(found[name], budget=steps) for name, steps in budget.steps.items()}
            peak = {problem.precision_names[j]: budget.true_peak[j] for j in problem.free}
            reference = replace(reference, true_peak=peak)
        best, truth = self.fits[0], reference.log_evidence
        log_evidence = truth.value - self.data.log_jacobian if truth and truth.certified else best.one_mode
        starts = [fit.start for fit in (best, *Modes.among(problem, contenders(self.fits)).fits[1:4])]
        verdicts = {name: each.verdicts or {} for name, each in found.items()}
        settings = run.probes, judge.tolerances, self.options.curvature, workers
        others = sensitivity(draws, starts, log_evidence, verdicts, *settings)
        return run.noting(reference=reference, approximations=found, sensitivity=others)

    def criticise(self, run: Run) -> Run:
        assert run.draws
        self.workers.progress("Checking the model against the data", None)
        return run.noting(model_check=check_model(run.draws, run.data))

    def assess(self, run: Run) -> Run:
        """Scores on the test rows, and under ARD which inputs matter."""
        if run.ensemble:
            run = run.noting(notes=(*(run.record.notes or ()), UNCERTIFIED))
        if run.methods and self.problem.network.groups == "ard":
            run = run.noting(relevance=relevance(self.problem, next(iter(run.methods.values())), run.ensemble))
        if run.methods and not self.problem.network.hidden:
            run = run.noting(coefficients=coefficients(self.data, run.columns, next(iter(run.methods.values()))))
        return run.noting(test=scores(run.methods, self.data, self.problem.likelihood) or None)

    def _searched(self, run: Run, found: Search) -> Run:
        if run.record.search or not self.problem.network.hidden:
            return run
        return run.noting(search=SearchRecord.of(found, self.problem, self.data))

    def _judge(self, run: Run) -> Judge:
        assert run.draws
        if self._known_judge is None:
            tolerances = TOLERANCES | read_tolerances(self.options.tolerance)
            self._known_judge = Judge(run.draws, run.ensemble, run.probes, self.workers, tolerances)
        return self._known_judge
