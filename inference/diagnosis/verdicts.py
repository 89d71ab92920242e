"""Judging an approximation against the reference. Each question is settled by itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from hyperprior.inference.diagnosis.questions import Answer, Divergence, ErrorBars, Hyperparameters, Question
from hyperprior.inference.diagnosis.weightings import Weightings, has_mixed
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.ensemble import Ensemble
from hyperprior.inference.posterior.monte_carlo import MARGIN, jackknife
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.record import optional
from hyperprior.inference.sampling.convergence import FEWEST_DRAWS
from hyperprior.inference.sampling.log_evidence import LogEvidence
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats

TOLERANCES = {
    "hyperparameters": 1.0,
    "predictions": 0.02,
    "error_bars": float(np.log(1.25)),
    "extrapolation": 0.02,
    "log_evidence": 1.0,
}


@dataclass(frozen=True)
class Measure:
    """The answer to one question, with the figures of the precision or target that decided it.

    `low` and `high` span every weighting that cannot be ruled out, and the Monte Carlo error at each end. `basis` is
    "certified" draws, a "range" over weightings, a lower "bound" on the evidence, or "none".
    """

    verdict: str
    value: float
    se: float
    tolerance: float
    worst: str
    floor: float  # What Monte Carlo noise alone would measure.
    signed: float | None  # Where the measure has a direction: above the reference is positive.
    low: float | None = optional()
    high: float | None = optional()
    basis: str | None = optional()


@dataclass(frozen=True)
class _Reading:
    """A measure under one weighting, for each precision or target."""

    value: Floats
    se: Floats
    floor: Floats

    @property
    def least(self) -> Floats:
        return np.maximum(self.value - MARGIN * self.se - self.floor, 0)

    @property
    def most(self) -> Floats:
        return self.value + MARGIN * self.se


class _Hearing:
    """One question, and what the reference has to say on it. A `doubt` stands in for draws that are not certified."""

    def __init__(self, question: Question, draws: Draws, doubt: Ensemble | None) -> None:
        self.question, self._means = question, question.means(draws)
        # A certificate covers the quantities that were checked, which need not be this question's.
        if doubt is None and not has_mixed(question.quantities(draws)):
            doubt = Ensemble.of(draws, complete=True)
        self._doubt = doubt

    @cached_property
    def _parts(self) -> tuple[Weightings, Floats]:
        assert self._doubt is not None
        mixed = [has_mixed(self.question.quantities(region)) for region in self._doubt.regions]
        weightings = Weightings.of(self._doubt, mixed)
        return weightings, np.array([self.question.means(part) for part in weightings.parts])

    def measure(self, answer: Answer, tolerance: float) -> Measure:
        """`differs` if any component is surely past the tolerance, `agrees` if all are surely within it."""
        reading, doubt = self._read(answer, self._means), self._doubt
        low, high, basis, may_agree = float(reading.least.max()), float(reading.most.max()), "certified", True
        worst = int((reading.least if low > tolerance else reading.most).argmax())
        if doubt and max(region.w.shape[1] for region in doubt.regions) < FEWEST_DRAWS:
            low, high, basis = 0.0, np.inf, "none"
        elif doubt:
            least, most = self._range(answer, np.argsort(reading.value)[-2:].tolist())
            low, high, basis = min(low, least), max(high, most), "range"
            may_agree = doubt.complete and self._explored
        may_agree &= bool(reading.floor.max() < tolerance / 2)
        signed = answer.signed and float(answer.signed(self._means.mean(0), answer.means.mean(0))[worst])
        return Measure(
            _verdict(low, high if may_agree else np.inf, tolerance),
            float(reading.value[worst]),
            float(reading.se[worst]),
            tolerance,
            answer.names[worst],
            float(reading.floor[worst]),
            signed,
            low,
            high,
            basis,
        )

    @property
    def _explored(self) -> bool:
        """Whether the regions whose chains have not mixed can hold only a sliver of the mass."""
        weightings = self._parts[0]
        unmixed = np.bincount(weightings.region) > 1
        return bool(np.exp(weightings.high[unmixed] - weightings.low.max()).sum() < 0.02)

    def _read(self, answer: Answer, means: Floats) -> _Reading:
        value, se = jackknife(answer.size, means, answer.means)
        floor = self.question.floor(means) + self.question.floor(answer.means)
        return _Reading(np.maximum(value, 0), se, floor + np.zeros_like(value))

    def _range(self, answer: Answer, suspects: list[int]) -> tuple[float, float]:
        """The worst component is at least each of the `suspects`, so their least values bound it from below."""
        weightings, means = self._parts
        ours, theirs = means.mean(1), answer.means.mean(0)

        def sizes(weights: Floats) -> Floats:
            return answer.size(np.tensordot(weights, ours, 1), theirs)

        def read(weights: Floats) -> _Reading:
            return self._read(answer, np.tensordot(weights, means, 1))

        def least(j: int) -> float:
            return float(read(weightings.least(lambda weights: sizes(weights)[:, j])).least[j])

        return max(map(least, suspects)), float(read(weightings.least(lambda each: -sizes(each).max(1))).most.max())


def _verdict(low: float, high: float, tolerance: float) -> str:
    return "differs" if low > tolerance else "agrees" if high < tolerance else "undecided"


class Judge:
    """`doubt` is None for certified draws, and else all that is known of the posterior."""

    def __init__(
        self,
        draws: Draws,
        doubt: Ensemble | None,
        probes: Probes,
        workers: Workers,
        tolerances: Mapping[str, float] = TOLERANCES,
    ) -> None:
        self._certified, self.tolerances = doubt is None, tolerances
        questions = self.questions(draws, probes, workers)
        self._hearings = {name: _Hearing(question, draws, doubt) for name, question in questions.items()}

    def questions(self, draws: Draws, probes: Probes, workers: Workers) -> dict[str, Question]:
        questions: dict[str, Question] = {"hyperparameters": Hyperparameters(draws)} if len(draws.problem.free) else {}
        questions["predictions"] = Divergence(draws, probes.among, workers.rng("predictions"), workers)
        questions["error_bars"] = ErrorBars(draws, probes.among)
        if len(probes.outside):
            questions["extrapolation"] = Divergence(draws, probes.outside, workers.rng("extrapolation"), workers)
        return questions

    def measure(self, method: Approximation) -> dict[str, Measure]:
        """Every question that can be put to `method`."""
        return {
            name: hearing.measure(answer, self.tolerances[name])
            for name, hearing in self._hearings.items()
            if (answer := hearing.question.ask(method))
        }

    def verdicts(self, method: Approximation | None) -> tuple[dict[str, str], dict[str, Measure]]:
        """The verdicts and their measures. None is a method that has no answer to give, and so differs."""
        if method is None:
            return dict.fromkeys(self._hearings, "differs" if self._certified else "undecided"), {}
        measures = self.measure(method)
        return {question: measure.verdict for question, measure in measures.items()}, measures

    def log_evidence(self, claimed: float, truth: LogEvidence) -> Measure:
        """The true log evidence has its own certification. In doubt, only its lower bound is used."""
        error, tolerance = claimed - truth.value, self.tolerances["log_evidence"]
        margin = float(stdtrit(truth.degrees, 0.975 if truth.certified else 0.999)) * truth.se
        low, high, basis = abs(error) - margin, abs(error) + margin, "certified" if truth.certified else "range"
        if truth.doubts:
            low, high, basis = truth.lower_bound - claimed, np.inf, "bound"
        verdict = _verdict(low, high, tolerance)
        return Measure(verdict, abs(error), truth.se, tolerance, "log evidence", 0.0, error, max(low, 0), high, basis)
