"""Any hierarchical model, as the samplers see it: a compiled log density of unconstrained coordinates.

A point holds the latent coordinates w, then the hyperparameters' h. Nothing here needs PyMC.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from hyperprior.models.functions import Functions
from hyperprior.models.kernels.compiled import CENTRE, LOG_VOLUME, ROOT, SCALE, CompiledTarget, evaluate
from hyperprior.models.layout import Layout
from hyperprior.models.types import Floats, Ints

NO_STIFFNESS = np.empty(0)


@dataclass(frozen=True, eq=False)
class LogDensity:
    """log p(w, h, D). The C function takes one number more than a point: the weight of the transforms' Jacobians."""

    compiled: Any  # A numba `cfunc`.
    latent_names: list[str]  # Of each coordinate.
    hyper_names: list[str]
    work: float  # Of a gradient, roughly, in the multiply-adds that budgets count.

    @property
    def n_latent(self) -> int:
        return len(self.latent_names)

    @property
    def size(self) -> int:
        return self.n_latent + len(self.hyper_names)

    def __call__(self, points: Floats, jacobians: bool = True) -> tuple[Floats, Floats]:
        """The value and the gradient at each of (point, coordinate)."""
        whole = np.empty((len(points), self.size + 1))
        whole[:, :-1], whole[:, -1] = points, jacobians
        values, gradients = evaluate(self.compiled.address, whole)
        return values, gradients[:, :-1]


@dataclass(frozen=True, eq=False)
class FramedDensity:
    """The counterpart of a net's `Density`. A position z is the point `centre` + `root` z.

    `root` is a lower triangle, or a diagonal given as a vector. Coordinates beyond it are held at the centre.
    """

    function: LogDensity
    centre: Floats
    root: Floats
    layout = Layout((0, 0), flips=False)  # No hidden units.

    @property
    def n_sampled(self) -> int:
        return len(self.root)

    @property
    def gradient_work(self) -> float:
        return self.function.work + 2 * self.root.size

    @property
    def scales(self) -> Floats:
        return self.root if self.root.ndim == 1 else np.linalg.norm(self.root, axis=1)

    def target(self, stiffness: Floats) -> CompiledTarget:
        size, dense = self.n_sampled, self.root.ndim == 2
        frame = np.zeros((ROOT + size * dense, len(self.centre) + 1))
        frame[CENTRE], frame[SCALE, :size] = np.append(self.centre, 1.0), self.root.diagonal() if dense else self.root
        frame[LOG_VOLUME, 0] = np.log(frame[SCALE, :size]).sum()
        if dense:
            frame[ROOT:, :size] = self.root
        return CompiledTarget(self.function.compiled.address, frame)

    def whitened(self, steps: Floats) -> Floats:
        """Steps between points, one a column, as steps between positions."""
        steps = steps[: self.n_sampled]
        return (steps.T / self.root).T if self.root.ndim == 1 else linalg.solve_triangular(self.root, steps, lower=True)

    def position(self, w: Floats, h: Floats, stiffness: Floats, rng: np.random.Generator | None = None) -> Floats:
        return self.whitened(np.concatenate([w, h]) - self.centre)

    def restore(
        self, positions: Floats, stiffness: Floats, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Floats]:
        points = np.tile(self.centre, (len(positions), 1))
        points[:, : self.n_sampled] += positions * self.root if self.root.ndim == 1 else positions @ self.root.T
        return points[:, : self.function.n_latent], points[:, self.function.n_latent :]


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """What a `Problem` is to a net. With no hidden units to relabel, two fits are the same if their points are."""

    density: FramedDensity

    @property
    def precision_names(self) -> list[str]:
        return self.density.function.hyper_names

    @cached_property
    def free(self) -> Ints:
        return np.arange(self.density.n_sampled - self.density.function.n_latent)

    def functions(self, w: Floats, h: Floats) -> Functions:
        values = np.concatenate([w, h], axis=-1)[..., : self.density.n_sampled, None]
        return Functions(values, np.broadcast_to(self.density.scales[:, None] ** -2, values.shape))

    def separations(self, w: Floats, h: Floats, fit: Functions) -> Floats:
        return fit.separation(self.functions(w, h).values)

    def require_proper(self) -> None:
        """That cannot be read off a graph. Chains on an improper posterior drift, and are not certified."""
