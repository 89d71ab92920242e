"""All that a comparison needs to know of one model. Everything is in the user's units."""

from dataclasses import replace
from typing import Any

import numpy as np

from hyperprior.inference.approximations.evidence import EvidenceFit, fit_evidence
from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.diagnosis.sensitivity import reweight
from hyperprior.inference.posterior.monte_carlo import Estimate, posterior_mean
from hyperprior.inference.run import Run
from hyperprior.inference.sampling.chains import choose_stiffness
from hyperprior.inference.selection.held_out import cross_validate_alpha, leave_one_out
from hyperprior.inference.selection.sequential import sequence
from hyperprior.inference.workers import Workers
from hyperprior.models.hyperpriors import Hyperprior

WIDTHS = {
    "weights 10 times smaller": lambda prior: prior.scaled(100),
    "weights 10 times larger": lambda prior: prior.scaled(0.01),
    "cut-offs on α 100 times farther out": Hyperprior.widened,
}


def model_terms(run: Run, checked: bool, workers: Workers) -> dict[str, Any]:
    """Unless `checked`, only what Laplace's method gives. `workers` must have the same seed for every model."""
    problem, gaussian, found = run.problem, run.gaussians["evidence"], run.summary["approximations"]["evidence"]
    (fit,) = fit_evidence(problem, [Start(gaussian.w, gaussian.h)], found["curvature"], workers.alone())
    laplace = found["log_evidence"]
    terms = {
        "log_evidence": {"value": laplace["value"], "se": None, "certified": False},
        "laplace": laplace,
        "gamma": found["gamma"],
        "information_gained": {"value": laplace["best_fit"] - laplace["value"], "se": None},
        "relevance": run.summary.get("relevance"),
        "test": run.summary.get("test", {}).get("reference" if checked else "evidence"),
    }
    if checked:
        terms |= _sampled_terms(run, fit, workers)
    changes = {name: _evidence_change(run, fit, vary(problem.alpha), checked, workers) for name, vary in WIDTHS.items()}
    return terms | {"prior_width": changes}


def _sampled_terms(run: Run, fit: EvidenceFit, workers: Workers) -> dict[str, Any]:
    assert run.draws is not None
    problem, draws, reference = run.problem, run.draws, run.summary["reference"]
    evidence, rows = reference["log_evidence"], len(problem.y)
    each_row = run.data.log_jacobian / rows
    log_likelihood = 0.5 * (
        rows * np.log(draws.beta / (2 * np.pi)) - draws.beta * draws.squares[..., problem.n_groups :]
    )
    expected = posterior_mean(log_likelihood.sum(-1) + run.data.log_jacobian)

    workers.progress("Leaving rows out", None)
    loo = leave_one_out(draws, choose_stiffness(problem, fit), run.probes, workers)
    pointwise = loo.pointwise + each_row
    whole = Estimate(evidence["value"] - run.data.log_jacobian, evidence["se"])
    told = sequence(problem, workers.rng("order of rows").permutation(rows), whole, run.probes, workers)
    workers.progress("Cross-validating α", None)
    return {
        "log_evidence": {key: evidence[key] for key in ("value", "se", "certified", "reasons")},
        "reference_certified": reference["certified"],
        # KL(posterior ‖ prior) = E[log likelihood] − log P(D).
        "information_gained": Estimate(
            expected.value - evidence["value"], float(np.hypot(expected.se, evidence["se"]))
        ),
        "loo": {
            "value": pointwise.sum(),
            "se": np.sqrt(rows) * pointwise.std(),
            "worst_pareto_k": loo.worst_k,
            "rows_refitted": loo.refitted,
            "refits": loo.refits,
            "unmixed_refits": loo.unmixed,
            "pointwise": pointwise,
        },
        "sequence": replace(told, log_evidence=told.log_evidence + each_row * told.rows),
        "alpha_by_cross_validation": cross_validate_alpha(problem, fit.gaussian, workers),
    }


def _evidence_change(run: Run, fit: EvidenceFit, alpha: Hyperprior, checked: bool, workers: Workers) -> dict[str, Any]:
    """Under another hyperprior on α: by reweighting where that can be trusted, else by Laplace's method."""
    other = replace(run.problem, alpha=alpha)
    if alpha == run.problem.alpha:
        return {"value": 0.0, "se": 0.0}
    if checked and run.draws and run.summary["reference"]["certified"]:
        log_evidence = run.summary["reference"]["log_evidence"]["value"] - run.data.log_jacobian
        if change := reweight(run.draws, other, log_evidence).log_evidence_change:
            return {"value": change.value, "se": change.se}
    (moved,) = fit_evidence(other, [fit.start], "gauss-newton", workers.alone())
    return {"value": moved.log_evidence - fit.log_evidence, "se": None}
