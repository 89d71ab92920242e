"""The inputs at which methods are compared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from hyperprior.models.types import Floats

_EACH = 100
_MOST_TEST_ROWS = 500


@dataclass(frozen=True, eq=False)
class Probes:
    """Rows in the model's units, in random order. `outside` is empty if no input is numeric."""

    among: Floats
    outside: Floats


def choose_probes(x: Floats, test_x: Floats | None, rng: np.random.Generator) -> Probes:
    """Among the data: test rows, else training rows and midpoints. Outside: one input moved past its range."""
    # An input with two values is a category: nothing lies between or beyond them.
    numeric = np.array([len(np.unique(column)) > 2 for column in x.T], bool)
    outside = _outside(x, numeric, rng)
    if test_x is not None:
        return Probes(rng.permutation(test_x[np.isfinite(test_x).all(1)])[:_MOST_TEST_ROWS], outside)
    rows = rng.permutation(x)[:_EACH]
    return Probes(rng.permutation(np.vstack([rows, _midpoints(x, rows, numeric, rng)])), outside)


def _midpoints(x: Floats, rows: Floats, numeric: NDArray[np.bool_], rng: np.random.Generator) -> Floats:
    if not numeric.any():
        return rows[:0]
    distinct = np.unique(x[:, numeric], axis=0)
    spread = distinct.std(0)
    nearest = np.argsort(cdist(rows[:, numeric] / spread, distinct / spread), axis=1)  # Each row itself is first.
    neighbours = distinct[nearest[np.arange(len(rows)), rng.integers(1, 3, len(rows))]]
    midpoints = rows.copy()
    midpoints[:, numeric] = (rows[:, numeric] + neighbours) / 2
    return midpoints


def _outside(x: Floats, numeric: NDArray[np.bool_], rng: np.random.Generator) -> Floats:
    if not numeric.any():
        return x[:0]
    rows = x[rng.integers(len(x), size=_EACH)]
    moved = rng.choice(np.flatnonzero(numeric), _EACH)
    low, high = x.min(0)[moved], x.max(0)[moved]
    beyond = rng.uniform(0, 0.25, _EACH) * (high - low)
    rows[np.arange(_EACH), moved] = np.where(np.arange(_EACH) % 2, high + beyond, low - beyond)
    return rows
