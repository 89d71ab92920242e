"""Predicting rows that a model has not seen: leave-one-out, and α chosen by cross-validation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.approximations.optimise import ROUGH, settle
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.posterior.statistics import MAX_PARETO_K, arviz, smooth
from hyperprior.inference.sampling.chains import short_run
from hyperprior.inference.sampling.convergence import ROUGH_RHAT, assess
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_MOST_REFITS = 8
_FOLDS = 5
_FACTORS = 10.0 ** np.arange(-3, 3.1, 0.5)


@dataclass(frozen=True)
class LeaveOneOut:
    pointwise: Floats  # log P(row | the other rows), in the model's units.
    worst_k: float
    refitted: int  # Rows whose Pareto k was bad.
    refits: int  # If fewer than that, those rows were left out in folds.
    unmixed: int  # Refits whose chains did not mix, so that their rows' terms are in doubt.


def leave_one_out(draws: Draws, stiffness: Floats, probes: Probes, workers: Workers) -> LeaveOneOut:
    """PSIS-LOO over whole rows. Where its Pareto k is bad, the model is sampled again without the row."""
    problem, stride = draws.problem, max(1, draws.w.shape[0] * draws.w.shape[1] // 4000)
    log_likelihood = problem.pointwise_log_likelihood(draws.w[:, ::stride], draws.beta[:, ::stride]).sum(-1)
    pointwise, k = _smoothed_rows(log_likelihood)
    bad = np.flatnonzero(k > min(1 - 1 / np.log10(log_likelihood[..., 0].size), MAX_PARETO_K))
    folds = [bad[i::_MOST_REFITS] for i in range(min(len(bad), _MOST_REFITS))]
    unmixed = 0
    for index, fold in enumerate(folds):
        kept = np.setdiff1d(np.arange(len(k)), fold)
        refit = short_run(problem.on_rows(kept), draws, stiffness, f"Leaving rows out, {index + 1}", workers)
        unmixed += assess(refit, probes).r_hat >= ROUGH_RHAT
        logs = problem.on_rows(fold).pointwise_log_likelihood(refit.w, refit.beta).sum(-1)
        if len(fold) == 1:
            # E_without[√L]/E_with[1/√L] meets halfway, where the plain mean of L would miss an outlier's tail.
            pointwise[fold] = _log_mean_exp(logs / 2) - _log_mean_exp(-log_likelihood[..., fold] / 2)
        else:
            pointwise[fold] = _log_mean_exp(logs)
    return LeaveOneOut(pointwise, float(k.max()), len(bad), len(folds), unmixed)


def _smoothed_rows(log_likelihood: Floats) -> tuple[Floats, Floats]:
    """Each row's PSIS estimate and Pareto k, from (chain, draw, row). A tail too light to fit gets a k of 0."""
    total, found = log_likelihood.sum(-1), []
    efficiency = float(arviz().ess(total, method="mean")) / total.size
    for row in np.moveaxis(log_likelihood, -1, 0):
        smoothed = smooth(-row, efficiency)
        found.append((logsumexp(smoothed.log_weights + row), smoothed.pareto_k))
    pointwise, k = np.array(found).T
    return pointwise, np.where(k == -np.inf, 0.0, k)


def _log_mean_exp(logs: Floats) -> Floats:
    return logsumexp(logs, axis=(0, 1)) - np.log(logs[..., 0].size)


@dataclass(frozen=True)
class AlphaCurve:
    """Held-out error of the most probable weights as α moves from α′, with β held at β′."""

    factors: Floats  # α/α′. Every α is scaled alike.
    error: Floats  # Twice the mean misfit. Under Gaussian noise that is β′ (y − f)², and 1 is the noise level.
    se: Floats
    best_factor: float


def cross_validate_alpha(
    problem: Problem, gaussian: Gaussian, workers: Workers, factors: Floats = _FACTORS, weights: Floats | None = None
) -> AlphaCurve:
    """`weights` multiply each target's squared errors, in place of β′."""
    rows, weights = len(problem.y), gaussian.beta if weights is None else weights
    order, errors = workers.rng("folds").permutation(rows), np.empty((len(factors), rows))
    for fold in np.array_split(order, min(_FOLDS, rows)):
        training = problem.on_rows(np.setdiff1d(order, fold))
        errors[:, fold] = errors_along_alpha(training, problem.on_rows(fold), gaussian, factors, weights, workers)
    error = errors.mean(1)
    return AlphaCurve(factors, error, errors.std(1, ddof=1) / np.sqrt(rows), float(factors[error.argmin()]))


def errors_along_alpha(
    training: Problem, held_out: Problem, gaussian: Gaussian, factors: Floats, weights: Floats, workers: Workers
) -> Floats:
    """The weighted squared error of each held-out row, for α = factor × α′: (factor, row). The middle factor is 1."""
    middle, errors = len(factors) // 2, np.empty((len(factors), len(held_out.y)))
    # Each fit starts from its neighbour's, outwards from α′, so that it stays in one basin.
    for indices in (range(middle, len(factors)), range(middle - 1, -1, -1)):
        w = gaussian.w
        for i in indices:
            h = np.concatenate([factors[i] * gaussian.alpha, gaussian.beta])
            w = settle(Expansion(training.at(h), w), h, lambda at, h: h, ROUGH, workers.check).at.w
            f = training.network.predict(w, held_out.x)
            errors[i] = 2 * held_out.likelihood.misfit(f, held_out.y, held_out.precision(weights)).mean(1)
    return errors
