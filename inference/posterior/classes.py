"""The predictive distribution of a class, and what is known of each class's probability."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from hyperprior.inference.posterior.monte_carlo import BATCHES
from hyperprior.inference.posterior.predictive import MixturePredictive, Predictive
from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats

_POINTS, _FEWEST_POINTS = 512, 64  # That stand for a Gaussian over the logits.


@dataclass(frozen=True, eq=False)
class ClassPredictive:
    """Arrays are (row, class). The function is the probability, so `sd` and `quantile` are of that too."""

    mean: Floats
    f_sd: Floats
    points: Floats | None = None  # Probabilities that are spread as it is: (point, row, class).
    weights: Floats | None = None  # Without them, the points are Monte Carlo draws.

    @classmethod
    def of_draws(cls, probabilities: Floats) -> "ClassPredictive":
        return cls(probabilities.mean(0), probabilities.std(0), probabilities)

    @classmethod
    def of_gaussians(cls, logits: Floats, covariances: Floats, weights: Floats) -> "ClassPredictive":
        """For a mixture of Gaussians over the logits. The mean is `moderated`, and the spread that of fixed points."""
        count, rng = max(_FEWEST_POINTS, _POINTS // len(weights)), np.random.default_rng(0)
        evenly = ndtri((np.arange(count) + 0.5) / count)
        normals = np.array([rng.permutation(evenly) for _ in range(logits.shape[-1])])
        variances, directions = np.linalg.eigh(covariances)
        steps = (directions * np.sqrt(variances.clip(min=0))[..., None, :]) @ normals
        points = softmax(np.concatenate(np.moveaxis(logits[..., None] + steps, -1, 1)), axis=-1)
        shares = np.repeat(weights / count, count)
        f_sd = np.sqrt(np.tensordot(shares, (points - np.tensordot(shares, points, 1)) ** 2, 1))
        return cls(np.tensordot(weights, moderated(logits, covariances), 1), f_sd, points, shares)

    @property
    def sd(self) -> Floats:
        return self.f_sd

    def _points(self) -> Floats:
        if self.points is None:
            raise InputError("These predictions do not say how far each probability may be off.")
        return self.points

    def quantile(self, probability: float) -> Floats:
        return np.quantile(self._points(), probability, axis=0, weights=self.weights, method="inverted_cdf")

    def log_density(self, y: Floats) -> Floats:
        return np.take_along_axis(self._logs, y.astype(int), axis=-1)

    def log_bin_masses(self, edges: Floats) -> Floats:
        """The classes are the bins."""
        return self._logs.T[:, :, None]

    @property
    def _logs(self) -> Floats:
        return np.log(np.maximum(self.mean, 1e-300))

    def batches(self) -> list[Predictive]:
        if self.points is None or self.weights is not None:
            return []
        return list(map(ClassPredictive.of_draws, np.array_split(self.points, BATCHES)))

    def without_noise(self) -> Predictive:
        return self

    def as_mixture(self) -> MixturePredictive:
        points = self._points()
        weights = np.full(len(points), 1 / len(points)) if self.weights is None else self.weights
        return MixturePredictive(points, np.zeros((len(points), 1, 1)), np.zeros(1), weights)


def moderated(logits: Floats, covariances: Floats) -> Floats:
    """MacKay's σ(κa) with κ = (1 + πs²/8)^(−½), for each pair of classes: p_c ∝ 1/Σ_k exp(κ_ck (a_k − a_c)).

    Taking pairs leaves out the variance of a shift that all logits share, which no data can reduce.
    """
    variances = np.einsum("...cc->...c", covariances)
    apart = (variances[..., None] + variances[..., None, :] - 2 * covariances).clip(min=0)
    gaps = (logits[..., None, :] - logits[..., None]) / np.sqrt(1 + np.pi * apart / 8)
    return softmax(-logsumexp(gaps, axis=-1), axis=-1)
