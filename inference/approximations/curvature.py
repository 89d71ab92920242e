"""The fixed-h posterior to second order around one weight vector."""

from functools import cached_property

import numpy as np
from scipy import linalg

from hyperprior.inference.approximations.laplace import Laplace
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.models.kernels import net as kernels
from hyperprior.models.normal import log_normal
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_NUDGE = 1e-4  # Of a β, for derivatives in it. They are exact where β is conjugate.


class Expansion:
    """The objective E(w) = ½ Σ α w² − log likelihood, less its constants, and its derivatives at `w`, for any h."""

    def __init__(self, problem: Problem, w: Floats, net: kernels.Net | None = None) -> None:
        self.problem, self.w = problem, w
        self._net = net or problem.network.on(problem.x)
        self.f = kernels.outputs(self._net, w[None])[0]
        self._weight_squares = w**2 @ problem.network.membership
        self._hessians: dict[bytes, Floats] = {}

    def moved(self, step: Floats) -> "Expansion":
        other = Expansion(self.problem, self.w + step, self._net)
        if not self.problem.network.hidden:
            other.jacobian = self.jacobian
            if self.problem.likelihood.constant_information:
                other._whitened, other._gauss_newton = self._whitened, self._gauss_newton
        return other

    def gaussian(self, root: Floats, h: Floats) -> Gaussian:
        return Gaussian(self.problem.network, self.problem.likelihood, self.w, root, h)

    def split(self, h: Floats) -> tuple[Floats, Floats]:
        """The α of each weight, and the β of each target."""
        return h[self.problem.network.group], h[self.problem.n_groups :]

    def _given(self, h: Floats) -> tuple[Floats, Floats, Floats]:
        """What the likelihood's methods take."""
        return self.f, self.problem.y, self.problem.precision(h[self.problem.n_groups :])

    def squares(self, h: Floats) -> Floats:
        return np.concatenate([self._weight_squares, self.problem.chi2(self.f, h[self.problem.n_groups :])])

    def objective(self, h: Floats) -> float:
        penalty = 0.5 * h[: self.problem.n_groups] @ self._weight_squares
        return float(penalty + self.problem.likelihood.misfit(*self._given(h)).sum())

    def log_prior(self, h: Floats) -> float:
        groups = self.problem.n_groups
        return float(log_normal(self.problem.counts[:groups], self._weight_squares, h[:groups]).sum())

    def log_likelihood(self, h: Floats) -> float:
        return float(self.problem.likelihood.log_density(*self._given(h)).sum())

    def log_evidence(self, h: Floats) -> float:
        """log P(D | h) for the net linearised here: log p(w, D | h) + ½ ∇EᵀM⁻¹∇E − ½ log det(M/2π)."""
        factor = self.cholesky(h, "gauss-newton")
        gain = linalg.solve_triangular(factor, self.descent(h), lower=True)
        return Laplace(self.w, self.log_prior(h) + self.log_likelihood(h) + 0.5 * gain @ gain, factor).log_integral

    @cached_property
    def jacobian(self) -> Floats:
        """∂f/∂w: (output, weight, row)."""
        return kernels.jacobian(self._net, self.w)

    def _slope(self, h: Floats) -> Floats:
        """∂ log likelihood/∂f: (output, row)."""
        return np.ascontiguousarray(self.problem.likelihood.slope(*self._given(h)).T)

    def descent(self, h: Floats) -> Floats:
        """−∇E, which under Gaussian noise is β Jᵀ(y − f) − α w."""
        return kernels.pull_back(self._net, self.w, self._slope(h)) - self.split(h)[0] * self.w

    def _nudged(self, h: Floats) -> Floats:
        """h with each β in turn a little larger."""
        return h * (1 + _NUDGE * np.eye(len(h))[self.problem.n_groups :])

    def slopes(self, h: Floats) -> Floats:
        """∂∇E/∂h: the gradient of W/2 for each α, then of χ²/2 for each β. It is (weight, precision)."""
        by_target = [
            kernels.pull_back(self._net, self.w, self._slope(h) - self._slope(other)) / (other - h).sum()
            for other in self._nudged(h)
        ]
        return np.column_stack([self.w[:, None] * self.problem.network.membership, *by_target])

    def _whiten(self, values: Floats) -> Floats:
        ones = np.ones(len(self.problem.noisy_targets))
        return self.problem.likelihood.whitened(self.f, self.problem.precision(ones), values)

    @cached_property
    def _whitened(self) -> Floats:
        return self._whiten(self.jacobian)

    @cached_property
    def _gauss_newton(self) -> Floats:
        """For each output, at β = 1."""
        return np.array([block @ block.T for block in self._whitened])

    def _factors(self, h: Floats) -> Floats:
        """Of each output's Gauss-Newton matrix."""
        beta = h[self.problem.n_groups :]
        return np.concatenate([beta, np.ones(self.f.shape[1] - len(beta))])

    def pull_back_information(self, h: Floats, change: Floats) -> Floats:
        """JᵀΛ change, for the Fisher information Λ and a change in f."""
        weighted = self._factors(h)[:, None] * self._whiten(change.T)
        return (self._whitened @ weighted[:, :, None]).sum(0)[:, 0]

    def _data_curvature(self, h: Floats, curvature: str) -> Floats:
        if curvature != "hessian":
            return np.einsum("t,tij->ij", self._factors(h), self._gauss_newton)
        if (key := h.tobytes()) not in self._hessians:
            self._hessians = {key: self._hessian(h)}
        return self._hessians[key].copy()

    def _hessian(self, h: Floats) -> Floats:
        likelihood, (f, y, precision) = self.problem.likelihood, self._given(h)
        if likelihood.canonical:
            matrix = self._data_curvature(h, "gauss-newton")
        else:  # A row's slope depends on its own outputs alone, so all rows are differenced at once.
            matrix, steps = np.zeros((len(self.w),) * 2), 1e-4 * likelihood.information(f, precision) ** -0.5
            for output, along in enumerate(np.eye(f.shape[1])):
                ahead, behind = (likelihood.slope(f + sign * steps * along, y, precision) for sign in (1, -1))
                observed = (behind - ahead) / (2 * steps[:, [output]])
                matrix += self.jacobian[output] @ np.einsum("knm,mk->mn", self.jacobian, observed)
        if self.problem.network.hidden:
            matrix -= kernels.residual_curvature(self._net, self.w, self._slope(h))
        return 0.5 * (matrix + matrix.T)

    def noise_curvatures(self, h: Floats, curvature: str) -> Floats:
        """∂M/∂ log β, for each β."""
        if curvature != "hessian":
            beta = h[self.problem.n_groups :]
            return beta[:, None, None] * self._gauss_newton[: len(beta)]
        nudged = np.reshape([self._hessian(other) for other in self._nudged(h)], (-1, len(self.w), len(self.w)))
        return (nudged - self._data_curvature(h, curvature)) / _NUDGE

    def precision(self, h: Floats, curvature: str) -> Floats:
        """M = diag(α) + JᵀΛJ, or with the exact Hessian of minus the log likelihood in place of the second term."""
        matrix = self._data_curvature(h, curvature)
        matrix.flat[:: len(self.w) + 1] += self.split(h)[0]
        return matrix

    def cholesky(self, h: Floats, curvature: str, damping: float = 0.0) -> Floats:
        """The lower-triangular L with LLᵀ = M + damping I. Raises `LinAlgError` if that is indefinite."""
        alpha = self.split(h)[0]
        matrix = self.precision(h, curvature)
        matrix.flat[:: len(alpha) + 1] += damping
        if curvature == "hessian" or (matrix.diagonal() < 1e12 * (alpha + damping)).all():
            return np.linalg.cholesky(matrix)
        # With very little noise, rounding in JᵀJ would swamp α. QR works on J itself.
        blocks = np.sqrt(self._factors(h))[:, None, None] * self._whitened
        factor = np.linalg.qr(np.hstack([*blocks, np.diag(np.sqrt(alpha + damping))]).T, mode="r").T
        return factor * np.sign(factor.diagonal())


def covariance_root(cholesky: Floats) -> Floats:
    """V = L⁻¹, so that the covariance M⁻¹ is VᵀV."""
    return linalg.lapack.dtrtri(cholesky, lower=1)[0]
