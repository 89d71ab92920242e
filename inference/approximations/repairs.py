"""Two cheap repairs of the evidence approximation. Each is a mixture of linearised Gaussians."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy.special import logsumexp, ndtri, softmax

from hyperprior.inference.approximations.curvature import Expansion, covariance_root
from hyperprior.inference.approximations.evidence import EvidenceFit
from hyperprior.inference.posterior.predictive import MixturePredictive
from hyperprior.models.kernels.net import jacobian
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

MOST_WEIGHTS = 1200  # Each component keeps a matrix of weights².
_POINTS = 32


@dataclass(frozen=True, eq=False)
class GaussianMixture:
    """Component c is the posterior at `precisions[c]` of the net linearised at `centres[c]`."""

    problem: Problem
    centres: Floats
    precisions: Floats
    weights: Floats

    @property
    def h(self) -> Floats:
        return np.exp(self.weights @ np.log(self.precisions))

    @cached_property
    def _components(self) -> list[tuple[Floats, Floats]]:
        """The step from each centre to its mean, and the root of its covariance."""
        found, at = [], Expansion(self.problem, self.centres[0])
        for centre, h in zip(self.centres, self.precisions, strict=True):
            at = at if np.array_equal(centre, at.w) else Expansion(self.problem, centre)
            root = covariance_root(at.cholesky(h, "gauss-newton"))
            found.append((root.T @ (root @ at.descent(h)), root))
        return found

    def predictive(self, x: Floats) -> MixturePredictive:
        network, means, sds = self.problem.network, [], []
        for centre, (step, root) in zip(self.centres, self._components, strict=True):
            slopes = jacobian(network.on(x), centre)
            means.append(network.predict(centre, x) + (step @ slopes).T)
            sds.append(np.linalg.norm(root @ slopes, axis=1).T)
        noise_sd = self.precisions[:, None, self.problem.n_groups :] ** -0.5
        return MixturePredictive(np.array(means), noise_sd, np.array(sds), self.weights)


def averaged(problem: Problem, fit: EvidenceFit, rng: np.random.Generator) -> GaussianMixture:
    """The Gaussian averaged over α and β, under their posterior for the linearised net.

    Points are spread evenly over a Gaussian of variance 2/count in log h, and weighted by evidence × hyperprior
    over that Gaussian's density.
    """
    at, centre, free = Expansion(problem, fit.gaussian.w), fit.gaussian.h, problem.free
    z = ndtri(scipy.stats.qmc.Sobol(len(free), rng=rng).random(_POINTS))
    shapes = np.array([prior.shape for prior in problem.priors])
    h = np.tile(centre, (_POINTS, 1))
    h[:, free] *= np.exp(1.15 * z / np.sqrt(np.maximum(fit.counts / 2 + shapes, 0.25))[free])
    # A centre on a bound would lose half its points. Their mirror images have twice the density, all alike.
    lower, upper = problem.bounds
    h = np.where(((centre == lower) & (h < lower)) | ((centre == upper) & (h > upper)), centre**2 / h, h)
    log_prior = sum(problem.priors[j].log_density(np.log(h[:, j])) for j in free)
    usable = np.isfinite(log_prior)
    log_weights = (log_prior + 0.5 * (z**2).sum(1))[usable] + [at.log_evidence(point) for point in h[usable]]
    if not usable.any():
        return GaussianMixture(problem, at.w[None], centre[None], np.ones(1))
    return GaussianMixture(problem, np.tile(at.w, (usable.sum(), 1)), h[usable], softmax(log_weights))


def over_restarts(problem: Problem, fits: list[EvidenceFit]) -> tuple[GaussianMixture, float]:
    """The different restarts, weighted by their Laplace evidences, and the log of the sum of those."""
    different: list[EvidenceFit] = []
    for fit in fits:
        # Restarts that found one optimum, or relabelled copies of it, have the same height and fit.
        terms = [(other.log_evidence, other.best_fit) for other in different]
        if not any(np.allclose(pair, (fit.log_evidence, fit.best_fit), rtol=0, atol=1e-3) for pair in terms):
            different.append(fit)
    heights = np.array([fit.log_evidence for fit in different])
    centres, h = (
        np.array(values) for values in zip(*((fit.gaussian.w, fit.gaussian.h) for fit in different), strict=True)
    )
    return GaussianMixture(problem, centres, h, softmax(heights)), float(logsumexp(heights))
