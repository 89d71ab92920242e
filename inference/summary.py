"""Results as the plain values of `summary.json`. Evidences and noise levels go into the user's units here."""

import math
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from hyperprior.inference.approximations.evidence import EvidenceFit, fit_gaps
from hyperprior.inference.approximations.exact import ExactFit, check_closed_form, mass_near
from hyperprior.inference.diagnosis.bounds import bounds_pressed_by_draws, bounds_pressed_by_fit
from hyperprior.inference.diagnosis.error_budget import ErrorBudget
from hyperprior.inference.diagnosis.signs import outlook, signs
from hyperprior.inference.diagnosis.surface import true_surface
from hyperprior.inference.diagnosis.verdicts import Judge
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.monte_carlo import posterior_mean
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.sampling.attempt import Attempt
from hyperprior.inference.sampling.log_evidence import LogEvidence
from hyperprior.inference.sampling.modes import masses
from hyperprior.inference.sampling.reference import Reference
from hyperprior.inference.sampling.search.rounds import WORTH_WIDENING, Search, different_optima
from hyperprior.models.data import Data
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_LEADING_FITS = 6
_NO_NOISE = 1e5  # A β that leaves 0.3% of the sd of standardised targets to noise.


def plain(value: Any) -> Any:
    """Only what strict JSON holds. A number that is not finite becomes None."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def of_reference(reference: Reference, data: Data, seconds: float) -> dict[str, Any]:
    kept = reference.kept
    draws, convergence = kept.draws, kept.convergence
    groups = draws.problem.network.group_names
    return {
        "certified": convergence.certified,
        "reasons": convergence.reasons + ([] if convergence.certified else _interpolation(reference)),
        "seconds": seconds,
        "chains": draws.w.shape[0],
        "draws": draws.w.shape[1],
        "draws_spent": kept.draws_spent,
        "sampler": kept.look.sampler.value,
        "complete": kept.ensemble.complete,
        "r_hat": convergence.r_hat,
        "ess_bulk": convergence.ess_bulk,
        "ess_tail": convergence.ess_tail,
        "divergences": convergence.divergences,
        "diverging": draws.statistics["diverging"].sum(),
        "log_alpha": _marginals(groups, np.log(draws.alpha)),
        "log_beta": _marginals(data.targets, np.log(draws.beta)),
        "noise_sd": _marginals(data.targets, data.y_scale.spread / np.sqrt(draws.beta)),
        "modes": _modes(kept, data),
        "evidence_peak": _evidence_peak(draws),
        "at_bounds": bounds_pressed_by_draws(draws),
        "closed_form_check": check_closed_form(draws),
    }


def of_search(search: Search, problem: Problem, data: Data) -> dict[str, Any]:
    leading = different_optima(problem, search.fits)[:_LEADING_FITS]
    return {
        "searches": len(search.ends),
        "found_best": search.finds,
        "settled": search.settled,
        "rugged": search.rugged,
        "wider_gain": search.wider_gain,
        "wider_helps": (search.wider_gain or 0) > WORTH_WIDENING,
        "fits": [
            {
                "laplace": fit.log_evidence + data.log_jacobian,
                "gamma": fit.gamma.sum(),
                "fit_gap": gap,
                **({"w": fit.gaussian.w} if search.rugged else {}),
                **_precisions(fit.gaussian, data),
            }
            for fit, gap in zip(leading, fit_gaps(problem, leading), strict=True)
        ],
    }


def of_log_evidence(evidence: LogEvidence, data: Data, seconds: float) -> dict[str, Any]:
    return {
        "value": evidence.value + data.log_jacobian,
        "se": evidence.se,
        "lower_bound": evidence.lower_bound + data.log_jacobian,
        "degrees_of_freedom": evidence.degrees,
        "doubts": evidence.doubts,
        "certified": evidence.certified,
        "reasons": evidence.reasons,
        "seconds": seconds,
    }


def of_evidence(problem: Problem, data: Data, fits: list[EvidenceFit], curvature: str) -> dict[str, Any]:
    best = fits[0]
    summary = {
        **_precisions(best.gaussian, data),
        "gamma": best.gamma.sum(),
        "gamma_by_group": _named(problem.network.group_names, best.gamma),
        "curvature": curvature,
        "converged": best.converged,
        "at_bounds": bounds_pressed_by_fit(problem, best.gaussian),
        "restarts": _restarts(problem, fits),
    }
    if problem.network.hidden:
        summary["signs"] = signs(problem, fits)
        # The map was drawn with one α, nothing fixed, the default curvature, and enough restarts to disagree.
        if (
            problem.n_groups == 1
            and len(problem.free) == len(problem.priors)
            and curvature == "gauss-newton"
            and len(fits) > 3
        ):
            summary["outlook"] = outlook(summary["signs"])
    if not problem.proper:
        reason = "An improper hyperprior has no normalising constant, so the model has no evidence."
        return summary | {"log_evidence": None, "no_log_evidence": reason}
    return summary | {
        "log_evidence": {
            "value": best.log_evidence + data.log_jacobian,
            "one_mode": best.one_mode + data.log_jacobian,
            "symmetry": best.symmetry,
            "best_fit": best.best_fit + data.log_jacobian,
            "occam": best.occam,
            "hyperparameters": best.hyperparameters,
        }
    }


def of_exact(fit: ExactFit, data: Data, draws: Draws | None) -> dict[str, Any]:
    modes = {}
    for kind, mode in fit.modes.items():
        modes[kind] = {
            "log_density": mode.log_density + data.log_jacobian,
            "W": mode.optimum.at.w @ mode.optimum.at.w,
            "converged": mode.optimum.converged,
            **({"mass": mass_near(mode, draws)} if draws else {}),
        }
    summary = {"global_map": fit.global_map, "interior_mode": fit.gaussian is not None, "modes": modes}
    if fit.gaussian is None:
        reason = (
            "The closed form has no interior mode here: from every start its density climbs to a spike, where "
            "the weights or the residuals vanish. There is no Gaussian to predict with."
        )
        return summary | {"refusal": reason}
    return summary | _precisions(fit.gaussian, data) | {"curvature": fit.curvature}


def add_verdicts(entry: dict[str, Any], judge: Judge, method: Approximation | None, reference: dict[str, Any]) -> None:
    entry["verdicts"], entry["measures"] = judge.verdicts(method)
    if entry.get("log_evidence") and (truth := reference.get("log_evidence")):
        bound = -np.inf if truth["lower_bound"] is None else truth["lower_bound"]
        known = LogEvidence(truth["value"], truth["se"], truth["degrees_of_freedom"], bound, tuple(truth["doubts"]))
        measure = judge.log_evidence(entry["log_evidence"]["value"], known)
        entry["verdicts"]["log_evidence"], entry["measures"]["log_evidence"] = measure.verdict, measure


def add_budget(summary: dict[str, Any], budget: ErrorBudget, problem: Problem) -> None:
    summary["reference"]["true_peak"] = {problem.precision_names[j]: budget.true_peak[j] for j in problem.free}
    for name, steps in budget.steps.items():
        summary["approximations"][name]["budget"] = steps


def _modes(kept: Attempt, data: Data) -> list[dict[str, Any]]:
    """In the order of the labels in `sample_stats.mode`."""
    fits = kept.modes
    return [
        {
            "mass": mass,
            "laplace": fit.log_evidence + data.log_jacobian,
            "gamma": fit.gamma.sum(),
            **_precisions(fit.gaussian, data),
        }
        for fit, mass in zip(fits, masses(kept.draws.statistics["mode"], len(fits)), strict=True)
    ]


def _interpolation(reference: Reference) -> list[str]:
    """The commonest cause of chains that cannot mix, if it applies."""
    problem = reference.task.problem
    beta = max(reference.kept.draws.beta.max(), *(fit.gaussian.beta.max() for fit in reference.task.fits))
    if problem.network.n_weights < problem.y.size or beta < _NO_NOISE:
        return []
    return [
        "With more weights than rows the net can fit every row, so the noise is free to all but vanish, where chains "
        "cannot move. Say how small it can really be: --beta loguniform:0.01,1e4 allows down to 1% of the target's sd."
    ]


def _evidence_peak(draws: Draws) -> dict[str, float] | None:
    if surface := true_surface(draws):
        return {
            f"log {draws.problem.precision_names[j]}": value
            for j, value in zip(surface.pair, surface.peak, strict=True)
        }
    return None


def _precisions(gaussian: Gaussian, data: Data) -> dict[str, Any]:
    return {
        "alpha": _named(gaussian.network.group_names, gaussian.alpha),
        "beta": _named(data.targets, gaussian.beta),
        "noise_sd": _named(data.targets, data.y_scale.spread / np.sqrt(gaussian.beta)),
    }


def _restarts(problem: Problem, fits: list[EvidenceFit]) -> dict[str, Any]:
    """How far each restart falls from the best: in log evidence, in log h, and in fit (RMS, in noise sds)."""
    best = fits[0]
    return {
        "count": len(fits),
        "log_evidence_gap": [best.log_evidence - fit.log_evidence for fit in fits],
        "log_precision_gap": [np.abs(np.log(fit.gaussian.h / best.gaussian.h)).max() for fit in fits],
        "fit_gap": fit_gaps(problem, fits),
    }


def _marginals(names: Iterable[str], values: Floats) -> dict[str, Any]:
    found = {}
    for name, column in zip(names, np.moveaxis(values, -1, 0), strict=True):
        mean = posterior_mean(column)
        found[name] = {"mean": mean.value, "se": mean.se, "sd": column.std()}
    return found


def _named(names: Iterable[str], values: Floats) -> dict[str, float]:
    return dict(zip(names, values.tolist(), strict=True))
