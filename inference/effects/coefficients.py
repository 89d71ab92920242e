"""A linear model's weights, in the user's units."""

from collections.abc import Sequence

import numpy as np

from hyperprior.inference.effects.columns import Column
from hyperprior.inference.effects.functions import gaussian_components
from hyperprior.inference.effects.spread import Spread
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.record import record
from hyperprior.models.data import Data
from hyperprior.models.types import Floats

INTERCEPT = "(intercept)"


@record
class Coefficient:
    """On the scale where the model is linear: the target, its transform, or the logit of the class `target`."""

    input: str
    target: str
    mean: float
    sd: float
    lower: float
    upper: float


def coefficients(data: Data, columns: Sequence[Column], method: Approximation) -> list[Coefficient]:
    """The intercepts come first."""
    terms = [INTERCEPT, *(term for column in columns for term in column.terms)]
    outputs = data.classes[len(data.classes) == 2 :] or data.targets
    return [
        Coefficient(input=term, target=output, mean=mean, sd=sd, lower=lower, upper=upper)
        for term, line in zip(terms, coefficient_spread(data, columns, method).statistics().tolist(), strict=True)
        for output, (mean, sd, lower, upper) in zip(outputs, line, strict=True)
    ]


def coefficient_spread(data: Data, columns: Sequence[Column], method: Approximation) -> Spread:
    """Of the intercept, then of each term. They are linear in w, so a Gaussian's are exact."""

    def located(w: Floats) -> Floats:
        values = _from_weights(data, columns, w)
        values[:, 0] += data.y_scale.centre
        return values

    if isinstance(method, Draws):
        return Spread.of_draws(located(np.concatenate(method.w)))
    components, shares = gaussian_components(method)
    sds = [np.linalg.norm(_from_weights(data, columns, gaussian.root), axis=0) for gaussian, _ in components]
    return Spread(located(np.array([gaussian.w + step for gaussian, step in components])), np.array(sds), shares)


def _from_weights(data: Data, columns: Sequence[Column], w: Floats) -> Floats:
    """b = w sd(y)/sd(x), and the intercept is w₀ sd(y) − Σ b mean(x), at the first level of every category."""
    layer = w.reshape(len(w), len(data.inputs) + 1, -1)
    if len(data.classes) > 2:  # A shift that all logits share changes nothing, and no data can fix it.
        layer = layer - layer.mean(-1, keepdims=True)
    elif not data.classes:
        layer = layer[..., : len(data.targets)] * data.y_scale.spread
    slopes = layer[:, :-1] / data.x_scale.spread[:, None]
    intercept, terms = layer[:, -1] - data.x_scale.centre @ slopes, []
    for column in columns:
        own = slopes[:, column.inputs]
        if len(column.levels) > 2:
            intercept, own = intercept + own[:, 0], own[:, 1:] - own[:, :1]
        terms.append(own)
    return np.concatenate([intercept[:, None], *terms], axis=1)
