"""How far a chain steps in each direction, learnt from its own draws."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hyperprior.models.layout import Layout
from hyperprior.models.types import Floats

_LARGEST_BLOCK = 24  # Larger ones are dear to apply, and need more draws than warm-up has.
_LEAST_SPREAD = 0.1  # Variance × mean squared gradient is at least 1, however little a chain has moved yet.


@dataclass(frozen=True)
class Metric:
    """A symmetric matrix S that turns unit momenta into steps.

    It has a block for the weights into each first-layer unit, and a scale for each other coordinate.
    """

    blocks: Floats  # (unit, weight, weight).
    scales: Floats
    departures: Floats | None = None  # Of log S from what the units share, before any discount.

    @staticmethod
    def identity(layout: Layout, size: int) -> "Metric":
        weights, units = layout.shapes[0] if layout.n_weights and layout.shapes[0][0] <= _LARGEST_BLOCK else (1, 0)
        return Metric(np.tile(np.eye(weights), (units, 1, 1)), np.ones(size))

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats]:
        """The `scales`, `blocks` and `dense` of `Rungs`."""
        return self.scales[None], self.blocks.T.copy(), np.empty((0, 0))

    def force(self, gradients: Floats) -> float:
        """The RMS length of S × gradient. A stable step is inversely proportional to it."""
        rest = (gradients * self.scales)[:, self.blocks[:, 0].size :]
        squares = ((self._by_unit(gradients) @ self.blocks) ** 2).sum() + (rest**2).sum()
        return float(np.sqrt(squares / len(gradients))) + 1e-150

    def refitted(self, layout: Layout, positions: Floats, gradients: Floats) -> "Metric":
        """S solves S² F S² = C, for the covariances C of positions and F of gradients. For a Gaussian, S² = C.

        Units that swap roles do best with a shared S, and units that keep them with their own. So units depart from
        the shared one as far as their departures have lasted from the fit before.
        """
        forces = (gradients**2).mean(0) + 1e-300
        variances = np.maximum(positions.var(0), _LEAST_SPREAD / forces)
        squares = variances + layout.of_units(len(forces)) * positions.mean(0) ** 2
        shared = 0.25 * np.log(layout.shared_between_units(squares) / layout.shared_between_units(forces))
        own = 0.25 * np.log(variances / forces) - shared

        shared_block = own_blocks = self.blocks
        if len(self.blocks):
            x, g = self._by_unit(positions), self._by_unit(gradients)
            shared_block = _log_scale(np.concatenate(x), np.concatenate(g))
            own_blocks = _log_scale(x - x.mean(1, keepdims=True), g) - shared_block

        departures = np.concatenate([own_blocks.ravel(), own[self.blocks[:, 0].size :]])
        before = departures if self.departures is None else self.departures
        trust = np.clip(2 * (departures @ before) / (departures @ departures + before @ before + 1e-300), 0, 1) ** 2
        return Metric(_of(np.exp, shared_block + trust * own_blocks), np.exp(shared + trust * own), departures)

    def _by_unit(self, values: Floats) -> Floats:
        units, weights, _ = self.blocks.shape
        return values[:, : units * weights].reshape(len(values), weights, units).transpose(2, 0, 1)


@dataclass(frozen=True)
class DenseMetric:
    """A full symmetric S, for a region in which the units keep their roles."""

    root: Floats

    @staticmethod
    def of(covariance: Floats) -> "DenseMetric":
        return DenseMetric(_of(lambda values: np.sqrt(np.maximum(values, 1e-15 * values.max())), covariance))

    @property
    def covariance(self) -> Floats:
        return self.root @ self.root

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats]:
        return np.empty((1, 0)), np.empty((0, 0, 0)), self.root

    def force(self, gradients: Floats) -> float:
        return float(np.sqrt(((gradients @ self.root) ** 2).sum(1).mean())) + 1e-150

    def refitted(self, layout: Layout, positions: Floats, gradients: Floats) -> "DenseMetric":
        """As for `Metric`, in the coordinates that this S whitens. Directions that no draw explored keep their S."""
        x, g = np.linalg.solve(self.root, (positions - positions.mean(0)).T).T, gradients @ self.root
        say = 0.2 * x.shape[1]
        spread, force = ((v.T @ v + say * np.eye(v.shape[1])) / (len(v) + say) for v in (x, g))
        force += 1e-14 * force.trace() * np.eye(len(force))  # Rounding must not leave an eigenvalue below 0.
        return DenseMetric.of(self.root @ _geometric_mean(spread, force, 1e-12) @ self.root)


def _log_scale(positions: Floats, gradients: Floats) -> Floats:
    return 0.5 * _of(np.log, _geometric_mean(_moments(positions), _moments(gradients), _LEAST_SPREAD))


def _geometric_mean(spread: Floats, force: Floats, least: float) -> Floats:
    """S² = F^(−½) (F^½ C F^½)^½ F^(−½), the geometric mean of C and F⁻¹."""
    root, inverse = _of(np.sqrt, force), _of(lambda values: values**-0.5, force)
    return inverse @ _of(lambda values: np.sqrt(np.maximum(values, least)), root @ spread @ root) @ inverse


def _moments(values: Floats) -> Floats:
    """Second moments over the draws, shrunk to their diagonal as if by two more draws for each weight."""
    draws, weights = values.shape[-2:]
    found, eye = values.mT @ values / draws, np.eye(weights)
    floor = 1e-12 * found.max((-2, -1), keepdims=True) + 1e-100  # Rounding must not leave an eigenvalue below 0.
    return found * (draws + 2 * weights * eye) / (draws + 2 * weights) + floor * eye


def _of(function: Callable[[Floats], Floats], matrices: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrices)
    return vectors * function(values)[..., None, :] @ vectors.mT
