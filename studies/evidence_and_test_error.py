"""Does the evidence track the error on new data?"""

from typing import Any

import numpy as np
from scipy import stats

import hyperprior as hp
from hyperprior.inference.posterior.monte_carlo import Estimate
from hyperprior.inference.sampling.search.rounds import rough_fits
from hyperprior.inference.selection.held_out import cross_validate_alpha, errors_along_alpha
from hyperprior.inference.workers import Workers
from hyperprior.models.data import Scale
from hyperprior.models.problem import Problem
from hyperprior.reports.wording import with_error
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.classic import CLASSIC
from hyperprior.studies.findings import WOLPERT, Claim, Findings, Line, Panel, holds

WIDTHS, RESTARTS = (5, 6, 8, 10, 12, 16, 20), 4
FLAT_WITHIN, ROUGHLY_WITHIN = 1.1, 1.5  # Times the least mean squared error.


def robot_arm(width: int, groups: str) -> tuple[Problem, Problem]:
    """200 rows to train on, and 2,000 to test on in the same units."""
    train, test = ([frame.to_numpy() for frame in hp.datasets.robot_arm(*size)] for size in ((200, 0), (2000, 1)))
    problem = hp.build_problem(*train, hidden=width, groups=groups, **CLASSIC)
    x, y = (Scale.of(old, True).to_model(new) for old, new in zip(train, test, strict=True))
    return problem, Problem(problem.network, x, y, problem.alpha, problem.beta)


def across_nets(groups: str, workers: Workers) -> dict[str, Any]:
    """Each different fit counts as a net. Errors are mean squares of the standardised targets."""
    nets = {}  # By log evidence, so that an optimum which several restarts reach counts once.
    for width in WIDTHS:
        problem, test = robot_arm(width, groups)
        for fit in rough_fits(problem, RESTARTS, workers):
            cv = cross_validate_alpha(problem, fit.gaussian, workers, np.ones(1), np.ones(2)).error[0]
            error = test.squares(fit.gaussian.w)[-2:].sum() / test.y.size
            nets[width, round(fit.log_evidence, 1)] = fit.log_evidence, cv, error
    evidence, cv, error = np.transpose(list(nets.values()))

    def correlation(score: Any) -> Estimate:
        rows = workers.rng("bootstrap").integers(len(error), size=(300, len(error)))
        spread = np.std([stats.spearmanr(score[each], error[each]).statistic for each in rows])
        return Estimate(float(stats.spearmanr(score, error).statistic), float(spread))

    found = {"by_evidence": correlation(-evidence), "by_cross_validation": correlation(cv)}
    return found | {"log_evidence": evidence, "cross_validation": cv, "test_error": error}


def run(workers: Workers, kept: Checkpoints) -> Findings:
    problem, test = robot_arm(16, "single")
    gaussian = rough_fits(problem, RESTARTS, workers)[0].gaussian
    cv = cross_validate_alpha(problem, gaussian, workers)
    error = errors_along_alpha(problem, test, gaussian, cv.factors, gaussian.beta, workers).mean(1)
    decades, rough_decades = (
        float(np.ptp(np.log10(cv.factors[error <= limit * error.min()]))) for limit in (FLAT_WITHIN, ROUGHLY_WITHIN)
    )
    excess = {
        "evidence": error[len(error) // 2] / error.min() - 1,
        "cross_validation": error[cv.error.argmin()] / error.min() - 1,
    }
    nets = {groups: across_nets(groups, workers) for groups in ("single", "layer")}
    one = nets["single"]["by_evidence"]

    def both(key: str) -> str:
        single, layer = (with_error(**vars(found[key])) for found in nets.values())
        return f"{single} with one α, and {layer} with one for each layer"

    return Findings(
        f"{WOLPERT}, section 2, on MacKay's results. The data here are a fresh draw of his robot arm",
        [
            Claim(
                "Test error hardly changes as α moves over three orders of magnitude, so α′ passes an easy test.",
                f"For a 2-16-2 net, the mean squared error stays within {FLAT_WITHIN - 1:.0%} of its least over "
                f"{decades:.1f} orders of magnitude, and within {ROUGHLY_WITHIN - 1:.0%} over {rough_decades:.1f}. "
                "The steps are half an order.",
                holds(decades >= 3, "overstated"),
            ),
            Claim(
                "With a single α, the evidence does not correlate with test error.",
                f"Over {RESTARTS} restarts of each of {len(WIDTHS)} widths, the rank correlation of low "
                f"evidence with high test error is {both('by_evidence')}.",
                "fails" if one.value > 3 * one.se else holds(one.value + 2 * one.se < 0.5, "undecided"),
            ),
            Claim(
                "Cross-validation could set α instead.",
                f"Five folds pick {cv.best_factor:.2g} α′, whose test error is {excess['cross_validation']:.1%} above "
                f"the least; that of α′ is {excess['evidence']:.1%} above. Across nets, its rank correlation with test "
                f"error is {both('by_cross_validation')}.",
                holds(1 + excess["cross_validation"] <= FLAT_WITHIN),
            ),
        ],
        "Test error punishes too large an α, but barely one too small. Cross-validation sets α as well, at the price "
        "of many more fits. Whether the evidence ranks nets as test error does depends on the data and the prior. This "
        "is one such measurement, and does not rerun MacKay's own.",
        {"factors": cv.factors, "test_error": error, "flat_decades": decades, "excess": excess, "nets": nets},
        "Left: held-out error of the most probable weights, where 1 is the fitted noise. Right: each point is one "
        "fit of one net; the evidence is Laplace's. Folds start from the fit to all rows, to stay in its basin.",
        [
            Panel(
                "One net, as α moves",
                "α/α′",
                "mean squared error",
                [Line("test rows", cv.factors, error, "o-"), Line("five folds", cv.factors, cv.error, "s--", cv.se)],
                "xy",
            ),
            Panel(
                "Many nets",
                "log evidence",
                "test error",
                [
                    Line(label, nets[groups]["log_evidence"], nets[groups]["test_error"], style)
                    for groups, label, style in (("single", "one α", "o"), ("layer", "α by layer", "x"))
                ],
                "y",
            ),
        ],
    )
