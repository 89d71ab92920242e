"""ArviZ's diagnostics on plain arrays. ArviZ takes half a second to import, which `fit` and `predict` are spared."""

from typing import Any

from hyperprior.models.types import Floats


def arviz() -> Any:
    from arviz_stats.base import array_stats

    return array_stats


def pareto_k(log_weights: Floats) -> float:
    return float(arviz().psislw(-log_weights.ravel())[1])  # ArviZ negates what it is given.
