"""The second level of inference: from each model's log evidence to probabilities, Bayes factors and code lengths."""

import math
from bisect import bisect
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hyperprior.models.types import Floats

TIE = 3.0  # Standard errors within which a difference is no difference.
_JEFFREYS = (3.2, 10, 100), ("barely worth mentioning", "substantial", "strong", "decisive")
_KASS_RAFTERY = (3, 20, 150), ("barely worth mentioning", "positive", "strong", "very strong")


def probabilities(log_evidence: Floats, se: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """P(H | D) ∝ P(D | H) P(H), and its error from those of the log evidences by the delta method."""
    p = softmax(log_evidence + np.log(prior))
    return p, np.sqrt((((np.diag(p) - np.outer(p, p)) * se) ** 2).sum(1))


@dataclass(frozen=True)
class BayesFactor:
    log_value: float
    se: float | None  # None for Laplace's evidences, whose error is not known.
    tie: bool
    jeffreys: str
    kass_raftery: str


def bayes_factor(log_value: float, se: float | None) -> BayesFactor:
    """How strongly the data favour the better of two models, in the words of both scales."""
    tie = abs(log_value) <= max(TIE * (se or 0), 1e-6)
    words = (
        "a tie" if tie else names[bisect(np.log(cuts), abs(log_value))] for cuts, names in (_JEFFREYS, _KASS_RAFTERY)
    )
    return BayesFactor(log_value, se, tie, *words)


@dataclass(frozen=True)
class DescriptionLength:
    """In bits. The total is −log₂ P(H) − log₂(P(D | H) δD)."""

    model: float
    parameters: float
    data: float
    total: float


def description_length(prior: float, log_evidence: float, information: float, log_cell: float) -> DescriptionLength:
    """`information` is what the data teach about the parameters, in nats, and `log_cell` is log δD."""
    parts = np.array([math.log(1 / prior), information, -(log_evidence + information + log_cell)]) / math.log(2)
    return DescriptionLength(parts[0], parts[1], parts[2], parts.sum())
