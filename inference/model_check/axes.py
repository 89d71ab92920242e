"""The directions along which residuals are searched for a pattern."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import scipy
from scipy.linalg import orth

from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.models.types import Floats, Ints

_FEWEST_APART = 5  # Rows that must differ from the commonest value.
_MOST_MULTIPLIED = 12


@dataclass(frozen=True, eq=False)
class Axis:
    along: tuple[str, ...]  # As in a finding.
    values: Floats

    @classmethod
    def of(cls, residuals: Residuals, along: tuple[str, ...]) -> "Axis":
        columns = [residuals.x[:, residuals.inputs.index(name)] for name in along] or [residuals.fit]
        if len(columns) == 1:
            return cls(along, columns[0])
        return cls(along, (columns[0] - columns[0].mean()) * (columns[1] - columns[1].mean()))

    @property
    def name(self) -> str:
        return " × ".join(self.along) or "the prediction"

    @cached_property
    def shares(self) -> Floats:
        """Each row's place along it, between 0 and 1. Equal values share one."""
        return (scipy.stats.rankdata(self.values) - 0.5) / len(self.values)

    def bins(self, count: int) -> Ints:
        """Each row's group, from 0 up. There are at most `count`, of about equal size."""
        return np.unique((count * self.shares).astype(int), return_inverse=True)[1]

    def waves(self, count: int) -> Floats:
        """cos(π k share) for k = 1 to `count`: (row, wave)."""
        return np.cos(np.pi * self.shares[:, None] * np.arange(1, count + 1))


def plain_axes(residuals: Residuals) -> list[Axis]:
    """Each input, and the fit."""
    return [Axis.of(residuals, along) for along in [*((name,) for name in _varied(residuals)), ()]]


def products(residuals: Residuals) -> Iterator[Axis]:
    """Of the first inputs, in pairs."""
    return (Axis.of(residuals, pair) for pair in combinations(_varied(residuals)[:_MOST_MULTIPLIED], 2))


def basis(columns: Floats, without: Floats | None = None) -> Floats:
    """Orthonormal columns that span what `columns` add to a constant and to `without`."""
    known = np.ones((len(columns), 1))
    if without is not None and np.ptp(without):
        known = np.column_stack([known, (without - without.mean()) / np.ptp(without)])
    known = orth(known)
    vectors, lengths, _ = np.linalg.svd(columns - known @ (known.T @ columns), full_matrices=False)
    return vectors[:, lengths > 1e-6 * np.linalg.norm(columns)]


def _varied(residuals: Residuals) -> list[str]:
    columns = zip(residuals.inputs, residuals.x.T, strict=True)
    return [name for name, column in columns if (column != np.median(column)).sum() >= _FEWEST_APART]
