"""The hyperpriors that a model gets when the user names none."""

from hyperprior.models.hyperpriors import Hyperprior, LogUniform
from hyperprior.models.types import Floats


def default_hyperpriors(x: Floats, y: Floats) -> tuple[Hyperprior, Hyperprior]:
    """For α and for β, given the inputs and targets in the model's units."""
    return LogUniform(0.001, 1e6), LogUniform(0.01, 1e10)
