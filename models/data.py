"""The user's numbers, and the change of units between them and the model."""

from dataclasses import dataclass

import numpy as np

from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class Scale:
    """user's value = centre + spread × model's value, for each column."""

    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, values: Floats, standardize: bool) -> "Scale":
        if standardize:
            return cls(values.mean(0), values.std(0))
        return cls(np.zeros(values.shape[1]), np.ones(values.shape[1]))

    def to_model(self, values: Floats) -> Floats:
        return (values - self.centre) / self.spread

    def to_user(self, values: Floats) -> Floats:
        return self.centre + self.spread * values


@dataclass(frozen=True, eq=False)
class Data:
    """Arrays are (row, column), in the user's units. A missing value in a test row is NaN."""

    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    x: Floats
    y: Floats
    x_scale: Scale
    y_scale: Scale
    test_x: Floats | None = None
    test_y: Floats | None = None

    @property
    def model_test_x(self) -> Floats | None:
        return None if self.test_x is None else self.x_scale.to_model(self.test_x)

    @property
    def log_jacobian(self) -> float:
        """What a log density of all the training targets gains in going to the user's units: −m Σ log sd."""
        return -len(self.y) * float(np.log(self.y_scale.spread).sum())


@dataclass(frozen=True)
class FarValues:
    """Values in one column that lie far from all the rest, as stand-ins for missing ones do."""

    column: str
    values: list[float]
    rows: int
    sentence: str
