"""Signs of how the evidence approximation will fare that need no MCMC, and how well they foretell a verdict."""

import json
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.approximations.evidence import EvidenceFit, fit_gaps
from hyperprior.inference.diagnosis.conditions import hessian_sign_test
from hyperprior.inference.posterior.monte_carlo import Estimate
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_LEAST_AUC, _STANDARD_ERRORS = 0.75, 3.0
_FEWEST = 5  # Of each verdict, in each half.


def signs(problem: Problem, fits: list[EvidenceFit]) -> dict[str, float]:
    """γ/N; γ/m; the median `fit_gaps`; ‖V(H − G)Vᵀ‖ for the exact and Gauss-Newton curvatures; and Wolpert's test."""
    best = fits[0].gaussian
    at, gamma = Expansion(problem, best.w), float(fits[0].gamma.sum())
    residual_curvature = (
        best.root @ (at.precision(best.h, "hessian") - at.precision(best.h, "gauss-newton")) @ best.root.T
    )
    return {
        "gamma_per_weight": gamma / len(best.w),
        "gamma_per_row": gamma / problem.y.size,
        "restart_gap": float(np.median(fit_gaps(problem, fits))),
        "hessian_gap": float(np.linalg.norm(residual_curvature)),
        "hessian_sign_test": hessian_sign_test(problem, best),
    }


@dataclass(frozen=True)
class TrackRecord:
    """A cut on one sign, chosen on some data sets, and how it did on the others."""

    cut: float
    auc: Estimate  # The chance that the sign ranks an `agrees` on the hopeful side of a `differs`.
    below: tuple[int, int]  # Held-out data sets that agreed, and their number.
    above: tuple[int, int]
    earned: bool


def track_record(values: Floats, agrees: NDArray[np.bool_], held_out: NDArray[np.bool_]) -> TrackRecord | None:
    """The cut and its direction maximise Youden's index on the rest. The AUC's error is Hanley and McNeil's."""
    halves = [(values[half & agrees], values[half & ~agrees]) for half in (~held_out, held_out)]
    if min(len(group) for half in halves for group in half) < _FEWEST:
        return None
    (good, bad), (new_good, new_bad) = halves
    seen = np.unique(values[~held_out])
    cuts = (seen[1:] + seen[:-1]) / 2 if len(seen) > 1 else seen
    youden = (good[:, None] <= cuts).mean(0) - (bad[:, None] <= cuts).mean(0)
    best = np.abs(youden).argmax()
    auc = 0.5 + 0.5 * float(np.sign(youden[best] * (new_bad[:, None] - new_good)).mean())
    spread = (len(new_good) - 1) * (1 - auc) / (2 - auc) + (len(new_bad) - 1) * auc / (1 + auc)
    se = float(np.sqrt(auc * (1 - auc) * (1 + spread) / (len(new_good) * len(new_bad))))
    below, above = (
        (int((side & agrees).sum()), int(side.sum()))
        for side in (held_out & (values <= cuts[best]), held_out & (values > cuts[best]))
    )
    earned = auc >= _LEAST_AUC and auc - _STANDARD_ERRORS * se > 0.5 and min(below[1], above[1]) >= _FEWEST
    return TrackRecord(float(cuts[best]), Estimate(auc, se), below, above, earned)


@dataclass(frozen=True)
class Hint:
    """Of the data sets `among` those on this side of a sign's cut, how many `agreed`."""

    question: str
    sign: str
    cut: float
    value: float
    side: str
    agreed: int
    among: int


def outlook(values: dict[str, float]) -> list[Hint]:
    """For each sign that earned it on the validity map."""
    hints = []
    for earned in json.loads(files("hyperprior.inference.diagnosis").joinpath("earned_signs.json").read_bytes()):
        value = values[earned["sign"]]
        side = "below" if value <= earned["cut"] else "above"
        hints.append(Hint(earned["question"], earned["sign"], earned["cut"], value, side, *earned[side]))
    return hints
