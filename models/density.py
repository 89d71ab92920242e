"""The log density that samplers and searches move on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.models.kernels.precision import unconstrain
from hyperprior.models.kernels.specification import GAUSSIAN, Specification
from hyperprior.models.kernels.target import Target, make_target, restore
from hyperprior.models.layout import Layout
from hyperprior.models.linear import Diagonalised
from hyperprior.models.types import Floats, Ints

_OVERHEAD = 20_000.0
_WORK_AN_OUTPUT = 30  # For a row's exponential, or its divisions.


@dataclass(frozen=True, eq=False)
class Density:
    """`kernels/target.py` explains its coordinates, and their `stiffness`."""

    specification: Specification
    priors: list[Hyperprior]
    layout: Layout  # Of the sampled weights.
    order: Ints  # The net's weights as the kernels hold them: the sampled ones first.

    @property
    def collapsed(self) -> bool:
        """Whether all of the output layer is integrated out."""
        return self.specification.family == GAUSSIAN

    @cached_property
    def sampled(self) -> Ints:
        """Which of the net's weights a position holds."""
        return self.order[: self.layout.n_weights]

    @cached_property
    def n_sampled(self) -> int:
        return self.layout.n_weights

    @property
    def n_integrated(self) -> int:
        return len(self.specification.group) - self.n_sampled

    @cached_property
    def diagonalised(self) -> Diagonalised | None:
        """For a linear model with one α and rows of equal weight."""
        spec = self.specification
        plain = not self.n_sampled and not spec.group.any() and len(self.priors) == 1 + spec.y.shape[1]
        return Diagonalised.of(spec.x, spec.y) if plain and (spec.row_weights == 1).all() else None

    @cached_property
    def gradient_work(self) -> float:
        """Multiply-adds in a gradient of `target`, roughly: rows × (weights + features²), and an overhead."""
        if self.diagonalised is not None:
            return _OVERHEAD + 100 * self.diagonalised.spectrum.size
        spec = self.specification
        output_layer = (spec.sizes[-2] + 1) ** 2 * bool(self.n_integrated) + _WORK_AN_OUTPUT * self.layout.sizes[-1]
        return _OVERHEAD + len(spec.y) * float(len(spec.group) + output_layer)

    def target(self, stiffness: Floats) -> Target:
        """A new work space for the kernels."""
        spec, stiffness = self.specification, np.array(stiffness, float)
        if self.diagonalised is None:
            return make_target(spec, False, np.empty((0, 0)), stiffness)
        # The spectrum needs no rows or inputs, and a work space for them could take gigabytes.
        targets = spec.y.shape[1]
        bare = spec._replace(sizes=np.array([0, targets]), group=spec.group[:targets], x=np.empty((0, 0)))
        return make_target(bare, True, self.diagonalised.spectrum, stiffness)

    def position(self, w: Floats, h: Floats, stiffness: Floats, rng: np.random.Generator | None = None) -> Floats:
        """The coordinates in which `target(stiffness)` holds w and h. `rng` fills those that a fixed h leaves idle."""
        z = w[self.sampled] * self.units(h, stiffness)
        u = [
            rng.normal() if rng and prior.fixed else unconstrain(prior.line, float(value))
            for prior, value in zip(self.priors, h, strict=True)
        ]
        return np.concatenate([z, u])

    def units(self, h: Floats, stiffness: Floats) -> Floats:
        """What each sampled weight is multiplied by in a position: √(α + λ)."""
        return np.sqrt(h[: len(stiffness)] + stiffness)[self.specification.group[: self.n_sampled]]

    def log_density(self, positions: Floats, stiffness: Floats) -> Floats:
        return restore(self.target(stiffness), positions, np.zeros((len(positions), self.n_integrated)))[2]

    def restore(
        self, positions: Floats, stiffness: Floats, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Floats]:
        """All the weights and precisions at each position. `rng` draws those that were integrated out.

        Without it they are at their means.
        """
        shape = len(positions), self.n_integrated
        normals = rng.normal(size=shape) if rng else np.zeros(shape)
        w, h, _ = restore(self.target(stiffness), positions, normals)
        return self.diagonalised.weights(h, normals) if self.diagonalised else w.take(np.argsort(self.order), 1), h
