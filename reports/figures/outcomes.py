"""What figures draw of a prediction: each target, or the probability of each class."""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.run import Run
from hyperprior.models.types import Floats
from hyperprior.reports.assumptions import on_its_scale
from hyperprior.reports.figures.style import MOST_TARGETS


@dataclass(frozen=True, eq=False)
class Outcome:
    column: int  # In a predictive's arrays.
    name: str
    observed: Floats  # At the training rows. For a class, 1 or 0.
    modelled: str  # The name of what the net's function stands for.
    spread: float  # One of the model's units, in the units of that.


def outcomes(run: Run) -> list[Outcome]:
    """The first few. Of two classes, the later says it all."""
    data = run.data
    if data.classes:
        names = {c: f"P({name})" for c, name in enumerate(data.classes) if c or len(data.classes) > 2}
        every = [Outcome(c, name, np.equal(data.y[:, 0], c).astype(float), name, 1.0) for c, name in names.items()]
    else:
        every = [
            Outcome(t, name, data.y[:, t], on_its_scale(run.summary["model"], name), data.y_scale.spread[t])
            for t, name in enumerate(data.targets)
        ]
    return every[:MOST_TARGETS]
