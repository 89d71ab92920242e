"""How well each method predicts test rows."""

from collections.abc import Mapping

import numpy as np

from hyperprior.inference.posterior.monte_carlo import Estimate
from hyperprior.inference.posterior.predictive import Approximation, Predictive, by_rows
from hyperprior.inference.posterior.units import InUserUnits
from hyperprior.models.data import Data
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.types import Floats

Scores = dict[str, dict[str, Estimate]]  # By target, then by kind.


def scores(methods: Mapping[str, Approximation], data: Data, likelihood: Likelihood) -> dict[str, Scores]:
    """RMSE, mean log density and 95% coverage in the user's units, by method and target.

    Classes get their accuracy, mean log probability and Brier score.
    Errors are over the test rows. Each `_vs_reference` figure is a difference on the same rows.
    """
    if data.test_x is None or data.test_y is None:
        return {}
    complete = np.isfinite(data.test_x).all(1) & np.isfinite(data.test_y).all(1)
    if complete.sum() < 2:
        return {}
    x, y = data.x_scale.to_model(data.test_x[complete]), data.test_y[complete]
    weights = None if data.test_weights is None else data.test_weights[complete]

    def read(predictive: Predictive, rows: slice) -> Floats:
        seen = y[rows]
        own = InUserUnits(predictive, data, likelihood).at_weights(None if weights is None else weights[rows])
        if data.classes:
            squares = ((own.mean - (seen == np.arange(len(data.classes)))) ** 2).sum(1, keepdims=True)
            return np.array([squares, own.log_density(seen), own.mean.argmax(1, keepdims=True) == seen])
        covered = (own.quantile(0.025) <= seen) & (seen <= own.quantile(0.975))
        return np.array([(own.mean - seen) ** 2, own.log_density(seen), covered])

    terms = {name: _row_terms(by_rows(method, x, read), bool(data.classes)) for name, method in methods.items()}
    found = {}
    for name, own in terms.items():
        if name != "reference" and "reference" in terms:
            own = own | {f"{score}_vs_reference": own[score] - terms["reference"][score] for score in own}
        found[name] = {
            target: {score: _over_rows(values[:, t]) for score, values in own.items()}
            for t, target in enumerate(data.targets)
        }
    return found


def _row_terms(values: Floats, of_classes: bool) -> dict[str, Floats]:
    """Terms whose mean is the score, and whose spread gives its error. For RMSE that is the delta method."""
    squares, log_density, right = values
    if of_classes:
        return {"accuracy": right, "log_score": log_density, "brier": squares}
    rmse = np.maximum(np.sqrt(squares.mean(0)), 1e-150)
    return {"rmse": (rmse + squares / rmse) / 2, "log_score": log_density, "coverage": right}


def _over_rows(values: Floats) -> Estimate:
    return Estimate(float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values))))
