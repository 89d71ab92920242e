"""A model and its data, as the plain arrays and numbers that kernels take."""

from typing import NamedTuple

from hyperprior.models.types import Floats, Ints

TANH, RELU = range(2)
GAUSSIAN, STUDENT, VARYING, CATEGORICAL = range(4)


class Specification(NamedTuple):
    sizes: Ints  # Of the layers, inputs first.
    group: Ints  # The index of each weight's α. Those that are sampled come first.
    x: Floats
    y: Floats  # For classes, their codes.
    row_weights: Floats
    priors: Floats  # A `Hyperprior.line` for each α, then each β.
    activation: int
    family: int
    degrees: float  # Of freedom of the noise.
