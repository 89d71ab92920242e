"""When two fits are the same. That is judged by the function, which relabelling hidden units cannot change."""

from scipy.special import chdtri

from hyperprior.models.types import Floats


def separation(f: Floats, other: Floats, beta: Floats) -> Floats:
    """Σ β (f − other)² over rows and targets: the squared distance between two fits, in noise sds."""
    return (beta * (f - other) ** 2).sum((-2, -1))


def same_function_within(gamma: float) -> float:
    """The `separation` from a fit that 99% of its own Gaussian stays within: χ² with γ degrees of freedom."""
    return float(chdtri(max(gamma, 1.0), 0.01))


def distinct(functions: Floats, beta: Floats, within: float = 2.0) -> list[int]:
    """The functions that are not `within` that separation of an earlier one: by default, the different optima."""
    kept: list[int] = []
    for index, f in enumerate(functions):
        if (separation(functions[kept], f, beta[index]) > within).all():
            kept.append(index)
    return kept
