"""Mixtures of linearised Gaussians, of which the repairs are made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hyperprior.inference.approximations.curvature import Expansion, covariance_root
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.observation import of_gaussians
from hyperprior.inference.posterior.predictive import Predictive
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

MOST_WEIGHTS = 1200  # Each component keeps a matrix of weights².
TOO_LARGE = f"it takes at most {MOST_WEIGHTS:,} weights"


@dataclass(frozen=True, eq=False)
class GaussianMixture:
    """Component c is the posterior at `precisions[c]` of the net linearised at `centres[c]`."""

    problem: Problem
    centres: Floats
    precisions: Floats
    weights: Floats

    @property
    def h(self) -> Floats:
        return np.exp(self.weights @ np.log(self.precisions))

    @cached_property
    def components(self) -> list[tuple[Gaussian, Floats]]:
        """Each one's Gaussian about its centre, and the step from there to its mean."""
        found, at = [], Expansion(self.problem, self.centres[0])
        for centre, h in zip(self.centres, self.precisions, strict=True):
            at = at if np.array_equal(centre, at.w) else Expansion(self.problem, centre)
            root = covariance_root(at.cholesky(h, "gauss-newton"))
            found.append((at.gaussian(root, h), root.T @ (root @ at.descent(h))))
        return found

    def predictive(self, x: Floats) -> Predictive:
        f, covariances = map(
            np.array, zip(*(gaussian.outputs(x, step) for gaussian, step in self.components), strict=True)
        )
        return of_gaussians(
            self.problem.likelihood, f, covariances, self.precisions[:, self.problem.n_groups :], self.weights
        )
