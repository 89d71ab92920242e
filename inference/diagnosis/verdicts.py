"""Judging an approximation against the reference, one question at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, xlogy

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.monte_carlo import BATCHES, MARGIN, batch_means, jackknife
from hyperprior.inference.posterior.predictive import Approximation, Predictive
from hyperprior.inference.posterior.probes import Probes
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
_EMPTY_BIN = 2e-4  # What a bin that a sample misses is taken to hold: about half a draw in 2,000.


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
    """The reference at one set of probes. Where the other side is a sample too, errors come from both."""

    def __init__(self, draws: Draws, x: Floats, rng: np.random.Generator, workers: Workers) -> None:
        self.x, self._workers = x, workers
        mixture = draws.predictive(x)
        observations = mixture.f + mixture.noise_sd * rng.normal(size=mixture.f.shape)
        self._edges, self._centre = np.quantile(observations, _BIN_PROBABILITIES, axis=0), mixture.mean
        parts = mixture.batches()
        self._masses, self._moments = self._bin(parts), self._f_moments(parts)

    def _bin(self, parts: list[Predictive]) -> Floats:
        return np.exp(self._workers.map(lambda part: part.log_bin_masses(self._edges), parts))

    def _f_moments(self, parts: list[Predictive]) -> Floats:
        return np.array([(part.mean - self._centre, part.f_sd**2 + (part.mean - self._centre) ** 2) for part in parts])

    def divergence(self, other: Predictive) -> tuple[Floats, Floats, Floats]:
        """Mean KL(reference ‖ other) over the probes, on bins between the reference's quantiles; its error and floor.

        Binning keeps the shape of the mixture, yet is blind to the comb that finitely many draws make of it.
        """

        def kl(p: Floats, log_q: Floats) -> Floats:
            return (xlogy(p, p) - p * log_q).sum(0).mean(0)

        if parts := other.batches():
            masses = self._bin(parts)
            both = np.stack([self._masses, masses], axis=1)
            value, se = jackknife(
                lambda m: kl(m[0], np.log(np.maximum(m[1], np.minimum(_EMPTY_BIN, m[0]) + 1e-300))), both
            )
            return value, se, _floor(self._masses) + _floor(masses)
        log_q = other.log_bin_masses(self._edges)
        return *jackknife(lambda p: kl(p, log_q), self._masses), _floor(self._masses)

    def sd_mismatch(self, other: Predictive) -> tuple[Floats, Floats, Floats]:
        """The RMS over probes of log(other's sd of f / the reference's); its error; and the mean log ratio."""
        parts = other.batches() or [other] * BATCHES
        both = np.stack([self._moments, self._f_moments(parts)], axis=1)

        def log_ratios(moments: Floats) -> Floats:
            ours, theirs = np.maximum(moments[:, 1] - moments[:, 0] ** 2, 1e-300)
            return 0.5 * (np.log(theirs) - np.log(ours))

        return *jackknife(lambda m: np.sqrt((log_ratios(m) ** 2).mean(0)), both), log_ratios(both.mean(0)).mean(0)


def _floor(masses: Floats) -> Floats:
    """The KL that noise in a sample's bin masses causes: a quarter of that between its two halves."""
    first, second = (half.mean(0) for half in np.array_split(masses, 2))
    return ((first - second) ** 2 / np.maximum(first + second, 1e-300)).sum(0).mean(0) / 4


class Judge:
    def __init__(
        self,
        draws: Draws,
        certified: bool,
        probes: Probes,
        workers: Workers,
        tolerances: Mapping[str, float] = TOLERANCES,
    ) -> None:
        self._draws, self._certified, self.tolerances = draws, certified, tolerances
        places = {"predictions": probes.among, "extrapolation": probes.outside}
        self._truths = {q: _Truth(draws, x, workers.rng(q), workers) for q, x in places.items() if len(x)}

    def measure(self, method: Approximation) -> dict[str, Measure]:
        """Every question that can be put to `method`."""
        found, problem = {}, self._draws.problem
        if method.h is not None and np.isfinite(method.h[problem.free]).any():
            found["hyperparameters"] = self._hyperparameters(method, method.h)
        targets = list(problem.network.targets)
        for question, truth in self._truths.items():
            predictive = method.predictive(truth.x)
            value, se, floor = truth.divergence(predictive)
            found[question] = self._decide(question, value, se, targets, floor=floor)
            if question == "predictions" and np.isfinite(predictive.f_sd).all():
                value, se, typical = truth.sd_mismatch(predictive)
                found["error_bars"] = self._decide("error_bars", value, se, targets, signed=typical)
        return found

    def verdicts(self, method: Approximation | None) -> tuple[dict[str, str], dict[str, Measure]]:
        """The verdicts and their measures. None is a method that has no answer to give, and so differs."""
        if method is not None:
            measures = self.measure(method)
            return {question: measure.verdict for question, measure in measures.items()}, measures
        questions = ["hyperparameters"] * bool(len(self._draws.problem.free)) + ["predictions", "error_bars"]
        return dict.fromkeys([*questions, *self._truths], "differs" if self._certified else "undecided"), {}

    def log_evidence(self, error: float, se: float, certified: bool) -> Measure:
        """`error` is the claimed log evidence less the true one, which has its own certification."""
        gap = np.array([error])
        measure = self._decide("log_evidence", np.abs(gap), np.array([se]), ["log evidence"], signed=gap)
        return measure if certified else replace(measure, verdict="undecided")

    def _hyperparameters(self, method: Approximation, h: Floats) -> Measure:
        """(log h′ − E log h)/sd log h."""
        problem = self._draws.problem
        stated = problem.free[np.isfinite(h[problem.free])]
        gaps = np.log(h / self._draws.precisions)[..., stated]
        moments = np.stack([batch_means(gaps), batch_means(gaps**2)], axis=1)
        offset, se = jackknife(lambda m: m[0] / np.sqrt(np.maximum(m[1] - m[0] ** 2, 1e-300)), moments)
        if isinstance(method, Draws):
            own = batch_means(np.log(method.precisions[..., stated])).std(0, ddof=1) / np.sqrt(BATCHES)
            se = np.hypot(se, own / gaps.std((0, 1)))
        names = [problem.precision_names[j] for j in stated]
        return self._decide("hyperparameters", np.abs(offset), se, names, signed=offset)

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
        tolerance, value = self.tolerances[question], np.maximum(value, 0)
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
