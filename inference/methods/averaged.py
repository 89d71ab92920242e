"""A repair of the evidence approximation: its Gaussian, averaged over α and β."""

import numpy as np
import scipy
from scipy.special import ndtri, softmax

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.approximations.evidence import EvidenceFit
from hyperprior.inference.approximations.linearised import MOST_WEIGHTS, TOO_LARGE, GaussianMixture
from hyperprior.inference.records.method import Fitted, MethodRecord, Setting
from hyperprior.models.problem import Problem

_POINTS = 32

Record = MethodRecord


def obstacle(problem: Problem) -> str | None:
    if not len(problem.free):
        return "every precision is fixed, so there is nothing to average over"
    return TOO_LARGE if problem.network.n_weights > MOST_WEIGHTS else None


def fit(setting: Setting) -> Fitted | None:
    if obstacle(setting.problem):
        return None
    return Fitted(averaged(setting.problem, setting.fits[0], setting.workers.rng("averaged")), Record())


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
