"""The user's numbers, and the change of units between them and the model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hyperprior.models.types import Floats


@dataclass(frozen=True)
class Transform:
    """A rising function of a target, its inverse, and the log of its slope."""

    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    log_slope: Callable[[Floats], Floats]


TRANSFORMS = {
    "log": Transform(np.log, lambda z: np.exp(np.minimum(z, 300)), lambda y: -np.log(y)),
    "sqrt": Transform(np.sqrt, lambda z: np.maximum(z, 0) ** 2, lambda y: -np.log(4 * y) / 2),
    "cbrt": Transform(np.cbrt, lambda z: z**3, lambda y: -np.log(27 * y**2) / 3),
}


@dataclass(frozen=True, eq=False)
class Scale:
    """transform(user's value) = centre + spread × model's value, for each column."""

    centre: Floats
    spread: Floats
    transform: str | None = None

    @classmethod
    def of(cls, values: Floats, standardize: bool, transform: str | None = None) -> "Scale":
        """`values` are already transformed."""
        if standardize:
            return cls(values.mean(0), values.std(0), transform)
        return cls(np.zeros(values.shape[1]), np.ones(values.shape[1]), transform)

    def to_model(self, values: Floats) -> Floats:
        return ((TRANSFORMS[self.transform].forward(values) if self.transform else values) - self.centre) / self.spread

    def to_user(self, values: Floats) -> Floats:
        values = self.centre + self.spread * values
        return TRANSFORMS[self.transform].inverse(values) if self.transform else values


@dataclass(frozen=True, eq=False)
class Data:
    """Arrays are (row, column), in the user's units. A missing value in a test row is NaN.

    A target of `classes` holds each row's place among them. Row weights are (row,), in multiples of β.
    """

    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    x: Floats
    y: Floats
    x_scale: Scale
    y_scale: Scale
    test_x: Floats | None = None
    test_y: Floats | None = None
    classes: tuple[str, ...] = ()
    row_weights: Floats | None = None
    test_weights: Floats | None = None

    @property
    def model_test_x(self) -> Floats | None:
        return None if self.test_x is None else self.x_scale.to_model(self.test_x)

    @property
    def log_jacobian(self) -> float:
        """What a log density of all the training targets gains in going to the user's units."""
        return float(self.log_slopes(self.y).sum())

    def log_slopes(self, y: Floats) -> Floats:
        """log d(model's value)/d(user's value) at each target.

        A root has an infinite slope at 0. A 0 stands for anything nearer to it than to the next training value, so
        it gets the mean slope over that stretch.
        """
        slopes = np.zeros(y.shape) - np.log(self.y_scale.spread)
        if not self.y_scale.transform:
            return slopes
        transform, half = TRANSFORMS[self.y_scale.transform], np.where(self.y == 0, np.inf, abs(self.y)).min(0) / 2
        with np.errstate(all="ignore"):
            return slopes + np.where(y == 0, np.log(transform.forward(half) / half), transform.log_slope(y))


@dataclass(frozen=True)
class FarValues:
    """Values in one column that lie far from all the rest, as stand-ins for missing ones do."""

    column: str
    values: list[float]
    rows: int
    sentence: str
