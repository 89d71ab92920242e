"""A Gaussian over the weights at fixed α and β, with predictions from the linearised net."""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.posterior.predictive import NormalPredictive
from hyperprior.models.kernels.net import jacobian
from hyperprior.models.network import Network
from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class Gaussian:
    """w ~ N(`w`, VᵀV), where V is `root`. It is an `Approximation`."""

    network: Network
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

    def predictive(self, x: Floats) -> NormalPredictive:
        """f ~ N(f(x; w), JᵀVᵀVJ), and a new observation adds 1/β to the variance."""
        f_sd = np.linalg.norm(self.root @ jacobian(self.network.on(x), self.w), axis=1).T
        return NormalPredictive(self.network.predict(self.w, x), f_sd, np.hypot(f_sd, self.beta**-0.5))
