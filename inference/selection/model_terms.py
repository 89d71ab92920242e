"""All that a comparison needs to know of one model. Everything is in the user's units."""

from dataclasses import replace

import numpy as np

from hyperprior.inference.approximations.evidence import EvidenceFit, fit_evidence
from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.diagnosis.relevance import Relevance
from hyperprior.inference.diagnosis.scores import Scores
from hyperprior.inference.diagnosis.sensitivity import reweight
from hyperprior.inference.methods import evidence as mackay
from hyperprior.inference.model_check.check import check_model
from hyperprior.inference.model_check.findings import ModelCheck
from hyperprior.inference.posterior.monte_carlo import Estimate, posterior_mean
from hyperprior.inference.record import optional, record
from hyperprior.inference.run import Run
from hyperprior.inference.sampling.chains import choose_stiffness
from hyperprior.inference.selection.held_out import AlphaCurve, cross_validate_alpha, leave_one_out
from hyperprior.inference.selection.sequential import Sequence, sequence
from hyperprior.inference.workers import Workers
from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.models.types import Floats

WIDTHS = {
    "weights 10 times smaller": lambda prior: prior.scaled(100),
    "weights 10 times larger": lambda prior: prior.scaled(0.01),
    "cut-offs on α 100 times farther out": Hyperprior.widened,
}


@record
class Figure:
    value: float
    se: float | None = None  # None for Laplace's, whose error is not known.


@record
class RankedEvidence(Figure):
    certified: bool
    reasons: list[str] | None = optional()


@record
class LooScore:
    value: float
    se: float
    worst_pareto_k: float
    rows_refitted: int
    refits: int
    unmixed_refits: int
    pointwise: Floats
    vs_best: Estimate | None = optional()


@record
class ModelTerms:
    log_evidence: RankedEvidence
    laplace: mackay.LaplaceEvidence
    gamma: float
    information_gained: Figure
    relevance: dict[str, Relevance] | None
    test: Scores | None
    prior_width: dict[str, Figure]
    reference_certified: bool | None = optional()
    model_check: ModelCheck | None = optional()
    loo: LooScore | None = optional()
    sequence: Sequence | None = optional()
    alpha_by_cross_validation: AlphaCurve | None = optional()


def model_terms(run: Run, checked: bool, workers: Workers) -> ModelTerms:
    """Unless `checked`, only what Laplace's method gives. `workers` must have the same seed for every model."""
    problem, gaussian, found = run.problem, run.gaussians["evidence"], run.record.approximations["evidence"]
    assert isinstance(found, mackay.Record) and found.log_evidence
    (fit,) = fit_evidence(problem, [Start(gaussian.w, gaussian.h)], found.curvature, workers.alone())
    laplace, alphas = found.log_evidence, {name: vary(problem.alpha) for name, vary in WIDTHS.items()}
    terms = ModelTerms(
        log_evidence=RankedEvidence(value=laplace.value, certified=False),
        laplace=laplace,
        gamma=found.gamma,
        information_gained=Figure(value=laplace.best_fit - laplace.value),
        relevance=run.record.relevance,
        test=(run.record.test or {}).get("reference" if checked else "evidence"),
        prior_width={name: _evidence_change(run, fit, alpha, checked, workers) for name, alpha in alphas.items()},
    )
    return _with_sampled_terms(terms, run, fit, workers) if checked else terms


def _with_sampled_terms(terms: ModelTerms, run: Run, fit: EvidenceFit, workers: Workers) -> ModelTerms:
    problem, draws, reference, rows = run.problem, run.draws, run.record.reference, len(run.problem.y)
    assert draws and reference and reference.log_evidence
    truth, each_row = reference.log_evidence, run.data.log_slopes(run.data.y).sum(1)
    log_likelihood = problem.log_likelihood(draws.w, draws.beta)
    expected = posterior_mean(log_likelihood.sum(-1) + run.data.log_jacobian)

    workers.progress("Leaving rows out", None)
    loo = leave_one_out(draws, choose_stiffness(problem, fit), run.probes, workers)
    pointwise = loo.pointwise + each_row
    whole = Estimate(truth.value - run.data.log_jacobian, truth.se)
    order = workers.rng("order of rows").permutation(rows)
    told = sequence(problem, order, whole, run.probes, workers)
    workers.progress("Cross-validating α", None)
    return replace(
        terms,
        log_evidence=RankedEvidence(value=truth.value, se=truth.se, certified=truth.certified, reasons=truth.reasons),
        reference_certified=reference.certified,
        model_check=run.record.model_check or check_model(draws, run.data),
        # KL(posterior ‖ prior) = E[log likelihood] − log P(D).
        information_gained=Figure(value=expected.value - truth.value, se=float(np.hypot(expected.se, truth.se))),
        loo=LooScore(
            value=pointwise.sum(),
            se=np.sqrt(rows) * pointwise.std(),
            worst_pareto_k=loo.worst_k,
            rows_refitted=loo.refitted,
            refits=loo.refits,
            unmixed_refits=loo.unmixed,
            pointwise=pointwise,
        ),
        sequence=replace(told, log_evidence=told.log_evidence + np.cumsum(each_row[order])[told.rows - 1]),
        alpha_by_cross_validation=cross_validate_alpha(problem, fit.gaussian, workers),
    )


def _evidence_change(run: Run, fit: EvidenceFit, alpha: Hyperprior, checked: bool, workers: Workers) -> Figure:
    """Under another hyperprior on α: by reweighting where that can be trusted, else by Laplace's method."""
    other, reference = replace(run.problem, alpha=alpha), run.record.reference
    if alpha == run.problem.alpha:
        return Figure(value=0.0, se=0.0)
    if checked and run.draws and reference and reference.certified and reference.log_evidence:
        log_evidence = reference.log_evidence.value - run.data.log_jacobian
        if change := reweight(run.draws, other, log_evidence).log_evidence_change:
            return Figure(value=change.value, se=change.se)
    (moved,) = fit_evidence(other, [fit.start], "gauss-newton", workers.alone())
    return Figure(value=moved.log_evidence - fit.log_evidence)
