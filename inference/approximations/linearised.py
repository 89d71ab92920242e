"""Mixtures of linearised Gaussians, of which the repairs are made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hyperprior.inference.approximations.curvature import Expansion, covariance_root
from hyperprior.inference.posterior.predictive import MixturePredictive
from hyperprior.models.kernels.net import jacobian
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

MOST_WEIGHTS = 1200  # Each component keeps a matrix of weights².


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
    def _components(self) -> list[tuple[Floats, Floats]]:
        """The step from each centre to its mean, and the root of its covariance."""
        found, at = [], Expansion(self.problem, self.centres[0])
        for centre, h in zip(self.centres, self.precisions, strict=True):
            at = at if np.array_equal(centre, at.w) else Expansion(self.problem, centre)
            root = covariance_root(at.cholesky(h, "gauss-newton"))
            found.append((root.T @ (root @ at.descent(h)), root))
        return found

    def predictive(self, x: Floats) -> MixturePredictive:
        network, means, sds = self.problem.network, [], []
        for centre, (step, root) in zip(self.centres, self._components, strict=True):
            slopes = jacobian(network.on(x), centre)
            means.append(network.predict(centre, x) + (step @ slopes).T)
            sds.append(np.linalg.norm(root @ slopes, axis=1).T)
        noise_sd = self.precisions[:, None, self.problem.n_groups :] ** -0.5
        return MixturePredictive(np.array(means), noise_sd, np.array(sds), self.weights)
