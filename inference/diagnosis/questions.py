"""The questions put to an approximation. Each is a function of posterior means, so it holds for any mixture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import ndtr, xlogy

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.monte_carlo import BATCHES, batch_means
from hyperprior.inference.posterior.predictive import Approximation, Predictive
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats

# Bins are narrower in the tails, where a wrong width shows.
BIN_PROBABILITIES = ndtr(np.linspace(-3, 3, 16))
_EMPTY_BIN = 2e-4  # What a bin that a sample misses is taken to hold: about half a draw in 2,000.
NEGLIGIBLE_PROBABILITY = 0.01  # Added in quadrature to the sds of probabilities, since 1e-6 against 1e-4 is no error.

Statistic = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Answer:
    """One method's side of a question.

    `size` takes the reference's means, with any leading axes, and the method's. It gives a value for each of `names`.
    """

    names: Sequence[str]
    means: Floats  # For each batch of the method's draws. If it has none, the batches are all alike.
    size: Statistic
    signed: Statistic | None = None  # Where the measure has a direction: above the reference is positive.


class Question(Protocol):
    def quantities(self, draws: Draws) -> Floats:
        """What must have mixed for this question: (chain, draw, ...)."""

    def means(self, draws: Draws) -> Floats:
        """All that it needs of some draws, for each batch of them."""

    def floor(self, means: Floats) -> Floats | float:
        """What Monte Carlo noise in such batches would measure by itself."""

    def ask(self, method: Approximation) -> Answer | None:
        """None if the method cannot be asked."""


class Hyperparameters:
    """(log h′ − E log h)/sd log h."""

    def __init__(self, reference: Draws) -> None:
        self._problem, self._centre = reference.problem, np.log(reference.h)[reference.problem.free]

    def quantities(self, draws: Draws) -> Floats:
        return np.log(draws.precisions[..., self._problem.free]) - self._centre

    def means(self, draws: Draws) -> Floats:
        return moments(self.quantities(draws))

    def floor(self, means: Floats) -> float:
        return 0.0

    def ask(self, method: Approximation) -> Answer | None:
        free = self._problem.free
        if method.h is None or not (stated := np.isfinite(method.h[free])).any():
            return None

        def offset(ours: Floats, theirs: Floats) -> Floats:
            return offset_in_sds(ours[..., stated], theirs[stated])

        if isinstance(method, Draws):
            own = batch_means(self.quantities(method))
        else:
            own = np.tile(np.log(method.h[free]) - self._centre, (BATCHES, 1))
        names = [self._problem.precision_names[j] for j in free[stated]]
        return Answer(names, own, lambda ours, theirs: np.abs(offset(ours, theirs)), offset)


class Divergence:
    """Mean KL(reference ‖ method) over the probes x, on bins between the reference's quantiles, or on the classes.

    Binning keeps the shape of the mixture, yet is blind to the comb that finitely many draws make of it.
    """

    def __init__(self, reference: Draws, x: Floats, rng: np.random.Generator, workers: Workers) -> None:
        self._x, self._workers, self._targets = x, workers, reference.problem.noisy_targets or ("the classes",)
        self._edges = np.quantile(reference.simulate(x, rng), BIN_PROBABILITIES, axis=(0, 1))

    def quantities(self, draws: Draws) -> Floats:
        return draws.f(self._x)

    def means(self, draws: Draws) -> Floats:
        return self._binned(draws.predictive(self._x).batches())

    def _binned(self, parts: list[Predictive]) -> Floats:
        return np.exp(self._workers.map(lambda part: part.log_bin_masses(self._edges), parts))

    def floor(self, means: Floats) -> Floats:
        """A quarter of the KL between the two halves."""
        first, second = (half.mean(0) for half in np.array_split(means, 2))
        return ((first - second) ** 2 / np.maximum(first + second, 1e-300)).sum(0).mean(0) / 4

    def ask(self, method: Approximation) -> Answer:
        predictive = method.predictive(self._x)
        if parts := predictive.batches():
            return Answer(
                self._targets,
                self._binned(parts),
                lambda p, q: _kl(p, np.log(np.maximum(q, np.minimum(_EMPTY_BIN, p) + 1e-300))),
            )
        log_q = predictive.log_bin_masses(self._edges)
        return Answer(self._targets, np.zeros((BATCHES, 1, 1, 1)), lambda p, _: _kl(p, log_q))


def _kl(p: Floats, log_q: Floats) -> Floats:
    return (xlogy(p, p) - p * log_q).sum(-3).mean(-2)


class ErrorBars:
    """The RMS over the probes x of log(the method's sd of f / the reference's)."""

    def __init__(self, reference: Draws, x: Floats) -> None:
        self._x, self._centre, self._targets = x, reference.f(x).mean((0, 1)), reference.problem.labels
        self._negligible = 0.0 if reference.problem.likelihood.has_noise else NEGLIGIBLE_PROBABILITY

    def quantities(self, draws: Draws) -> Floats:
        return draws.f(self._x) - self._centre

    def means(self, draws: Draws) -> Floats:
        return moments(self.quantities(draws))

    def floor(self, means: Floats) -> float:
        return 0.0

    def ask(self, method: Approximation) -> Answer | None:
        predictive = method.predictive(self._x)
        if not np.isfinite(predictive.f_sd).all():
            return None
        gaps = [(part.mean - self._centre, part.f_sd) for part in predictive.batches() or [predictive] * BATCHES]

        def log_ratios(ours: Floats, theirs: Floats) -> Floats:
            return _log_sd(theirs, self._negligible) - _log_sd(ours, self._negligible)

        return Answer(
            self._targets,
            np.array([(gap, sd**2 + gap**2) for gap, sd in gaps]),
            lambda *both: np.sqrt((log_ratios(*both) ** 2).mean(-2)),
            lambda *both: log_ratios(*both).mean(-2),
        )


def offset_in_sds(ours: Floats, theirs: Floats) -> Floats:
    mean, square = np.moveaxis(ours, -2, 0)
    return (theirs - mean) / np.sqrt(np.maximum(square - mean**2, 1e-300))


def moments(values: Floats) -> Floats:
    return np.stack([batch_means(values), batch_means(values**2)], axis=1)


def _log_sd(moments: Floats, negligible: float) -> Floats:
    mean, square = np.moveaxis(moments, -3, 0)
    return 0.5 * np.log(np.maximum(square - mean**2, 1e-300) + negligible**2)
