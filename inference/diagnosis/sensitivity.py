"""Would another reasonable hyperprior change the conclusions? The draws are reweighted, not sampled again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from hyperprior.inference.approximations.evidence import fit_evidence
from hyperprior.inference.approximations.exact import fit_exact
from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.diagnosis.verdicts import Judge
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.monte_carlo import Estimate, batch_means, jackknife
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.posterior.statistics import MAX_PARETO_K, smooth
from hyperprior.inference.workers import Workers
from hyperprior.models.closed_form import log_likelihood
from hyperprior.models.defaults import default_hyperpriors
from hyperprior.models.hyperpriors import Gamma, Hyperprior
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_GAMMAS = Gamma(1, 0.1), Gamma(1, 0.01)
_LEAST_SHARE = 0.1  # Of the draws' effective number that reweighting must leave.
_MOST_UNSEEN = 0.02
_JUDGED_PER_CHAIN = 500


@dataclass(frozen=True)
class Sensitivity:
    """The posterior with one hyperprior replaced. If reweighting cannot say what it is, `unknown` says why."""

    precision: str
    hyperprior: str
    pareto_k: float  # −∞ if the largest weights are all but equal, and so have no tail.
    unknown: str | None = None
    log_evidence_change: Estimate | None = None
    shift: Estimate | None = None  # The largest move of a log precision's mean, in posterior sds.
    shifted: str | None = None
    changed: dict[str, str] = field(default_factory=dict)  # Verdicts that turn from agrees to differs, or back.


def alternatives(problem: Problem) -> list[tuple[str, Hyperprior]]:
    """For α and for β: the same hyperprior with its cut-offs 100 times farther out, the default, and a Gamma."""
    found, owns = [], {"alpha": problem.alpha, "beta": problem.beta}
    for (name, own), *common in zip(
        owns.items(), default_hyperpriors(problem.x, problem.y, problem.likelihood), _GAMMAS, strict=True
    ):
        others = dict.fromkeys([own.widened(), *common])
        found += [(name, other) for other in others if other != own and not own.fixed]
    return found


@dataclass(frozen=True)
class Reweighting:
    weights: Floats
    pareto_k: float
    unknown: str | None
    log_evidence_change: Estimate | None = None


def reweight(draws: Draws, other: Problem, log_evidence: float) -> Reweighting:
    """Weights p_other(w, D)/p(w, D), by the closed form. Their mean is the ratio of the evidences."""
    found = reweighting((other.conjugacy.log_marginals(draws.squares) - draws.log_marginals).sum(-1))
    change = found.log_evidence_change
    if change and _log_mass_beyond(draws, other) > log_evidence + change.value + np.log(_MOST_UNSEEN):
        return Reweighting(found.weights, found.pareto_k, "It gives mass to larger α than any draw has.")
    return found


def reweighting(logs: Floats) -> Reweighting:
    """From the log of one joint density over the other, at each draw."""
    weights = np.exp(logs - logs.max())
    k = smooth(logs).pareto_k
    if k > MAX_PARETO_K or weights.mean() ** 2 < _LEAST_SHARE * (weights**2).mean():
        return Reweighting(weights, k, "Its posterior lies where there are too few draws.")
    log_mean, se = jackknife(np.log, batch_means(weights))
    return Reweighting(weights, k, None, Estimate(float(log_mean + logs.max()), float(se)))


def reweighted(draws: Draws, other: Problem, weights: Floats, rng: np.random.Generator) -> Draws:
    """Resample the weights, then draw the precisions whose hyperprior changed given each."""
    kept = draws.resampled(weights, rng, _JUDGED_PER_CHAIN)
    changed = [j for j, prior in enumerate(other.priors) if prior != draws.problem.priors[j]]
    kept.precisions[..., changed] = other.conjugacy.draw(kept.squares, changed, rng)
    return replace(kept, problem=other)


def sensitivity(
    draws: Draws,
    starts: list[Start],
    log_evidence: float,
    verdicts: Mapping[str, Mapping[str, str]],
    probes: Probes,
    tolerances: Mapping[str, float],
    curvature: str,
    workers: Workers,
) -> list[Sensitivity]:
    """Under each alternative, refit both approximations from `starts` and judge them against certified draws."""
    workers.progress("Trying other hyperpriors", None)
    quiet = workers.alone()

    def study(choice: tuple[str, Hyperprior]) -> Sensitivity:
        name, prior = choice
        other = replace(draws.problem, alpha=prior) if name == "alpha" else replace(draws.problem, beta=prior)
        found = reweight(draws, other, log_evidence)
        weights, result = (
            found.weights,
            Sensitivity(name, str(prior), found.pareto_k, found.unknown, found.log_evidence_change),
        )
        if found.unknown:
            return result
        fits = fit_evidence(other, starts, curvature, quiet)
        moved = reweighted(draws, other, weights, workers.rng(f"sensitivity {name} {prior}"))
        judge = Judge(moved, None, probes, quiet, tolerances)
        gaussians = {"evidence": fits[0].gaussian, "exact": fit_exact(other, fits, curvature, quiet).gaussian}
        changed = turned(verdicts, {method: judge.verdicts(gaussian)[0] for method, gaussian in gaussians.items()})
        shift, shifted = _largest_shift(draws, other, weights)
        return replace(result, shift=shift, shifted=shifted, changed=changed)

    return workers.map(study, alternatives(draws.problem))


def turned(before: Mapping[str, Mapping[str, str]], after: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    return {
        f"{method}.{question}": verdict
        for method, verdicts in after.items()
        for question, verdict in verdicts.items()
        if {verdict, before[method].get(question)} == {"agrees", "differs"}
    }


def _log_mass_beyond(draws: Draws, other: Problem) -> float:
    """About log P(D, α above every draw) under `other`: Pareto k cannot warn of mass that no draw is near.

    Such an α holds the weights at 0, so this is its prior probability times the closed-form likelihood of w = 0.
    """
    edge = float(np.quantile(draws.alpha, 0.999, axis=(0, 1)).min())
    return other.alpha.log_mass_above(edge) + float(log_likelihood(other, np.zeros(other.network.n_weights)))


def _largest_shift(draws: Draws, other: Problem, weights: Floats) -> tuple[Estimate, str]:
    problem = draws.problem
    before, after = (p.conjugacy.conditional_log_means(draws.squares)[..., problem.free] for p in (problem, other))
    spread = np.log(draws.precisions[..., problem.free]).std((0, 1))
    return largest_shift(before, after, weights, spread, [problem.precision_names[j] for j in problem.free])


def largest_shift(
    before: Floats, after: Floats, weights: Floats, spread: Floats, names: list[str]
) -> tuple[Estimate, str]:
    """Of the weighted mean of `after` from the mean of `before`, in units of `spread`; and whose it is."""
    each = np.broadcast_to(weights[..., None], after.shape)
    means = np.stack([batch_means(values) for values in (each * after, each, before)], axis=1)
    shift, se = jackknife(lambda m: (m[0] / m[1] - m[2]) / spread, means)
    shift, se = shift.round(8) + 0.0, se.round(8)  # Below this is the rounding of `conditional_log_means`.
    worst = np.abs(shift).argmax()
    return Estimate(float(shift[worst]), float(se[worst])), names[worst]
