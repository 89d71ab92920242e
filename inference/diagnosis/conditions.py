"""Wolpert's conditions for the evidence approximation, as numbers. They explain a verdict, and never decide one.

They concern the posterior of the weights, so they rise whenever many weights are undetermined (γ ≪ N), even if no
prediction changes. Throughout, p = p(w | D), q = p(w | h′, D) and r = q/p.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, xlogy

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.monte_carlo import (
    BATCHES,
    Estimate,
    batch_means,
    batches,
    jackknife,
    posterior_mean,
)
from hyperprior.inference.posterior.statistics import arviz
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

LEAST_ESS = 100
BOX_WIDTHS = (1.0, 1.5, 2.0, 3.0)  # Half-widths tried, in posterior sds.
_POINTS_A_BATCH = 16


def density_ratio(draws: Draws, h: Floats) -> Floats:
    """r = k/E[k] at each draw, where k(w) = p(h | w): exactly p(w | h, D)/p(w | D). The shape is (chain, draw)."""
    free = draws.problem.free
    log_k = (-0.5 * h * draws.squares - draws.log_marginals)[..., free].sum(-1)
    return softmax(log_k) * log_k.size


def effective_draws(ratio: Floats) -> float:
    """How many independent draws of q the reweighted draws are worth: the ESS of r, over mean r²."""
    independent = ratio.size if np.ptp(ratio) == 0 else min(float(arviz().ess(ratio, method="mean")), ratio.size)
    return independent / float((ratio**2).mean())


@dataclass(frozen=True)
class Distance:
    """Between p and q. If not `resolved`, too few draws carry q, and the true distances are likely larger."""

    total_variation: Estimate
    kl: Estimate
    ess_fraction: float
    resolved: bool


def distance(draws: Draws, h: Floats) -> Distance:
    """What fixing h costs in weight space: TV = ½ mean|r − 1| and KL(q ‖ p) = mean(r log r)."""
    return distance_of(density_ratio(draws, h))


def distance_of(r: Floats) -> Distance:
    def measures(means: Floats) -> Floats:
        total = max(means[1], 1e-300)  # Leaving out a batch changes the normalisation of r too.
        return np.array([means[0] / total - means[2], means[3] / total - np.log(total)])

    above = np.stack([batch_means(values) for values in (r * (r > 1), r, (r > 1).astype(float), xlogy(r, r))], axis=1)
    (tv, kl), (tv_se, kl_se) = jackknife(measures, above)
    return Distance(
        Estimate(float(np.clip(tv, 0, 1)), float(tv_se)),
        Estimate(max(float(kl), 0.0), float(kl_se)),
        float(1 / (r**2).mean()),
        effective_draws(r) >= LEAST_ESS,
    )


@dataclass(frozen=True)
class Bound:
    """Theorem 2 for a box B around log h′: TV(p, q) ≤ ε + (1 − ε) τ."""

    half_width: float  # In posterior sds of each log precision.
    tau: Estimate  # Condition (ii): the mean over h in B of TV(p(w | h, D), q).
    epsilon: Estimate  # Condition (iii): the mean over w of P(h outside B | w).
    bound: Estimate


def theorem_2(draws: Draws, h: Floats, half_width: float | None = None) -> Bound:
    """The bound for one box, or by default the tightest of a few."""
    if half_width is None:
        return min((theorem_2(draws, h, width) for width in BOX_WIDTHS), key=lambda found: found.bound.value)
    problem, log_h = draws.problem, np.log(draws.precisions)
    reach = half_width * log_h.std((0, 1))
    inside = np.ones(log_h.shape[:2])
    for j in problem.free:
        ends = h[j] * np.exp([-reach[j], reach[j]])
        inside *= problem.priors[j].conditional_mass(*ends, problem.counts[j], draws.squares[..., j])
    epsilon = posterior_mean(1 - inside)

    r, gaps = density_ratio(draws, h), []
    for batch in batches(log_h):
        chosen = batch[(np.abs(batch - np.log(h)) <= reach)[:, problem.free].all(1)]
        chosen = chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), _POINTS_A_BATCH)).astype(int)]
        gaps += [0.5 * np.abs(density_ratio(draws, np.exp(point)) - r).mean() for point in chosen]
    return bound_of(half_width, epsilon, gaps)


def bound_of(half_width: float, epsilon: Estimate, gaps: Sequence[float]) -> Bound:
    """`gaps` are the total variations from q at posterior draws of h inside the box."""
    tau = Estimate(1.0, 0.0)  # With next to no draws in the box, only this is safe.
    if len(gaps) >= BATCHES:
        tau = Estimate(float(np.mean(gaps)), float(np.std(gaps, ddof=1) / np.sqrt(len(gaps))))
    error = float(np.hypot((1 - tau.value) * epsilon.se, (1 - epsilon.value) * tau.se))
    return Bound(half_width, tau, epsilon, Estimate(epsilon.value + (1 - epsilon.value) * tau.value, error))


@dataclass(frozen=True)
class Peak:
    """One precision against the evidence peak. Offsets and z-scores are in posterior sds of its log."""

    name: str
    sd: float  # Condition (i): how sharp the peak is.
    offset: float  # Of h′ from the posterior mean.
    z_at_map: float  # Theorems 3 and 4: N/W or m/χ² at w_MP, from h′.
    z_over_draws: Estimate  # The same, as an RMS over the draws.
    chosen: float  # h′
    recovered: float  # E[h | w] for one plausible w, as the paper suggests in place of the evidence procedure.


def peaks(draws: Draws, gaussian: Gaussian) -> list[Peak]:
    problem, log_h = draws.problem, np.log(draws.precisions)
    sd = np.maximum(log_h.std((0, 1)), 1e-300)

    def z(squares: Floats) -> Floats:
        return np.log(problem.counts / np.maximum(squares, 1e-200) / gaussian.h)[..., problem.free] / sd[problem.free]

    at_map, recovered = (
        z(problem.squares(gaussian.w, gaussian.h)),
        problem.conjugacy.conditional_means(draws.squares[0, -1]),
    )
    rms, error = jackknife(np.sqrt, batch_means(z(draws.squares) ** 2))
    offset = (np.log(gaussian.h) - log_h.mean((0, 1))) / sd
    return [
        Peak(
            problem.precision_names[j],
            sd[j],
            offset[j],
            at_map[i],
            Estimate(rms[i], error[i]),
            gaussian.h[j],
            recovered[j],
        )
        for i, j in enumerate(problem.free)
    ]


def stationarity_ratio(problem: Problem, gaussian: Gaussian) -> Floats:
    """(α/β) over (N + 2)χ²/((m + 2)W), for each α and β: (group, target).

    It is 1 if and only if w_MP is a stationary point of the flat-prior closed form too. Classes have no β, and
    it is αW/(N + 2).
    """
    each = gaussian.h * problem.squares(gaussian.w, gaussian.h) / (problem.counts + 2)
    return each[: problem.n_groups, None] / (
        np.maximum(each[problem.n_groups :], 1e-300) if problem.noisy_targets else 1.0
    )


def hessian_sign_test(problem: Problem, gaussian: Gaussian) -> float:
    """c wᵀM⁻¹w, with c = 2α²[1/(N + 2) + 1/(m + 2)]. Above 1, the two Hessians differ in an eigenvalue's sign.

    With more precisions, this is the top eigenvalue of M⁻¹ Σ 2h²ggᵀ/(count + 2), g being the gradient of W/2 or χ²/2.
    """
    slopes = Expansion(problem, gaussian.w).slopes(gaussian.h) * gaussian.h * np.sqrt(2 / (problem.counts + 2))
    return float(np.linalg.norm(gaussian.root @ slopes[:, problem.free], 2) ** 2) if len(problem.free) else 0.0


@dataclass(frozen=True)
class Conditions:
    distance: Distance
    theorem_2: Bound
    peaks: list[Peak]
    stationarity_ratio: float  # The one farthest from 1.
    hessian_sign_test: float


def conditions(draws: Draws, gaussian: Gaussian) -> Conditions:
    ratios = np.maximum(stationarity_ratio(draws.problem, gaussian), 1e-300)
    return Conditions(
        distance(draws, gaussian.h),
        theorem_2(draws, gaussian.h),
        peaks(draws, gaussian),
        float(ratios.flat[np.abs(np.log(ratios)).argmax()]),
        hessian_sign_test(draws.problem, gaussian),
    )
