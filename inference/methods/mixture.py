"""A repair of the evidence approximation: its different restarts, weighted by their Laplace evidences."""

import numpy as np
from scipy.special import logsumexp, softmax

from hyperprior.inference.approximations.evidence import different_optima
from hyperprior.inference.approximations.linearised import MOST_WEIGHTS, TOO_LARGE, GaussianMixture
from hyperprior.inference.record import record
from hyperprior.inference.records.method import ClaimedEvidence, Fitted, MethodRecord, Setting
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats


@record
class Record(MethodRecord):
    weights: Floats


def obstacle(problem: Problem) -> str | None:
    if not problem.network.hidden:
        return "a linear model has no restarts to mix"
    return TOO_LARGE if problem.network.n_weights > MOST_WEIGHTS else None


def fit(setting: Setting) -> Fitted | None:
    problem = setting.problem
    if obstacle(problem):
        return None
    different = different_optima(problem, setting.fits)
    heights = np.array([fit.log_evidence for fit in different])
    centres, h = (
        np.array(values) for values in zip(*((fit.gaussian.w, fit.gaussian.h) for fit in different), strict=True)
    )
    mixture = GaussianMixture(problem, centres, h, softmax(heights))
    total = ClaimedEvidence(value=float(logsumexp(heights)) + setting.data.log_jacobian)
    return Fitted(mixture, Record(weights=mixture.weights, log_evidence=total if problem.proper else None))
