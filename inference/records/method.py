"""What every approximation is given, and what is recorded of it."""

from dataclasses import dataclass, replace
from typing import Self

from hyperprior.inference.approximations.evidence import EvidenceFit
from hyperprior.inference.diagnosis.conditions import Conditions
from hyperprior.inference.diagnosis.error_budget import Step
from hyperprior.inference.diagnosis.verdicts import Judge, Measure
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.record import optional, record
from hyperprior.inference.records.reference import TrueEvidence
from hyperprior.inference.workers import Workers
from hyperprior.models.data import Data
from hyperprior.models.problem import Problem


@dataclass(frozen=True)
class Setting:
    problem: Problem
    data: Data
    fits: list[EvidenceFit]  # The restarts of the evidence procedure, best first.
    curvature: str
    draws: Draws | None  # For describing a fit, never for making it.
    workers: Workers


@record
class ClaimedEvidence:
    value: float


@record
class MethodRecord:
    log_evidence: ClaimedEvidence | None = optional()
    refusal: str | None = optional()  # Why it cannot predict.
    verdicts: dict[str, str] | None = optional()
    measures: dict[str, Measure] | None = optional()
    conditions: Conditions | None = optional()
    budget: dict[str, Step] | None = optional()

    def judged(self, judge: Judge, method: Approximation | None, truth: TrueEvidence | None) -> Self:
        verdicts, measures = judge.verdicts(method)
        if self.log_evidence and truth:
            measure = judge.log_evidence(self.log_evidence.value, truth.estimate)
            verdicts, measures = verdicts | {"log_evidence": measure.verdict}, measures | {"log_evidence": measure}
        return replace(self, verdicts=verdicts, measures=measures)


@dataclass(frozen=True)
class Fitted:
    approximation: Approximation | None
    record: MethodRecord
