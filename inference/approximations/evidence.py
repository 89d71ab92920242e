"""MacKay's evidence procedure: fix α and β at the peak of their evidence, and fit a Gaussian in w."""

from dataclasses import dataclass
from functools import partial, singledispatch

import numpy as np

from hyperprior.inference.approximations.curvature import Expansion, covariance_root
from hyperprior.inference.approximations.laplace import Laplace
from hyperprior.inference.approximations.optimise import FINE, ROUGH, Optimum, Schedule, Start, settle
from hyperprior.inference.approximations.symmetry import log_copies
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.workers import Workers
from hyperprior.models.errors import InputError
from hyperprior.models.functions import Functions
from hyperprior.models.hyperpriors import LARGEST_PRECISION
from hyperprior.models.normal import log_normal
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_NO_WEIGHTS = 1e-9  # A γ below this is rounding error.


@dataclass(frozen=True, eq=False)
class EvidenceFit:
    """One fixed point of the procedure. The terms of its log evidence are in nats, in the model's units."""

    gaussian: Gaussian
    counts: Floats  # The `effective_counts`.
    converged: bool
    best_fit: float  # log p(D | w_MP, β′)
    occam: float  # log p(w_MP | α′) − ½ log det(M/2π)
    hyperparameters: float  # What integrating over log α and log β adds.
    symmetry: float  # The log of the number of distinct copies of the mode.

    @property
    def start(self) -> Start:
        return Start(self.gaussian.w, self.gaussian.h)

    @property
    def gamma(self) -> Floats:
        """Well-determined weights under each α."""
        return self.counts[: len(self.gaussian.alpha)]

    @property
    def one_mode(self) -> float:
        return self.best_fit + self.occam + self.hyperparameters

    @property
    def log_evidence(self) -> float:
        return self.one_mode + self.symmetry

    def rivals(self, best: "EvidenceFit") -> bool:
        """Whether this fit may hold real mass beside `best`. Laplace's error grows with γ, and so does the margin."""
        return not self.log_evidence <= best.log_evidence - 12 - 0.25 * best.gamma.sum()


def fit_evidence(problem: Problem, starts: list[Start], curvature: str, workers: Workers) -> list[EvidenceFit]:
    """Each start run to full precision, best first. Those with an indefinite Hessian are left out."""

    def finish(start: Start) -> EvidenceFit | None:
        try:
            return fit_from(problem, start, workers, FINE, curvature)
        except np.linalg.LinAlgError:
            return None

    workers.progress("Fitting the evidence approximation", None)
    fits = [fit for fit in workers.map(finish, starts) if fit is not None]
    if not fits:
        raise InputError(
            "The exact Hessian is indefinite at every restart, so there is no Gaussian to fit. "
            "Use the default curvature, gauss-newton."
        )
    return ranked(problem, fits)


def refine(problem: Problem, rough: list[EvidenceFit], curvature: str, workers: Workers) -> list[EvidenceFit]:
    """`fit_evidence` for the rough fits that are near the best. The others stay rough, as they cost most to finish."""
    if not problem.network.hidden:
        return rough
    fits: list[EvidenceFit] = []
    waiting = list(rough)
    while waiting and (not fits or waiting[0].rivals(fits[0])):
        near = [fit for fit in waiting if curvature != "gauss-newton" or fit.rivals(waiting[0])]
        waiting = [fit for fit in waiting if fit not in near]
        fits = ranked(problem, fits + fit_evidence(problem, [fit.start for fit in near], curvature, workers))
    return fits + waiting


def functions_of(problem: Problem, fits: list[EvidenceFit]) -> Functions:
    return problem.functions(np.array([fit.start.w for fit in fits]), np.array([fit.start.h for fit in fits]))


def different_optima(problem: Problem, fits: list[EvidenceFit]) -> list[EvidenceFit]:
    return [fits[i] for i in functions_of(problem, fits).distinct(within=0.5)]


def fit_gaps(problem: Problem, fits: list[EvidenceFit]) -> Floats:
    """The RMS distance of each restart's function from the best one's, in noise sds."""
    functions = functions_of(problem, fits)
    return np.sqrt(functions[0].separation(functions.values) / problem.y.size)


def ranked(problem: Problem, fits: list[EvidenceFit]) -> list[EvidenceFit]:
    return sorted(fits, key=lambda fit: (_ran_away(problem, fit), -fit.log_evidence))


@singledispatch
def fit_from(
    problem: Problem,
    start: Start,
    workers: Workers,
    schedule: Schedule = ROUGH,
    curvature: str = "gauss-newton",
) -> EvidenceFit:
    rule = partial(_reestimate, curvature=curvature)
    return _describe(settle(Expansion(problem, start.w), start.h, rule, schedule, workers.check), curvature)


def effective_counts(at: Expansion, h: Floats, root: Floats, curvature: str) -> Floats:
    """γ = N − α tr M⁻¹ for each α, then m − γ for each β, where γ is that target's share, tr(M⁻¹ ∂M/∂ log β)."""
    alpha, beta = at.split(h)
    gamma = (1 - alpha * (root**2).sum(0)) @ at.problem.network.membership
    if len(beta) == at.f.shape[1] == 1:
        used = gamma.sum(keepdims=True)
    else:
        used = (root.T @ root * at.noise_curvatures(h, curvature)).sum((1, 2))
    return np.maximum(np.concatenate([gamma, len(at.problem.y) - used]), _NO_WEIGHTS)


def _reestimate(at: Expansion, h: Floats, curvature: str) -> Floats:
    """α ← (γ + 2a)/(W + 2b) and β ← (m − γ + 2a′)/(χ² + 2b′).

    A negative a could make that negative, so it goes below the line as −2a/h, which has the same fixed points.
    """
    counts = effective_counts(at, h, covariance_root(at.cholesky(h, curvature)), curvature)
    shape, rate = np.array([(prior.shape, prior.rate) for prior in at.problem.priors]).T
    proposal = (counts + 2 * shape.clip(min=0)) / np.maximum(at.squares(h) + 2 * (rate - shape.clip(max=0) / h), 1e-200)
    # Where the data say nothing and the hyperprior has no peak, that is 0/0.
    return np.where((counts <= _NO_WEIGHTS) & (shape == 0), h, proposal)


def _describe(optimum: Optimum, curvature: str) -> EvidenceFit:
    at, h, problem = optimum.at, optimum.h, optimum.at.problem
    factor = at.cholesky(h, curvature)
    root = covariance_root(factor)
    counts, sums = effective_counts(at, h, root, curvature), at.squares(h)

    # Near h′ the evidence varies as h^(count/2) e^(−h squares/2): that is what the updates maximise. Its
    # integral under the hyperprior is a Gaussian of variance 2/count in log h, and also respects any bounds.
    integrated = [
        prior.log_marginal(count, max(squares, 1e-200))
        for prior, count, squares in zip(problem.priors, counts, sums, strict=True)
    ]
    return EvidenceFit(
        at.gaussian(root, h),
        counts=counts,
        converged=optimum.converged,
        best_fit=at.log_likelihood(h),
        occam=Laplace(at.w, at.log_prior(h), factor).log_integral,
        hyperparameters=float((integrated - log_normal(counts, sums, h)).sum()),
        symmetry=log_copies(problem.network, at.w, at.split(h)[0]),
    )


def _ran_away(problem: Problem, fit: EvidenceFit) -> bool:
    """Whether a flat hyperprior pulled α to its end. That peak is the cut-off's, so any other comes first."""
    flat = problem.alpha.shape > 0 and problem.alpha.rate == 0
    return flat and bool((fit.gaussian.alpha >= min(problem.alpha.upper, LARGEST_PRECISION)).all())
