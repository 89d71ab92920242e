"""The records of the search, the draws and the true log evidence."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import numpy as np

from hyperprior.inference.approximations.evidence import EvidenceFit, different_optima, fit_gaps
from hyperprior.inference.approximations.exact import Implied, check_closed_form
from hyperprior.inference.diagnosis.bounds import bounds_pressed_by_draws
from hyperprior.inference.diagnosis.surface import true_surface
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.monte_carlo import Estimate, posterior_mean
from hyperprior.inference.record import optional, record
from hyperprior.inference.sampling.log_evidence import LogEvidence
from hyperprior.inference.sampling.modes import masses
from hyperprior.inference.sampling.reference import Reference
from hyperprior.inference.sampling.search.rounds import WORTH_WIDENING, Search
from hyperprior.models.data import Data
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_LEADING_FITS = 6
_NO_NOISE = 1e5  # A β that leaves 0.3% of the sd of standardised targets to noise.


def named(names: Iterable[str], values: Floats) -> dict[str, float]:
    return dict(zip(names, values.tolist(), strict=True))


@record
class Precisions:
    alpha: dict[str, float] | None = optional()
    beta: dict[str, float] | None = optional()
    noise_sd: dict[str, float] | None = optional()

    def at(self, gaussian: Gaussian, problem: Problem, data: Data) -> Self:
        alpha, beta = named(gaussian.network.group_names, gaussian.alpha), named(problem.noisy_targets, gaussian.beta)
        noise_sd = named(problem.noisy_targets, data.y_scale.spread * problem.noise_level(gaussian.w, gaussian.beta))
        return replace(self, alpha=alpha, beta=beta, noise_sd=noise_sd)


@record
class FitRecord(Precisions):
    gamma: float
    laplace: float | None = optional()
    mass: Estimate | None = optional()
    fit_gap: float | None = optional()
    w: Floats | None = optional()

    @classmethod
    def of(cls, fit: EvidenceFit, problem: Problem, data: Data) -> Self:
        return cls(gamma=fit.gamma.sum(), laplace=fit.log_evidence + data.log_jacobian).at(fit.gaussian, problem, data)


@record
class SearchRecord:
    searches: int
    found_best: int
    settled: bool
    rugged: bool
    wider_gain: float | None
    wider_helps: bool
    fits: list[FitRecord]

    @classmethod
    def of(cls, search: Search, problem: Problem, data: Data) -> Self:
        leading = different_optima(problem, search.fits)[:_LEADING_FITS]
        return cls(
            searches=len(search.ends),
            found_best=search.finds,
            settled=search.settled,
            rugged=search.rugged,
            wider_gain=search.wider_gain,
            wider_helps=(search.wider_gain or 0) > WORTH_WIDENING,
            fits=[
                replace(FitRecord.of(fit, problem, data), fit_gap=gap, w=fit.gaussian.w if search.rugged else None)
                for fit, gap in zip(leading, fit_gaps(problem, leading), strict=True)
            ],
        )


@record
class TrueEvidence:
    value: float
    se: float
    certified: bool
    reasons: list[str]
    seconds: float | None = optional()
    lower_bound: float | None = optional()
    degrees_of_freedom: int | None = optional()
    doubts: tuple[str, ...] | None = optional()

    @classmethod
    def of(cls, evidence: LogEvidence, log_jacobian: float, seconds: float) -> Self:
        return cls(
            value=evidence.value + log_jacobian,
            se=evidence.se,
            certified=evidence.certified,
            reasons=evidence.reasons,
            seconds=seconds,
            lower_bound=evidence.lower_bound + log_jacobian,
            degrees_of_freedom=evidence.degrees,
            doubts=evidence.doubts,
        )

    @property
    def estimate(self) -> LogEvidence:
        assert self.lower_bound is not None and self.degrees_of_freedom and self.doubts is not None
        floor = float(np.nan_to_num(self.lower_bound, nan=-np.inf, neginf=-np.inf))
        return LogEvidence(self.value, self.se, self.degrees_of_freedom, floor, self.doubts)


@record
class Marginal:
    mean: float
    se: float
    sd: float


@record
class ReferenceRecord:
    certified: bool
    reasons: list[str]
    seconds: float
    chains: int
    draws: int
    draws_spent: int
    sampler: str
    complete: bool | None = optional()
    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    diverging: int | None = optional()
    log_alpha: dict[str, Marginal]
    log_beta: dict[str, Marginal]
    noise_sd: dict[str, Marginal]
    modes: list[FitRecord]  # In the order of the labels in `sample_stats.mode`.
    evidence_peak: dict[str, float] | None
    at_bounds: dict[str, str]
    closed_form_check: list[Implied]
    log_evidence: TrueEvidence | None = optional()
    true_peak: dict[str, float] | None = optional()

    @classmethod
    def of(cls, reference: Reference, data: Data, seconds: float) -> Self:
        kept, draws, convergence = reference.kept, reference.kept.draws, reference.kept.convergence
        weighed = zip(kept.modes, masses(draws.statistics["mode"], len(kept.modes)), strict=True)
        return cls(
            certified=convergence.certified,
            reasons=convergence.reasons + ([] if convergence.certified else _interpolation(reference)),
            seconds=seconds,
            chains=draws.w.shape[0],
            draws=draws.w.shape[1],
            draws_spent=kept.draws_spent,
            sampler="nutpie" if reference.task.other_chains else kept.look.sampler.value,
            complete=kept.ensemble.complete,
            r_hat=convergence.r_hat,
            ess_bulk=convergence.ess_bulk,
            ess_tail=convergence.ess_tail,
            divergences=convergence.divergences,
            diverging=draws.statistics["diverging"].sum(),
            log_alpha=marginals(draws.problem.network.group_names, np.log(draws.alpha)),
            log_beta=marginals(draws.problem.noisy_targets, np.log(draws.beta)),
            noise_sd=marginals(
                draws.problem.noisy_targets, data.y_scale.spread * draws.problem.noise_level(draws.w, draws.beta)
            ),
            modes=[replace(FitRecord.of(fit, draws.problem, data), mass=mass) for fit, mass in weighed],
            evidence_peak=_evidence_peak(draws),
            at_bounds=bounds_pressed_by_draws(draws),
            closed_form_check=check_closed_form(draws),
        )


def _interpolation(reference: Reference) -> list[str]:
    """The commonest cause of chains that cannot mix, if it applies."""
    problem = reference.task.problem
    beta = max(
        reference.kept.draws.beta.max(initial=0), *(fit.gaussian.beta.max(initial=0) for fit in reference.task.fits)
    )
    if problem.network.n_weights < problem.y.size or beta < _NO_NOISE:
        return []
    return [
        "With more weights than rows the net can fit every row, so the noise is free to all but vanish, where chains "
        "cannot move. Say how small it can really be: --beta uniformsd:0.01,10 allows down to 1% of the target's sd."
    ]


def _evidence_peak(draws: Draws) -> dict[str, float] | None:
    surface, names = true_surface(draws), draws.problem.precision_names
    return named([f"log {names[j]}" for j in surface.pair], np.array(surface.peak)) if surface else None


def marginals(names: Iterable[str], values: Floats) -> dict[str, Marginal]:
    columns = zip(names, np.moveaxis(values, -1, 0), strict=True)
    return {name: Marginal(mean=each.mean(), se=posterior_mean(each).se, sd=each.std()) for name, each in columns}
