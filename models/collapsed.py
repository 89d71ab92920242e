"""The log density that samplers and searches move on: the posterior with its output layer integrated out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.models.kernels.precision import unconstrain
from hyperprior.models.kernels.target import Target, make_target, restore
from hyperprior.models.linear import Diagonalised
from hyperprior.models.network import Network
from hyperprior.models.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class CollapsedPosterior:
    """`kernels/target.py` explains its coordinates, and their `stiffness`."""

    network: Network
    x: Floats
    y: Floats
    priors: list[Hyperprior]

    @cached_property
    def kernel_arguments(self) -> tuple[Ints, Floats, Floats, Ints, Floats]:
        x, y = (np.array(values, float, order="C") for values in (self.x, self.y))
        return self.network.sizes, x, y, self.network.group, np.array([prior.line for prior in self.priors])

    @cached_property
    def _diagonalised(self) -> Diagonalised | None:
        return None if self.network.hidden or len(self.network.group_names) > 1 else Diagonalised.of(self.x, self.y)

    @cached_property
    def gradient_work(self) -> float:
        """Multiply-adds in a gradient of `target`, roughly: rows × (weights + features²), and an overhead."""
        if self._diagonalised is not None:
            return 20_000.0 + 100 * self._diagonalised.spectrum.size
        return 20_000.0 + len(self.y) * float(self.network.n_weights + (self.network.sizes[-2] + 1) ** 2)

    def target(self, stiffness: Floats) -> Target:
        """A new work space for the kernels."""
        if self._diagonalised is None:
            return make_target(*self.kernel_arguments, np.empty((0, 0)), np.array(stiffness, float))
        no_inputs = replace(self, network=replace(self.network, inputs=()), x=self.x[:1, :0], y=self.y[:1])
        return make_target(*no_inputs.kernel_arguments, self._diagonalised.spectrum, np.array(stiffness, float))

    def position(self, w: Floats, h: Floats, stiffness: Floats, rng: np.random.Generator | None = None) -> Floats:
        """The coordinates in which `target(stiffness)` holds w and h. `rng` fills those that a fixed h leaves idle."""
        hidden = self.network.n_hidden_weights
        z = w[:hidden] * np.sqrt(h[: len(stiffness)] + stiffness)[self.network.group[:hidden]]
        u = [
            rng.normal() if rng and prior.fixed else unconstrain(prior.line, float(value))
            for prior, value in zip(self.priors, h, strict=True)
        ]
        return np.concatenate([z, u])

    def restore(self, positions: Floats, stiffness: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """All the weights and precisions at each position. `normals` draws the output layer; zeros give its mean."""
        w, h = restore(self.target(stiffness), positions, normals)
        return w if self._diagonalised is None else self._diagonalised.weights(h, normals), h
