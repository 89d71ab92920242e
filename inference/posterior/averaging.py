"""Predicting with several models at once, each weighted by its probability."""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.posterior.predictive import Approximation, MixturePredictive
from hyperprior.models.data import Data
from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class ModelAverage:
    """It works in the user's units, and its x is every model's inputs side by side."""

    methods: list[Approximation]
    data: list[Data]
    probabilities: Floats
    h: None = None

    def predictive(self, x: Floats) -> MixturePredictive:
        columns = np.split(x, np.cumsum([len(data.inputs) for data in self.data])[:-1], axis=1)
        parts = []
        for method, data, own, share in zip(self.methods, self.data, columns, self.probabilities, strict=True):
            few, spread = method.predictive(data.x_scale.to_model(own)).as_few_gaussians(), data.y_scale.spread
            assert few.within is not None and few.weights is not None
            parts.append([data.y_scale.to_user(few.f), spread * few.noise_sd, spread * few.within, share * few.weights])
        return MixturePredictive(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
