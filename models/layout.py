"""Which coordinates of a position belong to hidden units, and so can be relabelled."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyperprior.models.types import Floats


@dataclass(frozen=True)
class Layout:
    """A position begins with layers of weights between units of these `sizes`, as a `Network`'s weights do.

    The last size counts only the outputs whose weights are sampled.
    """

    sizes: tuple[int, ...]
    flips: bool  # Whether a unit's sign is free, as well as its place.

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        return [(below + 1, above) for below, above in pairwise(self.sizes)]

    @property
    def widths(self) -> tuple[int, ...]:
        return self.sizes[1:-1]

    @property
    def n_weights(self) -> int:
        return sum(rows * columns for rows, columns in self.shapes)

    def layers(self, position: Any) -> list[Any]:
        """Each layer's matrix, as views of an array or slices of a PyTensor vector."""
        matrices, start = [], 0
        for rows, columns in self.shapes:
            matrices.append(position[start : start + rows * columns].reshape((rows, columns)))
            start += rows * columns
        return matrices

    def of_units(self, size: int) -> NDArray[np.bool_]:
        """Which coordinates of a position of that size relabelling moves."""
        moved = np.arange(size) < (self.n_weights if self.widths else 0)
        self.layers(moved)[-1][-1] = False
        return moved

    def shared_between_units(self, values: Floats) -> Floats:
        """A value for each coordinate, averaged over those that relabelling would exchange."""
        values = values.copy()
        *hidden, output = self.layers(values)
        for index, layer in enumerate(hidden):
            layer[:] = layer.mean(1, keepdims=True) if index == 0 else layer.mean()
        if hidden:
            output[:-1] = output[:-1].mean(0)
        return values

    @property
    def log_relabellings(self) -> float:
        """Σ over hidden layers of log H!, or of log 2^H H! with flips."""
        return sum(self.flips * width * math.log(2) + math.lgamma(width + 1) for width in self.widths)
