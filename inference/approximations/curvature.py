"""The fixed-h posterior to second order around one weight vector."""

from functools import cached_property

import numpy as np
from scipy import linalg

from hyperprior.inference.approximations.laplace import Laplace
from hyperprior.models.kernels import net as kernels
from hyperprior.models.likelihood import log_normal
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats


class Expansion:
    """The objective E(w) = ½ Σ α w² + ½ Σ β χ² and its derivatives at `w`, for any h."""

    def __init__(self, problem: Problem, w: Floats, net: kernels.Net | None = None) -> None:
        self.problem, self.w = problem, w
        self._net = net or problem.network.on(problem.x)
        self.residuals = np.ascontiguousarray((problem.y - kernels.outputs(self._net, w[None])[0]).T)
        self.squares = np.concatenate([w**2 @ problem.network.membership, (self.residuals**2).sum(1)])

    def moved(self, step: Floats) -> "Expansion":
        other = Expansion(self.problem, self.w + step, self._net)
        if not self.problem.network.hidden:
            other.jacobian, other._gauss_newton = self.jacobian, self._gauss_newton
        return other

    def split(self, h: Floats) -> tuple[Floats, Floats]:
        """The α of each weight, and the β of each target."""
        return h[self.problem.network.group], h[self.problem.n_groups :]

    def objective(self, h: Floats) -> float:
        return 0.5 * float(h @ self.squares)

    @cached_property
    def jacobian(self) -> Floats:
        """∂f/∂w: (target, weight, row)."""
        return kernels.jacobian(self._net, self.w)

    def pull_back(self, cotangent: Floats) -> Floats:
        """Jᵀ cotangent, for a cotangent of shape (target, row)."""
        return kernels.pull_back(self._net, self.w, cotangent)

    @property
    def slopes(self) -> Floats:
        """The gradient of W/2 for each α, then of χ²/2 for each β: (weight, precision)."""
        by_target = -np.einsum("tnm,tm->nt", self.jacobian, self.residuals)
        return np.column_stack([self.w[:, None] * self.problem.network.membership, by_target])

    def log_evidence(self, h: Floats) -> float:
        """log P(D | h) for the net linearised here: ½ Σ count log(h/2π) − E + ½ ∇EᵀM⁻¹∇E − ½ log det(M/2π)."""
        factor = self.cholesky(h, "gauss-newton")
        gain = linalg.solve_triangular(factor, self.descent(h), lower=True)
        peak = log_normal(self.problem.counts, self.squares, h).sum() + 0.5 * gain @ gain
        return Laplace(self.w, peak, factor).log_integral

    def descent(self, h: Floats) -> Floats:
        """−∇E = β Jᵀ(y − f) − α w."""
        alpha, beta = self.split(h)
        return self.pull_back(beta[:, None] * self.residuals) - alpha * self.w

    @cached_property
    def _gauss_newton(self) -> Floats:
        return np.array([block @ block.T for block in self.jacobian])

    @cached_property
    def _hessian(self) -> Floats:
        if not self.problem.network.hidden:
            return self._gauss_newton
        alone = np.eye(len(self.residuals))[:, :, None] * self.residuals
        residual_curvature = np.array([kernels.residual_curvature(self._net, self.w, cotangent) for cotangent in alone])
        return self._gauss_newton - 0.5 * (residual_curvature + residual_curvature.transpose(0, 2, 1))

    def data_curvature(self, curvature: str) -> Floats:
        """The curvature of χ²/2 for each target: JᵀJ, or the exact Hessian."""
        return self._hessian if curvature == "hessian" else self._gauss_newton

    def precision(self, h: Floats, curvature: str) -> Floats:
        """M = diag(α) + Σ β ∇²χ²/2."""
        alpha, beta = self.split(h)
        matrix = np.einsum("t,tij->ij", beta, self.data_curvature(curvature))
        matrix.flat[:: len(alpha) + 1] += alpha
        return matrix

    def cholesky(self, h: Floats, curvature: str, damping: float = 0.0) -> Floats:
        """The lower-triangular L with LLᵀ = M + damping I. Raises `LinAlgError` if that is indefinite."""
        alpha, beta = self.split(h)
        matrix = self.precision(h, curvature)
        matrix.flat[:: len(alpha) + 1] += damping
        if curvature == "hessian" or (matrix.diagonal() < 1e12 * (alpha + damping)).all():
            return np.linalg.cholesky(matrix)
        # With very little noise, rounding in JᵀJ would swamp α. QR works on J itself.
        stacked = np.hstack([*(np.sqrt(beta)[:, None, None] * self.jacobian), np.diag(np.sqrt(alpha + damping))])
        factor = np.linalg.qr(stacked.T, mode="r").T
        return factor * np.sign(factor.diagonal())


def covariance_root(cholesky: Floats) -> Floats:
    """V = L⁻¹, so that the covariance M⁻¹ is VᵀV."""
    return linalg.lapack.dtrtri(cholesky, lower=1)[0]
