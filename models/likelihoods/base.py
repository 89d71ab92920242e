"""All that the rest of the package asks of a likelihood."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hyperprior.models.functions import Functions
from hyperprior.models.types import Floats


@dataclass(frozen=True)
class Likelihood(ABC):
    """Methods take the outputs f as (..., row, output), and y as (row, target). `str()` gives the option's spelling.

    `precision` is β times the row's weight, as (..., row or 1, β). Defaults are those of noise that is added to f.
    """

    family: ClassVar[int]  # Its kernel.
    has_noise: ClassVar[bool] = True  # Each target has a β.
    conjugate: ClassVar[bool] = True  # Any β integrates out in closed form.
    gaussian: ClassVar[bool] = False  # In its first outputs, so that the weights out to those integrate out.
    canonical: ClassVar[bool] = False  # Its curvature in f is the Fisher information, whatever y is.
    constant_information: ClassVar[bool] = True  # That information does not depend on f.

    @property
    def tail_degrees(self) -> float:
        return math.inf

    def outputs(self, targets: Sequence[str]) -> tuple[str, ...]:
        """A name for each output that the net needs."""
        return tuple(targets)

    def labels(self, targets: Sequence[str]) -> tuple[str, ...]:
        """A name for each column of `mean`."""
        return tuple(targets)

    def mean(self, f: Floats) -> Floats:
        """The function that is predicted and judged."""
        return f

    def noise_scale(self, f: Floats, precision: Floats) -> Floats:
        return precision**-0.5

    def bulk(self, y: Floats) -> Floats:
        """The targets as far as they say how large f is."""
        return y

    @abstractmethod
    def log_normaliser(self, precision: Floats) -> Floats | float:
        """The part of the log density that does not depend on f."""

    @abstractmethod
    def misfit(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        """Minus the rest of it: (..., row, target)."""

    def log_density(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        return self.log_normaliser(precision) - self.misfit(f, y, precision)

    @abstractmethod
    def slope(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        """∂ log density/∂f."""

    @abstractmethod
    def squares(self, f: Floats, y: Floats, precision: Floats, rng: np.random.Generator | None = None) -> Floats:
        """Each row's term of χ², where ∂ log density/∂ log β = ½ − ½ precision × term.

        Where β is conjugate only given latent variables, `rng` draws those. Without it they are averaged over.
        """

    @abstractmethod
    def information(self, f: Floats, precision: Floats) -> Floats:
        """The diagonal of the Fisher information in f. That of the first outputs is in proportion to each β."""

    def whitened(self, f: Floats, precision: Floats, values: Floats) -> Floats:
        """R × values, which are (output, ..., row), for a root RᵀR of each row's Fisher information."""
        root = np.sqrt(self.information(f, precision)).T
        return values if (root == 1).all() else values * np.expand_dims(root, tuple(range(1, values.ndim - 1)))

    def functions(self, f: Floats, precision: Floats) -> Functions:
        return Functions(f, self.information(f, precision))

    @abstractmethod
    def simulate(self, f: Floats, precision: Floats, rng: np.random.Generator) -> Floats:
        """New targets."""
