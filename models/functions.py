"""When two fits are the same. That is judged by the function, which relabelling hidden units cannot change."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtri

from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class Functions:
    """What some fits say at the training rows, as (..., row, quantity), and how precisely the data measure that."""

    values: Floats
    information: Floats  # Fisher's. Its row axis may have length 1.

    def __getitem__(self, index: Any) -> "Functions":
        return Functions(self.values[index], self.information[index])

    def separation(self, values: Floats) -> Floats:
        """Σ information × (values − own values)²: the squared distance of other fits from these, in noise sds."""
        return (self.information * (values - self.values) ** 2).sum((-2, -1))

    def distinct(self, within: float = 2.0) -> list[int]:
        """Those that are not `within` that separation of an earlier one: by default, the different optima."""
        kept: list[int] = []
        for index in range(len(self.values)):
            if (self[index].separation(self.values[kept]) > within).all():
                kept.append(index)
        return kept


def same_function_within(gamma: float) -> float:
    """The separation from a fit that 99% of its own Gaussian stays within: χ² with γ degrees of freedom."""
    return float(chdtri(np.maximum(gamma, 1.0), 0.01))
