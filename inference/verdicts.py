"""Judging an approximation against the reference, one question at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, xlogy

from hyperprior.inference.draws import Draws
from hyperprior.inference.monte_carlo import BATCHES, MARGIN, batch_means, jackknife
from hyperprior.inference.predictive import Approximation, MixturePredictive, Predictive
from hyperprior.inference.probes import Probes
from hyperprior.inference.tempering import LogEvidence
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats

TOLERANCES = {
    "hyperparameters": 1.0,
    "predictions": 0.02,
    "error_bars": float(np.log(1.25)),
    "extrapolation": 0.02,
    "log_evidence": 1.0,
}
# Bins are narrower in the tails, where a wrong width shows.
_BIN_PROBABILITIES = ndtr(np.linspace(-3, 3, 16))


@dataclass(frozen=True)
class Measure:
    """The answer to one question, with the figures of the precision or target that decided it."""

    verdict: str
    value: float
    se: float
    tolerance: float
    worst: str
    floor: float = 0.0  # What Monte Carlo noise alone would measure.
    signed: float | None = None  # Where the measure has a direction: above the reference is positive.


class _Truth:
    """Batch means of all that the questions ask of the reference at one set of probes."""

    def __init__(self, draws: Draws, x: Floats, rng: np.random.Generator, workers: Workers) -> None:
        mixture = draws.predictive(x)
        self.x = x
        observations = mixture.f + mixture.noise_sd * rng.normal(size=mixture.f.shape)
        self.edges = np.quantile(observations, _BIN_PROBABILITIES, axis=0)
        parts = map(MixturePredictive, np.array_split(mixture.f, BATCHES), np.array_split(mixture.noise_sd, BATCHES))
        self.masses = np.array(workers.map(lambda part: part.bin_masses(self.edges), parts))
        centred = (mixture.f - mixture.mean)[None]
        self.moments = np.stack([batch_means(centred), batch_means(centred**2)], axis=1)

    @cached_property
    def floor(self) -> Floats:
        """The KL that noise in the bin masses causes: a quarter of that between two halves of the draws."""
        first, second = (half.mean(0) for half in np.array_split(self.masses, 2))
        return ((first - second) ** 2 / np.maximum(first + second, 1e-300)).sum(0).mean(0) / 4

    def divergence(self, other: Predictive) -> tuple[Floats, Floats]:
        """Mean KL(reference ‖ other) over the probes, on bins between the reference's quantiles.

        Binning keeps the shape of the mixture, yet is blind to the comb that finitely many draws make of it.
        """
        log_q = other.log_bin_masses(self.edges)
        return jackknife(lambda p: (xlogy(p, p) - p * log_q).sum(0).mean(0), self.masses)

    def log_sd_ratios(self, other: Predictive, moments: Floats) -> Floats:
        """log(other's sd of f / the reference's) at each probe."""
        variance = np.maximum(moments[1] - moments[0] ** 2, 1e-300)
        return np.log(np.maximum(other.f_sd, 1e-150)) - 0.5 * np.log(variance)


class Judge:
    def __init__(
        self,
        draws: Draws,
        certified: bool,
        probes: Probes,
        workers: Workers,
        tolerances: Mapping[str, float] = TOLERANCES,
    ) -> None:
        self._draws, self._certified, self._tolerances = draws, certified, tolerances
        places = {"predictions": probes.among, "extrapolation": probes.outside}
        self._truths = {q: _Truth(draws, x, workers.rng(q), workers) for q, x in places.items() if len(x)}

    def measure(self, method: Approximation) -> dict[str, Measure]:
        """Every question that can be put to `method`."""
        found = {}
        if method.h is not None and len(self._draws.problem.free):
            found["hyperparameters"] = self._hyperparameters(method.h)
        targets = list(self._draws.problem.network.targets)
        for question, truth in self._truths.items():
            predictive = method.predictive(truth.x)
            value, se = truth.divergence(predictive)
            found[question] = self._decide(question, np.maximum(value, 0), se, targets, floor=truth.floor)
            if question == "predictions":
                found["error_bars"] = self._error_bars(truth, predictive, targets)
        return found

    def verdicts(self, method: Approximation | None) -> tuple[dict[str, str], dict[str, Measure]]:
        """The verdicts and their measures. None is a method that has no answer to give, and so differs."""
        if method is not None:
            measures = self.measure(method)
            return {question: measure.verdict for question, measure in measures.items()}, measures
        questions = ["hyperparameters"] * bool(len(self._draws.problem.free)) + ["predictions", "error_bars"]
        return dict.fromkeys([*questions, *self._truths], "differs" if self._certified else "undecided"), {}

    def log_evidence(self, claimed: float, truth: LogEvidence) -> Measure:
        gap = np.array([claimed - truth.value])
        measure = self._decide("log_evidence", np.abs(gap), np.array([truth.se]), ["log evidence"], signed=gap)
        return measure if truth.certified else replace(measure, verdict="undecided")

    def _hyperparameters(self, h: Floats) -> Measure:
        """(log h′ − E log h)/sd log h."""
        problem = self._draws.problem
        gaps = np.log(h / self._draws.precisions)[..., problem.free]
        moments = np.stack([batch_means(gaps), batch_means(gaps**2)], axis=1)
        offset, se = jackknife(lambda m: m[0] / np.sqrt(np.maximum(m[1] - m[0] ** 2, 1e-300)), moments)
        names = [problem.precision_names[j] for j in problem.free]
        return self._decide("hyperparameters", np.abs(offset), se, names, signed=offset)

    def _error_bars(self, truth: _Truth, predictive: Predictive, targets: list[str]) -> Measure:
        """The RMS log ratio of the sds of f."""
        value, se = jackknife(lambda m: np.sqrt((truth.log_sd_ratios(predictive, m) ** 2).mean(0)), truth.moments)
        typical = truth.log_sd_ratios(predictive, truth.moments.mean(0)).mean(0)
        return self._decide("error_bars", np.maximum(value, 0), se, targets, signed=typical)

    def _decide(
        self,
        question: str,
        value: Floats,
        se: Floats,
        names: list[str],
        floor: Floats | None = None,
        signed: Floats | None = None,
    ) -> Measure:
        """`differs` if any component is surely past the tolerance, `agrees` if all are surely within it."""
        tolerance = self._tolerances[question]
        floor = np.zeros_like(value) if floor is None else floor
        least, most = value - MARGIN * se - floor, value + MARGIN * se
        if least.max() > tolerance:
            verdict, worst = "differs", least.argmax()
        else:
            sure = most.max() < tolerance and floor.max() < tolerance / 2
            verdict, worst = "agrees" if sure else "undecided", most.argmax()
        return Measure(
            verdict if self._certified else "undecided",
            float(value[worst]),
            float(se[worst]),
            tolerance,
            names[worst],
            float(floor[worst]),
            None if signed is None else float(signed[worst]),
        )
