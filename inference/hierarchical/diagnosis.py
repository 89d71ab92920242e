"""The stages of `check`, `sample` and `fit` for a PyMC model."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from hyperprior.inference.hierarchical.causes import Inquiry, true_peak
from hyperprior.inference.hierarchical.methods import METHODS, Approximate, Refusal, Setting
from hyperprior.inference.hierarchical.outcomes import HierarchyJudge, Outcomes
from hyperprior.inference.hierarchical.reading import in_user_units, read
from hyperprior.inference.hierarchical.records import (
    Claim,
    MethodRecord,
    ModeRecord,
    ReferenceRecord,
    RunRecord,
    SearchRecord,
)
from hyperprior.inference.hierarchical.seam import HierarchyTask, points_of
from hyperprior.inference.hierarchical.search import Landscape, Peak, explore
from hyperprior.inference.hierarchical.tails import missed_tail
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.monte_carlo import Estimate
from hyperprior.inference.records.reference import TrueEvidence, marginals, named
from hyperprior.inference.sampling.attempt import Budget
from hyperprior.inference.sampling.modes import masses
from hyperprior.inference.sampling.reference import Reference, estimate_log_evidence, sample_reference
from hyperprior.inference.workers import Workers
from hyperprior.models.pymc.roles import centred_under
from hyperprior.models.pymc.translation import Translation, Values


class Diagnosis:
    """Each stage makes `record` fuller, and adds to the `variables` and `outcomes` of the methods, by name."""

    def __init__(self, model: Translation, record: RunRecord, restarts: int, workers: Workers) -> None:
        self.model, self.record, self._restarts, self._workers = model, record, restarts, workers
        self.variables: dict[str, Values] = {}
        self.outcomes: dict[str, Outcomes] = {}
        self.draws: Draws | None = None

    @cached_property
    def _landscape(self) -> Landscape:
        found = explore(self.model, self._restarts, self._workers)
        search, fits = found.search, [self._mode(peak) for peak in found.peaks]
        noted = SearchRecord(searches=len(search.ends), found_best=search.finds, settled=search.settled, fits=fits)
        self.record = replace(self.record, search=noted)
        return found

    @cached_property
    def _setting(self) -> Setting:
        return Setting(self.model, self._landscape.best_smooth, self._workers)

    def _mode(self, peak: Any, mass: Estimate | None = None) -> ModeRecord:
        laplace = peak.log_evidence if peak.latent and not self.record.model.no_evidence else None
        return ModeRecord(
            hyperparameters=in_user_units(self.model, peak.start.w, peak.start.h), laplace=laplace, mass=mass
        )

    def sample(self, budget: Budget, log_evidence: bool) -> None:
        workers = self._workers
        started = time.perf_counter()
        reference = sample_reference(HierarchyTask.of(self._landscape, budget, workers))
        kept, convergence = reference.kept, reference.kept.convergence
        self.draws = draws = kept.draws
        reasons = [reason.replace("The net ", "The model ") for reason in convergence.reasons]
        missed = (cover := self._setting.cover) and missed_tail(draws, cover)
        reasons += [missed[1]] if missed else []
        if missed or (reasons and len(self._landscape.peaks) == 1):
            reasons += self._remedy(draws, missed[0] if missed else None)
        seconds = time.perf_counter() - started

        truth = self._weigh(reference, reasons) if log_evidence and not self.record.model.no_evidence else None
        weighed = zip(kept.modes, masses(draws.statistics["mode"], len(kept.modes)), strict=True)
        found = ReferenceRecord(
            certified=not reasons,
            reasons=reasons,
            seconds=seconds,
            chains=draws.w.shape[0],
            draws=draws.w.shape[1],
            draws_spent=kept.draws_spent,
            sampler=kept.look.sampler.value,
            r_hat=convergence.r_hat,
            ess_bulk=convergence.ess_bulk,
            ess_tail=convergence.ess_tail,
            divergences=convergence.divergences,
            hyperparameters=marginals(self.model.function.hyper_names, draws.precisions),
            modes=[self._mode(peak, mass) for peak, mass in weighed],
            log_evidence=truth,
        )
        self.record = replace(self.record, reference=found)
        workers.progress("Computing the model's variables", None)
        self._read("reference", points_of(draws))

    def _weigh(self, reference: Reference, reasons: list[str]) -> TrueEvidence:
        """The true log evidence. If it contradicts the draws, that joins their `reasons`."""
        started = time.perf_counter()
        evidence = estimate_log_evidence(reference)
        if evidence.contradicts_draws:
            reasons += evidence.reasons
        elif reasons:
            evidence = evidence.doubted("The draws are not certified, and what they miss it may miss too.")
        return TrueEvidence.of(evidence, 0.0, time.perf_counter() - started)

    def _remedy(self, draws: Draws, coordinate: int | None) -> list[str]:
        """For a funnel, if the model has one: that of the `coordinate`, or of the scale whose log is least certain."""
        model = self.model
        centred, spread = centred_under(model.model, model.hyperparameters), points_of(draws).std((0, 1))
        if coordinate is not None:
            spread[model.n_latent + coordinate] = np.inf
        if not centred:
            return []
        scale = max(centred, key=lambda name: spread[model.places[name]].max())
        latent = centred[scale][0]
        return [
            f"{scale} sets the spread of {latent} directly, which makes a funnel where that spread is small. Write "
            f"{latent} non-centred, as its mean + its sd * z with z ~ Normal(0, 1), or give {scale} a prior that keeps "
            "it from the neck."
        ]

    def _read(self, name: str, points: Any) -> None:
        rng = None if self.record.job == "fit" else self._workers.rng(f"simulating {name}")
        self.variables[name], self.outcomes[name] = read(self.model, points, rng)

    def approximate(self, names: Sequence[str]) -> None:
        model, found = self.model, {}
        for name in names:
            setting = self._setting
            self._workers.progress(f"Fitting the approximations: {name}", None)
            fitted = METHODS[name](setting, self._workers.rng(name))
            if isinstance(fitted, Refusal):
                found[name] = MethodRecord(refusal=fitted.reason, conclusive=fitted.conclusive)
                continue
            self._read(name, fitted.points)
            found[name] = MethodRecord(
                hyperparameters=in_user_units(model, fitted.points.mean(0)[: model.n_latent], fitted.h),
                unconstrained=named(model.function.hyper_names, fitted.h),
                log_evidence=self._claim(fitted, setting.peak if name == "evidence" else None),
            )
        self.record = replace(self.record, approximations=found)

    def _claim(self, fitted: Approximate, peak: Peak | None) -> Claim | None:
        if fitted.log_evidence is None or self.record.model.no_evidence:
            return None
        if not (peak and peak.latent and self.model.top_level == self.model.hyperparameters):
            return Claim(value=fitted.log_evidence)
        log_prior = sum(values[0] for values in self.model.values(peak.point[None]).log_hyperpriors.values())
        return Claim(value=fitted.log_evidence, at_peak=peak.latent.log_integral - log_prior)

    def judge(self, tolerances: Mapping[str, float], explain: bool) -> None:
        reference, found = self.record.reference, {}
        assert reference and self.draws
        self._workers.progress("Comparing them with the reference", None)
        judge = HierarchyJudge(self.outcomes["reference"], reference.certified, self._workers, tolerances)
        for name, own in self.record.approximations.items():
            method: Any = self.outcomes.get(name)
            verdicts, measures = judge.verdicts(method)
            if own.conclusive is False:
                verdicts = dict.fromkeys(verdicts, "undecided")
            if own.log_evidence and reference.log_evidence:
                measures["log_evidence"] = judge.log_evidence(own.log_evidence.value, reference.log_evidence.estimate)
                verdicts["log_evidence"] = measures["log_evidence"].verdict
            found[name] = replace(own, verdicts=verdicts, measures=measures)
        self.record = replace(self.record, approximations=found)
        peak = self._setting.peak
        if explain and reference.certified and peak and 0 < self.model.n_latent < self.model.size:
            self._explain(Inquiry(self.model, self.draws, judge, peak, self._workers), reference)

    def _explain(self, inquiry: Inquiry, reference: ReferenceRecord) -> None:
        best, found = true_peak(inquiry.draws), self.record.approximations
        budget = inquiry.error_budget(best, self.outcomes["evidence"])
        self.record = replace(
            self.record,
            reference=replace(reference, true_peak=in_user_units(self.model, inquiry.peak.start.w, best)),
            approximations=found
            | {"evidence": replace(found["evidence"], budget=budget, conditions=inquiry.conditions())},
            sensitivity=inquiry.sensitivity(self.outcomes["reference"], found["evidence"].verdicts or {}),
        )
