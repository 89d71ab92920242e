"""Predictives in the user's units: of one model, and averaged over several."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, roots_hermitenorm

from hyperprior.inference.posterior.predictive import Predictive
from hyperprior.models.data import Data
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.types import Floats

_NODES = 24
TAIL = 1e-3  # Student noise may have no mean once it is transformed back, so its moments leave out so much.


@dataclass(frozen=True, eq=False)
class InUserUnits:
    """One model's predictive. Arrays are (row, target), or (row, class)."""

    predictive: Predictive
    data: Data
    likelihood: Likelihood

    def at_weights(self, weights: Floats | None) -> "InUserUnits":
        """For rows that have these weights, and not 1."""
        if weights is None or (weights == 1).all():
            return self
        mixture = self.predictive.as_mixture()
        return replace(self, predictive=replace(mixture, noise_sd=mixture.noise_sd / np.sqrt(weights)[:, None]))

    def without_noise(self) -> "InUserUnits":
        return replace(self, predictive=self.predictive.without_noise())

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """Under a transform, by Gauss-Hermite quadrature in each component."""
        scale = self.data.y_scale
        if not scale.transform:
            return scale.to_user(self.predictive.mean), scale.spread * self.predictive.sd
        mixture, (nodes, shares) = self.predictive.as_mixture(), roots_hermitenorm(_NODES)
        values = np.array([mixture.component_quantile(p) for p in ndtr(nodes).clip(1e-16, 1 - 1e-16)])
        if self.likelihood.tail_degrees < np.inf:
            values = values.clip(mixture.quantile(TAIL), mixture.quantile(1 - TAIL))
        values = scale.to_user(values)
        mean = mixture.average(np.average(values, 0, shares))
        return mean, np.sqrt(mixture.average(np.average((values - mean) ** 2, 0, shares)))

    @property
    def mean(self) -> Floats:
        return self._moments[0]

    @property
    def sd(self) -> Floats:
        return self._moments[1]

    def quantile(self, probability: float) -> Floats:
        return self.data.y_scale.to_user(self.predictive.quantile(probability))

    def cdf(self, y: Floats) -> Floats:
        with np.errstate(all="ignore"):  # Below a transform's range there is no mass.
            return self.predictive.as_mixture().cdf(
                np.nan_to_num(self.data.y_scale.to_model(y), nan=-1e100, neginf=-1e100)
            )

    def log_density(self, y: Floats) -> Floats:
        return self.predictive.log_density(self.data.y_scale.to_model(y)) + self.data.log_slopes(y)


@dataclass(frozen=True, eq=False)
class ModelAverage:
    """Several models' predictives, each weighted by its probability."""

    parts: list[InUserUnits]
    shares: Floats

    def without_noise(self) -> "ModelAverage":
        return replace(self, parts=[part.without_noise() for part in self.parts])

    @cached_property
    def mean(self) -> Floats:
        return np.tensordot(self.shares, [part.mean for part in self.parts], 1)

    @property
    def sd(self) -> Floats:
        return np.sqrt(np.tensordot(self.shares, [part.sd**2 + (part.mean - self.mean) ** 2 for part in self.parts], 1))

    def quantile(self, probability: float) -> Floats:
        """By bisection, between the least and the greatest of the models' own."""
        own = np.array([part.quantile(probability) for part in self.parts])
        low, high = own.min(0), own.max(0)
        for _ in range(20):
            middle = (low + high) / 2
            below = np.tensordot(self.shares, [part.cdf(middle) for part in self.parts], 1) < probability
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return (low + high) / 2
