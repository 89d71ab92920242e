"""A Gaussian over the weights at fixed α and β, with predictions from the linearised net."""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.posterior.observation import of_gaussians
from hyperprior.inference.posterior.predictive import Predictive
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.network import Network
from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class Gaussian:
    """w ~ N(`w`, VᵀV), where V is `root`. It is an `Approximation`."""

    network: Network
    likelihood: Likelihood
    w: Floats
    root: Floats
    h: Floats

    @property
    def alpha(self) -> Floats:
        return self.h[: len(self.network.group_names)]

    @property
    def beta(self) -> Floats:
        return self.h[len(self.network.group_names) :]

    @property
    def covariance(self) -> Floats:
        return self.root.T @ self.root

    def outputs(self, x: Floats, step: Floats | None = None) -> tuple[Floats, Floats]:
        """The linearised net's mean at each row, f + Jᵀ step, and the covariance of its outputs, JᵀVᵀVJ."""
        f, slopes = self.network.linearised(self.w, x)
        spread = self.root @ slopes
        return f if step is None else f + (step @ slopes).T, np.einsum("knm,lnm->mkl", spread, spread)

    def predictive(self, x: Floats) -> Predictive:
        f, covariances = self.outputs(x)
        return of_gaussians(self.likelihood, f[None], covariances[None], self.beta[None], np.ones(1))
