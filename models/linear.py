"""The linear model with one α, diagonalised once so that sampling it costs the same at any size."""

from dataclasses import dataclass

import numpy as np

from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class Diagonalised:
    """[x, 1] = U diag(`singular`) `basis`, with `projections` = Uᵀy and `remainder` the squares of y outside U."""

    singular: Floats
    basis: Floats
    projections: Floats
    remainder: Floats
    rows: int

    @classmethod
    def of(cls, x: Floats, y: Floats) -> "Diagonalised":
        left, singular, basis = np.linalg.svd(np.column_stack([x, np.ones(len(x))]), full_matrices=False)
        projections = left.T @ y
        return cls(singular, basis, projections, ((y - left @ projections) ** 2).sum(0), len(y))

    @property
    def spectrum(self) -> Floats:
        """What `kernels/spectrum.py` takes."""
        inside = np.vstack([self.singular**2, np.ones(len(self.singular)), self.projections.T**2])
        return np.ascontiguousarray(np.column_stack([inside, [0, self.rows - len(self.singular), *self.remainder]]))

    def weights(self, h: Floats, normals: Floats) -> Floats:
        """A draw of w given each line of h. Directions that the data do not span keep their prior."""
        alpha, beta = h[:, :1, None], h[:, None, 1:]
        normals = normals.reshape(len(h), self.basis.shape[1], beta.shape[2])
        precision = alpha + beta * self.singular[:, None] ** 2
        mean = beta * self.singular[:, None] * self.projections / precision
        spanned = mean + np.einsum("ri,dit->drt", self.basis, normals, optimize=True) * (precision**-0.5 - alpha**-0.5)
        w = normals * alpha**-0.5 + np.einsum("ri,drt->dit", self.basis, spanned, optimize=True)
        return w.reshape(len(h), w.shape[1] * w.shape[2])
