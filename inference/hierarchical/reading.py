"""From points to what is judged and recorded."""

from typing import Any

import numpy as np

from hyperprior.inference.hierarchical.outcomes import Outcomes
from hyperprior.inference.hierarchical.records import Named
from hyperprior.models.pymc.entries import at_probes
from hyperprior.models.pymc.translation import Translation, Values
from hyperprior.models.types import Floats


def read(model: Translation, points: Floats, rng: np.random.Generator | None) -> tuple[Values, Outcomes]:
    """`points` is (chain, draw, coordinate), or one chain of them. Without `rng` nothing is simulated."""
    points = points if points.ndim == 3 else points[None]
    values = model.values(points)
    h = {name: points[..., model.n_latent + j, None] for j, name in enumerate(model.function.hyper_names)}
    named = {name: at_probes(values.variables[name], 2).astype(float) for name in model.named}
    return values, Outcomes(h, model.simulate(points, rng) if rng else {}, values.f, named)


def outcomes(model: Translation, points: Floats, rng: np.random.Generator) -> Any:
    """As `Any`, since the judge is declared for a net's draws."""
    return read(model, points, rng)[1]


def in_user_units(model: Translation, w: Floats, h: Floats) -> Named:
    variables = model.values(np.concatenate([w, h])[None]).variables
    return {each.name: variables[each.name][0].tolist() for each in model.hyperparameters}
