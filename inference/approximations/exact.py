"""The modes of Wolpert's closed form, the Gaussian at the best interior one, and the mass near each."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from hyperprior.inference.approximations.curvature import Expansion, covariance_root
from hyperprior.inference.approximations.evidence import EvidenceFit, effective_counts
from hyperprior.inference.approximations.optimise import FINE, ROUGH, Optimum, Start, settle
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.monte_carlo import BATCHES, Estimate, posterior_mean
from hyperprior.inference.workers import Workers
from hyperprior.models.closed_form import log_posterior
from hyperprior.models.functions import same_function_within
from hyperprior.models.hyperpriors import LARGEST_PRECISION
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class LocalMaximum:
    """A local maximum of p(w | D), of one of three kinds.

    "zero" is the spike at w ≈ 0, and "interpolation" the one at χ² ≈ 0: there a precision is held only by the
    end of its hyperprior. Any other mode is "interior".
    """

    kind: str
    optimum: Optimum
    log_density: float  # Infinite where an improper hyperprior diverges.


@dataclass(frozen=True, eq=False)
class ExactFit:
    modes: dict[str, LocalMaximum]  # The best of each kind that was found.
    gaussian: Gaussian | None
    curvature: str | None

    @property
    def global_map(self) -> str:
        return max(self.modes.values(), key=lambda mode: mode.log_density).kind


def fit_exact(problem: Problem, fits: list[EvidenceFit], curvature: str, workers: Workers) -> ExactFit:
    """Climb the closed form from each evidence fit and from both spikes."""
    workers.progress("Finding the modes of the closed form", None)
    best, groups = fits[0].gaussian, problem.n_groups
    ceiling = problem.conjugacy.conditional_means(np.zeros(len(problem.priors)))
    starts = [fit.start for fit in fits]
    origin = Expansion(problem, 0 * best.w)
    starts.append(Start(origin.w, _conditional_means(origin, best.h)))
    if problem.network.n_weights >= problem.y.size and not problem.beta.fixed:
        starts.append(Start(best.w, np.concatenate([best.alpha, np.minimum(ceiling[groups:], 1e8 * best.beta)])))

    found = workers.map(lambda start: _classify(ascend(problem, start, workers), ceiling, best.beta), starts)
    modes = {mode.kind: mode for mode in sorted(found, key=lambda mode: mode.log_density)}
    interior = modes.get("interior")
    if interior is not None and interior.log_density < np.inf:
        # At a true maximum the Hessian is definite even where its Gauss-Newton part is not.
        for choice in dict.fromkeys([curvature, "hessian"]):
            try:
                return ExactFit(modes, _gaussian_at(interior.optimum, choice), choice)
            except np.linalg.LinAlgError:
                continue
    return ExactFit(modes, None, None)


def ascend(problem: Problem, start: Start, workers: Workers) -> Optimum:
    """Setting h to E[h | w] and then improving w at that h is an EM algorithm, so it never goes downhill."""
    rough = settle(Expansion(problem, start.w), start.h, _conditional_means, ROUGH, workers.check)
    diverged = (rough.h >= LARGEST_PRECISION).any()
    return rough if diverged else settle(rough.at, rough.h, _conditional_means, FINE, workers.check)


def _conditional_means(at: Expansion, h: Floats) -> Floats:
    return np.minimum(at.problem.conjugacy.conditional_means(at.squares(h)), LARGEST_PRECISION)


def _classify(optimum: Optimum, ceiling: Floats, evidence_beta: Floats) -> LocalMaximum:
    """`ceiling` is E[h | W = 0, χ² = 0], the most that the hyperpriors allow."""
    at, h, problem = optimum.at, optimum.h, optimum.at.problem
    groups = problem.n_groups
    held = h >= 0.5 * np.minimum(ceiling, LARGEST_PRECISION)
    vanished = at.squares(h)[groups:] < 1e-24 * (problem.y**2).sum(0)  # Residuals stop at rounding error.
    held[groups:] |= vanished
    unbounded = held & (ceiling == np.inf)
    log_density = np.inf if unbounded.any() else float(log_posterior(problem, at.w))
    shrunk = (at.f**2).sum(1).mean() <= 0.25 * (problem.likelihood.bulk(problem.y) ** 2).sum(1).mean()
    if unbounded[:groups].any() or (held[:groups].all() and shrunk and not problem.alpha.fixed):
        return LocalMaximum("zero", optimum, log_density)
    if unbounded.any() or (held[groups:] & (h[groups:] > 100 * evidence_beta)).any():
        return LocalMaximum("interpolation", optimum, log_density)
    return LocalMaximum("interior", optimum, log_density)


def _gaussian_at(optimum: Optimum, curvature: str) -> Gaussian:
    """The closed form's curvature is M − Σ Var(h | w) ggᵀ, with g the gradient of W/2 or χ²/2 for that h."""
    at, h, problem = optimum.at, optimum.h, optimum.at.problem
    root = covariance_root(at.cholesky(h, curvature))
    whitened = root @ at.slopes(h) * np.sqrt(problem.conjugacy.conditional_variances(at.squares(h)))
    correction = np.linalg.cholesky(np.eye(len(at.w)) - whitened @ whitened.T)
    return at.gaussian(covariance_root(correction) @ root, h)


def mass_near(mode: LocalMaximum, draws: Draws) -> Estimate:
    """The share of draws that fit the same function as a mode, to within its own Gaussian's reach.

    Unlike a distance between weights, that is the same for every relabelled copy.
    """
    at, h, problem = mode.optimum.at, mode.optimum.h, draws.problem
    root = covariance_root(at.cholesky(h, "gauss-newton"))
    gamma = effective_counts(at, h, root, "gauss-newton")[: problem.n_groups].sum()
    distances = problem.separations(draws.w, draws.precisions, problem.functions(at.w, h))
    return posterior_mean((distances < same_function_within(gamma)).astype(float))


@dataclass(frozen=True)
class Implied:
    """The posterior mean of one log precision: as sampled, and as the closed form implies it from w alone."""

    name: str
    sampled: Estimate
    implied: Estimate
    z: float
    agrees: bool


def check_closed_form(draws: Draws) -> list[Implied]:
    """Compare E[log h] over the draws with E[E[log h | w]].

    The reference samples h itself and never uses the closed form, so this is not circular.
    """
    problem, checks = draws.problem, []
    limit = float(stdtrit(BATCHES - 1, 1 - 0.0005 / len(problem.priors)))  # One false alarm in 1,000 runs.
    log_means = problem.conjugacy.conditional_log_means(draws.squares)
    for j in problem.free:
        sampled, implied = np.log(draws.precisions[..., j]), log_means[..., j]
        gap = posterior_mean(sampled - implied)
        z = gap.value / gap.se if gap.se else 0.0
        checks.append(
            Implied(
                problem.precision_names[j],
                posterior_mean(sampled),
                posterior_mean(implied),
                z,
                abs(z) < limit,
            )
        )
    return checks
